"""Rows that are so alike in every column that one answer may serve for them all."""

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.labels.identity import fingerprints
from fifc.table.column import Column
from fifc.table.rows import Rows, stack
from fifc.table.schema import Schema

# Two numbers are alike if they are this close by value. The unit is a standard deviation near the
# middle of the column, and the distance from the middle far from it.
NEAR_IN_VALUE = 0.25
# They must be this close by rank too, since a long tail makes all other values look close.
NEAR_IN_RANK = 0.1
MOST_ROWS = 500
_BLANK = -1e6
_FAR = 10.0


class Groups:
    """Finds groups among `rows`. Ranks are taken among the rows of `pool`."""

    def __init__(self, schema: Schema, pool: Floats, rows: Rows) -> None:
        self._columns = [
            (index, column, np.sort(pool[~np.isnan(pool[:, index]), index]))
            for index, column in enumerate(schema.own_columns)
            if not column.is_id_like
        ]
        self._schema = schema
        self._rows, self._places = rows, self._place(rows)
        features = {column.name for column in schema.inputs}
        self._context = [name for name in rows.texts if name not in features]

    def alike(self, row: Rows, among: Bools) -> Ints:
        """The indices of the rows that are like the one `row`, the closest first.

        Where most of them share a context cell, those that do not are another group, since the
        analyst may well judge them otherwise.
        """
        near = self._near(row, among)
        shared = self._has_common_cells(stack([row, self._rows.take(near)]))
        return np.compress((shared[1:] == shared[0]).all(axis=1), near)

    def typical(self, index: int, among: Bools) -> int:
        """The closest row with the context that is commonest near this one, to speak for them."""
        near = self._near(self._rows.take(np.array([index])), among)
        near = np.append(index, near[near != index])
        return int(near[self._has_common_cells(self._rows.take(near)).sum(axis=1).argmax()])

    def distances(self, row: Rows, others: Rows) -> Floats:
        """(others,): how far each is from the one `row`. No single column outweighs all others."""
        axes = zip(self._place(others), self._place(row), strict=True)
        return sum(
            (np.minimum(abs(theirs - own), _FAR) for theirs, own in axes), np.zeros(len(others))
        )

    def _has_common_cells(self, rows: Rows) -> Bools:
        """(rows, context columns): whether the cell is one that most of these rows have."""
        common = np.zeros((len(rows), len(self._context)), bool)
        for at, name in enumerate(self._context):
            codes = rows.texts[name].codes + 1
            common[:, at] = 2 * np.bincount(codes)[codes] > len(rows)
        return common

    def _near(self, row: Rows, among: Bools) -> Ints:
        indices, distances = np.flatnonzero(among), np.zeros(np.count_nonzero(among))
        for places, own in zip(self._places, self._place(row), strict=True):
            distances = np.maximum(distances, abs(places[indices] - own))
            indices, distances = indices[distances <= 1], distances[distances <= 1]
        return indices[np.argsort(distances, kind="stable")[: MOST_ROWS - 1]]

    def _place(self, rows: Rows) -> list[Floats]:
        """The rows along several axes, on each of which alike rows are at most 1 apart."""
        matrix = self._schema.encode(rows)
        return [
            np.where(np.isnan(matrix[:, index]), _BLANK, axis)
            for index, column, ordered in self._columns
            for axis in _axes(column, ordered, matrix[:, index], rows)
        ]


def _axes(column: Column, ordered: Floats, cells: Floats, rows: Rows) -> list[Floats]:
    if column.name in rows.texts:  # all new categories share a code, so the text is compared
        return [fingerprints(rows, [column]).astype(float)]
    low, high = ordered[[len(ordered) // 20, -1 - len(ordered) // 20]] if len(ordered) else (0, 0)
    under = np.searchsorted(ordered, cells) + np.searchsorted(ordered, cells, "right")
    with np.errstate(all="ignore"):
        deviation = (high - low) / 3.3 or (column.greatest - column.least) / 100 or 1.0
        value = np.arcsinh((cells - (low / 2 + high / 2)) / deviation)
    value = np.nan_to_num(value, posinf=1e4, neginf=-1e4)
    return [value / NEAR_IN_VALUE, under / (2 * max(len(ordered), 1)) / NEAR_IN_RANK]
