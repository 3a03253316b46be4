"""The pair loss: of two rows, the one that should be odder must weigh less by a margin.

loss = sum over pairs of weight * hinge(margin - (y[plainer] - y[odder])) + |parameters|^2 / 2
"""

from dataclasses import dataclass

import numpy as np

from fifc.arrays import Bools, Floats, Ints

# (margin, weight of one label's pairs), with margins in units of the untaught spread.
ANOMALY_UNLABELLED = (3.5, 1.0)
ANOMALY_NORMAL = (2.5, 1.5)
UNLABELLED_NORMAL = (0.2, 0.3)
_PAIRS = 8_192  # of each kind, or more when there are many labels
_FEWEST_PARTNERS = 2


@dataclass(frozen=True)
class Pairs:
    """Row `odder` should weigh at least `margin` less than row `plainer`. Each is (pairs,)."""

    odder: Ints
    plainer: Ints
    margin: Floats
    weight: Floats

    @classmethod
    def draw(cls, anomalous: Bools, unlabelled: int, rng: np.random.Generator) -> "Pairs":
        """Rows are numbered with the labelled ones first, and then the `unlabelled` ones."""
        anomalies, normals = np.flatnonzero(anomalous), np.flatnonzero(~anomalous)
        others = len(anomalous) + np.arange(unlabelled)
        kinds = []
        for odder, plainer, (margin, weight), labels in (
            (anomalies, others, ANOMALY_UNLABELLED, len(anomalies)),
            (anomalies, normals, ANOMALY_NORMAL, len(anomalous)),
            (others, normals, UNLABELLED_NORMAL, len(normals)),
        ):
            every, wanted = len(odder) * len(plainer), max(_PAIRS, _FEWEST_PARTNERS * labels)
            chosen = np.arange(every) if every <= wanted else rng.integers(every, size=wanted)
            first, second = np.divmod(chosen, max(len(plainer), 1))
            ones = np.ones(len(chosen))
            each = weight * labels / max(len(chosen), 1)
            kinds.append((odder[first], plainer[second], margin * ones, each * ones))
        return cls(*map(np.concatenate, zip(*kinds, strict=True)))

    def loss(self, y: Floats) -> tuple[float, Floats]:
        """The loss at path weights `y` (rows,), and its gradient.

        The hinge is rounded off over its first unit, which makes it smooth. Past that it is
        straight, so that a wrong label pulls no harder than a right one.
        """
        shortfall = np.maximum(self.margin - y[self.plainer] + y[self.odder], 0)
        slope = np.minimum(shortfall, 1)
        pull = self.weight * slope
        gradient = np.bincount(self.odder, pull, len(y)) - np.bincount(self.plainer, pull, len(y))
        return float(pull @ (shortfall - slope / 2)), gradient.astype(float)
