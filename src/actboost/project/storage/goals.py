"""The tables `goals` and `draws`. A goal that is cleared or replaced keeps its proof."""

import json
import sqlite3
import uuid
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from actboost.project.storage.answers import last_id
from actboost.project.storage.store import now

if TYPE_CHECKING:
    from actboost.goals import Goal

_SELECT = """SELECT id, kind, settings, version, time, ended, verdict, note, after_answer,
    (SELECT count(*) FROM draws WHERE goal = id) FROM goals WHERE {} ORDER BY id"""


class Record(NamedTuple):
    """A stored goal, without its state. The manual's page on the format describes the fields."""

    id: int
    kind: str
    settings: dict[str, Any]
    version: str
    time: str
    ended: str | None
    verdict: str | None
    note: str | None
    after_answer: int | None
    n_drawn: int


def select(db: sqlite3.Connection, where: str = "1", *values: object) -> list[Record]:
    """Return the goals that an SQL condition picks, oldest first."""
    found = db.execute(_SELECT.format(where), values)
    return [Record(id_, kind, json.loads(text), *rest) for id_, kind, text, *rest in found]


def current(db: sqlite3.Connection) -> Record | None:
    """Return the goal that the project follows."""
    return next(iter(select(db, "ended IS NULL")), None)


def state(db: sqlite3.Connection, id_: int) -> bytes:
    """Return a goal's state, for `Goal.load`."""
    return bytes(db.execute("SELECT state FROM goals WHERE id = ?", (id_,)).fetchone()[0])


def end(db: sqlite3.Connection, verdict: str | None) -> None:
    """Stop following the current goal, and note how it stood."""
    db.execute("UPDATE goals SET ended = ?, verdict = ? WHERE ended IS NULL", (now(), verdict))


def follow(db: sqlite3.Connection, id_: int | None, kind: str) -> int:
    """Make the goal `id_` the current one, or else a new goal. Return its id, to `write` to."""
    if id_ is not None:
        db.execute("UPDATE goals SET ended = NULL, verdict = NULL WHERE id = ?", (id_,))
        return id_
    query = "INSERT INTO goals (time, kind, settings, version, state) VALUES (?, ?, '{}', '', x'')"
    return int(db.execute(query, (now(), kind)).lastrowid or 0)


def write(db: sqlite3.Connection, id_: int, goal: "Goal", data: bytes | None = None) -> str:
    """Store a goal with its draws, and return its new version. `data` is its `dump`, if known."""
    version, began = uuid.uuid4().hex, last_id(db)
    add_draws(db, id_, goal.drawn.tolist())
    db.execute(
        "UPDATE goals SET settings = ?, state = ?, version = ?, "
        "after_answer = CASE WHEN ? THEN coalesce(after_answer, ?) END WHERE id = ?",
        (json.dumps(goal.settings), data or goal.dump(), version, bool(goal.proving), began, id_),
    )
    return version


def add_draws(db: sqlite3.Connection, id_: int, rows: Iterable[int]) -> None:
    """Note that a goal has drawn these rows. Those that it had drawn before stay as they are."""
    query = "INSERT OR IGNORE INTO draws SELECT ?, value, ? FROM json_each(?)"
    db.execute(query, (id_, last_id(db), json.dumps(list(rows))))


def drawn(db: sqlite3.Connection, id_: int | None = None) -> dict[int, int]:
    """Return the rows that one goal has drawn, or any goal, each with the last answer before."""
    # One step of SQLite, because a step for each row would keep a busy server's file locked.
    query = """SELECT json_group_array(json_array(row, last)) FROM (
        SELECT row, max(after_answer) AS last FROM draws WHERE goal = coalesce(?, goal) GROUP BY row
    )"""
    return dict(json.loads(db.execute(query, (id_,)).fetchone()[0]))
