"""What a project tells its goal: the table, the answers, and where those came from."""

import hashlib
import sqlite3
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.goals import Goal, ProvedGoal, Provenance
from actboost.goals.accuracy import Accuracy
from actboost.io.read import find_column
from actboost.project.state import State
from actboost.project.storage import answers, goals
from actboost.project.storage.classes import Classes
from actboost.project.storage.goals import Record
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

ADDED = "added"  # stands for a column that has each row's batch


class ModelNeeded(AttributeError):
    """A goal that was given only the answers has asked for something that needs the model."""


class GoalLearner:
    """The learner as a project's goal sees it. Without a `model`, it is enough for a verdict."""

    def __init__(self, project: "Project", model: Any = None) -> None:
        self._project, self._state, self._model = project, project.ledger.state(), model
        self._n_rows = len(project.rows if model is None else model)
        self.seed = project.store.setting("seed")
        self.task = project.task if model is None else model.task
        self.labels_ = self._state.values if model is None else model.labels_

    def __len__(self) -> int:
        return self._n_rows

    def __getattr__(self, name: str) -> Any:
        if self._model is None:
            raise ModelNeeded(name)
        return getattr(self._model, name)

    @property
    def classes_(self) -> np.ndarray:
        if self._model is None:
            return np.fromiter(sorted(self._state.classes), object)
        return self._model.classes_

    @cached_property
    def guesses_(self) -> dict[str, np.ndarray]:
        return {name: each[: len(self)] for name, each in self._project.sources.labels().items()}

    @property
    def old_labels_(self) -> np.ndarray | None:
        if self._project.rows.check_column is None:
            return None
        return np.fromiter(map(self._project.old_labels().get, range(len(self))), object)

    def column(self, name: str) -> np.ndarray:
        """Return a column's cells as text or, for "added", the number of each row's batch."""
        rows = self._project.rows
        if name == ADDED:
            return rows.batch_numbers()[: len(self)]
        name = find_column(rows.reader.names, name)
        return pl.concat(cells[name] for _, cells in rows.chunks()).to_numpy()[: len(self)]

    def table_hash(self) -> str:
        """Return the SHA-256 of the table's cells, written as JSON Lines."""
        digest = hashlib.sha256()
        for _, cells in self._project.rows.chunks():
            digest.update(cells.write_ndjson().encode())
        return digest.hexdigest()


def inform(goal: Goal, project: "Project", db: sqlite3.Connection, record: Record) -> None:
    """Tell a stored goal what its verdict depends on, beyond the labels."""
    state, late = project.ledger.state(), set[int]()
    goal.skipped = {*state.skipped}
    if isinstance(goal, Accuracy) and record.after_answer is not None:
        # An audit covers the rows that were skipped before it drew them, so it asks them again.
        drawn = goals.drawn(db, record.id)
        goal.skipped = {r for r in state.skipped if r in drawn and state.answers[r].id > drawn[r]}
        goal.n_drawn = record.n_drawn
        late = _harmless_to_audit(state, goal.sample()[0], record.after_answer)
    # Only a proof knows what counts as right: another goal's numbers have no tolerance.
    team = state.team if isinstance(goal, ProvedGoal) else None
    task = getattr(goal, "task", project.task)
    others = goals.select(db, "id != ?", record.id)
    goal.provenance = Provenance(
        imported=_imported(db, state),
        disputed={r for r in team.opinions.compared() if team.is_split(r, task)} if team else set(),
        late=late,
        model_labelled=state.model_labelled,
        row_name=lambda row: str(project.rows.row_ids([row])[0]),
        earlier_proofs=[_in_words(other) for other in others if other.n_drawn],
    )


def inform_for_report(goal: Goal, project: "Project", db: sqlite3.Connection, id_: int) -> None:
    """Add what only a report needs: the sources of guesses, and each drawn row's first answer."""
    classes = Classes(db)
    clause = """JOIN draws USING (row)
        WHERE goal = ? AND a.id > draws.after_answer AND action = 'label' ORDER BY a.id DESC"""
    value = answers.value_reader(project.task, classes.first_ids())
    first_answers = {a.row: value(a) for a in answers.select(db, classes.names(), clause, id_)}
    sources = [
        f"{source.record.name} ({source.record.kind}, {count(len(source.guesses), 'row')})"
        for source in project.sources.in_use()
    ]
    goal.provenance = replace(goal.provenance, first_answers=first_answers, sources=sources)


def _imported(db: sqlite3.Connection, state: State) -> set[int]:
    """Return the rows whose labels came with the table, or in a file that nobody had asked for."""
    query = "SELECT id FROM steps WHERE from_file OR NOT undoable"
    steps = {step for (step,) in db.execute(query)}
    given = state.answers.values()
    return {a.row for a in given if a.reason == "imported" and a.label and a.step in steps}


def _harmless_to_audit(state: State, order: np.ndarray, after_answer: int) -> set[int]:
    """Return the rows whose labels leave an audit standing, though it has not drawn them.

    Those are the rows that had a label when it began, for as long as that label stands, and the
    rows that were waiting on someone's screen. An answer to one of these replaces a prediction by
    a label that counts as right.
    """
    opinions = state.team.opinions.counted.values() if state.team else ()
    given = chain(state.answers.values(), *opinions)
    harmless = {a.row for a in given if a.id <= after_answer or a.reason == answers.LATE}
    # If an earlier proof had drawn the waiting row, its answer says "drawn" in place of "late".
    drawn = [row for row, answer in state.answers.items() if answer.reason == "drawn"]
    return harmless.union(np.intersect1d(drawn, order).tolist())


def _in_words(record: Record) -> str:
    settings = ", ".join(f"{name} {value}" for name, value in record.settings.items())
    outcome = f", left {record.verdict}" if record.verdict else ""
    return (
        f"{record.kind} ({settings}), set on {record.time[:10]}, "
        f"{count(record.n_drawn, 'row')} drawn{outcome}"
    )
