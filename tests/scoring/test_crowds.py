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
