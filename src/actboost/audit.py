"""An audit of any model's predictions, with no learner and no project."""

import hashlib
import warnings
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from actboost.errors import ActboostError, ActboostWarning
from actboost.goals.accuracy import Accuracy, Baseline
from actboost.goals.checks import is_missing
from actboost.tasks import get_task
from actboost.tasks.base import Task, plain_values

__all__ = ["Audit", "Baseline"]


class Audit(Accuracy):
    """Prove how accurate a set of predictions is, from the labels of a few random rows.

    Look at `interval` and `verdict` as often as you like, and stop when you like. Whatever you do,
    the chance that the interval's low end is ever too high is at most ``1 - confidence``, and so
    is the chance that its high end is ever too low. One audit spends all of that: if you run
    several and report the best, give each a share.

    Parameters
    ----------
    predictions : sequence of hashable, shape (n_rows,)
        The predicted labels, which are copied. Leave out rows whose label is already known.
    target : float
        The accuracy to prove, above 0 and at most 1.
    confidence : float
        The confidence in each end of the interval, and so in each verdict.
    random_state : int, numpy.random.Generator or None
        Seeds the order in which rows are drawn.
    probabilities : array of shape (n_rows,) or (n_rows, n_classes), optional
        The model's probability that each prediction is right, or its `predict_proba`. Informative
        ones shorten the audit. Wrong ones can lengthen it, but cannot make it wrong.
    task : "class", "number" or "tags"
        What a label is. A row of tags is right if all its tags are.
    tolerance : float or str, optional
        For a number, how close a prediction must be to count as right, as in 5 or "10%".

    Examples
    --------
    >>> truth = np.arange(5000) % 2
    >>> predictions = np.where(np.arange(5000) < 100, 1 - truth, truth)  # 98% right
    >>> audit = Audit(predictions, target=0.9)
    >>> while audit.verdict == "open":
    ...     rows = audit.query(1)
    ...     audit.teach(rows, truth[rows])
    >>> audit.verdict
    'met'
    """

    def __init__(
        self,
        predictions: Iterable[Hashable],
        target: float = 0.9,
        confidence: float = 0.95,
        random_state: int | np.random.Generator | None = 0,
        *,
        probabilities: Any = None,
        task: Any = "class",
        tolerance: Any = None,
    ) -> None:
        # A tolerance alone declares a number.
        task = get_task("number" if task == "class" and tolerance is not None else task)
        predicted = _as_labels(predictions, "predictions", task)
        if not len(predicted):
            raise ActboostError("There are no predictions to audit.")
        answers = _Answers(predicted, task)
        super().__init__(answers, target, confidence, _seed(random_state), tolerance=tolerance)
        # The plain seed may well have chosen the training rows, so the order has its own stream.
        entropy = np.random.default_rng(self.seed).integers(2**32, size=4).tolist()
        self._order = np.random.default_rng(entropy).permutation(len(predicted))
        self._predicted = predicted[self._order]
        if probabilities is not None:
            self._p_wrong = _error_probabilities(probabilities, len(predicted))[self._order]

    @classmethod
    def in_order(
        cls,
        predictions: np.ndarray,
        doubts: np.ndarray,
        target: float,
        confidence: float,
        task: Any = "class",
    ) -> "Audit":
        """Resume an audit whose random order is stored elsewhere. Every row may be taught.

        The interval holds only if `predictions` was shuffled uniformly at random.

        Parameters
        ----------
        predictions : array of shape (n_rows,)
            The predicted labels, in the order in which their rows are drawn.
        doubts : array of shape (n_rows,)
            The model's probability that each prediction is wrong, in the same order.
        target, confidence : float
            As for `Audit`.
        task : str or Task
            A task that has its tolerance.

        Examples
        --------
        >>> Audit.in_order(np.array([1, 0, 1]), np.full(3, 0.1), 0.9, 0.95).query(2).tolist()
        [0, 1]
        """
        audit = cls(predictions, target, confidence, task=task)
        audit._order, audit._predicted = np.arange(len(doubts)), audit.learner.predictions
        audit._p_wrong, audit.n_drawn = np.asarray(doubts), len(doubts)
        return audit

    def query(self, n: int = 1, *, exclude: Any = (), pending: Any = ()) -> np.ndarray:
        """Return the positions of the next `n` rows to label; fewer when the rows run out.

        A row is returned again until it is taught or skipped. You may go on after the verdict, to
        narrow the interval.

        Parameters
        ----------
        n : int
            The most rows to return.
        exclude, pending : sequence of int
            Rows not to return this time.

        Examples
        --------
        >>> len(Audit(["a", "b", "a"]).query(5))
        3
        """
        return self.draw(n, exclude=np.append(self._positions(exclude), self._positions(pending)))

    def teach(self, rows: Any, labels: Any) -> None:
        """Record the true labels of rows from `query`, in any order.

        Teaching a row again corrects it. A label of None or NaN skips its row. Answers count in
        the order drawn, and a row that is passed over counts as skipped until it is taught.

        Parameters
        ----------
        rows : int or sequence of int
            Positions that `query` returned.
        labels : hashable or sequence of hashable
            The true label of each.

        Examples
        --------
        >>> audit = Audit(["a", "a"])
        >>> audit.teach(audit.query(2), ["a", "b"])
        >>> audit.interval
        (0.5, 0.5)
        """
        positions = self._require_drawn(rows)
        given = _as_labels([labels] if np.ndim(rows) == 0 else labels, "labels", self.task, True)
        if len(given) != len(positions):
            raise ActboostError(
                f"Got {len(positions)} rows but {len(given)} labels; give one for each."
            )
        answers = dict(zip(positions.tolist(), given, strict=True))
        self.skip([row for row, label in answers.items() if label is None])
        if answers := {row: label for row, label in answers.items() if label is not None}:
            _warn_of_mixed_types(self.learner.predictions[list(answers)], answers.values())
            super().teach(list(answers), list(answers.values()))

    def skip(self, rows: Any) -> None:
        """Pass over rows that cannot be labelled. They may still be taught later.

        A skipped row counts as wrong for the interval's low end and as right for its high end.

        Parameters
        ----------
        rows : int or sequence of int
            Positions that `query` returned.

        Examples
        --------
        >>> audit = Audit(["a", "a"])
        >>> audit.skip(audit.query(2))
        >>> audit.interval
        (0.0, 1.0)
        """
        self.forget(rows)
        super().skip(rows)

    def forget(self, rows: Any) -> None:
        """Take back answers or skips, so that `query` returns those rows again.

        Parameters
        ----------
        rows : int or sequence of int
            Positions that `query` returned.

        Examples
        --------
        >>> audit = Audit(["a"])
        >>> audit.teach(audit.query(), ["b"])
        >>> audit.forget(0)
        >>> audit.query().tolist()
        [0]
        """
        super().forget(self._require_drawn(rows))

    def rename(self, names: Mapping[Any, Any]) -> None:
        """Rename or merge classes in the predictions and the answers. Errors found stay counted.

        Parameters
        ----------
        names
            Maps each old name to its new one.
        """
        super().rename(names)
        answers = self.learner.labels_
        self.learner.teach(list(answers), [self.task.renamed(y, names) for y in answers.values()])
        self.learner.predictions[self._order] = self._predicted

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up the `state` of an audit of the same predictions, with the same seed."""
        if not np.array_equal(state["order"], self._order):
            raise ActboostError("This state is of another audit. Give the same `random_state=`.")
        super(Accuracy, self).restore(state)
        self.n_drawn = state["n_drawn"]

    def _require_drawn(self, rows: Any) -> np.ndarray:
        positions = self._positions(rows)
        if undrawn := {*positions.tolist()} - {*self.drawn.tolist()} if len(positions) else ():
            raise ActboostError(
                f"Row {min(undrawn)} has not been drawn. An audit takes only the rows that its "
                "query() returned: chosen rows would prove nothing."
            )
        return positions

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"<Audit of {len(self._order)} predictions: {self.tally()[0]} answers, "
            f"accuracy {low:.3f} to {high:.3f}, target {self.target:g} {self.verdict}>"
        )


class _Answers:
    """Holds an audit's answers, in place of a learner."""

    def __init__(self, predictions: np.ndarray, task: Task) -> None:
        self.predictions, self.task = predictions, task
        self.guesses_: dict[str, np.ndarray] = {}
        self._labels: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.predictions)

    @property
    def labels_(self) -> dict[int, Any]:
        return dict(self._labels)

    def teach(self, rows: list[int], labels: list[Any]) -> None:
        self._labels.update(zip(rows, labels, strict=True))

    def forget(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            self._labels.pop(row, None)

    def table_hash(self) -> str:
        return hashlib.sha256(repr(self.predictions.tolist()).encode()).hexdigest()


def _as_labels(values: Any, name: str, task: Task, gaps: bool = False) -> np.ndarray:
    """Return a label for each row as a new array of objects. With `gaps`, some may be None."""
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise ActboostError(f"The {name} must be a sequence, not {type(values).__name__}.")
    if len(shape := getattr(values, "shape", (1,))) != 1 and task.single_class:
        raise ActboostError(f"The {name} must be one label for each row, not shape {shape}.")
    given = values.tolist() if isinstance(values, np.ndarray) else plain_values(values)
    try:
        distinct = set(given) if task.single_class else given
    except TypeError as error:
        raise ActboostError(f"The {name} must be one label for each row: {error}.") from error
    if (missing := any(map(_is_gap, distinct))) and not gaps:
        raise ActboostError(f"Some {name} are missing. Leave those rows out, or fill them in.")
    if missing or not task.single_class:
        given = [None if _is_gap(label) else task.check(label) for label in given]
    return np.fromiter(given, object, len(given))


def _is_gap(label: Any) -> bool:
    return isinstance(label, Hashable) and is_missing(label)


def _warn_of_mixed_types(predictions: Iterable[Any], labels: Iterable[Any]) -> None:
    for predicted, label in zip(predictions, labels, strict=True):
        if label != predicted and str(label) == str(predicted):
            warnings.warn(
                f"The label {label!r} and the prediction {predicted!r} differ in type, so the "
                "prediction counts as wrong. Give both the same type.",
                ActboostWarning,
                stacklevel=3,
            )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, int) and random_state >= 0:
        return random_state
    try:
        return int(np.random.default_rng(random_state).integers(2**32))
    except (TypeError, ValueError) as error:
        raise ActboostError(
            f"random_state must be a whole number from 0, a NumPy generator or None, not "
            f"{random_state!r}."
        ) from error


def _error_probabilities(probabilities: Any, size: int) -> np.ndarray:
    """Return the model's probability that each of `size` predictions is wrong."""
    try:
        sure = np.asarray(probabilities, float)
    except (TypeError, ValueError) as error:
        raise ActboostError(f"The probabilities must be numbers: {error}.") from error
    if sure.ndim not in (1, 2) or len(sure) != size or not sure.size:
        raise ActboostError(
            f"The probabilities have shape {sure.shape}; give a number or a row of numbers for "
            f"each of the {size} predictions."
        )
    if not ((sure >= 0) & (sure <= 1 + 1e-6)).all():
        raise ActboostError("The probabilities must all be between 0 and 1.")
    return 1 - (sure.max(axis=1) if sure.ndim == 2 else sure)
