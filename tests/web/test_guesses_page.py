"""Guesses and reasons in a real browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project

pytestmark = pytest.mark.filterwarnings("ignore::actboost.ActboostWarning")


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
    card = server.get("audit", tab="t")["audit"]["next"]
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
