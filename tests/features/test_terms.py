"""Sparse terms, the linear model on them, near-copies and the search."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from actboost import ActboostError
from actboost.engine.members.linear import Linear
from actboost.features import tokens
from actboost.features.search import search
from actboost.features.tokens import term_vectors


def test_terms_match_scikit_learn(monkeypatch):
    monkeypatch.setattr(tokens, "_CHUNK_CHARACTERS", 100)
    rng = np.random.default_rng(0)
    words = ["random", "randomly", "trial", "of", "a", "12", "37", "(", "茶", "葉"]
    texts = [" ".join(rng.choice(words, rng.integers(12))) for _ in range(40)]

    def analyse(text):
        each = text.split()
        stems = ["~" + ("00" if w.isdigit() else w[:5]) for w in each if len(w) > 1]
        return each + stems + [f"{a} {b}" for a, b in pairwise(each)]

    theirs = TfidfVectorizer(analyzer=analyse, sublinear_tf=True).fit_transform(texts)
    written = pl.Series([t.upper().replace("茶 ", "茶").replace("( ", "(") or None for t in texts])
    ours = term_vectors(written)
    apart = ~np.eye(40, dtype=bool)
    expected = (theirs @ theirs.T).toarray()[apart]
    assert (ours @ ours.T).toarray()[apart] == pytest.approx(expected, abs=1e-5)


def test_the_linear_model_matches_ridge_regression():
    rng = np.random.default_rng(0)
    A = sparse.random_array((50, 200), density=0.05, rng=rng, dtype=np.float32).tocsr() / 2
    B = rng.normal(size=(50, 3)).astype(np.float32)
    y, weights = rng.choice([-1.0, 1.0], 50), rng.uniform(0.05, 3, 50)
    whole = np.column_stack([A.toarray(), 0.5 * B, np.ones(50)])
    expected = Ridge(fit_intercept=False).fit(whole, y, weights).predict(whole)
    blocks = [(A, 1.0), (B, 0.25)]
    assert Linear.fit(blocks, y, weights).scores(blocks) == pytest.approx(expected, abs=0.02)


TITLES = [
    "Sumatriptan in migraine",
    "Ménière's disease",
    "He said C++",
    "AI for tea-tasting",
    "绿茶",
]


@pytest.mark.parametrize(
    ("text", "rows", "complete"),
    [
        ("triptan MIGRAINE", [0], True),
        ("meniere", [1], True),
        ("ai", [3], True),
        ("c++", [2], True),
        ('"tea tasting"', [3], True),
        ("茶", [4], True),
        ("migraine zebra", [0], False),
        ("[a-z]+ \\", [], False),
    ],
)
def test_search(text, rows, complete):
    found = search(pl.DataFrame({"title": TITLES, "year": range(5)}), text)
    assert (found.rows.tolist(), found.complete) == (rows, complete)


def test_a_search_needs_words():
    with pytest.raises(ActboostError, match="words to search for"):
        search(pl.DataFrame({"title": TITLES}), ' "" ')
