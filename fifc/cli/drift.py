"""fifc drift"""

import json
from dataclasses import asdict

import click

from fifc.cli.options import model_option, reading_options
from fifc.cli.status import MOST_COLUMNS_SHOWN
from fifc.cli.terminal import remark, show, show_table
from fifc.measure.drift import ColumnDrift, Drift, Rate, drift
from fifc.model import modelfile
from fifc.options import Reading
from fifc.scoring.scan import describe_invalid
from fifc.wording import counted, percent, shortened, spell_usual

# With fewer rows than this on either side, chance alone can shift a column by over a quarter.
ENOUGH_ROWS = 100


@click.command()
@click.argument("data")
@model_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every column.")
@click.option(
    "--drift-status", type=click.IntRange(0, 125), default=1, show_default=True, metavar="N",
    help="The exit status on drift; 3 tells it from a failure.",
)  # fmt: skip
@reading_options
def command(data: str, model_path: str, as_json: bool, drift_status: int, reading: Reading) -> None:
    """Compare DATA with the training data: the alert rate, shifts, blanks and new categories.

    The exit status is 0 only if the check ran and found no drift.

    \b
    Example:
      fifc drift today.csv || echo "look at the model"
    """
    model = modelfile.read(model_path)
    table = model.open_rows(data, reading)
    found, scores = drift(model, table)
    for note in table.notes:
        remark(note)
    if invalid := describe_invalid(table, model.program, scores):
        remark(f"Could not score {invalid}.")
    if (fewest := min(found.rows, len(model.training.sample))) < ENOUGH_ROWS:
        remark(f"With only {counted(fewest, 'row')} on one side, only a large change can show.")
    if found.alerts.expected > found.training_alerts:
        remark(
            f"The model flags {percent(found.training_alerts)} of its training rows, but about "
            f"{percent(found.alerts.expected)} of any fresh ones. Train it on more rows, or set "
            "its cut-off on fresh ones with `fifc threshold DATA`."
        )
    if as_json:
        click.echo(json.dumps({"drifted": found.drifted} | asdict(found), indent=2))
    else:
        _show_drift(found)
    click.get_current_context().exit(drift_status if found.drifted else 0)


def _show_drift(found: Drift) -> None:
    show_table(
        ("column", "drift", "shift", "training -> now"),
        (
            (shortened(each.name, 30), ", ".join(each.causes), f"{each.shift:.2f}", _changes(each))
            for each in found.columns[:MOST_COLUMNS_SHOWN]
        ),
    )
    if unlisted := len(found.columns[MOST_COLUMNS_SHOWN:]):
        show(f"and {counted(unlisted, 'more column')}, which --json lists")
    show()
    now, expected = percent(found.alerts.now), percent(found.alerts.expected)
    show(f"Alert rate: {now} of {counted(found.rows, 'row')}, against {expected} expected.")
    show(f"Drift: {'; '.join(found.causes)}." if found.drifted else "No drift.")


def _changes(column: ColumnDrift) -> str:
    def change(name: str, rate: Rate | None) -> str | None:
        seen = rate and (rate.expected or rate.now)
        return f"{name} {percent(rate.expected)} -> {percent(rate.now)}" if rate and seen else None

    names = f" ({spell_usual(column.new_names)})" if column.new_names else ""
    new = change("new categories", column.new_categories)
    parts = [f"{column.was} -> {column.now}", change("blanks", column.blanks), new and new + names]
    return "; ".join(filter(None, parts))
