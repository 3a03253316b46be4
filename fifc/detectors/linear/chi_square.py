"""The cut-off that Gaussian rows would pass only by a chosen chance."""

import math

import numpy as np

from fifc.errors import require
from fifc.scoring.program import Scorer


def threshold(scorer: Scorer, level: float) -> float:
    return scorer.chi_square_cutoff(level)


def quantile(level: float, freedom: int) -> float:
    require(0 < level < 1, f"a chi-square level must be between 0 and 1, such as 0.99, not {level}")
    low, high = 0.0, 4.0 * freedom + 200
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if _tail(middle, freedom) > 1 - level else (low, middle)
    return high


def _tail(squares: float, freedom: int) -> float:
    """With h = squares / 2: the sum of e^-h h^p / p! for p = freedom/2 - 1, freedom/2 - 2, ...

    For odd degrees of freedom, erfc(sqrt(h)) is added.
    """
    half = squares / 2
    powers = np.arange(freedom / 2 - 1, -0.25, -1).tolist()
    terms = (math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return sum(terms) + freedom % 2 * math.erfc(math.sqrt(half))
