"""The library: train a model, teach it, score with it, save it and export it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fifc import modelfile
from fifc.arrays import Bools, Floats, Ints
from fifc.cutoff import Rule
from fifc.detectors import recommend
from fifc.errors import require
from fifc.explain import Explanation, explain
from fifc.feedback.labels import Labels, fingerprints
from fifc.files import PathLike
from fifc.options import Reading
from fifc.pipeline import train_with
from fifc.program import Origin, Program
from fifc.state import State, Tutor, sample_scores
from fifc.table.rows import Rows, stack
from fifc.table.schema import fold
from fifc.table.source import Table, open_table
from fifc.table.verdicts import column_verdicts, no_row_is, read_verdicts
from fifc.training import Training

if TYPE_CHECKING:
    from fifc.compiler.export import Exported


class Model:
    """A trained detector with its labels and cut-off. `train` and `load` make one.

    `rows` is a path, a 2-D array, a data frame, a mapping of columns or a list of records.
    `reading` overrides the guesses about a file, as in `separator=";"`.
    """

    def __init__(self, state: State, tutor: Tutor | None = None, notes: Sequence[str] = ()) -> None:
        self.state = state
        self.notes = list(notes)  # what training had to say about the data
        self._tutor = tutor
        # Only labels that this model has held are its to replace or remove in a file.
        self._known_labels = set(state.labels.ids.tolist())
        # In a file that it has saved, only those that it put there: any other has come since.
        self._saved_labels: dict[str, set[int]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tutor": None}

    def __repr__(self) -> str:
        detector, columns = self.training.options.detector, len(self.features)
        return f"<fifc.Model: {detector}, {columns} columns, {len(self.labels)} labels>"

    @property
    def program(self) -> Program:
        return self.state.program

    @property
    def training(self) -> Training:
        return self.state.training

    @property
    def labels(self) -> Labels:
        return self.state.labels

    @property
    def features(self) -> list[str]:
        """The columns that a row must have, in the order that an array must have them."""
        return [column.name for column in self.program.schema.inputs]

    @property
    def threshold(self) -> float:
        return self.program.threshold

    @property
    def sample_scores(self) -> Floats:
        """The scores of the training rows that the model keeps."""
        return sample_scores(self.training, self.program)

    @property
    def origin(self) -> Origin:
        anomalies = int(self.labels.anomalous.sum())
        return Origin(
            model_id=modelfile.digest(self.program),
            detector=self.training.options.detector,
            data_hash=self.training.data_hash,
            labels_hash=modelfile.digest(np.sort(self.labels.ids)),
            normal_labels=len(self.labels) - anomalies,
            anomaly_labels=anomalies,
            cutoff_rule=str(self.state.rule),
        )

    def score(self, rows: Any, **reading: Any) -> Floats:
        """A score for each row. Higher is more anomalous."""
        parts = self._open(rows, reading).rows(self.program.schema.inputs)
        return np.concatenate([np.empty(0), *map(self.program.score_rows, parts)])

    def is_anomaly(self, rows: Any, **reading: Any) -> Bools:
        return self.score(rows, **reading) > self.threshold

    def explain(self, rows: Any, **reading: Any) -> list[Explanation]:
        """For each row, the columns that made it odd, with their values and usual ranges."""
        parts = self._open(rows, reading).rows(self.program.schema.inputs)
        return [each for part in parts for each in explain(self.program, part)]

    def expect(self, rows: Any, **reading: Any) -> Floats:
        """For a collaborative or content model: the value expected of each row's user and item."""
        parts = self._open(rows, reading).rows(recommend.pair_columns(self.program))
        return np.concatenate([np.empty(0), *(recommend.expect(self.program, p) for p in parts)])

    def recommend(self, user: Any, top: int = 10) -> list[tuple[str, float]]:
        """The items that `user` has no row for and should value most, with the expected values."""
        return recommend.recommend(self.program, user, top)

    def teach(self, rows: Any, labels: Any, **reading: Any) -> None:
        """Add labels and learn from all of them. A new label replaces the same row's old one.

        `labels` is a column's name, or one verdict a row: 1, True or "anomaly"; 0, False or
        "normal"; None or NaN for a row to pass over.
        """
        table, inputs = self._open(rows, reading), self.program.schema.inputs
        verdicts = self.read_labels(table, labels)
        known = np.flatnonzero(~np.isnan(verdicts))
        left_out = [table.find(labels)] if isinstance(labels, str) else []
        if parts := [batch.snapshot(inputs, left_out) for batch in table.pick(known)]:
            self.add_labels(Labels.of(stack(parts), verdicts[known] == 1, inputs))

    def read_labels(self, table: Table, labels: Any, anomaly: Sequence[str] = ()) -> Floats:
        """1, 0 or NaN for each row of `table`, from a column's name or a sequence."""
        if isinstance(labels, str):
            options = self.training.options
            as_trained = options.anomaly if fold(labels) == fold(options.label or "") else ()
            verdicts = column_verdicts(table, labels, anomaly or as_trained)
            require(not anomaly or 1 in verdicts, no_row_is(anomaly))
            return verdicts
        verdicts, rows = read_verdicts(labels, anomaly), sum(map(len, table.batches()))
        require(len(verdicts) == rows, f"there are {len(verdicts):,} labels for {rows:,} rows")
        return verdicts

    def add_labels(self, labels: Labels) -> None:
        self._learn(self.labels.plus(labels, self.program.schema.inputs))

    def forget(self, which: Sequence[int] | Ints) -> None:
        """Remove the labels at these positions in `labels`, and learn from the rest."""
        positions = np.arange(len(self.labels))
        require(np.isin(which, positions).all(), f"there are only {len(self.labels):,} labels")
        self._learn(self.labels.take(~np.isin(positions, which)))

    def unheeded(self) -> Ints:
        """The positions in `labels` of rows that do not get the verdict that they were given."""
        alerts = self.program.score_rows(self.labels.rows) > self.threshold
        return np.flatnonzero(alerts != self.labels.anomalous)

    def taught(self, rows: Rows) -> Bools:
        """Which rows have the same values as a labelled one."""
        inputs = self.program.schema.inputs
        return np.isin(fingerprints(rows, inputs), fingerprints(self.labels.rows, inputs))

    def set_rule(self, rule: Rule) -> None:
        """Choose the cut-off by `rule`, now and after every later change."""
        require(isinstance(rule, Rule), 'a rule is written as fifc.Rule("share", 0.005)')
        self.state = self._tutor_for(self.training).teach(self.labels, rule)

    def retrain(self, data: Any, labels: Any = None, **options: Any) -> "Model":
        """A new model of `data`, with this one's options, labels, evaluator and cut-off rule."""
        model = Model(*train_with(data, labels, options, self.state))
        model._known_labels |= self._known_labels
        model._saved_labels |= self._saved_labels
        return model

    def save(self, path: PathLike, *, fresh: bool = False) -> Path | None:
        """Write the model file. This refuses if the file there holds labels that would be lost.

        With `fresh`, that file is kept as a numbered backup instead, whose path is returned.
        """
        file, held = os.path.realpath(path), set(self.labels.ids.tolist())
        known = held | self._saved_labels.get(file, self._known_labels)
        backup = modelfile.write(self.state, path, known, fresh)
        self._saved_labels[file] = held
        return backup

    def export(
        self, target: str = "cython", out: PathLike = "generated", name: str = "scorer", **how: Any
    ) -> "Exported":
        """Write the scorer's source into the folder `out` and, for `cython`, build and check it."""
        from fifc.compiler.export import export

        return export(self.program, self.origin, target, out, name, **how)

    def _open(self, rows: Any, overrides: dict[str, Any]) -> Table:
        reading = Reading.of(overrides) if overrides else Reading()
        return open_table(rows, reading, self.program.schema.inputs)

    def _learn(self, labels: Labels) -> None:
        training = self.training
        if not training.options.tune:  # that spoke of retraining; new labels are meant to count
            training = replace(training, options=replace(training.options, tune=True))
        self.state = self._tutor_for(training).teach(labels, self.state.rule)
        self._known_labels.update(labels.ids.tolist())

    def _tutor_for(self, training: Training) -> Tutor:
        if self._tutor is None or self._tutor.training is not training:
            self._tutor = Tutor(training, self.program.form)
        return self._tutor


def train(data: Any, labels: Any = None, **options: Any) -> Model:
    """Learn what is odd in `data`. Options have the names that `fifc train` gives them.

    `labels` is a column's name, or a sequence in which None or NaN means unknown.
    """
    return Model(*train_with(data, labels, options))


def load(path: PathLike) -> Model:
    return Model(modelfile.read(path))
