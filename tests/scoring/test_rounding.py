import numpy as np
import pytest

from fifc.scoring.rounding import round_down, round_near, round_up


@pytest.mark.parametrize(
    ("rounding", "expected"),
    [
        (round_down, [0.2, -0.4, 1200]),
        (round_up, [0.3, -0.3, 1300]),
        (round_near, [0.2, -0.4, 1300]),
    ],
)
def test_an_array_is_rounded_as_each_of_its_numbers_is(rounding, expected):
    assert rounding(np.array([0.25, -0.35, 1251]), np.array([0.1, 0.9, 500])).tolist() == expected
    rng, count = np.random.default_rng(0), 3000
    sizes = rng.choice([*range(-25, 25), -320, -300, 300, 304], count)
    values = np.array([float(f"{rng.integers(-999, 999) * 5}e{size}") for size in sizes])
    values = np.nextafter(values, values * rng.choice([0, 1, 1, 2], count))
    within = rng.choice([1, 3.7, 1 - 3e-16], count) * 10.0 ** (
        sizes + rng.choice([-14, -9, 0, 1, 1, 2], count)
    )
    values[:3], within[3:7] = (np.nan, np.inf, 1.7e308), (0, np.inf, np.nan, -1)
    alone = list(map(rounding, values.tolist(), within.tolist()))
    np.testing.assert_array_equal(rounding(values, within), alone)
