"""Numbers and tags: the picks against other picks under the same model, and a step's cost.

    python benchmarks/tasks.py numbers --data FOLDER [--pickers auto random ...]
    python benchmarks/tasks.py best --data FOLDER
    python benchmarks/tasks.py tags --data FOLDER
    python benchmarks/tasks.py steps

FOLDER holds .csv.gz tables whose truth is in `label`; tags are separated by |. Pickers other than
auto and random are scikit-activeml's regression strategies, each with a model that suits it.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from actboost import ActiveLearner, Maximize
from actboost.simulation.scoring import scoring_for

PEERS = ("greedy-x", "greedy-target", "regression-tree")


def peer_picks(name, learner, X, y, n, seed):
    from skactiveml import pool, regressor
    from sklearn.linear_model import BayesianRidge
    from sklearn.tree import DecisionTreeRegressor

    known, asked = np.full(len(X), np.nan), list(learner.labels_)
    known[asked] = (y[asked] - y[asked].mean()) / y[asked].std()
    if name == "greedy-x":
        return pool.GreedySamplingX(random_state=seed).query(X, known, batch_size=n)
    tree = DecisionTreeRegressor(min_samples_leaf=2, random_state=seed)
    strategy, model = {
        "greedy-target": (pool.GreedySamplingTarget(random_state=seed), BayesianRidge()),
        "regression-tree": (pool.RegressionTreeBasedAL("diversity", random_state=seed), tree),
    }[name]
    return strategy.query(X, known, regressor.SklearnRegressor(model), batch_size=n)


def started(X, y, seed, picker, task):
    """Return a learner on up to 1,000 rows and 60% of them, with ten labels, and the other rows."""
    cut = min(1000, int(0.6 * len(y)))
    strategy = "random" if picker == "random" else "auto"
    learner = ActiveLearner(X[:cut], strategy, random_state=seed, task=task)
    learner.teach(range(10), y[:10])
    return learner, X[cut:], y[cut:]


def numbers(X, y, seed, picker):
    """R² and the coverage of the 90% interval, averaged over 10, 15 … 110 labels."""
    learner, new, truth = started(X, y := y.astype(float), seed, picker, "number")
    encoded, encoder, figures = learner.encode(), learner.fit_.context.pool.encoder, []
    features = encoder.transform(encoder.align(new))
    for _ in range(21):
        predicted, low, high = learner.fit_.predict(features).T
        covered = np.mean((low <= truth) & (truth <= high))
        figures.append({"r2": max(r2_score(truth, predicted), -0.5), "covered": covered})
        peer = picker in PEERS
        rows = peer_picks(picker, learner, encoded, y, 5, seed) if peer else learner.query(5)
        rows = np.ravel(rows).astype(int)
        learner.teach(rows, y[rows])
    return figures


def best(X, y, seed, picker):
    """The share found of the 20 largest among up to 1,000 rows, over 15, 20 … 60 labels.

    Also the model's chance that a better row remains, and whether one does.
    """
    y, figures = y[:1000].astype(float), []
    goal = Maximize(ActiveLearner(X[:1000], "random", random_state=seed, task="number"))
    goal.teach(range(10), y[:10])
    for _ in range(10):
        rows = (goal if picker == "auto" else goal.learner).query(5)
        goal.teach(rows, y[rows])
        found = min(20, np.sum(y[list(goal.learner.labels_)] >= np.sort(y)[-20])) / 20
        remains = goal.best[1] < y.max()
        figures.append({"found": found, "chance": goal.chance_of_better, "remains": remains})
    return figures


def tags(X, y, seed, picker):
    """Micro-averaged F1, over 10, 20 … 110 labels."""
    y = np.fromiter((cell.split("|") if cell == cell else [] for cell in y), object, len(y))
    learner, new, truth = started(X, y, seed, picker, "tags")
    figures = []
    for _ in range(11):
        f1 = scoring_for(learner.task).score("micro-f1", truth, learner.predict(new))
        figures.append({"f1": f1})
        rows = learner.query(10)
        learner.teach(rows, y[rows])
    return figures


def compare(job, data, pickers, seeds):
    runs = []
    for path in sorted(data.glob("*.csv.gz")):
        table = pd.read_csv(path, dtype={"label": object}, keep_default_na=False, na_values=[""])
        for seed in range(seeds):
            X = table.iloc[np.random.default_rng(seed).permutation(len(table))]
            X, y = X.drop(columns="label").reset_index(drop=True), X["label"].to_numpy()
            for picker in pickers:
                means = 100 * pd.DataFrame(job(X, y, seed, picker)).mean()
                runs.append({"table": path.name, "seed": seed, "picker": picker, **means})
    runs = pd.DataFrame(runs).set_index(["picker", "table", "seed"])
    print(runs.groupby(["picker", "table"]).mean().unstack(0).round(1).to_string())
    print(runs.groupby("picker").mean().round(1).to_string())
    for picker in pickers[1:]:
        gains = (runs.loc[pickers[0]] - runs.loc[picker]).iloc[:, 0].groupby("table").mean()
        print(
            f"{pickers[0]} less {picker}: {gains.mean():+.1f} ± {gains.sem():.1f} (standard error)"
        )


def step_seconds(X, y, task, n_labels, n_steps):
    """The mean processor time of a teach and a query, refits included."""
    learner = ActiveLearner(X, task=task)
    learner.teach(range(n_labels), y[:n_labels])
    rows, start = learner.query(), time.process_time()
    for _ in range(n_steps):
        learner.teach(rows, y[rows])
        rows = learner.query()
    return (time.process_time() - start) / n_steps


def steps():
    print("rows columns labels: seconds for 2 classes, then ratios for a number, 5 tags and 50")
    rng = np.random.default_rng(0)
    sizes = [
        (1000, 20, 50, 20),
        (1000, 200, 100, 20),
        (20_000, 20, 300, 20),
        (20_000, 20, 1500, 50),
    ]
    for n_rows, n_columns, n_labels, n_steps in sizes:
        X = rng.normal(size=(n_rows, n_columns))
        votes = X[:, :8] @ rng.normal(size=(8, 50)) / 8**0.5 + rng.normal(0, 0.3, (n_rows, 50))
        cases = [("class", votes[:, 0] > 0), ("number", votes[:, 0])]
        for on in (votes[:, :5] > 0.5, votes > 1.5):
            cases.append(("tags", np.fromiter(map(np.flatnonzero, on), object, n_rows)))
        base, *others = (step_seconds(X, y, task, n_labels, n_steps) for task, y in cases)
        ratios = " ".join(f"{seconds / base:.2f}" for seconds in others)
        print(f"{n_rows:,} {n_columns} {n_labels:,}: {base:.3f} {ratios}", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (numbers, best, tags)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("job", choices=[*jobs, "steps"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--pickers", nargs="+", choices=("auto", "random", *PEERS))
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.job == "steps":
        steps()
    elif args.data is None:
        parser.error("give --data")
    else:
        compare(jobs[args.job], args.data, args.pickers or ["auto", "random"], args.seeds)
