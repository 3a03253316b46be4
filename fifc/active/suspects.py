"""Values of a column that too many of the labelled anomalies share for it to be chance."""

import numpy as np

from fifc.arrays import Floats, Ints

_FALSE_SUSPICION = 0.05  # how often chance alone may make a suspect of one of a column's values


def suspicion(seen: Ints, expected: Floats) -> Floats:
    """For each value, a number above 0 if `seen` anomalies are far more than the `expected`.

    It rests on Chernoff's bound on the log of the chance. The first anomaly only names the value.
    """
    further = np.maximum(seen - 1, expected)
    evidence = further * np.log(further / expected) - further + expected
    beyond_chance: Floats = evidence - np.log(
        max(int(np.count_nonzero(seen)), 1) / _FALSE_SUSPICION
    )
    return beyond_chance
