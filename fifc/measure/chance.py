"""How large a difference between two samples of one source can be by chance alone.

`risk` is the probability, at most, that chance exceeds the bound.
"""

import math

import numpy as np

from fifc.arrays import Floats, Ints


def number_shift(old: Floats, new: Floats, risk: float) -> tuple[float, float]:
    """The largest gap between the two cumulative shares, and its Kolmogorov-Smirnov bound."""
    old, new = np.sort(old), np.sort(new)
    values = np.concatenate([old, new])
    gaps = old.searchsorted(values, "right") / len(old) - new.searchsorted(values, "right") / len(
        new
    )
    return float(abs(gaps).max()), _margin(len(old), len(new), risk)


def category_shift(old: Ints, new: Ints, risk: float) -> tuple[float, float]:
    """The share of rows that changed category, given counts by category, and its bound."""
    n, m = int(old.sum()), int(new.sum())
    share = (old + new) / (n + m)
    noise = np.sqrt(share * (1 - share) * (1 / n + 1 / m)).sum() / 2
    return float(abs(old / n - new / m).sum() / 2), float(noise) + _margin(n, m, risk)


def rates_differ(old: float, n: int, new: float, m: int, risk: float) -> bool:
    """Whether rates among n and m rows differ by more than Chernoff's bound allows."""
    pooled = (old * n + new * m) / (n + m)
    return n * _divergence(old, pooled) + m * _divergence(new, pooled) > math.log(2 / risk)


def _margin(n: int, m: int, risk: float) -> float:
    return math.sqrt(math.log(2 / risk) * (1 / n + 1 / m) / 2)


def _divergence(p: float, q: float) -> float:
    return sum(a * math.log(a / b) for a, b in ((p, q), (1 - p, 1 - q)) if a > 0 and b > 0)
