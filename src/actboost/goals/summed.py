"""Goals whose claim is about sums over the table, such as the number of rows in each class."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from actboost.goals.base import NO_ROWS, decode_labels, encode_labels
from actboost.goals.forecast import likely_range
from actboost.goals.proof.planner import recalibrate
from actboost.goals.proof.sums import Known, Plan, Sums, plan
from actboost.goals.proved import ProvedGoal
from actboost.goals.records import Summary
from actboost.goals.wording import opinion

_PLANNED_ROWS = 2000  # the sample of each part on which rates are planned
_LARGE = 20_000  # rows; a larger table is predicted again only when the answers have grown by:
_GROWTH = 1.25
_REMEMBERED = 400  # the latest draws, by which the model's forecasts are calibrated
_PRIOR_SPREAD = (0.3, 0.3)  # of the shift and the slope of that calibration
_PRIOR_VARIANCE = 4.0  # the forecast variance that counts as seen before any draw
_PRIOR_SLOPE = 1.3  # a model that has learnt from hard rows is less sure than it could be
_SURPRISES, _PRIOR_DRAWS = 0.4, 20  # before any draw, sure forecasts are taken to fail this often
_LEAST_BATCH = 5

# Gives the calibrated forecasts and the variances of some rows, from the rows and their `varies`.
Forecaster = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class SummedGoal(ProvedGoal):
    """A goal that bounds sums of values from 0 to 1, with the model's help and no frozen model.

    The table is split into parts, each with its own `Sums`. A subclass defines `_split`, `_values`,
    `_predict`, `_targets` and `_fingerprint`, and calls `_reset` at the end of its constructor.
    """

    _IF_CHANGED: ClassVar[str]  # why the proof begins anew if the fingerprint changes

    def __init__(self, learner: Any, confidence: float, random_state: Any) -> None:
        super().__init__(learner, confidence, random_state)
        self._names: list[Any] = []  # the classes that the draws knew of

    @classmethod
    def suits(cls, task: Any) -> bool:
        return bool(task.has_classes)

    @abstractmethod
    def _fingerprint(self, n_rows: int) -> int:
        """Return a checksum of what the draws assume, if they were made on the first `n_rows`."""

    @abstractmethod
    def _split(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each part's rows, in order, and where their values can differ from 0."""

    @abstractmethod
    def _values(self, rows: np.ndarray, labels: list[Any]) -> np.ndarray:
        """Return the values that these answers give their rows, of shape (rows, columns)."""

    @abstractmethod
    def _predict(self, rows: np.ndarray) -> np.ndarray:
        """Return the model's forecast of these rows' values."""

    @abstractmethod
    def _targets(self, part: int, known: Known) -> tuple[np.ndarray, np.ndarray, float]:
        """Return how near each bound must come to its sum, how near it is, and its risk."""

    def _normalise(self, forecasts: np.ndarray) -> np.ndarray:
        """Return forecasts that were calibrated column by column, made to fit together."""
        return forecasts

    def _worth_drawing(self, part: int, known: Known) -> np.ndarray:
        """Return a mask of the part's rows whose answers could still matter."""
        return np.ones(len(self._parts[part][0]), bool)

    def _reset(self) -> None:
        self._parts = [(rows, Sums(varies)) for rows, varies in self._split()]
        self._drawn = NO_ROWS
        self._seen = np.zeros((0, 0), np.float16)  # the model's forecasts for the latest draws
        self._predicted, self._predicted_at = np.zeros((0, 0), np.float32), (object(), 0)

    @property
    def drawn(self) -> np.ndarray:
        return self._drawn

    def summary(self) -> Summary:
        """Return what is proved, and the answers that the model expects to be needed."""
        quick = self.quick_summary()
        needed = self._needed() if quick.verdict == "open" else (0, 0)
        return replace(quick, needed=needed, opinion=opinion(needed=needed))

    def _known(self) -> list[Known]:
        """Return the answers in each part, by their places in it."""
        answers = self._answers()
        rows = np.fromiter(answers, np.int64, len(answers))
        values, places = self._values(rows, list(answers.values())), np.full(self._n_rows, -1)
        places[rows] = np.arange(len(rows))
        found = (places[members] for members, _ in self._parts)
        return [Known(np.flatnonzero(at >= 0), values[at[at >= 0]]) for at in found]

    def _needed(self, **targets: Any) -> tuple[int, int]:
        """Return a range for the number of further answers, by the model's opinion."""
        askable = self._askable()
        plans = self._plans(self._known(), askable, self._forecaster(), **targets)
        cost = sum(each.cost for each in plans)
        return likely_range(cost, int(askable.sum())) if cost else (0, 0)

    def _choose(self, n: int, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        self._restart_if_cheaper(free)
        # Rows that can no longer be drawn count at their worst until answered, so they come first.
        left = np.concatenate([rows[sums.left] for rows, sums in self._parts])
        due = np.concatenate([self._drawn_among(free), np.setdiff1d(left[free[left]], self.drawn)])
        if len(due) >= n:
            return due[:n]
        unasked, forecaster, known = self._askable(), self._forecaster(), self._known()
        unasked[pending] = False
        plans = self._plans(known, unasked, forecaster)
        cost = sum(each.cost for each in plans)
        if not self.proving and len(picks := self._picks(n, cost, free, pending)):
            return picks
        free = free & ~self._mask(due)
        costs = [
            min(max(math.ceil(each.cost), _LEAST_BATCH), free[rows].sum()) if each.cost else 0
            for each, (rows, _) in zip(plans, self._parts, strict=True)
        ]
        room = min(n, sum(costs) - len(pending)) - len(due)
        rng, before = np.random.default_rng([*self._stream(), len(self.drawn)]), len(self.drawn)
        for part, size in enumerate(rng.multivariate_hypergeometric(costs, max(room, 0))):
            rows, sums = self._parts[part]
            if size:
                sums.withdraw(~unasked[rows])
            useful = self._worth_drawing(part, known[part])
            # A drawn row that is not free does not count toward the size.
            while size > 0 and ((exposed := sums.exposed) & free[rows] & useful).any():
                forecasts, variances = forecaster(rows[exposed], sums.varies[exposed])
                rates = plans[part].rates(variances) * useful[exposed]
                drawn = rows[sums.draw(rng, size, forecasts, rates, known[part])]
                seen = self._forecasts(drawn).astype(np.float16)
                self._seen = np.vstack([_widened(self._seen, seen.shape[1]), seen])[-_REMEMBERED:]
                self._drawn = np.append(self._drawn, drawn)
                size -= free[drawn].sum()
        new = self.drawn[before:]
        return np.concatenate([due, new[free[new]]])[:n]

    def _picks(self, n: int, cost: float, free: np.ndarray, pending: np.ndarray) -> np.ndarray:
        """Return rows that teach the model before the first draw, or none to begin drawing."""
        return NO_ROWS

    def _plans(
        self, known: list[Known], unasked: np.ndarray, forecaster: Forecaster, **targets: Any
    ) -> list[Plan]:
        """Plan the rest of each part's draws, among the rows `unasked`."""
        plans, skipped = [], self._mask(self.skipped)
        for part, (rows, sums) in enumerate(self._parts):
            reach, distance, risk = self._targets(part, known[part], **targets)
            shortfall = sums.shortfall(reach, distance, risk)
            useful = self._worth_drawing(part, known[part])
            pool = np.flatnonzero(sums.exposed & unasked[rows] & useful)
            if not shortfall.any() or not len(pool):
                plans.append(Plan(np.zeros(len(reach)), 0.0))
                continue
            sample = pool[:: math.ceil(len(pool) / _PLANNED_ROWS)]
            variances = forecaster(rows[sample], sums.varies[sample])[1]
            # A skipped draw stands for other rows, and the remaining draws must make up for them.
            unanswerable = len(pool) * skipped[rows[sums.drawn]].sum() / max(len(sums.drawn), 1)
            reach = np.maximum(reach - unanswerable / 2, np.maximum(reach, 1) / 4)
            planned = plan(variances, len(pool), reach, shortfall)
            if n_late := sums.lagging[pool].sum():
                chance = -np.expm1(-sums.now * planned.rates(variances)).mean()
                planned = planned._replace(cost=n_late * chance + 1)
            plans.append(planned)
        return plans

    def _restart_if_cheaper(self, free: np.ndarray) -> None:
        """Begin anew if that costs less than to bring the present draws up to date."""
        late = sum(sums.lagging.sum() for _, sums in self._parts)
        due = sum(free[rows[sums.left]].sum() for rows, sums in self._parts)
        if 2 * late > self._n_rows:
            self.restart("most of the table was added after it began")
        elif due > 2 * len(self.drawn) + 100 and self.proving:
            self.restart("most of the answers that it rested on no longer count")

    def _forecaster(self) -> Forecaster:
        """Return the model's forecasts as a function, calibrated on the latest draws."""
        answers, rows = self._answers(), self.drawn[len(self.drawn) - len(self._seen) :]
        answered = self._mask(answers)[rows]
        rows = rows[answered]
        values = self._values(rows, [answers[row] for row in rows.tolist()])
        seen = _widened(self._seen, values.shape[1])[answered].astype(float)
        # One sure forecast that fails is costly, so none is taken as surer than the draws allow.
        least = _SURPRISES / (_PRIOR_DRAWS + len(rows)) / max(values.shape[1] - 2, 1)
        # An exact 0 is no forecast: the value was known, or its class was not.
        seen, values = seen[seen > 0], values[seen > 0]

        def calibrated(forecasts: np.ndarray) -> np.ndarray:
            fitted = recalibrate(forecasts, seen, values, 0.5, _PRIOR_SPREAD, _PRIOR_SLOPE)
            return least + (1 - 2 * least) * fitted

        fitted = calibrated(seen)
        errors, expected = ((values - fitted) ** 2).sum(), (fitted * (1 - fitted)).sum()
        ratio = (errors + _PRIOR_VARIANCE) / (expected + _PRIOR_VARIANCE)

        def forecast(rows: np.ndarray, varies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            forecasts = self._forecasts(rows)
            forecasts = self._normalise(calibrated(forecasts) * varies * (forecasts > 0))
            return forecasts, ratio * forecasts * (1 - forecasts)

        return forecast

    def _forecasts(self, rows: np.ndarray) -> np.ndarray:
        """Return `_predict` of these rows, from memory where the model has changed little."""
        fit, n_answers = self.learner.fit_, len(self.learner.labels_)
        width = self._values(NO_ROWS, []).shape[1]
        since, then = self._predicted_at
        recent = self._n_rows > _LARGE and then <= n_answers < _GROWTH * then
        if (fit is not since and not recent) or self._predicted.shape[1] != width:
            self._predicted = np.zeros((self._n_rows, width), np.float32)
            self._is_predicted, self._predicted_at = self._mask([]), (fit, n_answers)
        if len(missing := rows[~self._is_predicted[rows]]):
            self._predicted[missing], self._is_predicted[missing] = self._predict(missing), True
        return self._predicted[rows]

    def _rename(self, names: Mapping[Any, Any]) -> None:
        present = self.learner.classes_.tolist()
        # If the answers have their new names already, those are not further classes.
        classes = {*self._names, *(present if names.keys() & {*present} else ())}
        self._names = list(dict.fromkeys(names.get(name, name) for name in self._names))
        if len({names.get(name, name) for name in classes}) < len(classes):
            # One could merge just the classes that the draws have shown, which biases the sum.
            self.restart(f"{self.learner.task.nouns[1]} were merged")

    def state(self) -> dict[str, Any]:
        parts = {
            f"{part}.{name}": array
            for part, (_, sums) in enumerate(self._parts)
            for name, array in sums.state().items()
        }
        own = {
            "drawn": self._drawn,
            "seen": self._seen,
            "names": encode_labels(self._names)[0],
            "fingerprint": [self._n_rows, self._fingerprint(self._n_rows)],
        }
        return super().state() | parts | own

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._reset()
        self._drawn, self._seen, names = state["drawn"], state["seen"], state["names"]
        self._names = decode_labels(names, np.arange(len(names)), lambda name: name).tolist()
        n_rows, fingerprint = state["fingerprint"]
        if fingerprint != self._fingerprint(n_rows):
            self.restart(self._IF_CHANGED)
            return
        for part, (_, sums) in enumerate(self._parts):
            if f"{part}.draws" in state:
                sums.restore({name: state[f"{part}.{name}"] for name in sums.state()})


def _widened(array: np.ndarray, n_columns: int) -> np.ndarray:
    return np.pad(array, ((0, 0), (0, n_columns - array.shape[1])))
