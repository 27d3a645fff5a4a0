"""Structural risk minimisation: a classifier that comes with a bound on its own error.

Below 1, the bound rises with the number of mistakes. So only a class's most accurate member can
win, and the others are counted but never listed.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from actboost.errors import ActboostError
from actboost.models._base import ScoringClassifier, score_per_class
from actboost.models._stumps import StumpVote
from actboost.models.boosting import AdaBoost
from actboost.theory.srm import minimize_structural_risk
from actboost.version_space.stumps import Stumps

_CUTS = 32  # thresholds a column, on average
_VOTE_LENGTHS = (2, 3, 5, 8, 12, 20, 30, 50, 100, 200)
_TREE_SPLITS = 256  # the search for trees takes memory and time in the square of this

Hypothesis = Callable[[np.ndarray], ArrayLike]


class _Level(NamedTuple):
    """What a class adds to the one before it."""

    name: str
    size: int
    contenders: list[Callable[[np.ndarray], np.ndarray]]  # each scores rows: (rows, classes)


class StructuralRiskMinimizer(ScoringClassifier):
    """The hypothesis with the least empirical Bernstein bound, among nested finite classes.

    By default a random part of the rows is held out of the bound and used to build three classes,
    each of which contains those before it:

    1. "stumps": every stump on a grid of about 32 quantiles a column, with any class on each side.
    2. "votes": AdaBoost's votes of 2 to 200 stumps, fitted to the held-out rows.
    3. "trees": every tree of depth two, on up to 256 of the grid's splits.

    The other rows choose among them, by `theory.minimize_structural_risk`. The bound assumes that
    the rows were drawn independently at random, and that every possible label occurs among them.
    **It does not hold for rows that an active learner chose.**

    Parameters
    ----------
    delta : float, default 0.05
        The probability that the bound fails.
    holdout : float, default 0.5
        The share of rows that build the classes. Unused if `grid` or `hypotheses` is given.
    grid : sequence of array-like, optional
        Each column's thresholds, fixed before seeing the rows. All rows then count towards the
        bound, and the classes are "stumps" and "trees".
    hypotheses : sequence of sequences of callables, optional
        Your own classes, fixed before seeing the rows. Each list holds what its class adds to the
        one before. A hypothesis maps a matrix of rows to their labels, as `model.predict` does.
    random_state : int, Generator or None, default 0
        Decides which rows are held out.

    Attributes
    ----------
    chosen_class_ : int
        The winning class, as a position in the next three.
    class_names_ : list of str
    class_sizes_ : list of int
    class_bounds_ : ndarray
        The least bound in each class, capped at 1.
    risk_bound_ : float
        With probability 1 − `delta`, the error rate on new rows is at most this.
    empirical_risk_ : float
        The winner's error rate on `bound_rows_`.
    bound_rows_ : ndarray
        The positions of the rows that the bound rests on.
    """

    def __init__(
        self,
        delta: float = 0.05,
        *,
        holdout: float = 0.5,
        grid: Sequence[ArrayLike] | None = None,
        hypotheses: Sequence[Sequence[Hypothesis]] | None = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.delta = delta
        self.holdout = holdout
        self.grid = grid
        self.hypotheses = hypotheses
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to finite numbers X, of shape (rows, columns), and their labels y."""
        rows, codes = self._start_fit(X, y)
        if len(rows) < 2:
            raise ActboostError("The bound needs at least 2 labelled rows; got 1 sample.")
        held, self.bound_rows_ = self._split(len(rows))
        counted, truth = rows[self.bound_rows_], codes[self.bound_rows_]
        if self.hypotheses is None:
            levels = self._build_levels(rows[held], codes[held], counted, truth)
        else:
            levels = self._given_levels(self.hypotheses)

        contenders = [h for level in levels for h in level.contenders]
        losses = np.column_stack([h(counted).argmax(axis=1) != truth for h in contenders])
        errors = losses.sum(axis=0)
        ends = np.cumsum([len(level.contenders) for level in levels])
        best = [int(errors[:end].argmin()) for end in ends]
        self.class_names_ = [level.name for level in levels]
        self.class_sizes_ = list(accumulate(level.size for level in levels))
        choice = minimize_structural_risk(
            [losses[:, [h]] for h in best], self.delta, class_sizes=self.class_sizes_
        )
        self.chosen_class_ = choice.class_index
        self.class_bounds_ = choice.class_bounds.clip(max=1)
        self.risk_bound_ = min(1.0, choice.risk_bound)
        self.empirical_risk_ = choice.empirical_risk
        self._winner = contenders[best[choice.class_index]]
        return self

    def _split(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that build the classes, and those that the bound rests on."""
        if self.grid is not None and self.hypotheses is not None:
            raise ActboostError("Give grid or hypotheses, not both: each sets the classes.")
        if self.grid is not None or self.hypotheses is not None:
            return np.arange(0), np.arange(n)
        if not 0 < self.holdout < 1:
            raise ActboostError(f"holdout is a share between 0 and 1; got {self.holdout!r}.")
        # Not stratified: a split that looked at the labels would spoil the rows' independence.
        order = np.random.default_rng(self.random_state).permutation(n)
        n_held = min(round(self.holdout * n), n - 2)
        return np.sort(order[:n_held]), np.sort(order[n_held:])

    def _build_levels(
        self, held: np.ndarray, held_codes: np.ndarray, X: np.ndarray, codes: np.ndarray
    ) -> list[_Level]:
        K = len(self.classes_)
        grid = self._grid(held)
        splits = np.arange(len(grid.features) - 1)  # The constant goes first, so that it wins ties.
        levels = [_best_stump(grid.take(np.r_[-1, splits]), X, codes, K)]
        if len(held):
            booster = AdaBoost(_VOTE_LENGTHS[-1]).fit(held, held_codes)
            votes: list = [partial(_vote_scores, booster, T, K) for T in _VOTE_LENGTHS]
            levels.append(_Level("votes", len(votes), votes))
            # On a wide table, spend the trees' splits on the columns that boosting leans on most.
            use = sum(np.bincount(v.features, v.weights, X.shape[1]) for v in booster.votes_)
            splits = splits[np.isin(grid.features[splits], np.argsort(-use, kind="stable")[:32])]
        if len(splits) > _TREE_SPLITS:
            splits = splits[
                ((np.arange(_TREE_SPLITS) + 0.5) * len(splits) / _TREE_SPLITS).astype(int)
            ]
        return [*levels, _best_tree(grid.take(np.r_[-1, splits]), X, codes, K)]

    def _grid(self, held: np.ndarray) -> Stumps:
        """Return the thresholds. The last is at −∞, and splits nothing."""
        n_columns = held.shape[1]
        if self.grid is None:
            return Stumps.of(held, max_stumps=2 * _CUTS * n_columns + 2)
        columns = [np.asarray(column, dtype=float) for column in self.grid]
        if len(columns) != n_columns or any(c.ndim != 1 or np.isnan(c).any() for c in columns):
            raise ActboostError(
                f"grid needs a list of thresholds for each of the {n_columns} columns."
            )
        features = np.repeat(np.arange(n_columns), [len(column) for column in columns])
        return Stumps(np.append(features, 0), np.concatenate([*columns, [-np.inf]]))

    def _given_levels(self, hypotheses: Sequence[Sequence[Hypothesis]]) -> list[_Level]:
        if not len(hypotheses) or not all(
            isinstance(level, Sequence) and level and all(map(callable, level))
            for level in hypotheses
        ):
            raise ActboostError(
                "hypotheses must be a list of non-empty lists of callables, such as "
                "[[small.predict], [big.predict, bigger.predict]]."
            )
        return [
            _Level(f"class {i}", len(new), [partial(_label_scores, h, self.classes_) for h in new])
            for i, new in enumerate(hypotheses)
        ]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        scores = self._winner(X)
        return (scores[:, 1:] - scores[:, :1]) / 2 if len(self.classes_) == 2 else scores


def _label_scores(hypothesis: Hypothesis, classes: np.ndarray, X: np.ndarray) -> np.ndarray:
    """+1 for the predicted class and −1 for the others."""
    member = np.asarray(hypothesis(X)).reshape(-1, 1) == classes
    if len(member) != len(X) or not member.any(axis=1).all():
        raise ActboostError(f"A hypothesis must give each row one of {classes.tolist()}.")
    return np.where(member, 1.0, -1.0)


def _vote_scores(booster: AdaBoost, n_rounds: int, K: int, X: np.ndarray) -> np.ndarray:
    """The booster's scores after so many rounds. A class that it never saw scores lowest."""
    votes = [StumpVote(*(field[:n_rounds] for field in vote)) for vote in booster.votes_]
    seen = np.column_stack([vote.scores(X) for vote in votes])
    scores = np.full((len(X), K), -1 - max(vote.weights.sum() for vote in votes))
    scores[:, booster.classes_] = (
        score_per_class(seen[:, 0]) if len(booster.classes_) == 2 else seen
    )
    return scores


def _best_stump(grid: Stumps, X: np.ndarray, codes: np.ndarray, K: int) -> _Level:
    """Count the stumps with any of K classes on each side, and find the most accurate."""
    totals = np.bincount(codes, minlength=K)
    high = np.zeros((K, len(grid.features)), dtype=np.int64)
    for k, above in _blocks(grid, X, codes):
        high[k] += above.sum(axis=0)
    low = totals[:, None] - high
    split = (low.max(axis=0) + high.max(axis=0)).argmax()
    leaves = np.repeat([low[:, split].argmax(), high[:, split].argmax()], 2)
    stump = partial(_tree_scores, grid.take([split, 0, 0]), leaves, K)
    return _Level("stumps", K + (len(grid.features) - 1) * K * (K - 1), [stump])


def _best_tree(grid: Stumps, X: np.ndarray, codes: np.ndarray, K: int) -> _Level:
    """Bound the number of trees of depth two, and find the most accurate."""
    totals = np.bincount(codes, minlength=K)
    S = len(grid.features)
    both = np.zeros((K, S, S))  # class k's rows above splits a and b
    for k, above in _blocks(grid, X, codes):
        ones = above.astype(np.float32)
        both[k] += ones.T @ ones
    one = both.diagonal(axis1=1, axis2=2)
    only_root, only_child = one[:, :, None] - both, one[:, None, :] - both
    neither = totals[:, None, None] - both - only_root - only_child
    # Given the root, its two sides are chosen independently.
    right_low = neither.max(axis=0) + only_child.max(axis=0)
    right_high = only_root.max(axis=0) + both.max(axis=0)
    root = (right_low.max(axis=1) + right_high.max(axis=1)).argmax()
    low, high = right_low[root].argmax(), right_high[root].argmax()
    cells = [(neither, low), (only_child, low), (only_root, high), (both, high)]
    leaves = np.array([counts[:, root, child].argmax() for counts, child in cells])
    tree = partial(_tree_scores, grid.take([root, low, high]), leaves, K)
    return _Level("trees", S * (K + (S - 1) * K * (K - 1)) ** 2, [tree])


def _tree_scores(splits: Stumps, leaves: np.ndarray, K: int, X: np.ndarray) -> np.ndarray:
    """Score rows by a tree: its root's, low side's and high side's splits, and its four leaves."""
    root, low, high = splits.above(X).T
    return 2 * np.eye(K)[leaves[2 * root + np.where(root, high, low)]] - 1


def _blocks(grid: Stumps, X: np.ndarray, codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each class with its rows' sides of every split, in blocks of bounded size."""
    step = max(1, 2**20 // len(grid.features))
    for k in np.unique(codes):
        rows = np.flatnonzero(codes == k)
        for i in range(0, len(rows), step):
            yield k, grid.above(X[rows[i : i + step]])
