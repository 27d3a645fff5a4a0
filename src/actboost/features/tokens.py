"""Text as hashed terms, counted in one compiled pass."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from actboost.compiling import compiled

N_BUCKETS = 2**20
_CHUNK_CHARACTERS = 2_000_000  # bounds the working memory
_STEM = 5  # a word's first letters stand for all its forms
_SHORTEST_NGRAM, _LONGEST_NGRAM, _BLANK = 3, 5, 32
_SPACE, _ACCENT, _MARK, _IDEOGRAPH, _DIGIT, _LETTER = range(6)
# Scripts without spaces (Thai and Lao, Chinese and Japanese): each character is a word.
_UNSPACED = ((0x0E00, 0x0F00), (0x2E80, 0xA000), (0xF900, 0xFB00))
_ACCENTS = (0x0300, 0x0370)
# The constants of the 64-bit FNV-1a hash.
_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)

Counts = tuple[np.ndarray, np.ndarray, np.ndarray]  # the data, indices and indptr of a CSR matrix
Terms = tuple[np.ndarray, np.ndarray]


@cache
def _kinds() -> np.ndarray:
    """Return the kind of each character. The last entry stands for all beyond 16 bits."""
    by_category = {"L": _LETTER, "M": _LETTER, "N": _DIGIT, "P": _MARK, "S": _MARK}
    kinds = np.array(
        [by_category.get(unicodedata.category(chr(c))[0], _SPACE) for c in range(2**16)], np.uint8
    )
    for start, stop in _UNSPACED:
        kinds[start:stop][kinds[start:stop] == _LETTER] = _IDEOGRAPH
    kinds[slice(*_ACCENTS)], kinds[-1] = _ACCENT, _IDEOGRAPH
    return kinds


@compiled
def _mix(state: np.uint64, value: np.uint64) -> np.uint64:
    return (state ^ np.uint64(value)) * _PRIME


@compiled
def _count(text: np.ndarray, ends: np.ndarray, kinds: np.ndarray) -> Counts:
    """Count the terms of the texts that stop at `ends`."""
    buckets, counts = np.empty(3 * len(text), np.int32), np.empty(3 * len(text), np.float32)
    starts, slots = np.zeros(len(ends) + 1, np.int64), np.full(N_BUCKETS, -1, np.int32)
    i = used = 0
    for row, end in enumerate(ends):
        previous = _BASIS
        while i < end:
            word, stem, length = _BASIS, _mix(_BASIS, np.uint64(1)), 0
            while i < end:
                kind = kinds[min(text[i], len(kinds) - 1)]
                alone = kind in (_MARK, _IDEOGRAPH)
                if length and alone:
                    break
                i += 1
                if kind == _SPACE:
                    break
                if kind != _ACCENT:
                    word = _mix(word, text[i - 1])
                    if length < _STEM:
                        stem = _mix(stem, np.uint64(0) if kind == _DIGIT else text[i - 1])
                    length += 1
                if alone:
                    break
            if not length:
                continue
            pair = _mix(_mix(previous, np.uint64(2)), word)
            for k, term in enumerate((word, pair, stem)):
                if (k == 1 and previous == _BASIS) or (k == 2 and length == 1):
                    continue
                bucket = np.int64((term ^ (term >> np.uint64(32))) % np.uint64(N_BUCKETS))
                if slots[bucket] < starts[row]:
                    slots[bucket], buckets[used], counts[used] = used, bucket, 0
                    used += 1
                counts[slots[bucket]] += 1
            previous = word
        starts[row + 1] = used
    return counts[:used].copy(), buckets[:used].copy(), starts


@compiled
def _count_ngrams(text: np.ndarray, ends: np.ndarray, kinds: np.ndarray) -> Counts:
    """Do as `_count`, for runs of characters within a word and the spaces around it."""
    room = _LONGEST_NGRAM * (len(text) + 2 * len(ends))
    buckets, counts = np.empty(room, np.int32), np.empty(room, np.float32)
    starts, slots = np.zeros(len(ends) + 1, np.int64), np.full(N_BUCKETS, -1, np.int32)
    line, used = np.full(len(text) + 2, _BLANK, np.uint32), 0
    for row, end in enumerate(ends):
        size = 1
        for character in text[ends[row - 1] if row else 0 : end]:
            kind = kinds[min(character, len(kinds) - 1)]
            if kind != _ACCENT and (kind != _SPACE or line[size - 1] != _BLANK):
                line[size] = _BLANK if kind == _SPACE else character
                size += 1
        line[size] = _BLANK
        size += line[size - 1] != _BLANK
        for first in range(size):
            term, length = _BASIS, 0
            for i in range(first, size):
                # A character of a script without spaces says as much as two letters.
                length += 2 if kinds[min(line[i], len(kinds) - 1)] == _IDEOGRAPH else 1
                if length > _LONGEST_NGRAM + (kinds[min(line[i], len(kinds) - 1)] == _IDEOGRAPH):
                    break
                term = _mix(term, line[i])
                if length >= _SHORTEST_NGRAM or (i == first and length == 2):
                    bucket = np.int64((term ^ (term >> np.uint64(32))) % np.uint64(N_BUCKETS))
                    if slots[bucket] < starts[row]:
                        slots[bucket], buckets[used], counts[used] = used, bucket, 0
                        used += 1
                    counts[slots[bucket]] += 1
                if i > first and line[i] == _BLANK:
                    break
        starts[row + 1] = used
    return counts[:used].copy(), buckets[:used].copy(), starts


def _chunks(texts: pl.Series) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield runs of texts as lower-case code points, accents apart, with where each text ends."""
    sizes = np.cumsum(texts.str.len_bytes().fill_null(0).to_numpy(), dtype=np.int64)
    cuts = (np.flatnonzero(np.diff(sizes // _CHUNK_CHARACTERS)) + 1).tolist()
    for start, stop in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        part = [unicodedata.normalize("NFKD", text or "").casefold() for text in texts[start:stop]]
        points = np.frombuffer("".join(part).encode("utf-32-le"), np.uint32)
        yield points, np.cumsum([len(text) for text in part], dtype=np.int64)


def count_terms(texts: pl.Series) -> Iterator[Counts]:
    """Yield the term counts of successive runs of `texts`.

    The terms are words and punctuation marks, pairs of them, and stems, in which all digits are
    alike. Case and accents are ignored. Each term is hashed to one of `N_BUCKETS` columns.
    """
    for points, ends in _chunks(texts):
        yield _count(points, ends, _kinds())


def count_ngrams(texts: pl.Series) -> Iterator[Counts]:
    """Do as `count_terms`, for runs of 3 to 5 characters, or 1 to 3 in a script without spaces."""
    for points, ends in _chunks(texts):
        yield _count_ngrams(points, ends, _kinds())


def choose_terms(runs: list[Counts], least: int = 2, most: int | None = None) -> Terms:
    """Return the `most` commonest terms of those in at least `least` texts, and their IDF.

    One more IDF follows: that of any other term, as if it had occurred once. The commonest terms
    come first, so that most of a matrix product stays in the processor's cache.
    """
    frequency: Any = sum(np.bincount(buckets, minlength=N_BUCKETS) for _, buckets, _ in runs)
    n_texts, terms = sum(len(starts) - 1 for *_, starts in runs), np.flatnonzero(frequency >= least)
    terms = terms[np.argsort(-frequency[terms], kind="stable")[:most]]
    return terms, 1 + np.log((1 + n_texts) / (1 + np.append(frequency[terms], 1)))


def tf_idf(run: Counts, terms: np.ndarray, idf: np.ndarray) -> Any:
    """Return the sublinear TF-IDF of `terms` as a sparse matrix. Other terms count to the norm."""
    from scipy import sparse  # slow to import, and finding copies does without it

    counts, buckets, starts = run
    column_of, n_rows = np.full(N_BUCKETS, len(terms), np.int32), len(starts) - 1
    column_of[terms] = np.arange(len(terms))
    columns, rows = column_of[buckets], np.repeat(np.arange(n_rows), np.diff(starts))
    values = (1 + np.log(counts, dtype=np.float32)) * idf.astype(np.float32)[columns]
    values /= np.sqrt(np.bincount(rows, values**2, n_rows)).astype(np.float32)[rows]
    return sparse.csr_array((values, columns, starts), shape=(n_rows, len(terms) + 1))[:, :-1]


def term_vectors(texts: pl.Series) -> Any:
    """Return the sublinear TF-IDF of the terms of each text, as a sparse float32 matrix.

    A term that occurs in only one text gets no column, as it could teach nothing about another.
    It still counts towards its row's unit length, so that an odd text stays near zero. A missing
    text gives zeros.

    Examples
    --------
    >>> vectors = term_vectors(pl.Series(["Red wine", "red WINES", "green tea"]))
    >>> ((vectors @ vectors.T).toarray()[0] > 0).tolist()
    [True, True, False]
    """
    from scipy import sparse

    runs = [(np.minimum(n, 255).astype(np.uint8), b, s) for n, b, s in count_terms(texts)]
    terms, idf = choose_terms(runs)
    # Each run is freed as it is copied. Stacking them would take twice the memory.
    size, ends = sum(len(buckets) for _, buckets, _ in runs), [0]
    data, indices = np.empty(size, np.float32), np.empty(size, np.int32)
    while runs:
        part, start = tf_idf(runs.pop(0), terms, idf), ends[-1]
        data[start : start + part.nnz], indices[start : start + part.nnz] = part.data, part.indices
        ends += (start + part.indptr[1:].astype(np.int64)).tolist()
    # SciPy widens the indices, at twice the memory, if the pointers are wider.
    pointers = np.array(ends, np.int32 if size < 2**31 else np.int64)
    return sparse.csr_array((data, indices, pointers), shape=(len(texts), len(terms)))
