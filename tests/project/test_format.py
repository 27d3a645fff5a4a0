"""Files of every format open, migrations are safe, and the documented format is the real one."""

import json
import re
import runpy
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from actboost import Project
from actboost.project.storage import schema

P = "pool.actboost"
FORMATS = Path(__file__).with_name("formats")
LATEST = len(schema.MIGRATIONS)
contents = runpy.run_path(FORMATS / "make.py")["contents"]


def query(sql, path=P):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def definitions(path):
    statements = query("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL", path)
    return {" ".join(re.sub("--.*", "", sql).split()) for (sql,) in statements}


@pytest.mark.parametrize("number", range(1, LATEST + 1))
def test_a_file_of_each_format_reads_the_same_and_works_on(number, project):
    shutil.copyfile(FORMATS / f"{number}.actboost", "old.actboost")
    assert query("PRAGMA user_version", "old.actboost") == [(number,)]
    old = Project("old.actboost")
    assert contents(old) == json.loads((FORMATS / f"{number}.json").read_text())
    assert definitions(old.path) == definitions(project.path)

    (row_id,) = old.next(1)["row_id"]
    truth = "little" if int(row_id) % 2 else "large"  # A team would outvote a wrong answer.
    assert old.teach({row_id: truth}).step
    assert Project(old.path).labels[row_id] == truth
    for record in old.goals.records():
        assert old.goals.load(record).report()
    old.clear_goal()
    assert old.export()["label"].null_count() == 0


def test_the_fixture_and_the_manual_cover_every_table():
    shutil.copyfile(FORMATS / f"{LATEST}.actboost", P)
    manual = (Path(__file__).parents[2] / "docs/reference/project-format.md").read_text("utf-8")
    for (table,) in query("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        assert query(f"SELECT count(*) FROM {table}") != [(0,)], table
        section = manual.split(f"### `{table}`")[1].split("\n#")[0]
        names = [name for (name,) in query(f"SELECT name FROM pragma_table_info('{table}')")]
        names += [key for (key,) in query("SELECT key FROM settings") if table == "settings"]
        assert [name for name in names if f"`{name}`" not in section] == []


def test_a_newer_format_is_refused_and_left_alone(run, taught):
    query(f"PRAGMA user_version = {LATEST + 1}")
    before = Path(P).read_bytes()
    assert "from a newer actboost" in run("correct", P, 1, "high", ok=False).err
    assert Path(P).read_bytes() == before


def test_migrations_go_step_by_step_and_a_failed_one_changes_nothing(taught, monkeypatch):
    labels = taught.labels
    good = ("CREATE TABLE notes (text)", "INSERT INTO notes VALUES ('first')")
    later = ("UPDATE notes SET text = text || ', second'",)
    failing = (*later, "DELETE FROM answers", "SELECT nothing")
    released = schema.MIGRATIONS

    monkeypatch.setattr(schema, "MIGRATIONS", [*released, good, failing])
    with pytest.raises(sqlite3.OperationalError, match="nothing"):
        Project(P)
    assert query("PRAGMA user_version") == [(LATEST + 1,)]
    assert query("SELECT text FROM notes") == [("first",)]

    monkeypatch.setattr(schema, "MIGRATIONS", [*released, good, later])
    assert Project(P).labels == Project(P).labels == labels
    assert query("PRAGMA user_version") == [(LATEST + 2,)]
    assert query("SELECT text FROM notes") == [("first, second",)]
