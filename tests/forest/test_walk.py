import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fifc.forest import walk
from fifc.forest.baked import Forest
from fifc.forest.grow import grow
from fifc.forest.trees import join


def path_by_hand(trees, root, row):
    nodes = [root]
    while not trees.is_leaf[node := nodes[-1]]:
        value = row[trees.column[node]]
        below = trees.blank_below[node] if np.isnan(value) else value < trees.threshold[node]
        nodes.append(trees.below[node] + (not below))
    return nodes


def awkward_rows(trees, columns, count, rng):
    """Thresholds and their neighbours, each in its own column, with blanks and infinities."""
    rows = []
    for column in range(columns):
        on = trees.threshold[trees.column == column]
        special = [np.nan, np.inf, -np.inf, -0.0] * (1 + len(on) // 10)
        cells = np.concatenate([on, np.nextafter(on, -np.inf), np.nextafter(on, np.inf), special])
        rows.append(rng.choice(cells, count))
    return np.column_stack(rows)


@given(
    seed=st.integers(0, 2**32),
    columns=st.sampled_from([1, 3, 40]),
    depth=st.sampled_from([1, 3, 8, 9, 32]),
    count=st.sampled_from([0, 1, 127, 128, 200]),
    order=st.sampled_from("CF"),
)
def test_rows_reach_the_leaves_that_the_splits_lead_to(seed, columns, depth, count, order):
    rng = np.random.default_rng(seed)
    data = rng.lognormal(0, 3, (100, columns)) * rng.choice([1, -1, 0, np.nan, 1], (100, columns))
    trees = join([grow(data, 4, 100, depth, seed), grow(np.ones((5, 1)), 1, 5, None, seed)])
    rows = np.asarray(awkward_rows(trees, columns, count, rng), order=order)
    expected = [[path_by_hand(trees, root, row)[-1] for root in trees.roots] for row in rows]
    assert walk.leaves(trees, rows).tolist() == expected
    weights = rng.integers(-65_535, 65_535, len(trees.rows))
    assert walk.Walker(trees).sums(rows, weights).tolist() == [weights[at].sum() for at in expected]


@pytest.mark.parametrize("trees, columns, depth", [(100, 5, 8), (700, 1, 8), (30, 900, 12)])
def test_a_score_does_not_depend_on_the_rest_of_the_batch(trees, columns, depth):
    rng = np.random.default_rng(0)
    forest = Forest.classic(grow(rng.normal(size=(300, columns)), trees, 256, depth, 0), 256)
    rows = awkward_rows(forest.trees, columns, 2500, rng)
    in_small_parts = np.concatenate([forest.scores(part) for part in np.array_split(rows, 30)])
    assert forest.scores(rows).tolist() == in_small_parts.tolist()


def test_trees_with_no_split_score_many_rows():
    forest = Forest.classic(grow(np.ones((9, 2)), 3, 9, None, 0), 9)
    assert forest.scores(np.zeros((300, 2))) == pytest.approx(0.5, abs=1e-4)


def test_memory_does_not_grow_with_the_rows():
    rows = np.random.default_rng(0).normal(size=(200_000, 3))
    forest = Forest.classic(grow(rows, 100, 256, None, 0), 256)
    tracemalloc.start()
    forest.scores(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000_000  # the leaves of all rows would take 160 MB


@pytest.mark.parametrize("count", [3, 150])
def test_blame_adds_each_step_to_the_column_that_was_split(count):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 3))
    plain = Forest.classic(grow(rows, 5, 150, 10, 0), 150)
    forest = replace(plain, path=plain.path + rng.integers(-900, 900, len(plain.path)))
    trees, expected = forest.trees, np.zeros((count, 3))
    for row, cells in zip(rows, expected, strict=False):
        for root in trees.roots:
            for node in path_by_hand(trees, root, row)[1:]:
                cells[trees.column[trees.parent[node]]] += forest.node_attribution[node]
    assert forest.attribution(rows[:count]).tolist() == expected.tolist()
    assert np.ptp(expected.sum(axis=1) + forest.path_weights(rows[:count])) == 0
