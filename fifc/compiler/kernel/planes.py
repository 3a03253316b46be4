"""The tables by which the batch kernel takes 512 rows through the pieces. See docs/kernel.md."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fifc.compiler.kernel import pieces
from fifc.compiler.kernel.pieces import LEAVES, Fork, Test

# A plane takes 64 bytes of stack. With so many, the kernel fits a thread's stack of 128 KB.
MOST_PLANES = 1_500
# A rank takes one byte.
MOST_RUNGS = 255
# After these two come the results of one piece's splits, and then the ladders' planes.
NO_ROWS, ALL_ROWS = 0, 1
_FIRST_RESULT, _FIRST_OF_LADDERS = 2, 2 + LEAVES - 1


class Ladder(NamedTuple):
    """Sorted thresholds of one column. A value's rank is the number of them that it reaches."""

    column: int
    levels: int
    first_rung: int
    fine_plane: int
    coarse_plane: int


class Mask(NamedTuple):
    """The planes of a test: above are the rows in `higher | (same & fine) | blank`."""

    higher: int
    same: int
    fine: int
    blank: int


class Pass(NamedTuple):
    """How many ladders and pieces share the planes at one time."""

    ladders: int
    guard_pieces: int
    tree_pieces: int


@dataclass
class Tables:
    """Each list is in the order in which the kernel reads it."""

    blanks: bool  # whether any test sends a blank above
    planes: int = _FIRST_OF_LADDERS
    passes: list[Pass] = field(default_factory=list)
    ladders: list[Ladder] = field(default_factory=list)
    rungs: list[float] = field(default_factory=list)
    splits: list[tuple[Mask, int, int]] = field(default_factory=list)
    # For each piece: its splits, then the plane of the rows that end in leaf 1, 2, ... or later.
    results: list[list[int]] = field(default_factory=list)
    weights: list[list[int]] = field(default_factory=list)


def lay_out(guards: Sequence[Fork], trees: Sequence[Fork]) -> Tables:
    """Deal the pieces into passes, each of as many as have room for their thresholds' planes."""
    everything = [*guards, *trees]
    tests = [set(pieces.tests(piece)) for piece in everything]
    tables = Tables(any(test.blank_above for some in tests for test in some))
    first = 0
    while first < len(everything):
        end, thresholds = _fill_pass(tests, first, tables.blanks)
        masks = _add_ladders(tables, thresholds)
        for piece in everything[first:end]:
            _add_piece(tables, piece, masks)
        ladders = len(tables.ladders) - sum(earlier.ladders for earlier in tables.passes)
        guarding = len(guards[first:end])
        tables.passes.append(Pass(ladders, guarding, end - first - guarding))
        first = end
    return tables


def _fill_pass(
    tests: Sequence[set[Test]], first: int, blanks: bool
) -> tuple[int, dict[int, set[float]]]:
    """The first piece that is left over, and by column the thresholds of those before it."""

    def planes_for(count: int) -> int:
        full, rest = divmod(count, MOST_RUNGS - blanks)
        last = _planes(rest + blanks, blanks) if rest else 0
        return full * _planes(MOST_RUNGS, blanks) + last

    planes, taken = _FIRST_OF_LADDERS, defaultdict[int, set[float]](set)
    for piece in range(first, len(tests)):
        new = defaultdict(set)
        for column, threshold, _ in tests[piece]:
            if threshold not in taken[column]:
                new[column].add(threshold)
        for column, more in new.items():
            planes += planes_for(len(taken[column]) + len(more)) - planes_for(len(taken[column]))
        if planes > MOST_PLANES:
            return piece, taken
        for column, more in new.items():
            taken[column] |= more
    return len(tests), taken


def _base(rungs: int) -> int:
    """A rank is two digits, coarse and fine, in this base."""
    return 1 << rungs.bit_length() // 2


def _planes(rungs: int, blanks: bool) -> int:
    """One for the blanks, and one for each value of each digit from 1 up."""
    return blanks + _base(rungs) - 1 + rungs // _base(rungs)


def _add_ladders(tables: Tables, thresholds: dict[int, set[float]]) -> dict[Test, Mask]:
    """A first rung at -infinity leaves rank 0 to the blanks."""
    masks, plane, blanks = {}, _FIRST_OF_LADDERS, tables.blanks
    for column in sorted(thresholds):
        ordered, room = sorted(each + 0.0 for each in thresholds[column]), MOST_RUNGS - blanks
        for first in range(0, len(ordered), room):
            rungs = [-math.inf] * blanks + ordered[first : first + room]
            base, end = _base(len(rungs)), plane + _planes(len(rungs), blanks)
            first_fine, first_coarse = plane + blanks, plane + blanks + base - 1
            # By digit: the plane of the rows whose digit is at least so much.
            fine = [ALL_ROWS, *range(first_fine, first_coarse)]
            coarse = [ALL_ROWS, *range(first_coarse, end), NO_ROWS]
            for rank, rung in enumerate(rungs, start=1):
                high, low = divmod(rank, base)
                mask = Mask(coarse[high + 1], coarse[high], fine[low], NO_ROWS)
                masks[Test(column, rung, False)] = mask
                masks[Test(column, rung, True)] = mask._replace(blank=plane)
            levels = len(rungs).bit_length()
            tables.ladders.append(
                Ladder(column, levels, len(tables.rungs), first_fine, first_coarse)
            )
            tables.rungs += _search_order(rungs, levels)
            plane = end
    tables.planes = max(tables.planes, plane)
    return masks


def _search_order(rungs: list[float], levels: int) -> list[float]:
    """A search starts at 1, and goes on from n to 2n, or to 2n + 1 if the value reaches rung n."""
    by_rank = [math.nan, *rungs, *[math.nan] * (2**levels - 1 - len(rungs))]  # none reaches a NaN
    gaps = [2**level for level in reversed(range(levels))]
    return [math.nan, *(rung for gap in gaps for rung in by_rank[gap :: 2 * gap])]


def _add_piece(tables: Tables, piece: Fork, masks: dict[Test, Mask]) -> None:
    """Level by level, so that a split seldom waits for the one just before it."""
    from_leaf = [ALL_ROWS, *[NO_ROWS] * LEAVES]
    waiting = [(piece, 0)]
    for result, (fork, first) in enumerate(waiting, start=_FIRST_RESULT):
        middle = first + pieces.leaves(fork.below)
        tables.splits.append((masks[fork.test], from_leaf[first], from_leaf[first + fork.leaves]))
        from_leaf[middle] = result
        for side, start in ((fork.below, first), (fork.above, middle)):
            if isinstance(side, Fork):
                waiting.append((side, start))
    by_gray_code = [0] * LEAVES
    for leaf, weight in enumerate(pieces.weights(piece)):
        by_gray_code[leaf ^ leaf >> 1] = weight
    tables.results.append([len(waiting), *from_leaf[1:LEAVES]])
    tables.weights.append(by_gray_code)
