from types import SimpleNamespace

import numpy as np
import pytest

from actboost.tasks import get_task


class StubbornLearner:
    """Predicts "a" for every row, with fixed doubts, and never learns."""

    def __init__(self, doubts, seed=0):
        self.doubts, self.task, self._labels = doubts, get_task("class"), {}
        self.says = np.full(len(doubts), "a", object)
        self.guesses_, self.table_hash = {}, lambda: "none"
        self.seed, self.fit_ = seed, SimpleNamespace(decode=self._decode)

    def __len__(self):
        return len(self.doubts)

    @property
    def labels_(self):
        return dict(self._labels)

    def teach(self, rows, labels):
        self._labels.update(zip(np.asarray(rows).tolist(), labels, strict=True))

    def forget(self, rows):
        for row in np.asarray(rows).tolist():
            self._labels.pop(row, None)

    def query(self, n, exclude=(), pending=()):
        order = np.argsort(-self.doubts, kind="stable")
        return order[~np.isin(order, [*self._labels, *exclude, *pending])][:n]

    def scores(self, rows):
        b = np.where(self.says[rows] == "a", self.doubts[rows], 1 - self.doubts[rows])
        return np.column_stack([1 - b, b])

    def _decode(self, scores):
        return np.array(["a", "b"])[scores.argmax(axis=1)]


@pytest.fixture
def stubborn():
    return StubbornLearner
