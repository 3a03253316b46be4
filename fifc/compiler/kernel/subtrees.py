"""Trees and guards, cut into the small subtrees that the batch kernel adds up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fifc.arrays import Ints
from fifc.compiler.kernel import slots
from fifc.forest.trees import Trees
from fifc.scoring.guards import Guards

# One AVX-512 permute looks up a byte of so many weights.
LEAVES = 128
# A subtree runs in the 16 registers of AVX2. The first seven gather the code of each row's leaf.
_CODE_BITS, _SLOTS = 7, 16


class Test(NamedTuple):
    """A row goes above if its value is at least `threshold`, or is blank and `blank_above`."""

    column: int
    threshold: float
    blank_above: bool


class Step(NamedTuple):
    """One split on slots: `result = end | (first & above)`. The result flips a bit of the code."""

    test: Test
    result: int
    first: int
    end: int
    bit: int


@dataclass(frozen=True)
class Split:
    test: Test
    below: "Subtree"
    above: "Subtree"
    leaves: int

    @cached_property
    def steps(self) -> list[Step]:
        """After the slots of the code comes one that starts with all rows, and one with none."""
        splits = list(self._boundaries(0))
        uses = [(middle, (first, end)) for _, first, middle, end in splits]
        slot = slots.assign([(0, ()), (self.leaves, ()), *uses], first=_CODE_BITS)
        return [
            Step(test, slot[middle], slot[first], slot[end], (middle & -middle).bit_length() - 1)
            for test, first, middle, end in splits
        ]

    def _boundaries(self, first: int) -> Iterator[tuple[Test, int, int, int]]:
        """Each split's test, its first leaf, the first leaf above it, and the leaf after its last.

        The smaller side goes first, so that few results have to wait.
        """
        middle = first + leaves(self.below)
        yield self.test, first, middle, first + self.leaves
        sides = (self.below, first), (self.above, middle)
        for side, start in sorted(sides, key=lambda each: leaves(each[0])):
            if isinstance(side, Split):
                yield from side._boundaries(start)


Subtree = Split | int  # a leaf is its weight


def split(test: Test, below: Subtree, above: Subtree) -> Subtree:
    """A test that cannot change the weight is left out."""
    if isinstance(below, int) and below == above:
        return below
    return Split(test, below, above, leaves(below) + leaves(above))


def leaves(subtree: Subtree) -> int:
    return subtree.leaves if isinstance(subtree, Split) else 1


def tests(subtree: Subtree) -> Iterator[Test]:
    if isinstance(subtree, Split):
        yield subtree.test
        yield from tests(subtree.below)
        yield from tests(subtree.above)


def weights(subtree: Subtree) -> list[int]:
    """The leaves' weights, from left to right."""
    if isinstance(subtree, int):
        return [subtree]
    return weights(subtree.below) + weights(subtree.above)


def node_tests(trees: Trees, guards: Guards) -> list[Test]:
    """Each node's test. Where a blank trips a guard, its way through the trees does not matter."""
    blank_above = ~(trees.blank_below | guards.no_blank[trees.column] | trees.is_leaf)
    return list(map(Test, trees.column.tolist(), trees.threshold.tolist(), blank_above.tolist()))


def from_trees(trees: Trees, test_at: list[Test], weight_at: Ints) -> list[Split]:
    """Subtrees of at most LEAVES leaves that fit the slots, whose weights add up to the trees'.

    A branch that does not fit becomes a subtree of its own, which repeats the way down to it and
    weighs 0 everywhere else. In its place stands a leaf that weighs 0.
    """
    below, weight = trees.below.tolist(), weight_at.tolist()

    def cut(root: int, most_leaves: int) -> list[Split]:
        pieces = []

        def cut_off(branch: Subtree, way: list[tuple[Test, int]]) -> None:
            for test, side in reversed(way):
                branch = split(test, 0, branch) if side else split(test, branch, 0)
            if isinstance(branch, Split):
                pieces.append(branch)

        def rest_of(node: int, way: list[tuple[Test, int]]) -> Subtree:
            if below[node] < 0:
                return int(weight[node])
            ways = [[*way, (test_at[node], side)] for side in (0, 1)]
            sides = [rest_of(below[node] + side, ways[side]) for side in (0, 1)]
            if len(way) + leaves(sides[0]) + leaves(sides[1]) > most_leaves:
                larger = int(leaves(sides[1]) > leaves(sides[0]))
                cut_off(sides[larger], ways[larger])
                sides[larger] = 0
            return split(test_at[node], *sides)

        cut_off(rest_of(root, []), [])
        if all(step.result < _SLOTS for piece in pieces for step in piece.steps):
            return pieces
        return cut(root, most_leaves * 3 // 4)

    # Subtrees of like size in a row let the processor foresee how long each look-up takes.
    return sorted(
        (piece for root in trees.roots.tolist() for piece in cut(root, LEAVES)), key=leaves
    )


def from_guards(guards: Guards) -> list[Split]:
    """Chains of tests, which weigh 1 for a row that trips a guard and otherwise 0."""
    rules = []  # (test, whether it is the side above that trips)
    for column in np.flatnonzero((guards.low > -np.inf) | guards.no_blank).tolist():
        rules.append((Test(column, float(guards.low[column]), not guards.no_blank[column]), False))
    for column in np.flatnonzero(guards.high < np.inf).tolist():
        rules.append((Test(column, math.nextafter(guards.high[column], math.inf), False), True))
    rules.sort()
    subtrees = []
    for first in range(0, len(rules), LEAVES - 1):
        chain: Subtree = 0
        for test, above_trips in rules[first : first + LEAVES - 1]:
            chain = split(test, chain, 1) if above_trips else split(test, 1, chain)
        subtrees.append(chain)
    return [subtree for subtree in subtrees if isinstance(subtree, Split)]
