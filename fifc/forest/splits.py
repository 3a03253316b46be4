"""Draw a random split for many nodes at once."""

import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.scoring.rounding import POWERS_OF_TEN

# Where a column holds both blanks and differing values, the share of splits spent on the blanks.
# More lets scattered blanks drown out odd values; less lets a rare blank pass as ordinary.
BLANK_SPLITS = 1 / 3
_MOST_CELLS = 1 << 20
_COLUMN_ORDERS = 32


@dataclass(frozen=True)
class Nodes:
    """Nodes that wait for a split. `members` lists their rows of `matrix`, node after node."""

    matrix: Floats  # (rows, columns), stored column by column
    members: Ints
    sizes: Ints  # (nodes,), none of them 0

    @cached_property
    def starts(self) -> Ints:
        starts: Ints = np.cumsum(self.sizes) - self.sizes
        return starts

    def indices_of(self, which: Ints) -> Ints:
        """Where in `members` the rows of these nodes stand. A node may be named many times."""
        sizes = self.sizes[which]
        indices = np.repeat(self.starts[which] - (np.cumsum(sizes) - sizes), sizes)
        indices += np.arange(len(indices))
        return indices

    def take(self, which: Ints) -> "Nodes":
        return Nodes(self.matrix, self.members[self.indices_of(which)], self.sizes[which])

    def values(self, column: Ints) -> Floats:
        """(..., members): each member's value in its node's `column` (..., nodes)."""
        cells = np.repeat(column * len(self.matrix), self.sizes, axis=-1)
        cells += self.members
        return self.matrix.T.ravel().take(cells)

    def count(self, chosen: Bools) -> Ints:
        """How many members are `chosen` in each node."""
        counts: Ints = np.add.reduceat(chosen, self.starts, axis=-1, dtype=np.int64)
        return counts


@dataclass(frozen=True)
class Splits:
    """Each node's split as in `Trees`, with column -1 where its rows are all alike."""

    column: Ints
    threshold: Floats
    blank_below: Bools
    goes_below: Bools  # (members,)


def random_splits(nodes: Nodes, rng: np.random.Generator) -> Splits:
    """A random column that varies in the node, cut at a random point of its range there.

    Blanks take no part in the order of values. They are either split off, or follow a random
    value of their node. A node that saw none sends them to its smaller side, as rare values.
    """
    column, values = _varying_columns(nodes, rng)
    least, greatest = np.fmin.reduceat(values, nodes.starts), np.fmax.reduceat(values, nodes.starts)
    fraction, purpose, side = rng.random((3, len(column)))
    blank = np.isnan(values)
    blanks = nodes.count(blank) if blank.any() else np.zeros_like(column)
    blanks_alone = (blanks > 0) & ((purpose < BLANK_SPLITS) | (least == greatest))
    threshold = np.where(blanks_alone, -np.inf, short_between(least, greatest, fraction))
    goes_below = values < np.repeat(threshold, nodes.sizes)
    share_below = nodes.count(goes_below) / np.maximum(nodes.sizes - blanks, 1)
    smaller_below = np.where(share_below == 0.5, side, share_below) < 0.5
    blank_below = blanks_alone | np.where(blanks > 0, side < share_below, smaller_below)
    if blanks.any():
        goes_below |= blank & np.repeat(blank_below, nodes.sizes)
    return Splits(column, threshold, blank_below, goes_below)


def differ(one: Floats, other: Floats) -> Bools:
    """Like !=, but two blanks are alike."""
    different: Bools = (one != other) & ((one == one) | (other == other))
    return different


def _varying_columns(nodes: Nodes, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """For each node a column that varies in it, or -1, and the members' values in that column.

    Most nodes succeed at once. The others go through the columns in a shuffled order, ever more
    at a time, which keeps all varying columns equally likely.
    """
    columns = nodes.matrix.shape[1]

    def varies(some: Nodes, values: Floats) -> Bools:
        steps = np.empty(values.shape, bool)
        steps[..., 1:] = differ(values[..., 1:], values[..., :-1])
        steps[..., some.starts] = False
        return np.logical_or.reduceat(steps, some.starts, axis=-1)

    column = rng.integers(columns, size=len(nodes.sizes))
    values = nodes.values(column)
    failed = waiting = np.flatnonzero(~varies(nodes, values))
    if not len(failed):
        return column, values
    column[failed] = -1
    orders = rng.permuted(np.tile(np.arange(columns), (_COLUMN_ORDERS, 1)), axis=1)
    order, offset = np.divmod(rng.integers(orders.size, size=len(column)), columns)
    tried = 0
    while len(waiting) and tried < columns:
        some = nodes.take(waiting)
        more = max(1, min(2 + 2 * tried, columns - tried, _MOST_CELLS // len(some.members)))
        steps = np.arange(tried, tried + more)[:, None]
        candidates = orders[order[waiting], (offset[waiting] + steps) % columns]
        good = varies(some, some.values(candidates))
        found = good.any(axis=0)
        column[waiting[found]] = candidates[good.argmax(axis=0)[found], found]
        waiting, tried = waiting[~found], tried + more
    values[nodes.indices_of(failed)] = nodes.take(failed).values(column[failed])
    return column, values


def short_between(least: Floats, greatest: Floats, fraction: Floats) -> Floats:
    """A short decimal above `least` and at most `greatest`, at the share `fraction` of the way.

    Shortening moves it by at most 1/20 of its distance to the nearer end. Trees then share many
    thresholds, which makes the batch kernel faster and costs no measurable quality.
    """
    low, high = np.clip([least, greatest], -sys.float_info.max, sys.float_info.max)
    with np.errstate(all="ignore"):
        point = low * (1 - fraction) + high * fraction
        digits = 1 - np.floor(np.log10(np.minimum(point - low, high - point)))
        # Powers of ten are exact up to 1e22; past that, only Python rounds to a true decimal.
        power = POWERS_OF_TEN[np.fmin(abs(digits), len(POWERS_OF_TEN) - 1).astype(np.int64)]
        short = np.where(digits < 0, np.rint(point / power) * power, np.rint(point * power) / power)
    for each in np.flatnonzero(np.isfinite(digits) & (abs(digits) >= len(POWERS_OF_TEN))):
        short[each] = round(float(point[each]), int(digits[each]))
    return np.where((least < short) & (short <= greatest), short, greatest) + 0.0
