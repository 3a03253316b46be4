"""People commit model files, so one holds no ignored cell, and they are told of its rows."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace

from fifc.model.state import State
from fifc.scoring.detector import Training
from fifc.scoring.reasons import Reason
from fifc.table.column import Column, only
from fifc.table.files.atomic import PathLike
from fifc.table.unicode import normalise
from fifc.wording import counted, shortened

NOT_SHOWN = "(not shown)"
_MOST_COLUMNS_NAMED = 5


def withholding(training: Training, ignored: Sequence[str]) -> Training:
    """The training set without the cells of any `ignored` column that a formula reads."""
    names, schema = set(map(normalise, ignored)), training.schema
    # Over a span of one event, a mean or a sum is that event's cell.
    history = training.recipe.history.aggregates if training.recipe.history else ()
    names |= {normalise(each.name) for each in history if normalise(each.column) in names}
    operands = tuple(_private(e) if normalise(e.name) in names else e for e in schema.operands)
    if operands == schema.operands:
        return training
    schema = replace(schema, operands=operands)
    return replace(training, schema=schema, sample=only(schema.kept_inputs, training.sample))


def _private(column: Column) -> Column:
    """Its extremes are cells too. Reading new cells needs no more than their order of magnitude."""
    least, greatest = (
        each and math.copysign(10.0 ** math.floor(math.log10(abs(each))), each)
        for each in (column.least, column.greatest)
    )
    return replace(column, least=least, greatest=greatest, usual=(least, greatest), is_private=True)


def without_cells(reasons: list[Reason], ignored: Container[str]) -> list[Reason]:
    """An override may test an ignored column, and its reason would then quote the cell."""
    return [e | {"value": NOT_SHOWN} if normalise(e["column"]) in ignored else e for e in reasons]


def newly_held(path: PathLike, before: State | None, after: State) -> str | None:
    """One line on the kinds of rows that `after` holds and `before` did not, if there are any."""
    earlier = _held(before) if before else {}
    if not (new := {kind: count for kind, count in _held(after).items() if kind not in earlier}):
        return None
    rows = " and ".join(counted(count, kind) for kind, count in new.items())
    names = list(after.labels.context.texts) if "labelled row" in new else []
    named = [shortened(name, 24) for name in names[:_MOST_COLUMNS_NAMED]]
    more = ", ..." if len(names) > len(named) else ""
    context = f", with their {', '.join(named)}{more}" if names else ""
    return f"{path} now holds {rows}{context}; share it only as you would share the data."


def _held(state: State) -> dict[str, int]:
    counts = {
        "training row": len(state.training.sample),
        "reference row": len(state.rule.calibration_rows or ()),
        "labelled row": len(state.labels),
    }
    return {kind: count for kind, count in counts.items() if count}
