"""Choose what a summed-up row says about its events."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fifc.arrays import Floats
from fifc.events.aggregates import checksum
from fifc.events.reading import key_slots, source_of
from fifc.events.recipe import Aggregate, Step
from fifc.table.column import Column

# A value is common once this many keys have touched it, and this share of them.
_COMMON_KEYS, _COMMON_SHARE = 3, 0.01
_MOST_COMMON = 2_000
_FEW_STATES, _PREVAILS = 10, 0.8
# Two columns whose ranks correlate more than this say the same thing.
_ALIKE = 0.8
# Where the 99th percentile is this many times the median, large values are routine.
_LONG_TAIL = 30
_SIZES = ("min", "max", "mean")


def of_requests(has: Sequence[str], by: Sequence[str]) -> list[Aggregate]:
    """The columns of `fifc features`, for a log whose requests have the columns `has`."""
    counted = ["path", "domain"] if "client" in by else ["client"]
    distinct = [name for name in counted if name in has] or ["path"]
    aggregates = [
        Aggregate("requests", "count"),
        Aggregate("post_share", "mean", "post"),
        *(
            Aggregate(f"{size}_{function}", function, size)
            for size in ("bytes_sent", "bytes_received")
            for function in _SIZES
        ),
        Aggregate("error_share", "mean", "error"),
        *(Aggregate(f"distinct_{name}s", "distinct", name) for name in distinct),
        *(_typical(name) for name in ("domain", "path", "user_agent") if name not in by),
    ]
    return [each for each in aggregates if each.column in ("", *has) or each == _typical("path")]


def of_columns(columns: Sequence[Column]) -> Iterator[Aggregate]:
    """What a row says about any other columns of its events."""
    for name in (column.name for column in columns if column.kind == "number"):
        yield from (Aggregate(f"{name}_{each}", each, name) for each in ("mean", "max", "min"))
    texts = [column.name for column in columns if column.kind != "number"]
    yield from (Aggregate(f"distinct_{name}", "distinct", name) for name in texts)
    yield from map(_typical, texts)


def _typical(name: str) -> Aggregate:
    return Aggregate(f"typical_{name}", "typical", name)


def for_a_model(step: Step, events: pl.DataFrame) -> Iterator[Aggregate]:
    """What a model's rows have beyond those of `fifc features`, given the first `events`."""
    for each in step.aggregates:
        if each.name == "error_share":
            yield Aggregate("errors", "sum", each.column)
        if each.function == "max" and _has_long_tail(events[source_of(each)].to_numpy()):
            yield Aggregate(f"{each.column}_log10", "log10", each.column)
        if each.function == "typical":
            yield Aggregate(f"rare_{each.column}_share", "rare_share", each.column)
            if _has_usual_value(events[source_of(each)]):
                yield Aggregate(f"unusual_{each.column}_count", "rare_count", each.column)
            if 0 < events[source_of(each)].null_count() < len(events):
                yield Aggregate(f"no_{each.column}_share", "blank_share", each.column)


def _has_usual_value(texts: pl.Series) -> bool:
    """Whether these are a few states, such as ok and failed, of which one prevails."""
    counts = texts.drop_nulls().unique_counts().to_numpy()
    return bool(1 < len(counts) <= _FEW_STATES and counts.max() >= _PREVAILS * counts.sum())


def _has_long_tail(values: Floats) -> bool:
    values = values[np.isfinite(values)]
    if (values < 0).any() or not values.any():
        return False
    usual, high = np.quantile(values[values > 0], [0.5, 0.99])
    return bool(high > _LONG_TAIL * usual)


def with_common_values(aggregate: Aggregate, events: pl.DataFrame, by: Sequence[str]) -> Aggregate:
    """Keys are counted, and not events, so that no one client can make a value common."""
    if aggregate.function == "rare_count":
        usual = events[source_of(aggregate)].drop_nulls().mode().sort().head(1)
        return replace(aggregate, common=tuple(map(checksum, usual)))
    if aggregate.function != "rare_share":
        return aggregate
    keys = events.select(key_slots(by)).hash_rows() if by else pl.int_range(len(events), eager=True)
    touches = pl.DataFrame({"key": keys, "value": events[source_of(aggregate)]}).drop_nulls()
    counts = touches.unique()["value"].value_counts(name="keys")
    least = max(min(_COMMON_KEYS, keys.n_unique() / 2), _COMMON_SHARE * keys.n_unique())
    common = counts.filter(pl.col("keys") >= least).top_k(_MOST_COMMON, by=["keys", "value"])
    return replace(aggregate, common=tuple(sorted(map(checksum, common["value"]))))


def _is_size(aggregate: Aggregate) -> bool:
    return aggregate.function in (*_SIZES, "log10") and aggregate.name.endswith(aggregate.function)


def repeats(aggregates: Sequence[Aggregate], rows: dict[str, pl.Series]) -> dict[str, str]:
    """The sizes for which another stands. Together they would crowd out the rest."""
    logs = {each.column: each.name for each in aggregates if each.function == "log10"}
    sizes = [each for each in aggregates if each.name in rows and _is_size(each)]
    kept: dict[str, pl.Series] = {}
    found = {}
    for size in sorted(sizes, key=lambda each: each.function in ("min", "max")):
        ranks = rows[size.name].fill_null(-np.inf).rank()
        alike = [n for n, other in kept.items() if pl.select(pl.corr(ranks, other)).item() > _ALIKE]
        if (log := logs.get(size.column, size.name)) != size.name:
            found[size.name] = f"{log} stands for it"
        elif alike:
            found[size.name] = f"{alike[0]} stands for it"
        else:
            kept[size.name] = ranks
    return found
