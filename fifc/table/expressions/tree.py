"""An Expression is a rule as data. Numpy evaluates it, and the compiler prints it for each target.

A value is a float64, and NaN is a blank. The operations mean the same everywhere:

    column, number           The value as it is, even if it is infinite.
    + - * / ^ negate abs     Arithmetic. The result is a blank if it is not finite, or if any of
    exp log sqrt finite      the parts is not. That covers blanks, overflow and division by zero.
    hour weekday             These are in UTC, with Monday as 0. A time outside the years 1 to
                             9999 gives a blank.
    < <= > >= ==             A comparison is false if either side is blank.
    blank and or not         So `not (x < 1)` is true for a blank, and `x >= 1` is false.
    choose                   The second part if the first is true, and otherwise the third.
    otherwise                The first part, or the second if the first is blank.
    min max                  They skip blanks, so they give a blank only if all parts are blank.
    table                    `values[k]`, where k counts the `edges` that are at or below the part.
                             A blank gives a blank.

A condition is never blank. Where a number is needed, it counts as 1 or 0.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Floats
from fifc.errors import require

# A time is in the years 1 to 9999. The first of them began on a Monday.
FIRST_SECOND, END_SECOND = -62_135_596_800, 253_402_300_800
# The seconds that each unit lasts, and how many of them make a cycle.
CLOCKS = {"hour": (3_600, 24), "weekday": (86_400, 7)}
FUNCTIONS = ("abs", "exp", "log", "sqrt", *CLOCKS)
ARITHMETIC = ("+", "-", "*", "/", "^", "negate", "finite", *FUNCTIONS)
COMPARISONS = ("<", "<=", ">", ">=", "==")
CONDITIONS = (*COMPARISONS, "blank", "and", "or", "not")

# How many parts each operation takes. None stands for two or more.
_PARTS: dict[str, int | None] = {
    **dict.fromkeys(("column", "number"), 0),
    **dict.fromkeys((*FUNCTIONS, "negate", "finite", "blank", "not", "table"), 1),
    **dict.fromkeys((*"+-*/^", *COMPARISONS, "otherwise"), 2),
    **dict.fromkeys(("and", "or", "min", "max")),
    "choose": 3,
}


@dataclass(frozen=True)
class Expression:
    """Build one with Python's operators: `(abs(column("x") - 3) > 10) & ~column("y").is_blank()`.

    `==` compares two trees, so the condition that two values are equal is `a.equals(b)`.
    """

    operation: str
    parts: tuple["Expression", ...] = ()
    name: str = ""
    number: float = 0.0
    edges: tuple[float, ...] = ()
    values: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        operation, count = self.operation, _PARTS.get(self.operation, -1)
        require(
            len(self.parts) >= 2 if count is None else len(self.parts) == count,
            f"{operation!r} is not an operation on {len(self.parts)} parts",
        )
        if operation in ("and", "or", "not", "choose"):
            tests = self.parts[:1] if operation == "choose" else self.parts
            require(all(each.is_condition for each in tests), f"{operation!r} needs a condition")
        if operation == "table":
            edges, values = self.table
            require(
                len(values) == len(edges) + 1 > 1
                and np.isfinite(edges).all()
                and (edges[1:] > edges[:-1]).all(),
                "a table needs finite, rising edges, and one more value than edges",
            )

    @property
    def is_condition(self) -> bool:
        return self.operation in CONDITIONS

    @cached_property
    def table(self) -> tuple[Floats, Floats]:
        return np.array(self.edges, float), np.array(self.values, float)

    def walk(self) -> Iterator["Expression"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def columns(self) -> list[str]:
        return [each.name for each in self.walk() if each.operation == "column"]

    def is_blank(self) -> "Expression":
        return apply("blank", self)

    def equals(self, other: "Operand") -> "Expression":
        return apply("==", self, other)

    def otherwise(self, other: "Operand") -> "Expression":
        return apply("otherwise", self, other)

    def __add__(self, other: "Operand") -> "Expression":
        return apply("+", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return apply("-", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        return apply("*", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        return apply("/", self, other)

    def __neg__(self) -> "Expression":
        return apply("negate", self)

    def __abs__(self) -> "Expression":
        return apply("abs", self)

    def __lt__(self, other: "Operand") -> "Expression":
        return apply("<", self, other)

    def __le__(self, other: "Operand") -> "Expression":
        return apply("<=", self, other)

    def __gt__(self, other: "Operand") -> "Expression":
        return apply(">", self, other)

    def __ge__(self, other: "Operand") -> "Expression":
        return apply(">=", self, other)

    def __and__(self, other: "Expression") -> "Expression":
        return apply("and", self, other)

    def __or__(self, other: "Expression") -> "Expression":
        return apply("or", self, other)

    def __invert__(self) -> "Expression":
        return apply("not", self)


Operand = Expression | float


def column(name: str) -> Expression:
    """The column's value in the matrix. For a category, that is its code."""
    return Expression("column", name=name)


def number(value: float) -> Expression:
    return Expression("number", number=float(value))


BLANK = number(math.nan)
ALWAYS = Expression("blank", (BLANK,))
NEVER = Expression("not", (ALWAYS,))


def apply(operation: str, *parts: Operand) -> Expression:
    """Any operation by its name, such as `apply("log", x)` or `apply("max", x, y, 0)`."""
    wrapped = tuple(each if isinstance(each, Expression) else number(each) for each in parts)
    if len(wrapped) == 1 and operation in ("and", "or", "min", "max"):
        return wrapped[0]
    return Expression(operation, wrapped)


def any_of(conditions: Iterable[Expression]) -> Expression:
    return apply("or", *(list(conditions) or [NEVER]))


def all_of(conditions: Iterable[Expression]) -> Expression:
    return apply("and", *(list(conditions) or [ALWAYS]))


def choose(condition: Expression, if_true: Operand, if_false: Operand) -> Expression:
    return apply("choose", condition, if_true, if_false)


def step_table(key: Expression, edges: Iterable[float], values: Iterable[float]) -> Expression:
    """`values[0]` below the first edge, `values[1]` from there to below the second, and so on."""
    edges, values = tuple(map(float, edges)), tuple(map(float, values))
    if not edges and len(values) == 1:
        return choose(key.is_blank(), BLANK, values[0])
    return Expression("table", (key,), edges=edges, values=values)


def lookup(key: Expression, value_of: Mapping[float, float]) -> Expression:
    """A step table by category code or hour. Give a value for every key that can occur."""
    keys = sorted(value_of)
    return step_table(key, keys[1:], (value_of[each] for each in keys))
