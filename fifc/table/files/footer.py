"""Find what people and programs put below a table: totals, averages and remarks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fifc.arrays import Floats
from fifc.table.files.layout import DATE, NUMBER, RULE
from fifc.table.parse.cells import Cells, as_texts, objects, take
from fifc.table.parse.values import UNSTORED, read_floats
from fifc.table.schema import Column
from fifc.table.table import Part, Table
from fifc.wording import counted, shortened

# A footer is looked for in this many last rows, and compared with as many first rows.
_ROWS = 40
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
    """The table without its footer, which a note then names."""
    known = [column for column in expected if column.kind == "category"]

    @cache
    def sums(end: int, decimal: str) -> Floats:
        """Of each column, over the rows above the line `end`."""
        column = Column("", decimal="," if decimal == "," else ".")
        totals = np.zeros(len(table.header))
        for part in table.read():
            for index, cells in enumerate(part.columns if len(part.lines) else ()):
                totals[index] += np.nansum(read_floats(cells, column)[0][part.lines < end])
        return totals

    def is_footer(line: int, row: Row, above: list[Row], is_apart: bool) -> bool:
        words = [(at, cell) for at, cell in enumerate(row) if cell and not _is_number(cell)]
        if any(cell == other[at] for at, cell in words for other in above) or any(
            column.key(cell) in column.code_of for column in known for _, cell in words
        ):
            return False
        if len(words) == 1 and _SUMMARY.fullmatch(words[0][1]):
            return True
        if _is_remark(row, above, is_apart):
            return True
        return _may_be_sums(row, above) and any(
            _are_sums(row, above, sums(line, decimal), decimal) for decimal in ".,"
        )

    def trimmed(part: Part, head: dict[int, Row]) -> Part:
        columns, count = list(part.columns), len(part.lines)
        tail = _rows(columns, part, range(max(count - _ROWS, 0), count))
        lines, rows = list(tail), head | tail
        gaps = [i for i in range(1, len(lines)) if lines[i] > lines[i - 1] + 1]
        end = len(lines)
        while end and (above := [row for line, row in rows.items() if line < lines[end - 1]]):
            is_apart = 0 < len(gaps) <= 3 and gaps[0] < end
            if not is_footer(lines[end - 1], tail[lines[end - 1]], above, is_apart):
                break
            end -= 1
        if not (cut := len(lines) - end):
            return Part(columns, part.lines, part.flaws)
        note = (
            f"Passed over {counted(cut, 'row')} of totals or remarks from {table.unit} "
            f"{lines[end]} ({shortened(' '.join(filter(None, tail[lines[end]])), 40)!r}); "
            "--no-footer reads them as data."
        )
        if note not in table.notes:
            table.notes.append(note)
        kept = np.arange(count - cut)
        return Part([take(cells, kept) for cells in columns], part.lines[kept], part.flaws)

    def read() -> Iterator[Part]:
        parts = (part for part in table.read() if len(part.lines))
        if first := next(parts, None):
            last = first._replace(columns=(columns := list(first.columns)))
            head = _rows(columns, last, range(min(len(last.lines), _ROWS)))
            for part in parts:
                yield last
                last = part
            yield trimmed(last, head)

    return table if table.reading.footer is False else replace(table, read=read)


def _rows(columns: Sequence[Cells], part: Part, indices: range) -> dict[int, Row]:
    texts = (as_texts(take(cells, np.array(indices))).tolist() for cells in columns)
    rows = ([(cell or "").strip() for cell in row] for row in zip(*texts, strict=True))
    return dict(zip(part.lines[indices].tolist(), rows, strict=True))


def _is_number(cell: str) -> bool:
    return cell == UNSTORED or bool(NUMBER.fullmatch(cell))


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def _is_remark(row: Row, above: list[Row], is_apart: bool) -> bool:
    """A remark has no values in a table that has some, and starts or stands like a remark."""
    has_values = [any(map(_is_value, other)) for other in above]
    if any(map(_is_value, row)) or not any(row):
        return False
    if _REMARK.match(row[0]) or (row[0].startswith("+") and RULE.fullmatch(row[0])):
        return 2 * sum(bool(_REMARK.match(other[0])) for other in above) < len(above)
    is_sentence = len(row) > 1 and not any(row[1:]) and len(row[0].split()) > 2
    return 2 * sum(has_values) > len(above) and (
        is_apart or (is_sentence and _is_value(above[0][0]))
    )


def _has_gap(row: Row, above: list[Row]) -> bool:
    """Whether the row leaves a cell empty that all the rows above it fill."""
    return any(not cell and all(other[at] for other in above) for at, cell in enumerate(row))


def _numbers(row: Row, decimal: str) -> Floats:
    return read_floats(objects(row), Column("", decimal="," if decimal == "," else "."))[0]


def _may_be_sums(row: Row, above: list[Row]) -> bool:
    """Adding up the columns takes a pass over the file, so most last rows are ruled out first."""
    if len(above) < 2 or _has_gap(row, above):
        return len(above) >= 2
    for decimal in ".,":
        last, before = (np.abs(_numbers(each, decimal)) for each in (row, above[-1]))
        if 2 * (last > 1.5 * before).sum() > np.isfinite(last).sum():
            return True
    return False


def _are_sums(row: Row, above: list[Row], sums: Floats, decimal: str) -> bool:
    """Most of the numbers must match, and in so many digits that chance is ruled out."""
    numbers = _numbers(row, decimal)
    places = np.array([len(re.sub(r"\D", "", cell.partition(decimal)[2])) for cell in row])
    slack = np.where(places, np.minimum(5 * 0.1**places, 1e-3 * np.abs(sums)), 0.5)
    matches = np.abs(numbers - sums) <= np.maximum(slack, 1e-9 * np.abs(sums))
    digits = sum(len(re.sub(r"\D", "", row[at]).strip("0")) for at in np.flatnonzero(matches))
    is_sure = digits >= (2 if _has_gap(row, above) else 5)
    return is_sure and bool(2 * matches.sum() >= np.isfinite(numbers).sum())
