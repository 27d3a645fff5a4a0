"""A small project whose true labels are known."""

import numpy as np
import polars as pl
import pytest

from actboost import Project
from actboost.project import Session


class Case:
    """Two classes either side of a line, with a share of the labels flipped."""

    def __init__(self, folder, size=600, labelled=40, noise=0.0, gap=0.5):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(size, 2))
        x[:, 0] += gap * np.sign(x[:, 0])
        high = (x[:, 0] > 0) ^ (rng.random(size) < noise)
        self.table = pl.DataFrame({"x": x[:, 0].round(3), "y": x[:, 1].round(3)})
        self.truth = {str(i + 1): "high" if h else "low" for i, h in enumerate(high)}
        self.path = folder / "case.actboost"
        self.project = Project.create(self.table, self.path)
        self.teach(list(self.truth)[:labelled])

    def teach(self, row_ids):
        self.project.teach({row_id: self.truth[row_id] for row_id in row_ids})

    def answer(self, audit, n):
        """Answer the audit's next rows truthfully, and return their ids."""
        row_ids = audit.next(n)["row_id"].to_list()
        self.teach(row_ids)
        return row_ids

    def label_further(self, n=1):
        self.teach(self.project.next(n)["row_id"])

    def label_another(self):
        """Label a row that no audit has drawn."""
        taken = {*map(int, self.project.labels), *(r + 1 for r in Session(self.project).drawn())}
        self.teach([str(min(set(range(1, len(self.truth) + 1)) - taken))])


@pytest.fixture
def make_case(tmp_path):
    return lambda **options: Case(tmp_path, **options)
