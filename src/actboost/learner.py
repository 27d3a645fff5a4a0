"""The query loop that every front end shares."""

import copy
import html
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from actboost import strategies
from actboost.engine.cache import FitCache
from actboost.engine.chunks import Progress
from actboost.engine.explain.explainer import Explainer
from actboost.engine.explain.records import Explanation
from actboost.engine.fit import Fit, FitContext
from actboost.engine.guesses.fit import GuessedFit
from actboost.engine.guesses.sources import Guesses
from actboost.engine.numerics import as_seed, without_repeats
from actboost.errors import ActboostError, ActboostWarning
from actboost.features.pool import Pool
from actboost.io.frames import has_names
from actboost.tasks import get_task
from actboost.tasks.base import in_order

_MOST_NAMED = 10  # columns that a warning lists


class ActiveLearner:
    """Picks the rows of a table that are worth labelling, and predicts the rest.

    Predictions depend only on the table, the seed and the current labels in the order taught.

    Parameters
    ----------
    X
        The pool: an array, or a pandas or polars frame. Cells may be numbers, categories,
        booleans, dates, free text or lists of numbers, and may be missing.
    strategy
        "auto", "margin" or "random", which predict with the engine; "actboost",
        "actboost-sparse" or "qbb", which predict with AdaBoost; or an object that meets
        `actboost.strategies.Strategy`.
    classes
        The classes known beforehand, in the order wanted. Others may appear later.
    random_state
        An integer seed, a NumPy generator to draw one from, or None for a fresh one.
    model
        A scikit-learn classifier that predicts in the engine's place, and whose margin
        "margin" then uses.
    column_types
        "number", "category", "text", "date" or "ignore", for columns whose type should not be
        inferred.
    task
        What a label is: one "class", a "number", or a list of "tags".
    guesses
        A guessed class or list of tags for each row, missing where there is none, from a language
        model, an older model or rules. For several sources, a dict or a frame of such columns. A
        guess is evidence, never a label: the answers decide how far to trust it. Text that names
        none of `classes`, or without them does not look like a class, counts as no guess.
    guess_confidence
        How sure each guess is: a probability, a percentage, a log-probability or a word such as
        "high". It has the form of `guesses`, and may leave out rows and sources.

    Examples
    --------
    >>> learner = ActiveLearner([[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]])
    >>> learner.teach([0, 5], ["low", "high"])
    >>> learner.predict([[0.05], [0.95]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        X: Any,
        strategy: Any = "auto",
        classes: Iterable[Hashable] | None = None,
        random_state: Any = 0,
        *,
        model: Any = None,
        column_types: Mapping[str, str] | None = None,
        task: Any = "class",
        guesses: Any = None,
        guess_confidence: Any = None,
    ) -> None:
        self.strategy, self.task = strategy, get_task(task, classes)
        self._strategy = strategies.resolve(strategy)
        self._strategy.check_task(self.task)
        if model is None:
            model = self._strategy.default_model()
        else:
            self.task.check_estimator(model)
        seed = as_seed(random_state)
        self._pool = Pool(X, column_types, seed)
        self._column_names = self._pool.encoder.all_columns if has_names(X) else None
        self._context = FitContext(self._pool, seed, model, FitCache())
        self._labels: dict[int, Any] = {}
        self.set_guesses(guesses, guess_confidence)
        if self.left_out_:
            warnings.warn(f"Left out {self._left_out()}.", ActboostWarning, stacklevel=2)

    def __len__(self) -> int:
        """Return the number of rows in the pool."""
        return len(self._pool)

    @property
    def seed(self) -> int:
        """The integer seed that `random_state` stands for."""
        return self._context.seed

    @property
    def fit_(self) -> Fit:
        """The model of the current labels, for goals and strategies. Each change replaces it."""
        return self._fit

    @property
    def labels_(self) -> dict[int, Any]:
        """The label of each labelled row, in the order taught."""
        return dict(self._labels)

    @property
    def classes_(self) -> np.ndarray:
        """The declared classes, then the others in sorted order: `predict_proba`'s columns."""
        return self._fit.classes.copy()

    @property
    def left_out_(self) -> dict[str, str]:
        """The columns that cannot help, each with the reason."""
        return dict(self._pool.encoder.left_out)

    @property
    def guesses_(self) -> dict[str, np.ndarray]:
        """For each source of guesses, an object array of every row's guessed label, or None."""
        guesses = self._context.guesses
        return {} if guesses is None else guesses.labels(self.classes_.tolist())

    @property
    def trusted_sources_(self) -> list[str]:
        """The sources of guesses that have a say. The labels show the others to be of no help."""
        return self._fit.trusted if isinstance(self._fit, GuessedFit) else []

    def teach(self, rows: Any, labels: Any) -> None:
        """Record a label for each row. Teaching a row again corrects it, and keeps its turn.

        Parameters
        ----------
        rows
            Positions in the pool, or one position.
        labels
            A label for each, or one label.
        """
        positions = self._positions(rows).tolist()
        given = self.task.check_all([labels] if np.ndim(rows) == 0 else in_order(labels, positions))
        if len(positions) != len(given):
            raise ActboostError(
                f"Got {len(positions)} rows and {len(given)} labels. Give one label for each row."
            )
        self._labels.update(zip(positions, given, strict=True))
        self._refit()

    def set_guesses(self, guesses: Any, guess_confidence: Any = None) -> None:
        """Replace all the guesses, and keep the labels.

        Parameters
        ----------
        guesses, guess_confidence
            As for `ActiveLearner`. None removes the guesses.

        Examples
        --------
        >>> learner = ActiveLearner([[0.0], [0.1], [0.9], [1.0]])
        >>> learner.set_guesses({"rule": ["low", "low", "high", "high"]})
        >>> learner.predict().tolist()
        ['low', 'low', 'high', 'high']
        """
        if guesses is None and guess_confidence is not None:
            raise ActboostError("`guess_confidence=` needs the `guesses=` that it is about.")
        if guesses is not None:
            guesses = Guesses(guesses, guess_confidence, self.task, self._pool, self.seed)
            for note in (note for source in guesses.sources for note in source.notes):
                warnings.warn(note, ActboostWarning, stacklevel=2)
        self._context = replace(self._context, guesses=guesses)
        self._refit()

    def forget(self, rows: Any) -> None:
        """Remove these rows' labels, as if they had never been given."""
        for row in self._positions(rows).tolist():
            self._labels.pop(row, None)
        self._refit()

    def query(
        self, n: int = 1, *, exclude: Any = (), pending: Any = (), progress: Progress | None = None
    ) -> np.ndarray:
        """Return the positions of the `n` rows most worth labelling, or of all that are left.

        Each is chosen as if the earlier ones had been answered. Copies of labelled rows come
        only when no other row is left. Asking changes nothing, so asking twice gives the same.

        Parameters
        ----------
        n
            How many rows to ask for.
        exclude
            Rows not to ask, such as skipped ones.
        pending
            Rows already handed out. They are not asked, and count as if answered.
        progress
            Called with the number of rows chosen so far and the number wanted.
        """
        if not isinstance(n, Integral) or n < 0:
            raise ActboostError(f"Cannot ask for {n!r} rows. Give a whole number, such as 10.")
        fit, waiting = self._fit, without_repeats(self._positions(pending))
        waiting = waiting[~np.isin(waiting, fit.rows)]
        return self._strategy.query(fit, int(n), self._positions(exclude), waiting, progress)

    def predict_proba(
        self, X: Any = None, *, rows: Any = None, progress: Progress | None = None, **guessed: Any
    ) -> np.ndarray:
        """Return a column of probabilities for each of `classes_`.

        Parameters
        ----------
        X
            New rows. A frame's columns are matched by name. By default, the pool, where a
            labelled row gets the model's opinion like any other.
        rows
            Only these positions of the pool.
        progress
            Called with the number of rows done and their total.
        guessed
            `guesses` and `guess_confidence` about the new rows, from the learner's own sources.
        """
        return self.task.probabilities(self.scores(X, rows=rows, progress=progress, **guessed))

    def scores(
        self,
        X: Any = None,
        *,
        rows: Any = None,
        progress: Progress | None = None,
        guesses: Any = None,
        guess_confidence: Any = None,
    ) -> np.ndarray:
        """Return the model's output for any task, as the methods of `task` take it.

        The parameters are those of `predict_proba`.
        """
        if guesses is not None:
            if X is None or not isinstance(self._fit, GuessedFit):
                raise ActboostError(
                    "`guesses=` here is about new rows, for a learner that has guesses about its "
                    "pool. Give it those with `set_guesses()`."
                )
            return self._fit.standalone().scores_with_guesses(
                self._pool.encoder, self._frame(X, rows), guesses, guess_confidence, progress
            )
        if rows is not None:
            rows = self._positions(rows)
        positions = np.arange(len(self)) if X is None and rows is None else rows
        return self._fit.predict_table(self._frame(X, rows), progress, positions)

    def predict_interval(
        self, X: Any = None, level: float = 0.9, *, rows: Any = None
    ) -> np.ndarray:
        """Return the low and high end of an interval for each row's number, shape (rows, 2).

        Parameters
        ----------
        X, rows
            New rows, or positions in the pool. By default, the whole pool.
        level
            The share of answers that should lie inside. This is the model's opinion, not a proof.

        Examples
        --------
        >>> learner = ActiveLearner([[x] for x in range(20)], task="number")
        >>> learner.teach([0, 4, 8, 12, 16, 19], [1.0, 9.5, 16.5, 25.0, 33.5, 38.5])
        >>> low, high = learner.predict_interval([[10]])[0]
        >>> bool(low < 21 < high)
        True
        """
        return self._fit.interval(self._frame(X, rows), level)

    def predict(self, X: Any = None, *, rows: Any = None, **guessed: Any) -> np.ndarray:
        """Return the predicted label of each row. The parameters are those of `predict_proba`."""
        return self._fit.decode(self.scores(X, rows=rows, **guessed))

    def encode(self, X: Any = None, *, rows: Any = None) -> np.ndarray:
        """Return `X`, the pool, or some `rows` of it, as the finite numbers that `model` sees."""
        return self._pool.encoder.transform(self._frame(X, rows)).values

    def column(self, name: str) -> np.ndarray:
        """Return a column of the table as it was given, whether or not the model uses it."""
        return self._pool.column(name)

    def table_hash(self) -> str:
        """Return the SHA-256 of the table, by which a report identifies it."""
        return self._pool.table_hash

    def label_beliefs(self) -> np.ndarray:
        """Return each labelled row's class probabilities by the other labels, in `labels_` order.

        They point to labels worth a second look. They are no measure of accuracy: queried rows
        are the hard ones. For a number, each row has its prediction and the ends of its interval.
        """
        return self._fit.held_out()[:, : len(self.classes_) or None]

    def column_importances(self) -> dict[str, float]:
        """Return each column's share of the engine's attention, largest first."""
        layout, fit = self._pool.encoder.layout, self._fit
        weights = fit.importances() if fit.ready else layout.weights
        shares = dict.fromkeys(layout.sources, 0.0)
        for name, weight in zip(layout.sources, weights, strict=True):
            shares[name] += float(weight / weights.sum())
        return dict(sorted(shares.items(), key=lambda item: -item[1]))

    def explain(self, rows: Any, n: int = 5) -> list[Explanation]:
        """Return why each of these rows gets its prediction. Print an explanation to read it.

        Each has the `prediction`; its `neighbours`, the labelled rows that weigh most; and its
        `changes`, the cells or words that would change it. It tells of the model, not of causes.

        Parameters
        ----------
        rows
            Positions in the pool, or one position.
        n
            The most neighbours, and the most changes, for each row.

        Examples
        --------
        >>> learner = ActiveLearner([[x, x * 7 % 10] for x in range(20)])
        >>> learner.teach([0, 3, 6, 13, 16, 19], ["low"] * 3 + ["high"] * 3)
        >>> (why,) = learner.explain([17])
        >>> why.prediction, why.changes[0].value, why.changes[0].prediction
        ('high', 17, 'low')
        """
        explainer = Explainer(self._fit, self._labels)
        return [explainer.explain(row, n) for row in self._positions(rows).tolist()]

    def to_estimator(self) -> Any:
        """Return the model as a fitted scikit-learn estimator that takes raw frames or dicts."""
        estimator = self.task.to_estimator(self._fit)
        if self._column_names is not None:
            estimator.feature_names_in_ = np.array(self._column_names, dtype=object)
        return estimator

    def copy(self) -> "ActiveLearner":
        """Return a learner with the same labels, to be taught apart. The pool is shared."""
        twin = copy.copy(self)
        context = replace(self._context, cache=copy.copy(self._context.cache))
        vars(twin).update(_labels=dict(self._labels), _context=context)
        return twin

    def dump_fit(self) -> bytes:
        """Return the costly part of the latest fit, for `load_fit` in another process."""
        return self._context.cache.dump()

    def load_fit(self, data: bytes) -> None:
        """Reuse what `dump_fit` gave, where it matches the labels. It changes no result.

        Raises ValueError if `data` is damaged, or another version of actboost made it.
        """
        self._context.cache.load(data)

    def _refit(self) -> None:
        self._fit = self.task.fit(self._context, self._labels)

    def _frame(self, X: Any, rows: Any) -> Any:
        if X is not None and rows is not None:
            raise ActboostError("Give either new rows as X, or positions in the pool as rows.")
        if X is not None:
            return self._pool.encoder.align(X)
        return self._pool.frame if rows is None else self._pool.frame[self._positions(rows)]

    def _positions(self, rows: Any) -> np.ndarray:
        listed = rows if np.isscalar(rows) or hasattr(rows, "__array__") else list(rows)
        positions = np.atleast_1d(listed)
        if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
            raise ActboostError(
                "Rows are whole numbers: positions in the pool, as query gives them. "
                "For a mask, pass np.flatnonzero(mask)."
            )
        positions = positions.astype(np.int64)
        if len(outside := positions[(positions < 0) | (positions >= len(self._pool))]):
            raise ActboostError(
                f"There is no row {outside[0]}. Positions run from 0 to {len(self._pool) - 1}."
            )
        return positions

    def _left_out(self) -> str:
        named = [f"{name!r} ({reason})" for name, reason in self.left_out_.items()]
        more = len(named) - _MOST_NAMED
        return ", ".join(named[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")

    def __repr__(self) -> str:
        task = "" if self.task.single_class else f"task={self.task.name!r}, "
        return (
            f"ActiveLearner({len(self._labels):,} of {len(self._pool):,} rows labelled, "
            f"{task}classes={self.classes_.tolist()}, strategy={self.strategy!r})"
        )

    def _repr_html_(self) -> str:
        labels = list(self._labels.values())
        facts = [("Labelled", f"{len(labels):,} of {len(self._pool):,} rows")]
        facts += self.task.describe(labels).items()
        facts += [("Strategy", str(self.strategy)), ("Left out", self._left_out() or "no column")]
        cells = [f"<tr><th>{html.escape(k)}</th><td>{html.escape(v)}</td></tr>" for k, v in facts]
        return f"<table><caption>ActiveLearner</caption>{''.join(cells)}</table>"
