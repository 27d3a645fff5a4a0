"""What the commands say where a goal meets an audit, new rows or a slip of the pen."""

import polars as pl

from actboost import Project
from actboost.web.remedies import for_page


def test_an_audit_says_which_goal_it_replaces(run, taught):
    taught.set_goal(accuracy=0.95)
    assert 'replaces the goal "Get 95%' in run("audit", "pool.actboost", "-n", 1).err


def test_added_rows_say_that_they_reopen_the_goal(run, taught, table):
    taught.set_goal(accuracy=0.1)
    assert taught.goal(estimates=False)["verdict"] == "met"
    table.with_columns(y=table["y"] + 0.01).write_csv("more.csv")
    said = run("add", "pool.actboost", "more.csv").err
    assert "the new rows open it again" in said and "12 of 240 rows" in said


def test_a_misspelt_class_to_find_makes_no_third_class(run, taught):
    assert "Did you mean 'high'?" in run("goal", "pool.actboost", "--find", "hihg", ok=False).err
    assert (sorted(taught.classes), taught.goal()) == (["high", "low"], None)


def test_the_search_for_the_best_row_is_never_called_unmet(table):
    project = Project.create(table, "best.actboost", task="number")
    project.set_goal("maximize")
    assert project.claim()["text"].startswith("Goal: find the largest number.")


def test_status_leads_to_the_skipped_rows_that_hold_a_goal_back(run, taught):
    taught.skip("20")
    assert "revisit" not in run("status", "pool.actboost").out
    taught.set_goal(accuracy=0.95)
    assert "actboost revisit" in run("status", "pool.actboost").out


def test_a_search_has_no_opinion_of_the_guesses(taught, truth):
    guesses = truth(range(1, 121))
    taught.guess(pl.DataFrame({"row_id": list(guesses), "label": list(guesses.values())}))
    assert taught.guesses()[0]["opinion"] > 0.5
    taught.set_goal("find", "high")
    assert taught.guesses()[0]["opinion"] is None


def test_the_page_names_its_own_button_for_a_goal():
    assert for_page("Use `set_goal()`.") == "Use “Set a goal”, under Progress."


def test_the_terminal_suggests_the_export_of_a_search(run, taught):
    taught.set_goal("find", "high")
    assert "the rows found" in run("label", "pool.actboost", "--terminal", stdin="q\n").err
