"""The rows that each goal has a person label, beside other methods for the same job.

    python benchmarks/goals.py FOLDER [--jobs finish flag count compare] [--tables NAME ...]
        [--methods actboost ...] [--seeds 0] [--results goals.jsonl]

FOLDER holds .csv.gz tables with the truth in `label`, and perhaps `guess` and `guess_confidence`.
The peers need the extra `benchmarks`. A run carries on from what `--results` already holds.
`labelled` is the share of the rows that were answered, and `false` the share of false claims.
"""

import argparse
import json
import tempfile
import warnings
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from peers import Peer, preprocessing
from scipy.stats import hypergeom, norm
from sklearn.tree import DecisionTreeClassifier

from actboost import ActiveLearner, Compare, Count, Find, Finish, Project
from actboost.simulation.driver import play

BATCH, RISK = 20, 0.05
ACCURACY, RECALL, MARGIN = 0.95, 0.9, 0.02
GUESSES = {"guess": "guesses", "guess_confidence": "guess_confidence"}


class Trial:
    """A labelled table and a seed, with what the methods start from."""

    def __init__(self, path, seed):
        text = {"label": object, "guess": object}
        X = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
        self.y, self.seed = X.pop("label").to_numpy(), seed
        self.guesses = {new: X.pop(old) for old, new in GUESSES.items() if old in X}
        self.X = X.fillna({"text": ""})
        self.classes, self.codes, sizes = np.unique(self.y, return_inverse=True, return_counts=True)
        self.rare = np.where(sizes >= 100, sizes, len(X)).argmin()  # the rarest class of 100 rows

    def shuffled(self, n):
        return np.random.default_rng([self.seed, 1]).permutation(n)

    def reach(self, make, *args, **settings):
        learner = ActiveLearner(self.X, random_state=self.seed, **self.guesses)
        goal = make(learner, *args, **settings)
        return goal, sum(map(len, play(goal, self.y, BATCH)))

    @cached_property
    def proxy(self):
        """The rows that a peer's model has not learnt from, and its probabilities for them.

        The model is the table's guesses, or else learns from a tenth by margin sampling.
        """
        rng = np.random.default_rng([self.seed, 2])  # breaks ties
        if self.guesses:
            guess, sure = (column.to_numpy()[:, None] for column in self.guesses.values())
            p = np.where(guess == self.classes, sure, (1 - sure) / (len(self.classes) - 1))
            return np.arange(len(p)), p + 1e-9 * rng.random(p.shape)
        peer = Peer("logistic" if "text" in self.X else "extra-trees", self.X, self.seed)
        if "text" in self.X:
            peer.stock.set_params(C=10)
        list(play(peer, self.y, BATCH, len(self.y) // 10))
        rest = np.setdiff1d(np.arange(len(self.y)), list(peer.labels_))
        p = 1e-9 * rng.random((len(rest), len(self.classes)))
        p[:, np.isin(self.classes, peer.classes)] += peer.model.predict_proba(peer.X[rest])
        return rest, p


def finish(trial):
    goal, labelled = trial.reach(Finish, ACCURACY)
    return labelled, not goal.holds(trial.y)


def ask(trial):
    """`ask --answer` on a project, with the truth standing in for the language model."""

    def truth(prompt):
        return trial.y[int(prompt.row_id) - 1]

    columns = {column.name: column for column in trial.guesses.values()}
    settings = {"classes": list(trial.classes), "seed": trial.seed} | {c: c for c in columns}
    with tempfile.TemporaryDirectory() as folder:
        project = Project.create(trial.X.assign(**columns), Path(folder, "p"), **settings)
        project.set_goal(accuracy=ACCURACY)
        calls = project.ask(truth, answer=True, calls_at_once=BATCH)["calls"]
        assert project.goal()["verdict"] == "met"
        return calls, np.mean(project.export()["label"].to_numpy() == trial.y) < ACCURACY


def pac_labelling(trial):
    """Candès, Ilyas & Zrnic: a random tenth sets the margin below which every row is labelled."""
    (rest, p), n = trial.proxy, len(trial.y)
    surest_first, allowed = np.argsort(-margin(p)), int((1 - ACCURACY) * n)
    wrong = (p.argmax(axis=1) != trial.codes[rest])[surest_first]
    sampled = trial.shuffled(len(rest)) < n // 10
    too_many = hypergeom(len(rest), allowed + 1, n // 10)
    trusted = (too_many.cdf(np.cumsum(sampled & wrong)) <= RISK) & ~sampled
    return n - trusted.sum(), wrong[trusted].sum() > allowed


def bargain_a(trial):
    (rest, p), allowed = trial.proxy, (1 - ACCURACY) * len(trial.y)
    truth, target = trial.codes[rest], 1 - allowed / len(rest)
    labels, asked = bargain("BARGAIN_A", p.argmax(axis=1), margin(p), truth, target, trial.seed)
    return len(trial.y) - len(rest) + len(asked), np.sum(labels != truth) > allowed


def flag(trial):
    goal, labelled = trial.reach(Find, trial.classes[trial.rare], RECALL, precision=RECALL)
    return labelled, not goal.holds(trial.y)


def bargain_pr(trial):
    (rest, p), wanted = trial.proxy, trial.codes == trial.rare
    p, truth, result = p[:, trial.rare], wanted[rest].astype(int), wanted.copy()
    sure = np.maximum(p, 1 - p)
    chosen, asked = bargain("BARGAIN_PR", (p > 0.5).astype(int), sure, truth, RECALL, trial.seed)
    result[rest] = np.isin(np.arange(len(rest)), chosen)
    result[rest[asked]] = truth[asked]
    least = min(wanted[result].mean(), result[wanted].mean())
    return len(trial.y) - len(rest) + len(asked), least < RECALL


def bargain(cascade, guesses, scores, truth, target, seed):
    """Run a cascade of Zeighami, Shankar & Parameswaran. Return its result and the rows asked."""
    import BARGAIN

    proxy, oracle, asked = BARGAIN.Proxy(verbose=False), BARGAIN.Oracle(verbose=False), set()

    def answer(row, guess):
        asked.add(int(row))
        return guess == truth[row], truth[row]

    proxy.proxy_func, oracle.oracle_func = lambda row: (guesses[row], scores[row]), answer
    proxy.max_workers = oracle.max_workers = 1
    method = getattr(BARGAIN, cascade)(
        proxy, oracle, target=target, delta=RISK, verbose=False, seed=seed
    )
    return np.asarray(method.process(np.arange(len(truth)))), sorted(asked)


def margin(p):
    return np.ptp(np.sort(p)[:, -2:], axis=1)


def count(trial):
    goal, labelled = trial.reach(Count, MARGIN)
    return labelled, missed(trial, *np.transpose([goal.intervals[c] for c in trial.classes]))


def ppi(trial):
    """PPI++ of Angelopoulos, Duchi & Zrnic, one class at a time."""
    from ppi_py import ppi_mean_ci

    rest, p = trial.proxy
    # The table's own mean prediction is known exactly, which many copies of it tell the library.
    known = np.tile(p, (50, 1))

    def interval(rows, y):
        ends = [ppi_mean_ci(y[:, j], p[rows, j], known[:, j], RISK) for j in range(y.shape[1])]
        return np.squeeze(ends).T

    return sample_until_narrow(trial, rest, interval)


def random_rows(trial):
    def interval(rows, y):
        return norm.interval(1 - RISK, y.mean(axis=0), y.std(axis=0, ddof=1) / len(y) ** 0.5 + 1e-9)

    return sample_until_narrow(trial, np.arange(len(trial.y)), interval)


def sample_until_narrow(trial, rest, interval):
    """Add random rows of `rest` until normal intervals, corrected for a finite table, will do."""
    n, y = len(trial.y), np.eye(len(trial.classes))[trial.codes]
    order, others = trial.shuffled(len(rest)), np.delete(y, rest, axis=0).sum(axis=0)
    for size in [*range(100, len(rest), BATCH), len(rest)]:
        low, high = interval(order[:size], y[rest[order[:size]]])
        middle = (others + len(rest) * (low + high) / 2) / n
        half = (high - low) / 2 * np.sqrt(1 - size / len(rest)) * len(rest) / n
        if half.max() <= MARGIN:
            break
    return n - len(rest) + size, missed(trial, middle - half, middle + half)


def missed(trial, low, high):
    shares = np.bincount(trial.codes) / len(trial.y)
    return np.mean((shares < low - 1e-9) | (shares > high + 1e-9))


def compare(trial, make=Compare):
    """Three trees that learnt from other rows are the sources, with the table's own guesses."""
    n_seen, rng = len(trial.y) // 5, np.random.default_rng(trial.seed)
    seen, rest = np.split(trial.shuffled(len(trial.y)), [n_seen])
    features, guesses = preprocessing(trial.X).fit_transform(trial.X), {}
    for size in (n_seen // 8, n_seen // 3, n_seen):
        rows = rng.choice(seen, size, replace=False)
        tree = DecisionTreeClassifier(random_state=trial.seed).fit(features[rows], trial.y[rows])
        guesses[f"tree of {size}"] = tree.predict(features[rest])
    if trial.guesses:
        guesses["guess"] = trial.guesses["guesses"].to_numpy()[rest]
    X, y = trial.X.iloc[rest], trial.y[rest]
    goal = make(ActiveLearner(X, guesses=guesses, random_state=trial.seed))
    return sum(map(len, play(goal, y, BATCH))) * len(trial.y) / len(y), not goal.holds(y)


class UniformCompare(Compare):
    """The same bound and the same stop, with every row drawn at one rate and no model."""

    def _askable(self):
        return ~self._answered()

    def _choose(self, n, free, pending):
        known, sums = self._known()[0], self._sums
        reach, distance, _ = self._targets(0, known)
        # This rate makes the evidence grow fastest for the pair that is hardest to tell apart.
        rate = max(1.02, (self._differ.sum(axis=0) / 4 / reach / 1.25)[distance > 0].max())
        forecasts, rng = self._differ[sums.exposed] / 2, np.random.default_rng(self._stream())
        rows = sums.draw(rng, n // 2, forecasts, np.full(len(forecasts), rate), known)
        self._drawn = sums.drawn
        return rows


JOBS = {
    "finish": {"actboost": finish, "ask": ask, "PAC": pac_labelling, "BARGAIN-A": bargain_a},
    "flag": {"actboost": flag, "BARGAIN-PR": bargain_pr},
    "count": {"actboost": count, "PPI++": ppi, "random": random_rows},
    "compare": {"actboost": compare, "uniform": lambda trial: compare(trial, UniformCompare)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--results", type=Path, default=Path("goals.jsonl"))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    args.results.touch()
    runs = [json.loads(line) for line in args.results.read_text().splitlines()]
    done = {(run["job"], run["method"], run["table"], run["seed"]) for run in runs}
    paths = {path.name.removesuffix(".csv.gz"): path for path in args.folder.glob("*.csv.gz")}
    methods = [(job, name) for job in args.jobs for name in JOBS[job]]
    for table, seed in product(args.tables or sorted(paths), args.seeds):
        trial = Trial(paths[table], seed)
        for job, name in methods:
            if name in (args.methods or [name]) and (job, name, table, seed) not in done:
                labelled, false = JOBS[job][name](trial)
                figures = {"labelled": 100 * labelled / len(trial.y), "false": 100 * float(false)}
                runs.append({"job": job, "method": name, "table": table, "seed": seed} | figures)
                with args.results.open("a") as file:
                    print(json.dumps(runs[-1]), file=file)
    for job, group in pd.DataFrame(runs).groupby("job", sort=False):
        table = group.pivot_table(["labelled", "false"], "table", "method", margins=True)
        print(f"\n{job}\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main()
