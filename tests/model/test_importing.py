import importlib.util
import re
import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import IsolationForest
from support import ROOT

import fifc
from fifc.forest import walk
from fifc.forest.imported import exact_boundary

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in (cast|reduce):RuntimeWarning")


def table(blanks=0.0):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 4)) * [1, 1e-3, 1e6, 3] + [0, 0, 1e9, 0]
    rows[:, 3] = rows[:, 3].round()
    return np.where(rng.random(rows.shape) < blanks, np.nan, rows)


def rows_on_the_splits(model, rows):
    trees, rng = model._state.program.scorer.trees, np.random.default_rng(1)
    rows = np.tile(rows, (3, 1))
    for column, cells in enumerate(rows.T):
        on = trees.threshold[trees.column == column]
        special = [np.nan, np.inf, -np.inf, 1e300] * 20
        awkward = np.concatenate([on, np.nextafter(on, -np.inf), special])
        cells[600:] = rng.choice(awkward, len(cells) - 600)
    return rows


@given(st.floats(allow_nan=False, max_value=1e300) | st.floats(-9, 9) | st.floats(-9, 9, width=32))
def test_the_boundary_is_where_the_float32_test_turns(threshold):
    (boundary,) = exact_boundary(np.array([threshold]))
    assert float(np.float32(np.nextafter(boundary, -np.inf))) <= threshold
    assert float(np.float32(boundary)) > threshold


@pytest.mark.parametrize("blanks", [0, 0.2])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"max_features": 2, "contamination": 0.05},
        {"bootstrap": True, "max_samples": 0.9},
        {"max_samples": 4, "max_features": 0.75, "bootstrap": True},
        {"max_samples": 2},
    ],
)
def test_leaves_scores_and_verdicts_are_scikit_learns(parameters, blanks):
    forest = IsolationForest(n_estimators=25, random_state=0, **parameters).fit(table(blanks))
    model = fifc.from_sklearn(forest)
    rows = rows_on_the_splits(model, table(blanks))

    ours = walk.leaves(model._state.program.scorer.trees, rows).T
    for tree, columns, found in zip(forest, forest.estimators_features_, ours, strict=True):
        seen = rows[:, columns] if len(columns) < 4 else rows
        theirs = tree.apply(seen.astype(np.float32), check_input=False)
        assert len(set(zip(found, theirs, strict=True))) == len(set(found)) == len(set(theirs))
    assert model.score(rows) == pytest.approx(-forest.score_samples(rows), abs=1e-4)
    clear = abs(forest.decision_function(rows)) > 1e-4
    assert (model.is_anomaly(rows) == (forest.predict(rows) == -1))[clear].all()


def test_a_forest_fitted_on_infinities_is_followed():
    rows = table(0.1)
    rows[::9, 0], rows[::7, 0], rows[::5, 1] = np.inf, -np.inf, np.inf
    forest = IsolationForest(n_estimators=25, random_state=0).fit(rows)
    scores = fifc.from_sklearn(forest).score(rows)
    assert scores == pytest.approx(-forest.score_samples(rows), abs=1e-4)


def test_columns_bind_by_the_forests_names():
    frame = pd.DataFrame(table(), columns=["id", "label", "b", "a"]).assign(flat=1.0, none=np.nan)
    forest = IsolationForest(n_estimators=10, random_state=0).fit(frame)
    shuffled = frame.iloc[:, ::-1].rename(columns={"a": "A"}).assign(note="text")
    for model in (fifc.from_sklearn(forest), fifc.from_sklearn(forest, shuffled)):
        assert model.features == list(frame)
        assert model.score(shuffled) == pytest.approx(-forest.score_samples(frame), abs=1e-4)


def test_a_forest_without_names_takes_them_from_the_caller_or_the_data():
    forest = IsolationForest(n_estimators=5, random_state=0).fit(table())
    assert fifc.from_sklearn(forest).features == ["x0", "x1", "x2", "x3"]
    assert fifc.from_sklearn(forest, table(), features=[*"dcba"]).features == [*"dcba"]
    assert fifc.from_sklearn(forest, pd.DataFrame(table(), columns=[*"dcba"])).features == [*"dcba"]


def test_without_data_it_saves_loads_explains_and_exports_but_cannot_be_taught(here):
    rows = table(0.1)
    imported = fifc.from_sklearn(IsolationForest(n_estimators=10, random_state=0).fit(rows))
    imported.save("model.fifc")
    model = fifc.load("model.fifc")
    model.export("python")
    spec = importlib.util.spec_from_file_location("scorer", "generated/scorer.py")
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    rows = rows_on_the_splits(model, rows)
    assert list(scorer.score_batch(rows)) == pytest.approx(imported.score(rows), abs=1e-12)
    (reason, *_) = model.explain([[9.0, 0.0, 1e9, 0.0]])[0]["reasons"]
    assert (reason["column"], reason["usual"]) == ("x0", [])
    with pytest.raises(fifc.FifcError, match="without data"):
        model.teach(rows[:1], ["normal"])


def test_guards_come_only_when_asked_for():
    forest, far = IsolationForest(n_estimators=10, random_state=0).fit(table()), [[1e10, 0, 1e9, 0]]
    assert fifc.from_sklearn(forest, table()).score(far) < 0.9
    (guarded,) = fifc.from_sklearn(forest, table(), guards=True).explain(far)
    assert guarded["reasons"][0]["guard"]


def test_with_data_it_keeps_the_cutoff_and_can_be_taught(here):
    rng = np.random.default_rng(0)
    cluster, outliers = rng.normal(8, 0.3, (30, 2)), np.array([[-8.0, 7.0], [7.0, -8.0]])
    rows = np.vstack([rng.normal(size=(1000, 2)), cluster, outliers])
    forest = IsolationForest(contamination=0.04, random_state=0).fit(rows)
    fifc.from_sklearn(forest, rows).save("model.fifc")
    model = fifc.load("model.fifc")
    assert model.threshold == -forest.offset_
    assert model.is_anomaly(cluster).mean() > 0.5
    model.teach(cluster[np.argsort(-model.score(cluster))[:5]], ["normal"] * 5)
    assert model.is_anomaly(cluster).mean() <= 0.1
    assert model.is_anomaly(outliers).all()


def test_what_cannot_be_imported_is_refused():
    forest = IsolationForest(n_estimators=2).fit(table())
    for arguments, options, message in [
        (["forest.pkl"], {}, "takes an IsolationForest"),
        ([IsolationForest()], {}, "not fitted"),
        ([IsolationForest(n_estimators=2, max_samples=1).fit(table())], {}, "sample size"),
        ([forest], {"guards": True}, "from data"),
        ([forest], {"features": ["a", "b", "c", "c"]}, "4 distinct names"),
        ([forest], {"features": ["a", "b", "c", "d", "d"]}, "4 distinct names"),
        ([forest, table()[:, :3]], {}, "3 columns"),
    ]:
        with pytest.raises(fifc.FifcError, match=message):
            fifc.from_sklearn(*arguments, **options)


def test_the_example_runs(here, capsys):
    runpy.run_path(ROOT / "examples" / "scikit_learn.py")
    gap, before, after = map(float, re.findall(r": ([\d.]+)", capsys.readouterr().out))
    assert gap < 1e-4 and before > 20 and after <= 3
    assert (here / "generated" / "imported" / "scorer.py").is_file()


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_tie_on_the_offset_keep_their_verdict(seed):
    counts = np.random.default_rng(seed).poisson(0.3, (2000, 4)).astype(float)
    forest = IsolationForest(contamination=0.1, random_state=seed).fit(counts)
    assert (forest.decision_function(counts) == 0).sum() > 1
    for model in (fifc.from_sklearn(forest), fifc.from_sklearn(forest, counts)):
        assert (model.is_anomaly(counts) == (forest.predict(counts) < 0)).all()
