"""Places inside the training range where rows would be expected, and all but none were seen.

Each finder gives an expression that is 1 in such a place, and otherwise 0.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.scoring.obvious.groups import Groups
from fifc.scoring.rounding import round_down, round_near, round_up
from fifc.table.expressions.tree import Expression, column, step_table
from fifc.table.ordered import Ordered

MOST_CODES = 32
# Places count as empty when this many rows were expected in them for each one that was seen.
_EXPECTED_ROWS = 20
_FEWEST_ROWS = 30  # of a group or a cluster that is to say what is normal
_GRID = 8
# A gap starts no more than this many of a cluster's half-widths past it, however far the next is.
_WIDTHS = 5
_VALUES_A_CODE = 10


@dataclass(frozen=True)
class EmptyCells:
    """`power` is the share of rows that would lie in the cells by chance.

    `false_alarms` estimates how many would, of as many fresh rows as there are training rows.
    """

    expression: Expression
    power: float
    false_alarms: int


def may_have_gaps(ordered: Ordered) -> Bools:
    """Which columns are worth asking `gaps` about, judged by each one's percentiles."""
    counts = ordered.counts
    least = np.maximum(_FEWEST_ROWS, counts // 20)
    ranks = least + np.arange(93)[:, None] * -(-counts // 100)
    halves = ordered.at(np.minimum(ranks, counts - least + 1 + counts // 200)) / 2
    width = ordered.at(counts - least) / 2 - halves[0]
    may_be_clusters = (halves[2:] - halves[:-2]).max(axis=0) > width / 12
    may_be_codes = np.count_nonzero(halves[1:] != halves[:-1], axis=0) < MOST_CODES
    is_spread = -ordered.mirrored.at(0) - ordered.at(0) >= 3 * _VALUES_A_CODE
    found: Bools = may_be_clusters | (may_be_codes & is_spread)
    return found


def gaps(name: str, ordered: Floats) -> EmptyCells | None:
    """The values between a column's codes, such as ports, or between its far-apart clusters."""
    if len(ordered) < 200:
        return None
    codes = codes_among(ordered)
    edges = sorted(set(codes - 0.5) ^ set(codes + 0.5)) or _between_clusters(ordered)
    if not edges:
        return None
    values = (np.arange(len(edges) + 1) + bool(len(codes))) % 2
    seen = int(values[np.searchsorted(edges, ordered, "right")].sum())
    return EmptyCells(step_table(column(name), edges, values), 0.5, seen + 1)


def codes_among(ordered: Floats) -> Floats:
    """Codes are whole numbers, each seen often, that use few of the values in their range."""
    if len(ordered) < 500 or np.count_nonzero(np.diff(ordered)) >= MOST_CODES:
        return np.zeros(0)
    distinct, counts = np.unique(ordered, return_counts=True)
    codes = distinct[counts > 2]
    is_whole = (distinct == np.floor(distinct)).all() and abs(distinct).max() < 1e12
    if not is_whole or len(codes) < 3 or counts[counts > 2].min() < 10:
        return np.zeros(0)
    steps = np.diff(codes).astype(np.int64)
    is_sparse = steps.sum() // np.gcd.reduce(steps) >= _VALUES_A_CODE * len(codes)
    return codes if is_sparse else np.zeros(0)


def _between_clusters(ordered: Floats) -> list[float]:
    """At least the middle third of each gap that is wider than the clusters beside it are."""
    # A few rows may lie in a gap, so it is measured over that many steps.
    strays, least = 1 + min(len(ordered) // 200, 5), max(_FEWEST_ROWS, len(ordered) // 20)
    halves = ordered[strays:] / 2 - ordered[:-strays] / 2
    wide = np.flatnonzero(halves > (ordered[-least] / 2 - ordered[least] / 2) / 10)
    wide = wide[(least <= wide) & (wide <= len(ordered) - least)]
    if not len(wide) or np.count_nonzero(np.diff(ordered)) < MOST_CODES:
        return []
    starts: list[int] = []
    for start in wide[np.argsort(-halves[wide], kind="stable")].tolist():
        if all(abs(start - other) >= least for other in starts):
            starts.append(start)
    bounds, edges = [0, *sorted(starts), len(ordered)], []
    for (first, start), end in zip(pairwise(bounds), bounds[2:], strict=False):
        below, above = ordered[first : start + 1], ordered[start + strays : end]
        low, high, third = float(below[-1]), float(above[0]), float(halves[start]) / 1.5
        widths = float(low - below[len(below) // 2]), float(above[len(above) // 2] - high)
        if 1.2 * third > max(widths):
            up, down = (min(third, _WIDTHS * (each or max(widths)) or third) for each in widths)
            edges += [round_up(low + up, up / 6), round_down(high - down, down / 6)]
    return edges


def grid_of(key: Expression, ordered: Floats) -> Groups:
    """Bins of equal width over the bulk of a number's range."""
    low, high = ordered[[len(ordered) // 200, -1 - len(ordered) // 200]]
    edges = np.linspace(low / 2, high / 2, _GRID + 1)[1:-1] * 2
    short = [round_near(each, (high / 2 - low / 2) / 40) for each in edges]
    return Groups(key, np.unique(short), ranges=True)


def unseen_pairs(one: Groups, other: Groups) -> EmptyCells | None:
    """Pairs of groups that are each common, but are all but never seen together."""
    known = (one.index >= 0) & (other.index >= 0)
    cells, shape = one.index[known] * len(other) + other.index[known], (len(one), len(other))
    seen = np.bincount(cells, minlength=len(one) * len(other)).reshape(shape)
    rows, columns = seen.sum(axis=1, keepdims=True), seen.sum(axis=0, keepdims=True)
    expected, smaller = rows * columns / max(len(cells), 1), np.minimum(rows, columns)
    # A bin's edge means nothing, so the bins beside an empty one must be empty too.
    near = seen
    if one.ranges:
        near = _with_neighbours(near)
    if other.ranges:
        near = _with_neighbours(near.T).T
    # Stray rows in a bin may be the thin edge of a cloud, which those in a category cannot be.
    few = np.clip(smaller // (50 if one.ranges or other.ranges else 25), 1, 5)
    empty = _lacking_rows((smaller >= _FEWEST_ROWS) & (near <= few), seen, expected)
    if not empty.any():
        return None
    # A training row would have been a false alarm if its cell were empty without that row.
    false_alarms = int(seen[empty | ((smaller >= _FEWEST_ROWS) & (near == few + 1))].sum()) + 1
    key = step_table(one.key, one.edges, np.arange(len(one)) * len(other))
    key += step_table(other.key, other.edges, range(len(other)))
    flags = empty.ravel()
    changes = np.flatnonzero(flags[1:] != flags[:-1]) + 1
    expression = step_table(key, changes, [flags[0], *flags[changes]])
    return EmptyCells(expression, expected[empty].sum() / len(cells), false_alarms)


def _lacking_rows(sparse: Bools, seen: Ints, expected: Floats) -> Bools:
    """Those of the `sparse` cells that, with the others in their row or column, lack many rows."""
    along, across = (
        (expected * sparse).sum(axis, keepdims=True)
        >= _EXPECTED_ROWS * np.maximum((seen * sparse).sum(axis, keepdims=True), 1)
        for axis in (0, 1)
    )
    lacking: Bools = sparse & (along | across)
    return lacking


def _with_neighbours(counts: Ints) -> Ints:
    """Each row of counts plus the rows before and after it."""
    sums = counts.copy()
    sums[1:] += counts[:-1]
    sums[:-1] += counts[1:]
    return sums
