"""The functions over one key's events. Windows, history and series all use this one table.

Each function is spelled side by side for the library, the scorer's Stream and Spark.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fifc.arrays import Floats, Ints

if TYPE_CHECKING:
    import polars as pl

    from fifc.events.recipe import Aggregate

# Sums depend in their last bits on the order of adding, and a tree could split on that noise.
DIGITS = 12
# Fewer gaps than this are often even by chance.
FEWEST_GAPS = 5
LONGEST_TEXT = 500
_POWERS = np.array([float(10**exponent) for exponent in range(23)])


@dataclass(frozen=True)
class Spans:
    """Events in order of key and time. Span i holds those from `starts[i]` up to `ends[i]`.

    Neither `starts` nor `ends` ever falls, and no span is empty.
    """

    cells: "pl.Series"
    starts: Ints
    ends: Ints

    @cached_property
    def numbers(self) -> Floats:
        return self.cells.to_numpy()

    @cached_property
    def sizes(self) -> Ints:
        return self.ends - self.starts

    @cached_property
    def known(self) -> Floats:
        """How many cells of each span are not blank."""
        return self.count(self.cells.is_not_null().to_numpy())

    @cached_property
    def total(self) -> Floats:
        total = self._fold(np.add, np.nan_to_num(self.numbers), 0.0)
        return np.where(self.known > 0, total, np.nan)

    def count(self, flags: Any) -> Floats:
        before = np.append(0.0, np.cumsum(flags))
        counts: Floats = before[self.ends] - before[self.starts]
        return counts

    def extreme(self, choose: np.ufunc) -> Floats:
        return self._fold(choose, self.numbers, np.nan)

    def deviation(self) -> Floats:
        """The sample standard deviation."""
        zeros = np.zeros(len(self.numbers))
        moments = np.array([~np.isnan(self.numbers), np.nan_to_num(self.numbers), zeros]).T
        squares = self._fold(_merge_moments, moments, 0.0)[:, 2]
        return np.where(self.known > 1, np.sqrt(squares / (self.known - 1)), np.nan)

    def change(self) -> Floats:
        """From the last cell but one to the last."""
        changes = self.numbers[self.ends - 1] - self.numbers[self.ends - 2]
        return np.where(self.sizes > 1, changes, np.nan)

    def distinct(self) -> Ints:
        """A cell counts for the spans that hold it and that start after its value last came."""
        known = np.flatnonzero(self.cells.is_not_null().to_numpy())
        hashes = self.cells.hash().to_numpy()[known]
        order = np.argsort(hashes, kind="stable")
        positions, hashes = known[order], hashes[order]
        previous = np.full(len(self.cells), -1)
        previous[positions[1:]] = np.where(hashes[1:] == hashes[:-1], positions[:-1], -1)
        started, ended = (
            np.append(0, np.bincount(bounds, minlength=len(self.cells)).cumsum())
            for bounds in (self.starts, self.ends)
        )
        stop = started[known + 1]
        first = np.minimum(np.maximum(started[previous[known] + 1], ended[known + 1]), stop)
        size = len(self.starts) + 1
        steps = np.bincount(first, minlength=size) - np.bincount(stop, minlength=size)
        return steps.cumsum()[:-1]

    def rare_count(self, common: tuple[int, ...]) -> Floats:
        known = frozenset(common)
        rare = [text for text in self.cells.drop_nulls().unique() if checksum(text) not in known]
        return self.count(self.cells.is_in(rare).fill_null(False).to_numpy())

    def regularity(self) -> Floats:
        """1 / (1 + the gaps' deviation over their mean). The spans must not overlap."""
        gaps = Spans(self.cells.diff().scatter(self.starts, None), self.starts, self.ends)
        regularity = gaps.total / (gaps.total + gaps.known * gaps.deviation())
        return np.where((gaps.known >= FEWEST_GAPS) & (gaps.total > 0), regularity, 0.0)

    def typical(self) -> "pl.Series":
        """The commonest text, or the first in sort order among equals. No spans may overlap."""
        import polars as pl

        spans = np.repeat(np.arange(len(self.starts)), self.sizes)
        cells = pl.DataFrame({"span": spans, "text": self.cells}).drop_nulls()
        counts = cells.group_by("span", "text").len()
        best = counts.filter(pl.col("len") == pl.col("len").max().over("span"))
        best = best.group_by("span").agg(pl.col("text").min().str.head(LONGEST_TEXT))
        blanks = pl.repeat(None, len(self.starts), dtype=pl.String, eager=True)
        return blanks.scatter(best["span"], best["text"])

    def _fold(self, merge: Callable[[Any, Any], Any], level: Floats, empty: float) -> Floats:
        """Merge each span's cells up a segment tree.

        Nothing is ever subtracted, so a huge value leaves no trace once it has left the span.
        """
        result = np.full((len(self.starts), *level.shape[1:]), empty)
        spans, low, high = np.arange(len(self.starts)), self.starts, self.ends
        while len(spans):
            for edge, node in ((low, low), (high, high - 1)):
                odd = np.flatnonzero(edge & 1)
                result[spans[odd]] = merge(result[spans[odd]], level[node[odd]])
            low, high = (low + 1) >> 1, high >> 1
            left = np.flatnonzero(low < high)
            spans, low, high = spans[left], low[left], high[left]
            level = merge(level[:-1:2], level[1::2])
        return result


def _merge_moments(a: Floats, b: Floats) -> Floats:
    """Each row is a count, a mean and a sum of squared deviations."""
    count, step = a[:, 0] + b[:, 0], b[:, 1] - a[:, 1]
    shift = step * (b[:, 0] / np.maximum(count, 1))
    return np.array([count, a[:, 1] + shift, a[:, 2] + b[:, 2] + step * (shift * a[:, 0])]).T


def checksum(text: str) -> int:
    """The model keeps this in place of a value, which may be private."""
    return zlib.crc32(text.encode())


def rounded(numbers: Floats) -> Floats:
    """To `DIGITS` significant digits, wherever a power of ten can do that exactly."""
    exponents = DIGITS - 1 - np.floor(np.log10(abs(numbers)))
    fits = (exponents >= 0) & (exponents < len(_POWERS))
    powers = _POWERS[np.where(fits, exponents, 0).astype(int)]
    return np.where(fits, np.floor(numbers * powers + 0.5) / powers, numbers)


@dataclass(frozen=True)
class Function:
    """What a function `reads` of each event, and its three spellings.

    `python` reads {state}, an instance of the Stream's class `state`. In `sql`, {x} is the cell
    and {over} the span. Both may name a field of the Aggregate, such as {rows}.
    """

    reads: Literal["number", "text", "time", "nothing"]
    batch: Callable[[Spans, "Aggregate"], Any]
    state: Literal["Summary", "Values", "Change"]
    python: str
    sql: str
    is_rounded: bool = False

    def of(self, spans: Spans, aggregate: "Aggregate") -> "pl.Series":
        import polars as pl

        with np.errstate(all="ignore"):
            values = self.batch(spans, aggregate)
            values = rounded(values) if self.is_rounded else values
        return pl.Series(aggregate.name, values, nan_to_null=True)


_CHANGE = "{x} - LAG({x}) {over}"
FUNCTIONS = {
    "count": Function(
        "nothing",
        lambda spans, _: spans.sizes,
        "Summary",
        "{state}.count",
        "COUNT(*) {over}",
    ),
    "sum": Function(
        "number",
        lambda spans, _: spans.total,
        "Summary",
        "{state}.total if {state}.known else NAN",
        "SUM({x}) {over}",
        is_rounded=True,
    ),
    "mean": Function(
        "number",
        lambda spans, _: spans.total / spans.known,
        "Summary",
        "{state}.total / {state}.known if {state}.known else NAN",
        "AVG({x}) {over}",
        is_rounded=True,
    ),
    "std": Function(
        "number",
        lambda spans, _: spans.deviation(),
        "Summary",
        "{state}.deviation()",
        "STDDEV_SAMP({x}) {over}",
        is_rounded=True,
    ),
    "min": Function(
        "number",
        lambda spans, _: spans.extreme(np.fmin),
        "Summary",
        "{state}.least",
        "MIN({x}) {over}",
    ),
    "max": Function(
        "number",
        lambda spans, _: spans.extreme(np.fmax),
        "Summary",
        "{state}.greatest",
        "MAX({x}) {over}",
    ),
    "distinct": Function(
        "text",
        lambda spans, _: spans.distinct(),
        "Values",
        "len({state}.counts)",
        "SIZE(COLLECT_SET({x}) {over})",
    ),
    "since_last": Function(
        "time", lambda spans, _: spans.change(), "Change", "{state}.change", _CHANGE
    ),
    "change": Function(
        "number", lambda spans, _: spans.change(), "Change", "{state}.change", _CHANGE
    ),
    # A mean in which the usual value stands in for blanks, and for readings before the first.
    "level": Function(
        "number",
        lambda spans, of: (spans.total + (of.rows - spans.known) * of.usual) / of.rows,
        "Summary",
        "({state}.total + ({rows} - {state}.known) * {usual}) / {rows} if {state}.known else NAN",
        "(SUM({x}) {over} + ({rows} - COUNT({x}) {over}) * {usual}) / {rows}",
        is_rounded=True,
    ),
    # The rest are only for windows.
    "log10": Function(
        "number",
        lambda spans, _: np.log10(1 + np.maximum(spans.total / spans.known, 0)),
        "Summary",
        "math.log10(1 + max({state}.total / {state}.known, 0)) if {state}.known else NAN",
        "LOG10(1 + IF(AVG({x}) < 0, 0, AVG({x})))",
        is_rounded=True,
    ),
    "blank_share": Function(
        "text",
        lambda spans, _: (spans.sizes - spans.known) / spans.sizes,
        "Values",
        "({state}.count - sum({state}.counts.values())) / float({state}.count)",
        "COUNT_IF({x} IS NULL) / COUNT(*)",
    ),
    "regularity": Function(
        "time",
        lambda spans, _: spans.regularity(),
        "Values",
        "{state}.regularity()",
        f"IF(COUNT({{gap}}) >= {FEWEST_GAPS} AND SUM({{gap}}) > 0, "
        "SUM({gap}) / (SUM({gap}) + COUNT({gap}) * STDDEV_SAMP({gap})), 0)",
        is_rounded=True,
    ),
    "rare_count": Function(
        "text",
        lambda spans, of: spans.rare_count(of.common),
        "Values",
        "{state}.rare_count({common})",
        "COUNT_IF(NOT ARRAY_CONTAINS({common}, CRC32({x})))",
    ),
    "rare_share": Function(
        "text",
        lambda spans, of: spans.rare_count(of.common) / spans.sizes,
        "Values",
        "{state}.rare_count({common}) / ({state}.count + 0.0)",
        "COUNT_IF(NOT ARRAY_CONTAINS({common}, CRC32({x}))) / COUNT(*)",
    ),
    "typical": Function(
        "text",
        lambda spans, _: spans.typical(),
        "Values",
        "{state}.typical()",
        f"LEFT(MODE({{x}}, TRUE), {LONGEST_TEXT})",
    ),
}
