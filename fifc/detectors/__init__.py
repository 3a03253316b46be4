"""Every detector, by the name that users give it."""

from fifc.detectors.linear.autoencoder import AUTOENCODER
from fifc.detectors.linear.bayes import BAYES
from fifc.detectors.linear.columnwise import GAUSSIAN, MAD, ZSCORE
from fifc.detectors.linear.mahalanobis import MAHALANOBIS
from fifc.detectors.linear.pca import PCA
from fifc.detectors.neighbours.nearest import KNN, LOF
from fifc.detectors.recommenders.expecting import COLLABORATIVE, CONTENT
from fifc.forest.detector import DETECTOR as FOREST
from fifc.scoring.detector import Detector

DETECTORS: dict[str, Detector] = {
    "forest": FOREST,
    "zscore": ZSCORE,
    "mad": MAD,
    "gaussian": GAUSSIAN,
    "mahalanobis": MAHALANOBIS,
    "knn": KNN,
    "lof": LOF,
    "pca": PCA,
    "autoencoder": AUTOENCODER,
    "bayes": BAYES,
    "collaborative": COLLABORATIVE,
    "content": CONTENT,
}
