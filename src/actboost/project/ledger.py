"""Every answer ever given, and the labels that follow. Rows are positions in the pool, from 0."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from actboost.errors import ActboostError
from actboost.io import limits
from actboost.io.cells import fold
from actboost.io.labels import measurements_note
from actboost.project.state import State, by_models, by_people, latest
from actboost.project.storage import answers, goals
from actboost.project.storage.answers import LATE, RULING, SECOND_OPINIONS, Answer, Author, Entry
from actboost.project.storage.classes import Classes, class_names
from actboost.project.storage.store import now
from actboost.project.team.consensus import Consensus, Opinions
from actboost.tasks import Task, get_task

if TYPE_CHECKING:
    from actboost.project.project import Project

# Why a row was shown.
_SECOND_LOOKS = ("review", *SECOND_OPINIONS, RULING)
REASONS = ("imported", "queried", "searched", "random", "drawn", "audit", LATE, *_SECOND_LOOKS)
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

    def __init__(self, project: "Project") -> None:
        self._project, self._store = project, project.store
        self._cached: tuple[object, State] | None = None

    @property
    def is_team(self) -> bool:
        """Whether everyone's answers count, and not just the latest."""
        return bool(self._store.setting("resolver") == "team")

    @cached_property
    def task(self) -> Task:
        """What a label is in this project."""
        return get_task(self._store.setting("task"))

    # Reading

    def state(self) -> State:
        """Return the present state."""
        with self._store.read() as db:
            stamp, (known, earlier) = self._store.stamp(), self._cached or (None, None)
            if earlier and stamp == known:
                return earlier
            live = self._select("WHERE undone IS NULL ORDER BY a.id")
            classes, revision, is_team = Classes(db), self._store.revision(), self.is_team
            out = self._project.reservations.in_files()
        team = None
        if is_team:  # After the transaction, because writers wait for that.
            last = earlier.team if earlier else None
            team = Consensus(self._store, self.task, classes, by_people(live), last)
        state = State(self.task, revision, classes, live, team, out)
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
        ) ORDER BY a.id"""
        with self._store.read() as db:
            own, classes = self._select(clause, who, RULING), Classes(db)
            return State(self.task, self._store.revision(), classes, own)

    def opinions(self) -> Opinions:
        """Return each person's latest answer to each row, in any project."""
        team = self.state().team
        live = [] if team else self._select("WHERE undone IS NULL AND NOT by_model ORDER BY a.id")
        return team.opinions if team else Opinions(live)

    def history(self, row: int | None = None, *, limit: int = -1) -> list[Answer]:
        """Return the answers about one row or about all, newest first."""
        where, values = ("", ()) if row is None else ("WHERE row = ? ", (int(row),))
        return self._select(where + "ORDER BY a.id DESC LIMIT ?", *values, limit)

    def versions(self, rows: Iterable[int]) -> dict[int, int]:
        """Return, for each row, the number that says how it stands: its latest answer's id."""
        versions = dict.fromkeys(map(int, rows), 0)
        return versions | {answer.row: answer.id for answer in self._answers_to(versions)}

    def step_of(self, key: str | None) -> int | None:
        """Return the step that was saved under `key`, if any."""
        with self._store.read() as db:
            found = db.execute("SELECT id FROM steps WHERE key = ?", (key,)).fetchone()
        return found[0] if found else None

    def people(self) -> set[str]:
        """Return everyone who has answered or is invited."""
        query = "SELECT who FROM steps WHERE NOT by_model UNION SELECT name FROM invitations"
        with self._store.read() as db:
            return {name for (name,) in db.execute(query)}

    def spelling(self, name: str) -> str:
        """Return a person's name as the project already has it, whatever its case and spacing."""
        return self.spellings([name])[name]

    def spellings(self, names: Iterable[str]) -> dict[str, str]:
        """Return `spelling` of each name. Raise if the new ones would pass a limit."""
        known = self.people()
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

    # Writing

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
        typed = dict(zip(map(int, rows), labels, strict=True))
        with self._store.write() as db:
            if step := self.step_of(author.key):
                return Recorded(step)
            self._project.rows.check(typed)
            classes, given = Classes(db), self._answers_to(typed)
            known, encoded = classes.live(), answers.encode(self.task, classes, [*typed.values()])
            result = Recorded(new_classes=[name for name in classes.live() if name not in known])
            replaceable = self._replaceable(given, author, reason)
            in_force, models, who = latest(replaceable), by_models(given), author.name
            agreed = defaultdict(set)  # why this person has already given each label in force
            for answer in replaceable:
                if answer.who == who and answer.id >= in_force.get(answer.row, answer).id:
                    agreed[answer.row].add(answer.reason)
            shown = {held.row: held.reason for held in self._project.reservations.in_files()}
            entries, drawn = [], goals.drawn(db)
            newest = max(classes.first_ids().values(), default=0)

            for row, (name, class_id, value) in zip(typed, encoded, strict=True):
                old = in_force.get(row)
                last = old or models.get(row)
                why = reason or shown.get(row, last.reason if last else "imported")
                if row in drawn and why not in _SECOND_LOOKS:
                    why = "drawn"
                same = old is not None and old.label == name
                if old and not same:
                    self._refuse_stale(old, seen, author)
                skipped_again = name is None and old and old.id <= drawn.get(row, 0)
                # Asking again settles the tags that were added since. An old file does not.
                outdated = old and old.offered is not None and old.offered < newest
                settles = outdated and (why == "review" or row in shown or not author.from_file)
                action = "skip" if name is None else "label"
                if same and not skipped_again and not settles:
                    result.unchanged += 1
                    if name is None or (why in agreed[row] if why == "review" else agreed[row]):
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
                written = name and (texts or {}).get(row, str(typed[row]))
                entries.append(Entry(row, action, why, class_id, written, value))
            if entries:
                result.step = answers.append(db, entries, author)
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
            if step := self.step_of(author.key):
                return Recorded(step)
            self._project.rows.check(wanted)
            given, reason = self._answers_to(wanted), RULING if everyones and self.is_team else None
            in_force = by_models(given) if everyones or not self.is_team else {}
            in_force |= latest(self._replaceable(given, author, reason, clearing=True))
            cleared = [in_force[row] for row in wanted if row in in_force]
            for old in cleared:
                self._refuse_stale(old, seen, author)
            if entries := [Entry(old.row, "clear", reason or old.reason) for old in cleared]:
                Classes(db).save_keys()
                step = answers.append(db, entries, author)
            return Recorded(step, cleared=len(entries), unchanged=len(wanted) - len(entries))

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
            Classes(db).save_keys()
            db.execute("UPDATE steps SET undone = ? WHERE id = ? AND undone IS NULL", (now(), step))
            return self._select("WHERE step = ? ORDER BY a.id", step)

    # Classes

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

    def class_names(self) -> dict[int, str]:
        """Return today's name for each class id."""
        with self._store.read() as db:
            return class_names(db)

    def _select(self, clause: str, *values: object) -> list[Answer]:
        with self._store.read() as db:
            return answers.select(db, class_names(db), clause, *values)

    def _answers_to(self, rows: Collection[int]) -> list[Answer]:
        """Return the answers to these rows that are not undone, oldest first."""
        clause = "WHERE undone IS NULL AND row IN (SELECT value FROM json_each(?)) ORDER BY a.id"
        return self._select(clause, json.dumps(list(rows)))

    def _replaceable(
        self, given: list[Answer], author: Author, reason: str | None, *, clearing: bool = False
    ) -> list[Answer]:
        """Return those of the answers that new ones from this author would replace."""
        if author.by_model:
            return list(by_models(given).values())
        if not self.is_team:
            return by_people(given)
        opinions = Opinions(by_people(given), since=self._store.setting("team_since") or 0)
        if reason == RULING:
            return [*(opinions.given if clearing else ()), *opinions.rulings.values()]
        who = author.name
        return [answer for answer in opinions.given if answer.who == who]

    def _refuse_stale(self, old: Answer, seen: Mapping[int, int] | None, author: Author) -> None:
        """Raise if `old`, which is about to be replaced, is unseen and came from elsewhere."""
        if old.id <= (seen or {}).get(old.row, old.id):
            return
        with self._store.read() as db:
            query = "SELECT 1 FROM steps WHERE id = ? AND session = ?"
            if not db.execute(query, (old.step, author.session)).fetchone():
                row_id = self._project.rows.row_ids([old.row])[0]
                raise StaleAnswer(row_id, old, self.versions([old.row])[old.row])
