"""`fifc train` and `fifc score` on a big CSV file, as whole processes, beside a polars script."""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import print_table, progress

import fifc

COLUMNS = 20
# In a process of its own, since a child's peak memory starts from that of its parent.
MAKE = f"""
import sys, numpy, polars
rng, rows = numpy.random.default_rng(0), int(sys.argv[1])
with open("data.csv", "wb") as file:
    for start in range(0, rows, 100_000):
        part = rng.normal(size=(min(100_000, rows - start), {COLUMNS}))
        part = (part * 10.0 ** (numpy.arange({COLUMNS}) % 4)).round(4)
        polars.DataFrame(part, orient="row").write_csv(file, include_header=start == 0)
"""
# The peer trains with scikit-learn's defaults, and so scores no row to find a cut-off.
PEER = {
    "train": """
import pickle, polars
from sklearn.ensemble import IsolationForest
forest = IsolationForest(random_state=0).fit(polars.read_csv("data.csv").to_numpy())
pickle.dump(forest, open("forest.pickle", "wb"))
""",
    "score": """
import pickle, polars
forest, frame = pickle.load(open("forest.pickle", "rb")), polars.read_csv("data.csv")
frame = frame.with_columns(score=-forest.score_samples(frame.to_numpy()))
is_anomaly = polars.col("score") > -forest.offset_
verdict = polars.when(is_anomaly).then(polars.lit("anomaly")).otherwise(polars.lit("normal"))
frame.with_columns(verdict=verdict).write_csv("scored.csv")
""",
}
FIFC = {"train": ["train", "data.csv"], "score": ["score", "data.csv", "-o", "scored.csv"]}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(folder: Path, *arguments: str) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        if status:
            output.seek(0)
            sys.exit(output.read().decode())
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


def measure(rows: int, runs: int, *, with_peer: bool) -> dict[tuple[str, str], Cost]:
    """By (who, job): the fastest run. The contenders take turns."""
    costs: dict[tuple[str, str], list[Cost]] = {}
    with tempfile.TemporaryDirectory() as name:
        run(folder := Path(name), "-c", MAKE, str(rows))
        for _ in range(runs):
            (folder / "model.fifc").unlink(missing_ok=True)
            for job in FIFC:
                commands = {"fifc": ["-m", "fifc", *FIFC[job]], "peer": ["-c", PEER[job]]}
                for who in commands if with_peer else ["fifc"]:
                    progress(f"{rows:,} rows: {who} {job}")
                    (folder / "scored.csv").unlink(missing_ok=True)
                    costs.setdefault((who, job), []).append(run(folder, *commands[who]))
    return {key: min(each) for key, each in costs.items()}


def shown(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s ({cost.cpu_seconds:.1f} s CPU), {cost.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the file is synthetic")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--times", type=int, default=10, help="the larger file's size; 0 for none")
    options = parser.parse_args()

    # The peer's packages were compiled by pip, but a checkout may never have been.
    compileall.compile_dir(Path(fifc.__file__).parent, quiet=1)
    ours, bare = (
        min(run(Path(), *arguments).seconds for _ in range(15))
        for arguments in (("-m", "fifc", "--help"), ("-c", "import click"))
    )
    print_table(
        "Start-up, ms",
        ("`fifc --help`", "`import click`", "Ratio"),
        [(f"{ours * 1e3:.0f}", f"{bare * 1e3:.0f}", f"{ours / bare:.2f}x")],
    )
    small = measure(options.rows, options.runs, with_peer=True)
    print_table(
        f"A CSV file of {options.rows:,} x {COLUMNS}, whole process",
        ("Job", "fifc", "polars and scikit-learn", "Ratio"),
        (
            (job, shown(ours), shown(peer), f"{peer.seconds / ours.seconds:.1f}x")
            for job in FIFC
            for ours, peer in [(small["fifc", job], small["peer", job])]
        ),
    )
    if options.times:
        large = measure(options.rows * options.times, 1, with_peer=False)
        print_table(
            f"{options.times} times the rows",
            ("Job", "fifc", "Time", "Memory"),
            (
                (
                    job,
                    shown(cost),
                    f"{cost.seconds / small[who, job].seconds:.1f}x",
                    f"{cost.megabytes / small[who, job].megabytes:.2f}x",
                )
                for (who, job), cost in large.items()
            ),
        )


if __name__ == "__main__":
    main()
