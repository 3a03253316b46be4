"""Compile exported C, and call it through ctypes."""

import ctypes
import math
import subprocess
from functools import cache

import pytest
from support import needs

PATHS = ["portable", "avx2", "avx512"]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def compile_c(compiler, *arguments):
    needs(compiler)
    done = subprocess.run([compiler, *STRICT, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr[:3_000]


@cache
def library_in(folder):
    built = folder.with_suffix(".so")
    compile_c("gcc", "-O2", "-shared", "-fPIC", folder / "scorer.c", "-o", built, "-lm")
    library = ctypes.CDLL(str(built))
    library.scorer_score.restype = ctypes.c_double
    library.scorer_self_check.restype = ctypes.c_char_p
    return library


def rows_of(columns, records):
    """An array of scorer_row."""

    def cell(column, value):
        if column.kind == "category":
            return None if value is None else value.encode()
        return math.nan if value is None else value

    class Row(ctypes.Structure):
        _fields_ = tuple(
            (f"cell{index}", ctypes.c_char_p if column.kind == "category" else ctypes.c_double)
            for index, column in enumerate(columns)
        )

    rows = [Row(*(cell(column, record[column.name]) for column in columns)) for record in records]
    return (Row * len(rows))(*rows)


def runner(folder, columns, path):
    """With no `path`, row by row."""
    library = library_in(folder)
    if path and PATHS.index(path) > library.scorer_best_path():
        pytest.skip(f"this processor has no {path}")

    def run(records):
        # The kernel leaves a handful of rows to a scalar walk, so repeat them to fill a block.
        rows = rows_of(columns, records * (1 + 600 // len(records)))
        scores, each = (ctypes.c_double * len(rows))(), list(map(ctypes.byref, rows))
        if path:
            count = ctypes.c_size_t(len(rows))
            library.scorer_score_batch_on(PATHS.index(path), rows, count, scores)
        else:
            scores = list(map(library.scorer_score, each))
        alerts = [bool(library.scorer_is_anomaly(row)) for row in each[: len(records)]]
        return list(zip(scores, alerts, strict=False))

    return run
