"""How well the untaught default ranks anomalies, and how often it raises a false alarm.

protocol.py gives the sets and the split. "Dirty" trains on the pool, and "clean" on the pool's
normal rows. PR-AUC is measured on the test half, and false alarms on its normal rows. The peers are
scikit-learn's IsolationForest, and the mean distance to 5 neighbours on standardised columns.
"""

import warnings

import harness
import numpy as np
import pandas as pd
from protocol import labelled_sets
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import fifc
from fifc.scoring.metrics import pr_auc
from fifc.table.source import open_table

FEW_ROWS = (500, 100)


def peer_scores(train, test, seed):
    scaler = StandardScaler().fit(train)
    neighbours = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(scaler.transform(train))
    return {
        "scikit-learn": -IsolationForest(random_state=seed).fit(train).score_samples(test),
        "neighbours": neighbours.kneighbors(scaler.transform(test))[0].mean(axis=1),
    }


def false_alarms(model, normal):
    """The shares of these normal rows that trip a guard, and that are alerts, in per cent."""
    program = model._state.program
    parts = open_table(normal, expected=program.schema.inputs).rows(program.schema.inputs)
    matrix = np.concatenate([program.schema.encode(rows) for rows in parts])
    guarded = program.guards.excess(program.schema, matrix) > 0
    return 100 * guarded.mean(), 100 * (program.scores(matrix) > program.threshold).mean()


def measure(data, seed, *, with_peers=True):
    """The figures of one set and seed, by (training, what)."""
    pool, test = data.split(seed)
    clean, truth, figures = pool[~data.anomalous[pool]], data.anomalous[test], {}
    trainings = {"dirty": pool, "clean": clean, **{f"{n} rows": clean[:n] for n in FEW_ROWS}}
    for training, rows in trainings.items():
        model = fifc.train(data.rows(rows), seed=seed)
        rates = false_alarms(model, data.rows(test[~truth]))
        figures[training, "guarded"], figures[training, "alerts"] = rates
        if training in ("dirty", "clean"):
            scores = {"fifc": model.score(data.rows(test))}
            if with_peers:
                scores |= peer_scores(data.one_hot[rows], data.one_hot[test], seed)
            figures |= {(training, name): pr_auc(truth, each) for name, each in scores.items()}
    return figures


def ranking(means):
    """For each training: the three PR-AUCs, the ratio to the forest, and the worst set's loss."""
    for training in ("dirty", "clean"):
        each = means[training]
        ours, forest, neighbours = each[["fifc", "scikit-learn", "neighbours"]].mean()
        gaps = each["fifc"] - each["scikit-learn"]
        figures = (f"{ours:.3f}", f"{forest:.3f}", f"{neighbours:.3f}", f"{ours / forest:.2f}x")
        yield training, *figures, f"{gaps.min():+.2f} ({gaps.idxmin()})"


def alarms(means):
    for training in ("dirty", "clean", *(f"{n} rows" for n in FEW_ROWS)):
        guarded, alerts = means[training, "guarded"], means[training, "alerts"]
        worst = f"{guarded.max():.2f}% ({guarded.idxmax()})"
        yield training, f"{guarded.mean():.2f}%", worst, f"{alerts.mean():.2f}%"


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="1 is the quick mode")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fifc.FifcWarning)
    sets, by_set = labelled_sets(options.data, options.sets), {}
    for data in sets:
        harness.progress(data.name)
        runs = [pd.Series(measure(data, seed)) for seed in range(options.seeds)]
        by_set[data.name] = sum(runs) / len(runs)
    means = pd.DataFrame(by_set).T
    groups = {
        "all": sets,
        "numeric, tuning half": [s for s in sets if not s.has_categories and not s.is_held_out],
        "numeric, held-out half": [s for s in sets if not s.has_categories and s.is_held_out],
        "numeric": [s for s in sets if not s.has_categories],
        "with categories": [s for s in sets if s.has_categories],
    }
    parts = {name: means.loc[[s.name for s in group]] for name, group in groups.items() if group}
    harness.print_table(
        "PR-AUC without labels",
        ["Sets", "Training", "fifc", "scikit-learn", "5 neighbours", "Ratio", "Worst set"],
        ([name, *row] for name, part in parts.items() for row in ranking(part)),
    )
    harness.print_table(
        "False alarms among fresh normal rows",
        ["Sets", "Training", "Trip a guard", "Worst set", "All alerts"],
        ([name, *row] for name, part in parts.items() for row in alarms(part)),
    )
    columns = [
        (t, name) for t in ("dirty", "clean") for name in ("fifc", "scikit-learn", "neighbours")
    ]
    harness.print_table(
        "PR-AUC by set",
        ["Set", *map(", ".join, columns)],
        ([name, *(f"{row[each]:.2f}" for each in columns)] for name, row in means.iterrows()),
    )


if __name__ == "__main__":
    main()
