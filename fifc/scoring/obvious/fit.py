"""From a training sample to the guards, and the computed columns that some of them bound."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.scoring.detector import Training
from fifc.scoring.guards import Guards
from fifc.scoring.obvious.checks import Check
from fifc.scoring.obvious.columns import ENOUGH_ROWS, column_limits
from fifc.scoring.obvious.empty import may_have_gaps
from fifc.scoring.obvious.minorities import Minority, minorities
from fifc.scoring.obvious.relations import Search
from fifc.scoring.obvious.tails import NO_LIMITS
from fifc.scoring.obvious.variables import variables
from fifc.scoring.rarity import with_tails, without_outliers
from fifc.scoring.rounding import round_down, round_up
from fifc.table.column import Column
from fifc.table.ordered import Ordered

# Past this size, or under its inverse, products of a column's values leave the range of a float.
_LARGEST = 1e100


def with_guards(
    training: Training, times: Sequence[tuple[Column, Floats]] = (), known: Ordered | None = None
) -> Training:
    """The training set with its guards. Its schema gains the computed columns that they need.

    `times` are left-out columns, with their cells. One that explains a column becomes an operand.
    `known` holds the sample's numbers by name, if they have been sorted already.
    """
    schema = training.schema
    if not training.guarded:
        return replace(training, guards=Guards.none(len(schema.columns)))
    values = schema.values(training.sample) | {each.name: cells for each, cells in times}
    numbers = [each for each in schema.columns if each.kind == "number"]
    names = [each.name for each in numbers]
    if known is None or not set(known.names).issuperset(names):
        known = Ordered.by_name({name: values[name] for name in names})
    ordered = replace(known.named(names), names=names)
    with np.errstate(all="ignore"):
        limits = _with_given_limits(column_limits(schema, values, ordered), training)
        timed = [each for each, _ in times]
        relatable = _relatable(training, timed, ordered)
        apart = minorities(relatable, values, ordered, schema.training_rows)
        for each in apart:
            index = schema.columns.index(each.number.column)
            limits[:, index] = each.widened(limits[:, index])
        ordinary, inside = _without_far_out(schema.columns, values, ordered, limits)
        checks = _checks(training, _relatable(training, timed, inside), ordinary, inside, apart)
    tailed = iter(with_tails(without_outliers(numbers, inside), ordered))
    columns = [next(tailed) if each.kind == "number" else each for each in schema.columns]
    taken = set(values)
    for check in checks:
        columns.append(replace(check.column, name=_free_name(check.column, taken)))
        taken.add(columns[-1].name)

    read = {name for check in checks for name in check.column.reads}
    used = [(each, cells) for each, cells in times if each.name in read]
    operands = (*schema.operands, *(each for each, _ in used))
    sample = training.sample
    if used:
        sample = replace(sample, numbers=sample.numbers | {c.name: cells for c, cells in used})
    low, centre, high = np.hstack([limits, *(check.limits for check in checks)])
    never_blank = np.array([not each.blanks and not each.is_computed for each in columns])
    return replace(
        training,
        schema=replace(schema, columns=tuple(columns), operands=operands),
        sample=sample,
        left_out={name: why for name, why in training.left_out.items() if name not in read},
        guards=Guards(low, high, never_blank & (schema.training_rows >= ENOUGH_ROWS), centre),
    )


def _with_given_limits(limits: Floats, training: Training) -> Floats:
    """A series brings its own limits, and a number with a baseline is bounded through that."""
    for index, column in enumerate(training.schema.columns):
        if ends := training.recipe.limits.get(column.name):
            low, high = ends
            within, centre = (high / 2 - low / 2) / 50, low / 2 + high / 2
            limits[:, index] = (
                round_down(low, within),
                round_down(centre, within),
                round_up(high, within),
            )
        elif index in training.schema.judged_by_baseline:
            limits[:, index] = NO_LIMITS
    return limits


def _without_far_out(
    columns: Sequence[Column], values: dict[str, Floats], ordered: Ordered, limits: Floats
) -> tuple[dict[str, Floats], Ordered]:
    """The values, with a blank for each far-out one, and the sorted numbers without those."""
    is_number, (low, _, high) = np.array([each.kind == "number" for each in columns]), limits
    inside = replace(ordered.between(low[is_number], high[is_number]), names=ordered.names)
    values, may_have_some = values.copy(), ~is_number
    may_have_some[is_number] = inside.counts < len(values[columns[0].name])
    for index in np.flatnonzero(may_have_some).tolist():
        cells = values[name := columns[index].name]
        values[name] = np.where((cells < low[index]) | (cells > high[index]), np.nan, cells)
    return values, inside


def _relatable(training: Training, times: Sequence[Column], ordered: Ordered) -> list[Column]:
    """The columns that may take part in a relation."""
    schema, options = training.schema, training.options
    # A detector that is given the roles of its columns has its own idea of their context.
    # In a series, columns that wander together for a while would pass for related.
    if options.text or options.user or training.recipe.limits:
        return []
    time_operands = [
        each for each in schema.operands if each.kind == "time" and not each.is_private
    ]
    passed_over = {
        *schema.judged_by_baseline.values(),
        *compress(ordered.names, ~_in_range(ordered)),
    }
    own = [each for each in schema.own_columns if each.name not in passed_over]
    return [*own, *time_operands, *times]


def _checks(
    training: Training,
    columns: Sequence[Column],
    values: Mapping[str, Floats],
    ordered: Ordered,
    apart: Sequence[Minority],
) -> list[Check]:
    rng = np.random.default_rng([training.options.seed, 3])
    if not (found := variables(columns, values, training.schema.training_rows, rng)):
        return []
    search = Search(found, values, rng)
    residuals, gapped = search.residuals(), set(compress(ordered.names, may_have_gaps(ordered)))
    for each in apart:
        pair = {each.number.column.name, each.context.column.name}
        is_new = not any(pair.issubset(other.column.reads) for other in residuals)
        if is_new and (check := each.check(values)):
            residuals.append(check)
    return [*residuals, *search.empty_cells(gapped)]


def _in_range(ordered: Ordered) -> Bools:
    sizes = np.maximum(abs(ordered.at(0)), abs(ordered.mirrored.at(0)))
    found: Bools = (ordered.counts > 0) & (sizes > 1 / _LARGEST) & (sizes < _LARGEST)
    return found


def _free_name(check: Column, taken: set[str]) -> str:
    others = [name for name in check.reads if name != check.checks]
    name = f"{check.checks} given {', '.join(others)}" if others else f"{check.checks} in a gap"
    while name in taken:
        name += " again"
    return name
