"""Detectors that judge each column alone: zscore, mad and gaussian."""

from dataclasses import replace

from fifc.arrays import Floats
from fifc.detectors.classic import without_anomalies
from fifc.detectors.inputs import standard, varying
from fifc.detectors.linear import chi_square
from fifc.detectors.linear.layers import Layers
from fifc.scoring.detector import Detector, Training


def _zscore(rows: Floats, training: Training) -> Layers:
    return Layers.plain(standard(rows, training.schema), "largest")


def _mad(rows: Floats, training: Training) -> Layers:
    return Layers.plain(standard(rows, training.schema, robust=True), "largest")


def _gaussian(rows: Floats, training: Training) -> Layers:
    """The sum of z squared is -2 ln(density), less a constant."""
    inputs = standard(rows, training.schema)
    return replace(Layers.plain(inputs, "squares"), freedom=varying(inputs.scaled(rows)))


ZSCORE = Detector(without_anomalies(_zscore, flatters_its_rows=True))
MAD = Detector(without_anomalies(_mad, flatters_its_rows=True))
GAUSSIAN = Detector(
    without_anomalies(_gaussian, flatters_its_rows=True), chi_square=chi_square.threshold
)
