"""The scales on which numeric answers are modelled, and the answers that are wild on them."""

from dataclasses import dataclass

import numpy as np

_SHARPNESS = 0.5  # of the scales' weights: 1 would take the evidence at its word
# A wild answer is this many deviations from its prediction, and this many times larger or smaller.
_WILD_DEVIATIONS, _WILD_FACTOR = 4.5, 4.0
_TAMED_DEVIATIONS = 1.0  # where it is put instead, so that it still pulls the right way
_FEWEST_ANSWERS, _MOST_WILD = 10, 0.1
# A group's members predict each other with these weights at least, at its core and at its edge.
_SMALLEST_GROUP, _CORE_SUPPORT, _EDGE_SUPPORT = 3, 0.6, 0.15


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


def _differ_in_size(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (np.abs(a) > _WILD_FACTOR * np.abs(b)) | (np.abs(b) > _WILD_FACTOR * np.abs(a))


def is_wild(answers: np.ndarray, predicted: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Tell which answers look like a slip of the unit or the decimal point. Zero never does."""
    far = np.abs(deviations) > _WILD_DEVIATIONS
    return far & _differ_in_size(answers, predicted) & (answers != 0)


def tame(y: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the answers, with each wild one brought back near what the others predict.

    `precision` is that of a Gaussian process at the answered rows. An answer that is large on the
    plain scale may be ordinary on the logarithmic one, so the scale that suits the rest decides.
    """
    values, counts = np.unique_counts(y)
    if len(y) < _FEWEST_ANSWERS or len(values) == 1:
        return y
    if counts.max() > len(y) / 2:  # as with many zeros, beside which any other answer looks wild
        others, tamed = y != values[counts.argmax()], y.copy()
        tamed[others] = tame(y[others], _among(others, precision))
        return tamed
    versions = [_tame_on(scale, y, precision) for scale in scales_for(y)]
    if (rest := np.all(np.equal(versions, y), axis=0)).all():
        return y
    scales = scales_for(y[rest])[: len(versions)]
    targets = np.column_stack([scale.forward(y[rest]) for scale in scales])
    return versions[weigh_scales(scales, targets, _among(rest, precision) @ targets).argmax()]


def believe_groups(y: np.ndarray, tamed: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Undo `tame` for answers that similar rows bear out, such as those of a rare, costly kind."""
    rows = np.flatnonzero(tamed != y)
    # The weight of each such answer in the held-out prediction of each other one.
    weights = np.eye(len(rows)) - precision[np.ix_(rows, rows)] / precision[rows, rows, None]
    alike = ~_differ_in_size(y[rows, None], y[rows])
    support = np.sum(weights * alike, axis=1)
    # Two slips often lie side by side by chance, so a group needs more members than that.
    in_group = np.sum(alike & (support > _CORE_SUPPORT), axis=1) >= _SMALLEST_GROUP
    believed = rows[in_group & (support > _EDGE_SUPPORT)]
    return np.where(np.isin(np.arange(len(y)), believed), y, tamed)


def _among(kept: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Return the precision of the `kept` rows alone, which is a Schur complement."""
    cross = precision[~kept][:, kept]
    return precision[kept][:, kept] - cross.T @ np.linalg.solve(precision[~kept][:, ~kept], cross)


def _tame_on(scale: Scale, y: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Do as `tame` on one scale, by Rosner's (1983) test for several outliers.

    The answer with the largest held-out error is left out, again and again, so that one wild answer
    cannot hide another. All are suspect up to the last that is wild beside those that remain.
    """
    z, most = scale.forward(y), int(_MOST_WILD * len(y))
    alpha, diagonal = precision @ (z - np.median(z)), precision.diagonal().copy()
    # Leaving out a row lowers the precision by the outer product of a row of `factors`.
    factors, kept = np.zeros((most, len(y))), np.ones(len(y), bool)
    order, (errors, residuals, noises) = np.empty(most, int), np.empty((3, most))
    for k in range(most):
        order[k] = row = np.argmax(np.where(kept, alpha**2 / np.maximum(diagonal, 1e-12), -1))
        residuals[k], errors[k] = alpha[row] / diagonal[row], alpha[row] / np.sqrt(diagonal[row])
        factors[k] = (precision[row] - factors[:, row] @ factors) / np.sqrt(diagonal[row])
        alpha -= errors[k] * factors[k]
        diagonal -= factors[k] ** 2
        kept[row] = False
        noises[k] = np.sqrt(np.mean(alpha[kept] ** 2 / diagonal[kept])) + 1e-150
    found = np.flatnonzero(is_wild(y[order], scale.backward(z[order] - residuals), errors / noises))
    if not len(found):
        return y

    rows, tamed = order[: found[-1] + 1], y.copy()
    covariance = np.linalg.inv(precision[np.ix_(rows, rows)])
    residuals = covariance @ precision[rows] @ (z - np.median(z))
    means, spreads = z[rows] - residuals, noises[found[-1]] * np.sqrt(covariance.diagonal())
    wild = is_wild(y[rows], scale.backward(means), residuals / spreads)
    edges = scale.backward(means + np.sign(residuals) * _TAMED_DEVIATIONS * spreads)
    tamed[rows[wild]] = edges[wild].clip(y.min(), y.max())
    return tamed
