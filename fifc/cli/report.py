"""fifc report"""

from pathlib import Path

import click

from fifc.cli.options import model_option, reading_options
from fifc.cli.terminal import remark
from fifc.errors import require
from fifc.measure.evaluation import read_truth
from fifc.measure.report import report
from fifc.model import modelfile
from fifc.options import Reading
from fifc.table.files.atomic import replacing
from fifc.table.files.output import refuse_overwriting


@click.command()
@click.argument("data")
@model_option
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE")
@click.option("--label", metavar="COL", help="A column of verdicts, for the PR and ROC curves.")
@click.option("--anomaly", multiple=True, metavar="VALUE", help="The label that means anomaly.")
@click.option(
    "--top", type=click.IntRange(1, 1_000), default=15, show_default=True, metavar="N",
    help="Alerts to show.",
)  # fmt: skip
@reading_options
def command(
    data: str,
    model_path: str,
    output: str,
    label: str | None,
    anomaly: tuple[str, ...],
    top: int,
    reading: Reading,
) -> None:
    """Write one self-contained page: scores, top alerts, feedback, drift and curves.

    \b
    Example:
      fifc report today.csv -o report.html
    """
    refuse_overwriting(Path(output), (data, model_path))
    is_page = output.lower().endswith((".html", ".htm"))
    require(
        is_page or output == "-", f"cannot write {output}: the report is a page, so name it .html"
    )
    model = modelfile.read(model_path)
    table = model.open_rows(data, reading, label or model.training.options.label, anomaly)
    if not label and model.training.options.label and table.matches(model.training.options.label):
        label = model.training.options.label
    verdicts = read_truth(model, table, label, anomaly) if label else None
    title = "Standard input" if data == "-" else Path(data).name
    page = report(model, table, title, verdicts, top)
    for note in table.notes:
        remark(note)
    if output == "-":
        click.echo(page.encode())
        return
    with replacing(output) as draft:
        draft.write_text(page, encoding="utf-8")
    remark(f"Wrote {output}.")
