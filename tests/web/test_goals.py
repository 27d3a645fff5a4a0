"""Goals on the page."""

import io
import re

import polars as pl
import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

from actboost import Project
from actboost.goals import GOALS


def test_the_routes_set_prove_and_clear_a_goal(serve, taught):
    served = serve(taught.path)
    assert (
        served.post("goal", kind="finish", settings={"accuracy": 0.8})["goal"]["verdict"] == "open"
    )
    wrong = {"kind": "finish", "settings": {"recall": 0.9}}
    assert served.http.post("/api/goal", json=wrong).status_code == 400
    while cards := served.post("next", tab="t", count=10)["rows"]:
        for card in cards:
            row = card["row"]
            tally = served.post("answers", key=str(row), row=row, label=("low", "high")[row % 2])
    assert tally["goal"]["verdict"] == "met" and tally["labelled"] < 100
    assert served.post("next/random", tab="t")["rows"] == []
    assert served.get("goal")["goal"]["needed"] == [0, 0]
    assert "Seed" in served.http.get("/api/goal/report").text
    export = served.http.post("/api/export", json={"format": "csv", "proved": True})
    assert pl.read_csv(io.BytesIO(export.content)).height == 200
    assert served.post("goal", kind=None)["goal"] is None
    assert [cost["accuracy"] for cost in served.get("goal/costs")["costs"]] == [0.9, 0.95, 0.99]


def test_replacing_a_met_goal_asks_first_and_both_screens_show_one_claim(
    page, person, serve, audited
):
    page.goto(serve(audited.path).url + "#progress")
    claim = audited.goal()["claim"]
    person.sees(claim)
    page.get_by_role("button", name="Change the goal").click()
    page.get_by_role("radio", name="Get a label for every row").check()
    page.get_by_role("button", name="Set the goal").click()
    person.sees("will no longer make that claim")
    page.get_by_role("button", name="Cancel").click()
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Export", exact=True).click()
    person.sees(claim)
    assert audited.goal()["kind"] == "audit"


def test_a_goal_is_met_raised_and_cleared_on_the_page(page, person, serve, taught):
    taught.teach({f"r{row}": ("low", "high")[row % 2] for row in range(98)})
    taught.set_goal(accuracy=0.495)
    page.goto(serve(taught.path).url)
    person.label()
    person.sees("Goal met: get 49.5% of the rows right")
    page.get_by_role("link", name="Details").click()
    page.get_by_role("button", name="Aim for 99%").click()
    person.pause()
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_role("heading", name="Get 99% of the rows right")).to_be_visible()
    page.get_by_role("button", name="Change the goal").click()
    page.get_by_role("radio", name="Just label").check()
    page.get_by_role("button", name="Set the goal").click()
    person.sees("Nothing is proved yet")
    assert taught.goal() is None and len(taught.labels) == 99


def test_stopping_early_says_what_the_files_hold_and_which_goal_is_met(page, person, serve, taught):
    taught.set_goal(accuracy=0.97)
    while not taught.proved_rows()["accuracy"]:
        rows = taught.next(15)["row_id"]
        taught.teach({row: ("low", "high")[int(row[1:]) % 2] for row in rows})
    early = taught.proved_rows()
    # Otherwise the tab would draw further rows for its queue, and move these figures.
    page.route("**/api/next", lambda route: route.fulfill(json={"rows": [], "left_out": {}}))
    page.goto(serve(taught.path).url + "#export")
    person.sees(early["text"])
    person.sees("Counting predicted labels does not give")
    with page.expect_download() as saved:
        page.get_by_role("button", name="The proved rows").click()
    assert (
        load_workbook(io.BytesIO(saved.value.path().read_bytes())).active.max_row
        == early["rows"] + 1
    )
    page.get_by_role("button", name="Lower the goal to").click()
    person.sees(f"Goal met: get {early['accuracy']:.0%} of the rows right")


def test_a_failed_estimate_is_shown(page, person, serve, taught):
    taught.set_goal(accuracy=0.9)
    page.route("**/api/goal", lambda route: route.fulfill(status=400, json={"error": "No memory."}))
    page.goto(serve(taught.path).url)
    person.sees("There is no estimate, because the model failed. No memory.")


def add_sources(project):
    for name, every in [("good", 50), ("poor", 3)]:
        guesses = {f"r{i}": ("low", "high")[(i + (i % every == 0)) % 2] for i in range(200)}
        project.guess(guesses, source=name)


# For each goal: its question, its fields, what Progress then shows, and a column of its export.
JOBS = {
    "finish": ("Get a label", {"must be right": "80"}, "Estimated recall by class", "confidence"),
    "finish by": ("Get a label", {"must be right": "70", "group": "code"}, "by group", "source"),
    "check": ("Check the old", {"must be right": "80"}, "labels checked", "old_label"),
    "find": ("Find the rows", {"What to": "high", "to find, in": "60"}, "against read", "rank"),
    "find unread": (
        "Find the rows",
        {"What to": "high", "to find, in": "70", "of the result": "70"},
        "included unread",
        "included",
    ),
    "count": ("share of the table", {"Margin": "12"}, "Share of each class", "estimate"),
    "compare": ("Prove which source", {}, "Rows on which good was wrong", "confidence"),
    "audit": ("Measure how accurate", {"to test": "50"}, "Precision and recall", "confidence"),
    "maximize": ("largest number", {}, "The best so far", "high"),
    "minimize": ("smallest number", {}, "The best so far", "low"),
}


def test_every_goal_is_taken_through_the_page():
    assert {job.split()[0] for job in JOBS} == GOALS.keys()


@pytest.mark.parametrize("job", JOBS)
def test_a_goal_from_the_set_up_to_its_export(job, page, person, serve, table):
    question, fields, shown, column = JOBS[job]
    path, numbers = table.with_suffix(".actboost"), job.endswith("imize")
    truth = {f"r{i}": 100 + i % 2 if numbers else ("low", "high")[i % 2] for i in range(200)}
    cells = pl.read_csv(table, infer_schema=False).select("id", "size", "code")
    cells.with_columns(old=pl.Series(truth.values()))[:, : 3 + (job == "check")].write_csv(table)
    page.goto(serve(path, table).url)
    if numbers:
        page.get_by_role("radio", name="A number").check()
    else:
        page.get_by_label("Classes").fill("low, high")
    if job == "check":
        page.get_by_label("Labels so far").select_option("old")
        page.get_by_role("radio", name="They may have mistakes").check()
    if job == "compare":  # The set-up takes one source of guesses, so this goal comes later.
        page.get_by_role("button", name="Start labelling").click()
        person.row()
        add_sources(Project(path))
        page.get_by_role("button", name="set a goal").click()
    page.get_by_role("radio", name=question).check()
    for label, value in fields.items():
        if label == "group":
            page.get_by_text("More settings").click()
            page.get_by_label("In every group").select_option(value)
        else:
            page.get_by_label(label).fill(value)
    page.get_by_role("button", name=re.compile("Start labelling|Set the goal")).click()

    expect(page.get_by_role("link", name="Details")).to_be_visible()
    if numbers:
        page.get_by_label("The number").fill(str(truth[person.row()]))
        person.press("Enter")
    else:
        person.label()
    person.sees_status("Saved")
    project = Project(path)
    assert project.goal(estimates=False)["kind"] == job.split()[0]
    page.get_by_role("link", name="Details").click()  # which follows the answers as they come
    while project.claim()["verdict"] == "open" and not (numbers and len(project.labels) > 1):
        project.teach({row_id: truth[row_id] for row_id in project.next(30)["row_id"]})
    person.catch_up()
    person.sees(project.goal(estimates=False)["claim"])
    person.sees(shown)
    if job in ("count", "compare"):
        expect(page.locator(".interval b").first).to_be_visible()

    page.get_by_role("link", name="Export", exact=True).click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    assert pl.read_csv(saved.value.path()).columns == project.export().columns
    assert column in project.export().columns
    expect(page.locator(".glossary")).to_contain_text(column)
    if not numbers:
        with page.expect_download() as saved:
            page.get_by_role("button", name="Save the report").click()
        assert saved.value.path().read_text("utf-8") == project.goal_report()
