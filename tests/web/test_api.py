"""The page's routes, against a real server and a real project file."""

import io
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import polars as pl
import pytest

from actboost import ActiveLearner, Project
from actboost.project.storage import store


def rows_of(reply):
    return [card["row"] for card in reply["rows"]]


def test_set_up_previews_the_table_and_then_makes_the_project(table, serve):
    labels = pl.Series("Label", ["low", "High ", "high"] + [""] * 197)
    pl.read_csv(table, infer_schema=False).with_columns(labels).write_csv(table)
    path, before = table.with_suffix(".actboost"), table.read_bytes()
    served = serve(path, table)
    assert served.get("project")["setup"]
    assert served.http.get("/api/tally").status_code == 409
    preview = served.get("setup")
    assert (preview["rows"], preview["id"], preview["label"]) == (200, "id", "Label")
    assert [c["type"] for c in preview["columns"]][1:3] == ["number", "number"]
    assert served.post("setup/labels", column="label")["counts"] == [["High", 2], ["low", 1]]

    refused = served.http.post("/api/setup", json={"id": "size", "label": "size"})
    assert refused.status_code == 400
    assert not path.exists()

    tally = served.post("setup", id="id", label="Label", classes=["mid"], types={"noise": "ignore"})
    assert [(c["name"], c["count"]) for c in tally["classes"]] == [
        ("mid", 0),
        ("low", 1),
        ("High", 2),
    ]
    roles = {c["name"]: c["role"] for c in served.get("project")["columns"]}
    assert [roles[name] for name in ("id", "noise", "size", "Label")] == [
        "id",
        "ignored",
        "feature",
        "label",
    ]
    assert "already set up" in served.http.post("/api/setup", json={}).json()["error"]
    assert table.read_bytes() == before


def test_a_project_made_by_a_command_during_set_up_is_opened(table, serve):
    served = serve(table.with_suffix(".actboost"), table)
    Project.create(table, id="id")
    assert served.get("project")["tally"]["rows"] == 200


def test_cells_come_as_written_with_their_place_in_the_column(table, served):
    written = pl.read_csv(table, infer_schema=False).fill_null("")
    sizes = written["size"].cast(float)
    for card in served.post("next", tab="a", count=12)["rows"]:
        row = card["row"]
        assert card["cells"] == list(written.row(row))
        assert card["places"][2]["below"] == pytest.approx((sizes < sizes[row]).mean())
        assert set(card) == {"row", "id", "cells", "places", "reason", "version"}  # and so no guess


def test_a_retry_changes_nothing_even_after_a_correction_and_a_restart(project, served, serve):
    first = served.post("answers", key="1", row=3, label="low")
    assert served.post("answers", key="1", row=3, label="low") == first
    served.post("answers", key="2", row=3, label="high")
    served = serve(project.path)
    served.post("answers", key="1", row=3, label="low")
    card = served.get("rows/3")
    assert [entry["label"] for entry in card["history"]] == ["high", "low"]
    assert card["label"] == "high"


def test_undo_takes_back_its_own_answer_and_nobody_elses(project, served, labels_in):
    served.post("answers", key="1", row=3, label="low")
    served.post("answers", key="2", row=3, label="high")
    served.post("answers", key="3", row=3)
    project.teach({"r9": "high"})
    assert labels_in(project.path) == {"r9": "high"}
    for key, label in [("3", "high"), ("2", "low"), ("2", "low"), ("never sent", "low")]:
        served.post("undo", key="u", answer=key)
        assert labels_in(project.path) == {"r3": label, "r9": "high"}


def test_tabs_and_commands_get_different_rows(taught, served):
    handed_out = {int(row_id[1:]) for row_id in taught.next(5)["row_id"]}
    first = rows_of(served.post("next", tab="a", count=4))
    served.post("answers", key="1", row=first[0], skipped=True)
    second = rows_of(served.post("next", tab="b", count=4))
    assert len({*range(20), *handed_out, *first, *second}) == 33
    again = rows_of(served.post("next", tab="a", held=first[1:2], count=4))
    assert not {*first[:2], *second} & {*again}


def test_answers_from_many_tabs_at_once_all_arrive(served):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda r: served.post("answers", key=str(r), row=r, label="low"), range(24)))
    assert served.get("tally")["labelled"] == 24


def test_the_last_rows_are_asked_though_a_closed_tab_held_them(project, served):
    project.teach({f"r{row}": "low" for row in range(3, 200)})
    for tab in "ab":
        assert sorted(rows_of(served.post("next", tab=tab, count=10))) == [0, 1, 2]
    for path in ("next", "next/random"):
        assert served.post(path, tab="a", held=[0, 1, 2])["rows"] == []


@pytest.mark.filterwarnings("ignore:.*unlike the project")
def test_added_rows_can_be_shown(project, served):
    served.get("project")
    project.add(pl.DataFrame({"id": ["new"], "noise": ["0"], "size": ["99"], "code": ["x"]}))
    assert served.get("tally")["rows"] == 201
    assert served.get("rows/200")["places"][2]["at"] == 1


def test_lists(taught, served):
    served.post("answers", key="1", row=30, label="high")  # a slip
    served.post("answers", key="2", row=31, skipped=True)
    history = served.get("lists/history", limit=3)
    assert (rows_of(history), history["more"]) == ([31, 30, 19], True)
    rest = served.get("lists/history", label="low", offset=8)
    assert (rows_of(rest), rest["more"]) == ([2, 0], False)
    assert rows_of(served.get("lists/skipped")) == [31]
    assert rows_of(served.get("lists/search", text="NEEDLE")) == [77]
    assert rows_of(served.get("lists/search", text=".*[")) == []
    doubt = served.get("lists/doubtful")["rows"][0]
    assert (doubt["row"], doubt["label"], doubt["suggested"]) == (30, "high", "low")


def test_the_model_ranks_guesses_and_maps(taught, served):
    assert served.post("next", tab="a")["ranking"][0] == 2
    assert served.get("rows/101/prediction")["label"] == "high"
    points = served.get("map")["points"]
    assert [point["row"] for point in points if point["given"]] == list(range(20))
    assert [point["label"] for point in points] == ["low", "high"] * 100


def test_no_view_needs_labels(project, served):
    for n_labels in (0, 8):
        project.teach({f"r{row}": "low" for row in range(n_labels)})
        assert served.get("rows/0/prediction") == {
            "label": None,
            "reason": "A prediction needs labels of two classes.",
        }
        assert served.get("advice")["action"] is None
        assert served.get("lists/doubtful")["rows"] == []
        assert not any(point["doubtful"] for point in served.get("map")["points"])
        assert len(served.get("settling")["points"]) < 2
        assert "two classes" in served.http.post("/api/goal/again", json={}).json()["error"]


def test_an_audit_asks_its_rows_and_then_none_that_would_end_it(taught, served):
    taught.audit(0.5)
    for i in range(40):
        if not (cards := served.post("next", tab="t")["rows"]):
            break
        row = cards[0]["row"]
        for _ in range(2):
            served.post("answers", key=str(i), row=row, label=("low", "high")[row % 2])
    goal = served.get("goal")["goal"]
    assert (goal["verdict"], goal["details"]["answered"]) == ("met", i)
    assert goal["details"]["trace"][0][1] < 0.5 <= goal["details"]["trace"][-1][1]
    assert served.post("next/random", tab="t")["rows"] == []
    (card,) = served.post("next", tab="t", keep_going=True)["rows"]
    tally = served.post("answers", key="more", row=card["row"], label="low", reason=card["reason"])
    assert tally["claim"]["covers"]


def test_export_is_what_the_project_exports(taught, served, markup):
    csv = served.http.post("/api/export", json={"format": "csv", "probabilities": True})
    table = pl.read_csv(csv.content, infer_schema=False)
    assert table["label"].to_list() == taught.export()["label"].to_list()
    assert {"p_low", "p_high"} < set(table.columns)
    excel = served.http.post("/api/export", json={"format": "xlsx"})
    sheet = openpyxl.load_workbook(io.BytesIO(excel.content)).active
    assert sheet.max_row == 201
    assert f"{markup} hay" in [cell.value for cell in sheet[2]]


@pytest.mark.filterwarnings("ignore:The model failed")
def test_labelling_and_export_outlive_a_broken_model(taught, served, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("broken")

    monkeypatch.setattr(ActiveLearner, "query", fail)
    monkeypatch.setattr(ActiveLearner, "scores", fail)
    reply = served.http.post("/api/next", json={"tab": "a"}, headers={"Connection": "close"})
    assert (reply.status_code, "RuntimeError" in reply.json()["error"]) == (500, True)
    assert served.post("next/random", tab="a")["rows"] == []
    (card,) = served.post("next/random", tab="a", failed=True)["rows"]
    assert served.post("answers", key="1", row=card["row"], label="low")["labelled"] == 21
    assert served.http.post("/api/export", json={"format": "csv"}).headers["Blank-Labels"] == "179"


def test_a_file_that_cannot_be_written_asks_for_a_retry(project, served, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_TIMEOUT", 0.01)
    other = sqlite3.connect(project.path, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    reply = served.http.post("/api/answers", json={"key": "1", "row": 0, "label": "low"})
    other.close()
    assert (reply.status_code, "locked" in reply.json()["error"]) == (503, True)
    assert served.post("answers", key="1", row=0, label="low")["labelled"] == 1


def test_bad_requests_get_a_reason_and_change_nothing(served):
    before = served.get("tally")
    for path, body in [
        ("answers", "{"),
        ("answers", "[]"),
        ("answers", "[" * 100_000),
        ("answers", b"\xff\xfe\x00"),
        ("answers", '{"key": "k", "row": 200, "label": "low"}'),
        ("answers", '{"key": "k", "row": -1, "label": "low"}'),
        ("answers", '{"key": "k", "row": 1e99, "label": "low"}'),
        ("answers", '{"key": "k", "row": true, "label": "low"}'),
        ("answers", '{"key": "k", "row": 1, "label": "  "}'),
        ("answers", '{"key": "k", "row": 1, "label": "\\ud800"}'),
        ("answers", '{"key": "k", "row": 1, "lable": "low"}'),
        ("answers", '{"key": "k", "row": 1, "label": "low", "skipped": true}'),
        ("next", '{"tab": "a", "count": 1000000}'),
        ("next", '{"tab": "a", "held": [200]}'),
        ("next/random", '{"tab": "a", "held": [200]}'),
        ("classes/rename", '{"old": "none", "new": "x"}'),
        ("goal", '{"kind": "audit", "settings": {"target": NaN}}'),
        ("goal", '{"kind": "count", "settings": {"margin": "wide", "by": 3}}'),
        ("goal", '{"kind": "compare", "settings": {"sources": 3}}'),
        ("goal", '{"kind": "find", "settings": {"self": 1}}'),
        ("goal", '{"kind": "finish", "settings": {"random_state": -0.5}}'),
        ("goal", '{"kind": "none"}'),
        ("export", '{"format": "../x"}'),
        ("export", '{"format": "csv"}'),
        ("rows/200", None),
        ("rows/200/prediction", None),
        ("rows/" + "9" * 30, None),
        ("lists/none", None),
        ("lists/history?limit=0", None),
        ("none", None),
    ]:
        reply = served.http.request(
            "GET" if body is None else "POST",
            f"/api/{path}",
            content=body,
            headers={"Content-Type": "application/json"},
        )
        assert 400 <= reply.status_code < 500, (path, body)
        assert reply.json()["error"]
    assert served.get("tally") == before
