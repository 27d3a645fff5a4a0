"""Choosing the next rows to ask, for a batch file or for a screen."""

import threading
import zlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from actboost.project.reading import Progress, notify
from actboost.project.state import State
from actboost.project.team.picking import TeamPicker
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

# Random rows are drawn this many times over, so that enough of them are free and unlike the rest.
_SPARE_DRAWS = 20
# An audit's rows count against it until they are answered, so no screen holds many.
_AUDIT_ROWS_AHEAD = 2
_AUDIT_PATIENCE = 3  # later draws, for each row that screens hold, before one is asked elsewhere
_TRIES = 3  # to find rows for a screen that no other process has taken meanwhile


class Pick(NamedTuple):
    """A row to show, why it is shown, and how it stood then: the `seen` for its answer."""

    row: int
    reason: str | None
    version: int


class Picker:
    """Chooses rows and reserves them. The goal decides which, or without a goal the model.

    In every method, `session` is the screen that asks, or None for a batch file, and `held` has
    the rows that are on that screen already.
    """

    def __init__(self, project: "Project") -> None:
        self._project, self._team = project, TeamPicker(project)
        self._turn = threading.Lock()  # so that two screens are not given one row

    def for_file(self, n: int, who: str, progress: Progress | None = None) -> tuple[list[int], int]:
        """Reserve up to `n` rows until they are answered. Return them and the id of their batch."""
        ledger, reservations = self._project.ledger, self._project.reservations
        while picks := self._choose(n, who, None, (), progress):
            reasons, usual = {pick.row: pick.reason for pick in picks}, self._project.model.reason
            with self._project.store.write():
                # Another process may have answered or taken some while they were being chosen.
                unchanged = ledger.versions(reasons) == {pick.row: pick.version for pick in picks}
                if unchanged and reasons.keys().isdisjoint(ledger.state().pending):
                    return list(reasons), reservations.hand_out(reasons, usual, who, reasons)
        return [], 0

    def for_screen(self, n: int, who: str, session: str, held: Sequence[int]) -> list[Pick]:
        """Return up to `n` rows, and reserve them for a few minutes with those that are `held`."""
        reservations = self._project.reservations
        with self._turn:
            for _ in range(_TRIES):
                before = self._out(session)
                picks = self._choose(n, who, session, held)
                own = {r.row: r.reason for r in reservations.in_sessions() if r.session == session}
                reasons = {row: own.get(row) for row in held} | {p.row: p.reason for p in picks}
                reservations.hold(session, who, reasons, soon=self._team.is_crowded)
                if (self._out(session) - before).isdisjoint(pick.row for pick in picks):
                    break
        return picks

    def propose(
        self, n: int, session: str | None, held: Sequence[int], progress: Progress | None = None
    ) -> list[int]:
        """Return up to `n` rows that are worth labelling, whoever answers. None is reserved.

        Rows that others hold come only when no other is left, since a tab may have been closed.
        For a screen, so do those of batch files, which may never come back.
        """
        project, busy = self._project, self._on_other_screens(session)
        if project.goals.asking():
            return self._for_goal(n, busy, held, in_file=session is None)
        rows = project.model.propose(n, pending=[*busy, *held], progress=progress)
        waiting = held if session else project.ledger.state().pending
        return rows or self._unanswered(waiting)[:n].tolist()

    def at_random(self, n: int, who: str, session: str, held: Sequence[int]) -> list[Pick]:
        """Return rows that need no model, for when there is none yet or it has failed."""
        project, state = self._project, self._project.ledger.state()
        key, out = [project.setting("seed"), state.revision], {*held, *self._out(session)}
        free = self._unanswered(held)
        if state.team:  # Each of a team's screens gets rows of its own.
            key.append(zlib.crc32(session.encode(errors="replace")))
            free = np.setdiff1d(free, list(state.team.opinions.answered_by(who)))
        if claim := project.goals.claim():
            if claim.verdict != "open":
                return []
            if (due := [row for row in claim.overdue if row not in out]) or claim.fragile:
                return self.as_picks(dict.fromkeys(due[:n], project.model.reason), state)
            free = np.setdiff1d(free, claim.copies, assume_unique=True)
        size = min(len(free), _SPARE_DRAWS * n)
        drawn = np.random.default_rng(key).choice(free, size, replace=False).tolist()
        # Rows that the model cannot tell from an answered one come last.
        rows = np.array([*drawn, *state.answers, *held], np.int64)
        hashes = project.rows.features()[rows].hash_rows().to_list()
        known, hash_of = set(hashes[size:]), dict(zip(drawn, hashes, strict=False))
        drawn.sort(key=lambda row: row in out or hash_of[row] in known)
        return self.as_picks(dict.fromkeys(drawn[:n], "random"), state)

    def as_picks(
        self, reasons: Mapping[int, str | None], chosen_in: State | None = None
    ) -> list[Pick]:
        """Return rows with their reasons and versions.

        If a row's answer has changed since the state in which it was chosen, nobody has seen that
        answer, and so the version is 0.
        """
        ledger = self._project.ledger
        with self._project.store.read():
            versions, now = ledger.versions(reasons), ledger.state().answers
        then = chosen_in.answers if chosen_in else now
        return [
            Pick(row, reason, versions[row] if now.get(row) == then.get(row) else 0)
            for row, reason in reasons.items()
        ]

    def _choose(
        self,
        n: int,
        who: str,
        session: str | None,
        held: Sequence[int],
        progress: Progress | None = None,
    ) -> list[Pick]:
        state = self._project.ledger.state()
        if state.team:
            return self.as_picks(self._team.choose(n, who, session, held, progress), state)
        rows = self.propose(n, session, held, progress)
        return self.as_picks(dict.fromkeys(rows, self._project.model.reason), state)

    def _for_goal(
        self, n: int, busy: list[int], held: Sequence[int], *, in_file: bool
    ) -> list[int]:
        """Return the goal's next rows.

        A row of a batch file is asked again if the proof needs it and the batch came back without
        it, or if the goal waits for nothing but rows that are out: they may never come back.
        """
        goals, reservations = self._project.goals, self._project.reservations
        if (claim := goals.claim()) is None or claim.verdict != "open":
            return []
        state, overdue = self._project.ledger.state(), set(claim.overdue)
        due = [reserved for reserved in state.reserved if reserved.row in overdue]
        returned = reservations.returned({reserved.batch for reserved in due})
        blank = {reserved.row for reserved in due if reserved.batch in returned}
        out = [row for row in [*state.pending, *busy] if row not in blank]
        if claim.fragile and not in_file:
            # An audit counts in order, so it waits neither for a file nor for an idle screen.
            recent = set(claim.drawn[-_AUDIT_PATIENCE * (1 + len(busy)) :].tolist())
            n, out = min(n, _AUDIT_ROWS_AHEAD), [row for row in busy if row in recent]
        rows = goals.propose(n, [*out, *held])
        if not rows and (now := goals.claim()) and now.verdict == "open":
            waiting = dict.fromkeys(row for row in out if row not in held)
            rows = sorted(waiting, key=lambda row: row not in overdue)[:n]
        if in_file and (again := set(state.pending).intersection(rows)):
            reservations.release(again)
            needs = f"The goal still needs {count(len(again), 'row')} of earlier batches."
            notify([f"{needs} Answer them in either file, or pass over them with `skip()`."])
        return rows

    def _on_other_screens(self, session: str | None) -> list[int]:
        return [r.row for r in self._project.reservations.in_sessions() if r.session != session]

    def _out(self, session: str) -> set[int]:
        return {*self._project.ledger.state().pending, *self._on_other_screens(session)}

    def _unanswered(self, besides: Sequence[int]) -> np.ndarray:
        answered = self._project.ledger.state().answers
        return np.delete(np.arange(len(self._project.rows)), [*answered, *besides])
