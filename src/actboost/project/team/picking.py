"""Choosing rows for one person: second opinions first, and never a row that they have answered."""

import hashlib
import math
import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from actboost.crowd import dawid_skene
from actboost.project.reading import Progress
from actboost.project.storage.answers import DOUBTED, OVERLAP
from actboost.project.storage.reservations import Reservation
from actboost.project.team.consensus import Consensus
from actboost.project.team.voting import refresh_votes

if TYPE_CHECKING:
    from actboost.project.project import Project

# With more screens than this, a refit for each answer would keep them all waiting. The model then
# picks a stock of this many rows for each at once, and a screen keeps the rows that it was given.
_FEW_SCREENS, _ROWS_EACH = 3, 5
# Screens wait while the model votes, so it then rests for this many times as long.
_REST = 10
# A backlog of overlap is worked off at no more than this many times the chosen share.
_CATCH_UP = 2


class TeamPicker:
    """The part of `Picker` that knows who asks. `is_crowded` says that many screens are open."""

    def __init__(self, project: "Project") -> None:
        self._project, self._next_vote, self.is_crowded = project, 0.0, False
        self._stock: list[int] = []

    def choose(
        self, n: int, who: str, session: str | None, held: Sequence[int], progress: Progress | None
    ) -> dict[int, str]:
        """Return up to `n` rows for this person, each with the reason for asking it."""
        project, claim = self._project, self._project.goals.asking()
        if claim and claim.verdict != "open":
            return {}
        if (start := time.monotonic()) >= self._next_vote or session is None:
            refresh_votes(project)
            self._next_vote = start + _REST * (time.monotonic() - start)
        state, on_screens = project.ledger.state(), project.reservations.in_sessions()
        team, share, usual = state.team, project.setting("overlap"), project.model.reason
        assert team is not None
        out = [*state.reserved, *(r for r in on_screens if r.session != session or r.row in held)]
        busy, own = {*held, *(r.row for r in out)}, team.opinions.answered_by(who)

        drawn = _for_overlap(team, who, n + len(held), share, out, project.setting("seed"))
        chosen = dict.fromkeys([row for row in drawn if row not in busy][:n], OVERLAP)
        if share:
            chosen |= _in_doubt(team, who, n - len(chosen), busy | chosen.keys(), new_rows=True)
        if not (room := n - len(chosen)):
            return chosen

        avoid = [*(own - state.answers.keys()), *held, *chosen]
        if not share:  # No row may then go to two people.
            theirs = [r for r in out if r.who != who]
            returned = project.reservations.returned({r.batch for r in theirs if not r.session})
            avoid += [*team.outvoted, *(r.row for r in theirs if r.batch not in returned)]
        taken = {*avoid, *busy, *state.answers}
        rows = self._from_stock(room, session, on_screens, avoid, taken) if session else []
        rows = rows or project.picker.propose(room, session, avoid, progress)
        rows = [row for row in rows if row not in avoid]
        chosen |= {row: usual for row in rows if claim or row not in busy}
        if share and not claim and len(chosen) < n:
            chosen |= _in_doubt(team, who, n - len(chosen), busy | chosen.keys(), new_rows=False)
        # Last come the rows that someone else holds, and then one's own answers that the model
        # outweighs, since nobody else may be there to look at them.
        outvoted = sorted(team.outvoted & own - busy)[:n]
        return chosen or dict.fromkeys(rows, usual) or dict.fromkeys(outvoted, "review")

    def _from_stock(
        self, n: int, session: str, on_screens: list[Reservation], avoid: list[int], taken: set[int]
    ) -> list[int]:
        """Return rows that the model picked a moment ago, if many screens are open."""
        screens = len({held.session for held in on_screens} | {session})
        self.is_crowded = screens > _FEW_SCREENS
        if not self.is_crowded:
            self._stock = []
            return []
        kept = [held.row for held in on_screens if held.session == session]
        rows = [row for row in dict.fromkeys([*kept, *self._stock]) if row not in taken]
        if len(rows) < n:
            more = self._project.picker.propose(n + _ROWS_EACH * screens, session, [*avoid, *rows])
            rows += [row for row in more if row not in taken]
        self._stock = rows[n:]
        return rows[:n]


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
    team: Consensus, who: str, n: int, busy: Collection[int], *, new_rows: bool
) -> dict[int, str]:
    """Return up to `n` rows on which this person's answer is worth more than on `new_rows`."""
    weighed, opinions = team.weighed, team.opinions
    if weighed is None or (k := len(weighed.classes)) < 2:
        return {}
    person = weighed.people.index(who) if who in weighed.people else None
    accuracy = dawid_skene.prior_accuracy(k) if person is None else weighed.weights.accuracy[person]
    gains = dawid_skene.gains(weighed.beliefs, weighed.weights, person, accuracy)
    bar = dawid_skene.gain_of_new_row(accuracy, k) if new_rows else dawid_skene.LEAST_GAIN
    ranked = (weighed.rows[i] for i in np.argsort(-gains, kind="stable")[: (gains > bar).sum()])
    free = (row for row in ranked if row not in busy and row not in opinions.rulings)
    return dict.fromkeys([row for row in free if who not in opinions.latest[row]][:n], DOUBTED)


def _lot(row: int, seed: int) -> bytes:
    """Return a row's place in a random order that stays the same as rows are answered."""
    return hashlib.blake2b(f"{seed} {row}".encode(), digest_size=8).digest()
