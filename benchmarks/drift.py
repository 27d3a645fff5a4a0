"""How often `predict` and `add` warn: of rows like the pool's, and of rows that were changed.

    python benchmarks/drift.py --data FOLDER [--files 6]

FOLDER holds SUITE/TABLE.csv.gz files with the class in `label`. Each table is shuffled and split
into a pool, of which 30 rows are labelled, and rows held out. Files are drawn from those. A changed
file has one column in another unit, half blank, or with its values renamed.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from actboost import ActboostWarning, ActiveLearner
from actboost.features.drift import Profile
from actboost.features.schema.columns import infer_columns, learner_types, parse_cells
from actboost.io.read import read_table

POOLS, SIZES, LABELS, MOST_COLUMNS = (60, 1000), (1, 3, 10, 30, 300), 30, 60


def changes(new: pl.DataFrame, types: dict[str, str], rng: np.random.Generator):
    """Yield the name of a change, its column, and the changed rows."""
    numbers = [n for n, kind in types.items() if kind == "number" and new[n].abs().sum()]
    categories = [name for name, kind in types.items() if kind == "category"]
    if numbers:
        name = str(rng.choice(numbers))
        yield "unit (x1000)", name, new.with_columns(pl.col(name) * 1000)
    if categories:
        name = str(rng.choice(categories))
        yield "renamed values", name, new.with_columns(("new " + new[name]).alias(name))
    name = str(rng.choice(list(types)))
    odd = pl.int_range(pl.len()) % 2 == 1
    yield "half blank", name, new.with_columns(pl.when(odd).then(name).alias(name))


def trial(path: Path, files: int, warned: dict[tuple[str, int], list[bool]]) -> None:
    """Add to `warned` whether each file of one table got the right warning, or any at all."""
    table, rng = read_table(path), np.random.default_rng(0)
    if table.cells.width > MOST_COLUMNS:
        return
    table.cells = table.cells.sample(min(table.cells.height, 3000), shuffle=True, seed=0)
    columns = infer_columns(table, ignore=["label"])
    X, y, types = parse_cells(table.cells, columns), table.cells["label"], learner_types(columns)
    for n_pool in {min(size, X.height // 2) for size in POOLS}:
        pool, rest = X[:n_pool], X[n_pool:]
        learner = ActiveLearner(pool, column_types=types)
        for _ in range(2):
            rows = learner.query(LABELS // 2)
            learner.teach(rows, y.gather(rows).to_list())
        errors = learner.task.error_probability(learner.scores(X))
        errors[list(learner.labels_)] = np.inf  # as `predict` counts the labelled rows
        before, after = errors[: min(n_pool, 400)], errors[n_pool:]
        profile = Profile(pool, types, before)
        for size in (size for size in SIZES if size <= rest.height):
            for file in range(files):
                rows = rng.choice(rest.height, size, replace=False)
                found = profile.compare(rest[rows], after[rows])
                warned["unchanged", size].append(bool(found))
                for change, name, new in changes(rest[rows], types, rng) if not file else ():
                    found = profile.compare(new)
                    warned[change, size].append(name in [finding.column for finding in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--suites", default="field,mixed,multiclass,text")
    parser.add_argument("--files", type=int, default=6, help="unchanged files of each size")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ActboostWarning)
    warned: dict[tuple[str, int], list[bool]] = defaultdict(list)
    for suite in args.suites.split(","):
        for path in sorted((args.data / suite).glob("*.csv.gz")):
            trial(path, args.files, warned)
    print("| Rows in the file |", " | ".join(map(str, SIZES)), "|")
    for change in dict.fromkeys(change for change, _ in warned):
        cells = (f"{np.mean(warned[change, n]):.1%} of {len(warned[change, n])}" for n in SIZES)
        print(f"| {change} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
