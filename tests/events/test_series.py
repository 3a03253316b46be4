import csv
import io
import re
from functools import cache

import numpy as np
import pytest
from support import run, write_csv

import fifc
from fifc import FifcError


def readings(count=2_000, seed=0):
    chance = np.random.default_rng(seed)
    return {
        "time": np.datetime64("2025-03-03T00:00:00") + np.arange(count),
        "pressure": chance.normal(5, 0.1, count).round(3),
        "warmth": (60 + chance.normal(0, 0.02, count).cumsum()).round(3),
        "flow": chance.choice([32.0, 33.0], count, p=[0.85, 0.15]),
    }


@cache
def model():
    return fifc.train(readings(600), series=True, ignore="time")


def alerts_after(name, rows, change):
    changed = readings(seed=1)
    changed[name][rows] += change
    return np.flatnonzero(model().is_anomaly(changed))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_column_that_wanders_out_of_its_training_range_raises_nothing(seed):
    assert not model().is_anomaly(readings(seed=seed)).any()


def test_a_blip_passes_and_a_fault_that_lasts_does_not():
    assert not len(alerts_after("pressure", [0, 900], 0.8))
    lasting = alerts_after("pressure", slice(900, 1_000), 0.4)
    assert 900 < lasting[0] < 910 and 1_000 <= lasting[-1] < 1_010 and len(lasting) > 90


def test_a_vast_blip_is_an_alert_at_once():
    assert alerts_after("pressure", [900], 1e6)[0] == 900


@pytest.mark.parametrize("reading", [0, 38])
def test_one_wild_reading_of_a_smooth_column_is_an_alert(reading):
    daily = readings()
    daily["warmth"] = 20 + 3 * np.sin(np.arange(2_000) / 23) + 2 * (daily["pressure"] - 5)
    clean = fifc.train(daily, series=True, ignore="time")
    assert not clean.is_anomaly(daily).any()
    daily["warmth"][900] = reading
    for trained in (clean, fifc.train(daily, series=True, ignore="time")):
        assert np.flatnonzero(trained.is_anomaly(daily)).tolist() == [900, 901]


def test_a_sudden_step_in_a_wandering_column_is_an_alert():
    assert 900 <= alerts_after("warmth", slice(900, None), 3)[0] < 910


def test_a_fault_in_the_training_rows_does_not_widen_its_own_limit():
    dirty = readings()
    dirty["pressure"][700:1_100] += 0.5
    alerts = fifc.train(dirty, series=True, ignore="time").is_anomaly(dirty)
    assert alerts[710:1_100].all() and not alerts[:700].any()


def test_score_and_report_sum_up_the_episodes(here):
    faulty = readings(seed=1)
    faulty["pressure"][100:150] += 2
    faulty["flow"][1_500:1_600] -= 20
    run("train", write_csv("good.csv", readings(600)), "--series")
    result = run("score", write_csv("faulty.csv", faulty))
    assert len(list(csv.DictReader(io.StringIO(result.stdout)))) == 2_000
    first, second = re.search(r"2 episodes:\n(.*)\n(.*)", result.stderr).groups()
    assert re.search(r"00:01:4\d.* to .*00:02:3\d.*: pressure_level = ", first)
    assert "(row 1501)" in second and "flow_level" in second
    pytest.importorskip("matplotlib")
    run("report", "faulty.csv")
    assert "2 episodes" in (here / "report.html").read_text()


def test_each_key_is_a_series_of_its_own(here):
    both = readings() | {"pump": ["a", "b"] * 1_000}
    run("train", write_csv("good.csv", both), "--series", "--by", "pump")
    both["pressure"][1_001:1_201:2] += 2
    result = run("score", write_csv("faulty.csv", both))
    assert re.search(r"1 episode:\n  b: ", result.stderr)


def test_an_array_is_a_series_too():
    values = np.random.default_rng(0).normal(size=(500, 2))
    trained = fifc.train(values, series=True)
    assert trained.is_anomaly(values + np.array([0, 5]))[10:].all()
    assert not trained.is_anomaly(values).any()


def test_too_few_readings_are_refused():
    with pytest.raises(FifcError, match="at least 30 readings"):
        fifc.train(readings(20), series=True)


def test_scattered_sentinels_in_the_training_rows_do_not_widen_their_own_limits():
    table = readings()
    table["pressure"][50::30] = -9_999
    alerts = fifc.train(table, series=True, ignore="time").is_anomaly(table)
    assert alerts[50::30].all() and not alerts[65::30].any()


def test_a_coarse_sensor_may_flicker_by_one_step():
    table = readings() | {"room": np.full(2_000, 20.0)}
    table["room"][100::300] = 21
    trained = fifc.train(table, series=True, ignore="time")
    assert not trained.is_anomaly(table).any()
    table["room"][900] = 0
    assert trained.is_anomaly(table)[900]
