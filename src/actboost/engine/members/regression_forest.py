"""Extremely randomised regression trees (Geurts, Ernst & Wehenkel 2006), for one target or many.

Targets are stored sparsely, so a split costs as much as the rows have tags, however many tags
there are in all.
"""

from typing import Self

import numpy as np

from actboost.compiling import compiled, inlined
from actboost.engine.members.base import Member, Training
from actboost.features.arrays import Features

N_TREES = 100
_LEAF = -1
_TRIED_SHARE, _MOST_TRIES = 0.6, 12  # of the columns at each split, for a number

Targets = tuple[np.ndarray, np.ndarray, np.ndarray]  # compressed rows: starts, outputs, values


@inlined
def _is_right(value: np.float32, cut: np.float32, is_category: bool) -> bool:
    return bool(value == cut if is_category else value > cut)


@compiled
def _grow(
    Xt: np.ndarray,
    is_category: np.ndarray,
    targets: Targets,
    n_outputs: int,
    n_trees: int,
    tries: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, ...]:
    """Return each node's column, cut, left child (the right is next) and span of `orders`."""
    (d, n), (starts, outputs, values) = Xt.shape, targets
    columns = np.full((n_trees, 2 * n), _LEAF, np.int32)
    cuts, children = np.zeros((n_trees, 2 * n), np.float32), np.zeros((n_trees, 2 * n), np.int32)
    spans, orders = np.zeros((n_trees, 2 * n, 2), np.int32), np.empty((n_trees, n), np.int32)
    shuffled, cells = np.arange(d), np.empty(n, np.float32)
    total, right = np.zeros(n_outputs), np.zeros(n_outputs)
    present, seen = np.empty(n_outputs, np.int64), np.full(n_outputs, -1)
    for tree in range(n_trees):
        order, node, n_nodes = orders[tree], -1, 1
        order[:], spans[tree, 0, 1], seen[:] = np.arange(n), n, -1
        while node + 1 < n_nodes:
            node += 1
            start, stop = spans[tree, node, 0], spans[tree, node, 1]
            size, n_present, squares, unsplit = stop - start, 0, 0.0, 0.0
            if size == 1:
                continue
            for i in range(start, stop):
                for k in range(starts[order[i]], starts[order[i] + 1]):
                    if seen[outputs[k]] != node:
                        seen[outputs[k]], total[outputs[k]] = node, 0.0
                        present[n_present] = outputs[k]
                        n_present += 1
                    total[outputs[k]] += values[k]
                    squares += values[k] ** 2
            for k in range(n_present):
                unsplit += total[present[k]] ** 2 / size
            if squares - unsplit <= 1e-12 * squares:  # the rows agree
                continue
            best, left_to_try = -1.0, tries
            for drawn in range(d):
                other = drawn + int(rng.random() * (d - drawn))
                column = shuffled[other]
                shuffled[other], shuffled[drawn] = shuffled[drawn], column
                low = high = Xt[column, order[start]]
                for i in range(size):
                    cells[i] = Xt[column, order[start + i]]
                    low, high = min(low, cells[i]), max(high, cells[i])
                if low == high:
                    continue
                if is_category[column]:
                    cut = cells[int(rng.random() * size)]
                else:
                    cut = np.float32(low + rng.random() * (high - low))
                    cut = cut if cut < high else low
                n_right, gain = 0, 0.0
                for i in range(size):
                    side, row = _is_right(cells[i], cut, is_category[column]), order[start + i]
                    n_right += side
                    for k in range(starts[row], starts[row + 1]):
                        right[outputs[k]] += side * values[k]
                for k in range(n_present):
                    part, whole = right[present[k]], total[present[k]]
                    gain += part**2 / n_right + (whole - part) ** 2 / (size - n_right)
                    right[present[k]] = 0.0
                if gain > best:
                    best, columns[tree, node], cuts[tree, node] = gain, column, cut
                left_to_try -= 1
                if left_to_try == 0:
                    break
            column, middle = columns[tree, node], start
            if column == _LEAF:
                continue
            for i in range(start, stop):
                if not _is_right(Xt[column, order[i]], cuts[tree, node], is_category[column]):
                    order[i], order[middle] = order[middle], order[i]
                    middle += 1
            children[tree, node] = n_nodes
            spans[tree, n_nodes, 0], spans[tree, n_nodes, 1] = start, middle
            spans[tree, n_nodes + 1, 0], spans[tree, n_nodes + 1, 1] = middle, stop
            n_nodes += 2
    return columns, cuts, children, spans, orders


@compiled
def _average(
    X: np.ndarray,
    is_category: np.ndarray,
    targets: Targets,
    n_outputs: int,
    trees: tuple[np.ndarray, ...],
) -> np.ndarray:
    (starts, outputs, values), (columns, cuts, children, spans, orders) = targets, trees
    out = np.zeros((len(X), n_outputs))
    for tree in range(len(columns)):
        column, cut, child = columns[tree], cuts[tree], children[tree]
        for i in range(len(X)):
            node = 0
            while column[node] != _LEAF:
                c = column[node]
                node = child[node] + _is_right(X[i, c], cut[node], is_category[c])
            # A leaf's rows agree, or are copies: each tree believes one of them.
            start, stop = spans[tree, node, 0], spans[tree, node, 1]
            row = orders[tree, start + tree % (stop - start)]
            for k in range(starts[row], starts[row + 1]):
                out[i, outputs[k]] += values[k]
    return out / len(columns)


class RegressionForest(Member):
    """A forest fitted to `targets`, n by m, that tries `tries` columns at each split."""

    name = "forest"
    share = 0.3

    def __init__(self, X: Features, targets: np.ndarray, tries: int, seed: int) -> None:
        is_category = np.append(X.layout.levels > 0, np.zeros(X.vectors.shape[1], bool))
        rows, outputs = np.nonzero(targets)
        starts = np.searchsorted(rows, np.arange(len(targets) + 1))
        sparse = starts, outputs.copy(), targets[rows, outputs].astype(float)
        self._data = is_category, sparse, targets.shape[1]
        Xt, rng = np.hstack([X.scores, X.vectors]).T.copy(), np.random.default_rng([seed, len(X)])
        self._trees = _grow(Xt, *self._data, N_TREES, tries, rng)

    @classmethod
    def fit(cls, training: Training) -> Self:
        X, y = training.X, training.y
        tries = min(_MOST_TRIES, _TRIED_SHARE * X.layout.width)
        if y.ndim > 1:  # tags are classes in all but name, so the classifier's default holds
            tries = np.sqrt(X.layout.width)
        return cls(X, y.reshape(len(y), -1), max(1, round(tries)), training.seed)

    def predict(self, X: Features) -> np.ndarray:
        """Return the trees' mean for each row and target."""
        return _average(np.hstack([X.scores, X.vectors]), *self._data, self._trees)
