"""A table's own rows with a score, a verdict and a reason beside each, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fifc.arrays import Bools, Floats, Ints
from fifc.explain import explain
from fifc.program import Program
from fifc.scan import Leaders
from fifc.table.cells import as_strings, objects
from fifc.table.output import Writer
from fifc.table.rows import Rows
from fifc.table.schema import fold
from fifc.table.table import Batch, Table
from fifc.table.values import NUMBER_BLANKS
from fifc.wording import describe

RESULTS = ("score", "verdict", "reason")
VERDICTS = ("normal", "anomaly", "invalid")


@dataclass(frozen=True)
class Scored:
    """An invalid row has NaN for its score, and an entry in `problems`."""

    program: Program
    batch: Batch
    rows: Rows
    scores: Floats
    problems: dict[int, str]

    @classmethod
    def of(cls, program: Program, batch: Batch) -> "Scored":
        rows, problems = batch.typed(program.schema.inputs)
        scores = program.score_rows(rows)
        scores[list(problems)] = np.nan
        return cls(program, batch, rows, scores, problems)

    @property
    def verdicts(self) -> Ints:
        """Indices into VERDICTS."""
        return np.where(np.isnan(self.scores), 2, self.scores > self.program.threshold)

    def write(self, writer: Writer, explained: Bools) -> None:
        """Invalid and guarded rows always get a reason, and so do the `explained` ones."""
        which = np.flatnonzero(explained | (self.scores == self.program.form.top_score))
        found = explain(self.program, self.rows.take(which)) if len(which) else []
        described = [describe(each["reasons"]) or None for each in found]
        reasons = pl.repeat(None, len(self.batch), dtype=pl.String, eager=True)
        if described:
            reasons.scatter(which, as_strings(objects(described)))
        if self.problems:
            reasons.scatter(list(self.problems), pl.Series(self.problems.values()))
        results = [pl.Series(self.scores, nan_to_null=True), pl.Series(VERDICTS)[self.verdicts]]
        writer.write([*self.batch.cells.values(), *results, reasons], self._harmless())

    def _harmless(self) -> set[int]:
        """The verdicts, and columns in which each cell has just been read as a number or blank."""
        table = self.batch.table
        numbers = {
            table.find(column.name)
            for column in self.program.schema.inputs
            if column.kind == "number" and set(column.blank_words) <= NUMBER_BLANKS
        }
        if self.problems or table.reading.blank:
            numbers = set()
        return {len(table.names) + 1, *(i for i, name in enumerate(table.names) if name in numbers)}


def header(table: Table) -> list[str]:
    """The results keep their names, so an input column called score becomes input_score."""
    taken, names = {*RESULTS, *map(fold, table.header)}, []
    for name in table.header:
        if fold(name) in RESULTS:
            while fold(name) in taken:
                name = f"input_{name.strip()}"
            taken.add(fold(name))
        names.append(name)
    return [*names, *RESULTS]


def highest(parts: Iterable[Scored], count: int) -> Iterator[Scored]:
    """The `count` highest scores of all the parts, highest first."""
    leaders = Leaders(count)
    for part in parts:
        leaders.offer(part.batch, part.scores)
    for batch in leaders.batches:
        yield Scored.of(part.program, batch)
