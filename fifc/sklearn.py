"""fifc as a scikit-learn estimator, with that library's signs: lower is odder, -1 an anomaly."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fifc.arrays import Floats, Ints
from fifc.errors import require
from fifc.model.api import editor_of, train
from fifc.model.importing import fixed_rule, let_labels_move_cutoff

_SIGNS = {-1: "anomaly", 1: "normal"}


class FeedbackIsolationForest(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """An isolation forest that `teach` corrects. The parameters are IsolationForest's.

    `model_` is the fitted `fifc.Model`, which explains, saves and exports.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: str | float = "auto",
        contamination: str | float = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh, with no labels. `y` is ignored."""
        share = self.contamination
        require(
            share == "auto" or (isinstance(share, Real) and 0 < float(share) <= 0.5),
            f"contamination must be 'auto', or above 0 and at most 0.5, not {share!r}",
        )
        matrix = validate_data(self, X, dtype=float, ensure_all_finite=False, ensure_min_samples=2)
        self.max_samples_ = min(self._sample_size(len(matrix)), len(matrix))
        names = list(getattr(self, "feature_names_in_", ()))
        self.model_ = train(
            dict(zip(names, matrix.T, strict=True)) if names else matrix,
            keep=names,
            plain=True,
            guards=True,
            trees=self.n_estimators,
            sample_size=self.max_samples_,
            alerts=None if share == "auto" else share,
            jobs=effective_n_jobs(self.n_jobs),
            seed=check_random_state(self.random_state).randint(2**31 - 1),
        )
        if share == "auto":
            self.model_.set_rule(fixed_rule(editor_of(self.model_).state.program.scorer, 0.5))
            let_labels_move_cutoff(self.model_)
        return self

    def teach(self, X: Any, y: Any) -> Self:
        """Add labels: -1 or "anomaly", 1 or "normal", and None or NaN for a row to pass over."""
        matrix, labels = self._checked(X), np.asarray(y, dtype=object).ravel().tolist()
        for label in labels:
            is_sign = label in _SIGNS and not isinstance(label, bool | np.bool_)
            require(
                is_sign or label in (None, *_SIGNS.values()) or label != label,
                f'labels here are -1 or "anomaly", and 1 or "normal", not {label!r}',
            )
        self.model_.teach(matrix, [_SIGNS.get(label, label) for label in labels])
        return self

    @property
    def offset_(self) -> float:
        return -self.model_.threshold

    def score_samples(self, X: Any) -> Floats:
        matrix = self._checked(X)
        return -self.model_.score(matrix)

    def decision_function(self, X: Any) -> Floats:
        """Negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self, "model_")
        return validate_data(self, X, dtype=float, ensure_all_finite=False, reset=False)

    def _sample_size(self, rows: int) -> int:
        size = 256 if self.max_samples == "auto" else self.max_samples
        if isinstance(size, Integral):
            return int(size)
        require(
            isinstance(size, Real) and 0 < float(size) <= 1,
            f"max_samples must be 'auto', a number of rows or a share of them, not {size!r}",
        )
        return max(int(float(size) * rows), 2)
