"""Learn value = the dot product of a user's factors and an item's, by variational Bayes.

How strongly each factor is pulled to zero is learned too, so there is nothing to tune.
"""

import numpy as np

from fifc.arrays import Floats, Ints

_ROUNDS = 24
# Until the factors have found their directions, a learned prior would shrink them to zero.
_FREE_ROUNDS = 12


class _Side:
    """The users or the items: each factor's `mean` and `variance`, both (factors, them)."""

    def __init__(self, who: Ints, mean: Floats) -> None:
        self.who, self.mean, self.variance = who, mean, np.zeros_like(mean)
        self.prior = np.full(len(mean), 0.1)

    def sums(self, per_row: Floats) -> Floats:
        return np.bincount(self.who, per_row, self.mean.shape[1]).astype(float, copy=False)

    def update(self, factor: int, other: "_Side", errors: Floats, noise: float) -> float:
        """Refit one factor and correct `errors`. Return the error that its variance adds."""
        partner = other.mean[factor][other.who]
        sure, unsure = self.sums(partner * partner), self.sums(other.variance[factor][other.who])
        variance = 1 / ((sure + unsure) / noise + 1 / self.prior[factor])
        mean = (self.sums(errors * partner) + self.mean[factor] * sure) * variance / noise
        errors -= (mean - self.mean[factor])[self.who] * partner
        self.mean[factor], self.variance[factor] = mean, variance
        return float(variance @ (sure + unsure / 2))

    def learn_priors(self) -> None:
        settled = (1 - self.variance / self.prior[:, None]).sum(axis=1)
        self.prior = (self.mean**2).sum(axis=1) / np.maximum(settled, 1e-9) + 1e-6


def factorise(
    pairs: Ints, values: Floats, users: int, start: Floats, given: bool
) -> tuple[Floats, Floats]:
    """Factors (factors, users) and (factors, items) for standardised `values` at `pairs` (2, rows).

    The first two factors are the user's and the item's offset, each paired with ones. The items'
    others begin as `start` (factors - 2, items), and stay so if they are `given` features.
    """
    ones, zeros = np.ones(start.shape[1]), np.zeros(start.shape[1])
    user = _Side(pairs[0], np.zeros((len(start) + 2, users)))
    item = _Side(pairs[1], np.vstack([ones, zeros, start]))
    user.mean[1] = 1
    # This is what all users think of a given feature. Each user's taste departs from it.
    common = np.zeros(len(user.mean))
    errors, noise = values.copy(), 0.5
    for done in range(_ROUNDS):
        variance = user.update(0, item, errors, noise) + item.update(1, user, errors, noise)
        for factor in range(2, len(common)):
            if given:
                feature = item.mean[factor][item.who]
                step = errors @ feature / (feature @ feature + 1)
                common[factor] += step
                errors -= step * feature
            variance += user.update(factor, item, errors, noise)
            if not given:
                variance += item.update(factor, user, errors, noise)
        noise = (float(errors @ errors) + variance) / len(errors) + 1e-6
        if given or done >= _FREE_ROUNDS:
            user.learn_priors()
            item.learn_priors()
    return user.mean + common[:, None], item.mean
