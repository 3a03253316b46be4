"""A fault that is repeated in a few per cent of the rows, and faults beside such a crowd."""

import re

import numpy as np
import pytest

import fifc
from fifc.scoring.phrases import describe


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    return {"height": rng.normal(170, 9, rows).round(), "age": rng.uniform(18, 80, rows).round()}


def orders(rows):
    rng = np.random.default_rng(0)
    quantity, price = rng.integers(1, 10, rows), rng.lognormal(3, 0.5, rows).round(2)
    return {"quantity": quantity, "price": price, "total": (quantity * price).round(2)}


def animals(rows):
    rng = np.random.default_rng(0)
    kind = np.arange(rows) % 3
    weight = np.array([0.02, 4, 500])[kind] * rng.lognormal(0, 0.15, rows)
    return {"kind": np.array(["mouse", "cat", "horse"])[kind], "kg": weight}


def guarded(model, rows):
    found = (any(reason["guard"] for reason in each["reasons"]) for each in model.explain(rows))
    return [k for k, is_guarded in enumerate(found) if is_guarded]


@pytest.mark.parametrize("rows", [400, 4_000])
def test_heights_in_metres_do_not_excuse_each_other(rows):
    table, wrong = people(rows), rows // 25
    table["height"][:wrong] /= 100
    assert guarded(fifc.train(table), table) == list(range(wrong))


@pytest.mark.parametrize("factor", [0, 3])
def test_wrong_totals_do_not_hide_an_exact_product(factor):
    table = orders(2_000)
    table["total"][:80] *= factor
    assert guarded(fifc.train(table), table) == list(range(80))


@pytest.mark.parametrize("rows", [60, 400])
@pytest.mark.parametrize("position", [0, 2])
def test_a_mouse_or_a_horse_that_weighs_as_much_as_a_cat(rows, position):
    clean, table = animals(rows), animals(rows)
    table["kg"][position] = 4
    assert guarded(fifc.train(clean), table) == guarded(fifc.train(table), table) == [position]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_common_sentinel_does_not_hide_what_lies_before_it(sign):
    table = people(2_000)
    table["height"][5::8], table["height"][0] = sign * 99_999, sign * 1_700
    assert guarded(fifc.train(table), table) == [0]


def test_many_normal_labels_do_not_hide_a_row_far_beyond_them():
    table = people(2_000)
    table["height"][:35] = 1_000 * 2.0 ** np.arange(35)
    labelled = {name: cells[:35] for name, cells in table.items()}
    model = fifc.train(people(2_000))
    model.teach(labelled, [0] * 35)
    assert not guarded(model, labelled)
    assert guarded(model, {"height": [1e15, -1_000], "age": [40, 40]}) == [0, 1]


def test_outliers_in_a_short_table_are_not_called_usual():
    table = people(40)
    table["height"][:3] = 9_999
    text = describe(fifc.train(table).explain(table)[0]["reasons"])
    usual, share = re.search(r"usually \d+ to (\d+), at most (\d+)% of rows", text).groups()
    assert int(usual) < 220 and int(share) >= 100 * 3 / 40


@pytest.mark.parametrize("spread", [0.3, 1.0])
def test_a_rare_kind_of_order_has_a_level_of_its_own(spread):
    def sales(seed):
        rng = np.random.default_rng(seed)
        kind = np.where(np.arange(3_000) % 50, "retail", "wholesale")
        large, small = rng.lognormal(10, spread, 3_000), rng.lognormal(3, 0.3, 3_000)
        return {"kind": kind, "amount": np.where(kind == "retail", small, large).round(2)}

    model, fresh = fifc.train(sales(0)), sales(1)
    fresh["amount"][1] = 20_000
    assert guarded(model, fresh) == [1]


def test_a_few_quiet_nights_are_normal_and_a_busy_one_is_not():
    rng = np.random.default_rng(0)
    hours = np.where(np.arange(3_000) % 33, rng.integers(8, 19, 3_000), rng.integers(0, 6, 3_000))
    times = np.datetime64("2024-01-01T00", "s") + 3_600 * (
        24 * rng.integers(60, size=3_000) + hours
    )
    table = {"time": times, "load": np.where(hours < 6, 10, 500) * rng.lognormal(0, 0.15, 3_000)}
    table["load"][0] = 500
    assert guarded(fifc.train(table), table) == [0]


def test_a_device_that_only_sends_a_sentinel_has_no_level_of_its_own():
    table = people(2_000) | {"device": np.where(np.arange(2_000) < 40, "old", "new")}
    table["height"][:40] = -9_999
    assert guarded(fifc.train(table), table) == list(range(40))


@pytest.mark.parametrize("usual, sentinel", [(0, 9_999), (0, -9_999), (20, 2**31)])
def test_a_sentinel_that_outnumbers_the_other_departures_from_a_constant(usual, sentinel):
    table = people(3_000) | {"rain": np.full(3_000, float(usual))}
    table["rain"][100:130], table["rain"][:80] = usual + np.arange(30) / 3, sentinel
    assert guarded(fifc.train(table), table) == list(range(80))


def test_a_stand_in_date_does_not_widen_its_own_limit():
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(300, size=500)
    days[0] = "1900-01-01"
    table = people(500) | {"shipped": days}
    assert guarded(fifc.train(table, keep="shipped"), table) == [0]
