"""The set-up builds what it previews, and can be done again."""

import openpyxl
import pytest
from playwright.sync_api import expect

from actboost import Project

ROWS = [[f"p{row}", ("DE", "FR")[row % 2], row % 7 + 0.5] for row in range(12)]


@pytest.fixture
def set_up(serve, page):
    """Open the set-up of a table, and return the path of the project to come."""

    def start(table):
        path = table.with_suffix(".actboost")
        page.goto(serve(path, table).url)
        return path

    return start


def write(path, lines):
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path


def previewed(page):
    return page.locator(".columns tbody th .clip")


def build(page, person, path):
    """Finish the set-up, and return the project's own columns and its size."""
    page.get_by_role("button", name="Start labelling").click()
    person.row()
    project = Project(path)
    return project.rows.cells([0]).columns, len(project)


def test_ignoring_a_column_does_not_move_the_header(tmp_path, set_up, page, person):
    lines = [["Country", "All", ""], [], ["name", "Country", "size"], *ROWS]
    path = set_up(write(tmp_path / "filtered.csv", lines))
    expect(previewed(page)).to_have_text(["name", "Country", "size"])
    page.get_by_label("Read Country as").select_option("ignore")
    assert build(page, person, path) == (["name", "Country", "size"], 12)


@pytest.mark.filterwarnings("ignore:Column .What.")
def test_choosing_the_sheet_and_header_and_starting_again(tmp_path, set_up, page, person):
    book = openpyxl.Workbook()
    for line in [["a", "b", "c"], *ROWS, *ROWS]:
        book.active.append(line)
    sheet = book.create_sheet("Second")
    for line in [["Who", "Where", "What"], ["name", "country", "size"], *ROWS]:
        sheet.append(line)
    book.create_sheet("Blank")
    book.save(tmp_path / "book.xlsx")
    path = set_up(tmp_path / "book.xlsx")
    page.get_by_label("Classes").fill('"Photo, colour", Etching')
    page.get_by_label("Allow no others").check()
    page.get_by_label("Several people will label").check()
    page.get_by_label("Several people will label").uncheck()
    page.get_by_role("radio", name="A label for every row").check()
    page.locator("[name=accuracy]").fill("88")
    page.get_by_label("Sheet").select_option("Blank")
    expect(page.locator("form [role=alert]")).to_contain_text("The sheet 'Blank' of book.xlsx")
    page.get_by_label("Sheet").select_option("Second")
    expect(page.get_by_label("Header row")).to_contain_text("Who")
    page.get_by_label("Header row").select_option("none")
    expect(previewed(page)).to_have_text(["column_1", "column_2", "column_3"])
    page.get_by_label("Header row").select_option("1")
    expect(previewed(page)).to_have_text(["Who", "Where", "What"])
    assert build(page, person, path) == (["Who", "Where", "What"], 13)
    assert Project(path).classes == ["Photo, colour", "Etching"]
    assert Project(path).setting("closed_classes") and not Project(path).is_team
    assert Project(path).goal()["settings"]["accuracy"] == 0.88
    person.press("1")
    person.sees_status("Saved")

    stale = page.context.new_page()
    stale.goto(page.url)
    stale.wait_for_selector(".card h1")
    page.get_by_role("button", name="Set up again").click()
    page.get_by_role("button", name="Start again").click()
    person.sees("The earlier project is kept as book-old-1.actboost")
    assert Project(tmp_path / "book-old-1.actboost").status()["labelled"] == 1
    page.get_by_label("Header row").select_option("2")
    expect(previewed(page)).to_have_text(["name", "country", "size"])
    assert build(page, person, path) == (["name", "country", "size"], 12)
    stale.wait_for_timeout(200)
    stale.keyboard.press("2")
    expect(stale.get_by_role("alert")).to_contain_text("Another project has taken")
    assert Project(path).status()["labelled"] == 0


def test_missing_values_among_the_labels_are_said(tmp_path, set_up, page, person):
    labels = ["yes", "yes", "no", "N/A", "N/A", "N/A", *[""] * 6]
    lines = [["name", "country", "size", "label"], *map(lambda r, y: [*r, y], ROWS, labels)]
    path = set_up(write(tmp_path / "some.csv", lines))
    person.sees("3 labels: yes (2), no (1).")
    person.sees(
        "took 3 rows marked 'N/A' as not labelled. If that is a class, name it in “Classes”"
    )
    page.get_by_label("Classes").fill("N/A")
    page.keyboard.press("Tab")
    person.sees("6 labels: N/A (3), yes (2), no (1).")
    build(page, person, path)
    person.sees("6 of 12 rows labelled")


def test_a_refusal_names_the_field_and_a_changed_table_is_not_built(tmp_path, set_up, page):
    table = write(tmp_path / "plain.csv", [["name", "country", "size"], *ROWS])
    path = set_up(table)
    page.get_by_label("Id column").select_option("name")
    page.get_by_label("Labels so far").select_option("name")
    page.get_by_role("button", name="Start labelling").click()
    refusal = page.locator(".submit .notice")
    expect(refusal).to_contain_text("cannot be both “Id column” and “Labels so far”")
    page.get_by_label("Labels so far").select_option("")
    write(table, [["name", "size", "country"], *ROWS[:5]])
    page.get_by_role("button", name="Start labelling").click()
    expect(refusal).to_contain_text("plain.csv has changed since this preview")
    assert not path.exists()


def test_a_closed_list_offers_no_new_class(tmp_path, set_up, page, person):
    path = set_up(write(tmp_path / "t.csv", [["name", "Country", "size"], *ROWS]))
    closed = page.get_by_label("Allow no others")
    expect(closed).to_be_hidden()
    page.get_by_role("textbox", name="Classes").fill("spam, ham")
    closed.check()
    build(page, person, path)
    page.get_by_label("Find or add a class").fill("spamm")
    expect(page.locator(".picker button.class .name")).to_have_text(["spam", "ham"])
    assert Project(path).setting("closed_classes")


def test_a_slip_in_the_class_to_find_makes_no_third_class(tmp_path, set_up, page, person):
    path = set_up(write(tmp_path / "t.csv", [["name", "Country", "size"], *ROWS]))
    page.get_by_role("textbox", name="Classes").fill("spam, ham")
    page.get_by_role("radio", name="Find the rows of one kind").check()
    page.get_by_label("What to find").fill("spma")
    page.get_by_role("button", name="Start labelling").click()
    person.pause()
    page.get_by_role("button", name="Cancel").click()
    person.sees("No goal is set")
    assert Project(path).classes == ["spam", "ham"]
