"""Find the subtotals that reports put between the rows of a table."""

from collections.abc import Iterator, Sequence

import numpy as np

from fifc.arrays import Ints
from fifc.table.column import Column
from fifc.table.files.layout import NUMBER
from fifc.table.parse.cells import Cells, as_strings, take
from fifc.table.table import Part, Table
from fifc.wording import counted

_SUBTOTAL = r"(?i)sub-?total|zwischensumme|sous-total|小[計计]"
_TOTAL = rf"{_SUBTOTAL}|(?-u:\b)(?:total[es]?|totaal|summe|ergebnis)(?-u:\b)"
# A report names a subtotal in one of its first columns.
_LEADING_COLUMNS = 3


class Subtotals:
    """A subtotal has one text. That says "Subtotal", or says "Total" where other rows have more."""

    def __init__(self, table: Table, categories: Sequence[Column]) -> None:
        self._table, self._categories = table, categories
        self._text_columns: set[int] = set()
        self._found: dict[int, Ints] = {}  # by a part's first line, so later passes need not look

    def other_rows(self) -> Iterator[Part]:
        for part in self._table.read():
            yield self._without(part) if len(part.lines) else part
        if lines := [line for found in self._found.values() for line in found]:
            note = (
                f"Passed over {counted(len(lines), 'subtotal')}, from {self._table.unit} "
                f"{lines[0]} on; --no-footer reads them as data."
            )
            self._table.notes.extend({note} - {*self._table.notes})

    def _without(self, part: Part) -> Part:
        if (start := int(part.lines[0])) not in self._found:
            columns = list(part.columns)
            self._found[start] = part.lines[self._indices(columns)]
            part = part._replace(columns=columns)
        if not len(self._found[start]):
            return part
        kept = np.flatnonzero(~np.isin(part.lines, self._found[start]))
        return Part((take(cells, kept) for cells in part.columns), part.lines[kept], part.flaws)

    def _indices(self, columns: list[Cells]) -> list[int]:
        if not self._found:
            first = (as_strings(cells[:1])[0] or "" for cells in columns)
            self._text_columns = {
                at for at, cell in enumerate(first) if cell.strip() and not NUMBER.fullmatch(cell)
            }
        found = []
        for at, names in enumerate(map(as_strings, columns[:_LEADING_COLUMNS])):
            others = self._text_columns - {at}
            pattern = _TOTAL if others else _SUBTOTAL
            # One search through a long text is far quicker than many through short ones.
            if not names.str.join("\n").str.contains(pattern).any():
                continue
            rows = names.str.contains(pattern).arg_true().to_numpy()
            for other in others:
                texts = as_strings(take(columns[other], rows)).fill_null("")
                rows = rows[(texts.str.strip_chars() == "").to_numpy()]
            found += [row for row in rows.tolist() if not self._is_category(names[row])]
        return sorted(set(found))

    def _is_category(self, text: str) -> bool:
        return any(each.key(text) in each.code_of for each in self._categories)
