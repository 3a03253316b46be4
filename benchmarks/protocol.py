"""The labelled public sets, and the one way in which benchmarks of quality split them.

For each set and seed: shuffle; keep at most 10,000 normal rows, and at most 3% as many anomalies;
deal each class in turn into a pool and a test half. Settings are chosen on every other set in
alphabetical order, from the first, and the rest are held out.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

# For each table with categories: its label column, the normal value, and columns to drop.
TABLES = {
    "tables/nslkdd.csv": ("class", "normal", ["attack"]),
    "tables/thyroid_sick.csv": ("Class", "negative", []),
}


@dataclass(frozen=True)
class LabelledSet:
    name: str
    table: pd.DataFrame
    anomalous: np.ndarray
    has_categories: bool
    is_held_out: bool

    @cached_property
    def one_hot(self) -> np.ndarray:
        """The table as peers need it: categories one-hot, and blanks filled with the median."""
        numbers = pd.get_dummies(self.table).astype(float)
        return numbers.fillna(numbers.median()).fillna(0).to_numpy()

    def rows(self, positions: np.ndarray) -> pd.DataFrame | np.ndarray:
        """Those rows as fifc takes them."""
        return self.table.iloc[positions] if self.has_categories else self.one_hot[positions]

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the pool's rows, and of the test half's."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(self.anomalous))
        normals = order[~self.anomalous[order]][:10_000]
        anomalies = order[self.anomalous[order]][: int(0.03 * len(normals))]
        pool, test = (rng.permutation(np.r_[normals[k::2], anomalies[k::2]]) for k in (0, 1))
        return pool, test


def labelled_sets(data: Path, only: list[str] | None = None) -> list[LabelledSet]:
    """The numeric sets, and then the tables with categories."""
    groups = (
        data.glob("benchmark*/*.npz"),
        [*data.glob("categorical/*.csv.gz"), *(data / name for name in TABLES)],
    )
    return [
        LabelledSet(name, *_read(path, data), path.suffix != ".npz", place % 2 == 1)
        for paths in groups
        for place, (name, path) in enumerate(sorted((p.name.split(".")[0], p) for p in paths))
        if not only or name in only
    ]


def _read(path: Path, data: Path) -> tuple[pd.DataFrame, np.ndarray]:
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return pd.DataFrame(arrays["X"].astype(float)), arrays["y"] == 1
    label, normal, dropped = TABLES.get(path.relative_to(data).as_posix(), ("anomaly", 0, []))
    table = pd.read_csv(path, na_values="?").dropna(axis=1, how="all")
    return table.drop(columns=[label, *dropped]), (table[label] != normal).to_numpy()
