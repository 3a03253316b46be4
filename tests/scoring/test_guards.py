import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc.scoring.obvious.tails import fit_limits
from fifc.table.ordered import Ordered
from fifc.table.source import open_table


def table(rows):
    return {
        "size": np.arange(rows) * 7 % 81 * 1.0,
        "flat": np.full(rows, 5.0),
        "colour": [["red", "blue", None][row % 3] for row in range(rows)],
    }


def row(**cells):
    return {"size": 40, "flat": 5, "colour": "red"} | cells


def guards(model, **cells):
    explanation = model.explain([row(**cells)])[0]
    tripped = {reason["column"] for reason in explanation["reasons"] if reason["guard"]}
    assert explanation["anomaly"] or not tripped
    return tripped


def guarded_share(model, rows):
    program = model._state.program
    parts = open_table(rows, expected=program.schema.inputs).rows(program.schema.inputs)
    matrix = np.concatenate([program.schema.encode(part) for part in parts])
    return (program.guards.excess(program.schema, matrix) > 0).mean()


@pytest.mark.parametrize(
    ("rows", "column", "inside", "outside"),
    [
        (1000, "size", 115, 130),
        (1000, "size", -35, -50),
        (1000, "size", 0, None),
        (1000, "size", 0, np.inf),
        (1000, "flat", 7, 10),
        (1000, "colour", " RED ", "green"),
        (100, "colour", None, "green"),
        (999, "size", None, -np.inf),
    ],
)
def test_where_each_guard_stands(rows, column, inside, outside):
    model = fifc.train(table(rows), trees=10)
    assert guards(model, **{column: inside}) == set()
    assert guards(model, **{column: outside}) == {column}


def test_a_new_category_is_just_rare_with_few_rows_or_in_a_long_tail():
    assert guards(fifc.train(table(60), trees=10), colour="green") == set()
    long_tail = np.char.add("c", np.random.default_rng(0).zipf(2, 1000).astype(str))
    assert guards(fifc.train(table(1000) | {"colour": long_tail}, trees=10), colour="x") == set()


@pytest.mark.parametrize("detector", ["forest", "zscore", "pca", "knn"])
def test_far_rows_are_alerts_under_any_cutoff_and_rank_by_distance(detector):
    model = fifc.train(table(1000), detector=detector, trees=10)
    rows = [row(size=size) for size in (130, 131, 300, 1e3, 1e10, 1e20, 1e100)]
    top = model._state.program.scorer.top_score
    for rule in (
        fifc.Rule(),
        fifc.Rule("share", 0.0),
        fifc.Rule("value", 0.99 if top == 1 else 1e6),
    ):
        model.set_rule(rule)
        scores = model.score(rows)
        assert model.threshold < scores[0] <= scores[-1] < top
        assert (np.diff(scores) > 0).all()


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=60))
def test_limits_keep_nearly_all_of_any_column_inside(values):
    low, centre, high = fit_limits(Ordered.of([values]))[:, 0]
    assert low <= centre <= high
    assert sum(low <= value <= high for value in values) >= len(values) - 6


@pytest.mark.parametrize("outliers", [[1e4], [1e4, 1e7, 1e12], [-999.0] * 60])
def test_outliers_do_not_widen_their_limits(outliers):
    values = np.random.default_rng(0).normal(50, 5, 2000)
    clean, dirty = (fit_limits(Ordered.of([each])) for each in (values, [*values, *outliers]))
    assert dirty == pytest.approx(clean, abs=3)


def test_an_outlier_that_the_sample_missed_is_an_alert():
    values = np.random.default_rng(0).lognormal(size=(400_000, 1))
    values[::50_000] = 1e6
    model = fifc.train(values, trees=10)
    assert (model._state.training.matrix == 1e6).sum() < 8
    assert guarded_share(model, values[::50_000]) == 1


def test_the_tails_of_a_large_table_neither_tie_nor_outrank_an_obvious_row():
    rng = np.random.default_rng(0)
    km, amount = rng.gamma(2, 3, 300_000), rng.lognormal(3, 0.5, 300_000)
    trips = {"km": km, "minutes": 2.5 * km + rng.normal(4, 1, len(km)), "amount": amount}
    model = fifc.train(trips)
    highest = np.sort(model.score(trips))[-10:]
    obvious = model.score([{"km": 5, "minutes": 16.5, "amount": 5e6}])[0]
    assert highest[0] < highest[-1] < obvious


def test_tripping_a_guard_never_lowers_a_score():
    data = np.random.default_rng(0).normal(size=(2_000, 30))
    scores = fifc.train(data).score(np.outer([3, 6, 12, 100, 1e4, 1e9], np.ones(30)))
    assert (np.diff(scores) >= 0).all() and scores[2] < scores[3] < scores[4] < scores[5] < 1


@pytest.mark.parametrize("zeros", [0.6, 0.9, 0.98, 1])
@pytest.mark.parametrize(("sign", "outliers"), [(1, 1), (-1, 3)])
def test_outliers_that_have_a_side_to_themselves_do_not_widen_its_limit(zeros, sign, outliers):
    rng = np.random.default_rng(0)
    amounts = np.where(rng.random((2_000, 12)) < zeros, 0, rng.gamma(2, 10, (2_000, 12)))
    data = sign * np.column_stack([amounts, rng.normal(size=2_000)])
    data[:outliers, 0] = -9_999 * sign
    model = fifc.train(data)
    assert all(each["reasons"][0]["guard"] for each in model.explain(data[:outliers]))
    assert set(np.argsort(-model.score(data))[:outliers]) == set(range(outliers))


def test_a_constant_among_many_is_guarded_in_a_small_table():
    constants = {f"set {value}": np.full(40, value * 1.0) for value in (7, 50, 230)}
    model = fifc.train(table(40) | constants)
    assert guards(model, **{"set 7": 107, "set 50": 55, "set 230": 230}) == {"set 7"}


def test_a_constant_of_zero_among_many_is_guarded_in_a_small_table():
    zeros = dict.fromkeys("abc", np.zeros(40))
    assert guards(fifc.train(table(40) | zeros), a=100, b=1, c=0) == {"a"}


def test_no_bound_gives_away_an_extreme():
    pay = np.random.default_rng(0).lognormal(11, 0.4, 12).round(2)
    (reason,) = fifc.train({"pay": pay}).explain({"pay": [1e9]})[0]["reasons"]
    assert not set(reason["usual"]) & {pay.min(), pay.max()}


def test_a_normal_label_clears_the_rows_like_it_and_no_more():
    model = fifc.train(table(1000), trees=10)
    model.teach([row(size=5000, colour="green")], ["normal"])
    assert guards(model, size=5000, colour="Green") == guards(model, size=5500) == set()
    assert not model.is_anomaly([row(size=5500, colour="green"), row(size=4500)]).any()
    assert guards(model, size=50_000, flat=None, colour="teal") == {"size", "flat", "colour"}
    assert guards(model, size=500) == guards(model, size=-500) == {"size"}
    assert guards(model, size=None) == {"size"}
    model.forget([0])
    assert guards(model, size=5000, colour="green") == {"size", "colour"}


def test_a_normal_label_in_one_context_clears_no_other():
    rng = np.random.default_rng(0)
    team = rng.integers(4, size=2000)
    hours = np.array([10, 11, 100, 300])[team] * rng.normal(1, 0.05, 2000)
    model = fifc.train({"team": np.array([*"abcd"])[team], "hours": hours}, trees=10)
    rows = {"team": ["a", "a", "b", "a"], "hours": [100, 105, 110, 300]}
    assert guarded_share(model, rows) == 1
    model.teach([{"team": "a", "hours": 100}], ["normal"])
    assert model.is_anomaly(rows).tolist() == [False, False, True, True]


def test_a_normal_label_clears_only_its_own_code():
    ports = np.random.default_rng(0).choice([25, 110, 587, 993], 2000)
    model = fifc.train({"port": ports}, trees=10)
    model.teach({"port": [143]}, ["normal"])
    assert model.is_anomaly({"port": [143, 139, 465]}).tolist() == [False, True, True]


def test_a_flag_matches_its_other_spellings_whatever_labels_have_added():
    flags = {"on": [*"tf"] * 500, "never": ["f"] * 1000}
    model = fifc.train(table(1000) | flags, trees=10)
    assert guards(model, on=True, never=False) == guards(model, on="no", never=0) == set()
    assert guards(model, on="maybe", never=True) == {"on", "never"}
    model.teach([row(size=1, on="maybe", never="t")], [0])
    assert guards(model, on=True, never=True) == guards(model, on="maybe", never=False) == set()
    assert guards(model, on="perhaps", never="maybe") == {"on", "never"}


def test_a_category_column_that_was_always_blank_can_be_kept():
    model = fifc.train(table(1000) | {"note": [None] * 1000}, category="note", trees=10)
    assert guards(model, note=None) == guards(model, note="first") == set()


def test_clearing_false_alarms_does_not_hide_extremes():
    values = np.append(np.random.default_rng(0).uniform(0, 80, 500), [198, 200, 203])[:, None]
    model = fifc.train(values)
    model.teach(values[-3:], [0, 0, 0])
    assert model.is_anomaly([[200], [1e10]]).tolist() == [False, True]


def test_a_timestamp_is_read_only_if_it_explains_a_column():
    rng, hours = np.random.default_rng(0), np.arange(24 * 20)
    times = np.datetime64("2024-04-01", "s") + hours * np.timedelta64(1, "h")
    steady = {"at": times, "load": rng.normal(100, 5, len(hours))}
    daily = steady | {"load": steady["load"] * np.where(hours % 24 < 6, 0.1, 1)}
    unaware = fifc.train(steady, trees=10)
    assert unaware.features == ["load"]
    assert fifc.train(daily, trees=10, ignore="at").features == ["load"]
    model = fifc.train(daily, [1, *[None] * (len(hours) - 1)], trees=10)
    assert model.features == model.retrain(daily).features == ["load", "at"]
    assert "used through its hour, to judge load" in str(model)
    assert len(model.labels) == 1
    assert unaware.retrain(daily).features == ["load"]


def test_a_wandering_column_gets_room_and_a_sorted_one_does_not():
    steps = np.random.default_rng(0).normal(0.02, 0.1, 1600)
    walk = {"heat": steps.cumsum()}
    assert guarded_share(fifc.train({"heat": walk["heat"][:600]}, trees=10), walk) == 0
    assert guarded_share(fifc.train({"x": np.sort(steps)}, trees=10), {"x": [1.5]}) == 1


def test_the_plain_forest_has_the_classic_weights_and_no_guards():
    model = fifc.train(table(1000), plain=True, trees=10)
    forest = model._state.program.scorer
    assert (forest.path == type(forest).classic(forest.trees, 256).path).all()
    assert guards(model, size=1e10, flat=None, colour="green") == set()


@pytest.mark.parametrize(("rows", "most"), [(100, 0.01), (500, 0.004)])
def test_guards_flag_hardly_any_fresh_normal_rows(shared_data, rows, most):
    shares = []
    for path in sorted(shared_data.glob("benchmark*/*.npz")):
        with np.load(path) as data:
            normal = np.random.default_rng(0).permutation(data["X"][data["y"] == 0])[:3000]
        for first in range(0, 500, max(rows, 170)):
            model = fifc.train(normal[first : first + rows], trees=1)
            shares.append(guarded_share(model, normal[500:]))
    assert np.mean(shares) < most


def test_guards_spare_a_heavy_tail():
    known, fresh = np.random.default_rng(0).lognormal(0, 1.5, (2, 2000, 10))
    assert guarded_share(fifc.train(known, trees=1), fresh) < 0.002
