"""One small tree for each column, which weighs a value by how far out in a tail it lies.

A random tree seldom splits in a tail, and cannot tell a value past the training range from the
last one inside it. These trees do both. docs/method.md gives the formula.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.forest.steps import Steps
from fifc.scoring.rounding import round_down, round_up
from fifc.table.ordered import Ordered

# A value is surprising for being rare among the usual rows, for being among the most extreme of
# all rows, for its distance from the centre, and for being well past the training range. The
# weights are in standard deviations of the random trees' path weight, for a table of ten columns.
TAIL_SHARE, TAIL_WEIGHT = 0.1, 0.02
EXTREME_SHARE, EXTREME_WEIGHT = 0.002, 1.2
DISTANCE_WEIGHT = 1.2
PAST_RANGE, PAST_WEIGHT = 0.15, 5.0
# A step stands where each of these shares of the rows lies beyond, and at each of these distances.
_STEP_SHARES = (0.03, 0.008, 0.002, 0.0006, 0.0)
_STEP_DISTANCES = (2, 4, 10)
_LEAST_FACTOR, _LEAST_RISE = 1.25, 0.05


def surprise_steps(
    pool: Floats, usual: Bools, columns: Sequence[int], has_lower_tail: Sequence[bool]
) -> Iterator[Steps]:
    """The step function of each of the `columns` that has one.

    Tails are measured on the `usual` rows, so that anomalies which come in numbers do not make
    each other look common.
    """
    ordered = Ordered.of([pool[:, column] for column in columns])
    trimmed = Ordered.of([pool[:, column][usual] for column in columns])
    highs, rises = _steps(ordered, trimmed)
    lows, falls = _steps(ordered.mirrored, trimmed.mirrored)
    falls[:, np.logical_not(has_lower_tail)] = 0
    for index, column in enumerate(columns):
        low, high = falls[:, index] > 0, rises[:, index] > 0
        thresholds = [*(0.0 - lows[low, index])[::-1], *highs[high, index]]
        if thresholds:
            yield Steps(column, thresholds, [*falls[low, index][::-1], 0.0, *rises[high, index]])


def _thresholds(ordered: Ordered, centre: Floats, unit: Floats) -> tuple[Floats, Floats]:
    """The rising thresholds (steps, columns) with NaN for none, and those past the range."""
    counts, first, last = ordered.counts, ordered.at(0), ordered.at(ordered.counts - 1)
    reach = np.maximum(last - centre, (last - first) / 4)
    # The fewer the rows, the more often a new one lies past their range.
    past = round_up(last + (PAST_RANGE + 50 / counts) * reach, reach / 20)
    distant = round_up(centre + np.outer(_STEP_DISTANCES, unit), unit / 5)
    values = ordered.at(counts - np.maximum(np.outer(_STEP_SHARES, counts).astype(np.int64), 1))
    # Just under a value, a threshold is reached as often by new rows as by training rows.
    gaps = values - ordered.at(ordered.under(values) - 1)
    rare = round_down(values - gaps / 2, np.maximum(gaps / 2, (values - centre) / 30))
    distant[distant >= last], rare[values <= centre] = np.nan, np.nan
    thresholds = np.vstack([past, distant, rare])
    has_tail = (counts >= 10) & (first < last)
    thresholds[~(has_tail & (centre < thresholds) & (thresholds < np.inf))] = np.nan
    return np.sort(thresholds, axis=0), past


@np.errstate(all="ignore")
def _steps(ordered: Ordered, trimmed: Ordered) -> tuple[Floats, Floats]:
    """(steps, columns): thresholds in the upper tail, and the surprise from each on, or 0."""
    counts, centre = ordered.counts, ordered.at(ordered.counts // 2)
    # Distances count in the reach of the usual rows, on whichever side they reach farther.
    few = trimmed.counts // 30
    unit = np.maximum(centre - trimmed.at(few), -trimmed.mirrored.at(few) - centre)
    unit = np.where(unit, unit, ordered.at(counts - 1) - ordered.at(0))
    thresholds, past = _thresholds(ordered, centre, unit)
    share = np.maximum(counts - ordered.under(thresholds), 1) / counts
    usual_share = (1 + trimmed.counts - trimmed.under(thresholds)) / trimmed.counts
    surprises = (
        TAIL_WEIGHT * np.log(np.maximum(TAIL_SHARE / usual_share, 1)) ** 2
        + EXTREME_WEIGHT * np.log(np.maximum(EXTREME_SHARE / share, 1))
        + DISTANCE_WEIGHT * np.log(np.clip(thresholds / unit - centre / unit, 1, 30))
        + PAST_WEIGHT * (thresholds == past)
    )
    before = np.zeros(len(counts))
    for surprise in surprises:
        # Each step costs time in every scorer, so one that adds little is left out.
        is_kept = (surprise > _LEAST_FACTOR * before + _LEAST_RISE) & (trimmed.counts > 0)
        surprise[~is_kept] = 0
        before = np.maximum(before, surprise)
    return thresholds, surprises
