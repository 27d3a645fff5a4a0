"""What `add` costs: under a search, on a plain table, and week after week.

    python benchmarks/adding.py --data FOLDER --references FOLDER [--older SRC] [--repeats 3]

The first FOLDER holds mixed/adult.csv.gz, and the second holds screenings with the columns title,
abstract and label. SRC is the `src` folder of another version, whose `add` is timed in turn with
this one's. Times are CPU seconds, and each command runs as a process of its own.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from pathlib import Path

import polars as pl

from actboost import ActboostWarning, Project


def seconds(*words, src=None):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    env = os.environ | ({"PYTHONPATH": str(src)} if src else {})
    subprocess.run(
        [sys.executable, "-m", "actboost", *words], check=True, capture_output=True, env=env
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def medians(runs, repeats):
    """Time each (project, command, src) on a fresh copy, in turn. The first turn only compiles."""
    times = []
    for _ in range(repeats + 1):
        for project, (command, *rest), src in runs:
            shutil.copyfile(project, "copy.actboost")
            times.append(seconds(command, "copy.actboost", *rest, src=src))
    return [statistics.median(times[len(runs) + i :: len(runs)]) for i in range(len(runs))]


def megabytes(path):
    return Path(path).stat().st_size / 1e6


def under_a_search(folder, repeats):
    tables = [pl.read_csv(path, infer_schema=False) for path in sorted(folder.glob("*.csv.gz"))]
    papers = pl.concat(t["title", "abstract", "label"] for t in tables if "abstract" in t.columns)
    papers = papers.drop_nulls().sample(2200, shuffle=True, seed=0)
    papers[2000:].drop("label").write_csv("papers.csv")
    project = Project.create(papers[:2000].drop("label"), "find.actboost", classes=["no", "yes"])
    project.set_goal("find", "yes")
    for _ in range(3):
        batch = project.next(30)
        project.teach(batch.with_columns(papers["label"].gather(batch["row_id"].cast(int) - 1)))
    runs = [(project.path, words, None) for words in (["next"], ["add", "papers.csv"])]
    next_, add = medians(runs, repeats)
    print(
        f"200 abstracts to 2,000 under a search: {add:.2f} s, {add / next_:.2f} times a `next`. "
        f"The file grows from {megabytes(project.path):.2f} to {megabytes('copy.actboost'):.2f} MB."
    )


def plain(adult, older, repeats):
    adult[:-1000].drop("label").write_csv("adult.csv")
    adult[-1000:].drop("label").write_csv("more.csv")
    adult[:200, ["label"]].with_row_index("row_id", 1).write_csv("labels.csv")
    runs = []
    for name, src in [("now.actboost", None), *[("older.actboost", older)] * bool(older)]:
        seconds("init", "adult.csv", "-p", name, src=src)
        seconds("teach", name, "labels.csv", src=src)
        runs.append((name, ["add", "more.csv"], src))
    now, *before = medians(runs, repeats)
    ratio = "".join(f", {now / time:.2f} times the other version's" for time in before)
    print(f"1,000 rows to adult with 200 labels: {now:.2f} s{ratio}.")


def weekly(adult, weeks=52, size=500):
    tables = list(adult.drop("label").iter_slices(size))
    path, times, sizes = Project.create(tables[0], "weeks.actboost").path, [], []
    for table in tables[1 : weeks + 1]:
        started, before = time.process_time(), megabytes(path)
        Project(path).add(table)
        times.append(time.process_time() - started)
        sizes.append(1000 * (megabytes(path) - before))
    for name, part in (("2 to 11", slice(1, 11)), (f"{weeks - 9} to {weeks}", slice(-10, None))):
        print(
            f"Weeks {name}, {size} rows each: {statistics.median(times[part]):.3f} s after "
            f"start-up, and {statistics.mean(sizes[part]):.1f} kB a week."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--references", type=Path, required=True)
    parser.add_argument("--older", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ActboostWarning)
    adult = pl.read_csv(options.data / "mixed/adult.csv.gz", infer_schema=False)
    references, older = options.references.resolve(), options.older and options.older.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        under_a_search(references, options.repeats)
        plain(adult, older, options.repeats)
        weekly(adult)


if __name__ == "__main__":
    main()
