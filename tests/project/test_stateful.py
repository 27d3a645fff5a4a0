"""`Project` agrees with a plain model of it, whatever is done and in whatever order."""

import itertools

import polars as pl
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from actboost import ActboostError, Project

NAMES = st.sampled_from(["a", "b", "c", "d"])
PICKS = st.lists(st.integers(0, 99), min_size=1, max_size=3)
SKIPPED = None
_projects = itertools.count()


def rows(first, n):
    numbers = range(first, first + n)
    return pl.DataFrame({"id": [f"r{i}" for i in numbers], "x": [i * 7 % 11 for i in numbers]})


class Machine(RuleBasedStateMachine):
    """The model is a dict of answers, with a stack of its earlier values for undo."""

    def __init__(self):
        super().__init__()
        self.path = f"{next(_projects)}.actboost"
        self.handles = [Project.create(rows(0, 6), self.path, id="id"), Project(self.path)]
        self.ids = [f"r{i}" for i in range(6)]
        self.answers, self.earlier = {}, []
        # For each row, how many steps were in force when it was last handed out.
        self.handed_out = {}
        self.steps = []

    @property
    def project(self):
        self.handles.reverse()
        return self.handles[0]

    @property
    def labels(self):
        return {row: label for row, label in self.answers.items() if label is not SKIPPED}

    @property
    def pending(self):
        return {
            row
            for row, since in self.handed_out.items()
            if not any(row in step for step in self.steps[since:])
        }

    def named(self, picks):
        return list(dict.fromkeys(self.ids[pick % len(self.ids)] for pick in picks))

    def step(self, given=(), cleared=()):
        given = {row: v for row, v in dict(given).items() if self.answers.get(row, "") != v}
        changed = {*given, *(row for row in cleared if row in self.answers)}
        if changed:
            self.earlier.append(self.answers)
            self.steps.append(changed)
            self.answers = {r: v for r, v in self.answers.items() if r not in changed} | given

    @rule(picks=PICKS, name=NAMES)
    def teach(self, picks, name):
        given = dict.fromkeys(self.named(picks), name)
        self.project.teach(given)
        self.step(given)

    @rule(picks=PICKS)
    def teach_with_an_unknown_row(self, picks):
        with pytest.raises(ActboostError):
            self.project.teach(dict.fromkeys([*self.named(picks), "nobody"], "z"))

    @rule(picks=PICKS)
    def skip(self, picks):
        self.project.skip(self.named(picks))
        self.step(dict.fromkeys(self.named(picks), SKIPPED))

    @rule(picks=PICKS)
    def forget(self, picks):
        self.project.forget(self.named(picks))
        self.step(cleared=self.named(picks))

    @rule()
    def revisit(self):
        skipped = [row for row, label in self.answers.items() if label is SKIPPED]
        assert self.project.revisit()["row_id"].to_list() == skipped
        self.step(cleared=skipped)
        self.handed_out |= dict.fromkeys(skipped, len(self.steps))

    @rule()
    def undo(self):
        undone = set(self.project.undo()["row_id"])
        assert undone == (self.steps.pop() if self.steps else set())
        self.answers = self.earlier.pop() if self.earlier else {}
        self.handed_out = {r: min(since, len(self.steps)) for r, since in self.handed_out.items()}

    @rule(old=NAMES, new=NAMES)
    def rename(self, old, new):
        if old not in self.labels.values():
            with pytest.raises(ActboostError):
                self.project.rename_class(old, new, merge=True)
            return
        self.project.rename_class(old, new, merge=True)
        for answers in (self.answers, *self.earlier):
            answers |= {row: new for row, label in answers.items() if label == old}

    @rule(n=st.integers(1, 2))
    def add(self, n):
        new = rows(len(self.ids), n)
        assert self.project.add(new) == n
        self.ids += new["id"].to_list()

    @rule(n=st.integers(1, 3))
    def next(self, n):
        free = set(self.ids) - set(self.answers) - self.pending
        batch = self.project.next(n)["row_id"].to_list()
        assert len(set(batch) & free) == len(batch) == min(n, len(free))
        self.handed_out |= dict.fromkeys(batch, len(self.steps))

    @precondition(lambda self: len(set(self.labels.values())) > 1)
    @rule()
    def export(self):
        export = self.project.export()
        given = export.filter(source="given")
        assert export["row_id"].to_list() == self.ids
        assert dict(given.select("row_id", "label").rows()) == self.labels
        assert set(export["label"]) == set(self.labels.values())
        assert export.equals(Project(self.path).export())

    @invariant()
    def agrees(self):
        project = self.project
        state, ids = project.ledger.state(), project.rows.row_ids().to_list()
        assert ids == self.ids
        assert list(project.labels.items()) == list(self.labels.items())
        assert sorted(project.classes) == sorted(set(self.labels.values()))
        assert {ids[row] for row in state.skipped} == self.answers.keys() - self.labels.keys()
        assert {ids[row] for row in state.pending} == self.pending - self.answers.keys()


TestMachine = Machine.TestCase
TestMachine.settings = settings(
    max_examples=20,
    stateful_step_count=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
