"""Sum up requests by client or domain, and by window of time, as a table to train on.

Each block of requests is reduced to partial sums, which wait on disk in partitions by key. Only
one partition of the distinct paths and clients is in memory at a time.
"""

import io
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import IO

import polars as pl

from fifc.errors import FifcError, require
from fifc.events.logs.requests import Reader

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_FIRST_MONDAY = 4 * 86_400
_PARTITION_BYTES, _MOST_PARTITIONS = 100_000_000, 128
_CONTEXT: Sequence[str] = ("domain", "path", "user_agent")
_LONGEST_CONTEXT = 500


def read_window(text: str) -> int:
    """The seconds in a length such as 15m."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-zHDWS]+)", text.strip())
    seconds = float(found[1]) * SECONDS.get(found[2].lower(), 0) if found else 0
    if seconds < 1:
        raise FifcError(f"{text!r} is not a length of time such as 30s, 15m, 1h, 2d or 1w")
    return round(seconds)


@dataclass(frozen=True)
class _Plan:
    """The columns that group the requests, the logs' fields, and those whose values are counted."""

    keys: list[str]
    fields: Collection[str]
    distinct: list[str]
    typical: list[str]

    @property
    def sizes(self) -> list[str]:
        return [field for field in ("sent", "received") if field in self.fields]

    @property
    def counted(self) -> list[str]:
        return list(dict.fromkeys(self.typical + self.distinct))


class _Spool:
    """Frames of several kinds, kept in a file in parts. All rows of one key are in one part."""

    def __init__(self, file: IO[bytes], keys: list[str], parts: int) -> None:
        self._file, self._parts = file, parts
        self._part = pl.struct(keys).hash() % parts
        self._extents: dict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)
        self._empty: dict[str, pl.DataFrame] = {}

    def add(self, kind: str, frame: pl.DataFrame) -> None:
        self._empty[kind] = frame.clear()
        for (part,), rows in frame.group_by(part=self._part):
            data = rows.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
            self._extents[kind, part].append((self._file.tell(), self._file.write(data)))

    def read(self, kind: str, part: int) -> pl.DataFrame:
        frames = [self._empty[kind]]
        for start, size in self._extents[kind, part]:
            self._file.seek(start)
            frames.append(pl.read_ipc_stream(io.BytesIO(self._file.read(size))))
        return pl.concat(frames)


def features(reader: Reader, by: str, window: int | None) -> pl.DataFrame:
    """One row for each key, in order of window and then key. Windows start on the UTC clock."""
    plan = _plan(reader, by, window)
    parts = min(sum(log.size for log in reader.logs) // _PARTITION_BYTES + 1, _MOST_PARTITIONS)
    with tempfile.TemporaryFile() as file:
        spool = _Spool(file, plan.keys, parts)
        for requests in reader:
            if window:
                start = (pl.col("time") - _FIRST_MONDAY).floor().cast(pl.Int64) // window * window
                requests = requests.with_columns(window=start + _FIRST_MONDAY)
            spool.add("totals", _totals(requests, plan))
            for field in plan.counted:
                counts = requests.drop_nulls(field).group_by(*plan.keys, value=field).len("count")
                spool.add(field, counts)
        table = pl.concat([_summary(spool, part, plan) for part in range(parts)])
    table = table.sort(plan.keys[::-1])
    if window:
        table = table.with_columns(pl.from_epoch("window").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
    return table


def _plan(reader: Reader, by: str, window: int | None) -> _Plan:
    first, *others = reader.logs
    fields = first.fields
    for log in others:
        require(log.fields == fields, f"{log.title} and {first.title} do not have the same fields")
    require(not window or "time" in fields, f"{first.title} has no time column, for --window")
    require(
        by in fields or (by == "domain" and "path" in fields),
        f"{first.title} has no {by} column; name it with --column {by}=COL",
    )
    distinct: list[str] = ["path", "domain"] if by == "client" else ["client"]
    # `train` knows this table by a typical_ column, so there is always one.
    typical = [field for field in _CONTEXT if field in {*fields, "path"} - {by}]
    distinct = [field for field in distinct if field in fields] or list({"path"} & fields)
    return _Plan([by, "window"] if window else [by], fields, distinct, typical)


def _totals(requests: pl.DataFrame, plan: _Plan) -> pl.DataFrame:
    sizes = pl.col(plan.sizes)
    return requests.group_by(plan.keys).agg(
        sizes.min().name.suffix("_min"),
        sizes.max().name.suffix("_max"),
        sizes.sum().name.suffix("_sum"),
        sizes.count().cast(pl.Int64).name.suffix("_known"),
        requests=pl.len().cast(pl.Int64),
        posts=(pl.col("method") == "POST").sum().cast(pl.Int64),
        errors=(pl.col("status") >= 400).sum().cast(pl.Int64),
    )


def _summary(spool: _Spool, part: int, plan: _Plan) -> pl.DataFrame:
    requests = pl.col("requests").sum()
    measures = {"requests": requests}
    if "method" in plan.fields:
        measures["post_share"] = pl.col("posts").sum() / requests
    for size in plan.sizes:
        mean = pl.col(f"{size}_sum").sum() / pl.col(f"{size}_known").sum()
        measures[f"bytes_{size}_min"] = pl.col(f"{size}_min").min()
        measures[f"bytes_{size}_max"] = pl.col(f"{size}_max").max()
        measures[f"bytes_{size}_mean"] = mean.fill_nan(None)
    if "status" in plan.fields:
        measures["error_share"] = pl.col("errors").sum() / requests
    table = spool.read("totals", part).group_by(plan.keys).agg(**measures)

    count, value = pl.col("count"), pl.col("value")
    for field in plan.counted:
        counts = spool.read(field, part).group_by(*plan.keys, "value").agg(count.sum())
        commonest = counts.filter(count == count.max().over(plan.keys)).group_by(plan.keys)
        typical = value.min().str.head(_LONGEST_CONTEXT).alias(f"typical_{field}")
        for found in (counts.group_by(plan.keys).len(f"distinct_{field}s"), commonest.agg(typical)):
            table = table.join(found, plan.keys, "left")
    return table.select(
        *plan.keys,
        *measures,
        *(pl.col(f"distinct_{field}s").fill_null(0) for field in plan.distinct),
        *(f"typical_{field}" for field in plan.typical),
    )
