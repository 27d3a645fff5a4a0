"""Ranking a whole pool by how likely each row is to be wanted."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from actboost.engine.cache import FitCache
from actboost.engine.ensemble import Ensemble, Member, Training, Votes
from actboost.engine.members.committee import Committee, Kernel, Plan, make_plan
from actboost.engine.members.forest import Forest
from actboost.engine.members.linear import Block, Linear, take
from actboost.engine.members.views import plain_view
from actboost.engine.numerics import fit_logistic
from actboost.features.arrays import Features
from actboost.features.copies import joined, reference_columns
from actboost.features.encoder import Encoder
from actboost.features.tokens import term_vectors

# The constants for text were chosen on half of the screenings of `benchmarks/find.py`.
_TITLE_SHARE = 0.2  # of the text's weight, which the title gets on top of its part in the whole
_VECTOR_WEIGHT = 0.3  # of embeddings, beside the text's 1
# Each class's mean weight for each answer. Most unwanted rows that were read are near misses, and
# pushing hard against those would push wanted rows down too.
_WANTED_WEIGHT, _UNWANTED_WEIGHT = 0.36, 0.024

# Kernels that are chosen on a few wanted rows overfit them, so a fixed, broad one votes too.
_PLAIN, _PLAIN_SHARE = Kernel(0, "stumps", reach=1.0, scale=8.0), 0.7
_FOREST_SHARE = 0.3
_KERNEL_ROWS, _N_KERNELS = 300, 2  # these bound the kernels' cost; the forest sees every answer
_REPLAN, _REFIT = 1.5, 1.05  # growth in the answers after which kernels are chosen, and fitted
_LEAST_VOTE = 0.01  # one tree's; below it the kernels alone order the rows
_CHUNK = 16_384

# Until this many unwanted rows are known, random unread rows stand in for the rest of them, as in
# Cormack and Grossman's continuous active learning.
_FEWEST_UNWANTED = 5
# The prior of each scorer's weight in log-odds for each standard deviation; the first leads.
_LEADING_WEIGHT, _OTHER_WEIGHT, _WEIGHT_SPREAD = 1.0, 0.6, 0.5
_LEAST_WEIGHT = 0.02  # so that a scorer still breaks ties
# A refit waits for one answer more for each so many answers, and for each so many rows.
_ANSWERS_PER_WAIT, _ROWS_PER_WAIT = 100, 25_000


class Scores(NamedTuple):
    """A score for each row of the pool, and for each answer its score without that answer."""

    pool: np.ndarray
    held_out: np.ndarray  # NaN where it is not known


class TextScorer:
    """A linear model on the TF-IDF of all the `texts` columns, and on the `vectors` columns."""

    def __init__(self, texts: pl.DataFrame, vectors: pl.DataFrame, seed: int) -> None:
        self._blocks: list[Block] = []
        if texts.width == 1:
            self._add(joined(texts), 1.0)
        elif texts.width:
            title = (reference_columns(texts.columns) or [_shortest(texts)])[0]
            self._add(joined(texts), 1 - _TITLE_SHARE)
            self._add(joined(texts.select(title)), _TITLE_SHARE)
        if vectors.width:
            encoded = Encoder(vectors, seed=seed).transform(vectors).vectors
            self._blocks.append((encoded, (_VECTOR_WEIGHT if texts.width else 1) / vectors.width))

    def _add(self, texts: pl.Series, weight: float) -> None:
        self._blocks.append((term_vectors(texts), weight))

    def score(self, rows: np.ndarray, wanted: np.ndarray) -> Scores:
        """Score the pool, given which of these `rows` are `wanted`. Both kinds must occur."""
        share = wanted.mean()
        weights = np.where(wanted, _WANTED_WEIGHT / share, _UNWANTED_WEIGHT / (1 - share))
        model = Linear.fit(take(self._blocks, rows), np.where(wanted, 1.0, -1.0), weights)
        return Scores(model.scores(self._blocks), model.held_out)


def _shortest(texts: pl.DataFrame) -> str:
    return min(texts.columns, key=lambda name: joined(texts.select(name)).str.len_bytes().sum())


class _LogKernels(Member):
    """A committee that votes with the logarithm of the chance that a row is wanted."""

    held_out: np.ndarray

    def __init__(self, X: Features, y: np.ndarray, plan: Plan, share: float) -> None:
        self._committee = Committee.fit(X, y, 2, plan).leaders(_N_KERNELS, 0.95)
        self.share, self.held_out = share, np.log(self._committee.held_out_proba()[:, 1] + 1e-6)

    def predict(self, X: Features) -> np.ndarray:
        chunks = (X[start : start + _CHUNK] for start in range(0, len(X), _CHUNK))
        return np.log(np.vstack([self._committee.predict_proba(c) for c in chunks])[:, 1] + 1e-6)


class _LogForest(Forest):
    """A forest that votes with the logarithm of the chance that a row is wanted."""

    def predict(self, X: Features) -> np.ndarray:
        return np.log(super().predict(X)[:, 1] + _LEAST_VOTE)


class TableScorer:
    """An ensemble of kernels and a forest on the columns of `frame`, as a geometric mean.

    That mean keeps rows in order far down the ranking, where no tree votes for them.
    """

    def __init__(self, frame: pl.DataFrame, types: Mapping[str, str], seed: int) -> None:
        self._X: Features = Encoder(frame, types, seed).transform(frame)
        self._seed, self._cache = seed, FitCache()
        self._priority = np.random.default_rng(seed).random(len(frame))

    def score(self, rows: np.ndarray, wanted: np.ndarray) -> Scores:
        """Score the pool, given which of these `rows` are `wanted`. Both kinds must occur."""
        training = Training(self._X[rows], wanted.astype(np.int64), self._seed)
        n = _checkpoint(wanted, _REFIT)
        kernels, seen, votes = self._cache.in_memory(
            "kernels", training.digest(n), lambda: self._kernels(training, rows, n)
        )
        forest = _LogForest(training.X, np.eye(2)[training.y], self._seed, _FOREST_SHARE)
        held_out = np.full(len(rows), np.nan)
        held_out[seen] = Ensemble(kernels).mix({name: kernels[name].held_out for name in kernels})
        return Scores(Ensemble({**kernels, "forest": forest}).predict(self._X, votes), held_out)

    def _kernels(
        self, training: Training, rows: np.ndarray, n: int
    ) -> tuple[dict[str, "_LogKernels"], np.ndarray, Votes]:
        """Return the kernel members of the first `n` answers, those they saw, and their votes."""
        X, y = training.X, training.y
        planned = _checkpoint(y[:n], _REPLAN)
        few, seen = self._subset(rows[:planned], y[:planned]), self._subset(rows[:n], y[:n])
        plan = self._cache.in_memory(
            "plan", training.digest(planned), lambda: make_plan(X[few], y[few], 2 * _N_KERNELS)
        )
        kernels = {
            "chosen": _LogKernels(X[seen], y[seen], plan, 1.0),
            "plain": _LogKernels(X[seen], y[seen], Plan([plain_view(X)], [_PLAIN]), _PLAIN_SHARE),
        }
        return kernels, seen, Ensemble(kernels).votes(self._X)

    def _subset(self, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the positions of a sample of answers, half of each kind if there are enough."""
        priority = self._priority[rows]
        for kind in (0, 1):
            members = np.flatnonzero(y == kind)
            priority[members[np.argsort(priority[members])[: _KERNEL_ROWS // 2]]] -= 1
        return np.sort(np.argsort(priority)[:_KERNEL_ROWS])


def _checkpoint(y: np.ndarray, growth: float) -> int:
    """Return the latest power of `growth` among the counts of answers that has both kinds."""
    power = growth ** np.floor(np.log(len(y)) / np.log(growth))
    return min(len(y), max(int(np.ceil(power)), int(np.argmax(y != y[0])) + 1))


class Ranker:
    """Scores every row of a table by how likely it is to be wanted.

    Parameters
    ----------
    frame, types
        The table, and the type of each column to use.
    seed
        With the ordered answers, it decides the scores.
    """

    def __init__(self, frame: pl.DataFrame, types: Mapping[str, str], seed: int) -> None:
        self._frame, self._types, self._seed = frame, types, seed
        self._shuffled = np.random.default_rng(seed).permutation(frame.height)
        self._latest: tuple[bytes, np.ndarray] | None = None

    @property
    def method(self) -> str:
        """The models, in words."""
        texts, vectors, plain = self._columns()
        inputs = {"TF-IDF of words, word pairs and stems": texts, "embeddings": vectors}
        used = " and on ".join(name for name, columns in inputs.items() if columns)
        models = {
            f"ridge regression on {used}": used,
            "Gaussian process classifiers and extremely randomised trees": plain,
        }
        return ", with ".join(name for name, is_used in models.items() if is_used)

    def _columns(self) -> tuple[list[str], list[str], dict[str, str]]:
        """Return the columns of text, those of vectors, and the others with their types."""
        types = self._types
        texts, vectors = ([c for c in types if types[c] == kind] for kind in ("text", "vector"))
        plain = {name: kind for name, kind in types.items() if kind not in ("text", "vector")}
        # A reference's year and volume say too little to be worth the kernels' time.
        return texts, vectors, {} if reference_columns(texts) else plain

    @cached_property
    def _scorers(self) -> list[TextScorer | TableScorer]:
        frame, (texts, vectors, plain) = self._frame, self._columns()
        scorers: list[TextScorer | TableScorer] = []
        if texts or vectors:
            scorers.append(TextScorer(frame[:, texts], frame[:, vectors], self._seed))
        if plain:
            scorers.append(TableScorer(frame[:, list(plain)], plain, self._seed))
        return scorers

    def order(
        self, rows: np.ndarray, wanted: np.ndarray, guesses: Sequence[np.ndarray] = ()
    ) -> np.ndarray:
        """Return all the table's rows, the likeliest first, given which of `rows` are `wanted`.

        Each of `guesses` has a number for each row, which is higher where it says "wanted".
        """
        if wanted.any() and len(rows) > _ANSWERS_PER_WAIT / 2:
            wait = 1 + len(rows) // _ANSWERS_PER_WAIT + self._frame.height // _ROWS_PER_WAIT
            n = max(len(rows) - len(rows) % wait, int(wanted.argmax()) + 1)
            rows, wanted = rows[:n], wanted[:n]
        key = b"".join(part.tobytes() for part in (rows, wanted, *guesses))
        if self._latest is None or self._latest[0] != key:
            scores = self._score(rows, wanted, guesses)[self._shuffled]
            self._latest = key, self._shuffled[np.argsort(-scores, kind="stable")]
        return self._latest[1]

    def _score(
        self, rows: np.ndarray, wanted: np.ndarray, guesses: Sequence[np.ndarray]
    ) -> np.ndarray:
        if (lacking := _FEWEST_UNWANTED - int((~wanted).sum())) > 0:
            presumed = self._shuffled[~np.isin(self._shuffled, rows)][:lacking]
            rows, wanted = np.append(rows, presumed), np.pad(wanted, (0, len(presumed)))
        both = wanted.any() and not wanted.all()
        scored = [scorer.score(rows, wanted) for scorer in self._scorers] if both else []
        scored += [Scores(guess, guess[rows]) for guess in guesses if np.ptp(guess)]
        if len(scored) < 2:
            return scored[0].pool if scored else np.zeros(self._frame.height)
        return _stack(scored, wanted)


def _stack(scored: list[Scores], wanted: np.ndarray) -> np.ndarray:
    """Add the scores, each weighed by how well its held-out ones tell the answers apart."""
    pool, held_out = (np.column_stack(parts) for parts in zip(*scored, strict=True))
    centre, scale = pool.mean(axis=0), pool.std(axis=0) + 1e-9
    known = ~np.isnan(held_out).any(axis=1)
    terms = np.column_stack([np.ones(known.sum()), (held_out[known] - centre) / scale])
    mean = np.array([-2.0, _LEADING_WEIGHT] + [_OTHER_WEIGHT] * (len(scored) - 1))
    spread = np.array([3.0] + [_WEIGHT_SPREAD] * len(scored))
    weights = fit_logistic(terms, wanted[known], mean, spread)[0][1:]
    return (pool / scale) @ np.maximum(weights, _LEAST_WEIGHT)
