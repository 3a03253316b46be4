"""What each request of the review page does. Requests take turns, so two tabs cannot collide."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from fifc.arrays import Floats
from fifc.errors import FifcError, require
from fifc.labels.provenance import Signature
from fifc.model.pages import render
from fifc.model.privacy import newly_held
from fifc.model.state import State
from fifc.review.loop import Review
from fifc.review.web import charts
from fifc.review.web.events import Events
from fifc.review.web.queue import Place, Queue
from fifc.scoring import scan
from fifc.scoring.cutoff import Rule
from fifc.wording import safe


class Page:
    """Each public method gives HTML for the parts of the page that it changes."""

    def __init__(self, review: Review, by: str | None = None, events: Events | None = None) -> None:
        self._events = events
        self._review, self._by, self._queue = review, Signature(by).by, Queue(review)
        self._lock, self._scoring = threading.Lock(), threading.Lock()
        self._scored = deque([(review.shared.state, review.first_scores)], maxlen=3)

    def whole(self, place: Place, token: str) -> str:
        with self._turn():
            table, invalid = self._review.table, self._review.invalid_rows
            notes = [*table.notes, *([f"Passing over {invalid}."] if invalid else [])]
            frame = {"template": "review", "token": token, "title": Path(table.title).name}
            try:
                return self._render(place, *notes, problem="", **frame)
            except FifcError as error:  # An address may outlive its row or its search.
                return self._render(Place(), problem=safe(str(error)), **frame)

    def view(self, place: Place, *, search_again: bool = False) -> str:
        with self._turn():
            if search_again:
                self._queue.forget_search(place.find)
            return self._render(place)

    def answer(self, place: Place, anomalous: bool, whole_group: bool, note: str | None) -> str:
        with self._turn() as before:
            review, group = self._review, self._queue.group_at(place)
            require(
                not whole_group or (group.key == place.group and group.is_whole),
                "that group is out of date, so nothing was labelled; reload the page",
            )
            outcome = review.answer(
                group.led_by(place.row - 1, before.program),
                anomalous,
                whole_group=whole_group,
                by=self._by,
                note=note,
                condition=group.search,
            )
            notice = newly_held(review.shared.path, before, review.shared.state)
            following = Place() if whole_group else self._queue.after(place)
            return self._render(following, *filter(None, [notice]), answered=outcome)

    def skip(self, place: Place) -> str:
        with self._turn():
            if not place.find:
                self._review.skip(self._queue.group_at(place).question)
            return self._render(self._queue.after(place))

    def undo(self, place: Place, step: str) -> str:
        with self._turn():
            last = self._review.last_step
            if not last or step != str(last.number):
                return self._render(
                    place, "Nothing was undone: another tab has taken a step since."
                )
            self._review.undo()
            back = place if last.position is None else Place(last.position + 1, find=place.find)
            return self._render(back, f"Undone: {last.action}.")

    def events(self, place: Place) -> str:
        """This reads the whole log, so the page asks for it apart, and answers do not wait."""
        with self._turn() as model:
            self._review.question(place.row - 1)
        behind = self._events and self._events.behind(self._review.table, model, place.row - 1)
        return render("review_events", behind=behind)

    def count_alerts(self) -> int:
        with self._turn() as state:
            pass
        return int((self._scores(state) > state.threshold).sum())

    def preview_cutoff(self, share: float, honour_labels: bool) -> str:
        with self._turn():
            model = self._review.shared.with_rule(self._rule(share, honour_labels))
        alerts_now, scores = self.count_alerts(), self._scores(model)
        unheeded = model.labels.anomalous[model.unheeded()]
        return render(
            "review_cutoff",
            model=model,
            rows=int((~np.isnan(scores)).sum()),
            alerts=int((scores > model.threshold).sum()),
            alerts_now=alerts_now,
            missed=int(unheeded.sum()),
            false_alarms=int((~unheeded).sum()),
            histogram=charts.of_scores(scores, model.threshold),
        )

    def set_cutoff(self, place: Place, share: float, honour_labels: bool) -> str:
        with self._turn():
            self._review.set_rule(self._rule(share, honour_labels), self._by)
            model = self._review.shared.state
            return self._render(
                place, f"Saved the cut-off {model.threshold:.4g}: {model.cutoff_rule}."
            )

    def finish(self) -> str:
        with self._turn() as model:
            return render("review_finish", review=self._review, model=model)

    def close(self) -> None:
        """Wait for the request that is being served."""
        with self._lock:
            pass

    @contextmanager
    def _turn(self) -> Iterator[State]:
        with self._lock:
            self._review.shared.refresh()
            self._review.refresh()
            yield self._review.shared.state

    def _rule(self, share: float, honour_labels: bool) -> Rule:
        rule = self._review.shared.state.rule
        if honour_labels:
            return Rule("labels", share)
        return replace(rule, level=share) if rule.kind == "share" else Rule("share", share)

    def _scores(self, model: State) -> Floats:
        """Scoring the whole of a large table takes a while, so it does not hold up answers."""
        with self._scoring:
            if (scores := self._known_scores(model)) is None:
                scores = scan.score_table(self._review.table, model.program)
                self._scored.append((model, scores))
            return scores

    def _known_scores(self, model: State) -> Floats | None:
        review = self._review
        if len(review.positions) == review.valid.sum():
            return model.program.score_rows(review.rows)
        return next((scores for each, scores in tuple(self._scored) if each is model), None)

    def _render(
        self, place: Place, *news: str, template: str = "review_parts", **more: object
    ) -> str:
        model = self._review.shared.state
        scores = self._known_scores(model)
        # Until a large table has been scored again, the page shows the last count, faded.
        counted, latest = (model, scores) if scores is not None else self._scored[-1]
        return render(
            template,
            review=self._review,
            model=model,
            view=self._queue.view(place),
            alerts=int((latest > counted.threshold).sum()),
            alerts_are_stale=scores is None,
            news=news,
            **{"answered": None} | more,
        )
