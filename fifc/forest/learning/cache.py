"""What the learner needs that labels do not change. Each part is made when it is first used."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest import walk
from fifc.forest.baked import Forest
from fifc.forest.learning import density, network
from fifc.forest.learning.network import Evaluator
from fifc.scoring.detector import Training

_POOL_ROWS = 8_192
_POOL_LEAVES = 2_000_000  # rows times trees
_MOST_ACTIVATIONS = 1 << 26  # nodes times hidden units
_PURPOSES = ("pool", "network", "labels")
_LEAST_SPREAD = 0.02  # for each tree, so that a forest that scores all rows alike can be taught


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
        return walk.leaves(self.plain.trees, self.pool)

    @cached_property
    def classic(self) -> Floats:
        return self.plain.weights

    def path_weights(self, weights: Floats) -> Floats:
        """y for enough of the pool's rows to show how it is spread, under these node `weights`."""
        y: Floats = self.plain.trees.sum_down(weights)[self.leaves[:1_024]].sum(axis=1)
        return y

    def spread(self, weights: Floats) -> float:
        return max(
            float(self.path_weights(weights).std()),
            _LEAST_SPREAD * self.plain.step * len(self.plain.trees),
        )

    @cached_property
    def unit(self) -> float:
        """The standard deviation of the classic path weight."""
        return self.spread(self.classic)

    @cached_property
    def columns(self) -> Ints:
        """Those that the network and the density see: of a wide table, the most often split."""
        trees = self.plain.trees.first(self.plain.random_trees)
        splits = np.bincount(trees.column[~trees.is_leaf], minlength=self.pool.shape[1])
        most = np.clip(np.count_nonzero(splits), 1, network.MOST_COLUMNS)
        return np.sort(np.argsort(-splits, kind="stable")[:most])

    @cached_property
    def density(self) -> Floats:
        """Leaf weights that are low for remote rows, and spread rows as the classic ones do."""
        remote = density.remoteness(self.pool[:, self.columns])
        weights = density.fit_leaves(self.leaves, remote.mean() - remote, len(self.classic))
        weights *= len(self.plain.trees)
        return weights * (self.unit / self.spread(weights))

    @cached_property
    def evaluator(self) -> Evaluator:
        if self.training.inherited:
            return Evaluator.from_saved(self.training.inherited, self.pool.shape[1])
        kind, rng = self.training.options.node_features, self.rng("network")
        units = min(network.MOST_UNITS, _MOST_ACTIVATIONS // len(self.classic))
        return Evaluator.untrained(self.pool, self.columns, kind, units, rng)

    @cached_property
    def network(self) -> tuple[Evaluator, network.Activations, float]:
        """The evaluator centred on this forest, its activations, and how they spread the pool."""
        trees, evaluator = self.plain.trees, self.evaluator
        activations = evaluator.activations(trees, self.pool)
        # Centred units leave the usual row's weight alone, whatever the output weights are.
        traffic = (self.classic * trees.rows).astype(np.float32)
        mean = traffic @ activations / max(traffic.sum(), 1)
        activations -= mean
        paths = trees.sum_down(cast(Floats, activations * self.classic.astype(np.float32)[:, None]))
        sums = np.array([paths[leaves].sum(axis=0) for leaves in self.leaves[:256]])
        spread = max(float(np.sqrt(sums.var(axis=0).sum())), float(len(trees)))
        return replace(evaluator, centre=evaluator.centre + mean), activations, spread
