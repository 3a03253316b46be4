"""How much each label teaches, beside coniferest's AADForest and PineForest, and ExtraTrees.

protocol.py splits each set into a pool and a test half. Train on the pool with no labels.
In each round five pool rows get their labels: those of `model.suggest`, and for a peer its five
highest-scoring unlabelled rows. Found is the anomalies among the first 100 labels, over
min(100, anomalies in the pool). PR-AUC is measured on the test half. Peers get categories one-hot.
"""

import copy
import json
import os
import re
import tempfile
import time
import tracemalloc
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from unittest import mock

import harness
import numpy as np
from coniferest.aadforest import AADForest
from coniferest.pineforest import PineForest
from protocol import labelled_sets
from sklearn.ensemble import ExtraTreesClassifier

import fifc
from fifc.cli import main
from fifc.forest.learning import fitting, network, teach
from fifc.model.shared import SharedModel
from fifc.options import Reading
from fifc.review.loop import Review
from fifc.scoring.metrics import pr_auc

ROUND = 5
CHECKED_AT = (20, 35, 50, 75, 100, 200)
# The constant that switches each ingredient off when it is 0.
INGREDIENTS = {
    "the network": (network, "STEPS"),
    "training the hidden layer": (network, "HIDDEN_SCALE"),
    "the per-node correction": (fitting, "CORRECTION_SCALE"),
    "the guided trees": (teach, "GUIDED_VOTE"),
}


@dataclass(frozen=True)
class Split:
    pool: object
    truth: np.ndarray
    test: object
    test_truth: np.ndarray
    seed: int


def take(rows, positions):
    return rows.take(positions, axis=0)


class Fifc:
    def __init__(self, pool, seed, **options):
        self.pool, self.model = pool, fifc.train(pool, seed=seed, **options)
        self.score = self.model.score

    def ask(self, _asked):
        return self.model.suggest(self.pool, ROUND)

    def learn(self, asked, answers, new):
        self.model.teach(take(self.pool, asked[-new:]), answers[-new:])


class ByScore:
    def ask(self, asked):
        order = np.argsort(-self.score(self.pool), kind="stable")
        return order[~np.isin(order, asked)][:ROUND]


class FifcByScore(ByScore, Fifc):
    pass


class Coniferest(ByScore):
    def __init__(self, kind, pool, seed):
        self.pool, self.forest = pool, kind(n_jobs=1, random_seed=seed).fit(pool)

    def learn(self, asked, answers, _new):
        self.forest.fit_known(self.pool, self.pool[asked], np.where(answers, -1, 1))

    def score(self, rows):
        return -self.forest.score_samples(rows)


class ExtraTrees(ByScore):
    """Fitted to the labels and 256 unlabelled rows as normal; a plain forest until an anomaly."""

    def __init__(self, pool, seed):
        self.pool, self.seed, self.score = pool, seed, Coniferest(PineForest, pool, seed).score

    def learn(self, asked, answers, _new):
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
LEARNERS = {
    "fifc": Fifc,
    "fifc, asking about its highest scores": FifcByScore,
    "fifc, network alone": partial(Fifc, learner="network"),
    **PEERS,
}


def session(make, data, labels, wrong):
    """One analyst's answers. Returns PR-AUC by the number of labels, and a few more figures."""
    answers = data.truth ^ (np.random.default_rng([1, data.seed]).random(len(data.truth)) < wrong)
    learner, asked, times = make(data.pool, data.seed), np.empty(0, int), []
    figures = {"0": pr_auc(data.test_truth, learner.score(data.test))}
    for count in range(ROUND, labels + 1, ROUND):
        start = time.process_time()
        if len(new := learner.ask(asked)):
            asked = np.r_[asked, new]
            learner.learn(asked, answers[asked], len(new))
        times.append(time.process_time() - start)
        if count in CHECKED_AT:
            figures[str(count)] = pr_auc(data.test_truth, learner.score(data.test))
    figures["found"] = data.truth[asked[:100]].sum() / min(100, data.truth.sum())
    figures["ms"] = 1_000 * np.mean(times[: 100 // ROUND])
    if isinstance(learner, Fifc):
        model = learner.model
        figures["heeded"] = 1 - len(model.unheeded()) / len(model.labels)
        figures["asked"] = asked.tolist()
    return figures


class Study:
    def __init__(self, options):
        self.options = options
        self.sets = {each.name: each for each in labelled_sets(options.data, options.sets)}
        numeric = [each for each in self.sets.values() if not each.has_categories]
        groups = {
            "Numeric, tuning half": [each for each in numeric if not each.is_held_out],
            "Numeric, held-out half": [each for each in numeric if each.is_held_out],
            "Numeric, all": numeric,
            "With categories": [each for each in self.sets.values() if each.has_categories],
        }
        self.groups = {title: [e.name for e in sets] for title, sets in groups.items() if sets}
        lines = options.cache.read_text().splitlines() if options.cache.exists() else []
        self._results = {each.pop("key"): each for each in map(json.loads, lines)}

    def split(self, name, seed, *, one_hot=False):
        data = self.sets[name]
        rows, (pool, test) = data.one_hot.__getitem__ if one_hot else data.rows, data.split(seed)
        return Split(rows(pool), data.anomalous[pool], rows(test), data.anomalous[test], seed)

    def result(self, learner, name, seed, wrong=0.0):
        """Only the peers' results go to the cache file, since only they stay the same."""
        if (key := f"{learner} {name} {seed} {wrong}") not in self._results:
            harness.progress(key)
            labels = 200 if learner == "AADForest" and not wrong else 100
            data = self.split(name, seed, one_hot=learner in PEERS)
            self._results[key] = session(LEARNERS[learner], data, labels, wrong)
            if learner in PEERS:
                with self.options.cache.open("a") as file:
                    print(json.dumps({"key": key, **self._results[key]}), file=file)
        return self._results[key]

    def mean(self, learner, names, figure, wrong=0.0):
        runs = [(name, seed) for name in names for seed in self.options.seeds]
        return np.mean([self.result(learner, *run, wrong)[str(figure)] for run in runs])


def targets(study):
    rows = []
    for title, names in study.groups.items():
        ours, peer = (partial(study.mean, learner, names) for learner in ("fifc", "AADForest"))
        harm, harmed = min(
            (study.mean("fifc", [name], count) - study.mean("fifc", [name], 0), name)
            for name in names
            for count in CHECKED_AT[:-1]
        )
        rows.append(
            [
                title,
                f"{ours(50):.3f} ({peer(200):.3f})",
                f"{ours(20):.3f} ({peer(50):.3f}; {peer(100):.3f})",
                f"{ours('found'):.3f}, {ours('found') / peer('found'):.2f}x",
                f"{harm:+.3f} ({harmed})",
                f"{ours('heeded'):.1%}",
                f"{ours('ms'):.0f} ({peer('ms'):.0f})",
            ]
        )
    header = [
        "Sets",
        "PR-AUC, 50 labels (AADForest's 200)",
        "20 labels (its 50; its 100)",
        "Found",
        "Worst change from untaught",
        "Labels that get their verdict",
        "ms a round (its)",
    ]
    harness.print_table("Learning from labels", header, rows)
    columns = [
        *(("fifc", figure) for figure in (0, 20, 50, 100, "found")),
        *(("AADForest", figure) for figure in (50, 200, "found")),
    ]
    rows = [
        [name, *(f"{study.mean(learner, [name], figure):.3f}" for learner, figure in columns)]
        for name in study.sets
    ]
    header = ["Set", *(f"{learner}, {figure}" for learner, figure in columns)]
    harness.print_table("PR-AUC by the number of labels, and found", header, rows)


def _compare(study, title, learners, wrong=0.0):
    rows = [
        [group, learner]
        + [f"{study.mean(learner, names, each, wrong):.3f}" for each in ("found", 20, 50, 100)]
        for group, names in study.groups.items()
        for learner in learners
    ]
    harness.print_table(title, ["Sets", "Learner", "Found", "PR-AUC, 20 labels", "50", "100"], rows)


def peers(study):
    _compare(study, "Beside the peers", ["fifc", "fifc, asking about its highest scores", *PEERS])


def wrong_labels(study):
    _compare(study, "One label in ten wrong", ["fifc", *PEERS], 0.1)


def ingredients(study):
    """Each variant learns from the rows that the whole learner asked about."""

    @cache
    def untaught(name, seed, **options):
        return fifc.train(study.split(name, seed).pool, seed=seed, **options)

    @cache
    def quality(variant, name, seed, count):
        data, asked = study.split(name, seed), study.result("fifc", name, seed)["asked"][:count]
        options = {"learner": "network"} if "network alone" in variant else {}
        switch = INGREDIENTS.get(variant.removeprefix("without "))
        with mock.patch.object(*switch, 0) if switch else nullcontext():
            model = copy.deepcopy(untaught(name, seed, **options))
            model.teach(take(data.pool, asked), data.truth[asked])
        if "regrown" in variant:
            model = model.retrain(data.test, tune=False, seed=seed + 100)
        return pr_auc(data.test_truth, model.score(data.test))

    variants = ["everything", *(f"without {name}" for name in INGREDIENTS), "the network alone"]
    variants.append("the network alone, untuned on a regrown forest")
    runs = {
        group: [(name, seed) for name in names for seed in study.options.seeds]
        for group, names in study.groups.items()
    }
    rows = [
        [group, variant]
        + [f"{np.mean([quality(variant, *run, n) for run in each]):.3f}" for n in (20, 50)]
        for group, each in runs.items()
        for variant in variants
    ]
    harness.print_table("Ingredients", ["Sets", "Learner", "PR-AUC, 20 labels", "50"], rows)


def _review(path, data, **options):
    fifc.train(data, **options).save(path, fresh=True)
    shared = SharedModel(path)
    return Review(shared, shared.state.open_rows(data, Reading()))


def _probes_found(review, probing):
    """After each answer. A group is labelled whole only if it is all of one kind."""
    found = []
    while len(found) < 40 and review.found < len(probing):
        question = review.ask()
        truth = [client in probing for client in question.rows.values("client")]
        review.answer(question, truth[0], whole_group=len(set(truth)) == 1)
        found.append(review.found)
    return found


def log_day(study):
    lines = (study.options.data / "logs/apache_access.log").read_text().splitlines(keepends=True)
    day = [line for line in lines if "[18/May/" in line]
    probing = {line.split()[0] for line in day if re.search("wp-login|admin", line.split()[6])}
    rows = []
    with tempfile.TemporaryDirectory() as name:
        log, table, model = (Path(name, each) for each in ("day.log", "day.csv", "model.fifc"))
        log.write_text("".join(day))
        main(["features", str(log), "--by", "client", "-o", str(table)], standalone_mode=False)
        routes = {"train --by": (log, {"by": "client"}), "features, then train": (table, {})}
        for route, (data, options) in routes.items():
            for seed in study.options.seeds:
                found = _probes_found(_review(model, data, seed=seed, **options), probing)
                first, last = np.searchsorted(found, [1, len(probing)]) + 1
                rows.append([route, seed, first, last if last <= len(found) else "over 40"])
    header = ["Route", "Seed", "First probe", f"All {len(probing)}"]
    harness.print_table("Answers on one day of a web log, by client", header, rows)


def answer_time(_study):
    """From an answer to the next question, on a million rows of 20 columns."""
    matrix = np.random.default_rng(0).normal(size=(1_000_000, 20))
    anomalous, times = matrix[:, :2].min(axis=1) > 2, []
    with tempfile.TemporaryDirectory() as name:
        review = _review(Path(name, "model.fifc"), matrix)
        question = review.ask()
        for _ in range(100):
            start = time.perf_counter()
            review.answer(question, bool(anomalous[question.position]), whole_group=True)
            question = review.ask()
            _ = question.explanation, question.condition
            times.append(time.perf_counter() - start)
    rows = [[f"{each:.2f}" for each in (times[0], np.median(times), max(times))]]
    title = "Seconds for an answer on a million rows"
    harness.print_table(title, ["First", "Median of 100", "Slowest"], rows)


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
    title = "Many labels"
    harness.print_table(title, ["Labels", "Seconds", "Peak MB", "PR-AUC"], rows)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (targets, peers, wrong_labels, ingredients, log_day, answer_time, many_labels)
}

if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cache", type=Path, default=Path(os.devnull), help="keeps peers' results")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fifc.FifcWarning)
    study = Study(options)
    for name in options.parts:
        PARTS[name](study)
