"""Two sessions and a command agree with a plain model of what each of them was told."""

import itertools
import random

import polars as pl
import pytest

from actboost import Project
from actboost.project import Session, StaleAnswer

P, N_ROWS = "pool.actboost", 8


class Model:
    """The acknowledged answers, oldest first. Classes are numbers, so that names may change."""

    def __init__(self):
        self.names = {0: "a", 1: "b", 2: "c"}
        self.log = []

    def latest(self, row):
        return next((e for e in self.log[::-1] if e["row"] == row and not e["undone"]), None)

    def is_stale(self, row, class_, by, shown_at):
        now = self.latest(row)
        return bool(now and now["class"] != class_ and now["at"] >= shown_at and now["by"] != by)

    def add(self, row, class_, by, key=None):
        now = self.latest(row)
        if now is None or now["class"] != class_:
            entry = {"row": row, "class": class_, "by": by, "key": key, "undone": False}
            self.log.append(entry | {"at": len(self.log)})

    def answers(self):
        latest = filter(None, map(self.latest, range(N_ROWS)))
        return {entry["row"]: self.names.get(entry["class"]) for entry in latest}


class Tab:
    """A front end whose answers wait in an outbox, and may be delivered late or twice."""

    def __init__(self, name):
        self.name, self.outbox, self.delivered = name, [], []
        self.restart()

    def restart(self):
        self.session = Session(Project(P), name=self.name)


def play(seed, run, *, guarded=True):
    rng, model, numbers, refused = random.Random(seed), Model(), itertools.count(), 0
    table = pl.DataFrame({"x": [i * 7 % 11 for i in range(N_ROWS)]})
    project = Project.create(table, P, classes=model.names.values(), strategy="random")
    ids = {i: info.id for i, info in enumerate(Session(project).state().class_info)}
    tabs = [Tab("left"), Tab("right")]

    def deliver(tab, key, row, class_, seen):
        label = None if class_ is None else tab.session.class_named(ids[class_])
        tab.session.answer(row, label, seen=seen if guarded else None, key=key)

    for _ in range(80):
        tab, row, class_ = rng.choice(tabs), rng.randrange(N_ROWS), rng.randrange(3)
        actions = ["answer"] * 4 + ["deliver"] * 4 + ["command"] * 2
        action = rng.choice([*actions, "retry", "undo", "undo command", "rename", "restart"])
        if action == "answer":
            picks = tab.session.next() if rng.random() < 0.3 else []
            row, seen = picks[0][::2] if picks else (row, tab.session.versions([row])[row])
            class_ = rng.choice([class_, class_, class_, None])
            tab.outbox.append((f"key {next(numbers)}", row, class_, seen, len(model.log)))
        elif action == "deliver" and tab.outbox:
            key, row, class_, seen, shown_at = tab.outbox.pop(0)
            try:
                deliver(tab, key, row, class_, seen)
            except StaleAnswer:
                assert model.is_stale(row, class_, tab.name, shown_at)
                refused += 1
            else:
                assert not model.is_stale(row, class_, tab.name, shown_at)
                model.add(row, class_, tab.name, key)
                tab.delivered.append((key, row, class_, seen))
        elif action == "retry" and tab.delivered:
            again = rng.choice(tab.delivered)
            if any(entry["key"] == again[0] for entry in model.log):
                deliver(tab, *again)
        elif action == "undo" and tab.delivered:
            key, row, *_ = tab.delivered.pop()
            counted = (model.latest(row) or {}).get("key") == key
            assert tab.session.undo(key).changed == counted
            for entry in model.log:
                entry["undone"] |= entry["key"] == key
        elif action == "command":
            run("correct", P, row + 1, model.names[class_])
            model.add(row, class_, "command")
        elif action == "undo command":
            live = [entry for entry in model.log if not entry["undone"]]
            if live and live[-1]["by"] == "command":
                run("undo", P)
                live[-1]["undone"] = True
        elif action == "rename":
            run("rename", P, model.names[class_], new := f"name {next(numbers)}")
            model.names[class_] = new
        elif action == "restart":
            tab.restart()
        for each in tabs:
            in_force = each.session.state().answers
            assert {row: answer.label for row, answer in in_force.items()} == model.answers()
    assert project.history()["undone"].to_list() == [entry["undone"] for entry in model.log]
    return refused


def test_the_project_equals_what_each_was_told(run, monkeypatch, tmp_path):
    refused = 0
    for seed in range(4):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        refused += play(seed, run)
    assert refused >= 4


def test_the_model_notices_answers_that_carry_no_state(run):
    with pytest.raises(AssertionError, match="is_stale"):
        play(0, run, guarded=False)


def test_sessions_and_batches_get_different_rows_until_a_session_closes(taught):
    left, right = Session(taught), Session(Project(P))
    held = [pick.row for pick in left.next(3)]
    others = [pick.row for pick in right.next(3)]
    batch = [int(row_id) - 1 for row_id in Project(P).next(102)["row_id"]]
    assert len({*held, *others, *batch}) == 108
    left.close()
    assert {pick.row for pick in Session(taught).next(5)} == set(held)


def test_two_audit_sessions_get_different_rows_and_a_late_answer_is_kept(taught):
    taught.audit()
    left, right = Session(taught), Session(taught)
    (first,), (second,) = left.next(), right.next()
    assert first.row != second.row
    left.answer(first.row, "low", seen=first.version)
    assert right.next() == [second]
    taught.teach({1: "high"})
    assert (taught.claim()["active"], right.next_drawn()) == (False, [])
    right.answer(second.row, "low", seen=second.version)
    assert taught.labels[str(second.row + 1)] == "low"


def test_an_audit_does_not_wait_for_a_row_on_an_idle_screen(taught, truth):
    audit, idle, busy = taught.audit(0.99), Session(taught), Session(taught)
    (held,) = idle.next()
    for _ in range(10):
        (pick,) = busy.next()
        busy.answer(pick.row, truth([pick.row + 1])[str(pick.row + 1)], reason=pick.reason)
    assert str(held.row + 1) in taught.labels
    assert audit.report()["passed_over"] == 0
