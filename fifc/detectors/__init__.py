"""Every detector and every baked form, by the names that users and model files give them."""

from fifc.detectors.autoencoder import AUTOENCODER
from fifc.detectors.bayes import BAYES
from fifc.detectors.columnwise import GAUSSIAN, MAD, ZSCORE
from fifc.detectors.expecting import COLLABORATIVE, CONTENT
from fifc.detectors.layers import Layers
from fifc.detectors.mahalanobis import MAHALANOBIS
from fifc.detectors.nearest import KNN, LOF
from fifc.detectors.neighbours import Neighbours
from fifc.detectors.pca import PCA
from fifc.detectors.ratings import Ratings
from fifc.forest.baked import Forest
from fifc.forest.detector import DETECTOR as FOREST
from fifc.program import Form
from fifc.training import Detector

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
FORMS: dict[str, type[Form]] = {
    "forest": Forest,
    "layers": Layers,
    "neighbours": Neighbours,
    "ratings": Ratings,
}
