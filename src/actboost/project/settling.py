"""What the model predicted after fewer labels, on a fixed sample of the pool.

Earlier states are refitted from the labels in force, so corrections and undoing leave no trace.
The refits are kept in the project's cache.
"""

import hashlib
import json
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from actboost.engine.cache import fingerprint
from actboost.project.storage import cache

if TYPE_CHECKING:
    from actboost.project.project import Project

# A share measured on this many rows has a standard error of at most about one point.
_SAMPLE = 2000
_PREFIX = "settling:"


def checkpoints(n_labels: int) -> list[int]:
    """Return the label counts below `n_labels` at which predictions are compared."""
    counts = [10]
    while counts[-1] < n_labels:
        counts.append(counts[-1] + 10 * max(counts[-1] // 40, 1))
    return counts[:-1]


@dataclass(frozen=True)
class Snapshot:
    """The sample's predictions after some labels. Classes are numbered as they first appeared."""

    predicted: np.ndarray
    confidence: np.ndarray
    unlabelled: np.ndarray

    @property
    def forecast(self) -> float:
        """The accuracy that the model expects on the unlabelled rows."""
        return float(self.confidence[self.unlabelled].mean(dtype=float))

    def changed_since(self, earlier: "Snapshot") -> float:
        """Return the share of the rows still unlabelled whose prediction has changed."""
        return float((self.predicted != earlier.predicted)[self.unlabelled].mean())


def settling(project: "Project") -> list[list[float]]:
    """Return [labels, share of predictions changed since the last point, forecast]."""
    labels = list(project.ledger.state().labels.values())
    if not project.ledger.task.single_class or project.ledger.measurements_note():
        return []
    if len(set(labels)) < 2 or len(labels) == len(project.rows):
        return []
    history = History(project)
    taught = list(history.labels.values())
    counts = [n for n in [*checkpoints(len(taught)), len(taught)] if len(set(taught[:n])) > 1]
    return [
        [n, now.changed_since(before), now.forecast]
        for (_, before), (n, now) in pairwise((n, history.snapshot(n)) for n in counts)
    ]


class History:
    """The model of a project as it is now, and as it was. Needs an unlabelled row."""

    def __init__(self, project: "Project") -> None:
        self._store, self._guesses = project.store, project.sources.version()
        with project.model.learner() as learner:
            self._learner = learner.copy()
        self.labels = self._learner.labels_
        self.n_rows = len(self._learner)
        self.calibrated = self._learner.fit_.context.estimator is None  # only the engine is
        self._sample = _sample(self.n_rows, list(self.labels))

    def snapshot(self, n_labels: int) -> Snapshot:
        """Return the predictions from the first `n_labels` labels."""
        unlabelled = ~np.isin(self._sample, list(self.labels)[:n_labels])
        key = self._key(n_labels)
        if (value := cache.load(self._store, key)) is None:
            value = self._refit(n_labels)
            counts = [*checkpoints(len(self.labels)), len(self.labels)]
            cache.prune(self._store, _PREFIX, [self._key(n) for n in counts])
            cache.keep(self._store, key, value)
        predicted, confidence = np.frombuffer(value, "<f4").reshape(2, -1)
        return Snapshot(predicted, confidence, unlabelled)

    def _refit(self, n_labels: int) -> bytes:
        learner = self._learner.copy()
        if later := list(self.labels)[n_labels:]:
            learner.forget(later)
        shares = learner.predict_proba(rows=self._sample)
        classes = dict.fromkeys([*self.labels.values(), *self._learner.classes_.tolist()])
        order = {label: i for i, label in enumerate(classes)}
        numbers = np.array([order[label] for label in learner.classes_.tolist()])
        return np.array([numbers[shares.argmax(axis=1)], shares.max(axis=1)], "<f4").tobytes()

    def _key(self, n_labels: int) -> str:
        facts = [fingerprint(), self._guesses, self.n_rows, list(self.labels.items())[:n_labels]]
        digest = hashlib.sha256(json.dumps(facts).encode() + self._sample.tobytes())
        return _PREFIX + digest.hexdigest()[:32]


def _sample(n_rows: int, labelled: list[int]) -> np.ndarray:
    """Return random rows of which plenty are unlabelled. They seldom change with a new label."""
    order = np.random.default_rng(0).permutation(n_rows)
    free = np.cumsum(~np.isin(order, labelled))
    size = _SAMPLE
    while size < n_rows and free[size - 1] < _SAMPLE // 2:
        size *= 2
    return np.sort(order[:size])
