"""The classes of a project. Answers refer to them by id, so a rename or merge rewrites none."""

import sqlite3
import string
from typing import NamedTuple

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import fold
from actboost.io.labels import class_name, find_class, not_a_class

# Only digits answer with one press. Letters serve piped input, and leave out its commands.
_DIGITS = "1234567890"
_LETTERS = "".join(letter for letter in string.ascii_lowercase if letter not in "fgnqrsu")
_USED = """SELECT id FROM classes WHERE declared
    OR EXISTS (SELECT 1 FROM current_answers WHERE class = classes.id)
    OR id IN (SELECT tag.value FROM current_answers AS a, json_each(a.value, '$.tags') AS tag
        WHERE a.value NOT NULL)"""


class ClassInfo(NamedTuple):
    """A class as a front end shows it. It keeps its `id` and its `key` whatever its name."""

    id: int
    name: str
    key: str | None
    description: str | None


class MergeNeeded(ActboostError):
    """A class cannot take the name of another unless the two are merged."""

    def __init__(self, old: str, new: str) -> None:
        super().__init__(
            f"{new!r} is already a class. To make the two one, which cannot be undone, add "
            "`merge=True`."
        )
        self.old, self.new = old, new


def class_names(db: sqlite3.Connection) -> dict[int, str]:
    """Return today's name for every id that was ever given out."""
    query = """SELECT c.id, home.name FROM classes AS c
        JOIN classes AS home ON home.id = coalesce(c.merged_into, c.id) ORDER BY c.id"""
    return dict(db.execute(query).fetchall())


class Classes:
    """The classes as one transaction sees them.

    A class is live if it was declared or some row has it now. So a typing slip, once corrected or
    undone, leaves no empty class behind.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        records = list(db.execute("SELECT id, name, merged_into, key, description FROM classes"))
        self._name = {id_: name for id_, name, merged_into, *_ in records if merged_into is None}
        self._home = {id_: merged_into or id_ for id_, _, merged_into, *_ in records}
        self._saved_keys = {id_: key for id_, *_, key, _ in records if key is not None}
        self._descriptions = {id_: description for id_, *_, description in records}
        self._ids = {name: id_ for id_, name in self._name.items()}
        self._live = {self._home[id_] for (id_,) in db.execute(_USED)}

    def live(self) -> list[str]:
        """Return the names of the live classes, oldest first."""
        return [self._name[id_] for id_ in sorted(self._live)]

    def declared(self) -> set[str]:
        """Return the names of the classes that stay though no row has them."""
        declared = self._db.execute("SELECT id FROM classes WHERE declared")
        return {self._name[self._home[id_]] for (id_,) in declared}

    def shown(self) -> list[ClassInfo]:
        """Return the live classes with their keys, oldest first."""
        keys = self._keys()
        return [
            ClassInfo(id_, self._name[id_], keys[id_] or None, self._descriptions.get(id_))
            for id_ in sorted(self._live)
        ]

    def save_keys(self) -> None:
        """Make the keys permanent, so that none ever comes to mean another class."""
        self._db.executemany(
            "UPDATE classes SET key = ? WHERE id = ? AND key IS NULL",
            [(key, id_) for id_, key in self._keys().items()],
        )

    def names(self) -> dict[int, str]:
        """Return today's name for every id that was ever given out."""
        return {id_: self._name[home] for id_, home in self._home.items()}

    def first_ids(self) -> dict[str, int]:
        """Return each live class's earliest id, counting the classes that were merged into it."""
        by_age = sorted(self._home.items(), reverse=True)
        return {self._name[home]: id_ for id_, home in by_age if home in self._live}

    def find_or_add(self, label: object, *, declare: bool = False) -> tuple[int, str]:
        """Return the id and spelling of the class that `label` names, making it if need be."""
        id_, name = self._look_up(str(label))
        if id_ is None or id_ not in self._live:
            closed = "SELECT 1 FROM settings WHERE key = 'closed_classes' AND value = 'true'"
            if not declare and self._db.execute(closed).fetchone():
                raise not_a_class(name, self.live())
            if len(self._live) >= limits.MAX_CLASSES:
                raise ActboostError(
                    f"{name!r} would pass the limit of {limits.MAX_CLASSES:,} classes. Merge some "
                    "with `rename_class()`."
                )
            if id_ is None:
                insert = "INSERT INTO classes (name, declared) VALUES (?, 0)"
                cursor = self._db.execute(insert, (name,))
                id_ = int(cursor.lastrowid or 0)
                self._home[id_] = id_
            self._set_name(id_, name)
            self._live.add(id_)
        if declare:
            query = "UPDATE classes SET declared = 1 WHERE id = ? AND NOT declared"
            self._db.execute(query, (id_,))
        return id_, self._name[id_]

    def describe(self, label: object, description: str | None) -> None:
        """Say what a class means. A blank removes its description."""
        limits.check_length(description or "", limits.MAX_DESCRIPTION_LENGTH, "A description")
        query = "UPDATE classes SET description = ? WHERE id = ?"
        self._db.execute(query, (description or None, self.find_or_add(label)[0]))

    def rename(self, old: object, new: object, *, merge: bool) -> str:
        """Rename a class, or merge it into `new` if that is a class. Return the resulting name."""
        source, _ = self._look_up(str(old))
        if source is None or source not in self._live:
            known = ", ".join(map(repr, self.live())) or "none yet"
            raise ActboostError(f"There is no class {str(old)!r}. The classes are: {known}.")
        target, name = self._look_up(str(new))
        if target is None or target == source:
            self._set_name(source, name)
            return name
        if target not in self._live:
            self._set_name(target, name)
        elif not merge:
            raise MergeNeeded(self._name[source], self._name[target])
        self._db.execute(
            "UPDATE classes SET merged_into = ?1 WHERE id = ?2 OR merged_into = ?2",
            (target, source),
        )
        if self._db.execute("SELECT declared FROM classes WHERE id = ?", (source,)).fetchone()[0]:
            self._db.execute("UPDATE classes SET declared = 1 WHERE id = ?", (target,))
        return str(self._name[target])

    def _keys(self) -> dict[int, str]:
        """Return the saved keys, and one for each live class that lacks one; "" if none is left."""
        keys = dict(self._saved_keys)
        waiting = {id_: self._name[id_].lower() for id_ in sorted(self._live - keys.keys())}
        for id_, name in waiting.items():
            if len(name) == 1 and name in _DIGITS and name not in keys.values():
                keys[id_] = name
        # A name of one letter is quick to type, so it is the last to need a digit.
        for id_, name in sorted(waiting.items(), key=lambda item: len(item[1]) == 1):
            # Pressing 2 for the class "10" would invite mistakes.
            choices = _LETTERS + _DIGITS if name.lstrip("+-").isdigit() else _DIGITS + _LETTERS
            keys.setdefault(id_, next((key for key in choices if key not in keys.values()), ""))
        return keys

    def _look_up(self, text: str) -> tuple[int | None, str]:
        """Return the class that `text` names, live or not, and `text` tidied as a name."""
        if not fold(text):
            raise ActboostError("A class needs a name that is not blank.")
        if text in self._ids and self._ids[text] in self._live:
            return self._ids[text], text
        limits.check_length(text, limits.MAX_CLASS_LENGTH, "The name of a class")
        found = find_class(text, self.live()) or find_class(text, self._ids)
        return None if found is None else self._ids[found], class_name(text)

    def _set_name(self, id_: int, name: str) -> None:
        self._db.execute("UPDATE classes SET name = ? WHERE id = ?", (name, id_))
        self._ids.pop(self._name.get(id_, ""), None)
        self._name[id_], self._ids[name] = name, id_
