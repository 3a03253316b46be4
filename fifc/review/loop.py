"""The review loop without a screen: which rows to ask about next, and what an answer does."""

import itertools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.labels.identity import fingerprints
from fifc.labels.provenance import Signature
from fifc.labels.store import VERDICTS, Labels
from fifc.model.candidates import Candidates
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.review.groups import Groups
from fifc.review.question import Question
from fifc.scoring import scan
from fifc.scoring.cutoff import Rule
from fifc.table.rows import Rows, stack
from fifc.table.source import Table
from fifc.wording import counted


@dataclass(frozen=True)
class Outcome:
    """What an answer did. Alerts are given by position, among the rows under review."""

    action: str
    labelled: int
    alerts_came: Ints
    alerts_went: Ints
    spared: list[int]  # the numbers of the rows that keep an opposite single verdict


@dataclass(frozen=True)
class Step:
    """An answer, a skip or a new cut-off, with what it takes to undo it. A skip has no states."""

    number: int
    action: str
    position: int | None = None
    skipped: Sequence[int] = ()
    found: int = 0
    before: State | None = None
    after: State | None = None


class Review:
    """The `rows` under review stand at `positions` in the table, and have the current `scores`."""

    def __init__(self, shared: SharedModel, table: Table) -> None:
        self.shared, self.table = shared, table
        self._steps, self._step_numbers = list[Step](), itertools.count(1)
        self._read_table()
        self._rescore()

    def _read_table(self) -> None:
        state = self.shared.state
        scores = scan.score_table(self.table, state.program)
        self.first_scores, self.valid = scores, ~np.isnan(scores)
        self.table_rows, self.invalid_count = len(scores), int(np.isnan(scores).sum())
        self.invalid_rows = scan.describe_invalid(self.table, state.program, scores)
        require(not np.isnan(scores).all(), f"the data has {self.invalid_rows or 'no rows'}")
        self._read_for = state.training.schema, state.features
        self._candidates = candidates = Candidates(state, self.table, scores)
        self.groups = Groups(candidates.schema, candidates.pool, candidates.rows)
        self.positions, self.rows = candidates.positions, candidates.rows

    def _rescore(self) -> None:
        self._state = state = self.shared.state
        self.scores: Floats = state.program.score_rows(self.rows)
        labelled = fingerprints(state.labels.rows, state.training.schema.kept_inputs)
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

    @property
    def last_step(self) -> Step | None:
        return self._steps[-1] if self._steps else None

    @property
    def export_command(self) -> str:
        path = str(self.shared.path)
        return "fifc export" if path == "model.fifc" else f"fifc export --model {shlex.quote(path)}"

    def ask(self) -> Question | None:
        """The question that is most worth an answer, unless every row is labelled or skipped."""
        return next(iter(self.queue(1)), None)

    def queue(self, count: int) -> list[Question]:
        """The best `count` questions, the best first. No row is in two of them."""
        waiting, questions = self._waiting(), list[Question]()
        for index in self._candidates.in_order(self._state, self.scores, waiting.copy()):
            while waiting[index] and len(questions) < count:
                shown = self.groups.typical(index, waiting)
                row = self.rows.take(np.array([shown]))
                questions.append(self._with_group(int(self.positions[shown]), row, waiting))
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

    def question_about(self, positions: Ints, rows: Rows) -> Question:
        """The question about the first of these rows, with the others as its group."""
        return Question(positions, rows, self._state.program, self._candidates)

    def answer(
        self,
        question: Question,
        anomalous: bool,
        *,
        whole_group: bool = False,
        by: str | None = None,
        note: str | None = None,
        condition: str = "",
    ) -> Outcome:
        """Label the row or its whole group, and learn. The labels are on disk when this returns.

        A group leaves single verdicts alone. The history gives the `condition` that found it.
        """
        rows, asked_with = question.rows if whole_group else question.row, question.program.schema
        labels = Labels.of(rows, np.full(len(rows), anomalous), asked_with.inputs)
        is_bulk, verdict, alerts = len(rows) > 1, VERDICTS[anomalous], self.alerts
        which = f"row {question.row_number}"
        if is_bulk:
            which = counted(len(rows), "row") + ("" if condition else f" like {which}")
        with self.shared.edit() as editor:
            before, inputs = editor.state, editor.state.training.schema.kept_inputs
            # Another command may have trained the model again, on other columns.
            if inputs != asked_with.inputs:
                labels = labels.retyped(inputs, asked_with.inputs)
            action = f"labelled {which} of {Path(self.table.title).name} {verdict}"
            signature, condition = Signature(by, note), condition if is_bulk else ""
            spared = editor.add_labels(labels, signature, action, condition=condition, bulk=is_bulk)
        action, labelled = f"labelled {which} {verdict}", int((~spared).sum())
        found = labelled if anomalous else 0
        self._take_step(action, question.position, found=found, before=before, after=editor.state)
        came, went = np.setdiff1d(self.alerts, alerts), np.setdiff1d(alerts, self.alerts)
        numbers = question.group[: len(rows)] + 1
        return Outcome(action, labelled, came, went, numbers[spared].tolist())

    def skip(self, question: Question) -> None:
        """Pass over the row and its group for the rest of this review."""
        action = f"skipped row {question.row_number}"
        self._take_step(action, question.position, skipped=question.group.tolist())

    def set_rule(self, rule: Rule, by: str | None = None) -> None:
        with self.shared.edit() as editor:
            before = editor.state
            editor.set_rule(rule, Signature(by))
        self._take_step("moved the cut-off", before=before, after=editor.state)
        self.refresh()

    def undo(self) -> bool:
        """Take back the last step, if there is one."""
        if not (step := self.last_step):
            return False
        undone = None
        if step.before and step.after and step.before is not step.after:
            number, change = len(step.after.history), step.after.history[-1]
            with self.shared.edit() as editor:
                if editor.state is step.after:
                    editor.restore(step.before)
                # What another command did since must stay.
                elif editor.state.feedback.is_in_force(number, change):
                    _, undone = editor.undo(number, Signature(change.signature.by))
        self._steps.pop()
        self.refresh()
        if undone:
            undone.require_undoable()
        return True

    def _take_step(self, action: str, position: int | None = None, **effects: Any) -> None:
        self._steps.append(Step(next(self._step_numbers), action, position, **effects))

    def _waiting(self) -> Bools:
        self.refresh()
        skipped = [position for step in self._steps for position in step.skipped]
        return self._unlabelled & ~np.isin(self.positions, skipped)

    def _with_group(self, position: int, row: Rows, waiting: Bools) -> Question:
        others = waiting & (self.positions != position)
        alike = self.groups.alike(row, others)
        group, rows = (
            np.append(position, self.positions[alike]),
            stack([row, self.rows.take(alike)]),
        )
        return Question(group, rows, self._state.program, self._candidates)
