"""The rows that a cut-off rule is measured on."""

from collections.abc import Sequence

import numpy as np

from fifc.errors import require
from fifc.labels.store import Labels
from fifc.model.state import State
from fifc.scoring import scan
from fifc.table.rows import stack
from fifc.table.source import Table
from fifc.wording import counted

# The model keeps these rows, and scores them again after every change.
MOST_CELLS = 4_000_000


def read_calibration_rows(
    model: State, table: Table, label: str | None, anomaly: Sequence[str] = ()
) -> tuple[Labels, list[str]]:
    """The valid rows with a known verdict, and notes on the rest. With no `label`, all are normal.

    A table that is too large is sampled evenly, which keeps the classes in proportion.
    """
    inputs = model.training.schema.kept_inputs
    scores = scan.score_table(table, model.program)
    invalid = scan.describe_invalid(table, model.program, scores)
    verdicts = model.read_labels(table, label, anomaly) if label else np.zeros(len(scores))
    positions = np.flatnonzero(~np.isnan(scores) & ~np.isnan(verdicts))
    unknown = int(np.isnan(verdicts).sum())
    left_out = filter(None, [invalid, counted(unknown, "unlabelled row") if unknown else None])
    notes = [f"Left out {rows}." for rows in left_out]
    require(len(positions), " ".join(["the data has no row to measure the cut-off on.", *notes]))
    if len(positions) > (most := MOST_CELLS // len(inputs)):
        notes.append(f"Measuring on a sample of {most:,} of the {len(positions):,} rows.")
        positions = np.sort(np.random.default_rng(0).choice(positions, most, replace=False))
    rows = stack([batch.typed(model.training.schema.inputs)[0] for batch in table.pick(positions)])
    return Labels.of(rows, verdicts[positions] == 1, inputs), notes
