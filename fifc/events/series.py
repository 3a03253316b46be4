"""Readings in time order. Each column is smoothed, and gets limits that allow for wandering.

Neighbouring readings are alike, so a few hundred of them have seen far less of a column's range
than as many independent rows would have. The usual limits and cut-off would raise alerts all day.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fifc.arrays import Bools, Floats
from fifc.errors import require
from fifc.events.recipe import Aggregate
from fifc.table.expressions.tokens import quote

# A blip counts for a tenth, so only a fault that lasts, or a vast one, moves the level far.
SMOOTHING_ROWS = 10
_TREND_ROWS = 60
# The limits are this many standard deviations of the level from its mean.
_DEVIATIONS = 8
# They widen by 1 + wandering * w^2, where w is the share of the variance that is slow.
_LEVEL_WANDERING, _TREND_WANDERING = 15, 3
# "Slow" is what a mean over this share of the training rows keeps.
_SLOW_SHARE = 1 / 7
# A column wanders if more than this share of its variance is slow.
_WANDERS = 0.3
_JUMP_RANGES = 1.5
# A reading is wild if it is this many times as far from its neighbours as nine in ten are.
_WILD = 15
# A coarse sensor may flicker by one step in this share of the rows that are smoothed together.
_FLICKER = 0.45


@dataclass(frozen=True)
class Behaviour:
    """A column's `usual` level, how far it may `stray`, and the `slow` share of its variance."""

    usual: float
    stray: float
    slow: float

    @property
    def limits(self) -> tuple[float, float]:
        return self.usual - self.stray, self.usual + self.stray


@dataclass
class Smoothing:
    """The `aggregates` and `formulas` that a series adds, and the `limits` of its features."""

    aggregates: list[Aggregate] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add(self, name: str, values: Floats, by: tuple[str, ...], earlier: Collection[str]) -> None:
        """Add a column's `values`, in order. It keeps the features that it had `earlier`."""
        values = values[np.isfinite(values)]
        require(
            len(values) >= 3 * SMOOTHING_ROWS,
            f"--series needs at least {3 * SMOOTHING_ROWS} readings of each column, "
            f"and {name!r} has {len(values)}",
        )
        values = _without_wild_readings(values)
        level, trend, jump = (f"{name}_{part}" for part in ("level", "trend", "jump"))
        found = _behaviour(values, SMOOTHING_ROWS, _LEVEL_WANDERING)
        self.aggregates.append(Aggregate(level, "level", name, by, 0, SMOOTHING_ROWS, found.usual))
        self.limits[level] = found.limits
        wanders = found.slow > _WANDERS and len(values) >= 3 * _TREND_ROWS
        # The wide limits of a wandering column would miss a sudden step, which its trend shows.
        if trend in earlier if level in earlier else wanders:
            spans = (SMOOTHING_ROWS, _TREND_ROWS)
            means = [Aggregate("", "mean", name, by, rows=rows) for rows in spans]
            self.aggregates += [replace(each, name=each.call) for each in means]
            difference = " - ".join(quote(each.call) for each in means)
            self.formulas.append(f"{quote(trend)} = {difference}")
            padded = np.append(np.full(_TREND_ROWS, values[0]), values)
            short, long = (_means(padded, rows)[-len(values) :] for rows in spans)
            low, high = _behaviour(short - long, 1, _TREND_WANDERING).limits
            self.limits[trend] = min(low, 0.0), max(high, 0.0)
        # Wide limits would also smooth away one wild reading, such as a 0 among values near 20.
        most = _greatest_jump(values)
        if jump in earlier if level in earlier else 0 < 2 * most < SMOOTHING_ROWS * found.stray:
            self.aggregates.append(Aggregate(jump, "change", name, by, rows=2))
            self.limits[jump] = -most, most


def _without_wild_readings(values: Floats) -> Floats:
    """Their neighbours' median stands in for them. Scattered ones would spoil every mean."""
    medians = np.median(sliding_window_view(np.pad(values, 3, "reflect"), 7), axis=1)
    distances = abs(values - medians)
    if not distances.any():
        return values
    usual = (
        np.quantile(distances, 0.9) or _step(values) or np.quantile(distances[distances > 0], 0.1)
    )
    return np.where(distances > _WILD * usual, medians, values)


def _step(values: Floats) -> float:
    """The least change from one reading to the next, or 0 if that is too large to be a digit."""
    steps = abs(np.diff(values))
    least = float(steps.min(where=steps > 0, initial=np.inf))
    return least if least <= max(1, abs(np.median(values)) / 10) else 0.0


def _greatest_jump(values: Floats) -> float:
    """It is more than the whole usual range, and as vast as a blip that moves a steady level."""
    low, high = np.quantile(values[_is_ordinary(values, SMOOTHING_ROWS)], [0.01, 0.99])
    return float(
        max(_JUMP_RANGES * (high - low), _DEVIATIONS * SMOOTHING_ROWS**0.5 * _noise(values))
    )


def _noise(values: Floats) -> float:
    """The steps give a scale even for a coarse sensor, which mostly repeats one value."""
    steps = abs(np.diff(values))
    return float(np.sqrt(np.mean(np.minimum(steps, np.quantile(steps, 0.98)) ** 2) / 2))


def _behaviour(values: Floats, rows: int, wandering: float) -> Behaviour:
    flicker, values = _FLICKER * _step(values), values[_is_ordinary(values, rows)]
    level, slow = _means(values, rows), _means(values, max(int(len(values) * _SLOW_SHARE), rows))
    share = min(slow.var() / values.var(), 1.0) if values.var() else 0.0
    stray = _DEVIATIONS * level.std() * (1 + wandering * share**2)
    usual = float(f"{values.mean():.12g}")
    return Behaviour(usual, max(float(stray), flicker, 1e-9 * abs(usual)), share)


def _is_ordinary(values: Floats, rows: int) -> Bools:
    """Faults in the training rows are left out, so that they do not widen their own limits."""
    distances = abs(_means(values, rows) - np.median(_means(values, rows)))
    noise = _noise(values) / rows**0.5
    is_far = distances > _DEVIATIONS * max(1.4826 * np.median(distances), noise)
    is_ordinary: Bools = np.convolve(is_far, np.ones(rows)) == 0
    return is_ordinary if 2 * is_ordinary.sum() >= len(values) else np.ones(len(values), bool)


def _means(values: Floats, rows: int) -> Floats:
    """The mean of each run of so many rows."""
    centre = np.median(values)
    sums = np.append(0, np.cumsum(values - centre))
    means: Floats = centre + (sums[rows:] - sums[:-rows]) / rows
    return means
