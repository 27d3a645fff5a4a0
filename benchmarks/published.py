"""actboost on the protocol of Lu, Li & Lin, beside their published scores.

    python benchmarks/published.py --data FOLDER [--minutes 60] [--trials 20] [--save FILE]

FOLDER holds their tables as binary/NAME.csv.gz, with the class in a `label` column. Tables run
smallest first until the time is up, and those that finish are printed as a Markdown table. With
--save, the same command goes on from the trials in that file; delete it when the engine changes.

Lu, Li & Lin, "Re-benchmarking Pool-Based Active Learning for Binary Classification", arXiv
2306.08954: 40% test rows, standardised features, 20 random first labels, then one query at a time
until the pool is spent. An RBF SVM predicts, and the score is the mean height of its accuracy
curve.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from scipy.stats import sem
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from actboost import ActboostWarning, ActiveLearner
from actboost.simulation.compare import average_score
from actboost.simulation.driver import Checkpoint

FIRST = 20
EVERY = 5  # They score after each label; the area hardly changes.

# Random picking, and the best of their 17 strategies, from the table in their repository.
PUBLISHED = {
    "appendicitis": (83.95, 84.57),
    "sonar": (74.63, 77.62),
    "parkinsons": (83.05, 85.31),
    "ex8b": (88.53, 89.81),
    "heart": (80.51, 81.57),
    "haberman": (73.08, 73.19),
    "ionosphere": (91.80, 93.00),
    "clean1": (81.83, 84.25),
    "breast": (96.16, 96.32),
    "wdbc": (95.39, 96.52),
    "australian": (84.83, 85.04),
    "diabetes": (74.24, 74.91),
    "mammographic": (81.30, 81.78),
    "ex8a": (85.39, 87.88),
    "tictactoe": (87.18, 87.20),
    "german": (73.40, 74.17),
    "splice": (80.75, 82.34),
    "gcloudb": (89.52, 89.81),
    "gcloudub": (94.37, 95.60),
    "checkerboard": (97.81, 98.74),
}


def trial(table, seed, deadline):
    """Score random picks with the SVM, our picks with the SVM, and our picks with our model."""
    if time.time() > deadline:
        return None
    X, y = table.drop("label").to_numpy().astype(float), table["label"].to_numpy()
    rng = np.random.default_rng(seed)
    pool, test = np.split(rng.permutation(len(y)), [int(0.6 * len(y))])
    while len(set(y[pool[:FIRST]])) < 2:
        rng.shuffle(pool)
    X = StandardScaler().fit(X[pool]).transform(X)
    marks = np.append(np.arange(FIRST, len(pool), EVERY), len(pool))

    def accuracy(model):
        return np.mean(model.predict(X[test]) == y[test])

    def svm_curve(order):
        return [accuracy(SVC(gamma="auto").fit(X[order[:n]], y[order[:n]])) for n in marks]

    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ActboostWarning):
        learner = ActiveLearner(X[pool], random_state=seed)
        rows, own = np.arange(FIRST), []
        while len(rows):
            if time.time() > deadline:
                return None
            learner.teach(rows, y[pool[rows]])
            if len(learner.labels_) in marks:
                own.append(accuracy(learner))
            rows = learner.query(1)
        curves = [svm_curve(pool), svm_curve(pool[list(learner.labels_)]), own]
    return (100 * average_score(np.array(curves), marks)).tolist()


def run(tables, args):
    """Return the scores of each trial that finishes in time, under "table seed"."""
    deadline = time.time() + 60 * args.minutes
    store = args.save and Checkpoint(args.save)
    finished = dict(store.finished) if store else {}
    smallest_first = sorted(tables, key=lambda name: tables[name].height)
    jobs = [(name, seed) for name in smallest_first for seed in range(args.trials)]
    jobs = [(name, seed) for name, seed in jobs if f"{name} {seed}" not in finished]
    results = Parallel(args.jobs, return_as="generator", batch_size=1)(
        delayed(trial)(tables[name], seed, deadline) for name, seed in jobs
    )
    for (name, seed), scores in zip(jobs, results, strict=True):
        if scores is None:
            continue
        finished[f"{name} {seed}"] = scores
        if store:
            store.record(f"{name} {seed}", scores)
        if seed == args.trials - 1:
            print(f"{name}: {(deadline - time.time()) / 60:.1f} minutes left", file=sys.stderr)
    return finished


def print_row(title, base, best, runs):
    """Print their two scores and ours; `runs` has a row of three scores for each trial."""
    random, picks, own = runs.T
    cells = [title, f"{base:.2f}", f"{best:.2f}", f"{best - base:+.2f}"]
    for values, sign in [(random, ""), (picks, ""), (picks - random, "+"), (own, "")]:
        cells.append(f"{values.mean():{sign}.2f} ± {sem(values):.2f}")
    print("|", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--save", type=Path, metavar="FILE")
    args = parser.parse_args()
    tables = {
        name: pl.read_csv(args.data / f"binary/{name}.csv.gz", infer_schema_length=None)
        for name in PUBLISHED
    }
    finished = run(tables, args)
    runs = {name: [finished.get(f"{name} {s}") for s in range(args.trials)] for name in tables}
    runs = {name: np.array(scores) for name, scores in runs.items() if None not in scores}
    if not runs:
        raise SystemExit("No table finished. Allow more minutes, or fewer trials.")

    print(
        "| Table | Their random | Their best | Their gain | Our random | Our picks | Our gain "
        "| Our picks and model |\n|---" + "|--:" * 7 + "|"
    )
    for name, scores in runs.items():
        print_row(name, *PUBLISHED[name], scores)
    theirs = np.mean([PUBLISHED[name] for name in runs], axis=0)
    print_row(f"**Mean of {len(runs)}**", *theirs, np.mean(list(runs.values()), axis=0))


if __name__ == "__main__":
    main()
