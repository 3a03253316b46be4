"""Scoring speed of the exported Cython scorer, beside scikit-learn, coniferest and tl2cgen.

Default forests, one thread, 100,000 rows drawn from each set as a C-ordered float64 array. A peer
gets the type that it likes best. All take turns in one run, and each one's best time counts.
"""

import ctypes
import subprocess
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from types import ModuleType

import harness
import numpy as np
from peers import Peer, all_peers

import fifc

SMALL_BATCHES = (1, 16, 256)
# What is measured, and the least that it should be as a geometric mean and on any one set.
TARGETS = {
    "avx512": ("`score_batch`, AVX-512, times the fastest peer (the goal is 30)", 15, 8),
    "avx2": ("`score_batch`, AVX2, times the fastest peer", 7, None),
    "portable": ("`score_batch`, portable, times the fastest peer", 2, None),
    "row": ("`score(row)`, times the fastest peer", 3, None),
    **{
        size: (f"`score_batch` on {size} at a time, times the fastest peer", 3, None)
        for size in SMALL_BATCHES
    },
    "threads": ("Two threads, times one", 1.8, None),
    "threads, many": ("The same on ten times the rows", 1.8, None),
    "taught": ("After 100 labels, share of the untaught speed", 0.6, None),
    "c": ("`--target c`, times the Cython scorer's speed", 1, None),
    "export": ("tl2cgen's compile time over the whole export's", round(1 / 1.5, 2), None),
}


def build(model: fifc.Model, folder: Path, name: str) -> tuple[ModuleType, float]:
    took = harness.seconds(partial(model.export, "cython", folder, name))
    return harness.import_built(folder, name), took


def c_scorer(model: fifc.Model, folder: Path) -> Callable[[np.ndarray], np.ndarray]:
    model.export("c", folder, "in_c")
    command = ["cc", "-O2", "-shared", "-fPIC", "in_c.c", "-o", "in_c.so"]
    subprocess.run(command, cwd=folder, check=True)
    score_batch = ctypes.CDLL(str(folder / "in_c.so")).in_c_score_batch

    def score(rows: np.ndarray) -> np.ndarray:
        scores = np.empty(len(rows))
        score_batch(rows.ctypes, ctypes.c_size_t(len(rows)), scores.ctypes)
        return scores

    return score


def teach(model: fifc.Model, matrix: np.ndarray, anomalous: np.ndarray) -> None:
    """Twenty rounds of five labels for the highest scores."""
    rows, first = np.unique(matrix[:20_000], axis=0, return_index=True)
    waiting = np.arange(len(rows))
    for _ in range(20):
        waiting = waiting[np.argsort(-model.score(rows[waiting]), kind="stable")]
        model.teach(rows[waiting[:5]], anomalous[first[waiting[:5]]].astype(int))
        waiting = waiting[5:]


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
    """Python's allocations beside the result. The kernel itself has only its fixed stack."""
    out = np.empty(len(rows))
    tracemalloc.start()
    scorer.score_batch(rows, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(matrix: np.ndarray, anomalous: np.ndarray, folder: Path) -> tuple[dict, dict, dict]:
    """The ratios in TARGETS; nanoseconds a row in a large batch; other figures."""
    names = tuple(f"x{column}" for column in range(matrix.shape[1]))
    model, rows = fifc.train(matrix, keep=names, number=names), harness.draw(matrix)
    scorer, export_seconds = build(model, folder, "plain")
    peers = all_peers(matrix, folder)
    ours = {path: partial(scorer.score_batch, path=path) for path in reversed(scorer.PATHS)}
    ours["two threads"] = partial(scorer.score_batch, threads=2)
    ours["c"], expected = c_scorer(model, folder), model.score(rows)
    for score in ours.values():
        np.testing.assert_allclose(score(rows), expected, rtol=0, atol=1e-12)
    teach(model, matrix, anomalous)
    ours["taught"] = build(model, folder / "taught", "taught")[0].score_batch

    calls = {name: partial(score, rows) for name, score in ours.items()}
    for index, peer in enumerate(peers):
        calls[f"{peer.name}:{index}"] = partial(peer.score, rows.astype(peer.dtype))
    batch = dict.fromkeys((peer.name for peer in peers), np.inf)
    for name, seconds in harness.best_seconds(calls, runs=4, repeats=3).items():
        name = name.partition(":")[0]
        batch[name] = min(batch.get(name, np.inf), seconds / len(rows) * 1e9)
    fastest_peer, one_thread = min(batch[peer.name] for peer in peers), batch[scorer.PATHS[-1]]

    many = np.tile(rows, (10, 1))
    threads = harness.best_seconds(
        {n: partial(scorer.score_batch, many, threads=n) for n in (1, 2)}
    )
    small = {size: time_small(scorer, peers, rows, size) for size in SMALL_BATCHES}
    compile_seconds = min(peer.compile_seconds for peer in peers if peer.compile_seconds)
    ratios = {path: fastest_peer / batch[path] for path in scorer.PATHS} | {
        "row": small[1]["peer"] / small[1]["row"],
        **{size: calls["peer"] / calls["fifc"] for size, calls in small.items()},
        "threads": one_thread / batch["two threads"],
        "threads, many": threads[1] / threads[2],
        "taught": one_thread / batch["taught"],
        "c": one_thread / batch["c"],
        "export": compile_seconds / export_seconds,
    }
    other = {"`score(row)`, us": f"{small[1]['row'] * 1e6:.1f}"}
    for size, calls in small.items():
        other[f"Batch of {size}, us (peer)"] = (
            f"{calls['fifc'] * 1e6:.1f} ({calls['peer'] * 1e6:.1f})"
        )
    other["Export, s (tl2cgen)"] = f"{export_seconds:.1f} ({compile_seconds:.1f})"
    other["Extra bytes (at ten times the rows)"] = (
        f"{extra_bytes(scorer, rows):,} ({extra_bytes(scorer, many):,})"
    )
    return ratios, batch, other


def summary(key: str | int, ratios: dict[str, dict]) -> list[str]:
    what, mean_target, least_target = TARGETS[key]
    by_set = {name: each[key] for name, each in ratios.items()}
    mean, worst = geometric_mean(by_set.values()), min(by_set, key=by_set.get)
    met = mean >= mean_target and by_set[worst] >= (least_target or 0)
    target = f"{mean_target}" + (f"; {least_target} on every set" if least_target else "")
    return [what, f"{mean:.2f}", f"{by_set[worst]:.2f} ({worst})", target, "yes" if met else "no"]


def main() -> None:
    ratios, batches, others = {}, {}, {}
    for name, (matrix, anomalous) in harness.load_sets(
        harness.parser(__doc__).parse_args()
    ).items():
        harness.progress(name)
        with tempfile.TemporaryDirectory() as folder:
            ratios[name], batch, others[name] = measure(matrix, anomalous, Path(folder))
        best = next(path for path in TARGETS if path in ratios[name])
        batches[name] = {"Columns": matrix.shape[1]}
        batches[name] |= {contender: f"{each:,.0f}" for contender, each in batch.items()}
        batches[name]["Times the fastest peer"] = f"{ratios[name][best]:.1f}"
    for title, table in (("Nanoseconds a row", batches), ("Small batches, export, memory", others)):
        rows = ([name, *cells.values()] for name, cells in table.items())
        harness.print_table(title, ["Set", *table[name]], rows)
    header = ["What", "Geometric mean", "Worst set", "Target", "Met"]
    rows = (summary(key, ratios) for key in TARGETS if key in ratios[name])
    harness.print_table("Scoring speed against its targets", header, rows)


if __name__ == "__main__":
    main()
