"""Describe some rows, against others, by a short condition that `fifc label --where` can read.

A condition grows one clause at a time, each time by the clause with the greatest FOIL gain
(Quinlan, 1990): the rows that it keeps, times the log of the rise in precision.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.scoring.clauses import Clause, quoted
from fifc.table.column import Column
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import Expression, all_of
from fifc.table.schema import Schema

MOST_CLAUSES = 3
_MOST_LISTED = 4  # categories in one clause
# A value that fewer rows share could identify them, so no clause states it as a number's extreme.
_FEWEST_SHARING = 5
_SEARCHED_ROWS = 2_000  # of each side, at each step
_PROMISING_COLUMNS = 64
_SEARCHED_COLUMNS = 24  # after the first clause
_PRECISE_ENOUGH = 0.95


@dataclass(frozen=True)
class Condition:
    """All of `clauses`. It holds for the `covered` rows (inside,) and for `others` rows outside.

    The text quotes users' names and categories, so whoever prints it escapes it.
    """

    schema: Schema
    clauses: tuple[Clause, ...]
    covered: Bools
    others: int

    @property
    def text(self) -> str:
        return " and ".join(clause.text(self.schema) for clause in self.clauses)

    @property
    def expression(self) -> Expression:
        return all_of(clause.expression(self.schema) for clause in self.clauses)

    @property
    def precision(self) -> float:
        return int(self.covered.sum()) / max(int(self.covered.sum()) + self.others, 1)

    def holds(self, matrix: Floats) -> Bools:
        names = (each.name for each in self.schema.columns)
        met = evaluate(self.expression, dict(zip(names, matrix.T, strict=False)))
        return np.broadcast_to(met, len(matrix)) > 0


def describe(
    schema: Schema, inside: Floats, outside: Floats, most_clauses: int = MOST_CLAUSES
) -> Condition:
    """A condition that holds for every row of the matrix `inside`, and for few of `outside`.

    It has no clauses, and its text is empty, if nothing tells the two apart.
    """
    return _grow(schema, inside, outside, _testable(schema), most_clauses, keep_all=True)


def cover(
    schema: Schema, inside: Floats, outside: Floats, most: int = 3, most_clauses: int = MOST_CLAUSES
) -> list[Condition]:
    """Up to `most` conditions for a mixed set of rows, the one that covers the most first.

    A row counts as `covered` by only one of them, and some rows may be covered by none.
    """
    conditions, left = list[Condition](), np.ones(len(inside), bool)
    columns = _promising(_testable(schema), inside, outside)
    while left.any() and len(conditions) < most:
        found = _grow(schema, inside[left], outside, columns, most_clauses, keep_all=False)
        if not found.clauses:
            break
        conditions.append(replace(found, covered=left & found.holds(inside)))
        left = left & ~conditions[-1].covered
    return sorted(conditions, key=lambda condition: -condition.covered.sum())


def _testable(schema: Schema) -> list[int]:
    return [index for index, each in enumerate(schema.own_columns) if each.kind != "text"]


def _promising(columns: list[int], inside: Floats, outside: Floats) -> list[int]:
    """Of a wide table, the columns with the best gain in a few tests that all can take at once."""
    if len(columns) <= _PROMISING_COLUMNS or not (len(inside) and len(outside)):
        return columns
    own, other = (
        np.sort(rows[:: math.ceil(len(rows) / _SEARCHED_ROWS), columns], axis=0)
        for rows in (inside, outside)
    )
    tail, gains = len(other) // 50, np.zeros(len(columns))
    low, middle, high, own_middle = *other[[tail, len(other) // 2, -1 - tail]], own[len(own) // 2]
    tests = (
        [x < low, x > high, x < middle, x > middle, x == own_middle, np.isnan(x)]
        for x in (own, other)
    )
    for ours, theirs in zip(*tests, strict=True):
        kept, let_in = ours.mean(axis=0), (theirs.sum(axis=0) + 1) / len(other)
        gains = np.maximum(gains, kept * np.log(np.maximum(kept / let_in, 1)))
    best = np.argsort(-gains.round(9), kind="stable")[:_PROMISING_COLUMNS]
    return [columns[k] for k in sorted(best)]


def equality(name: str, cell: str | None) -> str:
    """The text of a clause on any column of text, which the model need not know."""
    return f"{quoted(name)} = {quoted(cell)}" if cell else f"{quoted(name)} is blank"


def _grow(
    schema: Schema,
    inside: Floats,
    outside: Floats,
    columns: list[int],
    most_clauses: int,
    *,
    keep_all: bool,
) -> Condition:
    clauses = list[Clause]()
    kept, others = np.arange(len(inside)), np.arange(len(outside))
    while len(clauses) < most_clauses and 0 < len(kept) < _PRECISE_ENOUGH * (
        len(kept) + len(others)
    ):
        ours = kept if keep_all else kept[:: math.ceil(len(kept) / _SEARCHED_ROWS)]
        theirs = others[:: math.ceil(len(others) / _SEARCHED_ROWS)]
        counts = len(kept), len(others)
        ranked = sorted(
            (
                (_gain(clause, own, other, *counts, keep_all=keep_all), clause)
                for index in columns
                for own, other in [(inside[ours, index], outside[theirs, index])]
                for clause in _candidates(schema.columns[index], index, own, other, keep_all)
            ),
            key=lambda scored: -scored[0],
        )
        if not ranked or ranked[0][0] <= 0:
            break
        best, index = ranked[0][1], ranked[0][1].index
        cells = np.append(inside[kept, index], outside[others, index])
        clauses.append(best := _loosened(best, schema.columns[index], cells))
        kept = kept[best.holds(inside[kept, index])]
        others = others[best.holds(outside[others, index])]
        columns = list(dict.fromkeys(clause.index for _, clause in ranked))[:_SEARCHED_COLUMNS]
    # A later bound on the same side of a column makes the earlier one needless.
    latest = {(each.index, each.verb, each.verb == "not in" and each): each for each in clauses}
    needed = [c for c in latest.values() if not any(each.implies(c) for each in latest.values())]
    covered = np.isin(np.arange(len(inside)), kept)
    return Condition(schema, tuple(needed), covered, len(others))


def _gain(
    clause: Clause, own: Floats, other: Floats, inside: int, outside: int, *, keep_all: bool
) -> float:
    """`own` and `other` are samples of the cells of `inside` and `outside` rows."""
    kept = np.count_nonzero(clause.holds(own)) / len(own)
    let_in = np.count_nonzero(clause.holds(other)) / len(other)
    if kept == 0 or (keep_all and kept < 1):
        return 0.0
    # One more row outside keeps a clause that covers very few rows from seeming perfect.
    before = inside / (inside + outside + 1)
    after = kept * inside / (kept * inside + let_in * outside + 1)
    # Rounding lets ties break the same way on every machine.
    return round(kept * math.log(after / before), 9)


def _candidates(
    about: Column, index: int, own: Floats, other: Floats, keep_all: bool
) -> Iterator[Clause]:
    """The clauses to try on one column, the plainer first, since the first wins a tie."""
    known = np.sort(own[~np.isnan(own)])
    if len(known) < len(own):
        yield Clause(index, "is blank")
    if not len(known):
        return
    if np.isnan(other).any():
        yield Clause(index, "is not blank")
    values, counts = np.unique(known, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")[: _MOST_LISTED + 1]].tolist()
    if about.kind == "category":
        named = [code for code in commonest if code != about.codes[-1]]
        # A list of ids would fit any few rows, and would say nothing about them.
        longest = int(counts.max() >= _FEWEST_SHARING) if about.is_id_like else _MOST_LISTED
        absent = [code for code in about.codes[:-1][:_MOST_LISTED] if code not in values]
        for length in range(1, longest + 1):
            yield from [Clause(index, "in", tuple(named[:length]))][: len(named)]
            yield from [Clause(index, "not in", tuple(absent[:length]))][: len(absent)]
        return
    cells = np.sort(np.append(known, other[np.isfinite(other)]))
    usual = commonest[0]
    if usual == float(f"{usual:.3g}") and math.isfinite(usual) and _is_shared(usual, cells):
        yield Clause(index, "in", (usual,))
    finite = cells[np.isfinite(cells)]
    if not len(finite):
        return
    shares = np.array([0.0] if keep_all else [0.0, 0.05, 0.15, 0.3, 0.5])
    middle, extremes = float(finite[len(finite) // 2]), (about.least, about.greatest)
    is_whole = bool((finite % 1 == 0).all())
    for verb, sign in ((">=", 1), ("<=", -1)):
        edges = known[::sign][(shares * len(known)).astype(int)].clip(finite[0], finite[-1])
        bounds = (each for edge in edges.tolist() for each in _below(sign * edge, sign * middle))
        for bound in dict.fromkeys(sign * each for each in bounds if not (is_whole and each % 1)):
            is_extreme = bound in (finite[0], finite[-1], *extremes)
            if bound not in about.blank_numbers and (not is_extreme or _is_shared(bound, cells)):
                yield Clause(index, verb, (bound + 0.0,))


def _is_shared(value: float, cells: Floats) -> bool:
    return bool(np.count_nonzero(cells == value) >= _FEWEST_SHARING)


def _below(value: float, middle: float) -> list[float]:
    """Round numbers at or just below `value`, with two digits of its distance from `middle`."""
    size = min(abs(value / 2 - middle / 2) * 2 or math.inf, abs(value) or 1.0)
    first = math.floor(math.log10(max(size, 1e-290)))
    bounds = []
    for power in (first, first - 1):
        steps = math.floor(value / 10.0**power + 1e-9)
        bounds += [float(f"{each}e{power}") for each in (steps, steps - 1)]
    return [bound for bound in bounds if -math.inf < bound <= value]


def _loosened(clause: Clause, about: Column, cells: Floats) -> Clause:
    """Move a bound to the middle of the gap that it stands in, if the number stays as short."""
    met = clause.holds(cells)
    left_out = cells[~met & np.isfinite(cells)]
    if clause.verb not in (">=", "<=") or not len(left_out):
        return clause
    nearest = (np.min, np.max) if clause.verb == ">=" else (np.max, np.min)
    low, high = sorted([float(nearest[0](cells[met])), float(nearest[1](left_out))])
    for digits in range(len(f"{abs(clause.values[0]):.15e}".split("e")[0].rstrip("0")) - 1):
        bound = float(f"{low / 2 + high / 2:.{digits}e}")
        if low < bound < high and bound not in (*about.blank_numbers, about.least, about.greatest):
            is_whole = low.is_integer() and high.is_integer()
            return clause if is_whole and bound % 1 else replace(clause, values=(bound,))
    return clause
