"""The forest as a detector: grow the random trees once, and weigh their nodes for each lesson."""

from dataclasses import replace

import numpy as np

from fifc.forest import walk
from fifc.forest.baked import UNIT, Forest
from fifc.forest.grow import grow
from fifc.program import Form
from fifc.training import Detector, Fit, Learner, Lesson, Training


def prepare(training: Training, saved: Form | None, jobs: int) -> Learner:
    options, matrix = training.options, training.matrix
    if isinstance(saved, Forest):
        plain = Forest.classic(saved.trees.first(saved.random_trees), saved.sample_size)
    else:
        size = min(options.sample_size, len(matrix))
        depth = options.depth or (size - 1).bit_length()
        plain = Forest.classic(grow(matrix, options.trees, size, depth, options.seed, jobs), size)
    return lambda lesson: Fit(_corrected(plain, training, lesson) if len(lesson.rows) else plain)


def _corrected(plain: Forest, training: Training, lesson: Lesson) -> Forest:
    trees, anomalous = plain.trees, lesson.anomalous
    leaves = walk.leaves(trees, lesson.matrix)
    cut = np.quantile(plain.path_weights(training.matrix[:2000]), lesson.alert_share)
    size, path = len(trees.rows), plain.path.astype(float)
    reach = np.maximum(np.bincount(leaves.ravel(), minlength=size), 1)
    for _ in range(100):
        y = path[leaves].sum(axis=1)
        push = np.where(anomalous, np.minimum(0.8 * cut - y, 0), np.maximum(1.2 * cut - y, 0))
        path += np.bincount(leaves.ravel(), push.repeat(len(trees)), size) / reach / len(trees)
    normals, anomalies = (
        trees.sum_up(np.bincount(leaves[each].ravel(), minlength=size))
        for each in (~anomalous, anomalous)
    )
    baked = np.rint(path.clip(-30 * UNIT, 35 * UNIT)).astype(np.int64)
    return replace(plain, path=baked, normals=normals, anomalies=anomalies)


DETECTOR = Detector(prepare, learns_from_labels=True)
