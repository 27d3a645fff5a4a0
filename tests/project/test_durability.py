"""No acknowledged label is lost: not to a kill, another writer or a full disk."""

import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from actboost import ActboostError, Project
from actboost.project.storage import store

P = "pool.actboost"
BATCH = 25

# Teaches batches of 25 rows, and prints each batch's number once `teach` has returned.
WRITER = """
import sys
from actboost import Project
project = Project("pool.actboost")
print("ready", flush=True)
first, last, step = map(int, sys.stdin.readline().split())
for batch in range(first, last, step):
    project.teach({25 * batch + i: f"class {batch % 3}" for i in range(1, 26)})
    print(batch, flush=True)
"""


@pytest.fixture
def large():
    return Project.create(np.random.default_rng(0).normal(size=(20_000, 2)), P)


@pytest.fixture
def start():
    """Start Python scripts, and see that none outlives the test."""
    started = []

    def start(script):
        pipe = subprocess.PIPE
        command = [sys.executable, "-c", script]
        started.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def whole_batches(project):
    """Return the batches in the project, having checked that each is complete and right."""
    with closing(sqlite3.connect(P)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    labels = project.labels
    batches = {(int(row_id) - 1) // BATCH for row_id in labels}
    rows = [(b, BATCH * b + i) for b in batches for i in range(1, BATCH + 1)]
    assert labels == {str(row): f"class {b % 3}" for b, row in rows}
    return batches


def test_a_writer_killed_at_any_moment(large, start):
    rng, acknowledged = random.Random(0), set()
    for turn, writer in enumerate([start(WRITER) for _ in range(4)]):
        assert writer.stdout.readline() == "ready\n"
        print(200 * turn, 200 * turn + 200, 1, file=writer.stdin)
        acknowledged.add(int(writer.stdout.readline()))
        time.sleep(rng.uniform(0, 0.05))
        writer.kill()
        acknowledged |= set(map(int, writer.stdout.read().split()))
        assert whole_batches(Project(P)) >= acknowledged


def test_a_writer_killed_with_half_a_batch_on_disk(large, start):
    large.teach(dict.fromkeys(range(1, BATCH + 1), "class 0"))
    size = Path(P).stat().st_size
    writer = start("""
from actboost import Project
project = Project("pool.actboost")
with project.store.write() as db:
    db.execute("PRAGMA cache_size = 1")
    project.teach(dict.fromkeys(range(1, 20_000), "lost"))
    print("spilled", flush=True)
    input()
""")
    assert writer.stdout.readline() == "spilled\n"
    writer.kill()
    writer.wait()
    assert Path(P).stat().st_size > size
    assert whole_batches(Project(P)) == {0}
    assert Project(P).classes == ["class 0"]


def test_two_processes_write_while_a_third_reads(large, start):
    writers = [start(WRITER), start(WRITER)]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 2
    for first, writer in enumerate(writers):
        print(first, 60, 2, file=writer.stdin)
    while any(writer.poll() is None for writer in writers):
        assert len(large.labels) % BATCH == 0
        time.sleep(0.01)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert whole_batches(large) == set(range(60))


def test_training_and_labelling_at_the_same_time(taught, truth):
    def train():
        return [Project(P).export().height for _ in range(3)]

    with ThreadPoolExecutor(3) as threads:
        exports = [threads.submit(train), threads.submit(lambda: [taught.export().height])]
        for row_id in range(13, 40):
            taught.teach(truth([row_id]))
    assert {height for export in exports for height in export.result()} == {120}
    assert taught.labels == truth(range(1, 40))


def test_batches_chosen_at_the_same_time_share_no_row(taught, monkeypatch):
    propose, rival = taught.model.propose, []

    def overtaken(*args, **options):
        rows = propose(*args, **options)
        if not rival:
            rival.extend(Project(P).next(5)["row_id"])
        return rows

    monkeypatch.setattr(taught.model, "propose", overtaken)
    assert len({*taught.next(5)["row_id"], *rival}) == 10


def test_every_commit_waits_for_the_drive(project):
    """On macOS a plain fsync leaves the data in the drive's cache."""
    with project.store.write() as db:
        found = [db.execute(f"PRAGMA {name}").fetchone() for name in ("fullfsync", "synchronous")]
    assert found == [(1,), (3,)]


def test_answers_that_share_a_commit_succeed_or_fail_one_by_one(project):
    def answer(row):
        def work():
            project.teach({row: "low"})
            if row == 1:  # The others queue up meanwhile.
                time.sleep(0.3)
            if row % 2 == 0:
                raise ActboostError("refused")
            return row

        return project.store.write_together(work)

    before = project.setting("revision")
    with ThreadPoolExecutor(8) as threads:
        results = [threads.submit(answer, row) for row in range(1, 9)]
    assert [result.result() for result in results[::2]] == [1, 3, 5, 7]
    assert [str(result.exception()) for result in results[1::2]] == ["refused"] * 4
    assert sorted(project.labels) == ["1", "3", "5", "7"]
    assert project.setting("revision") - before < 8


def test_a_full_disk(large, monkeypatch):
    large.teach(dict.fromkeys(range(1, BATCH + 1), "class 0"))
    before, connect = Path(P).read_bytes(), store._connect

    def no_room(path):
        db = connect(path)
        db.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the file's present size.
        return db

    with monkeypatch.context() as patch:
        patch.setattr(store, "_connect", no_room)
        with pytest.raises(ActboostError, match="disk is full"):
            large.teach(dict.fromkeys(range(1, 5_000), "lost"))
        with pytest.raises(ActboostError, match="disk is full"):
            large.add(large.rows.cells())
        with pytest.raises(ActboostError, match="disk is full"):
            Project.create(pl.DataFrame({"x": [1, 2]}), "new.actboost")
        assert Path(P).read_bytes() == before
        assert [path.name for path in Path().iterdir()] == [P]
    large.teach(dict.fromkeys(range(BATCH + 1, 2 * BATCH + 1), "class 1"))
    assert (whole_batches(large), len(large)) == ({0, 1}, 20_000)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_the_system_refuses_to_let_the_file_grow(large):
    large.teach(dict.fromkeys(range(1, BATCH + 1), "class 0"))
    pl.DataFrame({"row_id": range(1, 5_000), "label": "class 1"}).write_csv("answers.csv")
    script = f"""
import resource
from actboost.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, ({Path(P).stat().st_size + 5_000},) * 2)
main(["teach", "{P}", "answers.csv"])
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Cannot use {P}: the disk")
    assert whole_batches(Project(P)) == {0}


def test_a_truncated_file_is_called_damaged(run, large):
    Path("cut.actboost").write_bytes(Path(P).read_bytes()[:100_000])
    assert "damaged or incomplete" in run("status", "cut.actboost", ok=False).err
