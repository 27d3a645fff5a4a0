"""The project's learner, kept warm and in step with the file."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import quote_some
from actboost.io.labels import find_class
from actboost.project.reading import Progress
from actboost.project.storage import cache
from actboost.tasks.base import Review

if TYPE_CHECKING:
    from actboost.learner import ActiveLearner
    from actboost.project.project import Project

# Each pending row is imagined as answered, at a cost; older ones are merely kept out of the way.
_IMAGINED_PENDING = 100
# Slips are checked by a model of at least this many labels, and this share of the present ones.
_LABELS_TO_CHECK, _FRESH_SHARE = 10, 0.9


class ProjectModel:
    """Everything that needs a fit. It has its own lock, so answers never wait for it."""

    def __init__(self, project: "Project") -> None:
        self._store, self._rows = project.store, project.rows
        self._ledger, self._sources = project.ledger, project.sources
        self._lock = threading.RLock()
        self._memo = cache.Memo(project.store)
        self._learner: ActiveLearner | None = None
        self._built_on = (0, 0, "")  # the number of rows, their generation, and the guesses

    @property
    def reason(self) -> str:
        """Why a proposed row is shown."""
        return "random" if self._store.setting("strategy") == "random" else "queried"

    @property
    def is_ready(self) -> bool:
        """Whether the labels, or else guesses among two classes, can give a model worth asking."""
        state = self._ledger.state()
        guessed = len(state.classes) > 1 and bool(self._sources.version())
        return guessed or self._ledger.task.is_ready(state.values.values())

    def require_evidence(self) -> None:
        """Raise unless there is something to predict from."""
        if not self._ledger.state().labels and not self._sources.version():
            raise ActboostError(
                "No row has a label yet, so there is nothing to predict from. Label some with "
                "`next()` and `teach()`, or on the page."
            )

    @contextmanager
    def learner(self, model: Any = None) -> Iterator["ActiveLearner"]:
        """Lend the learner, taught the labels now in the file.

        With `model`, a name or a scikit-learn classifier, it is a new one that predicts with that.
        """
        if model is not None:
            yield self._build(self._ledger.state().values, model)
            return
        with self._lock:
            # Labels first: rows are only added, so a pool read later holds them all.
            labels = self._ledger.state().values
            now = len(self._rows), self._rows.generation, self._sources.version()
            if self._learner is None or self._built_on != now:
                self._learner = None  # Free the old pool before the new one is built.
                self._learner = self._build(labels)
                self._built_on = len(self._learner), self._rows.generation, now[2]
                if fit := cache.load(self._store, "fit"):
                    with suppress(ValueError):
                        self._learner.load_fit(fit)
            _catch_up(self._learner, labels)
            yield self._learner

    def propose(
        self, n: int, *, pending: Iterable[int] = (), progress: Progress | None = None
    ) -> list[int]:
        """Return rows worth labelling that are neither skipped nor handed out. Records nothing."""
        state = self._ledger.state()
        with self.learner() as learner:
            taught = learner.labels_
            waiting = [r for r in dict.fromkeys([*state.pending, *pending]) if r not in taught]
            rows = learner.query(
                n,
                exclude=[*state.skipped, *waiting[:-_IMAGINED_PENDING]],
                pending=waiting[-_IMAGINED_PENDING:],
                progress=progress,
            )
        return [int(row) for row in rows]

    def propose_among(
        self, newcomers: pl.DataFrame, n: int, progress: Progress | None = None
    ) -> np.ndarray:
        """Return the positions of the `n` rows most worth labelling among rows not in the pool."""
        learner = self._build(self._ledger.state().values, None, newcomers)
        start = len(learner) - newcomers.height
        return learner.query(n, exclude=np.arange(start), progress=progress) - start

    def doubtful(self, tag: str | None = None) -> list[Review]:
        """Return the given labels, those that the other labels bear out least first.

        A label that someone has confirmed on a second look is left out, until a tag is added.
        So is a row that a proof has drawn, because taking the model's word for it would make the
        proof false. With `tag`, only what the labels say of that tag or class is judged.
        """
        state, task = self._ledger.state(), self._ledger.task
        only = None if tag is None else find_class(task.check_class(tag), state.classes)
        if tag is not None and only is None:
            raise ActboostError(f"No label has {tag!r}. Choose from {quote_some(state.classes)}.")
        with self.learner() as learner:
            labels = learner.labels_
            if not learner.fit_.ready:
                return []
            classes, scores = learner.classes_.tolist(), learner.fit_.held_out()
        settled = {row for row in state.confirmed if not task.unknown_in(labels.get(row))}
        settled |= self._ledger.drawn()
        doubts = task.review(labels, scores, classes, only)
        return sorted((d for d in doubts if d.row not in settled), key=lambda d: d.belief)

    def expected(self, rows: list[int]) -> np.ndarray | None:
        """Return the scores by which new answers to these rows are checked for slips, if any.

        A row's own label has no part in its scores. A fit that lacks the latest few answers will
        do, so that an answer seldom waits for a new one.
        """
        n_labels = len(self._ledger.state().labels)
        if not rows or not self._ledger.task.ordered or n_labels < _LABELS_TO_CHECK:
            return None
        # Whatever ails the model, the answer must be saved.
        with self._lock, suppress(Exception):
            learner, rows_now = self._learner, (len(self._rows), self._rows.generation)
            warm = learner is not None and self._built_on[:2] == rows_now
            if learner is None or not warm or len(learner.fit_.rows) < _FRESH_SHARE * n_labels:
                with self.learner() as learner:
                    pass
            if not learner.fit_.ready:
                return None
            scores = learner.scores(rows=rows)
            place = {row: i for i, row in enumerate(learner.labels_)}
            if taught := [i for i, row in enumerate(rows) if row in place]:
                scores[taught] = learner.fit_.held_out()[[place[rows[i]] for i in taught]]
            return scores
        return None

    def save_fit(self) -> None:
        """Keep the fit in the file for the next process."""
        with self._lock:
            if self._learner is None:
                return
            fit = self._learner.dump_fit()
        cache.keep(self._store, "fit", fit)
        self._memo.save()

    def _build(
        self, labels: dict[int, Any], model: Any = None, *newcomers: pl.DataFrame
    ) -> "ActiveLearner":
        from actboost.learner import ActiveLearner
        from actboost.models.named import named_model

        seed = self._store.setting("seed")
        features = pl.concat([self._rows.features(), *newcomers], how="vertical_relaxed")
        learner = ActiveLearner(
            features,
            strategy=self._store.setting("strategy"),
            random_state=seed,
            model=named_model(model, random_state=seed) if isinstance(model, str) else model,
            column_types=self._rows.reader.learner_types,
            **self._sources.learner_options(features.height) or {"task": self._ledger.task},
        )
        if not newcomers:
            learner.fit_.context.pool.encoder.use_memo(self._memo)
        _catch_up(learner, labels)
        return learner


def _catch_up(learner: "ActiveLearner", labels: dict[int, Any]) -> None:
    """Give the learner these labels in this order, keeping the prefix that it already has."""
    taught, wanted = list(learner.labels_.items()), list(labels.items())
    same, unknown = 0, learner.task.unknown_in
    for had, has in zip(taught, wanted, strict=False):
        if had != has or unknown(had[1]) != unknown(has[1]):
            break
        same += 1
    if taught[same:]:
        learner.forget([row for row, _ in taught[same:]])
    if wanted[same:]:
        learner.teach([row for row, _ in wanted[same:]], [label for _, label in wanted[same:]])
