"""What passes between the model and a detector."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.errors import require
from fifc.options import Options
from fifc.program import Form
from fifc.table.rows import Rows
from fifc.table.schema import Schema

# Named arrays that a detector wants back when it is trained on new data: the node evaluator.
Memory = dict[str, Floats]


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
    inherited: Memory = field(default_factory=dict)
    data_hash: str = ""
    left_out: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    guarded: bool = True
    catalogue: Catalogue = field(default_factory=Catalogue)

    @cached_property
    def matrix(self) -> Floats:
        return self.schema.encode(self.sample)


@dataclass(frozen=True)
class Lesson:
    """Every label so far. Labelled rows need not be in the sample."""

    rows: Rows
    matrix: Floats  # (labels, columns)
    anomalous: Bools  # (labels,)
    sample_normal: Bools  # (sample,): has the values of a row labelled normal
    sample_anomalous: Bools
    alert_share: float  # of the unlabelled rows, as the user would like it


@dataclass(frozen=True)
class Fit:
    form: Form
    memory: Memory = field(default_factory=dict)
    # Only for a detector that learns how to encode a column, such as word weights.
    word_weights: dict[str, float] = field(default_factory=dict)


# The same lesson always gives the same fit, whatever came before: that is what makes undo exact.
Learner = Callable[[Lesson], Fit]


@dataclass(frozen=True)
class Detector:
    """`prepare(training, saved form or None, jobs)` does the work that labels do not change."""

    prepare: Callable[[Training, Form | None, int], Learner]
    learns_from_labels: bool = False
    # Rows that it needs in its sample, if more than the usual.
    sample_rows: int = 0
    # Cut-offs that only some scores have: at a chi-square level such as 0.99, and by Bayes' rule.
    chi_square: Callable[[Form, float], float] | None = None
    bayes_rule: Callable[[Form, Lesson], float] | None = None
