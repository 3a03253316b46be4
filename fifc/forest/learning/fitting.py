"""The fits that turn labels into node weights: the network, the correction, the verdicts."""

from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.learning.descent import minimise
from fifc.forest.learning.network import Evaluator
from fifc.forest.learning.pairs import Pairs
from fifc.forest.trees import Trees

# How far the correction is expected to move a row, in units.
CORRECTION_SCALE = 1.0
# How far from the cut-off a labelled row should end.
_CLEARANCE = 0.3

_FEW_LABELS = 8
_STEPS = 20
_HONOURING_STEPS = 100
_HONOURING_SCALE = 30.0


@dataclass(frozen=True)
class PairObjective:
    """Pairs of rows to put in order by margins in `unit`s, and their `leaves` (rows, trees)."""

    trees: Trees
    leaves: Ints
    pairs: Pairs
    unit: float
    offsets: Floats | float = 0.0  # what other trees add to each row's path weight

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """The pair loss under these node `weights`, and its gradient."""
        y = self.trees.sum_down(weights)[self.leaves].sum(axis=1) + self.offsets
        value, by_row = self.pairs.loss(y / self.unit)
        return value, self.trees.sum_up(into_leaves(self.leaves, by_row / self.unit, len(weights)))


def into_leaves(leaves: Ints, per_row: Floats, nodes: int) -> Floats:
    """(nodes,): for each leaf, the sum of `per_row` over the rows that end in it."""
    return np.bincount(leaves.ravel(), per_row.repeat(leaves.shape[1]), nodes).astype(float)


def trust(labels: int) -> float:
    """A factor that grows from 0 to 1, so that the first few labels cannot move distant rows."""
    return labels / (labels + _FEW_LABELS)


def train_network(cache: LearnerCache, objective: PairObjective, labels: int) -> Evaluator:
    def loss(outputs: Floats) -> tuple[float, Floats]:
        value, by_node = objective.loss(cache.plain.weights + cache.ranges * outputs)
        return value, by_node * cache.ranges

    traffic = cache.ranges * cache.plain.trees.rows * cache.is_random
    kind = cache.training.options.node_features
    # An output of 1 at every node would move a row by this many units.
    reach = max(float(cache.path_weights(cache.ranges).mean()) / cache.unit, 1.0)
    return cache.evaluator.trained(cache.inputs, kind, traffic, trust(labels) / reach, loss)


def correct(cache: LearnerCache, objective: PairObjective, weights: Floats) -> Floats:
    """`weights` plus a number for each node of the random trees.

    In a random tree, nodes of a handful of rows may move most. Larger ones would carry a label to
    unlike rows, and smaller ones would keep it from the rest of its cluster.
    """
    trees = cache.plain.trees
    variance = cache.is_random * trees.rows**2 / (trees.rows + 4.0) ** 3
    variance[trees.roots] = 0
    along_a_path = max(float(cache.path_weights(variance).mean()), 1e-9)
    prior_scale = CORRECTION_SCALE * cache.unit * np.sqrt(variance / along_a_path)

    def loss(x: Floats) -> tuple[float, Floats]:
        value, by_node = objective.loss(weights + x * prior_scale)
        return value, by_node * prior_scale

    corrected: Floats = weights + prior_scale * minimise(loss, len(weights), _STEPS)
    return corrected


def honour(trees: Trees, leaves: Ints, anomalous: Bools, above: Floats) -> Floats | None:
    """The least change to leaves that puts labelled rows on their sides of the cut-off.

    `above` (labels,) is each row's path weight less the cut-off. Like the result (nodes,), it is
    in units. None means that no change is needed.
    """
    side = np.where(anomalous, -1.0, 1.0)
    wanted = _CLEARANCE - side * above
    if wanted.max() < _CLEARANCE / 2:
        return None
    prior_scale = _HONOURING_SCALE / np.sqrt(len(trees) * np.maximum(trees.rows, 1))

    def loss(x: Floats) -> tuple[float, Floats]:
        shortfall = np.maximum(wanted - side * (x * prior_scale)[leaves].sum(axis=1), 0)
        return float(shortfall @ shortfall / 2), -prior_scale * into_leaves(
            leaves, side * shortfall, len(x)
        )

    change: Floats = prior_scale * minimise(loss, len(prior_scale), _HONOURING_STEPS)
    return change
