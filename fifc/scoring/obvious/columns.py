"""The limits of each column taken by itself: numbers, categories and times."""

import sys
from collections.abc import Mapping

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.obvious.checks import residual_limits
from fifc.scoring.obvious.tails import Limits, fit_limits, is_steady
from fifc.scoring.obvious.wandering import with_room_to_wander
from fifc.scoring.rounding import round_down, round_up
from fifc.table.schema import Column, Schema

# With fewer training rows, a blank that was never seen says too little.
ENOUGH_ROWS = 1_000
# A category is far out when the next commoner one has this many times its rows.
_RARE_RATIO = 30
_YEAR = 4e7  # seconds, and a little more
_LARGEST = sys.float_info.max


def column_limits(
    schema: Schema, values: Mapping[str, Floats], ordered: Mapping[str, Floats]
) -> dict[str, Limits]:
    """The limits by name, in the schema's order, from each column's values, also sorted."""
    numbers = [each.name for each in schema.columns if each.kind == "number"]
    steady = max(sum(is_steady(ordered[name]) for name in numbers), 1)
    categories, rows = [c for c in schema.columns if c.kind == "category"], schema.training_rows
    # All columns together may call only a few rows rare.
    with_rare = sum(_first_rare(each) < len(each.counts) for each in categories)
    most_rare = min(max(5, rows // 400), rows // 50) // max(with_rare, 1)

    def limits(column: Column) -> Limits:
        if column.checks:
            return residual_limits(column, ordered[column.name])
        if column.kind == "number":
            found = fit_limits(ordered[column.name], len(numbers), steady)
            return with_room_to_wander(found, values[column.name])
        if column.kind == "category" and rows >= min(ENOUGH_ROWS, 100 * len(categories)):
            return _category_limits(column, most_rare, rows)
        return _time_limits(column) if column.kind == "time" else Limits()

    return {column.name: limits(column) for column in schema.columns}


def _first_rare(column: Column) -> int:
    """The place of the first category after a steep drop in the counts, or else their number."""
    counts = np.array(column.counts)
    rows_from = counts[::-1].cumsum()[::-1]
    is_few = rows_from[1:] <= max(5, counts.sum() // 400)
    drops = np.flatnonzero((counts[:-1] >= _RARE_RATIO * counts[1:]) & is_few)
    return int(drops[0]) + 1 if len(drops) else len(counts)


def _category_limits(column: Column, most_rare: int, rows: int) -> Limits:
    """Codes rise with rarity, and a new category has the highest, so one bound covers both."""
    ordinary = _first_rare(column)
    if sum(column.counts[ordinary:]) > most_rare:
        ordinary = len(column.counts)
    # Where an ordinary category was seen only once or twice, the next row may bring a new one.
    if not ordinary or column.counts[ordinary - 1] < (2 if rows >= ENOUGH_ROWS else 5):
        return Limits()
    return Limits(high=column.codes[ordinary - 1])


def _time_limits(column: Column) -> Limits:
    """Time goes on, so only a time ten training ranges away, and over a year, is far out."""
    reach = max(10 * (column.greatest - column.least), _YEAR)
    low, high = max(column.least - reach, -_LARGEST), min(column.greatest + reach, _LARGEST)
    centre = round_down(low / 2 + high / 2, reach / 10)
    return Limits(round_down(low, reach / 10), centre, round_up(high, reach / 10))
