"""Guesses in `ActiveLearner`: what they add, what they cannot cost, and the forms they come in."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, ActiveLearner

N = 600


def table(seed=0):
    """Return rows with a noisy linear boundary, their classes, and a generator."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, 8))
    return X, np.where(X[:, :6].sum(axis=1) + rng.normal(size=N) > 0, "yes", "no"), rng


def flipped(y, wrong):
    return np.where(wrong, np.where(y == "yes", "no", "yes"), y).astype(object)


def taught(learner, y, n):
    for _ in range(n // 10):
        rows = learner.query(10)
        learner.teach(rows, y[rows])
    return learner


def accuracy(learner, y):
    return np.mean(learner.predict() == y)


def test_guesses_predict_before_the_first_answer_and_are_no_labels():
    X, y, rng = table()
    guesses = flipped(y, rng.random(N) < 0.15)
    guesses[N // 2 :] = None
    learner = ActiveLearner(X, guesses=guesses)
    assert learner.labels_ == {}
    assert learner.classes_.tolist() == ["no", "yes"]
    predicted, confidence = learner.predict(), learner.predict_proba().max(axis=1)
    assert np.mean(predicted[: N // 2] == guesses[: N // 2]) > 0.9
    assert np.mean(predicted[N // 2 :] == y[N // 2 :]) > 0.75
    covered, uncovered = (confidence - (predicted == y)).reshape(2, -1).mean(axis=1)
    assert abs(covered) < 0.1
    # Rules fall silent on the hard rows, so the student is cautious where there is no guess.
    assert uncovered < 0


def test_good_guesses_beat_both_themselves_and_the_answers_alone():
    X, y, rng = table()
    guesses = flipped(y, rng.random(N) < 0.15)
    both = accuracy(taught(ActiveLearner(X, guesses=guesses), y, 30), y)
    assert both > max(np.mean(guesses == y), accuracy(taught(ActiveLearner(X), y, 30), y)) + 0.02


@pytest.mark.parametrize("shuffled", [True, False])
def test_shuffled_or_missing_guesses_change_nothing(shuffled):
    X, y, rng = table()
    guesses = rng.permutation(y) if shuffled else [None] * N
    guessed = taught(ActiveLearner(X, guesses=guesses), y, 30)
    plain = taught(ActiveLearner(X), y, 30)
    assert list(guessed.labels_) == list(plain.labels_)
    np.testing.assert_array_equal(guessed.predict_proba(), plain.predict_proba())


def test_guesses_that_know_what_the_table_does_not_earn_trust():
    X, y, rng = table()
    learner = ActiveLearner(rng.normal(size=X.shape), guesses=y)
    assert accuracy(taught(learner, y, 20), y) > 0.95


def test_the_answers_tell_a_good_source_from_a_misleading_one():
    X, y, rng = table()
    sources = {"good": flipped(y, rng.random(N) < 0.1), "off": np.where(X[:, 7] > 0, "yes", "no")}
    assert accuracy(taught(ActiveLearner(X, guesses=sources), y, 40), y) > 0.88


def test_confidence_helps_and_its_scale_does_not_matter():
    X, y, rng = table()
    sure = rng.choice([0.55, 0.99], N)
    guesses, rows = flipped(y, rng.random(N) > sure), np.arange(60)

    def proba(confidence):
        learner = ActiveLearner(X, guesses=guesses, guess_confidence=confidence)
        learner.teach(rows, y[rows])
        return learner.predict_proba()

    p = proba(sure)
    for scale in (100 * sure, np.log(sure), [f"{s:.0%}" for s in sure]):
        np.testing.assert_allclose(proba(scale), p)
    truth = np.arange(N), (y == "yes").astype(int)
    assert np.log(p[truth]).mean() > np.log(proba(None)[truth]).mean() + 0.02


def test_probabilities_are_as_well_calibrated_as_without_guesses():
    def overconfidence(seed, guessed):
        X, y, rng = table(seed)
        guesses = flipped(y, rng.random(N) < 0.25) if guessed else None
        learner = taught(ActiveLearner(X, guesses=guesses), y, 60)
        rest = np.setdiff1d(np.arange(N), list(learner.labels_))
        right = learner.predict(rows=rest) == y[rest]
        return learner.predict_proba(rows=rest).max(axis=1).mean() - right.mean()

    plain, guessed = (np.mean([overconfidence(s, g) for s in range(4)]) for g in (False, True))
    assert guessed < 0.03
    assert abs(guessed) < abs(plain) + 0.03


def test_stray_text_is_counted_and_never_a_class():
    X, y, _ = table()
    guesses = y.astype(object)
    guesses[:3], guesses[3:43], guesses[43] = " YES", "I'm sorry, I cannot tell.", "maybe"
    for classes in (None, ["no", "yes"]):
        with pytest.warns(ActboostWarning, match="41 rows as having no guess"):
            learner = ActiveLearner(X, classes=classes, guesses=guesses)
        assert learner.classes_.tolist() == ["no", "yes"]


def test_answers_spell_the_classes():
    X, y, _ = table()
    learner = ActiveLearner(X, guesses=np.char.upper(y))
    learner.teach(np.arange(10), y[:10])
    assert learner.classes_.tolist() == ["no", "yes"]
    assert accuracy(learner, y) > 0.95
    assert learner.guesses_["guess"].tolist() == y.tolist()


def test_whole_numbers_with_gaps_stay_whole():
    X, y, _ = table()
    guesses = pd.Series(y == "yes", dtype=float).mask(np.arange(N) < 5)
    assert ActiveLearner(X, guesses=guesses).classes_.dtype.kind == "i"


def test_every_form_of_several_sources_gives_the_same():
    X, y, rng = table()
    columns = {name: flipped(y, rng.random(N) < 0.2).tolist() for name in "ab"}
    forms = (pd.DataFrame(columns), pl.DataFrame(columns), np.array(list(columns.values())).T)
    expected = ActiveLearner(X, guesses=columns).predict_proba()
    for form in forms:
        np.testing.assert_array_equal(ActiveLearner(X, guesses=form).predict_proba(), expected)


def test_new_rows_and_the_estimator_learn_from_the_guesses():
    X, y, _ = table()
    learner, (X_new, y_new, _) = ActiveLearner(X, guesses=y), table(1)
    learner.teach([0], y[:1])
    assert np.mean(learner.predict(X_new) == y_new) > 0.8
    estimator = pickle.loads(pickle.dumps(learner.to_estimator()))
    np.testing.assert_allclose(estimator.predict_proba(X_new), learner.predict_proba(X_new))


def test_guesses_lead_to_a_rare_class():
    X, _, _ = table()
    y = np.where(np.arange(N) % 100 == 7, "rare", "common")
    learner = ActiveLearner(X, classes=["common", "rare"], guesses=np.where(y == "rare", y, None))
    assert accuracy(learner, y) == 1
    learner.teach(np.arange(6), y[:6])
    assert "rare" in y[learner.query(2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guesses": ["a"]}, "1 entries for 3 rows"),
        ({"guesses": [["a", "b"]] * 3}, "must be one class"),
        ({"guess_confidence": [1, 1, 1]}, "needs the `guesses=`"),
        ({"guesses": list("aba"), "guess_confidence": [-2, 0.5, 3]}, "run from -2 to 3"),
        ({"guesses": dict.fromkeys("xy", (1, 2, 1)), "guess_confidence": [1] * 3}, "as a dict"),
    ],
)
def test_bad_guesses_are_refused(options, message):
    with pytest.raises(ActboostError, match=message):
        ActiveLearner([[0], [1], [2]], **options)


def test_new_rows_may_bring_their_own_guesses():
    X, y, rng = table()
    noise = rng.normal(size=X.shape)
    learner = ActiveLearner(noise[:300], guesses={"llm": y[:300]})
    learner.teach(np.arange(20), y[:20])
    assert learner.trusted_sources_ == ["llm"]
    assert np.mean(learner.predict(noise[300:], guesses=y[300:]) == y[300:]) > 0.95
    with pytest.raises(ActboostError, match="no source 'other'"):
        learner.predict(noise[300:], guesses={"llm": y[300:], "other": y[300:]})


def test_a_saved_model_takes_guesses_and_holds_no_row():
    X, y, rng = table()
    guesses, sure = flipped(y, rng.random(N) < 0.1), rng.random(N)
    learner = ActiveLearner(X, guesses=guesses, guess_confidence=sure)
    learner.teach(np.arange(20), y[:20])
    model, pool = pickle.loads(pickle.dumps(learner.fit_.standalone())), learner._pool
    saved = model.scores_with_guesses(pool.encoder, pool.frame, guesses, sure)
    np.testing.assert_allclose(saved, learner.scores(X, guesses=guesses, guess_confidence=sure))
    student = pickle.dumps(model.profiles)
    assert not any(row.tobytes() in student for row in pool.features(np.arange(N)).scores)


def tagged(seed=0):
    """Return rows, which of three tags each has, and guesses that are wrong on a tenth of those."""
    X, _, rng = table(seed)
    flags = X[:, :3] + X[:, 3:6] + rng.normal(size=(N, 3)) > 0.7
    return X, flags, flags ^ (rng.random(flags.shape) < 0.1)


def tag_lists(flags):
    return [np.array(["a", "b", "c"])[row].tolist() for row in flags]


def tag_accuracy(flags, n_answers, **options):
    learner = ActiveLearner(tagged()[0], task="tags", classes=["a", "b", "c"], **options)
    learner.teach(np.arange(n_answers), tag_lists(flags[:n_answers]))
    scores = learner.scores()
    return np.mean((scores[:, :-1] > scores[:, -1:]) == flags)


def test_guesses_of_tags_help_and_spread_to_other_rows():
    _, flags, guessed = tagged()
    guesses, alone = tag_lists(guessed), tag_accuracy(flags, 30)
    assert tag_accuracy(flags, 0, guesses=guesses) > 0.88
    assert tag_accuracy(flags, 30, guesses=guesses) > max(0.88, alone + 0.05)
    assert tag_accuracy(flags, 30, guesses=[None] * 400 + guesses[400:]) > alone + 0.03


def test_shuffled_guesses_of_tags_change_nothing():
    _, flags, guessed = tagged()
    shuffled = tag_lists(np.random.default_rng(0).permutation(guessed))
    assert tag_accuracy(flags, 30, guesses=shuffled) == tag_accuracy(flags, 30)


def test_guesses_of_tags_that_the_table_cannot_explain_are_used():
    flags = np.random.default_rng(1).random((N, 3)) < 0.3
    assert tag_accuracy(flags, 0, guesses=tag_lists(flags)) == 1
    assert tag_accuracy(flags, 30, guesses=tag_lists(flags)) > 0.95


def test_guesses_of_tags_are_listed_explained_and_saved():
    X, flags, guessed = tagged()
    learner = ActiveLearner(
        X, task="tags", guesses=[", ".join(t) or "none" for t in tag_lists(guessed)]
    )
    assert learner.guesses_["guess"].tolist() == list(map(tuple, tag_lists(guessed)))
    assert len(learner.query(3)) == 3
    learner.teach(np.arange(20), tag_lists(flags[:20]))
    assert learner.explain(30)[0].guesses == {"guess": tuple(tag_lists(guessed)[30])}
    assert "guess" in str(learner.explain(30)[0])
    assert learner.to_estimator().predict(X[:50]).tolist() == learner.predict(X[:50]).tolist()
