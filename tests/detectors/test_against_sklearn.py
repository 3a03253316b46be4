import numpy as np
import pytest

import fifc
from fifc.detectors.linear import chi_square
from fifc.scoring.cutoff import Rule

pytest.importorskip("sklearn")
from scipy.stats import chi2
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import RobustScaler, StandardScaler

rng = np.random.default_rng(0)
UNITS = np.array([1, 100, 0.01, 1e4, 3])
TRAIN, FRESH = np.split((rng.normal(size=(900, 5)) @ rng.normal(size=(5, 5)) + 7) * UNITS, [700])
SCALER = StandardScaler().fit(TRAIN)
Z_TRAIN, Z_FRESH = SCALER.transform(TRAIN), SCALER.transform(FRESH)


def scores(rows=FRESH, **options):
    return fifc.train(TRAIN, **options).score(rows)


def test_zscore():
    assert scores(detector="zscore") == pytest.approx(abs(Z_FRESH).max(axis=1))


def test_mad():
    gaps = RobustScaler(with_scaling=False).fit(TRAIN).transform
    z = gaps(FRESH) / (1.4826 * np.median(abs(gaps(TRAIN)), axis=0))
    assert scores(detector="mad") == pytest.approx(abs(z).max(axis=1))


def test_gaussian_is_the_log_density_less_a_constant():
    peer = GaussianMixture(covariance_type="diag", reg_covar=0).fit(TRAIN)
    drop = peer.score_samples(peer.means_) - peer.score_samples(FRESH)
    assert scores(detector="gaussian") == pytest.approx(2 * drop)


def test_mahalanobis_with_the_unbiased_covariance():
    squares = EmpiricalCovariance().fit(Z_TRAIN).mahalanobis(Z_FRESH)
    assert scores(detector="mahalanobis") == pytest.approx(np.sqrt(squares * 699 / 700))


@pytest.mark.parametrize("count", [1, 10, 80])
def test_knn(count):
    peer = NearestNeighbors(n_neighbors=count).fit(Z_TRAIN)
    model = fifc.train(TRAIN, detector="knn", neighbours=count)
    assert model.score(FRESH) == pytest.approx(peer.kneighbors(Z_FRESH)[0][:, -1])
    assert model.score(TRAIN) == pytest.approx(peer.kneighbors()[0][:, -1])


@pytest.mark.parametrize("count", [2, 20])
def test_lof(count):
    peer = LocalOutlierFactor(count, novelty=True).fit(Z_TRAIN)
    model = fifc.train(TRAIN, detector="lof", neighbours=count)
    assert model.score(FRESH) == pytest.approx(-peer.score_samples(Z_FRESH))
    assert model.score(TRAIN) == pytest.approx(-peer.negative_outlier_factor_)


@pytest.mark.parametrize(
    ("scale", "train", "fresh"), [("auto", Z_TRAIN, Z_FRESH), ("none", TRAIN, FRESH)]
)
def test_pca(scale, train, fresh):
    peer = PCA(2, svd_solver="full").fit(train)
    errors = ((fresh - peer.inverse_transform(peer.transform(fresh))) ** 2).sum(axis=1)
    assert scores(detector="pca", components=2, scale=scale) == pytest.approx(errors)


def log_ratio(peer, counts):
    return counts @ (peer.feature_log_prob_[1] - peer.feature_log_prob_[0])


def test_bayes_on_counts_and_its_rule():
    rng = np.random.default_rng(1)
    anomalous = rng.random(600) < 0.2
    counts = rng.poisson(np.where(anomalous[:, None], [2, 5, 3, 6], [4, 5, 2, 4]))
    peer = MultinomialNB().fit(counts, anomalous)
    model = fifc.train(counts, anomalous, detector="bayes")
    model.set_rule(Rule("bayes"))
    assert model.score(counts) == pytest.approx(log_ratio(peer, counts))
    assert (model.is_anomaly(counts) == peer.predict(counts)).all()


def test_bayes_on_text():
    rng = np.random.default_rng(2)
    anomalous = rng.random(300) < 0.3
    texts = [
        ", ".join(f"Wörd{number}" for number in rng.geometric(0.02, 6) + 20 * each) + " a!"
        for each in anomalous
    ]
    counts = CountVectorizer(min_df=3).fit_transform(texts)
    model = fifc.train({"message": texts}, anomalous, detector="bayes", text="message")
    expected = log_ratio(MultinomialNB().fit(counts, anomalous), counts)
    assert model.score({"message": texts}) == pytest.approx(expected)


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 101, 5_000])
@pytest.mark.parametrize("level", [0.05, 0.5, 0.99, 0.999999])
def test_chi_square_quantile(level, freedom):
    assert chi_square.quantile(level, freedom) == pytest.approx(chi2.ppf(level, freedom))
