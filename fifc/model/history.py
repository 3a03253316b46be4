"""What people have told a model, and each change to that, with enough to take it back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fifc.arrays import Bools, Ints
from fifc.errors import require
from fifc.labels.provenance import Signature
from fifc.labels.store import Labels
from fifc.scoring.cutoff import Rule
from fifc.scoring.overrides import Stated
from fifc.table.column import Column
from fifc.wording import safe

_PRIVATE = "(a condition on an ignored column)"
_TRAINED = "trained the model again"


@dataclass(frozen=True)
class Change:
    """One command or answer. Changes are numbered from 1, and each label holds its change's number.

    `condition` stands apart from `action`, because it may quote a cell of an ignored column.
    """

    signature: Signature
    action: str
    condition: str = ""
    added: int = 0
    removed: Labels | None = None
    removed_from: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    earlier_rule: Rule | None = None
    earlier_overrides: tuple[Stated, ...] | None = None
    undoes: int = 0
    # Why it can no longer be taken back, if that is so.
    obstacle: str = ""

    def __post_init__(self) -> None:
        # A file's name or a command line may hold bytes that are not text.
        object.__setattr__(self, "action", safe(self.action))
        object.__setattr__(self, "condition", safe(self.condition))
        removed = len(self.removed or ())
        require(self.obstacle or self.removed_from.shape == (removed,), "the history is damaged")

    def __str__(self) -> str:
        return f"{self.action} where {self.condition}" if self.condition else self.action

    def require_undoable(self) -> None:
        require(
            not self.obstacle,
            f"the change in which {self.signature.by} {self} cannot be taken back, because "
            f"{self.obstacle}. Undo again to take back the one before it",
        )


@dataclass(frozen=True)
class Feedback:
    """The labels, the cut-off rule and the overrides, and the history of all three."""

    labels: Labels
    rule: Rule
    overrides: tuple[Stated, ...] = ()
    history: tuple[Change, ...] = ()

    def relabelled(self, change: Change, dropped: Bools, added: Labels | None = None) -> "Feedback":
        labels, number = self.labels.take(~dropped), len(self.history) + 1
        if added:
            labels = labels.followed_by(added.given_as(added.given.in_change(number)))
        removed = self.labels.take(dropped) if dropped.any() else None
        change = replace(
            change, added=len(added or ()), removed=removed, removed_from=np.flatnonzero(dropped)
        )
        return replace(self, labels=labels, history=(*self.history, change))

    def with_rule(self, signature: Signature, rule: Rule) -> "Feedback":
        # A rule may hold millions of cells, so the history keeps only the last one that holds any.
        history = [
            replace(each, earlier_rule=None, obstacle="the rows of the earlier rule were not kept")
            if each.earlier_rule and each.earlier_rule.calibration_rows
            else each
            for each in self.history
        ]
        change = Change(signature, f"set the cut-off to {rule}", earlier_rule=self.rule)
        return replace(self, rule=rule, history=(*history, change))

    def with_overrides(self, change: Change, overrides: Sequence[Stated]) -> "Feedback":
        change = replace(change, earlier_overrides=self.overrides)
        return replace(self, overrides=tuple(overrides), history=(*self.history, change))

    def with_training(self) -> "Feedback":
        """Note a training, so that undo does not take back an earlier change in its place."""
        last = self.last_in_force()
        if not last or self.history[last - 1].action == _TRAINED:
            return self
        change = Change(Signature(), _TRAINED, obstacle="the earlier model was not kept")
        return replace(self, history=(*self.history, change))

    def last_in_force(self) -> int:
        """The number of the latest change that has not been taken back, or 0."""
        return max((number for number, _ in self._in_force()), default=0)

    def is_in_force(self, number: int, change: Change) -> bool:
        """Whether `change` is still in the history under that number, and has not been undone."""
        in_force = [(n, each.signature, each.action) for n, each in self._in_force()]
        return (number, change.signature, change.action) in in_force

    def _in_force(self) -> list[tuple[int, Change]]:
        undone = {change.undoes for change in self.history}
        numbered = enumerate(self.history, 1)
        return [(n, each) for n, each in numbered if not each.undoes and n not in undone]

    def undone(self, number: int, signature: Signature, inputs: Sequence[Column]) -> "Feedback":
        """Take back one change, or pass over it if it has an obstacle. Later changes stay."""
        require(0 < number <= len(self.history), "there is nothing to undo")
        change = self.history[number - 1]
        action = "passed over" if change.obstacle else "undid"
        undoing = Change(signature, f"{action} change {number}", undoes=number)
        noted = replace(self, history=(*self.history, undoing))
        if change.obstacle:
            return noted
        if change.earlier_rule:
            is_latest = not any(each.earlier_rule for n, each in self._in_force() if n > number)
            return replace(noted, rule=change.earlier_rule) if is_latest else noted
        if change.earlier_overrides is not None:
            return replace(noted, overrides=change.earlier_overrides)
        undone = self.relabelled(undoing, self.labels.given.change == number)
        if not change.removed:
            return undone
        kept = undone.labels
        back = ~change.removed.among(kept.take(kept.given.change > number), inputs)
        labels = _put_back(kept, change.removed.take(back), change.removed_from[back])
        undoing = replace(undone.history[-1], added=int(back.sum()))
        return replace(self, labels=labels, history=(*self.history, undoing))

    def without(self, ignored: Sequence[str], inputs: Sequence[Column]) -> "Feedback":
        """The same feedback, with no cell of the `ignored` columns but in its own overrides."""
        if not ignored:
            return self

        def cleaned_rule(rule: Rule) -> Rule:
            rows = rule.calibration_rows
            return replace(rule, calibration_rows=rows and rows.without(ignored, inputs))

        def is_private(condition: str) -> bool:
            return any(_words(name) in _words(condition) for name in ignored)

        def cleaned(change: Change) -> Change:
            if is_private(change.condition):
                change = replace(change, condition=_PRIVATE)
            earlier = change.earlier_overrides or ()
            kept = [each for each in earlier if each in self.overrides or not is_private(each[1])]
            if len(kept) < len(earlier):
                change = replace(change, earlier_overrides=tuple(kept))
                if change.condition == _PRIVATE:
                    change = replace(change, obstacle="a removed override of that kind is not kept")
            return replace(
                change,
                removed=change.removed and change.removed.without(ignored, inputs),
                earlier_rule=change.earlier_rule and cleaned_rule(change.earlier_rule),
            )

        labels, history = self.labels.without(ignored, inputs), tuple(map(cleaned, self.history))
        return replace(self, labels=labels, rule=cleaned_rule(self.rule), history=history)


def _words(text: str) -> str:
    """Only the words, each with a space after and before it, however they were quoted."""
    return " ".join(["", *re.findall(r"\w+", safe(text).lower()), ""])


def _put_back(kept: Labels, removed: Labels, positions: Ints) -> Labels:
    """The `removed` labels go back to their old `positions`, so that labels keep their numbers."""
    places = np.minimum(positions - np.arange(len(positions)), len(kept))
    order = np.insert(np.arange(len(kept)), places, len(kept) + np.arange(len(removed)))
    return kept.followed_by(removed).take(order)
