"""Numbers, tags and a user's own task on the page."""

import polars as pl
from playwright.sync_api import expect

from actboost import ActboostError, Project, tasks
from actboost.tasks.base import Input
from actboost.tasks.numbers import Numbers


def size_of(row):
    return 100 + 50 * (row % 2) + row % 7


def test_a_number_is_typed_checked_and_questioned(page, person, serve, table):
    project = Project.create(table, id="id", task="number")
    project.teach({f"r{row}": size_of(row) for row in range(20)})
    page.goto(serve(project.path).url)
    first, box = person.row(), page.get_by_label("The number")
    expect(box).to_be_focused()
    page.keyboard.type("120kg\n")
    person.sees("is not a number")
    box.fill("$1,200")
    page.keyboard.press("Enter")
    person.sees("Correct it, or keep it.")
    person.press("Shift+Enter")
    person.row()
    page.keyboard.type("101,5")
    second = person.press("Enter")
    third = person.press("ArrowRight")
    page.keyboard.press("Control+z")
    expect(page.get_by_role("heading", name=f"Row {third}", exact=True)).to_be_visible()

    page.get_by_role("link", name="Progress").click()
    expect(page.locator(".scatter circle")).to_have_count(22)
    assert [project.labels[row] for row in (first, second)] == [1200, 101.5]
    page.get_by_role("button", name="Set a goal").click()
    page.get_by_role("radio", name="Measure how accurate").check()
    page.get_by_label("How far a number may be off").fill("10%")
    page.get_by_role("button", name="Set the goal").click()
    person.sees("Test whether 90% of the predictions are within 10%")
    assert project.last_audit().report()["tolerance"] == "10%"


def test_tags_from_the_set_up_to_a_column_each(page, person, serve, table):
    path = table.with_suffix(".actboost")
    page.goto(serve(path, table).url)
    page.get_by_role("radio", name="Tags").check()
    page.get_by_role("textbox", name="Tags").fill("red, round")
    page.get_by_role("button", name="Start labelling").click()
    person.row()
    for key in "121":
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="round")).to_have_attribute("aria-pressed", "true")
    first, second = person.press("Enter"), person.press("Enter")
    person.row()
    page.keyboard.type("1ripe\n")
    third = person.press("Enter")

    page.get_by_role("link", name="Export").click()
    person.sees("3 with your label")
    page.get_by_label("Add a column for each tag").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    exported = pl.read_csv(download.value.path()).select("row_id", "label", "tag_ripe")
    rows = exported.rows_by_key("row_id", unique=True)
    given = [rows[row] for row in (first, second, third)]
    assert given == [("round", None), ("(none)", None), ("red|ripe", 1)]


def test_a_typed_word_is_no_shortcut_in_the_number_box(page, person, serve, table):
    project = Project.create(table, id="id", task="number")
    page.goto(serve(project.path).url)
    person.row()
    page.keyboard.type("12")
    first = person.press("Enter")
    person.row()
    page.keyboard.type("unknown\n")
    person.sees("is not a number")
    expect(page.get_by_label("The number")).to_have_value("unknown")
    assert project.labels == {first: 12}


def test_a_double_click_on_save_does_not_keep_a_questioned_number(page, person, serve, table):
    project = Project.create(table, id="id", task="number")
    project.teach({f"r{row}": size_of(row) for row in range(20)})
    page.goto(serve(project.path).url)
    row = person.row()
    page.get_by_label("The number").fill("1200")
    page.get_by_role("button", name="Save").hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        person.sees("Correct it, or keep it.")
    person.pause()
    assert (person.row(), len(project.labels)) == (row, 20)
    page.get_by_role("button", name="Keep it").click()
    person.sees_status("Saved")
    assert project.labels[row] == 1200


def test_a_tolerance_with_a_unit_is_not_sent(page, person, serve, table):
    path = table.with_suffix(".actboost")
    page.goto(serve(path, table).url)
    page.get_by_role("radio", name="A number").check()
    page.get_by_role("radio", name="A label for every row").check()
    tolerance = page.get_by_label("How far a number may be off")
    start = page.get_by_role("button", name="Start labelling")
    tolerance.fill("5 kg")
    start.click()
    expect(tolerance).to_be_focused()
    assert not path.exists()
    tolerance.fill("5%")
    start.click()
    person.row()
    assert Project(path).goal()["settings"]["tolerance"] == "5%"


def test_a_tag_that_is_renamed_elsewhere_stays_chosen(page, person, serve, table):
    project = Project.create(table, id="id", task="tags", classes=["red", "round"])
    page.goto(serve(project.path).url)
    person.row()
    page.keyboard.press("1")
    project.rename_class("red", "crimson")
    person.catch_up()
    expect(page.get_by_role("button", name="crimson")).to_have_attribute("aria-pressed", "true")
    row = person.press("Enter")
    person.sees_status("Saved")
    assert (project.labels, project.classes) == ({row: ["crimson"]}, ["crimson", "round"])


def test_rows_from_before_a_tag_are_listed_until_they_are_asked(page, person, serve, table):
    project = Project.create(table, id="id", task="tags", classes=["red"])
    project.teach({"r0": ["red"]})
    project.teach({"r1": ["ripe"]})
    page.goto(serve(project.path).url + "#review/unasked")
    expect(page.locator(".rows b")).to_have_text(["Row r0"])
    page.locator(".rows button").click()
    expect(page.get_by_role("button", name="ripe, not asked")).to_be_visible()
    page.keyboard.type("2\n")
    person.sees("Every answer covers every tag")
    assert project.labels["r0"] == ["red", "ripe"]


class Duration(Numbers):
    """Minutes and seconds, in the plain box that a task gets by default."""

    name, input = "duration", Input("How long?", title="A duration")

    def parse(self, text):
        minutes, colon, seconds = text.partition(":")
        if not colon:
            raise ActboostError("Write minutes and seconds, as in 1:30.")
        return 60.0 * int(minutes) + int(seconds)

    def format(self, label):
        return f"{int(label) // 60}:{int(label) % 60:02}"


def test_a_users_own_task_gets_a_plain_box(page, person, serve, table, monkeypatch):
    monkeypatch.setitem(tasks.TASKS, Duration.name, Duration)
    path = table.with_suffix(".actboost")
    page.goto(serve(path, table).url)
    page.get_by_role("radio", name="A duration").check()
    page.get_by_role("button", name="Start labelling").click()
    person.row()
    person.sees("How long?")
    page.keyboard.type("90\n")
    person.sees("Write minutes and seconds")
    page.get_by_label("The answer").fill("1:5")
    row = person.press("Enter")
    person.sees_status("Saved")
    expect(page.locator(".recent .chip")).to_have_text(["1:05"])
    assert Project(path).labels == {row: 65}


def test_experiments_are_held_over_a_restart_and_several_can_run(page, person, serve, table):
    project = Project.create(table, id="id", task="number")
    project.teach({f"r{row}": size_of(row) for row in range(20)})
    project.set_goal("maximize")
    page.goto(serve(project.path).url)
    first, listed = person.row(), page.locator(".panel:has(.experiments) .row-id")
    page.get_by_label("More to run at once").fill("2")
    page.get_by_role("button", name="Choose them").click()
    expect(listed).to_have_count(3)
    titles = listed.all_inner_texts()

    project.teach({next(f"r{n}" for n in range(20, 200) if f"Row r{n}" not in titles): 110})
    page.goto(serve(project.path).url)
    assert person.row() == first
    expect(listed).to_have_text(titles)
    other = next(title for title in titles if title != f"Row {first}")
    page.get_by_role("button", name=other, exact=True).click()
    page.keyboard.type("130")
    assert f"Row {person.press('Enter')}" == other
    person.sees_status("Saved")
    expect(listed).to_have_count(2)
    assert project.counts()["handed_out"] == 2
