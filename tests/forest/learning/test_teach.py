from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fifc
from fifc.model.trainer import Trainer
from fifc.scoring.metrics import pr_auc


def corner(seed, rows=2_000):
    """Only one of the many ways to be extreme is an anomaly."""
    matrix = np.random.default_rng(seed).normal(size=(rows, 6))
    return matrix, matrix[:, 0] - matrix[:, 1] > 2.7


def review(model, matrix, answers, rounds=6, at_once=10):
    asked = np.zeros(len(matrix), bool)
    for _ in range(rounds):
        rows = np.argsort(np.where(asked, 0, -model.score(matrix)))[:at_once]
        model.teach(matrix[rows], answers[rows])
        asked[rows] = True
    return model


def quality(model):
    matrix, anomalous = corner(99)
    return pr_auc(anomalous, model.score(matrix))


@pytest.fixture(scope="module")
def taught():
    return review(fifc.train(corner(0)[0]), *corner(0))


def test_a_few_labels_teach_which_extremes_matter(taught):
    assert quality(fifc.train(corner(0)[0])) < 0.3
    assert quality(taught) > 0.8


def test_wrong_labels_do_limited_harm():
    matrix, anomalous = corner(0)
    answers = anomalous ^ (np.arange(len(matrix)) % 10 == 0)
    assert quality(review(fifc.train(matrix), matrix, answers)) > 0.6


@pytest.mark.parametrize("kind", ["both", "statistics", "last-branch"])
def test_the_network_alone_learns_from_each_kind_of_features(kind):
    model = fifc.train(corner(0)[0], learner="network", node_features=kind, plain=True)
    model = review(model, *corner(0))
    forest = model._state.program.scorer
    assert quality(model) > 0.65
    assert len(forest.trees) == forest.random_trees
    assert (forest.path >= forest.path[forest.trees.parent]).all()


@pytest.mark.parametrize(("is_plain", "kept"), [(True, 0.85), (False, 0.7)])
def test_the_evaluator_carries_to_a_regrown_forest(is_plain, kept):
    """A regrown default forest also has new leaf weights and residuals, so less carries."""
    taught = review(fifc.train(corner(0)[0], plain=is_plain), *corner(0))
    plain = quality(fifc.train(corner(1)[0], plain=is_plain))
    at_home = taught.retrain(corner(0)[0], tune=False)
    *others, carried = (taught.retrain(corner(seed)[0], tune=False, seed=5) for seed in (1, 2, 3))
    mean = np.mean([quality(each) for each in (*others, carried)])
    assert mean - plain > kept * (quality(at_home) - plain) > 0.3
    for name, weights in taught._state.evaluator_weights.items():
        assert np.array_equal(carried._state.evaluator_weights[name], weights, equal_nan=True)


def test_tuning_on_a_regrown_forest_honours_the_labels_again(taught):
    tuned = taught.retrain(corner(1)[0])
    assert quality(tuned) > 0.8
    assert not len(tuned.unheeded())


@pytest.mark.parametrize(
    "damage",
    [
        {"extra": np.zeros(1)},
        {"output": np.zeros(3)},
        {"columns": np.arange(6) + 1.0},
        {"columns": np.full(6, np.nan)},
        {"quantiles": np.zeros(6)},
        {"hidden": np.zeros((2, 2))},
    ],
)
def test_a_damaged_evaluator_is_refused(taught, damage):
    training = replace(taught._state.training, inherited=taught._state.evaluator_weights | damage)
    training = replace(training, options=replace(training.options, tune=False))
    with pytest.raises(fifc.FifcError, match="evaluator is damaged"):
        Trainer(training).teach(taught.labels, taught._state.rule)


def test_labels_leave_the_random_trees_alone_and_add_few_others(taught):
    plain, forest = fifc.train(corner(0)[0])._state.program.scorer, taught._state.program.scorer
    kept = forest.without_labels().trees
    assert np.array_equal(kept.column, plain.trees.column)
    assert np.array_equal(kept.threshold, plain.trees.threshold)
    assert len(kept) < len(forest.trees)
    assert (~forest.trees.is_leaf).sum() <= 1.25 * (~kept.is_leaf).sum()
    roots = forest.trees.roots
    assert set(forest.normals[roots] + forest.anomalies[roots]) == {len(taught.labels)}


def test_the_usual_score_stays_and_the_oddest_rows_do_not_tie(taught):
    matrix, _ = corner(0)
    scores = taught.score(matrix)
    assert np.median(scores) == pytest.approx(np.median(fifc.train(matrix).score(matrix)), abs=0.02)
    assert scores.max() < 0.95


def test_the_order_of_labels_does_not_matter_and_none_gives_the_untaught_forest():
    matrix, anomalous = corner(0, 500)
    one, other = fifc.train(matrix), fifc.train(matrix)
    one.teach(matrix[:200], anomalous[:200])
    other.teach(matrix[100:200], anomalous[100:200])
    other.teach(matrix[99::-1], anomalous[99::-1])
    assert np.array_equal(one._state.program.scorer.path, other._state.program.scorer.path)
    other.forget(range(200))
    assert np.array_equal(other.score(matrix), fifc.train(matrix).score(matrix))


@pytest.mark.parametrize("columns", [2, 10])
@pytest.mark.parametrize("share", [0.0, 0.03, 0.5, 1.0])
def test_500_labels_get_their_verdicts_even_if_they_follow_no_pattern(columns, share):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(3_000, columns))
    model = fifc.train(matrix)
    model.teach(matrix[:500], rng.random(500) < share)
    assert len(model.unheeded()) <= 5
    if share < 0.1:  # the cut-off hardly had to move
        assert 0.005 <= model.is_anomaly(matrix[500:]).mean() <= 0.02


def test_labels_get_their_verdicts_on_sparse_rows_that_few_leaves_tell_apart():
    rng = np.random.default_rng(0)
    matrix = rng.lognormal(0, 2, (3_000, 60)) * (rng.random((3_000, 60)) < 0.15)
    model = fifc.train(matrix)
    model.teach(matrix[:500], rng.random(500) < 0.4)
    assert not len(model.unheeded())


def test_many_labels_are_learned_from_within_the_same_budget_of_nodes():
    matrix, anomalous = corner(0, 6_000)
    model = fifc.train(matrix, anomalous ^ (np.arange(6_000) % 50 == 0))
    forest = model._state.program.scorer
    assert quality(model) > 0.9
    assert len(forest.path) <= 1.25 * len(forest.without_labels().path)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("alerts", ["1%", "4%"])
@pytest.mark.parametrize("looseness", [0.1, 1.0])
@pytest.mark.parametrize("columns", [2, 10])
def test_three_labels_clear_a_legitimate_minority(columns, looseness, alerts, seed):
    rng = np.random.default_rng(seed)
    centre = np.full(columns, 8.0)
    minority = centre + looseness * rng.normal(size=(60, columns))
    scattered = rng.uniform(-12, 12, size=(100, columns))
    clear = [np.linalg.norm(scattered - each, axis=1) > 7 for each in (0, centre)]
    outliers = scattered[clear[0] & clear[1]][:10]
    main = rng.normal(size=(1_930, columns))
    model = fifc.train(np.concatenate([main, minority, outliers]), seed=seed, alerts=alerts)
    assert model.is_anomaly(minority).mean() > 0.1
    were_alerts = model.is_anomaly(outliers)

    model.teach(minority[np.argsort(-model.score(minority))[:3]], ["normal"] * 3)
    assert model.is_anomaly(minority).mean() <= 0.05
    assert model.is_anomaly(outliers)[were_alerts].all()
    assert model.is_anomaly(outliers).mean() >= 0.9


def test_fixing_false_alarms_does_not_hide_extremes():
    values = np.append(np.random.default_rng(0).uniform(0, 80, 1_000), [199, 200, 201])[:, None]
    model = fifc.train(values)
    model.teach(values[-3:], ["normal"] * 3)
    assert model.is_anomaly([[200], [1e10], [-1e10]]).tolist() == [False, True, True]


def test_contradictory_copies_leave_the_other_labels_honoured():
    matrix, anomalous = corner(0, 300)
    matrix[1] = matrix[0]
    verdicts = [0, 1, *anomalous[2:100], *[None] * 200]
    columns = {f"x{index}": column for index, column in enumerate(matrix.T)}
    model = fifc.train(columns | {"note": [f"row {row}" for row in range(300)]}, verdicts)
    assert len(model.labels) == 100
    assert model.unheeded().tolist() in ([0], [1])


def test_a_wide_table_is_taught_from_columns_that_the_network_does_not_see():
    matrix = np.random.default_rng(0).normal(size=(600, 400))
    anomalous = np.arange(600) % 20 == 0
    matrix[anomalous, -20:] += 3
    model = fifc.train(matrix[:300], anomalous[:300])
    assert len(model._state.evaluator_weights["columns"]) < 400
    assert pr_auc(anomalous[300:], model.score(matrix[300:])) > 0.9


CELLS = st.sampled_from([0.0, 1.0, 2.5, -1e300, 1e308, 5e-324, np.inf, -np.inf, np.nan])


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    arrays(float, st.tuples(st.integers(2, 12), st.integers(1, 3)), elements=CELLS),
    st.lists(st.booleans(), min_size=1, max_size=12),
    st.sampled_from(["combined", "network"]),
    st.sampled_from([1, 7]),
)
def test_any_small_table_can_be_taught(matrix, verdicts, learner, trees):
    matrix[0] = 1.0
    names = [f"x{index}" for index in range(matrix.shape[1])]
    model = fifc.train(matrix, learner=learner, trees=trees, keep=names)
    model.teach(matrix[: len(verdicts)], verdicts[: len(matrix)])
    for each in (model, model.retrain(matrix, tune=False)):
        assert ((each.score(matrix) > 0) & (each.score(matrix) <= 1)).all()


@pytest.mark.parametrize("name", ["annthyroid", "pendigits"])
def test_labels_help_on_public_data(shared_data, name):
    with np.load(shared_data / "benchmark" / f"{name}.npz") as data:
        matrix, anomalous = data["X"], data["y"] == 1
    model = fifc.train(matrix[::2])
    before = pr_auc(anomalous[1::2], model.score(matrix[1::2]))
    review(model, matrix[::2], anomalous[::2])
    assert pr_auc(anomalous[1::2], model.score(matrix[1::2])) > 1.3 * before


@pytest.mark.parametrize("labels", [2, 5, 20])
@pytest.mark.parametrize("moved", [1, 6])
def test_rows_like_labelled_anomalies_are_alerts_however_many_they_are(labels, moved):
    matrix = np.random.default_rng(0).normal(size=(6_000, 6))
    anomalous = np.arange(6_000) % 20 == 0
    matrix[anomalous, :moved] += 8 / np.sqrt(moved)
    model = fifc.train(matrix[:3_000])
    model.teach(matrix[anomalous][:labels], [1] * labels)
    alerts = model.is_anomaly(matrix[3_000:])
    assert alerts[anomalous[3_000:]].mean() > 0.95
    assert alerts[~anomalous[3_000:]].mean() < 0.025


def test_rows_like_labelled_anomalies_outrank_rows_that_only_just_trip_a_guard(taught):
    guards = taught._state.program.guards
    rows = np.zeros((3, 6))
    rows[0, 4], rows[1, :2], rows[2, 4] = 1.5 * guards.high[4], (2.5, -2.5), 1e12
    assert taught.threshold < (scores := taught.score(rows))[0] < scores[1] < scores[2]


def test_the_hidden_layer_is_trained(taught):
    other = fifc.train(corner(0)[0])
    other.teach(corner(0)[0][:1], [0])
    one, another = (each._state.evaluator_weights["hidden"] for each in (taught, other))
    assert abs(one - another).max() > 0.05
