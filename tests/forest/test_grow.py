from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.ensemble import IsolationForest

import fifc
from fifc.forest import walk
from fifc.forest.baked import Forest
from fifc.forest.grow import grow, grow_on
from fifc.forest.splits import random_splits, short_between
from fifc.forest.trees import expected_depth

tables = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=12),
    elements=st.floats() | st.sampled_from([0.0, -0.0, 5e-324, 1.0, np.nan, np.inf, -np.inf]),
)


def forest_of(matrix, seed=0, trees=100):
    return Forest.classic(grow(matrix, trees, 256, None, seed), min(256, len(matrix)))


def distinct(rows):
    return {tuple(map(repr, (row + 0.0).tolist())) for row in rows}


@given(tables)
def test_trees_grow_until_the_rows_of_each_leaf_are_alike(matrix):
    trees = grow(matrix, trees=5, sample_size=256, depth=32, seed=0)
    leaves = walk.leaves(trees, matrix)
    reached = trees.sum_up(np.bincount(leaves.ravel(), minlength=len(trees.rows)))
    assert reached.tolist() == trees.rows.tolist()
    assert trees.rows.min() >= 1
    for leaf in np.unique(leaves):
        assert len(distinct(matrix[(leaves == leaf).any(axis=1)])) == 1


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.floats(0, 1, exclude_max=True))
def test_a_threshold_separates_the_least_value_from_the_greatest(one, other, place):
    least, greatest = min(one, other), max(one, other)
    (threshold,) = short_between(np.array([least]), np.array([greatest]), np.array([place]))
    assert least < threshold <= greatest or least == greatest


@pytest.mark.parametrize("scale", [1e-300, 1e-7, 1.0, 1e22, 1e300])
def test_thresholds_are_short_yet_stay_where_they_were_drawn(scale):
    place = np.random.default_rng(0).random(2000)
    short = short_between(np.zeros(2000), np.full(2000, 7.123456789 * scale), place)
    moved = abs(short / (7.123456789 * scale) - place)
    assert (moved <= np.minimum(place, 1 - place) / 19.9).all()
    digits = [len(repr(each).split("e")[0].replace(".", "").strip("0")) for each in short.tolist()]
    assert np.mean(digits) < 3 and max(digits) <= 8


def test_epoch_seconds_one_apart_are_told_apart():
    seconds = 1.7e9 + np.arange(8.0)[:, None]
    trees = grow(seconds, 10, 256, 32, seed=0)
    assert (trees.rows[trees.is_leaf] == 1).all()
    assert max(len(repr(each)) for each in trees.threshold.tolist()) <= 16


@pytest.mark.parametrize("rows, depth", [(2, 1), (3, 2), (50, 6), (256, 8), (1000, 8)])
def test_default_depth_follows_the_sample(rows, depth):
    trees = forest_of(np.random.default_rng(0).normal(size=(rows, 3))).trees
    assert len(trees.levels) - 1 == depth
    assert (trees.rows[trees.roots] == min(rows, 256)).all()


def test_small_forests_match_a_calculation_on_paper():
    two = np.array([[0.0], [1.0]])
    assert forest_of(two).scores(two).tolist() == [0.5, 0.5]
    three = np.array([[0.0], [1.0], [2.0]])
    middle = forest_of(three).scores(three)[1]
    assert middle == pytest.approx(2 ** (-2 / (2 * (np.log(2) + 0.5772156649) - 4 / 3)))
    assert expected_depth(np.array([0, 1, 2])).tolist() == [0, 0, 1]
    alike = np.ones((50, 2))
    assert forest_of(alike).scores(alike) == pytest.approx(0.5, abs=1e-4)


def test_every_varying_column_is_equally_likely_among_many_that_do_not_vary():
    rng = np.random.default_rng(0)
    matrix = np.zeros((40, 5000))
    matrix[:, [7, 8, 9, 4000]] = rng.normal(size=(40, 4))
    matrix[-1, 100:400] = 1  # these vary in the table, but not in the samples
    trees = grow_on(matrix, np.tile(np.arange(8), (300, 1)), 3, rng)
    columns, counts = np.unique(trees.column[~trees.is_leaf], return_counts=True)
    assert columns.tolist() == [7, 8, 9, 4000]
    assert counts / counts.sum() == pytest.approx(0.25, abs=0.06)
    matrix[-1, 100:400] = 0
    assert set(grow(matrix, 20, 256, None, 0).column) == {-1, 7, 8, 9, 4000}


def test_the_seed_alone_decides_the_trees():
    matrix = np.random.default_rng(0).normal(size=(5000, 4))
    one, two, other = (
        astuple(grow(matrix, 70, 4096, 5, seed, jobs)) for seed, jobs in [(1, 1), (1, 2), (2, 1)]
    )
    assert all(map(np.array_equal, one, two))
    assert not all(map(np.array_equal, one, other))


def test_threads_do_not_change_the_model():
    matrix = np.random.default_rng(0).normal(size=(3000, 4))
    one, three = (fifc.train(matrix, trees=70, sample_size=2048, jobs=jobs) for jobs in (1, 3))
    assert one._state.origin.model_id == three._state.origin.model_id


def test_a_chooser_can_stop_a_node():
    def large_only(nodes, rng):
        splits = random_splits(nodes, rng)
        return replace(splits, column=np.where(nodes.sizes > 10, splits.column, -1))

    rng = np.random.default_rng(0)
    trees = grow_on(rng.random((60, 2)), np.arange(60).reshape(2, 30), 32, rng, large_only)
    assert (trees.is_leaf == (trees.rows <= 10)).all()


@pytest.mark.parametrize("blanks, least, most", [(0, 0.98, 1), (10, 0.95, 1), (2000, 0.1, 0.7)])
def test_a_blank_is_as_odd_as_it_is_rare(blanks, least, most):
    matrix = np.random.default_rng(0).normal(size=(5000, 4))
    matrix[:blanks, 0] = np.nan
    forest, blanked = forest_of(matrix), matrix[-500:] * [np.nan, 1, 1, 1]
    assert least <= (forest.scores(matrix) < np.median(forest.scores(blanked))).mean() <= most


@pytest.mark.parametrize("blanks", [0, 200])
def test_a_blank_is_neither_large_nor_small(blanks):
    matrix = np.random.default_rng(0).lognormal(size=(2000, 2))
    matrix[:blanks, 0] = np.nan
    blanked = matrix[:200] * [np.nan, 1]
    plain, mirrored = (
        forest_of(sign * matrix, trees=400).scores(sign * blanked).mean() for sign in (1, -1)
    )
    assert plain == pytest.approx(mirrored, abs=0.02)


def distance_in_seed_noise(matrix):
    """How far our scores are from scikit-learn's, over how far its own seeds are apart."""
    ours = [forest_of(matrix, seed).scores(matrix) for seed in range(5)]
    theirs = [
        -IsolationForest(random_state=seed).fit(matrix).score_samples(matrix) for seed in range(5)
    ]
    noise = [abs(one - other).mean() for at, one in enumerate(theirs) for other in theirs[:at]]
    return np.mean([abs(one - other).mean() for one in ours for other in theirs]) / np.mean(noise)


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "counts"])
def test_scores_are_as_near_to_scikit_learns_as_its_own_seeds(draw):
    rng, shape = np.random.default_rng(0), (1500, 6)
    counts = np.floor(rng.lognormal(-1, 3, shape))
    assert distance_in_seed_noise(counts if draw == "counts" else getattr(rng, draw)(shape)) < 1.4


def test_scores_are_near_to_scikit_learns_on_public_data(shared_data):
    matrix = np.load(shared_data / "benchmark" / "spambase.npz")["X"][::2].astype(float)
    assert distance_in_seed_noise(matrix) < 1.4
