"""An open project, in the shapes that the page takes, for its owner or for an invited person."""

import hashlib
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from actboost.io.cells import count as counted
from actboost.io.formulas import unguard
from actboost.project import LabellerSession, Pick, Project, Session
from actboost.tasks.base import Task
from actboost.web.cards import Cards, Json
from actboost.web.remedies import for_page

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
        name = self.project.path.stem
        return {
            "id": self.id,
            "name": name,
            "input": describe_input(self.project.task),
            "columns": self.cards.columns,
            "tally": self.tally(),
        }

    def tally(self) -> Json:
        """Return the counts, and the claim about what would be exported."""
        state, (known, tally) = self.session().state(), self._tally
        if known is not state:
            counts, claim = Counter(self.project.counts()["classes"]), self.project.claim()
            tally = {
                "revision": state.revision,
                "rows": len(self.project),
                "labelled": len(state.labels),
                "skipped": len(state.skipped),
                "classes": [{**c._asdict(), "count": counts[c.name]} for c in state.class_info],
                "predicts": self.session().can_predict,
                "guess_sources": self.session().n_guess_sources,
                "batches": len(self.project.rows.batches()),
                "claim": claim,
                "closed": bool(self.project.setting("closed_classes")),
                "goal": self.project.goal(estimates=False),
                "team": state.team and {"overlap": self.project.setting("overlap")},
            }
            self._tally = state, tally
        return tally

    def commit(self, work: Callable[[], Json]) -> Json:
        """Return the reply that `work` makes, once the answer that it saves is on disk."""
        return work()

    def next_rows(self, tab: str, held: list[int], count: int, *, keep_going: bool = False) -> Json:
        """Return the rows that should follow those `held` by a tab, and the columns' ranking."""
        session = self.session(tab)
        if (claim := self.tally()["claim"]) and claim["warning"] and claim["verdict"] != "open":
            # The model's rows would end the audit at the next key press.
            picks = session.next_drawn(count, held=held) if keep_going else []
        else:
            picks = session.next(count, held=held)
        return {"rows": self._picked(picks), **self.column_notes()}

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
            finding = self.project.services.goals.is_search
            informed = len(labels) >= _LABELS_TO_RANK and learner.fit_.ready and not finding
            ranked = list(learner.column_importances()) if informed else []
            left_out = learner.left_out_
        position = {column["name"]: i for i, column in enumerate(self.cards.columns)}
        return {
            "ranking": [position[name] for name in ranked if name in position] or None,
            "left_out": left_out,
        }

    def random_rows(self, tab: str, held: list[int], count: int, *, failed: bool) -> Json:
        """Return rows to begin with while there is no model yet, or once it has `failed`."""
        session, goal = self.session(tab), self.project.goal(estimates=False)
        allowed = failed or not (session.can_predict or (goal and goal["holds_rows"]))
        picks = session.next_at_random(count, held=held) if allowed else []
        return {"rows": self._picked(picks, stand_in=True)}

    def guess(self, row: int) -> Json:
        """Return the model's prediction for a row, or the reason why none is shown."""
        self.project.rows.check([row])
        if self.session().is_blind(row):
            reason = "No prediction is shown during the proof, because it would sway your answer."
            return {"label": None, "reason": reason}
        with self.session().learner() as learner:
            task = learner.task
            if not self.session().can_predict:
                return {"label": None, "reason": f"A prediction needs {task.requirement}."}
            scores = learner.scores(rows=[row])
            label = task.format(learner.fit_.decode(scores)[0])
        return {"label": label, **task.certainty(scores[0])}

    def export(self, extension: str, **options: Any) -> tuple[bytes, int, list[str]]:
        """Return the file that `actboost export -o` would write, its unlabelled rows, and notes."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"export.{extension}")
            done = self.project.write_export(path, **options)
            content = path.read_bytes()
        notes = _apostrophe_notes(content) if extension == "csv" and not options.get("raw") else []
        blank = (done.rows - done.given - done.model_labelled) * done.failed
        return content, blank, [*notes, for_page(done.note)] if done.note else notes

    def _picked(self, picks: Sequence[Pick], **extras: Any) -> list[Json]:
        cards = self.cards.full([pick.row for pick in picks], **extras)
        pairs = zip(cards, picks, strict=True)
        return [card | pick._asdict() | self._offer(pick.row) for card, pick in pairs]

    def _offer(self, row: int) -> Json:
        """Return the guesses that the page may show with a row, if the project has any."""
        session = self.session()
        if not session.n_guess_sources:
            return {}
        ids = {info.name: info.id for info in session.state().class_info}
        guesses = session.guesses(row)
        return {"guesses": [g._asdict() | {"class_id": ids.get(g.label)} for g in guesses]}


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
            tally = {
                "rows": len(self.project),
                "labelled": len(state.labels),
                "skipped": len(state.skipped),
                "latest": latest,
                "classes": [{**c._asdict(), "count": counts[c.name]} for c in state.class_info],
                "closed": bool(self.project.setting("closed_classes")),
                "guess_sources": session.n_guess_sources,
                **dict.fromkeys(("claim", "goal")),
            }
            if self._last | tally != self._last:
                self._last = tally | {"revision": session.revision}
            return self._last

    def commit(self, work: Callable[[], Json]) -> Json:
        return self.session().commit(work)

    def column_notes(self) -> Json:
        return self._owner.column_notes()


def _apostrophe_notes(csv: bytes) -> list[str]:
    columns = pl.read_csv(csv, has_header=False, infer_schema=False)
    guarded = int(sum((unguard(column) != column).sum() for column in columns))
    note = (
        f"An apostrophe now leads {counted(guarded, 'cell')} that a spreadsheet would run as a "
        "formula. To do without, choose Excel or `raw=True`."
    )
    return [for_page(note)] if guarded else []
