"""Goals on the page."""

import io

import polars as pl
from playwright.sync_api import expect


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


def test_a_failed_estimate_is_shown(page, person, serve, taught):
    taught.set_goal(accuracy=0.9)
    page.route("**/api/goal", lambda route: route.fulfill(status=400, json={"error": "No memory."}))
    page.goto(serve(taught.path).url)
    person.sees("There is no estimate, because the model failed. No memory.")
