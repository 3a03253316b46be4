"""A derived column's formula, as an expression in each target language.

Sums and products carry infinities and NaN through to the end by themselves, so a value is checked
only there, and where a step could make it finite again or raise an error.
"""

from collections.abc import Callable, Iterable

from fifc import limits
from fifc.compiler.sql_numbers import number as sql_number
from fifc.errors import require
from fifc.table.expressions.formula import parse
from fifc.table.expressions.tree import CLOCKS, END_SECOND, FIRST_SECOND, Expression

_PLAIN = {"+": "({0} + {1})", "-": "({0} - {1})", "*": "({0} * {1})", "negate": "(-{0})"}
_CLOCKS = {
    name: "formula_clock({{0}}, {}.0, {}.0)".format(*clock) for name, clock in CLOCKS.items()
}
_COMPILED = {
    **_PLAIN,
    **_CLOCKS,
    "finite": "formula_finite({0})",
    "/": "formula_divide({0}, {1})",
    "^": "formula_power({0}, {1})",
}
_C = _COMPILED | {
    "*": "formula_times({0}, {1})",
    "abs": "fabs({0})",
    "exp": "exp(formula_finite({0}))",
    "log": "log({0})",
    "sqrt": "sqrt({0})",
}
_SQL_FINITE = "ABS({0}) < 1e308 * 10"
_SQL_CLOCK = (
    f"CASE WHEN {{{{0}}}} >= {FIRST_SECOND} AND {{{{0}}}} < {END_SECOND} THEN "
    f"CAST(FLOOR((FLOOR({{{{0}}}}) + {-FIRST_SECOND}) / {{}}e0) % {{}} AS DOUBLE) END"
)
_SPELLINGS = {
    "c": _C,
    "cython": _C,
    "java": _COMPILED
    | {
        "abs": "Math.abs({0})",
        "exp": "Math.exp(formula_finite({0}))",
        "log": "Math.log({0})",
        "sqrt": "Math.sqrt({0})",
    },
    "python": _COMPILED
    | {"abs": "abs({0})"}
    | {name: f"formula_call(math.{name}, {{0}})" for name in ("exp", "log", "sqrt")}
    | {"^": "formula_call(math.pow, {0}, {1})"},
    "sql": _PLAIN
    | {name: _SQL_CLOCK.format(*clock) for name, clock in CLOCKS.items()}
    | {
        "finite": f"CASE WHEN {_SQL_FINITE} THEN {{0}} END",
        "/": "CASE WHEN {1} <> 0 AND ABS({1}) < 1e308 * 10 THEN {0} / {1} END",
        "^": f"CASE WHEN {_SQL_FINITE} AND ABS({{1}}) < 1e308 * 10 THEN POWER({{0}}, {{1}}) END",
        "abs": "ABS({0})",
        "exp": f"CASE WHEN {_SQL_FINITE} THEN EXP({{0}}) END",
        "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
        "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    },
}


def render(formula: str, language: str, name_of: Callable[[str], str]) -> str:
    """`name_of` gives the code for a column's value: a double, which is NaN (or NULL) if blank."""
    spellings = _SPELLINGS[language]

    def spell(expression: Expression) -> str:
        if expression.operation == "column":
            return name_of(expression.name)
        if expression.operation == "number":
            return sql_number(expression.number) if language == "sql" else repr(expression.number)
        parts = list(map(spell, expression.parts))
        if {expression.operation, expression.parts[0].operation} <= {"+", "-"}:
            parts[0] = parts[0][1:-1]  # a + b + c needs no inner brackets
        code = spellings[expression.operation].format(*parts)
        require(
            len(code) <= limits.FORMULA_CODE,
            f"in {language}, the formula {formula!r} is past the limit of "
            f"{limits.FORMULA_CODE:,} characters; nest fewer divisions, powers and functions",
        )
        return code

    whole = parse(formula)
    return spell(whole if whole.operation == "finite" else Expression("finite", (whole,)))


def helpers(formulas: Iterable[str], language: str) -> set[str]:
    """The formula_* functions that these formulas call: `used` for the formulas.*.j2 templates."""
    code = " ".join(render(formula, language, lambda _: "x") for formula in formulas)
    names = ("finite", "times", "divide", "power", "clock", "call")
    return {name for name in names if f"formula_{name}(" in code}
