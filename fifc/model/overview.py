"""Find the plain rules that sum up a model's alerts, and what its labels changed.

Every export prints them, so they must be the same on every machine. They rest on verdicts alone,
and on no new fit of a detector, whose last bits would vary.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fifc.arrays import Bools, Floats, Ints
from fifc.detectors import DETECTORS
from fifc.errors import FifcError
from fifc.forest.baked import Forest
from fifc.labels.identity import fingerprints
from fifc.model.state import State
from fifc.model.trainer import Trainer
from fifc.scoring.conditions import cover
from fifc.scoring.cutoff import Rule
from fifc.scoring.overview import PlainRule, Section
from fifc.scoring.program import Origin, Program
from fifc.scoring.reasons import explain
from fifc.table.rows import Rows, stack
from fifc.wording import counted, percent

MOST_RULES = 10
_MOST_CHANGES = 5
_MOST_CLAUSES = 4
_TELLING_WORDS = 15
_NAMED_COLUMNS = 5
_ODD_SHARE = 0.1
_EXPLAINED = 500  # alerts, at most, to find the columns to name
_CANNOT_LEARN = (
    "This detector cannot learn from labels. It leaves the anomalies out of its fit, "
    "lets rows like the normal ones through its guards, and may move its cut-off."
)


def origin_with_overview(model: State) -> Origin:
    return replace(model.origin, overview=overview(model))


def overview(model: State) -> tuple[Section, ...]:
    if not len(model.training.sample):
        return (Section("What it flags", "The forest was imported without rows to tell that by."),)
    judged = _Judged(model)
    changes = (_changes(judged),) if len(model.labels) else ()
    most = MOST_RULES - sum(len(each.rules) for each in changes)
    return (_alerts(judged, most), *changes)


def untaught(model: State) -> Program:
    """The program that the model would have with no label, but with its overrides."""
    program, scorer = model.program, model.program.scorer
    if isinstance(scorer, Forest):
        program = replace(program, scorer=scorer.without_labels())
    training, labels = replace(model.training, inherited={}), model.labels.take(slice(0))
    bare = replace(model, training=training, labels=labels, program=program)
    trainer = Trainer(training, scorer)
    try:
        bare = trainer.with_rule(bare, model.rule)
    except FifcError:  # The rule itself needs labels.
        bare = trainer.with_rule(bare, Rule())
    return bare.with_feedback(model.feedback, ()).program


@dataclass(frozen=True)
class _Judged:
    """The training rows that the model keeps, and after them the labelled rows."""

    model: State

    @cached_property
    def rows(self) -> Rows:
        return stack([self.model.training.sample, self.model.labels.rows])

    @cached_property
    def matrix(self) -> Floats:
        return self.model.program.schema.encode(self.rows)

    @cached_property
    def is_training(self) -> Bools:
        return np.arange(len(self.rows)) < len(self.model.training.sample)

    @cached_property
    def is_distinct(self) -> Bools:
        """All but the labelled rows that are training rows too."""
        sample, labels = self.model.training.sample, self.model.labels
        inputs = self.model.training.schema.kept_inputs
        is_kept = np.isin(fingerprints(labels.rows, inputs), fingerprints(sample, inputs))
        return np.append(np.ones(len(sample), bool), ~is_kept)

    @cached_property
    def alerts(self) -> Bools:
        program = self.model.program
        return program.overridden(program.scores(self.matrix), self.rows) > program.threshold

    def rules(
        self, is_alert: bool, inside: Bools, outside: Bools, before: Bools | None = None
    ) -> list[tuple[PlainRule, Bools]]:
        """Rules for the rows `inside`, each with those that it is the first to cover, most first.

        A rule that adds one row, or nearly repeats another, would sum up nothing. One that is
        mostly wrong would mislead.
        """
        schema, anomalous = self.model.program.schema, self.model.labels.anomalous
        matrix, found, left = self.matrix, [], inside
        for each in cover(schema, matrix[inside], matrix[outside], MOST_RULES, _MOST_CLAUSES):
            holds = each.holds(matrix)
            covered, labelled = holds & self.is_training, holds[~self.is_training]
            rule = PlainRule(
                is_alert,
                each.text,
                rows=int(covered.sum()),
                alerts=int((covered & self.alerts).sum()),
                untaught_alerts=None if before is None else int((covered & before).sum()),
                labelled_normal=int((labelled & ~anomalous).sum()),
                labelled_anomaly=int((labelled & anomalous).sum()),
            )
            adds_enough = (holds & left).sum() >= max(2, (holds & inside).sum() / 4)
            if adds_enough and 2 * rule.right >= rule.rows:
                found.append((rule, holds & left))
                left = left & ~holds
        return sorted(found, key=lambda pair: -pair[1].sum())


def _alerts(judged: _Judged, most: int) -> Section:
    model, alerts = judged.model, judged.alerts & judged.is_training
    schema, count, kept = model.program.schema, int(alerts.sum()), len(model.training.sample)
    rows = counted(kept, "sampled training row" if kept < schema.training_rows else "training row")
    found = judged.rules(True, alerts, judged.is_training & ~alerts)[:most]
    opening, closing = f"It flags {count:,} of {rows} ({percent(count / kept)}).", []
    if found:
        opening += " The rules below sum that up. A rule is right where the model agrees with it."
    rest = np.flatnonzero(~np.any([~alerts, *(covered for _, covered in found)], axis=0))
    if len(rest):
        left = (
            f"That leaves {counted(len(rest), 'alert')}" if found else "No short rule sums that up"
        )
        closing.append(f"{left}{_reasons_for(model, judged.rows, rest)}.")
    for column in (each for each in schema.columns if each.word_weights):
        weights = column.word_weights
        words = sorted(weights, key=lambda word: (-weights[word], word))[:_TELLING_WORDS]
        closing.append(f"The words in {column.name} that weigh most: {', '.join(words)}.")
    if next(model.program.guards.each(schema), None):
        tripping = np.count_nonzero(model.program.guards.excess(schema, judged.matrix[alerts]))
        closing.append(
            "Guards also flag any row with a value that is far outside the usual, or new; "
            f"{counted(int(tripping), 'training row')} tripped one."
        )
    return Section("What it flags", opening, tuple(rule for rule, _ in found), " ".join(closing))


def _reasons_for(model: State, rows: Rows, positions: Ints) -> str:
    found = explain(model.program, rows.take(positions[:_EXPLAINED]), with_leaves=False)
    first = Counter(reason["column"] for each in found for reason in each["reasons"][:1])
    names = ", ".join(name for name, _ in first.most_common(_NAMED_COLUMNS))
    return f"; the columns most often to blame: {names}" if names else ""


def _changes(judged: _Judged) -> Section:
    model, origin, now = judged.model, judged.model.origin, judged.alerts
    title = "What the labels changed"
    opening = (
        f"It was given {counted(origin.normal_labels, 'row')} labelled normal "
        f"and {origin.anomaly_labels:,} labelled anomaly."
    )
    unheeded = len(model.unheeded())
    closing = f"The model disagrees with {counted(unheeded, 'label')}." if unheeded else ""
    if not isinstance(model.program.scorer, Forest):
        learns = DETECTORS[origin.detector].learns_from_labels
        how = "This detector learned all its weights from them." if learns else _CANNOT_LEARN
        return Section(title, f"{opening} {how}", (), closing)

    plain = untaught(model)
    scores = plain.score_rows(judged.rows)
    before = scores > plain.threshold
    raised, cleared = judged.is_distinct & now & ~before, judged.is_distinct & before & ~now
    counts = [int((each & judged.is_training).sum()) for each in (cleared, raised)]
    opening += (
        f" Among the training rows, that cleared {counted(counts[0], 'alert')} "
        f"and raised {counts[1]:,}."
    )
    # A rule for the cleared rows may take in their kin, which were odd but not quite alerts.
    ordinary = scores <= np.sort(scores)[int((1 - _ODD_SHARE) * (len(scores) - 1))]
    sides = (
        judged.rules(False, cleared, judged.is_distinct & ~cleared & (ordinary | now), before),
        judged.rules(True, raised, judged.is_distinct & ~now, before),
    )
    # The two sides take turns, so that a large change one way cannot hide the other.
    turns = [(turn, side) for turn in range(_MOST_CHANGES) for side in (0, 1)]
    chosen = [(side, turn) for turn, side in turns if turn < len(sides[side])][:_MOST_CHANGES]
    rules = tuple(sides[side][turn][0] for side, turn in sorted(chosen))
    return Section(title, opening, rules, closing)
