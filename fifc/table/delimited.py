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
from fifc.table.layout import HEAD_ROWS, Layout, Record, find_layout
from fifc.table.schema import Column
from fifc.table.streams import Source
from fifc.table.table import Part, Table

_SEPARATORS = "\t;|,"
_BLOCK = 4_000_000
_BLOCK_PER_COLUMN = 6_000
_HEAD = 1_000_000


@dataclass(frozen=True)
class Dialect:
    """In a `padded` file, spaces follow each separator."""

    separator: str
    padded: bool

    def records(self, lines: Iterable[str], first: int, count: int, title: str) -> list[Record]:
        """The records that start in the first `count` of `lines`, then an empty one at the next."""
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
        require("\0" not in "".join(head[:1]), f"{source.title} is not a table that fifc can read")
        dialect = _guess_dialect(head, reading.separator)
        records = dialect.records(chain(head, lines), skip + 1, len(head), source.title)
    layout = find_layout(records, source.title, reading, expected)
    if not source.encoding.startswith("utf") and not reading.encoding:
        layout.notes.append(f"Read the text as {source.encoding}; --encoding overrides that.")
    reading = replace(reading, separator=dialect.separator)
    return Table(
        layout.header,
        lambda: _read(source, dialect, layout),
        reading,
        source.title,
        "line",
        notes=layout.notes,
    )


def _guess_dialect(head: Sequence[str], given: str | None) -> Dialect:
    """The separator is the one that splits most lines, and splits them most alike."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in head if line.strip()]

    def merit(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return counts.total() + max(counts.values(), default=0)

    separator = {"\\t": "\t", "tab": "\t"}.get(given or "", given) or max(_SEPARATORS, key=merit)
    if not given and merit(separator) <= len(lines) // 2:
        separator = ","
    require(
        len(separator) == 1 and separator not in '"\r\n',
        f"the separator must be one character, such as ; or \\t, not {separator!r}",
    )
    split = [line for line in head if separator in line]
    spaced = sum(line.count(separator + " ") >= line.count(separator) for line in split)
    # Only quotes need it: elsewhere the spaces can stay in the cells, as the user wrote them.
    padded = 2 * spaced > len(split) and any(separator + ' "' in line for line in split)
    return Dialect(separator, padded or separator == " ")


def _read(source: Source, dialect: Dialect, layout: Layout) -> Iterator[Part]:
    width, first, empty = len(layout.header), layout.first_line, 0
    with source.text() as text:
        rest = iter(lambda: source.line(text), "")
        for _ in islice(rest, first - 1):
            pass
        for block in source.blocks(text, max(_BLOCK, width * _BLOCK_PER_COLUMN)):
            frame = _split_plain(block, dialect, layout)
            if frame is not None:
                kept = _filled_rows(frame)
                empty += len(frame) - len(kept)
                columns = (frame if len(kept) == len(frame) else frame[kept]).get_columns()
                yield Part(columns, first + kept, {})
                first += len(frame)
                continue
            lines, flaws = list(io.StringIO(block, newline="")), dict[int, str]()
            *records, (first, _) = dialect.records(
                chain(lines, rest), first, len(lines), source.title
            )
            fitted = list(layout.fit(records, flaws))
            empty += len(records) - len(fitted)
            cells = zip(*(row for _, row in fitted), strict=True)
            columns = [pl.Series(column, dtype=pl.String) for column in cells]
            yield Part(columns, np.array([line for line, _ in fitted], dtype=np.int64), flaws)
    layout.note_empty_rows(empty)


def _split_plain(block: str, dialect: Dialect, layout: Layout) -> pl.DataFrame | None:
    """None if the block needs a closer look, as when a row is too long."""
    if not dialect.is_plain(block) or (layout.keeps_empty_rows and len(layout.header) > 1):
        return None
    if layout.keeps_empty_rows and '""' in block:
        return None
    header = dialect.separator.join(f"c{index}" for index in range(len(layout.header)))
    with suppress(pl.exceptions.PolarsError):
        return pl.read_csv(
            f"{header}\n{block}".encode(),
            separator=dialect.separator,
            infer_schema=False,
            truncate_ragged_lines=False,
        )
    return None


def _filled_rows(frame: pl.DataFrame) -> Ints:
    """Most rows are settled by their first cell."""
    empty = np.arange(len(frame))
    for column in frame:
        cells = column if len(empty) == len(frame) else column.gather(empty)
        empty = empty[(cells.str.strip_chars() == "").fill_null(True).to_numpy()]
        if not len(empty):
            break
    return np.delete(np.arange(len(frame)), empty)
