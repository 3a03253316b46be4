"""Bring the requests of any log into one spelling, and count the lines that give none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from fifc.errors import require
from fifc.events.logs.formats import NAMES, NUMBERS, Log
from fifc.wording import counted, shortened

_EXAMPLES = 5
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#]*@)?"
_HOST = rf"^(?:{_SCHEME})?(\[[^\]]*\]|[^/:?#]+)(?::[0-9]*)?(?:[/?#]|$)"
_LAST_SECOND = 1e11  # This is in the year 5138, so a larger time has a smaller unit.


@dataclass
class Reader:
    """Yields each request that has the `needed` fields. The other lines are `unreadable`."""

    logs: Sequence[Log]
    needed: Sequence[str]
    lines: int = 0
    unreadable: int = 0
    examples: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        lacking = (
            pl.when(pl.col(name).is_null()).then(pl.lit(f"no {name}")) for name in self.needed
        )
        problem = pl.coalesce("problem", *lacking)
        no_domain = 0
        for log in self.logs:
            for block in log.blocks():
                requests = _normalise(block).with_columns(problem)
                bad = requests.filter(pl.col("problem").is_not_null())
                self.lines, self.unreadable = self.lines + len(requests), self.unreadable + len(bad)
                no_domain += int((bad["problem"] == "no domain").sum())
                for row in bad.head(_EXAMPLES - len(self.examples)).iter_rows(named=True):
                    text = f": {shortened(row['text'], 200)}" if "text" in row else ""
                    self.examples.append(f"{log.title}, line {row['line']}: {row['problem']}{text}")
                yield requests.filter(pl.col("problem").is_null()) if len(bad) else requests
        require(self.lines, "there are no requests to read")
        require(
            2 * no_domain <= self.lines,
            "most lines name no domain, which an access log does only in the vhost_combined "
            "format; use --by client",
        )
        require(
            2 * self.unreadable <= self.lines,
            f"{self.unreadable:,} of {counted(self.lines, 'line')} cannot be used, "
            f"such as {next(iter(self.examples), '')}",
        )


def _normalise(block: pl.DataFrame) -> pl.DataFrame:
    """A path loses its query, which may hold secrets and makes every request distinct."""
    absent = {
        name: pl.lit(None, pl.Float64 if name in NUMBERS else pl.String)
        for name in NAMES
        if name not in block.columns
    }
    texts, numbers = pl.col(NAMES.keys() - NUMBERS), pl.col(NUMBERS)
    target, time = pl.col("path"), pl.col("time")
    is_tunnel = pl.col("method").eq_missing("CONNECT") & ~target.str.starts_with("/")
    url = pl.when(is_tunnel | target.str.contains(f"^{_SCHEME}")).then(target)
    named = pl.coalesce("domain", url)
    is_address = named.str.contains(r"^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$")
    host = pl.when(is_address).then(named).otherwise(named.str.extract(_HOST))
    path = target.str.replace(f"^{_SCHEME}[^/?#]*/?", "/").str.replace(r"[?#].*", "")
    thousands = ((time.abs() / _LAST_SECOND).log10() / 3).ceil().clip(0)
    return (
        block.with_columns(**absent)
        .with_columns(
            pl.when(~texts.is_in(["", "-"])).then(texts), pl.when(numbers.is_finite()).then(numbers)
        )
        .with_columns(pl.col("method").str.to_uppercase())
        .with_columns(
            domain=pl.coalesce(host.str.strip_chars("[].").str.to_lowercase(), "server"),
            path=pl.when(~is_tunnel).then(path),
            time=pl.when(thousands <= 3).then(time / 1_000**thousands),
        )
    )
