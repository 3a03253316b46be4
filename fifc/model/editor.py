"""The one place where a model's state changes, and where it is saved."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fifc.arrays import Bools, Ints
from fifc.errors import require
from fifc.labels.merge import Merge, merge
from fifc.labels.provenance import Provenance, Signature
from fifc.labels.store import Labels
from fifc.model import modelfile
from fifc.model.history import Change, Feedback
from fifc.model.privacy import withholding
from fifc.model.state import State
from fifc.model.trainer import Trainer
from fifc.model.training import train_with
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Training
from fifc.table.files.atomic import PathLike
from fifc.wording import counted


class Editor:
    """Holds a model's current state. `notes` are what training had to say about the data.

    Each change is written to the history, as `action` and under the `signature` of who made it.
    """

    def __init__(
        self, state: State, trainer: Trainer | None = None, notes: Sequence[str] = ()
    ) -> None:
        self._state, self._trainer, self.notes = state, trainer, list(notes)
        # Of the labels and overrides in a file, a save may drop only those this model has held.
        self._known_labels = state.ids_to_keep
        # In a file that it has saved before, any label that it did not put there has come since.
        self._saved_labels: dict[str, set[object]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_trainer": None}

    @property
    def state(self) -> State:
        return self._state

    def add_labels(
        self,
        labels: Labels,
        signature: Signature | None = None,
        action: str = "",
        *,
        condition: str = "",
        bulk: bool = False,
        overrule: bool = False,
    ) -> Bools:
        """Learn from `labels`, which replace older labels of the same rows.

        A `bulk` call leaves single verdicts alone, and replaces the opposite ones only if it may
        `overrule`. The result says which of the rows keep an opposite single verdict.
        """
        signature, inputs = signature or Signature(), self.state.training.schema.kept_inputs
        old, new, spared = self.state.labels, self._storable(labels), np.zeros(len(labels), bool)
        if bulk:
            single = old.take(old.given.single)
            spared = spared if overrule else new.opposing(single, inputs)
            new = new.take(~spared & ~new.agreeing(single, inputs))
        new = new.given_as(Provenance.signed(signature, len(new), single=not bulk))
        action = action or f"labelled {counted(len(new), 'row')}"
        self._add(new, Change(signature, action, condition))
        return spared

    def import_labels(
        self, labels: Labels, signature: Signature, action: str, *, overrule: bool
    ) -> Merge:
        """Add the labels of rows that have none, each under the name of who gave it."""
        inputs = self.state.training.schema.kept_inputs
        merged = merge(self.state.labels, self._storable(labels), inputs, overrule=overrule)
        self._add(merged.taken, Change(signature, action))
        return merged

    def forget(
        self,
        which: Sequence[int] | Ints,
        signature: Signature | None = None,
        action: str = "",
        condition: str = "",
    ) -> None:
        positions = np.arange(len(self.state.labels))
        require(np.isin(which, positions).all(), f"there are only {len(positions):,} labels")
        if (dropped := np.isin(positions, which)).any():
            action = action or f"removed {counted(dropped.sum(), 'label')}"
            change = Change(signature or Signature(), action, condition)
            self._adopt(self.state.feedback.relabelled(change, dropped))

    def set_rule(self, rule: Rule, signature: Signature | None = None) -> None:
        self._adopt(self.state.feedback.with_rule(signature or Signature(), rule))

    def override(
        self,
        always: Sequence[str],
        never: Sequence[str],
        remove: Sequence[int],
        signature: Signature | None = None,
    ) -> None:
        """Remove the overrides with these numbers, which count from 1, and add the others."""
        feedback = self.state.feedback
        numbered = dict(enumerate(feedback.overrides, 1))
        require(numbered.keys() >= set(remove), f"there are only {len(numbered)} overrides")
        kept = [each for number, each in numbered.items() if number not in remove]
        stated = [*((True, c.strip()) for c in always), *((False, c.strip()) for c in never)]
        added = [each for each in dict.fromkeys(stated) if each not in kept]
        actions = [f"removed override {number}" for number in sorted(set(remove))]
        for number, (is_always, _) in enumerate(added, len(kept) + 1):
            actions.append(f"added override {number} ({'always' if is_always else 'never'})")
        if actions:
            conditions = "; ".join(text for _, text in [*(numbered[n] for n in remove), *added])
            change = Change(signature or Signature(), " and ".join(actions), conditions)
            self._adopt(feedback.with_overrides(change, [*kept, *added]))

    def with_rule(self, rule: Rule) -> State:
        """The state that `set_rule` would lead to."""
        return self._following(replace(self.state.feedback, rule=rule))

    def undo(self, number: int = 0, signature: Signature | None = None) -> tuple[int, Change]:
        """Take back that change, or the latest that is still in force, and say which it was.

        A change with an obstacle is only passed over, so that the next call goes further back.
        """
        feedback, inputs = self.state.feedback, self.state.training.schema.kept_inputs
        number = number or feedback.last_in_force()
        self._adopt(feedback.undone(number, signature or Signature(), inputs))
        return number, feedback.history[number - 1]

    def restore(self, state: State) -> None:
        """Take on another state of the same training set, such as an earlier one, as it is."""
        self._state = state

    def retrain(self, data: Any, labels: Any, options: dict[str, Any]) -> "Editor":
        editor = Editor(*train_with(data, labels, options, self.state))
        editor._known_labels |= self._known_labels
        editor._saved_labels |= self._saved_labels
        return editor

    def save(self, path: PathLike, *, fresh: bool = False) -> Path | None:
        file, held = os.path.realpath(path), self.state.ids_to_keep
        known = held | self._saved_labels.get(file, self._known_labels)
        backup = modelfile.write(self.state, path, known, fresh)
        self._saved_labels[file] = held
        return backup

    def _storable(self, labels: Labels) -> Labels:
        """With the columns that the detector reads as its inputs, and without ignored cells."""
        inputs = self.state.training.schema.kept_inputs
        if not labels.has_just(inputs):
            labels = labels.retyped(inputs, self.state.program.schema.inputs)
        return labels.without(self.state.ignored, inputs)

    def _add(self, new: Labels, change: Change) -> None:
        if len(new):
            replaced = self.state.labels.among(new, self.state.training.schema.kept_inputs)
            self._adopt(self.state.feedback.relabelled(change, replaced, new))

    def _adopt(self, feedback: Feedback) -> None:
        self._state = self._following(feedback)
        self._known_labels.update(self._state.ids_to_keep)

    def _following(self, feedback: Feedback) -> State:
        state, training = self.state, self.state.training
        has_new_labels, has_new_rule = (
            feedback.labels is not state.labels,
            feedback.rule is not state.rule,
        )
        if has_new_labels:
            training = withholding(training, state.ignored)
        feedback = feedback.without(state.ignored, training.schema.kept_inputs)
        # --no-tune applies to the labels that retraining carried over, not to later ones.
        if has_new_labels and not training.options.tune:
            training = replace(training, options=replace(training.options, tune=True))
        if has_new_labels:
            state = self._trainer_for(training).teach(feedback.labels, feedback.rule)
        else:
            # The labels of a format 1 file stay whole, with their ignored cells, until they change.
            feedback = replace(feedback, labels=state.labels)
            if has_new_rule:
                state = self._trainer_for(training).with_rule(state, feedback.rule)
        return state.with_feedback(feedback, self.state.ignored)

    def _trainer_for(self, training: Training) -> Trainer:
        if self._trainer is None or self._trainer.training is not training:
            self._trainer = Trainer(training, self.state.program.scorer)
        return self._trainer
