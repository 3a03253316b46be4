"""Formulas for derived columns. They are parsed into an Expression, and never run as code."""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Literal

from fifc import limits
from fifc.arrays import Floats
from fifc.errors import FifcError
from fifc.table.expressions import evaluation
from fifc.table.expressions.tokens import QUOTED, QUOTES, Tokens, quote, unquote
from fifc.table.expressions.tree import CLOCKS, FUNCTIONS, Expression, apply

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NAME = r"\w[\w.]*"
_TOKEN = rf"{_NUMBER}(?![\w.])|{_NAME}|\*\*"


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
    return expression if expression.parts else apply("finite", expression)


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
        return quote(find(name))

    return re.sub(f"{QUOTED}|{_TOKEN}", spelling, formula)


def evaluate(formula: str, values: Mapping[str, Floats]) -> Floats:
    """(rows,), from one such array for each operand. NaN is a blank."""
    return evaluation.evaluate(parse(formula), values)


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
    if token.lower() not in FUNCTIONS:
        tokens.refuse(f"{token!r} is not one of the functions {', '.join(FUNCTIONS)}")
    return Expression(token.lower(), (_atom(tokens),))
