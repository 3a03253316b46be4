"""What the parity tests leave out: cells of every type, errors, large models and the examples."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from compiler.engines import go_build, output
from compiler.models import large, mixed, requests
from compiler.runners import RUNNERS, exported
from support import ROOT

import fifc

targets = pytest.mark.parametrize("target", ["go", "javascript"])
ROW = {"size": 5.0, "status": "404", "seen": "2024-01-10 03:30"}


@targets
def test_every_spelling_of_a_row_gives_the_same_score(target):
    times = ["2024-01-10T03:30:00Z", "2024-01-10T09:00:00.25+0530", "03:30", 1704857400.0]
    rows = [ROW | {"seen": each} for each in times]
    rows += [ROW | {"status": each} for each in (" 404\t", 404.0, "404.0")]
    rows += [ROW | {"size": " 5e0 ", "extra": "x"}, {f" {k.upper()}": v for k, v in ROW.items()}]
    scores, _ = zip(*RUNNERS[target](requests())(rows), strict=True)
    np.testing.assert_allclose(scores, requests().score([ROW])[0], rtol=0, atol=1e-12)


@pytest.mark.parametrize("target", ["go", "javascript", "java"])
def test_floats_are_the_same_categories_as_in_the_library(target):
    codes = [1e7, 0.1, 0.00005, 1.5e-20, 1e17, 0.0, -3.0]
    model = fifc.train({"code": np.repeat(codes, 2 ** np.arange(7))}, category="code", trees=10)
    rows = [{"code": each} for each in (*codes, -0.0, 2.0)]
    scores, _ = zip(*RUNNERS[target](model)(rows), strict=True)
    np.testing.assert_allclose(scores, model.score(rows), rtol=0, atol=1e-12)


@targets
def test_bad_input_is_an_error_that_names_its_column(target):
    without = {name: cell for name, cell in ROW.items() if name != "size"}
    cases = [
        (without, "size. is missing"),
        (without | {"Size": 1.0, "SIZE": 2.0}, "size. is there more than once"),
        *((ROW | {"size": each}, "size. needs a number") for each in ("lots", "2,6", "0x1p4", {})),
        *((ROW | {"seen": each}, "seen. needs a time") for each in ("T", "2024-02-30", "25:00")),
        (ROW | {"status": {}}, "status. needs a category"),
    ]
    answers = RUNNERS[target](requests())([row for row, _ in cases])
    for answer, (_, message) in zip(answers, cases, strict=True):
        assert re.search(message, answer)


def test_go_takes_its_own_types_and_passes_vet(tmp_path):
    requests().export("go", tmp_path)
    scores = output(go_build(tmp_path, "types.go")).split()
    output("go", "vet", "./scorer", cwd=tmp_path / "module")
    expected = requests().score([ROW] * 3 + [ROW | {"size": None}] * 2)
    assert list(map(float, scores)) == pytest.approx(expected, abs=1e-12)


def test_a_go_file_is_never_named_like_a_test_or_a_system(tmp_path):
    assert requests().export("go", tmp_path, "Model_test").files == (tmp_path / "modeltest.go",)
    with pytest.raises(fifc.FifcError, match="choose another --name"):
        requests().export("go", tmp_path, "func")


def test_javascript_runs_without_anything_of_node(tmp_path):
    """A bare context has only the language's own globals, as any browser does."""
    code = """
const vm = require("vm"), text = require("fs").readFileSync(process.argv[1], "utf8");
const row = "{size: 5n, status: 404, seen: new Date('2024-01-10T03:30Z')}";
console.log(vm.runInNewContext(`"use strict"; ${text.replace(/^export /gm, "")}; score(${row})`));
"""
    score = output("node", "-e", code, exported(requests(), "javascript") / "scorer.mjs")
    assert float(score) == pytest.approx(requests().score([ROW])[0], abs=1e-12)


@targets
@pytest.mark.parametrize("size", ["leaves", "columns", "categories"])
def test_large_models(target, size):
    model, records = large(size)
    scores, _ = zip(*RUNNERS[target](model)(records), strict=True)
    np.testing.assert_allclose(scores, model.score(records), rtol=0, atol=1e-12)


def test_the_self_checks_notice_an_edit(tmp_path):
    for target, file in (("go", "scorer.go"), ("javascript", "scorer.mjs")):
        path = Path(shutil.copy(exported(mixed(), target) / file, tmp_path))
        path.write_text(path.read_text("utf-8").replace("y += tree_0(row) + ", "y += "), "utf-8")
    rows = Path(__file__).with_name("rows.mjs")
    for command in ([go_build(tmp_path, "rows.go")], ["node", rows, tmp_path / "scorer.mjs"]):
        with pytest.raises(AssertionError, match="a made-up row scores"):
            output(*command, stdin="[]")


@pytest.mark.parametrize(("target", "program"), [("go", "go"), ("javascript", "node")])
def test_the_example(target, program, here, monkeypatch):
    output(program, "version" if program == "go" else "--version")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    *_, usual, huge = output("sh", ROOT / "examples" / f"deploy_{target}.sh").splitlines()
    assert usual.endswith("alert false")
    assert huge.endswith("alert true")
