"""Send rows down the trees, in blocks, so that memory does not grow with the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.forest import sliced
from fifc.forest.trees import Trees

# With fewer rows, stepping from the roots is quicker than setting up bit masks.
_FEWEST_SLICED = 128
_STEPPED_AT_ONCE = 1 << 15


def leaves(trees: Trees, matrix: Floats) -> Ints:
    """(rows, trees): the node at which each row ends in each tree."""
    found = np.empty((len(matrix), len(trees)), np.int64)
    for rows, nodes in Walker(trees).leaves(matrix):
        found[rows] = nodes
    return found


@dataclass(frozen=True)
class Walker:
    """Keeps the tables for walking these trees, and makes them when they are first needed."""

    trees: Trees

    def leaves(self, matrix: Floats) -> Iterator[tuple[slice, Ints]]:
        """Block by block: the rows, and their leaves (rows, trees)."""
        if len(matrix) < _FEWEST_SLICED:
            nodes = np.repeat(self.trees.roots[:, None], len(matrix), axis=1)
            self._step_down(matrix, nodes)
            yield slice(None), nodes.T
            return
        for rows, routes in self._sliced.routes(matrix):
            in_order = np.stack(list(routes), axis=-1).reshape(len(self.trees), -1)
            nodes = self._sliced.ends.take(in_order[:, : len(matrix[rows])] + self._first_route)
            if self._is_deep:
                self._step_down(matrix[rows], nodes)
            yield rows, nodes.T

    def sums(self, matrix: Floats, per_leaf: Ints) -> Ints:
        """(rows,): the sum over each row's leaves of `per_leaf` (nodes,), which fits 32 bits."""
        sums = np.empty(len(matrix), np.int64)
        if self._is_deep or len(matrix) < _FEWEST_SLICED:
            for rows, nodes in self.leaves(matrix):
                sums[rows] = per_leaf.take(nodes.T).sum(axis=0)
            return sums
        by_route = per_leaf.take(self._sliced.ends).astype(np.int32)
        for rows, routes in self._sliced.routes(matrix):
            found = by_route.take(routes + self._first_route, mode="wrap")
            sums[rows] = found.sum(axis=1, dtype=np.int32).T.ravel()[: len(sums[rows])]
        return sums

    @property
    def _is_deep(self) -> bool:
        return len(self.trees.levels) > sliced.LEVELS + 1

    @cached_property
    def _sliced(self) -> sliced.Sliced:
        return sliced.Sliced.of(self.trees)

    @cached_property
    def _first_route(self) -> Ints:
        """Where each tree starts in a flat (trees, routes) table. Narrow numbers add faster."""
        end = len(self.trees) * sliced.ROUTES
        return np.arange(0, end, sliced.ROUTES, dtype=np.min_scalar_type(end))[:, None]

    @cached_property
    def _steps(self) -> tuple[Ints, Floats, Bools, Ints]:
        """Column, threshold, blank above and lower child, set so that a leaf leads to itself."""
        trees, leaf = self.trees, self.trees.is_leaf
        return (
            np.where(leaf, 0, trees.column),
            np.where(leaf, np.nan, trees.threshold),
            ~leaf & ~trees.blank_below,
            np.where(leaf, np.arange(len(leaf)), trees.below),
        )

    def _step_down(self, block: Floats, nodes: Ints) -> None:
        """Move `nodes` (trees, rows) to the rows' leaves. A few trees at a time stay in cache."""
        column, threshold, blank_above, below = self._steps
        cells, together = block.ravel(), _STEPPED_AT_ONCE // max(len(block), 1)
        first_cell = np.tile(np.arange(len(block)) * block.shape[1], min(together, len(nodes)))
        blanks = np.isnan(cells).any()
        for first in range(0, len(nodes), together):
            ends = nodes[first : first + together].reshape(-1)
            while len(going := np.flatnonzero(~self.trees.is_leaf.take(ends))):
                at, row = ends.take(going), first_cell.take(going)
                for _ in range(4):
                    values = cells.take(row + column.take(at))
                    above = values >= threshold.take(at)
                    if blanks:
                        above |= np.isnan(values) & blank_above.take(at)
                    at = below.take(at) + above
                ends[going] = at
