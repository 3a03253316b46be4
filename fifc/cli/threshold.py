"""fifc threshold"""

import click

from fifc.cli.feedback import editing
from fifc.cli.options import model_option, reading_options, share
from fifc.cli.status import show_cutoff, show_labels
from fifc.cli.terminal import remark, show
from fifc.errors import require
from fifc.model.calibration import read_calibration_rows
from fifc.model.shared import SharedModel
from fifc.model.state import State
from fifc.options import Reading
from fifc.scoring.cutoff import Kind, Rule
from fifc.wording import counted

_ON_VERDICTS = ("f1", "break-even")
_ON_LABELS = (*_ON_VERDICTS, "false-alarms")
_ON_ROWS = (*_ON_LABELS, "share")


@click.command()
@click.argument("data", required=False)
@model_option
@click.option("--alerts", type=share, metavar="SHARE", help="Flag at most this share of rows.")
@click.option("--per-day", type=click.FloatRange(0), metavar="N", help="At most N alerts a day.")
@click.option("--volume", type=click.IntRange(1), metavar="N", help="Rows a day, for --per-day.")
@click.option("--false-alarms", type=share, metavar="SHARE", help="At most this of normal rows.")
@click.option("--best-f1", is_flag=True, help="The best F1.")
@click.option("--break-even", is_flag=True, help="Equal accuracy on both classes.")
@click.option("--value", type=float, metavar="SCORE", help="A fixed score.")
@click.option("--chi-square", type=share, metavar="LEVEL", help="For gaussian and mahalanobis.")
@click.option("--bayes", is_flag=True, help="Bayes' rule, for the bayes detector.")
@click.option("--default", is_flag=True, help="Back to the top 1%, moved to honour the labels.")
@click.option("--label", metavar="COL", help="The column of verdicts in DATA.")
@click.option("--anomaly", multiple=True, metavar="VALUE", help="The label that means anomaly.")
@reading_options
def command(
    data: str | None,
    model_path: str,
    label: str | None,
    anomaly: tuple[str, ...],
    reading: Reading,
    **choice: float | None,
) -> None:
    """Show the cut-off, or choose the rule that sets it, now and after every later change.

    Rules are measured on DATA, which the model then keeps, or else on the model's own training
    rows and labels. Without --label, all of DATA counts as normal.

    \b
    Examples:
      fifc threshold --per-day 20 --volume 50000
      fifc threshold quiet_week.csv --false-alarms 0.1%
      fifc threshold checked.csv --label fault --best-f1
    """
    rule, shared = _chosen_rule(choice), SharedModel(model_path)
    if data and not (rule and rule.kind in _ON_ROWS):
        raise click.UsageError("DATA goes with a rule that is measured on rows, such as --alerts.")
    if ((label or anomaly) and not (data and label)) or (
        data and rule and rule.kind in _ON_VERDICTS and not label
    ):
        raise click.UsageError("This rule takes DATA and --label together.")
    if rule:
        with editing(shared) as editor:
            if data:
                table = editor.state.open_rows(data, reading, label, anomaly)
                calibration_rows, notes = read_calibration_rows(editor.state, table, label, anomaly)
                rule = Rule(rule.kind, rule.level, calibration_rows)
                for note in (*table.notes, *notes):
                    remark(note)
            editor.set_rule(rule)
    show_cutoff(shared.state)
    _show_flagged(shared.state)
    if len(shared.state.labels):
        show_labels(shared.state)


def _chosen_rule(choice: dict[str, float | None]) -> Rule | None:
    per_day, volume = choice["per_day"], choice.pop("volume")
    if (per_day is None) != (volume is None):
        raise click.UsageError("--per-day and --volume go together.")
    if per_day is not None and volume is not None:
        require(per_day < volume, "--per-day must be less than --volume")
        choice["per_day"] = per_day / volume
    kinds: dict[str, Kind] = {
        "alerts": "share",
        "per_day": "share",
        "false_alarms": "false-alarms",
        "best_f1": "f1",
        "break_even": "break-even",
        "value": "value",
        "chi_square": "chi-square",
        "bayes": "bayes",
        "default": "labels",
    }
    rules = [
        Rule(kinds[name]) if level is True else Rule(kinds[name], level)
        for name, level in choice.items()
        if level is not None and level is not False
    ]
    if len(rules) > 1:
        raise click.UsageError("Choose one rule.")
    return rules[0] if rules else None


def _show_flagged(model: State) -> None:
    rule = model.rule
    judged = rule.calibration_rows or (model.labels if rule.kind in _ON_LABELS else None)
    if judged:
        alerts = model.program.score_rows(judged.rows) > model.threshold
        for noun, which in (("anomalous", judged.anomalous), ("other", ~judged.anomalous)):
            if which.any():
                rows = counted(which.sum(), f"{noun} row" if judged.anomalous.any() else "row")
                show(f"Flagged: {alerts[which].sum():,} of {rows} ({alerts[which].mean():.2%}).")
