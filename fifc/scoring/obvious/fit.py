"""From a training sample to the guards, and the computed columns that some of them bound."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.detector import Training
from fifc.scoring.guards import Guards
from fifc.scoring.obvious.relations import Search, variables
from fifc.scoring.obvious.residuals import TIGHTEST
from fifc.scoring.obvious.tails import Limits, fit_limits, is_steady, sorted_finite
from fifc.scoring.rounding import round_down, round_up
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.tree import Expression
from fifc.table.schema import Column, Schema

# With fewer training rows, a blank that was never seen says too little.
ENOUGH_ROWS = 1_000
# A category is far out when the next commoner one has this many times its rows.
_RARE_RATIO = 30
_LARGEST = sys.float_info.max


def with_guards(training: Training, times: Sequence[tuple[Column, Floats]] = ()) -> Training:
    """The training set with its guards. Its schema gains the computed columns that they need.

    `times` are left-out columns, with their cells. One that explains a column becomes an operand.
    """
    schema, options = training.schema, training.options
    if not training.guarded:
        return replace(training, guards=Guards.none(len(schema.columns)))
    values = schema.values(training.sample) | {each.name: cells for each, cells in times}
    ordered = {each.name: sorted_finite(values[each.name]) for each in schema.columns}
    with np.errstate(all="ignore"):
        limits = _column_limits(schema, ordered)
        described = [_with_tails(each, ordered[each.name]) for each in schema.columns]
        for name, each in limits.items():
            values[name] = each.inside(values[name])
            ordered[name] = ordered[name][
                (each.low <= ordered[name]) & (ordered[name] <= each.high)
            ]
        time_operands = [each for each in schema.operands if each.kind == "time"]
        found = list(
            variables([*schema.own_columns, *time_operands, *(each for each, _ in times)], values)
        )
        computed: dict[str, tuple[Column, Limits]] = {}
        # A detector that is given the roles of its columns has its own idea of their context.
        if found and not (options.text or options.user):
            search = Search(found, np.random.default_rng([training.options.seed, 3]))
            relations = [*search.residuals(), *search.empty_cells(ordered)]
            for checked, expression in relations:
                name = _free_name(checked, expression, {*values, *computed})
                new = Column(name, expression=expression, checks=checked.name)
                computed[name] = _described(new, evaluate(expression, values), len(relations))
    read = {name for each, _ in computed.values() for name in each.reads}
    used = [(each, cells) for each, cells in times if each.name in read]
    numbers = training.sample.numbers | {each.name: cells for each, cells in used}
    sample = replace(training.sample, numbers=numbers)
    schema = replace(schema, operands=(*schema.operands, *(each for each, _ in used)))
    schema = replace(schema, columns=(*described, *(each for each, _ in computed.values())))
    bounds = [*limits.values(), *(each for _, each in computed.values())]
    low, centre, high = np.array([(each.low, each.centre, each.high) for each in bounds]).T
    enough = schema.training_rows >= ENOUGH_ROWS
    no_blank = [enough and not each.blanks and not each.is_computed for each in schema.columns]
    left_out = {name: why for name, why in training.left_out.items() if name not in read}
    guards = Guards(low, high, np.array(no_blank), centre)
    return replace(training, schema=schema, sample=sample, left_out=left_out, guards=guards)


def _column_limits(schema: Schema, ordered: dict[str, Floats]) -> dict[str, Limits]:
    numbers = [each.name for each in schema.columns if each.kind == "number"]
    steady = max(sum(is_steady(ordered[name]) for name in numbers), 1)
    categories = [each for each in schema.columns if each.kind == "category"]
    # All columns together may call only a few rows rare.
    rows, with_rare = (
        schema.training_rows,
        sum(_first_rare(each) < len(each.counts) for each in categories),
    )
    most_rare = min(max(5, rows // 400), rows // 50) // max(with_rare, 1)
    limits = {}
    for column in schema.columns:
        if column.kind == "number":
            limits[column.name] = fit_limits(ordered[column.name], len(numbers), steady)
        elif column.kind == "category" and rows >= min(ENOUGH_ROWS, 100 * len(categories)):
            limits[column.name] = _category_limits(column, most_rare, rows)
        else:
            limits[column.name] = _time_limits(column) if column.kind == "time" else Limits()
    return limits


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
    # Where some category was seen only once or twice, the next row may well bring a new one.
    if not ordinary or column.counts[ordinary - 1] < (2 if rows >= ENOUGH_ROWS else 5):
        return Limits()
    return Limits(high=column.codes[ordinary - 1])


def _time_limits(column: Column) -> Limits:
    """Time goes on, so only a time ten training ranges away, and over a year, is far out."""
    reach = max(10 * (column.greatest - column.least), 4e7)
    low, high = max(column.least - reach, -_LARGEST), min(column.greatest + reach, _LARGEST)
    centre = round_down(low / 2 + high / 2, reach / 10)
    return Limits(round_down(low, reach / 10), centre, round_up(high, reach / 10))


def _free_name(checked: Column, expression: Expression, taken: set[str]) -> str:
    others = [name for name in dict.fromkeys(expression.columns()) if name != checked.name]
    name = f"{checked.name} given {', '.join(others)}" if others else f"{checked.name} in a gap"
    while name in taken:
        name += " again"
    return name


def _described(computed: Column, values: Floats, relations: int) -> tuple[Column, Limits]:
    """The computed column with its usual range, and its limits."""
    ordered = sorted_finite(values)
    if computed.marks_empty_cells or not len(ordered):
        return computed, Limits(high=0.5 if len(ordered) else np.inf)
    assert computed.expression
    is_ratio = computed.expression.parts[0].operation == "column"
    least_reach = TIGHTEST * abs(ordered[len(ordered) // 2]) if is_ratio else 1.0
    limits = fit_limits(ordered, RESIDUAL_CAUTION * relations, least_reach=least_reach)
    low, high = ordered[[len(ordered) // 20, -1 - len(ordered) // 20]].tolist()
    within = max(high - low, least_reach) / 10
    usual = round_down(low, within), round_up(high, within)
    return _with_tails(replace(computed, usual=usual), ordered), limits


def _with_tails(column: Column, ordered: Floats) -> Column:
    if column.kind != "number" or not column.usual or not len(ordered):
        return column
    tails, within = list[float](), (float(ordered[-1]) / 2 - float(ordered[0]) / 2) / 10
    within = min(within, (column.usual[1] / 2 - column.usual[0] / 2) / 10) or within
    for beyond in (len(ordered) // 100, len(ordered) // 1_000):
        low, high = ordered[[beyond, -1 - beyond]].tolist()
        tails += [round_down(low, within), round_up(high, within)]
    return replace(column, tails=tuple(tails))


RESIDUAL_CAUTION = 3
