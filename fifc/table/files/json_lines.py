"""JSON Lines. A JSON parser says what the cells are; polars reads regular blocks fast."""

import io
import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl

from fifc import limits
from fifc.errors import require
from fifc.options import Reading
from fifc.table.column import Column
from fifc.table.files.json_document import records_in
from fifc.table.files.streams import Source
from fifc.table.parse.cells import Cells, objects
from fifc.table.records import Keys, refuse_sparse
from fifc.table.table import Part, Table, batch_rows

_BLOCK, _BLOCK_RECORDS = 2_000_000, 10_000
_NO_RECORD = re.compile(r"\s*(?:$|//|#|```)")
# The types seen under a key give the column's type, and the values that it holds unchanged.
_SCALARS: dict[frozenset[type], tuple[Any, Any]] = {
    frozenset(): (pl.Null, None),
    frozenset({bool}): (pl.Boolean, bool | None),
    frozenset({str}): (pl.String, str | None),
    frozenset({int}): (pl.Int64, Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None),
    **dict.fromkeys(
        [frozenset({float}), frozenset({int, float})],
        (pl.Float64, Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)] | float | None),
    ),
}


def open_json(source: Source, start: str, reading: Reading, expected: Sequence[Column]) -> Table:
    """JSON Lines are streamed. Any other JSON is read whole, and its records become such lines."""
    lines = [line for line in start.splitlines() if not _NO_RECORD.match(line)]
    whole = sum(bool(re.fullmatch(r"\s*\{.*\}\s*", line)) for line in lines)
    if len(lines) > 1 and 2 * whole >= len(lines) and not lines[0].lstrip().startswith("["):
        return _open_lines(lambda: _blocks(source), source, "line", reading, expected)
    records = records_in(source, expected)

    def blocks() -> Iterator[tuple[int, list[str]]]:
        for first in range(0, len(records), _BLOCK_RECORDS):
            yield first + 1, records[first : first + _BLOCK_RECORDS]

    return _open_lines(blocks, source, "record", reading, expected)


def _open_lines(
    blocks: Callable[[], Iterator[tuple[int, list[str]]]],
    source: Source,
    unit: str,
    reading: Reading,
    expected: Sequence[Column],
) -> Table:
    """A key may first appear on any line, so finding the names takes a pass of its own."""
    regular: dict[int, _Shape] = {}  # by a block's first line
    counts = Counter[str]()  # how many records surely have each key
    rows = filled = 0
    for first, lines in blocks():
        if shape := _Shape.of(lines):
            regular[first] = shape
            counts.update(dict.fromkeys(shape.schema, len(lines) if shape.is_complete else 0))
            rows, filled = rows + len(lines), filled + len(lines) * len(shape.schema)
        else:
            for record in _parse(lines, first)[0].values():
                counts.update(record.keys())
                rows, filled = rows + 1, filled + len(record)
        refuse_sparse(source.title, rows, len(counts), filled)
        if len(counts) > limits.COLUMNS:
            break
    require(counts, f"{source.title} is not valid JSON, or holds no object with a key")
    keys = Keys(counts, expected)
    names, regular = keys.names, {} if keys.respellings else regular

    def part(lines: list[str], first: int, shape: "_Shape | None") -> Part:
        if shape:
            return Part(shape.columns(lines, names), first + np.arange(len(lines)), {})
        records, flaws = _parse(lines, first)
        rows = list(map(keys.respelled, records.values()))
        columns = [objects([row.get(name) for row in rows]) for name in names]
        return Part(columns, np.array(list(records), dtype=np.int64), flaws)

    def read() -> Iterator[Part]:
        step = batch_rows(len(names))  # short lines with many keys among them make a vast block
        for first, lines in blocks():
            for start in range(0, len(lines), step):
                yield part(lines[start : start + step], first + start, regular.get(first))

    absent = {name: 1 for name in names if counts[name] < rows}
    return Table(tuple(names), read, reading, source.title, unit, is_file=True, absent=absent)


def _blocks(source: Source) -> Iterator[tuple[int, list[str]]]:
    first = 1
    with source.text(errors="replace") as text:
        for block in source.blocks(text, _BLOCK):
            yield first, (lines := list(io.StringIO(block, newline="")))
            first += len(lines)


@dataclass(frozen=True)
class _Shape:
    """What the lines of a regular block share: flat objects, with one type under each key."""

    schema: pl.Schema
    decoder: msgspec.json.Decoder[Any]
    is_complete: bool  # whether every line has every key

    @classmethod
    def of(cls, lines: list[str]) -> "_Shape | None":
        seen: defaultdict[str, set[type]] = defaultdict(set)
        for record in _parse(lines[:20] + lines[20::100], 1)[0].values():
            for key, value in record.items():
                seen[key].add(type(value))
        types = {key: frozenset(each - {type(None)}) for key, each in seen.items()}
        if not (types and set(types.values()) <= set(_SCALARS)):
            return None
        keys = {f"field{index}": key for index, key in enumerate(types)}
        schema = pl.Schema({key: _SCALARS[each][0] for key, each in types.items()})
        required = [(field, _SCALARS[types[key]][1]) for field, key in keys.items()]
        for fields in (required, [(*field, None) for field in required]):
            with suppress(msgspec.MsgspecError, ValueError):
                row = msgspec.defstruct("Row", fields, rename=keys, forbid_unknown_fields=True)
                decoder = msgspec.json.Decoder(row)
                deque(map(decoder.decode, lines), maxlen=0)
                return cls(schema, decoder, fields is required)
        return None

    def columns(self, lines: list[str], names: Iterable[str]) -> Iterator[Cells]:
        # The lines are written anew, because polars treats repeated keys and line ends differently.
        plain = msgspec.json.Encoder().encode_lines(list(map(self.decoder.decode, lines)))
        found = pl.read_ndjson(plain, schema=self.schema).to_dict()
        for name in names:
            if name not in found:
                yield objects([None] * len(lines))
            elif found[name].dtype == pl.Boolean:  # only as an object does it count as 0 or 1 too
                yield objects(found[name].to_list())
            else:
                yield found[name]


def _parse(lines: list[str], first: int) -> tuple[dict[int, dict[str, Any]], dict[int, str]]:
    """The records and the flaws, by line."""
    flaws: dict[int, str] = {}
    numbered = ((at, line) for at, line in enumerate(lines, first) if not _NO_RECORD.match(line))
    return {at: _parse_object(line, at, flaws) for at, line in numbered}, flaws


def _parse_object(line: str, number: int, flaws: dict[int, str]) -> dict[str, Any]:
    try:
        try:
            record = msgspec.json.decode(line)
        except msgspec.DecodeError:  # NaN is not JSON, but Python writes it
            record = json.loads(line)
            msgspec.json.encode(record)  # this raises on a lone surrogate
        require(isinstance(record, dict), "it is another kind of value")
        return dict(_flattened(record) if "{" in line[1:] or "[" in line else record)
    except (ValueError, RecursionError) as error:
        flaws[number] = f"the line is not a JSON object: {getattr(error, 'msg', error)}"
        return {}


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """{"a": {"b": 1}} has the column a.b. A list stays JSON text."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            is_list = isinstance(value, list)
            yield prefix + key, json.dumps(value, ensure_ascii=False) if is_list else value
