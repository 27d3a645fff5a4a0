"""Free text as short dense vectors, with no pretrained model."""

import hashlib
import io
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

_DIMENSIONS = 128
_FITTED_TEXTS = 4000
_TERMS = 20_000  # of each kind
# With fewer texts, terms that occur only once are kept too, or too few would be left.
_FEW_TEXTS = 200
# Character n-grams of a long document cost much and add little to its words.
_CHARACTERS = 1000

Arrays = dict[str, np.ndarray]
Memo = Callable[[str, str, Callable[[], bytes]], bytes]
"""Takes a name, a key and a function, and returns the function's result, perhaps from a cache."""


class TextVectors:
    """Word and character TF-IDF, projected on the pool's leading singular vectors.

    The projection (latent semantic analysis) is where the unlabelled rows help: terms that occur
    together in the pool share a direction, so one label speaks for all of them.

    Parameters
    ----------
    texts
        A random sample of the column, with no gaps.
    memo
        May keep the projection, and the vectors of `texts`. Both are rounded to half precision,
        kept or not, so it changes no result.
    """

    def __init__(self, texts: pl.Series, seed: int, memo: Memo | None = None) -> None:
        self._texts, self._seed, self._memo = texts, seed, memo
        hashes = texts.hash().to_numpy()
        self._key = hashlib.sha256(hashes.tobytes() + str(seed).encode()).hexdigest()
        self._hashes, firsts = np.unique(hashes, return_index=True)
        known = self._kept("vectors", lambda: {"vectors": self._project(texts.gather(firsts))})
        self._vectors = known["vectors"]

    def transform(self, texts: pl.Series) -> np.ndarray:
        """Return a vector for each text; an empty text gives zeros."""
        vectors = np.zeros((len(texts), self._vectors.shape[1]), np.float32)
        hashes = texts.hash().to_numpy()
        known = np.isin(hashes, self._hashes)
        vectors[known] = self._vectors[np.searchsorted(self._hashes, hashes[known])]
        if (new := ~known & (texts != "").to_numpy()).any():
            vectors[new] = self._project(texts.filter(new))
        return vectors

    def __getstate__(self) -> dict[str, Any]:
        """A saved model holds the projection, but neither the pool's text nor its cache."""
        nothing = {"_hashes": self._hashes[:0], "_vectors": self._vectors[:0]}
        return {"_projection": self._projection, **nothing}

    @cached_property
    def _projection(self) -> Arrays:
        fitted = self._kept("projection", lambda: _fit(self._texts[:_FITTED_TEXTS], self._seed))
        return fitted | {"axes": fitted["axes"].astype(np.float32)}

    def _project(self, texts: pl.Series) -> np.ndarray:
        fitted, starts = self._projection, range(0, len(texts), _FITTED_TEXTS)
        parts = (_counts(texts.slice(start, _FITTED_TEXTS)) for start in starts)
        return np.vstack([_tf_idf(part, fitted) @ fitted["axes"] for part in parts], dtype="f2")

    def _kept(self, part: str, compute: Callable[[], Arrays]) -> Arrays:
        if self._memo is None:
            return compute()

        def packed() -> bytes:
            buffer = io.BytesIO()
            np.savez(buffer, **compute())  # type: ignore[arg-type]
            return buffer.getvalue()

        kept = self._memo(f"{part}:{self._texts.name}", self._key, packed)
        return dict(np.load(io.BytesIO(kept)))


def _counts(texts: pl.Series) -> list[list[Any]]:
    """Return the counts of words, and those of character n-grams."""
    from actboost.features.tokens import count_ngrams, count_terms

    return [list(count_terms(texts)), list(count_ngrams(texts.str.head(_CHARACTERS)))]


def _fit(texts: pl.Series, seed: int) -> Arrays:
    """Choose the commonest terms of each kind, and find their weights and their leading axes."""
    from sklearn.utils.extmath import randomized_svd

    from actboost.features.tokens import choose_terms

    counts, fitted, least = _counts(texts), {}, 1 if len(texts) < _FEW_TEXTS else 2
    for kind, runs in enumerate(counts):
        fitted[f"terms{kind}"], fitted[f"idf{kind}"] = choose_terms(runs, least, _TERMS)
    matrix = _tf_idf(counts, fitted)
    if not matrix.nnz:
        return fitted | {"axes": np.zeros((matrix.shape[1], 1), "f2")}
    rank = min(_DIMENSIONS, *matrix.shape)
    axes = randomized_svd(matrix, rank, n_iter=3, random_state=seed % 2**32)[2].T
    return fitted | {"axes": np.ascontiguousarray(axes, "f2")}


def _tf_idf(counts: list[list[Any]], fitted: Arrays) -> Any:
    """Return the TF-IDF of the chosen terms side by side, each kind scaled to unit length."""
    from scipy import sparse

    from actboost.features.tokens import tf_idf

    blocks = (
        sparse.vstack([tf_idf(run, fitted[f"terms{kind}"], fitted[f"idf{kind}"]) for run in runs])
        for kind, runs in enumerate(counts)
    )
    return sparse.hstack(list(blocks), "csr")
