"""fifc evaluate"""

import json
from dataclasses import asdict
from typing import Any

import click

from fifc.cli.options import model_option, reading_options
from fifc.cli.terminal import remark, show, show_table
from fifc.measure.compare import Comparison, compare, inherited_options
from fifc.measure.evaluation import Evaluation, evaluate, read_truth
from fifc.model import modelfile
from fifc.options import Options, Reading
from fifc.table.source import open_table
from fifc.wording import counted

# With fewer anomalies than this, one more or less changes a figure by over 0.05.
ENOUGH_ANOMALIES = 20


@click.command()
@click.argument("data")
@model_option
@click.option("--label", required=True, metavar="COL", help="The column of verdicts.")
@click.option("--anomaly", multiple=True, metavar="VALUE", help="The label that means anomaly.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--compare", "comparing", is_flag=True, help="Train and rank the detectors.")
@click.option("--ignore", multiple=True, metavar="COL", help="With --compare: as for train.")
@click.option("--keep", multiple=True, metavar="COL", help="With --compare: as for train.")
@click.option("--derive", multiple=True, metavar="NAME=FORMULA", help="With --compare: likewise.")
@click.option("--text", metavar="COL", help="With --compare: judge bayes on this column.")
@click.option("--seed", type=int, metavar="N", help="With --compare: another split.")
@reading_options
def command(
    data: str,
    model_path: str,
    label: str,
    anomaly: tuple[str, ...],
    as_json: bool,
    comparing: bool,
    reading: Reading,
    **chosen: Any,
) -> None:
    """Measure the model against the labels in DATA, leaving out rows that it was taught.

    --compare needs no model and changes none. It fits each detector to a third of DATA, chooses
    its cut-off on another third, and judges it on the last.

    \b
    Examples:
      fifc evaluate checked.csv --label fault
      fifc evaluate checked.csv --label status --anomaly sick --compare
    """
    given = {name: value for name, value in chosen.items() if value not in (None, ())}
    if given and not comparing:
        raise click.UsageError(f"--{next(iter(given))} goes with --compare.")
    if comparing:
        earlier = modelfile.read(model_path) if modelfile.exists(model_path) else None
        if earlier and earlier.program.recipe:
            table = earlier.open_rows(data, reading, label, anomaly)
        else:
            table = open_table(data, reading)
        if kept := earlier and inherited_options(earlier, table, label):
            remark(f"Using the options of {model_path}.")
        options = kept or Options()
        for name in {"ignore", "keep", "derive"} & given.keys():
            given[name] = tuple(dict.fromkeys([*getattr(options, name), *given[name]]))
        options = options.updated(given | {"anomaly": anomaly or options.anomaly})
        _show_comparison(compare(table, label, options), as_json)
        return
    model = modelfile.read(model_path)
    table = model.open_rows(data, reading, label, anomaly)
    evaluation, invalid = evaluate(model, table, read_truth(model, table, label, anomaly))
    for note in table.notes:
        remark(note)
    if evaluation.taught:
        remark(f"Left out {counted(evaluation.taught, 'row')} that the model was taught.")
    if evaluation.unlabelled:
        remark(f"Left out {counted(evaluation.unlabelled, 'row')} with no label.")
    if invalid:
        remark(f"Left out {invalid}.")
    _remark_if_rough(evaluation)
    if as_json:
        left_out = {name: getattr(evaluation, name) for name in ("taught", "unlabelled", "invalid")}
        _show_json(_record(evaluation, model.threshold) | {"left_out": left_out})
    else:
        _show_evaluation(evaluation, model.threshold)


def _show_evaluation(evaluation: Evaluation, threshold: float) -> None:
    meanings = (
        f"1 is perfect, and chance gives {evaluation.anomalies / evaluation.rows:.3f}",
        "1 is perfect, and chance gives 0.500",
        "of the alerts are anomalies",
        "of the anomalies are alerts",
        f"at the cut-off of {threshold:.6g}",
    )
    for (name, figure), meaning in zip(evaluation.figures.items(), meanings, strict=True):
        show(f"{name:<10} {figure:.3f}  {meaning}")
    show()
    table = evaluation.confusion.table
    show_table(
        ("label", "alert", "no alert"),
        ((name, f"{flagged:,}", f"{passed:,}") for name, flagged, passed in table),
    )


def _show_comparison(comparison: Comparison, as_json: bool) -> None:
    judged = comparison.trials[0].evaluation
    for note in comparison.notes:
        remark(note)
    for detector, why in comparison.unsuited.items():
        remark(f"Skipped {detector}: {why}.")
    remark(
        f"Fitted to {counted(comparison.fitted_rows, 'row')}, cut at the best F1 on "
        f"{comparison.cutoff_rows:,} others, and judged on {judged.rows:,} more, "
        f"{judged.anomalies:,} of them anomalous."
    )
    _remark_if_rough(judged)
    if as_json:
        ranking = [
            {"detector": trial.detector, "taught": trial.taught}
            | _record(trial.evaluation, trial.threshold)
            for trial in comparison.trials
        ]
        _show_json({"ranking": ranking, "skipped": comparison.unsuited})
        return
    lines = []
    for trial in comparison.trials:
        figures = (f"{figure:.3f}" for figure in trial.evaluation.figures.values())
        lines.append((trial.detector, *figures, "with labels" if trial.taught else "no labels"))
    show_table(("detector", *judged.figures, "trained"), lines)


def _remark_if_rough(evaluation: Evaluation) -> None:
    if evaluation.anomalies < ENOUGH_ANOMALIES:
        anomalies = counted(evaluation.anomalies, "anomalous row")
        remark(f"With only {anomalies} to judge by, these figures are rough.")


def _record(evaluation: Evaluation, threshold: float) -> dict[str, object]:
    figures = {name.lower().replace("-", "_"): each for name, each in evaluation.figures.items()}
    return figures | {
        "threshold": threshold,
        "rows": evaluation.rows,
        "anomalies": evaluation.anomalies,
        "confusion": asdict(evaluation.confusion),
    }


def _show_json(record: dict[str, object]) -> None:
    click.echo(json.dumps(record, indent=2))
