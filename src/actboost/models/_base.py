"""What the classifiers share: input checks, and one class against the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from actboost.errors import ActboostError

_MOST_CELLS = 2**27  # of a sparse matrix, made dense: 1 GB
_BLOCK_CELLS = 2**24


class ScoringClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier made of two-class problems, each of which gives every row a score.

    Two classes make one problem, in which `classes_[1]` is +1. Any other number of classes makes
    one problem a class, against the rest.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _scores(self, X: np.ndarray) -> np.ndarray:
        """Score checked rows: shape (rows, problems)."""

    def _start_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_`; return the checked rows and each one's position in `classes_`."""
        rows, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return _dense(rows), codes

    def _signs(self, codes: np.ndarray) -> np.ndarray:
        """The ±1 labels of each problem: shape (problems, rows)."""
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        return np.array([np.where(codes == k, 1.0, -1.0) for k in positives])

    def _blocks(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Check new rows, and give them as dense blocks of bounded size."""
        check_is_fitted(self)
        rows = validate_data(self, X, accept_sparse="csr", dtype=np.float64, order="C", reset=False)
        n, d = rows.shape
        return (_dense(rows[part]) for part in gen_batches(n, max(1, _BLOCK_CELLS // d)))

    def _per_problem(self, values: Sequence[Any]) -> Any:
        """The only problem's value for two classes, or else an array with one entry a class."""
        return values[0] if len(self.classes_) == 2 else np.array(values)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Score each row.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            For two classes, one score, positive for `classes_[1]`. Otherwise one a class.
        """
        scores = np.concatenate([self._scores(block) for block in self._blocks(X)])
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest score; the first of them on a tie."""
        best = score_per_class(self.decision_function(X)).argmax(axis=1)
        return self.classes_[best]


def _dense(X: Any) -> np.ndarray:
    if not issparse(X):
        return X
    n, d = X.shape
    if n * d > _MOST_CELLS:
        raise ActboostError(
            f"These models make sparse rows dense, and {n:,} × {d:,} would take "
            f"{8 * n * d / 1e9:.1f} GB. Use fewer columns, such as those of TruncatedSVD."
        )
    return X.toarray()


def score_per_class(scores: np.ndarray) -> np.ndarray:
    """Turn the output of any `decision_function` into one column a class."""
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
