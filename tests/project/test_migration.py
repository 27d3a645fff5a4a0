"""Projects that the first release wrote open whole: after a backup, a kill, or read-only."""

import json
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import polars as pl
import pytest

from actboost import ActboostError, Project
from actboost.project.storage import schema, store

P, BACKUP = "old.actboost", "old.actboost.format-1.bak"
FORMATS = Path(__file__).with_name("formats")
audited = runpy.run_path(FORMATS / "audited.py")


def old(verdict="met"):
    """Put a released project in the folder, and return what the release read from it."""
    shutil.copyfile(FORMATS / f"1-{verdict}.actboost", P)
    return json.loads((FORMATS / f"1-{verdict}.json").read_text())


def holds(project, record):
    found = audited["contents"](project)
    found["audit"] = {key: found["audit"][key] for key in record["audit"]}
    return found == record


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return [db.execute("PRAGMA user_version").fetchone()[0], *db.iterdump()]


@pytest.mark.parametrize("verdict", ["open", "met"])
def test_everything_is_kept_and_so_is_a_copy(verdict):
    record, before = old(verdict), dump(P)
    assert holds(Project(P), record)
    assert (dump(P)[0], dump(BACKUP)) == (len(schema.MIGRATIONS), before)
    Project(P)
    assert sorted(path.name for path in Path().iterdir()) == [P, BACKUP]


def test_an_open_audit_goes_on_and_old_steps_can_be_undone():
    old("open")
    project = Project(P)
    assert len(project.undo()) == 3
    project.teach(audited["truth"](project.audit().next(30)["row_id"]))
    met = json.loads((FORMATS / "1-met.json").read_text())["audit"]
    assert (project.audit().verdict, list(project.audit().interval)) == ("met", met["interval"])


def test_the_backup_of_another_project_is_not_replaced():
    old("open")
    Project(P)
    first = dump(BACKUP)
    old("met")
    Project(P)
    assert dump(BACKUP) == first != dump("old.actboost.format-1-2.bak")


def test_no_room_for_the_backup(monkeypatch):
    def full(db, target):
        target.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    old()
    before = Path(P).read_bytes()
    monkeypatch.setattr(store, "_copy_to", full)
    with pytest.raises(ActboostError, match=r"Cannot keep a copy.*No space left"):
        Project(P)
    assert ([path.name for path in Path().iterdir()], Path(P).read_bytes()) == ([P], before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_kill_before_any_statement():
    record, before = old(), dump(P)
    script = """
import itertools, os, shutil
from actboost.project.storage import store
connect = store._connect
for turn in itertools.count():
    os.mkdir(str(turn))
    path = shutil.copy("old.actboost", str(turn))
    if not os.fork():
        statements = itertools.count()
        def dying(path):
            db = connect(path)
            db.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
            db.set_trace_callback(lambda sql: next(statements) == turn and os._exit(9))
            return db
        store._connect = dying
        store.Store.open(path)
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)
    files = list(Path().glob(f"*/{P}"))
    assert len(files) > len(schema.FORMAT_2)
    assert any(Path(f"{file}-journal").exists() for file in files)
    for file in files:
        if (now := dump(file))[0] == 1:
            assert now == before
        assert [list(item) for item in Project(file).labels.items()] == record["labels"]
        assert [dump(backup) for backup in file.parent.glob("*.format-1*.bak")] == [before]


def test_a_read_only_file_opens_and_is_left_alone(monkeypatch):
    def connect(path):  # File modes do not hold root back.
        mode = "ro" if path == Path(P).absolute() else "rw"
        return sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, isolation_level=None)

    record, before = old(), Path(P).read_bytes()
    monkeypatch.setattr(store, "_connect", connect)
    project = Project(P)
    assert holds(project, record)
    with pytest.raises(ActboostError, match="read-only"):
        project.teach({9: "small"})
    assert ([path.name for path in Path().iterdir()], Path(P).read_bytes()) == ([P], before)


def test_a_windows_share_has_no_host_in_its_uri():
    assert store.file_uri(PureWindowsPath(r"\\server\a b\p")) == "file:////server/a%20b/p"
    assert store.file_uri(PureWindowsPath(r"C:\p")) == "file:///C:/p"
    assert store.file_uri(PurePosixPath("/a?b")) == "file:///a%3Fb"


def test_the_rollback_journal_is_restored(taught):
    with closing(sqlite3.connect(taught.path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    Project(taught.path)
    with closing(sqlite3.connect(taught.path)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_replaced_file_of_the_same_revision_is_noticed(project, table):
    shutil.copyfile(project.path, "twin.actboost")
    twin = Project("twin.actboost")
    for each, label, rows in ((project, "ours", table.head(2)), (twin, "theirs", table.tail(2))):
        each.add(rows.with_columns(y=0.5, colour=pl.lit(label)))
        each.teach({1: label})
    assert project.setting("revision") == twin.setting("revision")
    assert (project.labels, project.rows.cells([121])["colour"][0]) == ({"1": "ours"}, "ours")
    shutil.copyfile(twin.path, project.path)
    assert (project.labels, project.rows.cells([121])["colour"][0]) == ({"1": "theirs"}, "theirs")
