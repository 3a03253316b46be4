"""CSV and its kin. Python's csv module says what the cells are; polars splits plain blocks fast."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from fifc import limits
from fifc.arrays import Ints
from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.files.footer import without_footer
from fifc.table.files.layout import (
    HEAD_ROWS,
    NUMBER,
    Layout,
    Record,
    as_series,
    find_layout,
    is_value,
)
from fifc.table.files.streams import Source
from fifc.table.schema import Column
from fifc.table.table import Part, Table

_SEPARATORS = "\t;|,"
_RARE_SEPARATORS = "\x01\x1f~^"  # These count only if they split every line alike.
# This matches a line of numbers between spaces, but not "1 234", which is one number.
_SPACED_NUMBERS = re.compile(
    r"(?!\d{1,3}(?: \d{3})+\s*$) *(?:[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?\s+){2,}$"
)
_BLOCK = 4_000_000
_BLOCK_PER_COLUMN = 6_000
_HEAD = 1_000_000


@dataclass(frozen=True)
class Dialect:
    """In a `padded` file, spaces follow each separator. An `escaped` one writes a quote as \\"."""

    separator: str
    padded: bool
    escaped: bool

    def records(self, lines: Iterable[str], first: int, count: int, title: str) -> list[Record]:
        """The records that start in the first `count` lines. An empty one marks the next line."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))
        last, records = "", []
        watched = (last := self._usual(line) for line in lines)
        reader = csv.reader(
            watched, delimiter=self.separator, skipinitialspace=self.padded, strict=True
        )
        while (done := reader.line_num) < count:
            try:
                records.append((first + done, next(reader)))
            except csv.Error as error:
                where = f"{title}, line {first + done}"
                require(
                    "field limit" not in str(error),
                    f"{where}: a cell is past the limit of {limits.CELL_BYTES:,} characters",
                )
                if reader.line_num > done + 1 or "end of data" in str(error):
                    raise FifcError(f"{where}: a quote is opened and never closed") from None
                # Text after a closing quote harms nothing, as long as no line was swallowed.
                records.append((first + done, self.split(last)))
        return [*records, (first + reader.line_num, [])]

    def _usual(self, line: str) -> str:
        """The line as the csv module needs it."""
        if self.escaped:
            line = re.sub(r'\\([\\"])', lambda found: '""' if found[1] == '"' else "\\", line)
        return line.replace("\t", " ") if self.separator == " " else line

    def split(self, line: str) -> list[str]:
        return next(csv.reader([line], delimiter=self.separator, skipinitialspace=self.padded))

    def columns(self, block: str, width: int) -> Iterator[pl.Series]:
        """Split a plain block into columns, with a row for each line."""
        header = self.separator.join(f"c{index}" for index in range(width))
        data = f"{header}\n{block}".encode()
        yield from pl.read_csv(
            data, separator=self.separator, infer_schema=False, truncate_ragged_lines=False
        )

    def is_plain(self, block: str) -> bool:
        """Whether each line is one row of modest length, which any parser splits alike."""
        step = limits.CELL_BYTES // 2
        if any(block.find("\n", at, at + step) < 0 for at in range(0, len(block) - step, step)):
            return False
        if self.padded or self.escaped or not self.separator.isascii():
            return False
        if '"' not in block and "\r" not in block:
            return True
        mark = rf"\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{mark}]*)'
        return bool(pl.Series([block]).str.contains(rf"^(?:{cell}(?:{mark}|\r?\n))*{cell}$")[0])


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
            "\0" not in "".join(head[:1]),
            f"{source.title} is not text; for UTF-16 without a mark, try --encoding utf-16-le",
        )
        dialect = _guess_dialect(head, reading.separator)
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
    if (dialect.separator != "," or line[0] == '"') and len({row[0] for row in rows}) == len(rows):
        layout.notes.append("The header is one name short, so the first column holds row names.")
        return replace(layout, header=("", *layout.header))
    return layout


def _is_prose(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Sentences split unevenly, into cells of several words and no numbers."""
    if any(is_value(cell) for row in rows for cell in row):
        return False
    is_uneven = len(rows) > 4 and 5 * _commonest(map(len, rows))[1] < 4 * len(rows)
    is_wordy = sum(cell.count(" ") for row in rows for cell in row) > len(rows)
    return (
        is_uneven
        and is_wordy
        and (header[0] == "x0" or max(len(name.split()) for name in header) > 3)
    )


def _commonest(counts: Iterable[int]) -> tuple[int, int]:
    return Counter(counts).most_common(1)[0]


def _guess_dialect(head: Sequence[str], given: str | None) -> Dialect:
    """The separator is the one that splits most lines, and splits them most alike."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in head if line.strip()]

    def merit(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return counts.total() + max(counts.values(), default=0)

    usable = [*_SEPARATORS, *(each for each in _RARE_SEPARATORS if merit(each) == 2 * len(lines))]
    separator = {"\\t": "\t", "tab": "\t"}.get(given or "", given) or max(usable, key=merit)
    if not given and merit(separator) <= len(lines) // 2:
        spaced_numbers = sum(bool(_SPACED_NUMBERS.match(line)) for line in lines)
        separator = " " if 2 * spaced_numbers > len(lines) or _spaced_width(head) > 2 else ","
    elif not given and separator == "\t":  # Tabs may only line up cells that blanks separate.
        tabs, width = [line.count("\t") for line in lines], _spaced_width(head)
        are_uneven = min(tabs) + 1 == width <= max(tabs) and {*map(len, map(str.split, lines))} == {
            width
        }
        separator = " " if are_uneven or width > 2 * (max(tabs) + 1) else separator
    require(
        len(separator) == 1 and separator not in '"\r\n',
        f"the separator must be one character, such as ; or \\t, not {separator!r}",
    )
    split = [line for line in head if separator in line]
    spaced = sum(line.count(separator + " ") >= line.count(separator) for line in split)
    # Padding matters only before a quote. Other spaces stay in the cells, as the user wrote them.
    padded = 2 * spaced > len(split) and any(separator + ' "' in line for line in split)
    escaped = re.search(rf'(?<!\\)\\"[^"\r\n{re.escape(separator)}]', "".join(head))
    return Dialect(separator, padded or separator == " ", bool(escaped) and separator != "\t")


def _spaced_width(head: Sequence[str]) -> int:
    """Into how many cells blanks split the first line and most others, if many are numbers."""
    rows = [re.findall(r'"[^"]*"|\S+', line) for line in head if line.strip() and line[0] != "#"]
    width, count = _commonest(map(len, rows or [[]]))
    numbers = sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row)
    is_even = rows and len(rows[0]) == width and 5 * count >= 4 * len(rows)
    return width if is_even and 3 * numbers >= width * len(rows) else 0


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
