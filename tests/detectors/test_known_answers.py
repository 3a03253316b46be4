"""Worked examples on the public data, whose answers come from independent code."""

import csv

import numpy as np
import pytest

import fifc
from fifc.scoring.metrics import pr_auc, roc_auc

pd = pytest.importorskip("pandas")


@pytest.fixture
def worked(shared_data):
    return lambda name: pd.read_csv(shared_data / "worked" / f"{name}.csv")


@pytest.mark.parametrize(("detector", "found"), [("zscore", 39), ("mad", 100)])
def test_faults_mask_themselves_from_the_plain_z_score(worked, detector, found):
    table = worked("temperature")
    alerts = fifc.train(table[["celsius"]], detector=detector).score(table) > 3
    assert (alerts[table.fault == 1].sum(), alerts[table.fault == 0].sum()) == (found, 0)


def test_mahalanobis_distance_of_unusual_builds(worked):
    model = fifc.train(worked("height_weight"), detector="mahalanobis")
    assert model.score([[180, 55], [160, 75]]).round(2).tolist() == [5.04, 4.93]


@pytest.mark.parametrize(
    ("detector", "answer"),
    [("mahalanobis", (0.631, 0.303)), ("knn", (0.956, 0.485)), ("lof", (0.998, 0.927))],
)
def test_two_clusters(worked, detector, answer):
    table = worked("two_clusters")
    scores = fifc.train(table[["x", "y"]], detector=detector).score(table)
    anomalous = table.anomaly.to_numpy() == 1
    found = roc_auc(anomalous, scores), pr_auc(anomalous, scores)
    assert found == pytest.approx(answer, abs=5e-4)


@pytest.mark.parametrize(
    ("options", "found", "within"),
    [
        ({"detector": "pca", "components": 3}, 0.674, 0),
        ({"detector": "pca"}, 0.674, 0),
        ({"detector": "zscore"}, 0.04, 0.005),
    ],
)
def test_sensor_faults_at_one_percent_false_alarms(worked, options, found, within):
    model, test = fifc.train(worked("sensors_train"), **options), worked("sensors_test")
    alerts = model.score(test) > np.quantile(model.score(worked("sensors_valid")), 0.99)
    assert alerts[test.fault == 1].mean() == pytest.approx(found, abs=within + 1e-9)
    assert alerts[test.fault == 0].mean() <= 0.02


@pytest.mark.parametrize(("name", "answer"), [("servers2", 0.875), ("servers11", 0.750)])
def test_best_f1_of_independent_gaussians(worked, name, answer):
    valid = worked(f"{name}_valid")
    scores = fifc.train(worked(f"{name}_train"), detector="gaussian").score(valid)
    found = np.cumsum(valid.anomaly.to_numpy()[np.argsort(-scores)])
    f1 = 2 * found / (np.arange(1, len(found) + 1) + found[-1])
    assert f1.max() == pytest.approx(answer)


def test_spam(shared_data):
    with (shared_data / "tables" / "spam.csv").open(encoding="latin-1", newline="") as file:
        _, *lines = csv.reader(file)
    spam, texts = np.array([line[0] == "spam" for line in lines]), [line[1] for line in lines]
    model = fifc.train({"text": texts[:3900]}, spam[:3900], detector="bayes", text="text")
    scores = model.score({"text": texts[3900:]})
    assert len(model._state.program.schema.columns[0].word_weights) == 2_210
    found = roc_auc(spam[3900:], scores), pr_auc(spam[3900:], scores)
    assert found == pytest.approx((0.992, 0.979), abs=5e-4)


@pytest.mark.parametrize(("detector", "answer"), [("collaborative", 0.846), ("content", 0.836)])
def test_expected_film_ratings(shared_data, detector, answer):
    ratings = pd.read_csv(shared_data / "tables" / "ratings.csv")
    held_out = ratings[9::10]
    model = fifc.train(
        ratings.drop(held_out.index),
        detector=detector,
        user="userId",
        item="movieId",
        value="rating",
        item_features=shared_data / "tables" / "movies.csv" if detector == "content" else None,
    )
    assert np.sqrt(np.mean((model.expect(held_out) - held_out.rating) ** 2)) <= answer
