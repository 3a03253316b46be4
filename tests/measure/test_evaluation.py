import json

import numpy as np
import pytest
from sklearn import metrics as reference
from support import run, write_csv

import fifc
from fifc.measure import compare


def faults(count=300, seed=0):
    """x and y go together, except in the faults, which no single column gives away."""
    random = np.random.default_rng(seed)
    x, fault = random.normal(size=count), np.arange(count) % 10 == 0
    y = np.where(fault, random.normal(size=count), x + random.normal(0, 0.03, count))
    return {"x": x.tolist(), "y": y.tolist(), "state": np.where(fault, "bad", "fine").tolist()}


def evaluated(*options, status=0):
    return run("evaluate", "a.csv", "--label", "state", "--anomaly", "bad", *options, status=status)


@pytest.fixture
def model(here):
    model = fifc.train(faults(seed=1), ignore="state", alerts="10%")
    model.save("model.fifc")
    write_csv("a.csv", faults())
    return model


def test_figures_match_scikit_learn_and_pr_auc_comes_first(model):
    truth, scores = np.array(faults()["state"]) == "bad", model.score(faults())
    alerts = model.is_anomaly(faults())
    figures = json.loads(evaluated("--json").stdout)
    expected = {
        "pr_auc": reference.average_precision_score(truth, scores),
        "roc_auc": reference.roc_auc_score(truth, scores),
        "precision": reference.precision_score(truth, alerts),
        "recall": reference.recall_score(truth, alerts),
        "f1": reference.f1_score(truth, alerts),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["confusion"]["false_alarms"] == (alerts & ~truth).sum()
    assert evaluated().stdout.split()[:2] == ["PR-AUC", f"{expected['pr_auc']:.3f}"]


def test_taught_unlabelled_and_invalid_rows_are_left_out_and_counted(model):
    data = faults()
    model.teach({name: cells[10:15] for name, cells in data.items()}, [1, 0, 0, 0, 0])
    model.save("model.fifc")
    truth, scores = np.array(data["state"]) == "bad", model.score(data)
    data["x"][0], data["state"][1], data["state"][2] = "broken", "", ""
    write_csv("a.csv", data)
    result = evaluated("--json")
    figures, judged = json.loads(result.stdout), np.r_[3:10, 15:300]
    assert figures["left_out"] == {"taught": 5, "unlabelled": 2, "invalid": 1}
    expected = reference.average_precision_score(truth[judged], scores[judged])
    assert figures["pr_auc"] == pytest.approx(expected)
    assert "5 rows that the model was taught" in result.stderr and "'broken'" in result.stderr


def test_a_model_is_not_judged_on_its_own_lesson(here):
    fifc.train(write_csv("a.csv", faults()), "state", anomaly="bad").save("model.fifc")
    result = run("evaluate", "a.csv", "--label", "state", status=1)
    assert "300 rows that the model was taught" in result.stderr


def test_a_model_is_not_judged_by_a_column_that_it_reads(here):
    fifc.train(write_csv("a.csv", faults())).save("model.fifc")
    assert "the model reads column 'state'" in evaluated(status=1).stderr


def test_labels_whose_meaning_is_a_guess_are_refused(model):
    assert "--anomaly" in run("evaluate", "a.csv", "--label", "state", status=1).stderr
    write_csv("a.csv", faults() | {"ok": [0, 1] * 150})
    assert "1 may well mean normal" in run("evaluate", "a.csv", "--label", "ok", status=1).stderr


def ranking(*options):
    found = json.loads(evaluated("--compare", "--json", *options).stdout)
    return {(each["detector"], each["taught"]): each for each in found["ranking"]}, found["skipped"]


def test_compare_needs_no_model_and_ranks_the_fitting_detector_higher(here):
    write_csv("a.csv", faults(600))
    trials, skipped = ranking()
    areas = [trial["pr_auc"] for trial in trials.values()]
    assert areas == sorted(areas, reverse=True)
    for figure in ("pr_auc", "f1"):
        assert trials["mahalanobis", False][figure] > 2 * trials["zscore", False][figure]
    assert (trials["forest", True]["rows"], trials["forest", True]["anomalies"]) == (200, 20)
    assert list(skipped) == ["bayes"]
    assert [path.name for path in here.iterdir()] == ["a.csv"]


def test_compare_finds_nothing_in_labels_that_are_noise(here):
    write_csv("a.csv", faults(600) | {"state": np.random.default_rng(5).choice(["bad", "ok"], 600)})
    assert max(trial["roc_auc"] for trial in ranking()[0].values()) < 0.65


def test_compare_leaves_out_what_the_model_here_leaves_out(here):
    data = faults(90) | {"hint": [9.0 * (row % 10 == 0) for row in range(90)]}
    fifc.train(write_csv("a.csv", data), ignore=["hint", "state"]).save("model.fifc")
    assert ranking()[0]["zscore", False]["pr_auc"] < 0.6
    assert ranking("--model", "none.fifc")[0]["zscore", False]["pr_auc"] == 1


def test_compare_judges_bayes_on_text(here):
    texts = [f"{'win cash' if row % 4 == 0 else 'see you'} n{row}" for row in range(60)]
    write_csv("a.csv", {"message": texts, "state": ["bad", "ok", "ok", "ok"] * 15})
    trials, _ = ranking("--text", "message")
    assert {key: trial["f1"] for key, trial in trials.items()} == {("bayes", True): 1}


def test_parts_are_disjoint_and_keep_the_share_of_anomalies():
    verdicts = np.tile([1, 0, 0, 0, np.nan], 600)
    fitted, tuning, judged = parts = compare._split(verdicts, (10_000, 400, 400), seed=0)
    assert len(np.unique(np.concatenate(parts))) == sum(map(len, parts))
    assert np.isnan(verdicts[fitted]).sum() == 600
    assert verdicts[tuning].mean() == verdicts[judged].mean() == 0.25


def test_compare_needs_anomalies_for_every_part(here):
    write_csv("a.csv", faults(20))
    assert "at least 3 normal rows and 3 anomalies" in evaluated("--compare", status=1).stderr


def test_local_outliers_favour_lof(shared_data, here):
    data = shared_data / "worked" / "two_clusters.csv"
    lines = run("evaluate", data, "--label", "anomaly", "--compare").stdout.splitlines()
    untaught = [line.split()[0] for line in lines if line.endswith("no labels")]
    assert untaught.index("lof") < min(map(untaught.index, ["forest", "mahalanobis"]))
