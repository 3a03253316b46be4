"""Which unlabelled rows the labels speak for, and which they do not."""

import math

import numpy as np

from fifc.active.space import Space, squared_distances
from fifc.arrays import Bools, Floats
from fifc.forest import walk
from fifc.forest.trees import Trees

_CLEAR_VOTE = 0.6
# A group stands apart if the vote falls by this factor between a little inside it and just outside,
_CLIFF, _INSIDE, _OUTSIDE = 1.8, 0.85, 1.15
# after it has held up at this share of the vote in the group's core.
_PLATEAU, _CORE = 0.4, 0.25
_LEAST_VOTE = 0.08
# Trees can fit one anomaly by any cell of it, such as its sex. So one label speaks for at most this
# share of the rows, or more if they were odd to begin with. The nth label multiplies it by n.
_ANY_GROUP, _ODD_GROUP, _LARGEST_GROUP = 0.003, 0.035, 0.3
_ODD_RANK = 0.02
_MOST_COMPARED = 2_000
_WHOLE = 1_000_000


def like_anomalies(
    trees: Trees, shares: Floats, anomalies: int, matrix: Floats, ranks: Floats
) -> Bools:
    """The rows whose leaves hold a clear share of anomalies, or that stand apart as a group.

    A large cluster with few labels gets a low vote, since its other rows stand in as normal. It
    shows instead as a cliff in the sorted votes, which the tail of a distribution does not have.
    `ranks` (rows,) run from 0 for the oddest row before any label, to 1.
    """
    per_leaf = np.rint(shares / len(trees) * _WHOLE).astype(np.int64)
    votes = walk.Walker(trees).sums(matrix, per_leaf) / _WHOLE
    order, sizes = np.argsort(-votes, kind="stable"), np.arange(1, int(_LARGEST_GROUP * len(votes)))
    was_odd = np.cumsum(ranks[order])[sizes - 1] / sizes < sizes / len(votes) + _ODD_RANK
    largest = np.where(was_odd, _ODD_GROUP, _ANY_GROUP) * math.factorial(min(anomalies, 10))
    ordered, sizes = votes[order], sizes[sizes <= largest * len(votes)]
    core, inside = (ordered[(share * sizes).astype(int)] for share in (_CORE, _INSIDE))
    outside = ordered[np.ceil(_OUTSIDE * sizes).astype(int)]
    cliffs = np.where(inside >= np.maximum(_PLATEAU * core, _LEAST_VOTE), inside, 0) / (
        outside + 1e-3
    )
    if cliffs.max(initial=0) < _CLIFF:
        return votes > _CLEAR_VOTE
    edge = np.argmax(cliffs)
    return votes > min((inside[edge] + outside[edge]) / 2, _CLEAR_VOTE)


def unlike_normals(space: Space, normals: Floats, matrix: Floats) -> Bools:
    """The rows that are not clearly nearer to the labelled `normals` than to as many others."""
    rows, labelled = space.coordinates(matrix), space.coordinates(normals[:_MOST_COMPARED])
    ordinary = squared_distances(rows, space.pool.coordinates)
    # The nearest of n ordinary rows lies about 1 / (n + 1) of the way through all of them.
    expected = np.quantile(ordinary, 1 / (len(labelled) + 1), axis=1)
    # With more axes, chance moves a squared distance by a smaller share of it.
    clearly = max(1 - np.sqrt(2 / rows.shape[1]), 0.2)
    unlike: Bools = squared_distances(rows, labelled).min(axis=1) > clearly * expected
    return unlike
