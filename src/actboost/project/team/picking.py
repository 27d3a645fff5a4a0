"""Handing out rows by person: second opinions first, and never a row that they have answered."""

import hashlib
import math
import threading
import time
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from actboost.crowd import dawid_skene
from actboost.crowd.dawid_skene import prior_accuracy
from actboost.errors import ActboostError
from actboost.project.ledger import State
from actboost.project.picking import Pick, Picker
from actboost.project.reading import Progress
from actboost.project.storage.answers import last_id
from actboost.project.storage.reservations import Reservation
from actboost.project.team.consensus import Consensus
from actboost.project.team.voting import refresh_votes

if TYPE_CHECKING:
    from actboost.project.project import Project

# With more sessions than this, a refit for each answer would keep them all waiting. The model then
# picks this many rows for each at once, and a session keeps the rows that it was given.
_FEW_SESSIONS, _ROWS_EACH = 3, 5
# Sessions wait while the model votes, so it then rests for this many times as long.
_REST = 10
_TRIES = 3  # to find rows that no other process has taken meanwhile
# Why a row that has an answer is shown again.
OVERLAP, DOUBTED = "overlap", "doubted"
# A backlog of overlap is worked off at no more than this many times the chosen share.
_CATCH_UP = 2


class TeamPicker(Picker):
    """A `Picker` that knows who asks. In a project that is no team it adds nothing."""

    def __init__(self, project: "Project") -> None:
        super().__init__(project)
        self._turn = threading.Lock()  # so that two sessions are not given one row
        self._standing_in = threading.Lock()  # so that waiting sessions do not crowd out answers
        self._stock: list[int] = []
        self._next_vote = 0.0

    def reserve(self, n: int, who: str, session: str, held: Sequence[int]) -> list[Pick]:
        if not self._project.ledger.is_team:
            return super().reserve(n, who, session, held)
        reservations = self._project.reservations
        with self._turn:
            for tries_left in reversed(range(_TRIES)):
                before = self._taken(session)
                picks = self.propose(n, who, session=session, held=held)
                on_screens, usual = reservations.in_sessions(), self._project.model.reason
                own = {r.row: r.reason for r in on_screens if r.session == session}
                reasons = {row: own.get(row, usual) for row in held}
                reasons |= {pick.row: pick.reason or usual for pick in picks}
                if len({reserved.session for reserved in on_screens}) > _FEW_SESSIONS:
                    reservations.hold_soon(session, who, reasons)
                    break
                # If the file cannot be written, the rows can still be looked at.
                with suppress(ActboostError), self._project.store.write(counted=False):
                    # Another process may have taken some of them while they were being chosen.
                    taken = self._taken(session) - before
                    if tries_left and not taken.isdisjoint(pick.row for pick in picks):
                        continue
                    reservations.hold(session, who, reasons, usual, reasons)
                break
        return picks

    def propose(
        self,
        n: int,
        who: str,
        *,
        session: str | None = None,
        held: Sequence[int] = (),
        progress: Progress | None = None,
    ) -> list[Pick]:
        if not self._project.ledger.is_team:
            return super().propose(n, who, session=session, held=held, progress=progress)
        if (claim := self._goals.asking()) and claim.verdict != "open":
            return []
        if (start := time.monotonic()) >= self._next_vote or session is None:
            refresh_votes(self._project)
            self._next_vote = start + _REST * (time.monotonic() - start)
        with self._project.store.read() as db:
            last_answer = last_id(db)
        state = self._project.ledger.state()
        with self._project.store.read():
            on_screens, usual = self._project.reservations.in_sessions(), self._project.model.reason
            share, seed = (
                self._project.store.setting("overlap"),
                self._project.store.setting("seed"),
            )
        team = _team(state)
        out = [*state.reserved, *(r for r in on_screens if r.session != session or r.row in held)]
        busy, own = {*held, *(r.row for r in out)}, team.opinions.answered_by(who)

        drawn = _for_overlap(team, who, n + len(held), share, out, seed)
        chosen = dict.fromkeys([row for row in drawn if row not in busy][:n], OVERLAP)

        def add_doubted(*, new_rows_left: bool) -> None:
            room, taken = n - len(chosen), busy | chosen.keys()
            doubted = _in_doubt(team, who, room, taken, new_rows_left=new_rows_left)
            chosen.update(dict.fromkeys(doubted, DOUBTED))

        if share:
            add_doubted(new_rows_left=True)
        spare: list[int] = []
        if room := n - len(chosen):
            avoid = [*(own - state.answers.keys()), *held, *chosen]
            avoid += [] if share else self._others_rows(team, who, out)
            rows = self._from_stock(room, who, session, avoid, state, on_screens, busy)
            if rows is None:
                picks = super().propose(room, who, session=session, held=avoid, progress=progress)
                rows = [pick.row for pick in picks if pick.row not in avoid]
            # The model gives rows that someone else holds only when it has no other.
            again = claim is not None
            spare = [row for row in rows if row in busy and not again]
            chosen |= {row: usual for row in rows if row not in spare}
            if len(chosen) < n and share and not again:
                add_doubted(new_rows_left=False)
        if not chosen:
            chosen = dict.fromkeys(spare, usual)
        if not chosen:  # Nobody else may be there to look at them.
            chosen = dict.fromkeys(sorted(team.outvoted & own - busy)[:n], "review")
        versions = self._project.ledger.versions(chosen)
        # An answer that came while the rows were being chosen has not been taken into account.
        seen = {row: version * (version <= last_answer) for row, version in versions.items()}
        return [Pick(row, reason, seen[row]) for row, reason in chosen.items()]

    def at_random(self, n: int, *, session: str, who: str, held: Sequence[int] = ()) -> list[Pick]:
        if not self._project.ledger.is_team:
            return super().at_random(n, session=session, who=who, held=held)
        with self._standing_in:
            state = self._project.ledger.state()
            held = [*held, *_team(state).opinions.answered_by(who)]
            out = [*state.pending, *self._held_by_others(session)]
            free = np.setdiff1d(np.arange(len(self._project.rows)), [*held, *out, *state.answers])
            if self._goals.claim() or len(free) < n:
                return super().at_random(n, session=session, who=who, held=held)
        rng = np.random.default_rng(self._random_key(state, session))
        return self.stamped(rng.choice(free, n, replace=False).tolist(), "random")

    def _taken(self, session: str) -> set[int]:
        """Return the rows that are answered, or out with anyone but this session."""
        state = self._project.ledger.state()
        return {*state.answers, *state.pending, *self._held_by_others(session)}

    def _others_rows(self, team: Consensus, who: str, out: list[Reservation]) -> list[int]:
        """Return the rows without a label that someone else has answered, or still holds."""
        theirs = [held for held in out if held.who != who]
        returned = self._project.reservations.returned({h.batch for h in theirs if not h.session})
        return [*team.outvoted, *(held.row for held in theirs if held.batch not in returned)]

    def _random_key(self, state: State, session: str) -> list[int]:
        """Give each of a team's sessions its own stand-ins."""
        key = super()._random_key(state, session)
        return [*key, zlib.crc32(session.encode(errors="replace"))] if state.team else key

    def _from_stock(
        self,
        n: int,
        who: str,
        session: str | None,
        avoid: list[int],
        state: State,
        on_screens: list[Reservation],
        busy: set[int],
    ) -> list[int] | None:
        """Return rows that the model picked a moment ago; None if it should pick for this call."""
        sessions = len({reserved.session for reserved in on_screens} | {session})
        if session is None or sessions <= _FEW_SESSIONS:
            self._stock = []
            return None
        taken = {*avoid, *busy, *state.answers}
        kept = [r.row for r in on_screens if r.session == session and r.row not in taken][:n]
        taken.update(kept)
        self._stock = [row for row in self._stock if row not in taken]
        if len(kept) + len(self._stock) < n:
            waiting = [*avoid, *kept, *self._stock]
            picks = super().propose(n + _ROWS_EACH * sessions, who, session=session, held=waiting)
            self._stock += [pick.row for pick in picks if pick.row not in taken]
        rows = [*kept, *self._stock][:n]
        del self._stock[: len(rows) - len(kept)]
        return rows or None


def _team(state: State) -> Consensus:
    assert state.team is not None
    return state.team


def _for_overlap(
    team: Consensus, who: str, n: int, share: float, out: Sequence[Reservation], seed: int
) -> list[int]:
    """Return up to `n` rows, drawn at random, that keep a `share` of all with a second answer.

    `out` has the rows that await an answer, the person's own too.
    """
    counted, ruled = team.opinions.counted, team.opinions.rulings
    awaited = [held for held in out if held.reason == OVERLAP]
    doubled = {held.row for held in awaited}
    given = overlapped = sum(held.who == who for held in awaited)
    for row, labels in counted.items():
        if len(labels) > 1 and all(answer.reason != DOUBTED for answer in labels):
            doubled.add(row)
        for answer in labels:
            if answer.who == who:
                given, overlapped = given + 1, overlapped + (answer.reason == OVERLAP)
    owed = math.floor(share * len(counted) + 1e-9) - len(doubled)
    room = math.ceil(_CATCH_UP * share * (given + n)) - overlapped
    if min(owed, room) <= 0:
        return []
    busy, latest = {held.row for held in out}, team.opinions.latest
    free = [
        row
        for row, labels in counted.items()
        if len(labels) == 1 and who not in latest[row] and row not in busy and row not in ruled
    ]
    return sorted(free, key=lambda row: _lot(row, seed))[: min(n, owed, room)]


def _in_doubt(
    team: Consensus, who: str, n: int, busy: Collection[int], *, new_rows_left: bool
) -> list[int]:
    """Return up to `n` rows on which this person's answer is worth more than on a new row."""
    weighed, opinions = team.weighed, team.opinions
    if weighed is None or len(weighed.classes) < 2:
        return []
    person = weighed.people.index(who) if who in weighed.people else None
    weights = weighed.weights
    accuracy = prior_accuracy(len(weighed.classes)) if person is None else weights.accuracy[person]
    gains = dawid_skene.gains(weighed.beliefs, weights, person, accuracy)
    bar = dawid_skene.LEAST_GAIN
    if new_rows_left:
        bar = dawid_skene.gain_of_new_row(accuracy, len(weighed.classes))
    ranked = (weighed.rows[i] for i in np.argsort(-gains, kind="stable")[: (gains > bar).sum()])
    return [
        row
        for row in ranked
        if who not in opinions.latest[row] and row not in busy and row not in opinions.rulings
    ][:n]


def _lot(row: int, seed: int) -> bytes:
    """Return a row's place in a random order that stays the same as rows are answered."""
    return hashlib.blake2b(f"{seed} {row}".encode(), digest_size=8).digest()
