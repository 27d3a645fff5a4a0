"""The rows whose answers would teach the engine most."""

from collections.abc import Callable
from typing import cast

import numpy as np

from actboost.engine.ensemble import Ensemble
from actboost.engine.fit import RowRequest
from actboost.engine.members.kernels import Kernels
from actboost.engine.numerics import margins, normalised
from actboost.features.arrays import Features
from actboost.version_space.ep import tilt

_UNCERTAIN, _RANDOM = 50, 50  # candidates that get a close look
_REFERENCES = 200  # rows that stand for the pool's disagreement
_EXACT_WORK = 3e7  # multiplications a kernel; beyond it the rows are screened roughly
_PENDING = 50  # the latest pending rows, which a pick must also differ from
_LEAST_NOVELTY = 0.1  # where all uncertain rows are alike, one of them still beats a certain row
_PROBIT = 1.7  # logistic(1.7 z) is within 0.01 of the normal distribution
_KERNELS, _KERNEL_WEIGHT = 3, 0.9  # a query asks the heaviest kernels: this many, or this weight
_UNCERTAIN_PER_PICK = 4  # more candidates for each further row of a batch


class _BatchPosterior:
    """The votes at some candidates and, after them, some reference rows, as answers are imagined.

    The committee is summed up as one Gaussian, with unit variance at each row to begin with.
    """

    def __init__(self, p: np.ndarray, correlations: np.ndarray) -> None:
        p = np.clip(p, 1e-4, 1 - 1e-4)
        self._mean, self._variance = np.log(p / (1 - p)) / _PROBIT, np.ones(len(p))
        self._covariance, self._n = correlations, len(correlations)
        self._correlations = correlations
        self._novelty = np.ones(self._n)

    def _shares(self) -> np.ndarray:
        votes = self._mean / np.sqrt(self._variance)[:, None]
        return normalised(1 + np.tanh(_PROBIT * votes / 2) + 1e-12)

    def evenness(self) -> np.ndarray:
        """Score the candidates by how evenly, and how differently, they split the version space."""
        return self._novelty * (1 - margins(self._shares()[: self._n]))

    def disagreement_removed(self) -> np.ndarray:
        """Score the candidates by Σ cov(y_candidate, y_reference)² / var(y_candidate)."""
        n, impurity = self._n, 1 - (self._shares() ** 2).sum(axis=1)
        reach = self._covariance[:, n:] ** 2 @ (impurity[n:] ** 2 / self._variance[n:])
        return reach * impurity[:n] / self._variance[:n]

    def avoid(self, row: int) -> None:
        """Discount the candidates that share their vote with this one.

        An imagined answer is noisy, so a row's neighbours may still look the most even.
        """
        spread = np.sqrt(np.maximum(np.diag(self._correlations), 1e-6))
        shared = (self._correlations[row, : self._n] / spread / spread[row]) ** 2
        self._novelty = np.minimum(self._novelty, _LEAST_NOVELTY + (1 - shared) ** 2)

    def imagine(self, row: int, rng: np.random.Generator) -> None:
        """Answer a candidate with a class drawn from its shares."""
        shares, spread = self._shares()[row], np.sqrt(self._variance[row])
        slope, curvature = tilt(self._mean[row] / spread, 0.0, rng.choice(len(shares), p=shares))
        link = self._covariance[row] / spread
        self._mean += link[:, None] * slope
        self._variance = np.maximum(self._variance - curvature * link**2, 1e-6)
        self._covariance = self._covariance - curvature * link[: self._n, None] * link


def choose_rows(
    ensemble: Ensemble,
    request: RowRequest,
    adjust: Callable[[np.ndarray, Features], np.ndarray] = lambda p, X: p,
) -> np.ndarray:
    """Return `n` rows of `X`, each chosen as if `pending` and the earlier ones were answered.

    Without `explore` every row bisects the version space. With it, one in as many as there are
    classes does, and the others remove the most disagreement over the pool: the more classes,
    the more boundaries there are to neglect. `adjust` brings other evidence into the probabilities.
    """
    X, copies, pending, n, rng, explore = request
    kernels = cast(Kernels, ensemble.members["kernels"])
    committee = kernels.committee.leaders(_KERNELS, _KERNEL_WEIGHT)
    if len(pending):
        committee = committee.assume(pending, committee.predict_proba(pending).argmax(axis=1))
    rough = len(X) * len(committee.y) ** 2 > _EXACT_WORK
    votes = committee.predict_proba(X, rough)
    p = adjust(votes, X)
    turns = kernels.n_labels + len(pending) + np.arange(n)
    bisects = (turns % p.shape[1] == 0) | (not explore)

    order = np.lexsort((rng.random(len(X)), margins(p)))
    k = _UNCERTAIN + _UNCERTAIN_PER_PICK * (n - 1)
    candidates = np.append(order[:k], rng.permutation(order[k:])[:_RANDOM])
    if rough:
        votes[candidates] = committee.predict_proba(X[candidates])
    # The other members are slow to ask, so they have a say on the candidates alone.
    blended = ensemble.predict(X[candidates], known={"kernels": votes[candidates]})
    blended = adjust(blended, X[candidates])
    if n == 1 and bisects[0] and not len(pending):
        return candidates[[margins(blended).argmin()]]

    references = rng.choice(len(X), 0 if bisects.all() else _REFERENCES, p=copies / copies.sum())
    latest = pending[-_PENDING:]
    rows, m = latest + X[np.append(candidates, references)], len(latest)
    posterior = _BatchPosterior(
        np.vstack([np.zeros((m, p.shape[1])), blended, p[references]]),
        committee.correlations(rows, m + len(candidates)),
    )
    picks = list(range(m))
    for row in picks:
        posterior.avoid(row)
    for bisect in bisects:
        scores = posterior.evenness() if bisect else posterior.disagreement_removed()
        scores[picks] = -np.inf
        picks.append(int(scores.argmax()))
        if len(picks) < m + n:
            posterior.avoid(picks[-1])
            posterior.imagine(picks[-1], rng)
    return candidates[np.array(picks[m:]) - m]
