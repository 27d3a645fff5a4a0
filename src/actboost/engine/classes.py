"""The model and the fit for one class a row."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from actboost.engine import query
from actboost.engine.calibration import Calibration
from actboost.engine.coding import Coding, OneClass
from actboost.engine.contrasts import Contrasts
from actboost.engine.ensemble import Ensemble, Member, Training
from actboost.engine.fit import Fit, FitContext, RowRequest
from actboost.engine.members.clusters import Clusters
from actboost.engine.members.forest import Forest, ShrunkForest
from actboost.engine.members.kernels import KERNEL_LABELS, FastKernels, Kernels, Trend, checkpoint
from actboost.engine.members.ridge import VectorRidge
from actboost.engine.numerics import margins, softmax
from actboost.features.arrays import Features

_KERNEL_SHARE = 0.5  # of the vote, which the forest leaves to kernels that saw every label
# Members that also learn from a sample of the pool, and from the earlier members' vote on it.
POOL_MEMBERS = {"clusters": Clusters.fit, "trend": Trend.fit, "ridge": VectorRidge.fit}


def _forest_share(y: np.ndarray) -> float:
    unseen = max(checkpoint(y) - KERNEL_LABELS, 0) / len(y)
    return 1 - _KERNEL_SHARE * (1 - unseen)


class ClassModel:
    """Calibrated class probabilities, from fitted `kernels` and a random `sample` of the pool."""

    def __init__(self, training: Training, kernels: Kernels, sample: Features) -> None:
        self._contrasts = Contrasts(sample)
        wide = replace(training, X=self._contrasts.added_to(training.X))
        rows = self._contrasts.added_to(sample)
        members: dict[str, Member] = {
            "kernels": FastKernels(kernels, wide.X, rows),
            "forest": ShrunkForest(wide.X, wide.y, wide.seed, _forest_share(wide.y)),
        }
        votes = dict(Ensemble(members).votes(rows))
        for name, fit in POOL_MEMBERS.items():
            if member := fit(wide, rows, Ensemble(members).mix(votes)):
                members[name], votes[name] = member, member.predict(rows)
        self.ensemble = Ensemble(members)
        self._calibration = Calibration(self.ensemble, training, sample, votes)

    def predict_proba(self, X: Features) -> np.ndarray:
        """Return each row's probability of each class code."""
        joint = self.ensemble.predict(self._contrasts.added_to(X))
        return self._calibration.probabilities(X, joint)

    def predict(self, X: Features) -> np.ndarray:
        """Return the code of each row's likeliest class."""
        return self.predict_proba(X).argmax(axis=1)


class SklearnAdapter:
    """A clone of `estimator`, fitted to encoded rows, that always gives class probabilities."""

    def __init__(self, estimator: Any, training: Training) -> None:
        from sklearn.base import clone  # slow to import, and the engine does without it

        estimator = clone(estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self._estimator = estimator.set_params(**dict.fromkeys(unseeded, training.seed % 2**32))
        self._estimator.fit(training.X.values, training.y)
        self._n_classes = int(training.y.max()) + 1

    def predict_proba(self, X: Features | np.ndarray) -> np.ndarray:
        """Return the classifier's probabilities, or else a softmax of its scores."""
        values = X.values if isinstance(X, Features) else X
        if not len(values):
            return np.zeros((0, self._n_classes))
        if hasattr(self._estimator, "predict_proba"):
            return self._estimator.predict_proba(values)
        if not hasattr(self._estimator, "decision_function"):
            return np.eye(self._n_classes)[self._estimator.predict(values)]
        scores = self._estimator.decision_function(values)
        return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)

    def predict(self, X: Features | np.ndarray) -> np.ndarray:
        """Return the code of each row's likeliest class."""
        return self.predict_proba(X).argmax(axis=1)


@dataclass(frozen=True)
class ClassScores:
    """A `model` of class codes, whose scores have a column for each of `coding.classes`."""

    coding: Coding
    model: Any

    def scores(self, X: Features) -> np.ndarray:
        return self.coding.spread(self.model.predict_proba(X))


class ClassFit(Fit):
    """A classifier for these labels. Its scores are a probability for each of `classes`."""

    def __init__(
        self,
        context: FitContext,
        labels: Mapping[int, Hashable],
        ready: bool,
        declared: Sequence[Hashable] = (),
    ) -> None:
        super().__init__(context, labels, ready)
        self.coding = coding = Coding(labels.values(), declared)
        self.y, self.classes, self.n_classes = coding.y, coding.classes, coding.n_seen

    @cached_property
    def kernels(self) -> Kernels:
        """The member that chooses rows and reviews labels, even if another model predicts."""
        return Kernels(self.training)

    @cached_property
    def ensemble(self) -> Ensemble:
        """The members that choose rows. They are quicker to fit than those of `model`."""
        training, y = self.training, self.y
        # With many labels the forest would take most of a step, so it waits for a checkpoint too.
        n = len(y) if len(y) <= KERNEL_LABELS else checkpoint(y)
        targets = np.eye(self.n_classes)[y[:n]]
        grow = partial(Forest, training.X[:n], targets, training.seed, _forest_share(y[:n]))
        forest = training.cache.in_memory("forest", training.digest(n), grow)
        return Ensemble({"kernels": self.kernels, "forest": forest})

    @cached_property
    def model(self) -> Any:
        if not self.ready:
            return OneClass()
        if (estimator := self.context.estimator) is not None:
            return SklearnAdapter(estimator, self.training)
        return ClassModel(self.training, self.kernels, self.context.pool.sample)

    def standalone(self) -> Any:
        self.require_labels()
        return ClassScores(self.coding, self.model)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return self.classes[scores.argmax(axis=1)]

    def held_out(self) -> np.ndarray:
        if not self.ready:
            return self.coding.spread(np.ones((len(self.rows), 1)))
        votes = self.kernels.held_out_votes(self.training.X, self.kernels.predict)
        return self.coding.spread(votes)

    def importances(self) -> np.ndarray:
        return self.kernels.importances()

    def margins(self, X: Features) -> np.ndarray:
        return margins(self.model.predict_proba(X))

    def choose_rows(self, request: RowRequest) -> np.ndarray:
        return query.choose_rows(self.ensemble, request)
