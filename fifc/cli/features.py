"""fifc features"""

from itertools import chain, islice
from typing import Any

import click
import polars as pl

from fifc.cli.options import model_option, reading_options
from fifc.cli.terminal import remark
from fifc.errors import FifcError, require
from fifc.events.logs.formats import NAMES
from fifc.events.logs.requests import open_events
from fifc.events.recipe import read_duration
from fifc.events.summaries import features
from fifc.model import modelfile
from fifc.options import Options, Reading
from fifc.table.files.output import writing_csv
from fifc.table.parse.cells import Cells


def _window(given: str) -> str:
    try:
        read_duration(given)
    except FifcError as error:
        raise click.BadParameter(str(error)) from error
    return given


def _named_field(given: str) -> tuple[str, str]:
    field, _, name = given.partition("=")
    field = {"sent": "bytes_sent", "received": "bytes_received"}.get(field.strip(), field.strip())
    if not name or field not in NAMES:
        raise click.BadParameter(f"write FIELD=COL, where FIELD is one of {', '.join(NAMES)}")
    return field, name


@click.command()
@click.argument("logs", metavar="EVENTS...", nargs=-1, required=True)
@click.option("--by", multiple=True, metavar="COL", help="A row's key, such as client or domain.")
@click.option("--window", type=_window, metavar="LENGTH", help="A row for each 15m, 1h, 2d...")
@click.option("--time", metavar="COL", help="The column that says when.  [default: guessed]")
@click.option("-o", "--output", metavar="FILE", help="A .csv, .tsv or .csv.gz file to write.")
@click.option(
    "--column", "named", type=_named_field, multiple=True, metavar="FIELD=COL",
    help="A table's own name for a field of a request, as in client=src.",
)  # fmt: skip
@model_option
@reading_options
def command(
    logs: tuple[str, ...],
    output: str | None,
    named: tuple[tuple[str, str], ...],
    model_path: str,
    reading: Reading,
    **how: Any,
) -> None:
    """Sum up EVENTS by key and window, as CSV. Without --by or --window, as the model does.

    EVENTS is an Apache, nginx, Squid or Zeek log, or any table of events.

    \b
    Example:
      fifc features access.log --by client --window 1h -o clients.csv
    """
    if how["by"] or how["window"]:
        opened = [open_events(path, reading, named=dict(named)) for path in logs]
        table = features(opened, Options(reading=reading, **how))
    else:
        model = modelfile.read(model_path) if modelfile.exists(model_path) else None
        if not (model and model.program.recipe) or len(logs) > 1:
            raise click.UsageError("Give --by, or one file and a model that takes raw events.")
        table = model.open_rows(logs[0], reading)
    batches = table.batches()
    # Reading the first batch sums everything up, so that a refusal comes before any output.
    first = list(islice(batches, 1))
    require(first, "there are no events to read")
    with writing_csv(list(table.names), output, spare=(*logs, model_path)) as writer:
        for batch in chain(first, batches):
            writer.write(list(map(_without_point_zero, batch.cells.values())))
    for note in table.notes:
        remark(note)


def _without_point_zero(cells: Cells) -> Cells:
    is_float = isinstance(cells, pl.Series) and cells.dtype == pl.Float64
    return pl.Series(cells).cast(pl.String).str.strip_suffix(".0") if is_float else cells
