"""fifc features"""

import click
import polars as pl

from fifc.cli.options import model_option, reading_options
from fifc.cli.terminal import remark
from fifc.errors import FifcError
from fifc.events.features import features, read_window
from fifc.events.logs.formats import NAMES, open_log
from fifc.events.logs.requests import Reader
from fifc.options import Reading
from fifc.table.files.output import writing_csv
from fifc.wording import counted

_ROWS_AT_ONCE = 50_000


def _window(given: str) -> int:
    try:
        return read_window(given)
    except FifcError as error:
        raise click.BadParameter(str(error)) from error


def _named_field(given: str) -> tuple[str, str]:
    field, _, name = given.partition("=")
    if not name or (field := field.strip().removeprefix("bytes_")) not in NAMES:
        raise click.BadParameter(f"write FIELD=COL, where FIELD is one of {', '.join(NAMES)}")
    return field, name


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--by", type=click.Choice(["client", "domain"]), required=True, help="A row's key.")
@click.option("--window", type=_window, metavar="LENGTH", help="A row for each 15m, 1h, 2d...")
@click.option("-o", "--output", metavar="FILE", help="A .csv, .tsv or .csv.gz file to write.")
@click.option(
    "--column", "named", type=_named_field, multiple=True, metavar="FIELD=COL",
    help="A table's own name for a field, as in client=src.",
)  # fmt: skip
@model_option
@reading_options
def command(
    logs: tuple[str, ...],
    by: str,
    window: int | None,
    output: str | None,
    named: tuple[tuple[str, str], ...],
    model_path: str,
    reading: Reading,
) -> None:
    """Sum up the requests in LOG by client or domain, as CSV that `fifc train` takes.

    LOG is an Apache or nginx combined log, a Squid native log, a Zeek http log, or a table of
    requests. Bytes are sent and received by the client.

    \b
    Example:
      fifc features access.log --by client --window 1h -o clients.csv
    """
    opened = [open_log(path, reading, dict(named), timed=bool(window)) for path in logs]
    reader = Reader(opened, [by, "time"] if window else [by])
    table = features(reader, by, window)
    plain = pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0")
    with writing_csv(table.columns, output, spare=(*logs, model_path)) as writer:
        for part in table.iter_slices(_ROWS_AT_ONCE):
            writer.write(part.with_columns(plain).get_columns())

    for log in opened:
        for note in (f"Read {log.title} as {log.format}.", *log.notes):
            remark(note)
    if reader.unreadable:
        remark(f"Left out {counted(reader.unreadable, 'unreadable line')}:")
        for example in reader.examples:
            remark(f"  {example}")
        if more := reader.unreadable - len(reader.examples):
            remark(f"  and {more:,} more")
    requests = counted(reader.lines - reader.unreadable, "request")
    remark(f"Summed up {requests} in {counted(len(table), 'row')}.")
