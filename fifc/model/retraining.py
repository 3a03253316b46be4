"""What a model hands on when it is trained again on new data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fifc.errors import FifcError, require
from fifc.events.recipe import Recipe
from fifc.labels.provenance import Provenance, Signature
from fifc.labels.store import Labels
from fifc.model.history import Change, Feedback
from fifc.model.new_columns import with_new_columns
from fifc.model.state import State
from fifc.options import Options, Reading
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import EvaluatorWeights, Training
from fifc.table.schema import Schema
from fifc.table.source import Table
from fifc.table.unicode import normalise
from fifc.wording import counted

_COLUMN_LISTS = ("ignore", "keep", "number", "category")
_START_OVER = "or start over with --fresh, which keeps the old model file as a backup"


def carry_recipe_options(earlier: State, given: dict[str, Any]) -> Options:
    """The options by which raw events become rows, which `carry_options` needs to see first."""
    old, new = earlier.training.options, Options().updated(given)
    named = {name for option in _COLUMN_LISTS for name in getattr(new, option)}
    lists = {
        option: [
            *(name for name in getattr(old, option) if name not in named),
            *getattr(new, option),
        ]
        for option in _COLUMN_LISTS
    }
    return replace(old, reading=Reading(blank=old.reading.blank)).updated(given | lists)


def require_same_meanings(earlier: State, recipe: Recipe) -> None:
    """A label keeps its row's values, which would mislead under another key, window or span."""
    old, new = earlier.program.recipe.meanings, recipe.meanings
    for name in (
        name for name in old if len(earlier.labels) and new.get(name, old[name]) != old[name]
    ):
        raise FifcError(
            f"in the labelled rows {name!r} is {old[name]}, and it would now be {new[name]}. "
            f"Keep it as it was, {_START_OVER}"
        )


def carry_options(
    earlier: State, table: Table, given: dict[str, Any], labels: Any = None
) -> Options:
    """Update the earlier options with the `given` ones. Lists of columns are joined.

    The new file may have another layout, so of the reader's options only `blank` carries over.
    With other labels than before, the value that meant an anomaly is forgotten too.
    """
    old, new = earlier.training.options, Options().updated(given)
    named = {name for option in _COLUMN_LISTS for name in getattr(new, option)}
    gone = [each.name for each in earlier.training.schema.inputs if not table.matches(each.name)]
    given_up = _with_summaries(new.ignore, earlier)
    if len(earlier.labels) and (missed := [name for name in gone if name not in given_up]):
        raise FifcError(
            f"the columns no longer fit the labels: the new data has no column {missed[0]!r}. "
            f"Put it back, give it up with --ignore, {_START_OVER}"
        )
    if labels is not None or (new.label and normalise(new.label) != normalise(old.label or "")):
        old = replace(old, label=None, anomaly=(), ignore=(*old.ignore, *filter(None, [old.label])))
        named.add(new.label or "")
    if normalise(old.per or "") in map(normalise, new.ignore):
        old = replace(old, per=None)
    named_anew = {found for name in (*named, new.per or "") for found in table.matches(name)}
    options = replace(
        old,
        reading=Reading(blank=old.reading.blank),
        tune=True,
    ).updated({name: value for name, value in given.items() if name not in _COLUMN_LISTS})
    lists = {
        option: [name for name in getattr(old, option) if set(table.matches(name)) - named_anew]
        + [name for name in getattr(new, option) if name not in gone]
        for option in _COLUMN_LISTS
    }
    return options.updated(lists)


def earlier_columns(earlier: State, options: Options) -> Schema:
    """The columns that keep their kinds. Without --text, a column of text is guessed anew."""
    schema = earlier.training.schema
    kept = (each for each in schema.columns if each.kind != "text" or options.text)
    return replace(schema, columns=tuple(kept))


def taken_in_unasked(earlier: State, schema: Schema, options: Options) -> dict[str, str]:
    """The features of `schema` that the earlier model left out, with a reason to leave them out.

    An id may happen to have few values in new data, but a scorer's callers do not supply it.
    """
    if options.detector != earlier.training.options.detector:
        return {}
    roles = filter(None, (options.user, options.item, options.value, options.text))
    asked = {*map(normalise, (*options.keep, *options.number, *options.category, *roles))}
    stay_out = {*map(normalise, earlier.training.left_out)} - asked
    names = (each.name for each in schema.own_columns if not each.formula)
    why = "the earlier model left it out; --keep uses it"
    return {name: why for name in names if normalise(name) in stay_out}


def in_earlier_order(
    schema: Schema, options: Options, earlier: State
) -> tuple[Schema, EvaluatorWeights]:
    """The evaluator knows columns by position, so it carries over only to the same columns."""
    old = earlier.training
    by_name = {column.name: column for column in schema.columns}
    names = [column.name for column in old.schema.without_checks.columns]
    if set(names) != set(by_name):
        return schema, {}
    alike = (options.detector, options.node_features) == (
        old.options.detector,
        old.options.node_features,
    )
    return replace(schema, columns=tuple(map(by_name.__getitem__, names))), (
        earlier.evaluator_weights if alike else {}
    )


def carry_ignored(earlier: State, given: dict[str, Any], schema: Schema) -> list[str]:
    """A column that was ignored stays so, until the model is told to learn from it."""
    new = Options().updated(given)
    features = {*map(normalise, (*(each.name for each in schema.own_columns), new.per or ""))}
    named = (*earlier.ignored, *_with_summaries(new.ignore, earlier))
    return [name for name in named if normalise(name) not in features]


def _with_summaries(names: Sequence[str], earlier: State) -> list[str]:
    """These columns of raw events, and the earlier model's columns that sum them up."""
    windows, wanted = earlier.program.recipe.windows, set(map(normalise, names))
    aggregates = windows.aggregates if windows else ()
    return [*names, *(each.name for each in aggregates if normalise(each.column) in wanted)]


def carry_labels(
    earlier: State, training: Training, table: Table, ignored: Sequence[str]
) -> tuple[Labels, Training, list[str]]:
    """The earlier labels for this training set, which gains any stand-ins that they need."""
    try:
        labels, stand_ins, notes = with_new_columns(
            earlier, training.schema.kept_inputs, table, training.sample, ignored
        )
    except FifcError as error:
        raise FifcError(
            f"a labelled row has a cell that does not suit its column: {error}. "
            f"Leave that column out with --ignore, {_START_OVER}"
        ) from error
    return labels, replace(training, stand_ins=stand_ins) if stand_ins else training, notes


def carry_feedback(
    earlier: State, labels: Labels, rule: Rule, options: Options, schema: Schema
) -> Feedback:
    """The `labels`, the `rule`, and the earlier overrides and history, for this schema."""
    inputs, earlier_inputs = schema.kept_inputs, earlier.training.schema.kept_inputs
    is_alike = {c.name: c.kind for c in inputs} == {c.name: c.kind for c in earlier_inputs}

    def carried(change: Change) -> Change:
        try:
            if change.earlier_rule:
                fitting = carry_rule(earlier, change.earlier_rule, options, schema)
                return replace(change, earlier_rule=fitting)
            if change.removed and not is_alike:
                return replace(change, removed=change.removed.retyped(inputs, earlier_inputs))
        except FifcError:
            obstacle = "the model has since been trained on other columns or options"
            return replace(change, removed=None, earlier_rule=None, obstacle=obstacle)
        return change

    feedback = earlier.feedback
    if rule != earlier.rule:
        feedback = feedback.with_rule(Signature(), rule)
    rule, history = carry_rule(earlier, rule, options, schema), map(carried, feedback.history)
    return replace(feedback, labels=labels, rule=rule, history=tuple(history))


def add_data_labels(
    feedback: Feedback, new: Labels, schema: Schema, *, overrule: bool
) -> tuple[Feedback, list[str]]:
    """Add the labels that came with the data, with a note where they disagree with earlier ones.

    A label column that is merely read again must not undo what the user has said since.
    """
    old, inputs = feedback.labels, schema.kept_inputs
    # A first training bears no name or time, so that the same data gives the same model file.
    signature = Signature() if feedback.history or len(old) else Signature("training data", at=0)
    opposed = old.opposing(new, inputs)
    outcome = "The data overrules." if overrule else "The labels stay, unless you give --label."
    note = f"The data disagrees with {counted(opposed.sum(), 'earlier label')}. {outcome}"
    dropped = opposed & overrule
    if added := new.take(~new.among(old.take(~dropped), inputs)):
        added = added.given_as(Provenance.signed(signature, len(added), single=False))
    if added or dropped.any():
        change = Change(signature, "took labels from the training data")
        feedback = feedback.relabelled(change, dropped, added)
    return feedback, [note] if opposed.any() else []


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
            schema.kept_inputs, earlier.training.schema.kept_inputs
        )
        return replace(rule, calibration_rows=calibration_rows)
    except FifcError as error:
        raise FifcError(
            f"the columns no longer fit the rows that the cut-off rule needs ({error}). "
            f"Choose the cut-off anew with --alerts, {_START_OVER}"
        ) from error
