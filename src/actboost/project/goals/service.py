"""The lifecycle of a project's goal: loading it, asking its rows, and storing its draws."""

import sqlite3
import threading
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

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


class Lent(NamedTuple):
    """The current goal with the project's model, and its record at that time."""

    goal: Goal
    record: Record


class Goals:
    """The goal of one project. Its verdict needs no model, and never waits for one.

    So the goal is kept in memory twice: with the model, under the model's lock, and with the
    answers alone, under a lock of its own.
    """

    def __init__(self, project: "Project") -> None:
        self.project, self._store, self._lock = project, project.store, threading.RLock()
        self._loaded: dict[bool, tuple[tuple[Any, ...], Goal]] = {}  # by whether it has the model
        self._claim: tuple[State, Claim] | None = None

    def record(self) -> Record | None:
        """Return the record of the goal that was set last, unless it was cleared."""
        with self._store.read() as db:
            return stored.current(db)

    def last_claim(self) -> Claim | None:
        """Return what that goal has proved by now, even if later answers have ended it."""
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
        return (record := self.record()) is not None and "wanted" in record.settings

    def hidden(
        self, rows: Sequence[int], *, asking: bool = False, state: State | None = None
    ) -> np.ndarray:
        """Tell for which rows no prediction or guess may be shown, nor anything made from them.

        That holds for a row that any proof has drawn, until it is answered.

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
            labels = (state or self.project.ledger.state()).values
        every = claim is not None and claim.proving and claim.verdict == "open"
        unknown_in = self.project.ledger.task.unknown_in  # Such an answer is asked for again.
        unanswered = (row not in labels or bool(unknown_in(labels[row])) for row in rows)
        return np.fromiter(unanswered, bool) & (every | np.isin(rows, list(drawn)))

    def summary(self) -> dict[str, Any] | None:
        """Return the goal with the model's estimates, ready for JSON; None without a goal."""
        with self.lend() as lent:
            if lent is None:
                return None
            team = self.project.ledger.state().team
            return Claim.of(lent.goal, lent.record, lent.goal.summary(), team).described

    def report(self) -> str:
        """Return the goal's report, in Markdown."""
        self.find_copies()
        with self._store.read() as db:
            if (record := stored.current(db)) is None:
                raise ActboostError("This project has no goal. Set one with `set_goal()`.")
            goal, team = self.load(record), self.project.ledger.state().team
            evidence.inform_for_report(goal, self.project, db, record)
        notes = [record.note, team and beside_claim(team)]
        return goal.report() + "".join(f"\n{note}\n" for note in notes if note)

    def export_plan(self) -> ExportPlan:
        """Return what the goal changes in an export. The model is loaded only if it is needed."""
        if (claim := self.claim()) is None:
            return ExportPlan()
        with suppress(ModelNeeded):
            return self.load(claim.record).export_plan()
        with self.lend() as lent:
            return lent.goal.export_plan() if lent else ExportPlan()

    def propose(self, n: int, pending: Sequence[int]) -> list[int]:
        """Return up to `n` rows that the goal needs. Any draws are on disk before they are seen."""
        while True:
            if (claim := self.claim()) and claim.fragile:
                return self.draw(n, pending)
            with self.lend() as lent:
                if lent is None:
                    return self.project.model.propose(n, pending=pending)
                saved = False
                try:
                    rows = lent.goal.query(n, pending=list(pending))
                    saved = self._save(lent)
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
                self.write(db, id_, goal)

    # Loading and storing

    def load(self, record: Record, model: Any = None) -> Goal:
        """Return a stored goal that no other caller shares."""
        with self._store.read() as db:
            # Another process may have stored more draws since the record was read.
            record = next(iter(stored.select(db, "id = ?", record.id)), record)
            state = self.project.ledger.state()
            try:
                cls = goal_class(record.kind)
                goal = cls(GoalLearner(self.project, state, model), **record.settings)
            except ActboostError as error:
                raise Unusable(f"The goal cannot be followed any more. {error}") from error
            try:
                goal.load(stored.state(db, record.id))
            except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
                raise self._store.damaged() from error
            evidence.inform(goal, self.project, db, record, state)
        return goal

    def write(self, db: sqlite3.Connection, id_: int, goal: Goal, data: bytes | None = None) -> str:
        """Store a goal and its draws, and return the record's new version."""
        stored.add_draws(db, id_, goal.drawn.tolist())
        return stored.write(db, id_, goal.settings, data or goal.dump(), proving=goal.proving)

    @contextmanager
    def quick(self, record: Record) -> Iterator[Goal]:
        """Lend a goal with the answers alone. Writers wait until the block ends."""
        with self._store.read() as db, self._lock:
            yield self._in_memory(db, record, None)

    @contextmanager
    def lend(self) -> Iterator[Lent | None]:
        """Lend the active goal with the project's model, or None if there is no such goal."""
        while self.claim():
            classes = self.project.ledger.class_names()
            with self.project.model.learner() as model:
                with self._store.read() as db:
                    record, names = stored.current(db), self.project.ledger.class_names()
                    # The model must know the rows and the names that the stored goal does.
                    if not record or names != classes or len(self.project.rows) != len(model):
                        continue
                    lent = Lent(self._in_memory(db, record, model), record)
                if self._prepare_search(lent.goal):
                    with suppress(ActboostError):  # A read-only project can still be shown.
                        self._save(lent, shown=True)
                        continue
                yield lent
                return
        yield None

    def _in_memory(self, db: sqlite3.Connection, record: Record, model: Any) -> Goal:
        """Return the goal that is kept in memory, after loading it if the file's differs."""
        key = record.version, len(self.project.rows), self.project.sources.version()
        known = self._loaded.get(model is not None)
        if known is None or known[0] != key:
            goal = self.load(record, model)
            self._loaded[model is not None] = key, goal
            return goal
        state, goal = self.project.ledger.state(), known[1]
        goal.learner = GoalLearner(self.project, state, model)
        evidence.inform(goal, self.project, db, record, state)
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

    def _save(self, lent: Lent, *, shown: bool = False) -> bool:
        """Store the goal's state, unless another process has changed the goal meanwhile."""
        (goal, record), data = lent, lent.goal.dump()
        with self._store.read() as db:
            if stored.current(db) == record and stored.state(db, record.id) == data:
                return True
        # Unless it is `shown`, only a proof's state can change what the front ends show.
        with self._store.write(counted=shown or goal.proving) as db:
            if stored.current(db) != record:
                return False
            version = self.write(db, record.id, goal, data)
        self._loaded[True] = (version, *self._loaded[True][0][1:]), goal
        return True


def goal(project: "Project", *, estimates: bool = True) -> dict[str, Any] | None:
    """Return `kind`, `settings`, `proving`, `text` and the goal's `Summary`; None without one.

    Without `estimates` it holds only what is proved, and needs no model.
    """
    if estimates:
        return project.goals.summary()
    claim = project.goals.claim()
    return claim.described if claim else None


def goal_report(project: "Project") -> str:
    """Return the goal's claim with its counts, method and seed, in Markdown."""
    return project.goals.report()


def claim(project: "Project", *, latest: bool = False) -> dict[str, Any] | None:
    """Return what has been proved about `export(latest=latest)`; None if nothing was claimed.

    The keys are `kind`, `verdict`, `active`, `covers`, `text`, and `warning`, which says what
    an answer outside the claim would do to it.
    """
    claim = project.goals.last_claim()
    return claim.of_export(latest=latest) if claim else None
