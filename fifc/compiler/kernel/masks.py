"""The layout of the bit masks that take 512 rows through the subtrees. See docs/kernel.md."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy.typing as npt

from fifc.compiler.kernel import subtrees
from fifc.compiler.kernel.subtrees import LEAVES, Split, Test

# A mask takes 64 bytes of stack. This limit keeps the kernel within a thread's stack of 128 KB.
MOST_MASKS = 1_400
# A rank takes one byte.
MOST_THRESHOLDS = 255
# These two masks come first, then the results of one subtree's splits, then the tables' masks.
NO_ROWS, ALL_ROWS = 0, 1
_FIRST_RESULT, _FIRST_OF_TABLES = 2, 2 + LEAVES - 1


class ThresholdTable(NamedTuple):
    """Sorted thresholds of one column. A value's rank is the number of them that it reaches."""

    column: int
    thresholds: list[float]
    fine_mask: int
    coarse_mask: int

    @property
    def levels(self) -> int:
        """The steps of a binary search, which are also the bits of a rank."""
        return len(self.thresholds).bit_length()


def heap_levels(ordered: npt.NDArray[Any]) -> list[npt.NDArray[Any]]:
    """The entries that each step of a binary search chooses from, out of 2^n - 1 sorted ones."""
    gaps = [2**level for level in reversed(range(len(ordered).bit_length()))]
    return [ordered[gap - 1 :: 2 * gap] for gap in gaps]


class SplitMasks(NamedTuple):
    """The masks of a test: above are the rows in `higher | (same & fine) | blank`."""

    higher: int
    same: int
    fine: int
    blank: int


class Pass(NamedTuple):
    """How many tables and subtrees share the masks at one time."""

    tables: int
    guard_subtrees: int
    tree_subtrees: int


@dataclass
class Layout:
    """Each list is in the order in which the kernel reads it."""

    blanks: bool  # whether any test sends a blank above
    masks: int = _FIRST_OF_TABLES
    passes: list[Pass] = field(default_factory=list)
    tables: list[ThresholdTable] = field(default_factory=list)
    splits: list[tuple[SplitMasks, int, int]] = field(default_factory=list)
    # Each entry is a subtree's split count, then the masks of the rows in leaf 1, 2, ... or later.
    results: list[list[int]] = field(default_factory=list)
    weights: list[list[int]] = field(default_factory=list)


def lay_out(guards: Sequence[Split], trees: Sequence[Split]) -> Layout:
    """Group the subtrees into passes. A pass takes subtrees until their masks fill the stack."""
    everything = [*guards, *trees]
    tests = [set(subtrees.tests(subtree)) for subtree in everything]
    layout = Layout(any(test.blank_above for some in tests for test in some))
    first = 0
    while first < len(everything):
        end, by_column = _fill_pass(tests, first, layout.blanks)
        by_test = _add_tables(layout, by_column)
        for subtree in everything[first:end]:
            _add_subtree(layout, subtree, by_test)
        tables = len(layout.tables) - sum(earlier.tables for earlier in layout.passes)
        guarding = len(guards[first:end])
        layout.passes.append(Pass(tables, guarding, end - first - guarding))
        first = end
    return layout


def _fill_pass(
    tests: Sequence[set[Test]], first: int, blanks: bool
) -> tuple[int, dict[int, set[float]]]:
    """Return the first subtree that does not fit, and each column's thresholds in this pass."""

    def masks_for(count: int) -> int:
        full, rest = divmod(count, MOST_THRESHOLDS - blanks)
        last = _masks(rest + blanks, blanks) if rest else 0
        return full * _masks(MOST_THRESHOLDS, blanks) + last

    masks, taken = _FIRST_OF_TABLES, defaultdict[int, set[float]](set)
    for subtree in range(first, len(tests)):
        new = defaultdict(set)
        for column, threshold, _ in tests[subtree]:
            if threshold not in taken[column]:
                new[column].add(threshold)
        for column, more in new.items():
            masks += masks_for(len(taken[column]) + len(more)) - masks_for(len(taken[column]))
        if masks > MOST_MASKS:
            return subtree, taken
        for column, more in new.items():
            taken[column] |= more
    return len(tests), taken


def _base(thresholds: int) -> int:
    """A rank is two digits, coarse and fine, in this base."""
    return 1 << thresholds.bit_length() // 2


def _masks(thresholds: int, blanks: bool) -> int:
    """A table needs a mask for the blanks, and one for each nonzero value of each digit."""
    return blanks + _base(thresholds) - 1 + thresholds // _base(thresholds)


def _add_tables(layout: Layout, by_column: dict[int, set[float]]) -> dict[Test, SplitMasks]:
    """Where blanks matter, each table starts at -infinity, so that only a blank has rank 0."""
    by_test, mask, blanks = {}, _FIRST_OF_TABLES, layout.blanks
    for column in sorted(by_column):
        ordered, room = sorted(each + 0.0 for each in by_column[column]), MOST_THRESHOLDS - blanks
        for first in range(0, len(ordered), room):
            thresholds = [-math.inf] * blanks + ordered[first : first + room]
            base, end = _base(len(thresholds)), mask + _masks(len(thresholds), blanks)
            first_fine, first_coarse = mask + blanks, mask + blanks + base - 1
            # Entry n is the mask of the rows whose digit is at least n.
            fine = [ALL_ROWS, *range(first_fine, first_coarse)]
            coarse = [ALL_ROWS, *range(first_coarse, end), NO_ROWS]
            for rank, threshold in enumerate(thresholds, start=1):
                high, low = divmod(rank, base)
                needed = SplitMasks(coarse[high + 1], coarse[high], fine[low], NO_ROWS)
                by_test[Test(column, threshold, False)] = needed
                by_test[Test(column, threshold, True)] = needed._replace(blank=mask)
            layout.tables.append(ThresholdTable(column, thresholds, first_fine, first_coarse))
            mask = end
    layout.masks = max(layout.masks, mask)
    return by_test


def _add_subtree(layout: Layout, subtree: Split, by_test: dict[Test, SplitMasks]) -> None:
    """Splits go level by level, so that one seldom waits for the result of the one before."""
    from_leaf = [ALL_ROWS, *[NO_ROWS] * LEAVES]
    waiting = [(subtree, 0)]
    for result, (node, first) in enumerate(waiting, start=_FIRST_RESULT):
        middle = first + subtrees.leaves(node.below)
        layout.splits.append((by_test[node.test], from_leaf[first], from_leaf[first + node.leaves]))
        from_leaf[middle] = result
        for side, start in ((node.below, first), (node.above, middle)):
            if isinstance(side, Split):
                waiting.append((side, start))
    by_gray_code = [0] * LEAVES
    for leaf, weight in enumerate(subtrees.weights(subtree)):
        by_gray_code[leaf ^ leaf >> 1] = weight
    layout.results.append([len(waiting), *from_leaf[1:LEAVES]])
    layout.weights.append(by_gray_code)
