"""The raw events behind a row that sums them up."""

from dataclasses import dataclass
from typing import Any

from fifc.events.summaries import events_behind
from fifc.model.state import State
from fifc.options import Reading
from fifc.table.source import Table
from fifc.wording import spell

MOST_EVENTS = 100
MOST_COLUMNS = 30


@dataclass(frozen=True)
class Behind:
    """The first of `total` events, as text."""

    names: list[str]
    lines: list[tuple[str | None, ...]]
    total: int


@dataclass(frozen=True)
class Events:
    """The user's `data` as it was given, before the model's recipe summed it up."""

    data: Any
    reading: Reading

    def behind(self, table: Table, model: State, position: int) -> Behind | None:
        row, recipe = next(table.pick([position])), model.program.recipe
        events, total = events_behind(self.data, self.reading, recipe, row, MOST_EVENTS)
        if events is None:
            return None
        texts = events.text(name for name in events.table.names if name not in recipe.by)
        columns = {name: cells.tolist() for name, cells in texts.items() if cells.values}
        # A log's reader gives its times as seconds since 1970.
        for time in recipe.windows.time if recipe.requests and recipe.windows else ():
            seconds = events.typed([time])[0].values(time.name)
            columns[events.table.find(time.name)] = [spell(each, "time") for each in seconds]
        names = list(columns)[:MOST_COLUMNS]
        return Behind(names, list(zip(*(columns[name] for name in names), strict=True)), total)
