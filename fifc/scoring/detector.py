"""What passes between the model and a detector."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.errors import require
from fifc.events.recipe import Recipe
from fifc.labels.store import Labels
from fifc.options import Options
from fifc.scoring.guards import Guards
from fifc.scoring.program import Program, Scorer
from fifc.table.column import Column
from fifc.table.rows import Rows, stack
from fifc.table.schema import Schema

# Named arrays that a detector wants back when it is trained on new data: the node evaluator.
EvaluatorWeights = dict[str, Floats]


@dataclass(frozen=True)
class Catalogue:
    """Items by name and their centred `features` (items, features), for the content detector."""

    items: tuple[str, ...] = ()
    features: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def __post_init__(self) -> None:
        require(
            self.features.shape[:-1] == (len(self.items),) and (abs(self.features) < 1e8).all(),
            "the features do not fit the items",
        )


@dataclass(frozen=True)
class Training:
    """The data as it stood at `train`. Labels never change it."""

    options: Options
    schema: Schema
    sample: Rows
    inherited: EvaluatorWeights = field(default_factory=dict)
    data_hash: str = ""
    left_out: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    guarded: bool = True
    catalogue: Catalogue = field(default_factory=Catalogue)
    # The guards before any label. A format 1 model has none until its next label.
    guards: Guards | None = None
    recipe: Recipe = field(default_factory=Recipe)
    # Copies of the labels that are older than a column, with likely cells in place of their blanks.
    stand_ins: Labels | None = None
    # The columns among `left_out` that an override compares as numbers, so that 1.50 equals 1.5.
    left_out_fractions: tuple[Column, ...] = ()

    def completed(self, labels: Labels) -> Labels:
        """The labels as learning sees them."""
        if self.stand_ins is None:
            return labels
        source = {key: len(labels) + at for at, key in enumerate(self.stand_ins.ids.tolist())}
        taken = np.array([source.get(key, at) for at, key in enumerate(labels.ids.tolist())], int)
        return replace(labels, rows=stack([labels.rows, self.stand_ins.rows]).take(taken))

    @cached_property
    def matrix(self) -> Floats:
        return self.schema.encode(self.sample)

    def require_sample(self) -> None:
        require(
            len(self.sample),
            "this needs training rows, and the forest was imported without data; "
            "import it again with fifc.from_sklearn(forest, data)",
        )

    def scores(self, program: Program, jobs: int = 1) -> Floats:
        """The sample's scores. Labels change the weights of words, so text is encoded again."""
        has_words = any(column.kind == "text" for column in program.schema.columns)
        matrix = program.schema.encode(self.sample) if has_words else self.matrix
        if jobs == 1 or not program.scorer.is_exact:
            return program.scores(matrix)
        with ThreadPoolExecutor(jobs) as pool:
            return np.concatenate(list(pool.map(program.scores, np.array_split(matrix, jobs))))


@dataclass(frozen=True)
class LabelledData:
    """Every label so far. Labelled rows need not be in the sample."""

    rows: Rows
    matrix: Floats  # (labels, columns)
    anomalous: Bools  # (labels,)
    sample_normal: Bools  # (sample,): has the values of a row labelled normal
    sample_anomalous: Bools
    alert_share: float  # of the unlabelled rows, as the user would like it


@dataclass(frozen=True)
class Fit:
    scorer: Scorer
    evaluator_weights: EvaluatorWeights = field(default_factory=dict)
    # Only for a detector that learns how to encode a column, such as word weights.
    word_weights: dict[str, float] = field(default_factory=dict)
    # (sample,): the rows that a learner takes to be like labelled anomalies.
    like_anomalies: Bools | None = None
    # (sample,): scores from fits that did not see the row, where those differ much from its own.
    held_out_scores: Callable[[], Floats] | None = None


# The same labels always give the same fit, whatever came before: that is what makes undo exact.
Learner = Callable[[LabelledData], Fit]


@dataclass(frozen=True)
class Detector:
    """`prepare(training, saved scorer or None, jobs)` does the work that labels do not change."""

    prepare: Callable[[Training, Scorer | None, int], Learner]
    learns_from_labels: bool = False
    needs_labels: bool = False
    # Whether its training set includes the computed columns that check other columns.
    reads_checks: bool = False
    # The options that name a column which only some detectors read, such as "text".
    roles: tuple[str, ...] = ()
    # For a detector that reads --item-features: adds that table, or the earlier training's.
    with_item_features: Callable[[Training, Any, Training | None], Training] | None = None
    # Rows that it needs in its sample, if more than the usual.
    sample_rows: int = 0
    # Cut-offs that only some scores have: at a chi-square level such as 0.99, and by Bayes' rule.
    chi_square: Callable[[Scorer, float], float] | None = None
    bayes_rule: Callable[[Scorer, LabelledData], float] | None = None
