"""The review loop without its screen: which row to ask about next, and what an answer does."""

from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.labels.store import Labels
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.scoring import scan
from fifc.scoring.reasons import Explanation, explain
from fifc.table.rows import Rows
from fifc.table.schema import Schema
from fifc.table.source import Table

# Only this many rows are scored again after each answer, so the wait does not grow with the file.
MOST_CANDIDATES = 20_000
MOST_CANDIDATE_CELLS = 1_000_000
# Near-copies differ in no column by more than this, in standard deviations near the middle of a
# column and as a share of the distance far from it.
NEAR = 0.15
RECENT_LABELS = 200


@dataclass(frozen=True)
class Question:
    candidate: int
    row_number: int  # from 1, as `fifc label --row` counts
    row: Rows  # one row, with its context cells
    explanation: Explanation


@dataclass(frozen=True)
class _Step:
    """Enough to take an answer back. A skip has no label and no states."""

    hidden: Bools
    label: Labels | None = None
    before: State | None = None
    after: State | None = None


class Review:
    def __init__(self, shared: SharedModel, table: Table) -> None:
        self.shared = shared
        model = shared.state
        scores = scan.score_table(table, model.program)
        self.invalid_rows = scan.describe_invalid(table, model.program, scores)
        require(not np.isnan(scores).all(), f"the data has {self.invalid_rows or 'no rows'}")
        self._schema = model.program.schema
        self._positions = _candidates(scores, len(self._schema.inputs))
        self._rows = scan.fetch(table, model.program, self._positions)
        self._spread = self._spread_out(self._rows)
        self._steps: list[_Step] = []
        self._hidden = model.taught(self._rows)
        for labelled in self._spread_out(model.labels.rows.take(slice(-RECENT_LABELS, None))):
            self._hidden |= self._near(labelled)

    def ask(self) -> Question | None:
        """The oddest row, as the model now sees it, that is not like one already judged."""
        if self._hidden.all():
            return None
        program = self.shared.state.program
        best = int(np.argmax(np.where(self._hidden, -np.inf, program.score_rows(self._rows))))
        row = self._rows.take(np.array([best]))
        return Question(best, int(self._positions[best]) + 1, row, explain(program, row)[0])

    def answer(self, question: Question, anomalous: bool) -> None:
        """Learn from the verdict. It is on disk when this returns."""
        label = Labels.of(question.row, np.array([anomalous]), self._schema.inputs)
        with self.shared.edit() as editor:
            before, inputs = editor.state, editor.state.program.schema.inputs
            # Another command may have trained the model again, on other columns.
            if inputs != self._schema.inputs:
                label = label.retyped(inputs, self._schema.inputs)
            editor.add_labels(label)
        self._pass(question, _Step(self._hidden, label, before, editor.state))

    def skip(self, question: Question) -> None:
        self._pass(question, _Step(self._hidden))

    def undo(self) -> bool:
        """Take back the last answer or skip, if there is one."""
        if not self._steps:
            return False
        step = self._steps[-1]
        if step.label and step.before:
            with self.shared.edit() as editor:
                if editor.state is step.after:
                    editor.restore(step.before)
                else:  # what another command did since must stay
                    editor.forget(np.flatnonzero(editor.state.labels.ids == step.label.ids[0]))
        self._hidden = self._steps.pop().hidden
        return True

    def _pass(self, question: Question, step: _Step) -> None:
        self._steps.append(step)
        self._hidden = self._hidden | self._near(self._spread[question.candidate])

    def _near(self, spread: Floats) -> Bools:
        return np.asarray((abs(self._spread - spread) <= NEAR).all(axis=1))

    def _spread_out(self, rows: Rows) -> Floats:
        return _comparable(self._schema, self._schema.encode(rows))


def _candidates(scores: Floats, columns: int) -> Ints:
    """The oddest rows, and as many again from all over, since feedback may raise any kind."""
    half = max(min(MOST_CANDIDATES, MOST_CANDIDATE_CELLS // columns), 200) // 2
    valid = np.flatnonzero(~np.isnan(scores))
    if len(valid) <= 2 * half:
        return valid
    return np.union1d(scan.oddest(scores, half), np.random.default_rng(0).choice(valid, half))


def _comparable(schema: Schema, matrix: Floats) -> Floats:
    """The matrix in the units of NEAR. Other categories and blanks are never near."""
    spread = np.empty(matrix.shape)
    for index, column in enumerate(schema.columns):
        low, high = column.usual or (0.0, 0.0)
        deviation = (high - low) / 3.3 or (column.greatest - column.least) / 100 or 1.0
        if column.kind == "category":
            spread[:, index] = np.searchsorted(column.codes, matrix[:, index])
        else:
            with np.errstate(all="ignore"):
                spread[:, index] = np.arcsinh((matrix[:, index] - (low / 2 + high / 2)) / deviation)
    return np.where(np.isnan(matrix), -1e6, np.nan_to_num(spread, posinf=1e4, neginf=-1e4))
