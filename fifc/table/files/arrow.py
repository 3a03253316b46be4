"""Parquet files, Feather files and Arrow tables, whose cells have types."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from fifc.options import Reading
from fifc.table.files.streams import Source
from fifc.table.parse.cells import Cells
from fifc.table.table import Part, Table, batch_rows

_TICKS_A_SECOND = {"day": 1 / 86_400, "ms": 1e3, "us": 1e6, "ns": 1e9}
_FARTHEST_SECOND = 1e12


def open_arrow(source: Source, reading: Reading, *, is_parquet: bool) -> Table:
    form = "Parquet" if is_parquet else "Feather"
    with source.binary() as file, source.parsing(form):
        # Both formats are read from their end, so a compressed file is unpacked whole.
        data = pa.OSFile(str(source.path)) if isinstance(file, io.BufferedReader) else None
        data = data or pa.BufferReader(file.read())
        opened = pa.parquet.ParquetFile(data) if is_parquet else pa.ipc.open_file(data)
        schema = opened.schema_arrow if is_parquet else opened.schema
        header, _ = _columns_of(pa.Table.from_batches([], schema))

    def batches() -> Any:
        if is_parquet:
            file = pa.parquet.ParquetFile(data, metadata=opened.metadata, pre_buffer=False)
            return file.iter_batches(batch_rows(len(header)))
        return map(opened.get_batch, range(opened.num_record_batches))

    def read() -> Iterator[Part]:
        done = 0
        with source.parsing(form):
            for batch in batches():
                _, columns = _columns_of(pa.Table.from_batches([batch]))
                yield Part(columns, done + 1 + np.arange(len(batch)), {})
                done += len(batch)
                source.report(done / opened.metadata.num_rows if is_parquet else 1)

    return Table(tuple(header), read, reading, source.title, is_file=True)


def frame_columns(frame: Any) -> tuple[list[str], list[Cells]]:
    """The names and the columns of any frame that speaks Arrow."""
    if isinstance(frame, pl.DataFrame) and not any(kind.is_nested() for kind in frame.dtypes):
        return frame.columns, list(frame.get_columns())
    return _columns_of(pa.table(frame.to_frame() if isinstance(frame, pl.Series) else frame))


def _columns_of(table: Any) -> tuple[list[str], list[Cells]]:
    """The names and the columns. As in JSON, the field b of a struct a is the column a.b."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table.column_names, [pl.Series(_for_polars(column)) for column in table.columns]


def _without_far_times(times: pl.Series) -> pl.Series:
    """Polars cannot spell a time such as a database's infinity, so that becomes its seconds."""
    ticks = _TICKS_A_SECOND[getattr(times.dtype, "time_unit", "day")]
    seconds = times.to_physical() / ticks
    if not (is_far := seconds.abs() > _FARTHEST_SECOND).any():
        return times
    return seconds.cast(pl.String).zip_with(
        is_far, times.clone().scatter(is_far.arg_true(), None).cast(pl.String)
    )


def _for_polars(column: Any) -> Any:
    """Polars has no fixed time zones, wide decimals or intervals of months."""
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.tz and "/" not in kind.tz:
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _without_far_times(pl.Series(column))
    if pa.types.is_decimal256(kind):  # Only the way through text rounds as a CSV cell does.
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_nested(kind) or pa.types.is_interval(kind):
        return [None if value is None else str(value) for value in column.to_pylist()]
    if isinstance(kind, pa.BaseExtensionType):
        return _for_polars(column.cast(kind.storage_type))
    return column
