"""Bounds on each class's precision and recall, from rows drawn in a uniformly random order.

Recall is a ratio hits / (hits + misses), of which neither total is known. It is at most r exactly
when the scores (1 - r)/r for a hit, -1 for a miss and 0 for any other row sum to at most 0 over the
pool. That fixes a ceiling on the mean score of the undrawn rows, and so a fair bet. The wealth
falls as r rises, and whenever a score is lowered.
"""

from dataclasses import dataclass

import numpy as np

from actboost.goals.proof.uniform import (
    ODDS_RATIOS,
    WEIGHTS,
    ShareSequence,
    reaches,
    reconcile,
)

UNKNOWN = -1
_BISECTIONS = 10  # 2⁻¹⁰ < 0.001


@dataclass(frozen=True)
class Sample:
    """The draws up to the last answer, as class numbers."""

    predicted: np.ndarray  # (draws,)
    truth: np.ndarray  # (draws,) UNKNOWN where skipped or unanswered
    totals: np.ndarray  # (classes,) rows of the whole pool predicted as each class
    alpha: float

    def precision(self, c: int) -> tuple[float, float]:
        """Bound the share of the rows predicted as `c` that are `c`.

        Those rows are a pool of known size, and they too are drawn in a uniformly random order.
        """
        if not self.totals[c]:
            return 0.0, 1.0
        truth = self.truth[self.predicted == c]
        sequence = ShareSequence(int(self.totals[c]), None, self.alpha)
        sequence.update(truth == c, (truth != c) & (truth != UNKNOWN))
        return sequence.interval()

    def recall(self, c: int) -> tuple[float, float]:
        """Bound the share of the rows of class `c` that are predicted as `c`."""
        size, inside = int(self.totals.sum()), int(self.totals[c])
        said, known = self.predicted == c, self.truth != UNKNOWN
        found, lost = said & (self.truth == c), ~said & (self.truth == c)
        low = lower_bound(found, lost | ~said & ~known, size, self.alpha)
        high = 1 - lower_bound(lost, found | said & ~known, size, self.alpha)

        n_found, n_lost = int(found.sum()), int(lost.sum())
        most_found = n_found + inside - int((said & known).sum())
        most_lost = n_lost + size - inside - int((~said & known).sum())
        least = n_found / (n_found + most_lost) if n_found else 0.0
        most = most_found / (most_found + n_lost) if n_lost else 1.0
        return reconcile(low, high, least, most)

    def beats_guessing(self) -> bool:
        """Tell whether the predictions are shown to be right more often than any constant guess.

        Every class must be beaten, so a wrong "yes" needs the test of the commonest class to
        fail, and α need not be divided.
        """
        return all(self._beats(c) for c in np.argsort(-self.totals))

    def _beats(self, c: int) -> bool:
        # The two differ only on the rows that are predicted as another class.
        size, other = int(self.totals.sum()), self.predicted != c
        wins = other & (self.truth == self.predicted)
        losses = other & ((self.truth == c) | (self.truth == UNKNOWN))
        undrawn = size - self.totals[c] - other.sum()
        certain = wins.sum() > losses.sum() + undrawn
        return bool(certain or exceeds(0.5, wins, losses, size, self.alpha))


def exceeds(ratio: float, hits: np.ndarray, misses: np.ndarray, size: int, alpha: float) -> bool:
    """Tell whether the first draws from a pool of `size` rows refute "at most `ratio`".

    `hits` marks the draws known to be hits, and `misses` those that may be misses.
    """
    if not hits.any():
        return False
    scores = hits * ((1 - ratio) / ratio) - misses
    ceiling = np.maximum((scores - scores.cumsum()) / (size - np.arange(len(scores))), -1)
    # The stakes that are best when the true odds of a miss are ODDS_RATIOS times those under test.
    stakes = (1 - ODDS_RATIOS) * ratio / (ratio + ODDS_RATIOS * (1 - ratio))
    gains = np.log1p(np.outer(scores, stakes)) - np.log1p(np.outer(ceiling, stakes))
    return reaches(np.log(WEIGHTS) + gains.cumsum(axis=0), -np.log(alpha))


def lower_bound(hits: np.ndarray, misses: np.ndarray, size: int, alpha: float) -> float:
    """Return the largest ratio that `exceeds` refutes, rounded down by under 0.001."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if exceeds(middle, hits, misses, size, alpha) else (low, middle)
    return low
