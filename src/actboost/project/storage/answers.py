"""The tables of steps and answers. Both only grow; undoing marks a step.

A label is stored as a class's id, or as JSON that the task writes. Above this module it is one
standard text, such as "spam", "12.5" or "a|b". Classes are stored by id, so a rename or a merge
rewrites no answer.
"""

import getpass
import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from actboost.io.cells import fold
from actboost.project.storage.classes import Classes
from actboost.project.storage.store import now
from actboost.tasks import Task, get_task

# Some of the reasons for which a row is shown. The manual's page on the history lists them all.
RULING = "ruling"  # A team's owner settles the row, or clears everyone's answers to it.
LATE = "late"  # An invited person answers a row that the audit has not drawn.
SECOND_OPINIONS = OVERLAP, DOUBTED = "overlap", "doubted"

# One step of SQLite returns all the answers. Each step gives up Python's lock, and on a busy server
# getting that back for every row would keep the file locked against writers for long.
_SELECT = """SELECT '[' || coalesce(group_concat(answer), '') || ']' FROM (
    SELECT json_array(
        a.id, step, row, action, class, value, given, reason, who, time, undone IS NOT NULL,
        by_model, from_file IS 0
    ) AS answer FROM answers AS a JOIN steps ON steps.id = step {})"""


class Answer(NamedTuple):
    """One entry of the history. `label` is the class's name today, `given` its name then.

    `action` is "label", "skip", "clear", or "confirm" for a label that the row already had.
    For tags, `offered` is the highest id that a tag had then: later tags are unknown here.
    With `by_model`, `who` is a language model. A `direct` answer came in no file.
    """

    id: int
    step: int
    row: int
    action: str
    label: str | None
    given: str | None
    reason: str
    who: str
    time: str
    undone: bool
    offered: int | None = None
    by_model: bool = False
    direct: bool = False


class Entry(NamedTuple):
    """An answer as it is written. A label has a `class_id` or else a JSON `value`."""

    row: int
    action: str
    reason: str
    class_id: int | None = None
    given: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class Author:
    """Who gives a step's answers, and by which way.

    Attributes
    ----------
    who
        The person; by default the user logged in.
    session
        The browser tab or terminal, if any.
    key
        Names the step, so that a retry is saved once.
    from_file
        Whether the answers came in a table.
    undoable
        False for labels that came with the rows.
    part_of
        The first step of the same file, if it held several people's answers.
    by_model
        Whether `who` is a language model, whose answer gives way to any person's.
    """

    who: str | None = None
    session: str | None = None
    key: str | None = None
    from_file: bool = False
    undoable: bool = True
    part_of: int | None = None
    by_model: bool = False

    @property
    def name(self) -> str:
        """The person's name."""
        return self.who or login()


def login() -> str:
    """Return the name of the user logged in."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return "unknown"


def is_owner(name: str) -> bool:
    """Tell whether this is the name under which the owner's answers are saved."""
    return fold(name) == fold(login())


def select(
    db: sqlite3.Connection, names: Mapping[int, str], clause: str, *values: object
) -> list[Answer]:
    """Return the answers that an SQL clause picks, given today's name for each class id."""
    (setting,) = db.execute("SELECT value FROM settings WHERE key = 'task'").fetchone()
    task, found = get_task(json.loads(setting)), []
    decode = cache(lambda value: task.from_stored(json.loads(value), names))
    for record in json.loads(db.execute(_SELECT.format(clause), values).fetchone()[0]):
        *first, class_, value, given, reason, who, time, undone, by_model, direct = record
        label, offered = (names.get(class_), None) if value is None else decode(value)
        flags = bool(undone), offered, bool(by_model), bool(direct)
        found.append(Answer._make((*first, label, given, reason, who, time, *flags)))
    return found


def encode(
    task: Task, classes: Classes, labels: Sequence[object]
) -> list[tuple[str | None, int | None, str | None]]:
    """Return each label's standard text, `class` and `value`, and add any new class.

    A label of None, which is a skip, has none of the three.
    """
    if task.single_class:
        found = [(None, None) if y is None else classes.find_or_add(y) for y in labels]
        return [(name, id_, None) for id_, name in found]
    task = get_task(task.name, classes.live())
    checked = [None if y is None else task.check(y) for y in labels]
    named = dict.fromkeys(name for y in checked if y is not None for name in task.classes_in(y))
    known = {name: classes.find_or_add(task.check_class(name)) for name in named}
    ids = {name: id_ for name, (id_, _) in known.items()}
    names = {name: spelling for name, (_, spelling) in known.items()}
    newest = max(classes.names(), default=0)
    return [
        (None, None, None)
        if y is None
        else (task.format(task.renamed(y, names)), None, json.dumps(task.to_stored(y, ids, newest)))
        for y in checked
    ]


def value_reader(task: Task, first_ids: Mapping[str, int]) -> Callable[[Answer], Any]:
    """Return a function that gives an answer's label as a learner takes it.

    `first_ids` has each class's earliest id, which tells the classes that came after an answer.
    """

    @cache
    def value(text: str, offered: int | None) -> Any:
        if offered is None:
            return task.restore(text)
        later = [name for name, id_ in first_ids.items() if id_ > offered]
        return task.with_unknown(task.restore(text), later)

    return lambda answer: value(answer.label, answer.offered)


def last_id(db: sqlite3.Connection) -> int:
    """Return the id of the latest answer, undone or not; 0 if there is none."""
    return int(db.execute("SELECT coalesce(max(id), 0) FROM answers").fetchone()[0])


def append(db: sqlite3.Connection, entries: Sequence[Entry], author: Author) -> int:
    """Write one step, and return its id."""
    step = db.execute(
        "INSERT INTO steps (time, who, undoable, key, login, session, from_file, part_of, "
        "by_model) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            now(),
            author.name,
            author.undoable,
            author.key,
            # In a session people enter their own answers, whoever runs the server.
            author.name if author.session else login(),
            author.session,
            author.from_file,
            author.part_of,
            author.by_model,
        ),
    ).lastrowid
    db.executemany(
        "INSERT INTO answers (step, row, action, reason, class, given, value) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(step, *entry) for entry in entries],
    )
    return int(step or 0)
