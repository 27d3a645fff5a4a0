"""What the learner and the strategies need from a model, whatever the task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from actboost.engine.cache import FitCache
from actboost.engine.chunks import Progress, predict_frame
from actboost.engine.ensemble import Training
from actboost.errors import ActboostError
from actboost.features.arrays import Features
from actboost.features.pool import Pool


@dataclass(frozen=True)
class FitContext:
    """What all the fits of one learner share.

    Attributes
    ----------
    estimator
        An unfitted scikit-learn model that predicts in the engine's place, or None.
    guesses
        An `engine.guesses.sources.Guesses`, or None.
    """

    pool: Pool
    seed: int
    estimator: Any
    cache: FitCache
    guesses: Any = None


class RowRequest(NamedTuple):
    """A request for `n` of the candidates `X`.

    Attributes
    ----------
    copies
        How many rows of the pool each candidate stands for.
    pending
        Rows that count as answered.
    explore
        Whether what a row teaches about the others counts, or only its own uncertainty.
    """

    X: Features
    copies: np.ndarray
    pending: Features
    n: int
    rng: np.random.Generator
    explore: bool


class Fit(ABC):
    """The models that follow from one sequence of labels. Costly parts are computed on first use.

    A prediction is a row of *scores*, whose meaning is the task's: with classes, the probability
    of each of `classes`.

    Attributes
    ----------
    rows
        The labelled positions of the pool, in the order taught.
    ready
        Whether the labels are enough to fit a model; see `Task.is_ready`.
    y
        The labels as numbers.
    classes
        The classes in the order of the scores. It is empty if the task has none.
    n_classes
        How many of them occur among the labels.
    """

    y: np.ndarray
    classes: np.ndarray = np.empty(0, object)
    n_classes: int = 0

    def __init__(self, context: FitContext, labels: Mapping[int, Any], ready: bool) -> None:
        self.context, self.ready = context, ready
        self.rows = np.fromiter(labels, np.int64, len(labels))

    @cached_property
    def training(self) -> Training:
        """The labelled rows, encoded, and their targets."""
        context = self.context
        return Training(context.pool.features(self.rows), self.y, context.seed, context.cache)

    @property
    @abstractmethod
    def model(self) -> Any:
        """The fitted model. It takes `Features`, and predicts in the codes of `y`."""

    def standalone(self) -> Any:
        """Return a model that holds no reference to the pool, and has `scores(X: Features)`."""
        self.require_labels()
        return self.model

    def predict(self, X: Features) -> np.ndarray:
        """Return the scores of encoded rows. It needs a label, but not `ready`."""
        return self.standalone().scores(X)

    @abstractmethod
    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Return the label that each row of scores predicts."""

    @abstractmethod
    def held_out(self) -> np.ndarray:
        """Return each labelled row's scores by the other labels."""

    @abstractmethod
    def importances(self) -> np.ndarray:
        """Return a weight for each feature of the layout. It needs `ready`."""

    @abstractmethod
    def margins(self, X: Features) -> np.ndarray:
        """Return a number for each row that is least where `model` is least sure."""

    @abstractmethod
    def choose_rows(self, request: RowRequest) -> np.ndarray:
        """Return the candidates that would teach the engine most. It needs `ready`."""

    @property
    def can_predict(self) -> bool:
        """Whether there is anything to predict from: a label, or else guesses."""
        return bool(len(self.rows))

    def interval(self, frame: pl.DataFrame, level: float) -> np.ndarray:
        """Return the ends of an interval for each row, which holds this share of the answers."""
        raise ActboostError("Only a number has an interval. Use `predict_proba()`.")

    def new_class_probability(self, X: Features) -> np.ndarray | None:
        """Return each row's chance of a class that no label has, if anything speaks for one."""
        return None

    def predict_table(
        self, frame: pl.DataFrame, progress: Progress | None = None, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the scores of a frame with the pool's columns, a chunk at a time.

        `rows` are the positions of its rows in the pool, if they come from there.
        """
        return predict_frame(self.predict, self.context.pool.encoder, frame, progress, rows)

    def require_labels(self) -> None:
        """Raise ActboostError if nothing is labelled."""
        if not self.can_predict:
            raise ActboostError("Nothing is labelled yet. Label a few rows before predicting.")
