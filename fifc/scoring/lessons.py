"""What the labelled anomalies have in common, for the reasons of alerts that labels taught."""

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.scoring.conditions import cover
from fifc.scoring.detector import LabelledData
from fifc.scoring.program import Lesson
from fifc.table.schema import Schema

_MOST_LESSONS, _MOST_NAMED = 6, 3
_OTHER_ROWS = 2_000
# A condition that holds for more of the other rows than this explains nothing.
_MOST_OTHERS = 0.1


def lessons(
    schema: Schema, labelled: LabelledData, sample: Floats, alike: Bools | None
) -> tuple[Lesson, ...]:
    """Conditions that tell labelled anomalies from the `sample`, but for its rows `alike` them."""
    positions = np.flatnonzero(labelled.anomalous)
    others = np.flatnonzero(~(labelled.sample_anomalous | (False if alike is None else alike)))
    if not len(positions) or not len(others):
        return ()
    schema = schema.without_checks
    width, step = len(schema.columns), 1 + len(others) // _OTHER_ROWS
    outside = sample[others[::step], :width]
    # Sorting by value keeps the conditions the same, in whatever order the rows were labelled.
    positions = positions[np.lexsort(labelled.matrix[positions, :width].T)]
    return tuple(
        Lesson(
            each.expression,
            each.text,
            each.clauses[0].index,
            tuple((np.sort(positions[each.covered])[:_MOST_NAMED] + 1).tolist()),
        )
        for each in cover(schema, labelled.matrix[positions, :width], outside, _MOST_LESSONS)
        if each.others <= _MOST_OTHERS * len(outside)
    )
