import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fifc.active.space import normal_scores
from fifc.forest import walk
from fifc.forest.grow import grow
from fifc.forest.learning import features
from fifc.forest.trees import Trees

STUMP = Trees(
    roots=np.array([0]),
    column=np.array([0, -1, -1]),
    threshold=np.array([0.5, 0.0, 0.0]),
    blank_below=np.zeros(3, bool),
    below=np.array([1, -1, -1]),
    rows=np.array([4, 2, 2]),
)


def statistics(trees, matrix):
    return features.statistics(trees, walk.leaves(trees, matrix), matrix)


def test_statistics_of_the_worked_example():
    matrix = np.array([[0, 30], [0.2, 140], [0.5, 2], [1, 7]])
    assert statistics(STUMP, matrix).tolist() == [
        [[0, 1], [2, 140]],
        [[0, 0.2], [30, 140]],
        [[0.5, 1], [2, 7]],
    ]


def test_last_branch_of_the_worked_example():
    assert features.last_branch(STUMP, np.arange(2)).tolist() == [
        [[0, 0, 0], [0, 0, 0]],
        [[1, 0.5, -1], [0, 0, 0]],
        [[1, 0.5, 1], [0, 0, 0]],
    ]


def test_a_node_that_no_value_reaches_has_its_parents_statistics():
    root, _, unreached = statistics(STUMP, np.array([[0, np.nan], [0.2, 5], [0.1, 3]])).tolist()
    assert unreached == root == [[0, 0.2], [3, 5]]


@given(st.integers(0, 1_000))
def test_statistics_are_those_of_the_rows_that_pass_each_node(seed):
    matrix = np.random.default_rng(seed).integers(9, size=(20, 3)).astype(float)
    trees = grow(matrix, 2, 8, None, seed)
    ends = np.zeros((len(trees.rows), len(matrix)), int)
    np.put_along_axis(ends, walk.leaves(trees, matrix).T, 1, axis=0)
    passes = trees.sum_up(ends)
    for found, rows in zip(statistics(trees, matrix), passes > 0, strict=True):
        assert found.T.tolist() == [matrix[rows].min(0).tolist(), matrix[rows].max(0).tolist()]


def test_normal_scores_keep_order_and_tame_extremes():
    values = np.array([-np.inf, -1e300, 0, 1, 1, 1e300, np.inf, np.nan])
    scores = normal_scores(values, values)
    assert np.array_equal(np.sign(np.diff(scores[:-1])), [1, 1, 1, 0, 1, 1])
    assert abs(scores).max() < 2
    assert scores[-1] == 0
