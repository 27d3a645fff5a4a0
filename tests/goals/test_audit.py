"""How `Audit` behaves for its caller."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from actboost import ActboostError, ActboostWarning, Audit


def case(size=400, accuracy=0.9, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=size)
    return np.where(rng.random(size) < accuracy, truth, 1 - truth), truth


def answered(predictions, truth, n, **options):
    audit = Audit(predictions, **options)
    audit.teach(rows := audit.query(n), truth[rows])
    return audit


def test_it_starts_knowing_nothing():
    audit = Audit(["a", "b"] * 500)
    assert (audit.interval, audit.verdict, audit.baseline) == ((0, 1), "open", None)
    assert audit.precision == audit.recall == {"a": (0, 1), "b": (0, 1)}
    assert 47 < audit.labels_needed < 300


def test_rows_come_once_each_in_a_seeded_order():
    predictions, truth = case(30)
    audit = Audit(predictions, random_state=3)
    first = audit.query(10)
    assert list(audit.query(10)) == list(first)
    assert list(Audit(predictions, random_state=3).query(10)) == list(first)
    assert list(Audit(predictions, random_state=4).query(10)) != list(first)
    audit.teach(first, truth[first])
    rest = audit.query(100)
    assert sorted([*first, *rest]) == list(range(30))
    audit.teach(rest, truth[rest])
    assert audit.query(5).shape == (0,)
    assert audit.query(5).dtype.kind == "i"


def test_a_training_set_chosen_with_the_same_seed_is_not_drawn_first():
    trained_on = np.random.default_rng(0).permutation(5000)[:100]
    assert np.isin(Audit(np.ones(5000), random_state=0).query(100), trained_on).sum() < 15


def test_the_predictions_are_frozen():
    predictions = np.ones(100, int)
    audit = Audit(predictions)
    predictions[:] = 0
    audit.teach(audit.query(60), [1] * 60)
    assert audit.verdict == "met"


@pytest.mark.parametrize("seed", range(4))
def test_a_census_is_exact(seed):
    predictions, truth = case(90, 0.8, seed)
    audit = answered(predictions, truth, 90, confidence=0.3)  # low enough for bounds to fail
    accuracy = np.mean(predictions == truth)
    assert audit.interval == (accuracy, accuracy)
    assert audit.precision[1] == (np.mean(truth[predictions == 1]),) * 2
    assert audit.recall[1] == (np.mean(predictions[truth == 1]),) * 2
    audit.target = accuracy
    assert audit.verdict == "met"
    audit.target = accuracy + 1e-9
    assert audit.verdict == "missed"


@pytest.mark.parametrize(("accuracy", "verdict"), [(0.99, "met"), (0.6, "missed")])
def test_the_interval_narrows_to_a_verdict(accuracy, verdict):
    predictions, truth = case(3000, accuracy)
    audit, last = Audit(predictions), (0, 1)
    for _ in range(120):
        audit.teach(rows := audit.query(), truth[rows])
        low, high = audit.interval
        assert last[0] <= low <= high <= last[1]
        last = low, high
    assert (audit.verdict, audit.labels_needed) == (verdict, 0)


@pytest.mark.parametrize("seed", range(12))
def test_only_the_answers_in_force_matter(seed):
    """Any history of slips, skips, undoing and disorder equals its end state taught at once."""
    rng = np.random.default_rng(seed)
    predictions, truth = case(int(rng.integers(60, 300)), 0.85, seed)
    options = {"target": 0.8, "confidence": rng.choice([0.4, 0.9]), "random_state": seed}
    options["probabilities"] = rng.random(len(truth)) if seed % 2 else None
    audit, state = Audit(predictions, **options), {}
    rows = audit.query(60)
    for step in range(90):
        row = rows[min(step, 59)] if rng.random() < 0.7 else rng.choice(rows)
        action = rng.choice(["teach", "slip", "skip", "forget"], p=[0.85, 0.05, 0.05, 0.05])
        if action == "forget":
            audit.forget([row])
            state.pop(row, None)
        else:
            state[row] = {"teach": truth[row], "slip": 1 - truth[row], "skip": None}[action]
            audit.teach([row], [state[row]])
        fresh = Audit(predictions, **options)
        fresh.query(60)
        fresh.teach(list(state), list(state.values()))
        low, high = audit.interval
        assert (low, high) == fresh.interval
        assert audit.verdict == ("met" if low >= 0.8 else "missed" if high < 0.8 else "open")
    assert list(audit.query(5)) == list(fresh.query(5))
    assert audit.recall == fresh.recall


def test_a_skip_counts_against_both_ends_until_it_is_taught():
    predictions, truth = case(2000)
    audit = answered(predictions, truth, 100)
    full, rows = audit.interval, Audit(predictions).query(100)[::7]
    audit.teach(rows, 1 - predictions[rows])
    as_wrong = audit.interval
    audit.teach(rows, predictions[rows])
    as_right = audit.interval
    audit.skip(rows)
    assert audit.interval == (as_wrong[0], as_right[1])
    assert not set(rows) & set(audit.query(2000))
    audit.teach(rows, truth[rows])
    assert audit.interval == full


def test_answering_only_the_right_rows_of_a_batch_proves_nothing():
    predictions, truth = case(2000, 0.8)
    audit = Audit(predictions)
    rows = audit.query(500)
    easy = rows[predictions[rows] == truth[rows]]
    audit.teach(easy, truth[easy])
    assert audit.verdict == "open"
    assert audit.interval[0] == answered(predictions, truth, 500).interval[0]


def test_skipping_everything_leaves_no_way_to_a_verdict():
    audit = Audit([1] * 20)
    audit.teach(audit.query(20), pd.Series([pd.NA] * 20, dtype="string"))
    assert (audit.interval, audit.verdict, audit.labels_needed) == ((0, 1), "open", None)


def test_a_rare_class_shows_in_the_baseline_and_the_recall():
    truth = np.where(np.arange(3000) < 90, "yes", "no")
    audit = answered(["no"] * 3000, truth, 400)
    assert audit.verdict == "met"
    assert (audit.baseline.label, audit.baseline.beaten) == ("no", False)
    assert audit.baseline.share == pytest.approx(0.97, abs=0.03)
    assert audit.recall["yes"] == (0, 0)
    assert answered(truth, truth, 600).baseline.beaten


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pd.Categorical, pl.Series])
def test_any_kind_of_sequence(kind):
    audit = Audit(kind(["a"] * 50))
    audit.teach(audit.query(50), kind(["a"] * 49 + ["b"]))
    assert audit.interval == (0.98, 0.98)


def test_any_hashable_labels_and_single_rows():
    predictions = [("a", 1), 2, "2.5", False]
    audit = Audit(predictions, target=1)
    for row in audit.query(4):
        audit.teach(row, predictions[row])
    assert audit.verdict == "met"
    assert "4 answers, accuracy 1.000 to 1.000" in repr(pickle.loads(pickle.dumps(audit)))


def test_a_label_of_another_type_is_pointed_out():
    audit = Audit([1] * 10)
    with pytest.warns(ActboostWarning, match="differ in type"):
        audit.teach(audit.query(), ["1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictions": []}, "no predictions"),
        ({"predictions": "abc"}, "must be a sequence"),
        ({"predictions": np.ones((3, 2))}, "one label for each row"),
        ({"predictions": [[1], [2]]}, "one label for each row"),
        ({"predictions": [1, None]}, "missing"),
        ({"predictions": np.array([1, np.nan])}, "missing"),
        ({"target": 90}, r"For 90%, give 0\.9"),
        ({"target": float("nan")}, "target must be"),
        ({"confidence": 1}, "below 1"),
        ({"random_state": "abc"}, "random_state must be"),
        ({"probabilities": [0.5]}, "each of the 3"),
        ({"probabilities": [0.5, 2, 0.5]}, "between 0 and 1"),
        ({"probabilities": ["a", "b", "c"]}, "must be numbers"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ActboostError, match=message):
        Audit(**{"predictions": [1, 2, 3], **options})


def test_bad_answers_change_nothing():
    audit = Audit([1] * 10)
    rows = audit.query(2)
    other = min(set(range(10)) - set(rows))
    for call, message in [
        (lambda: audit.teach([rows[0], other], [1, 1]), "has not been drawn"),
        (lambda: audit.teach([rows[0], -1], [1, 1]), "no row -1"),
        (lambda: audit.teach([0.5], [1]), "whole numbers"),
        (lambda: audit.teach(rows, [1]), "2 rows but 1 labels"),
        (lambda: audit.teach(rows[0], [1]), "one label for each row"),
        (lambda: audit.query(-1), "0 or more"),
    ]:
        with pytest.raises(ActboostError, match=message):
            call()
    assert audit.interval == (0, 1)
