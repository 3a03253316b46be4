"""Short decimals near a number or an array of them, for bounds and tables that people read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import TypeVar

import numpy as np

from fifc.arrays import Floats

Rounded = TypeVar("Rounded", float, Floats)

# The powers of ten that a float holds exactly.
POWERS_OF_TEN = np.array([float(10**digits) for digits in range(23)])
_EXACT = Context(prec=700)


def round_down(value: Rounded, within: Floats | float) -> Rounded:
    """The value rounded down to the greatest power of ten that is at most `within`."""
    return _rounded(value, within, ROUND_FLOOR)


def round_up(value: Rounded, within: Floats | float) -> Rounded:
    return _rounded(value, within, ROUND_CEILING)


def round_near(value: Rounded, within: Floats | float) -> Rounded:
    return _rounded(value, within, ROUND_HALF_EVEN)


def _rounded(value: Rounded, within: Floats | float, direction: str) -> Rounded:
    if isinstance(value, np.ndarray):
        return _all_rounded(value, np.full(value.shape, within), direction)
    if not (math.isfinite(value) and 0 < within < math.inf):
        return float(value)
    unit = Decimal(f"1e{math.floor(math.log10(within))}")
    short = float(Decimal(repr(float(value))).quantize(unit, direction, _EXACT))
    return short + 0.0 if math.isfinite(short) else float(value)


@np.errstate(all="ignore")
def _all_rounded(values: Floats, within: Floats, direction: str) -> Floats:
    """A short whole number times or over an exact power of ten is the float of that decimal."""
    is_rounded = np.isfinite(values) & (within > 0) & (within < math.inf)
    # Just under a power of ten, numpy's own logarithm differs from one processor to another.
    logs = list(map(math.log10, np.where(is_rounded, within, 1.0).ravel().tolist()))
    digits = np.floor(logs).reshape(values.shape)
    power = POWERS_OF_TEN.take(abs(digits).astype(np.int64), mode="clip")
    times, over = np.where(digits < 0, 1.0, power), np.where(digits < 0, power, 1.0)
    units = np.rint(values * over / times)
    if direction == ROUND_FLOOR:
        units -= units * times / over > values
    elif direction == ROUND_CEILING:
        units += units * times / over < values
    else:
        lower, upper = (units - 0.5) * times / over, (units + 0.5) * times / over
        is_odd = units % 2 == 1
        units += (values > upper) | ((values == upper) & is_odd)
        units -= (values < lower) | ((values == lower) & is_odd)
    short = np.where(is_rounded, units * times / over + 0.0, values)
    is_exact = (abs(digits) < len(POWERS_OF_TEN)) & (abs(units) < 1e13)
    for at in np.flatnonzero(is_rounded & ~is_exact):
        short.flat[at] = _rounded(float(values.flat[at]), float(within.flat[at]), direction)
    return short
