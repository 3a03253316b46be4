"""Find the table in a sheet of cells: below any title, with or without a header."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from statistics import median_high, median_low
from typing import Any

import numpy as np
import polars as pl

from fifc.errors import require
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.parse.cells import Cells, spell
from fifc.table.parse.values import means_blank
from fifc.table.table import Part, names_by_position
from fifc.table.unicode import normalise
from fifc.wording import counted

# The layout is guessed from this many rows.
HEAD_ROWS = 200
# A record is the number of a row's first line, and the row's cells.
Record = tuple[int, Sequence[Any]]

NUMBER = re.compile(r"\s*[-+(]?[$€£¥]?-?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)? ?[%$€£¥)]?\s*")
_DATE = re.compile(r"\s*\d+[-/.]\d+[-/.]\d+.*")
RULE = re.compile(r"(?=.*(?:--|==))[-=+:| ]*")
_UNIT = re.compile(
    r"(?i)\s*(?:[(\[].*[)\]]|[°º].{1,2}|deg.?[cf]|[%$€£]|[^\d\s/]{1,4}/[^\d\s/]{1,4}[23]?|[kmµ]?"
    r"(?:[gmsvaw]|pa|wh|hz|bar)|hpa|rpm|pp[mb]|volts|usd|eur|float\d*|double|int(?:eger|\d*)"
    r"|number|numeric|continuous|\d+n)\s*"
)
_ANY_COLUMN = Column("")


@dataclass(frozen=True)
class Layout:
    """Data starts at `first_line`. Empty rows are padding, unless the table has no others."""

    header: tuple[str, ...]
    first_line: int
    keeps_empty_rows: bool
    notes: list[str]
    repeats: set[int] = field(default_factory=set)  # the lines that repeat the header

    def fit(self, records: Iterable[Record], column: Callable[[Sequence[Any]], Cells]) -> Part:
        """Short rows are filled up with blanks. A row that is too long is flawed.

        The header comes again wherever files were joined end to end, and is passed over there.
        """
        width, rows, flaws = len(self.header), {}, {}
        for line, row in records:
            if width > 1 and self._is_header(row):
                self.repeats.add(line)
                continue
            if len(row) > width and not all(map(_is_empty, row[width:])):
                flaws[line] = (
                    f"the row has {len(row)} cells, but the table has {width} columns; "
                    "quote cells that hold the separator, or check --separator and --skip"
                )
            if not all(map(_is_empty, row)) or (row and self.keeps_empty_rows):
                rows[line] = row if len(row) == width else [*row, *[None] * width][:width]
        columns = map(column, zip(*rows.values(), strict=True))
        return Part(columns, np.array(list(rows), dtype=np.int64), flaws)

    def _is_header(self, row: Sequence[Any]) -> bool:
        """A header of numbers alone cannot be told from a row that happens to equal it."""
        first, *others = self.header
        is_same = list(row[1:]) == others and (row[0] or "") in (first, f"\ufeff{first}")
        return is_same and not all(map(is_value, filter(None, self.header)))

    def note_passed_rows(self, count: int) -> None:
        counts = {"empty row": count - len(self.repeats), "repeated header": len(self.repeats)}
        notes = (f"Passed over {counted(rows, noun)}." for noun, rows in counts.items() if rows)
        self.notes.extend([note for note in notes if note not in self.notes])


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def as_series(cells: Sequence[Any]) -> Cells:
    return pl.Series(cells, dtype=pl.String)


def find_layout(
    head: Sequence[Record], title: str, reading: Reading, expected: Sequence[Column]
) -> Layout:
    written = [(line, [spell(cell) or "" for cell in row]) for line, row in head]
    filled = [(line, row) for line, row in written if _filled(row)]
    require(filled, f"{title} is empty")
    rows = [row for _, row in filled]
    top = _most_like(rows, expected) if reading.header is not False else None
    has_header = top is not None or reading.header
    if top is None:
        top = 0 if reading.skip is not None else _below_titles(filled)
    if has_header is None:
        has_header = not _is_data(rows[top], rows[top + 1 :])
    if not has_header:  # short rows of data are no title, but the row above may be a short header
        while top and NUMBER.fullmatch(rows[top - 1][0]) and _is_data(rows[top - 1], rows[top:]):
            top -= 1
        is_short_header = top and 2 * _filled(rows[top - 1]) >= _filled(rows[top])
        if is_short_header and reading.header is None and filled[top - 1][0] == filled[top][0] - 1:
            top, has_header = top - 1, True

    line, notes = filled[top][0], []
    if top:
        notes.append(f"The table starts at line {line}; --skip overrides that.")
    if has_header:
        header = tuple(rows[top])
        for line, _ in filled[top + 1 : top + 1 + _subheadings(rows[top + 1 :])]:
            notes.append(f"Passed over line {line}, which continues the header.")
        line = min((start for start, _ in head if start > line), default=2**62)
    else:
        header = names_by_position(max(map(_width, rows[top:])), expected, exact=False)
        notes.append(f"Line {line} is data, so columns go by position; --header overrides that.")
    return Layout(header, line, len(header) == 1 or filled[-1][0] < line, notes)


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _filled(row: Sequence[str]) -> int:
    return sum(not _is_empty(cell) for cell in row)


def _width(row: Sequence[str]) -> int:
    return max(index for index, cell in enumerate(row, 1) if not _is_empty(cell))


def _most_like(rows: Sequence[Sequence[str]], expected: Sequence[Column]) -> int | None:
    """The first row that holds most of the names that the model knows."""
    names = {normalise(column.name) for column in expected}
    for index, row in enumerate(rows if names else ()):
        if 2 * len(names.intersection(map(normalise, row))) > len(names):
            return index
    return None


def _below_titles(filled: Sequence[tuple[int, Sequence[str]]]) -> int:
    """The index of the table's first row. Titles above it fill fewer cells than its rows do.

    A title with many commas is known by a #, a number or a gap, and by a real header below it.
    """
    lines, rows = zip(*filled, strict=True)
    later = rows[len(rows) // 2 :][:20]
    width, count = median_low(map(_width, later)), median_high(map(_filled, later))
    full = [i for i, row in enumerate(rows) if _width(row) >= width and 2 * _filled(row) > count]
    for top, below in pairwise(full):
        is_apart = rows[top][0].startswith("#") or lines[top + 1] > lines[top] + 1
        names = _over(NUMBER, rows[below], rows[below + 1 :]) if rows[below + 1 :] else []
        is_apart |= len(names) > 2 and any(map(NUMBER.fullmatch, rows[top]))
        are_units = rows[below][0].startswith("#") and any(map(_UNIT.fullmatch, names))
        if not (is_apart and names) or any(map(NUMBER.fullmatch, names)) or are_units:
            return top
    return full[-1] if full else 0


def _column(rows: Sequence[Sequence[str]], index: int) -> list[str]:
    cells = (row[index] for row in rows[:50] if index < len(row))
    return [cell for cell in cells if not means_blank(cell, _ANY_COLUMN)]


def _over(kind: re.Pattern[str], first: Sequence[str], below: Sequence[Sequence[str]]) -> list[str]:
    """The cells of the `first` row, but for blanks, that stand over a column of this kind."""
    found = []
    for index in range(len(first)):
        cells = _column(below, index)
        if not below or 2 * sum(bool(kind.fullmatch(cell)) for cell in cells) > len(cells):
            found += _column([first], index)
    return found


def _is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is like those below it: numbers over numbers, dates over dates, or repeats."""
    numbers, dates = _over(NUMBER, first, below), _over(_DATE, first, below)
    if numbers or dates:
        fits = all(map(NUMBER.fullmatch, numbers)) and all(map(is_value, dates))
        return fits and not _are_headings(numbers, has_words=len(numbers) < len(first))
    return len(first) > 1 and all(cell in _column(below, at) for at, cell in enumerate(first))


def _subheadings(rows: Sequence[Sequence[str]]) -> int:
    """How many rows under the header hold dashes, units or other words, where numbers follow."""
    if len(rows) > 1 and _is_rule(rows[0]) and not _is_rule(rows[1]):
        return 1
    count = len(list(takewhile(lambda row: not any(map(is_value, row)), rows[:4])))
    if not count or count > 3 or len(below := rows[count:]) < 2:
        return 0
    words = _over(NUMBER, rows[0], below)
    are_new = len(below) > 4 and not any(word in row for word in words for row in below)
    return count if any(map(_UNIT.fullmatch, words)) or (len(words) > 1 and are_new) else 0


def _is_rule(row: Sequence[str]) -> bool:
    return all(RULE.fullmatch(cell) for cell in row if cell.strip())


def _are_headings(cells: Sequence[str], *, has_words: bool) -> bool:
    """Whether these numbers name columns: 0, 1, 2, years in order, or the steps of a scale."""
    cells = [cell.strip() for cell in cells]
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", cell) for cell in cells):
        return False
    steps = np.diff(np.array(cells, dtype=float))
    if not (steps.min() > 0 or steps.max() < 0):
        return False
    if all(re.fullmatch(r"(?:19|20)\d\d", cell) for cell in cells):
        return bool(len(steps) > 1 or abs(steps[0]) == 1)
    is_scale = has_words and len(steps) > 3 and np.allclose(steps, steps[0])
    return is_scale or cells == [str(number) for number in range(len(cells))]
