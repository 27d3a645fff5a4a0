"""Guesses and reasons in a real browser."""

import runpy
import threading
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")
mock = runpy.run_path(Path(__file__).parents[1] / "project/mock_server.py")


@pytest.fixture
def guessed(table, markup):
    """The table with a column of guesses, right but for one cell of stray markup."""
    guesses = [markup, *[("low", "high")[row % 2] for row in range(1, 200)]]
    pl.read_csv(table).with_columns(llm=pl.Series(guesses), confidence=80).write_csv(table)
    return table


def test_the_set_up_finds_the_guesses_and_one_key_accepts(guessed, serve, page, person, labels_in):
    path = guessed.with_suffix(".actboost")
    page.goto(serve(path, guessed).url)
    expect(page.get_by_label("Guesses so far")).to_have_value("llm")
    person.sees("199 guesses: high (100), low (99). 1 cell with other text")
    page.get_by_role("button", name="Start labelling").click()
    person.sees("llm, 80% sure")
    assert labels_in(path) == {}
    row = person.press("Enter")
    person.sees_status("Saved")
    assert labels_in(path) == {row: ("low", "high")[int(row[1:]) % 2]}
    page.get_by_role("link", name="Progress").click()
    person.sees("too few answers to tell")


def test_a_proof_shows_neither_guess_nor_reason(guessed, serve):
    project = Project.create(guessed, id="id", guess="llm")
    project.audit()
    server = serve(project.path)
    card = server.post("next", tab="t")["rows"][0]
    assert not {"low", "high"} & set(card["cells"])
    assert not card.get("guesses")
    assert "part of a proof" in server.http.get(f"/api/rows/{card['row']}/why").json()["error"]


def test_why(taught, serve, page, person):
    page.goto(serve(taught.path).url)
    person.row()
    page.keyboard.press("Alt+w")
    expect(page.get_by_role("dialog")).to_contain_text("If size were")
    expect(page.locator(".neighbours li")).to_have_count(5)


def test_the_key_for_why_is_refused_in_an_audit(taught, serve, page, person):
    taught.audit()
    page.goto(serve(taught.path).url)
    person.row()
    page.keyboard.press("Alt+w")
    person.sees("No reason is shown for this row")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_label("Find or add a class")).to_have_value("")


def test_a_guess_of_tags_is_found_shown_and_accepted(table, serve, page, person, labels_in):
    pl.read_csv(table).with_columns(llm=pl.lit("red, big")).write_csv(table)
    path = table.with_suffix(".actboost")
    preview = serve(path, table).post("setup/guesses", column="llm", task="tags")
    assert preview == {"counts": [["big|red", 200]], "stray": 0}
    page.goto(serve(Project.create(table, id="id", task="tags", guess="llm").path).url)
    person.sees("Accept the guess")
    row = person.press("Alt+y")
    person.sees_status("Saved")
    assert labels_in(path) == {row: "big|red"}


def test_the_owner_previews_starts_stops_and_resumes_a_model(project, serve, page, person, markup):
    may_go_on = threading.Event()

    def respond(request):
        if len(model.requests) > 3:
            may_go_on.wait(60)
        return mock["completion"]("low")

    def start(rows):
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name=f"Send {rows} rows").click()

    with mock["MockServer"](respond) as model:
        page.goto(serve(project.path).url + "#progress")
        page.get_by_role("button", name="Ask a model").click()
        page.get_by_label("Model", exact=True).fill("tiny")
        page.get_by_label("Server").fill(model.url)
        page.get_by_text("Prompt and limits").click()
        page.get_by_label("Prompt", exact=True).fill("Is {<i>remark</i>} low?")
        page.get_by_role("button", name="Preview").click()
        person.sees(f"Is {markup} hay low?")
        person.sees(f"This sends 200 rows to the model 'tiny' at {model.url}")
        page.get_by_label("Rows", exact=True).fill("20")
        expect(page.get_by_role("button", name="Send")).to_have_count(0)
        assert model.requests == []
        start(20)
        person.sees("3 replies so far")
        page.get_by_role("button", name="Stop").click()
        person.sees("Stopped. Every reply so far is saved")
        may_go_on.set()
        page.get_by_role("button", name="Ask a model").click()
        page.get_by_label("Rows", exact=True).fill("")
        start(197)
        person.sees("Saved a guess for 197 rows")
        person.catch_up()
        person.sees("The source 'tiny' has a guess for 200 rows")
