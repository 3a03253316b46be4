"""Overrides, from the command to every target."""

import csv
import itertools
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from compiler.runners import RUNNERS, exported, scorer_of
from support import run, write_csv

import fifc

NEVER = [
    "client in (10.0.0.7, 17, 'o''hara')",
    "agent startswith nagios and size < 1e6",
    "agent = Zabbix",
    "agent like '%Köln'",
]
ALWAYS = ["agent contains 'sql_%map*/'", "failures > 50 and method != GET", "ratio > 500"]


def data(rows=300):
    rng = np.random.default_rng(0)
    return {
        "client": [f"10.0.{n // 200}.{n % 200}" for n in range(rows)],
        "size": rng.normal(100, 10, rows).round(1),
        "method": rng.choice(["GET", "POST"], rows),
        "agent": rng.choice(["curl", "Firefox", "nagios/1"], rows),
        "failures": rng.poisson(1, rows),
        "time": rng.normal(5, 1, rows).round(2),
    }


@cache
def model(overridden=True):
    options = {"ignore": ["client", "failures"], "derive": "ratio = size / time"}
    trained = fifc.train(data(), trees=10, sample_size=32, **options)
    if overridden:
        trained.override(always=ALWAYS, never=NEVER)
    return trained


AGENTS = [" NAGIOS/9", "x nagios", "zabbix", "zabbix2", "a SQL_%MAP*/", "sqlxxmap*/", "in KÖLN\xa0"]
CELLS = {
    "client": ["10.0.0.7", "10.0.0.70", "17", "O'Hara", None],
    "agent": [*AGENTS, "köln 1", "curl", "nagios/1", None],
    "size": [100.0, 2e3, 1e7],
    "failures": [51.0, None],
    "method": ["GET", "POST"],
}
RECORDS = [
    dict(zip(CELLS, cells, strict=True), time=5.0) for cells in itertools.product(*CELLS.values())
]


def decided(row):
    """The same rules, in plain Python."""
    agent, client = ((row[name] or "").strip().lower() for name in ("agent", "client"))
    failures = row["failures"] or 0
    if "sql_%map*/" in agent or (failures > 50 and row["method"] != "GET") or row["size"] > 2500:
        return True
    is_monitor = agent.startswith("nagios") or agent == "zabbix" or agent.endswith("köln")
    return False if is_monitor or client in ("10.0.0.7", "17", "o'hara") else None


def test_overrides_decide_their_rows_and_leave_the_others_as_they_were():
    verdicts, scores = list(map(decided, RECORDS)), model(False).score(RECORDS)
    expected = [s if v is None else float(v) for v, s in zip(verdicts, scores, strict=True)]
    assert model().score(RECORDS).tolist() == expected
    assert model().threshold == model(False).threshold
    assert {(v, s > model().threshold) for v, s in zip(verdicts, scores, strict=True)} >= {
        (True, False),
        (False, True),
    }


@pytest.mark.parametrize("runner", RUNNERS)
def test_every_target_applies_them(runner):
    scores, alerts = zip(*RUNNERS[runner](model())(RECORDS), strict=True)
    np.testing.assert_allclose(scores, model().score(RECORDS), rtol=0, atol=1e-12)
    assert list(alerts) == model().is_anomaly(RECORDS).tolist()


@pytest.mark.parametrize("target", ["python", "cython"])
def test_a_scorer_gives_the_override_as_the_reason_and_takes_rows_in_any_form(target):
    scorer, expected = scorer_of(model(), target), model().explain(RECORDS)
    assert list(scorer.FEATURES) == model().features
    for record, explanation in zip(RECORDS, expected, strict=True):
        assert scorer.explain(record) == explanation | {
            "score": pytest.approx(explanation["score"])
        }
    assert expected[0]["reasons"][0]["guard"] == f"override 4: never an alert where {NEVER[0]}"
    columns = {name: [record[name] for record in RECORDS] for name in scorer.FEATURES}
    scores = pytest.approx([each["score"] for each in expected])
    assert list(scorer.score_batch(columns)) == scores
    assert list(map(scorer.score, zip(*columns.values(), strict=True))) == scores


def test_they_stand_in_the_header():
    source = (exported(model(), "python") / "scorer.py").read_text()
    header = source.partition("\nimport ")[0]
    assert "always an alert where ratio > 500" in header
    assert "never an alert where agent = Zabbix" in header


@pytest.fixture
def trained(here):
    write_csv("data.csv", data())
    run("train", "data.csv", "--trees", 10, "--ignore", "client")


def scored():
    return list(csv.DictReader(run("score", "data.csv").stdout.splitlines()))


def test_an_override_outlasts_labels_and_training_and_can_be_removed(trained):
    features = fifc.load("model.fifc").features
    result = run("override", "--always", "client = 10.0.0.7", "--never", "size > 0", "--by", "ann")
    assert "now reads 'client' too" in result.stderr
    run("label", "data.csv", "--row", 8, "--as", "normal")
    run("review", "data.csv", stdin="a\n")
    run("threshold", "data.csv", "--alerts", "5%")
    run("train", "data.csv", "--seed", 1)
    for command in ("drift", "report"):
        run(command, "data.csv")
    (alert,) = (row for row in scored() if row["verdict"] == "anomaly")
    assert alert["reason"].endswith("(override 1: always an alert where client = 10.0.0.7)")
    assert b"10.0.0.8" not in Path("model.fifc").read_bytes()
    assert "300 of 300" in run("override").stdout
    assert "ann,added override" in run("labels", "--history").stdout
    assert "no longer reads 'client'" in run("override", "--remove", 1).stderr
    assert fifc.load("model.fifc").features == features
    run("override", "--remove", 1)
    run("labels", "--undo")
    assert fifc.load("model.fifc").overrides == ["never an alert where size > 0"]


def test_an_ignored_column_of_fractions_is_compared_by_value(here):
    write_csv("data.csv", {"size": range(0, 900, 9), "price": ["1.50", "2.00"] * 50})
    model = fifc.train("data.csv", ignore="price", trees=5)
    model.save("model.fifc")
    run("override", "--always", "price = 1.5", "--never", "price = 2")
    assert [row["verdict"] for row in scored()] == ["anomaly", "normal"] * 50


def test_training_on_data_that_lacks_its_column_names_the_override(trained):
    run("override", "--always", "client = x")
    write_csv("new.csv", {name: cells for name, cells in data().items() if name != "client"})
    assert "override --remove" in run("train", "new.csv", status=1).stderr


def test_a_save_does_not_lose_anothers_override(trained):
    mine = fifc.load("model.fifc")
    run("override", "--always", "size > 500")
    with pytest.raises(fifc.FifcError, match="override"):
        mine.save("model.fifc")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--always", "clinet = 1"], "no column 'clinet'"),
        (["--never", "score < 0.9"], "before there is a score"),
        (["--never", "agent like 'a%b'"], "could not be exported"),
        (["--never", "size contains 1"], "reads it as a number"),
        (["--never", "client > 5 or client = me"], "one way"),
        (["--never", "agent contains ''"], "empty"),
        (["--remove", 1], "0 overrides"),
    ],
)
def test_what_cannot_work_everywhere_is_refused(trained, arguments, cause):
    before = Path("model.fifc").read_bytes()
    assert cause in run("override", *arguments, status=1).stderr
    assert Path("model.fifc").read_bytes() == before


@pytest.mark.parametrize("detector", ["mad", "knn", "pca"])
def test_they_hold_for_other_detectors(detector, here):
    other = fifc.train(data(), detector=detector, ignore="client")
    other.override(always="client = 10.0.0.1", never="agent endswith box")
    rows = [{name: cells[1] for name, cells in data().items()}] * 2
    rows[1] = rows[1] | {"client": "x", "agent": "xbox", "size": 1e9}
    assert other.is_anomaly(rows).tolist() == [True, False]
    other.export("python", include_rows=detector == "knn")
    from compiler.runners import load

    assert list(map(load("generated").is_anomaly, rows)) == [True, False]
