"""The share of a Gaussian version space that votes for each class, by expectation propagation.

The votes f at the labelled rows are N(0, K), and a label is the sign of f plus unit noise. EP
(Rasmussen & Williams, Gaussian Processes for Machine Learning, section 3.6) replaces each label
by a Gaussian site with precision tau and shift nu.

With more than two classes there is a vote per class, against the rest. The classes share each
site's precision, the largest that any of them asks for, so one covariance serves them all.
"""

import math
from dataclasses import dataclass

import numpy as np

from actboost.compiling import compiled

TOLERANCE = 0.02  # largest move of a vote in the last sweep, in predictive standard deviations
_MOST_SWEEPS = 30
# The precisions settle long before the means do. Later sweeps hold them, at quadratic cost.
_CUBIC_SWEEPS = 4
_SUREST = 20.0  # keeps odds finite
# Beyond this many labels the covariance leaves the cache, and is updated by blocks through BLAS.
_CACHED, _BLOCK = 192, 64


@compiled
def _tilt(mean: np.ndarray, variance: float, label: int, slope: np.ndarray) -> float:
    """Write the gradient of log P(label) in the mean into `slope`; return the top curvature."""
    scale, curvature = 1 / math.sqrt(1 + variance), 0.0
    own = label if len(mean) > 1 else label - 1  # a lone vote is class 1's
    for c in range(len(mean)):
        sign = 1.0 if c == own else -1.0
        z = max(sign * mean[c] * scale, -30.0)
        ratio = math.sqrt(2 / math.pi) * math.exp(-0.5 * z * z) / math.erfc(-z / math.sqrt(2))
        slope[c] = sign * ratio * scale
        curvature = max(curvature, ratio * (ratio + z))
    return curvature * scale * scale


@compiled
def _sweep(
    cov: np.ndarray,
    mean: np.ndarray,
    y: np.ndarray,
    tau: np.ndarray,
    nu: np.ndarray,
    held_out: np.ndarray,
    settled: bool,
) -> float:
    """Update each site in turn, in place, and return the largest move.

    Only the lower triangle of `cov` is read and kept. `held_out` gets each cavity's scaled mean.
    If `settled`, the precisions stay as they are.
    """
    n, n_votes = nu.shape
    cavity, slope, column = np.empty(n_votes), np.empty(n_votes), np.empty(n)
    largest = 0.0
    for i in range(n):
        own = cov[i, i]
        variance = own / max(1 - own * tau[i], 1e-12)
        for c in range(n_votes):
            cavity[c] = mean[c, i] + variance * (tau[i] * mean[c, i] - nu[i, c])
            held_out[i, c] = cavity[c] / math.sqrt(1 + variance)
        curvature = _tilt(cavity, variance, y[i], slope)
        precision = tau[i] if settled else curvature / (1 - curvature * variance)
        step = precision - tau[i]
        for j in range(n):
            column[j] = cov[i, j] if j <= i else cov[j, i]
        for c in range(n_votes):
            shift = precision * cavity[c] + slope[c] * (1 + precision * variance)
            move = (shift - nu[i, c] - step * mean[c, i]) / (1 + step * own)
            largest = max(largest, abs(move) * own / math.sqrt(1 + variance))
            nu[i, c] = shift
            for j in range(n):
                mean[c, j] += move * column[j]
        if settled:
            continue
        tau[i] = precision
        shrink = step / (1 + step * own)
        for j in range(n):
            factor, row = shrink * column[j], cov[j]
            for k in range(j + 1):
                row[k] -= factor * column[k]
    return largest


def _sweep_by_blocks(
    cov: np.ndarray,
    mean: np.ndarray,
    y: np.ndarray,
    tau: np.ndarray,
    nu: np.ndarray,
    held_out: np.ndarray,
    settled: bool,
) -> float:
    """Do what `_sweep` does, with one update of the whole covariance per block of sites."""
    largest = 0.0
    for start in range(0, len(y), _BLOCK):
        b = slice(start, start + _BLOCK)
        before, block = tau[b].copy(), (cov[b, b].copy(), (cov[b] @ nu).T.copy())
        largest = max(largest, _sweep(*block, y[b], tau[b], nu[b], held_out[b], settled))
        if settled:
            continue
        step = tau[b] - before
        shrink = np.linalg.solve(np.eye(len(step)) + step[:, None] * cov[b, b], np.diag(step))
        cov -= cov[b].T @ (shrink @ cov[b])
    mean[:] = (cov @ nu).T
    return largest


@compiled
def shares(votes: np.ndarray) -> np.ndarray:
    """Return class probabilities from mean votes divided by √(1 + variance), a row for each."""
    n, n_votes = votes.shape
    out = np.empty((n, max(n_votes, 2)))
    for i in range(n):
        # Exactly one vote is positive, so each class's chance is in proportion to its odds.
        total = 0.0
        for c in range(n_votes):
            z = min(max(votes[i, c], -_SUREST), _SUREST)
            tail = 0.5 * math.erfc(abs(z) / math.sqrt(2))
            out[i, c] = tail / (1 - tail) if z < 0 else (1 - tail) / tail
            total += out[i, c]
        if n_votes == 1:
            out[i, 0], out[i, 1], total = 1.0, total, 1 + total
        for c in range(out.shape[1]):
            out[i, c] /= total
    return out


@compiled
def log_score(votes: np.ndarray, y: np.ndarray) -> float:
    """Return the log probability of the labels `y` under these votes; see `shares`."""
    chances, total = shares(votes), 0.0
    for i in range(len(y)):
        total += math.log(chances[i, y[i]] + 1e-6)
    return total


def tilt(mean: np.ndarray, variance: float, label: int) -> tuple[np.ndarray, float]:
    """Return how a label moves a Gaussian vote: (slope, curvature).

    A vote with covariance k to this one gains k·slope in mean and loses k²·curvature in variance.
    """
    slope = np.empty(len(mean))
    return slope, _tilt(np.ascontiguousarray(mean), variance, label, slope)


@dataclass(frozen=True)
class Posterior:
    """The votes given the labels.

    At a row whose prior covariances with the labelled rows are k, the vote has mean k·alpha, and
    its variance is the prior's less k·precision·k.

    Attributes
    ----------
    held_out
        Each labelled row's scaled vote without its own label; see `shares`.
    prequential
        The same from the labels before it alone.
    """

    alpha: np.ndarray
    precision: np.ndarray
    held_out: np.ndarray
    prequential: np.ndarray

    def votes(self, cross: np.ndarray, prior: float, rough: bool = False) -> np.ndarray:
        """Return the scaled votes at rows with these prior covariances and this prior variance.

        A row's variance costs far more than its mean, so `rough` gives all rows a typical one.
        """
        some = cross[:: len(cross) // 32 + 1] if rough else cross
        variance = np.maximum(prior - np.einsum("ij,ij->i", some @ self.precision, some), 0)
        return cross @ self.alpha / np.sqrt(1 + (variance.mean() if rough else variance[:, None]))

    def extend(self, cross: np.ndarray, y: np.ndarray) -> "Posterior":
        """Add labels by one rank-one update each, leaving the earlier sites as they are.

        `cross` holds the new rows' prior covariances with the old rows, then with each other.
        """
        n, m = len(self.alpha), len(y)
        alpha, held_out = np.zeros((2, n + m, self.alpha.shape[1]))
        alpha[:n], held_out[:n] = self.alpha, self.held_out
        # Row i of `paths` carries new label i's effect to every site.
        paths = np.hstack([-cross[:, :n] @ self.precision, np.eye(m)])
        curvatures = np.zeros(m)
        for i, label in enumerate(y):
            paths[i] -= (paths[:i] @ cross[i] * curvatures[:i]) @ paths[:i]
            mean, variance = cross[i] @ alpha, max(paths[i] @ cross[i], 0.0)
            slope, curvatures[i] = tilt(mean, variance, label)
            held_out[n + i] = mean / math.sqrt(1 + variance)
            alpha += paths[i, :, None] * slope
        precision = (paths.T * curvatures) @ paths
        precision[:n, :n] += self.precision
        return Posterior(alpha, precision, held_out, np.vstack([self.prequential, held_out[n:]]))


def fit_posterior(
    K: np.ndarray, y: np.ndarray, n_classes: int, tolerance: float = TOLERANCE
) -> Posterior:
    """Run EP on labels `y`, coded from 0, whose votes have prior covariance `K`."""
    n, n_votes = len(y), 1 if n_classes == 2 else n_classes
    cov, mean, tau = np.array(K, dtype=float, order="C"), np.zeros((n_votes, n)), np.zeros(n)
    nu, held_out = np.zeros((2, n, n_votes))
    sweep = _sweep if n <= _CACHED else _sweep_by_blocks
    y = np.ascontiguousarray(y, dtype=np.int64)
    for done in range(_MOST_SWEEPS):
        move = sweep(cov, mean, y, tau, nu, held_out, done >= _CUBIC_SWEEPS)
        if not done:
            prequential = held_out.copy()  # the first sweep meets each site before the later ones
        if move < tolerance:
            break
    cov = np.where(np.tri(n, dtype=bool), cov, cov.T)
    precision = np.diag(tau) - tau[:, None] * cov * tau
    return Posterior(nu - tau[:, None] * mean.T, precision, held_out, prequential)
