import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fifc
from fifc import limits
from fifc.scoring.cutoff import Rule
from fifc.scoring.metrics import pr_auc

QUICK = ["zscore", "mad", "gaussian", "mahalanobis", "knn", "lof", "pca"]
JOINT = ["mahalanobis", "knn", "lof", "pca", "autoencoder"]
ALL = [*QUICK, "autoencoder"]


def related(rows, seed=0):
    """Four columns that follow one hidden value."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 1)) + 0.1 * rng.normal(size=(rows, 4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("detector", QUICK)
@settings(max_examples=20)
@given(arrays(float, st.tuples(st.integers(4, 30), st.just(3)), elements=st.floats()))
def test_any_floats_get_a_score_that_does_not_depend_on_the_batch(detector, matrix):
    train = np.vstack([matrix[::2], [[0.5, 1.5, 2.5]]])
    program = fifc.train(train, detector=detector, number=["x0", "x1", "x2"])._state.program
    scores = program.scorer.scores(matrix)
    assert ((scores >= 0) & (scores <= 1e300)).all()
    assert scores.tolist() == [program.scorer.scores(row[None])[0] for row in matrix]
    assert np.isfinite(program.scorer.attribution(matrix)).all()


@pytest.mark.parametrize("detector", ALL)
def test_equal_rows_raise_no_alert_but_a_change_does(detector):
    model = fifc.train(np.full((10, 2), 0.1), detector=detector)
    assert model.is_anomaly([[0.1, 0.1], [0.1, 0.2]]).tolist() == [False, True]


@pytest.mark.parametrize("detector", ALL)
def test_a_change_in_a_constant_column_is_an_alert_and_the_reason(detector):
    model = fifc.train(np.column_stack([related(300), np.full(300, 7.0)]), detector=detector)
    usual, changed = model.explain([[0, 0, 0, 0, 7], [0, 0, 0, 0, 7.5]])
    assert not usual["anomaly"]
    assert changed["anomaly"]
    assert changed["reasons"][0]["column"] == "x4"


@pytest.mark.parametrize("detector", QUICK)
def test_units_do_not_matter(detector):
    rows, units = related(200), np.array([1e-300, 1, 1e3, 1e300])
    plain = fifc.train(rows, detector=detector, scale="standard").score(rows)
    assert fifc.train(rows * units, detector=detector).score(rows * units) == pytest.approx(plain)


@pytest.mark.parametrize("detector", JOINT)
def test_a_blank_is_not_odd_and_hides_nothing(detector):
    rows = related(800)
    rows[::20, 0] = rows[5::20, 1] = np.nan
    model = fifc.train(rows, detector=detector)
    fine, odd = model.explain([[None, None, 1.5, 1.5], [None, 1.5, 1.5, -1.5]])
    assert (fine["anomaly"], odd["anomaly"]) == (False, True)
    assert "x3" in (odd["reasons"][0]["column"], *odd["reasons"][0].get("context", ()))


def test_a_mostly_blank_column_keeps_its_true_spread():
    rows = related(4_000)
    rows[400:, 0] = np.nan
    squares = fifc.train(rows, detector="mahalanobis").score(related(4_000, seed=1)) ** 2
    assert squares.mean() == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("detector", QUICK)
def test_a_rare_category_is_odd(detector):
    rng = np.random.default_rng(0)
    table = dict(zip("abcd", related(500).T, strict=True))
    table["method"] = [*rng.choice(["GET", "POST"], 499, p=[0.7, 0.3]), "TRACE"]
    model = fifc.train(table, detector=detector)
    rare, common = model.score([[0, 0, 0, 0, "TRACE"], [0, 0, 0, 0, "GET"]])
    assert rare > common


def test_zero_mad_falls_back_on_the_standard_deviation():
    values = np.array([0.0] * 80 + [1.0, -1.0] * 10)
    model = fifc.train({"errors": values}, detector="mad")
    assert model.score({"errors": [0, 2]}) == pytest.approx([0, 2 / values.std()])


def test_a_singular_covariance_ignores_the_copy_and_flags_a_row_that_leaves_the_plane():
    rows = related(300)[:, :2]
    with_total = np.column_stack([rows, rows.sum(axis=1)])
    model = fifc.train(with_total, detector="mahalanobis")
    plain = fifc.train(rows, detector="mahalanobis").score(rows)
    assert model.score(with_total) == pytest.approx(plain)
    assert model.is_anomaly([[1, 1, 2], [1, 1, 2.01]]).tolist() == [False, True]
    model.set_rule(Rule("chi-square", 0.99))
    assert model.threshold**2 == pytest.approx(-2 * np.log(0.01))  # two degrees of freedom


@pytest.mark.parametrize("detector", ["gaussian", "mahalanobis"])
def test_the_chi_square_level_holds_on_gaussian_rows(detector):
    rows = np.random.default_rng(0).normal(size=(20_000, 5))
    model = fifc.train(rows[:5_000], detector=detector)
    model.set_rule(Rule("chi-square", 0.95))
    assert model.is_anomaly(rows[5_000:]).mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("detector", ["mahalanobis", "pca", "knn"])
def test_more_columns_than_rows_does_not_make_every_new_row_an_alert(detector):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 300)) + rng.normal(size=(400, 300))
    model = fifc.train(rows[:200], detector=detector)
    assert model.is_anomaly(rows[200:]).mean() < 0.1
    assert model.is_anomaly(rows[200:] + 3 * rng.normal(size=(200, 300))).all()


def test_lof_is_sound_beside_a_heap_of_equal_rows():
    cloud = np.random.default_rng(0).normal(size=(500, 2))
    rows = np.vstack([cloud, np.zeros((300, 2)), np.full((300, 2), 20.0)])
    model = fifc.train(rows, detector="lof")
    assert model.score(rows).max() < 10
    assert model.score([[0, 0], [20, 20], [0.01, 0]]) == pytest.approx(1, abs=0.1)
    assert model.is_anomaly([[20, 15]]).all()


def test_a_row_is_not_its_own_neighbour_but_its_copies_are():
    model = fifc.train({"x": [0.5, 0.5, 3.5, 10.5]}, detector="knn", neighbours=1)
    assert model.score({"x": [0.5, 3.5, 10.5, 4.5]}) == pytest.approx([0, 3, 7, 1])


def test_the_neighbour_table_is_bounded_and_its_cut_off_holds(monkeypatch):
    monkeypatch.setattr(limits, "NEIGHBOUR_ROWS", 500)
    model = fifc.train(related(3_000), detector="knn")
    assert len(model._state.program.scorer.rows) == 500
    assert model.is_anomaly(related(3_000, seed=1)).mean() == pytest.approx(0.01, abs=0.007)


@pytest.mark.parametrize("detector", QUICK)
def test_labelled_anomalies_are_left_out_of_the_fit(detector):
    rows = np.vstack([related(200), np.tile([6.5, 6.5, 6.5, -6.5], (20, 1))])
    model = fifc.train(rows, detector=detector)
    model.teach(rows[-1:], ["anomaly"])
    without = fifc.train(rows[:200], detector=detector)
    assert model.score(rows) == pytest.approx(without.score(rows))
    assert model.is_anomaly(rows[-1:]).all()


def test_a_normal_label_refits_nothing_even_after_loading(tmp_path):
    rows = related(200)
    fifc.train(rows, detector="lof").save(tmp_path / "model.fifc")
    model = fifc.load(tmp_path / "model.fifc")
    scorer = model._state.program.scorer
    model.teach(rows[:1], ["normal"])
    assert model._state.program.scorer is scorer


def helix(turn):
    return np.column_stack([np.cos(turn), np.sin(turn), turn / 3])


def circle(turn):
    return np.column_stack([np.cos(turn), np.sin(turn)])


def saddle(turn):
    across = np.sin(1_000 * turn)
    return np.column_stack([turn / 3 - 1, across, (turn / 3 - 1) ** 2 - across**2])


@pytest.mark.parametrize("shape", [helix, circle, saddle])
def test_on_curved_data_the_autoencoder_clearly_beats_pca(shape):
    rng = np.random.default_rng(0)
    rows = shape(rng.uniform(0, 2 * np.pi, 3_000))
    rows += 0.02 * rng.normal(size=rows.shape)
    anomalous = np.arange(1_000) < 50
    # Each value is usual by itself, but not with the others.
    test = np.where(anomalous[:, None], rng.permuted(rows[2_000:], axis=0), rows[2_000:])
    network, flat = (
        pr_auc(anomalous, fifc.train(rows[:2_000], detector=detector, plain=True).score(test))
        for detector in ("autoencoder", "pca")
    )
    assert network > max(0.65, flat + 0.15)


def test_pca_refuses_to_rebuild_everything():
    with pytest.raises(fifc.FifcError, match="choose fewer"):
        fifc.train(related(50), detector="pca", components=4)


@pytest.mark.parametrize("trained, columns", [(100, 5), (300, 5), (700, 30)])
def test_an_autoencoder_of_a_small_table_does_not_flag_fresh_rows(trained, columns):
    rows = np.random.default_rng(0).normal(size=(trained + 2_000, columns))
    model = fifc.train(rows[:trained], detector="autoencoder")
    assert model.is_anomaly(rows[trained:]).mean() < 0.08
