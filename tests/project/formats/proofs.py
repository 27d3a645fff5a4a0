"""Write projects of format 2 with proofs in several states, and what that release read from them.

Run it with the source of commit a08e14e on the path. The projects go into `2-proofs.zip`.
"""

import json
import os
import sqlite3
import tempfile
import warnings
import zipfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import polars as pl

from actboost import Project

SIZE = 300
X = np.random.default_rng(0).permutation(np.linspace(0, 1, SIZE)).round(4)
TRUTHS = {
    "class": lambda x: "low" if x < 0.5 else "high",
    # "ash" and "grey" alternate too quickly for any model, and so are confused.
    "confused": lambda x: "white" if x < 0.7 else ("ash", "grey")[round(x * 1e4) % 2],
    "number": lambda x: round(10 + 5 * x, 2),
    "tags": lambda x: ["a"] * (x < 0.6) + ["b"] * (x > 0.3),
    "rare": lambda x: "yes" if x > 0.85 else "no",
}


def answer(project, truth, row_ids, who=None):
    project.teach({i: TRUTHS[truth](float(X[(int(i) - 1) % SIZE])) for i in row_ids}, who=who)


def work(project, truth, until=lambda goal: goal["verdict"] == "met"):
    while not until(project.goal(estimates=False)):
        answer(project, truth, project.next(10)["row_id"])
    return project


def create(name, task="class", table=None):
    return Project.create(pl.DataFrame(table or {"x": X}), f"{name}.actboost", task=task)


def half_done(name):
    project = create(name)
    project.set_goal(accuracy=0.97)
    work(project, "class", until=lambda goal: goal["proving"])
    project.next(5)
    project.rename_class("low", "small")  # which format 2 applied only when it loaded the goal
    return project


def met_search(name):
    project = create(name)
    project.set_goal("find", "yes", recall=0.8)
    return work(project, "rare")


def merged_early(name):
    project = create(name)
    project.teach({int(X.argmin()) + 1: "lwo", int(X.argsort()[1]) + 1: "low"})
    project.rename_class("lwo", "low", merge=True)
    project.set_goal(accuracy=0.9)
    return work(project, "class")


def team_audit(name):
    project = create(name, "tags")
    Path("link.txt").write_text(project.team(overlap=0.2).invite("second shift"))
    answer(project, "tags", range(1, 41), who="first shift")
    asked = project.audit(0.9).next(12)["row_id"]
    answer(project, "tags", asked[:6], who="second shift")
    project.skip(asked[6])
    return project


def number_audit(name):
    project = create(name, "number")
    project.set_goal("maximize")
    answer(project, "number", range(1, 41))
    answer(project, "number", project.audit(0.9, tolerance="2%").next(10)["row_id"][:7])
    return project


def replayed_stream(name):
    project = create(name, "number")
    for tolerance in ("5%", "4%"):
        project.set_goal(accuracy=0.9, tolerance=tolerance)
        work(project, "number")
    return project


def merged_finish(name):
    project = create(name)
    project.set_goal(accuracy=0.85)
    work(project, "confused").rename_class("ash", "grey", merge=True)
    return project


def merged_audit(name):
    project = create(name)
    answer(project, "confused", range(1, 41))
    audit = project.audit()
    answer(project, "confused", audit.next(60)["row_id"])
    assert project.audit(round(audit.interval[0] + 0.02, 2)).verdict == "open"
    project.rename_class("ash", "grey", merge=True)
    return project


def false_copies(name):
    # That release took rows for copies if they were equal in enough columns of numbers.
    project = create(name, table={f"x{k}": np.tile(X + k, 2) ** k for k in (1, 2, 3)})
    project.set_goal("find", "yes", recall=0.8)
    return work(project, "rare")


def added_tag(name):
    project = create(name, "tags")
    project.set_goal(accuracy=0.9)
    work(project, "tags").set_classes(["c"])
    return project


KEPT = (half_done, met_search, merged_early, team_audit, number_audit)
REOPENED = (replayed_stream, merged_finish, merged_audit, false_copies, added_tag)


def contents(project):
    """Return what a later version must read from a file whose claim still holds."""
    goal, audit = project.goal(estimates=False), project.last_audit()
    found = {
        "verdict": project.claim()["verdict"],
        "counts": [project.counts()[key] for key in ("labelled", "skipped", "handed_out")],
        "history": project.history().write_csv().splitlines(),
        "labels": project.export().select("row_id", "label").write_csv().splitlines(),
    }
    if audit is None:
        return found | {"proved": goal["proved"]}
    keys = ("number", "interval", "rows", "answered", "correct", "skipped", "active", "classes")
    found["audit"] = {key: audit.report()[key] for key in keys}
    return found | {"next": audit.next(30)["row_id"].to_list()}


if __name__ == "__main__":
    os.environ["LOGNAME"] = "fixture"
    warnings.simplefilter("ignore")
    fixture = Path(__file__).resolve().with_name("2-proofs.zip")
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        zipfile.ZipFile(fixture, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for build in (*KEPT, *REOPENED):
            made = build(name := build.__name__)
            assert build in KEPT or made.claim()["verdict"] == "met", name
            with closing(sqlite3.connect(made.path)) as db:
                db.executescript(f"DELETE FROM cache; VACUUM INTO '{name}.copy'")
            archive.write(f"{name}.copy", f"{name}.actboost")
            if build in KEPT:
                archive.writestr(f"{name}.json", json.dumps(contents(made)))
        archive.write("link.txt")
