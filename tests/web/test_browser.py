"""The page in real headless Chromium, used as a person would."""

import re
from urllib.parse import urlsplit

import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project
from actboost.project import Session
from actboost.web.presenter import Presenter


def test_from_a_table_to_an_audited_export(table, serve, page, person, markup, labels_in):
    path = table.with_suffix(".actboost")
    page.goto(serve(path, table).url)
    expect(page.get_by_label("Id column")).to_have_value("id")
    page.get_by_label("Read noise as").select_option("ignore")
    page.get_by_label("Classes").fill("low, high")
    page.keyboard.press("Enter")

    expect(page.locator(".card")).to_contain_text(markup)
    expect(page.locator(".card")).to_contain_text("<i>remark</i>")
    expect(page.locator(".card img, .card b, .card dt i")).to_have_count(0)
    given = person.label(6)
    skipped = person.press("ArrowRight")
    slip = person.press("1")
    person.sees_status("Saved")
    assert labels_in(path) == {**given, slip: "low"}
    assert Project(path).rows.columns[1]["type"] == "ignore"

    page.reload()
    expect(page.get_by_text("7 of 200 rows labelled, 1 skipped")).to_be_visible()
    page.keyboard.press("Control+z")
    assert person.row() == slip
    person.sees_status("Saved")
    assert labels_in(path) == given
    expect(page.get_by_text("The model predicts")).to_have_count(0)
    page.keyboard.press("Alt+g")
    expect(page.locator(".prediction")).to_contain_text(("low", "high")[int(slip[1:]) % 2])
    given |= person.label()
    expect(page.get_by_text("The model predicts")).to_have_count(0)

    given |= person.label()
    Project(path).audit(0.4)
    person.catch_up()
    person.sees("Test whether 40% of the predictions are right")
    while not page.get_by_role("heading", name="Goal met").count():
        given |= person.label()
        expect(page.locator(".card:not([aria-busy]) :is(h1, h2)").first).to_be_visible()

    page.keyboard.press("Alt+e")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "things-labelled.csv"
    exported = pl.read_csv(download.value.path(), infer_schema=False)
    assert dict(exported.filter(source="given")["row_id", "label"].iter_rows()) == given
    assert exported["label"].to_list() == ["low", "high"] * 100
    assert exported.filter(row_id=skipped)["<i>remark</i>"].item().startswith(markup)
    page.get_by_label("Excel").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with download.value.path().open("rb") as file:
        assert openpyxl.load_workbook(file).active.max_row == 201


def test_answers_outlive_the_server(project, command, page, person, person_at, labels_in):
    process, address = command(project.path)
    page.goto(address)
    with page.expect_response("**/api/next"):
        given = person.label()
    person.sees_status("Saved")
    process.kill()
    process.wait()

    given |= person.label(2)
    person.sees_status("2 not saved")
    expect(page.get_by_role("alert")).to_contain_text("actboost has stopped")
    assert len(labels_in(project.path)) == 1

    _, new_address = command(project.path, urlsplit(address).port)
    assert new_address != address
    expect(page.get_by_role("alert")).to_contain_text("actboost was restarted")
    new_tab = page.context.new_page()
    new_tab.goto(new_address)
    person_at(new_tab).row()
    person.sees_status("Saved")
    expect(page.get_by_role("alert")).to_be_empty()
    assert labels_in(project.path) == given
    assert len(Project(project.path).ledger.history()) == 3
    assert page.url == new_address


@pytest.mark.usefixtures("interception")
def test_answers_outlive_their_tab(project, served, page, person, person_at, labels_in):
    page.route("**/api/answers", lambda route: route.abort())
    page.goto(served.url)
    given = person.label(2)
    # Closing a tab lets through any request that awaits its route, so it stops asking first.
    page.context.set_offline(True)
    page.close()
    page.context.set_offline(False)
    assert labels_in(project.path) == {}
    new_tab = page.context.new_page()
    new_tab.goto(served.url)
    person_at(new_tab).sees_status("Saved")
    assert labels_in(project.path) == given


@pytest.mark.usefixtures("interception")
def test_saved_waits_for_the_commit_and_a_lost_reply_is_retried(project, served, page, person):
    held = []
    page.route("**/api/answers", lambda route: held.append(route), times=1)
    page.goto(served.url)
    person.label(2)
    person.sees_status("Saving…")
    assert project.ledger.history() == []
    held[0].fetch()
    held[0].abort()
    person.sees_status("Saved")
    assert len(project.ledger.history()) == 2


def test_review_by_keyboard(taught, served, page, person, labels_in):
    taught.teach({"r30": "high"})
    taught.skip(["r31"])
    page.goto(served.url + "#review/doubtful")

    def open_first(row, *keys):
        expect(page.locator(".rows li").first).to_contain_text(f"Row {row}")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog", name=f"Row {row}")).to_be_visible()
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("dialog")).to_have_count(0)

    open_first("r30", "1")
    expect(page.get_by_text("No label looks doubtful")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    open_first("r31", "2")
    expect(page.get_by_text("No skipped rows")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_label("Search the rows")).to_be_focused()
    page.keyboard.type("needle")
    open_first("r77", *"rare", "Shift+Enter")
    expect(page.locator(".rows li")).to_contain_text("rare")
    page.get_by_role("link", name="History").click()
    expect(page.locator(".rows li")).to_have_count(23)  # The search's list starts with r77 too.
    open_first("r77", "Escape")
    assert list(labels_in(taught.path).items())[20:] == [
        ("r30", "low"),
        ("r31", "high"),
        ("r77", "rare"),
    ]


def test_progress_follows_a_command_and_renames(taught, served, page, labels_in):
    page.goto(served.url + "#progress")
    expect(page.locator(".bars li")).to_have_text(["low10", "high10"])
    taught.teach({f"r{row}": ("low", "high")[row % 2] for row in range(20, 31)})
    expect(page.locator(".bars li")).to_have_text(["low16", "high15"])
    expect(page.get_by_role("img", name="Share of predictions that changed")).to_be_visible()
    page.get_by_role("button", name="Rename or merge low").click()
    page.keyboard.type("small")
    page.keyboard.press("Enter")
    expect(page.locator(".legend")).to_contain_text("small")
    assert labels_in(taught.path)["r0"] == "small"
    page.get_by_role("application", name="Map of the rows").press("ArrowDown")
    row = page.locator(".tip b").inner_text()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name=row)).to_be_visible()


def test_every_view_fits_a_narrow_window_and_names_its_controls(taught, served, page):
    page.set_viewport_size({"width": 340, "height": 640})
    page.emulate_media(color_scheme="dark")
    for view, ready in [
        ("label", ".tile"),
        ("review", ".rows"),
        ("progress", ".map"),
        ("export", ".glossary"),
    ]:
        page.goto(f"{served.url}#{view}")
        page.wait_for_selector(ready)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, view
        for role in ("button", "link", "textbox", "combobox", "spinbutton", "checkbox", "radio"):
            expect(page.get_by_role(role, name=re.compile("^$"))).to_have_count(0)


def test_rows_keep_coming_when_the_model_fails(project, served, page, person, break_server):
    break_server(Session, "next")
    page.goto(served.url)
    assert len(person.label(3)) == 3
    expect(page.get_by_text("The model failed, so rows come at random")).to_be_visible()
    person.sees_status("Saved")


@pytest.mark.usefixtures("interception")
def test_rows_come_at_random_until_there_is_a_model(project, served, page, person, labels_in):
    page.route("**/api/next", lambda route: None)
    page.goto(served.url)
    given = {person.press("1"): "low" for _ in range(3)}
    person.sees("Picked at random")
    person.sees_status("Saved")
    assert labels_in(project.path) == given


@pytest.mark.usefixtures("interception")
def test_while_the_model_is_busy_its_last_rows_come_and_no_random_one(taught, served, page, person):
    with page.expect_response("**/api/next") as reply:
        page.goto(served.url)
    queued, waiting = [card["id"] for card in reply.value.json()["rows"]], []
    person.row()
    page.route("**/api/next", lambda route: waiting.append(route), times=1)
    assert list(person.label(len(queued))) == queued
    person.sees("Choosing the next row")
    with page.expect_request("**/api/next") as request:
        waiting[0].continue_()
    assert request.value.post_data_json["count"] > 2 * len(queued)
    assert "random" not in taught.history()["reason"]


def test_a_failed_request_is_shown(taught, served, page, person, break_server):
    page.goto(served.url)
    person.row()
    break_server(Presenter, "tally")
    person.catch_up()
    person.sees("actboost failed with ZeroDivisionError")


def test_label_says_at_once_when_skips_block_the_goal(project, served, page, person):
    project.set_goal(accuracy=1)
    page.goto(served.url)
    person.press("ArrowRight")
    expect(page.get_by_role("link", name="Revisit the skipped rows")).to_be_visible()
    person.sees(project.goal()["notes"][0])


def test_a_row_that_a_command_answers_leaves_the_screen(project, served, page, person):
    page.goto(served.url)
    row = person.row()
    project.teach({row: "low"})
    expect(page.get_by_role("heading", name=f"Row {row}", exact=True)).to_have_count(0)
    assert person.row() != row


def test_columns_are_ordered_by_the_model_and_by_pins(taught, served, page):
    with page.expect_response("**/api/next"):
        page.goto(served.url)
    page.wait_for_selector(".tile")
    page.keyboard.press("Alt+c")
    page.keyboard.type("REMARK")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator(".card dt").nth(0)).to_have_text("<i>remark</i>")
    expect(page.locator(".card dt").nth(1)).to_have_text("size")
    page.reload()
    expect(page.locator(".card dt").first).to_have_text("<i>remark</i>")
    expect(page.locator(".card dt")).to_have_count(4)


def test_the_end_of_the_pool(project, served, page, person):
    project.teach({f"r{row}": ("low", "high")[row % 2] for row in range(2, 200)})
    page.goto(served.url)
    person.label()
    last = person.press("ArrowRight")
    expect(page.get_by_role("heading", name="Nothing left to label")).to_be_visible()
    page.keyboard.press("Control+z")
    assert person.row() == last
    person.label()
    person.sees_status("Saved")
    page.keyboard.press("Alt+p")
    expect(page.get_by_role("heading", name="Ready to export")).to_be_visible()
