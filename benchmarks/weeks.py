"""New rows each week: what each week's proof costs in labels, time and file size.

    python benchmarks/weeks.py [--weeks 20] [--rows 1000] [--seeds 0]

Each week adds rows of three classes to a project whose goal is 95% in each batch. Noise keeps
any model below 97%. From the tenth week, a third of the rows come from a new region, where the old
rule is wrong. `short` counts the weeks whose export was less than 95% right.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from actboost import Project

ACCURACY, SHIFT, BATCH = 0.95, 10, 50


def week_of_rows(rng, n_rows, shifted):
    X = rng.normal(size=(n_rows, 5))
    truth = np.digitize(X[:, 0] + X[:, 1] + 0.08 * rng.normal(size=n_rows), [-0.6, 0.6])
    if shifted:
        new = rng.random(n_rows) < 1 / 3
        X[new, 2] += 5
        truth[new] = (truth[new] + 1) % 3
    return pl.DataFrame(X.round(3), schema=list("abcde")), np.array(["x", "y", "z"])[truth]


def run(path, n_weeks, n_rows, seed):
    rng, truth, size = np.random.default_rng(seed), {}, 0
    for week in range(1, n_weeks + 1):
        rows, labels = week_of_rows(rng, n_rows, week >= SHIFT)
        ids = [f"{week}-{i}" for i in range(n_rows)]
        truth |= zip(ids, labels.tolist(), strict=True)
        rows, started, asked = rows.with_columns(id=pl.Series(ids)), time.process_time(), 0
        if week == 1:
            project = Project.create(rows, path, id="id", seed=seed)
            project.set_goal("finish", accuracy=ACCURACY, by="added")
        else:
            (project := Project(path)).add(rows)
        while project.goal(estimates=False)["verdict"] == "open":
            batch = project.next(BATCH)["row_id"]
            project.teach({row_id: truth[row_id] for row_id in batch})
            asked += len(batch)
        right = np.mean(project.export(batch=week)["label"].to_numpy() == labels)
        grown, size = path.stat().st_size - size, path.stat().st_size
        costs = {"labels": asked, "seconds": time.process_time() - started, "kB": grown / 1000}
        yield {"week": week, **costs, "right": right}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--weeks", type=int, default=20)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0])
    options, weeks = parser.parse_args(), []
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            weeks += run(Path(folder, "weeks.actboost"), options.weeks, options.rows, seed)
    table = pl.DataFrame(weeks)
    spans = pl.Series("span", np.digitize(table["week"], [2, 5, SHIFT, SHIFT + 1, SHIFT + 6]))
    print("| Weeks | Labels | CPU seconds | File growth, kB | Least share right |")
    for _, part in table.group_by(spans, maintain_order=True):
        first, last = part["week"].min(), part["week"].max()
        labels, seconds, grown = part["labels", "seconds", "kB"].mean().row(0)
        name, least = f"{first} to {last}" if last > first else first, part["right"].min()
        print(f"| {name} | {labels:.0f} | {seconds:.2f} | {grown:.0f} | {least:.1%} |")
    print(f"short: {(table['right'] < ACCURACY).sum()} of {len(table)} weeks")


if __name__ == "__main__":
    main()
