"""The NEON path, built by a cross compiler and run under emulation."""

import platform
import subprocess

import numpy as np
import pytest
from compiler.c_runner import compile_c
from compiler.models import mixed
from compiler.runners import exported
from compiler.test_c import build_main, output
from compiler.test_kernel import kernel_header, mixed_sizes, rows_for, walked
from support import needs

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
