"""Send a block of rows down the top of every tree at once, with one bit a row.

A set of rows is a mask of 64-bit words, so one AND takes 64 rows through a split. A binary search
ranks each value among its column's thresholds, which gives every split's mask exactly. The masks
flow down the trees, and a row's eight turns in a tree come out as one byte, its route.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fifc.arrays import Bools, Bytes, Floats, Ints, count_reached
from fifc.forest.trees import Trees

LEVELS = 8
ROUTES = 2**LEVELS
Masks = np.ndarray[Any, np.dtype[np.uint64]]

# Sizes that keep the work in the processor's cache: of one mask, of all, and of one search.
_BLOCK_WORDS = 32
_MOST_WORDS = 1 << 21
_SEARCH_COLUMNS = 32
# Comparing with 15 pivots is quicker than four steps that each look one up.
_TOP_BITS = 4
_EVERY_ROW = ~np.uint64(0)


@dataclass(frozen=True)
class _Search:
    """Columns with equally deep searches.

    Each value is compared with all of `top` (pivots, columns, 1), which gives the first bits of its
    rank. Each further bit takes a step, and `pivots[step]` is flat (columns, 2**bits so far).
    """

    columns: Ints
    top: Floats
    pivots: list[Floats]
    masks: slice

    def fill(self, block: Floats, masks: Masks) -> bool:
        """Set mask (r, column) to the rows of rank r or more, and (0, column) to the blanks.

        Return whether there are any blanks.
        """
        values = block.T[self.columns]
        rank = count_reached(self.top, values)
        rank_bits = [rank & 2**bit for bit in reversed(range(len(self.top).bit_length()))]
        narrow = np.min_scalar_type(self.masks.stop - self.masks.start)
        place = np.arange(len(values), dtype=narrow)[:, None] * (len(self.top) + 1) + rank
        for pivots in self.pivots:
            rank_bits.append(above := (values >= pivots.take(place, mode="wrap")).view(np.uint8))
            place += place + above
        at_least = masks[self.masks].reshape(2 ** len(rank_bits), -1)
        at_least[0] = _EVERY_ROW
        for step, bit in enumerate(map(_pack, reversed(rank_bits))):
            known = at_least[: 2**step]
            np.bitwise_and(known, bit, out=at_least[2**step : 2 ** (step + 1)])
            known |= bit
        at_least[0] = _pack(np.isnan(values))
        return bool(at_least[0].any())


@dataclass(frozen=True)
class _Level:
    """The splits at one depth; each array but the last is (splits,)."""

    source: Ints  # its rows, among the lower and then the upper sides of the level before
    mask: Ints
    blank_mask: Ints  # further rows that go above: its column's blanks, or none
    # (most splits in a tree, trees up to the last with one), padded with the number of splits
    by_tree: Ints


@dataclass(frozen=True)
class Sliced:
    searches: list[_Search]
    levels: list[_Level]
    masks: int
    ends: Ints  # (trees, ROUTES): the node that each route leads to

    @classmethod
    def of(cls, trees: Trees) -> "Sliced":
        splits = [level[~trees.is_leaf[level]] for level in trees.levels[:LEVELS]]
        searches, mask, blank_mask = _plan_searches(trees, np.concatenate(splits))
        source, levels = np.zeros_like(mask), []
        for nodes in filter(len, splits):
            tree, each = trees.tree[nodes], np.arange(len(nodes))
            slot = each - np.searchsorted(tree, tree)
            by_tree = np.full((slot.max() + 1, tree[-1] + 1), len(nodes))
            by_tree[slot, tree] = each
            levels.append(_Level(source[nodes], mask[nodes], blank_mask[nodes], by_tree))
            source[trees.below[nodes]], source[trees.below[nodes] + 1] = each, each + len(nodes)
        ends = trees.roots[:, None]
        for _ in range(LEVELS):
            stays, below = trees.is_leaf[ends], trees.below[ends]
            ends = np.hstack([np.where(stays, ends, below), np.where(stays, ends, below + 1)])
        return cls(searches, levels, searches[-1].masks.stop if searches else 1, ends)

    def routes(self, matrix: Floats) -> Iterator[tuple[slice, Bytes]]:
        """Block by block: the rows, and routes in which [i, tree, j] belongs to row 8j + i.

        The last block's routes run on to a multiple of 64 rows.
        """
        step = 64 * max(1, min(_BLOCK_WORDS, _MOST_WORDS // self.masks))
        for start in range(0, len(matrix), step):
            block = matrix[start : start + step]
            yield slice(start, start + len(block)), self._routes(block)

    def _routes(self, block: Floats) -> Bytes:
        words = -(-len(block) // 64)
        masks = np.empty((self.masks, words), np.uint64)
        masks[0] = 0
        blanks = sum(search.fill(block, masks) for search in self.searches)
        turns = np.zeros((LEVELS, len(self.ends), words), np.uint64)
        sides = np.full((1, words), _EVERY_ROW)
        for level, turn in zip(self.levels, turns, strict=False):
            reach, count = sides.take(level.source, axis=0), len(level.source)
            sides = np.empty((2 * count + 1, words), np.uint64)
            lower, upper, sides[-1] = sides[:count], sides[count:-1], 0
            masks.take(level.mask, axis=0, out=upper, mode="wrap")
            if blanks:
                upper |= masks.take(level.blank_mask, axis=0)
            upper &= reach
            np.bitwise_xor(reach, upper, out=lower)
            by_tree = sides[count:].take(level.by_tree, axis=0, mode="wrap")
            np.bitwise_or.reduce(by_tree, out=turn[: by_tree.shape[1]])
        return _transpose_bits(turns).view(np.uint8)


def _plan_searches(trees: Trees, splits: Ints) -> tuple[list[_Search], Ints, Ints]:
    """The searches, and for every node its split's mask and blank mask. Mask 0 is empty."""
    splits = splits[trees.threshold[splits].argsort()]
    narrow = trees.column[splits].astype(np.min_scalar_type(trees.column.max()))
    splits = splits[narrow.argsort(kind="stable")]
    column, threshold = trees.column[splits], trees.threshold[splits]
    # Splits with the same test share a mask.
    is_new = np.ones(len(splits), bool)
    is_new[1:] = (column[1:] != column[:-1]) | (threshold[1:] != threshold[:-1])
    column, threshold, test = column[is_new], threshold[is_new], is_new.cumsum() - 1
    columns, first, counts = np.unique(column, return_index=True, return_counts=True)
    depths, by_test = np.frexp(counts)[1], np.zeros((2, len(column)), np.int64)
    searches, start = [], 1
    for depth in np.unique(depths).tolist():
        alike = np.flatnonzero(depths == depth)
        for some in np.array_split(alike, -(-len(alike) // _SEARCH_COLUMNS)):
            rank, which = np.nonzero(np.arange(2**depth)[:, None] < counts[some])
            tests = first[some][which] + rank
            ranked = np.full((len(some), 2**depth), np.nan)  # no value reaches a NaN
            ranked[which, rank + 1] = threshold[tests]
            by_test[:, tests] = start + which + (rank + 1) * len(some), start + which
            steps = max(depth - _TOP_BITS, 0)
            top = ranked[:, 2**steps :: 2**steps].T[..., None].copy()
            pivots = [ranked[:, 2**k :: 2 ** (k + 1)].ravel() for k in reversed(range(steps))]
            searches.append(_Search(columns[some], top, pivots, slice(start, start + ranked.size)))
            start += ranked.size
    mask, blank_mask = np.zeros((2, len(trees.column)), np.int64)
    mask[splits], blank_mask[splits] = by_test[:, test]
    return searches, mask, np.where(trees.blank_below, 0, blank_mask)


def _pack(flags: Bools | Bytes) -> Masks:
    """One mask after another, for flags (columns, rows)."""
    packed = np.packbits(flags, axis=1, bitorder="little")
    if missing := -packed.shape[1] % 8:
        packed = np.hstack([packed, np.zeros((len(flags), missing), np.uint8)])
    return packed.ravel().view(np.uint64)


def _transpose_bits(planes: Masks) -> Masks:
    """In every byte position, bit i of plane k trades places with bit k of plane i."""
    for shift, pattern in ((4, 0x0F), (2, 0x33), (1, 0x55)):
        low, high = planes.reshape(-1, 2, shift * planes[0].size).swapaxes(0, 1)
        differing = ((low >> shift) ^ high) & pattern * 0x0101010101010101
        high ^= differing
        low ^= differing << shift
    return planes
