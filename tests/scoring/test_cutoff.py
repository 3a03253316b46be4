import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import fifc
from fifc.scoring import cutoff
from fifc.scoring.cutoff import Rule

SCORED = st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=30).map(
    lambda pairs: (np.array(pairs)[:, 0].astype(float), np.array(pairs)[:, 1].astype(bool))
)
EVERY_CUTOFF = np.arange(-0.5, 10)


@given(SCORED, st.floats(0, 0.99))
def test_a_share_flags_as_many_as_fit_and_ties_never_break_the_budget(scored, share):
    scores, _ = scored
    counts = [(scores > each).sum() for each in EVERY_CUTOFF]
    most = max(count for count in counts if count <= share * len(scores) + 1e-9)
    assert (scores > cutoff.by_share(scores, share)).sum() == most


@given(SCORED, st.sampled_from(EVERY_CUTOFF))
def test_the_cutoff_moves_the_least_that_gives_the_most_verdicts_and_keeps_anomalies(scored, start):
    scores, anomalous = scored
    right = np.array([((scores > each) == anomalous).sum() for each in EVERY_CUTOFF])
    right[scores[anomalous & (scores > start)].min(initial=np.inf) < EVERY_CUTOFF] = -1
    moved = cutoff.honouring(start, scores, anomalous)
    assert ((scores > moved) == anomalous).sum() == right.max()
    least = abs(EVERY_CUTOFF[right == right.max()] - start).min()
    # The cut-off is a short number, within a thousandth of the score that it passes.
    assert abs(moved - start) == pytest.approx(max(least - 0.5, 0), abs=1e-6 + abs(moved) / 999)


@given(SCORED)
def test_no_cutoff_has_a_better_f1_or_a_more_even_accuracy(scored):
    scores, anomalous = scored
    assume(0 < anomalous.sum() < len(anomalous))

    def f1(at):
        return 2 * (scores[anomalous] > at).sum() / ((scores > at).sum() + anomalous.sum())

    def unevenness(at):
        return abs((scores[anomalous] > at).mean() - (scores[~anomalous] <= at).mean())

    assert f1(cutoff.by_best_f1(*scored)) == pytest.approx(max(map(f1, EVERY_CUTOFF)))
    least = min(map(unevenness, EVERY_CUTOFF))
    assert unevenness(cutoff.by_break_even(*scored)) == pytest.approx(least)


def test_one_percent_are_alerts_before_and_after_labels():
    data = np.random.default_rng(0).normal(size=(3000, 4))
    model = fifc.train(data)
    assert model.is_anomaly(data).sum() == 30
    top = np.argsort(-model.score(data))[:10]
    model.teach(data[top], [0] * 10)
    assert not model.is_anomaly(data[top]).any()
    assert 25 <= model.is_anomaly(data).sum() <= 30


def test_a_chosen_rule_is_applied_again_after_feedback_and_retraining():
    first, second = np.random.default_rng(0).normal(size=(2, 1000, 3))
    model = fifc.train(first, trees=30)
    model.set_rule(Rule("share", 0.05))
    model.teach(first[:20], [0] * 15 + [1] * 5)
    assert model.is_anomaly(first).sum() == 50
    assert model.retrain(second).is_anomaly(second).sum() == 50


def test_a_row_exactly_on_the_cutoff_is_not_an_alert():
    data = np.random.default_rng(0).normal(size=(200, 2))
    model = fifc.train(data, trees=10)
    for row, score in zip(data[:10], model.score(data[:10]), strict=True):
        model.set_rule(Rule("value", score))
        assert not model.is_anomaly([row])[0]
        scorer = model._state.program.scorer
        assert scorer.alert_below(model.threshold) == scorer.path_weights(row[None])[0]


@pytest.mark.parametrize("rule", [Rule("f1"), Rule("bayes"), Rule("value", 1.0)])
def test_a_rule_that_cannot_apply_leaves_the_model_alone(rule):
    model = fifc.train(np.random.default_rng(0).normal(size=(200, 2)), trees=10)
    before = model._state.origin
    with pytest.raises(fifc.FifcError):
        model.set_rule(rule)
    assert model._state.origin == before


@pytest.mark.parametrize("rule", [("sharpe", 0.1), ("share", 1.5), ("value", np.nan)])
def test_a_rule_that_makes_no_sense_is_refused(rule):
    with pytest.raises(fifc.FifcError):
        fifc.Rule(*rule)


def test_a_few_tied_rows_that_stand_apart_are_alerts_by_default_but_not_by_a_chosen_share():
    table = {"state": ["up"] * 485 + ["down"] * 15}
    model = fifc.train(table)
    assert model.is_anomaly(table).sum() == 15
    model.set_rule(Rule("share", 0.01))
    assert not model.is_anomaly(table).any()


def test_guarded_rows_past_the_share_leave_the_cutoff_among_the_others():
    data = np.random.default_rng(0).normal(size=(2000, 3))
    data[:60, 0] = -9999
    model = fifc.train(data)
    assert np.flatnonzero(model.is_anomaly(data)).tolist() == list(range(60))
    assert model.is_anomaly([[4, 4, 4]])


def test_rows_like_labelled_anomalies_are_alerts_past_the_share():
    data = np.random.default_rng(0).normal(size=(4000, 4))
    data[:200] = data[:200] * 0.3 + [2.5, -2.5, 0, 0]
    model = fifc.train(data)
    model.teach(data[:5], [1] * 5)
    alerts = model.is_anomaly(data)
    assert alerts[:200].mean() > 0.95
    assert alerts[200:].mean() < 0.025


@pytest.mark.parametrize("detector", ["zscore", "mad"])
def test_a_label_that_a_detector_cannot_learn_barely_moves_the_share_and_is_named(detector):
    data = np.random.default_rng(0).standard_t(4, size=(1500, 3))
    for which, verdict in ((np.argmin, 1), (np.argmax, 0)):
        model = fifc.train(data, detector=detector)
        model.teach(data[[which(model.score(data))]], [verdict])
        assert 7 <= model.is_anomaly(data).sum() <= 30
        assert len(model.unheeded()) == 1


def test_a_detector_that_flatters_its_few_rows_still_flags_about_the_share_of_fresh_ones():
    rates = []
    for seed in range(10):
        data = np.random.default_rng(seed).normal(size=(3150, 15))
        rates.append(fifc.train(data[:150], detector="mahalanobis").is_anomaly(data[150:]).mean())
    assert 0.003 < np.mean(rates) < 0.017


def test_the_rule_speaks_of_labels_only_when_there_are_some():
    data = np.random.default_rng(0).normal(size=(200, 2))
    model = fifc.train(data, trees=5)
    assert "label" not in model._state.cutoff_rule
    model.teach(data[:1], [0])
    assert "honour the labels" in model._state.cutoff_rule
