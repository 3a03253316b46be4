"""A diff in Markdown, which reads as well in a terminal as in a pull request.

Whatever came from a user stands in a code span, so it can be no link, tag or mention.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from fifc.measure.alert_changes import AlertChanges, Group
from fifc.measure.diff import Change, Diff, LabelGroup
from fifc.wording import counted, listed, shortened

_MOST_LISTED = 10


def diff_lines(found: Diff, alerts: Iterable[str]) -> Iterator[str]:
    """`alerts` are the lines of that section."""
    if found.is_empty:
        yield f"Both files hold the same model, {found.new_id}."
        return
    yield f"## Model {found.old_id} -> {found.new_id}"
    overrides = found.overrides
    sections = {
        "Alerts": list(alerts),
        "Columns": [*_bullets(_inputs(found.inputs)), *_bullets(map(_change, found.columns))],
        "Labels": [line for group in found.labels for line in _labels(group)],
        "Overrides": [
            *(f"- Added: {code(text)}" for text in overrides.added),
            *(f"- Removed: {code(text)}" for text in overrides.removed),
        ],
        "Cut-off": _bullets(map(_change, found.cutoff)),
        "Options": _bullets(_change(each, prefix="--") for each in found.options),
        "Training data": _bullets(map(_change, found.data)),
        "Categories": _bullets(
            f"{code(name)} {verb} {_names(names)}"
            for name, members in found.categories.items()
            for verb, names in (("gained", members.added), ("lost", members.removed))
            if names
        ),
        "Guards": _bullets(map(_change, found.guards)),
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", f"### {title}", "", *lines)


def alert_lines(changes: AlertChanges, lead: str) -> Iterator[str]:
    """`lead` opens the first sentence, and says which rows these are."""
    yield (
        f"{lead}, {counted(changes.came, 'alert')} came, "
        f"{changes.went:,} went and {changes.stayed:,} stayed."
    )
    if changes.invalid:
        yield f"That leaves out {counted(changes.invalid, 'row')} that a model cannot score."
    if changes.came or changes.went:
        yield ""
    for verb, groups in (("came", changes.came_groups), ("went", changes.went_groups)):
        yield from (_group(verb, group, is_alone=len(groups) == 1) for group in groups)


def code(text: object) -> str:
    """A code span's fence is longer than any run of backticks in it."""
    text = str(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if "`" in text or not text else ""
    return f"{fence}{gap}{text}{gap}{fence}"


def _group(verb: str, group: Group, *, is_alone: bool) -> str:
    numbers = ", ".join(map(str, group.examples))
    some = "such as " if group.count > len(group.examples) else ""
    examples = f" ({some}row{'s' if group.count > 1 else ''} {numbers})" if numbers else ""
    if group.condition is None:
        return f"- {group.count:,} {verb if is_alone else f'more {verb}'}, in no group{examples}."
    others = f" That holds for {counted(group.others, 'other row')} too." if group.others else ""
    return f"- {group.count:,} {verb} where {code(group.condition)}{examples}.{others}"


def _inputs(change: Change | None) -> Iterator[str]:
    if change:
        if added := [name for name in change.new if name not in change.old]:
            yield f"**Callers must now give** {_names(added)}."
        if removed := [name for name in change.old if name not in change.new]:
            yield f"Callers no longer need to give {_names(removed)}."
        yield "**A row that is given by position must change**, to the new order of `FEATURES`."


def _labels(group: LabelGroup) -> Iterator[str]:
    by = f", given by {_names(list(group.by))}" if group.by else ""
    yield f"- {group.change.capitalize()} {counted(group.count, f'{group.verdict} label')}{by}."
    yield from (f"  - {count:,} where {code(text)}" for text, count in group.where.items())


def _change(change: Change, prefix: str = "") -> str:
    return f"{code(prefix + change.name)}: {_value(change.old)} -> {_value(change.new)}"


def _value(value: Any) -> str:
    if value is None:
        return "none"
    return _names(value) if isinstance(value, list) else code(value)


def _names(names: list[str]) -> str:
    return listed((code(shortened(name, 200)) for name in names), _MOST_LISTED)


def _bullets(lines: Iterable[str]) -> list[str]:
    bullets = [f"- {line}" for line in lines]
    rest = len(bullets) - _MOST_LISTED
    more = [f"- and {rest:,} more, which `--json` lists"] if rest > 0 else []
    return [*bullets[:_MOST_LISTED], *more]
