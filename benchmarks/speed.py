"""Scoring speed of the exported Cython scorer, beside scikit-learn, coniferest and tl2cgen.

Default models, one thread, 100,000 rows drawn from each set as a C-ordered float64 array. A peer
gets the type that it likes best. All take turns in one run, and each one's best time counts.
The taught model has had 100 labels, for the rows that it suggested. The set "one-hot" is NSL-KDD
with a column for each category. It can be the worst set, but is left out of the means.
"""

import argparse
import ctypes
import os
import subprocess
import tempfile
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from types import ModuleType

import harness
import numpy as np
from peers import Peer, all_peers, tl2cgen_seconds
from protocol import labelled_sets

import fifc

ONE_HOT = "one-hot"
Ratios = dict[str, float]


def teach(model: fifc.Model, matrix: np.ndarray, anomalous: np.ndarray, at_a_time: int) -> None:
    pool = np.random.default_rng(0).permutation(len(matrix))[:5_000]
    for _ in range(100 // at_a_time):
        asked = pool[model.suggest(matrix[pool], at_a_time)]
        model.teach(matrix[asked], anomalous[asked].astype(int))


def build(folder: Path, matrix: np.ndarray, anomalous: np.ndarray, *, quick: bool) -> Ratios:
    """Compile every contender into `folder`, and return tl2cgen's times over the export's."""
    names = tuple(f"x{column}" for column in range(matrix.shape[1]))
    model = fifc.train(matrix, keep=names, number=names)
    export_seconds = harness.seconds(partial(model.export, "cython", folder / "untaught", "before"))
    model.save(folder / "model.fifc")
    teach(model, matrix, anomalous, 20 if quick else 5)
    model.export("cython", folder / "taught", "after")
    all_peers(matrix, folder)
    harness.progress(f"built {folder.name}")
    # The export uses every core. By default tl2cgen writes one file, and so uses one.
    ways = {} if quick else {"as one file": 0, "with a file for each core": os.cpu_count()}
    return {
        f"The whole export against tl2cgen's compile, {way}": (
            tl2cgen_seconds(matrix, folder, parallel_comp=files) / export_seconds
        )
        for way, files in ways.items()
    }


def c_scorer(model: fifc.Model, folder: Path) -> Callable[[np.ndarray], np.ndarray]:
    model.export("c", folder, "in_c")
    command = ["cc", "-O2", "-shared", "-fPIC", "in_c.c", "-o", "in_c.so", "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    score_batch = ctypes.CDLL(str(folder / "in_c.so")).in_c_score_batch

    def score(rows: np.ndarray) -> np.ndarray:
        scores = np.empty(len(rows))
        score_batch(rows.ctypes, ctypes.c_size_t(len(rows)), scores.ctypes)
        return scores

    return score


def time_batches(ours: dict, peers: list[Peer], rows: np.ndarray, runs: int) -> dict[str, float]:
    """Nanoseconds a row, with each peer in its fastest setting."""
    calls = {f"{p.name}:{n}": partial(p.score, rows.astype(p.dtype)) for n, p in enumerate(peers)}
    # A call of ours is short, so it gets several tries in each turn.
    calls |= {f"{name}:{n}": partial(ours[name], rows) for name in ours for n in range(3)}
    times: dict[str, float] = {}
    for key, seconds in harness.best_seconds(calls, runs).items():
        name = key.partition(":")[0]
        times[name] = min(times.get(name, np.inf), seconds / len(rows) * 1e9)
    return times


def each_of(score: Callable, batches: list) -> None:
    for batch in batches:
        score(batch)


def time_small(scorer: ModuleType, peers: list[Peer], rows: np.ndarray, size: int) -> dict:
    """Seconds a call. Rows never repeat within a run, which would train the branch predictor."""

    def batches(dtype: type, count: int) -> list[np.ndarray]:
        return np.split(rows[: count * size].astype(dtype), count)

    many = 3_000 if size == 1 else 16_384 // size
    work = {"fifc": (scorer.score_batch, batches(np.float64, many))}
    if size == 1:
        work["row"] = scorer.score, rows[:many].tolist()
    for index, peer in enumerate(peers):
        # scikit-learn takes milliseconds a call.
        work[index] = peer.score, batches(peer.dtype, 10 if peer.name == "scikit-learn" else many)
    best = harness.best_seconds({name: partial(each_of, *job) for name, job in work.items()})
    calls = {name: seconds / len(work[name][1]) for name, seconds in best.items()}
    return calls | {"peer": min(calls[index] for index in range(len(peers)))}


def extra_bytes(scorer: ModuleType, rows: np.ndarray) -> int:
    """Python's allocations beside the result. The kernel's own memory has a fixed size."""
    out = np.empty(len(rows))
    tracemalloc.start()
    scorer.score_batch(rows, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(folder: Path, matrix: np.ndarray, *, quick: bool) -> tuple[Ratios, dict[str, str]]:
    """The ratios by what they measure, and the figures behind them."""
    model, rows = fifc.load(folder / "model.fifc"), harness.draw(matrix)
    scorer, peers = harness.import_built(folder / "untaught", "before"), all_peers(matrix, folder)
    ours = {path: partial(scorer.score_batch, path=path) for path in reversed(scorer.PATHS)}
    if not quick:
        ours["C target"] = c_scorer(model, folder)
    expected = model.score(rows)
    for score in ours.values():
        np.testing.assert_allclose(score(rows), expected, rtol=0, atol=1e-12)
    ours["after 100 labels"] = harness.import_built(folder / "taught", "after").score_batch

    times = time_batches(ours, peers, rows, 2 if quick else 5)
    fastest_peer = min(times[peer.name] for peer in peers)
    ratios = {f"`score_batch`, {name}": fastest_peer / times[name] for name in ours}
    figures = {"Columns": str(matrix.shape[1])} | {name: f"{times[name]:,.0f}" for name in times}
    for size in (1,) if quick else (1, 16, 256):
        calls = time_small(scorer, peers, rows, size)
        if size == 1:
            ratios["`score(row)`"] = calls["peer"] / calls["row"]
            figures["`score(row)` (peer)"] = (
                f"{calls['row'] * 1e9:,.0f} ({calls['peer'] * 1e9:,.0f})"
            )
        ratios[f"`score_batch`, {size} at a time"] = calls["peer"] / calls["fifc"]
    if not quick:
        many = np.tile(rows, (10, 1))
        threads = {n: partial(scorer.score_batch, many, threads=n) for n in (1, 2)}
        one, two = harness.best_seconds(threads).values()
        ratios["Two threads against one, on a million rows"] = one / two
        figures["Extra bytes for a million rows"] = f"{extra_bytes(scorer, many):,}"
    return ratios, figures


def summary(what: str, ratios: dict[str, Ratios]) -> list[str]:
    by_set = {name: each[what] for name, each in ratios.items()}
    counted = [ratio for name, ratio in by_set.items() if name != ONE_HOT] or by_set.values()
    worst = min(by_set, key=by_set.get)
    return [what, f"{geometric_mean(counted):.2f}", f"{by_set[worst]:.2f} ({worst})"]


def load_sets(options: argparse.Namespace) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    wants_one_hot = not options.sets or ONE_HOT in options.sets
    options.sets = options.sets and [name for name in options.sets if name != ONE_HOT]
    sets = {} if options.sets == [] else harness.load_sets(options)
    for each in labelled_sets(options.data, ["nslkdd"]) if wants_one_hot else ():
        sets[ONE_HOT] = np.ascontiguousarray(each.one_hot), each.anomalous
    return sets


def main() -> None:
    parser = harness.parser(__doc__)
    about = "only the main figures: build on every core, and teach 20 labels at a time"
    parser.add_argument("--quick", action="store_true", help=about)
    options = parser.parse_args()
    sets, quick, ratios, figures = load_sets(options), options.quick, {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        with ProcessPoolExecutor(os.cpu_count() if quick else 1) as pool:
            builds = {
                name: pool.submit(build, Path(scratch, name), *sets[name], quick=quick)
                for name in sets
            }
        for name, (matrix, _) in sets.items():
            export_ratios = builds[name].result()
            ratios[name], figures[name] = measure(Path(scratch, name), matrix, quick=quick)
            ratios[name] |= export_ratios
            harness.progress(f"timed {name}")
    rows = ([name, *cells.values()] for name, cells in figures.items())
    harness.print_table("Nanoseconds a row", ["Set", *figures[name]], rows)
    rows = (summary(what, ratios) for what in ratios[name])
    harness.print_table("Times the fastest peer", ["What", "Geometric mean", "Worst set"], rows)


if __name__ == "__main__":
    main()
