"""Records are rows that carry their own keys, so each may spell or omit a key in its own way."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fifc import limits
from fifc.errors import require
from fifc.table.column import Column
from fifc.table.unicode import canonical

Record = Mapping[Any, Any]


class Keys:
    """The keys of some records, bound to the `expected` columns as each record would be alone."""

    def __init__(self, keys: Collection[Any], expected: Sequence[Column]) -> None:
        known, alike = {column.name for column in expected}, dict[str, list[Any]]()
        for key in keys:
            if expected and key not in known:
                alike.setdefault(canonical(str(key)), []).append(key)
        self.respellings: dict[str, list[Any]] = {}
        self.names = list(keys)
        for column in expected:
            others = alike.get(canonical(column.name), [])
            is_exact = column.name in keys
            if len(others) + is_exact > 1:
                self.respellings[column.name] = others
            if not is_exact and (len(others) > 1 or (column.optional and not others)):
                self.names.append(column.name)

    def respelled(self, record: Record) -> Record:
        for name, others in self.respellings.items():
            found = [key for key in others if key in record]
            if name not in record and found:
                require(len(found) == 1, f"column {name!r} could be any of {found} in a record")
                record = {**record, name: record[found[0]]}
        return record


def refuse_sparse(title: str, rows: int, keys: int, filled: int) -> None:
    """Each key becomes a column, which takes memory even in the rows that lack it."""
    require(
        rows * keys - 50 * filled <= limits.SPARSE_CELLS,
        f"{title} has {keys:,} different keys, and nearly all are missing from each record, which "
        f"is past the limit of {limits.SPARSE_CELLS:,} empty cells; if the keys are really data, "
        "such as ids, move them into the values",
    )
