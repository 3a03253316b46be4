"""People commit model files, so they are told when one starts to hold their rows."""

from fifc.model.state import State
from fifc.table.files.atomic import PathLike
from fifc.table.schema import normalise
from fifc.wording import counted, shortened

_MOST_COLUMNS_NAMED = 5


def newly_held(path: PathLike, before: State | None, after: State) -> str | None:
    """One line on the kinds of rows that `after` holds and `before` did not, if there are any."""
    earlier = _held(before) if before else {}
    if not (new := {kind: count for kind, count in _held(after).items() if kind not in earlier}):
        return None
    rows = " and ".join(counted(count, kind) for kind, count in new.items())
    names = list(after.labels.context.texts) if "labelled row" in new else []
    # A column that a formula reads is an input of the model, even if it is ignored as a feature.
    ignored = set(map(normalise, after.ignored))
    names += [
        each.name for each in after.training.schema.operands if normalise(each.name) in ignored
    ]
    named = [shortened(name, 24) for name in names[:_MOST_COLUMNS_NAMED]]
    more = ", ..." if len(names) > len(named) else ""
    context = f", with their {', '.join(named)}{more}" if names else ""
    return f"{path} now holds {rows}{context}; share it only as you would share the data."


def _held(state: State) -> dict[str, int]:
    counts = {
        "training row": len(state.training.sample),
        "reference row": len(state.rule.calibration_rows or ()),
        "labelled row": len(state.labels),
    }
    return {kind: count for kind, count in counts.items() if count}
