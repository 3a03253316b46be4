"""Passes over a whole table that keep one score a row, and then look again at a few rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.scoring.program import Program
from fifc.table import condition
from fifc.table.condition import VERDICTS
from fifc.table.rows import Rows, Texts, stack
from fifc.table.table import Batch, Table, join
from fifc.wording import counted


@dataclass(frozen=True)
class Scored:
    """A batch's scores. An invalid row has NaN for its score, and an entry in `problems`."""

    program: Program
    batch: Batch
    rows: Rows
    scores: Floats
    problems: dict[int, str]

    @classmethod
    def of(cls, program: Program, batch: Batch) -> "Scored":
        return cls._of_typed(program, batch, *batch.typed(program.schema.inputs))

    @classmethod
    def batches(cls, program: Program, table: Table) -> Iterator["Scored"]:
        """For a file, reading, typing and scoring each run on a thread of their own."""
        inputs = program.schema.inputs
        typed = table.ahead((batch, *batch.typed(inputs)) for batch in table.batches())
        return table.ahead(cls._of_typed(program, *each) for each in typed)

    @classmethod
    def _of_typed(
        cls, program: Program, batch: Batch, rows: Rows, problems: dict[int, str]
    ) -> "Scored":
        scores = program.score_rows(rows)
        scores[list(problems)] = np.nan
        return cls(program, batch, rows, scores, problems)

    @property
    def guarded(self) -> Bools:
        """Which rows trip a guard. Only alerts can, so only those are looked at again."""
        found = self.scores > self.program.threshold
        matrix = self.program.schema.encode(self.rows.take(found))
        found[found.copy()] = self.program.guards.excess(self.program.schema, matrix) > 0
        return found

    @property
    def verdicts(self) -> Ints:
        """0 for normal, 1 for an anomaly and 2 for invalid."""
        return np.where(np.isnan(self.scores), 2, self.scores > self.program.threshold)


def score_table(table: Table, program: Program, *watchers: Callable[[Rows], None]) -> Floats:
    """(rows,), with NaN for an invalid row. Each watcher is called with the valid rows."""
    scores = [np.empty(0)]
    for part in Scored.batches(program, table):
        scores.append(part.scores)
        for watch in watchers:
            watch(part.rows.take(~np.isnan(part.scores)) if part.problems else part.rows)
    return np.concatenate(scores)


def matching(table: Table, program: Program, text: str) -> Ints:
    """The positions of the rows that meet a condition, which may test `score` and `verdict`."""

    def results(batch: Batch) -> Rows:
        part = Scored.of(program, batch)
        return Rows(len(batch), {"score": part.scores}, {"verdict": Texts(part.verdicts, VERDICTS)})

    return condition.matching(table, text, program.schema, results)


def describe_invalid(table: Table, program: Program, scores: Floats) -> str | None:
    """How many rows could not be scored, and why the first could not."""
    if not len(invalid := np.flatnonzero(np.isnan(scores))):
        return None
    _, problems = next(table.pick(invalid[:1])).typed(program.schema.inputs)
    return f"{counted(len(invalid), 'invalid row')}, first row {invalid[0] + 1}: {problems[0]}"


def oddest(scores: Floats, count: int) -> Ints:
    """The positions of the highest scores, highest first, and earlier rows first among equals."""
    valid = scores[~np.isnan(scores)]
    least = np.partition(valid, -count)[-count] if len(valid) > count else -np.inf
    high = np.flatnonzero(scores >= least)
    return high[np.argsort(-scores[high], kind="stable")[:count]]


def fetch(table: Table, program: Program, positions: Ints) -> Rows:
    """Those rows, in that order: the program's inputs, and the other cells as text."""
    in_order, back = np.unique(positions, return_inverse=True)
    parts = [batch.snapshot(program.schema.inputs) for batch in table.pick(in_order)]
    return stack(parts).take(back)


class Leaders:
    """The `count` highest-scoring rows offered so far, highest first."""

    def __init__(self, count: int) -> None:
        self.count, self.scores = count, np.empty(0)
        self.batches: list[Batch] = []  # empty at first, and then one batch

    def offer(self, batch: Batch, scores: Floats) -> None:
        """A row with NaN for its score is passed over."""
        least = self.scores[-1] if len(self.scores) == self.count else -np.inf
        if len(top := oddest(np.where(scores > least, scores, np.nan), self.count)):
            order = oddest(both := np.append(self.scores, scores[top]), self.count)
            self.batches = [join([*self.batches, batch.take(top)]).take(order)]
            self.scores = both[order]
