"""Short decimals near a number, for bounds and tables that people read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

_EXACT = Context(prec=700)


def round_down(value: float, within: float) -> float:
    """The value rounded down to the greatest power of ten that is at most `within`."""
    return _rounded(value, within, ROUND_FLOOR)


def round_up(value: float, within: float) -> float:
    return _rounded(value, within, ROUND_CEILING)


def round_near(value: float, within: float) -> float:
    return _rounded(value, within, ROUND_HALF_EVEN)


def _rounded(value: float, within: float, direction: str) -> float:
    if not (math.isfinite(value) and 0 < within < math.inf):
        return float(value)
    unit = Decimal(f"1e{math.floor(math.log10(within))}")
    short = float(Decimal(repr(float(value))).quantize(unit, direction, _EXACT))
    return short + 0.0 if math.isfinite(short) else float(value)
