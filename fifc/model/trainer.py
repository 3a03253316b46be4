"""Learning: how a training set, its labels and a cut-off rule become a program."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fifc.arrays import Ints
from fifc.detectors import DETECTORS
from fifc.labels.store import Labels, fingerprints
from fifc.model.state import State
from fifc.scoring.calibrate import choose_cutoff
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import LabelledData, Training
from fifc.scoring.guards import Guards, set_guards
from fifc.scoring.program import Program, Scorer
from fifc.table.schema import Schema


class Trainer:
    """Makes states from one training set, and keeps the work that labels do not change."""

    def __init__(self, training: Training, saved: Scorer | None = None, jobs: int = 1) -> None:
        self.training, self._jobs = training, jobs
        self._detector = DETECTORS[training.options.detector]
        self._learn = self._detector.prepare(training, saved, jobs)

    def teach(self, labels: Labels, rule: Rule) -> State:
        training = self.training
        if len(labels):
            training.require_sample()
        schema, guards = training.schema, Guards.none(len(training.schema.columns))
        if training.guarded:
            schema, guards = set_guards(schema, labels.rows.take(~labels.anomalous))
        labelled = self._labelled_data(labels, schema, rule)
        fit = self._learn(labelled)
        program = Program(_with_word_weights(schema, fit.word_weights), guards, fit.scorer, 0.0)
        threshold = choose_cutoff(rule, program, self._detector, training, labelled, self._jobs)
        program = replace(program, threshold=threshold)
        return State(training, labels, rule, program, fit.evaluator_weights)

    @cached_property
    def _sample_keys(self) -> Ints:
        return fingerprints(self.training.sample, self.training.schema.inputs)

    def _labelled_data(self, labels: Labels, schema: Schema, rule: Rule) -> LabelledData:
        normal = anomalous = np.zeros(len(self.training.sample), bool)
        if len(labels):
            keys = fingerprints(labels.rows, schema.inputs)
            normal = np.isin(self._sample_keys, keys[~labels.anomalous])
            anomalous = np.isin(self._sample_keys, keys[labels.anomalous])
        matrix = schema.encode(labels.rows)
        return LabelledData(
            labels.rows, matrix, labels.anomalous, normal, anomalous, rule.alert_share
        )


def _with_word_weights(schema: Schema, weights: dict[str, float]) -> Schema:
    columns = (
        replace(column, word_weights=weights) if column.kind == "text" and weights else column
        for column in schema.columns
    )
    return replace(schema, columns=tuple(columns))
