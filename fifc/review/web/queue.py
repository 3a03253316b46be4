"""The list beside the chosen row, and the moves that a tab can make in it."""

from dataclasses import dataclass

import numpy as np

from fifc.errors import require
from fifc.review.loop import Review
from fifc.review.question import Question
from fifc.review.web.detail import Detail, context_names, verdicts_on
from fifc.review.web.groups import MATCHES_LISTED, Group, found, reasons_in_short
from fifc.scoring.reasons import explain
from fifc.table.rows import Rows
from fifc.wording import shortened

GROUPS_LISTED = 12
GROUP_ROWS_SHOWN = 6
_GROUPS_REMEMBERED, _SEARCHES_REMEMBERED = 300, 8


@dataclass(frozen=True)
class Place:
    """Where a tab is: a row's number or 0, the key of the group that it is in, and a search."""

    row: int = 0
    group: str = ""
    find: str = ""


@dataclass(frozen=True)
class Entry:
    """A line of the list, for a group or for one row that a search has found."""

    place: Place
    count: int
    name: str  # The first context cell of a single row, such as its host.
    text: str
    is_alert: bool
    is_current: bool
    label: str | None = None


@dataclass(frozen=True)
class Chosen:
    """The chosen row. `shown` has the numbers of the rows of its group that are in view."""

    question: Question
    group: Group
    detail: Detail
    shown: list[int]
    shown_cells: list[list[str]]
    previous_row: int | None
    next_row: int | None


@dataclass(frozen=True)
class View:
    place: Place
    entries: list[Entry]
    chosen: Chosen | None

    @property
    def current(self) -> int:
        """The index of the entry that holds the chosen row, or -1."""
        return next((index for index, each in enumerate(self.entries) if each.is_current), -1)


class Queue:
    def __init__(self, review: Review) -> None:
        self._review, self._groups = review, dict[str, Group]()
        self._searches: dict[str, Group | None] = {}
        self._rows, self._listed = review.rows, list[Group]()
        self._made_for: tuple[object, object] = (None, None)

    def view(self, place: Place) -> View:
        groups = self._groups_for(place.find)
        if not place.row and not groups:
            return View(place, [], None)
        group = self.group_at(place) if place.row else groups[0]
        place = Place(place.row or group.question.row_number, group.key, place.find)
        if place.find:
            entries = self._matches(groups[0], place) if groups else []
        else:
            entries = [self._entry(each, place) for each in groups]
        return View(place, entries, self._chosen(group, place.row - 1))

    def group_at(self, place: Place) -> Group:
        """The group that the tab shows if that is still known, or else one around its row."""
        require(place.row, "no row is chosen")
        listed = self._groups_for(place.find)
        for group in filter(None, [self._groups.get(place.group), *listed]):
            if place.row - 1 in group.positions and group.search == place.find:
                return group
        return self._remembered(Group(self._review.question(place.row - 1)))

    def after(self, place: Place) -> Place:
        """Where to go when a row is done with: to the next match, or to the top of the queue."""
        if not place.find:
            return Place()
        rows = (self.group_at(place).positions + 1).tolist()
        return Place(rows[min(rows.index(place.row) + 1, len(rows) - 1)], place.group, place.find)

    def forget_search(self, condition: str) -> None:
        self._searches.pop(condition, None)

    def _groups_for(self, condition: str) -> list[Group]:
        review = self._review
        review.refresh()
        if self._rows is not review.rows:  # The table has been read again, for other columns.
            self._rows, self._groups, self._searches = review.rows, {}, {}
        if condition:
            if condition not in self._searches:
                self._searches = dict(list(self._searches.items())[-_SEARCHES_REMEMBERED:])
                self._searches[condition] = found(review, condition)
            return list(filter(None, [self._searches[condition]]))
        state, step = self._made_for
        if state is not review.shared.state or step is not review.last_step:
            # The best question comes first, as in the terminal, and then the alerts.
            questions = review.queue(GROUPS_LISTED)
            questions[1:] = sorted(questions[1:], key=lambda each: not each.explanation["anomaly"])
            self._listed = [self._remembered(Group(each)) for each in questions]
            self._made_for = review.shared.state, review.last_step
        return self._listed

    def _remembered(self, group: Group) -> Group:
        self._groups.pop(group.key, None)
        self._groups = dict(list(self._groups.items())[-_GROUPS_REMEMBERED:]) | {group.key: group}
        return group

    def _entry(self, group: Group, place: Place) -> Entry:
        question, is_current = group.question, place.row - 1 in group.positions
        own = Place(question.row_number, group.key)
        name = "" if len(group) > 1 else self._names(question.row)[0]
        return Entry(
            own, len(group), name, group.condition, question.explanation["anomaly"], is_current
        )

    def _matches(self, group: Group, place: Place) -> list[Entry]:
        model = self._review.shared.state
        shown = _window(group, place.row - 1, MATCHES_LISTED)
        rows = group.question.rows.take(shown)
        return [
            Entry(
                Place(position + 1, group.key, place.find),
                1,
                name,
                reasons_in_short(explanation),
                explanation["anomaly"],
                position + 1 == place.row,
                label,
            )
            for position, name, explanation, label in zip(
                group.positions[shown].tolist(),
                self._names(rows),
                explain(model.program, rows),
                verdicts_on(model, rows),
                strict=True,
            )
        ]

    def _names(self, rows: Rows) -> list[str]:
        names = context_names(self._review.shared.state, rows)
        cells = (
            rows.texts[names[0]].tolist()
            if names and names[0] in rows.texts
            else [None] * len(rows)
        )
        return [shortened(cell or "") for cell in cells]

    def _chosen(self, group: Group, position: int) -> Chosen:
        model = self._review.shared.state
        question = group.led_by(position, model.program)
        reasons, rows = question.explanation["reasons"], group.question.rows
        detail = Detail(model, question.row, reasons, rows, self._review.groups)
        numbers = [None, *(group.positions + 1).tolist(), None]
        index, shown = numbers.index(position + 1), _window(group, position, GROUP_ROWS_SHOWN)
        cells = detail.table(rows.take(shown))
        return Chosen(
            question,
            group,
            detail,
            (group.positions[shown] + 1).tolist(),
            cells,
            numbers[index - 1],
            numbers[index + 1],
        )


def _window(group: Group, position: int, size: int) -> slice:
    """The page of the group's rows that holds this one."""
    start = int(np.argmax(group.positions == position)) // size * size
    return slice(start, start + size)
