"""Which rows to ask about. docs/method.md explains the three terms of a row's worth."""

from collections.abc import Iterator

import numpy as np

from fifc.active.estimate import Estimate, sigmoid
from fifc.active.space import Points
from fifc.arrays import Floats

SCORE_WEIGHT = 0.5  # of the log of a row's rank under the taught model
OPTIMISM = 2.0  # standard deviations of the estimate
LEAD_WEIGHT = 0.7
# At first, log-odds above this add nothing, since a sure anomaly teaches less than a likely one.
SURE = 1.0
EXPLORING = 25  # labels; after about twice as many, finding counts for more than learning
_SURPRISE = 4.0  # how far an answer of "anomaly" lies above the estimate, in log-odds
_LIKELIEST, _RANDOM = 200, 100  # the rows on the shortlist


def in_order_of_worth(
    estimate: Estimate, points: Points, scores: Floats, clues: Floats
) -> Iterator[int]:
    """Every index of `points`, the best question first.

    `scores` are the taught model's, and `clues` are log-odds from what the estimate cannot see.
    """
    labels, rank = estimate.labels, np.searchsorted(np.sort(-scores), -scores, "right")
    # The model's own opinion counts at first, and again once it has anomalies to learn from.
    trust = max(estimate.anomalies / (estimate.anomalies + 3), 2 / (2 + labels))
    f = estimate.mean(points) + clues + trust * (SCORE_WEIGHT * np.log(len(scores) / rank) - 1)
    order = np.argsort(-f, kind="stable")
    likeliest, rest = order[:_LIKELIEST], order[_LIKELIEST:]
    others = np.random.default_rng(labels).choice(rest, min(_RANDOM, len(rest)), replace=False)
    shortlist = np.append(likeliest, others)
    stands_for = np.repeat([1, len(rest) / max(len(others), 1)], [len(likeliest), len(others)])
    covariance = estimate.covariance(points.take(shortlist))
    for pick in _picks(f[shortlist], covariance, stands_for, labels):
        yield int(shortlist[pick])
    yield from rest[~np.isin(rest, others)].tolist()


def _picks(f: Floats, covariance: Floats, stands_for: Floats, labels: int) -> Iterator[int]:
    progress = (labels / EXPLORING) ** 2
    curiosity = 1 / (1 + progress / 8)
    lead = LEAD_WEIGHT * np.log1p(_further_finds(f, covariance) @ stands_for)
    for _ in f:
        deviation = np.sqrt(covariance.diagonal().clip(0))
        likelihood = -np.logaddexp(-f, -(SURE + progress))
        yield (pick := int(np.argmax(likelihood + curiosity * (OPTIMISM * deviation + lead))))
        # Supposing that the answer is half normal sends the next pick to another kind of row.
        lead[pick] = -np.inf
        gain = covariance[pick] / (deviation[pick] ** 2 + 1)
        f = f - gain * sigmoid(f[pick]) / 2
        covariance = covariance - np.outer(gain, covariance[pick])


def _further_finds(f: Floats, covariance: Floats) -> Floats:
    """(rows, rows): how much likelier each other row becomes, if this one is an anomaly."""
    rise = covariance * (_SURPRISE / (covariance.diagonal().clip(0) + 1))[:, None]
    likelier = (sigmoid(f + rise) - sigmoid(f)).clip(0)
    np.fill_diagonal(likelier, 0)
    return likelier
