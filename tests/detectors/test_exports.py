"""Exported classic detectors against the library, on rows with blanks, ties and extremes."""

import importlib.machinery
import importlib.util
from functools import cache

import numpy as np
import pytest
from compiler.runners import RUNNERS

import fifc
from fifc.detectors.linear.layers import Layers

HOSTILE = 'a """ b\\\n%s'
EXTREMES = [0.0, -0.0, 5e-324, 1e22, -1e300, np.inf, -np.inf, None]


def table(rows, seed):
    """Whole numbers, so that many neighbours are equally near; and one column is a total."""
    rng = np.random.default_rng(seed)
    a, b = rng.poisson(4, (2, rows)).astype(float)
    columns = {HOSTILE: a, "送信量": 100 * b, "total": a + b, "class": rng.poisson(a + 1.0) * 1.0}
    columns["class"][::7] = columns["total"][::11] = np.nan
    return columns | {"method": rng.choice(["GET", "POST", "PUT"], rows, p=[0.8, 0.17, 0.03])}


def records(columns):
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def probes():
    rows = records(table(300, 0))[:40] + records(table(41, 1))
    for name in (HOSTILE, "total", "class"):
        rows += [rows[7] | {name: value} for value in EXTREMES]
    return [*rows, rows[0] | {"method": "new"}, dict.fromkeys(rows[0])]


@cache
def trained(detector):
    columns = table(300, 0)
    if detector == "bayes":
        return fifc.train(columns, columns[HOSTILE] > 6, detector=detector, ignore=["method"])
    return fifc.train(columns, detector=detector)


def exported(model, target, folder):
    model.export(target, folder, "scorer", include_rows=True)
    spec = importlib.machinery.PathFinder.find_spec("scorer", [str(folder)])
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    scorer.self_check()
    return scorer


def assert_same(scorer, model, rows):
    expected = pytest.approx(model.score(rows).tolist(), rel=1e-9, abs=0)
    assert [scorer.score(row) for row in rows] == expected
    for path in scorer.PATHS:
        assert list(scorer.score_batch(rows, path=path)) == expected
    for row, wanted in zip(rows, model.explain(rows), strict=True):
        assert scorer.explain(row) == wanted | {"score": pytest.approx(wanted["score"], rel=1e-9)}


DETECTORS = [
    "zscore",
    "mad",
    "gaussian",
    "mahalanobis",
    "knn",
    "lof",
    "pca",
    "autoencoder",
    "bayes",
]


@pytest.mark.parametrize("detector", DETECTORS)
def test_python_agrees_with_the_library(detector, tmp_path):
    assert_same(exported(trained(detector), "python", tmp_path), trained(detector), probes())


@pytest.mark.parametrize("detector", ["mad", "mahalanobis", "lof", "autoencoder", "bayes"])
def test_cython_agrees_with_the_library(detector, tmp_path):
    assert_same(exported(trained(detector), "cython", tmp_path), trained(detector), probes())


@pytest.mark.parametrize("runner", ["c", "java-batch", "go", "javascript"])
@pytest.mark.parametrize("detector", ["mad", "mahalanobis", "autoencoder", "bayes"])
def test_other_languages_agree_with_the_library(detector, runner):
    model = trained(detector)
    scores, alerts = zip(*RUNNERS[runner](model)(probes()), strict=True)
    assert list(scores) == pytest.approx(model.score(probes()).tolist(), rel=1e-9, abs=0)
    assert list(alerts) == model.is_anomaly(probes()).tolist()


def test_the_compiled_search_is_exact_where_floats_cannot_tell_rows_apart(tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.choice([-1e4, 1e4], (3_000, 3)) + 1e-4 * rng.normal(size=(3_000, 3))
    model = fifc.train(rows[:2_000], detector="knn")
    scorer = exported(model, "cython", tmp_path)
    rows[-3:, 0] = np.nan, 1e9, 0  # the first two trip guards
    for layout in (rows, np.asfortranarray(rows), rows[::-2]):
        for path in scorer.PATHS:
            found = scorer.score_batch(layout, threads=2, path=path)
            assert list(found) == model.score(layout).tolist()


def test_a_compiled_batch_keeps_every_rule(tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.normal(5, 1, (1_000, 3))
    rows[:, 2] = rows[:, 0] + rows[:, 1] + rng.normal(0, 0.01, 1_000)
    model = fifc.train(rows, detector="gaussian", derive=["ratio = x0 / x1"], blank="-999")
    model.override(always="x0 > 6.5", never="x1 > 50")
    rows = rows[:99]
    rows[-5:] = [5, 5, 11], [5, -999, 10], [5, np.nan, 10], [7, 5, 12], [5, 99, 10]
    assert model.explain(rows[-5:-4])[0]["reasons"][0]["guard"] == "far out for its context"
    assert model.is_anomaly(rows[-2:]).tolist() == [True, False]
    scorer = exported(model, "cython", tmp_path)
    for layout in (rows, np.asfortranarray(rows), rows[::-2]):
        for path in scorer.PATHS:
            found = scorer.score_batch(layout, path=path)
            np.testing.assert_allclose(found, model.score(layout), rtol=1e-12)


def test_a_pooled_covariance_and_a_derived_column(tmp_path):
    rows = np.random.default_rng(0).lognormal(size=(60, 40))
    model = fifc.train(rows[:30], detector="mahalanobis", derive=["ratio = x0 / x1"])
    assert isinstance(model._state.program.scorer, Layers) and model._state.program.scorer.has_gain
    assert_same(exported(model, "python", tmp_path), model, rows.tolist())


def test_text_is_scored_and_explained_by_its_words(tmp_path):
    texts = ["Win a FREE prize now", "free entry, win cash", "see you at lunch", "lunch now?"]
    model = fifc.train({"message": texts}, [1, 1, 0, 0], detector="bayes", text="message")
    rows = [{"message": text} for text in ["Cash for you: FREE, free!", "lunch", "", "unheard"]]
    assert model.explain(rows)[0]["reasons"][0]["words"] == ["free", "cash"]
    assert_same(exported(model, "python", tmp_path), model, rows)


def test_learned_numbers_are_named_by_column(tmp_path):
    fifc.train({"height": [1.5, 2.5], "weight": [50.5, 70.5]}, detector="zscore").export(
        "python", tmp_path
    )
    lines = [line.split() for line in (tmp_path / "scorer.py").read_text().splitlines()]
    assert ["60.5,", "10.0,", "#", "weight"] in lines


def test_training_rows_leave_only_when_asked_for(tmp_path):
    with pytest.raises(fifc.FifcError, match="--include-rows"):
        trained("knn").export("python", tmp_path)
    assert not list(tmp_path.iterdir())


def test_targets_refuse_what_they_cannot_print(tmp_path):
    words = fifc.train({"note": ["a prize", "lunch"]}, [1, 0], detector="bayes", text="note")
    for model, target in ((trained("pca"), "sql"), (trained("lof"), "c"), (words, "java")):
        with pytest.raises(fifc.FifcError, match=r"cannot print this .* use --target cython or"):
            model.export(target, tmp_path)
