"""How a model turns raw events into the rows that it judges. The model file keeps this.

Events pass through up to three steps. A web log's lines become requests, `windows` sums events up
by key and window, and `history` adds to each row what came before it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fifc.errors import FifcError, require
from fifc.events.aggregates import FUNCTIONS
from fifc.table.column import Column

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
# Windows are counted from this time, so that weeks start on Monday.
FIRST_MONDAY = 4 * 86_400
# A window waits this long for stragglers, or for its own length if that is less.
GRACE_SECONDS = 300
# An event this far ahead of the one before it may have a wrong time, so it does not move the clock.
LEAP_SECONDS = 2 * 86_400
# This is in the year 5138, so a larger time is in milliseconds or a still smaller unit.
LAST_SECOND = 1e11
# This is in the year 385. Python has no dates before the year 1.
FIRST_SECOND = -5e10
# The column of a summed-up row that holds the start of its window.
WINDOW = "window"


@dataclass(frozen=True)
class Aggregate:
    """The column `name` holds a `function` of the events' `column`, over the events of one key.

    In history the key is `by`, and the span is so many `seconds` or `rows`. `usual` is for the
    function "level", and `common` holds the checksums of values that are not rare.
    """

    name: str
    function: str
    column: str = ""
    by: tuple[str, ...] = ()
    seconds: int = 0
    rows: int = 0
    usual: float = 0.0
    common: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require(self.function in FUNCTIONS, f"no aggregate is called {self.function!r}")

    @property
    def call(self) -> str:
        """As a formula writes it, such as mean(amount, 7d by card)."""
        span = spell_duration(self.seconds) if self.seconds else str(self.rows or "")
        has_span = FUNCTIONS[self.function].state != "Change"
        arguments = ", ".join(filter(None, [self.column, span] if has_span else [self.column]))
        by = f" by {', '.join(self.by)}" if self.by else ""
        return f"{self.function}({(arguments + by).strip()})"

    def __str__(self) -> str:
        """As a formula would say it, such as mean(amount, 7d by card)."""
        span = spell_duration(self.seconds) if self.seconds else str(self.rows or "")
        over = f"{span} by {', '.join(self.by)}".strip() if self.by else span
        return f"{self.function}({', '.join(filter(None, [self.column, over]))})"


@dataclass(frozen=True)
class Step:
    """The `aggregates`, and the `columns` of the events that they read.

    An event's time is the sum of the `time` columns: one, or a date and a time of day.
    """

    aggregates: tuple[Aggregate, ...]
    columns: tuple[Column, ...] = ()
    time: tuple[Column, ...] = ()

    @property
    def inputs(self) -> tuple[Column, ...]:
        return (*self.time, *self.columns)

    @property
    def names(self) -> list[str]:
        return [aggregate.name for aggregate in self.aggregates]

    @property
    def reach(self) -> int:
        """The longest span in seconds. An event may be this late and still keep its own time."""
        return max(GRACE_SECONDS, *(aggregate.seconds for aggregate in self.aggregates))

    @property
    def groups(self) -> dict[tuple[str, ...], list[Aggregate]]:
        """The aggregates by their key."""
        return {
            one.by: [each for each in self.aggregates if each.by == one.by]
            for one in self.aggregates
        }


@dataclass(frozen=True)
class Recipe:
    """A `window` is in seconds, and 0 puts all the events of a key into one row.

    For a web log, `requests` gives the column that held each field in training. `context` gives
    the reason for each column of the rows that is not a feature. In a series, `limits` are the
    lowest and the highest normal value of each smoothed column.
    """

    requests: dict[str, str] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    window: int = 0
    windows: Step | None = None
    history: Step | None = None
    context: dict[str, str] = field(default_factory=dict)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.windows or self.history)

    @property
    def grace(self) -> int:
        return min(self.window, GRACE_SECONDS)

    @property
    def names(self) -> list[str]:
        """The columns that the steps work out."""
        return [name for step in (self.windows, self.history) if step for name in step.names]

    @property
    def meanings(self) -> dict[str, str]:
        """How each of those columns is worked out."""
        summed = self.windows.aggregates if self.windows else ()
        looked_back = self.history.aggregates if self.history else ()
        return {
            **{each.name: replace(each, by=self.by, seconds=self.window).call for each in summed},
            **{each.name: each.call for each in looked_back},
        }

    def inputs(self, row_inputs: Sequence[Column]) -> tuple[Column, ...]:
        """What a raw event must hold, for a model whose rows have the columns `row_inputs`."""
        if self.windows:
            return self.windows.inputs
        if not self.history:
            return tuple(row_inputs)
        columns = {column.name: column for column in (*row_inputs, *self.history.inputs)}
        return tuple(column for name, column in columns.items() if name not in self.history.names)

    def __str__(self) -> str:
        steps = []
        if self.windows:
            each = [*self.by, f"{spell_duration(self.window)} window"] if self.window else self.by
            steps.append(f"summed up by {' and '.join(each)}")
        if self.history:
            steps.append("read as a series" if self.limits else "given their history")
        return " and ".join(steps)


def read_duration(text: str) -> int:
    """The seconds in a length such as 15m."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-zHDWS]+)", text.strip())
    seconds = float(found[1]) * SECONDS.get(found[2].lower(), 0) if found else 0
    if seconds < 1:
        raise FifcError(f"{text!r} is not a length of time such as 30s, 15m, 1h, 2d or 1w")
    return round(seconds)


def spell_duration(seconds: int) -> str:
    unit = next(unit for unit in "dhms" if seconds % SECONDS[unit] == 0)
    return f"{seconds // SECONDS[unit]}{unit}"
