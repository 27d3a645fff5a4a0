"""The strategies of Trapeznikov, Saligrama and Castañón (2011), over decision stumps."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from actboost import models
from actboost.errors import ActboostError, ActboostWarning
from actboost.strategies.base import BaseStrategy, QueryState
from actboost.version_space.checks import check_counts
from actboost.version_space.polytope import check_cap, constraints, least_slack
from actboost.version_space.samplers import check_method, draw, draw_sparse
from actboost.version_space.stumps import Stumps

# Each class against the rest costs a linear program, so a query looks at a few of them.
_MOST_CLASSES = 3
# What a pair of draws still counts for once a row of the batch has told them apart.
_DISCOUNT = 0.05


class _PaperStrategy(BaseStrategy):
    needs_single_class = True

    def default_model(self) -> Any:
        """Return AdaBoost, with which the paper predicts."""
        return models.AdaBoost()


@dataclass(frozen=True)
class ActBoost(_PaperStrategy):
    """Algorithm 1: ask for the row on which draws from the version space are most evenly split.

    Labels that no vote of stumps can fit are set aside for the query, with a warning. With more
    than two classes, each query splits the spaces of up to three classes against the rest.

    Parameters
    ----------
    n_draws
        The paper's D.
    max_stumps
        The size of the dictionary; see `theory.stump_votes`.
    method, margin, cap, thin
        As for `sample_version_space`. The cap is on the two constant classifiers.
    """

    n_draws: int = 64
    max_stumps: int | None = 1000
    method: str = "gibbs"
    margin: float = 0.0
    cap: float | None = None
    thin: int | None = None

    def __post_init__(self) -> None:
        check_method(self.method)
        check_counts(2, n_draws=self.n_draws)
        check_counts(1, optional=True, thin=self.thin)
        if self.cap is not None:
            check_cap(self.cap)
        if not 0 <= self.margin < 1:
            raise ActboostError(f"margin must be at least 0 and below 1, not {self.margin}.")

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        """Return `n` candidates, the most useful first."""
        sample = partial(
            draw, n_draws=self.n_draws, rng=state.rng, method=self.method, thin=self.thin
        )
        return _pick(state, n, sample, self.max_stumps, self.margin, self.cap)


@dataclass(frozen=True)
class SparseActBoost(_PaperStrategy):
    """ActBoost over the votes of only `p` stumps (the paper's equation 10).

    Unlike the paper's ActBoost(sp) it uses no hidden labels. `p` doubles for as long as no vote
    that small is found to fit; see `theory.sample_sparse_version_space`.
    """

    p: int = 8
    n_draws: int = 64
    max_stumps: int | None = 1000

    def __post_init__(self) -> None:
        check_counts(1, p=self.p)
        check_counts(2, n_draws=self.n_draws)

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        """Return `n` candidates, the most useful first."""
        return _pick(
            state, n, lambda A, _: draw_sparse(A, self.n_draws, self.p, state.rng), self.max_stumps
        )


@dataclass(frozen=True)
class QueryByBoosting(_PaperStrategy):
    """Abe and Mamitsuka's rule: refit AdaBoost, and ask for the rows of least margin.

    Parameters
    ----------
    ties
        "first" takes the earliest tied row, which reproduces the paper; "random" takes any. When
        one stump fits the labels every row ties, so on a sorted table "first" can stall.
    n_rounds
        Rounds of boosting.
    """

    ties: str = "first"
    n_rounds: int = 100

    def __post_init__(self) -> None:
        check_counts(1, n_rounds=self.n_rounds)
        if self.ties not in ("first", "random"):
            raise ActboostError(f"Unknown tie rule {self.ties!r}; use 'first' or 'random'.")

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        """Return `n` candidates, the most useful first."""
        rows = (
            state.rng.permutation(state.candidates) if self.ties == "random" else state.candidates
        )
        model = models.AdaBoost(n_rounds=self.n_rounds).fit(state.X[state.labelled], state.y)
        scores = model.decision_function(state.X[rows])
        margins = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        # Rounding lets margins tie that differ only in the order of their sums.
        return rows[np.argsort(margins.round(12), kind="stable")[:n]]


def _pick(
    state: QueryState,
    n: int,
    sample: Callable[[np.ndarray, np.ndarray], np.ndarray],
    max_stumps: int | None,
    margin: float = 0.0,
    cap: float | None = None,
) -> np.ndarray:
    """Draw a committee from each version space, by `sample(A, interior point)`, and split them."""
    stumps = Stumps.of(state.X, max_stumps=max_stumps)
    known = stumps.votes(state.X[state.labelled])
    classes = [1] if state.n_classes == 2 else state.rng.permutation(state.n_classes).tolist()
    cap = None if cap == 1 else cap
    if cap is not None and stumps.constants.all():
        raise ActboostError("Every column is constant, so no vote can meet the cap; remove it.")
    dropped = np.zeros(len(known), dtype=bool)
    committees = []
    for label in classes[:_MOST_CLASSES]:
        signs = np.where(state.y == label, 1, -1)[:, None]
        A = constraints(signs * known, margin, cap, stumps.constants)
        met, inside = least_slack(A, n_hard=len(A) - len(known))
        dropped |= ~met[: len(known)]
        committees.append(sample(A[met], inside))
    if dropped.any():
        warnings.warn(
            f"No vote of this strategy's stumps fits every label, so it set {dropped.sum()} aside "
            "to choose rows. All are still saved and trained on. `diagnose()` shows conflicts.",
            ActboostWarning,
            stacklevel=3,
        )
    rows = np.concatenate([state.pending, state.candidates]).astype(np.intp)
    weights = np.transpose(committees, (0, 2, 1))
    blocks = np.array_split(rows, len(rows) // 2000 + 1)
    votes = np.concatenate([stumps.votes(state.X[b]) @ weights >= 0 for b in blocks], axis=1)
    return rows[bisect(votes, n, state.rng, n_pending=len(state.pending))]


def bisect(votes: np.ndarray, n: int, rng: np.random.Generator, n_pending: int = 0) -> np.ndarray:
    """Choose `n` rows that tell the draws apart; `votes` is boolean, (spaces, rows, draws).

    A row with ±1 votes v scores vᵀWv, where W weighs each pair of draws. At first W is all ones,
    and the least score is Algorithm 1's least |Σv|. Pairs that a chosen row separates then count
    for less, so a batch does not ask one question twice. The first `n_pending` rows are
    treated as chosen already.
    """
    v = np.where(votes, 1.0, -1.0)
    n_spaces, n_rows, n_draws = v.shape
    W = np.ones((n_spaces, n_draws, n_draws))
    chosen: list[int] = []
    for step in range(min(n_pending + n, n_rows)):
        if step < n_pending:
            row = step
        else:
            scores = np.vecdot(v @ W, v).sum(axis=0)
            scores[chosen] = np.inf
            row = int(rng.choice(np.flatnonzero(scores <= scores.min() + 1e-9)))
        chosen.append(row)
        W *= np.where(v[:, row, :, None] == v[:, row, None, :], 1.0, _DISCOUNT)
        # In a long batch every pair is soon told apart many times; the floor keeps them in play.
        np.maximum(W, 1e-6, out=W)
    return np.array(chosen[n_pending:], dtype=np.intp)
