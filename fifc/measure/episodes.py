"""Sum a series' alerts up as episodes, each with its start, its end and its cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fifc.arrays import Floats
from fifc.events.reading import read_events
from fifc.events.recipe import Step
from fifc.events.sample import find_time
from fifc.events.series import SMOOTHING_ROWS
from fifc.model.privacy import NOT_SHOWN, without_cells
from fifc.model.state import State
from fifc.scoring.phrases import describe
from fifc.scoring.reasons import explain
from fifc.scoring.scan import Scored
from fifc.table.column import Column
from fifc.table.rows import Rows, Texts
from fifc.table.table import Batch
from fifc.table.unicode import normalise
from fifc.wording import counted, spell


@dataclass(frozen=True)
class Moment:
    """A row's position in the table, its place among its key's rows, and its time or NaN."""

    position: int
    place: int
    time: float

    def __str__(self) -> str:
        row = f"row {self.position + 1}"
        return row if np.isnan(self.time) else f"{spell(self.time, 'time')} ({row})"


@dataclass
class Episode:
    """`worst` is the row with the highest score, which is the `peak`."""

    key: str
    start: Moment
    end: Moment
    worst: Rows
    peak: float
    alerts: int = 0


class Episodes:
    """A key's alerts are one episode, unless they are more than a smoothing's length apart.

    No cell of the `hidden` columns is quoted.
    """

    def __init__(self, model: State, hidden: Sequence[str] = ()) -> None:
        self.found: list[Episode] = []
        self._model, self._hidden = model, set(map(normalise, hidden))
        self._time: tuple[Column, ...] | None = None
        self._latest: dict[str, Episode] = {}
        self._rows = Counter[str]()
        history = model.program.recipe.history
        levels = (
            [each for each in history.aggregates if each.function == "level"] if history else []
        )
        self.by = levels[0].by if levels else ()

    def times(self, batch: Batch) -> Floats:
        """Each row's time in seconds, or NaN."""
        if self._time is None:
            given = self._model.training.options.time
            self._time = find_time(batch, given if batch.table.matches(given or "") else None)
        if not self._time or self._hides(*(each.name for each in self._time)):
            return np.full(len(batch), np.nan)
        return read_events(batch, Step((), (), self._time))[0]["time"].to_numpy()

    def add(self, part: Scored) -> None:
        batch, is_alert = part.batch, part.verdicts == 1
        keys = Texts(np.zeros(len(batch), int), ("",))
        if self.by:
            cells = [texts.tolist() for texts in batch.text(self.by).values()]
            keys = Texts.of(", ".join(filter(None, each)) for each in zip(*cells, strict=True))
        times = self.times(batch) if is_alert.any() else np.empty(0)
        ends = np.bincount(keys.codes).cumsum()[:-1]
        for key, own in zip(
            keys.values, np.split(keys.codes.argsort(kind="stable"), ends), strict=True
        ):
            places = np.flatnonzero(is_alert[own])
            for run in np.split(places, np.flatnonzero(np.diff(places) > SMOOTHING_ROWS) + 1):
                if len(run):
                    start, end = (
                        Moment(int(batch.positions[own[at]]), self._rows[key] + at, times[own[at]])
                        for at in run[[0, -1]]
                    )
                    worst = own[run[part.scores[own[run]].argmax()]]
                    worst_row = part.rows.take(np.array([worst]))
                    self._join(Episode(key, start, end, worst_row, part.scores[worst], len(run)))
            self._rows[key] += len(own)

    def _join(self, new: Episode) -> None:
        old = self._latest.get(new.key)
        if old is None or new.start.place - old.end.place > SMOOTHING_ROWS:
            self._latest[new.key] = new
            self.found.append(new)
            return
        old.end, old.alerts = new.end, old.alerts + new.alerts
        if new.peak > old.peak:
            old.worst, old.peak = new.worst, new.peak

    def longest(self, most: int) -> list[Episode]:
        """Those with the most alerts, in order of their start."""
        some = sorted(self.found, key=lambda episode: -episode.alerts)[:most]
        return sorted(some, key=lambda episode: episode.start.position)

    def _hides(self, *names: str) -> bool:
        return not self._hidden.isdisjoint(map(normalise, names))

    def whose(self, episode: Episode) -> str:
        return NOT_SHOWN if self._hides(*self.by) else episode.key

    def cause(self, episode: Episode) -> str:
        reasons = explain(self._model.program, episode.worst)[0]["reasons"]
        return describe(without_cells(reasons, self._hidden), self._model.program.schema.kinds)

    def summary(self, most: int) -> list[str]:
        """A heading, and a line for each of the longest episodes."""
        shown = f", of which these are the {most} longest" if len(self.found) > most else ""
        lines = [f"{counted(len(self.found), 'episode')}{shown}{':' if self.found else '.'}"]
        for each in self.longest(most):
            whose = f"{self.whose(each)}: " if self.by else ""
            alerts = counted(each.alerts, "alert")
            lines.append(f"  {whose}{each.start} to {each.end}, {alerts}: {self.cause(each)}")
        return lines
