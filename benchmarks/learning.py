"""How much each label teaches, beside coniferest's AADForest and PineForest, and ExtraTrees.

For each data set and seed: shuffle; keep at most 10,000 normal rows, and at most 3% as many
anomalies; deal each class in turn into a pool and a test half. Train on the pool with no labels.
In each round the five highest-scoring unlabelled pool rows get their labels. Found is the anomalies
among the first 100 labels, over min(100, anomalies in the pool). PR-AUC is measured on the test
half. Figures are means over sets and seeds.
"""

import time
import tracemalloc
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from unittest import mock

import harness
import numpy as np
from coniferest.aadforest import AADForest
from coniferest.pineforest import PineForest
from sklearn.ensemble import ExtraTreesClassifier

import fifc
from fifc.forest.learning import fitting, teach
from fifc.scoring.metrics import pr_auc

ROUND = 5
CHECKED_AT = (5, 20, 50, 100, 200)
# The constant that switches each ingredient off when it is 0.
INGREDIENTS = {
    "the network": (fitting, "NETWORK_SCALE"),
    "the per-node correction": (fitting, "CORRECTION_SCALE"),
    "the guided trees": (teach, "GUIDED_SHARE"),
    "the density prior": (teach, "DENSITY_SHARE"),
}


@dataclass(frozen=True)
class Split:
    pool: np.ndarray
    truth: np.ndarray
    test: np.ndarray
    test_truth: np.ndarray
    seed: int


def split(matrix, anomalous, seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(matrix))
    normals = order[~anomalous[order]][:10_000]
    anomalies = order[anomalous[order]][: int(0.03 * len(normals))]
    pool, test = (rng.permutation(np.r_[normals[half::2], anomalies[half::2]]) for half in (0, 1))
    return Split(matrix[pool], anomalous[pool], matrix[test], anomalous[test], seed)


class Fifc:
    def __init__(self, pool, seed, **options):
        self.pool, self.model = pool, fifc.train(pool, seed=seed, **options)

    def learn(self, asked, answers):
        self.model.teach(self.pool[asked[-ROUND:]], answers[-ROUND:])

    def score(self, rows):
        return self.model.score(rows)


class Coniferest:
    def __init__(self, kind, pool, seed):
        self.pool, self.forest = pool, kind(n_jobs=1, random_seed=seed).fit(pool)

    def learn(self, asked, answers):
        self.forest.fit_known(self.pool, self.pool[asked], np.where(answers, -1, 1))

    def score(self, rows):
        return -self.forest.score_samples(rows)


class ExtraTrees:
    """Fitted to the labels and 256 unlabelled rows as normal; a plain forest until an anomaly."""

    def __init__(self, pool, seed):
        self.pool, self.seed, self.score = pool, seed, fifc.train(pool, seed=seed).score

    def learn(self, asked, answers):
        if answers.any():
            others = np.setdiff1d(np.arange(len(self.pool)), asked)
            others = np.random.default_rng(self.seed).permutation(others)[:256]
            trees = ExtraTreesClassifier(random_state=self.seed)
            trees.fit(self.pool[np.r_[asked, others]], np.r_[answers, np.zeros(len(others), bool)])
            self.score = lambda rows: trees.predict_proba(rows)[:, 1]


PEERS = {
    "AADForest": partial(Coniferest, AADForest),
    "PineForest": partial(Coniferest, PineForest),
    "ExtraTrees": ExtraTrees,
}
LEARNERS = {"fifc": Fifc, "fifc, network alone": partial(Fifc, learner="network"), **PEERS}


def review(make, data, labels, wrong):
    """One analyst's session. Returns the figures: PR-AUC by number of labels, and a few more."""
    answers = data.truth ^ (np.random.default_rng([1, data.seed]).random(len(data.truth)) < wrong)
    learner, asked, times = make(data.pool, data.seed), np.empty(0, int), []
    figures = {0: pr_auc(data.test_truth, learner.score(data.test))}
    for count in range(ROUND, labels + 1, ROUND):
        order = np.argsort(-learner.score(data.pool), kind="stable")
        asked = np.r_[asked, order[~np.isin(order, asked)][:ROUND]]
        times.append(harness.seconds(partial(learner.learn, asked, answers[asked])))
        if count in CHECKED_AT:
            figures[count] = pr_auc(data.test_truth, learner.score(data.test))
    figures["found"] = data.truth[asked[:100]].sum() / min(100, data.truth.sum())
    figures["ms"] = 1_000 * np.mean(times[: 100 // ROUND])
    if isinstance(learner, Fifc):
        figures["heeded"] = 1 - len(learner.model.unheeded()) / len(learner.model.labels)
        figures |= carried(learner.model, data)
    return figures


def carried(model, data):
    """PR-AUC of the evaluator, untuned, on the forest that it knows and on one of new rows."""
    regrown = model.retrain(data.test, tune=False, seed=data.seed + 100)
    return {
        "at home": pr_auc(data.test_truth, model.retrain(data.pool, tune=False).score(data.test)),
        "carried": pr_auc(data.test_truth, regrown.score(data.test)),
    }


class Study:
    def __init__(self, options):
        self.sets, self.seeds = harness.load_sets(options), options.seeds
        self.run = cache(self._run)

    def _run(self, name, wrong=0.0, without=None):
        """Each figure as an array over the sets, averaged over the seeds."""
        harness.progress(f"{name}, {wrong:.0%} wrong, without {without or 'nothing'}")
        labels = 200 if name == "AADForest" and not wrong else 100
        with mock.patch.object(*INGREDIENTS[without], 0.0) if without else nullcontext():
            runs = [
                [review(LEARNERS[name], split(*data, seed), labels, wrong) for seed in self.seeds]
                for data in self.sets.values()
            ]
        return {key: np.mean([[r[key] for r in each] for each in runs], 1) for key in runs[0][0]}


def means(figures, *keys):
    return [f"{figures[key].mean():.3f}" if key in figures else "" for key in keys]


def targets(study):
    ours, peer = study.run("fifc"), study.run("AADForest")
    harm = np.min([ours[count] - ours[0] for count in (5, 20, 100)], axis=0)
    harmed = list(study.sets)[harm.argmin()]
    rows = [
        ["PR-AUC after 100 labels", *means(ours, 100), f"{peer[200].mean():.3f}, AADForest's 200"],
        ["PR-AUC after 50 labels", *means(ours, 50), f"{peer[100].mean():.3f}, AADForest's 100"],
        ["Found", *means(ours, "found"), f"0.70; AADForest has {peer['found'].mean():.3f}"],
        ["Worst change from the plain forest", f"{harm.min():+.3f} ({harmed})", "-0.05 or better"],
        ["Labels that get their verdict", f"{ours['heeded'].mean():.1%}", "99%"],
        ["A round, against AADForest's", f"{ours['ms'].mean() / peer['ms'].mean():.1f}x", "5x"],
    ]
    harness.print_table("Learning from labels", ["What", "fifc", "Target"], rows)
    columns = [ours[0], ours[5], ours[20], ours[50], ours[100], peer[100], peer[200]]
    harness.print_table(
        "PR-AUC by data set and number of labels",
        ["Set", "0", "5", "20", "50", "100", "AADForest, 100", "AADForest, 200"],
        [[name, *(f"{each[i]:.3f}" for each in columns)] for i, name in enumerate(study.sets)],
    )


def peers(study):
    rows = [
        [name, *means(run := study.run(name), "found", 0, 20, 50, 100), f"{run['ms'].mean():.0f}"]
        for name in ("fifc", *PEERS)
    ]
    header = ["Learner", "Found", "PR-AUC, 0 labels", "20", "50", "100", "ms a round"]
    harness.print_table("Beside the peers", header, rows)


def wrong_labels(study):
    rows = [[name, *means(study.run(name, 0.1), "found", 100)] for name in ("fifc", *PEERS)]
    title = "One label in ten wrong (target: ahead of every peer)"
    harness.print_table(title, ["Learner", "Found", "PR-AUC"], rows)


def network(study):
    rows = []
    for name in ("fifc, network alone", "fifc"):
        run = study.run(name)
        kept = (run["carried"] - run[0]).mean() / (run["at home"] - run[0]).mean()
        rows.append([name, *means(run, "found", 0, 100, "at home", "carried"), f"{kept:.0%}"])
    harness.print_table(
        "The evaluator (targets: 0.58 alone; 85% of its gain kept on a regrown forest)",
        ["Learner", "Found", "PR-AUC, 0 labels", "100", "Evaluator", "Carried", "Gain kept"],
        rows,
    )


def ingredients(study):
    rows = [["everything", *means(study.run("fifc"), "found", 50, 100)]] + [
        [f"without {name}", *means(study.run("fifc", without=name), "found", 50, 100)]
        for name in INGREDIENTS
    ]
    harness.print_table("Ingredients", ["Learner", "Found", "PR-AUC, 50 labels", "100"], rows)


def many_labels(_study):
    """Synthetic rows of 20 columns, anomalous where two of them are high together."""
    rows = []
    for count in (1_000, 10_000, 100_000):
        matrix = np.random.default_rng(0).normal(size=(count + 20_000, 20))
        anomalous = matrix[:, :2].min(axis=1) > 1
        model = fifc.train(matrix[:10_000])
        tracemalloc.start()
        start = time.perf_counter()
        model.teach(matrix[20_000:], anomalous[20_000:])
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        quality = pr_auc(anomalous[10_000:20_000], model.score(matrix[10_000:20_000]))
        rows.append([f"{count:,}", f"{seconds:.2f}", f"{peak / 1e6:.0f}", f"{quality:.3f}"])
    title = "Many labels (target: time and memory at most linear)"
    harness.print_table(title, ["Labels", "Seconds", "Peak MB", "PR-AUC"], rows)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (targets, peers, wrong_labels, network, ingredients, many_labels)
}

if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    study = Study(options)
    for name in options.parts:
        PARTS[name](study)
