"""Exports on ARM, built by a cross compiler and run under emulation."""

import os
import platform
import re
import subprocess

import numpy as np
import pytest
from compiler.c_runner import compile_c
from compiler.models import mixed, overflowing
from compiler.runners import exported
from compiler.test_c import build_main, output
from compiler.test_kernel import kernel_header, mixed_sizes, rows_for, walked
from support import needs

import fifc
from fifc.compiler import export
from fifc.model.overview import origin_with_overview

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates ARM on x86")
COMPILER = "aarch64-linux-gnu-gcc"
# It weighs 500 rows that lie row by row, and then the same rows column by column.
WEIGH = """
#include <stdio.h>
#include "scorer_kernel.h"

int main(void) {
    static double cells[500 * KERNEL_COLUMNS];
    int32_t weights[500];
    for (int by_column = 0; fread(cells, sizeof cells, 1, stdin); by_column++) {
        kernel_weigh(cells, 500, by_column ? 1 : KERNEL_COLUMNS, by_column ? 500 : 1, weights, 1);
        fwrite(weights, sizeof weights, 1, stdout);
    }
    return strcmp(KERNEL_PATH_NAMES[kernel_best_path()], "neon");
}
"""
# A classic detector scores the same two layouts. A row that needs the rules gets -1.
SCORE = """
#define KERNEL_IMPLEMENTATION
#include <stdio.h>
#include "scorer_batch.h"

static double rules(const double *row, ptrdiff_t stride, double score) { return -1; }

int main(void) {
    static double cells[99 * KERNEL_INPUTS], scores[99];
    const int path = classic_start();
    for (int by_column = 0; fread(cells, sizeof cells, 1, stdin); by_column++) {
        const int down = by_column ? 1 : KERNEL_INPUTS, across = by_column ? 99 : 1;
        classic_score(cells, 99, down, across, scores, path, rules);
        fwrite(scores, sizeof scores, 1, stdout);
    }
}
"""


def test_neon_is_exact_on_and_beside_every_threshold(tmp_path):
    needs("qemu-aarch64")
    program = mixed_sizes(np.random.default_rng(0))
    rows = rows_for(program, 500)
    (tmp_path / "scorer_kernel.h").write_text(kernel_header(program))
    (tmp_path / "weigh.c").write_text(WEIGH)
    compile_c(COMPILER, "-O1", "-static", tmp_path / "weigh.c", "-o", tmp_path / "weigh")
    cells = rows.tobytes() + rows.T.tobytes()
    found = subprocess.check_output(["qemu-aarch64", tmp_path / "weigh"], input=cells)
    assert np.frombuffer(found, np.int32).tolist() == walked(program, rows).tolist() * 2


def test_an_exported_scorer_passes_its_self_check_on_arm(tmp_path):
    needs("qemu-aarch64")
    main = build_main(exported(mixed(), "c"), tmp_path, COMPILER, "-O2", "-static")
    assert output("qemu-aarch64", main) == "passed on path 1"


def test_gcc_fuses_nothing_in_its_default_mode(tmp_path):
    needs("qemu-aarch64")
    flags = "-O2", "-std=gnu17", "-static"
    main = build_main(exported(overflowing(), "c"), tmp_path, COMPILER, *flags)
    assert output("qemu-aarch64", main) == "passed on path 1"


def test_go_fuses_nothing(tmp_path):
    needs("go", "qemu-aarch64")
    overflowing().export("go", tmp_path / "scorer")
    (tmp_path / "go.mod").write_text("module example\n\ngo 1.18\n")
    (tmp_path / "main.go").write_text(
        'package main\nimport "example/scorer"\n'
        "func main() { if err := scorer.SelfCheck(); err != nil { panic(err) } }\n"
    )
    output("go", "build", "-o", "main", cwd=tmp_path, env=os.environ | {"GOARCH": "arm64"})
    output("qemu-aarch64", tmp_path / "main")


@pytest.mark.parametrize("detector", ["mad", "mahalanobis", "lof"])
def test_a_classic_kernel_agrees_with_the_library_on_arm(detector, tmp_path):
    needs(COMPILER, "qemu-aarch64")
    rows = np.random.default_rng(0).normal(5, 1, (400, 3))
    rows[::9, 2] = np.nan
    model = fifc.train(rows, detector=detector, derive=["mix = x0 * x1 - 5 * x0"])
    origin = origin_with_overview(model._state)
    texts = export.source(model._state.program, origin, "cython", include_rows=True)
    tables = re.findall(r'(?s)"""(static const double .*?)"""', texts["scorer.pyx"])
    (tmp_path / "scorer_batch.h").write_text(texts["scorer_batch.h"])
    (tmp_path / "score.c").write_text("\n".join(["#include <math.h>", *tables, SCORE]))
    command = [COMPILER, "-O1", "-ffp-contract=off", "-static", "score.c", "-o", "score", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    rows = np.vstack([rows[:98], [1e9, 5, 5]])
    cells = rows.tobytes() + rows.T.tobytes()
    found = subprocess.check_output(["qemu-aarch64", tmp_path / "score"], input=cells)
    expected = [*model.score(rows[:98]), -1] * 2
    np.testing.assert_allclose(np.frombuffer(found), expected, rtol=1e-12)
