"""The forecast and the advice between audits."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from actboost import ActiveLearner, Project
from actboost.project import advice as rules
from actboost.project.advice import (
    AUDIT_NOW,
    KEEP_LABELLING,
    UNLIKELY_TO_HELP,
    History,
    Trend,
    _sample,
    forecast_range,
)
from actboost.project.exporting import review_note

EVEN = ["a", "b"] * 40


@pytest.mark.parametrize(
    ("labels", "unlabelled", "outlook", "action"),
    [
        (EVEN, 900, Trend(0.97, 0.04, 20, 2), AUDIT_NOW),
        (EVEN, 900, Trend(0.97, 0.10, 20, 2), KEEP_LABELLING),
        (EVEN, 900, Trend(0.92, 0.04, 20, 2), KEEP_LABELLING),
        (EVEN, 900, Trend(0.92, 0.01, 20, 2), AUDIT_NOW),
        (EVEN, 900, Trend(0.80, 0.01, 20, 2), UNLIKELY_TO_HELP),
        (EVEN, 900, Trend(0.80, 0.04, 20, 2), UNLIKELY_TO_HELP),
        (EVEN, 900, Trend(0.88, 0.04, 20, 2), KEEP_LABELLING),
        (EVEN, 900, Trend(0.60, 0.06, 20, 2), KEEP_LABELLING),
        (EVEN[:40], 900, Trend(0.80, 0.01, 20, 2), KEEP_LABELLING),
        (EVEN, 900, Trend(0.99, None, None, 2), KEEP_LABELLING),
        (EVEN, 10, Trend(0.99, 0.0, 20, 2), KEEP_LABELLING),
        # A rare class that is barely found leaves predictions that are still and sure.
        (["a"] * 78 + ["b"] * 2, 900, Trend(0.99, 0.0, 20, 2), KEEP_LABELLING),
        (EVEN, 900, Trend(0.99, 0.0, 20, 1), KEEP_LABELLING),
    ],
)
def test_the_rules(labels, unlabelled, outlook, action):
    assert rules.advise(labels, unlabelled, outlook, 0.9)[0] == action


def test_the_range_narrows_with_labels_and_widens_with_few_rows():
    def width(n_labels, n_rows):
        low, high = forecast_range(0.8, n_labels, n_rows)
        assert low < 0.8 < high
        return high - low

    assert width(1000, 1000) < width(100, 1000) < width(100, 20)
    assert forecast_range(1.0, 500, 1000)[1] == 1


def test_no_forecast_while_new_classes_keep_coming():
    assert "12 classes have a single label" in rules.too_early([*EVEN[:30], *range(12)], 900)
    assert rules.too_early([*EVEN, *range(12)], 900) is None


def test_recent_labels_leave_out_an_audits():
    assert rules.earlier_count([True] * 65) == 40
    assert rules.earlier_count([True] * 65 + [False] * 200) == 40
    assert rules.earlier_count([True] * 200) == 150
    assert rules.earlier_count([True] * 25 + [False] * 200) is None


@pytest.mark.parametrize(("n", "one_class"), [(0, False), (12, False), (8, True), (60, True)])
def test_no_forecast_or_advice_from_few_labels_or_one_class(make_case, n, one_class):
    case = make_case(labelled=0)
    case.teach([i for i, label in case.truth.items() if label == "low" or not one_class][:n])
    found = case.project.advice()
    assert (found["action"], found["forecast"]) == (None, None)
    assert ("one class" in found["text"]) == one_class


def test_the_figures_match_two_separate_learners(make_case):
    case = make_case(labelled=60, noise=0.15)
    truth = list(case.truth.values())

    def shares(n):
        learner = ActiveLearner(case.table)
        learner.teach(range(n), truth[:n])
        return learner.predict_proba()[60:]

    now, before = shares(60), shares(40)
    found = case.project.status()["advice"]
    expected = now.max(axis=1).mean()
    assert found["forecast"] == pytest.approx(expected, abs=1e-4)
    assert found["changed"] == pytest.approx(np.mean(now.argmax(axis=1) != before.argmax(axis=1)))
    assert found["changed_over"] == 20
    low, high = found["forecast_range"]
    assert low < found["forecast"] < high
    assert found["text"].startswith(f"Forecast: {low:.0%} to {high:.0%}")
    series = case.project.settling()
    assert [point[0] for point in series] == [20, 30, 40, 50, 60]
    assert series[-1][2] == found["forecast"]


def test_refits_are_cached_and_follow_corrections(make_case, monkeypatch):
    case = make_case(labelled=50, noise=0.15)
    refits, refit = [], History._refit
    monkeypatch.setattr(History, "_refit", lambda self, n: refits.append(n) or refit(self, n))
    first = case.project.advice()
    assert Project(case.path).advice() == first
    assert refits == [50, 30]
    with closing(sqlite3.connect(case.path)) as db, db:
        db.execute("UPDATE cache SET value = 'damaged'")
    assert Project(case.path).advice() == first
    case.project.teach({"1": "low" if case.truth["1"] == "high" else "high"})
    assert case.project.advice()["forecast"] != first["forecast"]
    with closing(sqlite3.connect(case.path)) as db:
        assert db.execute("SELECT count(*) FROM cache WHERE key LIKE 'settling%'").fetchone() == (
            2,
        )


def test_an_audit_overrules_the_forecast(make_case):
    case = make_case(labelled=60, gap=3)
    case.project.audit(0.7)
    assert "under way" in case.project.advice()["text"]
    case.answer(case.project.audit(), 40)
    assert case.project.advice()["action"] is None
    case.label_further()
    assert case.project.advice()["action"] == AUDIT_NOW
    audit = case.project.audit()
    case.project.teach(dict.fromkeys(audit.next(12)["row_id"], "neither"))
    assert audit.verdict == "missed"
    assert case.project.advice()["action"] != AUDIT_NOW


def test_the_sample_has_unlabelled_rows_however_few():
    assert len(_sample(100_000, [1, 2, 3])) == 2000
    assert 77 in _sample(9000, [row for row in range(9000) if row != 77])


def test_the_note_on_the_least_safe_rows():
    confidence = np.array([0.9, 0.5, 0.9, 0.7, 1.0])
    # One mistake is expected, of which a fifth falls on the three safest rows.
    assert "80% of the mistakes" in review_note(confidence, 2)
    assert "93% of the rest" in review_note(confidence, 2)
    assert "all the predictions" in review_note(confidence, 5)
    assert "doubts none" in review_note(np.ones(5), 2)
