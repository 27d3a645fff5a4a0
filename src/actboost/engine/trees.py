"""Extremely randomised trees (Geurts, Ernst & Wehenkel 2006), grown until they fit the labels.

These split categories directly, and a hundred of them grow in about a millisecond. A set of trees
is three arrays with a row for each tree: every node's column, cut and left child.
"""

import numpy as np

from actboost.compiling import compiled

_LEAF = -1  # in place of a node's column
_BLOCK = 256  # rows that descend a tree together


@compiled
def _goes_right(value: np.float32, cut: np.float32, is_category: bool) -> bool:
    return bool((is_category & (value == cut)) | ((not is_category) & (value > cut)))


@compiled
def _best_split(
    Xt: np.ndarray,
    is_category: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    tries: int,
    values: np.ndarray,
    right: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, np.float32]:
    """Cut `tries` random columns at random; return the purest cut, or _LEAF if none can be cut."""
    n, best, best_column, best_cut = len(rows), -1.0, _LEAF, np.float32(0)
    for k in range(len(columns)):
        other = k + int(rng.random() * (len(columns) - k))
        column = columns[other]
        columns[other], columns[k] = columns[k], column
        low = high = Xt[column, rows[0]]
        for i in range(n):
            values[i] = Xt[column, rows[i]]
            low, high = min(low, values[i]), max(high, values[i])
        if low == high:
            continue
        if is_category[column]:
            cut = values[int(rng.random() * n)]
        else:
            cut = np.float32(low + rng.random() * (high - low))
            cut = cut if cut < high else low
        right[:] = 0
        for i in range(n):
            right[y[rows[i]]] += _goes_right(values[i], cut, is_category[column])
        n_right, right_squares, left_squares = 0, 0, 0
        for c in range(len(counts)):
            n_right += right[c]
            right_squares += right[c] ** 2
            left_squares += (counts[c] - right[c]) ** 2
        purity = right_squares / n_right + left_squares / (n - n_right)
        if purity > best:
            best, best_column, best_cut = purity, column, cut
        tries -= 1
        if tries == 0:
            break
    return best_column, best_cut


@compiled
def grow(
    Xt: np.ndarray,
    is_category: np.ndarray,
    y: np.ndarray,
    n_trees: int,
    tries: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each node's column, cut and left child (the right is next). A leaf holds a class."""
    d, n = Xt.shape
    columns = np.full((n_trees, 2 * n), _LEAF, np.int32)
    cuts, children = np.zeros((n_trees, 2 * n), np.float32), np.zeros((n_trees, 2 * n), np.int32)
    order, shuffled, spans = np.arange(n), np.arange(d), np.empty((2 * n, 2), np.int64)
    counts, right = np.empty(y.max() + 1, np.int64), np.empty(y.max() + 1, np.int64)
    values = np.empty(n, np.float32)
    for tree in range(n_trees):
        spans[0, 0], spans[0, 1] = 0, n
        node, n_nodes = 0, 1
        while node < n_nodes:
            start, stop = spans[node, 0], spans[node, 1]
            rows = order[start:stop]
            counts[:] = 0
            for row in rows:
                counts[y[row]] += 1
            column, cut = _LEAF, np.float32(0)
            if counts[y[rows[0]]] < len(rows):
                column, cut = _best_split(
                    Xt, is_category, y, rows, counts, shuffled, tries, values, right, rng
                )
            if column == _LEAF:
                # Copies with different labels share a leaf; each tree believes one of them.
                children[tree, node] = y[rows[int(rng.random() * len(rows))]]
            else:
                n_left = 0
                for i in range(len(rows)):
                    if not _goes_right(Xt[column, rows[i]], cut, is_category[column]):
                        rows[i], rows[n_left] = rows[n_left], rows[i]
                        n_left += 1
                columns[tree, node], cuts[tree, node], children[tree, node] = column, cut, n_nodes
                spans[n_nodes, 0], spans[n_nodes, 1] = start, start + n_left
                spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = start + n_left, stop
                n_nodes += 2
            node += 1
    return columns, cuts, children


@compiled
def vote(
    X: np.ndarray,
    is_category: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Return the mean of the rows of `values` that the leaves name; with no rows, of classes."""
    votes = np.zeros((len(X), values.shape[1]))
    nodes, walking = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    for start in range(0, len(X), _BLOCK):
        rows = X[start : start + _BLOCK]
        for tree in range(len(columns)):
            column, cut, child = columns[tree], cuts[tree], children[tree]
            for i in range(len(rows)):
                nodes[i], walking[i] = 0, i
            # A level at a time for many rows: the processor then has no branch to guess.
            n_walking = len(rows) if column[0] != _LEAF else 0
            while n_walking:
                n_before, n_walking = n_walking, 0
                for k in range(n_before):
                    row = walking[k]
                    node = nodes[row]
                    c = np.uint32(column[node])
                    nodes[row] = child[node] + _goes_right(rows[row, c], cut[node], is_category[c])
                    walking[np.uint32(n_walking)] = row
                    n_walking += column[nodes[row]] != _LEAF
            for i in range(len(rows)):
                leaf = child[nodes[i]]
                if len(values):
                    for code in range(values.shape[1]):
                        votes[start + i, code] += values[leaf, code]
                else:
                    votes[start + i, leaf] += 1
    return votes / len(columns)


@compiled
def shrink(
    X: np.ndarray,
    is_category: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    columns: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    strength: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `children` whose leaves name rows of values, and those rows.

    A row holds the leaf's class shares, and then the same after hierarchical shrinkage (Agarwal et
    al. 2022): the change in shares from a node of N labels to its child is divided by
    1 + strength/N. `X` and `y` are what the trees were grown on.
    """
    children, n_leaves = children.copy(), 0
    values = np.empty(((columns != _LEAF).sum() + len(columns), 2 * n_classes), np.float32)
    for tree in range(len(columns)):
        column, cut, child = columns[tree], cuts[tree], children[tree]
        n_nodes = 2 * (column != _LEAF).sum() + 1
        shares = np.zeros((n_nodes, n_classes))
        for row in range(len(X)):
            node = 0
            while column[node] != _LEAF:
                shares[node, y[row]] += 1
                j = column[node]
                node = child[node] + _goes_right(X[row, j], cut[node], is_category[j])
            shares[node, y[row]] += 1
        sizes = shares.sum(axis=1)
        shares /= sizes.reshape(-1, 1)
        shrunk = shares.copy()
        for node in range(n_nodes):  # a parent comes before its children
            if column[node] == _LEAF:
                for c in range(n_classes):
                    values[n_leaves, c] = shares[node, c]
                    values[n_leaves, n_classes + c] = max(shrunk[node, c], 0.0)
                child[node] = n_leaves
                n_leaves += 1
                continue
            kept = 1 / (1 + strength / sizes[node])
            for below in range(child[node], child[node] + 2):
                for c in range(n_classes):
                    shrunk[below, c] = shrunk[node, c] + kept * (shares[below, c] - shares[node, c])
    return children, values
