"""The review loop without a screen: which rows to ask about next, and what an answer does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.labels.provenance import Signature
from fifc.labels.store import VERDICTS, Labels, fingerprints
from fifc.model.candidates import Candidates
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.review.groups import Groups
from fifc.scoring import scan
from fifc.scoring.conditions import describe
from fifc.scoring.program import Program
from fifc.scoring.reasons import Explanation, explain
from fifc.table.rows import Rows, stack
from fifc.table.source import Table

_GROUP_CLAUSES = 4


@dataclass(frozen=True)
class Question:
    """A row, and the unlabelled rows like it. `group` has their positions, the row's own first."""

    group: Ints
    rows: Rows  # those of the group, with their context cells
    program: Program
    candidates: Candidates

    @property
    def position(self) -> int:
        return int(self.group[0])

    @property
    def row_number(self) -> int:
        """From 1, as `fifc label --row` counts."""
        return self.position + 1

    @cached_property
    def row(self) -> Rows:
        return self.rows.take(slice(1))

    @cached_property
    def explanation(self) -> Explanation:
        return explain(self.program, self.row)[0]

    @cached_property
    def copies(self) -> int:
        """How many others have the row's very values, and so get its score whatever is answered."""
        keys = fingerprints(self.rows, self.candidates.schema.inputs)
        return int(np.count_nonzero(keys[1:] == keys[0]))

    @cached_property
    def condition(self) -> str:
        """It holds for all of the group, and for as few other rows as a short one can."""
        schema, matrix = self.candidates.schema, self.candidates.matrix
        others = matrix[~np.isin(self.candidates.positions, self.group)]
        return describe(schema, schema.encode(self.rows), others, _GROUP_CLAUSES).text


@dataclass(frozen=True)
class Outcome:
    """What an answer did. Alerts are given by position, among the rows under review."""

    labelled: int
    alerts_came: Ints
    alerts_went: Ints


@dataclass(frozen=True)
class _Step:
    """What it takes to undo an answer. A skip has no states."""

    skipped: Ints
    found: int = 0
    before: State | None = None
    after: State | None = None


class Review:
    """The `rows` under review stand at `positions` in the table, and have the current `scores`."""

    def __init__(self, shared: SharedModel, table: Table) -> None:
        self.shared, self.table = shared, table
        self._steps: list[_Step] = []
        self._read_table()
        self._rescore()

    def _read_table(self) -> None:
        state = self.shared.state
        scores = scan.score_table(self.table, state.program)
        self.table_rows, self.invalid_count = len(scores), int(np.isnan(scores).sum())
        self.invalid_rows = scan.describe_invalid(self.table, state.program, scores)
        require(not np.isnan(scores).all(), f"the data has {self.invalid_rows or 'no rows'}")
        self._read_for = state.training.schema, state.features
        self._candidates = candidates = Candidates(state, self.table, scores)
        self._groups = Groups(candidates.schema, candidates.pool, candidates.rows)
        self.positions, self.rows = candidates.positions, candidates.rows

    def _rescore(self) -> None:
        self._state = state = self.shared.state
        self.scores: Floats = state.program.score_rows(self.rows)
        labelled = fingerprints(state.labels.rows, state.training.schema.inputs)
        self._unlabelled: Bools = ~np.isin(self._candidates.keys, labelled)

    def refresh(self) -> None:
        """Catch up with the shared model, which another command may have taught or retrained."""
        if (state := self.shared.state) is not self._state:
            if (state.training.schema, state.features) != self._read_for:
                self._read_table()
            self._rescore()

    @property
    def alerts(self) -> Ints:
        """The positions of the alerts among the rows under review."""
        self.refresh()
        return self.positions[self.scores > self._state.threshold]

    @property
    def found(self) -> int:
        """How many rows this review has labelled as anomalies."""
        return sum(step.found for step in self._steps)

    def ask(self) -> Question | None:
        """The question that is most worth an answer, unless every row is labelled or skipped."""
        return next(iter(self.queue(1)), None)

    def queue(self, count: int) -> list[Question]:
        """The best `count` questions, the best first. No row is in two of them."""
        waiting, questions = self._waiting(), list[Question]()
        for index in self._candidates.in_order(self._state, self.scores, waiting.copy()):
            if waiting[index]:
                row = self.rows.take(np.array([index]))
                questions.append(self._with_group(int(self.positions[index]), row, waiting))
                waiting &= ~np.isin(self.positions, questions[-1].group)
            if len(questions) == count:
                break
        return questions

    def question(self, position: int) -> Question:
        """The question about any valid row of the table."""
        require(0 <= position < self.table_rows, f"the data has no row {position + 1:,}")
        waiting = self._waiting()
        row = self.rows.take(self.positions == position)
        if not len(row):
            row = scan.fetch(self.table, self._state.program, np.array([position]))
        return self._with_group(position, row, waiting)

    def answer(
        self,
        question: Question,
        anomalous: bool,
        *,
        whole_group: bool = False,
        by: str | None = None,
        note: str | None = None,
    ) -> Outcome:
        """Label the row or its whole group, and learn. The labels are on disk when this returns."""
        rows, asked_with = question.rows if whole_group else question.row, question.program.schema
        labels = Labels.of(rows, np.full(len(rows), anomalous), asked_with.inputs)
        more = f" and {len(rows) - 1:,} like it" if len(rows) > 1 else ""
        action = (
            f"labelled row {question.row_number}{more} of {self.table.title} {VERDICTS[anomalous]}"
        )
        alerts = self.alerts
        with self.shared.edit() as editor:
            before, inputs = editor.state, editor.state.program.schema.inputs
            # Another command may have trained the model again, on other columns.
            if inputs != asked_with.inputs:
                labels = labels.retyped(inputs, asked_with.inputs)
            editor.add_labels(labels, Signature(by, note), action)
        self._steps.append(_Step(question.group[:0], len(rows) * anomalous, before, editor.state))
        came, went = np.setdiff1d(self.alerts, alerts), np.setdiff1d(alerts, self.alerts)
        return Outcome(len(labels), came, went)

    def skip(self, question: Question) -> None:
        """Pass over the row and its group for the rest of this review."""
        self._steps.append(_Step(question.group))

    def undo(self) -> bool:
        """Take back the last answer or skip, if there is one."""
        if not self._steps:
            return False
        step = self._steps[-1]
        if step.before and step.after:
            number, change = len(step.after.history), step.after.history[-1]
            with self.shared.edit() as editor:
                if editor.state is step.after:
                    editor.restore(step.before)
                # What another command did since must stay.
                elif editor.state.feedback.is_in_force(number, change):
                    editor.undo(number, Signature(change.signature.by))
        self._steps.pop()
        self.refresh()
        return True

    def _waiting(self) -> Bools:
        self.refresh()
        skipped = np.concatenate([self.positions[:0], *(step.skipped for step in self._steps)])
        return self._unlabelled & ~np.isin(self.positions, skipped)

    def _with_group(self, position: int, row: Rows, waiting: Bools) -> Question:
        others = waiting & (self.positions != position)
        alike = self._groups.alike(row, others)
        group, rows = (
            np.append(position, self.positions[alike]),
            stack([row, self.rows.take(alike)]),
        )
        return Question(group, rows, self._state.program, self._candidates)
