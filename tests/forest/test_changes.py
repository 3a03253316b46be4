from dataclasses import replace

import numpy as np
import pytest

from fifc.forest import walk
from fifc.forest.baked import Forest
from fifc.forest.changes import condition, conditions, largest_changes
from fifc.forest.grow import grow
from fifc.table.schema import Column, Schema

SCHEMA = Schema((Column("a"), Column("b")))
LETTERS = Column(
    "letter", "category", categories=tuple("abcdefghij"), counts=(1,) * 10, codes=tuple(range(11))
)


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(size=(200, 2))


@pytest.fixture
def forest(rows):
    return Forest.classic(grow(rows, 4, 64, None, 0), 64)


def test_conditions_hold_for_just_the_rows_that_reach_the_leaf(forest, rows):
    leaves = walk.leaves(forest.trees, rows)
    for leaf in np.flatnonzero(forest.trees.is_leaf):
        test = compile(conditions(forest.trees, SCHEMA, leaf), "conditions", "eval")
        holds = [eval(test, {"a": a, "b": b}) for a, b in rows.tolist()]
        assert holds == (leaves == leaf).any(axis=1).tolist()


def test_an_untaught_forest_has_no_changes(forest):
    assert largest_changes(forest, SCHEMA) == []


def test_labelled_leaves_come_first_and_both_directions_are_shown(forest):
    leaves = np.flatnonzero(forest.trees.is_leaf)[:5]
    change, normals, anomalies = np.zeros((3, len(forest.path)), np.int64)
    change[leaves] = [9000, 2000, 3000, 1500, -500]
    normals[leaves[1:4]], anomalies[leaves[4]] = 3, 1
    taught = replace(forest, path=forest.path + change, normals=normals, anomalies=anomalies)

    sentences = largest_changes(taught, SCHEMA, most=3)
    assert [each.split()[1] for each in sentences] == list(forest.trees.names[leaves[[2, 1, 4]]])
    before = forest.path[leaves[2]] / 1000
    assert f"more normal, path {before:.3f} -> {before + 3:.3f} (3 labelled normal)" in sentences[0]
    assert sentences[0].endswith(f": {conditions(forest.trees, SCHEMA, leaves[2])}.")
    assert "less normal" in sentences[2] and "(1 labelled anomaly)" in sentences[2]
    assert "(no labelled row)" in largest_changes(taught, SCHEMA)[-1]


@pytest.mark.parametrize(
    "column, threshold, below, words",
    [
        (Column("bytes out"), 0.62, True, '"bytes out" < 0.62'),
        (Column("x", blanks=3), 0.62, True, "(x < 0.62 or blank)"),
        (Column("x", blanks=3), 0.62, False, "x >= 0.62"),
        (Column("x", blanks=3), -np.inf, True, "x is blank"),
        (Column("x", blanks=3), -np.inf, False, "x is not blank"),
        (LETTERS, 1.5, True, 'letter is "a" or "b"'),
        (LETTERS, 2.0, False, 'letter is not "a" or "b"'),
        (LETTERS, 7.5, True, 'letter is one of the 8 from "a" to "h" by rarity'),
        (LETTERS, 7.5, False, 'letter is "i" or rarer'),
        (LETTERS, 9.5, False, "letter is a new category"),
    ],
)
def test_one_side_of_a_split_in_words(column, threshold, below, words):
    assert condition(column, threshold, True, below) == words
