import numpy as np
import pytest

import fifc


def share_named_first(matrix, plant):
    """Put `plant(column's values)` into one random column of each of some rows."""
    model, rng = fifc.train(matrix), np.random.default_rng(1)
    varied = [at for at, values in enumerate(matrix.T) if len(np.unique(values)) > 10]
    rows, planted = matrix[rng.choice(len(matrix), 300)], rng.choice(varied, 300)
    for row, column in zip(rows, planted, strict=True):
        row[column] = plant(matrix[:, column])
    firsts = [each["reasons"][0] for each in model.explain(rows)]
    named = [{first["column"], *first.get("context", ())} for first in firsts]
    return np.mean([f"x{at}" in names for names, at in zip(named, planted, strict=True)])


def far_out(values):
    return values.min() - 2 * np.ptp(values)


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_an_extreme_value_inside_the_range_is_blamed(draw):
    assert share_named_first(getattr(np.random.default_rng(0), draw)(size=(3000, 8)), max) > 0.9


def test_a_value_far_outside_the_range_comes_first_however_wide_the_table():
    assert share_named_first(np.random.default_rng(0).normal(size=(1500, 300)), far_out) == 1


def test_planted_values_are_named_in_public_data(shared_data):
    matrix = np.load(shared_data / "benchmark" / "shuttle.npz")["X"].astype(float)
    assert share_named_first(matrix, max) > 0.85
    assert share_named_first(matrix, far_out) > 0.99


def test_both_columns_of_an_odd_combination_are_named():
    matrix = np.random.default_rng(0).normal(size=(3000, 4))
    matrix[:, 1] = matrix[:, 0] + 0.1 * matrix[:, 1]
    (explanation,) = fifc.train(matrix).explain([[2.0, -2.0, 0.0, 0.0]])
    (reason,) = explanation["reasons"]
    assert (reason["column"], reason["context"]) == ("x1", {"x0": 2.0})
    assert 1.7 < reason["usual"][0] < 2 < reason["usual"][1] < 2.3


def test_a_rare_category_and_a_rare_blank_are_named():
    rng = np.random.default_rng(0)
    size, speed = rng.normal(size=(2, 2000))
    size[:4] = np.nan
    method = rng.choice(["GET", "POST", "PUT"], 2000, p=[0.7, 0.297, 0.003])
    model = fifc.train({"size": size, "speed": speed, "method": method})
    rare, blank = model.explain([[0.0, 0.0, "PUT"], [None, 0.0, "GET"]])
    assert [(each["column"], each["value"]) for each in rare["reasons"]] == [("method", "PUT")]
    assert [(each["column"], each["value"]) for each in blank["reasons"]] == [("size", None)]


def test_many_far_values_outrank_the_short_tail_on_the_other_side():
    rng = np.random.default_rng(0)
    amounts = np.r_[rng.lognormal(0, 0.3, 10_000), rng.uniform(3, 8, 50)]
    low, far = fifc.train({"x": amounts}).score({"x": [0.45, 5]})
    assert far > low
