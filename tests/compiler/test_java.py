import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from compiler.engines import java, java_scorer, javac
from compiler.models import large, requests
from support import ROOT, needs

import fifc
from fifc import FifcError, limits


def test_every_way_to_call_it(tmp_path):
    model = requests()
    model.export("java", tmp_path, "my_model", package="com.example")
    lines = java(javac(tmp_path, Path(__file__).with_name("Calls.java")), "Calls")
    expected = model.score({"size": 5, "status": "404", "seen": "2024-01-10 03:30"})[0]
    assert lines[0] == "[size, status, seen]"
    assert float(lines[1].strip("[]")) == pytest.approx(expected, abs=1e-12)
    assert lines[2:5] == [
        "true",
        "column 'size' is missing",
        "column 'size' is there more than once",
    ]
    assert lines[5] == "column 'size' needs a number, not the String 'lots'"
    assert lines[6] == "column 'seen' needs a time, not the LocalTime '12:00'"
    assert lines[7].startswith("column 'status' needs a category")
    assert lines[8] == "a row needs 3 values, in FEATURES order, not 2"
    assert lines[9] == "row 1: " + lines[5]


@pytest.mark.parametrize("cut", ["tree_0(row)", "sums[row]"])
def test_the_self_check_notices_an_edit(cut, tmp_path):
    (path,) = requests().export("java", tmp_path).files
    path.write_text(path.read_text().replace(cut, "1"))
    with pytest.raises(AssertionError, match="a made-up row scores"):
        java(javac(tmp_path), "Scorer")


def test_a_batch_of_several_blocks_has_the_scores_of_single_rows(tmp_path):
    chance = np.random.default_rng(0)
    rows = chance.normal(size=(300, 4)).round(1)
    rows[chance.random(rows.shape) < 0.05] = np.nan
    model = fifc.train(rows, sample_size=300, depth=20, trees=20)
    trees, edges = model._state.program.scorer.trees, chance.normal(size=(520, 4))
    for column in range(4):
        cuts = trees.threshold[trees.column == column]
        near = np.r_[cuts, np.nextafter(cuts, -np.inf), [np.nan, np.inf, -np.inf, -0.0] * 9]
        edges[:, column] = chance.choice(near, len(edges))
    # The blocks have blanks, have none, have blanks again, and last have too few rows.
    rows = np.r_[edges[:256], np.nan_to_num(rows[:256]), edges[256:]]
    records = [dict(zip(model.features, row, strict=True)) for row in rows.tolist()]
    model.export("java", tmp_path)
    found = java_scorer(tmp_path, "batch")(records)
    assert found == java_scorer(tmp_path)(records)
    np.testing.assert_allclose([score for score, _ in found], model.score(rows), rtol=1e-12)


@pytest.mark.parametrize("size", ["leaves", "trees", "columns", "categories"])
def test_large_models_fit_the_jvm_and_its_jit(size, tmp_path):
    model, records = large(size)
    model.export("java", tmp_path)
    scores, _ = zip(*java_scorer(tmp_path)(records), strict=True)
    np.testing.assert_allclose(scores, model.score(records), rtol=0, atol=1e-12)
    assert [score for score, _ in java_scorer(tmp_path, "batch")(records)] == list(scores)
    if size in ("leaves", "trees"):
        code = subprocess.check_output(
            ["javap", "-c", "-p", *tmp_path.glob("*/*.class")], text=True
        )
        assert max(map(int, re.findall(r"^ +(\d+): [a-z]\w*return", code, re.MULTILINE))) < 8_000


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"name": "math"}, "would hide"),
        ({"name": "part0"}, "would hide"),
        ({"package": "a; import b"}, "not a Java package"),
        ({"package": "com.int"}, "not a Java package"),
        ({"table": "events"}, "--table does not go with --target java"),
    ],
)
def test_refusals(how, message, tmp_path):
    with pytest.raises(FifcError, match=message):
        requests().export("java", tmp_path, **how)


def test_too_many_categories_and_other_detectors_are_refused(tmp_path, monkeypatch):
    with pytest.raises(FifcError, match="cannot print this knn model"):
        fifc.train({"x": [1.0, 2.0, 4.0]}, detector="knn").export("java", tmp_path)
    monkeypatch.setattr(limits, "JAVA_CATEGORIES", 1)
    with pytest.raises(FifcError, match="limit of 1 for --target java"):
        requests().export("java", tmp_path)


def test_the_example(here):
    needs("javac")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    example = ["sh", ROOT / "examples" / "deploy_java.sh"]
    *_, usual, huge = subprocess.check_output(
        example, env=os.environ | {"PATH": path}, text=True
    ).splitlines()
    assert usual.endswith("alert false")
    assert huge.endswith("alert true")
