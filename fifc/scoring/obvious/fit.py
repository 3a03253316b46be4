"""From a training sample to the guards, and the computed columns that some of them bound."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.detector import Training
from fifc.scoring.guards import Guards
from fifc.scoring.obvious.checks import Check
from fifc.scoring.obvious.columns import ENOUGH_ROWS, column_limits
from fifc.scoring.obvious.relations import Search
from fifc.scoring.obvious.tails import Limits
from fifc.scoring.obvious.variables import variables
from fifc.scoring.rarity import with_tails
from fifc.scoring.rounding import round_down, round_up
from fifc.table.ordered import Ordered
from fifc.table.schema import Column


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
    names = [each.name for each in schema.columns if each.kind == "number"]
    if names and (known is None or not set(known.names).issuperset(names)):
        known = Ordered.by_name({name: values[name] for name in names})
    ordered = dict.fromkeys(values, np.zeros(0))
    ordered |= {name: known[k] for k, name in enumerate(known.names)} if known else {}
    with np.errstate(all="ignore"):
        limits = column_limits(schema, values, ordered) | _given_limits(training)
        columns = [with_tails(each, ordered[each.name]) for each in schema.columns]
        for name, each in limits.items():
            values[name] = each.inside(values[name])
        checks = _checks(training, [each for each, _ in times], values)
    for check in checks:
        name = _free_name(check.column, {*values, *limits})
        columns.append(replace(check.column, name=name))
        limits[name] = check.limits

    read = {name for check in checks for name in check.column.reads}
    used = [(each, cells) for each, cells in times if each.name in read]
    operands = (*schema.operands, *(each for each, _ in used))
    numbers = training.sample.numbers | {each.name: cells for each, cells in used}
    low, centre, high = np.array([(each.low, each.centre, each.high) for each in limits.values()]).T
    never_blank = np.array([not each.blanks and not each.is_computed for each in columns])
    return replace(
        training,
        schema=replace(schema, columns=tuple(columns), operands=operands),
        sample=replace(training.sample, numbers=numbers),
        left_out={name: why for name, why in training.left_out.items() if name not in read},
        guards=Guards(low, high, never_blank & (schema.training_rows >= ENOUGH_ROWS), centre),
    )


def _given_limits(training: Training) -> dict[str, Limits]:
    """A series brings its own limits, and a number with a baseline is bounded through that."""
    limits = dict.fromkeys(training.schema.judged_by_baseline.values(), Limits())
    for name in (each.name for each in training.schema.columns):
        if ends := training.recipe.limits.get(name):
            low, high = ends
            within, centre = (high / 2 - low / 2) / 50, low / 2 + high / 2
            limits[name] = Limits(
                round_down(low, within), round_down(centre, within), round_up(high, within)
            )
    return limits


def _checks(
    training: Training,
    times: Sequence[Column],
    values: Mapping[str, Floats],
) -> list[Check]:
    schema, options = training.schema, training.options
    rng = np.random.default_rng([options.seed, 3])
    time_operands = [
        each for each in schema.operands if each.kind == "time" and not each.is_private
    ]
    own = [c for c in schema.own_columns if c.name not in schema.judged_by_baseline.values()]
    found = variables([*own, *time_operands, *times], values, rng)
    # A detector that is given the roles of its columns has its own idea of their context.
    # In a series, columns that wander together for a while would pass for related.
    if not found or options.text or options.user or training.recipe.limits:
        return []
    search = Search(found, values, rng)
    return [*search.residuals(), *search.empty_cells()]


def _free_name(check: Column, taken: set[str]) -> str:
    others = [name for name in check.reads if name != check.checks]
    name = f"{check.checks} given {', '.join(others)}" if others else f"{check.checks} in a gap"
    while name in taken:
        name += " again"
    return name
