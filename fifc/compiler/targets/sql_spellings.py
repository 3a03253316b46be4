"""How SQL engines spell the operations of an expression. A blank is NULL."""

import math

from fifc.compiler.language import SPELLINGS
from fifc.table.expressions.tree import END_SECOND, FIRST_SECOND, Expression

_FINITE = "ABS({0}) < 1e308 * 10"
_IN_CALENDAR = f"{{0}} >= {FIRST_SECOND} AND {{0}} < {END_SECOND}"
_UNITS = f"FLOOR((FLOOR({{0}}) + {-FIRST_SECOND}) / {{1}}e0)"
STANDARD = SPELLINGS | {
    "nan": "CAST(NULL AS DOUBLE)",
    "infinity": "(1e308 * 10)",
    "/": "CASE WHEN {1} <> 0 AND ABS({1}) < 1e308 * 10 THEN {0} / {1} END",
    "^": f"CASE WHEN {_FINITE} AND ABS({{1}}) < 1e308 * 10 THEN POWER({{0}}, {{1}}) END",
    "finite": f"CASE WHEN {_FINITE} THEN {{0}} END",
    "abs": "ABS({0})",
    "exp": f"CASE WHEN {_FINITE} THEN EXP({{0}}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "clock": f"CASE WHEN {_IN_CALENDAR} THEN CAST({_UNITS} % {{2}} AS DOUBLE) END",
    "==": "{0} = {1}",
    "blank": "{0} IS NULL",
    "and": "{0} AND {1}",
    "or": "{0} OR {1}",
    "not": "({0}) IS NOT TRUE",
    "choose": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "otherwise": "COALESCE({0}, {1})",
    "min": "LEAST({0}, {1})",
    "max": "GREATEST({0}, {1})",
    "comment": "-- {0}",
}

# SQLite's MIN would give NULL for a blank. It sorts text after all numbers, so '' stands in.
SQLITE = STANDARD | {
    "not": "({0}) IS NOT 1",  # TRUE would mean a column of that name, if the table had one.
    "min": "NULLIF(MIN(IFNULL({0}, ''), IFNULL({1}, '')), '')",
    "max": "(-NULLIF(MIN(IFNULL(- {0}, ''), IFNULL(- {1}, '')), ''))",
}


def _cases(cases: str, operands: str = "{0} AS a, {1} AS b") -> str:
    """A CASE over operands that are each printed, and worked out, only once."""
    return f"(SELECT CASE {cases} END FROM (SELECT {operands} OFFSET 0) AS operands)"


def _in_range(logarithm: str, result: str) -> str:
    """The bounds are just inside the logarithms of the least double and of the greatest."""
    return (
        f"WHEN {logarithm} < -745.133219101 THEN 0 WHEN {logarithm} < 709.782712893 THEN {result}"
    )


# PostgreSQL stops the whole query where a result overflows or underflows, so each is foreseen.
_SUM = "WHEN LEAST(ABS(a), ABS(b)) < 1 THEN a ? b "
_SUM += "WHEN ABS(a / 2 ? b / 2) < 2::float8 ^ 1023 THEN a ? b"
_BOTH_FINITE = "WHEN GREATEST(ABS(a), ABS(b)) >= 'Infinity' THEN NULL"
_BOUNDED_POWER = "SIGN(b) * LEAST(GREATEST(ABS(b), 1e-200), 1e300) * LN(ABS(a))"
_QUOTIENT = _cases(
    f"{_BOTH_FINITE} WHEN b = 0 THEN NULL WHEN a = 0 THEN a / b "
    + _in_range("LN(ABS(a)) - LN(ABS(b))", "a / b")
)
POSTGRES = STANDARD | {
    "nan": "NULL::float8",
    "infinity": "'Infinity'::float8",
    "+": _cases(_SUM.replace("?", "+")),
    "-": _cases(_SUM.replace("?", "-")),
    "*": _cases("WHEN a = 0 OR b = 0 THEN a * b " + _in_range("LN(ABS(a)) + LN(ABS(b))", "a * b")),
    "/": _QUOTIENT,
    "/ constant": _QUOTIENT,
    "^": _cases(
        f"{_BOTH_FINITE} WHEN a + 0 * b IS NULL OR a = 0 AND b < 0 OR a < 0 AND b <> FLOOR(b) "
        "THEN NULL WHEN a = 0 THEN POWER(a, b) " + _in_range(_BOUNDED_POWER, "POWER(a, b)")
    ),
    "exp": _cases("WHEN a = '-Infinity' THEN NULL " + _in_range("a", "EXP(a)"), "{0} AS a"),
    "finite": _cases("WHEN ABS(a) < 'Infinity' THEN a", "{0} AS a"),
    "clock": f"CASE WHEN {_IN_CALENDAR} THEN MOD({_UNITS}::bigint, {{2}})::float8 END",
}

# That care takes a subquery for each operation. Arithmetic can do without it if its operands are
# moderate and at most four multiply or divide: even where sums cancel, no step then leaves the
# range of 1e-250 to 1e250, but for 0.
MODERATE = "({0} = 0 OR ABS({0}) BETWEEN 1e-25 AND 1e25)"
MOST_FACTORS = 4
POSTGRES_MODERATE = POSTGRES | {
    **{each: SPELLINGS[each] for each in ("+", "-", "*", "/ constant")},
    "/": "({0} / NULLIF({1}, 0))",
    "finite": "{0}",
}


def factors(expression: Expression) -> float:
    """The most operands that multiply or divide, or infinity for anything but such arithmetic."""
    operation = expression.operation
    if operation == "number":
        return 1 if expression.number == 0 or 1e-25 <= abs(expression.number) <= 1e25 else math.inf
    if operation in ("*", "/"):
        return sum(map(factors, expression.parts))
    if operation in ("+", "-", "negate", "finite"):
        return max(map(factors, expression.parts))
    return 1 if operation in ("column", "table") else math.inf
