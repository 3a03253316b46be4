"""What the other columns tell of whether a column is a label, where its name does not settle it."""

from collections.abc import Mapping

import numpy as np

from fifc.arrays import Bools, Floats
from fifc.table.infer import names, roles
from fifc.table.rows import Texts

# Fewer rows than this may all be anomalies by chance.
_ENOUGH = 5
_RARE = 0.2


def beside_labels(
    reasons: Mapping[str, str | None], values: Mapping[str, Floats | Texts], given: str | None
) -> dict[str, str | None]:
    """The `reasons` to leave columns out, corrected by the table's other labels.

    `values` are in the table's order, and include those of the label that the user has `given`.
    """
    labels = [name for name in values if name == given or reasons.get(name) == roles.LABEL]
    sure = [name for name in labels if name == given or not names.may_be_a_fact(name)]
    corrected = dict(reasons) | dict.fromkeys(set(labels) - set(sure) if sure else ())
    for name in _kinds_of(sure[0], values) if sure else ():
        if name in corrected:
            corrected[name] = f"it gives away the label {sure[0]!r}"
    return corrected


def _kinds_of(label: str, values: Mapping[str, Floats | Texts]) -> list[str]:
    """The flags that end the table and, between them, tell which kind each anomaly is."""
    order, anomalous = list(values), _rare_side(values[label])
    place = order.index(label)
    if anomalous is None or 2 * place < len(order) - 1:
        return []
    kinds, told = [], np.zeros_like(anomalous)
    for name in order[place + 1 :]:
        if (flagged := _rare_side(values[name])) is None:
            return []
        if _ENOUGH <= flagged.sum() == anomalous[flagged].sum():
            kinds.append(name)
            told |= flagged
    return kinds if len(kinds) > 1 and 2 * told.sum() > anomalous.sum() else []


def doubts(features: Mapping[str, Floats | Texts], last: str) -> tuple[str, ...]:
    """A note, if the table's `last` column could as well be a label as a measurement."""
    flags = (name for name, values in features.items() if _rare_side(values) is not None)
    if last not in features or _rare_side(features[last]) is None or next(flags) != last:
        return ()
    return (
        f"The last column, {last!r}, is the only rare flag, and is used as a feature. "
        "If it is a label, give --label or --ignore; if not, --keep stops this note.",
    )


def _rare_side(values: Floats | Texts) -> Bools | None:
    """Which rows have the rare value, if the column has two values and one of them is rare."""
    if isinstance(values, Texts):
        values = np.where(values.codes < 0, np.nan, values.codes)
    low, high = (values == end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
    rare: Bools = min(low, high, key=np.count_nonzero)
    known = np.count_nonzero(values == values)
    return rare if low.sum() + high.sum() == known and rare.sum() < _RARE * known else None
