"""A Gaussian process classifier that estimates each row's log-odds f of being an anomaly.

It is never exported. The selector asks it which rows to label, and the forest learns to imitate it.

    prior mean   BASE + plain score * FADING / (FADING + labels)
    kernel       LOCAL * exp(-|x - x'|^2 / (r r')) + TREND * oddness . oddness' + 1

r grows with a row's distance from the centre, because rows that are alike lie further apart out
there. The posterior is Laplace's approximation (Rasmussen and Williams, 2006, section 3.4).
"""

from dataclasses import dataclass

import numpy as np

from fifc.active.space import Points, Singles, squared_distances
from fifc.arrays import Bools, Floats, Ints

BASE = -4.0
FADING = 30
LOCAL = 10.0
TREND = 0.4
LABEL_WEIGHT = 4.0  # an unlabelled row counts as normal, with a weight of 1
UNLABELLED = 200
MOST_LABELS = 400
_NEWTON_STEPS = 5
_ROWS_AT_ONCE = 1_024


def kernel(some: Points, others: Points) -> Singles:
    """(some, others): the prior covariance of f."""
    covariance = squared_distances(some.coordinates, others.coordinates)
    covariance /= -_reach(some)[:, None]
    covariance /= _reach(others)
    np.exp(covariance, out=covariance)
    covariance *= LOCAL
    covariance += (TREND * some.oddness) @ others.oddness.T + 1
    return covariance


def _prior(points: Points, labels: int) -> Floats:
    prior: Floats = BASE + points.oddness[:, 0].astype(float) * FADING / (FADING + labels)
    return prior


def _reach(points: Points) -> Singles:
    reach: Singles = 0.5 + np.square(points.coordinates).sum(axis=1)
    return reach


def sigmoid(f: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(f / 2)


@dataclass(frozen=True)
class Estimate:
    """The posterior, given `known` rows. `noise` (known,) is the variance of their evidence."""

    known: Points
    coefficients: Floats
    noise: Floats
    labels: int  # how many of the known rows have one
    anomalies: int

    @classmethod
    def fit(cls, labelled: Points, anomalous: Bools, unlabelled: Points) -> "Estimate":
        kept = _distinct(labelled, anomalous)
        known = labelled.take(kept).plus(unlabelled.take(slice(UNLABELLED)))
        is_label = np.arange(len(known)) < len(kept)
        target = np.append(anomalous[kept], np.zeros(len(known) - len(kept))).astype(float)
        weight = np.where(is_label, LABEL_WEIGHT, 1.0)
        prior = _prior(known, len(kept))
        covariance, f = kernel(known, known).astype(float), np.where(target, 1.0, -3.0)
        for _ in range(_NEWTON_STEPS):
            chance = sigmoid(f)
            noise = 1 / np.maximum(weight * chance * (1 - chance), 1e-4)
            evidence = f + weight * (target - chance) * noise
            coefficients = np.linalg.solve(covariance + np.diag(noise), evidence - prior)
            f = prior + covariance @ coefficients
        # In Laplace's approximation an expected answer removes little doubt. It has to remove some,
        # or the selector would ask about the same kind of row again.
        return cls(
            known, coefficients, np.where(is_label, 1.0, noise), len(kept), int(target.sum())
        )

    def mean(self, points: Points) -> Floats:
        f = _prior(points, self.labels)
        for start in range(0, len(points), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            f[part] += kernel(points.take(part), self.known) @ self.coefficients.astype(np.float32)
        return f

    def covariance(self, points: Points) -> Floats:
        """(points, points)"""
        across = kernel(self.known, points).astype(float)
        among_known = kernel(self.known, self.known) + np.diag(self.noise)
        covariance: Floats = kernel(points, points) - across.T @ np.linalg.solve(
            among_known, across
        )
        return covariance


def _distinct(labelled: Points, anomalous: Bools) -> Ints:
    """At most `MOST_LABELS` labels, with an even share for each class and near-copies last.

    The choice depends on the rows alone, so the order of labelling makes no difference.
    """
    direction = np.random.default_rng(0).normal(size=labelled.coordinates.shape[1])
    cell = (np.rint(labelled.coordinates * 8) * direction).sum(axis=1) + anomalous
    order = np.lexsort((labelled.coordinates[:, 0], np.sin(1e4 * cell)))
    is_copy = np.append(False, np.diff(cell[order]) == 0)[: len(order)]
    order = order[np.argsort(is_copy, kind="stable")]
    turn = np.where(anomalous[order], np.cumsum(anomalous[order]), np.cumsum(~anomalous[order]))
    return order[np.argsort(turn, kind="stable")[:MOST_LABELS]]
