"""Add to each row aggregates over its key's latest rows, itself included.

History follows the order of the rows. A row whose time is before that of its key's previous row
counts as happening at that time, and none counts as older than the step's reach. The scorer's
Stream does the same.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import polars as pl

from fifc.arrays import Bools, Floats, Ints
from fifc.events.aggregates import FUNCTIONS, Spans
from fifc.events.reading import Clock, key_slots, read_events, source_of
from fifc.events.recipe import GRACE_SECONDS, LEAP_SECONDS, Aggregate, Step
from fifc.table.table import Batch, Part, Table
from fifc.wording import counted


class History:
    """Takes events a frame at a time, and keeps those that later ones can still look back on."""

    def __init__(self, step: Step) -> None:
        self._step, self._clock = step, Clock()
        self._kept: dict[tuple[str, ...], pl.DataFrame] = {}
        self.late = 0

    def __len__(self) -> int:
        return sum(map(len, self._kept.values()))

    def add(self, events: pl.DataFrame, is_valid: pl.Series) -> list[pl.Series]:
        """A column for each aggregate, which is blank for an invalid event or a blank key."""
        events = events.with_row_index("row")
        valid = events.filter(is_valid)
        times = valid["time"].to_numpy()
        earliest = self._clock.advance(times) - self._step.reach
        valid = valid.with_columns(time=np.maximum(times, earliest), delay=earliest - times)
        found, delay = dict[str, pl.Series](), np.zeros(len(events))
        for by in self._step.groups:
            rows, delays, columns = self._add_by(by, valid.drop_nulls(key_slots(by)))
            delay[rows] = np.maximum(delay[rows], delays)
            places = np.full(len(events), len(rows))
            places[rows] = np.arange(len(rows))
            found |= {each.name: each.extend_constant(None, 1).gather(places) for each in columns}
        self.late += int((delay > GRACE_SECONDS).sum())
        return [found[name] for name in self._step.names]

    def _add_by(
        self, by: tuple[str, ...], new: pl.DataFrame
    ) -> tuple[Ints, Floats, list[pl.Series]]:
        """For the new events in order of key: their rows, their delays and their aggregates."""
        aggregates = self._step.groups[by]
        if not len(new):
            return (
                np.empty(0, int),
                np.empty(0),
                [pl.Series(a.name, [], pl.Float64) for a in aggregates],
            )
        new = new.with_columns(key=new.select(key_slots(by)).hash_rows() if by else 0)
        kept = self._kept.get(by, new.clear())
        order = np.argsort(np.append(kept["key"], new["key"]), kind="stable")
        events = pl.concat([kept, new])[order]
        keys, own_times = events["key"].to_numpy(), events["time"].to_numpy()
        is_new_key = np.append(True, keys[1:] != keys[:-1])
        # A key starts anew after a time that proves to have been far in the future.
        is_first = is_new_key | (np.diff(own_times, prepend=0) < -LEAP_SECONDS - self._step.reach)
        positions = np.arange(len(events))
        # Complex numbers sort by their real part first, so these are in order of key and time.
        moments = np.maximum.accumulate(is_first.cumsum() + 1j * own_times)
        events = events.with_columns(time=moments.imag.copy())
        first_of_key = np.maximum.accumulate(np.where(is_first, positions, 0))
        lasts = np.flatnonzero(order >= len(kept))

        @cache
        def spans(source: str, seconds: int, rows: int) -> Spans:
            if seconds:
                starts = np.searchsorted(moments, moments[lasts] - 1j * seconds, "right")
            else:
                starts = np.maximum(first_of_key[lasts], lasts + 1 - rows)
            return Spans(events[source], starts, lasts + 1)

        columns = [
            FUNCTIONS[each.function].of(spans(source_of(each), each.seconds, each.rows), each)
            for each in aggregates
        ]
        last = (np.append(np.flatnonzero(is_new_key)[1:], len(keys)) - 1)[is_new_key.cumsum() - 1]
        needed = self._in_reach(aggregates, moments.imag, last) & (positions >= first_of_key[last])
        self._kept[by] = events.filter(needed)
        delays = np.maximum(events["delay"].to_numpy(), 0) + moments.imag - own_times
        return events["row"].to_numpy()[lasts], delays[lasts], columns

    def _in_reach(self, aggregates: list[Aggregate], times: Floats, last: Ints) -> Bools:
        """Which events the next one of their key may need. `last` is each one's key's latest."""
        seconds, rows = max(a.seconds for a in aggregates), max(a.rows for a in aggregates)
        next_time = np.maximum(times[last], self._clock.now - self._step.reach)
        in_reach: Bools = (times > next_time - seconds) | (last - np.arange(len(times)) < rows)
        return in_reach


def with_history(table: Table, step: Step) -> Table:
    """The table with a further column for each aggregate."""
    notes: list[str] = []

    def read() -> Iterator[Part]:
        history, batches = History(step), table.batches()
        runs = _runs(batches, history)
        for index, run in enumerate(runs):
            events, problems = _read(run, step)
            columns = history.add(events, problems.is_null())
            # If most events are late, the table is in some other order, such as newest first.
            if index == 0 and 2 * history.late > len(events):
                yield from _sorted_first(list(chain(run, batches)), step)
                notes[:] = [
                    *table.notes,
                    "The rows are not in order of time, so history sorts them.",
                ]
                return
            yield from _parts(run, columns, problems)
        notes[:] = table.notes
        if history.late:
            notes.append(f"{counted(history.late, 'late event')} counted as happening on arrival.")

    return replace(table, header=(*table.names, *step.names), read=read, notes=notes)


def _runs(batches: Iterator[Batch], history: History) -> Iterator[list[Batch]]:
    """Each run is at least as long as what history keeps, so the time stays linear."""
    run: list[Batch] = []
    for batch in batches:
        run.append(batch)
        if sum(map(len, run)) >= len(history):
            yield run
            run = []
    if run:
        yield run


def _read(run: list[Batch], step: Step) -> tuple[pl.DataFrame, pl.Series]:
    """The events, and each one's problem or a blank."""
    frames, all_problems = [], []
    for batch in run:
        events, problems = read_events(batch, step)
        frames.append(events)
        blanks = pl.repeat(None, len(batch), dtype=pl.String, eager=True)
        texts = pl.Series(problems.values(), dtype=pl.String)
        all_problems.append(blanks.scatter(np.fromiter(problems, np.int64), texts))
    return pl.concat(frames), pl.concat(all_problems)


def _sorted_first(batches: list[Batch], step: Step) -> Iterator[Part]:
    events, problems = _read(batches, step)
    order = np.argsort(events["time"].to_numpy(), kind="stable")
    columns, back = History(step).add(events[order], problems.is_null()[order]), np.argsort(order)
    return _parts(batches, [column[back] for column in columns], problems)


def _parts(run: list[Batch], columns: list[pl.Series], problems: pl.Series) -> Iterator[Part]:
    start = 0
    for batch in run:
        *added, own = (column.slice(start, len(batch)) for column in (*columns, problems))
        lines = batch.lines[own.is_not_null().to_numpy()].tolist()
        flaws = dict(zip(lines, own.drop_nulls(), strict=True))
        yield Part([*batch.cells.values(), *added], batch.lines, flaws)
        start += len(batch)
