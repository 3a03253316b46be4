"""One question of a review."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Ints
from fifc.labels.store import fingerprints
from fifc.model.candidates import Candidates
from fifc.scoring.conditions import describe
from fifc.scoring.program import Program
from fifc.scoring.reasons import Explanation, explain
from fifc.table.rows import Rows

_GROUP_CLAUSES = 4


@dataclass(frozen=True)
class Question:
    """A row, and the unlabelled rows like it. `group` has their positions, the row's own first."""

    group: Ints
    rows: Rows  # those of the group, with their context cells
    program: Program
    candidates: Candidates

    @property
    def position(self) -> int:
        return int(self.group[0])

    @property
    def row_number(self) -> int:
        """From 1, as `fifc label --row` counts."""
        return self.position + 1

    @cached_property
    def row(self) -> Rows:
        return self.rows.take(slice(1))

    @cached_property
    def explanation(self) -> Explanation:
        return explain(self.program, self.row)[0]

    @cached_property
    def copies(self) -> int:
        """How many others have the row's very values, and so get its score whatever is answered."""
        keys = fingerprints(self.rows, self.candidates.schema.inputs)
        return int(np.count_nonzero(keys[1:] == keys[0]))

    @cached_property
    def condition(self) -> str:
        """It holds for all of the group, and for as few other rows as a short one can."""
        schema, matrix = self.candidates.schema, self.candidates.matrix
        others = matrix[~np.isin(self.candidates.positions, self.group)]
        return describe(schema, schema.encode(self.rows), others, _GROUP_CLAUSES).text
