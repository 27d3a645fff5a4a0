"""Boosted decision stumps: AdaBoost, and the boosting game by repeated play or linear programs."""

import warnings
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, softmax
from sklearn.exceptions import ConvergenceWarning

from actboost.errors import ActboostError, ActboostWarning
from actboost.models import _stumps
from actboost.models._base import ScoringClassifier, score_per_class
from actboost.models._stumps import SortedColumns, StumpVote, best_stump, boost, sort_columns
from actboost.theory.games import rounds_for_edge, step_size
from actboost.version_space.checks import check_counts, check_positive

_DEFAULT_ROUNDS = 1000
_NEW_STUMPS = 30  # the most that join LPBoost's program at a time, each from a different column
_ZERO = 1e-9
_HARD_PRICE = 1e6  # LPBoost's soft margin at this C is the hard one, unless that is below 1/C


class _StumpVoter(ScoringClassifier):
    """A classifier whose score in each problem is a vote of stumps."""

    votes_: list[StumpVote]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([vote.scores(X) for vote in self.votes_])

    def margin_scale(self, X: ArrayLike, order: int) -> np.ndarray:
        """‖w‖·max‖x‖ in each problem, for `theory.margins`; x holds the stumps' ±1 outputs."""
        weights = [vote.merged().weights for vote in self.votes_]
        return np.array([w.sum() if order == 1 else np.sqrt(w @ w * len(w)) for w in weights])


class AdaBoost(_StumpVoter):
    """Freund and Schapire's AdaBoost on decision stumps.

    Each round takes the stump of least weighted error e, found exactly, gives it the weight
    w = ½ln((1−e)/e), and multiplies each row's weight by exp(−w·y·h). It stops early at e = ½, or
    at e = 0, where that stump is kept and weighted as if e were 1/(rows + 2). Several classes are
    fitted one against the rest.

    Parameters
    ----------
    n_rounds : int, default 100
        The most rounds to run.

    Attributes
    ----------
    votes_ : list of StumpVote
        One vote for two classes, or else one a class. Each has the arrays `features`,
        `thresholds`, `signs` and `weights`, with an entry a round.
    """

    def __init__(self, n_rounds: int = 100) -> None:
        self.n_rounds = n_rounds

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to finite numbers X, of shape (rows, columns), and their labels y."""
        check_counts(1, n_rounds=self.n_rounds)
        rows, codes = self._start_fit(X, y)
        columns = sort_columns(rows)
        fits = [boost(*columns, y, int(self.n_rounds), np.nan) for y in self._signs(codes)]
        self.votes_ = [StumpVote(*fit[:4]) for fit in fits]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Class probabilities: 1/(1 + exp(−2·score)), scaled to sum to 1 over the classes.

        This is the link under which AdaBoost's exponential loss is least. It grows overconfident
        once the training rows are separated.
        """
        return softmax(log_expit(2 * score_per_class(self.decision_function(X))), axis=1)


class GameBoost(_StumpVoter):
    """Boosting as a zero-sum game, solved by multiplicative weights (Freund and Schapire).

    M(i, h) is 1 if stump h is right on row i, else 0. From a uniform P, each round plays the stump
    that maximises PᵀM and multiplies P_i by exp(−η·M(i, h)). The model is the plain majority of the
    stumps played, Q̄. With the default step, Q̄ and the averaged P̄ bracket the game's value to
    within √(ln(rows)/(2·rounds)). Several classes are fitted one against the rest.

    Parameters
    ----------
    n_rounds : int, optional
        The rounds T. By default 1,000, or what `edge` asks for.
    edge : float, optional
        γ in (0, ½], in place of `n_rounds`: play ⌊ln(rows)/(2γ²)⌋ + 1 rounds. If the game's value
        is at least ½ + γ, every training row is then classified correctly.
    step : float, optional
        η. By default √(8·ln(rows)/T).

    Attributes
    ----------
    votes_ : list of StumpVote
        Q̄, as one vote for two classes, or else one a class: the arrays `features`, `thresholds`,
        `signs` and `weights`, which sum to 1.
    example_weights_ : ndarray of shape (rows,)
        P̄. This and the next two gain a first axis, of classes, unless there are two classes.
    value_bounds_ : ndarray of shape (2,)
        min(M·Q̄) and max(P̄ᵀM), between which the game's value lies.
    duality_gap_ : float
        Their difference.
    n_rounds_ : int
        The rounds played.
    step_ : float
        The step used.
    """

    def __init__(
        self, n_rounds: int | None = None, *, edge: float | None = None, step: float | None = None
    ) -> None:
        self.n_rounds = n_rounds
        self.edge = edge
        self.step = step

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to finite numbers X, of shape (rows, columns), and their labels y."""
        rows, codes = self._start_fit(X, y)
        T = self.n_rounds_ = self._rounds(len(rows))
        if self.step is not None:
            check_positive(step=self.step)
        self.step_ = float(self.step or step_size(len(rows), T))
        columns = sort_columns(rows)
        self.votes_, distributions, brackets = [], [], []
        for signs in self._signs(codes):
            # M = (1 + y·h)/2, so exp(−η·M) is exp(−(η/2)·y·h) up to a constant.
            features, thresholds, directions, _, P = boost(*columns, signs, T, self.step_ / 2)
            played, counts = np.unique(
                np.column_stack([features, thresholds, directions]), axis=0, return_counts=True
            )
            features, thresholds, directions = played.T.copy()
            vote = StumpVote(features.astype(np.int64), thresholds, directions, counts / T)
            margin = (signs * vote.scores(rows)).min()
            correlation = abs(best_stump(*columns, P * signs)[2])
            self.votes_.append(vote)
            distributions.append(P)
            brackets.append((1 + np.array([margin, correlation])) / 2)
        self.example_weights_ = self._per_problem(distributions)
        self.value_bounds_ = self._per_problem(brackets)
        self.duality_gap_ = self._per_problem([max(0.0, high - low) for low, high in brackets])
        return self

    def _rounds(self, n_rows: int) -> int:
        if self.edge is None:
            check_counts(1, optional=True, n_rounds=self.n_rounds)
            return int(self.n_rounds or _DEFAULT_ROUNDS)
        if self.n_rounds is not None:
            raise ActboostError("Give n_rounds or edge, not both: the edge sets the rounds.")
        check_positive(0.5, edge=self.edge)
        if self.edge < 1e-4:
            raise ActboostError(
                f"edge={self.edge:g} asks for tens of millions of rounds or more. Give a larger "
                "edge, or use LPBoost(C=float('inf')), which solves the same game exactly."
            )
        return rounds_for_edge(n_rows, self.edge)


class LPBoost(_StumpVoter):
    """The boosting game on stumps, solved by linear programming with column generation.

    M(i, h) is 1 if stump h is right on row i, else 0. The hard margin finds the game's value
    V = max over votes Q of min(M·Q); that vote has the largest L1 margin, 2V − 1. The soft margin
    minimises ‖w‖₁ + C·Σ max(0, 1 − y·Σ w_h·h(x)). Its solution is that of the same game with a
    cap on each row's probability, so that a few wrong labels cannot take all the weight.

    Each iteration solves the program on a few stumps and adds those that do best against its
    hardest distribution, until none does better. Several classes are fitted one against the rest.

    Parameters
    ----------
    C : float or "auto", default "auto"
        The price of a margin error. `float("inf")` is the hard margin. "auto" is 3/(σ√rows), where
        σ is the standard deviation of a problem's ±1 labels: 1 if the two sides are equally common.
    tol : float, default 1e-6
        Stop when no stump's edge beats those in the program by more than this share.
    max_iter : int, default 500
        The most programs to solve in each problem.

    Attributes
    ----------
    votes_ : list of StumpVote
        The optimal vote for two classes, or else one a class: the arrays `features`, `thresholds`,
        `signs` and `weights`. Weights sum to 1 for the hard margin, and are w for the soft one.
    example_weights_ : ndarray of shape (rows,)
        The hardest distribution over the rows. This and the next gain a first axis, of classes,
        unless there are two classes.
    value_ : float
        The value of the game, capped if the margin is soft: the accuracy of the best stump under
        `example_weights_`.
    n_iter_ : int
        The most programs that a problem needed.
    """

    def __init__(
        self, C: float | Literal["auto"] = "auto", *, tol: float = 1e-6, max_iter: int = 500
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to finite numbers X, of shape (rows, columns), and their labels y."""
        check_positive(tol=self.tol, C=1 if self.C in ("auto", np.inf) else self.C)
        check_counts(1, max_iter=self.max_iter)
        rows, codes = self._start_fit(X, y)
        columns = sort_columns(rows)
        fits = [self._solve(columns, signs) for signs in self._signs(codes)]
        self.votes_, hardest, values, n_iter = map(list, zip(*fits, strict=True))
        self.example_weights_, self.value_ = self._per_problem(hardest), self._per_problem(values)
        self.n_iter_ = max(n_iter)
        if np.inf == self.C and min(values) < 0.5 + 1 / _HARD_PRICE:
            message = (
                "No vote of stumps separates these labels: the game's value is ½, and the hard "
                "margin predicts nothing useful. Give a finite C."
            )
            warnings.warn(message, ActboostWarning, stacklevel=2)
        return self

    def _solve(
        self, columns: SortedColumns, y: np.ndarray
    ) -> tuple[StumpVote, np.ndarray, float, int]:
        """Return one problem's vote, hardest distribution, value and number of iterations."""
        # On shuffled labels the best stump gains a few times σ√rows. "auto" ignores such gains.
        C = 3 / ((y.std() or 1.0) * len(y) ** 0.5) if self.C == "auto" else float(self.C)
        # A split is (feature, position in its sorted column), and stands for either sign of stump.
        splits = {(0, 0), *(split for _, split in _best_splits(columns, y / len(y))[:_NEW_STUMPS])}
        for n_iter in range(1, self.max_iter + 1):  # noqa: B007
            features, positions = chosen = np.array(sorted(splits)).T.copy()
            u, c, w = _stumps.hardest_weights(columns, y, chosen, min(C, _HARD_PRICE))
            if u.sum() <= 0:
                raise ActboostError(f"C={C:g} is too small for the linear program; raise it.")
            best = _best_splits(columns, y * u / u.sum())
            enough = np.abs(c).max() / u.sum() * (1 + self.tol) + _ZERO
            if not (new := [s for size, s in best if size > enough and s not in splits]):
                break
            splits.update(new[:_NEW_STUMPS])
        else:
            message = f"LPBoost stopped at max_iter={n_iter}, short of the optimum. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        used = np.abs(w) > _ZERO
        weights = np.abs(w[used]) / (np.abs(w[used]).sum() if np.isinf(C) else 1)
        thresholds = columns.cuts[features, positions][used]
        vote = StumpVote(features[used], thresholds, np.sign(w[used]), weights)
        return vote, u / u.sum(), (1 + best[0][0]) / 2, n_iter


def _best_splits(columns: SortedColumns, py: np.ndarray) -> list[tuple[float, tuple[int, int]]]:
    """Return the size of each column's best correlation, and its split, the best first."""
    total = py.sum()
    best = (_stumps.best_cut(order, cuts, py, total) for order, cuts in zip(*columns, strict=True))
    found = [(abs(c), (feature, i)) for feature, (i, c) in enumerate(best) if i >= 0]
    return sorted(found, key=lambda each: -each[0]) or [(0.0, (0, 0))]
