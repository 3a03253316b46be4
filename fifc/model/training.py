"""From data and options to a model's first state: read, carry over, learn."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fifc.detectors import DETECTORS
from fifc.errors import FifcError, require
from fifc.events.recipe import Recipe
from fifc.events.rows import TrainingRows, training_rows
from fifc.labels.store import Labels
from fifc.model.entities import entity_rows, per_entity, with_entity
from fifc.model.history import Feedback
from fifc.model.privacy import withholding
from fifc.model.retraining import (
    add_data_labels,
    carry_feedback,
    carry_ignored,
    carry_labels,
    carry_options,
    carry_recipe_options,
    earlier_columns,
    in_earlier_order,
    require_same_meanings,
    taken_in_unasked,
)
from fifc.model.state import State
from fifc.model.trainer import Trainer
from fifc.options import Options, read_share
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import EvaluatorWeights, Training
from fifc.scoring.obvious.fit import with_guards
from fifc.table.infer.left_out import left_out_fractions
from fifc.table.infer.profile import Profile, profile, rows_to_sample
from fifc.table.schema import Schema
from fifc.table.source import Table
from fifc.table.unicode import normalise


def open_training(data: Any, given: dict[str, Any], earlier: State | None) -> TrainingRows:
    """The rows to train on. `train_with` takes these too, so that events are summed up once."""
    if isinstance(data, TrainingRows):
        return data
    known = {name: given[name] for name in given.keys() - {"jobs", "alerts", "item_features"}}
    if not earlier:
        return training_rows(data, Options().updated(known), Recipe(), ())
    options = carry_recipe_options(earlier, known)
    rows = training_rows(data, options, earlier.program.recipe, earlier.program.schema.inputs)
    require_same_meanings(earlier, rows.recipe)
    return rows


def train_with(
    data: Any,
    labels: Any,
    given: dict[str, Any],
    earlier: State | None = None,
    read: Callable[[Table, Options, Any, Schema | None, int], Profile] = profile,
) -> tuple[State, Trainer, list[str]]:
    """Train under the options `given`, and note what was guessed or passed over.

    Spark has its own way to `read` the data.
    """
    jobs, alerts = given.pop("jobs", 1), given.pop("alerts", None)
    item_features = given.pop("item_features", None)
    require(
        isinstance(jobs, int | np.integer) and jobs >= 1, "jobs must be a whole number from 1 up"
    )
    if isinstance(labels, str):
        given["label"], labels = labels, None
    options = Options().updated(given)
    rows = open_training(data, given, earlier)
    table = rows.table
    rule = earlier.rule if earlier else Rule()
    if earlier:
        options = carry_options(earlier, rows.all_names, given, labels)
    if alerts is not None:
        rule = Rule("share" if options.series else "labels", read_share(alerts))
    if options.detector not in DETECTORS:
        raise FifcError(f"no detector is called {options.detector!r}; try {', '.join(DETECTORS)}")
    detector = DETECTORS[options.detector]
    options = _for_detector(options, given)
    earlier_schema = earlier_columns(earlier, options) if earlier else None
    overrule = labels is not None or bool(given.get("label"))
    # The options keep the label column even if this table lacks it, since a later table may not.
    has_labels = overrule or table.matches(options.label or "")
    least_rows = max(detector.sample_rows, entity_rows(options, table))
    applicable = rows.applicable(options if has_labels else replace(options, label=None))
    applicable = with_entity(applicable, table)
    found = read(table, applicable, labels, earlier_schema, least_rows)
    if earlier and (unasked := taken_in_unasked(earlier, found.schema, applicable)):
        applicable = replace(applicable, ignore=(*applicable.ignore, *unasked))
        found = read(table, applicable, labels, earlier_schema, least_rows)
        found = replace(found, left_out=found.left_out | unasked)
    require(len(found.sample) >= 2, "training needs at least 2 rows")

    found = replace(found, left_out=rows.reasons(found.left_out))
    found = per_entity(
        found, options, rows_to_sample(len(table.names), options, detector.sample_rows)
    )
    ignored = list(options.ignore)
    if earlier:
        ignored = list(dict.fromkeys([*ignored, *carry_ignored(earlier, given, found.schema)]))
    training = _training_set(found, rows.recipe, options, ignored, earlier, item_features)
    schema = training.schema
    feedback, notes = Feedback(Labels.none(schema.kept_inputs), rule), list[str]()
    if earlier:
        kept, training, notes = carry_labels(earlier, training, table, ignored)
        feedback = carry_feedback(earlier, kept, rule, options, schema)
        feedback = feedback.without(ignored, schema.kept_inputs)
    if len(found.labelled):
        new = Labels.of(found.labelled, found.anomalous, found.schema.inputs)
        if len(schema.inputs) > len(found.schema.inputs):
            new = new.retyped(schema.inputs, found.schema.inputs)
        new = new.without(ignored, schema.kept_inputs)
        feedback, disagreement = add_data_labels(feedback, new, schema, overrule=overrule)
        notes += disagreement
    if earlier and len(feedback.history) == len(earlier.history):
        feedback = feedback.with_training()
    trainer = Trainer(training, jobs=jobs)
    state = trainer.teach(feedback.labels, feedback.rule)
    try:
        state = state.with_feedback(feedback, ignored)
    except FifcError as error:
        raise FifcError(
            f"an override no longer fits the columns: {error}. Remove it first, with "
            "`fifc override --remove N`, or start over with --fresh"
        ) from error
    return state, trainer, [*found.notes, *notes]


def _for_detector(options: Options, given: dict[str, Any]) -> Options:
    """Another detector's options are refused if they are `given`, and are not carried over."""
    foreign = {role for each in DETECTORS.values() for role in each.roles}
    foreign -= set(DETECTORS[options.detector].roles)
    for role in sorted(foreign):
        owners = " or ".join(name for name, each in DETECTORS.items() if role in each.roles)
        require(not given.get(role), f"--{role} is for --detector {owners}, not {options.detector}")
    return options.updated(dict.fromkeys(foreign))


def _training_set(
    found: Profile,
    recipe: Recipe,
    options: Options,
    ignored: Sequence[str],
    earlier: State | None,
    item_features: Any,
) -> Training:
    schema, inherited, times = found.schema, EvaluatorWeights(), found.times
    if earlier:
        schema, inherited = in_earlier_order(schema, options, earlier)
        # Retraining never asks a scorer's callers for a new input.
        known = {normalise(each.name) for each in earlier.training.schema.inputs}
        times = [(each, cells) for each, cells in times if normalise(each.name) in known]
    is_guarded = not options.plain if options.guards is None else options.guards
    training = Training(
        options, schema, found.sample, inherited, found.data_hash, found.left_out, is_guarded
    )
    fractions = left_out_fractions(found.written, found.left_out)
    training = replace(training, left_out_fractions=fractions)
    if add_item_features := DETECTORS[options.detector].with_item_features:
        training = add_item_features(training, item_features, earlier.training if earlier else None)
    else:
        require(item_features is None, "item features are for --detector content")
    training = withholding(replace(training, recipe=recipe), ignored)
    return with_guards(training, times, found.ordered)
