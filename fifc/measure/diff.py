"""What changed between two models: their columns, options, labels, rules and alerts."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fifc.arrays import Bools
from fifc.errors import FifcError, require
from fifc.labels.store import VERDICTS, Labels
from fifc.measure.alert_changes import MOST_GROUPS, Comparison, Judged
from fifc.model.state import State
from fifc.options import Reading
from fifc.scoring.conditions import cover
from fifc.scoring.phrases import describe_guards
from fifc.scoring.program import Program
from fifc.scoring.scan import score_table
from fifc.table.column import Column
from fifc.table.table import Table


@dataclass(frozen=True)
class Change:
    """`old` or `new` is None where a model has nothing of that name."""

    name: str
    old: Any
    new: Any


@dataclass(frozen=True)
class Members:
    """What came into a list, and what left it."""

    added: list[str]
    removed: list[str]

    @classmethod
    def of(cls, old: list[str], new: list[str]) -> "Members":
        return cls(list(Counter(new) - Counter(old)), list(Counter(old) - Counter(new)))

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)


@dataclass(frozen=True)
class LabelGroup:
    """Labels that were "added" or "removed". `where` counts those that meet each condition."""

    change: str
    verdict: str
    count: int
    where: dict[str, int]
    by: dict[str, int]


@dataclass(frozen=True)
class Diff:
    """Each part is empty if the two models agree in it. `inputs` are what a caller must give."""

    old_id: str
    new_id: str
    data: list[Change]
    inputs: Change | None
    columns: list[Change]
    categories: dict[str, Members]
    options: list[Change]
    labels: list[LabelGroup]
    overrides: Members
    guards: list[Change]
    cutoff: list[Change]

    @property
    def is_empty(self) -> bool:
        parts = [part for name, part in vars(self).items() if not name.endswith("_id")]
        return self.old_id == self.new_id and not any(parts)


def diff(old: State, new: State) -> Diff:
    def changes(facts_of: Callable[[State], Mapping[str, Any]]) -> list[Change]:
        return _changes(facts_of(old), facts_of(new))

    categories = {
        each.name: Members.of(each.old, each.new)
        for each in changes(_categories)
        if each.old and each.new
    }
    return Diff(
        old_id=old.origin.model_id,
        new_id=new.origin.model_id,
        data=changes(_data),
        inputs=next(iter(changes(lambda model: {"inputs": model.features})), None),
        columns=changes(_columns),
        categories={name: members for name, members in categories.items() if members},
        options=changes(_options),
        labels=[*_label_groups("added", new, old), *_label_groups("removed", old, new)],
        overrides=Members.of(*([*map(str, each.program.overrides)] for each in (old, new))),
        guards=changes(lambda model: describe_guards(model.program)),
        cutoff=changes(lambda model: {"rule": model.cutoff_rule, "threshold": model.threshold}),
    )


def judge(model: State, table: Table) -> Judged:
    table.check(model.program.schema.inputs)
    return Judged(model.program, table, score_table(table, model.program))


def compare_on(new: Judged, old: State, data: str, reading: Reading) -> Comparison:
    """`new` is `data` as the new model judged it. This fails if the old one cannot score it."""
    _require_same_rows(old.program, new.program)
    table = new.rows
    assert isinstance(table, Table)
    # A pipe cannot be opened again, so there the old model gets the rows of the new recipe.
    if old.program.recipe != new.program.recipe and Path(data).is_file():
        table = old.open_rows(data, reading)
    before = judge(old, table)
    require(len(before.scores) == len(new.scores), "the models make different rows of the events")
    return Comparison(before, new)


def compare_on_kept_rows(old: State, new: State) -> Comparison:
    """On the training rows that one of the models keeps, if the other can read them."""
    _require_same_rows(old.program, new.program)
    for holder, other in ((new, old), (old, new)):
        sample = holder.training.sample
        is_readable = all(
            column.name in (sample.numbers if column.kind in ("number", "time") else sample.texts)
            for column in other.training.schema.kept_inputs
        )
        if len(sample) and is_readable:
            programs = old.program, new.program
            return Comparison(*(Judged(each, sample, each.score_rows(sample)) for each in programs))
    raise FifcError("neither model can score the other's training rows, so this needs DATA")


def _require_same_rows(old: Program, new: Program) -> None:
    is_alike = (old.recipe.by, old.recipe.window) == (new.recipe.by, new.recipe.window)
    require(is_alike, "the models sum events up by different keys or windows")


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    names = [name for name in {**new, **old} if old.get(name) != new.get(name)]
    return [Change(name, old.get(name), new.get(name)) for name in names]


def _data(model: State) -> dict[str, object]:
    rows, recipe = model.program.schema.training_rows, model.program.recipe
    return {"rows": rows, "hash": model.training.data_hash, "raw events": str(recipe) or None}


def _columns(model: State) -> dict[str, str]:
    schema = model.program.schema
    return {
        **{name: f"left out ({why})" for name, why in model.training.left_out.items()},
        **{each.name: f"{_reading(each)}, read only by rules" for each in schema.inputs},
        **{each.name: _reading(each) for each in schema.own_columns},
    }


def _reading(column: Column) -> str:
    if column.formula:
        return f"derived as {column.formula}"
    blanks = " or ".join(map(repr, column.blank_numbers))
    return f"{column.kind}, blank if {blanks}" if blanks else column.kind


def _categories(model: State) -> dict[str, list[str]]:
    return {each.name: list(each.categories) for each in model.program.schema.own_columns}


def _options(model: State) -> dict[str, object]:
    """By their names on the command line."""
    options = asdict(model.training.options)
    options |= options.pop("reading")
    return {
        name.replace("_", "-"): (list(value) or None) if isinstance(value, tuple) else value
        for name, value in options.items()
    }


def _label_groups(change: str, model: State, other: State) -> list[LabelGroup]:
    """The labels that only `model` holds. One that was turned round is both added and removed."""
    own = model.labels.take(~_held_by(model, other))
    return [
        _label_group(change, verdict, model, labels)
        for is_anomaly, verdict in enumerate(VERDICTS)
        if len(labels := own.take(own.anomalous == is_anomaly))
    ]


def _held_by(model: State, other: State) -> Bools:
    """Which of the model's labels the other has too. Ids serve where the columns do not match."""
    held = np.isin(model.labels.ids, other.labels.ids)
    for inputs in (
        () if held.all() else (each.training.schema.kept_inputs for each in (model, other))
    ):
        with suppress(FifcError):
            ours, theirs = (
                each.labels.retyped(inputs, each.training.schema.kept_inputs)
                for each in (model, other)
            )
            return held | ours.agreeing(theirs, inputs)
    return held


def _label_group(change: str, verdict: str, model: State, labels: Labels) -> LabelGroup:
    schema, sample = model.program.schema, model.training.sample
    others = schema.encode(sample)[~model.taught(sample)]
    found = cover(schema, schema.encode(labels.rows), others, MOST_GROUPS)
    where = {each.text: count for each in found if (count := int(each.covered.sum())) > 1}
    by = Counter(filter(None, labels.given.signatures()[0]))
    return LabelGroup(change, verdict, len(labels), where, dict(by.most_common()))
