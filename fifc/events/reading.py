"""Read the times, keys and values that a step needs from a batch of events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fifc.arrays import Floats
from fifc.events.aggregates import FUNCTIONS
from fifc.events.recipe import FIRST_SECOND, LAST_SECOND, LEAP_SECONDS, Aggregate, Step
from fifc.table.column import Column
from fifc.table.parse.cells import as_strings
from fifc.table.parse.values import overridden
from fifc.table.table import Batch
from fifc.table.unicode import PADDING


def slot(name: str, *, text: bool) -> str:
    """Events are frames with these names, since one column may be read as a number and as text."""
    return f"text {name}" if text else f"number {name}"


def source_of(aggregate: Aggregate) -> str:
    """The column of the events' frame that the aggregate reads."""
    reads = FUNCTIONS[aggregate.function].reads
    return slot(aggregate.column, text=reads == "text") if aggregate.column else "time"


def key_slots(by: Sequence[str]) -> list[str]:
    return [slot(name, text=True) for name in by]


def read_events(
    batch: Batch, step: Step, needed: Sequence[str] = ()
) -> tuple[pl.DataFrame, dict[int, str]]:
    """The events, and the problem of each that cannot be read, by index.

    The time is in seconds, and 0 for a step without one. The `needed` text must not be blank.
    """
    numbers = [column for column in step.columns if column.kind == "number"]
    texts = [column for column in step.columns if column.kind != "number"]
    rows, problems = batch.typed([*step.time, *numbers])
    time = sum((in_seconds(rows.numbers[each.name]) for each in step.time), np.zeros(len(batch)))
    columns = {"time": time}
    columns |= {slot(each.name, text=False): rows.numbers[each.name] for each in numbers}
    frame = pl.DataFrame(columns, nan_to_null=True).with_columns(
        _read_text(batch, each).alias(slot(each.name, text=True)) for each in texts
    )
    faults = {f"no {name}": frame[slot(name, text=True)].is_null().to_numpy() for name in needed}
    faults["no time"] = ~((time >= FIRST_SECOND) & (time <= LAST_SECOND))
    faults |= {f"{each.name} is infinite": np.isinf(rows.numbers[each.name]) for each in numbers}
    for problem, is_at_fault in faults.items():
        problems = dict.fromkeys(np.flatnonzero(is_at_fault).tolist(), problem) | problems
    return frame, dict(sorted(problems.items()))


def _read_text(batch: Batch, column: Column) -> pl.Series:
    """A category is one value in any letter case and Unicode form. Other text is only trimmed."""
    texts = as_strings(batch.cells[batch.table.find(column.name)]).str.strip_chars(PADDING)
    if column.kind == "category":
        texts = texts.str.normalize("NFKC").str.to_lowercase()
    blanks = overridden(column, batch.table.reading).blank_words
    is_blank = texts.str.to_lowercase().is_in(["", *blanks]) if blanks else texts == ""
    return texts.set(is_blank.fill_null(False), None) if is_blank.any() else texts


def in_seconds(times: Floats) -> Floats:
    """From seconds, milliseconds, microseconds or nanoseconds since 1970."""
    sizes = abs(times)
    units = np.select([sizes <= LAST_SECOND * unit for unit in (1, 1e3, 1e6)], [1, 1e3, 1e6], 1e9)
    seconds: Floats = times / units
    return seconds


@dataclass
class Clock:
    """The latest time that the events have reached, not counting a lone leap into the future."""

    now: float = -np.inf
    previous: float = -np.inf

    def advance(self, times: Floats) -> Floats:
        """What the clock shows after each of the events."""
        previous = np.append(self.previous, times)
        trusted = np.where(times - previous[:-1] <= LEAP_SECONDS, times, previous[:-1])
        shown = np.maximum.accumulate(np.append(self.now, trusted))
        self.now, self.previous = shown[-1], previous[-1]
        return shown[1:]
