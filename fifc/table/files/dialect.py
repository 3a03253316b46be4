"""How lines split into cells. The csv module decides that, and polars splits plain blocks fast."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from fifc import limits
from fifc.errors import FifcError, require
from fifc.table.files.layout import (
    NUMBER,
    Record,
)

_SEPARATORS = "\t;|,"
_RARE_SEPARATORS = "\x01\x1f~^"  # These count only if they split every line alike.
# This matches a line of numbers between spaces, but not "1 234", which is one number.
_SPACED_NUMBERS = re.compile(
    r"(?!\d{1,3}(?: \d{3})+\s*$) *(?:[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?\s+){2,}$"
)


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
        if '"' not in block:
            return "\r" not in block or not pl.Series([block]).str.contains(r"\r(?:[^\n]|$)")[0]
        mark = rf"\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{mark}]*)'
        return bool(pl.Series([block]).str.contains(rf"^(?:{cell}(?:{mark}|\r?\n))*{cell}$")[0])


def guess_dialect(head: Sequence[str], given: str | None) -> Dialect:
    separator = {"\\t": "\t", "tab": "\t"}.get(given or "", given) or _guess_separator(head)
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


def _guess_separator(head: Sequence[str]) -> str:
    """The separator is the one that splits most lines, and splits them most alike."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in head if line.strip()]

    def merit(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return counts.total() + max(counts.values(), default=0)

    usable = [*_SEPARATORS, *(each for each in _RARE_SEPARATORS if merit(each) == 2 * len(lines))]
    separator = max(usable, key=merit)
    if merit(separator) <= len(lines) // 2:
        spaced_numbers = sum(bool(_SPACED_NUMBERS.match(line)) for line in lines)
        return " " if 2 * spaced_numbers > len(lines) or _spaced_width(head) > 2 else ","
    if separator == "\t":  # Tabs may only line up cells that any run of blanks separates.
        cells, width = [line.count("\t") + 1 for line in lines], _spaced_width(head)
        is_even = all(len(line.split()) == width for line in lines)
        if (is_even and min(cells) == width < max(cells)) or width > 2 * max(cells):
            return " "
    return separator


def _spaced_width(head: Sequence[str]) -> int:
    """Into how many cells blanks split the first line and most others, if many are numbers."""
    rows = [re.findall(r'"[^"]*"|\S+', line) for line in head if line.strip() and line[0] != "#"]
    ((width, count),) = Counter(map(len, rows or [[]])).most_common(1)
    numbers = sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row)
    is_even = rows and len(rows[0]) == width and 5 * count >= 4 * len(rows)
    return width if is_even and 3 * numbers >= width * len(rows) else 0
