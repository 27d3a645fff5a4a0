"""Tags in the library."""

import pickle

import numpy as np
import pytest

from actboost import ActiveLearner, Find
from actboost.errors import ActboostError
from actboost.tasks import get_task

TAGS = get_task("tags")
X = np.random.default_rng(0).normal(size=(300, 4))
TRUTH = [[tag for tag, x in zip("abc", row, strict=False) if x > 0.2] for row in X]


@pytest.mark.parametrize(
    "given", ["a|b c", " b  c | a|", '["b c", "a"]', "['a','b c']", {"a", "b c"}]
)
def test_order_and_spacing_do_not_matter(given):
    assert TAGS.check(given) == ["a", "b c"]


def test_no_tag_is_an_answer_and_a_blank_is_none():
    assert [TAGS.check(given) for given in ([], "[]", "None", TAGS.format([]))] == [[]] * 4
    for blank in ("", " | ", None, float("nan"), [0, 1, 1]):
        with pytest.raises(ActboostError):
            TAGS.check(blank)


def test_learns_lists_of_tags():
    learner = ActiveLearner(X, task="tags", classes=["c", "never"])
    for _ in range(6):
        rows = learner.query(10)
        learner.teach(rows, [TRUTH[row] for row in rows])
    predicted = learner.predict()
    assert 1 - TAGS.loss(predicted, TRUTH).mean() > 0.7
    assert [] in list(predicted)
    assert learner.classes_.tolist() == ["c", "never", "a", "b"]
    assert learner.predict_proba().shape == (300, 4)
    assert learner.label_beliefs().shape == (60, 4)
    assert list(pickle.loads(pickle.dumps(learner.to_estimator())).predict(X)) == list(predicted)


def test_an_unknown_tag_is_not_taken_as_absent():
    recalls = []
    for silence in (None, False):
        learner = ActiveLearner(X, task="tags")
        learner.teach(
            range(80), [dict.fromkeys(tags, True) | {"c": silence} for tags in TRUTH[:80]]
        )
        learner.teach(range(80, 110), TRUTH[80:110])
        recalls.append(np.mean(["c" in tags for tags in learner.predict()[X[:, 2] > 0.2]]))
    assert recalls[0] > 0.75 > 0.5 > recalls[1]


@pytest.mark.parametrize("answers", [[[]], [["a"]] * 3, [[], ["a"]], [[]] * 11 + [["a", "b"]]])
def test_works_from_the_first_answer(answers):
    learner = ActiveLearner(X[:50], task="tags")
    learner.teach(range(len(answers)), answers)
    assert learner.predict()[0] == answers[0] or len(answers) == 2
    assert np.isfinite(learner.predict_proba()).all()
    assert len(set(learner.query(4))) == 4


def test_find_works_on_one_tag_and_asks_early_answers_again():
    truth = [[*tags, "rare"] if x > 1 else tags for tags, x in zip(TRUTH, X[:, 3], strict=True)]
    early = np.flatnonzero(X[:, 3] > 1)[:8]
    learner = ActiveLearner(X, task="tags")
    learner.teach(early, [{"rare": None}] * 8)
    goal = Find(learner, "rare", recall=0.9)
    assert "'rare' was added after 8 answers" in goal.report()
    while len(rows := goal.query(20)):
        goal.teach(rows, [truth[row] for row in rows])
    assert goal.verdict == "met"
    assert set(goal.found) == set(np.flatnonzero(X[:, 3] > 1))


def test_a_late_tag_that_was_seen_once_is_not_predicted_everywhere():
    learner = ActiveLearner(X, task="tags")
    learner.teach(range(60), [dict.fromkeys(tags, True) | {"odd": None} for tags in TRUTH[:60]])
    learner.teach(60, ["odd"])
    assert sum("odd" in tags for tags in learner.predict()) < 10
