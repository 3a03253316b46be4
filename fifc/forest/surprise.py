"""One small tree for each column, which weighs a value by how far out in a tail it lies.

A random tree seldom splits in a tail, and cannot tell a value past the training range from the
last one inside it. These trees do both.
"""

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.forest.trees import Trees, step_tree
from fifc.scoring.obvious.tails import sorted_finite
from fifc.scoring.rounding import round_down, round_up

# The surprise of a value that only this share of the usual rows reach is ln(share / its own) ** 2.
TAIL_SHARE, TAIL_WEIGHT = 0.1, 0.1
# More is added for the most extreme rows of all, and for a value well past them.
EXTREME_SHARE, EXTREME_WEIGHT = 0.002, 1.5
LAST_WEIGHT = 3.0
PAST_RANGE, PAST_WEIGHT = 0.3, 8.0
_FIRST_STEP, _STEP_RATIO = 0.03, 3.5


def surprise_tree(column: int, values: Floats, usual: Bools, sides: int) -> tuple[Trees, Floats]:
    """The tree, and the surprise at each of its nodes, which is 0 except at the leaves.

    Tails are measured on the `usual` rows, so that anomalies which come in numbers do not make
    each other look common. With `sides` 1, only high values are surprising.
    """
    ordered, trimmed = sorted_finite(values), sorted_finite(values[usual])
    high, rises = _steps(ordered, trimmed)
    low, falls = _steps(-ordered[::-1], -trimmed[::-1]) if sides == 2 else ([], [])
    thresholds = [*(-each + 0.0 for each in reversed(low)), *high]
    surprises = [*reversed(falls), 0.0, *rises]
    tree, leaves = step_tree(column, thresholds, len(low), values)  # blanks go to the usual leaf
    return tree, np.bincount(leaves, surprises, len(tree.rows)).astype(float)


def _steps(ordered: Floats, trimmed: Floats) -> tuple[list[float], list[float]]:
    """Rising thresholds in the upper tail of the sorted values, and the surprise from each on."""
    count = len(ordered)
    if count < 10 or not len(trimmed) or ordered[0] == ordered[-1]:
        return [], []
    centre, last = float(ordered[count // 2]), float(ordered[-1])
    reach = max(last / 2 - centre / 2, (last / 2 - float(ordered[0]) / 2) / 4) * 2
    ranks = {1, *(int(count * _FIRST_STEP / _STEP_RATIO**k) for k in range(5))} - {0}
    steps: dict[float, float] = {}
    for value in np.unique(ordered[[count - rank for rank in ranks]]).tolist():
        start = int(ordered.searchsorted(value))
        if value > centre:
            # Just under a value, where it gives the same share to training rows and to new ones.
            gap = value - float(ordered[start - 1])
            threshold = round_down(value - gap / 2, max(gap / 2, (value - centre) / 30))
            reached = count - int(ordered.searchsorted(threshold))
            usual = len(trimmed) - int(trimmed.searchsorted(threshold))
            steps[threshold] = _surprise((usual + 1) / len(trimmed), reached, count)
    past = round_up(last + PAST_RANGE * reach, reach / 20)
    steps[past] = _surprise(1 / len(trimmed), 1, count) + PAST_WEIGHT
    kept = sorted(each for each in steps if steps[each] > 0.05 and centre < each < np.inf)
    return kept, [steps[each] for each in kept]


def _surprise(usual_share: float, reached: int, count: int) -> float:
    tail = max(np.log(TAIL_SHARE / usual_share), 0) ** 2
    extreme = max(np.log(EXTREME_SHARE * count / reached), 0)
    last = min(count / 1_000, 1) / reached**2
    return float(TAIL_WEIGHT * tail + EXTREME_WEIGHT * extreme + LAST_WEIGHT * last)
