"""The three fits that turn labels into node weights: the network, the correction, the verdicts."""

from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest.learning.cache import LearnerCache
from fifc.forest.learning.density import into_leaves
from fifc.forest.learning.descent import minimise
from fifc.forest.learning.network import Evaluator, node_weights
from fifc.forest.learning.pairs import Pairs
from fifc.forest.trees import Trees

# How far each part is expected to move a row, in standard deviations of the path weight.
NETWORK_SCALE = 2.5
CORRECTION_SCALE = 2.0
DENSITY_SCALE = 0.25
# How far from the cut-off a labelled row should end, in the same unit.
_CLEARANCE = 0.3

_FEW_LABELS = 8
_STEPS = 20
_HONOURING_STEPS = 100
_HONOURING_SCALE = 30.0


@dataclass(frozen=True)
class PairObjective:
    """Pairs of rows to put in order, and the `leaves` (rows, random trees) that they reach."""

    cache: LearnerCache
    leaves: Ints
    pairs: Pairs

    def loss(self, weights: Floats, unit: float) -> tuple[float, Floats]:
        """The pair loss under these node `weights`, with margins in `unit`s, and its gradient."""
        trees = self.cache.plain.trees
        value, by_row = self.pairs.loss(trees.sum_down(weights)[self.leaves].sum(axis=1) / unit)
        return value, trees.sum_up(into_leaves(self.leaves, by_row / unit, len(weights)))


def trust(labels: int) -> float:
    """A factor that grows from 0 to 1, so that the first few labels cannot move distant rows."""
    return labels / (labels + _FEW_LABELS)


def train_network(objective: PairObjective, labels: int) -> tuple[Floats, Evaluator]:
    """The evaluator's node weights, and the evaluator, with its output layer trained."""
    classic, unit = objective.cache.classic, objective.cache.unit
    evaluator, activations, spread = objective.cache.network
    gain = NETWORK_SCALE * trust(labels) * unit / spread

    def loss(x: Floats) -> tuple[float, Floats]:
        weights, derivative = node_weights(classic, activations, gain * x)
        value, by_node = objective.loss(weights, unit)
        return value, gain * ((by_node * derivative).astype(np.float32) @ activations).astype(float)

    output = gain * minimise(loss, len(evaluator.output), _STEPS)
    return node_weights(classic, activations, output)[0], replace(evaluator, output=output)


def correct(objective: PairObjective, weights: Floats, density: Floats, unit: float) -> Floats:
    """`weights` plus a number for each node, and more or less of the `density` weights.

    Nodes of a handful of rows may move most. Larger ones would carry a label to unlike rows, and
    smaller ones would keep it from the rest of its cluster.
    """
    trees = objective.cache.plain.trees
    variance = trees.rows**2 / (trees.rows + 4.0) ** 3
    variance[trees.roots] = 0
    along_a_path = trees.sum_down(variance)[objective.cache.leaves[:256]].sum(axis=1).mean()
    prior_scale = CORRECTION_SCALE * unit * np.sqrt(variance / max(along_a_path, 1e-9))
    density = DENSITY_SCALE * density

    def corrected(x: Floats) -> Floats:
        moved: Floats = weights + x[0] * density + x[1:] * prior_scale
        return moved

    def loss(x: Floats) -> tuple[float, Floats]:
        value, by_node = objective.loss(corrected(x), unit)
        return value, np.append(by_node @ density, by_node * prior_scale)

    return corrected(minimise(loss, 1 + len(weights), _STEPS))


def honour(trees: Trees, leaves: Ints, anomalous: Bools, above: Floats) -> Floats | None:
    """The least change to leaves that puts labelled rows on their sides of the cut-off.

    `above` (labels,) is each row's path weight less the cut-off. Like the result (nodes,), it is
    in standard deviations. None means that no change is needed.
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
