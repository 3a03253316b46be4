"""One small tree for each column, which weighs a value by how far out in a tail it lies.

A random tree seldom splits in a tail, and cannot tell a value past the training range from the
last one inside it. These trees do both. docs/method.md gives the formula.
"""

import math

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.forest.trees import Trees, step_tree
from fifc.scoring.obvious.tails import sorted_finite
from fifc.scoring.rounding import round_down, round_up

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


def surprise_tree(column: int, values: Floats, usual: Bools, sides: int) -> tuple[Trees, Floats]:
    """The tree, and the surprise at each of its nodes, which is 0 except at the leaves.

    Tails are measured on the `usual` rows, so that anomalies which come in numbers do not make
    each other look common. With `sides` 1, only high values are surprising.
    """
    ordered, trimmed = sorted_finite(values), sorted_finite(values[usual])
    rises = _steps(ordered, trimmed)
    falls = _steps(-ordered[::-1], -trimmed[::-1]) if sides == 2 else {}
    thresholds = [*(-each + 0.0 for each in reversed(falls)), *rises]
    surprises = [*reversed(falls.values()), 0.0, *rises.values()]
    tree, leaves = step_tree(column, thresholds, len(falls), values)  # blanks go to the usual leaf
    return tree, np.bincount(leaves, surprises, len(tree.rows)).astype(float)


def _steps(ordered: Floats, trimmed: Floats) -> dict[float, float]:
    """Rising thresholds in the upper tail of the sorted values, and the surprise from each on."""
    count = len(ordered)
    if count < 10 or not len(trimmed) or ordered[0] == ordered[-1]:
        return {}
    first, centre, last = ordered[[0, count // 2, -1]].tolist()
    # Distances count in the reach of the usual rows, on whichever side they reach farther.
    ends = trimmed[[len(trimmed) // 30, -1 - len(trimmed) // 30]].tolist()
    unit = max(centre - ends[0], ends[1] - centre) or last - first
    reach = max(last - centre, (last - first) / 4)
    # The fewer the rows, the more often a new one lies past their range.
    past = round_up(last + (PAST_RANGE + 50 / count) * reach, reach / 20)
    thresholds = {round_up(centre + each * unit, unit / 5) for each in _STEP_DISTANCES}
    thresholds = {past, *(each for each in thresholds if each < last)}
    for value in {float(ordered[-max(int(share * count), 1)]) for share in _STEP_SHARES}:
        if value > centre:
            # Just under a value, a threshold is reached as often by new rows as by training rows.
            gap = value - float(ordered[ordered.searchsorted(value) - 1])
            thresholds.add(round_down(value - gap / 2, max(gap / 2, (value - centre) / 30)))

    steps, before = {}, 0.0
    for threshold in sorted(each for each in thresholds if centre < each < math.inf):
        share = max(count - int(ordered.searchsorted(threshold)), 1) / count
        usual_share = (1 + len(trimmed) - int(trimmed.searchsorted(threshold))) / len(trimmed)
        surprise = (
            TAIL_WEIGHT * math.log(max(TAIL_SHARE / usual_share, 1)) ** 2
            + EXTREME_WEIGHT * math.log(max(EXTREME_SHARE / share, 1))
            + DISTANCE_WEIGHT * math.log(min(max(threshold / unit - centre / unit, 1), 30))
            + PAST_WEIGHT * (threshold == past)
        )
        # Each step costs time in every scorer, so one that adds little is left out.
        if surprise > _LEAST_FACTOR * before + _LEAST_RISE:
            steps[threshold] = before = surprise
    return steps
