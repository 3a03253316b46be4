"""Formulas for derived columns. They are parsed into a tree, and never run as code.

One rule covers blanks, division by zero, overflow and the logarithm of a negative number: if any
value along the way is not a finite number, the result is a blank.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from fifc import limits
from fifc.arrays import Floats
from fifc.errors import FifcError
from fifc.table.expressions.tokens import QUOTED, QUOTES, Tokens, unquote

# A time is in the years 1 to 9999. The first of them began on a Monday.
FIRST_SECOND, END_SECOND = -62_135_596_800, 253_402_300_800
# The seconds that each unit lasts, and how many of them make a cycle.
CLOCKS = {"hour": (3_600, 24), "weekday": (86_400, 7)}

_FUNCTIONS = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_UFUNCS: dict[str, np.ufunc] = {"negate": np.negative, **_FUNCTIONS, **_OPERATORS}
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NAME = r"\w[\w.]*"
_TOKEN = rf"{_NUMBER}(?![\w.])|{_NAME}|\*\*"


@dataclass(frozen=True)
class Expression:
    """A "number", a "column" with its `name`, or an operator or function with its `parts`."""

    operation: str
    parts: tuple["Expression", ...] = ()
    name: str = ""
    number: float = 0.0

    def walk(self) -> Iterator["Expression"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def columns(self) -> list[str]:
        return [each.name for each in self.walk() if each.operation == "column"]


def split_definition(definition: str) -> tuple[str, str]:
    """The name and the formula in "load = cpu / traffic"."""
    parts = re.fullmatch(rf"({QUOTED}|[^={QUOTES}]+)\s*=(.*)", definition.strip(), re.DOTALL)
    if not parts or not unquote(parts[1]):
        raise FifcError(f'write a derived column as "NAME = FORMULA", not {definition!r}')
    parse(parts[2].strip())
    return unquote(parts[1].strip()), parts[2].strip()


@lru_cache(maxsize=256)
def parse(formula: str) -> Expression:
    tokens = Tokens("formula", formula, _TOKEN, limits.FORMULA_CHARACTERS)
    if len(re.findall(rf"{QUOTED}|{_TOKEN}|[-+*/^]", formula)) > limits.FORMULA_PARTS:
        tokens.refuse(f"it has more parts than the limit of {limits.FORMULA_PARTS}")
    expression = _sum(tokens)
    if tokens.peek():
        tokens.expected("+, -, *, / or ^ (a column name with spaces or signs goes in quotes)")
    if not expression.columns():
        tokens.refuse("it uses no column")
    return expression


def operands(formula: str) -> dict[str, Literal["number", "time"]]:
    """The columns that a formula reads. The first one inside hour() or weekday() is a time."""
    expression = parse(formula)
    clocks = [each for each in expression.walk() if each.operation in CLOCKS]
    times = {name for clock in clocks for name in clock.columns()[:1]}
    return {name: "time" if name in times else "number" for name in expression.columns()}


def respell(formula: str, find: Callable[[str], str]) -> str:
    """The formula with each column's name as `find` gives it, which is as the table spells it."""
    names = operands(formula)

    def spelling(token: re.Match[str]) -> str:
        name = unquote(token[0])
        is_call = formula[token.end() :].lstrip().startswith("(")
        if name not in names or is_call or re.fullmatch(_NUMBER, token[0]) or find(name) == name:
            return token[0]
        return '"{}"'.format(find(name).replace('"', '""'))

    return re.sub(f"{QUOTED}|{_TOKEN}", spelling, formula)


def evaluate(formula: str, values: Mapping[str, Floats]) -> Floats:
    """(rows,), from one such array for each operand. NaN is a blank."""
    with np.errstate(all="ignore"):
        return _evaluate(parse(formula), values)


def _evaluate(expression: Expression, values: Mapping[str, Floats]) -> Floats:
    operation, parts = expression.operation, [_evaluate(part, values) for part in expression.parts]
    if operation == "number":
        return np.array(expression.number)
    if operation == "column":
        result = values[expression.name]
    elif operation in CLOCKS:
        (time,), (seconds, cycle) = parts, CLOCKS[operation]
        time = np.where((time >= FIRST_SECOND) & (time < END_SECOND), time, np.nan)
        result = np.floor((np.floor(time) - FIRST_SECOND) / seconds) % cycle
    else:
        result = _UFUNCS[operation](*parts)
    if operation == "^":  # A power would forget a blank: 1 ^ NaN and NaN ^ 0 are 1.
        result = np.where(np.isnan(parts[0]) | np.isnan(parts[1]), np.nan, result)
    return np.where(np.isfinite(result), result, np.nan)


def _sum(tokens: Tokens) -> Expression:
    left = _product(tokens)
    while operator := tokens.accept("+", "-"):
        left = Expression(operator, (left, _product(tokens)))
    return left


def _product(tokens: Tokens) -> Expression:
    left = _signed_power(tokens)
    while operator := tokens.accept("*", "/"):
        left = Expression(operator, (left, _signed_power(tokens)))
    return left


def _signed_power(tokens: Tokens) -> Expression:
    """As in mathematics, -a^2 is -(a^2), and a^b^c is a^(b^c)."""
    with tokens.nested():
        if sign := tokens.accept("+", "-"):
            part = _signed_power(tokens)
            return Expression("negate", (part,)) if sign == "-" else part
        base = _atom(tokens)
        return Expression("^", (base, _signed_power(tokens))) if tokens.accept("^", "**") else base


def _atom(tokens: Tokens) -> Expression:
    if tokens.accept("("):
        inside = _sum(tokens)
        tokens.expect(")")
        return inside
    if not re.fullmatch(f"{QUOTED}|{_NUMBER}|{_NAME}", tokens.peek()):
        tokens.expected("a column, a number or a function")
    token = tokens.take()
    if re.fullmatch(_NUMBER, token):
        if math.isinf(float(token)):
            tokens.refuse(f"{token} is too large")
        return Expression("number", number=float(token))
    if tokens.peek() != "(":
        return Expression("column", name=unquote(token))
    if token.lower() not in (known := [*_FUNCTIONS, *CLOCKS]):
        tokens.refuse(f"{token!r} is not one of the functions {', '.join(known)}")
    return Expression(token.lower(), (_atom(tokens),))
