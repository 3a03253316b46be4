"""Other isolation forests, each on one thread, in every setting that might be its fastest."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
import numpy as np
import tl2cgen
import treelite
from coniferest.isoforest import IsolationForest as ConiferestForest
from sklearn.ensemble import IsolationForest


@dataclass(frozen=True)
class Peer:
    """`score` takes a C-ordered array of `dtype`."""

    name: str
    score: Callable[[np.ndarray], np.ndarray]
    dtype: type


def all_peers(matrix: np.ndarray, folder: Path) -> list[Peer]:
    forest = IsolationForest(random_state=0).fit(matrix)
    peers = [Peer("scikit-learn", forest.score_samples, np.float32)]
    for dtype in (np.float32, np.float64):
        grown = ConiferestForest(n_jobs=1, random_seed=0).fit(matrix.astype(dtype))
        peers.append(Peer("coniferest", grown.score_samples, dtype))
    model, settings = _for_tl2cgen(forest, matrix, folder)
    for index, params in enumerate(settings):
        peers.append(_compiled(model, folder / f"tl2cgen_{index}.so", params))
    return peers


def tl2cgen_seconds(matrix: np.ndarray, folder: Path, **params: int) -> float:
    """How long it takes to compile a default forest, in the quicker of its settings."""
    model, settings = _for_tl2cgen(IsolationForest(random_state=0).fit(matrix), matrix, folder)
    builds = (partial(_build, model, folder / "timed.so", each | params) for each in settings)
    return min(map(harness.seconds, builds))


def _for_tl2cgen(
    forest: IsolationForest, matrix: np.ndarray, folder: Path
) -> tuple[treelite.Model, list[dict]]:
    model, hints = treelite.sklearn.import_model(forest), folder / "branches.json"
    tl2cgen.annotate_branch(model, tl2cgen.DMatrix(matrix), hints, nthread=1)
    return model, [{"quantize": quantize, "annotate_in": str(hints)} for quantize in (0, 1)]


def _build(model: treelite.Model, library: Path, params: dict) -> None:
    with redirect_stdout(sys.stderr):  # tl2cgen prints remarks, which would spoil the tables.
        tl2cgen.export_lib(model, "gcc", library, params)


def _compiled(model: treelite.Model, library: Path, params: dict) -> Peer:
    """A library that is there already is used as it is."""
    if not library.exists():
        _build(model, library, params)
    predict = tl2cgen.Predictor(library, nthread=1).predict
    return Peer("tl2cgen", lambda rows: predict(tl2cgen.DMatrix(rows)), np.float64)
