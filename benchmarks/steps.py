"""How long steps and predictions take, beside 100 extra-trees. A step is a teach and a query.

    python benchmarks/steps.py [steps largest predict million]

Every table is generated. Each part runs in a process of its own, and both sides may use all cores.
They take turns, so that other work on the machine slows both alike.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context

import numpy as np
import pandas as pd
from peers import Peer

from actboost import ActiveLearner

N_STEPS = 50  # enough to include one full refit, however many labels there are


def table(n_rows, n_columns, n_classes=2):
    """Normal columns. The class is the nearest of several centres, in the first eight columns."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    centres = rng.standard_normal((3 * n_classes, 8), np.float32)
    y = (X[:, :8] @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1) % n_classes
    return pd.DataFrame(X).add_prefix("x"), y


def started(learner, y, n_labels):
    learner.teach(np.arange(n_labels), y[:n_labels])
    return learner


def seconds(work):
    """Return the wall time and the CPU time of a call."""
    start = np.array([time.perf_counter(), time.process_time()])
    work()
    return [time.perf_counter(), time.process_time()] - start


def step_times(learner, y, rows):
    """Yield the `seconds` of one step after another. The first one teaches `rows`."""

    def step():
        nonlocal rows
        learner.teach(rows, y[rows])
        rows = learner.query(1)

    while True:
        yield seconds(step)


def print_row(case, ours, theirs):
    """Print both sides' wall times, then the ratios of wall time and of CPU time."""
    cells = [*(f"{n:,}" if isinstance(n, int) else n for n in case)]
    cells += [f"{x:.3f}" for x in (ours[0], theirs[0], *ours / theirs)]
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*case):
    names = [*case, "actboost, s", "Extra-trees, s", "Ratio", "Ratio of CPU time"]
    print("|", " | ".join(names), "|\n" + "|---" * len(names) + "|")


def compare_steps(*shapes, peer_steps):
    print_header("Rows", "Labels", "Classes", "Columns")
    for n_rows, n_labels, n_classes, n_columns in shapes:
        X, y = table(n_rows, n_columns, n_classes)
        learner = started(ActiveLearner(X), y, n_labels)
        our_steps = step_times(learner, y, learner.query(1))  # which loads the compiled code
        their_steps = step_times(Peer("extra-trees", X, 0, cores=-1), y, np.arange(n_labels))
        ours, theirs = [], []
        for _ in range(peer_steps):
            ours += [next(our_steps) for _ in range(N_STEPS // peer_steps)]
            theirs.append(next(their_steps))
        case = n_rows, n_labels, n_classes, n_columns
        print_row(case, np.mean(ours, axis=0), np.mean(theirs, axis=0))


def steps():
    small, long = (1000, 50, 2, 20), (200_000, 200, 2, 20)
    others = (20_000, 5000, 2, 20), (20_000, 500, 50, 20), (20_000, 200, 2, 2000)
    compare_steps(small, long, *others, peer_steps=5)


def largest():
    compare_steps((20_000, 5000, 50, 2000), peer_steps=2)


def predict(n_rows=200_000):
    """Time `predict_proba` after the fit, for three classes, of which some are swapped if noisy."""
    X, clean = table(n_rows, 20, 3)
    noisy = np.where(np.random.default_rng(0).random(n_rows) < 0.3, np.roll(clean, 1), clean)
    print_header("Classes", "Labels")
    for (name, y), n_labels in product({"clean": clean, "noisy": noisy}.items(), (200, 1000)):
        learner = started(ActiveLearner(X), y, n_labels)
        learner.predict(rows=[0])
        forest = started(Peer("extra-trees", X, 0, cores=-1), y, n_labels)
        sides = learner.predict_proba, partial(forest.model.predict_proba, forest.X)
        times = [[seconds(side) for side in sides] for _ in range(3)]
        print_row((name, n_labels), *np.median(times, axis=0))


def million():
    """Time a million rows of 50 columns with 200 labels, beside a tenth of them."""
    X, y = table(1_000_000, 50)
    learners = [started(ActiveLearner(part), y, 200) for part in (X[:100_000], X)]
    both = [step_times(learner, y, learner.query(1)) for learner in learners]
    tenth, whole = np.mean([[next(each)[0] for each in both] for _ in range(N_STEPS)], axis=0)
    print(f"A step: {whole:.3f} s, which is {whole / tenth:.2f} times one on 100,000 rows")
    print(f"A batch of 1,000: {seconds(partial(learners[1].query, 1000))[0]:.1f} s")
    print(f"Predicting all: {seconds(learners[1].predict)[0]:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def main():
    parts = {part.__name__: part for part in (steps, largest, predict, million)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    if set(args.parts) - set(parts):
        parser.error(f"choose parts among {', '.join(parts)}")
    for name in args.parts:
        print(f"\n## {name}", flush=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # polars cannot fork
            process.submit(parts[name]).result()


if __name__ == "__main__":
    main()
