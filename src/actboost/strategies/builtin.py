"""The strategies that rest on the engine, and random picking."""

import numpy as np

from actboost.engine.fit import RowRequest
from actboost.strategies.base import BaseStrategy, QueryState

_TYPICAL_START = 10  # labels before which "auto" trusts no boundary


class Auto(BaseStrategy):
    """Alternate between bisecting the version space and removing the most disagreement."""

    def is_cold(self, state: QueryState) -> bool:
        return len(state.labelled) < _TYPICAL_START or super().is_cold(state)

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        return _ask_engine(state, n, explore=True)


class Margin(BaseStrategy):
    """Ask for the row whose two likeliest classes are closest."""

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        if state.fit.context.estimator is None:
            return _ask_engine(state, n, explore=False)
        candidates = state.rng.permutation(state.candidates)
        gaps = state.fit.margins(state.features[candidates])
        return candidates[np.argsort(gaps, kind="stable")[:n]]


class Random(BaseStrategy):
    """Ask for rows at random: the baseline."""

    def is_cold(self, state: QueryState) -> bool:
        return False

    def pick(self, state: QueryState, n: int) -> np.ndarray:
        chances = state.copies[state.candidates]
        return state.rng.choice(state.candidates, n, replace=False, p=chances / chances.sum())


def _ask_engine(state: QueryState, n: int, explore: bool) -> np.ndarray:
    X, rows = state.features, state.candidates
    request = RowRequest(X[rows], state.copies[rows], X[state.pending], n, state.rng, explore)
    return rows[state.fit.choose_rows(request)]
