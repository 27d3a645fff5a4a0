"""Zero-sum matrix games, solved exactly or by multiplicative weights."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from actboost.errors import ActboostError
from actboost.version_space.checks import as_matrix, check_counts
from actboost.version_space.polytope import maximin


class GameSolution(NamedTuple):
    """A mixed strategy for each player, and the bracket that they put on the game's value.

    Attributes
    ----------
    row_strategy, column_strategy : ndarray
        The distributions P over rows and Q over columns.
    lower, upper : float
        min(M·Q), which Q wins whatever the rows do, and max(PᵀM), the most that P can lose.
    """

    row_strategy: np.ndarray
    column_strategy: np.ndarray
    lower: float
    upper: float

    @property
    def value(self) -> float:
        """The middle of the bracket: within half of `gap` of the game's value."""
        return (self.lower + self.upper) / 2

    @property
    def gap(self) -> float:
        """The duality gap, `upper` − `lower`."""
        return max(0.0, self.upper - self.lower)


def solve_game(
    payoffs: ArrayLike,
    method: Literal["lp", "multiplicative-weights"] = "lp",
    *,
    n_rounds: int = 1000,
) -> GameSolution:
    """Solve max over Q of min over P of PᵀMQ: the row player pays the column player.

    In boosting, rows are examples, columns are hypotheses, and M is 1 where one is right.

    Parameters
    ----------
    payoffs : array-like of shape (rows, columns)
        The matrix M, of any finite numbers.
    method : {"lp", "multiplicative-weights"}
        A linear program and its dual, or Freund and Schapire's repeated play, whose averaged
        strategies have a gap of at most (max M − min M)·√(ln(rows)/(2·n_rounds)).
    n_rounds : int
        Rounds of repeated play.
    """
    M = as_matrix(payoffs, "payoffs")
    if not len(M):
        raise ActboostError("payoffs must have at least one row.")
    # Strategies are unchanged by rescaling, and both solvers are made for payoffs in [0, 1].
    scaled = (M - M.min()) / (np.ptp(M) or 1.0)
    if method == "lp":
        _, Q, P = maximin(scaled)
    elif method == "multiplicative-weights":
        P, Q = _play(scaled, n_rounds)
    else:
        raise ActboostError(f"method must be 'lp' or 'multiplicative-weights'; got {method!r}.")
    return GameSolution(P, Q, float((M @ Q).min()), float((P @ M).max()))


def step_size(n_rows: int, n_rounds: int) -> float:
    """The step η = √(8·ln(n)/T) that gives the least gap after T rounds."""
    return math.sqrt(8 * math.log(n_rows) / n_rounds)


def rounds_for_edge(n_rows: int, edge: float) -> int:
    """The fewest rounds, ⌊ln(n)/(2γ²)⌋ + 1, that promise a gap below the edge γ."""
    return math.floor(math.log(n_rows) / (2 * edge**2)) + 1


def _play(M: np.ndarray, n_rounds: int) -> tuple[np.ndarray, np.ndarray]:
    check_counts(1, n_rounds=n_rounds)
    step = step_size(len(M), n_rounds)
    paid, P_sum, Q_sum = np.zeros(len(M)), np.zeros(len(M)), np.zeros(M.shape[1])
    for _ in range(n_rounds):
        P = softmax(-step * paid)
        reply = (P @ M).argmax()
        paid += M[:, reply]
        P_sum += P
        Q_sum[reply] += 1
    return P_sum / n_rounds, Q_sum / n_rounds
