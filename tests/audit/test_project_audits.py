"""Audits within a project."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, Project
from actboost.project import Session
from actboost.project.goals.audit import uniform_draws


def upcoming(project, n):
    return [pick.row for pick in Session(project).next_drawn(n)]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def test_the_claim_is_true_of_what_export_writes(make_case):
    case = make_case(noise=0.1)
    before = case.project.export()
    audit = case.project.audit(0.6)
    batch = audit.next(5)
    assert batch.columns == ["row_id", "x", "y", "label"]
    assert set(batch["label"]) == {""}
    asked = case.answer(audit, 150)

    predicted = before.filter(source="predicted")
    right = {i: case.truth[i] == label for i, label in predicted.select("row_id", "label").rows()}
    report = audit.report()
    assert (report["rows"], report["answered"]) == (560, 150)
    assert report["correct"] == sum(right[i] for i in asked) < 150
    assert audit.interval[0] < np.mean(list(right.values())) < audit.interval[1]
    assert (audit.verdict, report["covers"]) == ("met", True)
    assert json.loads(json.dumps(case.project.status()))["audit"] == report

    after, was_asked = case.project.export(), pl.col("row_id").is_in(asked)
    assert after.filter(~was_asked).equals(before.filter(~was_asked))
    corrected = after.filter(was_asked).select("row_id", "label", "source").rows()
    assert set(corrected) == {(i, case.truth[i], "given") for i in asked}
    assert not case.project.export(latest=True).equals(after)
    assert "does not cover" in case.project.claim(latest=True)["text"]
    assert case.project.export().equals(after)


def test_it_resumes_in_a_new_process_with_no_cache_and_no_model(make_case, monkeypatch):
    case = make_case()
    audit = case.project.audit(0.8, 0.9)
    case.answer(audit, 7)
    waiting, exported = audit.next(4), case.project.export()
    sql(case.path, "DELETE FROM cache")
    monkeypatch.setattr("actboost.learner.ActiveLearner", None)
    reopened = Project(case.path)
    resumed = reopened.audit()
    assert resumed.report() == audit.report()
    assert (resumed.report()["target"], resumed.report()["confidence"]) == (0.8, 0.9)
    assert resumed.next(4).equals(waiting)
    assert reopened.export().equals(exported)


def test_labelling_further_ends_the_audit_and_undo_brings_it_back(make_case):
    case = make_case(noise=0.1)
    audit = case.project.audit()
    case.answer(audit, 30)
    frozen, interval = case.project.export(), audit.interval
    case.label_another()
    report = audit.report()
    assert (report["active"], report["covers"], audit.interval) == (False, False, interval)
    assert "no longer covers" in report["text"]
    assert case.project.export().equals(case.project.export(latest=True))
    assert len(case.project.labels) == 71
    with pytest.raises(ActboostError, match="has ended"):
        audit.next()
    case.project.undo()
    assert audit.report()["covers"]
    assert case.project.export().equals(frozen)


def test_a_batch_counts_in_the_order_drawn(make_case):
    case = make_case()
    audit = case.project.audit()
    row_ids = audit.next(80)["row_id"].to_list()
    case.teach(row_ids)
    in_order = audit.interval
    case.project.undo()
    case.teach(row_ids[:9:-1])
    assert (audit.verdict, audit.report()["passed_over"]) == ("open", 10)
    assert audit.next(10)["row_id"].to_list() == row_ids[:10]
    case.teach(row_ids[:10])
    assert (audit.verdict, audit.interval) == ("met", in_order)


def test_corrections_and_skips_move_the_claim_and_do_not_end_it(make_case):
    case = make_case()
    audit = case.project.audit()
    first = case.answer(audit, 40)[0]
    clean = audit.interval
    case.project.teach({first: "a slip"})
    assert audit.interval[0] < clean[0]
    assert audit.report()["classes"]["a slip"]["recall"] == [0, 0]
    case.project.skip(first)
    assert (audit.report()["skipped"], audit.interval[1]) == (1, 1)
    assert audit.interval[0] < clean[0]
    assert first not in audit.next(600)["row_id"]
    case.teach([first])
    assert (audit.interval, audit.report()["covers"]) == (clean, True)


def test_rows_skipped_before_are_covered_and_asked(make_case):
    case = make_case(size=50)
    case.project.skip([str(i) for i in range(41, 51)])
    for _ in range(2):  # and so are those that an earlier audit skipped
        audit = case.project.audit(new=True)
        assert len(upcoming(case.project, 50)) == 10
        for row in upcoming(case.project, 50):
            Session(case.project).answer(row, None)
        report = audit.report()
        assert (report["skipped"], report["interval"], report["labels_needed"]) == (
            10,
            [0, 1],
            None,
        )


def test_added_rows_are_not_covered(make_case):
    case = make_case()
    audit = case.project.audit()
    case.answer(audit, 5)
    before = case.project.export()
    case.project.add(case.table.head(20).with_columns(pl.col("y") + 0.5))
    report = case.project.audit().report()  # half done, so it resumes
    assert (report["number"], report["uncovered_rows"], report["covers"]) == (1, 20, False)
    assert "does not cover 20 rows" in report["text"]
    after = case.project.export()
    assert after.head(600).equals(before)
    assert set(after.tail(20)["label"]) == {"high", "low"}
    case.answer(audit, 100)
    report = case.project.audit().report()
    assert (report["number"], report["rows"], report["covers"]) == (2, 475, True)
    assert not audit.report()["active"]


def test_renames_and_merges_carry_the_frozen_predictions_along(make_case):
    case = make_case(noise=0.2)
    audit = case.project.audit()
    case.answer(audit, 40)
    before, labels = audit.report(), case.project.export()["label"]
    case.project.rename_class("high", "up")
    assert audit.report()["interval"] == before["interval"]
    assert audit.report()["classes"]["up"] == before["classes"]["high"]
    assert case.project.export()["label"].equals(labels.replace("high", "up"))
    case.project.rename_class("low", "up", merge=True)
    # The errors that were drawn stay counted, though the merge has made those rows right.
    assert before["correct"] == audit.report()["correct"] < 40
    assert audit.interval[0] == before["interval"][0]
    assert set(case.project.export()["label"]) == {"up"}


def test_each_audit_gets_a_smaller_part_of_the_budget(make_case):
    case = make_case(gap=3)
    alphas, orders = [], []
    for _ in range(3):
        audit = case.project.audit(new=True)
        alphas.append(uniform_draws(case.project.goals).alpha)
        orders.append(upcoming(case.project, 5))
        case.answer(audit, 1)
        case.project.undo()  # which refunds nothing
    assert alphas == pytest.approx([0.05 / 2, 0.05 / 6, 0.05 / 12])
    assert len({tuple(order) for order in orders}) == 3


def test_an_audit_with_no_answers_costs_nothing(make_case):
    case = make_case()
    unused = case.project.audit()
    unused.next(5)
    case.label_another()
    assert case.project.audit(confidence=0.99).report()["number"] == 1
    assert case.project.status()["handed_out"] == 0
    with pytest.raises(ActboostError, match="taken the place"):
        unused.report()


def test_the_target_may_change_but_not_the_confidence(make_case):
    case = make_case()
    audit = case.project.audit(0.99)
    case.answer(audit, 40)
    interval = audit.interval
    assert audit.verdict == "open"
    lowered = case.project.audit(0.7)
    assert (lowered.verdict, lowered.interval, lowered.report()["number"]) == ("met", interval, 1)
    with pytest.raises(ActboostError, match="began at 95% confidence"):
        case.project.audit(confidence=0.8)


def test_it_says_when_guessing_would_do_as_well(make_case):
    case = make_case(labelled=0)
    case.truth = {i: "rare" if int(i) % 40 == 1 else "usual" for i in case.truth}
    case.teach(list(case.truth)[:40])
    audit = case.project.audit(0.8)
    case.answer(audit, 100)
    assert audit.verdict == "met"
    assert "no better than always guessing the commonest class, 'usual'" in audit.report()["text"]


def test_the_trace_is_the_interval_after_each_answer(make_case):
    case = make_case(noise=0.2)
    audit, seen = case.project.audit(), [[0, 0, 1]]
    for n, row in enumerate(upcoming(case.project, 12), 1):
        Session(case.project).answer(row, case.truth[str(row + 1)])
        seen.append([n, *audit.interval])
    assert case.project.goal()["details"]["trace"] == seen
    case.project.teach(dict.fromkeys(list(case.project.labels)[-11:], "other"))
    corrected = case.project.goal()["details"]["trace"]
    assert corrected[:2] == seen[:2]
    assert corrected[-1] == [12, *audit.interval] != seen[-1]


def test_a_row_that_was_on_a_screen_when_it_began_does_not_end_it(make_case):
    case = make_case()
    session = Session(case.project)
    (pick,) = session.next()
    audit = case.project.audit()
    session.answer(pick.row, "low", reason=pick.reason)
    assert (audit.report()["active"], audit.report()["answered"]) == (True, 0)
    session.answer(599, "low", reason="searched")
    assert not audit.report()["active"]


def test_next_gives_its_rows_until_the_verdict_and_then_the_models(make_case):
    case = make_case(gap=2)
    audit = case.project.audit(0.7)
    while audit.verdict == "open":
        case.label_further(10)
    assert audit.report()["covers"]
    assert set(case.project.history()["reason"][40:]) == {"drawn"}
    case.label_further()
    assert (audit.report()["active"], case.project.goal()) == (False, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"labelled": 1}, "two classes"), ({"size": 40}, "Every row has a label")],
)
def test_nothing_to_audit(make_case, options, message):
    case = make_case(**options)
    with pytest.raises(ActboostError, match=message):
        case.project.audit()
    assert case.project.status()["audit"] is None


def test_damaged_predictions_are_named_as_such(make_case):
    case = make_case()
    case.project.audit()
    sql(case.path, "UPDATE goals SET state = substr(state, 1, 500)")
    with pytest.raises(ActboostError, match="damaged"):
        Project(case.path).audit()
