"""Numbers, tags and the best row, each beside a stock model that asks where it is unsure.

    python benchmarks/tasks.py numbers|wild|best|tags --data FOLDER [--seeds 2]

FOLDER holds .csv.gz tables whose truth is in `label`; tags are separated by |. Every learner starts
from the same ten random labels. Figures are percentages, averaged along the curve.
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from labels import read_table
from peers import preprocessing
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import f1_score, r2_score
from sklearn.preprocessing import MultiLabelBinarizer
from threadpoolctl import threadpool_limits

from actboost import ActiveLearner, Maximize

FIRST, MOST_ROWS = 10, 1000


def started(X, y, seed, task):
    learner = ActiveLearner(X, random_state=seed, task=task)
    learner.teach(range(FIRST), y[:FIRST])
    return learner


def pool_size(y):
    """The pool is the first 60% of the rows, up to MOST_ROWS, and the others are held out."""
    return min(MOST_ROWS, int(0.6 * len(y)))


def highest(scores, asked, n):
    scores[asked] = -np.inf
    return np.argsort(-scores, kind="stable")[:n].tolist()


def gaussian_process(encoded, y, asked):
    """Return scikit-learn's prediction for every row, and its standard deviation."""
    kernel = ConstantKernel() * Matern(encoded.shape[1] ** 0.5, nu=2.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, normalize_y=True).fit(encoded[asked], y[asked])
    return model.predict(encoded, return_std=True)


def numbers(X, y, seed):
    """Held-out R², and the answers inside the 90% interval, at 10, 15 … 110 labels."""
    y, cut = y.astype(float), pool_size(y)
    learner, truth = started(X[:cut], y, seed, "number"), y[cut:]
    encoded, asked = preprocessing(X).fit_transform(X), list(range(FIRST))
    for _ in range(21):
        predicted, low, high = learner.scores(X[cut:]).T
        mean, spread = gaussian_process(encoded, y, asked)
        yield {
            "actboost": max(r2_score(truth, predicted), -0.5),
            "Gaussian process": max(r2_score(truth, mean[cut:]), -0.5),
            "inside ours": np.mean((low <= truth) & (truth <= high)),
            "inside theirs": np.mean(abs(y - mean)[cut:] <= 1.645 * spread[cut:]),
        }
        learner.teach(rows := learner.query(5), y[rows])
        asked += highest(spread[:cut], asked, 5)


def wild(X, y, seed):
    """Held-out R² from 150 random labels, of which three are 10, 100 and 1,000 times too large."""
    y, n, slips = y.astype(float), 150, [0, 1, 2]
    spoiled, figures = y[:n].copy(), {}
    spoiled[slips] *= [10, 100, 1000]
    for name, answers in (("clean", y[:n]), ("with slips", spoiled)):
        learner = ActiveLearner(X[:MOST_ROWS], random_state=seed, task="number")
        learner.teach(range(n), answers)
        figures[name] = r2_score(y[n:], learner.predict(X[n:]))
    wrong = learner.task.label_error_probability(spoiled, learner.label_beliefs(), [])
    yield figures | {"in the first 5 to review": np.isin(slips, np.argsort(-wrong)[:5]).mean()}


def best(X, y, seed):
    """The share found of the 20 largest numbers, at 15, 20 … 60 labels."""
    X, y = X[:MOST_ROWS], y[:MOST_ROWS].astype(float)
    goal, is_top = Maximize(started(X, y, seed, "number")), y >= np.sort(y)[-20]
    encoded, asked = preprocessing(X).fit_transform(X), list(range(FIRST))
    for _ in range(10):
        goal.teach(rows := goal.query(5), y[rows])
        asked += highest(np.add(*gaussian_process(encoded, y, asked)), asked, 5)
        tried = {"actboost": list(goal.learner.labels_), "Gaussian process": asked}
        yield {name: min(1, is_top[rows].sum() / 20) for name, rows in tried.items()}


def tags(X, y, seed):
    """Held-out micro-averaged F1, at 10, 20 … 110 labels."""
    y = np.fromiter((cell.split("|") if isinstance(cell, str) else [] for cell in y), object)
    cut, binary = pool_size(y), MultiLabelBinarizer().fit(y)
    learner, flags = started(X[:cut], y, seed, "tags"), binary.transform(y)
    encoded, asked = preprocessing(X).fit_transform(X), list(range(FIRST))
    for _ in range(11):
        trees = ExtraTreesRegressor(max_features="sqrt", random_state=seed)
        p = trees.fit(encoded[asked], flags[asked]).predict(encoded)
        predicted = {
            "actboost": binary.transform(learner.predict(X[cut:])),
            # A low cut, and at least one tag for each row, suit F1 better than a cut of a half.
            "extra-trees": ((p > 0.35) | (p == p.max(axis=1, keepdims=True)))[cut:],
        }
        yield {name: f1_score(flags[cut:], on, average="micro") for name, on in predicted.items()}
        learner.teach(rows := learner.query(10), y[rows])
        asked += highest((p * (1 - p)).sum(axis=1)[:cut], asked, 10)


def trial(job, X, y, seed):
    order = np.random.default_rng(seed).permutation(len(y))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return 100 * pd.DataFrame(job(X.iloc[order].reset_index(drop=True), y[order], seed)).mean()


def compare(job, tables, args):
    """Print a job's figures for each of `tables`, by name, and our lead over the second figure."""
    pairs = list(product(tables, range(args.seeds)))
    runs = Parallel(args.jobs)(delayed(trial)(job, *tables[name], seed) for name, seed in pairs)
    means = pd.DataFrame(runs, [name for name, _ in pairs]).groupby(level=0).mean()
    means["lead"] = means.iloc[:, 0] - means.iloc[:, 1]
    print(f"\n{job.__doc__}\n{pd.concat([means, means.agg(['mean', 'sem'])]).round(2)}", flush=True)


def read_folder(folder):
    return {path.name.split(".")[0]: read_table(path) for path in sorted(folder.glob("*.csv.gz"))}


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (numbers, wild, best, tags)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    compare(jobs[args.job], read_folder(args.data), args)
