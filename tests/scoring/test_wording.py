"""What reasons say, in the library and in the Python scorer alike."""

import importlib.util

import numpy as np
import pandas as pd
import pytest

import fifc
from fifc.scoring.phrases import describe

ROWS = 3_000


def clinic():
    rng = np.random.default_rng(0)
    ward = rng.choice(["east", "west", "icu"], ROWS, p=[0.45, 0.45, 0.1])
    return {
        "ward": ward,
        "checks": rng.poisson(np.where(ward == "icu", 200, 8)),
        "pulse": rng.normal(70, 8, ROWS).round(),
        "age": rng.integers(20, 90, ROWS),
        "note": np.where(rng.random(ROWS) < 0.02, "pending", None),
    }


def patient(**cells):
    return {"ward": "east", "checks": 8, "pulse": 70, "age": 50, "note": None} | cells


@pytest.fixture(scope="module")
def untaught():
    return fifc.train(clinic(), trees=30)


@pytest.fixture(scope="module")
def taught():
    table = clinic()
    is_sick = (table["age"] >= 60) & (table["age"] <= 75) & (table["pulse"] >= 76)
    return fifc.train(table, np.where(np.arange(ROWS) < 1_000, is_sick, None), trees=30)


def said(model, **cells):
    return describe(model.explain([patient(**cells)])[0]["reasons"])


def test_a_reason_gives_the_context_and_what_is_usual_there(untaught):
    assert said(untaught, checks=200).startswith("checks = 200, where ward east is usually 3 to 13")


def test_a_reason_says_how_rare_a_value_is_and_counts_blanks(untaught):
    share = f"{(clinic()['note'] == 'pending').mean():.1%}"
    assert said(untaught, note="pending") == f"note = pending (usually blank, in {share} of rows)"
    assert (
        said(untaught, pulse=91)
        == "pulse = 91 (usually 57 to 83, at most 1% of rows are as far out)"
    )


def test_a_far_value_is_named_once_though_it_also_breaks_a_relation(untaught):
    (reason,) = untaught.explain([patient(checks=1e6)])[0]["reasons"]
    assert (reason["column"], reason["guard"]) == ("checks", "far outside the usual range")


def test_a_taught_alert_gives_the_condition_and_the_labels(taught):
    reason = taught.explain([patient(age=67, pulse=80)])[0]["reasons"][0]
    assert "age" in reason["learned"]
    assert "pulse >= 76" in reason["learned"]
    assert taught._state.labels.anomalous[np.array(reason["like"]) - 1].all()


def test_no_alert_cites_a_usual_value_alone(untaught, taught):
    for model in (untaught, taught):
        for explanation in filter(lambda each: each["anomaly"], model.explain(clinic())):
            assert explanation["reasons"]
            for reason in explanation["reasons"]:
                assert reason["guard"] or reason.keys() & {"share", "learned", "together"}


def test_the_python_scorer_gives_the_same_reasons(taught, tmp_path):
    taught.export("python", tmp_path)
    spec = importlib.util.spec_from_file_location("scorer", tmp_path / "scorer.py")
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    changes = [{"checks": 200}, {"checks": 22}, {"age": 67, "pulse": 80}, {"note": "pending"}]
    changes += [{"ward": "lab"}, {"pulse": None, "checks": 1e9}, {}]
    for cells in (patient(**each) for each in changes):
        assert scorer.explain(cells)["reasons"] == taught.explain([cells])[0]["reasons"]


def test_a_count_of_zero_expects_a_total_of_zero():
    rng = np.random.default_rng(0)
    count, price = rng.integers(1, 20, ROWS), rng.lognormal(2, 0.6, ROWS).round(2)
    model = fifc.train({"count": count, "price": price, "total": count * price}, trees=10)
    (explanation,) = model.explain([{"count": 0, "price": 5, "total": 20}])
    assert "total = 20, where it is usually 0 for count = 0" in describe(explanation["reasons"])


def test_a_kept_time_is_given_as_a_date():
    days = np.datetime64("2024-01-01") + np.arange(200)
    model = fifc.train({"due": days, "x": np.arange(200) % 7}, keep="due", trees=10)
    (reason,) = model.annotate(pd.DataFrame({"due": ["1950-01-01"], "x": [3]}))["reason"]
    assert reason.startswith("due = 1950-01-01") and "usually 2024-01-" in reason
