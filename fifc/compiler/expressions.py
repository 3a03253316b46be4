"""Print an Expression in any language, from that language's table of spellings."""

import math
from collections.abc import Callable
from functools import partial, reduce

from fifc import limits
from fifc.compiler.language import Language
from fifc.errors import require
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import ARITHMETIC, CLOCKS, Expression

_EXACT = ("+", "-", "*", "/", "negate")
# Longer runs of "and" or "or" are bracketed in halves, since parsers limit how deep they go.
_LONGEST_RUN = 16


def code_of(
    expression: Expression,
    language: Language,
    column: Callable[[str], str],
    table: Callable[[Expression, str], str] | None = None,
    *,
    as_condition: bool = False,
) -> str:
    """`column` gives the code for a column's name, and `table` for a table and its key's code."""
    spell = language.spell

    def value(each: Expression) -> str:
        if each.is_condition:
            return spell("choose", unchecked(each), language.number(1), language.number(0))
        if each.operation in ARITHMETIC and each.operation not in ("finite", *CLOCKS):
            code = unchecked(each)
            if _is_constant(each):
                return code
            is_call = spell("finite", "a") == "if_finite(a)"  # A call has brackets of its own.
            return spell("finite", code[1:-1] if is_call and code.startswith("(") else code)
        return unchecked(each)

    def part_of(whole: Expression, part: Expression) -> str:
        if whole.operation in ("and", "or", "not"):
            return f"({unchecked(part)})" if part.operation in ("and", "or") else unchecked(part)
        is_carried = whole.operation in ARITHMETIC and not part.is_condition
        return unchecked(part) if is_carried else value(part)

    def unchecked(each: Expression) -> str:
        operation = each.operation
        if operation == "column":
            return column(each.name)
        if _is_constant(each):  # Go would work constants out exactly, and not as doubles.
            return language.number(float(evaluate(each, {})))
        if operation == "choose":
            return spell("choose", unchecked(each.parts[0]), *map(value, each.parts[1:]))
        parts = [part_of(each, part) for part in each.parts]
        if operation == "table" and table:
            return table(each, parts[0])
        if operation in CLOCKS:
            code = spell("clock", *parts, *CLOCKS[operation])
        elif operation in ("and", "or", "min", "max"):
            code = joined(operation, parts)
        elif operation == "/" and _always_divides(each.parts[1]):
            code = spell("/ constant", *parts)
        else:
            first = each.parts[0]
            is_run = {operation, first.operation} <= {"+", "-"} and not _is_constant(first)
            if is_run and spell("+", "a", "b") == "(a + b)":
                parts[0] = parts[0][1:-1]  # a + b + c needs no inner brackets.
            code = spell(operation, *parts)
        require(
            len(code) <= limits.FORMULA_CODE or operation in ("and", "or"),
            f"a formula over {each.columns()[:3]} is past the limit of {limits.FORMULA_CODE:,} "
            "characters in this language; nest fewer divisions, powers and functions",
        )
        return code

    def joined(operation: str, parts: list[str]) -> str:
        if len(parts) > (_LONGEST_RUN if operation in ("and", "or") else 3):
            halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
            parts = [f"({joined(operation, half)})" for half in halves]
        return reduce(partial(spell, operation), parts)

    return unchecked(expression) if as_condition else value(expression)


def _always_divides(divisor: Expression) -> bool:
    if divisor.operation == "choose":
        return all(map(_always_divides, divisor.parts[1:]))
    return divisor.operation == "number" and 0 < abs(divisor.number) < math.inf


def _is_constant(expression: Expression) -> bool:
    if expression.operation in _EXACT:
        return all(map(_is_constant, expression.parts))
    return expression.operation == "number"
