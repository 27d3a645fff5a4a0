"""The engine as scikit-learn estimators, which encode raw frames themselves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from actboost.engine.adapter import SklearnAdapter
from actboost.engine.calibration import CalibratedEnsemble
from actboost.engine.chunks import predict_frame
from actboost.engine.classes import ClassFit
from actboost.engine.coding import Coding, OneClass
from actboost.engine.ensemble import Ensemble
from actboost.engine.members.base import Training
from actboost.engine.numbers import LEVEL, Constant, NumberModel, check_level
from actboost.engine.numerics import as_seed
from actboost.engine.tags import TagCoding, Tagger
from actboost.features.arrays import Features
from actboost.features.encoder import Encoder
from actboost.features.pool import sample_rows
from actboost.io.frames import has_names, to_polars


def from_records(X: Any) -> Any:
    """Return a list of dicts as a frame, and anything else as it is."""
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return pl.DataFrame(list(X), infer_schema_length=None, strict=False)
    return X


class TableEstimator(BaseEstimator):
    """An estimator for arrays of numbers, frames with columns of any type, and lists of dicts."""

    random_state: Any
    _encoder: Encoder

    def _encode(self, X: Any, y: Any, **checks: Any) -> tuple[Encoder, Features, np.ndarray, int]:
        """Validate the training data. Return an encoder, the encoded rows, `y` and the seed."""
        if has_names(X := from_records(X)):
            y = validate_data(self, y=y, **checks)
            validate_data(self, X, skip_check_array=True)
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", **checks)
        frame, seed = to_polars(X), as_seed(self.random_state)
        encoder = Encoder(frame, seed=seed, named=has_names(X))
        return encoder, encoder.transform(frame), y, seed

    def _apply(self, X: Any, predict: Callable[[Features], np.ndarray]) -> np.ndarray:
        """Return `predict` of new rows, whose columns are matched by name."""
        check_is_fitted(self)
        if not has_names(X := from_records(X)) and not hasattr(self, "feature_names_in_"):
            X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        return predict_frame(predict, self._encoder, self._encoder.align(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _TableClassifier(ClassifierMixin, TableEstimator):
    """A classifier that encodes raw frames itself."""

    def _fit_codes(self, X: Features, y: np.ndarray, seed: int) -> Any:
        return CalibratedEnsemble(Ensemble.fit(Training(X, y, seed)), X[sample_rows(len(X), seed)])

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an array of numbers, or to a frame with columns of any type."""
        encoder, features, y, seed = self._encode(X, y)
        check_classification_targets(y)
        coding = Coding(y.tolist())
        model = OneClass()
        if coding.n_seen > 1:
            model = self._fit_codes(features, coding.y, seed)
        self.set_fitted(encoder, coding, model).classes_ = coding.classes.astype(y.dtype)
        return self

    def set_fitted(self, encoder: Encoder, coding: Coding, model: Any) -> Self:
        """Take up a `model` that is already fitted to encoded rows and coded labels."""
        self._encoder, self._coding, self._model = encoder, coding, model
        self.classes_, self.n_features_in_ = coding.classes, encoder.n_columns
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`. Columns are matched by name."""
        probabilities = self._apply(X, lambda rows: self._model.predict_proba(rows))
        return self._coding.spread(probabilities)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the log probabilities, or with two classes the log odds of the second."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class VersionSpaceClassifier(_TableClassifier):
    """The model behind `ActiveLearner`: a committee of kernel version spaces, and a forest.

    It has nothing to tune and needs no preprocessing: frames may hold numbers, categories,
    dates, text, vectors and missing cells.

    Parameters
    ----------
    random_state
        Seeds the trees, and the samples taken from a large table.

    Attributes
    ----------
    classes_
        The labels, in the order of `predict_proba`'s columns.
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state


class EncodedClassifier(_TableClassifier):
    """Another classifier behind actboost's encoding, as `ActiveLearner.to_estimator` gives it."""

    def __init__(self, estimator: Any, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _fit_codes(self, X: Features, y: np.ndarray, seed: int) -> Any:
        return SklearnAdapter(self.estimator, X, y, seed)


def fitted_classifier(fit: ClassFit) -> Any:
    """Return a learner's fit as a classifier that holds no reference to the pool."""
    estimator, seed = fit.context.estimator, fit.context.seed
    classifier = (
        VersionSpaceClassifier(seed) if estimator is None else EncodedClassifier(estimator, seed)
    )
    return classifier.set_fitted(fit.context.pool.encoder, *fit.standalone())


class VersionSpaceRegressor(RegressorMixin, TableEstimator):
    """The model behind `ActiveLearner(task="number")`: a Gaussian process and a forest.

    It has nothing to tune and needs no preprocessing: frames may hold numbers, categories,
    dates, text, vectors and missing cells.

    Parameters
    ----------
    random_state
        Seeds the trees, and the samples taken from a large table.

    Examples
    --------
    >>> X = np.linspace(0, 1, 21)[:, None]
    >>> model = VersionSpaceRegressor().fit(X, 10 * X[:, 0])
    >>> model.predict([[0.5]]).round().tolist()
    [5.0]
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an array of numbers, or to a frame with columns of any type."""
        encoder, features, y, seed = self._encode(X, y, y_numeric=True)
        kind = NumberModel if np.ptp(y := y.astype(float)) else Constant
        return self.set_fitted(encoder, kind(Training(features, y, seed)))

    def set_fitted(self, encoder: Encoder, model: Any) -> Self:
        """Take up a `model` that is already fitted to encoded rows."""
        self._encoder, self._model, self.n_features_in_ = encoder, model, encoder.n_columns
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's number. Columns are matched by name."""
        return self.scores(X)[:, 0].copy()

    def scores(self, X: Any) -> np.ndarray:
        """Return each row's number, then the ends of its 90% interval."""
        return self._apply(X, lambda rows: self._model.scores(rows))

    def predict_interval(self, X: Any, level: float = LEVEL) -> np.ndarray:
        """Return a low and a high end for each row, which hold a share `level` of the answers."""
        check_level(level)
        return self._apply(X, lambda rows: self._model.scores(rows, level)[:, 1:])


class VersionSpaceTagger(TableEstimator):
    """The model behind `ActiveLearner(task="tags")`, as `to_estimator` gives it.

    A label is a list of tags, which scikit-learn's scorers take through `MultiLabelBinarizer`.
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Sequence[Sequence[Any]]) -> Self:
        """Fit to rows of any type, with a list of tags for each."""
        encoder, features, _, seed = self._encode(X, np.zeros(len(y)))
        coding, sample = TagCoding(list(y)), features[sample_rows(len(features), seed)]
        return self.set_fitted(encoder, Tagger(coding, Training(features, coding.y, seed), sample))

    def set_fitted(self, encoder: Encoder, tagger: Tagger) -> Self:
        """Take up a `tagger` that is already fitted to encoded rows."""
        self._encoder, self._tagger = encoder, tagger
        self.classes_, self.n_features_in_ = tagger.coding.classes, encoder.n_columns
        return self

    def scores(self, X: Any) -> np.ndarray:
        """Return `predict_proba`, with the cut above which a tag is predicted as a last column."""
        return self._apply(X, lambda rows: self._tagger.scores(rows))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`."""
        return self.scores(X)[:, :-1]

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's list of tags."""
        scores = self.scores(X)
        return self._tagger.coding.decode(scores)
