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


@cache
def related(rows=1_200):
    """Each kind of computed guard, and far-out rows that labels have exempted from them."""
    chance = np.random.default_rng(4)
    shop, units = chance.integers(4, size=rows), chance.lognormal(3, 1, rows)
    columns = {
        "shop": np.array(["north", "south", "east", "west"])[shop].tolist(),
        "till": np.array(["a", "b"])[shop % 2].tolist(),
        "visits": chance.poisson(np.array([9, 40, 200, 900])[shop]).astype(float).tolist(),
        "units": units.tolist(),
        "cost": (units * chance.normal(2.5, 0.05, rows)).tolist(),
        "speed": chance.normal(chance.choice([0, 100], rows)).tolist(),
    }
    columns["paid"] = chance.integers(2, size=rows).astype(float).tolist()
    columns["fee"] = np.where(columns["paid"], chance.normal(2, 0.3, rows), np.nan).tolist()
    model = fifc.train(columns, trees=6)
    usual = {"shop": "north", "till": "a", "visits": 9, "units": 20, "cost": 50, "speed": 0}
    usual |= {"paid": 1, "fee": 2}
    changes = [{"visits": 200}, {"speed": 50}, {"speed": 900}, {"till": "b"}, {"cost": 90}]
    model.teach([usual | each for each in changes], [0, 0, 0, 0, 1])
    assert len(model._state.program.guards.exemptions) == 4
    assert model.explain([usual | {"fee": None}])[0]["reasons"][0]["context"] == {"fee": None}
    return model


MODELS = {"mixed": mixed, "numbers": numbers, "related": related}


@cache
def spelled_columns(rows=300):
    chance = np.random.default_rng(2)
    moments = np.datetime64("2024-03-01T00:00:00") + chance.integers(0, 2_000_000, rows)
    levels = chance.normal(3, 1, rows).tolist()
    return {"when": list(map(str, moments)), "level": ["?", -200, *levels[2:]]}


@cache
def spelled():
    """A time that only a formula reads, and a word and a number that mean blank."""
    return taught(spelled_columns(), trees=6, derive=("hour = hour(when)",), blank=("-200",))


@cache
def requests():
    """A number, a category spelled as a number, and a time that only a formula reads."""
    chance = np.random.default_rng(2)
    columns = {
        "size": chance.normal(5, 1, 300),
        "status": chance.choice([200, 404], 300, p=[0.8, 0.2]),
        "seen": 1.7e9 + chance.random(300) * 1e6,
    }
    return fifc.train(columns, category="status", derive="hour = hour(seen)", trees=12)


@cache
def overflowing():
    """The formulas give a blank for half of the rows, unless their steps are fused."""
    rows = np.random.default_rng(0).uniform(0.5, 1.5, (600, 2)) * 1e308
    formulas = ["doubled = x0 + x0 - x1", "divided = x0 / 2 / 0.25 - x1"]
    return fifc.train(rows, derive=formulas, trees=10)


def large(size):
    """A model that strains a language's limits in one way, and some records to score."""
    chance = np.random.default_rng(3)
    rows, width, options = {
        "leaves": (8_192, 2, {"trees": 1, "sample_size": 8_192, "depth": 32}),
        "trees": (100, 2, {"trees": 2_000, "sample_size": 3}),
        "columns": (30, 1_100, {"trees": 5}),
        "categories": (6_000, 1, {"trees": 5, "category": "word"}),
    }[size]
    columns = {f"c{index}": chance.random(rows).tolist() for index in range(width)}
    if size == "categories":
        columns["word"] = ["\U0001f600é" * 20_000, *(f"w{index}" for index in range(1, rows))]
    records = [{name: cells[row] for name, cells in columns.items()} for row in range(30)]
    return fifc.train(columns, **options), records
