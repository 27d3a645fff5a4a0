"""How many more answers a proof about predictions needs, and how many should go to learning first.

All of this is the model's opinion. It sets the cost of a proof, never its validity. The constants
were chosen on the tables of the benchmark for `Finish`.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from actboost.goals.base import decode_labels, encode_labels
from actboost.goals.proof.planner import plan

# Beyond mending their own rows, answers shrink the other errors as (number of answers)^-this.
_LEARNING_EXPONENT = 0.08
_GROWTHS = (0.0, 0.1, 0.3, 0.7, 1.5, 3.0, 7.0, 20.0)  # further learning, per answer so far
_LEAST_ANSWERS = 20
_LOW, _HIGH, _BAD_LUCK = 0.4, 1.7, 60  # a range's ends, as factors, and answers added to the last
_UNFORESEEN, _UNFORESEEN_EARLY = 0.002, 0.25
_SAMPLE_SIZE = 4000
# Trained on its hardest rows, the model overrates its errors. Hoping for fewer is also the safer
# mistake: the proof's draws correct it, while nothing corrects a model that learns for too long.
_OPTIMISM = 0.45
# Predictions that are still changing are not yet right: there are at least this many errors for
# each one that changed while the answers grew by this factor.
_ERRORS_PER_CHANGE, _GROWTH = 2.8, 1.2


class Forecast(NamedTuple):
    """The expected number of further answers, and the part of them to spend on learning."""

    cost: float
    learning: int


class Sample:
    """The model's latest predictions for a fixed sample of the rows that still matter.

    Attributes
    ----------
    p_wrong
        The probability that each prediction is wrong, as the model states it.
    parts
        The part of the table that each of those rows belongs to.
    n_answers, n_open
        The numbers of answers, and of rows that the sample stands for, when it was predicted.
    """

    def __init__(self) -> None:
        self.p_wrong, self.parts = np.zeros(0, np.float32), np.zeros(0, np.int64)
        self.n_answers = self.n_open = 0
        # Earlier predictions, to see how many have changed since.
        self._rows, self._labels = np.zeros(0, np.int64), np.zeros(0, object)
        self._earlier_answers, self._changed = 0, 0.0

    def is_stale(self, n_answers: int, n_open: int) -> bool:
        """Tell whether enough has changed to predict the sample again."""
        change = max(abs(n_answers - self.n_answers), abs(n_open - self.n_open))
        return not len(self.p_wrong) or change >= max(10, min(n_answers, n_open) / 25)

    @staticmethod
    def choose(among: np.ndarray, seed: int) -> np.ndarray:
        """Return the sample's rows of the mask `among`. Most of them stay from call to call."""
        order = np.random.default_rng(seed).permutation(len(among))
        return np.sort(order[among[order]][:_SAMPLE_SIZE])

    def note_changes(
        self,
        rows: np.ndarray,
        labels: np.ndarray,
        differ: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        """Measure the share of predictions that changed, whenever the answers have grown enough."""
        if not self._earlier_answers <= self.n_answers < _GROWTH * self._earlier_answers:
            _, old, new = np.intersect1d(self._rows, rows, return_indices=True)
            if len(old):
                self._changed = float(differ(self._labels[old], labels[new]).mean())
            self._rows, self._labels, self._earlier_answers = rows, labels, self.n_answers

    def adjusted(self, p_wrong: np.ndarray) -> np.ndarray:
        """Return error probabilities at the level to plan with, before a proof has tested them."""
        stated = float(self.p_wrong.mean()) if len(self.p_wrong) else 1.0
        factor = max(_OPTIMISM, _ERRORS_PER_CHANGE * self._changed / max(stated, 1e-4))
        return factor * p_wrong / (1 - p_wrong + factor * p_wrong.astype(float))

    def rename(self, renamed: Callable[[Any], Any]) -> None:
        """Pass the earlier predictions through `renamed`."""
        self._labels = np.fromiter(map(renamed, self._labels), object, len(self._labels))

    def state(self) -> dict[str, Any]:
        """Return the sample as arrays and JSON values, for `restore`."""
        values, codes = encode_labels(self._labels)
        counts = [self.n_answers, self.n_open, self._earlier_answers, self._changed]
        return {
            "sample_counts": counts,
            "sample_values": values,
            "sample_earlier": np.stack([self._rows, codes]),
            "sample_p_wrong": self.p_wrong,
            "sample_parts": self.parts,
        }

    def restore(self, state: Mapping[str, Any], check: Callable[[Any], Any]) -> None:
        """Take up a `state`, if it has a sample. `check` gives each label its standard form."""
        if counts := state.get("sample_counts"):
            self.n_answers, self.n_open, self._earlier_answers, self._changed = counts
            self.p_wrong, self.parts = state["sample_p_wrong"], state["sample_parts"]
            self._rows, codes = state["sample_earlier"]
            self._labels = decode_labels(state["sample_values"], codes, check)


class Caution(NamedTuple):
    """How far a plan allows for errors that the model does not suspect."""

    least_rate: float = 1.5
    scale: float = 1.0

    def unforeseen(self, n_answers: int) -> float:
        """Return the probability of such an error, to add to every row's."""
        return self.scale * (_UNFORESEEN + _UNFORESEEN_EARLY / max(n_answers, _LEAST_ANSWERS))


def forecast(
    sample: Sample, p_wrong: np.ndarray, allowed: np.ndarray, risks: np.ndarray, caution: Caution
) -> Forecast:
    """Return the cheapest mix of further learning and a proof from the start.

    Parameters
    ----------
    sample, p_wrong
        The sample, and the probability to plan with that each of its predictions is wrong.
    allowed
        How many predictions may be wrong in the end, in each part of the table.
    risks
        The chance that each part's bound may fail.
    """
    n_open, n_answers, unforeseen = sample.n_open, sample.n_answers, caution.unforeseen
    order = np.argsort(p_wrong, kind="stable")[np.arange(n_open) * len(p_wrong) // max(n_open, 1)]
    p_wrong, parts = p_wrong[order], sample.parts[order]
    known, best = max(n_answers, _LEAST_ANSWERS), Forecast(math.inf, 0)
    for growth in _GROWTHS:
        more = round(growth * known)
        if more >= min(best.cost, n_open + 1):
            break
        rest = p_wrong[: n_open - more] * (1 + growth) ** -_LEARNING_EXPONENT
        rest = np.maximum(rest - unforeseen(n_answers), 0) + unforeseen(n_answers + more)
        cost = float(more)
        for part in np.unique(parts):
            p = rest[parts[: len(rest)] == part]
            free, needed = np.ones(len(p), bool), (-math.log(risks[part]), int(allowed[part]))
            cost += plan(p, np.zeros(len(p)), free, ~free, *needed, caution.least_rate).cost
        if cost >= best.cost:
            break
        best = Forecast(cost, more)
    return best


def likely_range(cost: float, most: int) -> tuple[int, int]:
    """Return a range of round numbers around an expected cost, from 1 to the `most` possible.

    Examples
    --------
    >>> likely_range(400, 2000), likely_range(400, 500)
    ((160, 740), (160, 500))
    """
    ends = (_LOW * cost, _HIGH * cost + _BAD_LUCK)
    low, high = (min(max(1, round(float(f"{end:.2g}"))), most) for end in ends)
    return low, high
