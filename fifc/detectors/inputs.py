"""Put columns on one footing and fill their blanks: the first step of the classic detectors."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.table.schema import Schema

# Scaled values stop here, so that no square or sum of them can overflow.
FARTHEST = 1e100
# The least share of a column's variance that any direction has, even if rows never leave a plane.
LEAST_VARIANCE = 1e-10
# Columns whose spreads are within this factor of each other are taken to share a unit.
_SAME_UNIT = 5
# In wider tables a blank is just its column's centre.
_MOST_FILLED_COLUMNS = 200


@dataclass(frozen=True)
class Inputs:
    """z = (value - centre) / spread, each (columns,).

    A blank starts at z = 0. In the columns `filled`, it then becomes the dot product of the row
    with that column's line of `fill` (filled, columns): what the other values lead one to expect.
    """

    centre: Floats
    spread: Floats
    filled: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    fill: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    farthest: ClassVar[float] = FARTHEST
    # Blanks are filled so many times, since the estimate of each rests on those of the others.
    sweeps: ClassVar[int] = 4

    def __post_init__(self) -> None:
        require(
            self.centre.ndim == self.filled.ndim == 1
            and self.centre.shape == self.spread.shape
            and self.fill.shape == (len(self.filled), len(self) if len(self.filled) else 0)
            and np.isin(self.filled, np.arange(len(self))).all()
            and np.isfinite([self.centre, self.spread]).all()
            and (self.spread > 0).all()
            and is_moderate(self.fill),
            "the columns' centres and spreads are not sound",
        )

    def __len__(self) -> int:
        return len(self.centre)

    @property
    def scales(self) -> Floats:
        return np.column_stack([self.centre, self.spread])

    def scaled(self, matrix: Floats) -> Floats:
        """(rows, columns)"""
        blank = np.isnan(matrix)
        with np.errstate(over="ignore"):
            z: Floats = np.subtract(matrix, self.centre, order="C") / self.spread
        np.clip(z, -FARTHEST, FARTHEST, out=z)
        z[blank] = 0.0
        gaps = [np.flatnonzero(blank[:, column]) for column in self.filled]
        for _ in range(self.sweeps):
            for rows, column, weights in zip(gaps, self.filled, self.fill, strict=True):
                expected = total(z[rows] * weights)
                z[rows, column] = expected.clip(-FARTHEST, FARTHEST)
        return z


def total(terms: Floats) -> Floats:
    """Each row's sum, from left to right. Exports add in that order too, and get the same bits."""
    return terms.cumsum(axis=1)[:, -1].copy()


def varying(z: Floats) -> int:
    """How many columns of these scaled rows are not constant."""
    return int(z.any(axis=0).sum())


def is_moderate(*arrays: Floats) -> bool:
    """Whether learned numbers are small enough that no score made from them overflows."""
    return all((abs(array) <= 1e8).all() for array in arrays)


def standard(matrix: Floats, schema: Schema, robust: bool = False) -> Inputs:
    """Scale by mean and standard deviation or, if `robust`, by median and 1.4826 * MAD."""
    known = np.where(np.isnan(matrix).all(axis=0), 0.0, matrix)
    # Dividing by a power of two is exact, and keeps the squares of 1e300 and 1e-300 in range.
    unit = np.ldexp(0.5, np.frexp(np.nanmax(abs(known), axis=0))[1])
    known = known / unit
    varies = np.nanmax(known, axis=0) > np.nanmin(known, axis=0)
    middle = np.nanmedian(known, axis=0) if robust else np.nanmean(known, axis=0)
    centre = np.where(varies, middle, np.nanmax(known, axis=0))
    spread = np.sqrt(np.nanmean((known - centre) ** 2, axis=0))
    if robust:
        mad = 1.4826 * np.nanmedian(abs(known - centre), axis=0)
        spread = np.where(mad > 0, mad, spread)
    with np.errstate(over="ignore"):
        centre, spread = centre * unit, np.minimum(spread * unit, np.finfo(float).max)
    return Inputs(centre, np.where(spread > 0, spread, _unseen_spread(centre, schema)))


def _unseen_spread(centre: Floats, schema: Schema) -> Floats:
    """A constant column's spread. If it varies outside these rows, it is taken to do so once."""
    half_span = np.array([column.greatest / 2 - column.least / 2 for column in schema.columns])
    rare = half_span / np.sqrt(max(schema.training_rows / 4, 4))
    return np.where(rare > 0, rare, 1e-6 * np.maximum(abs(centre), 1))


def joint(matrix: Floats, schema: Schema, scale: str = "standard") -> Inputs:
    """Scale the columns, and fill blanks so that they do not break the columns' relations."""
    inputs = standard(matrix, schema)
    blank = np.isnan(matrix)
    filled = np.flatnonzero(blank.any(axis=0))
    varies = inputs.scaled(matrix).any(axis=0)
    if len(filled) and len(inputs) <= min(_MOST_FILLED_COLUMNS, len(matrix) / 2):
        # Each round of filling gives a truer covariance, which gives a better filling.
        for _ in range(5):
            precision = _precision(covariance(inputs.scaled(matrix), blank))
            fill = np.eye(len(inputs)) - precision / precision.diagonal()[:, None]
            inputs = replace(inputs, filled=filled, fill=fill[filled])
    if not varies.any() or not _keeps_units(inputs.spread[varies], schema, scale):
        return inputs
    # A constant column keeps its spread relative to those of the other columns.
    spread = np.where(varies, 1.0, inputs.spread / np.median(inputs.spread[varies]))
    stretch = inputs.spread / spread
    fill = inputs.fill * stretch[inputs.filled, None] / stretch if inputs.fill.size else inputs.fill
    return replace(inputs, spread=spread, fill=fill.clip(-1e8, 1e8))


def _keeps_units(spreads: Floats, schema: Schema, scale: str) -> bool:
    if not 1e-50 < spreads.min() <= spreads.max() < 1e50:
        return False
    numbers = all(column.kind == "number" for column in schema.columns)
    alike = numbers and spreads.max() <= _SAME_UNIT * spreads.min()
    return scale == "none" or (scale == "auto" and bool(alike))


def covariance(z: Floats, blank: Bools) -> Floats:
    """The covariance of standardised rows, plus the variance that filled-in blanks lack."""
    products: Floats = z.T @ z / (len(z) - 1)
    share = blank.mean(axis=0)
    if share.any():
        unexplained = 1 / _precision(products).diagonal()
        products += np.diag(unexplained * share / np.maximum(1 - share, 1 / len(z)))
    return products


def _precision(products: Floats) -> Floats:
    return np.asarray(np.linalg.inv(products + LEAST_VARIANCE * np.eye(len(products))), float)
