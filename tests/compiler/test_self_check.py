"""The self-check has to fail when either form of the trees is changed."""

import math
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from compiler.models import mixed, numbers
from compiler.runners import copy_of, exported
from hypothesis import given, settings
from hypothesis import strategies as st

import fifc
from fifc.compiler import export
from fifc.compiler.check_cases import check_cases

WEIGHT = r"(?<=return )-?\d+(?= +# leaf)"
THRESHOLD = r"(?:(?<= < )|(?<= >= ))-?[\d.e+-]+(?=: +# )"


def changed(text, hit, new):
    return text[: hit.start()] + str(new) + text[hit.end() :]


def check_python(text):
    scorer = {"__name__": "scorer"}
    exec(text, scorer)
    scorer["self_check"]()


def python_source(model):
    return (exported(model, "python") / "scorer.py").read_text("utf-8")


@settings(max_examples=15)
@given(st.data())
def test_one_thousandth_in_any_leaf_is_noticed(data):
    text = python_source(numbers())
    hit = data.draw(st.sampled_from(list(re.finditer(WEIGHT, text))))
    with pytest.raises(AssertionError, match="fails its self-check"):
        check_python(changed(text, hit, int(hit[0]) + 1))


@settings(max_examples=15)
@given(st.data(), st.sampled_from([-math.inf, math.inf]))
def test_the_last_bit_of_a_threshold_is_noticed(data, way):
    text = python_source(numbers())
    # Guided trees have neighbouring leaves of one weight, where such a change alters no score.
    random_trees = text[: text.index(f"def tree_{numbers()._state.program.scorer.random_trees}(")]
    hit = data.draw(st.sampled_from(list(re.finditer(THRESHOLD, random_trees))))
    with pytest.raises(AssertionError, match="fails its self-check"):
        check_python(changed(text, hit, math.nextafter(float(hit[0]), way)))


@pytest.mark.parametrize(
    ("pattern", "new"),
    [
        (r"if not (row\.\w+) >= ", r"if \1 < "),
        (r"\nTHRESHOLD = .*", "\nTHRESHOLD = 0.99"),
        (r"\*\* \(-y / ", "** (-y / 1"),
        (r"tree_0\(row\) \+ ", ""),
        (r'"red": [\d.]+', '"red": 2.0'),
    ],
)
def test_other_changes_to_the_decision_are_noticed(pattern, new):
    with pytest.raises(AssertionError, match="fails its self-check"):
        check_python(re.sub(pattern, new, python_source(mixed()), count=1))


def test_the_folder_rebuilds_without_fifc_and_a_changed_if_else_is_noticed(tmp_path):
    folder = copy_of(numbers(), "cython", tmp_path)
    text = (folder / "scorer.pyx").read_text("utf-8")
    *_, hit = re.finditer(THRESHOLD, text)
    (folder / "scorer.pyx").write_text(
        changed(text, hit, math.nextafter(float(hit[0]), math.inf)), "utf-8"
    )
    build = "import runpy, sys; sys.modules['fifc'] = None; runpy.run_path('setup.py')"
    subprocess.run(
        [sys.executable, "-c", build, "-q", "build_ext", "--inplace"], cwd=folder, check=True
    )
    check = [sys.executable, "-c", "import scorer; scorer.self_check()"]
    assert b"a row for leaf" in subprocess.run(check, cwd=folder, capture_output=True).stderr


def test_a_vector_form_that_differs_in_one_leaf_is_not_exported(tmp_path, monkeypatch):
    program, honest = numbers()._state.program, export.source
    forest = program.scorer
    path = forest.path.copy()
    made_up = numbers().explain([cells for cells, _ in check_cases(program)])
    reached = np.isin(forest.trees.names, [leaf for each in made_up for leaf in each["leaves"]])
    path[np.flatnonzero(forest.trees.is_leaf & ~reached)[-1]] += 1
    other = replace(program, scorer=replace(forest, path=path))

    def with_another_kernel(program, *arguments, **options):
        kernel = honest(other, *arguments, **options)["scorer_batch.h"]
        return honest(program, *arguments, **options) | {"scorer_batch.h": kernel}

    monkeypatch.setattr(export, "source", with_another_kernel)
    with pytest.raises(fifc.FifcError, match=r"failed its self-check.* disagree"):
        numbers().export("cython", tmp_path)
    assert not any(tmp_path.iterdir())
