import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fifc.forest.learning.descent import minimise
from fifc.forest.learning.pairs import Pairs


def test_the_loss_on_paper():
    pairs = Pairs(np.array([0, 0, 0]), np.array([1, 2, 3]), np.full(3, 2.0), np.array([1, 4, 1.0]))
    # Clear of the margin, half a unit short of it, and three units short.
    value, slope = pairs.loss(np.array([10, 13, 11.5, 9]))
    assert value == 4 * 0.5**2 / 2 + 2.5
    assert slope.tolist() == [3, 0, -2, -1]


@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_pairs_put_anomalies_first_and_normal_rows_last(verdicts):
    anomalous = np.array(verdicts)
    pairs = Pairs.draw(anomalous, 50, np.random.default_rng(0))
    oddness = np.append(np.where(anomalous, 1, -1), np.zeros(50))
    assert (oddness[pairs.odder] > oddness[pairs.plainer]).all()
    assert {*pairs.odder, *pairs.plainer} >= set(range(len(anomalous)))


def test_pairs_grow_no_faster_than_the_labels():
    pairs = Pairs.draw(np.arange(100_000) % 2 == 0, 100, np.random.default_rng(0))
    assert len(pairs.odder) <= 5 * 100_000


def test_descent_solves_ridge_regression():
    rng = np.random.default_rng(0)
    inputs, target = rng.normal(size=(10, 40)), rng.normal(size=10)

    def loss(x):
        miss = inputs @ x - target
        return miss @ miss / 2, miss @ inputs

    exact = np.linalg.solve(inputs.T @ inputs + np.eye(40), target @ inputs)
    assert minimise(loss, 40, steps=50) == pytest.approx(exact, abs=0.005)
