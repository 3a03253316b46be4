"""What a model hands on when it is trained again on new data."""

from dataclasses import replace
from typing import Any

from fifc.errors import FifcError, require
from fifc.labels.store import Labels
from fifc.model.state import State
from fifc.options import Options, Reading
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import EvaluatorWeights
from fifc.table.schema import Schema, normalise
from fifc.table.source import Table
from fifc.wording import counted

_COLUMN_LISTS = ("ignore", "keep", "number", "category")
_START_OVER = "or start over with --fresh, which keeps the old model file as a backup"


def carry_options(
    earlier: State, table: Table, given: dict[str, Any], labels: Any = None
) -> Options:
    """Update the earlier options with the `given` ones. Lists of columns are joined.

    The new file may have another layout, so of the reader's options only `blank` carries over.
    With other labels than before, the value that meant an anomaly is forgotten too.
    """
    old, new = earlier.training.options, Options().updated(given)
    named = {name for option in _COLUMN_LISTS for name in getattr(new, option)}
    gone = [each.name for each in earlier.program.schema.inputs if not table.matches(each.name)]
    if len(earlier.labels) and (missed := [name for name in gone if name not in new.ignore]):
        raise FifcError(
            f"the columns no longer fit the labels: the new data has no column {missed[0]!r}. "
            f"Put it back, give it up with --ignore, {_START_OVER}"
        )
    if labels is not None or (new.label and normalise(new.label) != normalise(old.label or "")):
        old = replace(old, label=None, anomaly=(), ignore=(*old.ignore, *filter(None, [old.label])))
        named.add(new.label or "")
    options = replace(
        old,
        reading=Reading(blank=old.reading.blank),
        tune=True,
    ).updated({name: value for name, value in given.items() if name not in _COLUMN_LISTS})
    lists = {
        option: [name for name in getattr(old, option) if name not in named and table.matches(name)]
        + [name for name in getattr(new, option) if name not in gone]
        for option in _COLUMN_LISTS
    }
    return options.updated(lists)


def in_earlier_order(
    schema: Schema, options: Options, earlier: State
) -> tuple[Schema, EvaluatorWeights]:
    """The evaluator knows columns by position, so it carries over only to the same columns."""
    old = earlier.training
    by_name = {column.name: column for column in schema.columns}
    names = [column.name for column in old.schema.columns]
    if set(names) != set(by_name):
        return schema, {}
    alike = (options.detector, options.node_features) == (
        old.options.detector,
        old.options.node_features,
    )
    return replace(schema, columns=tuple(map(by_name.__getitem__, names))), (
        earlier.evaluator_weights if alike else {}
    )


def carry_labels(
    earlier: State, new: Labels, schema: Schema, *, overrule: bool
) -> tuple[Labels, list[str]]:
    """The earlier labels and the `new` ones, with a note where they disagree.

    A label column that is merely read again must not undo what the user has said since.
    """
    inputs = schema.inputs
    try:
        old = earlier.labels.retyped(inputs, earlier.program.schema.inputs)
    except FifcError as error:
        raise FifcError(
            f"the columns no longer fit the labels ({error}). "
            f"Leave that column out with --ignore, {_START_OVER}"
        ) from error
    opposed = sum(
        old.take(old.anomalous == side).among(new.take(new.anomalous != side), inputs).sum()
        for side in (False, True)
    )
    outcome = "The data overrules." if overrule else "The labels stay, unless you give --label."
    note = f"The data disagrees with {counted(opposed, 'earlier label')}. {outcome}"
    added = new if overrule else new.take(~new.among(old, inputs))
    return old.plus(added, inputs), [note] if opposed else []


def carry_rule(earlier: State, rule: Rule, options: Options, schema: Schema) -> Rule:
    detector = earlier.training.options.detector
    require(
        options.detector == detector or rule.kind not in ("value", "chi-square", "bayes"),
        f"the cut-off ({rule}) was chosen for the scores of the {detector} detector. "
        f"Choose it anew with --alerts, {_START_OVER}",
    )
    if rule.calibration_rows is None:
        return rule
    try:
        calibration_rows = rule.calibration_rows.retyped(
            schema.inputs, earlier.program.schema.inputs
        )
        return replace(rule, calibration_rows=calibration_rows)
    except FifcError as error:
        raise FifcError(
            f"the columns no longer fit the rows that the cut-off rule needs ({error}). "
            f"Choose the cut-off anew with --alerts, {_START_OVER}"
        ) from error
