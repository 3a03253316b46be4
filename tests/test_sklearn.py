import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from fifc import FifcError, from_sklearn
from fifc.sklearn import FeedbackIsolationForest

RNG = np.random.default_rng(0)
CLUSTER, OUTLIERS = RNG.normal(8, 0.3, (30, 2)), np.array([[-8.0, 7.0], [7.0, -8.0]])
ROWS = np.vstack([RNG.normal(size=(1000, 2)), CLUSTER, OUTLIERS])


def test_it_passes_scikit_learns_checks():
    check_estimator(FeedbackIsolationForest(), on_skip=None)
    check_dataframe_column_names_consistency("forest", FeedbackIsolationForest())


@pytest.mark.parametrize("contamination", ["auto", 0.05])
def test_signs_and_offset_are_those_of_isolation_forest(contamination):
    ours = FeedbackIsolationForest(contamination=contamination, random_state=0).fit(ROWS)
    theirs = IsolationForest(contamination=contamination, random_state=0).fit(ROWS)
    assert abs(ours.score_samples(ROWS) - theirs.score_samples(ROWS)).mean() < 0.02
    assert ours.offset_ == pytest.approx(theirs.offset_, abs=0.03)
    assert (ours.predict(ROWS) == theirs.predict(ROWS)).mean() > 0.95


@pytest.mark.parametrize("contamination", ["auto", 0.04])
def test_it_is_taught_at_the_end_of_a_pipeline(contamination):
    forest = FeedbackIsolationForest(contamination=contamination, random_state=0)
    pipeline = make_pipeline(StandardScaler(), forest).fit(ROWS)
    assert (pipeline.predict(CLUSTER) == -1).mean() > 0.5
    judged = np.vstack([CLUSTER[np.argsort(pipeline.score_samples(CLUSTER))[:5]], OUTLIERS])
    forest.teach(pipeline[:-1].transform(judged), [1, 1, 1, 1.0, "normal", -1, None])
    assert len(forest.model_.labels) == 6
    assert (pipeline.predict(CLUSTER) == 1).mean() >= 0.9
    assert pipeline.predict(OUTLIERS).tolist() == [-1, -1]


@pytest.mark.parametrize("labels", [[0, 1], [True, True], np.array([True, True]), ["odd", "fine"]])
def test_labels_that_could_be_read_the_other_way_round_are_refused(labels):
    with pytest.raises(FifcError, match="-1 or"):
        FeedbackIsolationForest(n_estimators=5).fit(ROWS).teach(ROWS[:2], labels)


def test_fit_ignores_y_and_uses_every_named_column():
    frame = pd.DataFrame({"id": range(len(ROWS)), "x1": ROWS[:, 0], "x0": ROWS[:, 1]})
    forest = FeedbackIsolationForest(max_samples=0.1, n_jobs=-1, random_state=0)
    scores = forest.fit(frame).score_samples(frame)
    assert (forest.model_.features, forest.max_samples_) == (["id", "x1", "x0"], 103)
    assert scores.tolist() == (-forest.model_.score(frame)).tolist()
    assert forest.fit(frame, frame["id"] % 2).score_samples(frame).tolist() == scores.tolist()


@pytest.mark.parametrize(
    "parameters", [{"contamination": 0.6}, {"max_samples": 1.5}, {"max_samples": "all"}]
)
def test_wrong_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        FeedbackIsolationForest(**parameters).fit(ROWS)


@pytest.mark.parametrize("rows", [2, 3, 10, 50])
def test_equal_rows_are_not_all_flagged(rows):
    same = np.ones((rows, 2))
    assert (FeedbackIsolationForest(n_estimators=10).fit_predict(same) == 1).all()
    assert not from_sklearn(IsolationForest(n_estimators=10).fit(same)).is_anomaly(same).any()
