"""Baselines, series, the Stream's speed, the cost of scoring raw events, and a real access log."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from harness import best_seconds, import_built, print_table

import fifc

CUSTOMERS, START = 1_000, 1_735_689_600
HISTORY = [
    "n = count(6h by card)",
    "usual = mean(amount, 7d by card)",
    "pause = since_last(by card)",
]
# This runs in a process of its own, since a child's peak memory starts from that of its parent.
MAKE_EVENTS = f"""
import sys, numpy, polars
rng, count = numpy.random.default_rng(0), int(sys.argv[1])
with open("events.csv", "wb") as file:
    for first in range(0, count, 100_000):
        polars.DataFrame({{
            "time": {START} + first + numpy.arange(100_000),
            "card": rng.integers(2_000, size=100_000),
            "shop": rng.choice(list("abcdefgh"), 100_000),
            "amount": rng.lognormal(3, 0.5, 100_000).round(2),
        }}).write_csv(file, include_header=first == 0)
"""


def payments(seed, rows, spreads, uneven):
    """Two draws for the same customers. One payment in 200 is 3 to 8 times its owner's usual."""
    rng = np.random.default_rng(seed)
    levels, spread = rng.lognormal(3.5, 1.2, CUSTOMERS), rng.uniform(*spreads, CUSTOMERS)
    shares = rng.lognormal(0, uneven, CUSTOMERS)
    for _ in range(2):
        who, is_fraud = (
            rng.choice(CUSTOMERS, rows, p=shares / shares.sum()),
            rng.random(rows) < 0.005,
        )
        factors = np.where(is_fraud, rng.uniform(3, 8, rows), rng.lognormal(0, spread[who]))
        columns = {
            "customer": [f"c{each}" for each in who],
            "amount": (levels[who] * factors).round(2),
            "hour": rng.normal(14, 3, rows).round() % 24,
            "items": 1 + rng.poisson(1.5, rows),
        }
        yield pl.DataFrame(columns), is_fraud


def baselines(options):
    from sklearn.ensemble import IsolationForest
    from sklearn.metrics import average_precision_score

    def with_ratio(frame, training):
        usual = training.group_by("customer").agg(usual=pl.col("amount").median())
        frame = frame.join(usual, "customer", "left", maintain_order="left")
        usual = pl.col("usual").fill_null(training["amount"].median())
        return frame.with_columns(ratio=pl.col("amount") / usual)

    cases = {
        "50 each, spread 0.3": (50_000, (0.3, 0.3), 0),
        "20 each, spread 0.4": (20_000, (0.4, 0.4), 0),
        "50 each, spreads 0.15 to 0.6": (50_000, (0.15, 0.6), 0),
        "uneven, spread 0.35": (30_000, (0.35, 0.35), 1.2),
    }
    lines = []
    for name, case in cases.items():
        figures = []
        for seed in range(1 if options.quick else 5):
            (training, _), (fresh, is_fraud) = payments(seed, *case)
            scores = [fifc.train(training, per=per).score(fresh) for per in (None, "customer")]
            for columns in (
                ["amount", "hour", "items", "ratio"],
                ["hour", "items", "ratio"],
                ["ratio"],
            ):
                seen, unseen = (
                    with_ratio(each, training)[columns].to_numpy() for each in (training, fresh)
                )
                scores.append(-IsolationForest(random_state=seed).fit(seen).score_samples(unseen))
            figures.append([average_precision_score(is_fraud, each) for each in scores])
        lines.append([name, *(f"{each:.3f}" for each in np.mean(figures, axis=0))])
    peers = [f"scikit-learn, {each}" for each in ("ratio added", "ratio for amount", "ratio alone")]
    print_table("PR-AUC on fresh payments", ["Payments", "fifc", "fifc --per", *peers], lines)


def series(options):
    """Settings were chosen on the first half: every other run, in the order of their names."""
    paths, counts = sorted((options.data / "skab").glob("*.csv")), []
    for path in paths:
        run = pl.read_csv(path, separator=";")
        readings, is_fault = run.drop("anomaly", "changepoint"), run["anomaly"][400:].to_numpy() > 0
        counts.append([])
        for is_series in (False, True):
            alerts = fifc.train(readings[:400], series=is_series).is_anomaly(readings[400:])
            at = np.flatnonzero(alerts)
            episodes = np.split(at, np.flatnonzero(np.diff(at) > 10) + 1) if len(at) else []
            false_episodes = sum(not is_fault[each].any() for each in episodes)
            counts[-1].append([*np.bincount(2 * is_fault + alerts, minlength=4), false_episodes])
    lines = []
    for name, half in (("tuned on", counts[::2]), ("held out", counts[1::2]), ("all", counts)):
        for mode, total in zip(("default", "--series"), np.sum(half, axis=0), strict=True):
            quiet, false, missed, found, episodes = total
            f1, rate = 2 * found / (2 * found + false + missed), false / (false + quiet)
            lines.append([f"{len(half)} {name}", mode, f"{f1:.3f}", f"{rate:.1%}", episodes])
    print_table("SKAB", ["Runs", "Training", "F1", "False alarms", "False episodes"], lines)


def stream(options):
    from datetime import datetime, timedelta

    from river import anomaly, stats, utils

    rng, count = np.random.default_rng(0), 20_000 if options.quick else 100_000
    events = pl.DataFrame(
        {
            "time": START + rng.exponential(20, count).cumsum(),
            "card": [f"c{each}" for each in rng.integers(CUSTOMERS, size=count)],
            "amount": rng.lognormal(3, 0.5, count),
        }
    ).to_dicts()
    dated = [each | {"time": datetime.fromtimestamp(each["time"])} for each in events]

    def features(kept, event):
        """river's trees want each feature between 0 and 1."""
        now, amount = event["time"], event["amount"]
        if (own := kept.get(event["card"])) is None:
            spans = (stats.Sum, timedelta(hours=6)), (stats.Mean, timedelta(days=7))
            own = kept[event["card"]] = [*(utils.TimeRolling(*each) for each in spans), now]
        own[0].update(1, t=now)
        own[1].update(amount, t=now)
        pause, own[2] = (now - own[2]).total_seconds(), now
        return {"a": amount / 200, "n": own[0].get() / 10, "m": own[1].get() / 60, "p": pause / 2e5}

    trees, kept = anomaly.HalfSpaceTrees(seed=0), {}
    for event in dated[:5_000]:
        trees.learn_one(features(kept, event))

    def river():
        kept = {}
        for event in dated:
            trees.score_one(features(kept, event))

    def follow(scorer):
        add = scorer.Stream().add
        for event in events:
            add(event)

    model, calls = fifc.train(events, derive=HISTORY), {"river, scoring without learning": river}
    with tempfile.TemporaryDirectory() as folder:
        for target in ("cython", "python"):
            model.export(target, folder, name := f"stream_{target}")
            scorer = import_built(Path(folder), name)
            calls[f"fifc, {target}"] = lambda scorer=scorer: follow(scorer)
        best = best_seconds(calls, 3 if options.quick else 5)
    peer = next(iter(best.values()))
    lines = [
        [name, f"{1e6 * each / count:.2f}", f"{peer / each:.1f}x"] for name, each in best.items()
    ]
    print_table(
        "One event with three history columns", ["", "Microseconds", "Against river"], lines
    )


def memory(options):
    recipes = {"windows": ["--by", "card", "--window", "1d"]}
    recipes["history"] = [word for each in HISTORY for word in ("--derive", each)]
    lines = []
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments):
            start, quiet = time.perf_counter(), subprocess.DEVNULL
            child = subprocess.Popen(
                [sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0, arguments
            cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1_024
            return f"{time.perf_counter() - start:.1f}", f"{cpu:.1f}", f"{megabytes:.0f}"

        run("-c", MAKE_EVENTS, "1000000")
        for name, recipe in recipes.items():
            run("-m", "fifc", "train", "events.csv", "--model", name, *recipe)
        for count in (
            (1_000_000, 3_000_000) if options.quick else (1_000_000, 3_000_000, 10_000_000)
        ):
            run("-c", MAKE_EVENTS, str(count))
            for name in recipes:
                figures = run("-m", "fifc", "score", "events.csv", "--model", name)
                lines.append([name, f"{count:,}", *figures])
    header = ["Model", "Events", "Seconds", "CPU seconds", "Peak MB"]
    print_table(
        "`fifc score` on raw events of 2,000 cards", header, sorted(lines, key=lambda x: x[0])
    )


def log(options):
    """A client probes if it asks for a path with wp-login or admin."""
    everything, lines = (options.data / "logs" / "apache_access.log").read_text().splitlines(), []
    with tempfile.TemporaryDirectory() as folder:
        for day in (17, 18, 19, 20):
            own = [line for line in everything if f"[{day}/May" in line]
            (path := Path(folder, "day.log")).write_text("\n".join(own))
            probes = {e.split()[0] for e in own if re.search("wp-login|admin", e.split('"')[1])}
            counts = []
            for seed in range(1 if options.quick else 3):
                rows = fifc.train(path, by="client", seed=seed).annotate(path).top_k(20, by="score")
                counts.append(
                    [rows["client"].is_in(probes).sum(), (rows["bytes_received_mean"] > 1e6).sum()]
                )
            lines.append(
                [f"{day} May", len(probes), *(f"{each:.1f}" for each in np.mean(counts, 0))]
            )
    header = ["Day", "Probing clients", "In the top 20", "Large downloads in the top 20"]
    print_table("The public access log by client, with no labels", header, lines)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (baselines, series, stream, memory, log)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds skab/ and logs/")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--quick", action="store_true", help="fewer seeds and events")
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", fifc.FifcWarning)
    for name in chosen.only:
        parts[name](chosen)
