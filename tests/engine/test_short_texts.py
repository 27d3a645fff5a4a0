"""Short reviews, in which a few words decide the class."""

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from actboost import ActiveLearner
from actboost.engine import classes

OPENINGS = [
    "先週買った",
    "友人に勧められた",
    "通販で注文した",
    "駅前の店で見つけた",
    "",
    "家族で使う",
]
THINGS = ["掃除機", "炊飯器", "イヤホン", "腕時計", "自転車", "カメラ", "冷蔵庫", "加湿器"]
ASPECTS = ["は音が", "はデザインが", "は使い心地が", "は電池が", "は値段を考えると"]
VERDICTS = {
    "good": ["とても良い", "最高です", "素晴らしい", "気に入りました", "大満足です", "快適です"],
    "bad": ["とても悪い", "最悪です", "ひどい", "がっかりしました", "不満です", "残念です"],
}
ENDINGS = ["。", "。配送は二日でした。", "。色は黒です。", "。毎日使っています。"]


def accuracies(seed, n_verdicts):
    """Return our accuracy and that of logistic regression on characters, from 40 labels."""
    rng = np.random.default_rng(seed)
    y = rng.choice(list(VERDICTS), 240)
    parts = ((OPENINGS, THINGS, ASPECTS, VERDICTS[name][:n_verdicts], ENDINGS) for name in y)
    texts = ["".join(map(rng.choice, choices)) for choices in parts]
    learner = ActiveLearner(pl.DataFrame({"review": texts}), random_state=seed)
    learner.teach(range(40), y[:40])
    terms = TfidfVectorizer(analyzer="char", ngram_range=(1, 3)).fit_transform(texts)
    theirs = LogisticRegression(C=30).fit(terms[:40], y[:40]).score(terms[40:], y[40:])
    return np.mean(learner.predict()[40:] == y[40:]), theirs


@pytest.mark.parametrize("n_verdicts", [3, 6])
def test_japanese_reviews_are_classified_as_well_as_by_logistic_regression(n_verdicts):
    ours, theirs = np.mean([accuracies(seed, n_verdicts) for seed in range(3)], axis=0)
    assert ours > theirs - 0.01


def test_that_is_the_work_of_the_ridge_regression(monkeypatch):
    ours = accuracies(0, 6)[0]
    monkeypatch.delitem(classes.POOL_MEMBERS, "ridge")
    assert ours > accuracies(0, 6)[0] + 0.03
