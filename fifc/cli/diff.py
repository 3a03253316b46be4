"""fifc diff"""

import json
from dataclasses import asdict

import click
import numpy as np

from fifc.cli.options import reading_options
from fifc.cli.terminal import remark, show
from fifc.errors import FifcError, require
from fifc.measure.alert_changes import Judged
from fifc.measure.diff import compare_on, compare_on_kept_rows, diff, judge
from fifc.measure.diff_text import alert_lines, code, diff_lines
from fifc.model import modelfile
from fifc.model.state import State
from fifc.options import Reading
from fifc.scoring.scan import describe_invalid
from fifc.wording import counted


@click.command()
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with nothing cut short.")
@reading_options
def command(old: str, new: str, data: str | None, as_json: bool, reading: Reading) -> None:
    """Say what changed from the model file OLD to NEW, and which alerts came and went on DATA.

    Without DATA, it compares them on the training rows that they keep. The text is Markdown.

    \b
    Example:
      git show main:model.fifc > before.fifc
      fifc diff before.fifc model.fifc today.csv
    """
    before, after = modelfile.read(old), modelfile.read(new)
    found, alerts, obstacle = diff(before, after), None, None
    judged = _judge(after, data, reading) if data else None
    try:
        if data and judged:
            compared = compare_on(judged, before, data, reading)
        else:
            compared = compare_on_kept_rows(before, after)
        alerts = compared.changes()
    except FifcError as error:
        obstacle = str(error)

    if as_json:
        on_rows = {"alerts": alerts and asdict(alerts), "alerts_not_compared": obstacle}
        click.echo(json.dumps({"same": found.is_empty, **asdict(found), **on_rows}, indent=2))
        return
    lines = [f"They cannot be compared: {code(obstacle)}"]
    if alerts:
        rows = counted(alerts.rows, "row" if data else "training row")
        lines = [*alert_lines(alerts, f"On {rows} of {code(data)}" if data else f"On {rows}")]
    for line in diff_lines(found, lines):
        show(line)


def _judge(model: State, data: str, reading: Reading) -> Judged:
    table = model.open_rows(data, reading)
    judged = judge(model, table)
    for note in table.notes:
        remark(note)
    require(len(judged.scores), "the data has no rows")
    if invalid := describe_invalid(table, model.program, judged.scores):
        require(not np.isnan(judged.scores).all(), f"no row can be scored: {invalid}")
        remark(f"Could not score {invalid}.")
    return judged
