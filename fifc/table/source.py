"""Open whatever holds the user's data as a table."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.parse.cells import Cells, objects
from fifc.table.records import Keys, Record, refuse_sparse
from fifc.table.table import Batch, Part, Table, batch_rows, names_by_position

__all__ = ["Batch", "Table", "as_cells", "open_table"]

_GUESS_ALL = Reading()


def open_table(data: Any, reading: Reading = _GUESS_ALL, expected: Sequence[Column] = ()) -> Table:
    """A path, "-", a 2-D array, a frame, a mapping of columns, a list of rows, or one record.

    Columns without names bind by position to the `expected` ones.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        from fifc.table.files.formats import open_file

        return open_file(os.fspath(data), reading, expected)
    names, columns, absent = _split(data, expected)
    bare = names is None or (len(names) > 0 and names == list(range(len(names))))
    if not len(columns):
        header: tuple[str, ...] = ()
    elif bare:
        header = names_by_position(len(columns), expected, exact=True)
    else:
        header = tuple(map(str, names or ()))
    lengths = set(map(len, columns))
    require(len(lengths) <= 1, "the columns differ in length")
    # Batches in memory are only views, so larger ones cost nothing and save calls.
    count, step = max(lengths, default=0), max(batch_rows(len(columns)), 4_000)

    def read() -> Iterator[Part]:
        for start in range(0, count, step):
            rows = slice(start, start + step)
            part = (
                columns[:, rows] if isinstance(columns, np.ndarray) else [c[rows] for c in columns]
            )
            yield Part(part, np.arange(start, min(start + step, count)) + 1, {})

    return Table(header, read, reading, bare=bare, absent=absent)


class _Columns(NamedTuple):
    names: list[Any] | None
    cells: list[Cells] | np.ndarray[Any, Any]  # an array is (columns, rows)
    absent: Mapping[str, int] = {}


def _split(data: Any, expected: Sequence[Column]) -> _Columns:
    if isinstance(data, np.ndarray) and (fields := data.dtype.names):
        return _Columns(list(fields), [as_cells(np.atleast_1d(data[name])) for name in fields])
    if isinstance(data, np.ndarray):
        require(
            data.ndim == 2,
            f"an array must have 2 dimensions, not {data.ndim}: reshape it to (rows, columns)",
        )
        return _Columns(None, _array(data).T)
    if _is_pandas(data, "DataFrame"):
        return _Columns(list(data.columns), [as_cells(column) for _, column in data.items()])
    if _is_pandas(data, "Series"):  # a frame's row is indexed by names, and its column is not
        is_row = all(isinstance(key, str) for key in data.index)
        return _split(data.to_dict() if is_row else data.to_frame(), expected)
    if hasattr(data, "__arrow_c_stream__"):
        from fifc.table.files.arrow import frame_columns

        return _Columns(*frame_columns(data))
    if isinstance(data, Mapping) and data and not any(map(_is_sequence, data.values())):
        return _split_records([data], expected)
    if isinstance(data, Mapping):
        return _Columns(list(data), [as_cells(column) for column in data.values()])
    if hasattr(data, "toarray") or isinstance(data, memoryview):
        return _split(np.asarray(data if isinstance(data, memoryview) else data.toarray()), ())
    if not isinstance(data, Iterable) or hasattr(data, "read") or isinstance(data, bytes):
        raise FifcError(
            f"cannot read a {type(data).__name__} as a table: give a path, a 2-D array, "
            "a data frame, a mapping of columns or a list of records"
        )
    return _split_rows(list(data), expected)


def _split_rows(rows: list[Any], expected: Sequence[Column]) -> _Columns:
    kinds = set(map(type, rows))
    if all(hasattr(kind, "keys") for kind in kinds):
        are_mappings = all(issubclass(kind, Mapping) for kind in kinds)
        # The rows of pandas and of sqlite3 have keys, but are no mappings.
        return _split_records(rows if are_mappings else list(map(dict, rows)), expected)
    require(
        all(map(_is_sequence, rows)),
        "each row must be a record or a sequence; put a single row in a list of its own",
    )
    require(
        len(set(map(len, rows))) == 1 and len(rows[0]), "the rows differ in length or are empty"
    )
    fields = getattr(rows[0], "_fields", None)
    return _Columns(fields and list(fields), [objects(each) for each in zip(*rows, strict=True)])


def _split_records(rows: Sequence[Record], expected: Sequence[Column]) -> _Columns:
    found = dict.fromkeys(chain.from_iterable(rows))
    require(found or not rows, "the records have no columns")
    filled, keys = sum(map(len, rows)), Keys(found, expected if rows else ())
    refuse_sparse("the data", len(rows), len(found), filled)
    rows = list(map(keys.respelled, rows)) if keys.respellings else rows
    absent = {}
    for name in keys.names if filled < len(rows) * len(keys.names) else ():
        if row := next((at for at, record in enumerate(rows, 1) if name not in record), 0):
            absent[str(name).strip()] = row
    columns = [objects([row.get(name) for row in rows]) for name in keys.names]
    return _Columns(keys.names, columns, absent)


def as_cells(values: Any, what: str = "each column") -> Cells:
    require(_is_sequence(values), f"{what} must be a sequence, with one value a row")
    if _is_pandas(values, "Series"):
        if values.dtype.kind == "M":
            values = values.to_numpy("M8[us]")
        elif isinstance(values.dtype, np.dtype):
            values = values.to_numpy()
        else:
            values = values.astype(object).to_numpy(object, na_value=None)
    if not hasattr(values, "__array__"):
        return objects(values)
    array = _array(values)
    require(array.ndim == 1, f"{what} must have 1 dimension, not {array.ndim}")
    return array


def _array(values: Any) -> np.ndarray[Any, Any]:
    """Masked cells become blanks, and durations seconds."""
    array = np.asarray(values)
    if array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), array)
    return array


def _is_pandas(data: Any, kind: str) -> bool:
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


def _is_sequence(value: Any) -> bool:
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not is_scalar
