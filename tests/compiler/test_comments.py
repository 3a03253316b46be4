"""The comments in printed trees are true: their numbers add up, and their words fit the splits."""

import re
from dataclasses import replace

import numpy as np
import pytest
from compiler.models import mixed, requests

import fifc
from fifc.compiler.categories import sides_in_words
from fifc.compiler.export import source
from fifc.compiler.targets import TARGETS
from fifc.table.column import Column

CHANGE = r"(-?\d+\.\d{3})(?: -> (-?\d+\.\d{3}))?"
STEP = re.compile(rf"\d rows?, v {CHANGE}")
LEAF = re.compile(rf"leaf (\d+\.\d+): path {CHANGE}")
LETTERS = Column(
    "letter",
    "category",
    categories=tuple("abcdefghijklmn"),
    counts=(1,) * 14,
    codes=tuple(range(15)),
)


def printed(program, origin, target):
    return next(iter(source(program, origin, target).values()))


def thousandths(before, after):
    return np.array([int(each.replace(".", "")) for each in (before, after or before)])


def leaves_of(text):
    """(id, the sum of v in the blocks around it, the path printed, the weight returned).

    A sum and a path are each a pair: before and after feedback.
    """
    blocks = {}
    for line in text.splitlines():
        indent = len(line) - len(line.lstrip())
        if step := STEP.search(line):
            blocks = {outer: v for outer, v in blocks.items() if outer < indent}
            blocks[indent] = thousandths(*step.groups())
        if leaf := LEAF.search(line):
            returned = int(re.findall(r"-?\d+", re.split(" (?:#|//|--) ", line)[0])[-1])
            yield leaf[1], sum(blocks.values()), thousandths(leaf[2], leaf[3]), returned


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("model", [mixed, requests])
def test_every_path_sums_to_what_its_leaf_returns(model, target):
    state = model()._state
    forest = state.program.scorer
    leaves = list(leaves_of(printed(state.program, state.origin, target)))
    assert sorted(name for name, *_ in leaves) == sorted(forest.trees.names[forest.trees.is_leaf])
    for name, sums, path, returned in leaves:
        assert sums.tolist() == path.tolist() and path[1] == returned, name


def test_a_shift_of_a_whole_tree_is_no_change():
    state = requests()._state
    forest = state.program.scorer
    leaf = np.flatnonzero(forest.trees.is_leaf & (forest.trees.rows == 1))[0]
    path = forest.path + 4_000
    path[leaf] -= 1_500
    program = replace(state.program, scorer=replace(forest, path=path))
    changes = {
        name: after - before
        for name, _, (before, after), _ in leaves_of(printed(program, state.origin, "python"))
        if before != after
    }
    assert changes == {forest.trees.names[leaf]: -1_500}


def test_the_leaves_of_labelled_anomalies_are_shown_as_less_normal():
    rows = np.random.default_rng(0).normal(size=(1_000, 3))
    rows[:6] = rows[:6] / 10 + [1.5, -1.5, 0]
    model = fifc.train(rows, [1] * 6 + [None] * 994, trees=20)
    text = printed(model._state.program, model._state.origin, "python")
    change = {name: after - before for name, _, (before, after), _ in leaves_of(text)}
    for explanation in model.explain(rows[:6]):
        assert sum(change[name] for name in explanation["leaves"]) < 0


@pytest.mark.parametrize(
    ("column", "threshold", "blank_below", "below", "above"),
    [
        (LETTERS, 0.5, True, 'is "a"', 'is not "a"'),
        (LETTERS, 2.0, True, 'is one of "a", "b"', 'is none of "a", "b"'),
        (replace(LETTERS, blanks=3), 1.0, True, 'is one of "a", blank', 'is none of "a", blank'),
        (replace(LETTERS, blanks=3), 1.0, False, 'is "a"', 'is not "a"'),
        (replace(LETTERS, blanks=3), -np.inf, True, "is blank", "is not blank"),
        (
            LETTERS,
            7.5,
            True,
            'is one of the 8 commonest (down to "h")',
            'is none of the 8 commonest (down to "h")',
        ),
        (
            replace(LETTERS, blanks=3),
            12.5,
            False,
            'is none of "n", a new category, blank',
            'is one of "n", a new category, blank',
        ),
        (LETTERS, 13.5, True, "is not a new category", "is a new category"),
        (
            replace(LETTERS, categories=('a", "b', *"bcdefghijklmn")),
            0.5,
            True,
            'is "a"", ""b"',
            'is not "a"", ""b"',
        ),
    ],
)
def test_the_two_sides_of_a_split_on_a_category(column, threshold, blank_below, below, above):
    assert sides_in_words(column, threshold, blank_below) == (f"letter {below}", f"letter {above}")
