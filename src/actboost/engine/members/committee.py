"""A weighted committee of Gaussian process classifiers, and the choice of their kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from actboost.compiling import compiled
from actboost.engine.ensemble import Member
from actboost.engine.members.views import View, plain_view, sparse_view, weighted_view
from actboost.engine.numerics import leading_axes
from actboost.features.arrays import Features
from actboost.version_space.ep import Posterior, fit_posterior, log_score, shares
from actboost.version_space.kernels import distances

# exp(−k·δ) is the kernel of trees with about k random splits; exp(−g·d²) gives smooth boundaries.
REACHES = {"stumps": (0.7, 3.0, 12.0), "smooth": (0.08, 0.4, 2.0, 8.0)}
# The variance of the votes against the label noise's: a slack version space, and a tight one.
_AMPLITUDES = (4.0, 40.0)
# A kernel's log weight is this much of its leave-one-out log score, of its prequential one, and of
# its view's penalty. Only the prequential score is unbiased by how the rows were chosen.
_LEAVE_ONE_OUT, _PREQUENTIAL, _PENALTY = 0.35, 0.3, 0.55
_ROUGH = 0.3  # EP's tolerance while kernels are only being compared

_EXACT_LABELS = 64  # beyond this many, variances are approximated
_RANKS, _HEAVY = (16, 32), 0.25  # directions in that approximation; more for a kernel this heavy
_PROBES = 256  # rows that choose the directions
_BLOCK = 256  # rows whose covariances fit in the processor's cache together


class Kernel(NamedTuple):
    """The prior covariance scale·exp(−reach·distance) + 1, under one view of the columns."""

    view: int
    metric: str
    reach: float
    scale: float

    def covariance(self, D: np.ndarray) -> np.ndarray:
        K = np.multiply(D, -self.reach)
        np.exp(K, out=K)
        K *= self.scale
        K += 1
        return K


@dataclass(frozen=True)
class Plan:
    """Kernels, the most promising first, and the views that they use."""

    views: list[View]
    kernels: list[Kernel]

    def to_record(self) -> list[Any]:
        """Return the plan in JSON's types."""
        views = [[view.weights.tolist(), float(view.penalty)] for view in self.views]
        return [views, [list(kernel) for kernel in self.kernels]]

    @classmethod
    def from_record(cls, record: list[Any]) -> "Plan":
        """Invert `to_record`."""
        views = [View(np.array(weights), penalty) for weights, penalty in record[0]]
        return cls(views, [Kernel(*kernel) for kernel in record[1]])

    def covariances(self, A: Features, B: Features, dtype: type = float) -> Iterator[np.ndarray]:
        """Yield each kernel's prior covariance between the rows of `A` and those of `B`."""
        known: dict[tuple[int, str], np.ndarray] = {}
        for kernel in self.kernels:
            key = kernel.view, kernel.metric
            if key not in known:
                weights = self.views[kernel.view].weights
                known[key] = distances(A, B, weights, kernel.metric, dtype)
            yield kernel.covariance(known[key])

    def weigh(self, posteriors: list[Posterior], y: np.ndarray) -> np.ndarray:
        """Weigh the kernels by how well each predicts every label from the others."""
        scores = np.array(
            [
                _score(posterior, y, self.views[kernel.view])
                for kernel, posterior in zip(self.kernels, posteriors, strict=True)
            ]
        )
        weights = np.exp(scores - scores.max())
        return weights / weights.sum()


def _score(posterior: Posterior, y: np.ndarray, view: View) -> float:
    leave_one_out = log_score(posterior.held_out, y)
    prequential = log_score(posterior.prequential, y)
    return _LEAVE_ONE_OUT * leave_one_out + _PREQUENTIAL * prequential - _PENALTY * view.penalty


def make_plan(X: Features, y: np.ndarray, n_kernels: int) -> Plan:
    """Try every kernel on every view, and keep the best `n_kernels`."""
    views = [plain_view(X)]
    if len(X.layout.weights) > 1 and y.max() > 0:
        views += [weighted := weighted_view(X, y), sparse_view(X, y, weighted)]
    scores = {}
    for index, view in enumerate(views):
        for metric, reaches in REACHES.items():
            D = distances(X, X, view.weights, metric)
            for reach in reaches:
                spread = max(1 - float(np.exp(-reach * D).mean()), 1e-3)
                for amplitude in _AMPLITUDES:
                    kernel = Kernel(index, metric, reach, amplitude / spread)
                    posterior = fit_posterior(kernel.covariance(D), y, max(2, y.max() + 1), _ROUGH)
                    scores[kernel] = _score(posterior, y, view)
    return Plan(views, sorted(scores, key=lambda kernel: -scores[kernel])[:n_kernels])


@dataclass(frozen=True)
class Committee:
    """The kernels of `plan`, given the labels `y` of the rows `X`."""

    X: Features
    y: np.ndarray
    plan: Plan
    posteriors: list[Posterior]
    weights: np.ndarray

    @classmethod
    def fit(cls, X: Features, y: np.ndarray, n_classes: int, plan: Plan) -> "Committee":
        posteriors = [fit_posterior(K, y, n_classes) for K in plan.covariances(X, X)]
        return cls(X, y, plan, posteriors, plan.weigh(posteriors, y))

    def assume(self, X: Features, y: np.ndarray) -> "Committee":
        """Add labels by rank-one updates, and keep the weights."""
        if not len(y):
            return self
        both = self.X + X
        pairs = zip(self.posteriors, self.plan.covariances(X, both), strict=True)
        posteriors = [posterior.extend(K, y) for posterior, K in pairs]
        return replace(self, X=both, y=np.append(self.y, y), posteriors=posteriors)

    def learn(self, X: Features, y: np.ndarray) -> "Committee":
        """Add labels by rank-one updates, and weigh the kernels again."""
        grown = self.assume(X, y)
        return replace(grown, weights=self.plan.weigh(grown.posteriors, grown.y))

    def leaders(self, most: int, share: float) -> "Committee":
        """Return the heaviest kernels: as many as hold `share` of the weight, up to `most`."""
        order = np.argsort(-self.weights, kind="stable")
        kept = order[: min(most, np.searchsorted(np.cumsum(self.weights[order]), share) + 1)]
        return replace(
            self,
            plan=replace(self.plan, kernels=[self.plan.kernels[k] for k in kept]),
            posteriors=[self.posteriors[k] for k in kept],
            weights=self.weights[kept] / self.weights[kept].sum(),
        )

    def predict_proba(self, X: Features, rough: bool = False) -> np.ndarray:
        """Return the share of the version spaces that votes for each class."""
        members = zip(
            self.plan.kernels, self.posteriors, self.plan.covariances(X, self.X), strict=True
        )
        votes = [posterior.votes(K, kernel.scale + 1, rough) for kernel, posterior, K in members]
        return self._mean([shares(each) for each in votes])

    def held_out_proba(self) -> np.ndarray:
        """Return `predict_proba` of each labelled row, as if its own label were unknown."""
        return self._mean([shares(posterior.held_out) for posterior in self.posteriors])

    def correlations(self, X: Features, n_first: int) -> np.ndarray:
        """Return how the noisy votes at the first `n_first` rows correlate with those at all."""
        each = []
        priors, crosses = self.plan.covariances(X[:n_first], X), self.plan.covariances(X, self.X)
        for kernel, posterior, prior, cross in zip(
            self.plan.kernels, self.posteriors, priors, crosses, strict=True
        ):
            explained = cross @ posterior.precision
            variance = kernel.scale + 1 - np.einsum("ij,ij->i", explained, cross)
            scale = 1 / np.sqrt(1 + np.maximum(variance, 0))
            each.append((prior - explained[:n_first] @ cross.T) * scale[:n_first, None] * scale)
        return self._mean(each)

    def _mean(self, each: list[np.ndarray]) -> np.ndarray:
        return np.tensordot(self.weights, each, axes=1)


class FastCommittee(Member):
    """A `committee` that only predicts, several times as fast.

    A vote's exact variance costs the square of the labels. Here the part that the labels explain is
    projected on a few directions, and a power law that is fitted on a `sample` of the pool corrects
    for the rest. One product in single precision then gives both the means and the variances.
    """

    def __init__(self, committee: Committee, sample: Features) -> None:
        self._X, self._plan, self._weights = committee.X, committee.plan, committee.weights
        self._n_votes, self._maps, self._laws = committee.posteriors[0].alpha.shape[1], [], []
        n_probes = 0 if len(self._X) <= _EXACT_LABELS else 2 * _PROBES
        probes = sample[np.random.default_rng(0).permutation(len(sample))[:n_probes]]
        crosses = self._plan.covariances(probes, self._X)
        for k, (posterior, cross) in enumerate(zip(committee.posteriors, crosses, strict=True)):
            prior, rank = self._plan.kernels[k].scale + 1, _RANKS[int(self._weights[k] > _HEAVY)]
            root, law = _approximate_root(posterior.precision, cross, prior, rank)
            self._maps.append(np.hstack([posterior.alpha, root]).astype(np.float32, order="C"))
            self._laws.append(law)

    def predict(self, X: Features) -> np.ndarray:
        """Return what `Committee.predict_proba` does, to within about 0.01."""
        n_votes = self._n_votes
        means = np.empty((len(self._maps), len(X), n_votes))
        explained = np.empty((len(self._maps), len(X)))
        for start in range(0, len(X), _BLOCK):
            rows = slice(start, start + _BLOCK)
            for k, cross in enumerate(self._plan.covariances(self._X, X[rows], np.float32)):
                mapped = _transposed_product(self._maps[k], cross)
                means[k, rows] = mapped[:n_votes].T
                explained[k, rows] = np.square(mapped[n_votes:]).sum(axis=0, dtype=float)
        total = np.zeros((len(X), max(2, n_votes)))
        for k, (kernel, law) in enumerate(zip(self._plan.kernels, self._laws, strict=True)):
            logs = np.polyval(law, _log_variances(kernel.scale + 1, explained[k])).clip(0)
            total += self._weights[k] * shares(means[k] * np.exp(-logs / 2)[:, None])
        return total


@compiled
def _transposed_product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return AᵀB. BLAS would round a column differently in different places of B; this does not."""
    out, whole = np.zeros((A.shape[1], B.shape[1]), np.float32), len(A) - len(A) % 4
    for j in range(0, whole, 4):  # four rows at a time, to save loads and stores
        for i in range(len(out)):
            a, b, c, d = A[j, i], A[j + 1, i], A[j + 2, i], A[j + 3, i]
            for k in range(B.shape[1]):
                out[i, k] += (a * B[j, k] + b * B[j + 1, k]) + (c * B[j + 2, k] + d * B[j + 3, k])
    for j in range(whole, len(A)):
        for i in range(len(out)):
            a = A[j, i]
            for k in range(B.shape[1]):
                out[i, k] += a * B[j, k]
    return out


def _log_variances(prior: float, explained: np.ndarray) -> np.ndarray:
    """Return the logarithms of the votes' variances, with the unit noise added."""
    return np.log1p(np.maximum(prior - explained, 0))


def _approximate_root(
    precision: np.ndarray, probes: np.ndarray, prior: float, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return R such that ‖k·R‖² is near k·precision·k, for covariances k like those in `probes`.

    Also return the line that maps the resulting `_log_variances` to the true ones. Half of the
    probes choose R, and the others fit the line. Without probes, R is exact.
    """
    if not len(probes):
        values, vectors = np.linalg.eigh(precision)
        return vectors * np.sqrt(values.clip(0)), np.array([1.0, 0.0])
    (first, second), (solved, checked) = (
        np.array_split(K, 2) for K in (probes, probes @ precision)
    )
    gram = solved @ first.T
    axes = leading_axes(gram, rank, np.random.default_rng(0))
    values, vectors = np.linalg.eigh(axes.T @ gram @ axes)
    kept = values > 1e-10 * values[-1]
    root = solved.T @ (axes @ vectors[:, kept] / np.sqrt(values[kept]))
    rough = _log_variances(prior, np.square(second @ root).sum(axis=1))
    exact = _log_variances(prior, np.vecdot(checked, second))
    # The small constant keeps the slope near 1 where the probes are all alike.
    slope = (np.cov(rough, exact, ddof=0)[0, 1] + 1e-6) / (rough.var() + 1e-6)
    return root, np.array([slope, exact.mean() - slope * rough.mean()])
