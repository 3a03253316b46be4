"""The library: train a model, teach it, score with it, save it and export it."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.detectors.recommenders import recommend
from fifc.errors import FifcWarning, require
from fifc.events.rows import warning_of_losses
from fifc.labels.provenance import Signature
from fifc.labels.store import VERDICTS, Labels
from fifc.model import modelfile
from fifc.model.candidates import suggest
from fifc.model.editor import Editor
from fifc.model.state import State
from fifc.model.summary import Summary, left_out_notes
from fifc.model.training import train_with
from fifc.options import Reading
from fifc.scoring.cutoff import Rule
from fifc.scoring.program import Program
from fifc.scoring.reasons import Explanation, explain
from fifc.table.files.atomic import PathLike
from fifc.table.rows import stack
from fifc.table.source import Table
from fifc.table.unicode import normalise
from fifc.wording import numbered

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
        return str(Summary.of(self._state))

    def _repr_html_(self) -> str:
        from fifc.model.pages import render

        return render("model", summary=Summary.of(self._state))

    @property
    def notes(self) -> list[str]:
        """What training guessed about the data, or passed over."""
        return [*left_out_notes(self._state), *self._editor.notes]

    @property
    def labels(self) -> Labels:
        return self._state.labels

    @property
    def overrides(self) -> list[str]:
        """Each override as a sentence. Their numbers count from 1."""
        return list(map(str, self._program.overrides))

    @property
    def features(self) -> list[str]:
        """The columns that a row must have, in the order that an array must have them."""
        return self._state.features

    @property
    def threshold(self) -> float:
        return self._state.threshold

    def score(self, rows: Any, **reading: Any) -> Floats:
        """A score for each row. Higher is more anomalous."""
        table = self._open(rows, reading)
        scores = list(map(self._program.score_rows, table.rows(self._program.schema.inputs)))
        for note in table.notes:
            if note.startswith("Passed over"):  # The scores no longer line up with the file's rows.
                _warn(note)
        return np.concatenate([np.empty(0), *scores])

    def is_anomaly(self, rows: Any, **reading: Any) -> Bools:
        return self.score(rows, **reading) > self.threshold

    def explain(self, rows: Any, **reading: Any) -> list[Explanation]:
        """For each row, the columns that made it odd, with their values and usual ranges."""
        parts = self._open(rows, reading).rows(self._program.schema.inputs)
        return [each for part in parts for each in explain(self._program, part)]

    def annotate(self, rows: Any, **reading: Any) -> Any:
        """The rows, in their own kind of frame, with a score, a verdict and each alert's reason.

        A model that sums events up gives its own rows, as a polars frame.
        """
        from fifc.model.frames import annotated

        return annotated(rows, self._open(rows, reading), self._program)

    def expect(self, rows: Any, **reading: Any) -> Floats:
        """For a collaborative or content model: the value expected of each row's user and item."""
        parts = self._open(rows, reading).rows(recommend.pair_columns(self._program))
        return np.concatenate([np.empty(0), *(recommend.expect(self._program, p) for p in parts)])

    def recommend(self, user: Any, top: int = 10) -> list[tuple[str, float]]:
        """The items that `user` has no row for and should value most, with the expected values."""
        return recommend.recommend(self._program, user, top)

    def suggest(self, rows: Any, n: int = 5, **reading: Any) -> Ints:
        """The positions of the `n` unlabelled rows that are most worth labelling, the best first.

        A row counts as labelled if it has the values of one that is. The model does not change.
        """
        require(isinstance(n, int | np.integer) and n >= 0, "n must be a whole number from 0 up")
        return suggest(self._state, self._open(rows, reading), int(n))

    def teach(
        self,
        rows: Any,
        labels: Any,
        *,
        by: str | None = None,
        note: str | None = None,
        overrule: bool = False,
        **reading: Any,
    ) -> None:
        """Add labels and learn from all of them. A new label replaces the same row's old one.

        `labels` is a column's name, or one verdict a row: 1, True or "anomaly"; 0, False or
        "normal"; None or NaN for a row to pass over. It may also be one verdict for all the rows,
        which leaves alone those that were labelled one by one, unless it may `overrule` them.
        """
        inputs = self._state.training.schema.inputs
        table = self._open(rows, reading, labels if isinstance(labels, str) else None)
        is_column = isinstance(labels, str) and bool(
            table.matches(labels) or normalise(labels) not in VERDICTS
        )
        is_for_all = not is_column and np.isscalar(labels)
        if is_for_all:
            labels = [labels] * sum(map(len, table.batches()))
        verdicts = self._state.read_labels(table, labels)
        known = np.flatnonzero(~np.isnan(verdicts))
        left_out = [table.find(labels)] if is_column else []
        if parts := [batch.snapshot(inputs, left_out) for batch in table.pick(known)]:
            new = Labels.of(stack(parts), verdicts[known] == 1, inputs)
            spared = self._editor.add_labels(
                new, Signature(by, note), bulk=is_for_all and len(new) > 1, overrule=overrule
            )
            if spared.any():
                where = numbered("position", known[spared])
                _warn(f"Kept the opposite single verdicts at {where}; overrule=True changes them.")

    def override(
        self,
        *,
        always: str | Sequence[str] = (),
        never: str | Sequence[str] = (),
        remove: int | Sequence[int] = (),
        by: str | None = None,
        note: str | None = None,
    ) -> None:
        """State conditions under which a row is always or never an alert, or remove some."""
        before = self.features
        self._editor.override(
            [always] if isinstance(always, str) else always,
            [never] if isinstance(never, str) else never,
            [remove] if isinstance(remove, int | np.integer) else remove,
            Signature(by, note),
        )
        if added := [repr(name) for name in self.features if name not in before]:
            _warn(f"Rows to score, here and in exported scorers, now need {', '.join(added)} too.")

    def undo(self) -> None:
        """Take back the last change to the labels, the cut-off rule or the overrides."""
        _, change = self._editor.undo()
        change.require_undoable()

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
        model = Model(self._editor.retrain(data, labels, options))
        for note in left_out_notes(model._state, but=self._state.training.left_out):
            _warn(note)
        return model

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
        from fifc.model.overview import origin_with_overview

        return export(self._program, origin_with_overview(self._state), target, out, name, **how)

    def _open(self, rows: Any, overrides: dict[str, Any], label: str | None = None) -> Table:
        reading = Reading.of(overrides) if overrides else Reading()
        table = self._state.open_rows(rows, reading, label)
        return warning_of_losses(table) if self._program.recipe.windows else table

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
    model = Model(Editor(*train_with(data, labels, options)))
    for note in left_out_notes(model._state):
        _warn(note)
    return model


def _warn(message: str) -> None:
    warnings.warn(message, FifcWarning, stacklevel=3)


def load(path: PathLike) -> Model:
    return Model(Editor(modelfile.read(path)))


def editor_of(model: Model) -> Editor:
    """For the other parts of fifc. Users have the methods of `Model`."""
    return model._editor
