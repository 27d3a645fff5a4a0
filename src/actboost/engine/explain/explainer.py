"""Explanations by experiment: alter one cell or word of a row, and ask the model again.

Nothing here looks inside a member, so it serves every task, and a user's own model too.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from actboost.engine.explain.records import Change, Explanation, Neighbour
from actboost.engine.fit import Fit
from actboost.engine.guesses.fit import GuessedFit
from actboost.engine.numerics import softmax
from actboost.features.pool import sample_rows
from actboost.version_space.kernels import distances

_COLUMNS_TRIED = 40  # those that the model relies on most
_QUANTILES, _CATEGORIES_TRIED, _WORDS_TRIED, _WORDS_SHOWN = 25, 12, 250, 5
_LEAST_EFFECT, _LEAST_SHARE = 0.01, 0.2  # a change is shown above both; the share is of the largest
_LOCALITY = 8.0  # a labelled row at the typical distance weighs exp(-8) of an equal one
# Chinese, Japanese and Thai have no spaces, so their text is taken two letters at a time.
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W{_UNSPACED}]+(?:['’][^\W{_UNSPACED}]+)?")

# For a column of embeddings: the row's text, and the function that embeds a list of texts.
Embedded = Mapping[str, tuple[str, Callable[[list[str]], np.ndarray]]]


class Explainer:
    """Explains the predictions of a `fit` of these `labels`, for rows of its pool."""

    def __init__(self, fit: Fit, labels: Mapping[int, Any]) -> None:
        fit.require_labels()
        self._fit, self._labels, self._pool = fit, labels, fit.context.pool
        layout = self._pool.encoder.layout
        weights = fit.importances() if fit.ready else layout.weights
        self._weights = weights / weights.sum()
        ranked = [layout.sources[j] for j in np.argsort(-self._weights, kind="stable")]
        self._columns = list(dict.fromkeys(ranked))[:_COLUMNS_TRIED]

    def explain(self, row: int, n: int, embedded: Embedded | None = None) -> Explanation:
        """Return up to `n` neighbours and `n` changes for the row at this position."""
        fit, cells = self._fit, self._pool.frame[row]
        trial = _Trial(fit, row, cells)
        found = (self._change(trial, name, (embedded or {}).get(name)) for name in self._columns)
        changes = sorted(filter(None, found), key=lambda change: -change.effect)
        # Near certainty every effect is small, so it is enough to double the chance of error.
        confidence = trial.outcome(trial.scores)[1] or 0
        least = min(_LEAST_EFFECT, 1 - confidence) or _LEAST_EFFECT
        least = max(least, _LEAST_SHARE * changes[0].effect) if changes else 0
        guesses = fit.guesses_of(row) if isinstance(fit, GuessedFit) else {}
        return Explanation(
            row,
            *trial.outcome(trial.scores),
            self._labels.get(row),
            self._neighbours(row, n),
            [change for change in changes if change.effect >= least][:n],
            guesses,
            trial.outcome(fit.predict_table(cells)[0])[0] if guesses else None,
        )

    def _neighbours(self, row: int, n: int) -> list[Neighbour]:
        others = self._fit.rows != row
        if not others.any() or not self._columns:
            return []
        rows, here = self._fit.rows[others], self._pool.features(np.array([row]))
        # Squaring the weights keeps many idle columns from drowning the few that matter.
        gaps = distances(here, self._labelled, self._weights**2, "stumps")[:, others]
        shares = softmax(-_LOCALITY * gaps / (gaps.mean() or 1))[0]
        best = np.argsort(-shares, kind="stable")[:n]
        return [Neighbour(int(rows[i]), self._labels[rows[i]], float(shares[i])) for i in best]

    @cached_property
    def _labelled(self) -> Any:
        return self._pool.features(self._fit.rows)

    @cached_property
    def _sample(self) -> np.ndarray:
        return sample_rows(len(self._pool), self._fit.context.seed)

    def _change(self, trial: "_Trial", name: str, embedded: Any) -> Change | None:
        kind, cell = self._pool.encoder.types[name], trial.cells[name]
        if embedded:
            return _without_words(trial, name, *embedded)
        if kind == "text":
            return _without_words(trial, name, cell[0] or "", list)
        if kind == "vector":
            scores = trial.run(cell.clear(1))
            return trial.change(name, scores[0], trial.falls(scores)[0])
        return self._other_value(trial, name, ordered=kind != "category")

    def _other_value(self, trial: "_Trial", name: str, *, ordered: bool) -> Change | None:
        """Try values from other rows: evenly spread numbers, or the commonest categories."""
        column, value = self._pool.frame[name], trial.cells[name][0]
        sample = pl.DataFrame({"row": self._sample, "value": column.gather(self._sample)})
        if ordered:
            sample = sample.fill_nan(None)
            blank = sample.filter(pl.col("value").is_null()).head(1)
            sample = sample.drop_nulls().sort("value")
            if sample.is_empty():
                return None
            sample = sample[np.linspace(0, len(sample) - 1, _QUANTILES).astype(int)].vstack(blank)
        tried = sample.group_by("value", maintain_order=True).agg(pl.first("row"), pl.len())
        if not ordered:
            tried = tried.sort("len", descending=True, maintain_order=True).head(_CATEGORIES_TRIED)
        tried = tried.filter(pl.col("value").ne_missing(trial.cells[name]))
        if tried.is_empty():
            return None
        if ordered and value is not None:
            physical = pl.col("value").to_physical().cast(pl.Float64)
            tried = tried.sort(
                (physical - trial.cells[name].to_physical()[0]).abs(), nulls_last=True
            )
        scores = trial.run(tried["value"].alias(name))
        falls, differs = trial.falls(scores), trial.differs(scores)
        best = int(differs.argmax() if differs.any() and trial.discrete else falls.argmax())
        effect = np.average(falls, weights=tried["len"].to_numpy())
        alternative, like = tried["value"][best], tried["row"][best]
        return trial.change(name, scores[best], effect, value, alternative, like)


def _without_words(
    trial: "_Trial", name: str, text: str, encode: Callable[[list[str]], Any]
) -> Change | None:
    """Take out each word in turn, and then the strongest together until the prediction changes."""

    def without(groups: Sequence[Sequence[str]]) -> np.ndarray:
        texts = [_WORD.sub(lambda m, g=g: m[0] * (m[0].lower() not in g), text) for g in groups]  # type: ignore[misc]
        return trial.run(pl.Series(name, encode(texts)))

    words = list(dict.fromkeys(word.lower() for word in _WORD.findall(text)))[:_WORDS_TRIED]
    if not words:
        return None
    falls = trial.falls(without([[word] for word in words]))
    order = np.argsort(-falls, kind="stable")[:_WORDS_SHOWN]
    strongest = [words[i] for i in order if falls[i] >= _LEAST_SHARE * falls.max()]
    scores = without([strongest[: k + 1] for k in range(len(strongest))])
    falls, differs = trial.falls(scores), trial.differs(scores)
    best = int(differs.argmax() if differs.any() and trial.discrete else falls.argmax())
    return trial.change(name, scores[best], falls[best], text, words=strongest[: best + 1])


class _Trial:
    """One row, and the model's `scores` for it and for altered copies of it."""

    def __init__(self, fit: Fit, row: int, cells: pl.DataFrame) -> None:
        self._fit, self._row, self.cells = fit, row, cells
        self.scores = fit.predict_table(cells, None, np.array([row]))[0]
        self._prediction = self.outcome(self.scores)[0]
        self.discrete = len(fit.classes) > 0 or isinstance(self._prediction, list)
        self._unaltered = self._predict(cells)[0]

    def run(self, values: pl.Series) -> np.ndarray:
        """Return the scores of the row with each of these values in the column of their name."""
        return self._predict(self.cells[np.zeros(len(values), int)].with_columns(values))

    def falls(self, scores: np.ndarray) -> np.ndarray:
        """Return how far each row of scores has moved away from the prediction."""
        fit = self._fit
        if not self.discrete:
            return np.abs(self._unaltered[0] - scores[:, 0]) / (fit.y.std() or 1)
        moves = self._unaltered - scores
        chosen = self._prediction if isinstance(self._prediction, list) else [self._prediction]
        signs = np.array([1 if name in chosen else -1 for name in fit.classes.tolist()])
        return np.maximum(signs * moves[:, : len(signs)], 0).max(axis=1, initial=0)

    def differs(self, scores: np.ndarray) -> np.ndarray:
        """Tell which rows of scores predict something else."""
        return np.array([self.outcome(each)[0] != self._prediction for each in scores])

    def outcome(self, scores: np.ndarray) -> tuple[Any, float | None]:
        """Return the prediction that some scores make, and its probability if it is a class."""
        prediction = self._fit.decode(scores[None]).tolist()[0]
        is_class = len(self._fit.classes) > 0 and not isinstance(prediction, list)
        return prediction, float(scores.max()) if is_class else None

    def change(
        self,
        name: str,
        scores: np.ndarray,
        effect: Any,
        value: Any = None,
        alternative: Any = None,
        like: int | None = None,
        words: Sequence[str] = (),
    ) -> Change:
        """Return the record of one alteration, which gave these scores."""
        outcome, differs = self.outcome(scores), bool(self.differs(scores[None])[0])
        return Change(name, value, alternative, like, list(words), *outcome, differs, float(effect))

    def _predict(self, frame: pl.DataFrame) -> np.ndarray:
        if isinstance(self._fit, GuessedFit):
            return self._fit.predict_variants(frame, self._row)
        return self._fit.predict_table(frame)
