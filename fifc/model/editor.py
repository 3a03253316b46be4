"""The one place where a model's state changes, and where it is saved."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fifc.arrays import Ints
from fifc.errors import require
from fifc.labels.store import Labels
from fifc.model import modelfile
from fifc.model.state import State
from fifc.model.trainer import Trainer
from fifc.model.training import train_with
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Training
from fifc.table.files.atomic import PathLike


class Editor:
    """Holds a model's current state. `notes` are what training had to say about the data."""

    def __init__(
        self, state: State, trainer: Trainer | None = None, notes: Sequence[str] = ()
    ) -> None:
        self._state, self._trainer, self.notes = state, trainer, list(notes)
        # A save may replace or remove only those labels in a file that this model has held.
        self._known_labels = set(state.labels.ids.tolist())
        # In a file that it has saved before, any label that it did not put there has come since.
        self._saved_labels: dict[str, set[int]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_trainer": None}

    @property
    def state(self) -> State:
        return self._state

    def add_labels(self, labels: Labels) -> None:
        self._learn(self.state.labels.plus(labels, self.state.program.schema.inputs))

    def forget(self, which: Sequence[int] | Ints) -> None:
        labels = self.state.labels
        positions = np.arange(len(labels))
        require(np.isin(which, positions).all(), f"there are only {len(labels):,} labels")
        self._learn(labels.take(~np.isin(positions, which)))

    def set_rule(self, rule: Rule) -> None:
        self._state = self._trainer_for(self.state.training).teach(self.state.labels, rule)

    def restore(self, state: State) -> None:
        """Take on another state of the same training set, such as an earlier one, as it is."""
        self._state = state

    def retrain(self, data: Any, labels: Any, options: dict[str, Any]) -> "Editor":
        editor = Editor(*train_with(data, labels, options, self.state))
        editor._known_labels |= self._known_labels
        editor._saved_labels |= self._saved_labels
        return editor

    def save(self, path: PathLike, *, fresh: bool = False) -> Path | None:
        file, held = os.path.realpath(path), set(self.state.labels.ids.tolist())
        known = held | self._saved_labels.get(file, self._known_labels)
        backup = modelfile.write(self.state, path, known, fresh)
        self._saved_labels[file] = held
        return backup

    def _learn(self, labels: Labels) -> None:
        training = self.state.training
        # The option --no-tune was about retraining. Labels given since then are meant to count.
        if not training.options.tune:
            training = replace(training, options=replace(training.options, tune=True))
        self._state = self._trainer_for(training).teach(labels, self.state.rule)
        self._known_labels.update(labels.ids.tolist())

    def _trainer_for(self, training: Training) -> Trainer:
        if self._trainer is None or self._trainer.training is not training:
            self._trainer = Trainer(training, self.state.program.scorer)
        return self._trainer
