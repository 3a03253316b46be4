"""The library: train a model, teach it, score with it, save it and export it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.detectors.recommenders import recommend
from fifc.errors import require
from fifc.labels.store import Labels
from fifc.model import modelfile
from fifc.model.editor import Editor
from fifc.model.state import State
from fifc.model.training import train_with
from fifc.options import Reading
from fifc.scoring.cutoff import Rule
from fifc.scoring.program import Program
from fifc.scoring.reasons import Explanation, explain
from fifc.table.files.atomic import PathLike
from fifc.table.rows import stack
from fifc.table.source import Table, open_table

if TYPE_CHECKING:
    from fifc.compiler.export import Exported


class Model:
    """A trained detector with its labels and cut-off. `train` and `load` make one.

    `rows` is a path, a 2-D array, a data frame, a mapping of columns or a list of records.
    `reading` overrides the guesses about a file, as in `separator=";"`.
    """

    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def __repr__(self) -> str:
        detector, columns = self._state.training.options.detector, len(self.features)
        return f"<fifc.Model: {detector}, {columns} columns, {len(self.labels)} labels>"

    @property
    def notes(self) -> list[str]:
        """What training guessed about the data, or passed over."""
        return self._editor.notes

    @property
    def labels(self) -> Labels:
        return self._state.labels

    @property
    def features(self) -> list[str]:
        """The columns that a row must have, in the order that an array must have them."""
        return self._state.features

    @property
    def threshold(self) -> float:
        return self._state.threshold

    def score(self, rows: Any, **reading: Any) -> Floats:
        """A score for each row. Higher is more anomalous."""
        parts = self._open(rows, reading).rows(self._program.schema.inputs)
        return np.concatenate([np.empty(0), *map(self._program.score_rows, parts)])

    def is_anomaly(self, rows: Any, **reading: Any) -> Bools:
        return self.score(rows, **reading) > self.threshold

    def explain(self, rows: Any, **reading: Any) -> list[Explanation]:
        """For each row, the columns that made it odd, with their values and usual ranges."""
        parts = self._open(rows, reading).rows(self._program.schema.inputs)
        return [each for part in parts for each in explain(self._program, part)]

    def expect(self, rows: Any, **reading: Any) -> Floats:
        """For a collaborative or content model: the value expected of each row's user and item."""
        parts = self._open(rows, reading).rows(recommend.pair_columns(self._program))
        return np.concatenate([np.empty(0), *(recommend.expect(self._program, p) for p in parts)])

    def recommend(self, user: Any, top: int = 10) -> list[tuple[str, float]]:
        """The items that `user` has no row for and should value most, with the expected values."""
        return recommend.recommend(self._program, user, top)

    def teach(self, rows: Any, labels: Any, **reading: Any) -> None:
        """Add labels and learn from all of them. A new label replaces the same row's old one.

        `labels` is a column's name, or one verdict a row: 1, True or "anomaly"; 0, False or
        "normal"; None or NaN for a row to pass over.
        """
        table, inputs = self._open(rows, reading), self._program.schema.inputs
        verdicts = self._state.read_labels(table, labels)
        known = np.flatnonzero(~np.isnan(verdicts))
        left_out = [table.find(labels)] if isinstance(labels, str) else []
        if parts := [batch.snapshot(inputs, left_out) for batch in table.pick(known)]:
            self._editor.add_labels(Labels.of(stack(parts), verdicts[known] == 1, inputs))

    def forget(self, which: Sequence[int] | Ints) -> None:
        """Remove the labels at these positions in `labels`, and learn from the rest."""
        self._editor.forget(which)

    def unheeded(self) -> Ints:
        """The positions in `labels` of rows that do not get the verdict that they were given."""
        return self._state.unheeded()

    def set_rule(self, rule: Rule) -> None:
        """Choose the cut-off by `rule`, now and after every later change."""
        require(isinstance(rule, Rule), 'a rule is written as fifc.Rule("share", 0.005)')
        self._editor.set_rule(rule)

    def retrain(self, data: Any, labels: Any = None, **options: Any) -> "Model":
        """A new model of `data`, with this one's options, labels, evaluator and cut-off rule."""
        return Model(self._editor.retrain(data, labels, options))

    def save(self, path: PathLike, *, fresh: bool = False) -> Path | None:
        """Write the model file. This refuses if the file there holds labels that would be lost.

        With `fresh`, that file is kept as a numbered backup instead, whose path is returned.
        """
        return self._editor.save(path, fresh=fresh)

    def export(
        self, target: str = "cython", out: PathLike = "generated", name: str = "scorer", **how: Any
    ) -> "Exported":
        """Write the scorer's source into the folder `out` and, for `cython`, build and check it."""
        from fifc.compiler.export import export

        return export(self._program, self._state.origin, target, out, name, **how)

    def _open(self, rows: Any, overrides: dict[str, Any]) -> Table:
        reading = Reading.of(overrides) if overrides else Reading()
        return open_table(rows, reading, self._program.schema.inputs)

    @property
    def _state(self) -> State:
        return self._editor.state

    @property
    def _program(self) -> Program:
        return self._state.program


def train(data: Any, labels: Any = None, **options: Any) -> Model:
    """Learn what is odd in `data`. Options have the names that `fifc train` gives them.

    `labels` is a column's name, or a sequence in which None or NaN means unknown.
    """
    return Model(Editor(*train_with(data, labels, options)))


def load(path: PathLike) -> Model:
    return Model(Editor(modelfile.read(path)))


def editor_of(model: Model) -> Editor:
    """For the other parts of fifc. Users have the methods of `Model`."""
    return model._editor
