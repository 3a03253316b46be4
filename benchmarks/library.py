"""The library with no compiler: training beside scikit-learn, threads, and `model.score`."""

import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import harness
import numpy as np
import peers
from sklearn.ensemble import IsolationForest

import fifc
from fifc.forest.grow import grow

SHAPES = [
    *product((2_000, 10_000, 100_000, 1_000_000), (5, 20, 100)),
    (10_000, 500),
    (2_000, 5_000),
]


def training():
    for size, width in SHAPES:
        harness.progress(f"training on {size:,} x {width:,}")
        matrix = np.random.default_rng(0).normal(size=(size, width))
        forest = IsolationForest(random_state=0)
        calls = {"ours": partial(fifc.train, matrix), "theirs": partial(forest.fit, matrix)}
        ours, theirs = harness.best_seconds(calls, runs=2 if size > 100_000 else 5).values()
        times = f"{1e3 * ours:,.0f}", f"{1e3 * theirs:,.0f}"
        yield f"{size:,} x {width:,}", *times, f"{theirs / ours:.1f}x"


def threads():
    matrix = np.random.default_rng(0).normal(size=(20_000, 20))
    train = partial(fifc.train, matrix, trees=1_000, sample_size=4_096)
    same = train(jobs=1)._state.origin.model_id == train(jobs=2)._state.origin.model_id
    steps = {
        "Growing the trees": partial(grow, matrix, 1_000, 4_096, None, 0),
        "All of `fifc.train`": train,
    }
    for name, step in steps.items():
        calls = {"one": partial(step, jobs=1), "two": partial(step, jobs=2)}
        one, two = harness.best_seconds(calls, runs=3).values()
        yield name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x", "yes" if same else "NO"


def scoring(sets):
    ratios = []
    for name, (matrix, _) in sets.items():
        harness.progress(f"scoring {name}")
        rows = harness.draw(matrix)
        with tempfile.TemporaryDirectory() as folder:
            others = peers.all_peers(matrix, Path(folder))
            calls = [partial(fifc.train(matrix).score, rows)]
            calls += [partial(peer.score, rows.astype(peer.dtype)) for peer in others]
            ours, *theirs = harness.best_seconds(dict(enumerate(calls)), runs=3).values()
        best, peer = min(theirs), others[np.argmin(theirs)]
        ratios.append(best / ours)
        times = (f"{1e9 * each / len(rows):,.0f}" for each in (ours, best))
        yield name, matrix.shape[1], *times, peer.name, f"{ratios[-1]:.1f}x"
    yield "geometric mean", "", "", "", "", f"{geometric_mean(ratios):.1f}x"


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="only the table of training times")
    options = parser.parse_args()
    harness.print_table(
        "`fifc.train` on an array, beside scikit-learn's default fit, which scores no row",
        ("Rows x columns", "fifc, ms", "scikit-learn, ms", "Ratio"),
        training(),
    )
    if options.quick:
        return
    harness.print_table(
        "1,000 trees of 4,096 rows",
        ("Step", "One thread, s", "Two, s", "Ratio", "Same model"),
        threads(),
    )
    harness.print_table(
        "`model.score` with no compiler, 100,000 rows",
        ("Set", "Columns", "fifc, ns a row", "Fastest peer", "Which", "Ratio"),
        scoring(harness.load_sets(options)),
    )


if __name__ == "__main__":
    main()
