"""Extremely randomised trees (Geurts, Ernst & Wehenkel 2006), grown until they fit the targets.

One grower serves classes, numbers and tags, because on one-hot targets the fall in squared error is
the fall in Gini impurity. Categories are split directly, by one value against the others.
"""

from typing import NamedTuple

import numpy as np

from actboost.compiling import compiled, inlined
from actboost.features.arrays import Features

_LEAF = -1  # in place of a node's column


class Table(NamedTuple):
    """Rows as the trees read them: `cells` has shape (columns, rows)."""

    cells: np.ndarray
    is_category: np.ndarray


class Targets(NamedTuple):
    """A sparse matrix with `width` columns. Row i has the entries `starts[i]` to `starts[i + 1]`.

    A split therefore costs as much as its rows have tags, however many tags there are in all.
    """

    starts: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    width: int


class Trees(NamedTuple):
    """Each node's column, cut and left child, with a row for each tree. The right child is next.

    In place of a child, a leaf has the position of its vote in a separate matrix.
    """

    columns: np.ndarray
    cuts: np.ndarray
    children: np.ndarray


def as_table(X: Features) -> Table:
    """Lay out encoded rows for the trees."""
    is_category = np.append(X.layout.levels > 0, np.zeros(X.vectors.shape[1], bool))
    return Table(np.ascontiguousarray(np.vstack([X.scores.T, X.vectors.T])), is_category)


def as_targets(matrix: np.ndarray) -> Targets:
    """Lay out a dense matrix of targets for `grow`."""
    rows, outputs = np.nonzero(matrix)
    starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return Targets(starts, outputs.astype(np.uint32), matrix[rows, outputs], matrix.shape[1])


@inlined
def _goes_right(value: np.float32, cut: np.float32, is_category: bool) -> bool:
    return bool(value == cut if is_category else value > cut)


@compiled
def grow(
    table: Table,
    targets: Targets,
    rows: np.ndarray,
    n_trees: int,
    tries: int,
    rng: np.random.Generator,
) -> Trees:
    """Grow trees on these `rows`. Each split is the best of random cuts in `tries` columns.

    A leaf names one of its rows. They have equal targets, or else they are copies of each other.
    """
    n, (starts, outputs, values, width) = len(rows), targets
    columns = np.full((n_trees, 2 * n), _LEAF, np.int32)
    cuts, children = np.zeros((n_trees, 2 * n), np.float32), np.zeros((n_trees, 2 * n), np.int32)
    order, shuffled = rows.astype(np.uint32), np.arange(len(table.cells))
    spans, cells = np.empty((2 * n, 2), np.int64), np.empty(n, np.float32)
    # The entries of a node's targets: each one's place among the node's rows, output and value.
    places, of_output = np.empty(len(values), np.uint32), np.empty(len(values), np.uint32)
    amounts, on_right = np.empty(len(values)), np.empty(len(values) + 1, np.uint32)
    total, right = np.zeros(width), np.zeros(width)
    present, last_seen = np.empty(width, np.uint32), np.full(width, -1)
    for tree in range(n_trees):
        spans[0, 0], spans[0, 1], last_seen[:] = 0, n, -1
        node, n_nodes = 0, 1
        while node < n_nodes:
            start, stop = spans[node, 0], spans[node, 1]
            here, size = order[start:stop], stop - start
            n_entries, n_present, squares, explained = 0, 0, 0.0, 0.0
            for i in range(size if size > 1 else 0):
                for k in range(starts[here[i]], starts[here[i] + 1]):
                    output, value = outputs[k], values[k]
                    if last_seen[output] != node:
                        last_seen[output], total[output], present[n_present] = node, 0.0, output
                        n_present += 1
                    total[output] += value
                    squares += value**2
                    places[n_entries], of_output[n_entries], amounts[n_entries] = i, output, value
                    n_entries += 1
            for k in range(n_present):
                explained += total[present[k]] ** 2 / size
            targets_differ = squares - explained > 1e-12 * squares

            best, tries_left = -1.0, tries
            for drawn in range(len(shuffled) if targets_differ else 0):
                other = drawn + int(rng.random() * (len(shuffled) - drawn))
                column = shuffled[other]
                shuffled[other], shuffled[drawn] = shuffled[drawn], column
                is_category = table.is_category[column]
                low = high = table.cells[column, here[0]]
                for i in range(size):
                    cells[i] = table.cells[column, here[i]]
                    low, high = min(low, cells[i]), max(high, cells[i])
                if low == high:
                    continue
                if is_category:
                    cut = cells[int(rng.random() * size)]
                else:
                    cut = np.float32(low + rng.random() * (high - low))
                    cut = cut if cut < high else low
                n_right, n_listed, right_squares, left_squares = 0, 0, 0.0, 0.0
                for i in range(size):
                    n_right += _goes_right(cells[i], cut, is_category)
                for k in range(n_entries):
                    on_right[np.uint32(n_listed)] = k
                    n_listed += _goes_right(cells[places[k]], cut, is_category)
                for k in range(n_listed):
                    right[of_output[on_right[k]]] += amounts[on_right[k]]
                for k in range(n_present):
                    right_squares += right[present[k]] ** 2
                    left_squares += (total[present[k]] - right[present[k]]) ** 2
                    right[present[k]] = 0.0
                gain = right_squares / n_right + left_squares / (size - n_right)
                if gain > best:
                    best, columns[tree, node], cuts[tree, node] = gain, column, cut
                tries_left -= 1
                if tries_left == 0:
                    break

            column, cut, n_left = columns[tree, node], cuts[tree, node], 0
            if column == _LEAF:
                children[tree, node] = here[int(rng.random() * size)]
            else:
                for i in range(size):
                    cell = table.cells[column, here[i]]
                    if not _goes_right(cell, cut, table.is_category[column]):
                        here[i], here[n_left] = here[n_left], here[i]
                        n_left += 1
                children[tree, node] = n_nodes
                spans[n_nodes, 0], spans[n_nodes, 1] = start, start + n_left
                spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = start + n_left, stop
                n_nodes += 2
            node += 1
    return Trees(columns, cuts, children)


@compiled
def _descend(table: Table, trees: Trees, tree: int, rows: np.ndarray) -> np.ndarray:
    """Send `rows` down one tree, and reorder them so that each node's rows lie together.

    Returns a row of (node, start, stop) for each node that they reach, parents first. All the rows
    of a node are split at once, which leaves the processor no branch to guess.
    """
    visits = np.empty((trees.columns.shape[1], 3), np.int64)
    visits[0, 0], visits[0, 1], visits[0, 2] = 0, 0, len(rows)
    rights, done, n_visits = np.empty(len(rows), np.uint32), 0, 1
    while done < n_visits:
        node, start, stop = visits[done, 0], visits[done, 1], visits[done, 2]
        column, cut = trees.columns[tree, node], trees.cuts[tree, node]
        done += 1
        if column == _LEAF:
            continue
        middle, n_right, is_category = start, 0, table.is_category[column]
        for i in range(start, stop):
            row = rows[np.uint64(i)]
            is_right = _goes_right(table.cells[np.uint32(column), row], cut, is_category)
            rows[np.uint64(middle)] = rights[np.uint64(n_right)] = row
            middle, n_right = middle + 1 - is_right, n_right + is_right
        for i in range(n_right):
            rows[np.uint64(middle + i)] = rights[i]
        for side, first, last in ((0, start, middle), (1, middle, stop)):
            visits[n_visits, 0] = trees.children[tree, node] + side
            visits[n_visits, 1], visits[n_visits, 2] = first, last
            n_visits += first < last
    return visits[:n_visits]


@compiled
def vote(table: Table, trees: Trees, leaf_votes: np.ndarray) -> np.ndarray:
    """Return each row's mean, over the trees, of the rows of `leaf_votes` that its leaves name."""
    n = table.cells.shape[1]
    votes, rows = np.zeros((n, leaf_votes.shape[1])), np.arange(n).astype(np.uint32)
    for tree in range(len(trees.columns)):
        visits = _descend(table, trees, tree, rows)
        for k in range(len(visits)):
            node, start, stop = visits[k, 0], visits[k, 1], visits[k, 2]
            if trees.columns[tree, node] == _LEAF:
                for output in range(leaf_votes.shape[1]):
                    value = leaf_votes[trees.children[tree, node], output]
                    if value != 0:
                        for i in range(start, stop):
                            votes[rows[np.uint64(i)], output] += value
    return votes / len(trees.columns)


@compiled
def shrink(
    table: Table, trees: Trees, rows: np.ndarray, y: np.ndarray, strength: float
) -> tuple[Trees, np.ndarray]:
    """Return trees that were grown on these `rows` with new leaves, and the votes that those name.

    A vote holds the leaf's share of each class of `y`, and then the same after hierarchical
    shrinkage (Agarwal et al. 2022): the change in shares from a node of N labels to its child is
    divided by 1 + strength/N.
    """
    (columns, cuts, children), n_classes = trees, y.max() + 1
    renamed, rows, n_leaves = children.copy(), rows.astype(np.uint32), 0
    votes = np.empty(((columns != _LEAF).sum() + len(columns), 2 * n_classes), np.float32)
    for tree in range(len(columns)):
        visits = _descend(table, trees, tree, rows)  # every node, in order
        shares = np.zeros((len(visits), n_classes))
        for node in range(len(visits)):
            for i in range(visits[node, 1], visits[node, 2]):
                shares[node, y[rows[i]]] += 1
        sizes = shares.sum(axis=1)
        shares /= sizes.reshape(-1, 1)
        shrunk = shares.copy()
        for node in range(len(visits)):
            if columns[tree, node] == _LEAF:
                for c in range(n_classes):
                    votes[n_leaves, c] = shares[node, c]
                    votes[n_leaves, n_classes + c] = max(shrunk[node, c], 0.0)
                renamed[tree, node] = n_leaves
                n_leaves += 1
                continue
            kept = 1 / (1 + strength / sizes[node])
            for child in range(children[tree, node], children[tree, node] + 2):
                for c in range(n_classes):
                    shrunk[child, c] = shrunk[node, c] + kept * (shares[child, c] - shares[node, c])
    return Trees(columns, cuts, renamed), votes
