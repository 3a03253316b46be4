"""Sum events up as one row for each key and window.

A window closes when the clock has passed its end by the grace. An event that comes later opens it
again, as a further row. The scorer's Stream does the same, and gives its rows in the same order.

Events wait on disk, in parts that each hold whole rows, so memory does not grow with their number.
"""

import io
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Self

import numpy as np
import polars as pl

from fifc.arrays import Floats
from fifc.errors import require
from fifc.events.aggregates import FUNCTIONS, Spans
from fifc.events.reading import Clock, key_slots, read_events, source_of
from fifc.events.recipe import FIRST_MONDAY, WINDOW, Recipe, Step
from fifc.table.table import Batch, Part, Table, batch_rows
from fifc.table.verdicts import batch_verdicts
from fifc.wording import counted

PART_EVENTS = 250_000
_EXAMPLES = 5


class Spool:
    """Frames that wait in a temporary file, in numbered piles."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._piles: dict[int, list[tuple[int, int]]] = defaultdict(list)
        weakref.finalize(self, self._file.close)

    def add(self, frame: pl.DataFrame, pile: int = 0) -> None:
        data = frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        self._piles[pile].append((self._file.seek(0, io.SEEK_END), self._file.write(data)))

    def read(self, pile: int = 0) -> Iterator[pl.DataFrame]:
        for start, size in self._piles[pile]:
            self._file.seek(start)
            yield pl.read_ipc_stream(io.BytesIO(self._file.read(size)))


@dataclass(frozen=True)
class LabelColumn:
    """A row is an anomaly if any of its events is one."""

    name: str
    anomaly: Sequence[str] = ()

    @classmethod
    def of(cls, table: Table, name: str | None, anomaly: Sequence[str]) -> Self | None:
        return cls(table.find(name), anomaly) if name and table.matches(name) else None

    @property
    def words(self) -> dict[float, str]:
        return {0.0: "normal", 1.0: self.anomaly[0] if self.anomaly else "anomaly"}

    def cells(self, spans: Spans) -> pl.Series:
        return pl.Series(spans.extreme(np.fmax)).replace_strict(self.words, default=None)


@dataclass
class Tally:
    """What became of the events that were read."""

    events: int = 0
    late: int = 0
    unreadable: int = 0
    examples: list[str] = field(default_factory=list)

    def count(self, batch: Batch, problems: dict[int, str]) -> None:
        self.events += len(batch) - len(problems)
        self.unreadable += len(problems)
        shown = list(problems.items())[: _EXAMPLES - len(self.examples)]
        self.examples += [f"{batch.where(index)}: {problem}" for index, problem in shown]

    def left_out(self) -> list[str]:
        more = self.unreadable - len(self.examples)
        examples = [*self.examples, f"and {more:,} more"] if more else self.examples
        heading = f"Left out {counted(self.unreadable, 'unreadable line')}:"
        return [heading, *(f"  {example}" for example in examples)] if self.unreadable else []


def summed_up(
    tables: Sequence[Table],
    recipe: Recipe,
    step: Step,
    label: LabelColumn | None = None,
    *,
    wait: bool = False,
) -> Table:
    """The events are read once, when the rows are first needed. With `wait`, no window closes."""
    header = (*recipe.by, *([WINDOW] if recipe.window else []), *step.names)
    header += (label.name,) if label else ()
    notes: list[str] = []

    @cache
    def spooled() -> Spool:
        rows, tally, count = Spool(), Tally(), 0
        for frame in _rows(tables, recipe, step, label, tally, wait):
            count += len(frame)
            for some in frame.iter_slices(batch_rows(len(header))):
                rows.add(some)
        notes.extend([*(note for table in tables for note in table.notes), *tally.left_out()])
        if tally.late:
            notes.append(
                f"{counted(tally.late, 'event')} came after the window had closed, "
                "and opened it again as a further row."
            )
        events = counted(tally.events, "request" if recipe.requests else "event")
        notes.append(f"Summed up {events} in {counted(count, 'row')}.")
        return rows

    def read() -> Iterator[Part]:
        start = 1
        for frame in spooled().read():
            yield Part(frame.get_columns(), np.arange(start, start + len(frame)), {})
            start += len(frame)

    return Table(header, read, title=f"the summed-up rows of {tables[0].title}", notes=notes)


def summed_at_once(
    events: pl.DataFrame, problems: dict[int, str], recipe: Recipe, step: Step
) -> dict[str, pl.Series]:
    """The aggregates of a few events by name, for rows in no set order."""
    events = _without(events, problems)
    events = events.with_columns(window=window_of(events["time"].to_numpy(), recipe))
    order = ["window", *key_slots(recipe.by)]
    columns = _sum_up(events, order, step, None).drop(order) if len(events) else ()
    return dict(zip(step.names, columns, strict=False))


def _without(events: pl.DataFrame, problems: dict[int, str]) -> pl.DataFrame:
    return events.filter(~np.isin(np.arange(len(events)), list(problems))) if problems else events


def window_of(times: Floats, recipe: Recipe) -> Floats:
    """The number of the window that holds each time."""
    if not recipe.window:
        return np.zeros(len(times))
    return np.floor((times - FIRST_MONDAY) / recipe.window)


def _rows(
    tables: Sequence[Table],
    recipe: Recipe,
    step: Step,
    label: LabelColumn | None,
    tally: Tally,
    wait: bool,
) -> Iterator[pl.DataFrame]:
    """Each event has its `window`, and the window with which its row `closes`."""
    arrived, clock = Spool(), Clock()
    sizes = {"window": Counter[float](), "closes": Counter[float]()}
    for batch in (batch for table in tables for batch in table.batches()):
        events, problems = read_events(batch, step, recipe.by)
        tally.count(batch, problems)
        if label:
            verdicts = batch_verdicts(batch, label.name, label.anomaly)
            events = events.with_columns(label=pl.Series(verdicts, nan_to_null=True))
        events = _without(events, problems)
        times = events["time"].to_numpy()
        windows = window_of(times, recipe)
        closes = np.maximum(windows, window_of(clock.advance(times) - recipe.grace, recipe))
        tally.late += int((closes > windows).sum())
        arrived.add(events := events.with_columns(window=windows, closes=closes))
        for name, counts in sizes.items():
            counts.update(dict(events[name].value_counts().iter_rows()))
    require(
        tally.unreadable <= tally.events,
        f"{tally.unreadable:,} of {counted(tally.events + tally.unreadable, 'line')} "
        f"cannot be used, such as {next(iter(tally.examples), '')}",
    )
    # If most events are late, the table is in some other order, such as by key or newest first.
    closes_with = "window" if wait or 2 * tally.late > tally.events else "closes"
    if closes_with == "window":
        tally.late = 0
    order = [*dict.fromkeys([closes_with, "window"]), *key_slots(recipe.by)]
    for parts in _in_parts(arrived, closes_with, sizes[closes_with], order):
        rows = pl.concat(_sum_up(events, order, step, label) for events in parts).sort(order)
        start = pl.from_epoch((pl.col("window") * recipe.window + FIRST_MONDAY).cast(pl.Int64))
        rows = rows.with_columns(window=start.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
        keys = [*key_slots(recipe.by), *(["window"] if recipe.window else [])]
        yield pl.DataFrame([*map(rows.get_column, keys), *rows.get_columns()[len(order) :]])


def _in_parts(
    arrived: Spool, closes_with: str, sizes: Counter[float], order: list[str]
) -> Iterator[Iterator[pl.DataFrame]]:
    """For each run of windows in turn, its events. Too many for one part are divided by key."""
    if sizes.total() <= PART_EVENTS:
        if sizes:
            yield iter([pl.concat(arrived.read())])
        return
    windows = np.array(sorted(sizes))
    counts = np.array([sizes[window] for window in windows])
    first_pile, piles = (counts.cumsum() - counts) // PART_EVENTS, counts // PART_EVENTS
    parts = Spool()
    for events in arrived.read():
        index = np.searchsorted(windows, events[closes_with].to_numpy())
        share = (events.select(order).hash_rows().to_numpy() >> 1).astype(np.int64)
        pile = first_pile[index] + share % np.maximum(piles[index], 1)
        for (number,), some in events.group_by(pl.Series("pile", pile)):
            parts.add(some, number)
    for first, run in groupby(zip(first_pile, piles, strict=True), lambda window: window[0]):
        numbers = range(first, first + max(1, *(count for _, count in run)))
        yield (pl.concat(own) for own in map(list, map(parts.read, numbers)) if own)


def _sum_up(
    events: pl.DataFrame, order: list[str], step: Step, label: LabelColumn | None
) -> pl.DataFrame:
    """The columns of `order`, and then the aggregates, which are named by position."""
    groups = events.with_row_index("row").group_by(order).agg("row")
    ends = groups["row"].list.len().to_numpy().astype(np.int64).cumsum()
    starts = np.append(0, ends[:-1])
    rows = groups["row"].explode().to_numpy()
    group = np.repeat(np.arange(len(ends)), ends - starts)
    times = events["time"].to_numpy()[rows]
    if ((np.diff(times) < 0) & (np.diff(group) == 0)).any():
        rows = rows[np.lexsort((times, group))]
    spans = cache(lambda source: Spans(events[source].gather(rows), starts, ends))
    columns = [
        FUNCTIONS[each.function].of(spans(source_of(each)), each) for each in step.aggregates
    ]
    columns += [label.cells(spans("label"))] if label else []
    return groups.drop("row").hstack([each.alias(str(index)) for index, each in enumerate(columns)])
