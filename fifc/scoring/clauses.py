"""One test of one column: as an expression, over cells, and in the words of `--where`."""

import re
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.table.column import Column
from fifc.table.expressions.tokens import quote
from fifc.table.expressions.tree import Expression, any_of, apply, column
from fifc.table.schema import Schema
from fifc.wording import spell

_KEYWORDS = "and or not is in between contains startswith endswith like blank null empty missing"


@dataclass(frozen=True)
class Clause:
    """A test of one column of the matrix. `values` are one bound, or numbers or category codes."""

    index: int
    verb: str  # one of >=, <=, in, not in, is blank and is not blank
    values: tuple[float, ...] = ()

    def expression(self, schema: Schema) -> Expression:
        cell = column(schema.columns[self.index].name)
        if self.verb in (">=", "<="):
            return apply(self.verb, cell, self.values[0])
        test = any_of(map(cell.equals, self.values)) if self.values else cell.is_blank()
        return ~test if "not" in self.verb else test

    def holds(self, cells: Floats) -> Bools:
        if self.verb in (">=", "<="):
            return cells >= self.values[0] if self.verb == ">=" else cells <= self.values[0]
        found = np.isin(cells, self.values) if self.values else np.isnan(cells)
        return ~found if "not" in self.verb else found

    def implies(self, other: "Clause") -> bool:
        """Whether it makes another clause needless. No blank passes a bound, or is in a list."""
        if self.index != other.index or self == other:
            return False
        if self.verb == "in":
            return bool(other.holds(np.array(self.values)).all())
        return self.verb in (">=", "<=") and other.verb == "is not blank"

    def text(self, schema: Schema) -> str:
        about = schema.columns[self.index]
        words = [word for value in self.values for word in _spellings(about, value)]
        if self.verb in ("in", "not in"):
            if len(words) > 1:
                return f"{quoted(about.name)} {self.verb} ({', '.join(words)})"
            return f"{quoted(about.name)} {'=' if self.verb == 'in' else '!='} {words[0]}"
        return " ".join([quoted(about.name), self.verb, *words])


def _spellings(about: Column, value: float) -> list[str]:
    if about.kind == "category":
        pairs = zip(about.categories, about.codes, strict=False)
        return [quoted(category) for category, code in pairs if code == value]
    if about.kind == "time" and value.is_integer():
        return [quoted(spell(value, "time"))]
    return [repr(value).removesuffix(".0")]


def quoted(word: str) -> str:
    is_plain = re.fullmatch(r"\w[\w.-]*", word) and word.lower() not in _KEYWORDS.split()
    return word if is_plain else quote(word)
