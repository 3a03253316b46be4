"""Plain rules in front of the detector: a row that trips one is an alert, whatever the cut-off."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.errors import require
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import (
    Expression,
    any_of,
    apply,
    choose,
    column,
    number,
    step_table,
)
from fifc.table.schema import Schema

# The excess of a blank, a rare category or an unseen pair, which have no distance of their own.
_FIXED_EXCESS = 3.0
_MOST_EXCESS = 1e300
# Steps that stand in for a logarithm, which not every target has, and which not all round alike.
_EXCESS_STEPS = (
    1.5,
    2,
    3,
    5,
    10,
    30,
    100,
    1e3,
    1e4,
    1e6,
    1e8,
    1e11,
    1e15,
    1e25,
    1e40,
    1e70,
    1e140,
    1e250,
)


@dataclass(frozen=True)
class Exemption:
    """The guard of matrix column `column` passes a row that meets the condition `when`."""

    column: int
    when: Expression


@dataclass(frozen=True)
class Guard:
    """One column's guard as expressions. `excess` is 1 at the limit, and 2 twice as far out."""

    column: int
    trips: Expression
    excess: Expression


@dataclass(frozen=True)
class Step:
    """A value on the way to a score. Later steps read it as a column of this `name`."""

    name: str
    value: Expression
    about: str


@dataclass(frozen=True)
class Guards:
    """A cell trips its column's guard below `low`, above `high`, or if blank where `no_blank`.

    Each is (columns,), and so is `centre`, from which distances count. The guards of a format 1
    model have no centres, and give the top score.
    """

    low: Floats
    high: Floats
    no_blank: Bools
    centre: Floats = field(default_factory=lambda: np.zeros(0))
    exemptions: tuple[Exemption, ...] = ()
    # How much a small excess counts in the score. It falls as anomalies turn up that trip no guard.
    emphasis: float = 1.0

    def __post_init__(self) -> None:
        require(
            self.low.shape == self.high.shape == self.no_blank.shape
            and self.centre.shape in (self.low.shape, (0,))
            and (self.low <= self.high).all()
            and 0 < self.emphasis <= 1
            and all(0 <= each.column < len(self.low) for each in self.exemptions),
            "the guards are not ranges",
        )

    @classmethod
    def none(cls, columns: int) -> "Guards":
        return cls(np.full(columns, -np.inf), np.full(columns, np.inf), np.zeros(columns, bool))

    @property
    def are_graded(self) -> bool:
        return bool(len(self.centre))

    def outside(self, matrix: Floats, columns: Ints | slice = slice(None)) -> Bools:
        """The cells of these `columns` that trip a guard, unless a label has exempted their row."""
        low, high, no_blank = self.low[columns], self.high[columns], self.no_blank[columns]
        return (matrix < low) | (matrix > high) | (np.isnan(matrix) & no_blank)

    def excess(self, schema: Schema, matrix: Floats) -> Floats:
        """(rows,): the greatest excess of each row, which is 0 if it trips no guard."""
        rows, excesses = self.excesses(schema, matrix)
        greatest = np.zeros(len(matrix))
        greatest[rows] = excesses.max(axis=1)
        return greatest

    def excesses(self, schema: Schema, matrix: Floats) -> tuple[Ints, Floats]:
        """The positions of the rows that may trip a guard, and their (rows, columns) excesses."""
        # A blank makes both ends blank, so few columns of a wide table need a closer look.
        least, greatest = matrix.min(axis=0, initial=np.inf), matrix.max(axis=0, initial=-np.inf)
        columns = np.flatnonzero(~((least >= self.low) & (greatest <= self.high)))
        outside = self.outside(matrix[:, columns], columns)
        rows = np.flatnonzero(outside.any(axis=1))
        excesses = np.zeros((len(rows), matrix.shape[1]))
        if len(rows):
            values = dict(zip((each.name for each in schema.columns), matrix[rows].T, strict=True))
            for index in columns[outside.any(axis=0)].tolist():
                guard = self._guard(schema, index)
                excesses[:, index] = evaluate(choose(guard.trips, guard.excess, 0), values)
        return rows, excesses

    def beside(self, schema: Schema, anomalies: Floats) -> "Guards":
        """The same guards, ranking rows that only just trip one below rows like the `anomalies`."""
        missed = np.count_nonzero(self.excess(schema, anomalies) == 0)
        return replace(self, emphasis=float(f"{1 / (1 + missed):.2g}"))

    def each(self, schema: Schema) -> Iterator[Guard]:
        guarded = np.isfinite(self.low) | np.isfinite(self.high) | self.no_blank
        return (self._guard(schema, index) for index in np.flatnonzero(guarded).tolist())

    def _guard(self, schema: Schema, index: int) -> Guard:
        low, high, guarded = float(self.low[index]), float(self.high[index]), schema.columns[index]
        cell = column(guarded.name)
        tests = [cell < low] if low > -math.inf else []
        tests += [cell > high] if high < math.inf else []
        excess = number(_FIXED_EXCESS)
        if (
            self.are_graded
            and len(tests) == 2
            and low < (centre := float(self.centre[index])) < high
        ):
            # Subtraction adds digits, as in 0.21000000000000002, that would only hinder a reader.
            down, up = (float(f"{min(gap, 1e308):.14g}") for gap in (centre - low, high - centre))
            reach = choose(cell < low, -down, up)
            offset = cell - centre if centre else cell
            # Arithmetic gives a blank when it overflows, and `min` passes over a blank.
            excess = apply("min", offset / reach, _MOST_EXCESS)
            if self.no_blank[index]:
                excess = choose(cell.is_blank(), _FIXED_EXCESS, excess)
        trips = any_of([*tests, cell.is_blank()] if self.no_blank[index] else tests)
        if exempt := [each.when for each in self.exemptions if each.column == index]:
            trips &= ~any_of(exempt)
        return Guard(index, trips, excess)

    def score_steps(self, threshold: float, top_score: float) -> list[Step]:
        """The score of a row that trips a guard, from its "excess" and the detector's "score".

        The last step gives it. It lies above the cut-off and below the top score, and rises with
        both.
        """
        if not self.are_graded:
            return [Step("guarded", number(top_score), "Every such row gets the top score.")]
        counted, own, steps = column("excess"), column("score"), []

        def step(name: str, value: Expression, about: str) -> Expression:
            steps.append(Step(name, value, about))
            return column(name)

        has_ceiling, room = top_score <= 1, top_score - threshold
        if not has_ceiling:
            room = min(room, abs(threshold) or 1.0)
        if self.emphasis != 1:
            about = "Some labelled anomalies trip no guard, so the excess counts for less."
            counted = step("counted", (counted - 1) * self.emphasis + 1, about)
        shares = [float(f"{0.98 / (1 + math.log10(e) ** 2 / 2):.3g}") for e in (1, *_EXCESS_STEPS)]
        headroom = step(
            "headroom",
            step_table(counted, _EXCESS_STEPS, shares) + number(0.01) / counted,
            "The share of the alerts' range that stays above the row shrinks as its excess grows.",
        )
        oddness = step(
            "oddness",
            apply("min", apply("max", (own - threshold) / room, 0), 1),
            "The detector's own score takes away its part of that share.",
        )
        graded = (number(1) - (number(1) - oddness) * headroom) * room + threshold
        # A score with no real ceiling grows with the distance by itself, and keeps its meaning.
        guarded = graded if has_ceiling else apply("max", own, graded)
        step("guarded", guarded, "The rest of the range lies between the cut-off and the row.")
        return steps
