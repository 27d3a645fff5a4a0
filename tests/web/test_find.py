"""A search on the page."""

import rispy
from playwright.sync_api import expect

from actboost import Project
from actboost.io.write import write_table


def test_references_are_screened_plotted_and_saved(page, person, serve, papers, tmp_path):
    table, truth = papers(150, 20)
    write_table(table.with_columns(title="<b>" + table["title"]), data := tmp_path / "refs.ris")
    page.goto(serve(path := data.with_suffix(".actboost"), data).url)
    page.get_by_role("radio", name="Find the rows of one kind").check()
    expect(page.get_by_label("What to find")).to_have_value("include")
    page.get_by_label("What to find").fill("yes")
    page.get_by_role("button", name="Start labelling").click()
    expect(page.locator(".reference h2")).to_contain_text("<b>")
    person.sees("search for it")
    project = Project(path)
    assert project.classes == ["yes", "no"]
    for words in ("zebra", None, None):
        project.teach({i: truth[int(i) - 1] for i in project.next(15, search=words)["row_id"]})
    found = project.goal(estimates=False)["details"]["found"]

    page.reload()
    page.get_by_role("link", name="Details").click()
    chart = page.get_by_role("img", name=f"Found {found} in 45 rows read, of 150.")
    expect(chart).to_contain_text("random order")
    person.sees("an estimate; perhaps")
    page.get_by_role("link", name="Export").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save as RIS").click()
    assert len(rispy.load(saved.value.path(), encoding="utf-8")) == found >= 15


def test_copies_leave_no_dead_end_and_a_new_name_is_confirmed(
    page, person, serve, papers, tmp_path
):
    table, truth = papers(30, 5)
    project = Project.create(table.vstack(table[:3]), tmp_path / "refs.actboost")
    project.teach({row + 1: truth[row] for row in range(29)})
    project.skip([30])
    project.set_goal("find", "yes")
    assert project.goal()["details"]["copies"] == 3
    page.goto(serve(project.path).url)
    expect(page.get_by_role("link", name="Revisit the skipped rows")).to_be_visible()

    page.get_by_role("link", name="Details").click()
    page.get_by_role("button", name="Change the goal").click()
    page.get_by_label("What to find").fill("yse")
    page.get_by_role("button", name="Set the goal").click()
    person.sees("No answer so far has that name")
    page.get_by_role("button", name="Cancel").click()
    assert "yse" not in project.classes
