"""Each job beside its peer, on tables that the job's constants were not chosen on.

    python benchmarks/unseen.py --numbers FOLDER --classes FOLDER [JOB ...]

The folders hold .csv.gz tables with a number, or a class, in `label`. They swap roles. A number is
cut at its median to give two classes, and at its 95th percentile to give rows to find. In a table
of classes, the column with the most distinct numbers is the one to predict. Tables that are in
both folders are left out. Figures are percentages, averaged over seeds.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tasks
from find import screen
from finish import finish
from goals import Trial, pac_labelling
from joblib import Parallel, delayed
from label_trials import Conditions, play, read_table
from peers import classifier, preprocessing
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.metrics import r2_score


def cut(table, quantile):
    return table.assign(label=np.where(table.label > table.label.quantile(quantile), "yes", "no"))


def with_number(table):
    column = table.drop(columns="label").select_dtypes("number").nunique().idxmax()
    return table.rename(columns={"label": "class", column: "label"}).dropna(subset="label")


def classes(path, seed):
    """Held-out accuracy, averaged from 10 to 110 labels."""
    names = ("actboost", "catboost", "extra-trees")
    return {name: np.mean(play(path, seed, name, Conditions())["curve"]) / 100 for name in names}


def finishing(path, seed):
    """Rows labelled to prove that 95% of the table is right."""
    ours = finish(path, seed)
    peer = pac_labelling(trial := Trial(path, seed))[0] / len(trial.y)
    return {"actboost": ours["labelled"], "PAC labelling": peer, "short": ours["right"] < 0.95}


def finding(path, seed):
    """Rows read until 95% of the wanted ones are found."""
    X, y = read_table(path)
    E, wanted, rng = preprocessing(X).fit_transform(X), y == "yes", np.random.default_rng(seed)
    read = [rng.choice(np.flatnonzero(y == name)) for name in ("yes", "no")]
    while wanted[read].sum() < 0.95 * wanted.sum():
        chances = classifier("extra-trees", seed, 1).fit(E[read], wanted[read]).predict_proba(E)
        read += highest(chances[:, 1] + 1e-9 * rng.random(len(y)), read)
    enough = np.argmax(np.cumsum(wanted[read]) >= 0.95 * wanted.sum()) + 1
    return {"actboost": screen(X, y, seed)[0]["read"], "extra-trees": enough / len(y)}


def numbers(path, seed):
    """Held-out R², averaged from 10 to 110 labels."""
    X, y = shuffled(path, seed)
    pool = min(1000, int(0.6 * len(y)))
    steps = gaussian_process(X, y, pool, 21, lambda mean, spread: spread)
    theirs = [max(r2_score(y[pool:], mean[pool:]), -0.5) for mean, _ in steps]
    ours = [step["r2"] for step in tasks.numbers(X, y, seed, "auto")]
    return {"actboost": np.mean(ours), "Gaussian process": np.mean(theirs)}


def best(path, seed):
    """The share found of the 20 largest, averaged from 15 to 60 labels."""
    X, y = (part[:1000] for part in shuffled(path, seed))
    steps = gaussian_process(X, y, len(y), 10, np.add)
    theirs = [min(20, np.sum(y[asked] >= np.sort(y)[-20])) / 20 for _, asked in steps]
    ours = [step["found"] for step in tasks.best(X, y, seed, "auto")]
    return {"actboost": np.mean(ours), "Gaussian process": np.mean(theirs)}


def gaussian_process(X, y, pool, n_steps, worth):
    """Yield scikit-learn's predictions, and the rows asked once it has chosen five more."""
    E, asked = preprocessing(X).fit_transform(X), list(range(10))
    kernel = ConstantKernel() * Matern(E.shape[1] ** 0.5, nu=2.5) + WhiteKernel(0.1)
    for _ in range(n_steps):
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(E[asked], y[asked])
        mean, spread = model.predict(E, return_std=True)
        asked += highest(worth(mean, spread)[:pool], asked)
        yield mean, asked


def highest(scores, asked):
    scores[asked] = -np.inf
    return np.argsort(-scores)[:5].tolist()


def shuffled(path, seed):
    X, y = read_table(path)
    order = np.random.default_rng(seed).permutation(len(y))
    return X.iloc[order].reset_index(drop=True), y[order].astype(float)


def trial(job, recast, source, seed):
    table = recast(pd.read_csv(source, keep_default_na=False, na_values=[""]))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        table.to_csv(path := Path(folder, source.name), index=False)
        return {"table": source.name} | job(path, seed)


def main():
    jobs = {
        "classes": (classes, "numbers", lambda table: cut(table, 0.5)),
        "finish": (finishing, "numbers", lambda table: cut(table, 0.5)),
        "find": (finding, "numbers", lambda table: cut(table, 0.95)),
        "numbers": (numbers, "classes", with_number),
        "best": (best, "classes", with_number),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--numbers", type=Path, required=True)
    parser.add_argument("--classes", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    shared = {p.name for p in args.numbers.iterdir()} & {p.name for p in args.classes.iterdir()}
    for name in args.only or jobs:
        job, folder, recast = jobs[name]
        paths = [p for p in sorted(vars(args)[folder].glob("*.csv.gz")) if p.name not in shared]
        runs = Parallel(args.jobs)(
            delayed(trial)(job, recast, path, seed) for path in paths for seed in range(args.seeds)
        )
        table = 100 * pd.DataFrame(runs).groupby("table").mean()
        gaps = table.rsub(table.actboost, axis=0)
        summary = pd.DataFrame({"mean": table.mean(), "ours less": gaps.mean(), "±": gaps.sem()})
        print(f"\n{job.__doc__}\n{pd.concat([table, summary.T]).round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
