"""Make a recipe from the user's options and the first events."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError, require
from fifc.events import defaults
from fifc.events.aggregates import FUNCTIONS
from fifc.events.calls import split_history
from fifc.events.logs.formats import match_names
from fifc.events.logs.requests import columns_of
from fifc.events.reading import read_events
from fifc.events.recipe import WINDOW, Aggregate, Recipe, Step, read_duration
from fifc.events.series import Smoothing
from fifc.events.windows import summed_at_once
from fifc.options import Options
from fifc.table.infer import roles
from fifc.table.infer.kinds import guess, settle_marks
from fifc.table.infer.plan import Plan, make_plan, read_overrides
from fifc.table.parse.cells import as_strings
from fifc.table.parse.values import read_floats
from fifc.table.schema import Column, Kind, Schema
from fifc.table.table import Batch, Table, join

SAMPLE_EVENTS = 100_000
# This many of them settle what each column holds.
_GUESSED_FROM = 5_000
# A key with more values than this is an id, which must not become a feature unasked.
_FEW_KEYS = 50
_DAY = 86_400
KEY, TIME = "the key of the events", "the time of the events"


def first_events(table: Table) -> Batch:
    """Without the lines that could not be split into cells."""
    batches: list[Batch] = []
    for batch in table.batches():
        batches.append(batch)
        if sum(map(len, batches)) >= SAMPLE_EVENTS:
            break
    require(batches, f"{table.title} has no rows")
    batch = join(batches)
    flawed = batch.flawed()
    whole = np.setdiff1d(np.arange(min(len(batch), SAMPLE_EVENTS)), list(flawed))
    require(len(whole), f"{batch.where(0)}: {flawed.get(0)}")
    return batch.take(whole)


def find_keys(table: Table, names: Iterable[str]) -> tuple[str, ...]:
    """A key may be given by what it is, so that `client` finds Zeek's id.orig_h."""
    fields = match_names(table.names, {}, table.title)
    return tuple(table.find(n if table.matches(n) else fields.get(n, n)) for n in names)


def find_time(sample: Batch, given: str | None) -> tuple[Column, ...]:
    """The column of times, or a date and a time of day. A table may have neither."""
    table, fields = sample.table, match_names(sample.table.names, {}, sample.table.title)
    usual = [fields[field] for field in ("time", "date") if field in fields]
    left_out = _plan(sample, Options()).left_out
    stamps = [name for name, why in left_out.items() if why == roles.TIMESTAMP]
    # A column called time that is not left out may well hold durations.
    named = [name for name in usual if name in left_out or _rises(sample, name)]
    names = list(dict.fromkeys([*([table.find(given)] if given else []), *named, *stamps]))
    times = _read_as(sample, dict.fromkeys(names[:1], "time"))
    for other in _read_as(sample, dict.fromkeys(set(names[1:]) & set(stamps), "time")):
        if len(times) == 1 and {_part_of_time(sample, each) for each in (*times, other)} == {1, 2}:
            times += (other,)
    return times


def _rises(sample: Batch, name: str) -> bool:
    numbers = read_floats(_few(sample).cells[name], Column(name, "time"))[0]
    return bool(np.mean(numbers[1:] >= numbers[:-1]) > 0.8) if len(numbers) > 1 else True


def _part_of_time(sample: Batch, column: Column) -> int:
    """1 for dates, 2 for times of day, and 0 for whole times."""
    seconds = read_floats(_few(sample).cells[column.name], column)[0]
    seconds = seconds[~np.isnan(seconds)]
    return 2 if (abs(seconds) < _DAY).all() else int((seconds % _DAY == 0).all())


def _few(sample: Batch) -> Batch:
    return sample.take(np.arange(0, len(sample), -(-len(sample) // _GUESSED_FROM)))


def _plan(sample: Batch, options: Options, earlier: Sequence[Column] = ()) -> Plan:
    """What training would make of the events' own columns."""
    table = sample.table
    lists = ("ignore", "keep", "number", "category")
    own = {each: [*filter(table.matches, getattr(options, each))] for each in lists}
    label = options.label if table.matches(options.label or "") else None
    plain = Options(label=label).updated(own)
    overrides = read_overrides(table, plain, Schema(tuple(earlier)) if earlier else None)
    return make_plan(_few(sample), overrides)


def _read_as(sample: Batch, kinds: dict[str, Kind]) -> tuple[Column, ...]:
    """The columns in the table's order, with the spellings that the sample shows."""
    few, reading = _few(sample), sample.table.reading
    names = [name for name in sample.table.names if name in kinds]
    guesses = [guess(name, few.cells[name], reading, kinds[name]) for name in names]
    return tuple(settle_marks(guesses, reading, final=True))


def _step(
    sample: Batch, aggregates: Sequence[Aggregate], time: Sequence[Column], by: Sequence[str] = ()
) -> Step:
    keys = [*by, *(name for each in aggregates for name in each.by)]
    reads = [(each.column, FUNCTIONS[each.function].reads) for each in aggregates]
    texts = _read_as(sample, dict.fromkeys([*keys, *(n for n, r in reads if r == "text")], "text"))
    numbers = _read_as(sample, {name: "number" for name, read in reads if read == "number"})
    texts = tuple(replace(each, blank_words=(*each.blank_words, "-", "?")) for each in texts)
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
        aggregates = defaults.of_requests(has, by)
    else:
        times = time or find_time(sample, options.time)
        columns = _summed_columns(sample, options, {*by, *(each.name for each in times)})
        aggregates = list(defaults.of_columns(columns))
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
        repeated = defaults.repeats(step.aggregates, rows, is_log=bool(fields))
    return replace(recipe, windows=step, context=recipe.context | repeated), step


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
    step = _step(sample, [*(a for a in aggregates if a not in typical), *typical], time, recipe.by)
    context = dict.fromkeys(recipe.by, KEY) | ({WINDOW: TIME} if recipe.window else {})
    context |= {each.name: "shown as context" for each in typical}
    return replace(recipe, windows=step, context=context), step


def _summed_columns(sample: Batch, options: Options, taken: set[str]) -> list[Column]:
    """The features, and the ids and texts that repeat, such as the hosts that a client calls."""
    plan = _plan(sample, options)
    ids = [name for name, why in plan.left_out.items() if why in (roles.ID, "free text")]
    repeating = [
        name for name in ids if 2 * as_strings(sample.cells[name]).n_unique() < len(sample)
    ]
    columns = [*plan.read, *(Column(name, "text") for name in repeating)]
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
    step = _step(sample, aggregates, time)
    recipe = replace(
        recipe, history=step, context=context | recipe.context, limits=smoothing.limits
    )
    return recipe, step, [*formulas, *smoothing.formulas]


def _readings(
    sample: Batch, options: Options, by: Sequence[str], earlier: Recipe
) -> dict[str, Floats]:
    """The values of each number that would be a feature, one key's after another's."""
    before = earlier.history.columns if earlier.history and earlier.limits else ()
    plan = _plan(sample, options, [each for each in before if each.kind == "number"])
    columns = [each for each in plan.read if each.kind == "number" and each.name not in by]
    keys = [as_strings(sample.cells[name]).hash().to_numpy() for name in by]
    order = np.lexsort([np.arange(len(sample)), *keys])
    numbers = sample.typed(columns)[0].numbers
    return {name: values[order] for name, values in numbers.items() if not np.isnan(values).all()}
