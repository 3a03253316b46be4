"""The user's rows with a score, a verdict and a reason, in the kind of frame that they came in."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from fifc.scoring import results
from fifc.scoring.program import Program
from fifc.scoring.scan import Scored
from fifc.table.parse.cells import Cells, as_strings
from fifc.table.table import SCORE_COLUMNS, Table, join

_TYPES = dict(zip(SCORE_COLUMNS, (pl.Float64, pl.String, pl.String), strict=True))


def annotated(data: Any, table: Table, program: Program) -> Any:
    """`table` is the reading of `data`. A file or an array comes back as a polars frame."""
    table.check(program.schema.inputs)
    batches, parts = list(table.batches()), [pl.DataFrame(schema=_TYPES)]
    for batch in batches:
        part = Scored.of(program, batch)
        columns = results.columns(part, explained=part.scores > program.threshold)
        parts.append(pl.DataFrame(dict(zip(SCORE_COLUMNS, columns, strict=True))))
    found, cells = pl.concat(parts), join(batches).cells if batches else {}
    if program.recipe.windows:
        data = None
    # The columns of history come before the results, in place of any that the rows had already.
    added = {name: _series(cells[name]) for name in program.recipe.names if name in cells}
    found = pl.DataFrame(added | found.to_dict())
    # As in `fifc score`, a column of the user's that is called score becomes input_score.
    pairs = zip(table.header, results.header(table), strict=False)
    renamed = {old: new for old, new in pairs if old != new}

    def own(record: Mapping[Any, Any]) -> dict[Any, Any]:
        return {renamed.get(name, name): cell for name, cell in record.items()}

    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return data.rename(columns=renamed).assign(**{c.name: c.to_numpy() for c in found})
    if "pyarrow" in sys.modules and isinstance(data, sys.modules["pyarrow"].Table):
        data = data.rename_columns([renamed.get(name, name) for name in data.column_names])
        data = data.drop_columns([name for name in added if name in data.column_names])
        for column in found:
            data = data.append_column(column.name, column.to_arrow())
        return data
    if isinstance(data, pl.DataFrame):
        return data.rename(renamed).with_columns(found)
    if isinstance(data, Mapping):
        is_record = len(found) == 1 and np.ndim(next(iter(data.values()))) == 0
        return own(data) | (
            found.row(0, named=True) if is_record else found.to_dict(as_series=False)
        )
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        return [own(row) | result for row, result in zip(data, found.to_dicts(), strict=True)]
    frame = pl.DataFrame({name: _series(each) for name, each in own(cells).items()})
    return frame.with_columns(found)


def _series(cells: Cells) -> pl.Series:
    is_mixed = isinstance(cells, np.ndarray) and cells.dtype == object
    return as_strings(cells) if is_mixed else pl.Series(cells)
