"""Read cells as the kind of value that their column holds."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.parse.cells import (
    Cells,
    Percent,
    as_floats,
    as_strings,
    as_texts,
    is_typed,
    objects,
    spell,
    take,
)
from fifc.table.rows import Texts
from fifc.table.unicode import normalise
from fifc.wording import shortened

# These spell a blank. Among categories only BLANKS do, because "none" can be a real value there.
BLANKS = ("?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
NUMBER_BLANKS = frozenset(
    ("", *BLANKS, "none", "nil", "missing", "unknown", "n.a.", "nat", "-nan", "+nan", "#na")
)
# This stands in for a cell that a spreadsheet has yet to work out.
UNSTORED = "(a formula with no stored result)"
_FILLER = "*?.:-_\u2013\u2014 \xa0"
# Spreadsheets count days from 1900, and these would pass for seconds on the first day of 1970.
DAY_NUMBERS = (20_000, 80_000)


def are_day_numbers(numbers: Floats) -> Bools:
    return (numbers > DAY_NUMBERS[0]) & (numbers < DAY_NUMBERS[1])


def read_floats(cells: Cells, column: Column) -> tuple[Floats, dict[int, str]]:
    """A number or time column with NaN for a blank, and the text of each cell that is neither."""
    numbers, strays = as_floats(cells), dict[int, str]()
    if numbers is None:
        numbers, strays = _read_spelled(cells, column)
    if column.blank_numbers:
        numbers = np.where(np.isin(numbers, column.blank_numbers), np.nan, numbers)
    return numbers, strays


def overridden(column: Column, reading: Reading) -> Column:
    """The column, spelled as the user says that this file spells it."""
    if reading.decimal:  # The user's word also holds for numbers beyond the usual ones.
        column = replace(column, decimal="," if reading.decimal == "," else ".", usual=())
    if reading.dates and column.kind == "time":
        column = replace(column, day_first=reading.dates == "day-first")
    if reading.blank:
        words = [normalise(spell(word) or "") for word in reading.blank]
        numbers = read_floats(objects(words), Column("", decimal=column.decimal))[0]
        is_number = np.isfinite(numbers) & (column.kind in ("number", "time"))
        words = [word for word, number in zip(words, is_number, strict=True) if not number]
        column = replace(
            column,
            blank_words=tuple(dict.fromkeys([*column.blank_words, *filter(None, words)])),
            blank_numbers=tuple(sorted({*column.blank_numbers, *numbers[is_number].tolist()})),
        )
    return column


def means_blank(text: str, column: Column) -> bool:
    """Whether the text is a blank in this number or time column."""
    word = normalise(text)
    return word.strip(_FILLER) == "" or word in NUMBER_BLANKS or word in column.blank_words


def unread(cells: Cells, numbers: Floats) -> tuple[list[int], Texts]:
    """Where there is no number, and what stands there instead."""
    indices = np.flatnonzero(np.isnan(numbers))
    return indices.tolist(), as_texts(take(cells, indices)) if len(indices) else Texts.of(())


def _read_spelled(cells: Cells, column: Column) -> tuple[Floats, dict[int, str]]:
    if column.kind == "time" and isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
        return (cells.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"), {}
    import polars as pl

    from fifc.table.parse import spellings

    if column.kind == "time" and isinstance(cells, pl.Series) and cells.dtype == pl.Datetime:
        return cells.dt.epoch("us").to_numpy() / 1e6, {}
    strings = as_strings(cells)
    if column.kind == "time":
        numbers = spellings.read_times(strings, column.day_first)
    else:
        numbers = spellings.read_numbers(strings, column)
    if (typed := is_typed(cells)).any():
        numbers = numbers.copy()
        numbers[typed] = [
            cell.points if isinstance(cell, Percent) and column.percent == "points" else cell
            for cell in np.asarray(cells)[typed]
        ]
    indices, texts = unread(strings, numbers)
    stray = {text for text in texts.values if not means_blank(text, column)}
    if not stray:
        return numbers, {}
    cells_at = zip(indices, texts.tolist(), strict=True)
    return numbers, {index: text for index, text in cells_at if text and text in stray}


def read_texts(cells: "Cells | Texts", column: Column) -> Texts:
    """A category or text column, in which every spelling of blank has become a blank."""
    texts, blanks = (
        cells if isinstance(cells, Texts) else as_texts(cells),
        {"", *column.blank_words},
    )
    return texts.renamed([None if column.key(text) in blanks else text for text in texts.values])


def meanings(texts: Sequence[str]) -> list[str]:
    """One spelling for each value of unknown kind: "1.50" and "1,5" are alike, as are blanks."""
    numbers = np.full(len(texts), np.nan)
    times = (Column("", "time", day_first=order) for order in (True, False))
    for column in (Column(""), Column("", decimal=","), *times):
        if len(rest := np.flatnonzero(np.isnan(numbers))):
            numbers[rest] = read_floats(objects(texts)[rest], column)[0]
    # Past 2**53, ids that differ may be read as one number.
    return [
        repr(number + 0.0) if abs(number) < 2**53 else "" if word in NUMBER_BLANKS else word
        for word, number in zip(map(normalise, texts), numbers.tolist(), strict=True)
    ]


def complaint(text: str, column: Column) -> str:
    """Why this cell is not a value of this column, with the fix where one is plain."""
    if text == UNSTORED:
        return (
            f"column {column.name!r} holds a formula with no stored result; "
            "open the workbook in a spreadsheet program and save it"
        )
    problem = f"{shortened(text, 40)!r} in column {column.name!r} is not a {column.kind}"
    if column.kind == "time":
        order = ", or give the order with --dates" if re.match(r"\s*\d\d?[-/]", text) else ""
        return f"{problem}; write it as 2024-01-31 18:00:00{order}"
    other = "," if column.decimal == "." else "."
    if re.fullmatch(rf"\s*[-+]?[1-9]\d?\d?[{other}]\d{{3}}\s*", text):
        return f"{text!r} in column {column.name!r} may or may not be thousands; give --decimal"
    if re.fullmatch(rf"\s*[-+]?[\d.,]*[{other}]\d+\s*", text):
        return f"{problem} with the decimal mark {column.decimal!r}; try --decimal {other!r}"
    return problem
