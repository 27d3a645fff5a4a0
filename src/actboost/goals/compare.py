"""The goal of proving which source of guesses is the most accurate."""

import zlib
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.base import encode_labels
from actboost.goals.checks import check_share
from actboost.goals.proof.sums import Known, Sums
from actboost.goals.proved import CONFIDENCE
from actboost.goals.records import Setting, Summary, Table
from actboost.goals.summed import SummedGoal
from actboost.goals.wording import percent, points
from actboost.words import count

_MOST_SOURCES = 12
_LEAST_REACH = 0.5  # of a bound's present distance: early leads are too noisy to bet less on
_LEAST_FORECAST = 0.02


class _Standings(NamedTuple):
    """How the sources stand. Leads are in rows, of each source over each other."""

    least: np.ndarray  # the leads that are proved
    leads: np.ndarray  # their estimates
    contested: np.ndarray  # the pairs in which neither source is proved worse than any other
    leader: int
    rivals: np.ndarray  # the sources that may yet beat the leader by more than the margin


class Compare(SummedGoal):
    """Prove which source of guesses is the most accurate on this table.

    The claim: with the stated confidence, no other source is right on more rows than the winner,
    by more than the margin. It holds however often you look. Only rows on which the sources
    differ are asked. A missing guess counts as wrong, and tags are right if all of them are.

    Parameters
    ----------
    learner
        An `ActiveLearner` with two or more sources of guesses.
    margin
        The difference in accuracy that is too small to matter: 0.01 is 1 point.
    sources
        The names of the sources to compare. By default, all of them.
    confidence
        The chance that the claim is never wrong.
    random_state
        Seeds the draws. By default, the learner's seed.

    Examples
    --------
    >>> from actboost import ActiveLearner
    >>> X = np.linspace(0, 1, 1000)[:, None]
    >>> truth, rough, fine = (np.where(X[:, 0] < cut, "low", "high") for cut in (0.5, 0.3, 0.52))
    >>> goal = Compare(ActiveLearner(X, guesses={"rough": rough, "fine": fine}))
    >>> while goal.verdict == "open":
    ...     rows = goal.query(10)
    ...     goal.teach(rows, truth[rows])
    >>> goal.winner, len(goal.learner.labels_) < 50
    ('fine', True)
    """

    name = "compare"
    question = "Prove which source of guesses is the most accurate"
    SETTINGS = (
        Setting(
            "sources",
            "sources",
            "Sources to compare",
            "Prove which of these sources of guesses is the most accurate.",
            flag="--compare",
        ),
        Setting(
            "margin",
            "share",
            "Difference too small to matter",
            "The difference in accuracy that is too small to matter; 0.01 by default.",
            0.01,
        ),
        CONFIDENCE,
    )
    _IF_CHANGED = "the guesses changed, or rows were added"

    def __init__(
        self,
        learner: Any,
        margin: float = 0.01,
        sources: Sequence[str] | None = None,
        confidence: float = 0.95,
        random_state: Any = None,
    ) -> None:
        super().__init__(learner, confidence, random_state)
        self.margin = check_share(margin, "margin")
        known = list(learner.guesses_)
        names = [sources] if isinstance(sources, str) else known if sources is None else sources
        self.sources = list(dict.fromkeys(names))
        offered = "There are none. Add some with `guess()` or `ask()`."
        if known:
            offered = f"The sources are {', '.join(map(repr, known))}."
        if unknown := [name for name in self.sources if name not in known]:
            raise ActboostError(f"There is no source of guesses {unknown[0]!r}. {offered}")
        if not 2 <= len(self.sources) <= _MOST_SOURCES:
            raise ActboostError(
                f"A comparison needs 2 to {_MOST_SOURCES} sources of guesses, not "
                f"{len(self.sources)}. {offered}"
            )
        # Column j is about the pair (first[j], second[j]). Its value is 1 if only the first source
        # is right, 0 if only the second is, and a half if they differ and both are wrong.
        self._order = sorted(self.sources)
        self._first, self._second = np.array(list(combinations(range(len(self._order)), 2))).T
        self._read_guesses()
        self._reset()

    @property
    def subject(self) -> str:
        """What the stored state is about: these sources, in any order."""
        return f"{self.name} {', '.join(self._order)}"

    @property
    def winner(self) -> str | None:
        """The source that is proved to be the best, or within the margin of it, or None."""
        now = self._standings()
        return None if now.rivals.any() else self._order[now.leader]

    @property
    def differences(self) -> dict[tuple[str, str], tuple[float, float]]:
        """For each pair of sources, an interval for the first's accuracy less the second's."""
        least = (self._standings().least / self._n_rows).tolist()
        places = {name: self._order.index(name) for name in self.sources}
        return {
            (a, b): (least[i][j], 0.0 - least[j][i])
            for a, i in places.items()
            for b, j in places.items()
            if a != b
        }

    def holds(self, truth: Any) -> bool:
        """Tell whether the winner is within the margin of the best, given every true label."""
        if (winner := self.winner) is None:
            return True
        rows = np.arange(self._n_rows)
        right = self._right(rows, self.learner.task.check_all(truth)).sum(axis=0)
        return bool(right.max() - right[self._order.index(winner)] <= self._allowed)

    @property
    def _allowed(self) -> float:
        return self.margin * self._n_rows + 1e-9

    @property
    def _risk(self) -> float:
        """The risk of each bound. A wrong claim needs a wrong bound against the best source."""
        return (1 - self.confidence) / (len(self._order) - 1)

    @property
    def _sums(self) -> Sums:
        return self._parts[0][1]

    def _read_guesses(self) -> None:
        """Take the learner's guesses, and note where they differ."""
        guesses = self.learner.guesses_
        if gone := [name for name in self._order if name not in guesses]:
            raise ActboostError(f"The source {gone[0]!r} is gone. Set the goal again without it.")
        self._guesses = np.column_stack([guesses[name] for name in self._order])
        codes = encode_labels(self._guesses.ravel())[1].reshape(self._guesses.shape)
        self._differ = codes[:, self._first] != codes[:, self._second]
        self._checksum = zlib.crc32(codes.tobytes())  # which a change of names leaves alone
        self._read_for = getattr(self.learner, "fit_", None)

    def _known(self) -> list[Known]:
        # New guesses come with a new fit. A verdict in a project is given no fit at all.
        if self._read_for is not (fit := getattr(self.learner, "fit_", None)):
            guesses, before = self.learner.guesses_, self._checksum
            pairs = zip(self._order, self._guesses.T, strict=True)
            if not all(np.array_equal(guesses.get(name), old) for name, old in pairs):
                self._read_guesses()
            self._read_for = fit
            if self._checksum != before:
                self.restart(self._IF_CHANGED)
        return super()._known()

    def _split(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.arange(self._n_rows), self._differ)]

    def _askable(self) -> np.ndarray:
        return super()._askable() & self._differ.any(axis=1)

    def _n_skipped(self) -> int:
        return int((self._mask(self.skipped) & self._differ.any(axis=1) & ~self._answered()).sum())

    def _right(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        """Tell which sources are right on these answered rows, shape (rows, sources)."""
        right = np.zeros((len(rows), len(self._order)), bool)
        for j, guesses in enumerate(self._guesses[rows].T):
            has = np.flatnonzero([guess is not None for guess in guesses])
            right[has, j] = self.learner.task.loss(guesses[has], [labels[i] for i in has]) == 0
        return right

    def _by_pair(self, rows: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the columns' values, from each source's chance of being right."""
        return (1.0 + right[:, self._first] - right[:, self._second]) / 2 * self._differ[rows]

    def _values(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        return self._by_pair(rows, self._right(rows, labels))

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        task, classes = self.learner.task, self.learner.classes_.tolist()
        scores, right = self.learner.scores(rows=rows), np.zeros((len(rows), len(self._order)))
        for j, guesses in enumerate(self._guesses[rows].T):
            has = np.flatnonzero([guess is not None for guess in guesses])
            right[has, j] = 1 - task.label_error_probability(guesses[has], scores[has], classes)
        forecasts = np.clip(self._by_pair(rows, right), _LEAST_FORECAST, 1 - _LEAST_FORECAST)
        return forecasts * self._differ[rows]

    def _standings(self, known: Known | None = None) -> _Standings:
        known, first, second = known or self._known()[0], self._first, self._second
        (low,), (high,) = self._sums.bounds(known, [self._risk])
        n_differ, (least, leads) = self._differ.sum(axis=0), np.zeros((2, *[len(self._order)] * 2))
        least[first, second], least[second, first] = 2 * low - n_differ, n_differ - 2 * high
        least = np.ceil(least - 1e-9) + 0.0
        lost, sums = (least > 0).any(axis=0), (low + high) / 2
        contested = ~lost[first] & ~lost[second]
        if self.proving:  # The draws stop covering a source once it has lost.
            sums = np.where(contested, np.clip(self._sums.estimates(known), low, high), sums)
        leads[first, second], leads[second, first] = 2 * sums - n_differ, n_differ - 2 * sums
        rivals = (least < -self._allowed) & ~lost
        # A source that is proved to be good enough comes first, and then the best estimate.
        leader = int(np.lexsort([-leads.min(axis=1), rivals.any(axis=1), lost])[0])
        return _Standings(least, leads, contested, leader, rivals[leader])

    def _is_met(self) -> bool:
        return self.winner is not None

    def _worth_drawing(self, part: int, known: Known) -> np.ndarray:
        return self._differ[:, self._standings(known).contested].any(axis=1)

    def _targets(self, part: int, known: Known) -> tuple[np.ndarray, np.ndarray, float]:
        least, leads, _, leader, rivals = self._standings(known)
        # The other source of each pair that has the leader; for any other pair, the leader.
        has_leader = (self._first == leader) | (self._second == leader)
        other = np.where(has_leader, self._first + self._second - leader, leader)
        distance = (leads - least)[leader, other] * rivals[other]
        reach = np.maximum(leads[leader, other] + self._allowed, _LEAST_REACH * distance)
        return np.maximum(reach, self._allowed) / 2, distance / 2, self._risk

    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        self._names = self.learner.classes_.tolist()
        return super()._choose(n, free, pending)

    def _progress(self) -> Summary:
        now, verdict = self._standings(), self.verdict
        name, n_differ = self._order[now.leader], int(self._differ.any(axis=1).sum())
        sure = self._sure if self.proving else "From the answers alone"
        best = f"the most accurate of the {len(self._order)} sources on all {self._n_rows:,} rows"
        if now.rivals.any():
            claim = "No source is proved to be the best yet."
            if self.proving:
                rivals = " or ".join(repr(self._order[j]) for j in np.flatnonzero(now.rivals))
                claim += f" {name!r} leads, but {rivals} may beat it."
        elif now.contested.any():
            claim = f"{sure}, {name!r} is within {points(self.margin)} of {best}."
        else:
            claim = f"{sure}, {name!r} is {best}."
        # While the proof is open, a list of errors would invite corrections of just those rows.
        errors = [] if now.rivals.any() else [self._errors_of(now.leader)]
        return Summary(
            title=f"Prove which of {', '.join(self.sources)} is the most accurate",
            verdict=verdict,
            stage="proving" if verdict == "open" else "done",
            claim=f"{claim} The sources differ on {count(n_differ, 'row')}.",
            confidence=self.confidence,
            details={
                "winner": None if now.rivals.any() else name,
                "rows_that_differ": n_differ,
                "leader_behind_at_most": abs(float(now.least[now.leader].min())) / self._n_rows,
            },
            tables=(self._table(now), *errors),
        )

    def _table(self, now: _Standings) -> Table:
        i, answered = now.leader, bool(self.learner.labels_)
        figures = (
            np.column_stack([now.leads[i], now.least[i], 0.0 - now.least[:, i]]) / self._n_rows
        )
        rows = [
            [self._order[i], self._order[j], estimate if answered else None, low, high]
            for j, (estimate, low, high) in enumerate(figures.tolist())
            if j != i
        ]
        columns = "source", "against", "estimate", "low", "high"
        level = percent(1 - self._risk)
        note = f"Each is the source's accuracy less the other's. Each end has {level} confidence."
        return Table("differences", "Differences in accuracy", columns, rows, columns[2:], note)

    def _errors_of(self, leader: int) -> Table:
        answers = self._answers()
        rows, text = np.fromiter(answers, np.int64, len(answers)), self.learner.task.format
        right = self._right(rows, list(answers.values()))
        wrong = [
            [
                self.provenance.row_name(row),
                text(answers[row]),
                "(no guess)" if (guess := self._guesses[row, leader]) is None else text(guess),
                ", ".join(self._order[j] for j in np.flatnonzero(hits)),
            ]
            for row, hits in zip(rows.tolist(), right, strict=True)
            if not hits[leader]
        ]
        title = f"Rows on which {self._order[leader]} was wrong"
        note = "Rows on which the sources agree are not asked, so their shared errors are not here."
        columns = "row", "answer", "guess", "sources that were right"
        return Table("errors", title, columns, wrong, note=note)

    def _fingerprint(self, n_rows: int) -> int:
        return self._checksum
