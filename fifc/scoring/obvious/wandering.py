"""Columns that wander from row to row, such as a slowly warming machine's temperature.

Their training range says little about where the next rows will be.
"""

from collections.abc import Sequence

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.scoring.obvious.ranks import ranks_of
from fifc.scoring.obvious.tails import rounded_limits

_FEWEST_ROWS, _MOST_ROWS = 60, 400
# A column wanders if the part of the table that a row is in explains this share of its variance.
_PARTS, _LEAST_SHARE = 4, 0.25
_WIDER = 4


def wander(columns: Sequence[Floats]) -> Bools:
    """Which columns do, in the table's order. One that the table is sorted by does not count."""
    block = np.array([each[:: 1 + len(each) // _MOST_ROWS] for each in columns], ndmin=2)
    known, found = np.isfinite(block), np.zeros(len(columns), bool)
    counts = np.count_nonzero(known, axis=1)
    for count in np.unique(counts[counts >= _FEWEST_ROWS]):
        alike = counts == count
        found[alike] = _wander(block[alike][known[alike]].reshape(-1, count))
    return found


def _wander(block: Floats) -> Bools:
    rows = block.shape[1] // _PARTS * _PARTS
    offsets = ranks_of(block[:, :rows], into_ties=0)[0].astype(float)
    offsets -= offsets.mean(axis=1, keepdims=True)
    sums = offsets.reshape(len(block), _PARTS, -1).sum(axis=2)
    found: Bools = np.vecdot(sums, sums) * _PARTS / rows > _LEAST_SHARE * np.vecdot(
        offsets, offsets
    )
    before, after = block[found, :-1], block[found, 1:]
    rises, falls = (after > before).sum(axis=1), (after < before).sum(axis=1)
    found[found.copy()] = np.minimum(rises, falls) > (rises + falls) // 20
    return found


@np.errstate(over="ignore")
def with_room_to_wander(limits: Floats, wandering: Bools) -> Floats:
    wider = limits.copy()
    if wandering.any():
        low, centre, high = limits[:, wandering]
        low, high = (centre + _WIDER * (end - centre) for end in (low, high))
        wider[:, wandering] = rounded_limits(low, centre, high)
    return wider
