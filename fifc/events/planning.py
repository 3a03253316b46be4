"""Make a recipe from the user's options and the first events."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError, require
from fifc.events import defaults
from fifc.events.aggregates import FUNCTIONS
from fifc.events.calls import split_history
from fifc.events.logs.requests import columns_of
from fifc.events.reading import read_events
from fifc.events.recipe import WINDOW, Aggregate, Recipe, Step, read_duration
from fifc.events.sample import find_keys, find_time, plan_columns, read_as, thinned
from fifc.events.series import Smoothing
from fifc.events.windows import summed_at_once
from fifc.options import Options
from fifc.table.column import Column
from fifc.table.infer import roles
from fifc.table.parse.cells import as_strings
from fifc.table.table import Batch, Table
from fifc.wording import shortened

# A key with more values than this is an id, which must not become a feature unasked.
_FEW_KEYS = 50
KEY, TIME = "the key of the events", "the time of the events"


def _step(
    sample: Batch, aggregates: Sequence[Aggregate], time: Sequence[Column], recipe: Recipe
) -> Step:
    """Keys and the fields of a request are text, in which letter case counts."""
    keys = [*recipe.by, *(name for each in aggregates for name in each.by)]
    reads = [(each.column, FUNCTIONS[each.function].reads) for each in aggregates]
    texts = read_as(sample, dict.fromkeys([*keys, *(n for n, r in reads if r == "text")], "text"))
    numbers = read_as(sample, {name: "number" for name, read in reads if read == "number"})
    texts = tuple(
        Column(
            each.name,
            "text" if each.name in keys or recipe.requests else "category",
            blank_words=(*each.blank_words, "-", "?"),
        )
        for each in texts
    )
    return Step(tuple(aggregates), (*texts, *numbers), tuple(time))


def plan_summary(sample: Batch, fields: dict[str, str], options: Options) -> tuple[Recipe, Step]:
    """The rows of `fifc features`. With a web log's `fields`, the sample holds requests."""
    table = sample.table
    by = find_keys(table, options.by)
    window = read_duration(options.window) if options.window else 0
    time = find_time(sample, options.time) if window else ()
    require(time or not window, f"{table.title} has no time column; name it with --time COL")
    if fields:
        require(
            "domain" not in by
            or 2 * as_strings(sample.cells["domain"]).null_count() <= len(sample),
            "most lines name no domain, which an access log does only in the vhost_combined "
            "format; use --by client",
        )
        # An access log names a domain only now and then, so that makes no column of its own.
        has = [name for name in columns_of(fields) if name != "domain" or name in fields]
        kept = {table.find(name) for name in options.keep if table.matches(name)}
        others = (
            _summed_columns(sample, options, {*table.names} - kept | {*has, *by}) if kept else []
        )
        aggregates = [*defaults.of_requests(has, by), *defaults.of_columns(others)]
    else:
        times = time or find_time(sample, options.time)
        columns = _summed_columns(sample, options, {*by, *(each.name for each in times)})
        aggregates = [Aggregate("events", "count"), *defaults.of_columns(columns)]
    return _with_windows(Recipe(fields, by, window), sample, aggregates, time, options)


def plan_windows(
    sample: Batch, fields: dict[str, str], options: Options, earlier: Recipe
) -> tuple[Recipe, Step]:
    """A model's rows also say how regular the events are, and how rare their values."""
    recipe, step = plan_summary(sample, fields, options)
    time = step.time or find_time(sample, options.time)
    aggregates = [*step.aggregates, *defaults.for_a_model(step, read_events(sample, step)[0])]
    aggregates += [Aggregate("regularity", "regularity")] if time else []
    if before := earlier.windows if earlier.by == recipe.by else None:
        # The labels and the deployed scorers know the earlier columns, so only the user adds any.
        asked = {*options.keep, *options.number, *options.category}
        added = [a for a in aggregates if a.column in asked and a.name not in before.names]
        kept = [a for a in before.aggregates if not a.column or sample.table.matches(a.column)]
        aggregates, time = [*kept, *added], time if before.time or recipe.window else ()
    recipe, step = _with_windows(recipe, sample, aggregates, time, options)
    events, problems = read_events(sample, step, recipe.by)
    learned = (defaults.with_common_values(each, events, recipe.by) for each in step.aggregates)
    step = replace(step, aggregates=tuple(learned))
    if before:
        repeated = {name: why for name, why in earlier.context.items() if name in step.names}
    else:
        rows = summed_at_once(events, problems, recipe, step)
        repeated = defaults.repeats(step.aggregates, rows)
    return replace(recipe, windows=step, context=recipe.context | repeated), step


def passed_over(table: Table, recipe: Recipe, step: Step, options: Options) -> list[str]:
    """A note on the columns of the events that the rows say nothing about, if there are any."""
    used = [each.name for each in step.inputs] + columns_of(recipe.requests)
    used += [
        name for each in (*options.ignore, options.label or "") for name in table.matches(each)
    ]
    names = ", ".join(repr(name) for name in table.names if name not in used)
    return [f"Did not sum up {shortened(names, 300)}; --keep uses one anyway."] if names else []


def _with_windows(
    recipe: Recipe,
    sample: Batch,
    aggregates: Sequence[Aggregate],
    time: Sequence[Column],
    options: Options,
) -> tuple[Recipe, Step]:
    ignored = {name for each in options.ignore for name in sample.table.matches(each)}
    aggregates = [each for each in aggregates if each.column not in ignored]
    typical = [each for each in aggregates if each.function == "typical"]
    step = _step(sample, [*(a for a in aggregates if a not in typical), *typical], time, recipe)
    context = dict.fromkeys(recipe.by, KEY) | ({WINDOW: TIME} if recipe.window else {})
    context |= {each.name: "shown as context" for each in typical}
    return replace(recipe, windows=step, context=context), step


def _summed_columns(sample: Batch, options: Options, taken: set[str]) -> list[Column]:
    """The features, and the ids and texts that repeat, such as the hosts that a client calls."""
    plan = plan_columns(sample, options)
    ids = [name for name, why in plan.left_out.items() if why in (roles.ID, "free text")]
    repeating = [
        name for name in ids if 2 * as_strings(sample.cells[name]).n_unique() < len(sample)
    ]
    columns = [*plan.read, *(Column(name, "text") for name in repeating)]
    written = thinned(sample).text(each.name for each in columns)
    taken = taken | {name for name, texts in written.items() if not texts.values}
    return [each for each in columns if each.name not in taken and each.kind != "time"]


def plan_history(
    recipe: Recipe, sample: Batch, options: Options, earlier: Recipe
) -> tuple[Recipe, Step, list[str]]:
    """The recipe with its history, that step, and the formulas that are left to work out."""
    table = sample.table
    aggregates, formulas = split_history(options.derive, lambda name: find_keys(table, [name])[0])
    is_timed = any(each.seconds or each.function == "since_last" for each in aggregates)
    time = find_time(sample, WINDOW if recipe.window else options.time) if is_timed else ()
    require(time or not is_timed, f"{table.title} has no time column; name it with --time COL")
    for name in {each.column for each in aggregates} & set(table.matches(options.label or "")):
        raise FifcError(f"history cannot read the label, {name!r}")

    context, smoothing = {each.name: TIME for each in time}, Smoothing()
    if options.series:
        by = find_keys(table, options.by)
        stamps = set(table.matches(options.time or ""))
        context |= dict.fromkeys(stamps, TIME)
        for name, values in _readings(sample, options, by, earlier).items():
            if name not in stamps:
                smoothing.add(name, values, by, earlier.limits)
                context[name] = f"smoothed as {name}_level"
        require(smoothing.limits, f"{table.title} has no column of numbers for --series to smooth")
    aggregates = list({each.name: each for each in [*aggregates, *smoothing.aggregates]}.values())
    for name in filter(table.matches, (each.name for each in aggregates)):
        raise FifcError(f"there is a column {name!r} already; give the derived one another name")
    for key in (name for each in aggregates for name in each.by):
        if as_strings(sample.cells[key]).n_unique() > _FEW_KEYS:
            context[key] = KEY
    context |= {each.name: "a part of a formula" for each in aggregates if each.name == each.call}
    step = _step(sample, aggregates, time, recipe)
    recipe = replace(
        recipe, history=step, context=context | recipe.context, limits=smoothing.limits
    )
    return recipe, step, [*formulas, *smoothing.formulas]


def _readings(
    sample: Batch, options: Options, by: Sequence[str], earlier: Recipe
) -> dict[str, Floats]:
    """The values of each number that would be a feature, one key's after another's."""
    before = earlier.history.columns if earlier.history and earlier.limits else ()
    plan = plan_columns(sample, options, [each for each in before if each.kind == "number"])
    columns = [each for each in plan.read if each.kind == "number" and each.name not in by]
    keys = [as_strings(sample.cells[name]).hash().to_numpy() for name in by]
    order = np.lexsort([np.arange(len(sample)), *keys])
    numbers = sample.typed(columns)[0].numbers
    return {name: values[order] for name, values in numbers.items() if not np.isnan(values).all()}
