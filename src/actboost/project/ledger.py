"""Every answer ever given, and the labels that follow. Rows are positions in the pool, from 0."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import fold
from actboost.io.labels import measurements_note
from actboost.project.rows import Rows
from actboost.project.state import State, by_models, by_people, latest, state_from
from actboost.project.storage import answers, goals
from actboost.project.storage.answers import RULING, Answer, Author, Entry
from actboost.project.storage.classes import Classes
from actboost.project.storage.reservations import Reservations
from actboost.project.storage.store import Store, now
from actboost.project.team.consensus import Opinions, TeamResolver
from actboost.tasks import get_task
from actboost.tasks.base import Task

# Why a row was shown.
REASONS: tuple[str, ...] = ("imported", "queried", "searched", "random", "drawn", "audit", "review")
REASONS += ("overlap", "doubted", "late", RULING)  # in a team
_SECOND_LOOKS = ("review", "overlap", "doubted", RULING)
_USER = Author()


@dataclass
class Recorded:
    """What one call changed: counts of rows, and the classes that it brought in.

    `confirmed` counts those `unchanged` rows whose answer was kept all the same, as another
    person's or a second look's. `corrections` has the row, the old label and the new one.
    """

    step: int | None = None
    labelled: int = 0
    corrected: int = 0
    unchanged: int = 0
    skipped: int = 0
    cleared: int = 0
    new_classes: list[str] = field(default_factory=list)
    confirmed: int = 0
    corrections: list[tuple[int, str, str]] = field(default_factory=list)

    def add(self, later: "Recorded") -> None:
        """Count a later step of the same file too."""
        self.step = self.step or later.step
        for name, value in vars(later).items():
            if name != "step":
                setattr(self, name, getattr(self, name) + value)


class StaleAnswer(ActboostError):
    """An answer would replace one that its author has not seen. Nothing was saved.

    Attributes
    ----------
    latest, version
        The row's answer in force, and the version to give as `seen` to overrule it.
    """

    def __init__(self, row_id: str, latest: Answer, version: int) -> None:
        verb = "skipped" if latest.label is None else f"labelled {latest.label!r}"
        super().__init__(
            f"Row {row_id} was {verb} by {latest.who} after it was shown, so nothing was saved."
        )
        self.latest, self.version = latest, version


class Ledger:
    """An append-only record. A step is the answers given together, and is undone as a whole."""

    def __init__(self, store: Store, rows: Rows, reservations: Reservations) -> None:
        self._store, self._rows, self._reservations = store, rows, reservations
        self._cached: tuple[object, State] | None = None

    @property
    def is_team(self) -> bool:
        """Whether everyone's answers count, and not just the latest."""
        return bool(self._store.setting("resolver") == "team")

    @cached_property
    def _resolver(self) -> TeamResolver:
        return TeamResolver(self._store, self.task)

    @cached_property
    def task(self) -> Task:
        """What a label is in this project."""
        return get_task(self._store.setting("task"))

    def class_counts(self) -> dict[str, int]:
        """Return how many labels name each class or tag."""
        state = self.state()
        counts = Counter(chain.from_iterable(map(self.task.classes_in, state.values.values())))
        return {name: counts[name] for name in state.classes}

    def state(self) -> State:
        """Return the present state."""
        with self._store.read() as db:
            stamp, cached = self._store.stamp(), self._cached
            if stamp and cached and cached[0] == stamp:
                return cached[1]
            classes = Classes(db)
            live = answers.select_at_once(db, classes.names(), "WHERE undone IS NULL")
            is_team, shown, revision = self.is_team, classes.shown(), self._store.revision()
            out = self._reservations.in_files()
        # After the transaction, because writers wait for that.
        team = self._resolver.resolve(by_people(live), classes) if is_team else None
        state = state_from(live, self.task, classes, shown, revision, team, out)
        if stamp:
            self._cached = stamp, state
        return state

    def state_of(self, who: str) -> State:
        """Return the state as if only this person had answered. It reads no one else's labels."""
        clause = """WHERE undone IS NULL AND a.id IN (
            SELECT own.id FROM steps AS s JOIN answers AS own ON own.step = s.id
            WHERE s.who = ?1 AND own.reason != ?2 AND NOT s.by_model
            UNION ALL
            SELECT id FROM answers WHERE class IS NULL AND action = 'clear' AND reason = ?2
        )"""
        with self._store.read() as db:
            classes = Classes(db)
            own = answers.select_at_once(db, classes.names(), clause, who, RULING)
            shown, revision = classes.shown(), self._store.revision()
        return state_from(own, self.task, classes, shown, revision)

    def opinions(self) -> Opinions:
        """Return each person's latest answer to each row, in any project."""
        if team := self.state().team:
            return team.opinions
        live = [answer for answer in by_people(self.history()[::-1]) if not answer.undone]
        return Opinions.of(live, (), _version(live))

    def spelling(self, name: str) -> str:
        """Return a person's name as the project already has it, whatever its case and spacing."""
        return self.spellings([name])[name]

    def spellings(self, names: Iterable[str]) -> dict[str, str]:
        """Return `spelling` of each name. Raise if the new ones would pass a limit."""
        with self._store.read() as db:
            known = set(answers.people(db))
        by_key, found = {fold(name): name for name in sorted(known, reverse=True)}, {}
        for name in dict.fromkeys(names):
            if name not in known:
                limits.check_length(name, limits.MAX_NAME_LENGTH, "A person's name")
            tidy = " ".join(name.split())
            found[name] = name if name in known else by_key.setdefault(fold(name), tidy)
        if (people := len(known.union(found.values()))) > max(limits.MAX_PEOPLE, len(known)):
            raise ActboostError(
                f"That would make {people:,} people; the limit is {limits.MAX_PEOPLE:,}. Check "
                "that the names are those of people, and not of rows or of sessions."
            )
        return found

    def unasked(self, tag: str | None = None) -> list[int]:
        """Return the rows whose label says nothing of this tag or, by default, of some tag."""
        unknown = {row: self.task.unknown_in(y) for row, y in self.state().values.items()}
        return [row for row, tags in unknown.items() if (tags if tag is None else tag in tags)]

    def drawn(self) -> set[int]:
        """Return the rows that any of the project's proofs has drawn."""
        with self._store.read() as db:
            return set(goals.drawn(db))

    def versions(self, rows: Iterable[int]) -> dict[int, int]:
        """Return, for each row, the number that says how it stands: its latest answer's id."""
        rows = [int(row) for row in rows]
        with self._store.read() as db:
            given = _answers_by_row(db, {}, rows)
        return {row: _version(given[row]) for row in rows}

    def record(
        self,
        rows: Iterable[int],
        labels: Iterable[object],
        author: Author = _USER,
        *,
        reason: str | None = None,
        seen: Mapping[int, int] | None = None,
        texts: Mapping[int, str] | None = None,
    ) -> Recorded:
        """Commit answers, all or none. A label of None is a skip.

        An answer that its author has already given is not written again, unless the row was
        asked again. A call that repeats an earlier key changes nothing.

        Parameters
        ----------
        reason
            Why the rows were shown. By default that of the row's unanswered batch, else of its
            last answer, else "imported". A row that a goal has drawn is "drawn", wherever it was.
        seen
            For some rows, the version that the author saw. Raises `StaleAnswer` if an answer would
            replace a later one.
        texts
            For some rows, the label as it was written, for the history.
        """
        if reason is not None and reason not in REASONS:
            raise ValueError(f"reason must be one of {REASONS}, not {reason!r}")
        rows = [int(row) for row in rows]
        with self._store.write() as db:
            if step := answers.step_of(db, author.key):
                return Recorded(step)
            self._rows.check(rows)
            classes, is_team, who = Classes(db), self.is_team, author.name
            known, given = set(classes.live()), _answers_by_row(db, classes.names(), rows)
            shown = {held.row: held.reason for held in self._reservations.in_files()}
            result, entries, drawn = Recorded(), [], goals.drawn(db)
            typed = dict(zip(rows, labels, strict=True))
            encoded = answers.encode(self.task, classes, list(typed.values()))
            newest = max(classes.first_ids().values(), default=0)
            for (row, label), (name, class_id, value) in zip(typed.items(), encoded, strict=True):
                replaced, models = by_people(given[row]), by_models(given[row])
                if author.by_model:
                    replaced = list(models.values())
                elif is_team:
                    replaced = self._resolver.replaced_by(who, reason, replaced)
                old = latest(replaced).get(row)
                last = old or models.get(row)
                why = reason or shown.get(row, last.reason if last else "imported")
                if row in drawn and why not in _SECOND_LOOKS:
                    why = "drawn"
                same = old is not None and old.label == name
                if old and not same and seen and row in seen:
                    self._refuse_stale(db, old, seen[row], author)
                skipped_again = name is None and old and old.id <= drawn.get(row, 0)
                action = "skip" if name is None else "label"
                # Asking again settles the tags that were added since. An old file does not.
                outdated = old and old.offered is not None and old.offered < newest
                settles = outdated and (why == "review" or row in shown or not author.from_file)
                if old and same and not skipped_again and not settles:
                    result.unchanged += 1
                    if name is None or _has_agreed(who, why, old, replaced):
                        continue
                    result.confirmed += 1
                    action = "confirm"
                elif name is None:
                    result.skipped += 1
                elif old is None or old.label is None:
                    result.labelled += 1
                else:
                    result.corrected += 1
                    result.corrections += [] if same else [(row, old.label, name)]
                entry = Entry(
                    row, action, why, class_id, name and (texts or {}).get(row, str(label)), value
                )
                entries.append(entry)
            result.new_classes = [name for name in classes.live() if name not in known]
            result.step = answers.append(db, entries, author)
            if entries:
                classes.save_keys()
            return result

    def clear(
        self,
        rows: Iterable[int],
        author: Author = _USER,
        *,
        seen: Mapping[int, int] | None = None,
        everyones: bool = False,
    ) -> Recorded:
        """Take the label or the skip off rows, so that they can be asked again.

        In a team that is the author's own, unless `everyones`.
        """
        wanted = list(dict.fromkeys(map(int, rows)))
        with self._store.write() as db:
            if step := answers.step_of(db, author.key):
                return Recorded(step)
            self._rows.check(wanted)
            classes, is_team, entries = Classes(db), self.is_team, []
            given = _answers_by_row(db, classes.names(), wanted)
            reason = RULING if everyones and is_team else None
            for row in wanted:
                replaced = by_people(given[row])
                models = by_models(given[row]) if everyones or not is_team else {}
                if is_team:
                    replaced = self._resolver.replaced_by(
                        author.name, reason, replaced, clearing=True
                    )
                if old := (models | latest(replaced)).get(row):
                    if seen and row in seen:
                        self._refuse_stale(db, old, seen[row], author)
                    entries.append(Entry(row, "clear", reason or old.reason))
            if entries:
                classes.save_keys()
            step = answers.append(db, entries, author)
            return Recorded(step, cleared=len(entries), unchanged=len(wanted) - len(entries))

    def step_of(self, key: str) -> int | None:
        """Return the step that was saved under `key`, if any."""
        with self._store.read() as db:
            return answers.step_of(db, key)

    def undo_latest(self, who: str | None = None) -> list[Answer]:
        """Take back the latest step that the user gave or entered, or else that of `who`.

        If it came in a file of several people's answers, all go, or with `who` all of theirs.
        """
        # Format 1 did not record who entered a step, so any user may undo one of its steps.
        whose = "?2 IN (who, coalesce(login, ?2))" if who is None else "who = ?2"
        query = f"""SELECT id FROM steps WHERE undone IS NULL AND who = coalesce(?1, who)
            AND coalesce(part_of, id) = (
                SELECT coalesce(part_of, id) FROM steps
                WHERE undoable AND undone IS NULL AND {whose} ORDER BY id DESC LIMIT 1
            )"""
        with self._store.write() as db:
            who = who and self.spelling(who)
            steps = db.execute(query, (who, who or answers.login())).fetchall()
            return [answer for (step,) in sorted(steps) for answer in self.undo(step)]

    def undo(self, step: int | None) -> list[Answer]:
        """Take back a step, and return its answers."""
        with self._store.write() as db:
            classes = Classes(db)
            classes.save_keys()
            db.execute("UPDATE steps SET undone = ? WHERE id = ? AND undone IS NULL", (now(), step))
            return answers.select(db, classes.names(), "WHERE step = ? ORDER BY a.id", step)

    def history(self, row: int | None = None, *, limit: int = -1) -> list[Answer]:
        """Return the answers about one row or about all, newest first."""
        where, values = ("", ()) if row is None else ("WHERE row = ? ", (int(row),))
        with self._store.read() as db:
            clause = where + "ORDER BY a.id DESC LIMIT ?"
            return answers.select(db, Classes(db).names(), clause, *values, limit)

    def given_directly(self, steps: Iterable[int]) -> set[int]:
        """Return those of the steps whose answers came from no file."""
        query = (
            "SELECT id FROM steps WHERE NOT from_file AND id IN (SELECT value FROM json_each(?))"
        )
        with self._store.read() as db:
            return {step for (step,) in db.execute(query, (json.dumps(list(steps)),))}

    def add_classes(self, names: Iterable[object]) -> list[str]:
        """Declare classes, which then stay though no row has them. Return their spellings."""
        with self._store.write() as db:
            classes = Classes(db)
            spellings = [
                classes.find_or_add(name, declare=True)[1]
                for name in map(self.task.check_class, names)
            ]
            classes.save_keys()
            return spellings

    @property
    def closed(self) -> bool:
        """Whether a label must be one of the declared classes."""
        return bool(self._store.setting("closed_classes"))

    def close_classes(self, closed: bool) -> None:
        """Refuse, or take again, labels that are not among today's classes."""
        with self._store.write() as db:
            if closed and not self.add_classes(Classes(db).live()):
                raise ActboostError(
                    "There is no class yet, so a closed list would refuse every label. "
                    "Name the classes first."
                )
            self._store.set(closed_classes=closed)

    def measurements_note(self) -> str | None:
        """Return a warning if classes that nobody declared look like measurements."""
        if not self.task.single_class:
            return None
        with self._store.read() as db:
            labels, declared = self.state().labels.values(), Classes(db).declared()
        return measurements_note([label for label in labels if label not in declared])

    def rename_class(self, old: object, new: object, *, merge: bool) -> str:
        """Rename a class, or merge it into `new` if that is a class. Return the resulting name."""
        with self._store.write() as db:
            classes = Classes(db)
            classes.save_keys()
            ids = classes.first_ids()
            name = classes.rename(old, self.task.check_class(new), merge=merge)
            batches = sorted({held.batch for held in self._reservations.in_files()})
            gone = {was: [ids[was], batches] for was in ids.keys() - Classes(db).live()}
            self._store.set(renames=(self._store.setting("renames") or {}) | gone)
            return name

    def renames(self) -> dict[str, tuple[str, list[int]]]:
        """Return for each former name the present one, and the batches out at the rename."""
        names, renames = self.class_names(), self._store.setting("renames") or {}
        return {was: (names[id_], batches) for was, (id_, batches) in renames.items()}

    def class_names(self) -> dict[int, str]:
        """Return today's name for each class id."""
        with self._store.read() as db:
            return Classes(db).names()

    def _refuse_stale(self, db: sqlite3.Connection, old: Answer, seen: int, author: Author) -> None:
        """Raise if `old`, which is about to be replaced, came after `seen` and from elsewhere."""
        session = db.execute("SELECT session FROM steps WHERE id = ?", (old.step,)).fetchone()[0]
        if old.id > seen and (session is None or session != author.session):
            row_id, version = self._rows.row_ids([old.row])[0], self.versions([old.row])[old.row]
            raise StaleAnswer(row_id, old, version)


def _answers_by_row(
    db: sqlite3.Connection, names: Mapping[int, str], rows: Sequence[int]
) -> dict[int, list[Answer]]:
    """Return each row's answers that are not undone, oldest first."""
    clause = "WHERE undone IS NULL AND row IN (SELECT value FROM json_each(?)) ORDER BY a.id"
    by_row = defaultdict(list)
    for answer in answers.select(db, names, clause, json.dumps(rows)):
        by_row[answer.row].append(answer)
    return by_row


def _version(given: Sequence[Answer]) -> int:
    return given[-1].id if given else 0


def _has_agreed(who: str, reason: str, in_force: Answer, given: Sequence[Answer]) -> bool:
    """Tell whether this person's agreement with the label in force is already on record."""
    since = (answer for answer in given if answer.id >= in_force.id and answer.who == who)
    return any(reason != "review" or answer.reason == "review" for answer in since)
