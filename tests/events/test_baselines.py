import runpy
from functools import cache

import numpy as np
import pytest
from support import run, write_csv

import fifc
from fifc import FifcError

pytestmark = pytest.mark.filterwarnings("ignore::fifc.FifcWarning")


def payments(count=4_000):
    """Customer 0 is by far the richest, and customers 100 to 109 have one payment each."""
    chance = np.random.default_rng(0)
    levels = np.append(50_000, chance.lognormal(3.5, 1, 109))
    levels[1] = 10
    who = np.append(chance.integers(0, 100, count - 10), np.arange(100, 110))
    return {
        "customer_id": 7_000 + who,
        "amount": (levels[who] * chance.lognormal(0, 0.25, count)).round(2),
        "delay": chance.normal(5, 1, count).round(2),
    }


@cache
def model():
    return fifc.train(payments(), per="customer_id")


def payment(customer, amount):
    return {"customer_id": customer, "amount": amount, "delay": 5.0}


@pytest.mark.parametrize(
    "customer, amount, is_alert",
    [
        (7_001, 11, False),
        (7_001, 50, True),
        (7_000, 55_000, False),
        (7_000, 50, True),
        ("new", 11, False),
        ("new", 150, False),
        ("new", 1e6, True),
        (None, 1e6, True),
    ],
)
def test_an_amount_is_judged_by_its_owner_and_a_new_one_by_everyone(customer, amount, is_alert):
    assert model().is_anomaly(payment(customer, amount))[0] == is_alert


def test_the_reason_gives_the_owners_usual_range():
    (reason, *_) = model().explain(payment(7_001, 50))[0]["reasons"]
    assert (reason["column"], reason["context"]) == ("amount", {"customer_id": "7001"})
    assert 5 < reason["usual"][0] < 10 < reason["usual"][1] < 20


def test_only_a_number_that_the_entity_explains_gets_a_baseline():
    assert list(model()._program.schema.judged_by_baseline.values()) == ["amount"]


def test_a_taught_retrained_and_exported_model_keeps_its_baselines(here):
    rows = [payment(7_001, 50), payment(7_000, 50), payment("new", 30), payment(None, 1e6)]
    taught = fifc.train(payments(), per="customer_id", trees=10)
    taught.teach(rows[:2], ["normal", "anomaly"])
    taught.retrain(payments(3_000)).save("model.fifc")
    (again := fifc.load("model.fifc")).export("python")
    assert list(again.is_anomaly(rows)) == [False, True, False, True]
    score = runpy.run_path("generated/scorer.py")["score"]
    assert list(map(score, rows)) == pytest.approx(again.score(rows), abs=1e-12)


def test_train_suggests_the_option_but_embeds_no_id_unasked(here):
    result = run("train", write_csv("a.csv", payments()), "--trees", 5)
    assert "--per customer_id" in result.stderr and "'amount'" in result.stderr
    assert fifc.load("model.fifc").features == ["amount", "delay"]
    shuffled = payments() | {"customer_id": np.roll(payments()["customer_id"], 1)}
    assert "--per" not in " ".join(fifc.train(shuffled, trees=5).notes)


def test_refusals():
    with pytest.raises(FifcError, match="no column 'shop'"):
        fifc.train(payments(), per="shop")
    with pytest.raises(FifcError, match="no column to judge"):
        fifc.train({"a": list("xyxy")}, per="a")
