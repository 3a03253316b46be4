"""The squared error left when a small network rebuilds a row. Unlike PCA, it can follow curves.

It is trained to take noise off rows, so that it moves any row towards the data and cannot get by
with copying its input, however wide its middle layer is.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fifc.arrays import Floats
from fifc.detectors.classic import without_anomalies
from fifc.detectors.inputs import joint
from fifc.detectors.linear.layers import Layer, Layers, softsign
from fifc.detectors.linear.pca import enough_components, principal_axes, rows_to_fit
from fifc.scoring.detector import Detector, Training

Singles = np.ndarray[Any, np.dtype[Any]]  # float32, which is twice as quick to train in

_STEPS = 2_500
_BATCH = 64
_RATE = 0.02
_NOISE = 0.2
_BENT = (True, False, True, False)


def _fit(rows: Floats, training: Training) -> Layers:
    inputs = joint(rows, training.schema, training.options.scale)
    # The network learns best from values near 1, whatever unit the columns share.
    unit = float(np.sqrt(np.mean(inputs.scaled(rows) ** 2))) or 1.0
    inputs = replace(inputs, spread=inputs.spread * unit)
    enough = 600 + 20 * len(inputs)  # the network learns fewer rows partly by heart
    z = rows_to_fit(inputs.scaled(rows), training.options.seed, enough)
    middle = training.options.components or enough_components(z, principal_axes(z)[0]) + 1
    hidden = min(max(32, 2 * middle), 128)
    widths = (len(inputs), hidden, middle, hidden, len(inputs))
    layers = _train(z, widths, np.random.default_rng(training.options.seed))
    return replace(Layers.plain(inputs, "squares", *layers), rebuild=True)


def _train(z: Floats, widths: tuple[int, ...], rng: np.random.Generator) -> list[Layer]:
    """Adam, with a rate that falls to zero. Each layer's bias is the last line of its array."""
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]
    ends = np.cumsum([lines * outputs for lines, outputs in shapes])
    numbers, slope, drift, energy = np.zeros((4, ends[-1]), np.float32)
    layers, slopes = (
        [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        for flat in (numbers, slope)
    )
    for layer in layers:
        layer[:] = rng.normal(size=layer.shape) / np.sqrt(len(layer))
    # Wide layers need shorter steps, and very wide ones get fewer, to bound the time.
    rate = _RATE * min(1.0, (32 / max(widths)) ** 0.5)
    steps = min(_STEPS, max(400, 100_000_000 // len(numbers)))
    rows = z.astype(np.float32)
    for step in range(1, steps + 1):
        clean = rows[rng.integers(len(rows), size=_BATCH)]
        noisy = clean + _NOISE * rng.standard_normal(clean.shape, np.float32)
        _find_slopes(layers, slopes, noisy, clean)
        drift += 0.1 * (slope - drift)
        energy += 0.01 * (slope * slope - energy)
        length = rate * min(step / 100, 1 - step / steps)
        numbers -= length * drift / (np.sqrt(energy) + 1e-8)
    rounded = [layer.astype(float).round(6) for layer in layers]
    return [Layer(each[:-1], each[-1], bent) for each, bent in zip(rounded, _BENT, strict=True)]


def _find_slopes(
    layers: list[Singles], slopes: list[Singles], noisy: Singles, clean: Singles
) -> None:
    """The loss sums the errors' lengths, not their squares, so that odd rows weigh no more."""
    values = [noisy]
    for layer, bent in zip(layers, _BENT, strict=True):
        sums = values[-1] @ layer[:-1] + layer[-1]
        values.append(softsign(sums) if bent else sums)
    error = values[-1] - clean
    error /= np.sqrt((error * error).sum(axis=1, keepdims=True)) + 1e-3
    for index in reversed(range(len(layers))):
        if _BENT[index]:
            error *= (1 - abs(values[index + 1])) ** 2
        slopes[index][:-1], slopes[index][-1] = values[index].T @ error, error.sum(axis=0)
        if index:
            error = error @ layers[index][:-1].T


AUTOENCODER = Detector(without_anomalies(_fit, flatters_its_rows=True))
