"""What training decided about one column, and how its typed cells become numbers."""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from fifc.arrays import Floats
from fifc.errors import require
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.formula import parse
from fifc.table.expressions.tree import Expression
from fifc.table.rows import Rows
from fifc.table.unicode import (
    PADDING,
    canonical,
    is_east_asian,
    normalise,
    other_widths,
    usual_spellings,
)

WORD = r"\w\w+"
BOOLEANS = (("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"), ("0", "1"))
_FEW_CATEGORIES, _MANY_CATEGORIES = 50, 500
_CODE = re.compile(r"-?[0-9]+(\.0)?")

Kind = Literal["number", "time", "category", "text"]
Mark = Literal[".", ","]


def words(text: str) -> list[str]:
    return re.findall(WORD, text.lower())


def _as_booleans(known: dict[str, float]) -> dict[str, float]:
    """Every spelling of each known boolean: "true", "yes" and "1" for "t"."""
    return {
        other: known[word]
        for alike in zip(*BOOLEANS, strict=True)
        for word in reversed(known)  # so that a trained spelling has the last word
        if word in alike
        for other in alike
    }


def _as_codes(code_of: dict[str, float]) -> dict[str, float]:
    """Both "80" and "80.0", as frames write a whole number in a column with blanks."""
    return {
        word[:-2] if whole[1] else f"{word}.0": code
        for word, code in code_of.items()
        if (whole := _CODE.fullmatch(word))
    }


def codes_by_rarity(counts: Sequence[int]) -> tuple[float, ...]:
    """A number for each category (commonest first), and last, one for any new category.

    The code is ln(commonest count / count). A ramp from 0 to 1 is added, so that trees can
    still tell equally common categories apart.
    """
    rarity = np.log(counts[0] / np.array([*counts, 0.5]))
    codes = rarity + np.linspace(0, 1, len(rarity))
    return tuple(round(code, len(str(len(counts))) + 1) for code in codes.tolist())


@dataclass(frozen=True)
class Column:
    """One column. In the matrix a blank is NaN, and any other cell is, by kind:

    number    itself
    time      seconds since 1970, UTC; a time without a zone counts as UTC
    category  its entry in `codes`, whose last entry serves any new category
    text      the sum of `word_weights` over its words

    A derived column has the user's `formula`. A computed column is one that fifc itself adds, and
    has an `expression`. Both are numbers that the model works out, so a row never holds them.
    """

    name: str
    kind: Kind = "number"
    formula: str | None = None

    # Seen in training: blanks, the finite range, and the 5th and 95th percentiles.
    blanks: int = 0
    least: float = 0.0
    greatest: float = 0.0
    usual: tuple[float, ...] = ()  # none in a forest that was imported without data

    # Commonest first, and distinct once normalised.
    categories: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    codes: tuple[float, ...] = (0.0,)
    word_weights: dict[str, float] = field(default_factory=dict)

    # Normalised words and numbers that mean blank here; empty text always does.
    blank_words: tuple[str, ...] = ()
    blank_numbers: tuple[float, ...] = ()
    decimal: Mark = "."
    day_first: bool | None = None

    expression: Expression | None = None
    # A computed column that judges another column in its context names that column here.
    checks: str = ""
    # A baseline is such a column that also takes the other's place in the random trees.
    is_baseline: bool = False
    # Bounds with 1% of the rows below, 1% above, 0.1% below and 0.1% above.
    tails: tuple[float, ...] = ()

    # Whether categories match in every Unicode spelling, and other spellings seen in training.
    any_spelling: bool = False
    aliases: tuple[str, ...] = ()
    # Whether 13% is 13 or 0.13 here. If training did not tell, each cell is taken as it is stored.
    percent: Literal["points", "fraction"] | None = None
    # These numbers are seconds, which a cell may also spell as 00:12:33.
    is_duration: bool = False
    # Whether training met records without this key, so that a missing key is a blank.
    optional: bool = False
    # An ignored column that a formula reads. The rows that a model keeps do not hold it.
    is_private: bool = False

    def __post_init__(self) -> None:
        require(
            self.kind != "category"
            or len(self.categories) == len(self.counts) == len(self.codes) - 1,
            f"column {self.name!r} does not give each category a count and a code",
        )
        require(len(self.usual) in (0, 2), f"the usual range of column {self.name!r} is no range")

    def changed(self, **attributes: Any) -> Self:
        """Like `replace`, but ten times as fast, which tells in a wide table. It checks nothing."""
        column = object.__new__(type(self))
        vars(column).update(vars(self), **attributes)
        vars(column).pop("code_of", None)
        return column

    @property
    def is_id_like(self) -> bool:
        """Whether it has so many categories that being a rare one is no sign of anything."""
        commonest = sum(self.counts[:_FEW_CATEGORIES])
        return len(self.counts) > _MANY_CATEGORIES or 2 * commonest < sum(self.counts)

    @property
    def cell_kind(self) -> str:
        """What a scorer reads its cells as."""
        return "duration" if self.is_duration else self.kind

    @property
    def is_computed(self) -> bool:
        return self.expression is not None

    @property
    def reads(self) -> list[str]:
        """The names of the columns that a derived or computed column is worked out from."""
        return list(dict.fromkeys(self.definition.columns())) if self.definition else []

    @property
    def marks_empty_cells(self) -> bool:
        """Whether it is 1 where training saw all but no rows. Other checks are residuals."""
        return bool(self.checks and self.expression and self.expression.operation == "table")

    @property
    def definition(self) -> Expression | None:
        """How a derived or computed column is worked out. A column that is read has none."""
        return parse(self.formula) if self.formula else self.expression

    @property
    def reaches_thousands(self) -> bool:
        """If training saw no number this large, it cannot tell what a mark in "1.512" means."""
        sizes = map(abs, (self.least, self.greatest, *self.blank_numbers))
        return not self.usual or max(sizes) >= 1_000

    @property
    def points_group_thousands(self) -> bool:
        return self.decimal == "," and self.reaches_thousands

    @property
    def padding(self) -> str:
        """The characters that are trimmed from both ends of a cell."""
        return PADDING if self.any_spelling else string.whitespace

    def key(self, text: str) -> str:
        """The text as `code_of` spells it."""
        return normalise(text, self.padding)

    @cached_property
    def code_of(self) -> dict[str, float]:
        """The matrix value for each normalised spelling that the column knows, blanks included."""
        blanks = dict.fromkeys(("", *self.blank_words), np.nan)
        known = dict(zip(map(self.key, self.categories), self.codes, strict=False))
        # A label can add categories, with a count of 0. Those do not change what the column is.
        trained = {word for word, count in zip(known, self.counts, strict=False) if count}
        is_flag = any(trained <= set(pair) for pair in BOOLEANS)
        others = _as_codes(blanks | known) | (_as_booleans(known) if is_flag else {})
        return (self._other_spellings() if self.any_spelling else {}) | others | blanks | known

    def _other_spellings(self) -> dict[str, float]:
        codes = dict(zip(map(canonical, self.categories), self.codes, strict=False))
        has_widths = any(map(is_east_asian, (self.name, *self.categories)))
        return {
            self.key(spelling): code
            for text in (*self.categories, *self.aliases)
            if (code := codes.get(canonical(text))) is not None
            for spelling in usual_spellings(text) + (other_widths(text) if has_widths else [])
        }

    def encode(self, rows: Rows) -> Floats:
        if self.kind in ("number", "time"):
            numbers = rows.numbers[self.name]
            for blank in self.blank_numbers:
                numbers = np.where(numbers == blank, np.nan, numbers)
            return numbers
        texts = rows.texts[self.name]
        return np.array([*map(self._encode_text, texts.values), np.nan])[texts.codes]

    def _encode_text(self, text: str) -> float:
        if self.kind == "category":
            return self.code_of.get(self.key(text), self.codes[-1])
        weight = sum(self.word_weights.get(word, 0.0) for word in words(text))
        return self.code_of.get(self.key(text), weight)


@dataclass(frozen=True)
class FormulaResult(Column):
    """What the rows that a model keeps hold in place of a formula's private operands.

    It is named after the formula, so that a changed formula is a new column to the labels.
    """

    operands: tuple[Column, ...] = ()

    def encode(self, rows: Rows) -> Floats:
        if self.name in rows.numbers:
            return rows.numbers[self.name]
        assert self.definition
        return evaluate(self.definition, {each.name: each.encode(rows) for each in self.operands})


def are_plain_numbers(columns: Sequence[Column], names: Iterable[str]) -> bool:
    """Whether the columns have just these names, in order, and take each number as it stands."""
    plain = [
        each.name
        for each in columns
        if each.kind == "number" and not (each.blank_numbers or each.formula or each.expression)
    ]
    return len(plain) == len(columns) and plain == list(names)


def sources(columns: Sequence[Column], has: Callable[[str], object]) -> list[Column]:
    """What to read for the `columns`. A result comes from its operands, unless a table `has` it."""
    parts = (
        each.operands if isinstance(each, FormulaResult) and not has(each.name) else (each,)
        for each in columns
    )
    return list({each.name: each for part in parts for each in part}.values())


def only(columns: Sequence[Column], rows: Rows) -> Rows:
    """The rows with just these columns, of which any formula's result is worked out."""
    results = {e.name: e.encode(rows) for e in columns if isinstance(e, FormulaResult)}
    names = {column.name for column in columns}
    numbers = {name: cells for name, cells in (rows.numbers | results).items() if name in names}
    return Rows(len(rows), numbers, {n: cells for n, cells in rows.texts.items() if n in names})
