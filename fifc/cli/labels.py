"""fifc labels"""

from collections.abc import Sequence

import click
import numpy as np

from fifc.cli.options import model_option
from fifc.cli.status import show_cutoff, show_labels
from fifc.cli.terminal import show
from fifc.errors import require
from fifc.labels.store import VERDICTS, Labels
from fifc.model.shared import SharedModel
from fifc.table.condition import matching
from fifc.table.files.output import writing_csv
from fifc.table.schema import Column
from fifc.table.source import Table, open_table
from fifc.wording import counted


@click.command()
@model_option
@click.option("--unheeded", is_flag=True, help="Only labels whose rows get the other verdict.")
@click.option("--remove", multiple=True, type=click.IntRange(1), metavar="N", help="By number.")
@click.option("--remove-where", metavar="CONDITION", help="Remove all that meet a condition.")
def command(
    model_path: str, unheeded: bool, remove: tuple[int, ...], remove_where: str | None
) -> None:
    """List the labels as CSV, or remove some and learn from the rest.

    \b
    Examples:
      fifc labels > labels.csv
      fifc labels --remove 3 --remove 7
      fifc labels --remove-where "verdict = normal and host = web-1"
    """
    shared = SharedModel(model_path)
    if not remove and remove_where is None:
        model = shared.state
        listed = _as_table(model.labels, model.program.schema.inputs)
        with writing_csv(listed.names) as writer:
            for batch in listed.pick(model.unheeded()) if unheeded else listed.batches():
                writer.write(list(batch.cells.values()))
        return
    with shared.edit() as editor:
        positions = [number - 1 for number in remove]
        if remove_where is not None:
            matched = matching(_as_table(editor.state.labels), remove_where)
            require(len(matched), "no label meets the condition, so none was removed")
            positions += matched.tolist()
        editor.forget(positions)
    show(f"Removed {counted(len(set(positions)), 'label')}.")
    show_labels(editor.state)
    show_cutoff(editor.state)


def _as_table(labels: Labels, as_written: Sequence[Column] = ()) -> Table:
    cells = labels.columns(as_written)
    own = {
        "number": np.arange(len(labels)) + 1,
        "verdict": [VERDICTS[anomalous] for anomalous in labels.anomalous.tolist()],
    }
    # A user's column may have one of these names too.
    theirs = {f"{name} (column)" if name in own else name: cells[name] for name in cells}
    return open_table(own | theirs)
