"""Open raw events as a table. A web log in any format becomes the same table of requests."""

import codecs
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from fifc.errors import require
from fifc.events.logs import formats
from fifc.events.logs.formats import FLAGS, LINE_FORMATS, TEXTS, UNEDITED, Edit, LineFormat
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.files.formats import open_source
from fifc.table.files.streams import Source
from fifc.table.parse.cells import Cells, as_strings
from fifc.table.source import open_table
from fifc.table.table import Part, Table
from fifc.wording import shortened

_BLOCK = 4_000_000
_HEAD_BYTES = 50_000


@dataclass(frozen=True)
class Events:
    """`fields` gives the column for each field of a request that the table seems to have."""

    table: Table
    fields: dict[str, str]
    format: LineFormat | None = None

    @property
    def are_requests(self) -> bool:
        has = self.fields.keys()
        return bool(self.format or (has & {"path", "request"} and has & {"method", "status"}))

    def describe(self) -> str:
        taken = (
            name if name == each else f"{name} as {each}" for each, name in self.fields.items()
        )
        kind = self.format.title if self.format else f"a table ({', '.join(taken)})"
        return f"Read {self.table.title} as {kind}."


def open_events(
    data: Any,
    reading: Reading,
    expected: Sequence[Column] = (),
    named: Mapping[str, str] | None = None,
) -> Events:
    """`data` is what `open_table` takes, or a log's path. `named` gives columns for fields."""
    if isinstance(data, str | os.PathLike):
        source = Source(os.fspath(data), reading.encoding)
        with source.binary() as file:
            start = file.read(_HEAD_BYTES)
        # A client's stray bytes say nothing of the log's encoding, and Stream reads UTF-8 too.
        is_told = reading.encoding or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = source.encoding if is_told else "utf-8-sig"
        head = pl.Series(start.decode(encoding, "replace").splitlines(), dtype=pl.String)
        for each in LINE_FORMATS:
            if head.str.strip_chars_start(" ").str.contains(each.start).any():
                problem = f"{source.title} is {each.title}, whose fields have no names"
                require(not named, f"{problem}; leave out --column")
                fields = {field: field for field in each.fields}
                return Events(_line_table(source, encoding, each), fields, each)
        table = open_source(source, reading, expected)
    else:
        table = open_table(data, reading, expected)
    return Events(table, formats.match_names(table.names, named or {}, table.title))


def _line_table(source: Source, encoding: str, layout: LineFormat) -> Table:
    """Clients put any bytes that they like into a log, so bad ones are spelled out, not refused."""

    def read() -> Iterator[Part]:
        first = 1
        with source.binary() as file:
            for block in source.blocks(
                io.TextIOWrapper(file, encoding, "backslashreplace"), _BLOCK
            ):
                texts = pl.Series(block.removesuffix("\n").split("\n")).str.strip_chars(" ")
                lines = first + (texts != "").arg_true().to_numpy().astype(np.int64)
                first += len(texts)
                yield _split(texts.filter(texts != ""), lines, layout)

    return Table(layout.fields, read, title=source.title, unit="line", is_file=True)


def _split(texts: pl.Series, lines: Any, layout: LineFormat) -> Part:
    groups = texts.str.extract_groups(layout.pattern).struct.rename_fields(layout.fields)
    cells = groups.struct.unnest()
    written = cells["time"].str.to_datetime(formats.LOG_TIME, time_unit="ms", strict=False)
    seconds = cells["time"].cast(pl.Float64, strict=False).fill_null(written.dt.epoch("ms") / 1e3)
    flaws = {
        int(lines[index]): f"cut off, or in another format: {shortened(texts[index], 200)}"
        for index in cells["client"].is_null().arg_true()
    }
    return Part(cells.with_columns(time=seconds).get_columns(), lines, flaws)


def columns_of(fields: Mapping[str, str]) -> list[str]:
    """The columns of a request that a log with these fields has."""
    has = [name for name, sources in TEXTS.items() if any(each in fields for each, _ in sources)]
    has += [name for name in UNEDITED if name in fields]
    has += [flag for flag, name in FLAGS.items() if name in has]
    return [
        name for name in dict.fromkeys([*UNEDITED[:2], *TEXTS, *UNEDITED, *FLAGS]) if name in has
    ]


def as_requests(events: Events) -> Table:
    """The columns of a request, and then those of a table's own that were not taken for one."""
    table, fields = events.table, events.fields
    # A summed-up row always shows its typical path, even for a log that has none.
    header = list(dict.fromkeys([*columns_of(fields), "path"]))
    others = [name for name in table.names if name not in (*fields.values(), *header)]
    unedited = {name: fields[name] for name in UNEDITED if name in fields}
    edited = {name: _first_of(name, fields) for name in header if name in TEXTS.keys() - unedited}
    statuses = [Column(fields["status"])] if "status" in fields else []

    def read() -> Iterator[Part]:
        for batch in table.batches():
            texts = {
                field: as_strings(batch.cells[name]).str.strip_chars(" ")
                for field, name in fields.items()
                if field not in unedited
            }
            frame = pl.DataFrame({"line": batch.lines, **texts}).lazy().with_columns(**edited)
            cells: dict[str, Cells] = dict(frame.collect().to_dict())
            cells |= {field: batch.cells[name] for field, name in unedited.items()}
            rows, problems = batch.typed(statuses)
            for status in rows.numbers.values():
                cells["error"] = (status >= formats.ERROR_STATUS).astype(np.int8)
            if "post" in header:
                cells["post"] = pl.Series(cells["method"]).eq_missing(formats.POST).cast(pl.Int8)
            columns = [*map(cells.__getitem__, header), *map(batch.cells.__getitem__, others)]
            yield Part(columns, batch.lines, {int(batch.lines[i]): problems[i] for i in problems})

    return replace(table, header=(*header, *others), read=read)


def _first_of(name: str, fields: Mapping[str, str]) -> pl.Expr:
    sources = [
        reduce(_edited, edits, pl.col(each)) for each, edits in TEXTS[name] if each in fields
    ]
    text = pl.coalesce(
        *(each.replace(["", "-"], None) for each in sources), pl.lit(None, pl.String)
    )
    if name == formats.LOWER_CASE:
        return text.str.to_lowercase()
    return text.str.to_uppercase() if name == formats.UPPER_CASE else text


def _edited(text: pl.Expr, edit: Edit) -> pl.Expr:
    pattern, replacement = edit
    if replacement is None:
        return text.str.extract(pattern)
    return text.str.replace_all(pattern, replacement)
