"""Doubles, spelled so that DuckDB, SQLite and Spark all read them exactly."""

import math
from decimal import Decimal
from fractions import Fraction


def number(value: float) -> str:
    """A double. Without an exponent, DuckDB and Spark would read a decimal type instead.

    SQLite rounds twice as it reads a literal, which can miss by one bit if the literal is long or
    lies nearly halfway between two doubles. Those are written as exact arithmetic.
    """
    if math.isinf(value):
        return f"({math.copysign(1e308, value):g} * 10)"
    decimal = Decimal(repr(value)).normalize()
    _, digits, exponent = decimal.as_tuple()
    if len(digits) > 15 or abs(int(exponent)) > 22:
        power = max(math.frexp(value)[1] - 53, -1074)
        return f"({int(math.ldexp(value, -power))} * POWER(2, {power}))"
    if abs(Fraction(decimal) - Fraction(value)) > 0.49 * math.ulp(value):
        whole = decimal.scaleb(-int(exponent))
        return f"({whole:f} {'/' if int(exponent) < 0 else '*'} 1e{abs(int(exponent))})"
    return repr(value) if "e" in repr(value) else f"{decimal:f}e0"
