"""Everything that a model knows, and what can be read from it without changing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.events.rows import open_rows
from fifc.labels.identity import fingerprints
from fifc.labels.store import Labels
from fifc.model.format import digest
from fifc.model.history import Change, Feedback
from fifc.options import Reading
from fifc.scoring.calibrate import leaves_alerts_to_limits
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import EvaluatorWeights, Training
from fifc.scoring.overrides import compiled
from fifc.scoring.program import Origin, Program
from fifc.table.column import Column, Mark
from fifc.table.infer.roles import TIMESTAMP
from fifc.table.rows import Rows
from fifc.table.source import Table
from fifc.table.unicode import normalise
from fifc.table.verdicts import column_verdicts, no_row_is, read_verdicts


@dataclass(frozen=True)
class State:
    """What a model file holds. `program` and `evaluator_weights` follow from the rest."""

    training: Training
    labels: Labels
    rule: Rule
    program: Program
    evaluator_weights: EvaluatorWeights
    history: tuple[Change, ...] = ()
    # A column stays private when the model is trained again on data that lacks it.
    ever_ignored: tuple[str, ...] = ()

    @property
    def ignored(self) -> tuple[str, ...]:
        """The columns whose cells are written to no model file and no report."""
        return tuple(dict.fromkeys((*self.ever_ignored, *self.training.options.ignore)))

    @property
    def feedback(self) -> Feedback:
        stated = tuple((each.always, each.condition) for each in self.program.overrides)
        return Feedback(self.labels, self.rule, stated, self.history)

    @property
    def ids_to_keep(self) -> set[object]:
        """The labels and overrides, which a save must not lose unasked."""
        return {*self.labels.ids.tolist(), *self.feedback.overrides}

    def with_feedback(self, feedback: Feedback, ignored: Sequence[str]) -> "State":
        """Complete a state that has learned from these labels and this rule."""
        overrides, schema = compiled(feedback.overrides, self.program.schema, self._left_out())
        return replace(
            self,
            labels=feedback.labels,
            rule=feedback.rule,
            program=replace(self.program, schema=schema, overrides=overrides),
            history=feedback.history,
            ever_ignored=tuple(ignored),
        )

    def _left_out(self) -> list[Column]:
        """How an override reads the columns that training left out, unless it compares numbers."""
        training, label = self.training, normalise(self.training.options.label or "")
        mark: Mark = "," if any(each.decimal == "," for each in training.schema.inputs) else "."
        fractions = {each.name: each for each in training.left_out_fractions}
        return [
            fractions.get(name)
            or Column(name, "time" if why == TIMESTAMP else "category", decimal=mark)
            for name, why in training.left_out.items()
            if normalise(name) != label
        ]

    @property
    def threshold(self) -> float:
        return self.program.threshold

    @property
    def cutoff_rule(self) -> str:
        if leaves_alerts_to_limits(self.rule, self.training):
            moved = ", moved to honour the labels" if len(self.labels) else ""
            return f"the limits of the series{moved}"
        return self.rule.describe(has_labels=bool(len(self.labels)))

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.program.schema.inputs]

    @cached_property
    def sample_scores(self) -> Floats:
        """The scores of the training rows that the model keeps."""
        return self.program.overridden(self.training.scores(self.program), self.training.sample)

    @cached_property
    def origin(self) -> Origin:
        anomalies = int(self.labels.anomalous.sum())
        return Origin(
            # Lessons cite labels by number, and the order of labelling must not change the id.
            model_id=digest(replace(self.program, lessons=())),
            detector=self.training.options.detector,
            data_hash=self.training.data_hash,
            labels_hash=digest(np.sort(self.labels.ids)),
            normal_labels=len(self.labels) - anomalies,
            anomaly_labels=anomalies,
            cutoff_rule=self.cutoff_rule,
        )

    @property
    def completed_labels(self) -> Labels:
        """The labels, with stand-ins for the cells of any column that is newer than they are."""
        return self.training.completed(self.labels)

    def unheeded(self) -> Ints:
        """The positions in `labels` of rows that do not get the verdict that they were given."""
        # An override may read a context column.
        labels = self.completed_labels
        rows = replace(labels.rows, texts=labels.context.texts | labels.rows.texts)
        alerts = self.program.score_rows(rows) > self.threshold
        return np.flatnonzero(alerts != self.labels.anomalous)

    def taught(self, rows: Rows) -> Bools:
        """Which rows have the same values as a labelled one."""
        inputs = self.training.schema.kept_inputs
        return np.isin(fingerprints(rows, inputs), fingerprints(self.labels.rows, inputs))

    def open_rows(
        self, data: Any, reading: Reading, label: str | None = None, anomaly: Sequence[str] = ()
    ) -> Table:
        """The rows that the model judges. Raw events go through its recipe, `label` included."""
        anomaly = anomaly or self._anomaly_values(label or "")
        inputs = self.program.schema.inputs
        return open_rows(data, reading, self.program.recipe, inputs, label, anomaly)

    def _anomaly_values(self, label: str) -> Sequence[str]:
        options = self.training.options
        return options.anomaly if normalise(label) == normalise(options.label or "") else ()

    def read_labels(self, table: Table, labels: Any, anomaly: Sequence[str] = ()) -> Floats:
        """1, 0 or NaN for each row of `table`, from a column's name or a sequence."""
        if isinstance(labels, str):
            verdicts = column_verdicts(table, labels, anomaly or self._anomaly_values(labels))
            require(not anomaly or 1 in verdicts, no_row_is(anomaly))
            return verdicts
        verdicts, rows = read_verdicts(labels, anomaly), sum(map(len, table.batches()))
        require(len(verdicts) == rows, f"there are {len(verdicts):,} labels for {rows:,} rows")
        return verdicts
