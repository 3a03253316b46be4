"""Guess from a sample what each column holds, and how it spells that."""

import re
from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.column import Column, Kind, Mark
from fifc.table.infer import names
from fifc.table.parse.cells import Cells, as_floats, as_strings, as_texts, is_typed, objects, take
from fifc.table.parse.values import (
    BLANKS,
    are_day_numbers,
    means_blank,
    overridden,
    read_floats,
    read_texts,
)
from fifc.table.rows import Texts
from fifc.table.unicode import normalise

# Up to this share of words among numbers are mistakes to report, and no sign of categories.
_STRAY_SHARE = 0.05
# Among many distinct numbers, so are a fifth of the cells, or a few words however often they come.
_FEW_WORDS, _MANY_NUMBERS = 5, 20
# Three digits after a mark may be a thousand, unless they follow a zero.
_PROOFS: dict[Mark, str] = {
    ".": r"^-?(?:\d*\.(?:\d{1,2}|\d{4,})|0\.\d+)$",
    ",": r"^-?(?:\d*,(?:\d{1,2}|\d{4,})|0,\d+)$",
}
_MARKED = r"^\W*\d[\d\s']*[.,]"
_PROBED = 1_000
_NUMBER = Column("")
_MAYBE_NUMBER = re.compile(r"\d|\binf\b", re.IGNORECASE)


@dataclass(frozen=True)
class Guess:
    """A column, its sample's `values`, and the decimal mark that these prove, if they do.

    In an `ambiguous` column every cell fits either mark, but some with another value: "1,234".
    """

    column: Column
    values: Floats | Texts
    proves: Mark | None = None
    ambiguous: str | None = None
    is_settled: bool = False


def guess(name: str, cells: Cells, reading: Reading, kind: Kind | None) -> Guess:
    """Guess the column's spelling and, unless it is given, its kind."""
    number = overridden(_NUMBER.changed(name=name), reading)
    if kind in ("category", "text"):
        return _as_words(name, as_texts(cells), reading, kind)
    if kind == "time":
        return _as_times(name, cells, reading)
    if as_floats(cells) is not None:
        return Guess(number, read_floats(cells, number)[0])
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "M" and not kind:
        return Guess(Column(name, "time"), np.empty(0))
    if not kind and isinstance(cells, np.ndarray):  # plain words in memory need no polars
        texts = as_texts(cells)
        written = " ".join(text for text in texts.values if not means_blank(text, number))
        if written and not _MAYBE_NUMBER.search(written):
            return _as_words(name, texts, reading, "category")
    is_length = kind or names.DURATION.search(names.words_of(name))
    if is_length or _may_be_numbers(cells, number, reading):
        found, strays = _as_numbers(cells, number, reading)
        if is_length and _are_durations(found, strays):
            column = replace(number, is_duration=True)
            return Guess(column, read_floats(cells, column)[0])
        if kind or (_are_numbers(found, strays) and not _are_codes(name, cells, strays)):
            return _with_percent(found, cells)
    if _are_times(cells):
        return _as_times(name, cells, reading)
    return _as_words(name, as_texts(cells), reading, "category")


def settle_marks(guesses: list[Guess], reading: Reading, *, final: bool) -> list[Column]:
    """A column that does not prove its decimal mark takes that of the others."""
    if final and (question := unclear_marks(guesses, reading)):
        raise question
    is_comma = {each.proves for each in guesses if each.proves} == {","} and not reading.decimal
    return [
        replace(each.column, decimal=",")
        if is_comma and each.column.kind == "number" and not each.is_settled
        else each.column
        for each in guesses
    ]


def unclear_marks(guesses: list[Guess], reading: Reading) -> FifcError | None:
    """The question to ask, if nothing in the file tells a decimal mark from one for thousands."""
    unclear = {each.column.name: each.ambiguous for each in guesses if each.ambiguous}
    proven = {each.proves for each in guesses if each.proves}
    # A file that needs quotes around each comma uses it between thousands.
    if not unclear or len(proven) == 1 or reading.separator == ",":
        return None
    cells = ", ".join(f"{text!r} in column {name!r}" for name, text in unclear.items())
    mark, name, other = (
        (",", "comma", ".") if "," in "".join(unclear.values()) else (".", "point", ",")
    )
    return FifcError(
        f"{cells} may have a decimal {name} or a {name} between thousands; give --decimal {mark!r} "
        f"for the first, or --decimal {other!r} for the second",
        ["--decimal=," if reading.separator == ";" else f"--decimal={other}"],
    )


def _may_be_numbers(cells: Cells, column: Column, reading: Reading) -> bool:
    """Reading words as numbers is slow, and a random few of many cells can show that it is vain."""
    if len(cells) < 5 * _PROBED:
        return True
    some = take(cells, np.random.default_rng(0).integers(len(cells), size=_PROBED))
    found, strays = _as_numbers(some, column, reading)
    are_words = len(set(strays.values())) > _FEW_WORDS and 10 * len(strays) > _PROBED
    return not (are_words and np.isnan(np.asarray(found.values)).all())


def _as_numbers(cells: Cells, column: Column, reading: Reading) -> tuple[Guess, dict[int, str]]:
    """Read with the decimal mark that most cells prove or, failing that, that fits more cells."""
    strings, mark = as_strings(cells).filter(~is_typed(cells)), None
    written = strings.str.join().item()
    shown = {m: strings.str.contains(proof).sum() for m, proof in _PROOFS.items() if m in written}
    if not reading.decimal and any(shown.values()):
        mark = max(shown, key=shown.__getitem__)
        column = overridden(Column(column.name, decimal=mark), reading)
    values, strays = read_floats(cells, column)
    if mark or reading.decimal or not (shown and strings.str.contains(_MARKED).any()):
        return Guess(column, values, mark), strays
    with_comma = overridden(Column(column.name, decimal=","), reading)
    other_values, other_strays = read_floats(cells, with_comma)
    if len(other_strays) < len(strays):
        return Guess(with_comma, other_values, ","), other_strays
    if len(other_strays) > len(strays):
        return Guess(column, values, "."), strays
    differing = np.flatnonzero(np.isfinite(values) & (values != other_values))
    example = as_strings(cells)[int(differing[0])] if len(differing) else None
    # A program that writes three decimals writes them in every cell, so 687 beside 24.888 is odd.
    is_uneven = reading.separator and strings.str.contains(r"^\W*[1-9]\d*\W*$").any()
    if example and "," not in example and reading.separator != ";" and not is_uneven:
        example = None
    return Guess(column, values, ambiguous=example), strays


def _are_numbers(found: Guess, strays: dict[int, str]) -> bool:
    values = np.asarray(found.values)
    numbers = values[~np.isnan(values)]
    if not strays or len(strays) <= min(max(_STRAY_SHARE * len(numbers), 1), len(numbers) - 1):
        return True
    are_few = len(set(strays.values())) <= _FEW_WORDS or 4 * len(strays) <= len(numbers)
    return are_few and len(np.unique(numbers)) > _MANY_NUMBERS


def _are_codes(name: str, cells: Cells, strays: dict[int, str]) -> bool:
    """Whether the letters among these digits belong there, as in 0x1f, 1b or invoice C536379."""
    written = [text.strip() for text in as_texts(cells).values] if strays else []
    digits = [text for text in written if text.isdigit()]
    others = {text.strip() for text in strays.values()}
    if len(others) > 1 and all(re.fullmatch(r"[A-Z]{1,3}-?\d\d[\d.]*", text) for text in others):
        return True
    if not digits or any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", text) for text in written):
        return False
    if names.is_of_codes(name):
        return True
    width, is_even = len(digits[0]), len(set(map(len, digits))) == 1
    if any(text.startswith("0") and len(text) > 1 for text in digits) or (is_even and width > 5):
        return all(re.search(r"\d", text) for text in others)
    pattern = rf"0x[\da-f]+|[\da-f]{{{width}}}" if is_even else r"0x[\da-f]+"
    return all(re.fullmatch(pattern, text, re.IGNORECASE) for text in others)


def _with_percent(found: Guess, cells: Cells) -> Guess:
    """Text such as 13% means 13, and a spreadsheet's cell that shows 13% means the 0.13 in it."""
    if not (has_sign := as_strings(cells).str.contains("%", literal=True)).any():
        return found
    is_stored = is_typed(cells)[has_sign.fill_null(False).to_numpy()].any()
    column = replace(found.column, percent="fraction" if is_stored else "points")
    return replace(found, column=column)


def _are_times(cells: Cells) -> bool:
    from fifc.table.parse import spellings

    some = as_texts(cells[: 5 * _PROBED]).values
    some = (some if len(some) >= _PROBED else as_texts(cells).values)[:_PROBED]
    written = [text for text in some if not means_blank(text, Column(""))]
    return bool(2 * spellings.look_like_times(as_strings(objects(written))).sum() > len(written))


def _are_durations(found: Guess, strays: dict[int, str]) -> bool:
    """A cell such as 12:33 could mean minutes or hours, so all must have three parts."""
    from fifc.table.parse.spellings import DURATION

    clocks = [text for text in strays.values() if ":" in text]
    others = len(strays) - len(clocks) + int(np.isfinite(np.asarray(found.values)).sum())
    return len(clocks) > others and all(re.match(DURATION, text) for text in clocks)


def _as_times(name: str, cells: Cells, reading: Reading) -> Guess:
    column, numbers = overridden(Column(name, "time"), reading), as_floats(cells)
    if numbers is None:
        from fifc.table.parse import spellings

        strings = as_strings(cells)
        numbers = strings.cast(float, strict=False).to_numpy()
        if not reading.dates and len(orders := spellings.date_orders(strings)) == 1:
            column = replace(column, day_first=orders[0])
    numbers = numbers[~np.isnan(numbers)]
    require(
        not (len(numbers) and are_day_numbers(numbers).all()),
        f"column {name!r} seems to hold a spreadsheet's day numbers; save them as dates",
    )
    return Guess(column, np.empty(0))


def _as_words(name: str, texts: Texts, reading: Reading, kind: Kind) -> Guess:
    """Read as words. NA is no blank among country codes, and neither is a minus beside a plus."""
    others = [text.strip() for text in texts.values if normalise(text) not in ("", *BLANKS)]
    codes = [text for text in others if len(text) == 2 and text.isalpha()]
    are_codes = 2 * len(codes) > len(others) and not {"no", "ok"} >= set(map(normalise, codes))
    kept = {"na": are_codes, "-": "+" in others}
    blanks = tuple(word for word in BLANKS if not kept.get(word)) if kind == "category" else ()
    column = overridden(Column(name, kind, blank_words=blanks, any_spelling=True), reading)
    return Guess(column, read_texts(texts, column))
