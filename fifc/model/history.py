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
from fifc.table.schema import Column
from fifc.wording import safe

_PRIVATE = "(a condition on an ignored column)"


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

    def with_rule(self, change: Change, rule: Rule) -> "Feedback":
        # A rule may hold millions of cells, so the history keeps only the last one that holds any.
        history = [
            replace(each, earlier_rule=None, obstacle="the rows of the earlier rule were not kept")
            if each.earlier_rule and each.earlier_rule.calibration_rows
            else each
            for each in self.history
        ]
        return replace(self, rule=rule, history=(*history, replace(change, earlier_rule=self.rule)))

    def with_overrides(self, change: Change, overrides: Sequence[Stated]) -> "Feedback":
        change = replace(change, earlier_overrides=self.overrides)
        return replace(self, overrides=tuple(overrides), history=(*self.history, change))

    def last_in_force(self) -> int:
        """The number of the latest change that has not been taken back, or 0."""
        undone = {change.undoes for change in self.history}
        numbered = enumerate(self.history, 1)
        return max((n for n, each in numbered if not each.undoes and n not in undone), default=0)

    def is_in_force(self, number: int, change: Change) -> bool:
        """Whether `change` is still in the history under that number, and has not been undone."""
        found = [(each.signature, each.action) for each in self.history[number - 1 : number]]
        is_undone = any(each.undoes == number for each in self.history)
        return found == [(change.signature, change.action)] and not is_undone

    def undone(self, number: int, signature: Signature, inputs: Sequence[Column]) -> "Feedback":
        """Take back one change. A row that has been labelled since keeps that later label."""
        require(0 < number <= len(self.history), "there is nothing to undo")
        change = self.history[number - 1]
        require(not change.obstacle, f"cannot undo change {number} ({change}): {change.obstacle}")
        undoing = Change(signature, f"undid change {number}", undoes=number)
        if change.earlier_rule:
            return replace(self, rule=change.earlier_rule, history=(*self.history, undoing))
        if change.earlier_overrides is not None:
            return self.with_overrides(undoing, change.earlier_overrides)
        undone = self.relabelled(undoing, self.labels.given.change == number)
        if not change.removed:
            return undone
        kept = undone.labels
        back = ~change.removed.among(kept.take(kept.given.change > number), inputs)
        labels = _put_back(kept, change.removed.take(back), change.removed_from[back])
        undoing = replace(undone.history[-1], added=int(back.sum()))
        return replace(self, labels=labels, history=(*self.history, undoing))

    def without(self, ignored: Sequence[str], inputs: Sequence[Column]) -> "Feedback":
        """The same feedback, with no cell of the `ignored` columns anywhere in it."""
        if not ignored:
            return self

        def cleaned_rule(rule: Rule) -> Rule:
            rows = rule.calibration_rows
            return replace(rule, calibration_rows=rows and rows.without(ignored, inputs))

        def cleaned(change: Change) -> Change:
            is_private = any(_words(name) in _words(change.condition) for name in ignored)
            return replace(
                change,
                condition=_PRIVATE if is_private else change.condition,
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
