"""A row labelled normal is let through the guards that it trips, with the rows like it only."""

from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.scoring.guards import Exemption, Guards
from fifc.scoring.obvious.empty import MOST_CODES
from fifc.scoring.program import Allowance
from fifc.scoring.rounding import round_down, round_up
from fifc.table.column import Column
from fifc.table.expressions.tree import Expression, all_of, column
from fifc.table.rows import Rows
from fifc.table.schema import Schema

# A guard that is wrong in more places than this is too tight, and gets wider limits instead.
_MOST_EXEMPTIONS = 30
# For each of some matrix columns, the least and the greatest value.
Box = dict[int, tuple[float, float]]


def with_labelled_categories(schema: Schema, guards: Guards, normal: Rows) -> Schema:
    """Give the `normal` rows' new categories a code, which tells them from other new ones."""
    return replace(
        schema,
        columns=tuple(
            _with_categories(each, normal) if each.kind == "category" and high < np.inf else each
            for each, high in zip(schema.columns, guards.high, strict=True)
        ),
    )


def _with_categories(categories: Column, normal: Rows) -> Column:
    spellings = {
        categories.key(text): text for text in sorted(normal.texts[categories.name].values)
    }
    new = [text for key, text in spellings.items() if key not in categories.code_of]
    *known, unknown = categories.codes
    return replace(
        categories,
        categories=(*categories.categories, *new),
        counts=(*categories.counts, *[0] * len(new)),
        codes=(*known, *[round((known[-1] + unknown) / 2, 9)] * len(new), unknown),
    )


def exempting(
    guards: Guards, schema: Schema, normal: Floats, sample: Floats
) -> tuple[Guards, list[Allowance]]:
    """The guards, such that none of the `normal` rows trips one, and what they now allow."""
    guards = replace(guards, no_blank=guards.no_blank & ~np.isnan(normal).any(axis=0))
    outside, allowed = guards.outside(normal), list[tuple[int, Allowance]]()
    low, high = guards.low.copy(), guards.high.copy()
    for index in np.flatnonzero(outside.any(axis=0)).tolist():
        rows, found = normal[outside[:, index]], list[Allowance]()
        # In the order of their values, so that the order of labelling makes no difference.
        rows = rows[np.lexsort(rows.T)]
        while len(rows) and len(found) <= _MOST_EXEMPTIONS:
            found.append(Allowance(rows[0], _box_around(rows[0], index, guards, schema, sample)))
            rows = rows[1:][~found[-1].holds(rows[1:])]
        if len(found) > _MOST_EXEMPTIONS:
            low[index], high[index] = _limits_past(normal[:, index], index, guards, schema)
        else:
            allowed += [(index, each) for each in found]
    exemptions = tuple(Exemption(index, _condition(each.box, schema)) for index, each in allowed)
    guards = replace(guards, low=low, high=high, exemptions=exemptions)
    return guards, [each for _, each in allowed]


def _limits_past(cells: Floats, index: int, guards: Guards, schema: Schema) -> tuple[float, float]:
    """Limits half as far out again as the farthest of the cells. Only distances can have them."""
    if schema.columns[index].kind == "category" or schema.columns[index].marks_empty_cells:
        return -np.inf, np.inf
    centre, ends = float(guards.centre[index]), []
    for sign, limit in ((-1, guards.low[index]), (1, guards.high[index])):
        farthest = float(np.nanmax(sign * cells))
        room = farthest / 2 - sign * centre / 2
        is_passed = farthest > sign * limit
        ends.append(sign * round_up(farthest + room, room / 4) if is_passed else float(limit))
    return ends[0], ends[1]


def _box_around(row: Floats, index: int, guards: Guards, schema: Schema, sample: Floats) -> Box:
    """The rows like this one: about as far out, and alike in the columns that the guard reads."""
    guarded, box = schema.columns[index], Box()
    for k, each in enumerate(schema.columns):
        value = float(row[k])
        if np.isnan(value) or not (k == index or (guarded.checks and each.name in guarded.reads)):
            continue
        if each.kind == "category" or each.marks_empty_cells or np.isinf(value):
            width = 0.0
        elif value < guards.low[k] or value > guards.high[k]:
            overshoot = max(guards.low[k] - value, value - guards.high[k])
            width = min(abs(value - guards.centre[k]) / 3, max(abs(value) / 2, overshoot))
        elif each.kind == "time":
            continue
        elif guarded.marks_empty_cells and len(np.unique(sample[:, k])) <= MOST_CODES:
            width = 0.0
        else:
            width = (each.usual[1] - each.usual[0]) / 8
            width = max(width, min(abs(value) / 3, 4 * width))
        box[k] = round_down(value - width, width / 4), round_up(value + width, width / 4)
    return {k: ends for k, ends in box.items() if not schema.columns[k].marks_empty_cells}


def _condition(box: Box, schema: Schema) -> Expression:
    tests = []
    for index, (low, high) in box.items():
        cell = column(schema.columns[index].name)
        tests += [cell.equals(low)] if low == high else [cell >= low, cell <= high]
    return all_of(tests)
