"""The ActBoost paper's data sets and query loops, for `figures.py` and `paper_strategies.py`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_iris

from actboost import theory
from actboost.models import AdaBoost
from actboost.strategies.base import QueryState
from actboost.strategies.paper import QueryByBoosting, bisect
from actboost.version_space.polytope import least_slack
from actboost.version_space.samplers import draw, survivors
from actboost.version_space.stumps import Stumps

POOL = 200

# Label, weight, mean, standard deviations and correlation: fitted to the paper's plotted points.
BANANA = [
    (+1, 0.085, (0.98, -0.79), (0.31, 0.55), -0.46),
    (+1, 0.127, (-1.37, -0.53), (0.39, 0.60), 0.56),
    (+1, 0.167, (-0.10, 0.00), (0.52, 0.45), -0.09),
    (+1, 0.069, (1.15, 1.48), (0.86, 0.28), -0.75),
    (-1, 0.208, (0.99, 0.61), (0.47, 0.67), -0.77),
    (-1, 0.137, (-0.85, 1.08), (0.65, 0.46), 0.82),
    (-1, 0.207, (-0.28, -1.16), (0.44, 0.23), 0.0),
]


@dataclass(frozen=True)
class Pool:
    """Rows, their labels ±1, and the rows that are labelled at the start."""

    X: np.ndarray
    y: np.ndarray
    first: list


def started(X, y, rng, size=5, among=None):
    """Draw the first labels at random, again if they are all of one class."""
    while True:
        first = rng.choice(len(y) if among is None else among, size, replace=False)
        if np.ptp(y[first]):
            return Pool(X, y, first.tolist())


def clustered(X, cluster, rng, size=5):
    """Order the pool by cluster, label the clusters +, −, +, and start on the first two."""
    order = np.argsort(cluster, kind="stable")
    y = np.where(cluster[order] == 1, -1, 1)
    return started(X[order], y, rng, size, among=(cluster < 2).sum())


def line(rng, n_rows=POOL, size=5):
    x = rng.random(n_rows)
    return clustered(x[:, None], np.digitize(x, [0.25, 0.5]), rng, size)


def short_line(rng):
    pool = line(rng, n_rows=60)
    return started(pool.X, pool.y, rng, size=3)


def gaussians(rng):
    cluster = np.repeat([0, 1, 2], [50, 50, 100])
    return clustered(rng.normal(size=(POOL, 2)) + 4 * (cluster[:, None] - 1), cluster, rng)


def box(rng):
    X = rng.random((POOL, 2))
    return started(X, np.where(((X > [0.1, 0.3]) & (X < [0.5, 0.8])).all(axis=1), 1, -1), rng)


def banana(rng):
    labels, weights, means, sds, correlations = map(np.array, zip(*BANANA, strict=True))
    part = rng.choice(len(BANANA), POOL, p=weights / weights.sum())
    z, r = rng.normal(size=(POOL, 2)), correlations[part]
    z[:, 1] = r * z[:, 0] + np.sqrt(1 - r**2) * z[:, 1]
    return started(means[part] + sds[part] * z, labels[part], rng)


def iris(rng):
    X, cluster = load_iris(return_X_y=True)
    order = rng.permutation(len(X))
    return clustered(X[order], cluster[order], rng, size=10)


def find_table(folder, name):
    """The file name.csv or name.csv.gz anywhere under `folder`, or None."""
    return next(Path(folder).rglob(f"{name}.csv*"), None) if folder else None


def read_uci(path, codes=False):
    """Numbers with gaps filled by the median, a 0/1 column for each category, and the labels.

    With `codes`, a column of categories stays one column, numbered in alphabetical order.
    """
    table = pl.read_csv(path, infer_schema_length=None)
    features = table.drop("label")
    text = pl.selectors.string()
    features = features.with_columns(text.rank("dense")) if codes else features.to_dummies(text)
    X = features.cast(pl.Float64).with_columns(pl.all().fill_null(pl.all().median()))
    return X.to_numpy(), table["label"].cast(pl.String).to_numpy()


def mushroom(rng, table):
    X, labels = table
    rows = rng.choice(len(X), POOL, replace=False)
    return started(X[rows], np.where(labels[rows] == "e", 1, -1), rng)


def dermatology(rng, table):
    X, labels = table
    rows = rng.choice(np.flatnonzero(np.isin(labels, ["1", "2", "3"])), POOL, replace=False)
    return clustered(X[rows], labels[rows].astype(int) - 1, rng)


def soybean(rng, table):
    """Classes 4, 8 and 14, with 40 rows each as in UCI's training file."""
    X, labels = table
    names = ["phytophthora-rot", "brown-spot", "alternarialeaf-spot"]
    rows = [rng.choice(np.flatnonzero(labels == name), 40, replace=False) for name in names]
    return clustered(X[np.concatenate(rows)], np.repeat([0, 1, 2], 40), rng)


def oracle_votes(pool, share, rng):
    """The paper's ActBoost(sp), an ORACLE: it picks its stumps by looking at every label.

    It keeps those of AdaBoost on the fully labelled pool, and fills up to `share` at random.
    """
    H = theory.stump_votes(pool.X)
    (vote,) = AdaBoost().fit(pool.X, pool.y).votes_
    used = Stumps(vote.features, vote.thresholds).votes(pool.X)[:, ::2] * vote.signs
    kept = np.unique((used.T @ H).argmax(axis=1))
    others = rng.permutation(np.setdiff1d(np.arange(H.shape[1]), kept))
    return H[:, np.append(kept, others[: max(0, round(share * H.shape[1]) - len(kept))])]


def algorithm_1(pool, budget, rng, H=None, n_draws=8, ties="random", walk=None):
    """The order in which ActBoost labels the pool, with one chain that goes on from the last round.

    With `walk`, it is the paper's hit-and-run, with that many steps between draws; else Gibbs.
    """
    sampler = {"method": "hit-and-run", "thin": walk, "burn_in": 0} if walk else {"thin": 3}
    H = theory.stump_votes(pool.X) if H is None else H
    order, draws = list(pool.first), np.empty((0, H.shape[1]))
    A = pool.y[order, None] * H[order]
    while len(order) < budget:
        start = survivors(A, draws)[-1:]
        if len(start) == 0:
            met, start = least_slack(A)
            A = A[met]
        draws = draw(A, start, n_draws, rng, n_chains=1, **sampler)
        free = np.setdiff1d(np.arange(len(H)), order)
        votes = H[free] @ draws.T >= 0
        if ties == "first":
            row = free[np.abs(2 * votes.sum(axis=1) - n_draws).argmin()]
        else:
            (row,) = free[bisect(votes[None], 1, rng)]
        order.append(row)
        A = np.vstack([A, pool.y[row] * H[row]])
    return order


def qbb(pool, budget, rng, ties):
    strategy, order = QueryByBoosting(ties=ties), list(pool.first)
    while len(order) < budget:
        state = QueryState(
            X=pool.X,
            labelled=np.array(order),
            y=(pool.y[order] > 0).astype(int),
            n_classes=2,
            candidates=np.setdiff1d(np.arange(len(pool.y)), order),
            pending=np.array([], dtype=int),
            rng=rng,
            model=AdaBoost,
        )
        order.extend(strategy.pick(state, 1))
    return order


def at_random(pool, budget, rng):
    rest = rng.permutation(np.setdiff1d(np.arange(len(pool.y)), pool.first))
    return [*pool.first, *rest][:budget]


def accuracy(pool, rows):
    """AdaBoost, trained on `rows` and scored on the whole pool, in per cent."""
    return 100 * (AdaBoost().fit(pool.X[rows], pool.y[rows]).predict(pool.X) == pool.y).mean()


def settled(pool, rows, H):
    """The share of the pool that is labelled or forced: no consistent vote does worse."""
    return 100 * (theory.forced_labels(pool.y[rows, None] * H[rows], H) == pool.y).mean()


def standard_error(scores):
    return scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
