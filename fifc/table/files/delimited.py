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
from fifc.table.files.layout import HEAD_ROWS, NUMBER, Layout, Record, as_series, find_layout
from fifc.table.files.streams import Source
from fifc.table.schema import Column
from fifc.table.table import Part, Table

_SEPARATORS = "\t;|,"
# This matches a line of numbers between spaces, but not "1 234", which is one number.
_SPACED_NUMBERS = re.compile(
    r"(?!\d{1,3}(?: \d{3})+\s*$) *(?:[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?\s+){2,}$"
)
_BLOCK = 4_000_000
_BLOCK_PER_COLUMN = 6_000
_HEAD = 1_000_000


@dataclass(frozen=True)
class Dialect:
    """In a `padded` file, spaces follow each separator."""

    separator: str
    padded: bool

    def records(self, lines: Iterable[str], first: int, count: int, title: str) -> list[Record]:
        """The records that start in the first `count` lines. An empty one marks the next line."""
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))
        last, records = "", []
        watched = (last := line for line in lines)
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
        if self.padded or not self.separator.isascii():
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
    if _has_row_names(layout, records, dialect, head[-1]):
        layout = replace(layout, header=("", *layout.header))
        layout.notes.append("The header is one name short, so the first column holds row names.")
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


def _has_row_names(layout: Layout, head: Sequence[Record], dialect: Dialect, line: str) -> bool:
    """R writes them with no heading. Beside commas, only its quotes rule out a decimal comma."""
    rows = [row for start, row in head if start >= layout.first_line and row]
    return (
        (dialect.separator != "," or line.startswith('"'))
        and all(len(row) == len(layout.header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _guess_dialect(head: Sequence[str], given: str | None) -> Dialect:
    """The separator is the one that splits most lines, and splits them most alike."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in head if line.strip()]

    def merit(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return counts.total() + max(counts.values(), default=0)

    separator = {"\\t": "\t", "tab": "\t"}.get(given or "", given) or max(_SEPARATORS, key=merit)
    if not given and merit(separator) <= len(lines) // 2:
        spaced_numbers = sum(bool(_SPACED_NUMBERS.match(line)) for line in lines)
        separator = " " if 2 * spaced_numbers > len(lines) or _are_spaced(head) else ","
    require(
        len(separator) == 1 and separator not in '"\r\n',
        f"the separator must be one character, such as ; or \\t, not {separator!r}",
    )
    split = [line for line in head if separator in line]
    spaced = sum(line.count(separator + " ") >= line.count(separator) for line in split)
    # Padding matters only before a quote. Other spaces stay in the cells, as the user wrote them.
    padded = 2 * spaced > len(split) and any(separator + ' "' in line for line in split)
    return Dialect(separator, padded or separator == " ")


def _are_spaced(head: Sequence[str]) -> bool:
    """Whether spaces split every line into the same three or more cells, many of them numbers."""
    rows = [re.findall(r'"[^"]*"|\S+', line) for line in head if line.strip() and line[0] != "#"]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row)
    return len(set(map(len, rows))) == 1 and len(rows[0]) > 2 and 3 * numbers >= sum(map(len, rows))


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
    layout.note_empty_rows(empty)


def _split_plain(block: str, dialect: Dialect, layout: Layout) -> list[pl.Series]:
    """The block's columns, or none if it needs the csv module, as for a long row or a header."""
    width = len(layout.header)
    has_blank_rows = layout.keeps_empty_rows and (width > 1 or '""' in block)
    if not has_blank_rows and dialect.is_plain(block):
        with suppress(pl.exceptions.PolarsError):
            columns = list(dialect.columns(block, width))
            return [] if (columns[-1] == layout.header[-1]).any() else columns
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
