"""What the benchmarks share: their options, the public data, timing and tables."""

import argparse
import importlib.machinery
import importlib.util
import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType

import numpy as np


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, required=True, help="holds benchmark/, tables/ ...")
    options.add_argument("--sets", nargs="+", help="only these sets of benchmark/")
    return options


def load_sets(options: argparse.Namespace) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By name: the (rows, columns) float64 matrix, and which rows are anomalies."""
    folder, sets = options.data / "benchmark", {}
    for name in options.sets or sorted(path.stem for path in folder.glob("*.npz")):
        with np.load(folder / f"{name}.npz") as arrays:
            sets[name] = np.ascontiguousarray(arrays["X"], np.float64), arrays["y"] == 1
    return sets or sys.exit(f"there are no .npz files in {folder}")


def draw(matrix: np.ndarray, rows: int = 100_000) -> np.ndarray:
    return matrix[np.random.default_rng(0).integers(len(matrix), size=rows)]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_seconds(
    calls: Mapping[str, Callable[[], object]], runs: int = 5, repeats: int = 1
) -> dict[str, float]:
    """Each call's best time. They take turns, so that a busy spell falls on all alike.

    With `repeats` in a turn, none gains from the caches that the one before it has warmed.
    """
    best = dict.fromkeys(calls, math.inf)
    for _ in range(runs):
        for name, call in calls.items():
            best[name] = min(best[name], *(seconds(call) for _ in range(repeats)))
    return best


def import_built(folder: Path, name: str) -> ModuleType:
    """The exported module `name` in `folder`."""
    spec = importlib.machinery.PathFinder.find_spec(name, [str(folder)])
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table under a heading."""
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
