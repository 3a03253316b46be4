"""The limits of each column taken by itself: numbers, categories and times."""

import math
import sys
from collections.abc import Mapping

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious.checks import residual_limits
from fifc.scoring.obvious.tails import NO_LIMITS, fit_limits
from fifc.scoring.obvious.wandering import wander, with_room_to_wander
from fifc.scoring.rounding import round_down, round_up
from fifc.table.column import Column
from fifc.table.ordered import Ordered
from fifc.table.schema import Schema

# With fewer training rows, a blank that was never seen says too little.
ENOUGH_ROWS = 1_000
# A category is far out when the next commoner one has this many times its rows.
_RARE_RATIO = 30
_YEAR = 4e7  # seconds, and a little more
_LARGEST = sys.float_info.max


def column_limits(schema: Schema, values: Mapping[str, Floats], ordered: Ordered) -> Floats:
    """(3, columns), from each column's values. `ordered` holds those of the numbers, sorted."""
    columns, rows = schema.columns, schema.training_rows
    limits = np.tile(NO_LIMITS, (len(columns), 1)).T
    numbers = [index for index, each in enumerate(columns) if each.kind == "number"]
    wandering = wander([values[columns[index].name] for index in numbers])
    limits[:, numbers] = with_room_to_wander(fit_limits(ordered, len(numbers)), wandering)
    categories = [each for each in columns if each.kind == "category"]
    # All columns together may call only a few rows rare.
    with_rare = sum(_first_rare(each) < len(each.counts) for each in categories)
    most_rare = min(max(5, rows // 400), rows // 50) // max(with_rare, 1)
    for index, column in enumerate(columns):
        if column.checks:
            limits[:, [index]] = residual_limits(column, Ordered.of([values[column.name]]))
        elif column.kind == "category" and rows >= min(ENOUGH_ROWS, 100 * len(categories)):
            limits[2, index] = _highest_ordinary_code(column, most_rare, rows)
        elif column.kind == "time":
            limits[:, index] = _time_limits(values[column.name])
    return limits


def _first_rare(column: Column) -> int:
    """The place of the first category after a steep drop in the counts, or else their number."""
    counts = np.array(column.counts)
    rows_from = counts[::-1].cumsum()[::-1]
    is_few = rows_from[1:] <= max(5, counts.sum() // 400)
    drops = np.flatnonzero((counts[:-1] >= _RARE_RATIO * counts[1:]) & is_few)
    return int(drops[0]) + 1 if len(drops) else len(counts)


def _highest_ordinary_code(column: Column, most_rare: int, rows: int) -> float:
    """Codes rise with rarity, and a new category has the highest, so one bound covers both."""
    ordinary = _first_rare(column)
    if sum(column.counts[ordinary:]) > most_rare:
        ordinary = len(column.counts)
    # Where an ordinary category was seen only once or twice, the next row may bring a new one.
    if not ordinary or column.counts[ordinary - 1] < (2 if rows >= ENOUGH_ROWS else 5):
        return math.inf
    return column.codes[ordinary - 1]


def _time_limits(times: Floats) -> tuple[float, float, float]:
    """Time goes on, so only a time ten training ranges away, and over a year, is far out."""
    ordered = Ordered.of([times])
    if not ordered.counts[0]:
        return NO_LIMITS
    # A stand-in such as 1900-01-01 is no part of the range.
    least, greatest = ordered.between(*fit_limits(ordered, 1, _YEAR)[::2])[0][[0, -1]].tolist()
    reach = max(10 * (greatest - least), _YEAR)
    low, high = max(least - reach, -_LARGEST), min(greatest + reach, _LARGEST)
    centre = round_down(low / 2 + high / 2, reach / 10)
    return round_down(low, reach / 10), centre, round_up(high, reach / 10)
