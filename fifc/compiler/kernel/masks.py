"""The layout of the bit masks that take 512 rows through the subtrees. See docs/architecture.md."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from fifc.compiler.kernel import subtrees
from fifc.compiler.kernel.subtrees import Split, Step, Test

# A rank takes one byte.
MOST_THRESHOLDS = 255
# Mask 0 has all rows, and those of the tables follow it.
_FIRST_OF_TABLES = 1
# Any subtree fits so many masks, since a test needs at most three of its own.
FEWEST = _FIRST_OF_TABLES + 3 * subtrees.LEAVES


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


def as_heap(ordered: Sequence[float]) -> list[float]:
    """Sorted numbers in the order of a binary search. The padding is NaN, which none reaches."""
    padded = np.full(2 ** len(ordered).bit_length() - 1, math.nan)
    padded[: len(ordered)] = ordered
    heap: list[float] = np.concatenate(heap_levels(padded)).tolist()
    return heap


class SplitMasks(NamedTuple):
    """The rows above a test are those in all of some masks, or else in any of some others."""

    all_of: list[int]
    any_of: list[int]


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
    early_masks: int = (
        _FIRST_OF_TABLES  # those that are set while computed columns are still needed
    )
    passes: list[Pass] = field(default_factory=list)
    tables: list[ThresholdTable] = field(default_factory=list)
    steps: list[list[tuple[Step, SplitMasks]]] = field(default_factory=list)  # for each subtree
    weights: list[list[int]] = field(default_factory=list)  # for each subtree, by leaf


def lay_out(
    guards: Sequence[Split],
    trees: Sequence[Split],
    most_masks: int,
    computed: Collection[int],
    early: bool,
) -> Layout:
    """Group the subtrees into passes. A pass takes subtrees until it has `most_masks`."""
    everything = [*guards, *trees]
    tests = [set(subtrees.tests(subtree)) for subtree in everything]
    layout = Layout(any(test.blank_above for some in tests for test in some))
    first = 0
    while first < len(everything):
        end, by_column = _fill_pass(tests, first, layout.blanks, most_masks)
        by_test = _add_tables(layout, by_column, computed, early)
        for subtree in everything[first:end]:
            layout.steps.append([(step, by_test[step.test]) for step in subtree.steps])
            layout.weights.append(subtrees.weights(subtree))
        tables = len(layout.tables) - sum(earlier.tables for earlier in layout.passes)
        guarding = len(guards[first:end])
        layout.passes.append(Pass(tables, guarding, end - first - guarding))
        first = end
    return layout


def _fill_pass(
    tests: Sequence[set[Test]], first: int, blanks: bool, most_masks: int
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
        if masks > most_masks:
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


def _add_tables(
    layout: Layout, by_column: dict[int, set[float]], computed: Collection[int], early: bool
) -> dict[Test, SplitMasks]:
    """Where blanks matter, each table starts at -infinity, so that only a blank has rank 0.

    With `early` the computed columns go first, so that later masks can take their memory.
    """
    by_test, mask, blanks = {}, _FIRST_OF_TABLES, layout.blanks
    for column in sorted(by_column, key=lambda each: (early and each not in computed, each)):
        ordered, room = sorted(each + 0.0 for each in by_column[column]), MOST_THRESHOLDS - blanks
        for first in range(0, len(ordered), room):
            thresholds = [-math.inf] * blanks + ordered[first : first + room]
            base, end = _base(len(thresholds)), mask + _masks(len(thresholds), blanks)
            first_fine, first_coarse = mask + blanks, mask + blanks + base - 1
            for rank, threshold in enumerate(thresholds, start=1):
                high, low = divmod(rank, base)
                # Each list is empty where its mask would hold all rows, or add none.
                same = [first_coarse + high - 1] if high else []
                fine = [first_fine + low - 1] if low else []
                higher = [first_coarse + high] if low and first_coarse + high < end else []
                by_test[Test(column, threshold, False)] = SplitMasks(same + fine, higher)
                by_test[Test(column, threshold, True)] = SplitMasks(same + fine, [*higher, mask])
            layout.tables.append(ThresholdTable(column, thresholds, first_fine, first_coarse))
            mask = end
        if column in computed:
            layout.early_masks = max(layout.early_masks, mask)
    layout.masks = max(layout.masks, mask)
    return by_test
