"""What training decided about each column, and how typed rows become a float64 matrix."""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, Literal, Self

import numpy as np

from fifc.arrays import Floats
from fifc.errors import require
from fifc.table.block import Block
from fifc.table.expressions.evaluation import evaluate
from fifc.table.expressions.formula import parse
from fifc.table.expressions.tree import Expression
from fifc.table.rows import Rows
from fifc.table.unicode import PADDING, canonical, is_east_asian, other_widths, usual_spellings
from fifc.table.unicode import normalise as normalise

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


@dataclass(frozen=True)
class Schema:
    """The matrix's `columns`, and the `operands` that are read only to work out other columns.

    The user's own columns, read or derived, come first in the matrix. Computed columns follow, and
    each may use the inputs and any column before it.
    """

    columns: tuple[Column, ...]
    operands: tuple[Column, ...] = ()
    training_rows: int = 0
    # Inputs that only overrides read. The rows that a model keeps do not hold them.
    override_inputs: tuple[Column, ...] = ()

    def __post_init__(self) -> None:
        known = {column.name for column in (*self.own_columns, *self.operands)}
        for column in self.columns[len(self.own_columns) :]:
            require(
                column.expression
                and column.name not in known
                and known.issuperset(column.expression.columns()),
                f"the computed column {column.name!r} does not fit the columns before it",
            )
            known.add(column.name)

    @cached_property
    def own_columns(self) -> tuple[Column, ...]:
        """The columns of the matrix that the user knows of, which is all but the computed ones."""
        return tuple(column for column in self.columns if not column.is_computed)

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """What a row must hold, in the order of a scorer's FEATURES."""
        return (*self.learned_inputs, *self.override_inputs)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in (*self.columns, *self.inputs)}

    @cached_property
    def learned_inputs(self) -> tuple[Column, ...]:
        return (*(column for column in self.columns if not column.definition), *self.operands)

    @cached_property
    def kept_inputs(self) -> tuple[Column, ...]:
        """The columns of the rows that a model keeps: its sample, labels and reference rows."""
        shown = (column for column in self.learned_inputs if not column.is_private)
        return (*shown, *self._results.values())

    @cached_property
    def _results(self) -> dict[str, FormulaResult]:
        """By formula, for those that read a private operand."""
        inputs = {column.name: column for column in self.learned_inputs}
        return {
            each.formula: FormulaResult(
                f"result of {each.formula}",
                formula=each.formula,
                operands=tuple(map(inputs.__getitem__, each.reads)),
            )
            for each in self.columns
            if each.formula and any(inputs[name].is_private for name in each.reads)
        }

    @cached_property
    def without_checks(self) -> "Schema":
        """The schema up to the first column that checks another. A classic detector reads these."""
        kept = takewhile(lambda each: each.is_baseline or not each.checks, self.columns)
        return replace(self, columns=tuple(kept))

    @cached_property
    def judged_by_baseline(self) -> dict[int, str]:
        """The names of the columns that are judged only through a baseline, by their position."""
        names = {each.checks for each in self.columns if each.is_baseline}
        return {index: each.name for index, each in enumerate(self.columns) if each.name in names}

    def values(self, rows: Rows) -> dict[str, Floats]:
        """(rows,) for each column and operand by name, which is what an expression reads."""
        held = (e for e in self.learned_inputs if not e.is_private or e.name in rows.numbers)
        values = {column.name: column.encode(rows) for column in held}
        for column in self.columns:
            if column.formula in self._results:
                values[column.name] = self._results[column.formula].encode(rows)
            elif column.definition:
                values[column.name] = evaluate(column.definition, values)
        return values

    def encode(self, rows: Rows) -> Floats:
        """The (rows, columns) matrix, stored column by column. It may be read-only."""
        if isinstance(rows.numbers, Block) and are_plain_numbers(self.columns, rows.numbers):
            return rows.numbers.array.T
        values = self.values(rows)
        return np.array([values[column.name] for column in self.columns]).T
