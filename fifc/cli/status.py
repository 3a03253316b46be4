"""What several commands say about a model."""

import numpy as np

from fifc.cli.terminal import remark, show, show_table
from fifc.detectors import DETECTORS
from fifc.model.state import State
from fifc.scoring.phrases import describe_column, describe_operand
from fifc.wording import counted, shortened

MOST_COLUMNS_SHOWN = 60
MOST_LABELS_NAMED = 50


def show_columns(model: State, *, whole: bool = False) -> None:
    """Of a very wide table, only the first number columns are listed, unless `whole`."""
    schema = model.program.schema
    listed = [
        column
        for index, column in enumerate(schema.own_columns)
        if whole or index < MOST_COLUMNS_SHOWN or column.kind != "number"
    ]
    lines = [
        *((column.name, column.kind, describe_column(column, schema)) for column in listed),
        *(
            (column.name, column.kind, describe_operand(column, schema))
            for column in schema.operands
        ),
        *((name, "left out", why) for name, why in model.training.left_out.items()),
    ]
    show_table(("column", "read as", "values"), ((shortened(n, 40), *rest) for n, *rest in lines))
    if unlisted := len(schema.own_columns) - len(listed):
        show(f"and {counted(unlisted, 'more number column')}, which `fifc info` lists")


def show_cutoff(model: State) -> None:
    show(f"Cut-off: {model.threshold:.6g} ({model.cutoff_rule}).")
    alerts = model.sample_scores > model.threshold
    if len(alerts):
        sampled = "sampled " if len(alerts) < model.program.schema.training_rows else ""
        rows = counted(len(alerts), f"{sampled}training row")
        show(f"Alerts: {alerts.sum():,} of {rows} ({alerts.mean():.2%}).")


def show_labels(model: State) -> None:
    anomalies = int(model.labels.anomalous.sum())
    total = len(model.labels)
    show(f"Labels: {total:,} ({total - anomalies:,} normal, {anomalies:,} anomaly).")
    detector = model.training.options.detector
    if total and not DETECTORS[detector].learns_from_labels:
        remark(
            f"The {detector} detector cannot learn from labels. It leaves labelled anomalies out "
            "of its fit, and uses the labels for its cut-off."
        )
    if len(unheeded := model.unheeded()):
        numbers = ", ".join(np.char.mod("%d", unheeded[:MOST_LABELS_NAMED] + 1))
        remark(
            f"The verdict differs from the label for {counted(len(unheeded), 'labelled row')}: "
            f"number {numbers}{', ...' if len(unheeded) > MOST_LABELS_NAMED else ''}. "
            "See `fifc labels --unheeded`."
        )
