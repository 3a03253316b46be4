"""Rank the detectors: fit on a third of the rows, set the cut-off on another, judge on the last."""

from dataclasses import dataclass, replace

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.detectors import DETECTORS
from fifc.errors import FifcError, require
from fifc.events.rows import TrainingRows
from fifc.labels.store import Labels
from fifc.measure.evaluation import Evaluation
from fifc.model.retraining import carry_options
from fifc.model.state import State
from fifc.model.trainer import Trainer
from fifc.options import Options
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Training
from fifc.scoring.metrics import Confusion, Curve
from fifc.table.expressions.tokens import quote
from fifc.table.infer.profile import profile
from fifc.table.rows import Rows, stack
from fifc.table.source import Table
from fifc.table.verdicts import column_verdicts

# Larger parts are sampled evenly, which keeps the share of anomalies.
MOST_ROWS = 50_000
MOST_CELLS = 4_000_000
_PARTS = 3


@dataclass(frozen=True)
class Trial:
    """A detector that was `taught` had the labels of the rows that it was fitted to."""

    detector: str
    taught: bool
    threshold: float
    evaluation: Evaluation


@dataclass(frozen=True)
class Comparison:
    """`trials` are best first. `unsuited` gives the reason for each detector that refused."""

    trials: tuple[Trial, ...]
    unsuited: dict[str, str]
    fitted_rows: int
    cutoff_rows: int
    notes: list[str]


def inherited_options(earlier: State, table: Table, label: str) -> Options | None:
    """The options of a model, if it is one of this table: it has the columns but not the label."""
    inputs = [table.matches(column.name) for column in earlier.program.schema.inputs]
    if not all(inputs) or [table.find(label)] in inputs:
        return None
    derived = [each for each in earlier.program.schema.columns if each.formula]
    formulas = tuple(f"{quote(each.name)} = {each.formula}" for each in derived)
    rows = TrainingRows(table, earlier.program.recipe, formulas)
    return rows.applicable(carry_options(earlier, table, {"label": label}))


def compare(table: Table, label: str, options: Options) -> Comparison:
    verdicts = column_verdicts(table, label, options.anomaly)
    found = profile(
        table, replace(options, label=None, anomaly=(), ignore=(*options.ignore, label))
    )
    left_out = [
        f"Left out column {name!r}: {why}."
        for name, why in found.left_out.items()
        if why != "--ignore"
    ]
    inputs = found.schema.inputs
    most = min(MOST_ROWS, max(MOST_CELLS // len(inputs), 1_000))
    parts = _split(verdicts, (len(found.sample), most, most), options.seed)
    fitted, tuning, judged = (
        stack([batch.rows(inputs) for batch in table.pick(part)]) for part in parts
    )

    def labels(rows: Rows, verdicts: Floats) -> Labels:
        known = ~np.isnan(verdicts)
        return Labels.of(rows.take(known), verdicts[known] == 1, inputs)

    labelled = labels(fitted, verdicts[parts[0]])
    rule = Rule("f1", calibration_rows=labels(tuning, verdicts[parts[1]]))
    truth = verdicts[parts[2]] == 1
    trials, unsuited = [], {}
    for name in _contenders(options):
        try:
            trainer = Trainer(Training(replace(options, detector=name), found.schema, fitted))
            for taught in (True,) if DETECTORS[name].needs_labels else (False, True):
                program = trainer.teach(labelled if taught else Labels.none(inputs), rule).program
                scores, threshold = program.score_rows(judged), program.threshold
                confusion = Confusion.of(truth, scores > threshold)
                evaluation = Evaluation(Curve.of(truth, scores), confusion)
                trials.append(Trial(name, taught, threshold, evaluation))
        except FifcError as error:
            unsuited[name] = str(error)
    require(trials, f"no detector suits this data: {next(iter(unsuited.values()), '')}")
    trials.sort(key=lambda each: (-each.evaluation.curve.pr_auc, -each.evaluation.confusion.f1))
    return Comparison(tuple(trials), unsuited, len(fitted), len(tuning), found.notes + left_out)


def _contenders(options: Options) -> list[str]:
    """The detectors that read such columns."""
    if options.text:
        return [name for name, each in DETECTORS.items() if "text" in each.roles]
    return [
        name for name, each in DETECTORS.items() if ("user" in each.roles) == bool(options.user)
    ]


def _split(verdicts: Floats, most: tuple[int, ...], seed: int) -> list[Ints]:
    """Deal out each class in turn. Unlabelled rows can serve only for fitting, the first part."""
    random = np.random.default_rng(seed)
    classes = [random.permutation(np.flatnonzero(verdicts == verdict)) for verdict in (0, 1)]
    require(
        min(map(len, classes)) >= _PARTS,
        f"comparing needs at least {_PARTS} normal rows and {_PARTS} anomalies; "
        f"there are {len(classes[0]):,} and {len(classes[1]):,}",
    )
    unlabelled = random.permutation(np.flatnonzero(np.isnan(verdicts)))
    parts = []
    for part, rows in enumerate(most):
        groups = [each[part::_PARTS] for each in classes] + ([unlabelled] if part == 0 else [])
        share = rows / sum(map(len, groups))
        kept = [group[: max(round(share * len(group)), 1)] for group in groups]
        parts.append(np.sort(np.concatenate(kept)))
    return parts
