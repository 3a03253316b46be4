"""What the learner needs that labels do not change. Each part is made when it is first used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.active.space import Singles, Space
from fifc.arrays import Bools, Floats, Ints
from fifc.forest import walk
from fifc.forest.baked import UNIT, Forest, classic_weights
from fifc.forest.learning import network
from fifc.forest.learning.network import Evaluator
from fifc.scoring.detector import Training

_POOL_ROWS = 8_192
_POOL_LEAVES = 2_000_000  # rows times trees
_EDGE = 2.0  # units from the median to the oddest hundredth
_SPREAD_ROWS = 1_024
_MOST_INPUTS = 1 << 26  # nodes times the network's inputs, or times its units
_PURPOSES = ("pool", "network", "labels")
_LEAST_SPREAD = 0.002  # of the usual path weight, so that a forest that ties all rows can be taught


@dataclass(frozen=True)
class LearnerCache:
    """The untaught forest, and a pool of sample rows in random order that stands for the data."""

    plain: Forest
    training: Training

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([_PURPOSES.index(purpose), self.training.options.seed, 1])

    @cached_property
    def positions(self) -> Ints:
        """Where the pool's rows are in the sample."""
        most = min(_POOL_ROWS, _POOL_LEAVES // len(self.plain.trees))
        return self.rng("pool").permutation(len(self.training.matrix))[:most]

    @cached_property
    def pool(self) -> Floats:
        return self.training.matrix[self.positions]

    @cached_property
    def leaves(self) -> Ints:
        """(rows, trees), for enough of the pool to show how path weights are spread."""
        return walk.leaves(self.plain.trees, self.pool[:_SPREAD_ROWS])

    @cached_property
    def space(self) -> Space:
        columns = self.training.schema.own_columns
        return Space(columns, self.pool[:_SPREAD_ROWS], self.plain.plain_scores)

    @cached_property
    def ranks(self) -> Floats:
        """(sample,): from 0 for the row that the plain forest finds oddest, to 1."""
        scores = -self.plain.plain_scores(self.training.matrix)
        return np.searchsorted(np.sort(scores), scores) / len(scores)

    @cached_property
    def is_random(self) -> Bools:
        """Which nodes belong to the random trees."""
        return self.plain.trees.tree < self.plain.random_trees

    def path_weights(self, weights: Floats) -> Floats:
        y: Floats = self.plain.trees.sum_down(weights)[self.leaves].sum(axis=1)
        return y

    @cached_property
    def unit(self) -> float:
        """The spread of the untaught path weight, measured on its odd side, which is the longer."""
        edge, middle = np.quantile(self.path_weights(self.plain.weights), [0.01, 0.5]).tolist()
        return max((middle - edge) / _EDGE, _LEAST_SPREAD * abs(middle), 1 / UNIT)

    @cached_property
    def ranges(self) -> Floats:
        """How far the network can move each node: by its own step down, or its own surprise."""
        return np.where(
            self.is_random,
            self.plain.step * classic_weights(self.plain.trees),
            abs(self.plain.weights),
        )

    @cached_property
    def evaluator(self) -> Evaluator:
        """Untrained. Of a wide table, it sees the columns that the random trees split most."""
        trees, room = self.plain.trees, _MOST_INPUTS // len(self.is_random)
        splits = np.bincount(trees.column[~trees.is_leaf & self.is_random], minlength=1)
        most = max(min(np.count_nonzero(splits), network.MOST_COLUMNS, room // 5), 1)
        columns = np.sort(np.argsort(-splits, kind="stable")[:most])
        return Evaluator.untrained(
            self.pool, columns, min(network.UNITS, room), self.rng("network")
        )

    @cached_property
    def inputs(self) -> Singles:
        """(nodes, inputs): what the evaluator knows of each node."""
        return np.concatenate(list(self.evaluator.inputs(self.plain.trees, self.pool)))
