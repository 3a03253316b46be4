"""How often `fifc drift` raises a false alarm, and how small a real change it catches.

A source is shuffled and cut in two, so that the new rows are a fresh sample of the training data.
"""

import itertools

import harness
import numpy as np
import pandas as pd

import fifc
from fifc.measure.drift import drift
from fifc.table.source import open_table

TRAINING_ROWS = (30, 300, 3_000)
NEW_ROWS = (1, 30, 1_000, 10_000)
OTHER_DETECTORS = ("zscore", "mad", "gaussian", "mahalanobis", "knn", "lof", "pca", "autoencoder")


def sources(options):
    for name, (matrix, anomalous) in harness.load_sets(options).items():
        yield name, pd.DataFrame(matrix).add_prefix("x").assign(label=anomalous)
    for name, labels in (("nslkdd", ["class", "attack"]), ("thyroid_sick", ["Class"])):
        frame = pd.read_csv(options.data / "tables" / f"{name}.csv", na_values="?")
        yield name, frame.drop(columns=labels)
    random = np.random.default_rng(0)
    yield "1,000 columns", pd.DataFrame(random.normal(size=(4_000, 1_000))).add_prefix("x")
    spread = {"even": random.integers(500, size=13_000), "long tail": random.zipf(1.5, 13_000)}
    yield "many categories", "c" + pd.DataFrame(spread).astype(str)


def is_alarm(model, rows):
    return drift(model._state, open_table(rows))[0].drifted


def false_alarms(frame, detector, seeds, label=None):
    """For each check, whether it raised an alarm."""
    features = [name for name in frame if name != "label"]
    for seed, size in itertools.product(seeds, TRAINING_ROWS):
        if size < len(frame):
            rows = frame.sample(frac=1, random_state=seed)
            model = fifc.train(
                rows[:size][[*features, label] if label else features],
                label,
                detector=detector,
                seed=seed,
                keep=features,
            )
            for count in {min(count, len(frame) - size) for count in NEW_ROWS}:
                yield is_alarm(model, rows[size : size + count])


def caught(shift, count, seeds):
    """The share of alarms when one of 20 normal columns moves by `shift` standard deviations."""
    alarms = []
    for seed in seeds:
        rows = np.random.default_rng(seed).normal(size=(3_000 + count, 20))
        rows[3_000:, 0] += shift
        alarms.append(is_alarm(fifc.train(rows[:3_000]), rows[3_000:]))
    return f"{np.mean(alarms):.0%}"


def main():
    parser = harness.parser(__doc__)
    parser.add_argument(
        "--seeds", type=int, default=10, help="for the untaught forest; others get one"
    )
    options = parser.parse_args()
    seeds, lines = range(options.seeds), []
    for name, frame in sources(options):
        forest = list(false_alarms(frame, "forest", seeds))
        taught = list(false_alarms(frame, "forest", seeds[:2], "label")) if "label" in frame else []
        others = [
            alarm
            for seed, detector in enumerate(OTHER_DETECTORS)
            for alarm in false_alarms(frame, detector, [seed])
        ]
        lines.append(
            (
                name,
                *(
                    f"{sum(each)} of {len(each)}" if each else ""
                    for each in (forest, taught, others)
                ),
            )
        )
        harness.progress(" ".join(lines[-1]))
    header = ("Source", "Forest", "Forest taught every row", "Other detectors")
    harness.print_table("False alarms of drift", header, lines)
    counts = (30, 100, 1_000, 10_000)
    harness.print_table(
        "Drift caught when one column of 20 moves",
        ("Standard deviations", *(f"{count:,} new rows" for count in counts)),
        [(shift, *(caught(shift, n, seeds) for n in counts)) for shift in (0.1, 0.3, 0.5, 1, 2)],
    )


if __name__ == "__main__":
    main()
