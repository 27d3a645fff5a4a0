"""Goals that learn, freeze a prediction for each row, and prove that few of those are wrong."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from actboost.goals.base import decode_labels, encode_labels
from actboost.goals.forecast import Caution, Forecast, Sample, forecast, likely_range
from actboost.goals.proof.planner import Plan, plan, recalibrate
from actboost.goals.proof.stakes import Proof
from actboost.goals.proved import ProvedGoal

_FIRST_ANSWERS = 30  # before these, the model's probabilities say too little to plan with
_ONE_CLASS_ANSWERS = 100  # after these, a table that has shown one class is taken at its word
_LEAST_BATCH = 20
_IMAGINED = 100  # the latest pending rows, which the learner imagines as answered, at a cost
_FORGETTING = 1.5  # an answer's weight in recalibration is (its turn / all answers)^this
_RESUME = 0.85  # learning resumes if that should cost less than this share of the proof's rest
_CLEARLY_RIGHT = 0.7  # the probability from which a new prediction may replace a frozen one
_CAUGHT_UP = 0.95  # the share of the others' stake from which a row no longer counts as late


class FrozenGoal(ProvedGoal):
    """Bounds the wrong predictions among the unanswered rows, in each of some parts of the table.

    The model learns for as long as that is forecast to shorten the job. Its predictions are then
    frozen, so that they stay as they are while random rows test them. A subclass says what is
    predicted, how the table is divided, and how many errors each part may keep.
    """

    freezes_predictions = True
    # How far answers may shift and tilt the log-odds of the model's error probabilities.
    _PRIOR_SPREAD = (0.6, 0.2)

    def __init__(self, learner: Any, confidence: float = 0.95, random_state: Any = None) -> None:
        super().__init__(learner, confidence, random_state)
        self._reset()

    def _reset(self) -> None:
        self._proof = Proof(self._n_rows, self.seed)
        self._predictions = np.full(self._n_rows, None, object)
        # The probability that each prediction is wrong, as last seen before its row was answered,
        # and when the prediction was made. Both are NaN for a row that has no prediction.
        self._p_wrong, self._first_p_wrong = np.full((2, self._n_rows), np.nan, np.float32)
        self._frozen_at = -1  # the number of answers at the latest `_refreeze`
        self._sample, self._forecasts = Sample(), dict[tuple[int, ...], Forecast]()

    @abstractmethod
    def _predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the model's predictions for `rows`, and the probability that each is wrong."""

    @abstractmethod
    def _differ(self, predictions: np.ndarray, others: Any) -> np.ndarray:
        """Tell which predictions are wrong if the `others` are right."""

    @abstractmethod
    def _parts_of(self, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Return the number of the part that each of these rows is in, given its prediction."""

    @abstractmethod
    def _allowed(self, sizes: np.ndarray) -> np.ndarray:
        """Return how many errors each part may keep, given its number of unanswered rows."""

    @property
    @abstractmethod
    def _n_parts(self) -> int:
        """The number of parts."""

    @property
    def _risks(self) -> np.ndarray:
        """The chance that each part's bound may fail, such that all hold together."""
        return np.full(self._n_parts, (1 - self.confidence) / self._n_parts)

    @property
    def _caution(self) -> Caution:
        return Caution()

    def _open_rows(self) -> np.ndarray:
        """Return a mask of the rows whose predictions can still change the outcome."""
        return ~self._answered()

    @property
    def drawn(self) -> np.ndarray:
        return self._proof.drawn

    @property
    def proving(self) -> bool:
        return self._proof.exposure > 0

    def _is_error(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        return self._differ(self._predictions[rows], labels)

    def _parts(self, predictions: np.ndarray | None = None) -> list[np.ndarray]:
        """Return the rows of each part, by default under the frozen predictions."""
        rows = np.arange(self._n_rows)
        if self._n_parts == 1:
            return [rows]
        parts = self._parts_of(rows, self._predictions if predictions is None else predictions)
        ends = np.cumsum(np.bincount(parts, minlength=self._n_parts))
        return np.split(np.argsort(parts, kind="stable"), ends[:-1])

    def _sizes(self, parts: list[np.ndarray]) -> np.ndarray:
        """Return the number of unanswered rows in each part."""
        unanswered = ~self._answered()
        return np.array([unanswered[rows].sum() for rows in parts])

    def _bounds(self) -> np.ndarray:
        """Return the most wrong predictions that there can be among each part's unanswered rows."""
        answered, errors = self._answered(), self._errors(self._proof.stakes() != 0)
        parts = zip(self._parts(), self._risks, strict=True)
        return np.array(
            [self._proof.bound(answered, errors, 1 - risk, rows) for rows, risk in parts]
        )

    # Asking

    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        if self.proving:
            self._refreeze()
        if self._can_plan() and not self._forecast().learning:
            self._refreeze()
            return self._prove(n, free)
        if len(overdue := self._drawn_among(free)):
            return overdue[:n]
        if self._can_plan():
            # Learning a little too long costs less than another round of batch files.
            cost, learning = self._forecast()
            n = min(n, max(learning, round(cost / 3), _LEAST_BATCH))
        n = min(n, max(1, self._most_needed() - len(pending)))
        return self._learn(n, free & self._open_rows(), pending[-_IMAGINED:])

    def _learn(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Return up to `n` rows of the mask `free` that would teach the model most."""
        return self.learner.query(n, exclude=np.flatnonzero(~free), pending=pending)

    def _prove(self, n: int, free: np.ndarray) -> np.ndarray:
        """Return up to `n` rows: earlier draws that lack an answer, new draws, and then picks.

        A pick is a row that is likely enough to be wrong to ask it outright. Nothing is drawn
        while the plans have `n` rows to pick.
        """
        overdue = self._drawn_among(free)[:n]
        if len(overdue) == n:
            return overdue
        p_wrong = self._planning_p_wrong()
        plans = self._plans(p_wrong, free)
        room = min(n - len(overdue), math.ceil(sum(each.cost for _, each in plans)))
        picks = np.concatenate([overdue[:0], *(rows[np.isinf(each.rates)] for rows, each in plans)])
        picks = picks[np.argsort(-p_wrong[picks], kind="stable")[:room]]
        drawn, left = [], n - len(overdue) - len(picks)
        plans = [(rows, each) for rows, each in plans if each.exposure]
        self._proof.seed, cost = self._stream(), sum(each.cost for _, each in plans)
        for rows, each in sorted(plans, key=lambda pair: -pair[1].cost):
            rates = np.zeros(self._n_rows)
            rates[rows] = np.where(np.isinf(each.rates), 0, each.rates)
            quota = min(left, math.ceil(left * each.cost / max(cost, 1e-9) - 1e-6))
            drawn.append(self._proof.draw(rates, quota, each.exposure))
            left, cost = left - len(drawn[-1]), cost - each.cost
        return np.concatenate([overdue, *drawn, picks])

    # Planning

    def _plans(
        self,
        p_wrong: np.ndarray,
        free: np.ndarray,
        allowed: np.ndarray | None = None,
        replaced: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> list[tuple[np.ndarray, Plan]]:
        """Plan the rest of the proof on the rows `free`. Return each open part's rows and plan.

        Other rows that can be asked are expected to be answered, and are not in the cost.
        `replaced` gives rows and new predictions for them, to plan as if they started afresh.
        """
        stakes, predictions = self._proof.stakes(), self._predictions
        answered, askable, errors = self._answered(), self._askable(), self._errors(stakes != 0)
        if replaced:
            predictions = predictions.copy()
            stakes[replaced[0]], predictions[replaced[0]] = 0, replaced[1]
        free = free & ~self._mask(self.drawn)
        stuck, parts = ~askable & ~answered, self._parts(predictions)
        evidence = stakes * np.where(askable & ~free, p_wrong, errors)
        allowed = self._allowed(self._sizes(parts)) if allowed is None else allowed
        # A lone part is planned even if it is met, to see what a change of predictions would cost.
        wanted = list(range(len(parts)))
        if len(parts) > 1 and not replaced:
            wanted = np.flatnonzero(self._bounds() > allowed).tolist()
        plans, rate = [], self._caution.least_rate
        for part in wanted:
            rows = parts[part]
            shortfall = -math.log(self._risks[part]) - evidence[rows].sum()
            known = p_wrong[rows], stakes[rows], free[rows], stuck[rows]
            plans.append((rows, _cheapest_plan(*known, shortfall, int(allowed[part]), rate)))
        return plans

    def _rest_of_proof(self, allowed: np.ndarray | None = None) -> float:
        """Return the expected answers to finish with the predictions that are frozen now."""
        plans = self._plans(self._planning_p_wrong(), self._askable(), allowed)
        return sum(each.cost for _, each in plans) + len(self.overdue)

    def _can_plan(self) -> bool:
        """Tell whether the model has seen enough for its probabilities to be of use."""
        labels = self.learner.labels_.values()
        ready = self.learner.task.is_ready(labels)
        return len(labels) >= (_FIRST_ANSWERS if ready else _ONE_CLASS_ANSWERS)

    def _forecast(self, allowed: np.ndarray | None = None) -> Forecast:
        """Return the cheapest way on, as it looked when the sample was last predicted."""
        sample = self._fresh_sample()
        planned = self._allowed(self._sample_sizes()) if allowed is None else allowed
        key = () if allowed is None else tuple(allowed.tolist())
        if key not in self._forecasts:
            p_wrong = self._calibrated(sample.p_wrong)
            best = forecast(sample, p_wrong, planned, self._risks, self._caution)
            if self.proving and _RESUME * (rest := self._rest_of_proof(allowed)) <= best.cost:
                best = Forecast(rest, 0)
            self._forecasts[key] = best
        return self._forecasts[key]

    def _fresh_sample(self) -> Sample:
        sample, among, n_answers = self._sample, self._open_rows(), len(self.learner.labels_)
        if sample.is_stale(n_answers, int(among.sum())):
            rows = sample.choose(among, self.seed)
            labels, p_wrong = self._predict(rows)
            sample.p_wrong, sample.parts = p_wrong.astype(np.float32), self._parts_of(rows, labels)
            sample.n_answers, sample.n_open = n_answers, int(among.sum())
            sample.note_changes(rows, labels, self._differ)
            self._forecasts.clear()
        return sample

    def _sample_sizes(self) -> np.ndarray:
        """Return the number of open rows in each part, as the sample has it."""
        sample = self._sample
        counts = np.bincount(sample.parts, minlength=self._n_parts)
        return counts * sample.n_open // max(len(sample.parts), 1)

    def _most_needed(self, allowed: np.ndarray | None = None) -> int:
        """Return the number of further answers that meets the goal whatever they are."""
        sizes = self._sizes(self._parts())
        allowed = self._allowed(sizes) if allowed is None else allowed
        return int((sizes - allowed).clip(0)[self._bounds() > allowed].sum())

    def _needed(self, allowed: np.ndarray | None = None) -> tuple[int, int]:
        """Return a range for the number of further answers, by default to the goal's own target."""
        if not (most := self._most_needed(allowed)):
            return 0, 0
        n_answers = len(self.learner.labels_)
        if not self._can_plan():
            return min(max(1, _FIRST_ANSWERS - n_answers), most), most
        cost, learning = self._forecast(allowed)
        if self.proving and not learning:
            return likely_range(self._rest_of_proof(allowed), most)
        return likely_range(cost - (n_answers - self._sample.n_answers), most)

    def _planning_p_wrong(self) -> np.ndarray:
        """Return the probability that each frozen prediction is wrong; a half where none is."""
        return self._calibrated(np.nan_to_num(self._p_wrong, nan=0.5))

    def _calibrated(self, p_wrong: np.ndarray, *, planning: bool = True) -> np.ndarray:
        """Correct the model's error probabilities by how the frozen predictions have fared.

        For `planning` they start from the sample's level, which leans to optimism.
        """
        answers = self._answers()
        rows = np.fromiter(answers, np.int64, len(answers))
        turns = np.flatnonzero(~np.isnan(self._p_wrong[rows]))
        rows, floor = rows[turns], self._caution.unforeseen(len(answers))
        wrong = self._is_error(rows, [answers[row] for row in rows.tolist()])
        seen = self._p_wrong[rows].astype(float)
        # An old answer judged a model that has since learnt more.
        weights = ((turns + 1) / max(len(answers), 1)) ** _FORGETTING
        if planning:
            p_wrong, seen = self._sample.adjusted(p_wrong), self._sample.adjusted(seen)
        p_wrong, seen = (floor + (1 - floor) * p for p in (p_wrong, seen))
        return recalibrate(p_wrong, seen, wrong, weights, self._PRIOR_SPREAD)

    # Freezing

    def _refreeze(self) -> None:
        """Bring the probabilities up to date now and then, and the predictions where that is free.

        A prediction that has a stake is replaced only if the proof gets shorter by it, since its
        row then starts afresh.
        """
        n_answers, rows = len(self.learner.labels_), np.flatnonzero(self._open_rows())
        if self._frozen_at >= 0 and abs(n_answers - self._frozen_at) < self._interval(len(rows)):
            self._fill()
            return
        self._frozen_at, (labels, p_wrong) = n_answers, self._predict(rows)
        fresh = self._proof.stakes()[rows] == 0
        self._freeze(rows[fresh], labels[fresh], p_wrong[fresh])
        rows, labels, p_wrong = rows[~fresh], labels[~fresh], p_wrong[~fresh]
        differs = self._differ(self._predictions[rows], labels)
        self._p_wrong[rows] = np.where(differs, np.maximum(p_wrong, 1 - p_wrong), p_wrong)

        better = differs & (1 - p_wrong > _CLEARLY_RIGHT) & ~np.isin(rows, self.drawn)
        if better.any():
            rows, labels, p_wrong = rows[better], labels[better], p_wrong[better]
            askable, planned = self._askable(), self._planning_p_wrong()
            kept = self._plans(planned, askable)
            planned[rows] = self._calibrated(p_wrong)
            changed = self._plans(planned, askable, replaced=(rows, labels))
            if sum(each.cost for _, each in changed) <= sum(each.cost for _, each in kept):
                self._proof.restart(rows)
                self._freeze(rows, labels, p_wrong)

    def _interval(self, n_open: int) -> float:
        """Return the answers between predictions of all open rows, which can take seconds."""
        return max(20, min(len(self.learner.labels_), n_open) / 20, n_open / 200)

    def _fill(self) -> None:
        """Freeze a prediction for unanswered rows that lack one: added rows, or undone answers."""
        if len(rows := np.flatnonzero(~self._answered() & np.isnan(self._p_wrong))):
            self._freeze(rows, *self._predict(rows))

    def _freeze(self, rows: np.ndarray, labels: np.ndarray, p_wrong: np.ndarray) -> None:
        self._predictions[rows] = labels
        self._p_wrong[rows] = self._first_p_wrong[rows] = p_wrong

    def _check_prediction(self, stored: Any) -> Any:
        """Return a prediction that was read from JSON in its standard form."""
        return self.learner.task.check(stored)

    def state(self) -> dict[str, Any]:
        values, codes = encode_labels(self._predictions.tolist())
        frozen = {"values": values, "codes": codes, "frozen_at": self._frozen_at}
        frozen["doubts"] = np.stack([self._p_wrong, self._first_p_wrong])
        return super().state() | self._proof.state() | self._sample.state() | frozen

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up a `state`. Rows that were added since have no prediction and no stake yet."""
        super().restore(state)
        self._reset()
        self._proof.restore(state)
        self._sample.restore(state, self._check_prediction)
        size, self._frozen_at = len(state["codes"]), state["frozen_at"]
        labels = decode_labels(state["values"], state["codes"], self._check_prediction)
        self._predictions[:size] = labels
        self._p_wrong[:size], self._first_p_wrong[:size] = state["doubts"]


def _cheapest_plan(
    p_wrong: np.ndarray,
    stakes: np.ndarray,
    free: np.ndarray,
    stuck: np.ndarray,
    shortfall: float,
    allowed: int,
    least_rate: float,
) -> Plan:
    """Return `plan`, or one that exposes only the rows that joined late, if that is cheaper."""
    whole = plan(p_wrong, stakes, free, stuck, shortfall, allowed, least_rate)
    late = free & (stakes < _CAUGHT_UP * stakes[free].max(initial=0))
    if late.sum() <= allowed / 2:
        return whole
    part = plan(p_wrong, stakes, late, stuck | free & ~late, shortfall, allowed, least_rate)
    return part if part.exposure and part.cost < whole.cost else whole
