"""Hard rules that decide a row before the guards and the detector have a say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fifc import limits
from fifc.arrays import Ints
from fifc.errors import FifcError, require
from fifc.table.column import Column
from fifc.table.condition_parser import parse
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import Expression
from fifc.table.patterns import Pattern
from fifc.table.rows import Rows
from fifc.table.schema import Schema
from fifc.table.unicode import normalise
from fifc.wording import listed

# An override as the user gave it: whether it is `always`, and its condition.
Stated = tuple[bool, str]


@dataclass(frozen=True)
class Override:
    """`condition` is the user's text. `expression` reads columns and `patterns` by name."""

    always: bool
    condition: str
    expression: Expression
    patterns: tuple[Pattern, ...] = ()

    def __str__(self) -> str:
        return f"{'always' if self.always else 'never'} an alert where {self.condition}"

    def cited(self, index: int) -> str:
        return f"override {index + 1}: {self}"

    @property
    def columns(self) -> list[str]:
        """The columns that it tests, in the order of the condition."""
        tested = {pattern.name: pattern.column for pattern in self.patterns}
        return list(dict.fromkeys(tested.get(name, name) for name in self.expression.columns()))


def by_precedence(overrides: Sequence[Override]) -> list[int]:
    """The overrides' indices in the order that they are tried, so that `always` wins a conflict."""
    return sorted(range(len(overrides)), key=lambda index: not overrides[index].always)


def deciding(overrides: Sequence[Override], schema: Schema, rows: Rows) -> Ints:
    """(rows,): the index of the override that decides each row, or -1.

    The rows that a model keeps lack the inputs that only overrides read, so those pass them by.
    """
    decided = np.full(len(rows), -1)
    if not overrides:
        return decided
    values = schema.values(rows) | {
        column.name: column.encode(rows)
        for column in schema.override_inputs
        if column.name in (rows.texts if column.kind == "category" else rows.numbers)
    }
    for index in reversed(by_precedence(overrides)):
        override = overrides[index]
        if all(name in values for name in override.columns):
            fits = {each.name: each.evaluate(rows.texts[each.column]) for each in override.patterns}
            decided[evaluate(override.expression, values | fits) > 0] = index
    return decided


def compiled(
    stated: Sequence[Stated], schema: Schema, left_out: Sequence[Column]
) -> tuple[tuple[Override, ...], Schema]:
    """The overrides, and the schema with the inputs that they add from among the `left_out`."""
    require(len(stated) <= limits.OVERRIDES, f"a model has at most {limits.OVERRIDES} overrides")
    read = {column.name: column for column in (*schema.own_columns, *schema.operands)}
    columns = _ModelColumns((*read.values(), *left_out))
    overrides, added = [], dict[str, Column]()
    for always, text in stated:
        condition = parse(text, columns)
        patterns = condition.patterns
        require(
            all(each.verb != "like" for each in patterns),
            f"the override {text!r} could not be exported, because scorers have no wildcards but "
            "% at either end; use contains, startswith or endswith",
        )
        require(
            all(part and "\0" not in part for each in patterns for part in each.texts),
            f"the override {text!r} looks for a text that is empty, or holds a NUL character",
        )
        as_text = [replace(columns.find(each.column), kind="category") for each in patterns]
        for column in (*condition.columns.values(), *as_text):
            first = read.get(column.name) or added.setdefault(column.name, column)
            require(
                (first.kind in ("number", "time")) == (column.kind in ("number", "time")),
                f"the override {text!r} needs {column.name!r} as a {column.kind}, but "
                f"{'the model' if column.name in read else 'another test'} reads it as a "
                f"{first.kind}, and a scorer reads each column in one way; "
                "`fifc train` has --number and --category to choose it",
            )
        overrides.append(Override(always, text, condition.expression, patterns))
    return tuple(overrides), replace(schema, override_inputs=tuple(added.values()))


@dataclass(frozen=True)
class _ModelColumns:
    columns: Sequence[Column]

    def has(self, name: str) -> bool:
        return any(normalise(each.name) == normalise(name) for each in self.columns)

    def find(self, name: str) -> Column:
        alike = [each for each in self.columns if normalise(each.name) == normalise(name)]
        if alike:
            return next((each for each in alike if each.name == name), alike[0])
        require(
            normalise(name) not in ("score", "verdict"),
            f"an override decides before there is a {normalise(name)}, so it cannot test that",
        )
        names = listed(repr(each.name) for each in self.columns)
        raise FifcError(f"the training data has no column {name!r}; it has {names}")
