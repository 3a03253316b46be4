"""Apply a cut-off rule to a program, on the rows that the rule is measured on."""

from fifc.errors import FifcError, require
from fifc.scoring import cutoff
from fifc.scoring.cutoff import Rule
from fifc.scoring.detector import Detector, LabelledData, Training
from fifc.scoring.program import Program


def choose_cutoff(
    rule: Rule,
    program: Program,
    detector: Detector,
    training: Training,
    labelled: LabelledData,
    jobs: int,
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
    # Guarded rows are alerts whatever the cut-off, so it stays below their score.
    measured = _measured(rule, program, training, labelled, jobs)
    return scorer.clear_of_scores(min(measured, (1 - 1e-9) * scorer.top_score))


def _measured(
    rule: Rule, program: Program, training: Training, labelled: LabelledData, jobs: int
) -> float:
    if rule.calibration_rows is None:
        training.require_sample()
    judged = labelled if rule.calibration_rows is None else rule.calibration_rows
    scores, anomalous = program.score_rows(judged.rows), judged.anomalous
    if rule.kind == "labels":
        sample = training.scores(program, jobs)
        unlabelled = sample[~(labelled.sample_normal | labelled.sample_anomalous)]
        by_share = cutoff.by_share(unlabelled if len(unlabelled) else sample, rule.level)
        # No cut-off changes the verdict on a guarded row.
        movable = scores < program.scorer.top_score
        return cutoff.honouring(by_share, scores[movable], anomalous[movable])
    if rule.kind == "share":
        among = training.scores(program) if rule.calibration_rows is None else scores
        return cutoff.by_share(among, rule.level)
    remedy = "; choose another cut-off rule, or give it labelled data"
    require(not anomalous.all(), f"the cut-off rule ({rule}) needs normal rows{remedy}")
    if rule.kind == "false-alarms":
        return cutoff.by_share(scores[~anomalous], rule.level)
    require(anomalous.any(), f"the cut-off rule ({rule}) needs anomalies{remedy}")
    return (cutoff.by_best_f1 if rule.kind == "f1" else cutoff.by_break_even)(scores, anomalous)
