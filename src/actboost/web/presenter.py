"""An open project, in the shapes that the page takes, for its owner or for an invited person."""

import hashlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

from actboost.project import LabellerSession, Pick, Project, Session
from actboost.tasks.base import Task
from actboost.web.cards import Cards, Json

# With fewer labels the columns' importances are mostly noise.
_LABELS_TO_RANK = 10
# How often the labels are counted, to see whether the ranking is due.
_RANKING_SECONDS = 5.0


def describe_input(task: Task) -> Json:
    """Return all that the page knows of a task: how to ask for its labels."""
    return asdict(task.input) | {"nouns": task.nouns}


class Presenter:
    """Any thread may call any method. Only those that need the model wait for it."""

    labeller: str | None = None
    """The invited person to whom the project is shown; None for its owner."""

    def __init__(self, project: Project) -> None:
        self.project = project
        identity = f"{project.path.resolve()} {project.setting('uuid')}"
        self.id = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        self._cards: Cards | None = None
        self._cards_lock = threading.Lock()
        self._tally: tuple[object, Json] = (None, {})
        self._next_count = 0.0
        self._column_notes: tuple[int, Json] | None = None  # and the number of labels then

    def session(self, tab: str | None = None) -> Session:
        """Return the session of a browser tab."""
        return Session(self.project, name=tab)

    @property
    def cards(self) -> Cards:
        """Cards for every row, those added since the start too."""
        with self._cards_lock:
            if self._cards is None or self._cards.n_rows != len(self.project):
                self._cards = Cards(self.project)
            return self._cards

    def describe(self) -> Json:
        """Return what the page needs before it can show a row."""
        return {
            "id": self.id,
            "name": self.project.path.stem,
            "input": describe_input(self.project.task),
            "columns": self.cards.columns,
            "tally": self.tally(),
        }

    def tally(self) -> Json:
        """Return the counts, and the claim about what would be exported."""
        state, (known, tally) = self.session().state(), self._tally
        if known is not state:
            tally = self._counts(self.session(), self.project.counts()["classes"]) | {
                "revision": state.revision,
                "predicts": self.session().can_predict,
                "batches": len(batches := self.project.rows.batches()),
                "last_batch": batches[-1].described(),
                "claim": self.project.claim(),
                "goal": self.project.goal(estimates=False),
                "team": state.team and {"overlap": self.project.setting("overlap")},
            }
            self._tally = state, tally
        return tally

    def _counts(self, session: Session, classes: Mapping[str, int]) -> Json:
        """Return the part of a tally that everyone gets, as their session sees the project."""
        state = session.state()
        return {
            "rows": len(self.project),
            "labelled": len(state.labels),
            "skipped": len(state.skipped),
            "classes": [c._asdict() | {"count": classes.get(c.name, 0)} for c in state.class_info],
            "closed": bool(self.project.setting("closed_classes")),
            "guess_sources": session.n_guess_sources,
        }

    def commit(self, work: Callable[[], Json]) -> Json:
        """Return the reply that `work` makes, once the answer that it saves is on disk."""
        return work()

    def column_notes(self) -> Json:
        """Return the columns' ranking and those left out, anew when the labels have doubled."""
        if (known := self._column_notes) and time.monotonic() < self._next_count:
            return known[1]
        self._next_count = time.monotonic() + _RANKING_SECONDS
        labelled = len(self.session().state().labels)
        if known is None or labelled >= max(2 * known[0], _LABELS_TO_RANK):
            if known:  # Other threads make do with the old one meanwhile.
                self._column_notes = labelled, known[1]
            self._column_notes = known = labelled, self._rank_columns()
        return known[1]

    def _rank_columns(self) -> Json:
        with self.session().learner() as learner:
            labels = learner.labels_
            # A search does not fit the engine, and should not wait for it.
            finding = self.project.goals.is_search
            informed = len(labels) >= _LABELS_TO_RANK and learner.fit_.ready and not finding
            ranked = list(learner.column_importances()) if informed else []
            left_out = learner.left_out_
        position = {column["name"]: i for i, column in enumerate(self.cards.columns)}
        return {
            "ranking": [position[name] for name in ranked if name in position] or None,
            "left_out": left_out,
        }

    def picked(self, picks: Sequence[Pick], **extras: Any) -> list[Json]:
        """Return the cards of rows to ask, each with the guesses that may be shown with it."""
        session, cards = self.session(), self.cards.full([pick.row for pick in picks], **extras)
        cards = [card | pick._asdict() for card, pick in zip(cards, picks, strict=True)]
        if session.n_guess_sources:
            ids = {info.name: info.id for info in session.state().class_info}
            for card in cards:
                guesses = session.guesses(card["row"])
                card["guesses"] = [g._asdict() | {"class_id": ids.get(g.label)} for g in guesses]
        return cards


class LabellerPresenter(Presenter):
    """Shares the owner's cards and model, and nothing that tells of other people's answers."""

    def __init__(self, owner: Presenter, name: str) -> None:
        super().__init__(owner.project)
        self.labeller, self._owner, self._lock = name, owner, threading.Lock()
        # A browser keeps unsaved answers and tokens by this id, so each person needs their own.
        self.id = hashlib.sha256(f"{owner.id} {name}".encode(errors="replace")).hexdigest()[:16]
        self._last: Json = {}

    def session(self, tab: str | None = None) -> LabellerSession:
        assert self.labeller is not None
        return LabellerSession(self.project, self.labeller, name=tab)

    @property
    def cards(self) -> Cards:
        return self._owner.cards.without_labels()

    def describe(self) -> Json:
        return super().describe() | {"labeller": self.labeller}

    def tally(self) -> Json:
        """Return this person's counts. The revision rises only when something in them changes."""
        session = self.session()
        with session.reading(), self._lock:
            state, classes_in = session.state(), self.project.task.classes_in
            counts = Counter(chain.from_iterable(map(classes_in, state.values.values())))
            latest = max((answer.id for answer in state.answers.values()), default=0)
            tally = self._counts(session, counts) | {"latest": latest, "claim": None, "goal": None}
            if self._last | tally != self._last:
                self._last = tally | {"revision": session.revision}
            return self._last

    def commit(self, work: Callable[[], Json]) -> Json:
        return self.session().commit(work)

    def column_notes(self) -> Json:
        return self._owner.column_notes()
