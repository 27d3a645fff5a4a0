"""Setting a project's goal, asking its rows, and saying how far it has come."""

import inspect
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from actboost.errors import ActboostError
from actboost.goals import ExportPlan, Goal, Provenance, goal_class
from actboost.goals.find.goal import Find
from actboost.goals.finish import Finish
from actboost.io.labels import find_class, not_a_class, suggest_class
from actboost.project.goals import records
from actboost.project.goals.claim import GoalClaim, describe, with_team
from actboost.project.goals.loading import Answers, LoadedGoal, restore
from actboost.project.goals.records import Record
from actboost.project.ledger import Ledger, State
from actboost.project.model import ProjectModel
from actboost.project.reading import notify
from actboost.project.rows import Rows
from actboost.project.storage.store import Store
from actboost.project.team.consensus import beside_claim, save_votes

_OPPOSITES = {
    "yes": "no",
    "include": "exclude",
    "relevant": "irrelevant",
    "true": "false",
    "1": "0",
}


class _Lent(NamedTuple):
    goal: Goal
    record: Record
    classes: dict[int, str]


class Goals:
    """The goal of one project. Its verdict needs no model, and never waits for one."""

    def __init__(self, store: Store, rows: Rows, ledger: Ledger, model: ProjectModel) -> None:
        self._store, self._rows, self._ledger, self._model = store, rows, ledger, model
        self._with_model = LoadedGoal(store)  # guarded by the model's lock
        self._without_model, self._lock = LoadedGoal(store), threading.Lock()
        self._claim: tuple[State, str, GoalClaim] | None = None

    @property
    def is_set(self) -> bool:
        """Whether the project follows a goal."""
        with self._store.read() as db:
            return records.current(db) is not None

    @property
    def is_search(self) -> bool:
        """Whether the project's goal is to find the rows of one kind."""
        with self._store.read() as db:
            return (record := records.current(db)) is not None and record.kind == Find.name

    def set(self, kind: str, wanted: object = None, **settings: Any) -> None:
        """Follow a goal. One about the same subject takes up the earlier one's proof."""
        with self._store.write() as db:
            answers, cls = self._answers(self._ledger.state()), goal_class(kind)
            arguments = () if wanted is None else (self._spelling(wanted),)
            given = {name: value for name, value in settings.items() if value is not None}
            try:
                inspect.signature(cls).bind(answers, *arguments, **given)
            except TypeError as error:
                raise ActboostError(f"The goal {kind!r} cannot be set: {error}.") from error
            goal, classes = cls(answers, *arguments, **given), self._ledger.class_names()
            earlier = None
            for record in records.of_kind(db, kind):
                old = restore(self._store, record, answers, classes)
                if old.subject == goal.subject:
                    goal, earlier = cls(answers, **_carried_over(old, goal, given)), record.id
                    goal.load(old.dump())
                    break
            records.end(db)
            self._store.set(goal_after_audit=True)
            save_votes(db, None)  # A model must not vouch for the answers by which it is judged.
            records.write(db, earlier, kind, goal.settings, classes, goal.dump())

    def clear(self) -> None:
        """Follow no goal. Its proof is kept, in case it is set again."""
        with self._store.write() as db:
            records.end(db)
            self._store.set(goal_after_audit=False)

    def find_copies(self) -> None:
        """Under a search, find the copies among rows that are new to it. Its counts need them."""
        with self._store.read() as db:
            if (record := records.current(db)) is None:
                return
            with self._quick(record, self._ledger.state()) as goal:
                due = isinstance(goal, Find) and not goal.knows_copies
        if due:
            with self._lend():  # which compares the rows, and saves the result
                pass

    def claim(self) -> GoalClaim | None:
        """Return what the goal has proved by now; None without a goal."""
        with self._store.read() as db:
            if (record := records.current(db)) is None:
                return None
            state, known = self._ledger.state(), self._claim
            if known and known[0] is state and known[1] == record.version:
                return known[2]
            with self._quick(record, state) as goal:
                claim = GoalClaim(goal, self._export_plan, state.team)
        self._claim = state, record.version, claim
        return claim

    def met_claim(self) -> GoalClaim | None:
        """Return the claim if the goal is met."""
        claim = self.claim()
        return claim if claim and claim.verdict == "met" else None

    def summary(self) -> dict[str, Any] | None:
        """Return the goal with the model's opinions, ready for JSON; None without a goal."""
        with self._lend() as lent:
            team = self._ledger.state().team
            return lent and describe(lent.goal, with_team(lent.goal.summary(), team))

    def costs(self) -> list[dict[str, Any]] | None:
        """Return what a few accuracies would cost; None while the model cannot tell."""
        with self._lend() as lent:
            if lent and isinstance(lent.goal, Finish):
                return lent.goal.summary().details["costs"]
        if self._ledger.task.name == "number":  # its cost depends on a tolerance
            return None
        with self._model.learner() as learner:
            goal = Finish(learner)
            with self._store.read() as db:
                for record in records.of_kind(db, Finish.name):
                    goal.load(restore(self._store, record, learner, self._names()).dump())
            return goal.summary().details["costs"]

    def report(self) -> str:
        """Return the goal's report, in Markdown."""
        self.find_copies()
        with self._store.read() as db:
            if (record := records.current(db)) is None:
                raise _no_goal()
            state = self._ledger.state()
            with self._quick(record, state) as goal:
                return goal.report() + (f"\n{beside_claim(state.team)}\n" if state.team else "")

    def propose(self, n: int, pending: Sequence[int]) -> list[int]:
        """Return up to `n` rows that the goal needs. Any draws are on disk before they are seen."""
        while True:
            with self._lend() as lent:
                if lent is None:
                    return self._model.propose(n, pending=pending)
                saved = False
                try:
                    rows = lent.goal.query(n, pending=list(pending))
                    saved = self._save(lent)
                finally:
                    if not saved:
                        self._with_model.drop()
            if saved:
                return rows.tolist()

    def safe_rows(self) -> tuple[np.ndarray, str]:
        """Return a mask of the rows that are proved to reach the goal's accuracy, and the claim."""
        with self._lend() as lent:
            if lent is None or not isinstance(lent.goal, Finish):
                raise ActboostError(
                    "Rows are proved safe only on the way to an accuracy. Set one with "
                    "`set_goal()` and `accuracy=0.95`."
                )
            goal, safe = lent.goal, lent.goal.safe
        if not safe.any():
            return safe, "No row is proved yet."
        return safe, (
            f"With {100 * goal.confidence:g}% confidence, at least {100 * goal.accuracy:g}% of "
            f"the {safe.sum():,} proved rows are {goal.task.right}, counting the answers given as "
            f"right. Nothing is claimed of the other {(~safe).sum():,}."
        )

    def _export_plan(self) -> ExportPlan:
        with self._lend() as lent:
            return lent.goal.export_plan() if lent else ExportPlan()

    def _save(self, lent: _Lent, *, shown: bool = False) -> bool:
        """Store the goal's state, unless another process has changed the goal meanwhile."""
        goal, record, data = lent.goal, lent.record, lent.goal.dump()
        with self._store.read() as db:
            if records.current(db) == record and records.state(db, record) == data:
                return True
        # Unless it is `shown`, only a proof's state can change what the front ends show.
        with self._store.write(counted=shown or goal.proving) as db:
            if records.current(db) != record:
                return False
            version = records.write(db, record.id, record.kind, goal.settings, lent.classes, data)
        self._with_model.saved_as(version)
        return True

    @contextmanager
    def _lend(self) -> Iterator[_Lent | None]:
        """Lend the goal with the project's model."""
        if not self.is_set:
            yield None
            return
        while True:
            classes = self._names()
            with self._model.learner() as learner:
                with self._store.read() as db:
                    # The learner must know the rows and the names that the stored goal does.
                    if self._names() != classes or len(self._rows) != len(learner):
                        continue
                    record, lent = records.current(db), None
                    if record:
                        lent = _Lent(
                            self._with_model.get(record, learner, classes), record, classes
                        )
                        lent.goal.skipped = {*self._ledger.state().skipped}
                        lent.goal.provenance = Provenance(row_name=self._row_id)
                if lent and isinstance(lent.goal, Find):
                    if lent.goal.texts is None:
                        lent.goal.texts = self._embedded_texts(len(learner))
                    if not lent.goal.knows_copies:
                        lent.goal.identifiers = self._rows.identifiers(len(learner))
                    if lent.goal.find_copies():
                        with suppress(ActboostError):  # A read-only project can still be shown.
                            self._save(lent, shown=True)
                            continue
                yield lent
                return

    @contextmanager
    def _quick(self, record: Record, state: State) -> Iterator[Goal]:
        """Lend the goal with the answers alone."""
        with self._lock:
            goal = self._without_model.get(record, self._answers(state), self._names())
            goal.skipped, goal.provenance = {*state.skipped}, Provenance(row_name=self._row_id)
            yield goal

    def _answers(self, state: State) -> Answers:
        seed = self._store.setting("seed")
        return Answers(len(self._rows), self._ledger.task, seed, state.values)

    def _embedded_texts(self, n_rows: int) -> Any:
        """Return the columns of text that the learner has only as embeddings, or None."""
        names = self._rows.reader.embedded
        return self._rows.cells()[:n_rows, names] if names else None

    def _row_id(self, row: int) -> str:
        return str(self._rows.row_ids([row])[0])

    def _names(self) -> dict[int, str]:
        return self._ledger.class_names()

    def _spelling(self, wanted: object) -> str:
        """Return the class that a goal is about, declaring it if it is new."""
        known = self._ledger.state().classes
        if self._ledger.closed and not find_class(str(wanted), known):
            raise not_a_class(str(wanted), known)
        (name,) = self._ledger.add_classes([wanted])
        if known and name not in known:
            new = f"{name!r} is a new {self._ledger.task.nouns[0]}."
            if close := suggest_class(name, known):
                notify([f"{new} If it is a slip for {close!r}, merge them with `rename_class()`."])
            else:
                notify([f"{new} The others are {', '.join(map(repr, known))}."])
        is_open = self._ledger.task.name == "class" and not self._ledger.closed
        if is_open and set(known) <= {name}:
            # Most answers will be the other one, so it needs a key from the start.
            self._ledger.add_classes([_OPPOSITES.get(name.casefold(), f"not {name}")])
        return name


def _carried_over(old: Goal, new: Goal, given: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of `new`, with the confidence of the proof that it takes up."""
    confidence = old.settings.get("confidence")
    if confidence is None or (not old.proving and "confidence" in given):
        return new.settings
    if given.get("confidence", confidence) != confidence:
        raise ActboostError(
            f"This proof began at {100 * confidence:g}% confidence, which cannot change once rows "
            "are drawn. Leave out `confidence=`."
        )
    return new.settings | {"confidence": confidence}


def _no_goal() -> ActboostError:
    return ActboostError("This project has no goal. Set one with `set_goal()`.")
