"""Which columns hold the user, the item and the value."""

from fifc.errors import require
from fifc.scoring.detector import Training
from fifc.table.unicode import normalise


def roles(training: Training) -> list[int]:
    """The matrix columns of the user, the item and the value."""
    options, columns = training.options, training.schema.columns
    folded = {normalise(column.name): index for index, column in enumerate(columns)}
    index_of = folded | {column.name: index for index, column in enumerate(columns)}
    named = [name for name in (options.user, options.item, options.value) if name is not None]
    found = [index_of.get(name, index_of.get(normalise(name), -1)) for name in named]
    require(
        len({*found} - {-1}) == 3,
        f"the {options.detector} detector needs three columns: --user, --item and --value",
    )
    return found
