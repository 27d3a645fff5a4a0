"""The engine as scikit-learn estimators, which encode raw frames themselves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from actboost.engine.chunks import predict_frame
from actboost.engine.classes import ClassFit, ClassModel, ClassScores, SklearnAdapter
from actboost.engine.coding import Coding, OneClass
from actboost.engine.ensemble import Training
from actboost.engine.members.kernels import Kernels
from actboost.engine.numbers import LEVEL, Constant, NumberKernels, NumberModel, check_level
from actboost.engine.numerics import as_seed
from actboost.engine.tags import TagCoding, TagKernels, TagModel
from actboost.features.arrays import Features
from actboost.features.encoder import Encoder
from actboost.features.pool import sample_rows
from actboost.io.frames import has_names, to_polars


class GuessedRows(NamedTuple):
    """A frame with the guesses about its rows, as `ActiveLearner.predict` takes them."""

    frame: Any
    guesses: Any
    confidence: Any


def _from_records(X: Any) -> Any:
    """Return a list of dicts as a frame, and any other table as it is."""
    if isinstance(X, GuessedRows):
        return X.frame
    return to_polars(X) if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping) else X


def _sample(training: Training) -> Features:
    return training.X[sample_rows(len(training.X), training.seed)]


class _TableEstimator(BaseEstimator):
    """An estimator for arrays of numbers, frames with columns of any type, and lists of dicts."""

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def set_fitted(self, encoder: Encoder, model: Any) -> Self:
        """Take up a `model` of encoded rows, as `Fit.standalone` gives it."""
        self._encoder, self._model, self.n_features_in_ = encoder, model, encoder.n_columns
        if hasattr(model, "coding"):
            self.classes_ = model.coding.classes
        return self

    def scores(self, X: Any) -> np.ndarray:
        """Return what `ActiveLearner.scores` does. Columns are matched by name."""
        if isinstance(X, GuessedRows) and hasattr(self._model, "scores_with_guesses"):
            frame = self._encoder.align(X.frame)
            return self._model.scores_with_guesses(self._encoder, frame, X.guesses, X.confidence)
        return self._apply(X, lambda rows: self._model.scores(rows))

    def _encode(self, X: Any, y: Any, **checks: Any) -> tuple[Encoder, Features, np.ndarray, int]:
        """Validate the training data. Return an encoder, the encoded rows, `y` and the seed."""
        if has_names(X := _from_records(X)):
            y = validate_data(self, y=y, **checks)
            validate_data(self, X, skip_check_array=True)
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, ensure_all_finite="allow-nan", **checks)
        frame, seed = to_polars(X), as_seed(self.random_state)
        encoder = Encoder(frame, seed=seed, named=has_names(X))
        return encoder, encoder.transform(frame), y, seed

    def _apply(self, X: Any, predict: Callable[[Features], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        if not has_names(X := _from_records(X)) and not hasattr(self, "feature_names_in_"):
            X = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        return predict_frame(predict, self._encoder, self._encoder.align(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class VersionSpaceClassifier(ClassifierMixin, _TableEstimator):
    """The model behind `ActiveLearner`: Gaussian process classifiers and a forest.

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

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an array of numbers, or to a frame with columns of any type."""
        encoder, features, y, seed = self._encode(X, y)
        check_classification_targets(y)
        coding = Coding(y.tolist())
        model = self._fit(Training(features, coding.y, seed)) if coding.n_seen > 1 else OneClass()
        self.set_fitted(encoder, ClassScores(coding, model))
        self.classes_ = coding.classes.astype(y.dtype)
        return self

    def _fit(self, training: Training) -> Any:
        return ClassModel(training, Kernels(training), _sample(training))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`. Columns are matched by name."""
        return self.scores(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the log probabilities, or with two classes the log odds of the second."""
        logs = np.log(np.maximum(self.scores(X), np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest class."""
        best = self.scores(X).argmax(axis=1)
        return self.classes_[best]


class EncodedClassifier(VersionSpaceClassifier):
    """Another classifier behind actboost's encoding, as `ActiveLearner.to_estimator` gives it."""

    def __init__(self, estimator: Any, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _fit(self, training: Training) -> Any:
        return SklearnAdapter(self.estimator, training)


def fitted_classifier(fit: ClassFit) -> Any:
    """Return a learner's fit as a classifier that holds no reference to the pool."""
    estimator, seed = fit.context.estimator, fit.context.seed
    classifier = (
        VersionSpaceClassifier(seed) if estimator is None else EncodedClassifier(estimator, seed)
    )
    return classifier.set_fitted(fit.context.pool.encoder, fit.standalone())


class VersionSpaceRegressor(RegressorMixin, _TableEstimator):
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

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an array of numbers, or to a frame with columns of any type."""
        encoder, features, y, seed = self._encode(X, y, y_numeric=True)
        training = Training(features, y.astype(float), seed)
        if not np.ptp(training.y):
            return self.set_fitted(encoder, Constant(training.y[0], len(y)))
        return self.set_fitted(encoder, NumberModel(training, NumberKernels(training)))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's number. Columns are matched by name."""
        return self.scores(X)[:, 0].copy()

    def predict_interval(self, X: Any, level: float = LEVEL) -> np.ndarray:
        """Return a low and a high end for each row, which hold a share `level` of the answers."""
        check_level(level)
        return self._apply(X, lambda rows: self._model.scores(rows, level)[:, 1:])


class VersionSpaceTagger(_TableEstimator):
    """The model behind `ActiveLearner(task="tags")`, as `to_estimator` gives it.

    A label is a list of tags, which scikit-learn's scorers take through `MultiLabelBinarizer`.
    """

    def fit(self, X: Any, y: Sequence[Sequence[Any]]) -> Self:
        """Fit to rows of any type, with a list of tags for each."""
        encoder, features, _, seed = self._encode(X, np.zeros(len(y)))
        coding = TagCoding(list(y))
        training = Training(features, coding.y, seed)
        kernels = None if np.all(coding.y == 1) else TagKernels(training)
        return self.set_fitted(encoder, TagModel(coding, training, kernels, _sample(training)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`."""
        return self.scores(X)[:, :-1]

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's list of tags."""
        scores = self.scores(X)
        return self._model.coding.decode(scores)
