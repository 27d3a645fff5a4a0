"""Numbers and tags in a team."""

import json

import numpy as np
import polars as pl
import pytest

from actboost import Project

X = np.random.default_rng(0).normal(size=(40, 2))


def test_a_rows_number_is_the_median_of_its_answers(tmp_path):
    project = Project.create(X, tmp_path / "p.actboost", task="number", team=True)
    for who, offset in [("ann", 0), ("bob", 0.5), ("cy", 90)]:
        project.teach({1: 10 + offset, 2: 20}, who=who)
    assert project.labels == {"1": 10.5, "2": 20}
    assert project.team().conflicts()["row_id"].to_list() == ["1"]
    project.team().settle({1: "11,5"})
    assert project.export()["label"][0] == 11.5
    assert len(project.next(3)) == 3


def test_tags_are_voted_on_one_by_one_among_those_who_knew_them(tmp_path):
    project = Project.create(X, tmp_path / "p.actboost", task="tags", team=True)
    project.teach({1: "a|b", 2: "none"}, who="ann")
    project.teach({1: "a", 2: "none"}, who="bob")
    project.teach({1: "a|late", 2: "b"}, who="cy")
    assert project.labels == {"1": ["a", "late"], "2": []}
    assert project.team().report()["compared"] == 2
    assert project.export(tag_columns=True)["tag_late"][:2].to_list() == [1, 0]


def test_numbers_that_are_nearly_the_same_are_no_conflict(tmp_path):
    project = Project.create(X, tmp_path / "p.actboost", task="number", team=True)
    project.teach({row: row for row in range(1, 21)}, who="ann")
    project.teach({row: row + 0.1 for row in range(1, 20)} | {20: 12}, who="bob")
    assert project.team().conflicts()["row_id"].to_list() == ["20"]
    assert [person["agreement"] for person in project.team().report()["people"]] == [0.95, 0.95]


@pytest.mark.parametrize(("apart", "skipped"), [(1, 0), (50, 5)])
def test_numbers_far_apart_count_against_an_audit(tmp_path, apart, skipped):
    project = Project.create(X, tmp_path / "p.actboost", task="number", team=True)
    project.teach({row + 1: 100 + X[row, 0] for row in range(20)})
    audit = project.audit(tolerance="5%")
    rows = audit.next(5)["row_id"]
    for who, answer in [("ann", 100 - apart), ("bob", 100 + apart)]:
        project.teach(dict.fromkeys(rows, answer), who=who)
    assert (audit.report()["skipped"], audit.report()["correct"]) == (skipped, 5 - skipped)


def test_each_annotator_who_chose_no_tag_has_a_vote(tmp_path):
    chose = [{"from_name": "label", "value": {"choices": ["a"]}}]
    given = [{"id": i, "completed_by": i, "result": r} for i, r in enumerate([[], [], chose], 1)]
    path = tmp_path / "export.json"
    path.write_text(json.dumps([{"id": 1, "data": {"row_id": "1"}, "annotations": given}]))
    project = Project.create(X, tmp_path / "p.actboost", task="tags", team=True)
    project.teach({2: "a"})
    project.teach(path)
    assert project.labels["1"] == [] and project.answers().filter(row_id="1").height == 3


def test_dollars_keep_their_thousands_beside_a_decimal_comma(tmp_path):
    (path := tmp_path / "a.csv").write_text('row_id,label\n1,"1,5"\n2,"$1,200"\n3,12%\n')
    project = Project.create(X, tmp_path / "p.actboost", task="number")
    project.teach(path)
    assert project.labels == {"1": 1.5, "2": 1200, "3": 0.12}


@pytest.mark.parametrize("given", [(29.55, 2955), (2955, 29.55), (0.2955, 29.55)])
def test_two_numbers_that_disagree_are_a_conflict_and_never_their_mean(tmp_path, given):
    project = Project.create(X, tmp_path / "p.actboost", task="number", team=True)
    project.teach({row: 20 + row for row in range(3, 12)} | {1: given[0], 2: 25}, who="ann")
    project.teach({1: given[1], 2: 35}, who="bob")
    assert project.labels["1"] == 29.55
    # The slip in row 1 does not make 25 and 35 look alike.
    assert sorted(project.team().conflicts()["row_id"]) == ["1", "2"]


def test_a_tag_added_midway_makes_no_conflict_and_lists_the_earlier_rows(tmp_path):
    project = Project.create(X, tmp_path / "p.actboost", task="tags", team=True)
    project.teach({1: "a", 2: "a", 3: "b", 4: "none"}, who="ann")
    project.teach({1: "a|late", 2: "b|late"}, who="bob")
    report = project.team().report()
    assert project.team().conflicts()["row_id"].to_list() == ["2"]
    assert [pair["classes"] for pair in report["confused"]] == [["a"], ["b"]]
    assert [person["agreement"] for person in report["people"]] == [0.5, 0.5]

    earlier = project.unasked("LATE").sort("row_id")
    assert earlier["row_id", "label"].rows() == [("3", "b"), ("4", "(none)")]
    project.teach(earlier.with_columns(label=pl.Series(["b|late", "none"])))
    assert project.unasked().is_empty()
    assert project.export(tag_columns=True)["tag_late"][:4].to_list() == [1, 1, 1, 0]
