"""Rows that are out with someone: in a batch file, or on a session's screen.

A file's rows stay reserved until they are answered. A session's also lapse, since a browser tab
does not say when it is closed.
"""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from actboost.errors import ActboostError
from actboost.project.storage import answers
from actboost.project.storage.store import Store, now

_SESSION_SECONDS = 300.0
_FLUSH_SECONDS = 3.0
_SELECT = """SELECT batch, row, coalesce(own_reason, reason), who, session, after_answer
    FROM handouts AS h JOIN batches ON batches.id = batch WHERE {} ORDER BY h.id"""
_UNANSWERED = """NOT EXISTS (
    SELECT 1 FROM answers AS a JOIN steps ON steps.id = step
    WHERE a.row = h.row AND a.id > after_answer AND undone IS NULL)"""


class Reservation(NamedTuple):
    """One row that was handed out when the latest answer had the id `after_answer`."""

    batch: int
    row: int
    reason: str
    who: str | None
    session: str | None
    after_answer: int


class Reservations:
    """The reservations of one project."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unwritten: dict[str, list[Reservation]] = {}  # by session
        self._lock, self._next_flush = threading.Lock(), 0.0

    def hand_out(
        self,
        rows: Iterable[int],
        reason: str,
        who: str | None = None,
        own_reasons: Mapping[int, str | None] | None = None,
        session: str | None = None,
    ) -> int:
        """Reserve a batch of rows, and return its id. Some rows may have `own_reasons`."""
        expires = time.time() + _SESSION_SECONDS if session else None
        with self._store.write() as db:
            batch = db.execute(
                "INSERT INTO batches (time, reason, after_answer, who, session, expires) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (now(), reason, answers.last_id(db), who, session, expires),
            ).lastrowid
            handouts = [(batch, int(row), (own_reasons or {}).get(row)) for row in rows]
            db.executemany("INSERT INTO handouts VALUES (NULL, ?, ?, ?)", handouts)
        return int(batch or 0)

    def withdraw(self, batch: int) -> None:
        """Forget a batch that never reached anyone."""
        with self._store.write() as db:
            db.execute("DELETE FROM batches WHERE id = ?", (batch,))

    def withdraw_all(self, reason: str) -> None:
        """Forget every batch that was handed out for this reason."""
        with self._store.write() as db:
            db.execute("DELETE FROM batches WHERE reason = ?", (reason,))

    def release(self, rows: Iterable[int]) -> None:
        """Free rows from the batch files that they are in, so that they can go out again."""
        query = "DELETE FROM handouts WHERE row IN (SELECT value FROM json_each(?))"
        with self._store.write() as db:
            db.execute(query, (json.dumps([int(row) for row in rows]),))

    def returned(self, batches: Iterable[int]) -> set[int]:
        """Return those of the batches of which some row has been answered."""
        clause = f"batch IN (SELECT value FROM json_each(?)) AND NOT {_UNANSWERED}"
        return {found.batch for found in self._select(clause, json.dumps(list(batches)))}

    def hold(
        self, session: str, who: str, reasons: Mapping[int, str | None], *, soon: bool = False
    ) -> None:
        """Reserve rows for a session, in place of those that it held.

        With `soon`, reservations are written only every few seconds, so that answers have the disk.
        Until then only this process knows, and at worst a row goes to two people. If the file
        cannot be written, nothing is reserved: the rows can still be looked at.
        """
        with self._lock:
            self._unwritten[session] = [
                Reservation(0, row, why or "queried", who, session, 0)
                for row, why in reasons.items()
            ]
            if soon and time.monotonic() < self._next_flush:
                return
            self._next_flush = time.monotonic() + _FLUSH_SECONDS
            due, self._unwritten = self._unwritten, {}
        with suppress(ActboostError), self._store.write(counted=False) as db:
            for name, held in due.items():
                query = "DELETE FROM batches WHERE session = ? OR expires < ?"
                db.execute(query, (name, time.time()))
                if rows := {each.row: each.reason for each in held}:
                    self.hand_out(rows, "queried", held[0].who, rows, name)

    def in_files(self) -> list[Reservation]:
        """Return the rows of batch files that have had no answer since, oldest first."""
        return self._select(f"session IS NULL AND {_UNANSWERED}")

    def in_sessions(self) -> list[Reservation]:
        """Return the rows that sessions hold and that have had no answer since."""
        with self._lock:
            unwritten = dict(self._unwritten)
        written = self._select(f"expires > ? AND {_UNANSWERED}", time.time())
        current = [held for held in written if held.session not in unwritten]
        return current + [reservation for held in unwritten.values() for reservation in held]

    def last_handed_out(self, rows: Iterable[int]) -> dict[int, int]:
        """Return `after_answer` of the latest batch file of each of these rows that was in one."""
        clause = "session IS NULL AND row IN (SELECT value FROM json_each(?))"
        found = self._select(clause, json.dumps([int(row) for row in rows]))
        return {reservation.row: reservation.after_answer for reservation in found}

    def holders(self, rows: Iterable[int], size: int) -> set[str | None]:
        """Return the people who were handed a batch file that has all these rows.

        If any such batch has just `size` rows, the others are left out.
        """
        wanted = {int(row) for row in rows}
        clause = """session IS NULL AND batch IN (
            SELECT batch FROM handouts WHERE row IN (SELECT value FROM json_each(?)))"""
        batches = defaultdict(set)
        for held in self._select(clause, json.dumps(list(wanted))):
            batches[held.batch, held.who].add(held.row)
        found = [(who, len(held)) for (_, who), held in batches.items() if wanted <= held]
        return {who for who, n in found if n == size} or {who for who, _ in found}

    def _select(self, clause: str, *values: object) -> list[Reservation]:
        with self._store.read() as db:
            return [Reservation(*found) for found in db.execute(_SELECT.format(clause), values)]
