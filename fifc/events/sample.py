"""Find out from the first events which columns hold keys and times, and how each is spelled."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from fifc.errors import require
from fifc.events.logs.formats import match_names
from fifc.options import Options
from fifc.table.column import Column, Kind
from fifc.table.infer import roles
from fifc.table.infer.kinds import guess, settle_marks
from fifc.table.infer.plan import Plan, make_plan, read_overrides
from fifc.table.parse.values import read_floats
from fifc.table.schema import Schema
from fifc.table.table import Batch, Table, join

SAMPLE_EVENTS = 100_000
# This many of them settle what each column holds.
_GUESSED_FROM = 5_000
_DAY = 86_400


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
    left_out = plan_columns(sample, Options()).left_out
    stamps = [name for name, why in left_out.items() if why == roles.TIMESTAMP]
    # A column called time that is not left out may well hold durations.
    named = [name for name in usual if name in left_out or _rises(sample, name)]
    names = list(dict.fromkeys([*([table.find(given)] if given else []), *named, *stamps]))
    times = read_as(sample, dict.fromkeys(names[:1], "time"))
    for other in read_as(sample, dict.fromkeys(set(names[1:]) & set(stamps), "time")):
        if len(times) == 1 and {_part_of_time(sample, each) for each in (*times, other)} == {
            "date",
            "clock",
        }:
            times += (other,)
    return times


def _rises(sample: Batch, name: str) -> bool:
    numbers = read_floats(thinned(sample).cells[name], Column(name, "time"))[0]
    return bool(np.mean(numbers[1:] >= numbers[:-1]) > 0.8) if len(numbers) > 1 else True


def _part_of_time(sample: Batch, column: Column) -> Literal["date", "clock", "both"]:
    seconds = read_floats(thinned(sample).cells[column.name], column)[0]
    seconds = seconds[~np.isnan(seconds)]
    if (abs(seconds) < _DAY).all():
        return "clock"
    return "date" if (seconds % _DAY == 0).all() else "both"


def thinned(sample: Batch) -> Batch:
    return sample.take(np.arange(0, len(sample), -(-len(sample) // _GUESSED_FROM)))


def plan_columns(sample: Batch, options: Options, earlier: Sequence[Column] = ()) -> Plan:
    """What training would make of the events' own columns."""
    table = sample.table
    lists = ("ignore", "keep", "number", "category")
    own = {each: [*filter(table.matches, getattr(options, each))] for each in lists}
    label = options.label if table.matches(options.label or "") else None
    plain = Options(label=label).updated(own)
    overrides = read_overrides(table, plain, Schema(tuple(earlier)) if earlier else None)
    return make_plan(thinned(sample), overrides)


def read_as(sample: Batch, kinds: dict[str, Kind]) -> tuple[Column, ...]:
    """The columns in the table's order, with the spellings that the sample shows."""
    few, reading = thinned(sample), sample.table.reading
    names = [name for name in sample.table.names if name in kinds]
    guesses = [guess(name, few.cells[name], reading, kinds[name]) for name in names]
    return tuple(settle_marks(guesses, reading, final=True))
