"""The shape of a forest, as flat arrays over all its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fifc import limits
from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require

EULER = 0.5772156649
Summed = TypeVar("Summed", Ints, Floats)


def expected_depth(rows: Ints | int) -> Floats:
    """c(m): how much deeper, on average, a tree must grow to isolate one of m rows."""
    m = np.maximum(rows, 2)
    depth: Floats = 2 * (np.log(m - 1) + EULER) - 2 * (m - 1) / m
    return np.where(np.greater(rows, 2), depth, np.equal(rows, 2))


@dataclass(frozen=True)
class Trees:
    """Each tree's nodes lie together, from `roots[tree]` on, with parents before children.

    The other arrays are (nodes,). A row goes to node `below` if its value in `column` is less than
    `threshold`, or is blank and `blank_below` is set; otherwise it goes to node `below + 1`. So a
    threshold of -inf with `blank_below` splits off the blanks alone. At a leaf, `column` and
    `below` are -1. `rows` counts the tree's own sample.
    """

    roots: Ints
    column: Ints
    threshold: Floats
    blank_below: Bools
    below: Ints
    rows: Ints

    def __post_init__(self) -> None:
        nodes = np.arange(self.column.size)
        per_node = (self.column, self.threshold, self.blank_below, self.below, self.rows)
        require(all(each.shape == nodes.shape for each in per_node), "the trees' arrays differ")
        splits, below = nodes[~self.is_leaf], self.below[~self.is_leaf]
        require(
            self.roots.ndim == 1
            and self.roots[:1].tolist() == [0]
            and (np.diff(self.roots) > 0).all()
            and np.array_equal(np.sort(np.concatenate([self.roots, below, below + 1])), nodes)
            and (below > splits).all()
            and (self.tree[below + 1] == self.tree[splits]).all()
            and (self.rows >= 0).all()
            and not np.isnan(self.threshold[splits]).any(),
            "the nodes do not form trees",
        )

    def __len__(self) -> int:
        return len(self.roots)

    @cached_property
    def is_leaf(self) -> Bools:
        return self.column < 0

    @cached_property
    def tree(self) -> Ints:
        """The tree that each node is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.roots, append=len(self.column)))

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent; a root is its own."""
        parent, splits = np.arange(len(self.column)), np.flatnonzero(~self.is_leaf)
        parent[self.below[splits]] = parent[self.below[splits] + 1] = splits
        return parent

    @cached_property
    def levels(self) -> list[Ints]:
        """The nodes at each depth, from the roots down, with siblings side by side."""
        levels = [self.roots]
        while len(below := self.below[levels[-1][~self.is_leaf[levels[-1]]]]):
            levels.append(np.column_stack([below, below + 1]).ravel())
            require(len(levels) <= limits.DEPTH + 1, f"a tree is deeper than {limits.DEPTH}")
        return levels

    def sum_down(self, per_node: Summed) -> Summed:
        """For each node, the sum of `per_node` (nodes, ...) from its root down to it."""
        sums = per_node.copy()
        for level in self.levels[1:]:
            sums[level] += sums[self.parent[level]]
        return sums

    def sum_up(self, per_node: Summed) -> Summed:
        """For each node, the sum of `per_node` (nodes, ...) over it and all nodes under it."""
        sums = per_node.copy()
        for level in self.levels[:0:-1]:
            sums[self.parent[level[::2]]] += sums[level[::2]] + sums[level[1::2]]
        return sums

    @cached_property
    def names(self) -> np.ndarray[Any, np.dtype[np.object_]]:
        """The id that generated source and explanations give each node, such as 7.12."""
        within = np.arange(len(self.tree)) - self.roots[self.tree]
        return np.array(list(map("{}.{}".format, self.tree, within)), dtype=object)

    def first(self, count: int) -> "Trees":
        return self.between(0, count)

    def between(self, first: int, end: int) -> "Trees":
        """The trees from `first` up to `end`, with their nodes numbered from 0."""
        start, stop = np.searchsorted(self.tree, [first, end])
        per_node = {field.name: getattr(self, field.name)[start:stop] for field in fields(self)[1:]}
        per_node["below"] = np.maximum(per_node["below"] - start, -1)
        return Trees(self.roots[first:end] - start, **per_node)


def join(parts: Sequence[Trees]) -> Trees:
    starts = np.cumsum([0, *(len(part.column) for part in parts)])
    placed = list(zip(parts, starts, strict=False))
    return Trees(
        np.concatenate([part.roots + start for part, start in placed]),
        np.concatenate([part.column for part in parts]),
        np.concatenate([part.threshold for part in parts]),
        np.concatenate([part.blank_below for part in parts]),
        np.concatenate([np.where(part.is_leaf, -1, part.below + start) for part, start in placed]),
        np.concatenate([part.rows for part in parts]),
    )
