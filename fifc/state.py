"""Everything that a model knows, and how labels and a cut-off rule turn it into a program."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fifc import cutoff
from fifc.arrays import Floats, Ints
from fifc.cutoff import Rule
from fifc.detectors import DETECTORS
from fifc.errors import FifcError, require
from fifc.feedback.labels import Labels, fingerprints
from fifc.forest.baked import Forest
from fifc.guards import Guards, set_guards
from fifc.program import Form, Program
from fifc.table.schema import Schema
from fifc.training import Learner, Lesson, Memory, Training


@dataclass(frozen=True)
class State:
    """What a model file holds. `program` and `memory` follow from the rest."""

    training: Training
    labels: Labels
    rule: Rule
    program: Program
    memory: Memory


class Tutor:
    """Makes states from one training, and keeps between them what labels do not change."""

    def __init__(self, training: Training, saved: Form | None = None, jobs: int = 1) -> None:
        self.training, self._jobs = training, jobs
        self._detector = DETECTORS[training.options.detector]
        self._learn: Learner = self._detector.prepare(training, saved, jobs)

    @cached_property
    def _sample_keys(self) -> Ints:
        return fingerprints(self.training.sample, self.training.schema.inputs)

    def teach(self, labels: Labels, rule: Rule) -> State:
        if len(labels):
            require_sample(self.training)
        schema, guards = set_guards(self.training.schema, labels.rows.take(~labels.anomalous))
        if not self.training.guarded:
            schema, guards = self.training.schema, Guards.none(len(schema.columns))
        lesson = self._lesson(labels, schema, rule)
        fit = self._learn(lesson)
        if fit.word_weights:
            schema = _with_word_weights(schema, fit.word_weights)
        program = Program(schema, guards, fit.form, threshold=0.0)
        program = replace(program, threshold=self._cutoff(program, lesson, rule))
        return State(self.training, labels, rule, program, fit.memory)

    def _lesson(self, labels: Labels, schema: Schema, rule: Rule) -> Lesson:
        in_sample = np.zeros((2, len(self.training.sample)), bool)
        if len(labels):
            keys = fingerprints(labels.rows, schema.inputs)
            in_sample[0] = np.isin(self._sample_keys, keys[~labels.anomalous])
            in_sample[1] = np.isin(self._sample_keys, keys[labels.anomalous])
        matrix = schema.encode(labels.rows)
        return Lesson(
            labels.rows, matrix, labels.anomalous, in_sample[0], in_sample[1], rule.alert_share
        )

    def _cutoff(self, program: Program, lesson: Lesson, rule: Rule) -> float:
        form, detector = program.form, self._detector
        unsuited = f"{rule} does not apply to the {self.training.options.detector} detector"
        if rule.kind == "value":
            return form.just_past_a_score(rule.level) if isinstance(form, Forest) else rule.level
        if rule.kind == "chi-square":
            if detector.chi_square is None:
                raise FifcError(unsuited)
            return detector.chi_square(form, rule.level)
        if rule.kind == "bayes":
            if detector.bayes_rule is None:
                raise FifcError(unsuited)
            return detector.bayes_rule(form, lesson)
        # Guarded rows are alerts whatever the cut-off, so it stays below their score.
        chosen = min(self._measured_cutoff(program, lesson, rule), (1 - 1e-9) * form.top_score)
        return form.clear_of_scores(chosen) if isinstance(form, Forest) else chosen

    def _measured_cutoff(self, program: Program, lesson: Lesson, rule: Rule) -> float:
        if rule.reference is None:
            require_sample(self.training)
        judged = lesson if rule.reference is None else rule.reference
        scores, anomalous = program.score_rows(judged.rows), judged.anomalous
        if rule.kind == "labels":
            sample = sample_scores(self.training, program, self._jobs)
            unlabelled = sample[~(lesson.sample_normal | lesson.sample_anomalous)]
            by_share = cutoff.by_share(unlabelled if len(unlabelled) else sample, rule.level)
            # No cut-off changes the verdict on a guarded row.
            movable = scores < program.form.top_score
            return cutoff.honouring(by_share, scores[movable], anomalous[movable])
        if rule.kind == "share":
            among = sample_scores(self.training, program) if rule.reference is None else scores
            return cutoff.by_share(among, rule.level)
        remedy = "; choose another cut-off rule, or give it labelled data"
        require(not anomalous.all(), f"the cut-off rule ({rule}) needs normal rows{remedy}")
        if rule.kind == "false-alarms":
            return cutoff.by_share(scores[~anomalous], rule.level)
        require(anomalous.any(), f"the cut-off rule ({rule}) needs anomalies{remedy}")
        return (cutoff.by_best_f1 if rule.kind == "f1" else cutoff.by_break_even)(scores, anomalous)


def require_sample(training: Training) -> None:
    require(
        len(training.sample),
        "this needs training rows, and the forest was imported without data; "
        "import it again with fifc.from_sklearn(forest, data)",
    )


def sample_scores(training: Training, program: Program, jobs: int = 1) -> Floats:
    has_words = any(column.kind == "text" for column in program.schema.columns)
    matrix = program.schema.encode(training.sample) if has_words else training.matrix
    if jobs == 1 or not isinstance(program.form, Forest):  # others round differently in parts
        return program.scores(matrix)
    with ThreadPoolExecutor(jobs) as pool:
        return np.concatenate(list(pool.map(program.scores, np.array_split(matrix, jobs))))


def _with_word_weights(schema: Schema, weights: dict[str, float]) -> Schema:
    columns = (
        replace(column, word_weights=weights) if column.kind == "text" else column
        for column in schema.columns
    )
    return replace(schema, columns=tuple(columns))
