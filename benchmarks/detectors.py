"""The compiled batch scorer of each classic detector against scikit-learn, on one thread.

Both train on the same half of a set, at most 10,000 rows, and score rows drawn from the other half.
Where scikit-learn has several ways, the fastest counts. Peers are given rows already scaled.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import harness
import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import RobustScaler, StandardScaler
from threadpoolctl import threadpool_limits

import fifc

SETS = ["mammography", "shuttle", "cardio", "spambase", "mnist"]
ROWS, NEIGHBOUR_ROWS = 100_000, 3_000
SEARCHES = ("kd_tree", "ball_tree", "brute")


def largest(scaler, z, baked, anomalous):
    scaler = scaler().fit(z)
    return [lambda rows: abs(scaler.transform(rows)).max(axis=1)]


def gaussian(z, baked, anomalous):
    return [GaussianMixture(covariance_type="diag").fit(z).score_samples]


def mahalanobis(z, baked, anomalous):
    return [EmpiricalCovariance().fit(z).mahalanobis, GaussianMixture().fit(z).score_samples]


def knn(z, baked, anomalous):
    peers = (NearestNeighbors(n_neighbors=baked.count, algorithm=each) for each in SEARCHES)
    return [peer.fit(z).kneighbors for peer in peers]


def lof(z, baked, anomalous):
    peers = (LocalOutlierFactor(baked.count, algorithm=each, novelty=True) for each in SEARCHES)
    return [peer.fit(z).score_samples for peer in peers]


def squared_error(rebuild, rows):
    errors = rebuild(rows)
    errors -= rows
    return np.einsum("rc,rc->r", errors, errors)


def pca(z, baked, anomalous):
    peer = PCA(baked.layers[0].bias.size).fit(z)
    return [partial(squared_error, lambda rows: peer.inverse_transform(peer.transform(rows)))]


def autoencoder(z, baked, anomalous):
    """A network of the same shape. Only its speed counts here, so it is barely trained."""
    widths = [layer.bias.size for layer in baked.layers[:-1]]
    peer = MLPRegressor(hidden_layer_sizes=widths, max_iter=1).fit(z, z)
    return [partial(squared_error, peer.predict)]


def bayes(z, baked, anomalous):
    return [MultinomialNB().fit(z, anomalous).predict_joint_log_proba]


PEERS = {
    "zscore": partial(largest, StandardScaler),
    "mad": partial(largest, RobustScaler),
    "gaussian": gaussian,
    "mahalanobis": mahalanobis,
    "knn": knn,
    "lof": lof,
    "pca": pca,
    "autoencoder": autoencoder,
    "bayes": bayes,
}


def measure(detector, name, matrix, anomalous, folder, path):
    """Nanoseconds a row, for fifc and for scikit-learn."""
    if detector == "bayes":
        matrix = matrix - matrix.min(axis=0)
    train, test = np.array_split(np.random.default_rng(0).permutation(len(matrix)), 2)
    train = train[:10_000]
    labels = anomalous[train] if detector == "bayes" else None
    names = [f"x{column}" for column in range(matrix.shape[1])]
    model = fifc.train(matrix[train], labels, detector=detector, number=names, keep=names)
    model.export("cython", folder / name / detector, "scorer", include_rows=True)
    scorer, baked = (
        harness.import_built(folder / name / detector, "scorer"),
        model._state.program.scorer,
    )

    rows = harness.draw(matrix[test], NEIGHBOUR_ROWS if detector in ("knn", "lof") else ROWS)
    np.testing.assert_allclose(scorer.score_batch(rows[:500]), model.score(rows[:500]), rtol=1e-9)
    scaled = baked.inputs.scaled(rows)
    peers = PEERS[detector](baked.inputs.scaled(matrix[train]), baked, labels)
    calls = {index: partial(peer, scaled) for index, peer in enumerate(peers)}
    times = harness.best_seconds(calls | {"fifc": partial(scorer.score_batch, rows, path=path)}, 3)
    return 1e9 * times.pop("fifc") / len(rows), 1e9 * min(times.values()) / len(rows)


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--detectors", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--path", help="force a vector path, such as avx2")
    parser.set_defaults(sets=SETS)
    options = parser.parse_args()
    sets = harness.load_sets(options)
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Duplicate values")
    lines = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for detector in options.detectors:
            cells = []
            for name, (matrix, anomalous) in sets.items():
                ours, theirs = measure(
                    detector, name, matrix, anomalous, Path(folder), options.path
                )
                cells.append(f"{theirs / ours:.1f}x ({ours:,.0f} ns)")
                harness.progress(f"{detector} on {name}: {cells[-1]}")
            lines.append([f"`{detector}`", *cells])
    names = (f"{name} ({matrix.shape[1]} columns)" for name, (matrix, _) in sets.items())
    title = "Classic detectors: speed against scikit-learn, and time a row"
    harness.print_table(title, ["Detector", *names], lines)


if __name__ == "__main__":
    main()
