"""One question of a review."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fifc.arrays import Ints
from fifc.labels.identity import fingerprints
from fifc.model.candidates import Candidates
from fifc.scoring.conditions import describe, equality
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
        keys = fingerprints(self.rows, self.candidates.schema.kept_inputs)
        return int(np.count_nonzero(keys[1:] == keys[0]))

    @cached_property
    def condition(self) -> str:
        """It holds for all of the group, and for as few other rows as a short one can."""
        schema, matrix = self.candidates.schema, self.candidates.matrix
        outside = ~np.isin(self.candidates.positions, self.group)
        found = describe(schema, schema.encode(self.rows), matrix[outside], _GROUP_CLAUSES)
        others = self.candidates.rows.take(outside & found.holds(matrix))
        # A context cell that the whole group shares may be what sets it apart from the rest.
        features = {column.name for column in schema.inputs}
        excluded = {
            equality(name, cells[0]): sum(cell != cells[0] for cell in others.texts[name].tolist())
            for name in others.texts
            if name not in features and len(set(cells := self.rows.texts[name].tolist())) == 1
        }
        best = max(excluded, key=excluded.__getitem__, default="")
        context = best if len(self.group) > 1 and excluded.get(best) else ""
        return " and ".join(filter(None, [found.text, context]))
