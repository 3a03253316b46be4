"""The generated setup.py compiles the .pyx that people read, and nothing else."""

import ctypes
import math
import random
import re
import subprocess
import sys
import sysconfig
from functools import cache

import pytest
from compiler.models import numbers, numbers_matrix
from compiler.runners import copy_of, load, scorer_of
from support import needs

from fifc.compiler import export
from fifc.compiler.targets.python import CYTHON
from fifc.model.overview import origin_with_overview

# For each column, what its thresholds are drawn from.
THRESHOLDS = [
    lambda chance: round(chance.uniform(-3, 3), chance.randrange(4)),
    lambda chance: round(chance.uniform(-10, 10), 8),
    lambda chance: round(chance.lognormvariate(0, 8), chance.randrange(9)),
    lambda chance: chance.choice([0.0, -0.0, 5e-324, -1e-20, 0.1 + 0.2, 0.3, 9.999999999]),
    lambda chance: chance.choice([-math.inf, math.inf, 1.0, 999_999_999.0, -999_999_999.0]),
    lambda chance: float(f"{chance.randrange(-99, 99)}e{chance.choice([-12, -11])}"),
    lambda chance: float(f"{chance.randrange(-99, 99)}e{chance.choice([20, 21])}"),
    lambda chance: chance.choice([sys.float_info.max, -1e308, 1e300, 2.5]),
    lambda chance: 1.7e9 + chance.randrange(100),
]


@cache
def texts():
    state = numbers()._state
    return export.source(state.program, origin_with_overview(state), "cython")


@cache
def without_trees():
    names = {}
    exec(texts()["setup.py"].partition("= The build =")[0], names)
    return names["without_trees"]


def random_tree(chance, depth, met, indent="    "):
    if not depth or chance.random() < 0.1:
        return f"{indent}return {chance.randrange(-9_999, 9_999)}  # a leaf\n"
    slot = chance.randrange(len(THRESHOLDS))
    threshold = THRESHOLDS[slot](chance)
    met[slot] += [math.nextafter(threshold, way) for way in (-math.inf, threshold, math.inf)]
    form = chance.choice(["row.c{} < {}"] * 5 + ["not row.c{} >= {}"] * 5 + ["isnan(row.c{})"])
    below, above = (random_tree(chance, depth - 1, met, indent + "    ") for _ in range(2))
    test = form.format(slot, CYTHON.number(threshold))
    return f"{indent}if {test}:\n{below}{indent}else:\n{above}"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_trees_in_c_agree_with_their_text_on_both_sides_of_any_threshold(compiler, tmp_path):
    needs(compiler)
    chance = random.Random(compiler)
    met = [[math.nan, math.inf, -math.inf, 1e308, -1e308] * 20 for _ in THRESHOLDS]
    bodies = [random_tree(chance, depth % 7, met) for depth in range(60)]
    head = "\ncdef int tree_{}(const Row *row) noexcept nogil:\n{}\n"
    module = "".join(f"    y += tree_{k}(row) + tree_{k + 1}(row)\n" for k in range(0, 60, 2))
    module += "".join(head.format(*each) for each in enumerate(bodies))
    module += "cdef struct Row:\n" + "".join(f'    double c{k} "x{k}"\n' for k in range(len(met)))
    in_c = without_trees()(module)[1]
    assert "row->key[" in in_c and "row->x[" in in_c and "choose(" in in_c and "else " in in_c
    (tmp_path / "trees.c").write_text(in_c.replace("(hidden)", "(default)"))
    flags = ["-O1", "-shared", "-fPIC", "-o", "trees.so"]
    subprocess.run([compiler, *flags, "trees.c"], cwd=tmp_path, check=True)
    compiled = ctypes.CDLL(str(tmp_path / "trees.so"))

    names = {"INFINITY": math.inf, "isnan": math.isnan}
    for tree, body in enumerate(bodies):
        exec(re.sub(r"\.c(\d+)", r"[\1]", f"def tree_{tree}(row):\n{body}"), names)
    for _ in range(5_000):
        row = list(map(chance.choice, met))
        cells = (ctypes.c_double * len(row))(*row)
        weights = [names[f"tree_{tree}"](row) for tree in range(len(bodies))]
        assert compiled.sum_of_trees_in_c(cells) == sum(weights), row
        assert compiled.tree_6_in_c(cells) == weights[6], row


@pytest.mark.parametrize(
    ("usual", "unusual"),
    [
        (r"(if row\.\w+) < ", r"\1 <= "),
        (r"(if row\.\w+ < \S+):", r"\1 or True:"),
        (r"(if row\.\w+ < \S+):", r"\1 * 2:"),
        (r"(return \d+)( +# leaf)", r"\1 + 1\2"),
        (r"( +)(return \d+ +# leaf)", r"\1return 0\n\1\2"),
        (r"    ( +else: +# )", r"\1"),
        (r"\) \+ tree_1\(", ") - tree_1("),
        (r"cdef int tree_3\(", "cdef short tree_3("),
    ],
)
def test_an_unusual_line_leaves_all_the_trees_to_cython(usual, unusual):
    module = texts()["scorer.pyx"]
    rest, in_c = without_trees()(module)
    assert in_c and "# leaf" not in rest
    start = module.index("cdef int path_weight")
    edited = module[:start] + re.sub(usual, unusual, module[start:], count=1)
    assert without_trees()(edited) == (edited, None)


def test_score_follows_a_threshold_and_a_weight_that_are_edited(tmp_path):
    folder, row = copy_of(numbers(), "cython", tmp_path), numbers_matrix()[0].tolist()
    weights = scorer_of(numbers(), "cython").explain(row)["leaf_weights"]
    others = sum(each["weight"] for each in weights if not each["leaf"].startswith("0."))
    tree = "    if row.n5 < 0.25:\n        return 1000\n    else:\n        return 2000\n"
    text = (folder / "scorer.pyx").read_text("utf-8")
    text = re.sub(r"(cdef int tree_0\(.*\n)(?: .*\n)+", rf"\1{tree}", text)
    (folder / "scorer.pyx").write_text(text, "utf-8")
    subprocess.run([sys.executable, folder / "setup.py", "-q", "build_ext", "-i"], check=True)
    assert (folder / "build" / "scorer_trees.c").exists()
    scale = numbers()._state.program.scorer.scale
    expected = 2 ** (-(others + (1000 if row[5] < 0.25 else 2000)) / scale)
    assert load(folder).score(row) == pytest.approx(expected, abs=1e-12)


def test_cython_alone_makes_the_same_scorer_of_the_pyx(tmp_path):
    for file, text in texts().items():
        (tmp_path / file).write_text(text, "utf-8")
    (tmp_path / "kernel.c").write_text('#define KERNEL_IMPLEMENTATION\n#include "scorer_batch.h"\n')
    subprocess.run([sys.executable, "-m", "cython", "scorer.pyx"], cwd=tmp_path, check=True)
    flags = ["-w", "-shared", "-fPIC", "-ffp-contract=off", "-I", sysconfig.get_path("include")]
    command = ["cc", *flags, "scorer.c", "kernel.c", "-o", "scorer.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    scorer, rows = load(tmp_path), numbers_matrix()
    scorer.self_check()
    assert list(map(scorer.score, rows)) == numbers().score(rows).tolist()
