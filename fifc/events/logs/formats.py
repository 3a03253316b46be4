"""Read access and proxy logs as requests, a block of lines at a time.

Bytes are as the client sees them, in every format: `sent` is the request's size, and `received`
the response's.
"""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fifc.errors import FifcError, require
from fifc.options import Reading
from fifc.table.files.formats import open_source
from fifc.table.files.streams import Source
from fifc.table.infer.kinds import guess, settle_marks
from fifc.table.parse.cells import as_strings
from fifc.table.table import Table

# The names that tables and Zeek give each field. An earlier name wins.
NAMES = {
    "time": ("time", "timestamp", "ts", "datetime", "time_iso8601", "time_local", "date"),
    "client": ("client", "client_ip", "id_orig_h", "remote_addr", "src_ip", "source_ip", "ip"),
    "domain": ("domain", "host", "hostname", "server_name"),
    "method": ("method", "request_method", "http_method"),
    "path": ("path", "uri", "url", "request_uri"),
    "sent": ("bytes_sent", "sent", "sent_bytes", "bytes_out", "request_body_len"),
    "received": ("bytes_received", "received", "received_bytes", "bytes_in", "response_body_len"),
    "status": ("status", "status_code", "http_status"),
    "user_agent": ("user_agent", "agent", "http_user_agent"),
    "server": ("id_resp_h",),
}
# nginx is the server, so the bytes that it sends are the response.
_NGINX_SIZES = {"sent": ("request_length",), "received": ("body_bytes_sent",)}
NUMBERS = ("time", "sent", "received", "status")

_BLOCK = 4_000_000
_HEAD_LINES = 200
_BEFORE_REQUEST = (
    r"^(?:(?P<domain>[^ :,]+)(?::[0-9]+)? )?(?P<client>[0-9A-Za-z:\[_][!-~]*?)(?:, [!-~]+?)* "
    r"(?:- .+?|[^ ]+ [^ ]+) \[(?P<time>[0-9]+/[A-Za-z]+/[0-9:]+ [-+][0-9]{4})\] "
)
# Squid's combined format, and nginx's usual one, add fields at the end.
_FROM_REQUEST = r'"[^"]*" (?:[0-9]{3}|-) (?:[0-9]+|-)(?: "[^"]*" "[^"]*"(?: .*)?| [^"]*)?$'
# Escaped quotes and an empty user name are rewritten, so that every quote left bounds a field.
_STRAY_QUOTES = {"\\\\": r"\x5C", '\\"': r"\x22", ' "" [': " - ["}
_SQUID = (
    r"^(?P<time>[0-9]+\.[0-9]{3}) +-?[0-9]+ (?P<client>[!-~]+) [A-Z_]+/(?P<status>[0-9]{3}) "
    r"(?P<received>[0-9]+) (?P<method>[^ ]+) (?P<path>[^ ]+) [^ ]+ +[^ /]+/[^ ]+ [^ ]"
)
_UNREADABLE = "cut off, or in another format"
_ZEEK_FIELDS = "#fields\t"


@dataclass(frozen=True)
class Log:
    """`blocks` yields frames with the `fields`, each row's `line`, and a bad row's `problem`.

    Frames of a line format also have the line's `text`. A time is in seconds since 1970.
    """

    title: str
    format: str
    size: int
    fields: frozenset[str]
    blocks: Callable[[], Iterator[pl.DataFrame]]
    notes: list[str]


def open_log(path: str, reading: Reading, named: Mapping[str, str], *, timed: bool) -> Log:
    """`named` gives a table's own name for any field. Times are read only if `timed`."""
    source = Source(path, reading.encoding)
    with source.binary() as file:
        is_binary = file.read(4) in (b"PAR1", b"PK\x03\x04")
        size = source.path.stat().st_size * (1 if isinstance(file, io.BufferedReader) else 15)
    head = pl.Series([], dtype=pl.String)
    if not is_binary:
        head = next(_lines(source), head.to_frame("text"))["text"].head(_HEAD_LINES)
        require(len(head), f"{source.title} is empty")
    parse: Callable[[pl.DataFrame], pl.DataFrame]
    if head.str.starts_with(_ZEEK_FIELDS).any():
        names = head.filter(head.str.starts_with(_ZEEK_FIELDS))[0].split("\t")[1:]
        kind, fields = "a Zeek http log", set(_match_names(names, named, source.title))
        parse = _Zeek(names, named, source.title).parse
    elif head.str.contains(f'{_BEFORE_REQUEST}"').any():
        kind, parse = "an Apache or nginx log", partial(_parse_combined, timed=timed)
        fields = {"time", "client", "method", "path", "received", "status", "user_agent"}
    elif head.str.contains(_SQUID).any():
        kind, parse = "a Squid log", _parse_squid
        fields = {"time", "client", "domain", "method", "path", "received", "status"}
    else:
        return _table_log(open_source(source, reading, ()), size, named, timed)
    require(
        not named or head.str.starts_with(_ZEEK_FIELDS).any(),
        f"{source.title} is {kind}, whose fields have no names; leave out --column",
    )
    return Log(source.title, kind, size, frozenset(fields), lambda: map(parse, _lines(source)), [])


def _lines(source: Source) -> Iterator[pl.DataFrame]:
    """Clients put any bytes that they like into a log, so bad ones are spelled out, not refused."""
    first, encoding = 1, source.encoding
    with source.binary() as file:
        for block in source.blocks(io.TextIOWrapper(file, encoding, "backslashreplace"), _BLOCK):
            texts = pl.Series("text", block.removesuffix("\n").split("\n")).str.strip_chars(" ")
            frame = texts.to_frame().with_row_index("line", first)
            first += len(frame)
            if len(frame := frame.filter(pl.col("text") != "")):
                yield frame


def _parse_combined(lines: pl.DataFrame, timed: bool) -> pl.DataFrame:
    """Splitting at quotes is faster than one pattern for the whole line."""
    line, part = pl.col("plain"), pl.col("parts").struct
    request, result = part[1].str.splitn(" ", 2).struct, part[2].str.splitn(" ", 4).struct
    time = pl.col("time").str.to_datetime("%d/%b/%Y:%H:%M:%S %z", time_unit="ms", strict=False)
    is_whole = pl.col("client").is_not_null() & line.str.contains(f'^[^"]*{_FROM_REQUEST}')
    return (
        lines.with_columns(plain=pl.col("text").str.replace_many(_STRAY_QUOTES))
        .with_columns(parts=line.str.splitn('"', 7))
        .with_columns(start=part[0].str.extract_groups(f"{_BEFORE_REQUEST}$"))
        .unnest("start")
        .with_columns(
            time=time.dt.epoch("ms") / 1_000 if timed else pl.lit(None, pl.Float64),
            method=request[0],
            path=request[1].str.replace(r" HTTP/[0-9.]+$", ""),
            status=result[1].cast(pl.Float64, strict=False),
            received=result[2].cast(pl.Float64, strict=False).fill_null(0),  # "-" is no bytes
            user_agent=part[5].str.replace_many({r"\x22": '"', r"\x5C": "\\"}),
            problem=pl.when(~is_whole).then(pl.lit(_UNREADABLE)),
        )
        .drop("plain", "parts")
    )


def _parse_squid(lines: pl.DataFrame) -> pl.DataFrame:
    found = lines.with_columns(parts=pl.col("text").str.extract_groups(_SQUID)).unnest("parts")
    return found.with_columns(
        pl.col("time", "status", "received").cast(pl.Float64),
        problem=pl.when(pl.col("client").is_null()).then(pl.lit(_UNREADABLE)),
    )


@dataclass
class _Zeek:
    """Logs that were joined end to end have a header each, and the fields may differ."""

    names: list[str]
    named: Mapping[str, str]
    title: str

    def parse(self, lines: pl.DataFrame) -> pl.DataFrame:
        header, parts = pl.col("text").str.starts_with(_ZEEK_FIELDS), []
        for part in lines.with_columns(run=header.cum_sum()).partition_by("run", include_key=False):
            if (text := part["text"][0]).startswith(_ZEEK_FIELDS):
                self.names = text.split("\t")[1:]
            parts.append(self._split(part.filter(~pl.col("text").str.starts_with("#"))))
        return pl.concat(parts, how="diagonal")

    def _split(self, lines: pl.DataFrame) -> pl.DataFrame:
        cells, width = pl.col("cells").list, len(self.names)
        problem: Any = pl.when(cells.len() != width).then(
            pl.lit(f"not the {width} fields of the header")
        )
        columns: dict[str, pl.Expr] = {}
        for field, name in _match_names(self.names, self.named, self.title).items():
            cell = cells.get(self.names.index(name), null_on_oob=True)
            cell = columns[field] = pl.when(~cell.is_in(["-", "(empty)"])).then(cell)
            if field in NUMBERS:
                columns[field] = cell.cast(pl.Float64, strict=False)
                is_bad = cell.is_not_null() & columns[field].is_null()
                problem = problem.when(is_bad).then(pl.lit(f"{name} is not a number"))
        split = lines.with_columns(cells=pl.col("text").str.split("\t"))
        return split.select("line", "text", problem=problem, **columns)


def _table_log(table: Table, size: int, named: Mapping[str, str], timed: bool) -> Log:
    names = _match_names(table.names, named, table.title)
    numbers = {field: names[field] for field in NUMBERS if field in names}
    if not timed:
        numbers.pop("time", None)

    def blocks() -> Iterator[pl.DataFrame]:
        columns = None
        for batch in table.batches():
            if columns is None:
                guesses = [
                    guess(
                        name,
                        batch.cells[name],
                        table.reading,
                        "time" if field == "time" else "number",
                    )
                    for field, name in numbers.items()
                ]
                columns = settle_marks(guesses, table.reading, final=True)
            rows, problems = batch.typed(columns)
            frame = pl.DataFrame(
                {field: as_strings(batch.cells[names[field]]) for field in names.keys() - NUMBERS}
                | {field: pl.Series(rows.numbers[name]) for field, name in numbers.items()}
            )
            problem = pl.Series([None] * len(batch), dtype=pl.String)
            yield frame.fill_nan(None).with_columns(
                pl.col(pl.String).str.strip_chars(),
                line=batch.lines,
                problem=problem.scatter(np.fromiter(problems, np.int64), list(problems.values())),
            )

    taken = ", ".join(
        f"{name} as {field}" if name != field else name for field, name in names.items()
    )
    return Log(table.title, f"a table ({taken})", size, frozenset(names), blocks, table.notes)


def _match_names(names: Sequence[str], named: Mapping[str, str], title: str) -> dict[str, str]:
    """The column that holds each field. One that is `named` is not guessed to be another too."""
    plain = {_plain(name): name for name in reversed(names)}
    usual = NAMES | (_NGINX_SIZES if _plain("body_bytes_sent") in plain else {})
    taken = set(map(_plain, named.values()))
    found = {}
    for field in NAMES:
        guesses = [each for each in map(_plain, usual[field]) if each not in taken]
        spellings = [_plain(named[field])] if field in named else guesses
        if name := next((plain[each] for each in spellings if each in plain), None):
            found[field] = name
        elif field in named:
            raise FifcError(f"{title} has no column {named[field]!r}")
    require(
        found.keys() & {"method", "path", "sent", "received"},
        f"{title} is not an Apache, nginx, Squid or Zeek http log, nor a table with a column "
        "method, path, bytes_sent or bytes_received; name a table's own as in --column path=page",
    )
    return found


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
