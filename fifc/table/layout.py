"""Find the table in a sheet of cells: below any title, with or without a header."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high, median_low
from typing import Any

import numpy as np

from fifc.errors import require
from fifc.options import Reading
from fifc.table.cells import Cells, spell
from fifc.table.schema import Column, fold
from fifc.table.table import Part, names_by_position
from fifc.table.values import means_blank

# Rows that a guess about the layout looks at.
HEAD_ROWS = 200
# A row's first line in its file, and its cells.
Record = tuple[int, Sequence[Any]]

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?\s*")


@dataclass(frozen=True)
class Layout:
    """Data starts at `first_line`. Empty rows are padding, unless the table has no others."""

    header: tuple[str, ...]
    first_line: int
    keeps_empty_rows: bool
    notes: list[str]

    def fit(self, records: Iterable[Record], column: Callable[[Sequence[Any]], Cells]) -> Part:
        """Short rows are filled up with blanks. A row that is too long is flawed."""
        width, rows, flaws = len(self.header), {}, {}
        for line, row in records:
            if len(row) > width and not all(map(_is_empty, row[width:])):
                flaws[line] = (
                    f"the row has {len(row)} cells, but the table has {width} columns; "
                    "quote cells that hold the separator, or check --separator and --skip"
                )
            if not all(map(_is_empty, row)) or (row and self.keeps_empty_rows):
                rows[line] = row if len(row) == width else [*row, *[None] * width][:width]
        columns = map(column, zip(*rows.values(), strict=True))
        return Part(columns, np.array(list(rows), dtype=np.int64), flaws)

    def note_empty_rows(self, count: int) -> None:
        note = f"Passed over {count:,} empty row{'s' * (count > 1)}."
        if count and note not in self.notes:
            self.notes.append(note)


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
        top = 0 if reading.skip is not None else _first_full_row(rows)
    if has_header is None:
        has_header = not _is_data(rows[top], rows[top + 1 :])
    if not has_header:  # short rows of data are no title, but the row above may be a short header
        while top and _NUMBER.fullmatch(rows[top - 1][0]):
            top -= 1
        is_short_header = top and 2 * _filled(rows[top - 1]) >= _filled(rows[top])
        if is_short_header and reading.header is None and filled[top - 1][0] == filled[top][0] - 1:
            top, has_header = top - 1, True

    line, notes = filled[top][0], []
    if top:
        notes.append(f"The table starts at line {line}; --skip overrides that.")
    if has_header:
        header = tuple(rows[top])
        line = min((start for start, _ in head if start > line), default=2**62)
    else:
        header = names_by_position(max(map(_reach, rows[top:])), expected, exact=False)
        notes.append(f"Line {line} is data, so columns go by position; --header overrides that.")
    return Layout(header, line, len(header) == 1 or filled[-1][0] < line, notes)


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _filled(row: Sequence[str]) -> int:
    return sum(not _is_empty(cell) for cell in row)


def _reach(row: Sequence[str]) -> int:
    return max(index for index, cell in enumerate(row, 1) if not _is_empty(cell))


def _most_like(rows: Sequence[Sequence[str]], expected: Sequence[Column]) -> int | None:
    """The first row that holds most of the names that the model knows."""
    names = {fold(column.name) for column in expected}
    for index, row in enumerate(rows if names else ()):
        if 2 * len(names.intersection(map(fold, row))) > len(names):
            return index
    return None


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """Titles, export details and rows of group names fill less than the table's own rows do."""
    later = rows[len(rows) // 2 :][:20]
    reach, filled = median_low(map(_reach, later)), median_high(map(_filled, later))
    full = (i for i, row in enumerate(rows) if _reach(row) >= reach and 2 * _filled(row) > filled)
    return next(full, 0)


def _is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is like those below it: a number wherever they hold numbers."""
    over_numbers, recurs = [], []
    for index, cell in enumerate(first):
        cells = [row[index] for row in below[:50] if index < len(row)]
        cells = [each for each in cells if not means_blank(each, Column(""))]
        if 2 * sum(bool(_NUMBER.fullmatch(each)) for each in cells) > len(cells) or not below:
            over_numbers += [cell] * (not means_blank(cell, Column("")))
        elif cells:
            recurs.append(cell in cells)
    if not over_numbers:
        return len(recurs) > 1 and all(recurs)
    return all(map(_NUMBER.fullmatch, over_numbers)) and not _are_headings(over_numbers)


def _are_headings(numbers: Sequence[str]) -> bool:
    """Columns called 0, 1, 2 or 2021, 2022."""
    whole = [int(each) for each in numbers if re.fullmatch(r"\s*[0-9]{1,4}\s*", each)]
    counts_up = len(whole) == len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(whole))
    return counts_up and (whole[0] == 0 or 1900 <= whole[0] <= 2100)
