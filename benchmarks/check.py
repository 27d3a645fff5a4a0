"""Checking old labels: the checks that a proved 98% takes, beside cleanlab's ranking and an audit.

    python benchmarks/check.py FOLDER [--tables NAME ...] [--mistakes random similar] [--seeds 0]

FOLDER holds .csv.gz tables with the truth in `label`. 8% of the labels are changed, either to a
random other class, or to the class that a cross-validated model finds most similar.

The peer checks the labels that cleanlab flags, and then audits the rest uniformly. After a missed
audit it checks the next twentieth of cleanlab's ranking, and audits again at no cost in confidence.
`hindsight` is the same peer when it is told the best number of labels to check before one audit.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from peers import classifier, preprocessing
from sklearn.model_selection import KFold, cross_val_predict

from actboost import ActiveLearner, Audit, Check

FLIPPED, ACCURACY, BATCH = 0.08, 0.98, 20


def held_out(X, codes, seed):
    model = classifier("logistic" if "text" in X else "extra-trees", seed, 1)
    if "text" in X:
        model.set_params(C=10)
    features = preprocessing(X).set_params(sparse_threshold=float("text" in X)).fit_transform(X)
    folds = KFold(5, shuffle=True, random_state=seed)
    return cross_val_predict(model, features, codes, cv=folds, method="predict_proba")


def with_mistakes(X, truth, kind, seed):
    rng, n_classes = np.random.default_rng(seed), truth.max() + 1
    others = (truth + rng.integers(1, n_classes, len(truth))) % n_classes
    if kind == "similar" and n_classes > 2:
        confusion = np.eye(n_classes)[truth].T @ held_out(X, truth, seed)
        np.fill_diagonal(confusion, -1)
        others = confusion.argmax(axis=1)[truth]
    return np.where(rng.permutation(len(truth)) < FLIPPED * len(truth), others, truth)


def reach(goal, truth):
    asked = []
    while goal.verdict == "open":
        goal.teach(rows := goal.query(BATCH), truth[rows])
        asked += rows.tolist()
    return asked


def audit_the_rest(checked, old, truth, seed):
    """Audit the unchecked rows. Return the rows that it asked, and whether the table passed."""
    rest, allowed = np.flatnonzero(~checked), int((1 - ACCURACY) * len(old) + 1e-9)
    audit, asked, mended = Audit(old[rest], random_state=seed), [], 0
    while len(rest) - len(asked) > allowed:
        # The errors that the audit itself mends no longer count against the table.
        audit.target = 1 - (allowed + mended) / len(rest)
        if audit.verdict != "open":
            return rest[asked], audit.verdict == "met"
        audit.teach(rows := audit.query(BATCH), truth[rest[rows]])
        asked, mended = [*asked, *rows], mended + (old != truth)[rest[rows]].sum()
    return rest[asked], True


def peers(X, old, truth, seed):
    p, n = held_out(X, old, seed), len(old)
    order = np.argsort(get_label_quality_scores(old, p))
    checked = find_label_issues(old, p, n_jobs=1)
    while True:
        asked, passed = audit_the_rest(checked, old, truth, seed)
        checked[asked] = True
        if passed:
            break
        checked[order[~checked[order]][: n // 20]] = True
    costs = [n]
    for first in range(n // 20, n, n // 20):
        if first < min(costs):
            asked, passed = audit_the_rest(np.isin(np.arange(n), order[:first]), old, truth, seed)
            costs += [first + len(asked)] * passed
    return {"cleanlab": checked.mean(), "hindsight": min(costs) / n}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--mistakes", nargs="*", default=["random", "similar"])
    parser.add_argument("--seeds", nargs="*", type=int, default=[0])
    options, runs = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for path in sorted(options.folder.glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        if options.tables and name not in options.tables:
            continue
        X = pd.read_csv(path, dtype={"label": object}, keep_default_na=False, na_values=[""])
        truth = np.unique(X.pop("label"), return_inverse=True)[1]
        X = X.drop(columns=["guess", "guess_confidence"], errors="ignore").fillna({"text": ""})
        for seed in options.seeds:
            for kind in options.mistakes:
                if kind == "similar" and truth.max() == 1:
                    continue  # With two classes, both kinds of mistake are the same.
                old = with_mistakes(X, truth, kind, seed)
                goal = Check(ActiveLearner(X, random_state=seed), old, ACCURACY)
                figures = {"actboost": len(reach(goal, truth)) / len(X)} | peers(
                    X, old, truth, seed
                )
                figures["short"] = float(not goal.holds(truth))
                runs.append({"mistakes": kind, "table": name} | figures)
    table = 100 * pd.DataFrame(runs).groupby(["mistakes", "table"]).mean()
    means = table.groupby("mistakes").mean()
    print(table.round(1), means.assign(ratio=means.actboost / means.cleanlab).round(2), sep="\n")


if __name__ == "__main__":
    main()
