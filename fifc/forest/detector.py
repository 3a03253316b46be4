"""The forest as a detector: grow the random trees once, and weigh their nodes for each lesson."""

from fifc.forest.baked import Forest
from fifc.forest.grow import grow
from fifc.forest.learning.ground import Ground
from fifc.forest.learning.teach import reuse, teach
from fifc.program import Form
from fifc.training import Detector, Fit, Learner, Lesson, Training


def prepare(training: Training, saved: Form | None, jobs: int) -> Learner:
    options = training.options
    if isinstance(saved, Forest):
        trees, size = saved.trees.first(saved.random_trees), saved.sample_size
    else:
        size = min(options.sample_size, len(training.matrix))
        trees = grow(training.matrix, options.trees, size, options.depth, options.seed, jobs)
    ground = Ground(Forest.classic(trees, size), training)

    def learn(lesson: Lesson) -> Fit:
        if training.inherited and not options.tune:
            forest, evaluator = reuse(ground, lesson)
        elif len(lesson.anomalous):
            forest, evaluator = teach(ground, lesson)
        else:
            return Fit(ground.plain)
        return Fit(forest, dict(vars(evaluator)))

    return learn


DETECTOR = Detector(prepare, learns_from_labels=True)
