"""Grow many trees together, one level at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fifc.arrays import Floats, Ints
from fifc.forest.splits import Nodes, Splits, differ, random_splits
from fifc.forest.trees import Trees, join
from fifc.table.column import Column

Chooser = Callable[[Nodes, np.random.Generator], Splits]

# Trees grow in groups of about this many rows. Each group has its own seed, whatever the threads.
_GROUP_ROWS = 1 << 18
# Most columns show within this many rows that they vary.
_FIRST_ROWS = 64


def without_ids(columns: Sequence[Column], matrix: Floats) -> Floats:
    """The matrix with its id-like columns made constant, unless it has no others.

    Among thousands of ids most are rare, so a split on rarity would only add noise.
    """
    is_id = np.array([column.is_id_like for column in columns])
    return np.where(is_id, 0.0, matrix) if is_id.any() and not is_id.all() else matrix


def grow(
    matrix: Floats, trees: int, sample_size: int, depth: int | None, seed: int, jobs: int = 1
) -> Trees:
    """Random trees, each on its own sample. `depth` None is ceil(log2(rows in a sample))."""
    size = min(sample_size, len(matrix))
    levels = depth or (size - 1).bit_length()
    # Leaving constant columns out spares every node the search among them.
    varies = np.asarray(differ(matrix[:_FIRST_ROWS], matrix[:1]).any(axis=0))
    varies[~varies] = differ(matrix[:, ~varies], matrix[:1, ~varies]).any(axis=0)
    columns = np.flatnonzero(varies)
    if len(columns) in (0, matrix.shape[1]):
        columns, varying = np.arange(matrix.shape[1]), np.asfortranarray(matrix)
    else:
        varying = matrix.T[columns].T
    together = max(1, _GROUP_ROWS // size)

    def grow_group(first: int) -> Trees:
        rng = np.random.default_rng([first, seed])
        count = min(together, trees - first)
        samples = [rng.choice(len(matrix), size, replace=False) for _ in range(count)]
        return grow_on(varying, np.array(samples), levels, rng)

    with ThreadPoolExecutor(jobs) as pool:
        in_turn = pool.map if jobs > 1 else map
        grown = join(list(in_turn(grow_group, range(0, trees, together))))
    grown.column[:] = np.append(columns, -1)[grown.column]
    return grown


def grow_on(
    matrix: Floats,
    samples: Ints,
    depth: int,
    rng: np.random.Generator,
    choose: Chooser = random_splits,
) -> Trees:
    """One tree for each row of `samples` (trees, rows), which index `matrix`.

    `choose` is asked once a level, about all nodes of two rows or more. Column -1 makes a leaf.
    """
    matrix, members = np.asfortranarray(matrix), samples.ravel()
    tree, rows = np.arange(len(samples)), np.full(len(samples), samples.shape[1])
    active = np.flatnonzero(rows > 1)  # nodes of this level, in the order of `members`
    levels, nodes_so_far = [], 0
    while len(tree):
        column, below = np.full((2, len(tree)), -1)
        threshold, blank_below = np.zeros(len(tree)), np.zeros(len(tree), bool)
        levels.append((tree, column, threshold, blank_below, below, rows))
        nodes_so_far += len(tree)
        if len(levels) > depth or not len(active):
            break
        nodes = Nodes(matrix, members, rows[active])
        splits = choose(nodes, rng)
        made = splits.column >= 0
        column[active] = splits.column
        threshold[active] = np.where(made, splits.threshold, 0.0)
        blank_below[active] = made & splits.blank_below
        parents = np.flatnonzero(column >= 0)
        below[parents] = nodes_so_far + 2 * np.arange(len(parents))

        # All lower children, then all upper ones: that keeps each one's rows together with no sort.
        lower = nodes.count(splits.goes_below)
        sizes = np.array([lower, nodes.sizes - lower])
        children = below[active] - nodes_so_far + np.arange(2)[:, None]
        tree, rows = np.repeat(tree[parents], 2), np.empty(2 * len(parents), np.int64)
        rows[children[:, made]] = sizes[:, made]
        go_on = made & (sizes > 1)
        stays = np.repeat(go_on, nodes.sizes, axis=1) & [splits.goes_below, ~splits.goes_below]
        active, members = children[go_on], np.concatenate([members.compress(s) for s in stays])

    tree, column, threshold, blank_below, below, rows = map(
        np.concatenate, zip(*levels, strict=True)
    )
    order = np.argsort(tree, kind="stable")
    moved = np.full(len(order) + 1, -1)
    moved[order] = np.arange(len(order))
    roots, below = moved[: len(samples)], moved[below[order]]
    return Trees(roots, column[order], threshold[order], blank_below[order], below, rows[order])
