"""The one numpy evaluator of expressions. tree.py states what each operation means."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from fifc.arrays import Floats, steps_of
from fifc.table.expressions.tree import CLOCKS, END_SECOND, FIRST_SECOND, Expression


def evaluate(expression: Expression, values: Mapping[str, Floats]) -> Floats:
    """(rows,), from one such array for each column that it reads. A condition gives 1 or 0."""
    with np.errstate(all="ignore"):
        result = np.asarray(_evaluate(expression, values), float)
    return result if result.ndim else np.full(np.shape(next(iter(values.values()), 0)), result)


def _clock(seconds: int, cycle: int, time: Floats) -> Any:
    time = np.where((time >= FIRST_SECOND) & (time < END_SECOND), time, np.nan)
    return np.floor((np.floor(time) - FIRST_SECOND) / seconds) % cycle


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negate": np.negative,
    "finite": np.positive,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    **{name: partial(_clock, *clock) for name, clock in CLOCKS.items()},
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "blank": np.isnan,
    "not": np.logical_not,
    "and": lambda *parts: reduce(np.logical_and, parts),
    "or": lambda *parts: reduce(np.logical_or, parts),
    "min": lambda *parts: reduce(np.fmin, parts),
    "max": lambda *parts: reduce(np.fmax, parts),
    "choose": np.where,
    "otherwise": lambda first, second: np.where(np.isnan(first), second, first),
}


def _evaluate(expression: Expression, values: Mapping[str, Floats]) -> Any:
    operation = expression.operation
    if operation == "number":
        return np.float64(expression.number)
    if operation == "column":
        return values[expression.name]
    parts = [np.asarray(_evaluate(part, values), float) for part in expression.parts]
    if operation == "table":
        edges, steps = expression.table
        return np.where(np.isnan(parts[0]), np.nan, steps[steps_of(edges, parts[0])])
    if operation in _OTHERS:
        return _OTHERS[operation](*parts)
    result = _ARITHMETIC[operation](*parts)
    # Only these three can turn a blank or an infinity into a finite number.
    checked = [result, *parts] if operation in ("/", "^", "exp") else [result]
    return np.where(reduce(np.logical_and, map(np.isfinite, checked)), result, np.nan)
