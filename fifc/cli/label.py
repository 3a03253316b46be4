"""fifc label"""

import click
import numpy as np

from fifc.cli.options import model_option, reading_options
from fifc.cli.status import show_cutoff, show_labels
from fifc.cli.terminal import remark, show
from fifc.errors import require
from fifc.labels.store import VERDICTS, Labels
from fifc.model.shared import SharedModel
from fifc.options import Reading
from fifc.scoring import scan
from fifc.table.condition import matching
from fifc.table.source import open_table
from fifc.wording import counted


@click.command()
@click.argument("data")
@model_option
@click.option("--row", "numbers", type=click.IntRange(1), multiple=True, metavar="N",
              help="A row; the first under the header is 1.")  # fmt: skip
@click.option("--where", metavar="CONDITION", help="All rows that meet a condition.")
@click.option("--as", "verdict", type=click.Choice(VERDICTS, case_sensitive=False), required=True)
@reading_options
def command(
    data: str,
    model_path: str,
    numbers: tuple[int, ...],
    where: str | None,
    verdict: str,
    reading: Reading,
) -> None:
    """Label rows of DATA, and learn from them. A row's new label replaces its old one.

    \b
    Examples:
      fifc label data.csv --row 17 --row 204 --as anomaly
      fifc label data.csv --where "agent contains bot and requests > 100" --as normal
    """
    if bool(numbers) == (where is not None):
        raise click.UsageError("Give either --row or --where.")
    with SharedModel(model_path).edit() as editor:
        model = editor.state
        inputs = model.program.schema.inputs
        table = open_table(data, reading, inputs)
        if where is None:
            rows = sum(map(len, table.batches()))
            require(max(numbers) <= rows, f"there is no row {max(numbers)}: {data} has {rows:,}")
            positions = np.unique(numbers) - 1
        else:
            positions = matching(table, where, model.program.schema)
            require(len(positions), f"no row of {data} meets the condition, so none was labelled")
        anomalous = np.full(len(positions), verdict == "anomaly")
        editor.add_labels(Labels.of(scan.fetch(table, model.program, positions), anomalous, inputs))
    for note in table.notes:
        remark(note)
    replaced = len(model.labels) + len(positions) - len(editor.state.labels)
    in_place = f", in place of {counted(replaced, 'earlier label')}" if replaced else ""
    show(f"Labelled {counted(len(positions), 'row')} {verdict}{in_place}.")
    show_labels(editor.state)
    show_cutoff(editor.state)
