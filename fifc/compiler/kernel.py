"""The tables of the batch kernel, which templates/kernel.h.j2 prints. See docs/kernel.md."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import Any, NamedTuple

import numpy as np

from fifc.compiler import pieces
from fifc.compiler.listing import Listing
from fifc.compiler.pieces import LEAVES, Fork, Piece, Test
from fifc.forest.baked import Forest
from fifc.program import Program

# A plane takes 64 bytes of stack. With these, the kernel fits a thread's stack of 128 KB.
MOST_PLANES = 1_500
# A rank takes one byte.
MOST_RUNGS = 255
NO_ROWS, ALL_ROWS, FIRST_PLANE = 0, 1, 2
_NO_KEY = 2**64 - 1

Mask = tuple[int, ...]  # planes a, b, c, and perhaps d: the rows in a | (b & c) | d


class Ladder(NamedTuple):
    """Sorted thresholds of one column. A value's rank is the number of them that it reaches."""

    column: int
    levels: int
    first_key: int
    fine_plane: int
    coarse_plane: int


class Pass(NamedTuple):
    """How many ladders and pieces share the planes at one time."""

    ladders: int
    guard_pieces: int
    tree_pieces: int


@dataclass
class Blocks:
    """What the vector form reads, each table in the order in which it is used."""

    blanks: bool  # whether any test sends a blank above
    planes: int = FIRST_PLANE
    passes: list[Pass] = field(default_factory=list)
    ladders: list[Ladder] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    leaves: list[int] = field(default_factory=list)
    splits: list[tuple[int, ...]] = field(default_factory=list)
    weights: list[list[int]] = field(default_factory=list)

    def add_pass(self, guards: Sequence[Fork], trees: Sequence[Fork]) -> None:
        thresholds = defaultdict(set)
        for piece in (*guards, *trees):
            for test in pieces.tests(piece):
                thresholds[test.column].add(test.threshold + 0.0)
        masks: dict[Test, Mask] = {}
        plane, earlier = FIRST_PLANE, len(self.ladders)
        for column in sorted(thresholds):
            ordered = sorted(thresholds[column])
            for first in range(0, len(ordered), MOST_RUNGS - self.blanks):
                rungs = [-math.inf] * self.blanks + ordered[first:][: MOST_RUNGS - self.blanks]
                masks |= self._add_ladder(column, rungs, plane)
                plane += _ladder_planes(len(rungs), self.blanks)
        self.planes = max(self.planes, plane)
        self.passes.append(Pass(len(self.ladders) - earlier, len(guards), len(trees)))
        for piece in (*guards, *trees):
            self._add_piece(piece, masks)

    def _add_ladder(self, column: int, rungs: list[float], plane: int) -> dict[Test, Mask]:
        """A rank is two digits, and a plane holds the rows in which one digit is at least so much.

        rank >= (high, low) if coarse > high, or if coarse >= high and fine >= low.
        """
        levels = len(rungs).bit_length()
        base, first_fine = 2 ** (levels // 2), plane + self.blanks
        fine = [ALL_ROWS, *range(first_fine, first_fine + base - 1)]
        first_coarse = first_fine + base - 1
        coarse = [ALL_ROWS, *range(first_coarse, first_coarse + len(rungs) // base), NO_ROWS]
        self.ladders.append(Ladder(column, levels, len(self.keys), first_fine, first_coarse))
        self.keys += _search_order([_key(rung) - 1 for rung in rungs], levels)
        masks = {}
        for rank, rung in enumerate(rungs, start=1):
            high, low = divmod(rank, base)
            mask = (coarse[high + 1], coarse[high], fine[low])
            masks[Test(column, rung, False)] = mask + (NO_ROWS,) * self.blanks
            masks[Test(column, rung, True)] = (*mask, plane)
        return masks

    def _add_piece(self, piece: Fork, masks: dict[Test, Mask]) -> None:
        """Level by level, so that no split waits for the one just before it."""
        waiting: list[tuple[Piece, int]] = [(piece, 0)]
        for node, first in waiting:
            if isinstance(node, Fork):
                middle = first + pieces.leaves(node.below)
                planes = (*masks[node.test], first, middle, first + node.leaves)
                self.splits.append(tuple(8 * plane for plane in planes))
                waiting += [(node.below, first), (node.above, middle)]
        by_code = [0] * LEAVES
        for leaf, weight in enumerate(pieces.weights(piece)):
            by_code[leaf ^ leaf >> 1] = weight
        self.leaves.append(piece.leaves)
        self.weights.append(by_code)


@dataclass(frozen=True)
class Kernel:
    """Weights count from the lightest leaf of each tree, and `base` is the sum of those."""

    base: int
    blocks: Blocks
    nodes: list[tuple[float, int, int, int, int]]  # threshold, below, column, blank above, weight
    depths: list[int]
    walk_below: int
    digit_bits: int
    powers: list[list[float]]  # [place][digit]: the score of that digit of a path weight


def context(listing: Listing) -> dict[str, Any]:
    program = listing.program
    return {"kernel": plan(program)} if isinstance(program.form, Forest) else {}


def plan(program: Program) -> Kernel:
    forest = program.form
    assert isinstance(forest, Forest)
    trees = forest.trees
    least = np.minimum.reduceat(np.where(trees.is_leaf, forest.path, 2**31), trees.roots)
    weights = np.where(trees.is_leaf, forest.path - least[trees.tree], 0)
    tests = pieces.node_tests(trees, program.guards)
    guards, parts = pieces.guard_pieces(program.guards), pieces.tree_pieces(trees, tests, weights)

    blocks = Blocks(any(test.blank_above for each in guards + parts for test in pieces.tests(each)))
    for first, end in _passes(guards + parts, blocks.blanks):
        cut = [max(0, each - len(guards)) for each in (first, end)]
        blocks.add_pass(guards[first:end], parts[cut[0] : cut[1]])

    nodes = [
        (math.nan, node, 0, 0, weight)
        if below < 0
        else (test.threshold, below, test.column, int(test.blank_above), 0)
        for node, (test, below, weight) in enumerate(
            zip(tests, trees.below.tolist(), weights.tolist(), strict=True)
        )
    ]
    depths = np.maximum.reduceat(trees.sum_down(np.ones_like(weights)) - 1, trees.roots).tolist()
    heaviest = int(least.sum() + np.maximum.reduceat(weights, trees.roots).sum())
    bits = -(-max(heaviest, 1).bit_length() // 3)
    powers = [_powers(forest.scale, 2 ** (bits * place), 2**bits) for place in range(3)]
    return Kernel(int(least.sum()), blocks, nodes, depths, 12, bits, powers)


def _passes(all_pieces: Sequence[Fork], blanks: bool) -> Iterator[tuple[int, int]]:
    """Runs of pieces whose thresholds fit the planes together."""

    def column_planes(thresholds: int) -> int:
        full, rest = divmod(thresholds, MOST_RUNGS - blanks)
        last = _ladder_planes(rest + blanks, blanks) if rest else 0
        return full * _ladder_planes(MOST_RUNGS, blanks) + last

    first = 0
    while first < len(all_pieces):
        end, planes, seen = first, FIRST_PLANE, defaultdict[int, set[float]](set)
        while end < len(all_pieces):
            for test in pieces.tests(all_pieces[end]):
                planes -= column_planes(len(seen[test.column]))
                seen[test.column].add(test.threshold)
                planes += column_planes(len(seen[test.column]))
            if planes > MOST_PLANES:
                break
            end += 1
        yield first, end
        first = end


def _ladder_planes(rungs: int, blanks: bool) -> int:
    base: int = 2 ** (rungs.bit_length() // 2)
    return blanks + base - 1 + rungs // base


def _key(threshold: float) -> int:
    """As KERNEL_KEY in the template. Both zeros reach a threshold of zero."""
    bits: int = struct.unpack("<Q", struct.pack("<d", threshold or -0.0))[0]
    return (bits ^ (_NO_KEY if bits >> 63 else 2**63)) + 2**52 - 1


def _search_order(keys: list[int], levels: int) -> list[int]:
    """Entry 2^level + n is the key to try at that level, if bit k of n is the answer at level k."""
    ranked = [0, *keys, *[_NO_KEY] * 2**levels]
    table, ranks = [0], [0]
    for level in reversed(range(levels)):
        tried = [rank + 2**level for rank in ranks]
        table += [ranked[rank] for rank in tried]
        ranks += tried
    return table


def _powers(scale: float, step: int, count: int) -> list[float]:
    """2^(-n * step / scale), in decimal arithmetic, which is the same on every machine."""
    exact = Context(prec=30)
    factor = exact.power(2, exact.divide(-step, Decimal(scale)))
    return [float(exact.power(factor, n)) if n else 1.0 for n in range(count)]
