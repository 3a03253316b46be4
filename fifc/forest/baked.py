"""A forest with its weights fixed as whole numbers: the scorer that every target prints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Context, Decimal
from functools import cached_property
from itertools import accumulate
from typing import ClassVar

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.forest import walk
from fifc.forest.allowances import with_allowances
from fifc.forest.trees import Trees, expected_depth
from fifc.options import Options
from fifc.scoring.program import Allowance, LeafWeight, Scorer

# Weights are whole thousandths, so that sums are exact in any order and any language.
UNIT = 1_000
# Leaf weights are at most this far apart in one tree, so that vector kernels can use 16 bits.
LEAF_SPAN = 65_535


def classic_weights(trees: Trees) -> Floats:
    """v of the plain isolation forest: 0 at a root, 1 elsewhere, plus c(rows) at a leaf."""
    is_child = trees.parent != np.arange(len(trees.parent))
    weights: Floats = is_child + np.where(trees.is_leaf, expected_depth(trees.rows), 0.0)
    return weights


@dataclass(frozen=True)
class Forest(Scorer):
    """`path` is the sum of v from the root down to each node, in thousandths.

    A row's path weight y is the sum of `path` over its leaves, and at least 1: 0 is kept for rows
    that trip a guard. The `random_trees` come first, then the `surprise_trees`, and then trees
    that were grown around labelled rows. `normals` and `anomalies` count the labelled rows that
    reach each node. `step` is the weight of one step down a random tree. `untaught` is `path`
    before any label, and is empty for the classic weights.
    """

    trees: Trees
    path: Ints
    random_trees: int
    sample_size: int
    normals: Ints
    anomalies: Ints
    surprise_trees: int = 0
    step: float = 1.0
    untaught: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    top_score: ClassVar[float] = 1.0
    template: ClassVar[str] = "forest"
    is_exact: ClassVar[bool] = True
    reads_checks: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require(
            self.path.shape == self.normals.shape == self.anomalies.shape == self.trees.rows.shape
            and 1 <= self.random_trees <= self.random_trees + self.surprise_trees <= len(self.trees)
            and 0 < self.step <= 1
            and len(self.untaught) <= len(self.path)
            and self.sample_size >= 2,
            "the forest's weights do not fit its trees",
        )
        leaf_path = np.where(self.trees.is_leaf, self.path, np.nan)
        least = np.fmin.reduceat(leaf_path, self.trees.roots)
        greatest = np.fmax.reduceat(leaf_path, self.trees.roots)
        require(
            (greatest - least).max() <= LEAF_SPAN and np.nanmax(abs(leaf_path)) <= LEAF_SPAN,
            "the forest's weights are out of range",
        )

    @classmethod
    def classic(cls, trees: Trees, sample_size: int) -> "Forest":
        nobody = np.zeros_like(trees.rows)
        return cls(trees, _classic_path(trees), len(trees), sample_size, nobody, nobody)

    @cached_property
    def untaught_path(self) -> Ints:
        """`path` as it was before feedback."""
        if len(self.untaught):
            return np.pad(self.untaught, (0, len(self.path) - len(self.untaught)))
        return np.where(self.trees.tree < self.random_trees, _classic_path(self.trees), 0)

    @cached_property
    def shifted_untaught_path(self) -> Ints:
        """`untaught_path`, with each tree moved as far as feedback moved its middle row.

        A shift of a whole tree changes no ranking, so a change is shown against this.
        """
        shifts: Ints = self._middle(self.path - self.untaught_path)[self.trees.tree]
        return self.untaught_path + shifts

    @cached_property
    def usual_path(self) -> Ints:
        """(trees,): the weight that each tree gives the middle one of its sample rows."""
        return self._middle(self.path)

    def _middle(self, per_node: Ints) -> Ints:
        """(trees,): the median of `per_node` over each tree's leaves, weighted by their rows."""
        trees, leaves = self.trees, np.flatnonzero(self.trees.is_leaf)
        leaves = leaves[np.lexsort((per_node[leaves], trees.tree[leaves]))]
        rows = np.maximum(trees.rows[leaves], 1)
        totals = np.add.reduceat(rows, np.searchsorted(trees.tree[leaves], range(len(trees))))
        middles = np.searchsorted(np.cumsum(rows), np.cumsum(totals) - totals // 2)
        medians: Ints = per_node[leaves[middles]]
        return medians

    def without_labels(self) -> "Forest":
        trees = self.trees.first(self.random_trees + self.surprise_trees)
        path, nobody = self.untaught_path[: len(trees.rows)], np.zeros_like(trees.rows)
        return replace(self, trees=trees, path=path, normals=nobody, anomalies=nobody)

    @cached_property
    def weights(self) -> Floats:
        """v of each node, in the units of `path` / UNIT."""
        above = np.where(
            self.trees.parent == np.arange(len(self.path)), 0, self.path[self.trees.parent]
        )
        weights: Floats = (self.path - above) / UNIT
        return weights

    @cached_property
    def scale(self) -> float:
        """The score is 2^(-y / scale)."""
        return round(
            UNIT * self.step * self.random_trees * float(expected_depth(self.sample_size)), 6
        )

    @cached_property
    def digit_bits(self) -> int:
        """The size of a digit, such that any path weight has three."""
        leaf_path = np.where(self.trees.is_leaf, self.path, -LEAF_SPAN)
        heaviest = int(np.maximum.reduceat(leaf_path, self.trees.roots).sum())
        return math.ceil(max(heaviest, 1).bit_length() / 3)

    @cached_property
    def powers(self) -> Floats:
        """(3, digits): the score of each digit of a path weight, to be multiplied together.

        Made in decimal arithmetic, so that the library and the compiled scorers give the same bits
        on every machine, as no two maths libraries would.
        """
        exact, digits = Context(prec=30), 2**self.digit_bits
        factor, powers = exact.power(2, exact.divide(-1, Decimal(self.scale))), []
        for _ in range(3):
            *place, factor = accumulate([factor] * digits, exact.multiply, initial=Decimal(1))
            powers.append(list(map(float, place)))
        return np.array(powers)

    @cached_property
    def node_attribution(self) -> Ints:
        """How much the step into each node lowers the path weight that a row can expect."""
        rows = np.where(self.trees.is_leaf, np.maximum(self.trees.rows, 1), 0)
        expected = self.trees.sum_up(rows * self.path) // self.trees.sum_up(rows)
        return expected[self.trees.parent] - expected

    @cached_property
    def walker(self) -> walk.Walker:
        return walk.Walker(self.trees)

    def fits(self, columns: int) -> bool:
        return bool(self.trees.column.max() < columns)

    def path_weights(self, matrix: Floats) -> Ints:
        return np.maximum(self.walker.sums(matrix, self.path), 1)

    def scores(self, matrix: Floats) -> Floats:
        y, bits = self.path_weights(matrix), self.digit_bits
        low, middle, high = self.powers
        scores: Floats = low[y % 2**bits] * middle[(y >> bits) % 2**bits] * high[y >> 2 * bits]
        return scores

    def plain_scores(self, matrix: Floats) -> Floats:
        path = np.where(self.trees.tree < self.random_trees, _classic_path(self.trees), 0)
        return -self.walker.sums(matrix, path).astype(float)

    def attribution(self, matrix: Floats) -> Floats:
        """(rows, columns): `node_attribution` along each path, by the column that was split."""
        attribution, step = np.zeros(matrix.shape), self.node_attribution.astype(float)
        parent, column = self.trees.parent, np.maximum(self.trees.column[self.trees.parent], 0)
        for rows, nodes in self.walker.leaves(matrix):
            cells = attribution[rows].reshape(-1)
            first_cell = np.arange(len(nodes))[:, None] * matrix.shape[1]
            for _ in self.trees.levels[1:]:
                blamed = first_cell + column.take(nodes)
                np.add.at(cells, blamed.ravel(), step.take(nodes).ravel())
                nodes = parent.take(nodes)
        return attribution

    def leaves(self, matrix: Floats) -> list[list[LeafWeight]]:
        nodes = walk.leaves(self.trees, matrix)
        parts = self.trees.names[nodes], self.path[nodes], self.path[nodes] - self.usual_path
        return [
            [
                {"leaf": name, "weight": weight, "from_usual": distance}
                for name, weight, distance in zip(*row, strict=True)
            ]
            for row in zip(*(each.tolist() for each in parts), strict=True)
        ]

    def summary(self, options: Options) -> list[str]:
        return [
            f"Trees: {self.random_trees:,} random, of {self.sample_size:,} rows each, "
            f"{self.surprise_trees:,} for the columns' tails, and "
            f"{len(self.trees) - self.random_trees - self.surprise_trees:,} guided by labels. "
            f"Learner: {options.learner}. Node features: {options.node_features}."
        ]

    def allowing(self, allowances: Sequence[Allowance], sample: Floats, normal: Floats) -> "Forest":
        return with_allowances(self, allowances, sample, normal) if allowances else self

    def alert_below(self, threshold: float) -> int:
        """The whole-number cut-off: a score is above `threshold` when y is less than this."""
        near = math.floor(-math.log2(min(max(threshold, 1e-300), 1.0)) * self.scale)
        return near + int((np.exp2(-np.arange(near, near + 2) / self.scale) > threshold).sum())

    def clear_of_scores(self, threshold: float) -> float:
        """The same cut-off, moved between two possible scores, where no rounding can cross it."""
        return round(2 ** (-(self.alert_below(threshold) - 0.5) / self.scale), 12)

    def just_past_a_score(self, threshold: float) -> float:
        """The same number, unless it is a possible score, which some target would round past it."""
        under, over = threshold * (1 - 1e-13), threshold * (1 + 1e-13)
        return threshold if self.alert_below(under) == self.alert_below(over) else over


def _classic_path(trees: Trees) -> Ints:
    return np.rint(UNIT * trees.sum_down(classic_weights(trees))).astype(np.int64)
