"""Plain rules in front of the detector, for values that it cannot tell from ordinary extremes."""

import sys
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.errors import require
from fifc.table.rows import Rows
from fifc.table.schema import Column, Schema, normalise

# With fewer training rows, a blank or a category that was never seen says too little.
ENOUGH_ROWS = 1_000
_LARGEST = sys.float_info.max


@dataclass(frozen=True)
class Guards:
    """A cell trips its column's guard below `low`, above `high`, or if blank where `no_blank`.

    Each is (columns,). A new category is placed after all known ones, so `high` covers it too.
    """

    low: Floats
    high: Floats
    no_blank: Bools

    def __post_init__(self) -> None:
        require(
            self.low.shape == self.high.shape == self.no_blank.shape
            and (self.low <= self.high).all(),
            "the guards are not ranges",
        )

    @classmethod
    def none(cls, columns: int) -> "Guards":
        return cls(np.full(columns, -np.inf), np.full(columns, np.inf), np.zeros(columns, bool))

    def tripped(self, matrix: Floats) -> Bools:
        """(rows, columns)"""
        return (matrix < self.low) | (matrix > self.high) | (np.isnan(matrix) & self.no_blank)


def reasons(column: Column) -> tuple[str, str]:
    """What to say when a blank trips this column's guard, and when a value does."""
    outside = "a new category" if column.kind == "category" else "far outside the training range"
    return "blank, which it never was in training", outside


def set_guards(schema: Schema, normal: Rows) -> tuple[Schema, Guards]:
    """The guards, widened just enough for rows labelled `normal`, and the schema that they need."""
    enough = schema.training_rows >= ENOUGH_ROWS
    schema = replace(
        schema,
        columns=tuple(
            _with_labelled_categories(column, normal, enough) for column in schema.columns
        ),
    )
    low, high = np.array([_bounds(column, enough) for column in schema.columns]).T
    no_blank = np.array([enough and not column.blanks for column in schema.columns])
    matrix = schema.encode(normal)
    return schema, Guards(
        np.fmin(low, np.fmin.reduce(matrix, initial=np.inf)),
        np.fmax(high, np.fmax.reduce(matrix, initial=-np.inf)),
        no_blank & ~np.isnan(matrix).any(axis=0),
    )


def _has_all_categories(column: Column, enough: bool) -> bool:
    return enough and bool(column.categories) and 1 not in column.counts


def _bounds(column: Column, enough: bool) -> tuple[float, float]:
    if _has_all_categories(column, enough):
        return -np.inf, column.codes[-2]
    if column.kind in ("category", "text"):
        return -np.inf, np.inf
    span = column.greatest - column.least
    reach = span * (10 if enough else 1_000) if span else 1_000 * max(abs(column.least), 1)
    return max(column.least - reach, -_LARGEST), min(column.greatest + reach, _LARGEST)


def _with_labelled_categories(column: Column, normal: Rows, enough: bool) -> Column:
    """Add the new categories of normal rows to the column. Other new ones still trip the guard."""
    if not _has_all_categories(column, enough):
        return column
    spellings = {normalise(text): text for text in normal.texts[column.name].values}
    new = [text for folded, text in spellings.items() if folded not in column.code_of]
    *known, unknown = column.codes
    return replace(
        column,
        categories=(*column.categories, *new),
        counts=(*column.counts, *[0] * len(new)),
        codes=(*known, *[round((known[-1] + unknown) / 2, 9)] * len(new), unknown),
    )
