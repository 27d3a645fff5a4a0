"""The scales on which numeric answers are modelled, and the answers that are wild on them."""

from dataclasses import dataclass

import numpy as np

_SHARPNESS = 0.5  # of the scales' weights: 1 would take the evidence at its word
# A wild answer is this many deviations from its prediction, and this many times larger or smaller.
_WILD_DEVIATIONS, _WILD_FACTOR = 4.5, 4.0
_TAMED_DEVIATIONS = 2.0  # where it is put instead, so that it still pulls the right way
_FEWEST_ANSWERS, _MOST_WILD = 10, 0.1


@dataclass(frozen=True)
class Scale:
    """A standardised scale for the answers: plain if `shift` is None, and else log(y + shift)."""

    shift: float | None
    centre: float = 0.0
    spread: float = 1.0

    def forward(self, y: np.ndarray) -> np.ndarray:
        if self.shift is not None:
            y = np.log(np.maximum(y + self.shift, np.finfo(float).tiny))
        return (y - self.centre) / self.spread

    def backward(self, z: np.ndarray) -> np.ndarray:
        y = z * self.spread + self.centre
        return y if self.shift is None else np.exp(np.minimum(y, 700)) - self.shift

    @property
    def mean_log_slope(self) -> float:
        """The mean over the answers of log d forward / dy, which makes evidences comparable."""
        return -np.log(self.spread) - (0 if self.shift is None else self.centre)


def scales_for(y: np.ndarray) -> list[Scale]:
    """Return the plain scale and, if no answer is negative, the logarithmic one."""
    raw = [Scale(None)]
    if 0 <= y.min() < y.max():
        raw.append(Scale(0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.1))))
    return [Scale(s.shift, (z := s.forward(y)).mean(), z.std() or 1.0) for s in raw]


def weigh_scales(scales: list[Scale], targets: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return each scale's weight, by a Gaussian process's evidence for the answers as given.

    `targets` has the answers on each scale, and `alpha` is the process's precision times them.
    """
    slopes = np.array([scale.mean_log_slope for scale in scales])
    evidence = (len(alpha) - 1) * (slopes - np.log((alpha * targets).sum(axis=0) + 1e-12) / 2)
    weights = np.exp(_SHARPNESS * (evidence - evidence.max()))
    return weights / weights.sum()


def is_wild(answers: np.ndarray, predicted: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Tell which answers look like a slip of the unit or the decimal point. Zero never does."""
    sizes = np.abs([answers, predicted])
    other_size = (sizes.max(axis=0) > _WILD_FACTOR * sizes.min(axis=0)) & (answers != 0)
    return other_size & (np.abs(deviations) > _WILD_DEVIATIONS)


def tame(y: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the answers, with the wild ones brought back to the edge of what the others allow.

    `precision` is that of a Gaussian process at the answered rows. An answer that is large on the
    plain scale may be ordinary on the logarithmic one, so the scale that suits the rest decides.
    """
    # Where most answers are equal, as with zeros, the few others are the signal.
    if len(y) < _FEWEST_ANSWERS or np.unique_counts(y).counts.max() > len(y) / 2:
        return y
    versions = [_tame_on(scale, y, precision) for scale in scales_for(y)]
    if not (suspects := np.any(np.not_equal(versions, y), axis=0)).any():
        return y
    rest = ~suspects
    among_rest = precision[np.ix_(rest, rest)] - precision[
        np.ix_(rest, suspects)
    ] @ np.linalg.solve(precision[np.ix_(suspects, suspects)], precision[np.ix_(suspects, rest)])
    scales = scales_for(y[rest])[: len(versions)]
    targets = np.column_stack([scale.forward(y[rest]) for scale in scales])
    return versions[weigh_scales(scales, targets, among_rest @ targets).argmax()]


def _tame_on(scale: Scale, y: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Do as `tame` on one scale, by Rosner's (1983) test for several outliers.

    The answer with the largest held-out error is left out, again and again, so that one wild answer
    cannot hide another. All are suspect up to the last that is wild beside those that remain.
    """
    n, z = len(y), scale.forward(y)
    z = z - np.median(z)
    kept, diagonal = np.ones(n, bool), precision.diagonal().copy()
    # Leaving out a row lowers the precision by the outer product of a row of `factors`.
    factors, order, n_suspects = np.zeros((int(_MOST_WILD * n), n)), [], 0
    alpha = precision @ z
    for k in range(len(factors)):
        row = int(np.argmax(np.where(kept, alpha**2 / np.maximum(diagonal, 1e-12), -1)))
        residual, spread = alpha[row] / diagonal[row], diagonal[row] ** -0.5
        factors[k] = (precision[row] - factors[:, row] @ factors) * spread
        alpha -= factors[k] * residual / spread
        diagonal -= factors[k] ** 2
        kept[row] = False
        order.append(row)
        noise = np.sqrt(np.mean(alpha[kept] ** 2 / diagonal[kept])) + 1e-150
        predicted = scale.backward(scale.forward(y[row]) - residual)
        if is_wild(y[row], predicted, residual / spread / noise):
            n_suspects, wild_noise = k + 1, noise
    if not n_suspects:
        return y
    rows = order[:n_suspects]
    covariance = np.linalg.inv(precision[np.ix_(rows, rows)])
    residuals, spreads = (
        covariance @ (precision[rows] @ z),
        wild_noise * covariance.diagonal() ** 0.5,
    )
    means, tamed = scale.forward(y[rows]) - residuals, y.copy()
    edges = scale.backward(means + np.sign(residuals) * _TAMED_DEVIATIONS * spreads)
    wild = is_wild(y[rows], scale.backward(means), residuals / spreads)
    tamed[rows] = np.where(wild, edges.clip(y.min(), y.max()), y[rows])
    return tamed
