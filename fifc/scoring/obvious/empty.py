"""Places inside the training range where rows would be expected, and all but none were seen.

Each finder gives an expression that is 1 in such a place, and otherwise 0.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious.groups import Groups
from fifc.scoring.rounding import round_down, round_near, round_up
from fifc.table.expressions.tree import Expression, column, step_table

MOST_CODES = 32
# Places count as empty when this many rows were expected in them for each one that was seen.
_EXPECTED_ROWS = 20
_FEWEST_ROWS = 30  # of a group or a cluster that is to say what is normal
_GRID = 8


@dataclass(frozen=True)
class EmptyCells:
    """`seen` training rows lie in the cells, and `power` is the share that would by chance."""

    expression: Expression
    seen: int
    power: float


def gaps(name: str, ordered: Floats) -> EmptyCells | None:
    """The values between a column's codes, such as ports, or between its far-apart clusters."""
    if len(ordered) < 200:
        return None
    distinct, counts = np.unique(ordered, return_counts=True)
    if len(distinct) <= MOST_CODES:
        edges = _around_codes(distinct, counts)
        values = [(k + 1) % 2 for k in range(len(edges) + 1)]
    else:
        edges = _between_clusters(ordered)
        values = [k % 2 for k in range(len(edges) + 1)]
    if not edges:
        return None
    seen = np.array(values)[np.searchsorted(edges, ordered, "right")].sum()
    return EmptyCells(step_table(column(name), edges, values), int(seen), 0.5)


def _around_codes(distinct: Floats, counts: np.ndarray) -> list[float]:
    """Codes are whole numbers, each seen often, that use few of the values in their range."""
    codes = distinct[counts > 2]
    is_whole = (distinct == np.floor(distinct)).all() and abs(distinct).max() < 1e12
    if not is_whole or len(codes) < 3 or counts[counts > 2].min() < 10 or counts.sum() < 500:
        return []
    steps = np.diff(codes).astype(np.int64)
    if steps.sum() // np.gcd.reduce(steps) < 10 * len(codes):
        return []
    return sorted(set(codes - 0.5) ^ set(codes + 0.5))


def _between_clusters(ordered: Floats) -> list[float]:
    """The middle third of each gap that is wider than the clusters beside it are."""
    # A few rows may lie in a gap, so it is measured over that many steps.
    strays, least = 1 + min(len(ordered) // 200, 5), max(_FEWEST_ROWS, len(ordered) // 20)
    widths = ordered[strays:] / 2 - ordered[:-strays] / 2
    inner = ordered[-least] / 2 - ordered[least] / 2
    starts: list[int] = []
    for start in sorted(np.flatnonzero(widths > inner / 10), key=lambda each: -widths[each]):
        if all(abs(start - other) >= least for other in (0, len(ordered), *starts)):
            starts.append(start)
    bounds, edges = [0, *sorted(starts), len(ordered)], []
    for (first, start), end in zip(pairwise(bounds), bounds[2:], strict=False):
        below, above = ordered[first : start + 1], ordered[start + strays : end]
        low, high, width = float(below[-1]), float(above[0]), 2 * float(widths[start])
        sides = low - below[len(below) // 2], above[len(above) // 2] - high
        if width > 2.5 * max(sides):
            edges += [
                round_up(low + width / 3, width / 20),
                round_down(high - width / 3, width / 20),
            ]
    return edges


def grid_of(key: Expression, values: Floats) -> Groups:
    """Bins of equal width over the bulk of a number's range."""
    low, high = np.nanquantile(values, [0.005, 0.995])
    edges = [
        round_near(each, (high - low) / 80) for each in np.linspace(low, high, _GRID + 1)[1:-1]
    ]
    return Groups.at(key, np.unique(edges), values, ranges=True)


def unseen_pairs(one: Groups, other: Groups) -> EmptyCells | None:
    """Pairs of groups that are each common, but are all but never seen together."""
    known = (one.index >= 0) & (other.index >= 0)
    cells, shape = one.index[known] * len(other) + other.index[known], (len(one), len(other))
    seen = np.bincount(cells, minlength=len(one) * len(other)).reshape(shape)
    rows, columns = seen.sum(axis=1, keepdims=True), seen.sum(axis=0, keepdims=True)
    expected = rows * columns / max(len(cells), 1)
    if one.ranges:
        # A bin's edge means nothing, so the bins around an empty one must be empty too.
        near = _with_neighbours(seen)
        empty = (near <= 3) & (_with_neighbours(expected) >= _EXPECTED_ROWS * (near + 1))
    else:
        smaller = np.minimum(rows, columns)
        empty = (smaller >= _FEWEST_ROWS) & (seen <= np.clip(smaller // 50, 1, 5))
        along, across = (
            (expected * empty).sum(axis, keepdims=True)
            >= _EXPECTED_ROWS * ((seen * empty).sum(axis, keepdims=True) + 1)
            for axis in (0, 1)
        )
        empty &= along | across
    if not empty.any():
        return None
    key = step_table(one.key, one.edges, np.arange(len(one)) * len(other)) + step_table(
        other.key, other.edges, range(len(other))
    )
    flags = empty.ravel()
    changes = np.flatnonzero(flags[1:] != flags[:-1]) + 1
    expression = step_table(key, changes, [flags[0], *flags[changes]])
    return EmptyCells(expression, int(seen[empty].sum()), expected[empty].sum() / len(cells))


def _with_neighbours(cells: np.ndarray) -> Floats:
    """Each cell's sum with the eight around it."""
    sums: Floats = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1), (3, 3)).sum((2, 3))
    return sums
