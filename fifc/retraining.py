"""What a model hands on when it is trained again on new data."""

from dataclasses import replace
from typing import Any

from fifc.cutoff import Rule
from fifc.errors import FifcError
from fifc.labels import Labels
from fifc.options import Options, Reading
from fifc.state import State
from fifc.table.schema import Schema
from fifc.table.source import Table
from fifc.training import Memory

_COLUMN_LISTS = ("ignore", "keep", "number", "category")
_START_OVER = "or start over with --fresh, which keeps the old model file as a backup"


def carry_options(earlier: State, table: Table, given: dict[str, Any]) -> Options:
    """The earlier options under the `given` ones. Lists of columns add up.

    How the old file was laid out says nothing of the new one, so of that only blanks carry over.
    """
    old, new = earlier.training.options, Options().updated(given)
    named = {name for option in _COLUMN_LISTS for name in getattr(new, option)}
    gone = [each.name for each in earlier.program.schema.inputs if not table.matches(each.name)]
    if len(earlier.labels) and (missed := [name for name in gone if name not in new.ignore]):
        raise FifcError(
            f"the columns no longer fit the labels: the new data has no column {missed[0]!r}. "
            f"Put it back, give it up with --ignore, {_START_OVER}"
        )
    options = replace(
        old,
        reading=Reading(blank=old.reading.blank),
        label=old.label if old.label and table.matches(old.label) else None,
        tune=True,
    ).updated({name: value for name, value in given.items() if name not in _COLUMN_LISTS})
    lists = {
        option: [name for name in getattr(old, option) if name not in named and table.matches(name)]
        + [name for name in getattr(new, option) if name not in gone]
        for option in _COLUMN_LISTS
    }
    return options.updated(lists)


def in_earlier_order(schema: Schema, options: Options, earlier: State) -> tuple[Schema, Memory]:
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
        earlier.memory if alike else {}
    )


def carry_labels(earlier: State, schema: Schema) -> Labels:
    try:
        return earlier.labels.retyped(schema.inputs)
    except FifcError as error:
        raise FifcError(
            f"the columns no longer fit the labels ({error}). "
            f"Leave that column out with --ignore, {_START_OVER}"
        ) from error


def carry_rule(rule: Rule, schema: Schema) -> Rule:
    if rule.reference is None:
        return rule
    try:
        return replace(rule, reference=rule.reference.retyped(schema.inputs))
    except FifcError as error:
        raise FifcError(
            f"the columns no longer fit the rows that the cut-off rule needs ({error}). "
            f"Choose the cut-off anew with --alerts, {_START_OVER}"
        ) from error
