"""The forest as a detector: grow the random trees once, and weigh their nodes from the labels."""

from fifc.forest.baked import Forest
from fifc.forest.grow import grow, without_ids
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.learning.teach import reuse, teach
from fifc.forest.untaught import FEWEST_ROWS, untaught_forest
from fifc.scoring.detector import Detector, Fit, LabelledData, Learner, Training
from fifc.scoring.program import Scorer


def prepare(training: Training, saved: Scorer | None, jobs: int) -> Learner:
    options = training.options
    if isinstance(saved, Forest):
        untaught = saved.without_labels()
    else:
        size = min(options.sample_size, len(training.matrix))
        columns = training.schema.without_checks.columns
        matrix = training.matrix[:, : len(columns)]
        if not options.plain:
            matrix = without_ids(columns, matrix)
        if replaced := list(training.schema.judged_by_baseline):
            matrix = matrix.copy()
            matrix[:, replaced] = 0  # No tree splits a constant column.
        trees = grow(matrix, options.trees, size, options.depth, options.seed, jobs)
        untaught = Forest.classic(trees, size)
        if not options.plain and size >= FEWEST_ROWS:
            untaught = untaught_forest(untaught, training)
    cache = LearnerCache(untaught, training)

    def learn(labelled: LabelledData) -> Fit:
        if training.inherited and not options.tune:
            return reuse(cache, labelled)
        return teach(cache, labelled) if len(labelled.anomalous) else Fit(cache.plain)

    return learn


DETECTOR = Detector(prepare, learns_from_labels=True, reads_checks=True)
