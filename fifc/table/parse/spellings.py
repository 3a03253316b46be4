"""How files spell numbers and times. Each function gives NaN for what it cannot read."""

import re
from itertools import product

import numpy as np
import polars as pl

from fifc.arrays import Bools, Floats
from fifc.table.column import Column

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?|kr\.?|zł|円)"
# Full-width digits and signs, the typographic minus, and no-break and thin spaces.
_TO_ASCII = {chr(ord(char) + 0xFEE0): char for char in "0123456789.,+-%"}
_TO_ASCII |= {"\u2212": "-"} | dict.fromkeys("\xa0\u2009\u202f", " ")
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d\d(?:\d\d)?)\b"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_COLON_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)?"
_CLOCK = rf"(?:{_COLON_CLOCK}|\d\d\.\d\d\.\d\d)"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d{4}-\d\d"
    r"|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[-/ ]{_MONTH}[-/ ]\d{{2,4}}|{_MONTH} +\d\d?(?:,? \d{{4}})?"
)
_MOMENT = rf"(?i)^\s*(?:(?:[a-z]{{3}},? )?(?:{_DATE})(?:[t :,]+{_CLOCK}.{{0,12}})?|{_CLOCK})\s*$"
DURATION = r"^\s*([0-9]{1,9}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)\s*$"
_ISO = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ])[0-9:.]{8,}(Z|[-+][0-9:]+)?"
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y")
_CLOCKS = (
    " %H:%M:%S%.f",
    " %H:%M:%S%.f%#z",
    "",
    " %H:%M",
    " %H:%M%#z",
    " %I:%M:%S %p",
    " %I:%M %p",
)


def number_pattern(decimal: str) -> str:
    """A pattern for digits, perhaps in groups, with this decimal mark and no sign or unit."""
    marks = [r"\." if decimal == "," else ",", " ", "['\u2019]"]
    groups = "|".join(rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+" for mark in marks)
    if decimal == ".":  # In India, a hundred thousand is 1,00,000.
        groups += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    return rf"(?:(?:{groups}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def read_numbers(strings: pl.Series, column: Column) -> Floats:
    """Plain numbers go through one cast, which rounds as `float` does. Others are tidied."""
    plain = strings
    if column.decimal == ",":  # a point must not pass for the decimal mark
        plain = strings.str.replace_many([",", "."], [".", "?"])
    numbers = plain.cast(pl.Float64, strict=False)
    if column.is_duration:
        parts = plain.str.extract_groups(DURATION).struct.unnest().cast(pl.Float64)
        numbers = numbers.fill_null(parts[:, 0] * 3600 + parts[:, 1] * 60 + parts[:, 2])
    if numbers.null_count() == strings.null_count():
        return numbers.to_numpy()
    floats = numbers.to_numpy(writable=True)
    rest = (numbers.is_null() & strings.is_not_null()).arg_true()
    untidy, places = strings.gather(rest), np.arange(len(rest))
    if 2 * len(distinct := untidy.unique()) < len(untidy):  # A word such as NA is tidied once.
        untidy, places = distinct, untidy.cast(pl.Enum(distinct)).to_physical().to_numpy()
    floats[rest.to_numpy()] = _read_untidy(untidy, column)[places]
    return floats


def _read_untidy(strings: pl.Series, column: Column) -> Floats:
    """Read numbers such as " 1,234.5", "+13%", "$5", and the accountant's "(5)" and "5-"."""
    text, decimal = pl.col("text"), column.decimal
    tidy = (
        text.str.replace_many(_TO_ASCII)
        .str.strip_chars()
        .str.replace(r"""^'|^="(.*)"$""", "${1}")  # These keep a number as text in a spreadsheet.
        .str.replace(rf"^{CURRENCY} *-$", "0")  # This is zero in a spreadsheet's accounting format.
        .str.replace(rf"^{CURRENCY} *\(", "(")
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
        .str.replace(rf"^([-+]?){CURRENCY} *| ?{CURRENCY}$", "${1}")
        .str.replace(" ?%$", "e-2" if column.percent == "fraction" else "")
    )
    is_number = text.str.contains(rf"^[-+]?(?:{number_pattern(decimal)}|(?i:inf|infinity))$")
    grouping = "." if decimal == "," else ","
    if not column.reaches_thousands:
        is_number &= ~text.str.contains(rf"^[-+]?\d+[{grouping}]\d+$")
    digits = text.str.replace_all(f"[{grouping} '\u2019]", "").str.replace(",", ".", literal=True)
    numbers = pl.when(is_number).then(digits).cast(pl.Float64, strict=False)
    return strings.to_frame("text").lazy().select(tidy).select(numbers).collect()[:, 0].to_numpy()


def look_like_times(strings: pl.Series) -> Bools:
    """Dates, times of day, or both, in any usual spelling."""
    return strings.str.contains(_MOMENT).fill_null(False).to_numpy()


def date_orders(strings: pl.Series) -> list[bool]:
    """Which of day first (True) and month first (False) fit every date such as 01/02/2024."""
    parts = strings.str.strip_chars().str.extract_groups(_DAY_AND_MONTH).struct.unnest()
    months = {True: parts[:, 1], False: parts[:, 0]}
    return [order for order, month in months.items() if not (month.cast(int) > 12).any()]


def read_times(strings: pl.Series, day_first: bool | None) -> Floats:
    """Seconds since 1970, UTC, or since midnight for a time of day.

    Without `day_first`, a date such as 01/02/2024 is not read. A plain number is read as itself.
    """
    seconds = strings.cast(pl.Float64, strict=False).to_numpy(writable=True)
    rest = np.flatnonzero(np.isnan(seconds) & strings.is_not_null().to_numpy())
    # Logs have millions of ISO times, which need no tidying. The first one shows their spelling.
    if len(rest) and (iso := re.fullmatch(_ISO, strings[int(rest[0])])):
        own = rest[strings.gather(rest).str.contains(f"^{_ISO}$").to_numpy()]
        spelling = f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{'%#z' if iso[2] else ''}"
        times = strings.gather(own).str.to_datetime(spelling, time_unit="us", strict=False)
        seconds[own] = times.to_physical().to_numpy() / 1e6
        rest = rest[np.isnan(seconds[rest])]
    if len(rest):
        seconds[rest] = _read_untidy_times(strings.gather(rest), day_first)
    return seconds


def _read_untidy_times(strings: pl.Series, day_first: bool | None) -> Floats:
    year_first = {True: "${3}-${2}-${1}", False: "${3}-${1}-${2}", None: "?"}[day_first]
    tidy = (
        strings.str.strip_chars()
        .str.replace(rf"(?i)^({_COLON_CLOCK})$", "1970-01-01 ${1}")
        .str.replace(r"^(\d\d?)\.(\d\d?)\.(\d{4})\b", "${3}-${2}-${1}")  # always day first
        .str.replace(_DAY_AND_MONTH, year_first)
        .str.replace(r"^(\d\d-\d\d?-)", "20${1}")
        .str.replace(r"(\d)[Tt](\d)|(/\d{4}):", "${1}${3} ${2}")
        .str.replace(r" (?:UTC|GMT)$", "")
    )
    seconds = np.full(len(strings), np.nan)
    rest = np.flatnonzero(tidy.str.contains(r"\d{4}").fill_null(False).to_numpy())
    for day, clock in product(_DATES, _CLOCKS):
        if not len(rest):
            break
        times = tidy.gather(rest).str.to_datetime(day + clock, time_unit="us", strict=False)
        seconds[rest] = times.to_physical().to_numpy() / 1e6
        rest = rest[np.isnan(seconds[rest])]
    return seconds
