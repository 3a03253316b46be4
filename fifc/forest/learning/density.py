"""A second opinion that needs no labels: how far a row is from its neighbours."""

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest.learning.features import normal_scores

_NEIGHBOURS = 5
_CANDIDATES = 2_048
_FITTING_STEPS = 10


def remoteness(matrix: Floats) -> Floats:
    """(rows,): the log of the mean distance to the nearest rows among the first few thousand."""
    points = _points(matrix).astype(np.float32)
    candidates, squares = points[:_CANDIDATES], (points**2).sum(axis=1)
    count, distances = min(_NEIGHBOURS, len(points) - 1), []
    for first in range(0, len(points), 256):
        own = np.arange(first, min(first + 256, len(points)))
        squared = squares[: len(candidates)] - 2 * points[own] @ candidates.T
        if first < len(candidates):
            squared[own - first, own] = np.inf
        nearest = np.partition(squared, count - 1)[:, :count] + squares[own, None]
        distances.append(np.sqrt(nearest.clip(0)).mean(axis=1, dtype=float))
    distance = np.concatenate(distances)
    logs: Floats = np.log(distance + 0.1 * distance.mean() + 1e-6)
    return logs


def _points(matrix: Floats) -> Floats:
    """Each row in two views side by side.

    Decorrelated ranks show a broken relation between columns, and plain values a lone extreme.
    """
    blank = np.isnan(matrix)
    ranks = [normal_scores(column, np.sort(column)) for column in matrix.T]
    ranked = _standard(np.column_stack([*ranks, blank[:, blank.any(axis=0)]]))
    variances, axes = np.linalg.eigh(ranked.T @ ranked / len(ranked))
    values = np.nan_to_num(matrix)
    values /= np.maximum(abs(values).max(axis=0), 1e-300)
    values = np.where(blank, values.sum(axis=0) / (~blank).sum(axis=0).clip(1), values)
    return np.column_stack([ranked @ (axes / np.sqrt(variances + 0.01)), _standard(values)])


def _standard(values: Floats) -> Floats:
    scaled: Floats = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
    return scaled


def fit_leaves(leaves: Ints, target: Floats, nodes: int) -> Floats:
    """(nodes,): leaf weights whose sum over each row's `leaves` (rows, trees) is near its target.

    Least squares by conjugate gradients, stopped early so that it holds for new rows too.
    """
    row_counts = np.maximum(np.bincount(leaves.ravel(), minlength=nodes), 1)
    weights, direction, last_norm = np.zeros(nodes), np.zeros(nodes), np.inf
    for _ in range(_FITTING_STEPS):
        gradient = into_leaves(leaves, target, nodes)
        if (norm := float(gradient @ (gradient / row_counts))) < 1e-12:
            break
        direction = gradient / row_counts + norm / last_norm * direction
        change, last_norm = direction[leaves].sum(axis=1), norm
        step = norm / (change @ change)
        weights, target = weights + step * direction, target - step * change
    return weights


def into_leaves(leaves: Ints, per_row: Floats, nodes: int) -> Floats:
    """(nodes,): for each leaf, the sum of `per_row` over the rows that end in it."""
    return np.bincount(leaves.ravel(), per_row.repeat(leaves.shape[1]), nodes).astype(float)
