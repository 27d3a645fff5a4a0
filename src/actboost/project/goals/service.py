"""The lifecycle of a project's goal: loading it, asking its rows, and storing its draws."""

import sqlite3
import threading
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from actboost.errors import ActboostError
from actboost.goals import ExportPlan, Goal, Summary, goal_class
from actboost.goals.accuracy import Accuracy
from actboost.project.goals import evidence
from actboost.project.goals.claim import Claim
from actboost.project.goals.evidence import GoalLearner, ModelNeeded
from actboost.project.state import State
from actboost.project.storage import goals as stored
from actboost.project.storage.goals import Record
from actboost.project.team.consensus import beside_claim

if TYPE_CHECKING:
    from actboost.project.project import Project


class Unusable(ActboostError):
    """A stored goal no longer fits the project, for example because its source was removed."""


class Goals:
    """The goal of one project. Its verdict needs no model, and never waits for one.

    So the goal is kept in memory twice: with the model, under the model's lock, and with the
    answers alone, under a lock of its own.
    """

    def __init__(self, project: "Project") -> None:
        self.project, self._store, self._lock = project, project.store, threading.RLock()
        self._loaded: dict[bool, tuple[tuple[Any, ...], Goal]] = {}  # by whether it has the model
        self._claim: tuple[State, Claim] | None = None

    def last_claim(self) -> Claim | None:
        """Return what the goal has proved by now, even if later answers have ended it."""
        with self._store.read() as db:
            if (record := stored.current(db)) is None:
                return None
            state, known = self.project.ledger.state(), self._claim
            if known and known[0] is state and known[1].record == record:
                return known[1]
            try:
                with self.quick(record) as goal:
                    claim = Claim.of(goal, record, goal.quick_summary(), state.team)
            except Unusable as error:
                claim = Claim(record, Summary(record.kind, "unproved", "done", str(error)))
        self._claim = state, claim
        return claim

    def claim(self) -> Claim | None:
        """Return what the project's goal has proved by now, or None if it has no active goal."""
        claim = self.last_claim()
        return claim if claim and claim.active else None

    def asking(self) -> Claim | None:
        """Return the claim if the goal decides the next rows. An audit with a verdict does not."""
        claim = self.claim()
        return None if claim and claim.fragile and claim.verdict != "open" else claim

    @property
    def is_search(self) -> bool:
        """Whether the goal asks mostly rows of one class, from which a model learns no shares."""
        return (claim := self.claim()) is not None and "wanted" in claim.record.settings

    def hidden(
        self, rows: Sequence[int], *, asking: bool = False, state: State | None = None
    ) -> np.ndarray:
        """Tell for which rows no prediction or guess may be shown, nor anything made from them.

        That holds for a row that any proof has drawn, until it is answered and, in a team,
        settled.

        Parameters
        ----------
        asking
            Whether the rows are shown to be answered. While a proof is open, all such rows are
            hidden, because one that waits on a screen may yet be drawn.
        state
            The answers to go by, if not everyone's. A second opinion must be blind too.
        """
        with self._store.read() as db:
            drawn, claim = stored.drawn(db), self.claim() if asking else None
            everyones = self.project.ledger.state()
        every = claim is not None and claim.proving and claim.verdict == "open"
        hidden, labels = every | np.isin(rows, list(drawn)), (state or everyones).values
        unsettled = set(everyones.team.conflicts if everyones.team else ())
        for i in np.flatnonzero(hidden).tolist():
            if (row := rows[i]) in labels and row not in unsettled:
                # An answer that says nothing of a newer tag is asked for again.
                hidden[i] = bool(self.project.task.unknown_in(labels[row]))
        return hidden

    def export_plan(self) -> ExportPlan:
        """Return what the goal changes in an export. The model is loaded only if it is needed."""
        if (claim := self.claim()) is None:
            return ExportPlan()
        with suppress(ModelNeeded):
            return self.load(claim.record).export_plan()
        with self.lend() as (goal, _):
            return goal.export_plan() if goal else ExportPlan()

    def propose(self, n: int, pending: Sequence[int]) -> list[int]:
        """Return up to `n` rows that the goal needs. Any draws are on disk before they are seen."""
        while True:
            if (claim := self.claim()) and claim.fragile:
                return self.draw(n, pending)
            with self.lend() as (goal, record):
                if not (goal and record):
                    return self.project.model.propose(n, pending=pending)
                saved = False
                try:
                    rows = goal.query(n, pending=list(pending))
                    saved = self._save(goal, record)
                finally:
                    if not saved:
                        self._loaded.pop(True, None)
            if saved:
                return rows.tolist()

    def draw(self, n: int, besides: Sequence[int] = ()) -> list[int]:
        """Return an audit's next rows, even after its verdict; none if no audit is under way.

        Its order was fixed when it began, so this needs no model and rewrites no prediction.
        """
        with self._store.write() as db:
            if not ((claim := self.claim()) and claim.fragile):
                return []
            with self.quick(claim.record) as goal:
                assert isinstance(goal, Accuracy)
                rows = goal.draw(n, exclude=list(besides))
                stored.add_draws(db, claim.record.id, goal.drawn[claim.record.n_drawn :].tolist())
        return rows.tolist()

    def find_copies(self) -> None:
        """Let a search find the copies among rows that are new to it. Its counts need them."""
        if claim := self.claim():
            with self.quick(claim.record) as goal:
                due = not getattr(goal, "knows_copies", True)
            if due:
                with self.lend():  # which compares the rows, and saves the result
                    pass

    @contextmanager
    def renaming(self) -> Iterator[None]:
        """Let every stored goal follow the classes that the block renames or merges.

        Each is loaded first, so that it judges its draws by the answers from before a merge.
        """
        with self._store.write() as db:
            before, loaded = self.project.ledger.class_names(), {}
            for record in stored.select(db):
                with suppress(Unusable):
                    loaded[record.id] = self.load(record)
            yield
            after = self.project.ledger.class_names()
            names = {old: after[id_] for id_, old in before.items() if after[id_] != old}
            for id_, goal in loaded.items() if names else ():
                goal.rename(names)
                stored.write(db, id_, goal)

    def end(self) -> None:
        """Stop following the goal, and note how it stood."""
        with self._store.write() as db:
            claim = self.last_claim()
            stored.end(db, claim.verdict if claim else None)

    def follow(self, goal: Goal, id_: int | None = None) -> int:
        """Make a goal the project's, in the record `id_` or in a new one. Return the id."""
        with self._store.write() as db:
            self.end()
            id_ = stored.follow(db, id_, goal.name)
            stored.write(db, id_, goal)
        return id_

    def records(self, kind: str | None = None) -> list[Record]:
        """Return the stored goals, or those of one kind, oldest first."""
        with self._store.read() as db:
            return stored.select(db, "kind = coalesce(?, kind)", kind)

    # Loading and storing

    def load(self, record: Record, model: Any = None) -> Goal:
        """Return a stored goal that no other caller shares."""
        with self._store.read() as db:
            # Another process may have stored more draws since the record was read.
            record = next(iter(stored.select(db, "id = ?", record.id)), record)
            try:
                goal = goal_class(record.kind)(GoalLearner(self.project, model), **record.settings)
            except ActboostError as error:
                raise Unusable(f"The goal cannot be followed any more. {error}") from error
            try:
                goal.load(stored.state(db, record.id))
            except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
                raise self._store.damaged() from error
            evidence.inform(goal, self.project, db, record)
        return goal

    @contextmanager
    def quick(self, record: Record) -> Iterator[Goal]:
        """Lend a goal with the answers alone. Writers wait until the block ends."""
        with self._store.read() as db, self._lock:
            yield self._in_memory(db, record, None)

    @contextmanager
    def lend(self) -> Iterator[tuple[Goal, Record] | tuple[None, None]]:
        """Lend the active goal with the project's model, and its record, if there is one."""
        while self.claim():
            classes = self.project.ledger.class_names()
            with self.project.model.learner() as model:
                with self._store.read() as db:
                    record, names = stored.current(db), self.project.ledger.class_names()
                    # The model must know the rows and the names that the stored goal does.
                    if not record or names != classes or len(self.project.rows) != len(model):
                        continue
                    goal = self._in_memory(db, record, model)
                if self._prepare_search(goal):
                    with suppress(ActboostError):  # A read-only project can still be shown.
                        self._save(goal, record, shown=True)
                        continue
                yield goal, record
                return
        yield None, None

    def _in_memory(self, db: sqlite3.Connection, record: Record, model: Any) -> Goal:
        """Return the goal that is kept in memory, after loading it if the file's differs."""
        key = record.version, len(self.project.rows), self.project.sources.version()
        known = self._loaded.get(model is not None)
        if known and known[0] == key:
            goal = known[1]
            goal.learner = GoalLearner(self.project, model)
            evidence.inform(goal, self.project, db, record)
        else:
            self._loaded[model is not None] = key, (goal := self.load(record, model))
        return goal

    def _prepare_search(self, goal: Any) -> bool:
        """Give a search the cells that the model lacks. Tell whether it compared any new rows."""
        if not hasattr(goal, "find_copies"):
            return False
        rows, n_rows = self.project.rows, len(goal.learner)
        if goal.texts is None and rows.reader.embedded:
            goal.texts = rows.cells()[:n_rows, rows.reader.embedded]
        if not goal.knows_copies:
            goal.identifiers = rows.identifiers(n_rows)
        return bool(goal.find_copies())

    def _save(self, goal: Goal, record: Record, *, shown: bool = False) -> bool:
        """Store the goal's state, unless another process has changed the goal meanwhile."""
        data = goal.dump()
        with self._store.read() as db:
            if stored.current(db) == record and stored.state(db, record.id) == data:
                return True
        # Unless it is `shown`, only a proof's state can change what the front ends show.
        with self._store.write(counted=shown or goal.proving) as db:
            if stored.current(db) != record:
                return False
            version = stored.write(db, record.id, goal, data)
        self._loaded[True] = (version, *self._loaded[True][0][1:]), goal
        return True


def goal(project: "Project", *, estimates: bool = True) -> dict[str, Any] | None:
    """Return `kind`, `settings`, `proving`, `text` and the goal's `Summary`; None without one.

    Without `estimates` it holds only what is proved, and needs no model.
    """
    if not estimates:
        return now.described if (now := project.goals.claim()) else None
    with project.goals.lend() as (followed, record):
        if not (followed and record):
            return None
        team = project.ledger.state().team
        return Claim.of(followed, record, followed.summary(), team).described


def goal_report(project: "Project") -> str:
    """Return the goal's claim with its counts, method and seed, in Markdown."""
    project.goals.find_copies()
    with project.store.read() as db:
        if (record := stored.current(db)) is None:
            raise ActboostError("This project has no goal. Set one with `set_goal()`.")
        followed, team = project.goals.load(record), project.ledger.state().team
        evidence.inform_for_report(followed, project, db, record.id)
    notes = [record.note, team and beside_claim(team)]
    return followed.report() + "".join(f"\n{note}\n" for note in notes if note)


def claim(project: "Project", *, latest: bool = False) -> dict[str, Any] | None:
    """Return what has been proved about `export(latest=latest)`; None if nothing was claimed.

    The keys are `kind`, `verdict`, `active`, `covers`, `text`, and `warning`, which says what
    an answer outside the claim would do to it.
    """
    claim = project.goals.last_claim()
    return claim.of_export(latest=latest) if claim else None
