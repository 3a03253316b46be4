"""Columns are fitted together, and each must be judged as it would be alone."""

import numpy as np
import pytest

import fifc
from fifc.scoring.obvious.empty import gaps, may_have_gaps
from fifc.scoring.obvious.partners import Partners
from fifc.scoring.obvious.tails import are_steady, fit_limits
from fifc.scoring.obvious.variables import Variable
from fifc.scoring.obvious.wandering import wander
from fifc.table.column import Column
from fifc.table.ordered import Ordered


def mixed_columns(rng, rows):
    block = []
    for _ in range(12):
        block += [
            rng.normal(size=rows),
            rng.normal(size=rows).cumsum(),
            rng.normal(size=rows) + rng.uniform(3, 30) * (rng.random(rows) < rng.random()),
            rng.lognormal(4, rng.random(), rows) * rng.choice([-1, 1]),
            rng.choice([22.0, 80.0, 443.0, 8080.0], rows, p=[0.9, 0.04, 0.03, 0.03]),
            np.where(rng.random(rows) < 0.85, 0, rng.exponential(size=rows)),
        ]
    for cells in block:
        cells[rng.integers(rows, size=rng.integers(3))] = rng.choice([1e6, -999, np.inf])
        cells[rng.random(rows) < rng.choice([0, 0, 0, 0.1, 0.6, 1])] = np.nan
    return np.array(block)


@pytest.mark.parametrize("rows", [7, 230, 2500])
def test_a_column_gets_the_same_limits_whatever_stands_beside_it(rows):
    block = mixed_columns(np.random.default_rng(rows), rows)
    block = block[~are_steady(Ordered.of(block))]
    alone = np.hstack([fit_limits(Ordered.of([cells])) for cells in block])
    assert fit_limits(Ordered.of(block)).tolist() == alone.tolist()
    assert wander(block).tolist() == [wander([cells])[0] for cells in block]


@pytest.mark.parametrize("rows", [230, 999, 2500])
def test_the_screen_for_gaps_passes_every_column_that_has_one(rows):
    ordered = Ordered.of(mixed_columns(np.random.default_rng(rows), rows))
    has_gaps = np.array([gaps("x", each) is not None for each in ordered])
    passed = may_have_gaps(ordered)
    assert has_gaps.any()
    assert passed[has_gaps].all()
    assert not passed.all()


def test_few_values_explain_no_more_than_their_waves():
    """A copy explains each wave fully, and a column has one wave fewer than values, up to three."""
    rng = np.random.default_rng(0)
    counts = [(500, 500), (992, 5, 3), (400, 300, 300), [1] * 1000]
    columns = [rng.permutation(np.repeat(np.arange(len(each)), each)) * 1.0 for each in counts]
    variables = [Variable(k, Column(f"c{k}"), cells) for k, cells in enumerate(columns * 2)]
    found = Partners.among(variables, np.arange(1000))
    assert found.places[:4, 0].tolist() == [4, 5, 6, 7]
    assert found.shares[[0, 2, 3], 0] == pytest.approx([1, 2, 3], abs=0.03)
    assert 0.9 < found.shares[1, 0] <= 2


@pytest.mark.parametrize("width", [8, 5000])
def test_obvious_rows_trip_guards_in_a_table_of_any_width(width):
    rng, rows = np.random.default_rng(0), 1000
    table = rng.normal(50, 5, (rows, width))
    table[:, -2] = rng.choice([25, 110, 587, 993], rows)
    table[:, -3] += 100 * rng.integers(2, size=rows)
    table[:, -4] = table[:, -5] + table[:, -6] + rng.normal(0, 0.05, rows)
    model = fifc.train(table, trees=5)
    odd = np.tile(table[0], (6, 1))
    odd[1, -1], odd[2, -2], odd[3, -3], odd[4, -4], odd[5, -7] = (
        200,
        300,
        100,
        odd[4, -4] + 5,
        np.nan,
    )
    tripped = [any(each["guard"] for each in row["reasons"]) for row in model.explain(odd)]
    assert tripped == [False, *[True] * 5]
