"""How long steps and predictions take as tables grow. A step is a teach and a query.

    python benchmarks/steps.py [peer predict scan million limits largest]

Every table is generated. Each part runs in a process of its own, on all cores.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from peers import Peer

from actboost import ActiveLearner
from actboost.features.pool import SHORTLIST


def table(n_rows, n_columns, n_classes=2, seed=0):
    """Normal columns. The class is the nearest of several centres, in the first eight columns."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    centres = rng.standard_normal((3 * n_classes, 8), np.float32)
    y = (X[:, :8] @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1) % n_classes
    return pd.DataFrame(X).add_prefix("x"), y


def started(learner, y, n_labels):
    learner.teach(np.arange(n_labels), y[:n_labels])
    return learner


def step_times(learner, y, n_steps):
    """Return the seconds of each step, after a first query that is not timed."""
    rows, times = learner.query(1), []
    for _ in range(n_steps):
        start = time.perf_counter()
        learner.teach(rows, y[rows])
        rows = learner.query(1)
        times.append(time.perf_counter() - start)
    return np.array(times)


def peer():
    print("| Rows | Labels | actboost, ms | Extra-trees, ms | Ratio |")
    for n_rows, n_labels in ((1000, 50), (200_000, 200)):
        X, y = table(n_rows, 20)
        learners = ActiveLearner(X), Peer("extra-trees", X, 0, cores=-1)
        ours, theirs = (step_times(started(one, y, n_labels), y, 40).mean() for one in learners)
        cells = f"{1000 * ours:.0f} | {1000 * theirs:.0f} | {ours / theirs:.3f}"
        print(f"| {n_rows:,} | {n_labels} | {cells} |")


def seconds(work):
    """Return the wall time and the CPU time of a call."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return [time.perf_counter(), time.process_time()] - start


def predict(n_rows=200_000):
    """Time `predict_proba` after the fit. Noisy classes keep more kernels, so they cost more."""
    X, clean = table(n_rows, 20, 3)
    started(ActiveLearner(X[:300]), clean, 100).predict_proba()  # loads the compiled code
    noisy = np.where(np.random.default_rng(0).random(n_rows) < 0.3, np.roll(clean, 1), clean)
    print("| Classes | Labels | Kernels | Fit, s | Predict, s | Extra-trees, s | Ratio | Of CPU |")
    for (name, y), n_labels in product({"clean": clean, "noisy": noisy}.items(), (200, 1000)):
        learner = started(ActiveLearner(X), y, n_labels)
        forest = started(Peer("extra-trees", X, 0, cores=-1), y, n_labels)
        fit, ours = seconds(partial(learner.predict, rows=[0])), seconds(learner.predict_proba)
        theirs = seconds(partial(forest.model.predict_proba, forest.X))
        figures = " | ".join(f"{x:.2f}" for x in (fit[0], ours[0], theirs[0], *ours / theirs))
        n_kernels = len(learner.fit_.kernels.committee.weights)
        print(f"| {name} | {n_labels:,} | {n_kernels} | {figures} |", flush=True)


def curve(seed, shortlist, n_rows):
    """Return the accuracy at every twentieth label, to 200, with queries from so many rows."""
    X, y = table(n_rows + 5000, 20, seed=seed)
    with patch.multiple("actboost.features.pool", SHORTLIST=shortlist, _SHORTEST_LIST=shortlist):
        learner, scores = ActiveLearner(X[:n_rows], random_state=seed), []
        for _ in range(10):
            for _ in range(2):
                learner.teach(rows := learner.query(10), y[rows])
            scores.append(100 * np.mean(learner.predict(X[n_rows:]) == y[n_rows:]))
    return scores


def scan(n_rows=200_000, n_seeds=16):
    with ProcessPoolExecutor() as workers:
        short, whole = (
            list(workers.map(partial(curve, shortlist=size, n_rows=n_rows), range(n_seeds)))
            for size in (SHORTLIST, n_rows)
        )
    gaps = np.subtract(short, whole)
    for title, values in (("at 200 labels", gaps[:, -1]), ("mean", gaps.mean(axis=1))):
        error = values.std(ddof=1) / np.sqrt(n_seeds)
        print(
            f"Shortlist less whole pool, {title}: {values.mean():+.2f} ± {error:.2f} points",
            flush=True,
        )


def million():
    means = []
    for n_rows in (100_000, 1_000_000):
        X, y = table(n_rows, 50)
        learner = started(ActiveLearner(X), y, 200)
        means.append(step_times(learner, y, 40).mean())
        print(f"A step on {n_rows:,} rows: {1000 * means[-1]:.0f} ms")
    print(f"Ratio: {means[1] / means[0]:.2f}")
    for title, work in (
        ("A batch of 1,000", lambda: learner.query(1000)),
        ("Predicting all", learner.predict),
    ):
        start = time.perf_counter()
        work()
        print(f"{title}: {time.perf_counter() - start:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def compare_steps(*shapes):
    """Time 50 steps, which include one full refit, beside two steps of extra-trees."""
    print("| Labels | Classes | Columns | Mean step, s | Slowest, s | Extra-trees, s | Ratio |")
    for n_labels, n_classes, n_columns in shapes:
        X, y = table(20_000, n_columns, n_classes)
        ours = step_times(started(ActiveLearner(X), y, n_labels), y, 50)
        theirs = step_times(started(Peer("extra-trees", X, 0, cores=-1), y, n_labels), y, 2).mean()
        cells = f"{ours.mean():.2f} | {ours.max():.2f} | {theirs:.2f} | {ours.mean() / theirs:.2f}"
        print(f"| {n_labels:,} | {n_classes} | {n_columns:,} | {cells} |", flush=True)


def limits():
    compare_steps((5000, 2, 20), (500, 50, 20), (200, 2, 2000), (5000, 50, 20))


def largest():
    compare_steps((5000, 50, 2000))


def main():
    parts = {part.__name__: part for part in (peer, predict, scan, million, limits, largest)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    if set(args.parts) - set(parts):
        parser.error(f"choose parts among {', '.join(parts)}")
    for name in args.parts:
        print(f"\n## {name}", flush=True)
        with ProcessPoolExecutor(1) as process:
            process.submit(parts[name]).result()


if __name__ == "__main__":
    main()
