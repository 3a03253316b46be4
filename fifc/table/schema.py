"""The columns of a model, and how typed rows become its float64 matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from fifc.arrays import Floats
from fifc.errors import require
from fifc.table.block import Block
from fifc.table.column import Column, FormulaResult, Kind, are_plain_numbers
from fifc.table.expressions.evaluation import evaluate
from fifc.table.rows import Rows


@dataclass(frozen=True)
class Schema:
    """The matrix's `columns`, and the `operands` that are read only to work out other columns.

    The user's own columns, read or derived, come first in the matrix. Computed columns follow, and
    each may use the inputs and any column before it.
    """

    columns: tuple[Column, ...]
    operands: tuple[Column, ...] = ()
    training_rows: int = 0
    # Inputs that only overrides read. The rows that a model keeps do not hold them.
    override_inputs: tuple[Column, ...] = ()

    def __post_init__(self) -> None:
        known = {column.name for column in (*self.own_columns, *self.operands)}
        for column in self.columns[len(self.own_columns) :]:
            require(
                column.expression
                and column.name not in known
                and known.issuperset(column.expression.columns()),
                f"the computed column {column.name!r} does not fit the columns before it",
            )
            known.add(column.name)

    @cached_property
    def own_columns(self) -> tuple[Column, ...]:
        """The columns of the matrix that the user knows of, which is all but the computed ones."""
        return tuple(column for column in self.columns if not column.is_computed)

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """What a row must hold, in the order of a scorer's FEATURES."""
        return (*self.learned_inputs, *self.override_inputs)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in (*self.columns, *self.inputs)}

    @cached_property
    def learned_inputs(self) -> tuple[Column, ...]:
        return (*(column for column in self.columns if not column.definition), *self.operands)

    @cached_property
    def kept_inputs(self) -> tuple[Column, ...]:
        """The columns of the rows that a model keeps: its sample, labels and reference rows."""
        shown = (column for column in self.learned_inputs if not column.is_private)
        return (*shown, *self._results.values())

    @cached_property
    def _results(self) -> dict[str, FormulaResult]:
        """By formula, for those that read a private operand."""
        inputs = {column.name: column for column in self.learned_inputs}
        return {
            each.formula: FormulaResult(
                f"result of {each.formula}",
                formula=each.formula,
                operands=tuple(map(inputs.__getitem__, each.reads)),
            )
            for each in self.columns
            if each.formula and any(inputs[name].is_private for name in each.reads)
        }

    @cached_property
    def without_checks(self) -> "Schema":
        """The schema up to the first column that checks another. A classic detector reads these."""
        kept = takewhile(lambda each: each.is_baseline or not each.checks, self.columns)
        return replace(self, columns=tuple(kept))

    @cached_property
    def judged_by_baseline(self) -> dict[int, str]:
        """The names of the columns that are judged only through a baseline, by their position."""
        names = {each.checks for each in self.columns if each.is_baseline}
        return {index: each.name for index, each in enumerate(self.columns) if each.name in names}

    def values(self, rows: Rows) -> dict[str, Floats]:
        """(rows,) for each column and operand by name, which is what an expression reads."""
        held = (e for e in self.learned_inputs if not e.is_private or e.name in rows.numbers)
        values = {column.name: column.encode(rows) for column in held}
        for column in self.columns:
            if column.formula in self._results:
                values[column.name] = self._results[column.formula].encode(rows)
            elif column.definition:
                values[column.name] = evaluate(column.definition, values)
        return values

    def encode(self, rows: Rows) -> Floats:
        """The (rows, columns) matrix, stored column by column. It may be read-only."""
        if isinstance(rows.numbers, Block) and are_plain_numbers(self.columns, rows.numbers):
            return rows.numbers.array.T
        values = self.values(rows)
        return np.array([values[column.name] for column in self.columns]).T
