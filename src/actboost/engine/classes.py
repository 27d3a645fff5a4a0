"""The model and the fit for one class a row."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from actboost.engine import query
from actboost.engine.calibration import CalibratedEnsemble
from actboost.engine.coding import Coding, OneClass
from actboost.engine.ensemble import Ensemble
from actboost.engine.fit import Fit, FitContext, RowRequest
from actboost.engine.members.base import Training
from actboost.engine.numerics import margins
from actboost.features.arrays import Features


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
    def ensemble(self) -> Ensemble:
        """The members that choose rows. They are there even if another model predicts."""
        X = self.context.pool.features(self.rows)
        return Ensemble.fit(Training(X, self.y, self.context.seed, self.context.cache))

    @cached_property
    def model(self) -> Any:
        self.require_labels()
        pool, estimator = self.context.pool, self.context.estimator
        if not self.ready:
            return OneClass()
        if estimator is None:
            return CalibratedEnsemble(self.ensemble, pool.sample)
        from actboost.engine.adapter import SklearnAdapter  # loads scikit-learn

        return SklearnAdapter(estimator, pool.features(self.rows), self.y, self.context.seed)

    def predict(self, X: Features) -> np.ndarray:
        return self.coding.spread(self.model.predict_proba(X))

    def standalone(self) -> tuple[Coding, Any]:
        """Return a model for new rows that holds no reference to the pool, after its coding."""
        return self.coding, self.model

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return self.classes[scores.argmax(axis=1)]

    def held_out(self) -> np.ndarray:
        if not len(self.rows):
            return np.zeros((0, len(self.classes)))
        if not self.ready:
            return self.coding.spread(OneClass().predict_proba(self.rows))
        return self.coding.spread(self.ensemble.members["kernels"].held_out())

    def importances(self) -> np.ndarray:
        return self.ensemble.members["kernels"].importances()

    def margins(self, X: Features) -> np.ndarray:
        return margins(self.model.predict_proba(X))

    def choose_rows(self, request: RowRequest) -> np.ndarray:
        return query.choose_rows(self.ensemble, request)
