"""A few taught models that are awkward on purpose. Building one is slow, so tests share them."""

from functools import cache

import numpy as np

import fifc

AWKWARD_NAMES = [
    "class",
    "2xx",
    "a b",
    "a-b",
    "a_b",
    "送信量",
    'it\'s "so"\nlong',
    "*/ \\u000a ??/\\",
]
AWKWARD_CATEGORIES = ["'); DROP TABLE x;--", '"""', "*/ \\u000a", "??/", "end\\", "É\u202e", "${a}"]


def taught(columns, **options):
    model = fifc.train(columns, **options)
    oddest = np.argsort(-model.score(columns))[:12]
    rows = {name: [cells[row] for row in oddest] for name, cells in columns.items()}
    model.teach(rows, [0, 0, 1] * 4)
    return model


@cache
def mixed_columns(rows=1_500):
    chance = np.random.default_rng(0)

    def with_blanks(cells):
        return [None if chance.random() < 0.05 else cell for cell in cells.tolist()]

    columns = {name: chance.lognormal(size=rows).tolist() for name in AWKWARD_NAMES}
    return columns | {
        "a b": with_blanks(chance.normal(size=rows)),
        "sent": chance.integers(0, 50, rows).astype(float).tolist(),
        "colour": with_blanks(chance.choice(["red", "Blue", "green"], rows, p=[0.7, 0.25, 0.05])),
        "port": chance.choice(["80", "443", "true", "1.5"], rows).tolist(),
        "cython: x=1": [*chance.choice(AWKWARD_CATEGORIES, rows - 1).tolist(), "only once"],
    }


@cache
def mixed():
    """Categories, blanks, guards of each kind, a derived column, and names that fight back."""
    return taught(mixed_columns(), trees=12, derive=("ratio = a_b / sent",))


@cache
def numbers_matrix(rows=400):
    chance = np.random.default_rng(1)
    scales = [10.0, 1e22, 1e300, 5e-324]
    extremes = [scale * chance.integers(1, 40, rows) for scale in scales]
    epochs = 1.7e9 + chance.integers(0, 5, rows)
    return np.column_stack(
        [*extremes, epochs, chance.normal(size=rows), chance.integers(-1, 2, rows)]
    )


@cache
def numbers():
    """Only numbers, of every size, and too few rows for blanks to be guarded."""
    columns = {f"n{index}": cells.tolist() for index, cells in enumerate(numbers_matrix().T)}
    return taught(columns, trees=12, keep=tuple(columns), number=tuple(columns))


MODELS = {"mixed": mixed, "numbers": numbers}
