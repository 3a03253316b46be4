"""Tell a file's format by its content, and read those formats whose cells have types."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import numpy as np
import polars as pl

from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.files.delimited import open_delimited
from fifc.table.files.json_lines import open_json_lines
from fifc.table.files.layout import HEAD_ROWS, Record, find_layout
from fifc.table.files.streams import Source
from fifc.table.parse.cells import objects
from fifc.table.schema import Column
from fifc.table.table import Part, Table, batch_rows


def open_file(path: str, reading: Reading, expected: Sequence[Column]) -> Table:
    return open_source(Source(path, reading.encoding), reading, expected)


def open_source(source: Source, reading: Reading, expected: Sequence[Column]) -> Table:
    with source.binary() as file:
        start = file.read(4)
    if start == b"PAR1":
        return _open_parquet(source, reading)
    if start == b"PK\x03\x04":
        return _open_workbook(source, reading, expected)
    require(
        start != b"\xd0\xcf\x11\xe0", f"{source.title} is an old or locked workbook; save as xlsx"
    )
    with source.text() as text:
        opening = "".join(text.read(1_000).split())[:2]
    if opening in ('{"', "{}"):
        return open_json_lines(source, reading)
    require(opening != "[{", f"{source.title} is one JSON list; give JSON Lines, an object a line")
    return open_delimited(source, reading, expected)


@contextmanager
def _errors_explained(form: str, source: Source) -> Iterator[None]:
    """These libraries raise errors of every kind on a damaged file."""
    try:
        yield
    except FifcError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        raise FifcError(f"cannot read {source.title} as {form}: {error}") from error


def _open_parquet(source: Source, reading: Reading) -> Table:
    with source.binary() as file, _errors_explained("Parquet", source):
        is_plain = isinstance(file, io.BufferedReader)
        scan = pl.scan_parquet(
            source.path.resolve() if is_plain else file.read(), glob=False, hive_partitioning=False
        )
        header, count = tuple(scan.collect_schema()), scan.select(pl.len()).collect().item()
    step = batch_rows(len(header))

    def read() -> Iterator[Part]:
        # A slice unpacks whole row groups, so one slice serves several batches.
        for start in range(0, count, 8 * step):
            with _errors_explained("Parquet", source):
                frame = scan.slice(start, 8 * step).collect()
            for index, part in enumerate(frame.iter_slices(step)):
                yield Part(part.get_columns(), start + index * step + np.arange(len(part)) + 1, {})
            source.report((start + len(frame)) / count)

    return Table(header, read, reading, source.title, is_file=True)


def _open_workbook(source: Source, reading: Reading, expected: Sequence[Column]) -> Table:
    import openpyxl

    others: list[str] = []

    def records(first: int) -> Iterator[Record]:
        with source.binary() as file, _errors_explained("a workbook", source):
            with warnings.catch_warnings(action="ignore"):  # openpyxl warns of unknown styles
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {each.title: each for each in book.worksheets}
            shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
            chosen = reading.sheet or shown[0]
            require(chosen in sheets, f"{source.title} has no sheet {chosen!r}, only {[*sheets]}")
            others[:] = [] if reading.sheet or len(shown) == 1 else shown
            sheets[chosen].reset_dimensions()  # some programs write wrong ones
            yield from islice(enumerate(sheets[chosen].values, 1), first - 1, None)

    head = list(islice(records((reading.skip or 0) + 1), HEAD_ROWS))
    layout = find_layout(head, source.title, reading, expected)
    if others:
        layout.notes.append(f"Read the first of the sheets {others}; --sheet picks another.")

    def read() -> Iterator[Part]:
        remaining, empty = records(layout.first_line), 0
        while some := list(islice(remaining, batch_rows(len(layout.header)))):
            yield (part := layout.fit(some, objects))
            empty += len(some) - len(part.lines)
        layout.note_empty_rows(empty)

    return Table(layout.header, read, reading, source.title, is_file=True, notes=layout.notes)
