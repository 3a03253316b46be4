"""A model against labelled rows that it was not taught."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Floats
from fifc.errors import require
from fifc.model.state import State
from fifc.scoring.metrics import Confusion, Curve
from fifc.scoring.scan import describe_invalid, score_table
from fifc.table.rows import Rows
from fifc.table.source import Table
from fifc.wording import counted


@dataclass(frozen=True)
class Evaluation:
    """`taught`, `unlabelled` and `invalid` count the rows that were left out."""

    curve: Curve
    confusion: Confusion
    taught: int = 0
    unlabelled: int = 0
    invalid: int = 0

    @property
    def anomalies(self) -> int:
        return self.confusion.found + self.confusion.missed

    @property
    def rows(self) -> int:
        return self.anomalies + self.confusion.false_alarms + self.confusion.cleared

    @property
    def figures(self) -> dict[str, float]:
        return {
            "PR-AUC": self.curve.pr_auc,
            "ROC-AUC": self.curve.roc_auc,
            "precision": self.confusion.precision,
            "recall": self.confusion.recall,
            "F1": self.confusion.f1,
        }


class Examiner:
    """Records which rows the model was taught, so that it is not judged on them."""

    def __init__(self, model: State) -> None:
        self._model, self._taught = model, [np.zeros(0, bool)]

    def add(self, rows: Rows) -> None:
        model = self._model
        self._taught.append(model.taught(rows) if len(model.labels) else np.zeros(len(rows), bool))

    def evaluation(self, scores: Floats, verdicts: Floats) -> Evaluation:
        """Each array is (rows,). NaN marks an invalid row's score, or an unknown label."""
        valid = ~np.isnan(scores)
        scores, verdicts = scores[valid], verdicts[valid]
        known = ~np.isnan(verdicts)
        judged = known & ~np.concatenate(self._taught)
        anomalous, taught = verdicts[judged] == 1, int((known & ~judged).sum())
        lacking = "normal rows" if anomalous.any() else "anomalies" if judged.any() else "rows"
        remedy = (
            f" without the {counted(taught, 'row')} that the model was taught; "
            "use other rows, or `fifc evaluate --compare`, which holds some back"
        )
        require(
            anomalous.any() and not anomalous.all(),
            f"there are no labelled {lacking} to judge"
            + (remedy if taught else "; check --label and --anomaly"),
        )
        confusion = Confusion.of(anomalous, scores[judged] > self._model.threshold)
        curve = Curve.of(anomalous, scores[judged])
        return Evaluation(curve, confusion, taught, int((~known).sum()), int((~valid).sum()))


def read_truth(model: State, table: Table, label: str, anomaly: Sequence[str]) -> Floats:
    """1, 0 or NaN for each row, from a column that the model cannot see."""
    require(
        table.find(label) not in map(table.find, model.features),
        f"the model reads column {label!r}, so it cannot be judged by it; "
        "train again with --ignore for that column",
    )
    return model.read_labels(table, label, anomaly)


def evaluate(model: State, table: Table, verdicts: Floats) -> tuple[Evaluation, str | None]:
    """The findings, and a description of the invalid rows if there are any."""
    examiner = Examiner(model)
    scores = score_table(table, model.program, examiner.add)
    invalid = describe_invalid(table, model.program, scores)
    require(not (invalid and np.isnan(scores).all()), f"no row can be scored: {invalid}")
    return examiner.evaluation(scores, verdicts), invalid
