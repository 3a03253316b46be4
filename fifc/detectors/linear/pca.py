"""The squared error left when a row is rebuilt from the main directions of the data."""

from dataclasses import replace

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.classic import without_anomalies
from fifc.detectors.inputs import joint, varying
from fifc.detectors.linear.layers import Layer, Layers
from fifc.errors import require
from fifc.scoring.detector import Detector, Training

_EXPLAINED = 0.9
_MOST_COMPONENTS = 100


def are_few(z: Floats) -> bool:
    """Whether a fit would suit these rows so much better than new ones that most new ones alert."""
    return bool(len(z) < max(2 * varying(z) + 1, varying(z) ** 1.5))


def rows_to_fit(z: Floats, seed: int, enough: int = 0) -> Floats:
    """If rows are few, half are held out, so that the cut-off is set on rows that are new."""
    halved = (are_few(z) or len(z) < enough) and len(z) >= 20
    return np.random.default_rng(seed).permutation(z)[::2] if halved else z


def principal_axes(z: Floats) -> tuple[Floats, Floats]:
    """Variances (axes,), largest first, and their directions (columns, axes)."""
    wide = len(z) < z.shape[1]
    squares, vectors = np.linalg.eigh(z @ z.T if wide else z.T @ z)
    squares, vectors = np.maximum(squares[::-1], 0), vectors[:, ::-1]
    real = squares > 1e-13 * squares[0]
    squares, vectors = squares[real], vectors[:, real]
    return squares / (len(z) - 1), z.T @ vectors / np.sqrt(squares) if wide else vectors


def most_components(z: Floats, variances: Floats) -> int:
    """More components would be learned from noise, or leave no error to measure."""
    supported = min(max(len(z) // 10, int(len(z) > 4)), _MOST_COMPONENTS)
    return max(min(supported, len(variances), varying(z) - 1), 0)


def enough_components(z: Floats, variances: Floats) -> int:
    """The fewest components that hold 90% of the variance."""
    needed = int((np.cumsum(variances) < _EXPLAINED * variances.sum()).sum()) + 1
    return min(needed, most_components(z, variances))


def _fit(rows: Floats, training: Training) -> Layers:
    chosen, columns = training.options.components, rows.shape[1]
    require(
        chosen is None or chosen < columns,
        f"{chosen} components would rebuild all {columns} columns with no error; choose fewer",
    )
    inputs = joint(rows, training.schema, training.options.scale)
    z = inputs.scaled(rows)
    z = z if chosen else rows_to_fit(z, training.options.seed)
    variances, axes = principal_axes(z)
    axes = axes[:, : chosen or enough_components(z, variances)]
    if not axes.size:
        return Layers.plain(inputs, "squares")
    scorer = Layers.plain(inputs, "squares", Layer.linear(axes), Layer.linear(axes.T))
    return replace(scorer, rebuild=True)


PCA = Detector(without_anomalies(_fit, flatters_its_rows=True))
