"""How right a team's labels are, beside other ways to use the same answers.

python benchmarks/team.py crowds FOLDER     # files with row_id, who, label and truth
python benchmarks/team.py simulated FOLDER --results team.jsonl   # tables with a column `label`
python benchmarks/team.py slips FOLDER      # tables whose `label` is a number

`simulated` needs cleanlab, and carries on from what `--results` already holds.
"""

import argparse
import json
import tempfile
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import polars as pl

from actboost import ActiveLearner, Project

ACCURACY = {"ann": 0.95, "bob": 0.85, "cy": 0.6}
ROUNDS, BATCH = 5, 20  # each person answers a batch in each round: 300 answers in all


def crowds(folder, scratch):
    """Teach each crowd's answers, as one file, to a project whose only column is noise."""
    for path in sorted(folder.glob("*.csv*")):
        answers = pl.read_csv(path, infer_schema=False)
        truth = answers.unique("row_id", maintain_order=True)
        pool = truth.select("row_id", noise=np.random.default_rng(0).random(len(truth)))
        answers.drop("truth").write_csv(scratch / "answers.csv")
        project = Project.create(pool, scratch / f"{path.name}.actboost", id="row_id", team=True)
        start = time.perf_counter()
        project.teach(scratch / "answers.csv")
        right = (project.export()["label"] == truth["truth"]).mean()
        seconds, alpha = time.perf_counter() - start, project.team().report()["alpha"]
        print(f"{path.name}: {right:.1%} right in {seconds:.1f} s; alpha {alpha:.4f}")


def with_project(X, says, scratch, *, team):
    project = Project.create(X, Path(tempfile.mkdtemp(dir=scratch), "p.actboost"), team=team)
    for _ in range(ROUNDS):
        for who, said in says.items():
            ids = project.next(BATCH, who=who)["row_id"]
            project.teach({row_id: said[int(row_id) - 1] for row_id in ids}, who=who)
    return project.export()["label"].cast(int).to_numpy()


def three_votes(X, says, rng):
    learner = ActiveLearner(X)
    for _ in range(ROUNDS):
        for row in learner.query(BATCH):
            votes = np.bincount([said[row] for said in says.values()])
            learner.teach([row], [int(rng.choice(np.flatnonzero(votes == votes.max())))])
    return final_table(learner)


def active_lab(X, says, rng):
    """cleanlab chooses the rows and the consensus, from this engine's held-out probabilities."""
    from cleanlab import multiannotator

    learner, n = ActiveLearner(X), len(X)
    given, order = np.full((n, len(says)), np.nan), rng.permutation(n)
    for _ in range(ROUNDS):
        # cleanlab needs some rows with two answers to start from.
        shared = 2 if np.isnan(given).all() else 0
        for person, said in enumerate(says.values()):
            rows = order[np.isnan(given[order, person])][:BATCH]
            given[rows, person], order = said[rows], order[~np.isin(order, rows[shared:])]
        rows = np.flatnonzero(~np.isnan(given).all(axis=1))
        others = np.setdiff1d(np.arange(n), rows)
        classes = np.unique(given[~np.isnan(given)]).astype(int)
        coded = np.where(np.isnan(given[rows]), np.nan, np.searchsorted(classes, given[rows]))
        teach_anew(learner, rows, classes[multiannotator.get_majority_vote_label(coded)])
        spread = (learner.classes_[:, None] == classes).astype(float)
        held_out = learner.label_beliefs() @ spread
        unlabelled = learner.predict_proba(rows=others) @ spread if len(others) else None
        scores = multiannotator.get_active_learning_scores(coded, held_out, unlabelled)
        order = np.concatenate([rows, others])[np.argsort(np.concatenate(scores), kind="stable")]
    quality = multiannotator.get_label_quality_multiannotator(coded, held_out, verbose=False)
    teach_anew(learner, rows, classes[quality["label_quality"]["consensus_label"].to_numpy(int)])
    return final_table(learner)


def teach_anew(learner, rows, labels):
    learner.forget(list(learner.labels_))
    learner.teach(rows, labels.tolist())


def final_table(learner):
    labels = learner.predict().astype(int)
    labels[list(learner.labels_)] = list(learner.labels_.values())
    return labels


def simulated(folder, scratch, results):
    """A person's wrong answer is any other class, with equal chance."""
    done = [json.loads(line) for line in results.open()] if results.exists() else []
    for path in sorted(folder.glob("*.csv*")):
        if any(record["table"] == path.name for record in done):
            continue
        table = pl.read_csv(path, infer_schema_length=None)
        X, y = table.drop("label"), table["label"].rank("dense").to_numpy().astype(int) - 1
        rng, k = np.random.default_rng([1, zlib.crc32(path.name.encode())]), y.max() + 1
        says = {
            who: np.where(rng.random(len(y)) < right, y, (y + rng.integers(1, k, len(y))) % k)
            for who, right in ACCURACY.items()
        }
        tables = {
            "team": with_project(X, says, scratch, team=True),
            "latest wins": with_project(X, says, scratch, team=False),
            "three votes": three_votes(X, says, rng),
            "ActiveLab": active_lab(X, says, rng),
        }
        done.append({"table": path.name} | {n: 100 * (t == y).mean() for n, t in tables.items()})
        with results.open("a") as file:
            print(json.dumps(done[-1]), file=file)
    found = pl.DataFrame(done).drop("table")
    for column in found:
        gap = found["team"] - column
        error = (gap.std() or 0) / len(gap) ** 0.5
        print(
            f"{column.name}: {column.mean():.1f}% right; the team is {gap.mean():+.1f} ± "
            f"{error:.1f}, and ahead on {(gap > 0).sum()} of {len(gap)} tables"
        )


def slips(folder):
    """Count the answers that are questioned by a model of 60 labels: true ones, and slips."""
    shares = []
    for path in sorted(folder.glob("*.csv*")):
        table = pl.read_csv(path, infer_schema_length=None)
        table = table.sample(min(400, len(table)), shuffle=True, seed=0)
        y = table["label"].cast(pl.Float64).to_numpy()
        learner = ActiveLearner(table.drop("label"), task="number")
        learner.teach(range(60), y[:60])
        scores, ask = learner.scores(), learner.task.questions
        asked = [
            [bool(ask([factor * y[row]], y[:60], scores[[row]])[0]) for factor in (1, 0.1, 10)]
            for row in range(60, len(y))
        ]
        shares.append(np.mean(asked, axis=0))
    right, short, long = np.mean(shares, axis=0)
    print(
        f"Questioned: {right:.1%} true, {short:.1%} with a zero dropped, {long:.1%} with one added"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=["crowds", "simulated", "slips"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, default=Path("team.jsonl"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.kind == "crowds":
            crowds(arguments.folder, Path(temporary))
        elif arguments.kind == "slips":
            slips(arguments.folder)
        else:
            simulated(arguments.folder, Path(temporary), arguments.results)
