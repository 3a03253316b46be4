"""fifc label"""

from pathlib import Path

import click
import numpy as np

from fifc.cli.feedback import editing, signature_options
from fifc.cli.options import model_option, reading_options
from fifc.cli.status import show_cutoff, show_labels
from fifc.cli.terminal import remark, show
from fifc.errors import require
from fifc.labels.provenance import Signature
from fifc.labels.store import VERDICTS, Labels
from fifc.model.shared import SharedModel
from fifc.options import Reading
from fifc.scoring import scan
from fifc.wording import counted, numbered


@click.command()
@click.argument("data")
@model_option
@click.option("--row", "numbers", type=click.IntRange(1), multiple=True, metavar="N",
              help="A row; the first under the header is 1.")  # fmt: skip
@click.option("--where", metavar="CONDITION", help="All rows that meet a condition.")
@click.option("--as", "verdict", type=click.Choice(VERDICTS, case_sensitive=False), required=True)
@click.option("--overrule", is_flag=True, help="Let --where overturn verdicts on single rows.")
@signature_options
@reading_options
def command(
    data: str,
    model_path: str,
    numbers: tuple[int, ...],
    where: str | None,
    verdict: str,
    overrule: bool,
    signature: Signature,
    reading: Reading,
) -> None:
    """Label rows of DATA, and learn from them. A row's new label replaces its old one.

    A condition may test any column, and the model's score and verdict. It leaves alone the rows
    that were labelled one by one, and names those that have the other verdict.

    \b
    Examples:
      fifc label data.csv --row 17 --row 204 --as anomaly --note "ticket 4711"
      fifc label data.csv --where "verdict = anomaly and agent contains bot" --as normal
    """
    if bool(numbers) == (where is not None):
        raise click.UsageError("Give either --row or --where.")
    with editing(SharedModel(model_path)) as editor:
        before = editor.state
        inputs = before.program.schema.inputs
        table = before.open_rows(data, reading)
        if where is None:
            rows = sum(map(len, table.batches()))
            require(max(numbers) <= rows, f"there is no row {max(numbers)}: {data} has {rows:,}")
            positions = np.unique(numbers) - 1
        else:
            positions = scan.matching(table, before.program, where)
            require(len(positions), f"no row of {data} meets the condition, so none was labelled")
        anomalous = np.full(len(positions), verdict == "anomaly")
        which = "rows" if where else numbered("row", positions + 1)
        spared = editor.add_labels(
            Labels.of(scan.fetch(table, before.program, positions), anomalous, inputs),
            signature,
            f"labelled {which} of {Path(data).name} {verdict}",
            condition=where or "",
            bulk=where is not None,
            overrule=overrule,
        )
    for note in table.notes:
        remark(note)
    changes = editor.state.history[len(before.history) :]
    replaced = sum(len(change.removed or ()) for change in changes)
    in_place = f", in place of {counted(replaced, 'earlier label')}" if replaced else ""
    show(f"Labelled {counted(int((~spared).sum()), 'row')} {verdict}{in_place}.")
    if (replaced or spared.any()) and before.ignored:
        show("Rows that differ only in ignored columns count as one row.")
    if spared.any():
        show(
            f"Left alone {numbered('row', positions[spared] + 1, 50)}, which had been labelled "
            f"{VERDICTS[verdict == 'normal']} one by one; --overrule changes such rows too."
        )
    show_labels(editor.state)
    show_cutoff(editor.state)
