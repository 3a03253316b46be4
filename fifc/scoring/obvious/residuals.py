"""Fit what a number is expected to be, given a few other columns of its row.

The expectation is a sum of lines and tables, or a product of powers and tables. The same code
fits both, since a product is a sum on the log scale.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.scoring.obvious.groups import Groups, group_centres, group_spreads, median, spread_of
from fifc.scoring.obvious.least_squares import (
    explained_share,
    fit_slopes,
    not_outlying,
    standardised,
)
from fifc.scoring.obvious.tails import resolution, sorted_finite
from fifc.scoring.rounding import round_near
from fifc.table.expressions.tree import Expression, apply, column, number

MOST_TERMS, MOST_TABLES = 4, 2
# A further term must explain this share of the variance that the others leave.
LEAST_GAIN = 0.1
_FEWEST_ROWS = 20
# The shares of a product's members that may be zero or negative, if it is loose and if it is exact.
_FEW_ZEROS, _MANY_ZEROS = 0.002, 0.07


@dataclass(frozen=True)
class Context:
    """A column, or a part of a time, that may explain a number. Only numbers have `numbers`."""

    groups: Groups
    numbers: Floats | None = None


@dataclass(frozen=True)
class Shape:
    """Which of the contexts enter an expectation as lines or powers, and which as tables."""

    is_product: bool = False
    lines: tuple[int, ...] = ()
    tables: tuple[int, ...] = ()

    @property
    def contexts(self) -> list[int]:
        return list(dict.fromkeys((*self.tables, *self.lines)))


@dataclass(frozen=True)
class _Fit:
    """The fitted terms, and the `deviations` from them of the `rows` that have every cell."""

    shape: Shape
    rows: Ints
    constant: float
    slopes: Floats
    tables: list[Floats]
    doubts: list[Floats]
    deviations: Floats


class Regression:
    """One number, and the contexts that it may be judged in. Far-out values should be blank."""

    def __init__(self, values: Floats, contexts: Sequence[Context]) -> None:
        self.values, self.contexts = values, contexts
        ordered = sorted_finite(values)
        self._tightest = tightest(len(ordered))
        own_spread = spread_of(ordered - ordered[len(ordered) // 2], 0.95)
        self._step = resolution(ordered)
        self._least_spread = max(self._step / 2, self._tightest * own_spread) or 1.0

    def best_shape(self) -> tuple[Shape, float]:
        """The shape that explains the number best, and how many nats a row it gains."""
        products = (False, True) if _is_positive(self.values, _MANY_ZEROS) else (False,)
        plain = [fit for each in products if (fit := self._fit(Shape(each)))]
        if not plain:
            return Shape(), 0.0
        best = min((each for fit in plain for each in self._completed(fit)), key=self._cost)
        return best.shape, min(map(self._cost, plain)) - self._cost(best)

    def _completed(self, plain: _Fit) -> Iterator[_Fit]:
        """Many zeros are a part of their column, unless they break a product that is exact."""
        if not plain.shape.is_product or _is_positive(self.values, _FEW_ZEROS):
            yield self._with_terms(plain, _FEW_ZEROS)
        numbers = [self.values, *(e.numbers for e in self.contexts if e.numbers is not None)]
        if plain.shape.is_product and any(
            _is_positive(each, _MANY_ZEROS) and not _is_positive(each, _FEW_ZEROS)
            for each in numbers
        ):
            fit = self._with_terms(plain, _MANY_ZEROS)
            powers = np.count_nonzero(fit.slopes)
            is_exact = spread_of(fit.deviations) < self._tightest
            if is_exact and powers and powers + len(fit.tables) > 1:
                yield fit

    def levels(self) -> Shape:
        """A level for each group of the first context: a factor, if one spread then suits all."""
        product = Shape(is_product=True, tables=(0,))
        if _is_positive(self.values, _FEW_ZEROS) and (fit := self._fit(product)):
            groups = self.contexts[0].groups.take(fit.rows)
            spreads = group_spreads(groups, fit.deviations, self._tightest)[groups.index]
            if spreads.max() < 4 * median(spreads):
                return product
        return Shape(tables=(0,))

    def residual(self, name: str, shape: Shape) -> Expression | None:
        """`(x - expected) / spread` for a sum, and `x / expected` for a product."""
        fit = self._fit(shape)
        if fit is None:
            return None
        return self._ratio(name, fit) if shape.is_product else self._difference(name, fit)

    def _scaled(self, values: Floats, shape: Shape) -> Floats:
        return np.log(np.where(values > 0, values, np.nan)) if shape.is_product else values

    def _line(self, index: int, shape: Shape) -> Floats:
        numbers = self.contexts[index].numbers
        assert numbers is not None
        return self._scaled(numbers, shape)

    def _fit(self, shape: Shape) -> _Fit | None:
        block = np.array(
            [self._scaled(self.values, shape), *(self._line(each, shape) for each in shape.lines)]
        )
        known = np.isfinite(block).all(axis=0)
        for index in shape.tables:
            known &= self.contexts[index].groups.index >= 0
        if len(rows := np.flatnonzero(known)) < _FEWEST_ROWS:
            return None
        block = block.take(rows, axis=1)
        groups = [self.contexts[index].groups.take(rows) for index in shape.tables]
        slopes = fit_slopes(block, groups, shape.is_product)
        deviations = block[0] - slopes @ block[1:]
        constant = 0.0 if groups else median(deviations)
        tables, doubts = [np.zeros(len(each)) for each in groups], [np.zeros(0)] * len(groups)
        for _ in groups:
            for k, each in enumerate(groups):
                deviations = deviations + tables[k][each.index]
                tables[k], doubts[k] = group_centres(each, deviations)
                deviations = deviations - tables[k][each.index]
        return _Fit(shape, rows, constant, slopes, tables, doubts, deviations - constant)

    def _with_terms(self, fit: _Fit, zeros: float) -> _Fit:
        """Add the most useful term, again and again, while one is worth adding."""
        for _ in range(MOST_TERMS):
            shapes = self._next_shapes(fit, zeros)
            gain, shape = max(shapes, key=lambda each: each[0], default=(0, None))
            if shape is None or gain < LEAST_GAIN or not (better := self._fit(shape)):
                break
            fit = better
        return fit

    def _next_shapes(self, fit: _Fit, zeros: float) -> list[tuple[float, Shape]]:
        """Each shape with one more term, and the share of the variance that it would explain."""
        shape, found = fit.shape, []
        if spread_of(fit.deviations, 0.95) < (
            self._tightest if shape.is_product else self._least_spread
        ):
            return []
        usual = not_outlying(fit.deviations)
        rows = fit.rows[usual]
        new = [
            index
            for index, each in enumerate(self.contexts)
            if each.numbers is not None
            and index not in shape.contexts
            and (not shape.is_product or _is_positive(each.numbers, zeros))
        ]
        lines = (self._line(index, shape).take(rows) for index in (*shape.lines, *new))
        block = standardised(np.array([fit.deviations[usual], *lines]))
        left, (taken, others) = block[0], np.split(block[1:], [len(shape.lines)])
        basis = np.linalg.qr(np.vstack([np.ones(len(rows)), taken]).T)[0]
        others -= others @ basis @ basis.T
        gains = (others @ left) ** 2 / np.maximum(np.vecdot(others, others), 1e-9) / len(rows)
        for index, context in enumerate(self.contexts):
            if index in new:
                gain = gains[new.index(index)] - 4 / len(rows)
                found.append((gain, Shape(shape.is_product, (*shape.lines, index), shape.tables)))
            if index in shape.tables or len(shape.tables) == MOST_TABLES:
                continue
            if not (shape.is_product and context.groups.ranges):
                # A line is cheaper to score than a table, and holds past the training range.
                gain = 0.8 * explained_share(context.groups.index[rows], left)
                found.append((gain, Shape(shape.is_product, shape.lines, (*shape.tables, index))))
        return found

    def _spreads(self, fit: _Fit) -> tuple[Groups | None, Floats]:
        """The context in which the deviations differ most in size, and their spread by group."""
        least, shape = self._least_spread, fit.shape
        overall = max(spread_of(fit.deviations), least)
        best: tuple[Groups | None, Floats] = None, np.array([overall])
        if shape.is_product:
            return best
        lowest = math.log(overall) - 0.1
        # A table's own doubts are by its own groups, so the first table always has the spreads.
        for index in shape.tables[:1] or shape.lines:
            groups = self.contexts[index].groups.take(fit.rows)
            spreads = group_spreads(groups, fit.deviations, least)
            if shape.tables:
                return groups, np.maximum(spreads, _uncertainty(groups, fit))
            if (cost := np.log(spreads)[groups.index].mean()) < lowest:
                best, lowest = (groups, spreads), cost
        return best

    def _cost(self, fit: _Fit) -> float:
        """The mean log of the room that the fit leaves a value, in the value's own unit."""
        size, least = abs(fit.deviations), np.array(self._least_spread)
        if fit.shape.is_product:
            values = self.values[fit.rows]
            room = values * np.minimum(size, spread_of(size, 0.99)).mean()
            # Where levels differ by factors, as a mouse's and a horse's do, small ones are tighter.
            if not fit.shape.lines:
                least = np.clip(self._tightest * values, self._step / 2, least)
        else:
            groups, spreads = self._spreads(fit)
            spread = spreads[groups.index] if groups else spreads
            room = spread * np.minimum(size / spread, spread_of(size / spread, 0.99)).mean()
        terms = len(fit.slopes) + sum(np.count_nonzero(each) for each in fit.tables)
        mean_log = float(np.log(np.maximum(room, least / 2)).mean())
        # A power that is not whole takes as long to score as half of a forest.
        is_slow = fit.shape.is_product and bool((fit.slopes % 1).any())
        return mean_log + terms / len(size) + 0.02 * len(fit.shape.contexts) + 0.3 * is_slow

    def _difference(self, name: str, fit: _Fit) -> Expression:
        groups, spreads = self._spreads(fit)
        finest, terms = spreads.min() / 10, list[Expression]()
        for index, table in zip(fit.shape.tables, fit.tables, strict=True):
            within = spreads / 10 if not terms else np.full(len(table), finest)
            terms.append(self.contexts[index].groups.table(table, within))
        for index, slope in zip(fit.shape.lines, fit.slopes, strict=True):
            key = self.contexts[index].groups.key
            if slope:
                terms.append(key if slope == 1 else key * slope)
        if (constant := round_near(fit.constant, finest)) or not terms:
            terms.append(number(constant))
        spread = groups.table(spreads, spreads / 10) if groups else round_near(spreads[0], finest)
        return (column(name) - reduce(Expression.__add__, terms)) / spread

    def _ratio(self, name: str, fit: _Fit) -> Expression | None:
        within, factors = min(max(spread_of(fit.deviations), self._tightest), 1) / 10, []
        for index, table in zip(fit.shape.tables, fit.tables, strict=True):
            factors.append(self.contexts[index].groups.table(np.exp(table), np.exp(table) * within))
        divisors = []
        for index, power in zip(fit.shape.lines, fit.slopes, strict=True):
            key = self.contexts[index].groups.key
            if power in (1, 2, 3):
                factors += [key] * int(power)
            elif power in (-1, -2):
                divisors += [key] * int(-power)
            elif power:
                factors.append(apply("^", key, power))
        if not factors and not divisors:
            return None
        product = reduce(Expression.__mul__, factors or [number(1)])
        expected = reduce(Expression.__truediv__, divisors, product)
        # A quantity of 0 would make the ratio a blank, which trips no guard, whatever the total.
        if any(_are_counts(self._line(index, Shape())) for index in fit.shape.lines):
            expected += column(name) * 10.0 ** -(
                6 + round(np.clip(fit.constant, -99, 99) / math.log(10))
            )
        return column(name) / expected


def _are_counts(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) <= 1 and not (values % 1 > 0).any())


def tightest(rows: int) -> float:
    """No relation counts as tighter than this share of its column's size, given so many rows."""
    return max(1e-3, 2 / max(rows, 1))


def _is_positive(values: Floats, but_for: float) -> bool:
    return bool(np.count_nonzero(values <= 0) <= max(2, but_for * len(values)))


def _uncertainty(groups: Groups, fit: _Fit) -> Floats:
    """How far the first table may be from a row's true centre, by group."""
    if not groups.ranges:
        return fit.doubts[0]
    # Some rows of a bin may belong with the next bin, as when a price changes inside it.
    steps = abs(np.diff(fit.tables[0])) / 2
    doubts: Floats = np.max([fit.doubts[0], np.append(steps, 0), np.append(0, steps)], axis=0)
    return doubts
