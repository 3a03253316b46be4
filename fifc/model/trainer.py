"""Learning: how a training set, its labels and a cut-off rule become a program."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fifc.arrays import Ints
from fifc.detectors import DETECTORS
from fifc.labels.identity import fingerprints
from fifc.labels.store import Labels
from fifc.model.state import State
from fifc.scoring.calibrate import choose_cutoff
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Fit, LabelledData, Training
from fifc.scoring.lessons import lessons
from fifc.scoring.obvious.exemptions import exempting, with_labelled_categories
from fifc.scoring.obvious.fit import with_guards
from fifc.scoring.program import Program, Scorer
from fifc.table.schema import Schema


class Trainer:
    """Makes states from one training set, and keeps the work that labels do not change."""

    def __init__(self, training: Training, saved: Scorer | None = None, jobs: int = 1) -> None:
        self._detector, self._jobs = DETECTORS[training.options.detector], jobs
        self.training = training = training if training.guards else with_guards(training)
        self._seen = training
        if not self._detector.reads_checks:
            self._seen = replace(training, schema=training.schema.without_checks)
        self._learn = self._detector.prepare(self._seen, saved, jobs)

    def teach(self, labels: Labels, rule: Rule) -> State:
        training = self.training
        if len(labels):
            training.require_sample()
        assert training.guards
        normal = training.completed(labels).rows.take(~labels.anomalous)
        schema = with_labelled_categories(training.schema, training.guards, normal)
        labelled = self._labelled_data(labels, schema, rule)
        normals, anomalies = labelled.matrix[~labels.anomalous], labelled.matrix[labels.anomalous]
        guards, allowances = exempting(training.guards, schema, normals, training.matrix)
        if self._detector.learns_from_labels:
            guards = guards.beside(schema, anomalies)
        width = len(self._seen.schema.columns)
        labelled = replace(labelled, matrix=labelled.matrix[:, :width])
        fit = self._learn(labelled)
        # Where labels disagree about the same far-out values, the learner tells the rows apart.
        agreed = [each for each in allowances if not each.holds(anomalies).any()]
        scorer = fit.scorer.allowing(agreed, training.matrix, normals)
        program = Program(_with_word_weights(schema, fit.word_weights), guards, scorer, 0.0)
        program = replace(program, recipe=training.recipe)
        threshold = choose_cutoff(
            rule, program, self._detector, training, labelled, fit, self._jobs
        )
        if self._detector.learns_from_labels and not fit.word_weights:
            learned = lessons(schema, labelled, training.matrix, fit.like_anomalies)
            program = replace(program, lessons=learned)
        program = replace(program, threshold=threshold)
        return State(training, labels, rule, program, fit.evaluator_weights)

    def with_rule(self, state: State, rule: Rule) -> State:
        """The state under another cut-off rule. A format 1 model keeps its scores."""
        if state.training.guards:
            return self.teach(state.labels, rule)
        schema = replace(state.program.schema, override_inputs=())
        program = replace(state.program, schema=schema, overrides=())
        labelled = self._labelled_data(state.labels, program.schema, rule)
        threshold = choose_cutoff(
            rule, program, self._detector, state.training, labelled, Fit(program.scorer)
        )
        return replace(state, rule=rule, program=replace(program, threshold=threshold))

    @cached_property
    def _sample_keys(self) -> Ints:
        return fingerprints(self.training.sample, self.training.schema.kept_inputs)

    def _labelled_data(self, labels: Labels, schema: Schema, rule: Rule) -> LabelledData:
        labels = self.training.completed(labels)
        normal = anomalous = np.zeros(len(self.training.sample), bool)
        if len(labels):
            keys = fingerprints(labels.rows, schema.kept_inputs)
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
