"""One column as its container holds it, before anyone has said what it means."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.table.rows import Texts

if TYPE_CHECKING:
    import polars as pl

# Files give polars series. Data in memory gives arrays, of Python objects if need be.
Cells: TypeAlias = "np.ndarray[Any, Any] | pl.Series"

_PLAIN_NUMBERS = {int, float, Decimal, type(None), np.float64, np.float32, np.int64, np.int32}
_PLAIN_TEXT = {str, type(None)}


class Percent(float):
    """A spreadsheet's cell that holds 0.13 and shows 13%."""

    @property
    def points(self) -> float:
        return float(Decimal(repr(self)).scaleb(2))


def objects(values: Sequence[Any]) -> Cells:
    return np.fromiter(values, dtype=object, count=len(values))


def unnamed(cells: Cells) -> Cells:
    """Drop a series' name, because polars would take "*" or "^a$" for a pattern."""
    return cells if isinstance(cells, np.ndarray) else cells.alias("")


def take(cells: Cells, indices: Ints) -> Cells:
    return cells[indices]  # For a series, this is twice as fast as `gather`.


def join(parts: Sequence[Any]) -> Cells:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    if len({str(part.dtype) for part in parts}) > 1:  # blocks of JSON Lines may differ in type
        return np.concatenate(
            [part if isinstance(part, np.ndarray) else objects(part.to_list()) for part in parts]
        )
    import polars as pl

    joined: pl.Series = pl.concat(parts, rechunk=True)
    return joined


def spell(value: object) -> str | None:
    """A value as text, whatever its type: 80, 80.0 and "80" are one category."""
    if value is None or isinstance(value, str):
        return value if value is None else str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Percent):
        return f"{spell(value.points)}%"
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else repr(float(value) + 0.0).removesuffix(".0")
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if text.strip().isprintable() else f"0x{value.hex()}"
    text = str(value)
    if text in ("NaT", "<NA>") or value is np.ma.masked:
        return None
    return value.isoformat() if isinstance(value, date) else text


def as_texts(cells: Cells) -> Texts:
    """The cells as written, with values in order of first appearance. Empty text is a blank."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufM" and len(cells) > 100:
        _, first, codes = np.unique(cells, return_index=True, return_inverse=True)
        order = np.argsort(first)
        each_once = as_texts(objects(_values(cells[first[order]])))
        return Texts(each_once.codes[np.argsort(order)][codes], each_once.values)
    if isinstance(cells, np.ndarray):
        values = _values(cells)
        if not set(map(type, values)) <= _PLAIN_TEXT:
            values = list(map(spell, values))
        distinct = tuple(filter(None, dict.fromkeys(values)))
        code_of = {None: -1, "": -1} | {text: code for code, text in enumerate(distinct)}
        return Texts(np.fromiter(map(code_of.__getitem__, values), np.int64, len(values)), distinct)
    import polars as pl

    if not _spells_itself(cells):
        return as_texts(objects(cells.to_list()))
    cells = cells.cast(pl.String)
    known = cells.unique(maintain_order=True).drop_nulls()
    known = known.filter(known != "")
    indices = cells.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1)
    return Texts(indices.to_numpy(), tuple(known.to_list()))


def as_strings(cells: Cells) -> "pl.Series":
    import polars as pl

    if not isinstance(cells, np.ndarray) and _spells_itself(cells):
        return cells.cast(pl.String)
    texts = as_texts(cells)
    values = [text.encode(errors="replace").decode() for text in texts.values]
    return pl.Series([*values, None], dtype=pl.String).gather(texts.codes)


def as_floats(cells: Cells) -> Floats | None:
    """The numbers, if the container holds them as such and no spelling has to be read."""
    if not isinstance(cells, np.ndarray):
        import polars as pl

        if cells.dtype == pl.Duration:
            cells = cells.dt.total_seconds(fractional=True)
        return cells.cast(float).to_numpy() if cells.dtype.is_numeric() else None
    if cells.dtype.kind in "fiu":
        return cells.astype(np.float64, copy=False)
    if cells.dtype.kind == "O" and set(map(type, cells)) <= _PLAIN_NUMBERS:
        try:
            return cells.astype(np.float64)
        except OverflowError:  # read as text, a huge whole number becomes infinity
            return None
    return None


def is_typed(cells: Cells) -> Bools:
    """Which cells are numbers or booleans already, so that no decimal mark applies to them."""
    kinds = (float, bool, Decimal, np.floating, np.bool_)
    present = set(map(type, cells)) if isinstance(cells, np.ndarray) else ()
    if not any(issubclass(kind, kinds) for kind in present):
        return np.zeros(len(cells), dtype=bool)
    return np.array([isinstance(cell, kinds) for cell in cells], dtype=bool)


def _values(array: np.ndarray[Any, Any]) -> list[Any]:
    return list((array.astype("M8[us]") if array.dtype.kind == "M" else array).tolist())


def _spells_itself(series: "pl.Series") -> bool:
    """Whether polars' own text for the values will do."""
    import polars as pl

    kinds = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Datetime, pl.Time)
    return series.dtype.is_integer() or series.dtype.base_type() in kinds
