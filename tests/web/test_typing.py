"""No typed name acts on one of its letters, and no press answers a row that was not seen."""

import pytest
from playwright.sync_api import expect

from actboost import Project

DEPARTMENTS = (  # noqa: SIM905
    "account billing bug feature legal login other payment refund sales urgent delivery Été Poland"
).split()
# Playwright's timing stretches on a busy machine, so the page's own timers make the presses.
PRESS_TWICE = """async ([key, gap]) => {
    const press = () => document.activeElement.dispatchEvent(
        new KeyboardEvent('keydown', {key, bubbles: true, cancelable: true}));
    press();
    await new Promise(done => setTimeout(done, gap));
    press();
}"""


@pytest.fixture
def start(table, serve, page, person):
    """Make a project of the table, and show its first row for long enough to read it."""

    def make(labels=None, **settings):
        project = Project.create(table, id="id", **settings)
        if labels:
            project.teach(labels)
        with page.expect_response("**/api/next"):
            page.goto(serve(project.path).url)
        person.row()
        person.pause()
        return project

    return make


def press_twice(page, person, key, gap):
    """Return the row that the presses were meant for."""
    row = person.row()
    person.pause()
    page.evaluate(PRESS_TWICE, [key, gap])
    expect(page.get_by_role("heading", name=f"Row {row}", exact=True)).to_have_count(0)
    return row


def test_a_name_is_typed_at_any_speed(start, page, person):
    project = start(classes=DEPARTMENTS)
    given = {person.press("2"): "billing"}
    for typed, delay, meant in [
        ("delivery", 0, "delivery"),
        ("delivery", 90, "delivery"),
        ("urg", 450, "urgent"),
        ("sa", 1100, "sales"),
        ("Pol", 200, "Poland"),
        ("ete", 30, "Été"),
    ]:
        row = person.row()
        page.keyboard.type(typed, delay=delay)
        assert person.press("Enter") == row
        given[row] = meant
    person.sees_status("Saved")
    assert project.labels == given
    assert project.history().height == len(given)


def test_a_name_that_is_no_class_is_saved_only_on_purpose(start, page, person, markup):
    project = start(classes=["not spam", "Germany"])
    row = person.row()
    for typed in ("spam", "Germny"):
        page.keyboard.type(typed)
        page.evaluate(PRESS_TWICE, ["Enter", 250])
        person.sees("No class begins with that. Enter confirms.")
        assert (person.row(), project.labels) == (row, {})
        if typed == "spam":
            page.keyboard.press("Escape")
    person.pause()
    given = {person.press("Enter"): "Germany"}
    for name in ("spam", markup):
        person.row()
        page.keyboard.press("/")
        page.keyboard.insert_text(name)
        given[person.press("Shift+Enter")] = name
    expect(page.get_by_role("button", name=f"{markup}, 1 labelled").locator("kbd")).to_have_text(
        "4"
    )
    assert project.labels == given
    expect(page.locator("main img, main b")).to_have_count(0)


def test_a_digit_that_begins_a_name_is_typing(start, page, person):
    project = start(classes=[str(n) for n in range(1, 11)])
    given = {person.press("7"): "7"}
    for typed in ("10", "1"):
        person.row()
        page.keyboard.type(typed, delay=450)
        given[person.press("Enter")] = typed
    person.sees_status("Saved")
    assert project.labels == given


def test_a_double_press_or_a_held_key_answers_one_row(start, page, person):
    project = start(classes=["low", "high"])
    given = {press_twice(page, person, "1", gap): "low" for gap in (0, 120, 250, 400)}
    press_twice(page, person, "ArrowRight", 250)
    given[person.row()] = "high"
    for _ in range(4):
        page.wait_for_timeout(250)
        page.keyboard.down("2")
    person.sees("5 of 200 rows labelled, 1 skipped")
    assert project.labels == given


def test_tags_are_typed_whole_and_confirmed_once(start, page, person):
    project = start(task="tags", classes=["urgent", "snacks"])
    given = {}
    for typed, delay in [("noodles", 0), ("snacks", 450)]:
        person.row()
        page.keyboard.type(f"{typed}\n1", delay=delay)
        given[press_twice(page, person, "Enter", 250)] = [typed, "urgent"]
    person.sees("2 of 200 rows labelled")
    assert {row: sorted(tags) for row, tags in project.labels.items()} == given


def test_enter_never_keeps_a_queried_number(start, page, person):
    project = start({f"r{row}": 100 + row % 7 for row in range(20)}, task="number")
    row = person.row()
    page.keyboard.type("141000\n\n")
    person.sees("Correct it, or keep it.")
    person.pause()
    page.evaluate(PRESS_TWICE, ["Enter", 250])
    assert (person.row(), len(project.labels)) == (row, 20)
    person.press("Shift+Enter")
    person.sees_status("Saved")
    assert project.labels[row] == 141000


def test_a_name_that_was_begun_for_another_row_is_not_saved(start, page, person):
    project = start(classes=["low", "high"])
    row = person.row()
    page.keyboard.type("hi")
    project.teach({row: "low"})
    person.catch_up()
    person.sees(f"Row {row} was answered elsewhere")
    page.keyboard.type("gh\n", delay=400)
    person.sees("The row changed while you were typing")
    assert project.labels == {row: "low"}


def test_a_double_press_gives_one_ruling(table, serve, page, person):
    project = Project.create(table, id="id", classes=["low", "high"], team=True)
    for who, label in [("ann", "low"), ("bob", "high")]:
        project.teach({"r0": label, "r1": label}, who=who)
    page.goto(f"{serve(project.path).url}#team/conflicts")
    expect(page.get_by_role("heading", name="Your ruling")).to_be_visible()
    press_twice(page, person, "2", 250)
    person.sees_status("Saved")
    assert project.team().report()["rulings"] == 1
    person.press("ArrowRight")
    person.sees("No other conflict")
