"""Write the fixture of the present project format, and a record of what it holds.

    python tests/project/formats/make.py

Run it once for each new format. The fixture of a released format never changes.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from actboost import Project
from actboost.project import Session
from actboost.project.storage import schema

GOALS = {"find": {"wanted": "large"}, "check": {"accuracy": 0.8}, "compare": {}, "count": {}}


def rows(numbers, decimal="."):
    """Rows with a column of each type. The even ones are large."""
    return pl.DataFrame(
        {
            "key": f"{i:03}",
            "price": f"{10 + i / 8 + 20 * (i % 2 == 0):.2f} €".replace(".", decimal),
            "day": f"{13 + i % 15}/0{1 + i % 9}/2024",
            "colour": ["red", "NA", "=grün", ""][i % 4],
            "note": f"a {'tiny' if i % 2 else 'huge'} parcel of {'o' * i} things",
            "vector": [float(i % 2), i / 64, 1.0],
            "same": "constant",
            "size": truth(i) if i % 20 in (1, 2, 3, 4) else "",
        }
        for i in numbers
    )


def truth(row_id):
    return "small" if int(row_id) % 2 else "large"


def embed(texts, model, progress=None):
    """Stands in for a sentence model."""
    return np.array([["tiny" in text, "huge" in text, len(text) / 99] for text in texts], "f4")


def build():
    """Make a project in the current folder that holds every kind of data."""
    rows(range(1, 31)).write_parquet("first.parquet")
    rows(range(31, 41), decimal=",").write_parquet("second.parquet")
    project = Project.create(
        "first.parquet",
        id="key",
        check="size",
        classes=["unused"],
        column_types={"note": "text"},
        strategy="margin",
        seed=7,
        embed="example/model",
    )
    project.teach({f"{i:03}": truth(i) for i in range(1, 5)})
    project.teach({"005": "small", "006": "big", "007": "large", "008": "large"}, who="first shift")
    project.teach({"007": "SMALL"}, who="second shift")
    project.rename_class("big", "large", merge=True)
    project.teach({"009": "mistake"})
    project.undo()
    project.forget("008")
    project.skip(["010", "011"])
    project.revisit("011")
    Session(project).answer(11, "large", reason="searched", key="key press")
    project.add("second.parquet")
    project.guess({f"{i:03}": truth(i) for i in range(13, 20)}, source="rules")
    project.describe_classes({"large": "Over 30 €"})
    for kind, settings in GOALS.items():
        project.set_goal(kind, **settings)
        project.teach({row_id: truth(row_id) for row_id in project.next(2)["row_id"]})
    project.clear_goal()
    project.team(overlap=0.2).invite("third shift")
    project.teach({"005": "small", "006": "small"}, who="third shift")
    project.teach({row_id: truth(row_id) for row_id in project.next(4)["row_id"][:2]})
    project.teach({row_id: truth(row_id) for row_id in project.audit(0.9).next(2)["row_id"]})
    asked = project.audit(0.8, new=True).next(6)["row_id"].to_list()
    project.teach({row_id: truth(row_id) for row_id in asked[:3]})
    project.skip(asked[3])
    project.rename_class("small", "little")
    project.sources.append(project.sources.named("rules"), [(19, truth(20), 0.9)])
    project.model.save_fit()
    project.export("export.csv")
    # Without the paths of the machine that makes the fixture.
    project.store.set(sources=["first.parquet", "second.parquet"])
    return project


def contents(project):
    """Return what every later version must read from the file. None of it needs a model."""
    status = project.status()
    counts = ("rows", "labelled", "skipped", "handed_out", "classes", "strategy")
    audit = ("number", "target", "confidence", "active", "rows", "answered", "skipped")
    export = project.export(probabilities=True)
    return {
        "status": {key: status[key] for key in counts},
        "audit": {key: status["audit"][key] for key in audit},
        "labels": [list(item) for item in project.labels.items()],
        "batch": project.next(again=True)["row_id"].to_list(),
        "history": project.history().write_csv().splitlines(),
        "export": export.write_ndjson().splitlines(),
        "features": project.rows.features().write_ndjson().splitlines(),
    }


if __name__ == "__main__":
    fixture = Path(__file__).resolve().with_name(f"{len(schema.MIGRATIONS)}.actboost")
    os.environ["LOGNAME"] = "fixture"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        with (
            patch("actboost.project.reading.embed", embed),
            patch("actboost.project.guesses.sources.embed", embed),
            patch("actboost.project.team.voting._LEAST_ROWS", 10),  # The table is small.
        ):
            made = build()
        record = json.dumps(contents(made), indent=1)
        with closing(sqlite3.connect(made.path)) as db:
            db.execute("VACUUM")
        shutil.copyfile(made.path, fixture)
    fixture.with_suffix(".json").write_text(record + "\n")
