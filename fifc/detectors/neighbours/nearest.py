"""knn, the distance to the k-th nearest training row, and lof, the local outlier factor."""

from dataclasses import replace

import numpy as np

from fifc import limits
from fifc.arrays import Floats, Ints
from fifc.detectors.classic import without_anomalies
from fifc.detectors.inputs import joint
from fifc.detectors.neighbours.search import Neighbours
from fifc.scoring.detector import Detector, Training


def _knn(rows: Floats, training: Training) -> Neighbours:
    options = training.options
    inputs = joint(rows, training.schema, options.scale)
    most = min(limits.NEIGHBOUR_ROWS, limits.NEIGHBOUR_CELLS // len(inputs))
    drawn = np.random.default_rng(options.seed).permutation(len(rows))[:most]
    count = min(options.neighbours, len(drawn) - 1)
    z = inputs.scaled(rows[drawn])
    same = 1e-20 * (float(np.median((z * z).sum(axis=1))) or 1e-20)
    # No more copies than these can ever be among a row's neighbours.
    _, distinct, copies = np.unique(z, axis=0, return_index=True, return_counts=True)
    kept = _in_runs(z, np.repeat(distinct, np.minimum(copies, count + 1)))
    return Neighbours(inputs, rows[drawn[kept]], count, same, np.zeros(0), np.zeros(0))


def _in_runs(z: Floats, rows: Ints) -> Ints:
    """`rows` in the order of a k-d tree's leaves."""
    runs = -(-len(rows) // Neighbours.run)
    if runs == 1:
        return rows
    rows = rows[np.argsort(z[rows, z[rows].var(axis=0).argmax()], kind="stable")]
    halves = np.split(rows, [runs // 2 * Neighbours.run])
    return np.concatenate([_in_runs(z, half) for half in halves])


def _lof(rows: Floats, training: Training) -> Neighbours:
    scorer = _knn(rows, training)
    _, *found = zip(*scorer.search(scorer.table), strict=True)
    near, distances = map(np.concatenate, found)
    radius = distances[:, -1]
    # A heap of equal rows would be infinitely dense, and make every row beside it an outlier.
    typical = np.median(radius[radius > 0]) if radius.any() else 1e4 * np.sqrt(scorer.same)
    radius = np.where(radius > 0, radius, typical)
    density = 1 / np.maximum(distances, radius[near]).mean(axis=1)
    return replace(scorer, radius=radius, density=density)


KNN = Detector(without_anomalies(_knn))
LOF = Detector(without_anomalies(_lof))
