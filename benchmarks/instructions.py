"""How far the AVX-512 kernel is from the processor's limit, and what the NEON path saves.

A child process scores two blocks one instruction at a time, so no hardware counters are needed.
This takes Linux on x86-64, a C compiler and objdump. The ARM paths' instructions are counted under
qemu-aarch64, with aarch64-linux-gnu-gcc, which says nothing of their time.
"""

import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import harness
import numpy as np

import fifc

ROWS = 1_024
SETS = ["shuttle", "cardio", "mnist"]
# Each kind of instruction, and how many a Zen 5 core can start in a cycle.
KINDS = {
    "instructions": ("", 8),
    "loads": (r"^(?!lea|nop).*(\),|(cmp|prefetch).*\)$)", 2),
    "vector operations": (r"^v(?!mov).*%zmm", 4),
    "permutes, compares and shifts": (r"^v(perm|shuf|unpck|pcmp|ptest|ps[lr])", 2),
}
# A multiplication that waits for the one before it takes three cycles.
CLOCK = "unsigned long square(unsigned long x, long n) { while (n--) x *= x; return x; }"
# This scores as many rows from its input as it is told to, on the path that it is told to.
ON_ARM = """
#include <stdio.h>
#include <stdlib.h>
#include "scorer.h"
static scorer_row rows[512];
static double scores[512];
int main(int count, char **words) {
    if (!fread(rows, sizeof rows, 1, stdin)) return 1;
    scorer_score_batch_on(atoi(words[1]), rows, atoi(words[2]), scores);
}
"""
TRACE_ME, READ_REGISTER, STEP, INSTRUCTION_POINTER = 0, 3, 9, 128


def addresses_run(call: Callable[[], object]) -> Counter[int]:
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long
    if not (child := os.fork()):
        if ptrace(TRACE_ME, 0, 0, 0) == 0:
            signal.raise_signal(signal.SIGSTOP)
            call()
        os._exit(0)
    counts: Counter[int] = Counter()
    while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
        counts[ptrace(READ_REGISTER, child, INSTRUCTION_POINTER, 0)] += 1
        ptrace(STEP, child, 0, 0)
    return counts or sys.exit("this system does not let a process trace its child")


def kinds_by_function(library: Path, counts: Counter[int], square: int) -> list[Counter[str]]:
    """`square` is where that function was loaded, which places all the others."""
    command = ["objdump", "--disassemble", "--no-show-raw-insn", library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    base = square - int(re.search(r"(\w+) <square>:", listing)[1], 16)
    functions = defaultdict(Counter)
    for function, text in enumerate(listing.split("\n\n")):
        for address, instruction in re.findall(r"^ +(\w+):\t([^#\n]*)", text, re.MULTILINE):
            for kind, (pattern, _) in KINDS.items():
                if re.search(pattern, instruction.strip()):
                    functions[function][kind] += counts[base + int(address, 16)] / ROWS
    return list(functions.values())


def measure(matrix: np.ndarray, folder: Path) -> list[str]:
    (folder / "clock.c").write_text(CLOCK)
    command = ["cc", "-O2", "-shared", "-fPIC", "scorer.c", "clock.c", "-o", "scorer.so", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    library, rows = ctypes.CDLL(str(folder / "scorer.so")), harness.draw(matrix)
    if library.scorer_best_path() < 2:
        sys.exit("this processor has no AVX-512")
    scores, long = np.empty(len(rows)), ctypes.c_long

    def score(count: int) -> Callable[[], object]:
        return partial(library.scorer_score_batch, rows.ctypes, long(count), scores.ctypes)

    clock = partial(library.square, long(3), long(1_000_000))
    best = harness.best_seconds({"kernel": score(len(rows)), "clock": clock}, runs=30)
    cycles = best["kernel"] / len(rows) * 3_000_000 / best["clock"]
    square = ctypes.cast(library.square, ctypes.c_void_p).value
    functions = kinds_by_function(folder / "scorer.so", addresses_run(score(ROWS)), square)
    # The steps run one after another, each as fast as its scarcest kind of instruction allows.
    limit = sum(max(each[kind] / rate for kind, (_, rate) in KINDS.items()) for each in functions)
    counts = [sum(each[kind] for each in functions) for kind in KINDS]
    return [*(f"{figure:.0f}" for figure in (*counts, limit, cycles)), f"{limit / cycles:.0%}"]


def on_arm(matrix: np.ndarray, folder: Path) -> list[str]:
    """Instructions a row on the NEON path, and on the portable one."""
    (folder / "main.c").write_text(ON_ARM)
    command = ["aarch64-linux-gnu-gcc", "-O2", "-static", "scorer.c", "main.c", "-o", "arm", "-lm"]
    subprocess.run(command, cwd=folder, check=True)

    def instructions(path: int, count: int) -> int:
        # qemu then logs a line for each instruction. The setting changed its name in version 8.1.
        one_by_one = os.environ | {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
        command = ["qemu-aarch64", "-d", "exec,nochain", "-D", "log", "arm", str(path), str(count)]
        rows = harness.draw(matrix, 512).tobytes()
        subprocess.run(command, input=rows, cwd=folder, env=one_by_one, check=True)
        with (folder / "log").open("rb") as log:
            return sum(1 for _ in log)

    return [f"{(instructions(path, 512) - instructions(path, 0)) / 512:,.0f}" for path in (1, 0)]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(sets=SETS)
    table, arm_table = [], []
    for name, (matrix, _) in harness.load_sets(parser.parse_args()).items():
        harness.progress(name)
        with tempfile.TemporaryDirectory() as folder:
            names = tuple(f"x{column}" for column in range(matrix.shape[1]))
            fifc.train(matrix, keep=names, number=names).export("c", folder)
            arm_table.append([name, *on_arm(matrix, Path(folder))])
            table.append([name, *measure(matrix, Path(folder))])
    header = ["Set", *map(str.capitalize, KINDS), "Fewest cycles", "Cycles", "Share of the limit"]
    harness.print_table("The AVX-512 kernel, for each row", header, table)
    harness.print_table("Instructions a row on ARM", ["Set", "NEON", "Portable"], arm_table)


if __name__ == "__main__":
    main()
