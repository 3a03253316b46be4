"""Small trees that weigh a row by how many spreads it lies from its entity's usual value.

The user has said that this is what to judge, so it counts for more than any column's surprise.
"""

from collections.abc import Iterator

from fifc.forest.steps import Steps

# The surprise rises by this much at each of these distances.
_STEP = 1.6
_DISTANCES = ((2.6, 2.9, 3.2, 3.5), (3.8, 4.1, 4.5, 4.9), (5.3, 5.8, 6.4, 7.0), (8.0, 10.0, 14.0))


def baseline_steps(column: int) -> Iterator[Steps]:
    """One tree's leaves cannot differ by much, so each of several trees takes a few steps."""
    for distances in _DISTANCES:
        rises = [_STEP * (step + 1) for step in range(len(distances))]
        thresholds = [*(-each for each in reversed(distances)), *distances]
        yield Steps(column, thresholds, [*reversed(rises), 0.0, *rises])
