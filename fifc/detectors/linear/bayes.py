"""Multinomial naive Bayes with add-one smoothing, learned from labels.

The score is the sum of count * ln(theta1 / theta0), where theta1 and theta0 are a word's or a
column's share of all counts among anomalies and among normal rows.
"""

import math
from collections import Counter
from functools import partial

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.inputs import FARTHEST, Inputs
from fifc.detectors.linear.layers import Layers
from fifc.errors import require
from fifc.scoring.detector import Detector, Fit, LabelledData, Learner, Training
from fifc.scoring.program import Scorer
from fifc.table.column import words

# A word counts if it is in this many labelled messages, once there are enough messages.
_LEAST_MESSAGES = 3
_ENOUGH_MESSAGES = 100


def _prepare(training: Training, saved: Scorer | None, jobs: int) -> Learner:
    if training.options.text is None:
        for column in training.schema.columns:
            require(
                column.kind == "number" and column.least >= 0,
                f"the bayes detector reads counts, and column {column.name!r} does not hold any; "
                "leave it out with --ignore, or name a column of messages with --text",
            )
    return partial(_learn, training)


def _learn(training: Training, labelled: LabelledData) -> Fit:
    require(
        labelled.anomalous.any() and not labelled.anomalous.all(),
        "the bayes detector learns from labels alone, and needs both normal rows and anomalies; "
        "give them with --label",
    )
    columns = training.schema.columns
    inputs = Inputs(np.zeros(len(columns)), np.ones(len(columns)))
    is_text = np.array([column.kind == "text" for column in columns])
    if is_text.any():
        messages = labelled.rows.texts[columns[is_text.argmax()].name].tolist()
        weights = _word_weights([words(message or "") for message in messages], labelled)
        return Fit(Layers(inputs, "sum", is_text.astype(float)), word_weights=weights)
    counts = np.nan_to_num(labelled.matrix).clip(0, FARTHEST)
    totals = np.array([counts[labelled.anomalous == verdict].sum(axis=0) for verdict in (0, 1)])
    return Fit(Layers(inputs, "sum", _log_ratios(totals)))


def _word_weights(messages: list[list[str]], labelled: LabelledData) -> dict[str, float]:
    """The words that speak most for an anomaly come first."""
    least = _LEAST_MESSAGES if len(messages) >= _ENOUGH_MESSAGES else 1
    holding = Counter(word for message in messages for word in set(message))
    vocabulary = sorted(word for word, count in holding.items() if count >= least)
    classes = Counter[str](), Counter[str]()
    for message, anomalous in zip(messages, labelled.anomalous.tolist(), strict=True):
        classes[anomalous].update(message)
    totals = np.array([[counts[word] for word in vocabulary] for counts in classes], float)
    weighted = zip(vocabulary, _log_ratios(totals).tolist(), strict=True)
    return dict(sorted(weighted, key=lambda pair: -pair[1]))


def _log_ratios(totals: Floats) -> Floats:
    """Each word's weight, from its counts (2, words) among normal rows and among anomalies."""
    smoothed = totals + 1
    normal, anomalous = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
    ratios: Floats = anomalous - normal
    return ratios


def _bayes_rule(scorer: Scorer, labelled: LabelledData) -> float:
    """Above this, an anomaly is more likely, if the classes are as common as among the labels."""
    return math.log((~labelled.anomalous).sum() / labelled.anomalous.sum())


BAYES = Detector(
    _prepare, learns_from_labels=True, needs_labels=True, roles=("text",), bayes_rule=_bayes_rule
)
