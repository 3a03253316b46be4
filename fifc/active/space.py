"""Rows as points, so that distance means the same for any units, categories and blanks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.table.column import Column

Singles = np.ndarray[Any, np.dtype[np.float32]]

_MOST_CATEGORIES = 64  # of a column; the rarer ones share the origin
_MOST_AXES = 256  # more are projected at random onto this many
_NEIGHBOURS = 5
# The nearest of many rows show whether a row is alone, and of few, whether its cluster is small.
NEAR_AMONG, WIDE_AMONG = 2_048, 128
_ROWS_AT_ONCE = 512
_FARTHEST = 1e6  # standard deviations


@dataclass(frozen=True)
class Points:
    """`coordinates` (rows, axes) put two random rows about 1 apart.

    `oddness` (rows, 4) holds scores that need no labels, each spread like a standard normal: the
    plain detector's, the distances to near and to wide neighbours, and the Mahalanobis distance.
    """

    coordinates: Singles
    oddness: Singles

    def __len__(self) -> int:
        return len(self.coordinates)

    def take(self, which: Ints | Bools | slice) -> "Points":
        return Points(self.coordinates[which], self.oddness[which])

    def plus(self, other: "Points") -> "Points":
        return Points(
            np.concatenate([self.coordinates, other.coordinates]),
            np.concatenate([self.oddness, other.oddness]),
        )


class Space:
    """Measures rows against a `pool` (rows, columns) of training rows in random order."""

    def __init__(
        self, columns: Sequence[Column], pool: Floats, plain: Callable[[Floats], Floats]
    ) -> None:
        self._plain = plain
        self._axes = [
            (index, _Axes.of(column, pool[:, index]))
            for index, column in enumerate(columns)
            if not column.is_id_like and column.kind != "text"
        ]
        ranks, self._values = self._views(pool)
        self._unit = float(np.sqrt(2 * (ranks.var(axis=0) + self._values.var(axis=0)).sum())) or 1.0
        self._centre = self._values.mean(axis=0)
        centred = (self._values - self._centre).astype(float)
        variances, directions = np.linalg.eigh(centred.T @ centred / len(pool))
        self._whitening = (directions / np.sqrt(variances.clip(0) + 0.01)).astype(np.float32)
        scores = self._scores(pool, self._values)
        self._sorted_scores = np.sort(scores, axis=1)
        self.pool = self._points(ranks, self._values, scores)

    def coordinates(self, matrix: Floats) -> Singles:
        return self.points(matrix).coordinates

    def points(self, matrix: Floats) -> Points:
        ranks, values = self._views(matrix)
        return self._points(ranks, values, self._scores(matrix, values))

    def _points(self, ranks: Singles, values: Singles, scores: Floats) -> Points:
        oddness = np.column_stack(list(map(normal_scores, scores, self._sorted_scores)))
        return Points(np.hstack([ranks, values]) / self._unit, oddness.astype(np.float32))

    def _views(self, matrix: Floats) -> Singles:
        """(2, rows, axes): by rank, which shows the bulk, and by value, which shows extremes."""
        axes = [pair for index, each in self._axes for pair in each.views(matrix[:, index])]
        views = np.array(axes or np.zeros((1, 2, len(matrix))), np.float32).transpose(1, 2, 0)
        if len(axes) <= _MOST_AXES:
            return np.ascontiguousarray(views)
        projection = np.random.default_rng(0).normal(size=(len(axes), _MOST_AXES))
        projected: Singles = views @ (projection / np.sqrt(_MOST_AXES)).astype(np.float32)
        return projected

    def _scores(self, matrix: Floats, values: Singles) -> Floats:
        near, wide = (_distance(values, self._values[:among]) for among in (NEAR_AMONG, WIDE_AMONG))
        mahalanobis = np.square((values - self._centre) @ self._whitening).sum(axis=1)
        return np.array([self._plain(matrix), near, wide, mahalanobis])


@dataclass(frozen=True)
class _Axes:
    """One column's axes: one for a number, and a flag for each of the `flagged` values."""

    ordered: Floats  # the pool's finite numbers; none for a category
    flagged: Floats  # NaN stands for a blank
    shares: Floats  # of the pool's rows that have each flag

    @classmethod
    def of(cls, column: Column, cells: Floats) -> "_Axes":
        values, counts = np.unique(cells, return_counts=True)
        is_number = column.kind != "category" and np.isfinite(values).sum() > 2
        flagged = (
            np.flatnonzero(np.isnan(values)) if is_number else np.argsort(-counts, kind="stable")
        )
        if not is_number and len(values) <= 2:
            flagged = flagged[1:]
        flagged = flagged[:_MOST_CATEGORIES]
        ordered = np.sort(cells[np.isfinite(cells) & is_number])
        return cls(ordered, values[flagged], counts[flagged] / len(cells))

    def views(self, cells: Floats) -> Iterator[tuple[Floats, Floats]]:
        if len(self.ordered):
            size = max(-self.ordered[0], self.ordered[-1])  # dividing by it prevents overflow
            known = self.ordered / size
            with np.errstate(over="ignore"):
                deviations = (cells / size - known.mean()) / known.std()
            yield normal_scores(cells, self.ordered), _compressed(deviations)
        for value, share in zip(self.flagged, self.shares, strict=True):
            flag = (np.isnan(cells) if np.isnan(value) else cells == value) - share
            spread = np.sqrt(share * (1 - share) * len(self.flagged))
            yield flag * (2 if len(self.flagged) == 1 else 1.4), _compressed(flag / spread)


def _compressed(deviations: Floats) -> Floats:
    """Nearly the same within two standard deviations, and logarithmic beyond. A blank is 0."""
    compressed: Floats = 2 * np.arcsinh(np.nan_to_num(deviations.clip(-_FARTHEST, _FARTHEST)) / 2)
    return compressed


def normal_scores(values: Floats, ordered: Floats) -> Floats:
    """Values by their rank among `ordered`, spread much like a standard normal. A blank is 0.

    Ranks make units, skew and huge values harmless. Blanks in `ordered` stand last.
    """
    known, order = ordered[~np.isnan(ordered)], np.argsort(values)
    under = np.empty(len(values), np.int64)
    # Searching for values in order is several times faster.
    under[order] = known.searchsorted(values[order]) + known.searchsorted(values[order], "right")
    share = (under + 1) / (2 * len(known) + 2)
    return np.where(np.isnan(values), 0.0, 4.91 * (share**0.14 - (1 - share) ** 0.14))


def squared_distances(some: Singles, others: Singles) -> Singles:
    """(some, others)"""
    squares: Singles = some @ (-2 * others.T)
    squares += np.square(some).sum(axis=1, keepdims=True)
    squares += np.square(others).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def _distance(rows: Singles, among: Singles) -> Floats:
    """The mean distance to the nearest rows but one, since that one may be the row itself."""
    last, distances = min(_NEIGHBOURS, len(among) - 1), np.empty(len(rows))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        squares = squared_distances(rows[start : start + _ROWS_AT_ONCE], among)
        squares.partition(last)
        nearest = np.sqrt(squares[:, : last + 1])
        distances[start : start + _ROWS_AT_ONCE] = nearest.sum(axis=1) - nearest.min(axis=1)
    return distances / max(last, 1)
