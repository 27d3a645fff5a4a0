"""Which rows to ask next. Batch files and sessions both come here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from actboost.io.cells import count
from actboost.project.goals.claim import Claim
from actboost.project.ledger import State
from actboost.project.reading import Progress, notify

if TYPE_CHECKING:
    from actboost.project.project import Project

# Random rows are drawn this many times over, so that enough of them are free and unlike the rest.
_SPARE_DRAWS = 20
# An audit's rows count against it until they are answered, so no screen holds many.
_AUDIT_ROWS_AHEAD = 2
_AUDIT_PATIENCE = 3  # later draws, for each row that screens hold, before one is asked elsewhere


class Pick(NamedTuple):
    """A row to show, why it is shown, and how it stood then: the `seen` for its answer."""

    row: int
    reason: str | None
    version: int


class Picker:
    """Proposes rows. `session` is the one that asks, and `held` its rows."""

    def __init__(self, project: "Project") -> None:
        self._project, self._goals = project, project.goals

    def propose(
        self,
        n: int,
        who: str,
        *,
        session: str | None = None,
        held: Sequence[int] = (),
        progress: Progress | None = None,
    ) -> list[Pick]:
        """Return up to `n` rows worth labelling.

        Rows that others hold come only when no other is left, since a tab may have been closed.
        For a session, so do those of batch files, which may never come back.
        """
        busy, before = self._held_by_others(session), self._project.ledger.state()
        if claim := self._goals.asking():
            rows = self._for_goal(claim, n, busy, held, in_file=session is None)
            return self.stamped(rows, self._project.model.reason, before)
        rows = self._project.model.propose(n, pending=[*busy, *held], progress=progress)
        if not rows:
            waiting = held if session else self._project.ledger.state().pending
            rows = self._unanswered(waiting)[:n].tolist()
        return self.stamped(rows, self._project.model.reason, before)

    def reserve(self, n: int, who: str, session: str, held: Sequence[int]) -> list[Pick]:
        """Propose rows for a session, and reserve them with those that it holds."""
        picks = self.propose(n, who, session=session, held=held)
        rows = [*held, *(pick.row for pick in picks)]
        self._project.reservations.hold(session, who, rows, self._project.model.reason)
        return picks

    def at_random(self, n: int, *, session: str, who: str, held: Sequence[int] = ()) -> list[Pick]:
        """Return rows that can stand in while the model is busy or broken."""
        state, free = self._project.ledger.state(), self._unanswered(held)
        if claim := self._goals.claim():
            out = {*held, *state.pending, *self._held_by_others(session)}
            if claim.verdict != "open":
                return []
            if (due := [row for row in claim.overdue if row not in out]) or claim.fragile:
                return self.stamped(due[:n], self._project.model.reason, state)
            free = np.setdiff1d(free, claim.copies, assume_unique=True)
        rng = np.random.default_rng(self._random_key(state, session))
        drawn = rng.choice(free, min(len(free), _SPARE_DRAWS * n), replace=False).tolist()
        busy = {*state.pending, *self._held_by_others(session)}
        known = set(self._hashes([*state.answers, *held]))
        hashes = dict(zip(drawn, self._hashes(drawn), strict=True))
        rows = sorted(drawn, key=lambda row: row in busy or hashes[row] in known)[:n]
        return self.stamped(rows, "random", state)

    def stamped(
        self, rows: Sequence[int], reason: str | None, chosen_in: State | None = None
    ) -> list[Pick]:
        """Return rows as picks.

        An answer that has come since the state in which they were chosen has not been seen, and so
        its version is not given.
        """
        with self._project.store.read():
            versions, now = (
                self._project.ledger.versions(rows),
                self._project.ledger.state().answers,
            )
        then = chosen_in.answers if chosen_in else now
        return [Pick(r, reason, versions[r] if now.get(r) == then.get(r) else 0) for r in rows]

    def is_free(self, picks: Sequence[Pick], who: str) -> bool:
        """Tell whether none of these rows has been answered or handed out since it was proposed."""
        versions = self._project.ledger.versions(pick.row for pick in picks)
        unchanged = all(versions[pick.row] == pick.version for pick in picks)
        return unchanged and set(self._project.ledger.state().pending).isdisjoint(versions)

    def _for_goal(
        self, claim: Claim, n: int, busy: list[int], held: Sequence[int], *, in_file: bool
    ) -> list[int]:
        """Return the goal's next rows.

        A row of a batch file is asked again if the proof needs it and the batch came back without
        it, or if the goal waits for nothing but rows that are out: they may never come back.
        """
        if claim.verdict != "open":
            return []
        state, overdue = self._project.ledger.state(), set(claim.overdue)
        due = [reserved for reserved in state.reserved if reserved.row in overdue]
        returned = self._project.reservations.returned({reserved.batch for reserved in due})
        blank = {reserved.row for reserved in due if reserved.batch in returned}
        out = [row for row in [*state.pending, *busy] if row not in blank]
        if claim.fragile and not in_file:
            # An audit counts in order, so it waits neither for a file nor for an idle screen.
            recent = set(claim.drawn[-_AUDIT_PATIENCE * (1 + len(busy)) :].tolist())
            n, out = min(n, _AUDIT_ROWS_AHEAD), [row for row in busy if row in recent]
        rows = self._goals.propose(n, [*out, *held])
        if not rows and (now := self._goals.claim()) and now.verdict == "open":
            waiting = dict.fromkeys(row for row in out if row not in held)
            rows = sorted(waiting, key=lambda row: row not in overdue)[:n]
        if in_file and (again := set(state.pending).intersection(rows)):
            self._project.reservations.release(again)
            notify(
                [
                    f"The goal still needs {count(len(again), 'row')} of earlier batches. "
                    "Answer them in either file, or pass over them with `skip()`."
                ]
            )
        return rows

    def _random_key(self, state: State, session: str) -> list[int]:
        return [self._project.store.setting("seed"), state.revision]

    def _held_by_others(self, session: str | None) -> list[int]:
        held = self._project.reservations.in_sessions()
        return [r.row for r in held if r.session != session]

    def _unanswered(self, besides: Sequence[int]) -> np.ndarray:
        answered = self._project.ledger.state().answers
        free = np.ones(len(self._project.rows), dtype=bool)
        free[[*answered, *besides]] = False
        return np.flatnonzero(free)

    def _hashes(self, rows: Sequence[int]) -> list[int]:
        """Return numbers that are equal for rows that the model cannot tell apart."""
        return self._project.rows.features()[np.asarray(rows, dtype=np.int64)].hash_rows().to_list()
