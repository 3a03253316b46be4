"""How far a column's values may go, judged by its own tails. docs/method.md gives the method."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.rounding import round_down, round_up

# A limit is this many times as far out as the farthest ordinary value. Heavy tails get the most,
# which is less where more rows have been seen.
LEAST_FACTOR, MOST_FACTORS = 2.0, (6.0, 30.0)
TAIL_WEIGHT = 3.0
CAUTION = 20
_TAIL_VALUES = 10
# At most this share of a column can be outliers. More than that are a part of the column.
_MOST_OUTLIERS = 0.05
_LARGEST = sys.float_info.max


@dataclass(frozen=True)
class Limits:
    """A value below `low` or above `high` is far out, and its distance counts from `centre`."""

    low: float = -math.inf
    centre: float = 0.0
    high: float = math.inf

    def inside(self, values: Floats) -> Floats:
        """The values, with a blank in place of each one that is far out."""
        return np.where((values < self.low) | (values > self.high), np.nan, values)

    def trimmed(self, ordered: Floats) -> Floats:
        """The sorted values without those that are far out."""
        return ordered[ordered.searchsorted(self.low) : ordered.searchsorted(self.high, "right")]


def sorted_finite(values: Floats) -> Floats:
    return np.sort(values[np.isfinite(values)])


def resolution(ordered: Floats) -> float:
    """The step in which the values move: 1 for whole numbers, or else the smallest one seen."""
    if (ordered == np.floor(ordered)).all():
        return 1.0
    steps = np.diff(ordered / 2) * 2
    return float(steps[steps > 0].min()) if (steps > 0).sum() > 2 else 0.0


def is_steady(ordered: Floats) -> bool:
    """Whether nearly all the values are the same."""
    rare = len(ordered) // 20
    return bool(len(ordered) and ordered[rare] == ordered[-1 - rare])


def fit_limits(
    ordered: Floats, columns: int = 1, steady_columns: int = 1, least_reach: float = 0.0
) -> Limits:
    """The limits for sorted, finite values. Outliers among them do not widen the limits.

    Each of a table's `columns` is one more chance of a false alarm, so a table with few rows for
    its width gets wider limits. The same holds for its `steady_columns`, among themselves.
    """
    count = len(ordered)
    if not count:
        return Limits()
    centre, step = float(ordered[count // 2]), resolution(ordered)
    with np.errstate(over="ignore"):
        offsets = np.clip(ordered - centre, -_LARGEST, _LARGEST)
    below, above = -offsets[offsets < 0][::-1], offsets[offsets > 0]
    caution = 1 + math.log1p(CAUTION * min(columns, 30) / count)
    if is_steady(ordered):
        body = least_reach or max(abs(centre) / 4, 1.5 if step == 1 else step) or 1.0
        departures = min(max(5, count // 200), 1 + count // 60) // steady_columns
        if count < 25 * steady_columns**1.5:
            body = min(500 * max(abs(centre), 1), _LARGEST)
        reach = max(
            _reach(side, body, _most_outliers(count, len(side), departures), count, caution)
            for side in (below, above)
        )
        return rounded_limits(centre - reach, centre, centre + reach)
    # A short side borrows from the other, since a small sample may show little of it.
    body = max(float(np.partition(abs(offsets), count * 4 // 5)[count * 4 // 5]), step, least_reach)
    body = body or float(np.median(np.append(below, above)))
    down, up = (
        _reach(side, body, _most_outliers(count, len(side)), count, caution)
        for side in (below, above)
    )
    low, high = centre - down, centre + up
    if centre > 0:
        low = max(low, _floor_above_zero(ordered, step, caution))
    if centre < 0:
        high = min(high, -_floor_above_zero(-ordered[::-1], step, caution))
    return rounded_limits(low, centre, high)


def _most_outliers(count: int, on_this_side: int, all_of_side: int = 0) -> int:
    if on_this_side <= all_of_side:
        return on_this_side
    return min(max(int(_MOST_OUTLIERS * count), min(3, count // 8), 1), on_this_side // 2)


def _reach(distances: Floats, body: float, most_outliers: int, count: int, caution: float) -> float:
    """The limit's distance from the centre, given the rising `distances` of one side's values.

    Going outwards, the ordinary values end at the first one whose limit the next value passes.
    """
    window = min(_TAIL_VALUES, max(len(distances) // 4, 1))
    last = np.concatenate([np.full(window + 1, body), np.maximum(distances, body)])
    last = last[-(most_outliers + window + 1) :]
    logs = np.log(last)
    sums = np.cumsum(logs)
    # Hill's estimate of the tail index, at each value that may be the last ordinary one.
    tail_index = (sums[window:] - sums[:-window]) / window - logs[:-window]
    most = min(max(400 / math.sqrt(count), MOST_FACTORS[0]), MOST_FACTORS[1])
    factors = np.exp(np.minimum(TAIL_WEIGHT * tail_index, math.log(most)))
    with np.errstate(over="ignore"):
        reaches = last[window:] * np.maximum(factors, LEAST_FACTOR) * caution
        # Many values together must stand farther apart than a single one.
        crowd = np.sqrt(np.maximum(np.arange(most_outliers, 0, -1) / max(3, count / 1_000), 1))
        passed = np.flatnonzero(last[window + 1 :] > reaches[:-1] * crowd)
    return float(reaches[passed[0] if len(passed) else -1])


def _floor_above_zero(ordered: Floats, step: float, caution: float) -> float:
    """For amounts that are skewed and never near zero: their lower limit on the log scale."""
    count = len(ordered)
    low, centre, high = map(float, ordered[[count // 10, count // 2, -1 - count // 10]])
    most_outliers = _most_outliers(count, count // 2)
    if (
        min(low, ordered[most_outliers]) <= 0
        or high - centre < 1.25 * (centre - low)
        or low == centre
    ):
        return -math.inf
    logs = math.log(centre) - np.log(np.maximum(ordered[ordered < centre][::-1], 1e-300))
    body = math.log(centre) - math.log(low)
    floor = centre * math.exp(-_reach(logs, body, most_outliers, count, caution))
    # Zero itself is one step from the smallest amount, so it must be well clear of the floor.
    is_clear = floor > step and (ordered < floor).sum() <= max(3, count // 1_000)
    return floor if is_clear else -math.inf


def rounded_limits(low: float, centre: float, high: float) -> Limits:
    """Short numbers are easier to read, and give away no row's exact value."""
    low, high = max(low, -_LARGEST), min(high, _LARGEST)
    below, above = centre / 2 - low / 2, high / 2 - centre / 2
    return Limits(
        round_down(low, min(below, abs(low) or below) / 5),
        round_down(centre, min(below, above) / 5),
        round_up(high, min(above, abs(high) or above) / 5),
    )
