"""The goal of finding every row of one kind, with a proof that few were missed."""

import math
import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from actboost.engine.numerics import without_repeats
from actboost.goals.checks import check_count, check_share
from actboost.goals.find import wording
from actboost.goals.find.distinct import DistinctRows, export_plan
from actboost.goals.find.hit_rate import Depths
from actboost.goals.find.precision import FindUnread
from actboost.goals.find.wanted import OneClassGoal, guess_signals, leads, table_with_texts
from actboost.goals.proof.recall import RecallProof
from actboost.goals.proof.recall_planner import RecallPlan, plan_recall
from actboost.goals.records import ExportPlan, Summary
from actboost.goals.wording import opinion, span

_CURVE_POINTS = 200
_SURE_FINDS = 0.5  # the share of the expected finds that a plan counts on


class Find(OneClassGoal):
    """Find nearly every row of one class, and prove that few were missed.

    It asks for the likeliest rows of the whole pool, and then for a weighted random sample of the
    rest. The claim is that, with the stated confidence, `result` has at least the share `recall` of
    all such rows. It holds however bad the ranking is, and however often you look. Copies of a row
    are asked once and count as one. A skipped row counts as a possible miss.

    Parameters
    ----------
    learner
        An `ActiveLearner`, with or without answers and guesses.
    wanted
        The class or tag to find. There may be any number of others.
    recall
        The share of its rows to find, above 0 and at most 1.
    confidence
        The chance that the claim is never wrong.
    random_state
        Seeds the proof's draws. By default, the learner's seed.
    precision
        The share of `result` that must be wanted. Below 1, rows that the model is sure of are
        included without being read, and both figures are proved together. Copies then count as
        separate rows, and there is no `ranking`.

    Attributes
    ----------
    identifiers
        If the learner's table lacks the rows' DOIs, PubMed ids, titles or authors, set this to a
        polars frame that has them. Copies are found by them.
    texts
        If the learner's table has embeddings in place of text, set this to a polars frame of that
        text before the first query. The ranking then uses both.

    Examples
    --------
    >>> from actboost import ActiveLearner
    >>> X = np.linspace(0, 1, 1000)[:, None]
    >>> truth = np.where(X[:, 0] > 0.9, "yes", "no")
    >>> goal = Find(ActiveLearner(X), "yes", recall=0.9)
    >>> while goal.verdict == "open":
    ...     rows = goal.query(20)
    ...     goal.teach(rows, truth[rows])
    >>> len(goal.found), len(goal.learner.labels_) < 500
    (100, True)
    """

    exports = "the rows found, then the unread by rank, then those that you excluded"
    precision = 1.0
    method = (
        "once few wanted rows turn up, the rest are sampled without replacement, with chances "
        "that follow the ranking, until an anytime-valid betting bound on the number missed "
        "(after Shekhar et al. 2023) reaches the target. The bound assumes nothing about the "
        "ranking, counts skipped rows as possible misses, and takes the answers as right"
    )

    def __new__(cls, *args: Any, precision: float = 1.0, **settings: Any) -> Any:
        """Return a `FindUnread` if the result may hold rows that nobody has read."""
        if check_share(precision, "precision", allow_one=True) < 1:
            return FindUnread(*args, precision=precision, **settings)
        return super().__new__(cls)

    def __init__(
        self,
        learner: Any,
        wanted: Any,
        recall: float = 0.95,
        confidence: float = 0.95,
        random_state: Any = None,
        *,
        precision: float = 1.0,
    ) -> None:
        super().__init__(learner, confidence, random_state)
        self.recall = check_share(recall, "recall", allow_one=True)
        self.wanted = self._check_wanted(wanted)
        self.texts: Any = None
        self.identifiers: Any = None
        self._distinct, self._depths = DistinctRows(self._n_rows), Depths(self._n_rows)
        self._ranked_by = ""  # for a report that loads no model
        self._inputs: list[Any] = []  # of `_read`
        self._bound: tuple[tuple[Any, ...], int] | None = None  # with its inputs
        self._reset()

    def _reset(self) -> None:
        self._proof = RecallProof(self._n_rows, self.seed)

    @property
    def drawn(self) -> np.ndarray:
        return self._proof.drawn

    @property
    def proving(self) -> bool:
        return self._proof.exposure > 0

    @property
    def subject(self) -> str:
        """What the state is about: a proof for one class does not serve another."""
        return f"{self.name} {self.wanted}"

    @property
    def found(self) -> np.ndarray:
        """The positions of the rows found, in the order found, without their copies."""
        rows, wanted = self._read()
        return rows[wanted]

    @property
    def result(self) -> np.ndarray:
        """The positions of the rows that the claim says are wanted: those found, with copies."""
        return np.flatnonzero(self._mask(self.found)[self._distinct.originals])

    @property
    def bound(self) -> int:
        """The most wanted rows that there can be among the unread and the skipped."""
        inputs = self._read(), self._proof, self._proof.exposure
        if self._bound is None or not all(map(operator.is_, inputs, self._bound[0])):
            found = self._mask(self.found)
            self._bound = inputs, self._proof.bound(self._answered(), found, self.confidence)
        return self._bound[1]

    @property
    def proved(self) -> float:
        """The recall that is proved by now: a lower bound on the share found."""
        found, bound = len(self.found), self.bound
        return found / (found + bound) if bound else 1.0

    @property
    def originals(self) -> np.ndarray:
        """For each row, the first row that it is a copy of, or the row itself."""
        self.find_copies()
        return self._distinct.originals.copy()

    @property
    def copies(self) -> np.ndarray:
        return np.flatnonzero(self._distinct.is_copy)

    @property
    def knows_copies(self) -> bool:
        """Whether every row has been compared. Until then, a copy counts as an unread row."""
        return self._distinct.n_compared == self._n_rows

    @property
    def ranking(self) -> np.ndarray:
        """The positions of the unread and skipped rows, the likeliest first, without copies."""
        self.find_copies()
        order = self._ranker.order(*self._read(), self._guesses())
        return order[~self._answered()[order]]

    def search(self, text: str, n: int = 10) -> np.ndarray:
        """Return the positions of up to `n` unread rows that contain some words, best first.

        Teach their answers as usual. A search is a quick way to the first examples.

        Parameters
        ----------
        text
            Words, or "phrases in quotes". Rows with only some of them come if none has them all.
        n
            The most rows to return.

        Examples
        --------
        >>> from actboost import ActiveLearner
        >>> notes = [["My card was stolen last night"], ["How do I change my address?"]]
        >>> Find(ActiveLearner(notes), "fraud").search("stolen").tolist()
        [0]
        """
        from actboost.features.search import search

        self.find_copies()
        return search(self._table()[0], text, self._askable()).rows[: check_count(n)]

    def query(self, n: int = 1, *, exclude: Any = (), pending: Any = ()) -> np.ndarray:
        self.find_copies()
        originals = self._distinct.originals
        barred, waiting = (originals[self._positions(rows)] for rows in (exclude, pending))
        return super().query(n, exclude=barred, pending=waiting)

    def teach(self, rows: Any, labels: Any) -> None:
        """Teach the learner, as for any goal. It then raises if `wanted` proves to be misspelt.

        Parameters
        ----------
        rows, labels
            Positions of any rows, asked or not, and an answer for each.
        """
        super().teach(rows, labels)
        if not len(self.found):
            self._check_wanted(self.wanted)

    def find_copies(self) -> bool:
        """Find the copies among rows that are new, and tell whether any rows were.

        Every method that needs the model does this first.
        """
        if self.knows_copies:
            return False
        from actboost.features.copies import originals

        n = self._distinct.n_compared
        given = (
            self.learner.fit_.context.pool.given if self.identifiers is None else self.identifiers
        )
        self._distinct.extend(originals(*self._table(), given))
        if not self._distinct.is_copy[n:].all():  # new rows fill the top of the ranking again
            self._depths = Depths(self._n_rows)
        return True

    def holds(self, truth: Any) -> bool:
        distinct = np.unique(self._distinct.originals[self._is_wanted(truth)])
        return self.verdict != "met" or len(self.found) >= self.recall * len(distinct) - 1e-9

    def _is_met(self) -> bool:
        return self.bound <= self._allowed()

    def _progress(self) -> Summary:
        counts, verdict = self._counts(), self.verdict
        found_at = np.flatnonzero(self._read()[1]) + 1
        shown = np.linspace(0, len(found_at) - 1, min(len(found_at), _CURVE_POINTS)).astype(int)
        curve = [[int(found_at[i]), int(i) + 1] for i in shown] + [[counts.read, counts.found]]
        return Summary(
            title=self._title(),
            verdict=verdict,
            stage="done" if verdict != "open" else "sampling" if self.proving else "searching",
            claim=wording.claim(counts, self.wanted, self.proved, self.confidence, self.proving),
            target=self.recall,
            confidence=self.confidence,
            proved=self.proved,
            notes=wording.notes(counts, self.wanted),
            details=counts._asdict() | {"wanted": self.wanted, "curve": curve},
        )

    def summary(self) -> Summary:
        """Return what is proved, what the model believes, and the rows still to read.

        Its `details` have the counts, and `curve`: pairs of rows read and rows found. They also
        have `remaining`, the model's estimate of the wanted rows that are unread, and
        `remaining_range`. Those two and `needed` are None until the ranking has been tried.
        """
        self.find_copies()
        quick, most = self.quick_summary(), self.bound
        left = int(self._askable().sum())
        if not self._can_plan():
            needed = None if quick.verdict == "open" else (0, 0)
            unknown = dict.fromkeys(("remaining", "remaining_range"))
            return replace(quick, needed=needed, details=quick.details | unknown)
        chances = [self._chances(side) for side in (-1, 0, 1)]
        low, remaining, high = (min(float(each.sum()), most) for each in chances)
        ends = [max(0, math.floor(low - low**0.5)), min(most, math.ceil(high + high**0.5))]
        estimate, is_open = len(self.found) / (len(self.found) + remaining), quick.verdict == "open"
        needed = self._needed(chances, left) if is_open else (0, 0)
        words = f"about {min(estimate, 0.99):.0%} are found, with {span(ends)} still to find"
        return replace(
            quick,
            estimate=estimate,
            needed=needed,
            details=quick.details | {"remaining": round(remaining, 1), "remaining_range": ends},
            opinion=opinion(words, needed=needed) if is_open else "",
        )

    def export_plan(self) -> ExportPlan:
        """Put the found rows first, then the unread by rank, then the others read.

        A copy follows the row that it repeats.
        """
        plan = export_plan(self.ranking, *self._read(), self._askable(), self.originals)
        return replace(plan, note=wording.export_note(self._counts()))

    def _is_error(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        return self._is_wanted(labels)

    def _disputed(self) -> set[int]:
        # Any row that a team is split on may be a miss, whether or not it was drawn.
        return {*self.provenance.disputed}

    def _guesses(self) -> list[np.ndarray]:
        """Return for each source of guesses how strongly it calls each row wanted."""
        return guess_signals(self.learner.fit_.context.guesses, self.wanted)

    def _table(self) -> tuple[Any, dict[str, str]]:
        return table_with_texts(self.learner, self.texts)

    @property
    def _ranker(self) -> Any:
        from actboost.engine.ranking import Ranker  # a verdict needs no model

        # It lives with the learner, since counting the terms of a large pool takes seconds.
        cache, key = self.learner.fit_.context.cache, str(self.texts is None)
        return cache.in_memory("ranker", key, lambda: Ranker(*self._table(), self.learner.seed))

    def _read(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the distinct rows read, in order, and whether each or a copy of it is wanted."""
        # A step asks a dozen times, so the result is kept while its inputs are the same objects.
        given = self.learner.labels_
        inputs = [self.wanted, self._distinct.originals, self.provenance, *given, *given.values()]
        if len(inputs) != len(self._inputs) or not all(map(operator.is_, inputs, self._inputs)):
            labels = self._answers()
            rows = np.fromiter(labels, np.int64, len(labels))
            self._merged = self._distinct.merge(rows, self._is_wanted(labels.values()))
            self._inputs = inputs
        return self._merged

    def _answered(self) -> np.ndarray:
        """Return a mask of the rows that need no answer: those read, and all copies."""
        mask = self._distinct.is_copy
        mask[self._read()[0]] = True
        return mask

    def _askable(self) -> np.ndarray:
        mask = ~self._answered()
        mask[self._distinct.originals[[*self.skipped, *self._disputed()]]] = False
        return mask

    def _allowed(self, more: float = 0) -> int:
        """Return how many wanted rows may be missed, now or once `more` are found."""
        return math.floor((len(self.found) + more) * (1 / self.recall - 1) + 1e-9)

    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        wanted = self._read()[1]
        (ranking, depths), self._ranked_by = self._ranked(), self._ranker.method
        if not wanted.any() and not any((guess > 0).any() for guess in self._guesses()):
            likely = leads(self.learner, *self._table(), self.wanted, n, free, pending)
            rows = np.concatenate([self._drawn_among(free), likely, ranking[free[ranking]][:n]])
            return without_repeats(rows)[:n]
        picks, ranked = self._drawn_among(free)[:n], ranking[free[ranking]]
        if len(picks) < n:
            ranked = ranked[~np.isin(ranked, self.drawn)]
            picks = np.append(picks, self._next(n - len(picks), ranked, pending, len(picks) > 0))
        if wanted.any():
            self._depths.record(picks, ranking, depths)
        return picks

    def _next(self, n: int, ranked: np.ndarray, pending: np.ndarray, owed: bool) -> np.ndarray:
        """Return the next rows to read: the best ranked first, then random draws.

        Return none if the rows already handed out should complete the proof.
        """
        if not self._can_plan() or not len(ranked):
            return ranked[:n]
        needed = self._exposure_needed(pending)
        plan = self._plan_for(self._chances()[ranked], needed)
        k = min(n, int(np.isinf(plan.rates).sum()), math.ceil(plan.cost)) if needed > 0 else 0
        picks, out = ranked[:k], np.append(pending, ranked[:k])
        if k == n or (k and np.isinf(plan.rates[k:]).all()):
            return picks
        self._proof.seed = self._stream()
        self._proof.aim(len(self.found), self._allowed())
        rest = ranked[k:], plan.rates[k:], n - k
        drawn = self._proof.sample(*rest, lambda: self._exposure_needed(out))
        return np.append(picks, drawn) if len(drawn) or len(out) or owed else ranked[:1]

    def _exposure_needed(self, pending: Any = ()) -> float:
        """Return the exposure that ends the proof, if the rows that are out prove unwanted."""
        unread, askable = ~self._answered(), self._askable()
        stuck = int((unread & ~askable).sum())
        unread[self._drawn_among(askable)] = unread[list(pending)] = False
        allowed = self._allowed()
        return self._proof.exposure_needed(
            unread, stuck, self._mask(self.found), allowed, self.confidence
        )

    def _plan_for(self, chances: np.ndarray, exposure: float) -> RecallPlan:
        later = self._allowed(_SURE_FINDS * chances.sum())
        return plan_recall(chances, exposure, self._allowed(), later)

    def _ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `ranking`, and each row's depth."""
        ranking = self.ranking
        return ranking, self._depths.ahead(len(ranking), self._answered(), self.drawn)

    def _can_plan(self) -> bool:
        return len(self.found) > 0 and self._depths.can_fit(self._read()[0])

    def _chances(self, side: int = 0) -> np.ndarray:
        """Return each unread row's chance of being wanted, and 0 for the others."""
        (ranking, depths), chances = self._ranked(), np.zeros(self._n_rows)
        chances[ranking] = self._depths.hit_rate(*self._read()).chances(depths, side)
        return chances

    def _needed(self, chances: list[np.ndarray], most: int) -> tuple[int, int]:
        """Return a range for the rows still to read, from plans for low and high chances."""
        free, owed, needed = self._askable(), self.overdue, self._exposure_needed()
        free[owed] = False
        rows = self.ranking[free[self.ranking]]
        costs = [self._plan_for(each[rows], needed).cost + len(owed) for each in chances]
        none_left = self._plan_for(np.zeros(len(rows)), needed).cost + len(owed)
        low, high = 0.85 * min(none_left, *costs), 1.15 * max(costs) + 10
        return min(max(1, round(low)), most), min(max(1, round(high)), most)

    def _counts(self) -> wording.Counts:
        rows, wanted = self._read()
        n_copies = int(self._distinct.is_copy.sum())
        return wording.Counts(
            distinct=self._n_rows - n_copies,
            copies=n_copies,
            read=len(rows),
            found=int(wanted.sum()),
            skipped=int((~self._answered() & ~self._askable()).sum()),
            drawn=int(self._answered()[self.drawn].sum()),
            most_missed=self.bound,
            allowed_missed=self._allowed(),
        )

    def _facts(self) -> dict[str, str]:
        facts = super()._facts()
        del facts["Answered"]  # "Read" takes its place, and leaves out the copies.
        counts = wording.facts(self._counts(), self._ranked_by, self.learner.seed)
        return {"Rows": facts["Rows"]} | counts | facts

    def state(self) -> dict[str, Any]:
        ranked = {"depths": self._depths.asked, "method": self._ranked_by}
        return super().state() | self._proof.state() | ranked | {"offsets": self._distinct.offsets}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up a `state`. Rows that were added since have no stake yet."""
        super().restore(state)
        self._reset()
        self._proof.restore(state)
        self._distinct = DistinctRows(self._n_rows, state["offsets"])
        self._depths, self._ranked_by = Depths(self._n_rows, state["depths"]), state["method"]


Find.register(FindUnread)
