"""Proofs in files of format 2 go on as they were, or reopen and say why."""

import json
import runpy
import zipfile
from pathlib import Path

import pytest

from actboost import Project

FORMATS = Path(__file__).with_name("formats")
made = runpy.run_path(FORMATS / "proofs.py")


def old(name):
    with zipfile.ZipFile(FORMATS / "2-proofs.zip") as archive:
        archive.extractall()
    return Project(f"{name}.actboost")


@pytest.mark.parametrize("name", [build.__name__ for build in made["KEPT"]])
def test_a_sound_proof_keeps_its_figures_its_predictions_and_its_order(name):
    project = old(name)
    found = json.loads(json.dumps(made["contents"](project)))
    assert found == json.loads(Path(f"{name}.json").read_text())


def test_a_half_done_proof_is_finished_under_the_new_name_of_its_class(monkeypatch):
    project = old("half_done")
    monkeypatch.setitem(made["TRUTHS"], "class", lambda x: "small" if x < 0.5 else "high")
    made["answer"](project, "class", project.next(again=True)["row_id"])
    made["work"](project, "class")
    assert len(project.labels) < made["SIZE"] / 2
    assert "began anew" not in project.goal_report()
    assert set(project.export()["label"]) == {"small", "high"}


def test_a_team_keeps_its_invitations_and_an_audit_takes_the_place_of_an_earlier_goal():
    project, token = old("team_audit"), Path("link.txt").read_text().split("token=")[1]
    assert project.is_team and project.invited(token) == "second shift"
    assert old("number_audit").goal(estimates=False)["kind"] == "audit"


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("replayed_stream", "reused the random numbers of an earlier proof"),
        ("merged_finish", "classes were merged after its rows were drawn"),
        ("merged_audit", "Classes were merged after this audit drew its rows"),
        ("false_copies", "took 300 of the rows for copies"),
        ("added_tag", "The tag 'c' was added"),
    ],
)
def test_a_claim_that_a_new_rule_does_not_support_reopens_and_says_why(name, why):
    project = old(name)
    assert project.claim()["verdict"] == "open"
    assert why in project.claim()["text"]
    assert len(project.next(5))


def test_the_proof_whose_numbers_were_reused_still_stands():
    project = old("replayed_stream")
    project.set_goal(accuracy=0.9, tolerance="5%")
    assert project.claim()["verdict"] == "met"
