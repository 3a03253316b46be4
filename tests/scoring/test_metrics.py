import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from fifc import FifcError
from fifc.scoring.metrics import Confusion, Curve, pr_auc, roc_auc

tied_scores = st.sampled_from([-3.0, -0.0, 0.0, 0.25, 0.5, 1.0, 1e300])
labelled_scores = st.lists(st.tuples(st.booleans(), tied_scores), min_size=2).filter(
    lambda rows: len({anomalous for anomalous, _ in rows}) == 2
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(labelled_scores)
def test_areas_and_curves_match_scikit_learn_on_tied_scores(rows):
    anomalous, scores = map(np.array, zip(*rows, strict=True))
    expected = reference.average_precision_score(anomalous, scores)
    assert pr_auc(anomalous, scores) == pytest.approx(expected)
    assert roc_auc(anomalous, scores) == pytest.approx(reference.roc_auc_score(anomalous, scores))
    false_alarm_rate, recall, _ = reference.roc_curve(anomalous, scores, drop_intermediate=False)
    curve = Curve.of(anomalous, scores)
    assert curve.false_alarm_rate == pytest.approx(false_alarm_rate[1:])
    assert curve.recall == pytest.approx(recall[1:])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(labelled_scores, tied_scores)
def test_confusion_matches_scikit_learn(rows, cut_off):
    anomalous, scores = map(np.array, zip(*rows, strict=True))
    alerts = scores > cut_off
    ours = Confusion.of(anomalous, alerts)
    table = [[ours.cleared, ours.false_alarms], [ours.missed, ours.found]]
    assert table == reference.confusion_matrix(anomalous, alerts).tolist()
    expected = reference.precision_recall_fscore_support(
        anomalous, alerts, average="binary", zero_division=0
    )
    assert (ours.precision, ours.recall, ours.f1) == pytest.approx(expected[:3])


def test_equal_scores_earn_no_more_than_chance_whatever_the_row_order():
    for anomalous in ([1, 0, 0, 0], [0, 0, 0, 1]):
        assert pr_auc(anomalous, [0.5] * 4) == 0.25
        assert roc_auc(anomalous, [0.5] * 4) == 0.5


@pytest.mark.parametrize("anomalous", [[], [0, 0], [1, 1]])
def test_one_class_alone_is_refused(anomalous):
    with pytest.raises(FifcError, match="both normal rows and anomalies"):
        pr_auc(anomalous, [0.5] * len(anomalous))
