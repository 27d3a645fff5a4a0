"""How few labels actboost needs, beside stock classifiers with margin sampling.

    python benchmarks/labels.py --data FOLDER [--seeds 1] [--plot FILE]

FOLDER holds SUITE/TABLE.csv.gz files with the class in `label`. The peers are slow and never
change, so a peers.jsonl there may hold their trials, with the keys table, seed, learner and curve.
"""

import argparse
import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from peers import PEERS, Peer
from threadpoolctl import threadpool_limits

from actboost import ActiveLearner

# Made by a formula or a rule, like the suite `junk`. Such tables flatter kernel methods.
GENERATED = {"banana", "checkerboard", "ex8a", "ex8b", "gcloudb", "gcloudub", "r15", "ringnorm"}
GENERATED |= {"tictactoe", "twonorm"}
FIRST, SCORED, MOST_ROWS = 10, range(10, 111, 5), 1000


def read_table(path):
    """Return the columns and the labels of a CSV file that has a column `label`."""
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"label": object})
    return table.drop(columns="label").fillna({"text": ""}), table["label"].to_numpy()


def learning_curve(X, y, seed, name):
    """Return the test accuracy in percent at each count of labels in SCORED."""
    rng = np.random.default_rng(seed)
    pool, test = (
        rows[:MOST_ROWS] for rows in np.split(rng.permutation(len(y)), [int(0.6 * len(y))])
    )
    while len(set(y[pool[first := rng.choice(len(pool), FIRST, replace=False)]])) == 1:
        continue
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        frame, curve = X.iloc[pool].reset_index(drop=True), []
        ours = name == "actboost"
        learner = ActiveLearner(frame, random_state=seed) if ours else Peer(name, frame, seed)
        learner.teach(first, y[pool[first]])
        for count in SCORED:
            while len(learner.labels_) < min(count, len(pool) - 1):
                learner.teach(rows := learner.query(1), y[pool[rows]])
            curve.append(round(100 * np.mean(learner.predict(X.iloc[test]) == y[test]), 2))
    return curve


def trial(path, seed, learner, recorded):
    table, suite = path.name.removesuffix(".csv.gz"), path.parent.name
    kind = suite if suite in ("text", "field") else "other real"
    kind = "generated" if suite == "junk" or table in GENERATED else kind
    curve = recorded or learning_curve(*read_table(path), seed, learner)
    return {"table": table, "kind": kind, "learner": learner, "curve": curve}


def with_error(values):
    return f"{values.mean():+.2f}" + (f" ± {values.sem():.2f}" if len(values) > 1 else "")


def by_table(runs):
    return runs.assign(score=runs.curve.map(np.mean)).pivot_table("score", "table", "learner")


def mean_curves(runs):
    means = {name: np.mean([*part.curve], axis=0) for name, part in runs.groupby("learner")}
    return pd.DataFrame(means, index=SCORED)


def report(runs, real):
    """Print each learner's mean score, and our lead over the peer whose mean is best."""
    names = ["actboost", *PEERS]
    print(f"| Kind | Tables | {' | '.join(names)} | Lead |\n{'|---' * (len(names) + 3)}|")
    for kind, part in [*runs.groupby("kind"), ("all real", real), ("all", runs)]:
        scores = by_table(part)
        lead = with_error(scores.actboost - scores[scores[list(PEERS)].mean().idxmax()])
        means = " | ".join(f"{scores[name].mean():.1f}" for name in names)
        print(f"| {kind} | {len(scores)} | {means} | {lead} |")
    ahead = (scores.actboost - scores[list(PEERS)].max(axis=1)).sort_values()
    print(f"\nLead on each table's own best peer: {with_error(ahead)}")
    print("Worst:", ", ".join(f"{table} {lead:+.1f}" for table, lead in ahead[:3].items()))
    means = mean_curves(real)
    best = means[list(PEERS)].mean().idxmax()
    enough = means.index[means.actboost >= means[best].iloc[-1]]
    print(f"Real tables: labels to match {best} at {SCORED[-1]}: {enough.min()}")


def plot(runs, path):
    from matplotlib.figure import Figure

    figure, means = Figure(figsize=(7.5, 4), layout="constrained"), mean_curves(runs)
    axes = figure.subplots()
    styles = ("-", "--", (0, (3, 1, 1, 1, 1, 1)), "-.", ":", (0, (6, 4)))
    for name, style in zip(("actboost", *PEERS), styles, strict=True):
        axes.plot(means[name], linestyle=style, linewidth=1.5 + (name == "actboost"), label=name)
    title = f"Mean of {runs.table.nunique()} real tables; the peers use margin sampling"
    axes.set(title=title, xlabel="Labels", ylabel="Test accuracy (%)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--plot", type=Path)
    args, recorded = parser.parse_args(), {}
    if not (paths := sorted(args.data.glob("*/*.csv.gz"))):
        parser.error(f"no SUITE/TABLE.csv.gz under {args.data}")
    if (file := args.data / "peers.jsonl").exists():
        for run in map(json.loads, file.read_text().splitlines()):
            recorded[f"{run['table']}.csv.gz", run["seed"], run["learner"]] = run["curve"]
    trials = Parallel(args.jobs)(
        delayed(trial)(path, seed, name, recorded.get((path.name, seed, name)))
        for path, seed, name in product(paths, range(args.seeds), ("actboost", *PEERS))
    )
    runs = pd.DataFrame(trials)
    real = runs[runs.kind.isin(["field", "other real"])]
    report(runs, real)
    if args.plot:
        plot(real, args.plot)


if __name__ == "__main__":
    main()
