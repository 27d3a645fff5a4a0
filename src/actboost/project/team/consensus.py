"""From every person's latest answer to one label for each row.

The result follows from the project file alone. The ledger calls this module, so it is the only one
in its folder that must not import the ledger.
"""

import json
import math
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from actboost.crowd import dawid_skene
from actboost.crowd.dawid_skene import Ballots, Weights
from actboost.project.storage.answers import RULING, Answer, value_reader
from actboost.project.storage.classes import Classes
from actboost.project.storage.store import Store
from actboost.tasks.base import Task
from actboost.words import count

# The weights are fitted to all but the last few answers: fewer than one in this many. So most
# reads of a large project need no EM, and yet the result does not depend on who read it when.
_REFIT_EVERY = 64


class Opinions:
    """What everyone says, gathered from the answers that are not undone, oldest first.

    Up to the answer `since` the project was no team, and to clear a row was to clear it whole.

    Attributes
    ----------
    latest
        Each person's latest label or skip, by row in the order of the rows' first answers.
    counted
        The labels among them that count, for the rows that have any.
    rulings
        The owner's last word.
    set_aside
        The people whose answers do not count.
    """

    def __init__(
        self, answers: Iterable[Answer], set_aside: Collection[str] = (), since: float = math.inf
    ) -> None:
        self.set_aside, self.since = set_aside, since
        self.latest: dict[int, dict[str, Answer]] = {}
        self.rulings: dict[int, Answer] = {}
        for answer in answers:
            said = self.latest.setdefault(answer.row, {})
            if answer.action == "clear" and (answer.reason == RULING or answer.id <= since):
                del self.latest[answer.row]
                self.rulings.pop(answer.row, None)
            elif answer.action == "clear":
                said.pop(answer.who, None)
            elif answer.reason == RULING:
                self.rulings[answer.row] = answer
            else:
                said[answer.who] = answer
        self.counted = {
            row: labels
            for row, said in self.latest.items()
            if (labels := [a for a in said.values() if a.label and a.who not in set_aside])
        }

    @property
    def given(self) -> list[Answer]:
        """All the answers in `latest`."""
        return [answer for said in self.latest.values() for answer in said.values()]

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
        rows, p = votes.rows.astype("<i8").tobytes(), votes.probabilities.astype("<f4").tobytes()
        ids, outvoted = json.dumps(votes.class_ids), json.dumps(votes.outvoted)
        query = "INSERT INTO model_votes VALUES (?, ?, ?, ?, ?)"
        db.execute(query, (votes.after_answer, rows, ids, p, outvoted))


class Weighed:
    """Answers that are classes, weighed by how often each person seems right.

    `weights` is by `people`, and `beliefs` has each of `rows`' probability of each of `classes`.
    The `earlier` weights are kept if they were fitted to the same answers.
    """

    def __init__(
        self,
        answers: Sequence[Answer],
        opinions: Opinions,
        votes: Votes | None,
        names: Mapping[int, str],
        earlier: "Weighed | None",
    ) -> None:
        given = [answer for labels in opinions.counted.values() for answer in labels]
        named = {answer.label for answer in (*given, *opinions.rulings.values())}
        self.rows, self.people = list(opinions.counted), sorted({a.who for a in given})
        self.classes = [name for name in dict.fromkeys(names.values()) if name in named]
        self._names = names
        step = 1 << (len(answers) // (2 * _REFIT_EVERY)).bit_length()
        early = answers[: len(answers) - len(answers) % step]
        vote = votes and (votes.after_answer, votes.probabilities.tobytes())
        self.fitted_to: object = early, self.people, self.classes, opinions.set_aside, vote
        if earlier and earlier.fitted_to == self.fitted_to:
            self.weights: Weights = earlier.weights
        else:
            then = Opinions(early, opinions.set_aside, opinions.since)
            self.weights = dawid_skene.fit(self.ballots(then, votes))
        ballots = self.ballots(opinions, votes)
        self.beliefs, self._given = dawid_skene.posterior(ballots, self.weights), ballots.counts()

    def verdicts(self) -> Iterable[tuple[str, float | None]]:
        """Return each row's likeliest class among those that someone gave, and its probability."""
        best = np.where(self._given > 0, self.beliefs, -1).argmax(axis=1)
        sure = self.beliefs[np.arange(len(best)), best]
        return zip((self.classes[code] for code in best.tolist()), sure.tolist(), strict=True)

    def ballots(self, opinions: Opinions, votes: Votes | None) -> Ballots:
        """Number the answers and the votes. One from outside `people` and `classes` is left out."""
        person = {name: i for i, name in enumerate(self.people)}
        code: dict[str | None, int] = {name: i for i, name in enumerate(self.classes)}
        place = {row: i for i, row in enumerate(opinions.counted)}
        triples = [
            (place[row], person[answer.who], code[answer.label])
            for row, given in opinions.counted.items()
            for answer in given
            if answer.who in person and answer.label in code
        ]
        ruled = (a for row, a in opinions.rulings.items() if row in place and a.label in code)
        known, model = {place[ruling.row]: code[ruling.label] for ruling in ruled}, None
        if votes is not None:
            model = np.full((len(place), len(code)), np.nan)
            kept = [
                row in place and max(opinions.counted[row]).id <= votes.after_answer
                for row in votes.rows.tolist()
            ]
            # Classes may have been merged since the votes were cast.
            merge = np.equal.outer([self._names[id_] for id_ in votes.class_ids], self.classes)
            model[[place[row] for row in votes.rows[kept]]] = votes.probabilities[kept] @ merge
        rows, who, labels = np.array(triples, dtype=np.int64).reshape(-1, 3).T
        return Ballots(rows, who, labels, (len(place), len(person), len(code)), known, model)


class Consensus:
    """A team's labels. Each person's latest answer is a vote, and the owner's ruling is final.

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
    value
        Gives an answer's label as a learner takes it.
    """

    def __init__(
        self,
        store: Store,
        task: Task,
        classes: Classes,
        answers: Sequence[Answer],
        earlier: "Consensus | None",
    ) -> None:
        with store.read() as db:
            aside, since = store.setting("set_aside") or (), store.setting("team_since") or 0
            votes = load_votes(db)
        self.opinions = opinions = Opinions(answers, frozenset(aside), since)
        self.value, counted = value_reader(task, classes.first_ids()), opinions.counted
        self.weighed: Weighed | None = None
        if task.single_class and counted:
            last = earlier.weighed if earlier else None
            self.weighed = Weighed(answers, opinions, votes, classes.names(), last)
            values, verdicts = [], self.weighed.verdicts()
        else:
            values = [[self.value(answer) for answer in given] for given in counted.values()]
            verdicts = ((task.format(label), sure) for label, sure in task.combine(values))
        self._same, by_row = task.agreement(values), dict(zip(counted, verdicts, strict=True))
        alone = {given[0].id: row for row, given in counted.items() if len(given) == 1}
        outvoted = {alone[id_] for id_ in (votes.outvoted if votes else ()) if id_ in alone}
        self.outvoted = outvoted - opinions.rulings.keys()

        self.in_force: dict[int, Answer] = {}
        self.confidence: dict[int, float] = {}
        for row, said in opinions.latest.items():
            if row in opinions.rulings:
                self.in_force[row], self.confidence[row] = opinions.rulings[row], 1.0
            elif row in counted and row not in self.outvoted:
                # It bears the id of the row's latest answer, which is when it last could change.
                (label, sure), new = by_row[row], max(counted[row])
                self.in_force[row] = new if new.label == label else new._replace(label=label)
                if sure is not None:
                    self.confidence[row] = sure
            elif skips := [a for a in said.values() if not a.label and a.who not in aside]:
                self.in_force[row] = max(skips)

    def agree(self, a: Answer, b: Answer) -> bool:
        """Tell whether two answers give the same label, or nearly the same number."""
        return a.label == b.label or self._same(self.value(a), self.value(b))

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

    def disagreement(self) -> str:
        """Say how often people disagree."""
        if not (compared := len(self.opinions.compared())):
            return "No row has two answers yet, so how often people disagree is unknown."
        return (
            f"People disagree on {len(self.disputed):,} of the {count(compared, 'row')} that more "
            f"than one of them answered ({len(self.disputed) / compared:.0%})."
        )

    def said(self, row: int) -> str:
        """List the labels that count on a row, each with its person."""
        return "; ".join(f"{a.who}: {a.label}" for a in self.opinions.counted[row])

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


def beside_claim(team: Consensus) -> str:
    """Say how often the team disagrees with itself, and whether that leaves labels undecided."""
    text = f"The claim counts the team's labels as right. {team.disagreement()}"
    if team.conflicts:
        text += f" Settling {count(len(team.conflicts), 'conflict')} may change the claim."
    return text
