"""Find the table in a JSON document, such as an API's answer or a data frame's export."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from fifc import limits
from fifc.errors import require
from fifc.table.column import Column
from fifc.table.files.layout import is_value
from fifc.table.files.streams import Source
from fifc.table.table import names_by_position

_BETWEEN_VALUES = re.compile(r"(?:[\s,]+|(?://|#|```).*)*")


def records_in(source: Source, expected: Sequence[Column]) -> list[str]:
    """Each record as a line of JSON."""
    with source.text() as file:
        text = file.read(limits.JSON_CHARACTERS + 1)
    require(
        len(text) <= limits.JSON_CHARACTERS,
        f"{source.title} is one JSON document past the limit of {limits.JSON_CHARACTERS:,} "
        "characters; save it as JSON Lines, which may have any length",
    )
    with source.parsing("JSON"):
        values = list(_values(text))
        is_record = isinstance(values[0], dict) and any(c.name in values[0] for c in expected)
        if len(values) > 1 or (is_record and not _are_columns(values[0])):
            return list(map(json.dumps, _named(values, None, expected)))
        longest = max(_tables(values[0], expected), key=len, default=values)
        return list(map(json.dumps, longest))


def _values(text: str) -> Iterator[Any]:
    """Tools such as jq write one value after another."""
    decoder, end = json.JSONDecoder(), 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        value, end = decoder.raw_decode(text, gap.end())
        yield value


def _tables(value: Any, expected: Sequence[Column], names: Any = None) -> Iterator[list[Any]]:
    """The records of each thing in the value that could be a table."""
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        is_wrapper = len(value) <= 2 and isinstance(value[0], dict) and isinstance(value[-1], list)
        yield from _tables(value[-1], expected) if is_wrapper else [_named(value, names, expected)]
    elif isinstance(value, dict) and _are_columns(value):
        columns = [each if isinstance(each, list) else each.values() for each in value.values()]
        yield [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    elif isinstance(value, dict):
        inner = [each for each in value.values() if isinstance(each, dict)]
        if len(inner) == len(value) > 2 and inner[0].keys() == inner[-1].keys():
            yield inner  # The records are filed under their ids.
        names = _declared_names(value)
        for each in value.values():
            yield from _tables(each, expected, names)


def _declared_names(value: dict[str, Any]) -> list[str]:
    """The names in a list called columns or fields, which may lie in the document's metadata."""
    if isinstance(listed := value.get("columns") or value.get("fields"), list):
        return [str(each.get("name") if isinstance(each, dict) else each) for each in listed]
    inner = (_declared_names(each) for each in value.values() if isinstance(each, dict))
    return next(filter(None, inner), [])


def _are_columns(value: dict[str, Any]) -> bool:
    """Whether each key has a list of cells, or cells under row numbers as pandas writes them."""
    lengths = set()
    for cells in value.values():
        if isinstance(cells, dict) and all(map(str.isdigit, cells)):
            cells = list(cells.values())
        is_flat = isinstance(cells, list) and cells and not isinstance(cells[0], dict | list)
        lengths.add(len(cells) if is_flat else 0)
    return len(lengths) == 1 and 0 not in lengths


def _named(rows: list[Any], names: Any, expected: Sequence[Column]) -> list[Any]:
    """Rows that are lists take the names beside them, or from a first row of text, or none."""
    if not all(isinstance(row, list) for row in rows):
        return rows
    if not (names and len(names) == len(rows[0])):
        has_header = rows[0] and all(
            isinstance(cell, str) and not is_value(cell) for cell in rows[0]
        )
        names = (
            rows.pop(0) if has_header else names_by_position(len(rows[0]), expected, exact=False)
        )
    return [dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in rows]
