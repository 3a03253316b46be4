"""Distance from the mean, in the spread that the rows have in that direction."""

from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.classic import without_anomalies
from fifc.detectors.inputs import LEAST_VARIANCE, Inputs, covariance, joint, varying
from fifc.detectors.linear import chi_square
from fifc.detectors.linear.layers import Layer, Layers
from fifc.detectors.linear.pca import are_few, most_components, principal_axes, rows_to_fit
from fifc.scoring.detector import Detector, Training

_MOST_FULL_COLUMNS = 1_000


def _fit(rows: Floats, training: Training) -> Layers:
    inputs = joint(rows, training.schema)
    z = inputs.scaled(rows)
    if len(inputs) > _MOST_FULL_COLUMNS or are_few(z):
        return _pooled(inputs, rows_to_fit(z, training.options.seed))
    variances, axes = np.linalg.eigh(covariance(z, np.isnan(rows)))
    # Of all whitening maps, the symmetric one keeps each output closest to its own column.
    whiten = axes / np.sqrt(np.maximum(variances, LEAST_VARIANCE)) @ axes.T
    scorer = Layers.plain(inputs, "length", Layer.linear(whiten))
    return replace(scorer, freedom=int((variances > LEAST_VARIANCE).sum()))


def _pooled(inputs: Inputs, z: Floats) -> Layers:
    """With too few rows for a full covariance, the minor directions share one variance."""
    variances, axes = principal_axes(z)
    kept = most_components(z, variances)
    rest = max(variances[kept:].sum() / max(varying(z) - kept, 1), LEAST_VARIANCE)
    shrink = 1 - np.sqrt(rest / np.maximum(variances[:kept], rest))
    axes = axes[:, :kept]
    layers = (Layer.linear(axes), Layer.linear((axes * shrink).T)) if kept else ()
    gain = np.full(len(inputs), rest**-0.5)
    return Layers(inputs, "length", gain, layers, rebuild=bool(kept), freedom=varying(z))


MAHALANOBIS = Detector(
    without_anomalies(_fit, flatters_its_rows=True), chi_square=chi_square.threshold
)
