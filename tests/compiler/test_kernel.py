"""The batch kernel on forests that training seldom makes, against a plain walk down each tree."""

import ctypes
import math
import sys
from functools import partial, reduce

import numpy as np
import pytest
from compiler.c_runner import compile_c
from hypothesis import given, settings
from hypothesis import strategies as st

from fifc.compiler.export import source
from fifc.compiler.kernel import plan as kernel
from fifc.compiler.kernel import subtrees
from fifc.forest.baked import LEAF_SPAN, Forest
from fifc.forest.trees import Trees, join
from fifc.scoring.guards import Guards
from fifc.scoring.program import Origin, Program
from fifc.table.column import Column
from fifc.table.schema import Schema

LARGEST = sys.float_info.max
EXTREMES = [
    -math.inf,
    -LARGEST,
    -1.0,
    -5e-324,
    -0.0,
    0.0,
    5e-324,
    2.3e-308,
    1e22,
    LARGEST,
    math.inf,
]
# Some differ only in the lower half of their bits.
CUTS = np.array([*EXTREMES, *(1.7e9 + np.arange(5)), *np.round(np.linspace(-3, 3, 2_001), 3)])
NANS = np.array([2**63 - 1, 2**64 - 1, 0x7FF << 52 | 1, 0xFFF << 52 | 1], np.uint64).view(float)
# Path 3 is AVX-512 as a processor without VBMI runs it.
CALLS = """
static int without_vbmi;
#define KERNEL_HAS_VBMI (!without_vbmi && __builtin_cpu_supports("avx512vbmi"))
#include "scorer_kernel.h"
static int chosen(int path) { return path - (without_vbmi = path == 3); }
int last_path(void) { return kernel_best_path() == 2 ? 3 : kernel_best_path(); }
void weigh(const double *cells, size_t count, ptrdiff_t down,
        ptrdiff_t across, int32_t *out, int path) {
    for (size_t done = 0; done < count; done += 512)
        kernel_weigh(cells + (ptrdiff_t)done * down, kernel_least(count - done, 512),
            down, across, out + done, chosen(path));
}
void score(const double *cells, size_t count, ptrdiff_t down,
        ptrdiff_t across, double *out, int path) {
    kernel_memory memory;
    kernel_score(&memory, cells, count, down, across, out, chosen(path));
}
"""


def random_tree(chance, splits, columns, *, chain=False, cuts=CUTS):
    below, depth, waiting = [-1], [0], [0]
    for _ in range(splits):
        node = waiting.pop(-1 if chain else chance.integers(len(waiting)))
        below[node] = len(below)
        waiting += [len(below), len(below) + 1] * (depth[node] < 31)
        below, depth = [*below, -1, -1], [*depth, *[depth[node] + 1] * 2]
    below, size = np.array(below), len(below)
    column = np.where(below < 0, -1, chance.integers(columns, size=size))
    threshold, blank_below = chance.choice(cuts, size), chance.random(size) < 0.5
    return Trees(np.array([0]), column, threshold, blank_below, below, np.ones_like(below))


def program_of(chance, trees, guards, least=-20_000):
    trees = join(trees)
    path = least + chance.choice(
        [0, LEAF_SPAN, *chance.integers(LEAF_SPAN, size=9)], len(trees.tree)
    )
    forest = Forest(trees, path, len(trees), 256, 0 * path, 0 * path)
    columns = tuple(Column(f"x{index}") for index in range(len(guards.low)))
    return Program(Schema(columns), guards, forest, 0.5)


def mixed_sizes(chance):
    trees = [random_tree(chance, splits, 11) for splits in [0, 1, 63, 64, 65, 0, *[90] * 40]]
    trees += [random_tree(chance, 32, 11, chain=True), random_tree(chance, 300, 11, cuts=EXTREMES)]
    guards = Guards.none(11)
    guards.low[:3], guards.high[2:5] = [-2.5, -0.0, -LARGEST], [LARGEST, 0.0, 1.7e9]
    guards.no_blank[[0, 7]] = True
    return program_of(chance, trees, guards)


def guarded(columns, trees, chance):
    guards = Guards(np.full(columns, -LARGEST), np.full(columns, 1e300), np.ones(columns, bool))
    return program_of(chance, [random_tree(chance, 90, columns) for _ in range(trees)], guards, 0)


SHAPES = {
    "mixed sizes": mixed_sizes,
    "several passes": partial(guarded, 70, 200),
    "wide": partial(guarded, 900, 10),
    "one large tree": lambda chance: program_of(
        chance, [random_tree(chance, 3_000, 2)], Guards.none(2)
    ),
    "only leaves": lambda chance: program_of(
        chance, [random_tree(chance, 0, 1)] * 3, Guards.none(1)
    ),
}


def rows_for(program, count):
    """Values on and next to the thresholds. Few rows trip a guard, since that hides the trees."""
    chance, guards = np.random.default_rng(1), program.guards
    with np.errstate(over="ignore"):
        values = np.concatenate([CUTS, np.nextafter(CUTS, -np.inf), np.nextafter(CUTS, np.inf)])
    values = np.concatenate([values, np.tile([*EXTREMES, *NANS, math.nan], 80)])
    rows = chance.choice(values, (count, len(guards.low)))
    return np.where(guards.outside(rows) & (chance.random(rows.shape) > 1 / rows.shape[1]), 0, rows)


def walked(program, rows):
    """Negative outside a guard. A blank that trips a guard goes below at every split."""
    trees, guards = program.scorer.trees, program.guards
    blank_below = trees.blank_below | guards.no_blank[trees.column]
    nodes = np.tile(trees.roots, (len(rows), 1))
    for _ in trees.levels:
        values = np.take_along_axis(rows, trees.column[nodes], axis=1)
        lower = np.where(np.isnan(values), blank_below[nodes], values < trees.threshold[nodes])
        nodes = np.where(trees.is_leaf[nodes], nodes, trees.below[nodes] + ~lower)
    weights = np.maximum(program.scorer.path[nodes].sum(axis=1), 1)
    return np.where(program.guards.outside(rows).any(axis=1), -weights, weights)


def kernel_header(program):
    return source(program, Origin("id", "forest", "", "", 0, 0, ""), "c")["scorer_kernel.h"]


class Built:
    def __init__(self, program, folder):
        self.program, self.rows = program, rows_for(program, 1_500)
        (folder / "scorer_kernel.h").write_text(kernel_header(program))
        (folder / "calls.c").write_text(CALLS)
        compile_c("gcc", "-O1", "-shared", "-fPIC", folder / "calls.c", "-o", folder / "calls.so")
        self.library = ctypes.CDLL(str(folder / "calls.so"))
        self.paths = range(self.library.last_path() + 1)

    def call(self, name, rows, path):
        """The result, after checking that nothing was written past its end."""
        sizes = [
            ctypes.c_ssize_t(each) for each in (len(rows), *np.divide(rows.strides, 8).astype(int))
        ]
        out = np.full(len(rows) + 1, -7, np.int32 if name == "weigh" else np.float64)
        getattr(self.library, name)(rows.ctypes, *sizes, out.ctypes, path)
        assert out[-1] == -7
        return out[:-1]

    def check(self, rows):
        expected = walked(self.program, rows)
        scores = [self.call("score", rows, path) for path in self.paths]
        for path in self.paths:
            np.testing.assert_array_equal(self.call("weigh", rows, path), expected)
            np.testing.assert_array_equal(scores[path], scores[0])
        np.testing.assert_allclose(
            scores[0],
            np.sign(expected) * 2 ** (-abs(expected) / self.program.scorer.scale),
            rtol=1e-14,
        )


@pytest.fixture(scope="module", params=SHAPES)
def built(request, tmp_path_factory):
    return Built(SHAPES[request.param](np.random.default_rng(0)), tmp_path_factory.mktemp("kernel"))


def test_every_path_is_exact_in_every_layout(built):
    rows = built.rows
    stepped = np.repeat(rows, 2, axis=1)[::-1, ::2]
    for layout in (rows, np.asfortranarray(rows), stepped, np.broadcast_to(rows[0], rows.shape)):
        built.check(layout)


def test_a_score_does_not_depend_on_its_batch(built):
    whole = built.call("score", built.rows, built.paths[-1])

    @settings(max_examples=25)
    @given(st.integers(0, 800), st.sampled_from([0, 1, 7, 63, 65, 127, 128, 129, 511, 513, 700]))
    def check(first, count):
        some = built.rows[first : first + count]
        for path in built.paths:
            assert built.call("score", some, path).tolist() == whole[first:][:count].tolist()
        built.check(np.asfortranarray(some))

    check()
    singly = [built.call("score", row[None], 0)[0] for row in built.rows[:300]]
    assert singly == whole[:300].tolist()


def test_a_lone_tie_among_rows_without_any_is_settled_by_its_lower_half(built):
    rows = np.random.default_rng(2).uniform(-3, 0, built.rows.shape)
    built.check(rows)
    trees = built.program.scorer.trees
    for row, root in zip(range(5, len(rows), 131), trees.roots[::-1], strict=False):
        below = np.nextafter(trees.threshold[root], -np.inf)
        rows[row : row + 2, trees.column[root]] = trees.threshold[root], below
    built.check(rows)


def test_blocks_keep_within_the_masks_and_leave_wide_tables_to_the_walk():
    programs = {name: make(np.random.default_rng(0)) for name, make in SHAPES.items()}
    plans = {
        name: kernel.plan(each.scorer, each.guards, room=64 * 1_400)
        for name, each in programs.items()
    }
    assert plans.pop("wide").fewest_rows["portable"] > 512
    assert all(max(each.fewest_rows.values()) <= 512 for each in plans.values())
    layout = plans["several passes"].layout
    assert len(layout.passes) > 1
    assert 1_300 < layout.masks <= 1_400


def test_a_tree_that_would_overflow_the_registers_is_cut():
    # Each level puts off a larger side, and then steps past a leaf, so two more results wait.
    shape, leaves = ((), ()), 2
    for _ in range(5):
        larger = reduce(lambda chain, _: (chain, ()), range(leaves), ())
        shape, leaves = ((shape, ()), larger), 2 * leaves + 2
    nodes, below = [shape], []
    for node in nodes:
        below.append(len(nodes) if node else -1)
        nodes += node
    below, weights = np.array(below), np.arange(len(below))
    trees = Trees(np.array([0]), np.minimum(below, 0), weights * 1.0, below < 0, below, weights)
    pieces = subtrees.from_trees(trees, subtrees.node_tests(trees, Guards.none(1)), weights)
    assert leaves <= subtrees.LEAVES < len(pieces) * leaves
    assert max(step.result for piece in pieces for step in piece.steps) < 16
    assert sum(sum(subtrees.weights(piece)) for piece in pieces) == weights[below < 0].sum()


def test_a_split_between_equal_leaves_is_left_out():
    tree = random_tree(np.random.default_rng(0), 2, 1, chain=True)
    tests = subtrees.node_tests(tree, Guards.none(1))
    [subtree] = subtrees.from_trees(tree, tests, np.array([0, 5, 0, 9, 9]))
    assert subtrees.weights(subtree) == [5, 9]
