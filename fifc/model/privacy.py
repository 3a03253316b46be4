"""People commit model files, so they are told when one starts to hold their rows."""

from fifc.model.state import State
from fifc.table.files.atomic import PathLike
from fifc.wording import counted, shortened

_MOST_COLUMNS_NAMED = 5


def newly_held(path: PathLike, before: State | None, after: State) -> str | None:
    """One line on the kinds of rows that `after` holds and `before` did not, if there are any."""
    earlier = _held(before) if before else {}
    if not (new := {kind: count for kind, count in _held(after).items() if kind not in earlier}):
        return None
    rows = " and ".join(counted(count, kind) for kind, count in new.items())
    context = ""
    if "labelled row" in new and (names := list(after.labels.context.texts)):
        named = [shortened(name, 24) for name in names[:_MOST_COLUMNS_NAMED]]
        context = f", with their {', '.join(named)}{', ...' if len(names) > len(named) else ''}"
    return f"{path} now holds {rows}{context}; share it only as you would share the data."


def _held(state: State) -> dict[str, int]:
    counts = {
        "training row": len(state.training.sample),
        "reference row": len(state.rule.calibration_rows or ()),
        "labelled row": len(state.labels),
    }
    return {kind: count for kind, count in counts.items() if count}
