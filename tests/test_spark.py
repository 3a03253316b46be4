import os
import runpy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from cluster import frame_of, spark
from compiler.models import mixed, numbers
from compiler.runners import scorer_of
from support import ROOT

import fifc
from fifc import FifcError, limits

pytest.importorskip("pyspark")
pa = pytest.importorskip("pyarrow")
OPTIONS = {"trees": 12, "derive": "each = 'bytes.out' / requests"}


@cache
def events(rows):
    chance = np.random.default_rng(0)
    return pa.table(
        {
            "id": np.arange(rows),
            "bytes.out": pa.array(chance.lognormal(size=rows), mask=chance.random(rows) < 0.05),
            "requests": chance.integers(0, 50, rows),
            "method": chance.choice(["GET", " get", "POST", "?"], rows, p=[0.6, 0.1, 0.25, 0.05]),
            "cached": chance.random(rows) < 0.1,
            "seen": (1.7e9 + chance.random(rows) * 1e6).astype("M8[s]"),
            "verdict": [{3: "anomaly", 5: "normal"}.get(row % 200) for row in range(rows)],
        }
    )


@cache
def model():
    return fifc.train(events(1_200), "verdict", **OPTIONS)


def test_executors_are_other_processes_with_no_fifc_and_no_compiler():
    def look(_):
        import importlib.util
        import shutil

        return os.getpid(), importlib.util.find_spec("fifc"), shutil.which("gcc")

    ((pid, found, compiler),) = spark().sparkContext.parallelize([0], 1).map(look).collect()
    assert pid != os.getpid()
    assert found is compiler is None


@pytest.mark.parametrize("target", ["cython", "python"])
def test_scores_are_the_librarys(target):
    table = events(1_200).drop_columns("verdict")
    scored = (
        fifc.spark.score(model(), frame_of(table).repartition(2), target).toArrow().sort_by("id")
    )
    assert scored.column_names == [*table.column_names, "score", "verdict"]
    np.testing.assert_allclose(scored["score"], model().score(table), rtol=0, atol=1e-12)
    alerts = np.equal(scored["verdict"].to_pylist(), "anomaly")
    assert alerts.any() and (alerts == model().is_anomaly(table)).all()


def test_text_for_a_number_is_invalid_and_a_missing_column_an_error():
    table = events(1_200)[:3].drop_columns("requests")
    with pytest.raises(FifcError, match="no column 'requests'"):
        fifc.spark.score(model(), frame_of(table))
    table = table.append_column(" Requests", [["7", "lots", "?"]])
    good, bad, blank = fifc.spark.score(model(), frame_of(table)).sort("id").collect()
    assert (bad.fifc_score, bad.fifc_verdict) == (None, "invalid")
    expected = model().score(table.take([0, 2]))
    assert [good.fifc_score, blank.fifc_score] == pytest.approx(expected, abs=1e-12)


def test_scorers_that_were_exported_earlier_are_shipped_as_they_are():
    for each in (numbers(), mixed()):  # Both modules are called scorer.
        table = pa.table(
            {name: each._state.training.sample.values(name)[:50] for name in each.features}
        )
        scored = fifc.spark.score(each, frame_of(table), scorer_of(each, "cython")).toArrow()
        np.testing.assert_allclose(scored["score"], each.score(table), rtol=0, atol=1e-12)
    with pytest.raises(FifcError, match="not a scorer of this model"):
        fifc.spark.score(model(), frame_of(table), scorer_of(each, "cython"))


def test_a_model_of_one_column():
    table = pa.table({"x": [1.0, 2.0, 2.5, 90.0]})
    single = fifc.train(table, trees=3)
    rows = fifc.spark.score(single, frame_of(table), "python").sort("x").collect()
    assert [row.score for row in rows] == pytest.approx(single.score(table), abs=1e-12)


def test_training_counts_every_row_but_collects_only_a_sample(monkeypatch):
    table, collected = events(120_000), []
    to_arrow = type(frame := frame_of(table)).toArrow
    monkeypatch.setattr(
        type(frame), "toArrow", lambda it: collected.append(to_arrow(it)) or collected[-1]
    )
    trained = fifc.spark.train(frame, "verdict", **OPTIONS)
    local = fifc.train(table, "verdict", **OPTIONS)
    assert sum(map(len, collected)) < 53_000

    def counted(model):
        columns = model._state.program.schema.own_columns
        return [
            replace(each, usual=(0, 0), tails=(), categories=[*map(str.lower, each.categories)])
            for each in columns
        ]

    assert counted(trained) == counted(local)
    assert trained._state.program.schema.training_rows == 120_000
    assert trained._state.training.left_out == local._state.training.left_out
    assert trained.labels.context.values("id") == local.labels.context.values("id")
    assert (trained.labels.anomalous == local.labels.anomalous).all()
    assert trained._state.taught(local.labels.rows).all()


def test_training_finds_what_is_obvious_in_context():
    hours = np.arange(24 * 30)
    load = np.where(hours % 24 < 6, 10, 100) * np.random.default_rng(0).normal(1, 0.05, len(hours))
    load[[2, 12]] = 100, 1e6
    table = pa.table(
        {"at": np.datetime64("2024-04-01", "us") + hours * 3_600_000_000, "load": load}
    )
    model = fifc.spark.train(frame_of(table), trees=10)
    night, far = (each["reasons"][0] for each in model.explain(table.take([2, 12])))
    assert night["context"] == {"hour(at)": 2}
    assert night["guard"]
    assert far["guard"]


def test_a_fully_labelled_frame_keeps_its_rare_class(monkeypatch):
    monkeypatch.setattr(limits, "COLUMN_LABELS", 100)
    table = pa.table({"x": np.arange(3_000) ** 0.5, "kind": ["probe"] * 7 + ["fine"] * 2_993})
    trained = fifc.spark.train(frame_of(table), "kind", anomaly="probe", trees=3)
    assert trained.labels.anomalous.sum() == 7
    assert len(trained.labels) <= 100
    assert "of the 3,000 labels" in trained.notes[-1]


def test_training_refuses_numbers_that_spark_would_read_otherwise():
    frame = frame_of(pa.table({"x": ["1,5", "2,25", "7,5"]}))
    with pytest.raises(FifcError, match="'1,5' in column 'x' is not a number; cast"):
        fifc.spark.train(frame)


def test_intervals_structs_and_bytes_are_read_as_the_library_reads_them():
    frame = spark().sql(
        """SELECT id, MAKE_DT_INTERVAL(0, 0, id * id, 0.25) AS took, INTERVAL '1' DAY * id AS age,
        MAKE_YM_INTERVAL(0, id % 2) AS term, MAKE_INTERVAL(0, 1, 0, id % 2) AS mixed,
        NAMED_STRUCT('size', id % 5) AS file, IF(id < 9, X'0a000041', X'6f6b') AS address
        FROM RANGE(30)"""
    )
    trained = fifc.spark.train(frame, ignore=["term", "mixed"], trees=5)
    took, age, size, address = trained._state.program.schema.inputs
    assert (took.greatest, age.greatest) == (60 * 29**2 + 0.25, 86_400 * 29)
    assert (size.name, address.categories) == ("file.size", ("ok", "0x0a000041"))
    scored = fifc.spark.score(trained, frame, "python").sort("id").select("score").toArrow()
    expected = trained.score(frame.drop("term", "mixed").toArrow())
    np.testing.assert_allclose(scored["score"], expected, rtol=0, atol=1e-12)


def test_the_example(capsys):
    spark()
    runpy.run_path(ROOT / "examples" / "deploy_spark.py")
    assert capsys.readouterr().out.count("anomaly|") == 5
