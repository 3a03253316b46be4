"""Columns that wander from row to row, such as a slowly warming machine's temperature.

Their training range says little about where the next rows will be.
"""

import math

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious.tails import Limits, rounded_limits

_FEWEST_ROWS, _MOST_ROWS = 60, 400
# A column wanders if the part of the table that a row is in explains this share of its variance.
_PARTS, _LEAST_SHARE = 4, 0.25
_WIDER = 4


def wanders(values: Floats) -> bool:
    """For values in the table's order. A column that the table is sorted by does not count."""
    values = values[:: 1 + len(values) // _MOST_ROWS]
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_ROWS:
        return False
    even = values[: len(values) // _PARTS * _PARTS]
    ranks = np.sort(even).searchsorted(even)
    offsets = ranks - ranks.sum() / len(ranks)
    sums = offsets.reshape(_PARTS, -1).sum(axis=1)
    if (sums @ sums) * _PARTS / len(ranks) <= _LEAST_SHARE * (offsets @ offsets):
        return False
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(min(rises, falls) > (rises + falls) // 20)


def with_room_to_wander(limits: Limits, values: Floats) -> Limits:
    if not (math.isfinite(limits.high) and wanders(values)):
        return limits
    low, high = (
        limits.centre + _WIDER * (end - limits.centre) for end in (limits.low, limits.high)
    )
    return rounded_limits(low, limits.centre, high)
