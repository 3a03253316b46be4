"""Whether new data still looks like the training data.

A difference is drift only if it is both large enough to matter and too large to be chance.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.errors import FifcError, require
from fifc.measure import chance
from fifc.measure.held_out import alerts_when_held_out
from fifc.model.state import State
from fifc.scoring.scan import score_table
from fifc.table.column import Column
from fifc.table.rows import Rows
from fifc.table.source import Table
from fifc.table.unicode import normalise
from fifc.wording import counted, percent, spell

# The chance of a false alarm, over the alert rate and all the columns together.
RISK = 0.001
LEAST_SHIFT = 0.1
# A rate has drifted if it doubles or halves and moves this far, or if it moves by LEAST_SHIFT.
LEAST_ALERT_CHANGE = 0.002
LEAST_RATE_CHANGE = 0.01
# Categories seen fewer times are compared as one, since their counts say too little.
COMMON = 25

_SAMPLE_CELLS = 4_000_000
_NEW_NAMES = 3


@dataclass(frozen=True)
class Rate:
    """A share of the rows: as training leads one to expect it, and in the new data."""

    expected: float
    now: float
    drifted: bool


@dataclass(frozen=True)
class ColumnDrift:
    """`shift` runs from 0, the same distribution, to 1, no overlap.

    `was` and `now` give the median or, for categories, the share that changed most.
    """

    name: str
    shift: float
    shifted: bool
    was: str
    now: str
    blanks: Rate
    new_categories: Rate | None
    new_names: tuple[str, ...]

    @property
    def causes(self) -> list[str]:
        signs = {
            "shift": self.shifted,
            "blanks": self.blanks.drifted,
            "new categories": self.new_categories and self.new_categories.drifted,
        }
        return [cause for cause, seen in signs.items() if seen]


@dataclass(frozen=True)
class Drift:
    """`causes` say what drifted. `columns` has those that drifted first, then by shift."""

    causes: tuple[str, ...]
    rows: int
    training_alerts: float
    alerts: Rate
    invalid: Rate
    columns: tuple[ColumnDrift, ...]

    @property
    def drifted(self) -> bool:
        return bool(self.causes)


class DriftStats:
    """Counts over all the rows, and an even sample of them for the shifts."""

    def __init__(self, model: State) -> None:
        model.training.require_sample()
        self._model, self._columns = model, model.program.schema.own_columns
        width = len(self._columns)
        self._rows = 0
        self._blanks, self._new = np.zeros((2, width), np.int64)
        self._new_names: list[dict[str, str]] = [{} for _ in range(width)]
        self._size = int(np.clip(_SAMPLE_CELLS // width, 1_000, 20_000))
        self._sample, self._tickets = np.empty((0, width)), np.empty(0)
        self._random = np.random.default_rng(0)

    def add(self, rows: Rows) -> None:
        matrix = self._model.program.schema.encode(rows)[:, : len(self._columns)]
        self._rows += len(rows)
        self._blanks += np.isnan(matrix).sum(axis=0)
        for index, column in enumerate(self._columns):
            if column.kind == "category":
                new = np.flatnonzero(matrix[:, index] == column.codes[-1])
                self._new[index] += len(new)
                names = self._new_names[index]
                if len(names) < _NEW_NAMES:
                    for text in rows.texts[column.name].take(new).values:
                        names.setdefault(normalise(text), text)
        tickets = np.append(self._tickets, self._random.random(len(rows)))
        kept, held = np.sort(tickets.argsort()[: self._size]), len(self._tickets)
        parts = self._sample[kept[kept < held]], matrix[kept[kept >= held] - held]
        self._sample, self._tickets = np.concatenate(parts), tickets[kept]

    def drift(self, scores: Floats) -> Drift:
        """`scores` has NaN for each invalid row, which was not added."""
        require(len(scores), "the data has no rows")
        schema, risk = self._model.program.schema, RISK / (3 * len(self._columns) + 1)
        old = schema.encode(self._model.training.sample)[:, : len(self._columns)]
        columns = [self._column(index, values, risk) for index, values in enumerate(old.T)]
        columns.sort(key=lambda column: (not column.causes, -column.shift))
        invalid = _rate(0, schema.training_rows, len(scores) - self._rows, len(scores), risk)
        flagged = self._model.sample_scores > self._model.threshold
        alerts = self._alert_rate(flagged, int((scores > self._model.threshold).sum()))
        moved = sum(bool(column.causes) for column in columns)
        signs = {
            f"the alert rate {'rose' if alerts.now > alerts.expected else 'fell'}": alerts.drifted,
            f"{counted(moved, 'column')} changed": moved,
            "rows cannot be read": invalid.drifted or not self._rows,
        }
        causes = tuple(cause for cause, seen in signs.items() if seen)
        return Drift(causes, len(scores), float(flagged.mean()), alerts, invalid, tuple(columns))

    def _alert_rate(self, flagged: Bools, now: int) -> Rate:
        def against(alerts: int) -> Rate:
            return _rate(alerts, len(flagged), now, self._rows, RISK, LEAST_ALERT_CHANGE)

        rate = against(int(flagged.sum()))
        if rate.drifted:
            with suppress(FifcError):  # too few rows or labels are left to train on
                fair = against(alerts_when_held_out(self._model))
                if not fair.drifted or (rate.now > fair.expected) != (rate.now > rate.expected):
                    return replace(fair, drifted=False)
        return rate

    def _column(self, index: int, old: Floats, risk: float) -> ColumnDrift:
        column, trained = self._columns[index], self._model.program.schema.training_rows
        blanks = _rate(column.blanks, trained, self._blanks[index], self._rows, risk)
        new, unseen = self._sample[:, index], None
        old, new = old[~np.isnan(old)], new[~np.isnan(new)]
        if column.kind == "category":
            # Good-Turing: new categories are about as common as those that training saw once.
            once, twice = column.counts.count(1), column.counts.count(2)
            seen = self._new[index], self._rows
            drifted = self._new[index] * trained > (once + twice) * self._rows
            drifted = drifted and _rate(once + twice, trained, *seen, risk).drifted
            unseen = replace(_rate(once, trained, *seen, risk), drifted=bool(drifted))
        if not (len(old) and len(new)):
            shift, bound, was, now = 0.0, 0.0, _median(old, column), _median(new, column)
        elif column.kind == "category":
            shift, bound, was, now = _category_shift(column, new, risk)
        else:
            shift, bound = chance.number_shift(old, new, risk)
            was, now = _median(old, column), _median(new, column)
        # Words were weighed on the training rows, which sets those apart from any others.
        shifted = shift > max(bound, LEAST_SHIFT) and column.kind != "text"
        names = tuple(self._new_names[index].values())[:_NEW_NAMES]
        return ColumnDrift(column.name, shift, shifted, was, now, blanks, unseen, names)


def drift(model: State, table: Table) -> tuple[Drift, Floats]:
    """Compare the table with the training data, and give the score of every row too."""
    stats = DriftStats(model)
    scores = score_table(table, model.program, stats.add)
    return stats.drift(scores), scores


def _rate(
    old: int, old_rows: int, new: int, new_rows: int, risk: float, least: float = LEAST_RATE_CHANGE
) -> Rate:
    expected, now = float(old / max(old_rows, 1)), float(new / max(new_rows, 1))
    matters = abs(now - expected) >= np.clip(min(now, expected), least, LEAST_SHIFT)
    return Rate(
        expected,
        now,
        bool(matters) and chance.rates_differ(expected, old_rows, now, new_rows, risk),
    )


def _median(values: Floats, column: Column) -> str:
    if not len(values):
        return "blank"
    if column.kind == "category":
        return spell(column.categories[0])
    name = "median word score" if column.kind == "text" else "median"
    return f"{name} {spell(float(np.quantile(values, 0.5, method='lower')), column.kind)}"


def _category_shift(column: Column, codes: Floats, risk: float) -> tuple[float, float, str, str]:
    old = np.array([*column.counts, 0])
    new = np.bincount(np.searchsorted(column.codes, codes), minlength=len(old))
    common = int((old >= COMMON).sum())
    before, after = (np.append(counts[:common], counts[common:].sum()) for counts in (old, new))
    shift, bound = chance.category_shift(before, after, risk)
    shares = np.array([old / old.sum(), new / new.sum()])[:, :-1]
    most = int(abs(shares[0] - shares[1]).argmax())
    was, now = (f"{spell(column.categories[most])} {percent(each)}" for each in shares[:, most])
    return shift, bound, was, now
