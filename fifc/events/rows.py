"""The one way from raw events to the rows that a model judges. The rest of fifc sees only rows.

A model without a recipe never needs polars for an array, so the steps are imported late.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fifc.errors import FifcWarning, require
from fifc.events.calls import split_history
from fifc.events.context import context_columns
from fifc.events.recipe import Recipe
from fifc.options import Options, Reading
from fifc.table.column import Column
from fifc.table.source import Table, open_table


def open_rows(
    data: Any,
    reading: Reading,
    recipe: Recipe,
    inputs: Sequence[Column],
    label: str | None = None,
    anomaly: Sequence[str] = (),
) -> Table:
    """`data` by the recipe of a model that reads `inputs`. A step that was done already is skipped.

    A summed-up row takes its `label` from its events, if they have that column.
    """
    if not recipe:
        return open_table(data, reading, inputs)
    from fifc.events.history import with_history
    from fifc.events.logs.requests import as_requests, open_events
    from fifc.events.windows import LabelColumn, summed_up

    events = open_events(data, reading, recipe.inputs(inputs))
    table = events.table
    if not table.header or _has(table, [column.name for column in inputs]):
        return table
    is_summed_up = recipe.windows and _has(table, recipe.windows.names[:1])
    if recipe.requests and not is_summed_up:
        table = as_requests(events)
    if recipe.windows and not (is_summed_up and _has(table, recipe.windows.names)):
        table.check(recipe.windows.inputs)
        table = summed_up([table], recipe, recipe.windows, LabelColumn.of(table, label, anomaly))
    return with_history(table, recipe.history) if recipe.history else table


def warning_of_losses(table: Table) -> Table:
    """The library shows no notes, so it warns of events that could not be summed up."""
    next(iter(table.read()), None)
    if lost := [note for note in table.notes if note.startswith(("Left out", "  "))]:
        warnings.warn(" ".join(map(str.strip, lost)), FifcWarning, stacklevel=4)
    return table


def _has(table: Table, names: Sequence[str]) -> bool:
    return all(map(table.matches, names))


@dataclass(frozen=True)
class TrainingRows:
    """The rows to train on, the recipe that made them, and the formulas to work out on them."""

    table: Table
    recipe: Recipe
    formulas: tuple[str, ...]
    event_names: tuple[str, ...] = ()

    @property
    def all_names(self) -> Table:
        """A table with no rows, but with every column that an option may name."""
        return replace(self.table, header=(*dict.fromkeys([*self.table.names, *self.event_names]),))

    def applicable(self, options: Options) -> Options:
        """The options as they bear on the rows. The recipe has heeded those about raw events."""
        if not self.recipe:
            return options
        table, context = self.table, self.recipe.context
        smoothed = {name for name in context if f"{name}_level" in self.recipe.limits}

        def of_rows(names: Sequence[str]) -> list[str]:
            return [
                table.find(n) for n in names if table.matches(n) or not self.all_names.matches(n)
            ]

        lists = {each: of_rows(getattr(options, each)) for each in ("keep", "number", "category")}
        asked = {name for names in lists.values() for name in names} - smoothed
        left_out = [name for name in context if name not in asked]
        lists["number"] += [n for n in self.recipe.names if n not in context and n not in asked]
        lists["ignore"] = [*of_rows(options.ignore), *left_out]
        return options.updated({**lists, "derive": self.formulas})

    def reasons(self, left_out: dict[str, str]) -> dict[str, str]:
        """Why each column is left out, in the recipe's words where it has some."""
        return {name: self.recipe.context.get(name, why) for name, why in left_out.items()}


def training_rows(
    data: Any, options: Options, earlier: Recipe, expected: Sequence[Column]
) -> TrainingRows:
    """`expected` are the inputs of the model that is trained again, whose recipe is `earlier`."""
    sums_up = bool(options.window or (options.by and not options.series))
    looks_back = options.series or bool(split_history(options.derive)[0])
    if not (sums_up or looks_back):
        require(
            not options.time, "--time goes with --by, --window, --series or history in --derive"
        )
        table = open_table(data, options.reading, earlier.inputs(expected))
        context = table.context or context_columns(table.names)
        return TrainingRows(replace(table, context=context), Recipe(), options.derive)
    from fifc.events import planning
    from fifc.events.history import with_history
    from fifc.events.logs.requests import as_requests, open_events
    from fifc.events.sample import first_events
    from fifc.events.windows import LabelColumn, summed_up

    events = open_events(data, options.reading, earlier.inputs(expected))
    is_log = bool(events.format or (sums_up and events.are_requests))
    table = as_requests(events) if is_log else events.table
    recipe, formulas = Recipe(events.fields if is_log else {}), list(options.derive)
    names = table.names
    if is_log:
        table.notes.append(events.describe())
    if sums_up:
        require(
            not (earlier.windows and _has(table, earlier.windows.names)),
            f"{table.title} is summed up already; train on the raw events, or use --fresh",
        )
        sample = first_events(table)
        recipe, step = planning.plan_windows(sample, recipe.requests, options, earlier)
        table.notes.extend(planning.passed_over(table, recipe, step, options))
        label = LabelColumn.of(table, options.label, options.anomaly)
        table = summed_up([table], recipe, step, label)
    if looks_back:
        sample = first_events(replace(table, context=tuple(recipe.context)))
        recipe, step, formulas = planning.plan_history(recipe, sample, options, earlier)
        table = with_history(table, step)
    return TrainingRows(table, recipe, tuple(formulas), names)
