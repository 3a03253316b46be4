"""A key that some training records lacked is a blank in every scorer that takes records."""

from functools import cache

import numpy as np
import pytest
from compiler.runners import RUNNERS

import fifc

SIZES = np.random.default_rng(0).normal(size=200).tolist()
RECORDS = [{"size": size} | ({"retries": size * 2} if size > 0.5 else {}) for size in SIZES]


@cache
def model():
    return fifc.train(RECORDS, trees=5)


@pytest.mark.parametrize(
    "runner", ["python", "cython", "cython-portable", "java", "go", "javascript"]
)
def test_an_optional_key_may_be_missing(runner):
    records = [*RECORDS[:20], {"size": 1.0, "RETRIES": 9.0}]
    scores = [score for score, _ in RUNNERS[runner](model())(records)]
    np.testing.assert_allclose(scores, model().score(records), rtol=0, atol=1e-12)
