"""No stray click writes a label, and the page stays out of the way."""

import polars as pl
import pytest
from playwright.sync_api import expect

from actboost import Project


def send_keys(page, *events):
    """Send presses in one call, so that a busy machine cannot stretch the time between them."""
    page.evaluate(
        "events => events.forEach(event => document.activeElement.dispatchEvent("
        "new KeyboardEvent('keydown', {...event, bubbles: true, cancelable: true})))",
        list(events),
    )


@pytest.fixture
def long_rows(tmp_path):
    """A project whose rows fill several screens, and whose ids differ only in the middle."""
    pl.DataFrame(
        {
            "id": [f"https://example.org/archive/letters/{row}/index.html" for row in range(30)],
            "size": [row % 7 + 0.5 for row in range(30)],
            "text": [
                "\n".join(f"line {n} of letter {row}" for n in range(90)) for row in range(30)
            ],
        }
    ).write_csv(tmp_path / "letters.csv")
    return Project.create(tmp_path / "letters.csv", id="id", classes=["a", "b"], ignore=["text"])


def test_space_after_a_click_scrolls_and_paging_hides_no_line(long_rows, serve, page, person):
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto(serve(long_rows.path).url)
    first = person.row()
    person.pause()
    page.get_by_role("button", name="a, 0 labelled").click()
    expect(page.get_by_role("button", name="a, 1 labelled")).to_be_visible()
    second = person.row()
    person.pause()
    page.keyboard.press("Space")
    page.wait_for_function("() => scrollY > 100")
    person.pause()
    assert first != second == person.row()
    assert page.evaluate("scrollY") <= page.locator(".answers").bounding_box()["y"]

    person.press("2")
    page.keyboard.press("Alt+r")
    titles = [f"Row …{row.split('/')[-2]}/…" for row in (second, first)]
    expect(page.locator(".rows b")).to_have_text(titles)


def test_a_dialog_takes_no_key_once_it_is_closed(taught, served, page):
    page.goto(served.url + "#review")
    page.locator(".rows button").first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    # In one call: a closed dialog stays in the page until the next frame.
    page.evaluate(
        "document.querySelector('dialog').close();"
        "document.activeElement.dispatchEvent(new KeyboardEvent("
        "'keydown', {key: 'l', altKey: true, bubbles: true, cancelable: true}))"
    )
    assert page.evaluate("location.hash") == "#label"


def test_a_double_click_presses_one_control(taught, served, page, person, labels_in):
    before = labels_in(taught.path)
    page.goto(served.url + "#review")
    page.locator(".rows button").first.click()
    person.pause()
    box = page.get_by_role("button", name="Clear the answer").bounding_box()
    page.keyboard.press("Escape")
    # The row of the list that lies where the dialog will put that button.
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] / 2)
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.get_by_role("dialog")).to_be_visible()
    person.pause()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert labels_in(taught.path) == before


def test_letter_keys_work_on_a_russian_layout(project, served, page, person):
    page.goto(served.url)
    row = person.row()
    person.pause()
    send_keys(page, {"key": "ы", "code": "KeyS", "altKey": True})
    person.sees("1 skipped")
    send_keys(page, {"key": "я", "code": "KeyZ", "ctrlKey": True})
    expect(page.locator("main .card h1")).to_have_text(f"Row {row}")
    send_keys(page, {"key": "з", "code": "KeyP", "altKey": True})
    person.sees("Labels per class")


def test_a_class_keeps_its_key_and_colour(project, served, page, person):
    def looks():
        return page.locator(".class").evaluate_all(
            "all => Object.fromEntries("
            "all.map(b => [b.title, b.ariaKeyShortcuts + b.style.cssText]))"
        )

    page.goto(served.url)
    person.row()
    before, rows = looks(), []
    for name in ("odd", "rare", "x"):
        person.row()
        page.keyboard.type(f"/{name}")
        rows.append(person.press("Shift+Enter"))
        expect(page.get_by_role("button", name=f"{name}, 1 labelled")).to_be_visible()
    added = looks()
    assert added.items() > before.items()
    assert len({look[0] for look in added.values()}) == 5

    project.teach({rows[0]: "low"})
    project.rename_class("high", "tall")
    person.catch_up()
    expect(page.locator(".class .name")).to_have_text(["low", "tall", "rare", "x"])
    assert looks() == {name: added[name] for name in ("low", "rare", "x")} | {"tall": added["high"]}


def test_a_merge_is_confirmed_with_its_counts(project, served, page, person):
    project.teach({"r0": "low", "r1": "very high", "r3": "very high"})
    page.goto(served.url + "#progress")
    page.get_by_role("button", name="Rename or merge low").click()
    page.keyboard.type("very  High")
    page.keyboard.press("Enter")
    person.sees("“low” has 1 label and “very high” has 2.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(1)
    assert "low" in project.classes
    page.get_by_role("button", name="Rename", exact=True).click()
    person.pause()
    page.get_by_role("button", name="Merge the two classes").click()
    expect(page.locator(".bars li")).to_have_text(["high0", "very high3"])


def test_undone_rows_come_back_in_their_order(project, served, page, person, labels_in):
    page.goto(served.url)
    rows = [*person.label(3), person.row()]
    for _ in range(3):
        page.keyboard.press("Control+z")
    person.sees("0 of 200 rows labelled")
    again = []
    for _ in rows:
        with page.expect_response("**/api/next"):
            again += person.label()
    assert again == rows

    page.keyboard.press("Alt+p")
    page.get_by_role("application", name="Map of the rows").press("Control+z")
    person.sees("Took back")
    expect(page.get_by_role("heading", name="3 of 200 rows labelled")).to_be_visible()
    assert list(labels_in(project.path)) == rows[:3]


def test_second_look_shows_its_suggestion_and_can_confirm(taught, served, page, person, labels_in):
    name = "a rather long name for the low class"
    taught.rename_class("low", name)
    taught.teach({"r30": "high"})
    page.set_viewport_size({"width": 340, "height": 640})
    page.goto(served.url + "#review/doubtful")
    suggestion = page.locator(".suggestion .name")
    expect(suggestion).to_have_text(name)
    assert suggestion.evaluate("node => node.scrollWidth <= node.clientWidth")
    page.locator(".rows button").click()
    person.pause()
    page.get_by_role("button", name="The label is right").click()
    person.sees("No label looks doubtful")
    assert labels_in(taught.path)["r30"] == "high"


def test_a_search_for_an_id_puts_its_row_first(table, serve, page):
    frame = pl.read_csv(table).reverse()
    frame.write_csv(table)
    page.goto(serve(Project.create(table, id="id").path).url + "#review/search")
    page.get_by_label("Search the rows").fill("r1")
    expect(page.locator(".rows b").first).to_have_text("Row r1")


@pytest.mark.usefixtures("interception")
def test_a_hung_server_is_named(project, served, page, person, labels_in):
    held = []
    page.clock.install()
    page.route("**/api/answers", lambda route: held.append(route), times=1)
    page.goto(served.url)
    given = person.label()
    page.clock.fast_forward(6000)
    expect(page.get_by_role("alert")).to_contain_text("actboost is not answering")
    person.sees_status("1 not saved")
    held[0].continue_()
    person.sees_status("Saved")
    expect(page.get_by_role("alert")).to_be_empty()
    assert labels_in(project.path) == given


def test_forty_long_names_stay_apart_and_the_keys_listed_are_true(table, serve, page, person):
    names = [f"a complaint about the delivery of a parcel, of kind {n}" for n in range(40)]
    project = Project.create(table, id="id", classes=names)
    page.goto(serve(project.path).url)
    person.row()
    expect(page.locator(".class kbd")).to_have_text(list("1234567890"))
    page.keyboard.press("?")
    expect(page.locator(".shortcuts dd").first).to_have_text("1…0")
    page.keyboard.press("Escape")
    page.keyboard.press("Alt+p")
    expect(page.locator(".bars .name")).to_have_text(names)
    is_whole = "all => all.every(node => node.scrollWidth <= node.clientWidth)"
    assert page.locator(".bars .name").evaluate_all(is_whole)
