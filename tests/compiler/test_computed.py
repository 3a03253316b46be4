"""Step tables of every size give the library's scores on every path of the batch kernel."""

from functools import cache

import numpy as np
import pytest
from compiler.c_runner import PATHS, runner
from compiler.runners import exported
from compiler.test_c import build_main, output
from compiler.test_expressions import stump

from fifc.compiler.export import export
from fifc.forest.baked import Forest
from fifc.forest.trees import join
from fifc.scoring.guards import Guards
from fifc.scoring.program import Origin, Program
from fifc.table.column import Column
from fifc.table.expressions.tree import column, step_table
from fifc.table.rows import Rows
from fifc.table.schema import Schema

# The tables on "a" share a short search, those on "b" a long one, and those on "c" none.
SIZES = {"a": (1, 7, 16), "b": (31, 32, 130), "c": (3, 15, 31, 20)}
GRID = np.arange(-100, 101) / 8


@cache
def program():
    """Each table's values are 0 to 3, and three stumps tell those and a blank apart."""
    chance = np.random.default_rng(0)
    tables = [
        step_table(
            column(key),
            np.sort(chance.choice(GRID, size, False)),
            chance.integers(4, size=size + 1),
        )
        for key, sizes in SIZES.items()
        for size in sizes
    ]
    computed = (Column(f"t{index}", expression=each) for index, each in enumerate(tables))
    schema = Schema((*map(Column, SIZES), *computed))
    slots = range(len(SIZES), len(schema.columns))
    trees = join([stump(slot, cut, cut > 1) for slot in slots for cut in (0.5, 1.5, 2.5)])
    path = chance.integers(1, 20_000, len(trees.rows))
    forest = Forest(trees, path, len(trees), 256, 0 * path, 0 * path)
    return Program(schema, Guards.none(len(schema.columns)), forest, 0.5)


class Exportable:
    def export(self, target, folder):
        export(program(), Origin("1", "forest", "", "", 0, 0, ""), target, folder)


MODEL = Exportable()


@pytest.mark.parametrize("path", PATHS)
def test_keys_on_and_beside_every_edge(path):
    chance = np.random.default_rng(1)
    keys = np.r_[GRID, np.nextafter(GRID, -np.inf), -0.0, np.nan, np.inf, -np.inf]
    cells = {name: chance.permutation(keys) for name in SIZES}
    records = [dict(zip(SIZES, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    found = runner(exported(MODEL, "c"), program().schema.inputs, path)(records)
    expected = program().score_rows(Rows(len(keys), cells, {}))
    assert [score for score, _ in found] == expected.tolist()
    assert len(set(expected)) > 300


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_it_builds_without_a_warning(compiler, tmp_path):
    assert "passed" in output(build_main(exported(MODEL, "c"), tmp_path, compiler, "-O1"))
