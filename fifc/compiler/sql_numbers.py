"""Doubles, spelled so that SQL engines read them exactly."""

import math
from decimal import Decimal
from fractions import Fraction


def plain_number(value: float) -> str:
    """Without an exponent, DuckDB and Spark would read a decimal type, and not a double."""
    return repr(value) if "e" in repr(value) else f"{repr(value).removesuffix('.0')}e0"


def number(value: float) -> str:
    """For any engine, SQLite included.

    SQLite rounds twice as it reads a literal, which can miss by one bit if the literal is long or
    lies nearly halfway between two doubles. Those are written as exact arithmetic.
    """
    if math.isinf(value):
        return f"({math.copysign(1e308, value):g} * 10)"
    decimal = Decimal(repr(value)).normalize()
    digits, exponent = len(decimal.as_tuple().digits), int(decimal.as_tuple().exponent)
    if digits > 15 or abs(exponent) > 22:
        power = max(math.frexp(value)[1] - 53, -1074)
        return f"({int(math.ldexp(value, -power))} * POWER(2, {power}))"
    if abs(Fraction(decimal) - Fraction(value)) > 0.49 * math.ulp(value):
        return f"({decimal.scaleb(-exponent):f} {'/' if exponent < 0 else '*'} 1e{abs(exponent)})"
    return plain_number(value)
