"""The forest as a detector: grow the random trees once, and weigh their nodes from the labels."""

from fifc.forest.baked import Forest
from fifc.forest.grow import grow
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.learning.teach import reuse, teach
from fifc.scoring.detector import Detector, Fit, LabelledData, Learner, Training
from fifc.scoring.program import Scorer


def prepare(training: Training, saved: Scorer | None, jobs: int) -> Learner:
    options = training.options
    if isinstance(saved, Forest):
        trees, size = saved.trees.first(saved.random_trees), saved.sample_size
    else:
        size = min(options.sample_size, len(training.matrix))
        trees = grow(training.matrix, options.trees, size, options.depth, options.seed, jobs)
    cache = LearnerCache(Forest.classic(trees, size), training)

    def learn(labelled: LabelledData) -> Fit:
        if training.inherited and not options.tune:
            forest, evaluator = reuse(cache, labelled)
        elif len(labelled.anomalous):
            forest, evaluator = teach(cache, labelled)
        else:
            return Fit(cache.plain)
        return Fit(forest, dict(vars(evaluator)))

    return learn


DETECTOR = Detector(prepare, learns_from_labels=True)
