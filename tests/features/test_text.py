"""Text as vectors: scripts without spaces, and the cache."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from actboost import ActiveLearner, Project
from actboost.features import text, tokens


@pytest.mark.parametrize(
    ("written", "sizes"),
    [(["the banana  Bandana", "", " café au lait, a"], (3, 5)), (["今天天气很好今天"], (1, 3))],
)
def test_ngrams_are_scikit_learns(written, sizes):
    analyzer = "char_wb" if sizes == (3, 5) else "char"
    theirs = CountVectorizer(analyzer=analyzer, ngram_range=sizes, strip_accents="unicode")
    padded = written if analyzer == "char_wb" else [f" {line} " for line in written]
    expected = theirs.fit_transform(padded).toarray()[:, theirs.get_feature_names_out() != " "]
    ((counts, _, starts),) = tokens.count_ngrams(pl.Series(written))
    for row, wanted in enumerate(expected):
        assert sorted(counts[starts[row] : starts[row + 1]]) == sorted(wanted[wanted > 0])


def sentences(first, n_letters, n_rows=500):
    """Words run together, some of them particular to one of four classes."""
    rng = np.random.default_rng(0)
    words = ["".join(map(chr, first + rng.integers(n_letters, size=3))) for _ in range(200)]
    y = np.arange(n_rows) % 4
    lines = [[*rng.integers(10 * c, 10 * c + 10, 2), *rng.integers(40, 200, 4)] for c in y]
    return ["".join(words[i] for i in rng.permutation(line)) for line in lines], y


@pytest.mark.parametrize(("first", "n_letters"), [(0x4E00, 300), (0x3042, 80), (0x0E01, 46)])
def test_text_without_spaces_does_as_well_as_character_ngrams(first, n_letters):
    written, y = sentences(first, n_letters)
    learner = ActiveLearner(pl.DataFrame({"text": written}))
    learner.teach(range(60), y[:60])
    X = TfidfVectorizer(analyzer="char", ngram_range=(1, 3)).fit_transform(written)
    peer = LogisticRegression(C=10).fit(X[:60], y[:60]).score(X[60:], y[60:])
    assert np.mean(learner.predict()[60:] == y[60:]) >= peer > 0.8


def test_short_reviews_do_as_well_as_logistic_regression_on_characters():
    """A few words give the class, and the rest of each text is about other things."""
    starts = ["", "正直、", "先週買いましたが、", "友人に勧められて、", "家族で使っています。"]
    things = ["この商品", "ホテルの部屋", "料理", "店員の対応", "配送", "映画", "アプリ", "音質"]
    verdicts = [
        ["とても悪かったです", "最悪でした", "がっかりしました", "ひどい", "おすすめしません"],
        ["とても良かったです", "最高でした", "大満足です", "素晴らしい", "おすすめします"],
    ]
    ours, peers = [], []
    for rng in map(np.random.default_rng, range(3)):
        y = rng.integers(2, size=240)
        texts = [f"{rng.choice(starts)}{rng.choice(things)}は{rng.choice(verdicts[c])}" for c in y]
        learner = ActiveLearner(pl.DataFrame({"text": texts}))
        learner.teach(range(40), y[:40])
        ours.append(np.mean(learner.predict()[40:] == y[40:]))
        X = TfidfVectorizer(analyzer="char", ngram_range=(1, 3)).fit_transform(texts)
        peers.append(LogisticRegression(C=100).fit(X[:40], y[:40]).score(X[40:], y[40:]))
    assert np.mean(ours) >= np.mean(peers) > 0.9


def test_a_project_fits_its_text_once_and_the_cache_changes_nothing(tmp_path, monkeypatch):
    written, y = sentences(0x4E00, 300, 260)
    table, new = pl.DataFrame({"text": written[:240]}), pl.DataFrame({"text": written[240:]})
    project = Project.create(table, tmp_path / "p.actboost")
    project.teach({row + 1: y[row] for row in range(20)})
    exported, predicted = project.export(), project.predict(new)
    with monkeypatch.context() as patch:
        patch.setattr(text, "_fit", None)
        assert Project(project.path).predict(new).equals(predicted)
        patch.setattr(text, "_counts", None)
        assert Project(project.path).export().equals(exported)
    saved = pickle.dumps(project.to_estimator())
    assert written[100].encode() not in saved
    assert pickle.loads(saved).predict(table)[20:].tolist() == exported["label"][20:].to_list()
    project.add(new)
    grown = Project(project.path).export()
    with project.store.write() as db:
        db.execute("DELETE FROM cache")
    assert Project(project.path).export().equals(grown)
