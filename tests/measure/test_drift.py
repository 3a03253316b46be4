import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import run, write_csv

import fifc
from fifc.measure import chance
from fifc.measure.drift import drift
from fifc.table.source import open_table


def traffic(count, seed):
    random = np.random.default_rng(seed)
    size = random.lognormal(size=count)
    return {
        "size": size,
        "echo": size * random.lognormal(0, 0.05, count),
        "wait": np.where(random.random(count) < 0.1, np.nan, random.poisson(2, count)),
        "flat": np.full(count, 5.0),
        "method": random.choice(["GET", "POST", "PUT"], count, p=[0.8, 0.15, 0.05]),
        "page": np.char.add("p", random.zipf(1.4, count).astype(str)),
    }


@pytest.fixture(scope="module")
def model():
    return fifc.train(traffic(3_000, 0))


def found(model, rows):
    return drift(model._state, open_table(rows))[0]


def causes(result):
    return {column.name: column.causes for column in result.columns if column.causes}


@pytest.mark.parametrize("trained", [10, 200, 3_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_fresh_sample_of_any_size_is_no_drift(trained, seed):
    model = fifc.train(traffic(trained, seed), keep="page")
    for count in (1, 20, 500, 25_000):
        assert found(model, traffic(count, 100 + seed)).causes == ()


@pytest.mark.parametrize("detector", ["forest", "mahalanobis", "pca"])
def test_a_detector_that_flatters_its_training_rows_raises_no_alarm(detector):
    rows = np.random.default_rng(0).normal(size=(2_400, 200))
    model = fifc.train(rows[:400], detector=detector)
    assert not found(model, rows[400:]).drifted
    assert found(model, rows[400:] * 1.5).drifted


@pytest.mark.parametrize("detector", ["zscore", "knn"])
def test_categories_that_are_new_at_the_usual_rate_raise_no_alarm(detector):
    pages = np.char.add("p", np.random.default_rng(0).zipf(1.3, 6_000).astype(str))
    sizes = traffic(6_000, 0)["size"]
    model = fifc.train({"page": pages[:1_000], "size": sizes[:1_000]}, detector=detector)
    assert not found(model, {"page": pages[1_000:], "size": sizes[1_000:]}).drifted


def test_a_model_that_learned_its_labels_by_heart_raises_no_alarm():
    rows, anomalous = np.random.default_rng(0).normal(size=(5_000, 20)), np.arange(5_000) % 15 == 0
    rows[anomalous, :2] += 1
    result = found(fifc.train(rows[:600], anomalous[:600]), rows[600:])
    assert result.alerts.now < result.training_alerts / 2
    assert not result.drifted


@pytest.mark.parametrize(
    "name, change, cause",
    [
        ("size", lambda cells: cells * 2, "shift"),
        ("flat", lambda cells: cells - 1, "shift"),
        ("wait", lambda cells: np.where(np.arange(1_000) % 3, cells, np.nan), "blanks"),
        ("size", lambda cells: cells * np.nan, "blanks"),
        ("method", lambda cells: np.where(np.arange(1_000) % 3, cells, "PUT"), "shift"),
        ("method", lambda cells: np.where(np.arange(1_000) % 30, cells, "TRY"), "new categories"),
    ],
)
def test_only_the_changed_column_is_named(model, name, change, cause):
    rows = traffic(1_000, 1)
    result = found(model, rows | {name: change(rows[name])})
    assert causes(result) == {name: [cause]}
    assert result.columns[0].name == name


def test_another_letter_case_is_no_new_category(model):
    rows = traffic(1_000, 1)
    assert not found(model, rows | {"method": np.char.lower(rows["method"])}).drifted


def test_a_shift_too_small_to_matter_is_no_drift_however_certain(model):
    rows = traffic(50_000, 1)
    assert not found(model, rows | {name: rows[name] * 1.1 for name in ("size", "echo")}).drifted


def test_a_change_late_in_a_long_file_counts(model):
    rows = traffic(200_000, 1)
    rows["flat"][120_000:] = 6
    assert found(model, rows).columns[0].shift == pytest.approx(0.4, abs=0.02)


def test_the_alert_rate_shows_what_no_single_column_does():
    old, new = ({name: traffic(3_000, seed)[name] for name in ("size", "echo")} for seed in (0, 1))
    model = fifc.train(old, detector="mahalanobis")
    assert found(model, new | {"echo": new["echo"][::-1]}).causes == ("the alert rate rose",)


def test_a_model_that_went_quiet_is_drift(model):
    rows = traffic(5_000, 1)
    quiet = ~model.is_anomaly(rows)
    result = found(model, {name: cells[quiet] for name, cells in rows.items()})
    assert result.causes == ("the alert rate fell",)


def test_exit_status_and_output(model, here):
    model.save("model.fifc")
    rows = traffic(500, 1)
    assert run("drift", write_csv("same.csv", rows)).stdout.endswith("No drift.\n")
    write_csv("new.csv", rows | {"method": ["\x1b[2J"] * 500})
    assert r"new categories 0% -> 100% (\x1b[2J)" in run("drift", "new.csv", status=1).stdout
    result = json.loads(run("drift", "new.csv", "--json", "--drift-status", 3, status=3).stdout)
    assert result["drifted"] and result["alerts"]["now"] == 1
    assert run("drift", "absent.csv", "--drift-status", 3, status=1).stdout == ""


@pytest.mark.parametrize("bad, good", [(1, 0), (50, 450)])
def test_invalid_rows_never_pass_for_no_drift(model, here, bad, good):
    model.save("model.fifc")
    rows = traffic(bad + good, 1)
    write_csv("a.csv", rows | {"size": ["broken"] * bad + rows["size"][bad:].tolist()})
    result = run("drift", "a.csv", status=1)
    assert "rows cannot be read" in result.stdout and "'broken'" in result.stderr


def test_an_empty_feed_is_a_failure(model, here):
    model.save("model.fifc")
    assert "no rows" in run("drift", write_csv("a.csv", traffic(0, 0)), status=1).stderr


tied_numbers = st.lists(st.sampled_from([-np.inf, -1, 0, 2, 1e300]), min_size=2).map(np.array)


@given(tied_numbers, tied_numbers)
def test_the_shift_is_the_kolmogorov_smirnov_statistic(old, new):
    expected = stats.ks_2samp(old, new, method="asymp").statistic
    assert chance.number_shift(old, new, 0.01)[0] == pytest.approx(expected)


@given(st.integers(0, 40), st.integers(0, 400))
def test_rates_differ_only_if_fishers_exact_test_agrees(old, new):
    exact = stats.fisher_exact([[old, 40 - old], [new, 400 - new]]).pvalue
    differ = chance.rates_differ(old / 40, 40, new / 400, 400, 0.001)
    assert exact < 0.001 if differ else exact > 1e-6


def test_hourly_windows_are_drift_to_a_model_of_two_day_windows(shared_data, here):
    log = shared_data / "logs" / "apache_access.log"
    for window in ("2d", "1h"):
        run("features", log, "--by", "client", "--window", window, "-o", f"{window}.csv")
    assert "requests" in causes(found(fifc.train("2d.csv"), "1h.csv"))


def test_the_share_of_a_rare_category_is_not_rounded_to_nothing():
    rows = {"size": np.arange(3_000) % 7, "shop": [f"s{each % 300}" for each in range(3_000)]}
    columns = found(fifc.train(rows, keep="shop"), rows).columns
    assert next(each for each in columns if each.name == "shop").was.endswith(" 0.333%")
