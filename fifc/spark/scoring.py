"""Send a compiled scorer to the executors, and score a DataFrame there."""

import hashlib
import importlib.machinery
import importlib.util
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.functions import arrow_udf

from fifc.compiler.targets.sql import result_prefix
from fifc.errors import require
from fifc.model.api import Model, editor_of
from fifc.spark.cells import SqlCells
from fifc.spark.events import INVALID, rows_of

_built: dict[str, tuple[str, bytes]] = {}


def score(model: Model, frame: DataFrame, scorer: str | ModuleType = "cython") -> DataFrame:
    """`frame` plus `score` and `verdict`. A row with text for a number is "invalid", with no score.

    A model that sums events up gives its own rows, and one more for all the unreadable events.

    The scorer travels with the tasks. It is built here, once a model, unless `scorer` is a module
    that was exported earlier. If the executors' system is not the driver's, "python" runs anywhere.
    """
    function = _shipped(*_scorer_file(model, scorer))
    program = editor_of(model).state.program
    if program.recipe:
        frame = rows_of(frame, program.recipe)
    cells = SqlCells(frame, program.schema.inputs)
    on_executors = arrow_udf(function, "double")  # type: ignore[call-overload]
    scores = on_executors(*map(sql.expr, cells.values.values()))
    if cells.strays:
        scores = sql.when(sql.coalesce(*map(sql.expr, cells.strays.values())).isNull(), scores)
    if program.recipe:
        scores = sql.when(~sql.col(INVALID), scores)
    prefix = result_prefix(frame.columns)
    scored = sql.col(f"{prefix}score")
    verdict = sql.when(scored > model.threshold, "anomaly").when(scored.isNotNull(), "normal")
    frame = frame.withColumn(f"{prefix}score", scores)
    return frame.withColumn(f"{prefix}verdict", verdict.otherwise("invalid")).drop(INVALID)


def _scorer_file(model: Model, scorer: str | ModuleType) -> tuple[str, bytes]:
    """The file's name and content."""
    model_id = editor_of(model).state.origin.model_id
    if isinstance(scorer, ModuleType):
        require(
            getattr(scorer, "MODEL_ID", None) == model_id,
            f"the module {scorer.__name__} is not a scorer of this model; export the model again",
        )
        return Path(str(scorer.__file__)).name, Path(str(scorer.__file__)).read_bytes()
    require(scorer in ("cython", "python"), 'scorer must be "cython", "python" or a module')
    name = f"fifc_{scorer}_{model_id}"
    if name not in _built:
        with tempfile.TemporaryDirectory() as folder:
            model.export(scorer, folder, name, include_rows=True)
            spec: Any = importlib.machinery.PathFinder.find_spec(name, [folder])
            _built[name] = Path(spec.origin).name, Path(spec.origin).read_bytes()
    return _built[name]


def _shipped(file: str, content: bytes) -> Callable[..., Any]:
    """A function that holds the scorer's file. It is sent by value, so it must not mention fifc."""
    name, key = file.partition(".")[0], f"fifc_{hashlib.sha256(content).hexdigest()}"

    def load() -> Any:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            Path(folder, file).write_bytes(content)
            spec: Any = importlib.util.spec_from_file_location(name, Path(folder, file))
            try:
                scorer = importlib.util.module_from_spec(spec)
                spec.loader.exec_module(scorer)
            except (ImportError, AttributeError) as error:
                raise ImportError(
                    f'this executor cannot load {file}; use scorer="python"'
                ) from error
        return sys.modules.setdefault(key, scorer)

    def score_batches(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        scorer = sys.modules.get(key) or load()
        for batch in batches:
            columns = batch if isinstance(batch, tuple) else (batch,)
            scores = scorer.score_batch(dict(zip(scorer.FEATURES, columns, strict=True)))
            yield pa.Array.from_buffers(pa.float64(), len(scores), [None, pa.py_buffer(scores)])

    return score_batches
