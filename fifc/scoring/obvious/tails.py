"""How far each column's values may go, judged by its own tails. docs/method.md gives the method.

Limits are (3, columns): low, centre and high. A value below low or above high is far out, and its
distance counts from the centre.
"""

import math
import sys
from dataclasses import replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.scoring.rounding import round_down, round_up
from fifc.table.ordered import Ordered

NO_LIMITS = (-math.inf, 0.0, math.inf)
# A limit is this many times as far out as the farthest ordinary value. Heavy tails get the most,
# which is less where more rows have been seen.
LEAST_FACTOR, MOST_FACTORS = 2.0, (6.0, 30.0)
TAIL_WEIGHT = 3.0
CAUTION = 20
_TAIL_VALUES = 10
# At most this share of a column can be outliers. More than that are a part of the column.
_MOST_OUTLIERS = 0.05
_FEW, _VAST = 3, 100
# Many outliers together must stand farther apart than a single one, by up to this factor.
_MOST_CROWD = 1.6
_LARGEST = sys.float_info.max


def sorted_finite(values: Floats) -> Floats:
    return np.sort(values[np.isfinite(values)])


def resolution(ordered: Floats) -> float:
    """The step in which the values move: 1 for whole numbers, or else the smallest one seen."""
    if (ordered == np.floor(ordered)).all():
        return 1.0
    halves = ordered / 2
    steps = halves[1:] - halves[:-1]
    steps = steps[steps > 0]
    return 2 * float(steps.min()) if len(steps) > 2 else 0.0


def is_steady(ordered: Floats) -> bool:
    """Whether nearly all the values are the same."""
    rare = len(ordered) // 20
    return bool(len(ordered) and ordered[rare] == ordered[-1 - rare])


def are_steady(ordered: Ordered) -> Bools:
    rare = ordered.counts // 20
    steady: Bools = (ordered.counts > 0) & (ordered.at(rare) == -ordered.mirrored.at(rare))
    return steady


@np.errstate(all="ignore")
def fit_limits(ordered: Ordered, columns: int = 1, least_reach: float = 0.0) -> Floats:
    """The limits of each column. Outliers among its values do not widen them.

    Each of a table's `columns` is one more chance of a false alarm, so a table with few rows for
    its width gets wider limits. The same holds for its steady columns, among themselves.
    """
    caution = 1 + np.log1p(CAUTION * min(columns, 30) / ordered.counts)
    limits, steady = np.tile(NO_LIMITS, (len(ordered), 1)).T, are_steady(ordered)
    for which, fit in ((steady, _steady_limits), (~steady & (ordered.counts > 0), _varied_limits)):
        if which.any():
            limits[:, which] = fit(ordered.take(which), caution[which], least_reach)
    return limits


def _steady_limits(ordered: Ordered, caution: Floats, least_reach: float) -> Floats:
    centre = ordered.at(ordered.counts // 2)
    ordered = _without_sentinels(_without_sentinels(ordered.mirrored, -centre).mirrored, centre)
    counts = ordered.counts
    steps = np.array([resolution(each) for each in ordered])
    body = np.maximum(abs(centre) / 4, np.where(steps == 1, 1.5, steps))
    body = np.where(least_reach, least_reach, np.where(body, body, 1.0))
    is_unsure = counts < 25 * len(ordered) ** 1.5
    # A constant such as 0 or 1 says nothing of the size of the values that its column may take.
    has_size, size = abs(centre) > 1, np.minimum(2 * abs(centre), _LARGEST)
    far = np.where(has_size, size, 500)
    body = np.where(is_unsure, np.where(has_size, size, 10), body)
    departures = np.minimum(np.maximum(5, counts // 200), 1 + counts // 60) // len(ordered)
    # Where values depart both ways, each side shows how large the other's may be.
    is_two_sided = (ordered.at(0) < centre) & (ordered.at(counts - 1) > centre)
    most_alone = np.where(is_two_sided, _most_outliers(counts, counts), _FEW)
    reach = _reaches(ordered, centre, body, caution, departures, far, most_alone).max(axis=0)
    return rounded_limits(centre - reach, centre, centre + reach)


def _without_sentinels(ordered: Ordered, centre: Floats) -> Ordered:
    """Steady columns without a vast greatest value that repeats, such as 9999 among rainfall.

    It may outnumber the other values above the centre. A few of those, or else a constant that is
    not 0 or 1, must show that it is vast.
    """
    greatest = ordered.at(ordered.counts - 1)
    rest = ordered.under(greatest)
    size = np.maximum(ordered.at(np.maximum(rest - 1, 0)) - centre, np.maximum(abs(centre), 1))
    is_known = (ordered.at(np.maximum(rest - _FEW, 0)) > centre) | (abs(centre) > 1)
    is_sentinel = is_known & (greatest - centre > _VAST * size)
    return replace(ordered, counts=np.where(is_sentinel, rest, ordered.counts))


def _varied_limits(ordered: Ordered, caution: Floats, least_reach: float) -> Floats:
    centre = ordered.at(ordered.counts // 2)
    body = _body(ordered, centre, least_reach)
    most = _most_outliers(ordered.counts, ordered.counts)
    down, up = _reaches(ordered, centre, body, caution, 0, body, most)
    low = np.maximum(centre - down, _floor_above_zero(ordered, caution))
    high = np.minimum(centre + up, -_floor_above_zero(ordered.mirrored, caution))
    return rounded_limits(low, centre, high)


def _body(ordered: Ordered, centre: Floats, least: float) -> Floats:
    """The distance from the centre within which four fifths of the values lie.

    Both sides share it, since a small sample may show little of a short side.
    """
    span = ordered.counts * 4 // 5
    starts = replace(ordered, counts=ordered.counts - span - 1)
    # The narrowest run of that many values starts where its upper end becomes the farther one.
    first = starts.leading(lambda at: ordered.at(at + span) - centre < centre - ordered.at(at))
    runs = np.array([np.maximum(first - 1, 0), first])
    distances = np.maximum(centre - ordered.at(runs), ordered.at(runs + span) - centre)
    body: Floats = np.minimum(distances.min(axis=0), _LARGEST)
    for index in np.flatnonzero(body == 0).tolist():
        others = ordered[index][ordered[index] != centre[index]]
        step = max(resolution(ordered[index]), least)
        body[index] = step or np.median(np.minimum(abs(others - centre[index]), _LARGEST))
    return np.maximum(body, least)


def _most_outliers(counts: Ints, on_this_side: Ints) -> Ints:
    most: Ints = np.maximum(_MOST_OUTLIERS * counts, np.clip(counts // 8, 1, 3)).astype(np.int64)
    return np.minimum(most, on_this_side // 2)


def _reaches(
    ordered: Ordered,
    centre: Floats,
    body: Floats,
    caution: Floats,
    departures: Ints | int,
    far: Floats,
    most_alone: Ints | int,
) -> Floats:
    """(2, columns): the distances from the centre to the lower limit and to the upper one.

    Outliers may have a side to themselves, as -9999 has in a column of amounts that are mostly 0.
    Up to `most_alone` of them are then measured against the other side, or `far` if that is more.
    """
    sides = ((ordered.mirrored, -centre), (ordered, centre))
    reaches = np.array([_reach(*side, body, caution, departures) for side in sides])
    for reach, other, (values, middle) in zip(reaches, reaches[::-1].copy(), sides, strict=True):
        yardstick = np.maximum(other / LEAST_FACTOR, far)
        count = values.over(middle)
        alone = (count <= most_alone) & (reach > LEAST_FACTOR * yardstick)
        if alone.any():
            measured = _reach(
                values.take(alone), middle[alone], yardstick[alone], caution[alone], count[alone]
            )
            reach[alone] = np.minimum(reach[alone], measured)
    return reaches


def _reach(
    ordered: Ordered, centre: Floats, body: Floats, caution: Floats, departures: Ints | int
) -> Floats:
    """The upper limit's distance from the centre. If no more than `departures` values lie above
    the centre, they may all be outliers.
    """
    above, counts = ordered.over(centre), ordered.counts
    most = np.where(above <= departures, above, _most_outliers(counts, above))
    distances = np.clip(_highest(ordered, most) - centre, body, _LARGEST)
    return _ordinary_reach(distances, above, most, counts, caution)


def _highest(ordered: Ordered, most_outliers: Ints) -> Floats:
    """(values, columns), falling: all that may be outliers, and the tail before them."""
    outer = np.arange(most_outliers.max() + _TAIL_VALUES + 1)[:, None]
    return ordered.at(np.maximum(ordered.counts - 1 - outer, 0))


def _ordinary_reach(
    distances: Floats, on_this_side: Ints, most_outliers: Ints, counts: Ints, caution: Floats
) -> Floats:
    """The limit's distance from the centre, given the falling `distances` (values, columns).

    Going outwards, the ordinary values end at the first one whose limit the next value passes.
    """
    # Only the farthest value, or one before a jump, can be the last ordinary one.
    may_be_last = np.arange(len(distances))[:, None] <= most_outliers
    may_be_last[1:] &= distances[:-1] > distances[1:] * LEAST_FACTOR * caution
    outliers, column = np.nonzero(may_be_last)
    window = np.clip(on_this_side // 4, 1, _TAIL_VALUES)[column]
    inward = np.arange(_TAIL_VALUES + 1)[:, None]
    logs = np.log(distances[outliers + np.minimum(inward, window), column])
    # This is Hill's estimate of the tail index.
    tail_index = (logs - logs[-1]).sum(axis=0) / window
    most = np.clip(400 / np.sqrt(counts), *MOST_FACTORS)[column]
    factors = np.clip(np.exp(TAIL_WEIGHT * tail_index), LEAST_FACTOR, most)
    reaches: Floats = distances[outliers, column] * factors * caution[column]
    crowd = np.sqrt(outliers / np.maximum(3, counts / 1_000)[column]).clip(1, _MOST_CROWD)
    passed = np.flatnonzero(distances[outliers - 1, column] > reaches * crowd)
    innermost = np.arange(len(counts))
    np.maximum.at(innermost, column[passed], passed)
    return reaches[innermost]


def _floor_above_zero(ordered: Ordered, caution: Floats) -> Floats:
    """For amounts that are skewed and never near zero: their lower limit on the log scale."""
    counts, floors = ordered.counts, np.full(len(ordered), -math.inf)
    most = _most_outliers(counts, counts // 2)
    ranks = np.array([most, counts // 10, counts // 2, counts - 1 - counts // 10])
    lowest, low, centre, high = ordered.at(ranks)
    is_skewed = (high - centre >= 1.25 * (centre - low)) & (low < centre)
    if not len(amounts := np.flatnonzero(is_skewed & (lowest > 0) & (low > 0))):
        return floors
    ordered, low, centre = ordered.take(amounts), low[amounts], centre[amounts]
    counts, most, caution = counts[amounts], most[amounts], caution[amounts]
    logs = np.log(centre) - np.log(np.maximum(-_highest(ordered.mirrored, most), 1e-300))
    logs = np.maximum(logs, np.log(centre) - np.log(low))
    floor = centre * np.exp(-_ordinary_reach(logs, ordered.under(centre), most, counts, caution))
    # Zero itself is one step from the smallest amount, so it must be well clear of the floor.
    is_clear = floor > [resolution(each) for each in ordered]
    is_clear &= ordered.under(floor) <= np.maximum(3, counts // 1_000)
    floors[amounts[is_clear]] = floor[is_clear]
    return floors


def rounded_limits(low: Floats, centre: Floats, high: Floats) -> Floats:
    """Short numbers are easier to read, and give away no row's exact value."""
    low, high = np.maximum(low, -_LARGEST), np.minimum(high, _LARGEST)
    below, above = centre / 2 - low / 2, high / 2 - centre / 2
    return np.array(
        [
            round_down(low, np.minimum(below, np.where(low, abs(low), below)) / 5),
            round_down(centre, np.minimum(below, above) / 5),
            round_up(high, np.minimum(above, np.where(high, abs(high), above)) / 5),
        ]
    )
