"""Everything that a model knows, and what can be read from it without changing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.labels.store import Labels, fingerprints
from fifc.model.format import digest
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import EvaluatorWeights, Training
from fifc.scoring.program import Origin, Program
from fifc.table.rows import Rows
from fifc.table.schema import normalise
from fifc.table.source import Table
from fifc.table.verdicts import column_verdicts, no_row_is, read_verdicts


@dataclass(frozen=True)
class State:
    """What a model file holds. `program` and `evaluator_weights` follow from the rest."""

    training: Training
    labels: Labels
    rule: Rule
    program: Program
    evaluator_weights: EvaluatorWeights

    @property
    def threshold(self) -> float:
        return self.program.threshold

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.program.schema.inputs]

    @cached_property
    def sample_scores(self) -> Floats:
        """The scores of the training rows that the model keeps."""
        return self.training.scores(self.program)

    @cached_property
    def origin(self) -> Origin:
        anomalies = int(self.labels.anomalous.sum())
        return Origin(
            model_id=digest(self.program),
            detector=self.training.options.detector,
            data_hash=self.training.data_hash,
            labels_hash=digest(np.sort(self.labels.ids)),
            normal_labels=len(self.labels) - anomalies,
            anomaly_labels=anomalies,
            cutoff_rule=str(self.rule),
        )

    def unheeded(self) -> Ints:
        """The positions in `labels` of rows that do not get the verdict that they were given."""
        alerts = self.program.score_rows(self.labels.rows) > self.threshold
        return np.flatnonzero(alerts != self.labels.anomalous)

    def taught(self, rows: Rows) -> Bools:
        """Which rows have the same values as a labelled one."""
        inputs = self.program.schema.inputs
        return np.isin(fingerprints(rows, inputs), fingerprints(self.labels.rows, inputs))

    def read_labels(self, table: Table, labels: Any, anomaly: Sequence[str] = ()) -> Floats:
        """1, 0 or NaN for each row of `table`, from a column's name or a sequence."""
        if isinstance(labels, str):
            options = self.training.options
            is_label_column = normalise(labels) == normalise(options.label or "")
            as_trained = options.anomaly if is_label_column else ()
            verdicts = column_verdicts(table, labels, anomaly or as_trained)
            require(not anomaly or 1 in verdicts, no_row_is(anomaly))
            return verdicts
        verdicts, rows = read_verdicts(labels, anomaly), sum(map(len, table.batches()))
        require(len(verdicts) == rows, f"there are {len(verdicts):,} labels for {rows:,} rows")
        return verdicts
