"""Apply a cut-off rule to a program, on the rows that the rule is measured on."""

from dataclasses import replace

import numpy as np

from fifc.errors import FifcError, require
from fifc.scoring import cutoff
from fifc.scoring.cutoff import DEFAULT_SHARE, Rule
from fifc.scoring.detector import Detector, Fit, LabelledData, Training
from fifc.scoring.program import Program

# Labels that a detector cannot learn from may change the number of alerts by this factor.
_MOST_CHANGE = 2
# A few anomalies that a learner cannot tell from the crowd may multiply the other alerts by this.
_MOST_TAUGHT_CHANGE = 10
# Where the cut-off of a series stands: against a top score, or against the training scores.
_NEAR_TOP, _FAR_ABOVE = 0.95, 1_000


def leaves_alerts_to_limits(rule: Rule, training: Training) -> bool:
    """A series soon leaves its training range, so by default no share of its rows is flagged."""
    return bool(training.recipe.limits) and (rule.kind, rule.level) == ("labels", DEFAULT_SHARE)


def choose_cutoff(
    rule: Rule,
    program: Program,
    detector: Detector,
    training: Training,
    labelled: LabelledData,
    fit: Fit,
    jobs: int = 1,
) -> float:
    scorer = program.scorer
    if rule.kind == "value":
        return scorer.just_past_a_score(rule.level)
    if rule.kind == "chi-square" and detector.chi_square:
        return detector.chi_square(scorer, rule.level)
    if rule.kind == "bayes" and detector.bayes_rule:
        return detector.bayes_rule(scorer, labelled)
    if rule.kind in ("chi-square", "bayes"):
        raise FifcError(f"{rule} does not apply to the {training.options.detector} detector")
    if rule.calibration_rows is None:
        training.require_sample()
    # Guarded rows are alerts whatever the cut-off, so here they count as having the top score.
    program = replace(program, guards=replace(program.guards, centre=np.zeros(0)))
    if rule.kind == "labels":
        measured = _by_default(rule, program, detector, training, labelled, fit, jobs)
    else:
        measured = _measured(rule, program, training, labelled)
    return scorer.clear_of_scores(min(measured, (1 - 1e-9) * scorer.top_score))


def _by_default(
    rule: Rule,
    program: Program,
    detector: Detector,
    training: Training,
    labelled: LabelledData,
    fit: Fit,
    jobs: int,
) -> float:
    """A share of the rows that labels say nothing about, moved to honour the labels."""
    sample, top = training.scores(program, jobs), program.scorer.top_score
    unlabelled = ~(labelled.sample_normal | labelled.sample_anomalous)
    alike = unlabelled & (False if fit.like_anomalies is None else fit.like_anomalies)
    others = unlabelled & ~alike if (unlabelled & ~alike).any() else np.ones_like(unlabelled)
    fresh = np.where(sample < top, fit.held_out_scores(), top) if fit.held_out_scores else sample
    chosen = cutoff.by_share_with_ties(fresh[others], rule.level, top)
    if leaves_alerts_to_limits(rule, training):
        chosen = _NEAR_TOP * top if top <= 1 else _FAR_ABOVE * max(sample[sample < top], default=1)
    scores = program.score_rows(labelled.rows)
    # No cut-off changes the verdict on a guarded row.
    scores, anomalous = scores[scores < top], labelled.anomalous[scores < top]
    ordered = np.sort(fresh[others])
    alerts, quota = int((ordered > chosen).sum()), max(rule.level * len(ordered), 1)
    above = len(ordered) - ordered.searchsorted(scores, "right")
    within_reach = np.ones(len(scores), bool)
    if not detector.learns_from_labels:
        within_reach = np.where(
            anomalous, above <= _MOST_CHANGE * max(alerts, quota), above >= alerts / _MOST_CHANGE
        )
    elif fit.like_anomalies is not None and unlabelled.mean() > 0.5:
        strays = anomalous & (above > _MOST_TAUGHT_CHANGE * max(alerts, quota))
        if strays.sum() <= 1 + anomalous.sum() // 5:
            within_reach = ~strays
    return cutoff.honouring(chosen, scores[within_reach], anomalous[within_reach])


def _measured(rule: Rule, program: Program, training: Training, labelled: LabelledData) -> float:
    judged = labelled if rule.calibration_rows is None else rule.calibration_rows
    scores, anomalous = program.score_rows(judged.rows), judged.anomalous
    top = program.scorer.top_score
    if rule.kind == "share":
        among = training.scores(program) if rule.calibration_rows is None else scores
        return cutoff.by_share(among, rule.level, top)
    remedy = "; choose another cut-off rule, or give it labelled data"
    require(not anomalous.all(), f"the cut-off rule ({rule}) needs normal rows{remedy}")
    if rule.kind == "false-alarms":
        return cutoff.by_share(scores[~anomalous], rule.level, top)
    require(anomalous.any(), f"the cut-off rule ({rule}) needs anomalies{remedy}")
    return (cutoff.by_best_f1 if rule.kind == "f1" else cutoff.by_break_even)(scores, anomalous)
