"""Find the rows of a table that meet a condition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.table.column import Column
from fifc.table.condition_parser import Condition, parse
from fifc.table.expressions.evaluation import evaluate
from fifc.table.infer.kinds import guess, settle_marks
from fifc.table.parse.cells import objects
from fifc.table.rows import Rows, Texts
from fifc.table.schema import Schema
from fifc.table.table import Batch, Table
from fifc.table.unicode import normalise

VERDICTS = ("normal", "anomaly", "invalid")
_NO_MODEL = Schema(())
_RESULTS = (Column("score"), Column("verdict", "category"))


def matching(
    table: Table,
    text: str,
    schema: Schema = _NO_MODEL,
    results: Callable[[Batch], Rows] | None = None,
) -> Ints:
    """The positions of the rows that meet it. A model's columns are read as its `schema` says.

    `results` gives a batch's `score` and `verdict`, for a table that has no such column of its own.
    """
    columns = _TableColumns(table, schema, results)
    condition = parse(text, columns)
    for pattern in condition.patterns:
        # Otherwise `verdict != alert` would quietly hold for every row.
        if columns.is_result(pattern.column) and pattern.verb == "equals":
            unknown = ", ".join(repr(word) for word in pattern.texts if word not in VERDICTS)
            require(not unknown, f"a verdict is normal, anomaly or invalid, and never {unknown}")
    found = [batch.positions[columns.meet(condition, batch)] for batch in table.batches()]
    return np.concatenate([np.empty(0, np.int64), *found])


@dataclass(frozen=True)
class _TableColumns:
    table: Table
    schema: Schema
    results: Callable[[Batch], Rows] | None

    def has(self, name: str) -> bool:
        return normalise(name) in self._added or bool(self.table.matches(name))

    def find(self, name: str) -> Column:
        return self._added.get(normalise(name)) or self._read[self.table.find(name)]

    def meet(self, condition: Condition, batch: Batch) -> Bools:
        tested = {pattern.column for pattern in condition.patterns}
        named = tested | {column.name for column in condition.columns.values()}
        results = Rows(len(batch))
        if self.results and any(self.is_result(name) for name in named):
            results = self.results(batch)
        texts = batch.text(name for name in tested if not self.is_result(name)) | results.texts
        values = {
            each.name: each.evaluate(_in_any_case(texts[each.column]))
            for each in condition.patterns
        }
        for name, column in condition.columns.items():
            is_result = self.is_result(column.name)
            values[name] = column.encode(results) if is_result else self._values(column, batch)
        return evaluate(condition.expression, values) > 0

    def _values(self, column: Column, batch: Batch) -> Floats:
        if not column.definition:
            return column.encode(batch.rows([column]))
        operands = {name: self.find(name) for name in column.definition.columns()}
        return evaluate(column.definition, {n: self._values(c, batch) for n, c in operands.items()})

    def is_result(self, name: str) -> bool:
        return self._added.get(name) in _RESULTS

    @cached_property
    def _added(self) -> dict[str, Column]:
        """The columns that the table lacks, and the model works out."""
        results = [each for each in _RESULTS if self.results and not self.table.matches(each.name)]
        derived = [each for each in self.schema.own_columns if each.definition]
        return {normalise(each.name): each for each in (*results, *derived)}

    @cached_property
    def _read(self) -> dict[str, Column]:
        """By the table's names: as the model reads them, or else as the first rows suggest."""
        first, reading = next(self.table.batches(), None), self.table.reading
        cells = first.cells if first else dict.fromkeys(self.table.names, objects([None]))
        guesses = [guess(name, each, reading, None) for name, each in cells.items()]
        guessed = dict(zip(cells, settle_marks(guesses, reading, final=False), strict=True))
        known = {
            name: each for each in self.schema.inputs for name in self.table.matches(each.name)
        }
        return guessed | known


def _in_any_case(cells: Texts) -> Texts:
    return cells.renamed([text if text.isascii() else text.casefold() for text in cells.values])
