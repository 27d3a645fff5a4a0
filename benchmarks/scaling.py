"""The time and memory of `init` and `export` on long tables, beside a script with extra-trees.

    python benchmarks/scaling.py [--rows 200000 1000000]

Each table is a generated CSV of 20 columns: 14 of decimals, 2 of whole numbers, 3 of categories and
1 of dates. 200 rows are labelled before the exports. `export --proved` runs under a goal whose
proof has not yet drawn a row. Each command is a process of its own.
"""

import argparse
import multiprocessing
import tempfile
from contextlib import chdir
from pathlib import Path

from commands import LABELS, actboost, on_copy, python

# One-hot columns for 2,000 dates would not fit in memory, so this script codes them as numbers.
EXTRA_TREES = """
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

table, known = pd.read_csv("pool.csv"), pd.read_csv("known.csv")
words = table.select_dtypes(exclude="number")
X = table.assign(**{name: words[name].factorize(sort=True)[0] for name in words})
model = ExtraTreesClassifier(random_state=0, n_jobs=-1).fit(X[: len(known)], known["label"])
model.predict_proba(X)
"""


def generate(n_rows):
    # Imported here, in a child process, so that their memory is not charged to the commands.
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    columns = {f"x{j}": rng.normal(size=n_rows).round(5) for j in range(14)}
    columns |= {f"n{j}": rng.integers(0, 10**j, n_rows) for j in (2, 5)}
    for size in (3, 12, 200):
        names = pl.Series([f"category {i}" for i in range(size)])
        columns[f"c{size}"] = names.gather(rng.integers(0, size, n_rows))
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, n_rows)
    table = pl.DataFrame(columns)
    table.write_csv("pool.csv")
    label = pl.col("x0") + pl.col("x1") * pl.col("x2") > 0
    table.head(LABELS).select(label=label).with_row_index("row_id", 1).write_csv("known.csv")


def measure(n_rows):
    """Return the cost of each command on a table of this length."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        child = multiprocessing.Process(target=generate, args=(n_rows,))
        child.start()
        child.join()
        costs = {"Extra-trees script": python("-c", EXTRA_TREES)}
        costs["`init`"] = actboost("init pool.csv")
        actboost("teach pool.actboost known.csv")
        costs["`export`"] = on_copy("pool", "export PROJECT -o result.csv")()
        with Path("result.csv").open("rb") as file:
            assert sum(b",predicted," in line for line in file) == n_rows - LABELS
        actboost("goal pool.actboost --accuracy 0.95")
        costs["`export --proved`"] = actboost("export pool.actboost --proved -o proved.csv")
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 1_000_000])
    args = parser.parse_args()
    measure(1000)  # compiles what is not yet compiled
    print("| Rows | Command | Wall time, s | Ratio | Ratio of CPU time | Peak memory, GB |")
    print("|---" * 6 + "|")
    for n_rows in args.rows:
        costs = measure(n_rows)
        peer = costs["Extra-trees script"]
        for name, (wall, cpu, memory) in costs.items():
            figures = f"{wall:.1f} | {wall / peer.wall:.2f} | {cpu / peer.cpu:.2f} | {memory:.2f}"
            print(f"| {n_rows:,} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
