"""Read CSV and its kin, a block of lines at a time."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from fifc.arrays import Ints
from fifc.errors import require
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.files.dialect import Dialect, guess_dialect
from fifc.table.files.footer import without_footer
from fifc.table.files.layout import (
    HEAD_ROWS,
    Layout,
    as_series,
    find_layout,
    is_value,
)
from fifc.table.files.streams import Source
from fifc.table.table import Part, Table

_BLOCK = 4_000_000
_BLOCK_PER_COLUMN = 6_000
_HEAD = 1_000_000
_CONTROL = re.compile(r"[\x02-\x08\x0e-\x19]")


def open_delimited(source: Source, reading: Reading, expected: Sequence[Column]) -> Table:
    skip = reading.skip or 0
    with source.text() as text:
        lines = iter(lambda: source.line(text), "")
        head, size = [], 0
        for line in islice(lines, skip, skip + HEAD_ROWS):
            head.append(line)
            if (size := size + len(line)) > _HEAD and len(head) > 10:
                break
        require(
            "\0" not in "".join(head[:1]) and 20 * len(_CONTROL.findall("".join(head))) <= size,
            f"{source.title} is not text; for UTF-16 without a mark, try --encoding utf-16-le",
        )
        dialect = guess_dialect(head, reading.separator)
        records = dialect.records(chain(head, lines), skip + 1, len(head), source.title)
    layout = find_layout(records, source.title, reading, expected)
    rows = [row for start, row in records if start >= layout.first_line and row]
    layout = _with_unnamed_column(layout, rows, dialect, head[-1])
    require(
        reading.separator or not _is_prose(layout.header, rows),
        f"{source.title} is running text, not a table; if it is one, give its --separator",
    )
    reading = replace(reading, separator=dialect.separator)
    plain_blocks: dict[tuple[int, int], int] = {}
    table = Table(
        layout.header,
        lambda: _read(source, dialect, layout, plain_blocks),
        reading,
        source.title,
        "line",
        is_file=True,
        notes=layout.notes,
    )
    return without_footer(table, expected)


def _with_unnamed_column(
    layout: Layout, rows: Sequence[Sequence[str]], dialect: Dialect, line: str
) -> Layout:
    """If every row is one cell too long, find the column that the header leaves out.

    R gives its row names no heading, and Windows its event messages. Beside commas, only quotes
    rule out that the extra cell comes from a decimal comma.
    """
    if {len(row) for row in rows} != {len(layout.header) + 1} or not any(row[-1] for row in rows):
        return layout
    if any("\n" in row[-1] for row in rows):
        return replace(layout, header=(*layout.header, ""))
    names, is_quoted = [row[0] for row in rows], line.startswith('"')
    are_counted = names == [str(number + 1) for number in range(len(rows))]
    are_names = are_counted or not any(map(is_value, names))
    if len(set(names)) == len(rows) > 2 and (is_quoted or (are_names and dialect.separator != ",")):
        layout.notes.append("The header is one name short, so the first column holds row names.")
        return replace(layout, header=("", *layout.header))
    return layout


def _is_prose(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Sentences split unevenly, into cells of several words and no numbers."""
    if any(is_value(cell) for row in rows for cell in row):
        return False
    is_uneven = len(rows) > 4 and 5 * max(Counter(map(len, rows)).values()) < 4 * len(rows)
    is_wordy = sum(cell.count(" ") for row in rows for cell in row) > len(rows)
    has_names = header[0] != "x0" and all(len(name.split()) < 4 for name in header)
    return is_uneven and is_wordy and not has_names


def _read(
    source: Source, dialect: Dialect, layout: Layout, plain_blocks: dict[tuple[int, int], int]
) -> Iterator[Part]:
    """`plain_blocks` lets later passes skip the checks. It maps (first line, length) to rows."""
    width, first, empty = len(layout.header), layout.first_line, 0
    with source.text() as text:
        rest = iter(lambda: source.line(text), "")
        for _ in islice(rest, first - 1):
            pass
        for block in source.blocks(text, max(_BLOCK, width * _BLOCK_PER_COLUMN)):
            start = first
            if count := plain_blocks.get((start, len(block))):
                part = Part(dialect.columns(block, width), start + np.arange(count), {})
                first += count
            elif columns := _split_plain(block, dialect, layout):
                count, kept = len(columns[0]), _filled_rows(columns)
                if len(kept) == count:
                    plain_blocks[start, len(block)] = count
                else:
                    columns = [column.gather(kept) for column in columns]
                part = Part(columns, start + kept, {})
                first += count
            else:
                lines = list(io.StringIO(block, newline=""))
                *records, (first, _) = dialect.records(
                    chain(lines, rest), start, len(lines), source.title
                )
                count = len(records)
                part = layout.fit(records, as_series)
            empty += count - len(part.lines)
            yield part
    layout.note_passed_rows(empty)


def _split_plain(block: str, dialect: Dialect, layout: Layout) -> list[pl.Series]:
    """The block's columns, or none if it needs the csv module, as for a long row or a header."""
    width = len(layout.header)
    has_blank_rows = layout.keeps_empty_rows and (width > 1 or '""' in block)
    if not has_blank_rows and dialect.is_plain(block):
        with suppress(pl.exceptions.PolarsError):
            columns = list(dialect.columns(block, width))
            last = max(index for index, name in enumerate(layout.header) if name or not index)
            return [] if (columns[last] == layout.header[last]).any() else columns
    return []


def _filled_rows(columns: Sequence[pl.Series]) -> Ints:
    """The indices of the rows that are not empty. For most rows, the first cell shows that."""
    rows = empty = np.arange(len(columns[0]))
    for column in columns:
        cells = column if len(empty) == len(rows) else column.gather(empty)
        empty = empty[(cells.str.strip_chars() == "").fill_null(True).to_numpy()]
        if not len(empty):
            break
    return np.delete(rows, empty)
