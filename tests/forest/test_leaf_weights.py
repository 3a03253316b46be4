"""`explain` gives each leaf's weight, and how far that is from the usual one of its tree."""

import re

import numpy as np
import pytest
from compiler.models import mixed, mixed_columns
from compiler.runners import exported, scorer_of

import fifc
from fifc.forest import walk


@pytest.fixture(scope="module")
def records():
    return [{name: cells[row] for name, cells in mixed_columns().items()} for row in range(20)]


def test_the_weights_are_those_in_the_source_and_add_up_to_the_score(records):
    source = (exported(mixed(), "python") / "scorer.py").read_text()
    returned = {leaf: int(n) for n, leaf in re.findall(r"return (-?\d+) +# leaf ([\d.]+):", source)}
    usual = dict(re.findall(r"def tree_(\d+)\(row\): +# usual path (-?[\d.]+);", source))
    explanations = [each for each in mixed().explain(records) if each["leaves"]]
    assert len(explanations) > 15
    for found in explanations:
        weights = found["leaf_weights"]
        assert sorted(each["leaf"] for each in weights) == sorted(found["leaves"])
        for each in weights:
            assert each["weight"] == returned[each["leaf"]]
            tree = each["leaf"].partition(".")[0]
            assert each["from_usual"] == each["weight"] - round(1_000 * float(usual[tree]))
        distances = [abs(each["from_usual"]) for each in weights]
        assert distances == sorted(distances, reverse=True)
        y = sum(each["weight"] for each in weights)
        assert found["score"] == pytest.approx(2 ** (-y / mixed()._state.program.scorer.scale))


@pytest.mark.parametrize("target", ["python", "cython"])
def test_the_scorers_give_the_same_weights(records, target):
    scorer = scorer_of(mixed(), target)
    for record, expected in zip(records, mixed().explain(records), strict=True):
        assert scorer.explain(record)["leaf_weights"] == expected["leaf_weights"]


def test_the_usual_weight_is_the_median_over_a_trees_rows():
    rows = np.random.default_rng(0).normal(size=(101, 3))
    forest = fifc.train(rows, trees=8, plain=True)._state.program.scorer
    weights = forest.path[walk.leaves(forest.trees, rows)]
    assert forest.usual_path.tolist() == np.median(weights, axis=0).tolist()
