"""Accuracy on a column of text, beside linear models on the same words or the same embeddings.

    python benchmarks/text.py TABLE... [--embed MODEL] [--seeds 2]

Each TABLE is a CSV file whose last column is the class. The text is its longest other column.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from actboost import ActiveLearner
from actboost.features.embedding import embed

ROWS, POOL_SHARE, BATCH, BUDGET = 1000, 0.6, 10, 110
PEERS: dict[str, Callable[[], Any]] = {
    "logistic": lambda: LogisticRegression(C=30),
    "svm": lambda: LinearSVC(random_state=0),
}


def tf_idf(texts: list[str], cut: int) -> Any:
    """Words, and runs of characters of the lengths that suit the script."""
    unspaced = np.mean([ord(c) >= 0x0E00 for c in "".join(texts)]) > 0.3
    sizes = (1, 3) if unspaced else (3, 5)
    kinds = [{"token_pattern": r"\w+|[^\w\s]"}, {"analyzer": "char_wb", "ngram_range": sizes}]
    fitted = [TfidfVectorizer(sublinear_tf=True, **kind).fit(texts[:cut]) for kind in kinds]
    return sparse.hstack([each.transform(texts) for each in fitted], "csr")


def peer_curve(model: Any, X: Any, y: np.ndarray, cut: int) -> float:
    """Mean held-out accuracy from 10 to 110 labels, asked by least margin."""
    asked, scores = list(range(BATCH)), []
    while len(asked) <= BUDGET:
        scores.append(model.fit(X[asked], y[asked]).score(X[cut:], y[cut:]))
        votes = model.decision_function(X[:cut])
        margin = np.abs(votes) if votes.ndim == 1 else np.diff(np.sort(votes)[:, -2:])[:, 0]
        margin[asked] = np.inf
        asked += np.argsort(margin)[:BATCH].tolist()
    return float(np.mean(scores))


def our_curve(X: pl.DataFrame, y: np.ndarray, cut: int, seed: int) -> float:
    learner, rows, scores = ActiveLearner(X[:cut], random_state=seed), np.arange(BATCH), []
    for _ in range(BUDGET // BATCH):
        learner.teach(rows, y[rows])
        scores.append(np.mean(learner.predict(X[cut:]) == y[cut:]))
        rows = learner.query(BATCH)
    return float(np.mean(scores))


def compare(paths: list[Path], seeds: range, model: str | None) -> None:
    runs = []
    for path in paths:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        longest = table.iloc[:, :-1].map(len).sum().idxmax()
        table = pd.DataFrame({"text": table[longest], "label": table.iloc[:, -1]})
        table = table.sample(min(ROWS, len(table)), random_state=0)
        vectors = embed(table.text.tolist(), model) if model else None
        for seed in seeds:
            rng, cut = np.random.default_rng(seed), int(POOL_SHARE * len(table))
            while table.label.iloc[(order := rng.permutation(len(table)))[:BATCH]].nunique() < 2:
                continue
            texts, y = table.text.iloc[order].tolist(), table.label.to_numpy(str)[order]
            theirs = tf_idf(texts, cut) if vectors is None else vectors[order]
            ours = pl.DataFrame({"text": texts if vectors is None else theirs})
            run = {name: peer_curve(make(), theirs, y, cut) for name, make in PEERS.items()}
            runs.append({"table": path.name, "actboost": our_curve(ours, y, cut, seed), **run})
    means = 100 * pd.DataFrame(runs).groupby("table").mean()
    means["lead"] = means.actboost - means[means[list(PEERS)].mean().idxmax()]
    print(pd.concat([means, means.agg(["mean", "sem"])]).round(1).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--embed")
    args = parser.parse_args()
    compare(args.tables, range(args.seeds), args.embed)
