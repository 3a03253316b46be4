"""collaborative and content: how far a user's value for an item is from the one expected."""

from dataclasses import replace

import numpy as np

from fifc import limits
from fifc.arrays import Floats, Ints
from fifc.detectors.classic import without_anomalies
from fifc.detectors.inputs import standard
from fifc.detectors.recommenders.catalogue import with_catalogue
from fifc.detectors.recommenders.factors import factorise
from fifc.detectors.recommenders.ratings import Party, Ratings, find
from fifc.detectors.recommenders.roles import roles
from fifc.errors import require
from fifc.scoring.detector import Detector, Training
from fifc.table.unicode import normalise

_FACTORS = 20
_FOLDS = 5


def _collaborative(rows: Floats, training: Training) -> Ratings:
    item = training.schema.columns[roles(training)[1]]
    factors = training.options.components or _FACTORS
    require(factors <= limits.FACTORS, f"{factors} factors are past the limit of {limits.FACTORS}")
    rng = np.random.default_rng(training.options.seed)
    return _fit(rows, training, rng.normal(0, 0.1, (factors, len(item.codes))), given=False)


def _content(rows: Floats, training: Training) -> Ratings:
    item, catalogue = training.schema.columns[roles(training)[1]], training.catalogue
    line_of = {normalise(name): line for line, name in enumerate(catalogue.items)}
    lines = [
        line_of.get(normalise(item.categories[each]), -1) for each in np.argsort(item.codes[:-1])
    ]
    # Features are centred, so an item that is not described is an average one.
    described = np.vstack([catalogue.features, np.zeros(catalogue.features.shape[1])])
    return _fit(rows, training, described[[*lines, -1]].T, given=True)


def _fit(rows: Floats, training: Training, start: Floats, given: bool) -> Ratings:
    *parties, value = roles(training)
    rows = rows[~np.isnan(rows[:, [*parties, value]]).any(axis=1)]
    require(len(rows) >= _FOLDS, f"training needs {_FOLDS} rows with a user, an item and a value")
    codes = [np.sort(training.schema.columns[column].codes[:-1]) for column in parties]
    pairs = np.array([find(codes[side], rows[:, parties[side]]) for side in (0, 1)])
    inputs = standard(rows, training.schema)
    values, mean, unit = inputs.scaled(rows)[:, value], inputs.centre[value], inputs.spread[value]

    def fit(which: Ints) -> Ratings:
        factors = factorise(pairs[:, which], values[which], len(codes[0]) + 1, start, given)
        users, items = (Party(parties[side], codes[side], factors[side].T) for side in (0, 1))
        span = float(rows[:, value].min()), float(rows[:, value].max())
        return Ratings(users, items, value, float(mean), float(unit), *span)

    folds = np.random.default_rng(training.options.seed).permutation(len(rows)) % _FOLDS
    held_out = np.zeros(len(rows))
    for each in range(_FOLDS):
        scorer = fit(np.flatnonzero(folds != each))
        held_out[folds == each] = scorer.expected(*pairs[:, folds == each])
    error = max(np.sqrt(np.mean((values - (held_out / unit - mean / unit)) ** 2)), 1e-6) * unit
    scorer = fit(np.arange(len(rows)))
    seen, which, repeats = np.unique(scorer.pair(*pairs), return_inverse=True, return_counts=True)
    by_pair = np.bincount(which, held_out / repeats[which]).astype(float)
    return replace(scorer, error=float(error), pairs=seen, held_out=by_pair)


_ROLES = ("user", "item", "value")
COLLABORATIVE = Detector(
    without_anomalies(_collaborative), roles=_ROLES, sample_rows=limits.RATING_ROWS
)
CONTENT = replace(
    COLLABORATIVE, prepare=without_anomalies(_content), with_item_features=with_catalogue
)
