"""Made-up rows and their scores, which a generated scorer carries in order to check itself."""

import random

import numpy as np

from fifc.scoring.program import Program
from fifc.scoring.rarity import usual_range
from fifc.table.column import Column
from fifc.table.rows import Rows, Texts, Value

_ROWS = 24


def check_cases(program: Program) -> list[tuple[list[Value], float]]:
    """(cells in FEATURES order, score). They come from the schema alone, never from a row.

    Scores keep nine digits, so that the last bits, which vary by machine, stay out of the source.
    """
    inputs, chance = program.schema.inputs, random.Random(0)
    cells = [_usual_cells(column, chance) for column in inputs]
    for row in range(0, _ROWS, 3):
        odd = int(chance.random() * len(inputs))
        extreme = "never seen" if inputs[odd].kind in ("category", "text") else 1e30
        cells[odd][row] = None if row % 2 else extreme
    rows = Rows(_ROWS)
    for column, values in zip(inputs, cells, strict=True):
        if column.kind in ("category", "text"):
            rows.texts[column.name] = Texts.of(
                None if each is None else str(each) for each in values
            )
        else:
            rows.numbers[column.name] = np.array(values, dtype=float)
    scores = program.score_rows(rows).tolist()
    kept = [round(float(f"{score:.9g}"), 10) for score in scores]
    return list(zip(map(list, zip(*cells, strict=True)), kept, strict=True))


def _usual_cells(column: Column, chance: random.Random) -> list[Value]:
    shares = [chance.random() for _ in range(_ROWS)]
    if column.kind == "category":
        known = column.categories or ("any",)  # A column that only overrides read has none.
        return [known[int(share**2 * len(known))] for share in shares]
    if column.kind == "text":
        words = list(column.word_weights)
        return [" ".join(words[int(share * len(words)) :][:3]) for share in shares]
    low, high = usual_range(column) or (0.0, 1.0)
    return [float(f"{low * (1 - share) + high * share:.12g}") for share in shares]
