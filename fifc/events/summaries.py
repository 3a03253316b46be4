"""What `fifc features` writes, and the raw events behind a row of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fifc.errors import FifcError, require
from fifc.events import planning
from fifc.events.logs.requests import Events, as_requests, columns_of, open_events
from fifc.events.reading import key_slots, read_events
from fifc.events.recipe import WINDOW, Recipe
from fifc.events.sample import first_events
from fifc.events.windows import summed_up, window_of
from fifc.options import Options, Reading
from fifc.table.column import Column
from fifc.table.table import Batch, Table, join


def features(logs: Sequence[Events], options: Options) -> Table:
    """One row for each key and window, in that order, whatever the order of the events."""
    first = logs[0]
    is_log = first.are_requests or (
        {*options.by} <= {"client", "domain"}
        and first.fields.keys() & {"method", "path", "request", "bytes_sent", "bytes_received"}
    )
    tables = [as_requests(log) if is_log else log.table for log in logs]
    for key in {*options.by} & {"client", "domain"} - {*columns_of(first.fields)}:
        raise FifcError(
            f"{first.table.title} is not an Apache, nginx, Squid or Zeek http log, nor a table "
            f"with a column {key}; name a table's own as in --column {key}=COL"
        )
    for log, table in zip(logs, tables, strict=True):
        require(
            not is_log or columns_of(log.fields) == columns_of(first.fields),
            f"{table.title} and {first.table.title} do not have the same fields",
        )
        table.notes.extend([log.describe()] if is_log else [])
    sample = first_events(tables[0])
    recipe, step = planning.plan_summary(sample, first.fields if is_log else {}, options)
    return summed_up(tables, recipe, step, wait=True)


def events_behind(
    data: Any, reading: Reading, recipe: Recipe, row: Batch, most: int
) -> tuple[Batch | None, int]:
    """The first raw events of a summed-up `row`, and how many it has in all."""
    if not recipe.windows:
        return None, 0
    events = open_events(data, reading, recipe.windows.inputs)
    if all(map(events.table.matches, recipe.windows.names)):
        return None, 0
    table = as_requests(events) if recipe.requests else events.table
    keys = [texts.values[0] for texts in row.text(recipe.by).values()]
    start = row.rows([Column(WINDOW, "time")]).numbers[WINDOW] if recipe.window else np.zeros(1)
    found: list[Batch] = []
    count = 0
    for batch in table.batches():
        cells, problems = read_events(batch, recipe.windows, recipe.by)
        is_behind = window_of(cells["time"].to_numpy(), recipe) == window_of(start, recipe)
        for name, key in zip(key_slots(recipe.by), keys, strict=True):
            is_behind &= cells[name].eq_missing(key).to_numpy()
        indices = np.setdiff1d(np.flatnonzero(is_behind), list(problems))
        if len(indices) and count < most:
            found.append(batch.take(indices[: most - count]))
        count += len(indices)
    return join(found) if found else None, count
