"""A sheet of an xlsx workbook, with each cell as the spreadsheet shows it."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from fifc.errors import require
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.files.footer import without_footer
from fifc.table.files.layout import HEAD_ROWS, Record, find_layout
from fifc.table.files.streams import Source
from fifc.table.parse.cells import Percent, objects
from fifc.table.parse.values import UNSTORED
from fifc.table.table import Part, Table, batch_rows

# When it streams a sheet, openpyxl tells neither of merged cells nor of formulas without a result.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNSTORED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_COVER_ROWS = 30
_PERCENT_FORMAT = re.compile(r"[0#?] ?%")


def open_workbook(source: Source, reading: Reading, expected: Sequence[Column]) -> Table:
    choices: list[str] = []
    repairs: list[_Repairs] = []

    def records(first: int) -> Iterator[Record]:
        with source.binary() as file, source.parsing("a workbook"):
            with warnings.catch_warnings(action="ignore"):  # openpyxl warns of unknown styles
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {each.title: each for each in book.worksheets}
            shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
            tables = (name for name in shown if len(shown) == 1 or not _is_cover(sheets[name]))
            chosen = reading.sheet or next(tables, shown[0])
            require(chosen in sheets, f"{source.title} has no sheet {chosen!r}, only {[*sheets]}")
            choices[:] = [] if reading.sheet else [chosen, *(n for n in shown if n != chosen)]
            sheets[chosen].reset_dimensions()  # some programs write wrong ones
            repairs[:] = repairs or [_Repairs(sheets[chosen])]
            yield from islice(repairs[0].records(sheets[chosen]), first - 1, None)

    head = list(islice(records((reading.skip or 0) + 1), HEAD_ROWS))
    layout = find_layout(head, source.title, reading, expected)
    if len(choices) > 1:
        layout.notes.append(f"Read the sheet {choices[0]!r}; --sheet picks one of {choices[1:]}.")

    def read() -> Iterator[Part]:
        remaining, empty = records(layout.first_line), 0
        while some := list(islice(remaining, batch_rows(len(layout.header)))):
            yield (part := layout.fit(some, objects))
            empty += len(some) - len(part.lines)
        layout.note_passed_rows(empty)

    table = Table(layout.header, read, reading, source.title, is_file=True, notes=layout.notes)
    return without_footer(table, expected)


def _is_cover(sheet: Any) -> bool:
    """Whether a sheet is a few lines of text, as a title page or a list of notes is."""
    sheet.reset_dimensions()
    rows = list(islice(sheet.values, _COVER_ROWS))
    with_numbers = sum(any(type(cell) in (int, float) for cell in row) for row in rows)
    return len(rows) < _COVER_ROWS and 4 * with_numbers <= len(rows)


class _Repairs:
    """For each row, the columns that continue a merged cell or hold a formula with no result."""

    def __init__(self, sheet: Any) -> None:
        self._merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._unstored: dict[int, set[int]] = defaultdict(set)
        with sheet._get_source() as file:
            overlap = b""
            while block := file.read(4_000_000):
                for area in _MERGED.findall(block := overlap + block):
                    column, top, _, bottom = range_boundaries(area.decode())
                    self._merged[top].append((column - 1, bottom))
                for cell in _UNSTORED.findall(block) if b"<f" in block else ():
                    row, column = coordinate_to_tuple(cell.decode())
                    self._unstored[row].add(column - 1)
                overlap = block[-10_000:]

    def records(self, sheet: Any) -> Iterator[Record]:
        filling: dict[int, tuple[int, Any]] = {}  # a column's last merged row, and its value
        for line, cells in enumerate(sheet.rows, 1):
            row = dict(enumerate(map(_shown, cells)))
            row |= dict.fromkeys(self._unstored.get(line, ()), UNSTORED)
            row |= {column: value for column, (bottom, value) in filling.items() if line <= bottom}
            for column, bottom in self._merged.get(line, ()):
                filling[column] = bottom, row.get(column)
            yield line, [row.get(column) for column in range(max(row, default=-1) + 1)]


def _shown(cell: Any) -> Any:
    is_number = type(cell.value) in (int, float)
    return Percent(cell.value) if is_number and _is_percent(cell.number_format) else cell.value


@cache
def _is_percent(number_format: str) -> bool:
    return bool(_PERCENT_FORMAT.search(number_format))
