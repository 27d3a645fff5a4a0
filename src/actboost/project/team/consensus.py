"""From every person's latest answer to one label for each row.

The result follows from the project file alone. The ledger calls this module, so it is the only one
in its folder that must not import the ledger.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from actboost.crowd import dawid_skene
from actboost.crowd.dawid_skene import Ballots, Weights
from actboost.io.cells import count
from actboost.project.storage.answers import RULING, Answer, value_reader
from actboost.project.storage.classes import Classes
from actboost.project.storage.store import Store
from actboost.tasks.base import Task


@dataclass(frozen=True)
class Opinions:
    """Each mapping is by row, in the order of the rows' first answers.

    Attributes
    ----------
    latest
        Each person's latest label or skip, by name, those set aside too.
    counted
        The labels among them that count, for the rows that have any.
    rulings
        The owner's last word.
    set_aside
        The people whose answers do not count.
    """

    latest: dict[int, dict[str, Answer]]
    counted: dict[int, list[Answer]]
    rulings: dict[int, Answer]
    set_aside: Collection[str]

    @classmethod
    def of(cls, answers: Iterable[Answer], set_aside: Collection[str], since: int) -> "Opinions":
        """Gather answers that are not undone, oldest first.

        Up to the answer `since` the project was no team, and to clear a row was to clear it whole.
        """
        latest: dict[int, dict[str, Answer]] = {}
        rulings: dict[int, Answer] = {}
        for answer in answers:
            said = latest.setdefault(answer.row, {})
            if answer.action != "clear":
                if answer.reason == RULING:
                    rulings[answer.row] = answer
                else:
                    said[answer.who] = answer
            elif answer.reason == RULING or answer.id <= since:
                del latest[answer.row]
                rulings.pop(answer.row, None)
            else:
                said.pop(answer.who, None)
        counted = {}
        for row, said in latest.items():
            if labels := [a for a in said.values() if a.label and a.who not in set_aside]:
                counted[row] = labels
        return cls(latest, counted, rulings, set_aside)

    def answered_by(self, who: str) -> set[int]:
        """Return the rows that a person has labelled or skipped."""
        return {row for row, said in self.latest.items() if who in said}

    def compared(self) -> list[int]:
        """Return the rows that have two or more labels."""
        return [row for row, given in self.counted.items() if len(given) > 1]


class Votes(NamedTuple):
    """Held-out `probabilities` of `rows`, with a column for each of `class_ids`.

    Attributes
    ----------
    after_answer
        The id of the latest answer at the time. A row that is answered later loses its vote.
    outvoted
        The ids of the answers that stood alone and that the model outweighed.
    """

    after_answer: int
    rows: np.ndarray
    class_ids: list[int]
    probabilities: np.ndarray
    outvoted: list[int]


def load_votes(db: sqlite3.Connection) -> Votes | None:
    """Return the votes, or None if the model has not voted."""
    query = "SELECT after_answer, rows, classes, probabilities, outvoted FROM model_votes"
    if (found := db.execute(query).fetchone()) is None:
        return None
    rows, class_ids = np.frombuffer(found[1], "<i8"), json.loads(found[2])
    probabilities = np.frombuffer(found[3], "<f4").reshape(len(rows), len(class_ids))
    return Votes(found[0], rows, class_ids, probabilities, json.loads(found[4]))


def save_votes(db: sqlite3.Connection, votes: Votes | None) -> None:
    """Store votes in place of the earlier ones."""
    db.execute("DELETE FROM model_votes")
    if votes is not None:
        db.execute(
            "INSERT INTO model_votes VALUES (?, ?, ?, ?, ?)",
            (
                votes.after_answer,
                votes.rows.astype("<i8").tobytes(),
                json.dumps(votes.class_ids),
                votes.probabilities.astype("<f4").tobytes(),
                json.dumps(votes.outvoted),
            ),
        )


@dataclass(frozen=True)
class Weighed:
    """`beliefs` has each of `rows`' probability of each of `classes`; `weights` is by `people`."""

    rows: list[int]
    people: list[str]
    classes: list[str]
    ballots: Ballots
    weights: Weights
    beliefs: np.ndarray

    def verdicts(self) -> dict[int, tuple[str, float | None]]:
        """Return each row's likeliest class among those that someone gave, and its probability."""
        if not self.rows:
            return {}
        best = np.where(self.ballots.counts() > 0, self.beliefs, -1).argmax(axis=1)
        sure = self.beliefs[np.arange(len(best)), best].tolist()
        return {
            r: (self.classes[c], p) for r, c, p in zip(self.rows, best.tolist(), sure, strict=True)
        }


def voters(opinions: Opinions, declared: list[str]) -> tuple[list[str], list[str]]:
    """Return the people and the classes, each in an order that later answers rarely change."""
    given = [answer for labels in opinions.counted.values() for answer in labels]
    named = {str(answer.label) for answer in (*given, *opinions.rulings.values()) if answer.label}
    return sorted({answer.who for answer in given}), [name for name in declared if name in named]


def ballots_of(
    opinions: Opinions,
    people: list[str],
    classes: list[str],
    votes: Votes | None,
    names: Mapping[int, str],
) -> Ballots:
    """Number the answers. One from outside `people` and `classes` is left out."""
    person = {name: i for i, name in enumerate(people)}
    code: dict[str | None, int] = {name: i for i, name in enumerate(classes)}
    triples = [
        (i, person[answer.who], code[answer.label])
        for i, given in enumerate(opinions.counted.values())
        for answer in given
        if answer.who in person and answer.label in code
    ]
    place = {row: i for i, row in enumerate(opinions.counted)}
    known = {
        place[row]: code[ruling.label]
        for row, ruling in opinions.rulings.items()
        if row in place and ruling.label in code
    }
    model = None
    if votes is not None:
        model = np.full((len(place), len(classes)), np.nan)
        kept = [
            (i, place[row])
            for i, row in enumerate(votes.rows.tolist())
            if row in place and all(a.id <= votes.after_answer for a in opinions.counted[row])
        ]
        # Classes may have been merged since the votes were cast.
        merge = np.array([[names.get(id_) == name for name in classes] for id_ in votes.class_ids])
        if kept:
            sources, targets = np.array(kept).T
            model[targets] = votes.probabilities[sources] @ merge
    rows, who, labels = np.array(triples, dtype=np.int64).reshape(-1, 3).T
    return Ballots(rows, who, labels, (len(place), len(people), len(classes)), known, model)


def weigh(
    opinions: Opinions, people: list[str], classes: list[str], ballots: Ballots, weights: Weights
) -> Weighed:
    """Apply weights to the answers."""
    beliefs = dawid_skene.posterior(ballots, weights)
    return Weighed(list(opinions.counted), people, classes, ballots, weights, beliefs)


# The weights are fitted to all but the last few answers: fewer than one in this many. So most
# reads of a large project need no EM, and yet the result does not depend on who read it when.
_REFIT_EVERY = 64


@dataclass(frozen=True)
class Consensus:
    """A team's labels, and what they rest on.

    Attributes
    ----------
    in_force
        The label or skip of each row that has one, oldest first.
    confidence
        The probability of each label in force, where the task has one.
    outvoted
        Rows whose only answer the model outweighs. They have no label until someone answers again.
    weighed
        The weights and probabilities, if labels are classes and there are any.
    value, same
        An answer's label as a learner takes it, and whether two such labels agree.
    """

    in_force: dict[int, Answer]
    opinions: Opinions
    confidence: dict[int, float]
    outvoted: set[int]
    weighed: Weighed | None
    value: Callable[[Answer], Any]
    same: Callable[[Any, Any], bool]

    def agree(self, a: Answer, b: Answer) -> bool:
        """Tell whether two answers give the same label, or nearly the same number."""
        return a.label == b.label or self.same(self.value(a), self.value(b))

    @cached_property
    def disputed(self) -> list[int]:
        """The rows whose labels differ, settled or not."""
        counted = self.opinions.counted
        return [
            row
            for row in self.opinions.compared()
            if not all(self.agree(*pair) for pair in combinations(counted[row], 2))
        ]

    @cached_property
    def conflicts(self) -> list[int]:
        """The rows on which people differ and the owner has not ruled, the least sure first."""
        rows = [row for row in self.disputed if row not in self.opinions.rulings]
        return sorted(rows, key=lambda row: self.confidence.get(row, 0.0))

    def is_split(self, row: int, task: Task) -> bool:
        """Tell whether a row's label is right by `task` for no majority, and has had no ruling.

        The people's weights play no part: a tie that the weights break is still a tie.
        """
        given = self.opinions.counted.get(row, ())
        if len(given) < 2 or row in self.opinions.rulings:
            return False
        label = self.value(self.in_force[row])
        pairs = [task.comparable([label, self.value(answer)]) for answer in given]
        return bool(2 * task.loss(*zip(*pairs, strict=True)).sum() >= len(given))


class TeamResolver:
    """Each person's latest answer is a vote, and the owner's ruling is final."""

    def __init__(self, store: Store, task: Task) -> None:
        self._store, self._task = store, task
        self._fitted: tuple[object, dawid_skene.Weights] | None = None

    def replaced_by(
        self, who: str, reason: str | None, answers: Sequence[Answer], *, clearing: bool = False
    ) -> list[Answer]:
        """Return those of one row's answers that a new one from `who` would replace."""
        opinions = Opinions.of(answers, (), self._since)
        given = [answer for said in opinions.latest.values() for answer in said.values()]
        if reason == RULING:
            return [*(given if clearing else ()), *opinions.rulings.values()]
        return [answer for answer in given if answer.who == who]

    def resolve(self, answers: Sequence[Answer], classes: Classes) -> Consensus:
        """Resolve the answers that are not undone, oldest first."""
        set_aside = frozenset(self._store.setting("set_aside") or ())
        opinions, weighed, outvoted = Opinions.of(answers, set_aside, self._since), None, set()
        verdicts: dict[int, tuple[str, float | None]] = {}
        task, values = self._task, []
        value = value_reader(task, classes.first_ids())
        if not task.single_class:
            values = [[value(answer) for answer in given] for given in opinions.counted.values()]
            for row, (combined, sure) in zip(opinions.counted, task.combine(values), strict=True):
                verdicts[row] = task.format(combined), sure
        elif opinions.counted:
            with self._store.read() as db:
                cast = load_votes(db)
            weighed = self._weigh(answers, opinions, cast, classes.names())
            verdicts, outvoted = weighed.verdicts(), _outvoted(opinions, cast)

        in_force, confidence = {}, {}
        for row, said in opinions.latest.items():
            if row in opinions.rulings:
                in_force[row], confidence[row] = opinions.rulings[row], 1.0
            elif row not in verdicts or row in outvoted:
                if skips := [a for a in said.values() if not a.label and a.who not in set_aside]:
                    in_force[row] = max(skips)
            else:
                label, sure = verdicts[row]
                # It bears the id of the row's latest answer, which is when it last could change.
                last = max(opinions.counted[row])
                in_force[row] = last if last.label == label else last._replace(label=label)
                if sure is not None:
                    confidence[row] = sure
        return Consensus(
            in_force, opinions, confidence, outvoted, weighed, value, task.agreement(values)
        )

    @cached_property
    def _since(self) -> int:
        return int(self._store.setting("team_since") or 0)

    def _weigh(
        self,
        answers: Sequence[Answer],
        opinions: Opinions,
        cast: Votes | None,
        names: Mapping[int, str],
    ) -> Weighed:
        people, classes = voters(opinions, list(dict.fromkeys(names.values())))
        ballots = ballots_of(opinions, people, classes, cast, names)
        step = 1 << (len(answers) // (2 * _REFIT_EVERY)).bit_length()
        early = answers[: len(answers) - len(answers) % step]
        vote = cast and (cast.after_answer, cast.probabilities.tobytes())
        key, fitted = (early, people, classes, opinions.set_aside, vote), self._fitted
        if fitted is None or fitted[0] != key:
            then = Opinions.of(early, opinions.set_aside, self._since)
            weights = dawid_skene.fit(ballots_of(then, people, classes, cast, names))
            self._fitted = fitted = key, weights
        return weigh(opinions, people, classes, ballots, fitted[1])


def _outvoted(opinions: Opinions, cast: Votes | None) -> set[int]:
    ids = set(cast.outvoted if cast else ())
    alone = (given[0] for given in opinions.counted.values() if len(given) == 1)
    return {answer.row for answer in alone if answer.id in ids} - opinions.rulings.keys()


def beside_claim(team: Consensus) -> str:
    """Say how often the team disagrees with itself, and whether that leaves labels undecided."""
    compared, disputed = len(team.opinions.compared()), len(team.disputed)
    text = "The claim counts the team's labels as right. "
    if not compared:
        return text + "No row has two answers yet, so how often people disagree is unknown."
    text += (
        f"People disagree on {disputed:,} of the {count(compared, 'row')} that more than one of "
        f"them answered ({disputed / compared:.0%})."
    )
    if team.conflicts:
        text += f" Settling {count(len(team.conflicts), 'conflict')} may change the claim."
    return text
