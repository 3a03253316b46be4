"""One runner for each way to run an exported model.

A runner takes a model, and returns a function from records (dicts of numbers, text and None) to
a list of (score, whether it is an alert).
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import pytest
from compiler import c_runner, engines

_scratch = tempfile.TemporaryDirectory(prefix="fifc-tests-")


@cache
def exported(model, target, **options):
    """The folder of an export, which all tests share and so must not change."""
    folder = Path(tempfile.mkdtemp(dir=_scratch.name))
    model.export(target, folder, **options)
    return folder


def copy_of(model, target, parent):
    return shutil.copytree(exported(model, target), parent / "out")


def load(folder, name="scorer"):
    spec = importlib.machinery.PathFinder.find_spec(name, [str(folder)])
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def scorer_of(model, target):
    return load(exported(model, target))


def run_bare(model, target, code, *prefix):
    """In a Python that has no packages at all."""
    start = f"import sys; sys.path.insert(0, {str(exported(model, target))!r}); import scorer\n"
    command = [*prefix, sys.executable, "-I", "-S", "-B", "-c", start + code]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def row_by_row(target, model):
    scorer = scorer_of(model, target)
    return lambda records: [(scorer.score(each), scorer.is_anomaly(each)) for each in records]


def in_a_batch(target, path, model):
    scorer = scorer_of(model, target)
    if path not in scorer.PATHS:
        pytest.skip(f"this processor has no {path}")

    def run(records):
        # The kernel leaves a handful of rows to a scalar walk, so repeat them to fill a block.
        few = scorer.score_batch(records, path=path)
        many = scorer.score_batch(records * (1 + 600 // len(records)), path=path, threads=2)
        assert many[-len(few) :] == few
        return [(score, score > scorer.THRESHOLD) for score in few]

    return run


def in_c(path, model):
    return c_runner.runner(exported(model, "c"), model._state.program.schema.inputs, path)


@cache
def in_java(model):
    return engines.java_scorer(exported(model, "java"))


@cache
def in_go(model):
    return engines.by_json(engines.go_build(exported(model, "go"), "rows.go"))


def in_sql(dialect, model):
    folder = exported(model, "sql", dialect=dialect)
    return engines.sql_scorer(dialect, folder, model._state.program.schema.inputs)


RUNNERS = {
    "python": partial(row_by_row, "python"),
    "cython": partial(row_by_row, "cython"),
    "cython-portable": partial(in_a_batch, "cython", "portable"),
    "cython-avx2": partial(in_a_batch, "cython", "avx2"),
    "cython-avx512": partial(in_a_batch, "cython", "avx512"),
    "java": in_java,
    "java-batch": lambda model: engines.java_scorer(exported(model, "java"), "batch"),
    "go": in_go,
    "javascript": lambda model: engines.javascript_scorer(exported(model, "javascript")),
    **{f"sql-{dialect}": partial(in_sql, dialect) for dialect in engines.ENGINES},
    "c": partial(in_c, None),
    **{f"c-{path}": partial(in_c, path) for path in c_runner.PATHS},
}
