"""What a strategy sees, and the steps around its `pick`: shortlist, cold start and batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from actboost.engine.chunks import Progress
from actboost.engine.fit import Fit
from actboost.errors import ActboostError
from actboost.features.arrays import Features
from actboost.tasks import Task, get_task
from actboost.version_space.kernels import distances

_ROUND = 50  # a larger batch is chosen this many at a time, each from a shortlist of its own
_LABELS_PER_PAGE = 5  # how long a large pool's shortlist serves
_PATIENCE = 5  # labels that are all alike, after which the cold start looks for outliers
_SAMPLE = 1000  # rows that stand for the pool's density
_REACH, _NOISE = 3.0, 0.1  # of the Gaussian process: trees of three splits, and little noise
_REMEMBERED = 1000  # asked rows; the cost is cubic in them


@dataclass(frozen=True)
class QueryState:
    """The pool and its labels at the moment of a query.

    `pick` is called only once two classes have been seen. Rows are positions in `X`.

    Attributes
    ----------
    X
        The pool as finite numbers, shape (rows, features). For a large pool, a shortlist of it.
    labelled
        The labelled rows, in the order taught.
    y
        Their classes, coded 0 to `n_classes` - 1. Every code occurs.
    n_classes
        The number of classes seen.
    candidates
        The rows that may be asked, ascending. No two are copies of each other.
    pending
        Rows already handed out and not yet answered.
    rng
        The only source of randomness that a strategy should use.
    model
        Returns the learner's model fitted to the labels; its `predict` takes rows of `X`.
    copies
        How many rows of the pool equal each row.
    features, fit
        The rows as the engine reads them, and the engine. A learner always gives these three.
    """

    X: np.ndarray
    labelled: np.ndarray
    y: np.ndarray
    n_classes: int
    candidates: np.ndarray
    pending: np.ndarray
    rng: np.random.Generator
    model: Callable[[], Any]
    copies: np.ndarray = None  # type: ignore[assignment]
    features: Features = None  # type: ignore[assignment]
    fit: Fit = None  # type: ignore[assignment]


@runtime_checkable
class Strategy(Protocol):
    """Anything with a `pick` method can choose rows."""

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        """Return `n` distinct members of `state.candidates`, the most useful first."""
        ...


class BaseStrategy(ABC):
    """A strategy with the default shortlist and cold start. Any step may be overridden.

    Attributes
    ----------
    needs_single_class
        Whether it serves only tasks whose label is one class.
    """

    needs_single_class: ClassVar[bool] = False

    @abstractmethod
    def pick(self, state: QueryState, n: int) -> np.ndarray:
        """Return `n` distinct members of `state.candidates`, the most useful first."""

    def check_task(self, task: str | Task) -> None:
        """Raise ActboostError unless this strategy serves the task."""
        if self.needs_single_class and not (found := get_task(task)).single_class:
            raise ActboostError(
                f"The strategy {type(self).__name__} does not apply to the task "
                f'{found.name!r}. Use `strategy="auto"`.'
            )

    def default_model(self) -> Any:
        """Return the scikit-learn model that predicts if the user names none, or None."""
        return None

    def shortlist(self, fit: Fit, taken: np.ndarray, n_pending: int) -> np.ndarray:
        """Return the candidates: distinct pool positions, ascending, unlike any in `taken`."""
        page = len(fit.rows) // _LABELS_PER_PAGE + n_pending // _ROUND
        return fit.context.pool.shortlist(taken, page)

    def is_cold(self, state: QueryState) -> bool:
        """Whether `cold_start` chooses the rows in place of `pick`."""
        return not state.fit.ready

    def cold_start(self, state: QueryState, n: int) -> np.ndarray:
        """Return `n` candidates without a model: typical rows, or outliers if those agreed."""
        free = state.features[state.candidates]
        asked = state.features[np.append(state.labelled, state.pending)]
        if not state.fit.ready and len(state.labelled) >= _PATIENCE:
            picks = _novel_rows(free, asked, n)
            # Guesses may know where the other classes are, so they take every other turn.
            if (chances := state.fit.new_class_probability(free)) is not None:
                turns = np.column_stack([np.argsort(-chances, kind="stable")[:n], picks])
                picks = np.array(list(dict.fromkeys(np.roll(turns, len(asked), 1).ravel())))[:n]
            return state.candidates[picks]
        return state.candidates[_typical_rows(free, asked, n, state.rng)]

    def query(
        self,
        fit: Fit,
        n: int,
        exclude: np.ndarray,
        pending: np.ndarray,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Return up to `n` pool positions that are not labelled, excluded or pending."""
        picks = np.zeros(0, np.int64)
        while len(picks) < n:
            out = np.concatenate([pending, picks])
            taken = np.concatenate([fit.rows, exclude, out])
            candidates = self.shortlist(fit, taken, len(out))
            if not len(candidates):
                rest = fit.context.pool.leftovers(taken, np.concatenate([fit.rows, out]))
                return np.append(picks, rest[: n - len(picks)])
            wanted = min(n - len(picks), len(candidates), _ROUND)
            picks = np.append(picks, self._round(fit, candidates, out, wanted))
            if progress:
                progress(len(picks), n)
        return picks

    def _round(self, fit: Fit, candidates: np.ndarray, pending: np.ndarray, n: int) -> np.ndarray:
        rows, state = _state(fit, candidates, pending)
        choose = self.cold_start if self.is_cold(state) else self.pick
        picks = np.asarray(choose(state, n))
        allowed = picks.dtype.kind in "iu" and np.isin(picks, np.searchsorted(rows, candidates))
        if picks.shape != (n,) or not np.all(allowed) or len(np.unique(picks)) < n:
            raise ActboostError(
                f"The strategy picked {picks.tolist()}. It must return {n} distinct members of "
                "state.candidates."
            )
        return rows[picks]


class CustomStrategy(BaseStrategy):
    """Gives the default steps to an object that has only a `pick` method."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        return self._strategy.pick(state, n)


def _kernel(A: Features, B: Features) -> np.ndarray:
    weights = A.layout.weights / A.layout.weights.sum()
    return np.exp(-_REACH * distances(A, B, weights, "stumps"))


def _typical_rows(X: Features, asked: Features, n: int, rng: np.random.Generator) -> np.ndarray:
    """Return `n` rows of `X` that, with the asked ones, best resemble the pool.

    This is kernel herding (Chen, Welling & Smola 2010): each row is the one with the most of the
    pool near it and the least of the asked rows.
    """
    sample = rng.permutation(len(X))[: max(_SAMPLE, 2 * n)]
    X, picks = X[sample], np.empty(n, np.int64)
    K, covered = _kernel(X, X), _kernel(X, asked).sum(axis=1)
    density = K.mean(axis=1)
    for i in range(n):
        picks[i] = row = np.argmax(density - covered / (len(asked) + i + 1))
        covered += K[row]
        covered[row] = np.inf
    return sample[picks]


def _novel_rows(X: Features, asked: Features, n: int) -> np.ndarray:
    """Return `n` rows of `X`, each with the vote that the asked rows say least about.

    That is the largest posterior variance, which leads to the pool's corners and small clusters,
    where a class that has not yet been seen is likeliest to lie.
    """
    asked = asked[-_REMEMBERED:]
    m, root = len(asked), np.linalg.cholesky(_kernel(asked, asked) + _NOISE * np.eye(len(asked)))
    explained = np.vstack([np.linalg.solve(root, _kernel(asked, X)), np.zeros((n, len(X)))])
    variance, picks = 1 - (explained**2).sum(axis=0), np.empty(n, np.int64)
    for i in range(n):
        picks[i] = row = variance.argmax()
        covariance = _kernel(X[row : row + 1], X)[0] - explained[:, row] @ explained
        explained[m + i] = covariance / np.sqrt(variance[row] + _NOISE)
        variance -= explained[m + i] ** 2
        variance[row] = -np.inf
    return picks


def _state(fit: Fit, candidates: np.ndarray, pending: np.ndarray) -> tuple[np.ndarray, QueryState]:
    """Return the pool positions that a strategy is shown, and its state over them."""
    pool = fit.context.pool
    if len(pool) <= pool.page_size:
        rows = np.arange(len(pool))
    else:
        rows = np.sort(np.concatenate([fit.rows, pending, candidates]))
    features = pool.features(rows, keep=True)
    return rows, QueryState(
        X=features.values,
        labelled=np.searchsorted(rows, fit.rows),
        y=fit.y.copy(),
        n_classes=fit.n_classes,
        candidates=np.searchsorted(rows, candidates),
        pending=np.searchsorted(rows, pending),
        rng=np.random.default_rng([fit.context.seed, len(fit.rows), len(pending)]),
        model=lambda: (
            MatrixModel(fit.model, features) if fit.context.estimator is None else fit.model
        ),
        copies=pool.n_copies(rows),
        features=features,
        fit=fit,
    )


class MatrixModel:
    """A fitted `model` that takes rows in the form of `reference.values`."""

    def __init__(self, model: Any, reference: Features) -> None:
        self._model, self._reference = model, reference

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return each row's probability of each class code."""
        return self._model.predict_proba(self._decode(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return each row's prediction, coded as `QueryState.y` is."""
        return self._model.predict(self._decode(X))

    def _decode(self, X: np.ndarray) -> Features:
        """Invert `Features.values`. A category too rare to have a column counts as unseen."""
        X, reference, layout = np.asarray(X, dtype=float), self._reference, self._reference.layout
        if X.shape[1:] != reference.values.shape[1:]:
            raise ActboostError("This model predicts rows like those of state.X. Pass it those.")
        numbers, categories = np.flatnonzero(layout.levels == 0), np.flatnonzero(layout.levels)
        one_hot, vectors = np.hsplit(X, [len(numbers), X.shape[1] - sum(layout.widths)])[1:]
        scores, ranks = np.empty((2, len(X), len(layout.levels)), np.float32)
        for column, j in zip(X.T, numbers, strict=False):
            known, first = np.unique(reference.scores[:, j], return_index=True)
            scores[:, j], ranks[:, j] = column, np.interp(column, known, reference.ranks[first, j])
        widths = layout.levels[categories]
        while widths.sum() > one_hot.shape[1]:
            widths = np.minimum(widths, widths.max() - 1)
        for block, j in zip(np.hsplit(one_hot, np.cumsum(widths)), categories, strict=False):
            scores[:, j] = ranks[:, j] = np.where(block.any(axis=1), block.argmax(axis=1), -1)
        scales = np.repeat(np.sqrt(layout.weights[len(layout.levels) :]), layout.widths)
        return Features(scores, ranks, (vectors / scales).astype(np.float32), layout)
