"""Find what people and programs put below a table: totals, averages and remarks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.table.column import Column, Mark
from fifc.table.files.layout import NUMBER, RULE, is_value
from fifc.table.files.subtotals import Subtotals
from fifc.table.parse.cells import Cells, objects, spell
from fifc.table.parse.values import UNSTORED, read_floats
from fifc.table.table import Part, Table
from fifc.wording import counted, shortened

# A footer is looked for in this many last rows or cells, and compared with as many first ones.
_ROWS, _CELLS = 100, 20_000
_MARKS: tuple[Mark, ...] = (".", ",")
_SUMMARY = re.compile(
    r"(?i)\W*(?:(?:grand|sub|overall)[- ]?)?(?:total[est]?|totaal|totaux|sum(?:m?[ae])?|somm[ae]"
    r"|soma|(?:ins)?gesamt(?:summe|ergebnis)?|razem|toplam|yhteensä|итого|всего|[合総总小][計计]"
    r"|합계|average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|平均|min(?:imum)?"
    r"|max(?:imum)?|count|std ?(?:dev)?)(?: (?:g[eé]n[eé]ral|geral|all|rows|amount))?\W*"
)
_REMARK = re.compile(
    r"(?i)\s*(?:```|# |\*+ ?[a-z]|©|\x1a|\\\.$|(?:sources?|notes?|quelle) ?:|\(?\d+ rows?\b"
    r"|end of |(?:generated|exported|printed) (?:on|by|at)\b)"
)

Row = list[str]


def without_footer(table: Table, expected: Sequence[Column]) -> Table:
    """The table without its footer and its subtotals, which notes then name."""
    if table.reading.footer is False:
        return table
    categories = [column for column in expected if column.kind == "category"]
    table = replace(table, read=_Footer(table, categories).parts_above)
    return replace(table, read=Subtotals(table, categories).other_rows)


class _Footer:
    def __init__(self, table: Table, categories: Sequence[Column]) -> None:
        self._table, self._categories = table, categories
        self._length: int | None = None  # in rows, known once a pass has come to the end

    def parts_above(self) -> Iterator[Part]:
        parts = (part for part in self._table.read() if len(part.lines))
        if not (last := next(parts, None)):
            return
        head, count = {}, min(_ROWS, max(_CELLS // len(self._table.header), 8))
        if self._length is None:
            head = _rows(last := last._replace(columns=list(last.columns)), slice(count))
        for part in parts:
            yield last
            last = part
        if self._length is None:
            last = last._replace(columns=list(last.columns))
            self._length = self._measure(head, _rows(last, slice(-count, None)))
        kept = slice(len(last.lines) - self._length)
        yield Part((cells[kept] for cells in last.columns), last.lines[kept], last.flaws)

    def _measure(self, head: dict[int, Row], tail: dict[int, Row]) -> int:
        lines, rows = list(tail), head | tail
        gaps = [at for at in range(1, len(lines)) if lines[at] > lines[at - 1] + 1]
        end = len(lines)
        while end and (above := [row for line, row in rows.items() if line < lines[end - 1]]):
            is_apart = 0 < len(gaps) <= 5 and gaps[0] < end
            data = [row for row in above if any(map(is_value, row))] or above
            if not self._has(lines[end - 1], tail[lines[end - 1]], data, is_apart):
                break
            end -= 1
        if length := len(lines) - end:
            start = shortened(" ".join(filter(None, tail[lines[end]])), 40)
            self._table.notes.append(
                f"Passed over {counted(length, 'row')} of totals or remarks from "
                f"{self._table.unit} {lines[end]} ({start!r}); --no-footer reads them as data."
            )
        return length

    def _has(self, line: int, row: Row, above: list[Row], is_apart: bool) -> bool:
        words = {at: cell for at, cell in enumerate(row) if cell and not _is_number(cell)}
        if any(cell == other[at] for at, cell in words.items() for other in above) or any(
            each.key(cell) in each.code_of for each in self._categories for cell in words.values()
        ):
            return False
        if len(words) == 1 and all(map(_SUMMARY.fullmatch, words.values())):
            return True
        if not any(map(is_value, row)):
            return _is_remark(row, above, is_apart)
        return _may_be_sums(row, above) and any(
            _are_sums(row, above, sums, mark) for mark, sums in self._sums(line).items()
        )

    def _sums(self, end: int) -> dict[Mark, Floats]:
        """Each column's sum over the rows above the line `end`, under either decimal mark."""
        sums = {mark: np.zeros(len(self._table.header)) for mark in _MARKS}
        for part in self._table.read():
            for index, cells in enumerate(part.columns if len(part.lines) else ()):
                for mark in _MARKS:
                    sums[mark][index] += np.nansum(_numbers(cells, mark)[part.lines < end])
        return sums


def _rows(part: Part, which: slice) -> dict[int, Row]:
    rows = zip(*(list(cells[which]) for cells in part.columns), strict=True)
    texts = ([(spell(cell) or "").strip() for cell in row] for row in rows)
    return dict(zip(part.lines[which].tolist(), texts, strict=True))


def _is_number(cell: str) -> bool:
    return cell == UNSTORED or bool(NUMBER.fullmatch(cell))


def _is_remark(row: Row, above: list[Row], is_apart: bool) -> bool:
    """Whether a row with no number or date starts like a remark, or stands where no row would."""
    if _REMARK.match(row[0]):
        return 2 * sum(bool(_REMARK.match(other[0])) for other in above) < len(above)
    is_alone = len(row) > 1 and not any(row[1:])
    is_text = " " in row[0] and (is_value(above[0][0]) or not above[0][0])
    stands_out = is_apart or (is_alone and (is_text or bool(RULE.fullmatch(row[0]))))
    return stands_out and any(row) and any(map(is_value, above[0]))


def _has_gap(row: Row, above: list[Row]) -> bool:
    """Whether the row leaves a cell empty that all the rows above it fill."""
    return any(not cell and all(other[at] for other in above) for at, cell in enumerate(row))


def _numbers(cells: Cells, decimal: Mark) -> Floats:
    return read_floats(cells, Column("", decimal=decimal))[0]


def _may_be_sums(row: Row, above: list[Row]) -> bool:
    """Adding up the columns takes a pass over the file, so most last rows are ruled out first."""
    if len(above) < 2 or _has_gap(row, above):
        return len(above) >= 2
    for decimal in _MARKS:
        last, *before = (np.abs(_numbers(objects(each), decimal)) for each in (row, *above[-5:]))
        if 2 * (last > 1.5 * np.fmax.reduce(before)).sum() > np.isfinite(last).sum():
            return True
    return False


def _are_sums(row: Row, above: list[Row], sums: Floats, decimal: Mark) -> bool:
    """Most of the numbers must match, and in so many digits that chance is ruled out."""
    numbers = _numbers(objects(row), decimal)
    places = np.array([len(re.sub(r"\D", "", cell.partition(decimal)[2])) for cell in row])
    slack = np.where(places, np.minimum(5 * 0.1**places, 1e-3 * np.abs(sums)), 0.5)
    matches = np.abs(numbers - sums) <= np.maximum(slack, 1e-9 * np.abs(sums))
    digits = sum(len(re.sub(r"\D", "", row[at]).strip("0")) for at in np.flatnonzero(matches))
    is_sure = digits >= (2 if _has_gap(row, above) else 5)
    return is_sure and bool(2 * matches.sum() >= np.isfinite(numbers).sum())
