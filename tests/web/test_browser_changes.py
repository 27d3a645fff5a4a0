"""What the page says stays true when the project changes, here or elsewhere."""

import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project


def go_offline(page):
    page.route("**/api/**", lambda route: route.abort())


def come_back(page, person):
    page.unroute("**/api/**")
    person.catch_up()


@pytest.mark.parametrize(("choice", "stands"), [("Keep high", "high"), ("Change to low", "low")])
@pytest.mark.usefixtures("interception")
def test_a_late_answer_asks_before_it_overrules(
    project, served, page, person, labels_in, choice, stands
):
    page.goto(served.url)
    row = person.row()
    go_offline(page)
    person.pause()
    page.keyboard.press("1")
    person.sees_status("1 not saved")
    project.teach({row: "high"})
    come_back(page, person)
    person.sees(f"The answer for row {row} is not saved")
    page.reload()
    assert labels_in(project.path) == {row: "high"}
    page.get_by_role("button", name=choice).click()
    expect(page.get_by_role("group", name="Which answer stands?")).to_have_count(0)
    expect(page.get_by_role("button", name=f"{stands}, 1 labelled")).to_be_visible()
    assert labels_in(project.path) == {row: stands}


@pytest.mark.usefixtures("interception")
def test_a_queued_row_that_a_command_has_taught_is_never_shown(
    project, served, page, person, labels_in
):
    with page.expect_response("**/api/next") as queued:
        page.goto(served.url)
    first = person.row()
    for unaware in ("tally", "next", "next/random"):
        page.route(f"**/api/{unaware}", lambda route: None)
    *others, last = (card["id"] for card in queued.value.json()["rows"] if card["id"] != first)
    taught = {f"r{row}": "high" for row in range(200) if f"r{row}" not in (first, last)}
    assert others
    project.teach(taught)
    person.press("1")
    assert person.press("1") == last
    person.sees_status("Saved")
    assert labels_in(project.path) == taught | {first: "low", last: "low"}


@pytest.mark.usefixtures("interception")
def test_a_late_answer_follows_its_class_to_a_new_name(project, served, page, person, labels_in):
    page.goto(served.url)
    row = person.row()
    go_offline(page)
    person.pause()
    page.keyboard.press("1")
    person.sees_status("1 not saved")
    project.rename_class("low", "small")
    come_back(page, person)
    person.sees_status("Saved")
    assert labels_in(project.path) == {row: "small"}
    assert project.classes == ["small", "high"]
    expect(page.locator(".recent .chip")).to_have_text(["small"])


def test_undo_says_when_it_took_nothing_back(project, served, page, person, labels_in):
    page.goto(served.url)
    row = person.press("1")
    person.sees_status("Saved")
    project.teach({row: "high"})
    person.catch_up()
    expect(page.locator(".recent .chip")).to_have_text(["high"])
    page.locator(".recent button").click()
    page.get_by_role("dialog").press("2")
    for _ in ("the choice that changed nothing", "the answer that was overruled"):
        with page.expect_response("**/api/undo") as reply:
            page.keyboard.press("Control+z")
        assert reply.value.json()["undone"] is False
        person.sees(reply.value.json()["message"])
        expect(page.get_by_text("Took back")).to_have_count(0)
    expect(page.get_by_role("heading", name=f"Row {row}", exact=True)).to_have_count(0)
    assert labels_in(project.path) == {row: "high"}


def test_a_corrected_row_comes_first_in_the_history(taught, served, page):
    taught.teach({"r3": "low"})
    page.goto(served.url + "#review")
    expect(page.locator(".rows b").nth(0)).to_have_text("Row r3")
    expect(page.locator(".rows b").nth(1)).to_have_text("Row r19")


def test_the_class_filter_follows_the_project(taught, served, page, person):
    page.goto(served.url + "#review")
    chooser = page.get_by_label("Show one class")
    chooser.select_option(label="low")
    taught.rename_class("low", "small")
    taught.teach({"r50": "rare"})
    person.catch_up()
    expect(chooser.locator("option")).to_have_text(["All classes", "small", "high", "rare"])
    expect(page.locator(".rows .chip")).to_have_text(["small"] * 10)


def test_a_met_claim_warns_before_it_ends_and_export_says_what_it_covers(
    audited, served, page, person
):
    warning = served.get("tally")["claim"]["warning"]
    page.goto(served.url + "#review")
    page.locator(".rows button").last.click()
    expect(page.get_by_role("dialog")).to_contain_text(warning)
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("Alt+l")  # which asks no row, because its answer would end the claim
    expect(page.get_by_role("heading", name="Goal met")).to_be_visible()

    page.keyboard.press("Alt+e")
    claim = page.locator(".claim")
    expect(claim).to_contain_text("is met")
    page.get_by_label("Use the latest model").check()
    expect(claim).not_to_contain_text("is met")
    page.get_by_label("Use the latest model").uncheck()
    expect(claim).to_contain_text("is met")
    labelled = served.get("tally")["labelled"]
    audited.teach({audited.next(1)["row_id"][0]: "low"})
    person.catch_up()
    person.sees(f"{labelled + 1} with your label")
    expect(claim).not_to_contain_text("is met")
    expect(claim).to_contain_text("cover")
    expect(page.get_by_label("Use the latest model")).to_have_count(0)


def test_judging_again_keeps_the_audit_and_a_new_one_is_confirmed(
    audited, table, served, page, person
):
    audited.add(pl.read_csv(table).head(5).with_columns(id="new-" + pl.col("id")))
    page.goto(served.url + "#progress")
    page.get_by_role("button", name="Change the goal").click()
    page.get_by_label("Accuracy to test").fill("30")
    page.get_by_role("button", name="Set the goal").click()
    person.pause()
    page.get_by_role("button", name="Replace it").click()
    person.sees("Goal met: test whether 30%")
    assert audited.last_audit().report()["number"] == 1
    page.get_by_role("button", name="Audit the added rows too").click()
    person.pause()
    page.get_by_role("button", name="Replace it").click()
    person.sees("is not settled yet")
    assert audited.last_audit().report()["number"] == 2


def test_two_audit_tabs_keep_their_own_rows(taught, served, page, person, person_at):
    taught.audit(0.9)
    with page.expect_response("**/api/next"):
        page.goto(served.url)
    mine = person.row()
    # A window opened from a tab starts with a copy of its storage, as a duplicated tab does.
    with page.expect_popup() as popup:
        page.evaluate("void open(location.href)")
    other = person_at(popup.value)
    assert mine not in other.label(2)
    other.sees_status("Saved")
    person.catch_up()
    person.sees("22 of 200 rows labelled")
    assert (person.row(), taught.last_audit().report()["correct"]) == (mine, 2)


@pytest.mark.usefixtures("interception")
def test_an_answer_that_outlives_its_audit_is_a_label(taught, served, page, person, labels_in):
    taught.audit(0.9)
    page.goto(served.url)
    row = person.row()
    go_offline(page)
    person.pause()
    page.keyboard.press("2")
    person.sees_status("1 not saved")
    taught.teach({"r0": "high"})
    come_back(page, person)
    person.sees_status("Saved")
    assert labels_in(taught.path)[row] == "high"


def test_no_link_leads_to_an_empty_queue(project, served, page):
    project.teach({"r0": "low"})
    project.skip([f"r{row}" for row in range(1, 200)])
    page.goto(served.url + "#progress")
    expect(page.locator(".advice a")).to_have_text("Revisit the skipped rows")


def test_a_download_notes_its_apostrophes_and_can_do_without(tmp_path, serve, page, person):
    table = tmp_path / "calls.csv"
    pl.DataFrame({"phone": ["+44 20 a", "+44 20 b"], "n": [1, 2], "y": ["+ve", "-ve"]}).write_csv(
        table
    )
    page.goto(serve(Project.create(table, label="y").path).url + "#export")

    def download():
        with page.expect_download() as file:
            page.get_by_role("button", name="Download").click()
        return pl.read_csv(file.value.path()).select("phone", "label").row(0)

    assert download() == ("'+44 20 a", "'+ve")
    note = page.locator("form .notice")
    expect(note).to_contain_text("apostrophe")
    expect(note).to_contain_text("“Write every cell as it is”")
    page.get_by_label("Write every cell as it is").check()
    assert download() == ("+44 20 a", "+ve")
    expect(note).to_have_count(0)
