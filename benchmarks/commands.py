"""The time of whole commands, each beside a peer: a plain script, or a simpler command.

    python benchmarks/commands.py --data FOLDER [--references FOLDER] [--older SRC] [--repeats 3]

The data FOLDER holds mixed/adult.csv.gz, whose `label` column stands in for the person. The FOLDER
of references holds screenings with the columns title, abstract and label, for a search. SRC is the
`src` folder of another version of actboost, whose `init` and `add` are then timed too.

The commands take turns, each as a process of its own on a fresh copy of its project. The copy is as
`teach` left it, so a command that needs the model pays for its fit.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

LABELS, COPY = 200, "copy.actboost"
ADD, INIT_WORKBOOK = "add PROJECT more.csv", "init pool.xlsx -p PROJECT"
EXTRA_TREES = """
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

X = pd.get_dummies(pd.read_csv("pool.csv"))
known = pd.read_csv("known.csv")
model = ExtraTreesClassifier(random_state=0).fit(X.iloc[known["row_id"] - 1], known["label"])
model.predict_proba(X)
"""
READ_WORKBOOK = "import pandas; pandas.read_excel('pool.xlsx', engine='calamine')"


class Cost(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float


def python(*arguments, src=None):
    """Run Python and return its cost. The peak memory is at least that of this process."""
    env, started = os.environ | ({"PYTHONPATH": str(src)} if src else {}), time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *arguments], env=env, **quiet) as process:
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed:\n{messages}")
    unit = 1 if sys.platform == "darwin" else 1024
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu, usage.ru_maxrss * unit / 1e9)


def actboost(command, src=None):
    return python("-m", "actboost", *command.split(), src=src)


def on_copy(project, command, src=None):
    """Return a function that runs a command on a copy of a project, or with None on a new one."""

    def run():
        # An export left by another copy would be searched for answers before it was replaced.
        for name in (COPY, "result.csv"):
            Path(name).unlink(missing_ok=True)
        if project:
            shutil.copyfile(f"{project}.actboost", COPY)
        return actboost(command.replace("PROJECT", COPY), src)

    return run


def compare(runs, pairs, repeats):
    """Call `runs` in turn, and print the median ratios of `pairs`, which name one and its peer."""
    costs = [{name: run() for name, run in runs.items()} for _ in range(repeats)]
    print("\n| Command | Wall time, s | Peer | Ratio | Ratio of CPU time |\n" + "|---" * 5 + "|")
    for name, peer in pairs:
        seconds = statistics.median(turn[name].wall for turn in costs)
        wall = statistics.median(turn[name].wall / turn[peer].wall for turn in costs)
        cpu = statistics.median(turn[name].cpu / turn[peer].cpu for turn in costs)
        print(f"| {name} | {seconds:.2f} | {peer} | {wall:.2f} | {cpu:.2f} |", flush=True)


def label_in_rounds(project, truth, n_rounds):
    """Answer the rows that a project asks for, and leave all the answers in known.csv."""
    import polars as pl  # Not at the top, so that its memory is not charged to scaling.py.

    batches = []
    for _ in range(n_rounds):
        actboost(f"next {project}.actboost -n {LABELS // n_rounds} -o batch.csv")
        ids = pl.read_csv("batch.csv")["row_id"]
        batches.append(pl.DataFrame({"row_id": ids, "label": truth.gather(ids - 1)}))
        batches[-1].write_csv("batch.csv")
        actboost(f"teach {project}.actboost batch.csv")
    pl.concat(batches).write_csv("known.csv")


def write_workbook(n_rows=50_000):
    """Write pool.xlsx, with padded codes, percentages, money, dates, plain numbers and words."""
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    columns = {
        "postcode": rng.integers(100, 99_999, n_rows),
        "rate": rng.random(n_rows).round(3),
        "price": rng.lognormal(4, 1, n_rows).round(2),
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows),
        "product": rng.choice([f"product {i}" for i in range(40)], n_rows),
        **{f"measure_{j}": rng.normal(size=n_rows).round(4) for j in range(5)},
    }
    formats = {"postcode": "00000", "rate": "0.0%", "price": '"$"#,##0.00'}
    pl.DataFrame(columns).write_excel("pool.xlsx", column_formats=formats)


def on_adult(table, older, repeats):
    truth = table.drop_in_place("label")
    table.write_csv("pool.csv")
    write_workbook()
    table.head(1000).with_columns(table.to_series().head(1000) + 1).write_csv("more.csv")
    actboost("init pool.csv")
    shutil.copyfile("pool.actboost", "empty.actboost")
    label_in_rounds("pool", truth, 4)

    runs = {
        "`--help`": on_copy(None, "--help"),
        "`init`": on_copy(None, "init pool.csv -p PROJECT"),
        "`next -n 10`": on_copy("pool", "next PROJECT -n 10"),
        "`teach`, 200 rows": on_copy("empty", "teach PROJECT known.csv"),
        "`status`": on_copy("pool", "status PROJECT"),
        "`export`": on_copy("pool", "export PROJECT -o result.csv"),
        "`add`, 1,000 rows": on_copy("pool", ADD),
    }
    pairs = [*((name, "The script") for name in runs), ("`init`, workbook", "`read_excel`")]
    runs["The script"] = lambda: python("-c", EXTRA_TREES)
    runs["`init`, workbook"] = on_copy(None, INIT_WORKBOOK)
    runs["`read_excel`"] = lambda: python("-c", READ_WORKBOOK)
    for name in ("`export`", "The script"):  # The first run compiles, and reads files from disk.
        runs[name]()
    if older:
        actboost("init pool.csv -p older.actboost", older)
        actboost("teach older.actboost known.csv", older)
        runs["Older `add`"] = on_copy("older", ADD, older)
        runs["Older `init`"] = on_copy(None, INIT_WORKBOOK, older)
        pairs += [("`add`, 1,000 rows", "Older `add`"), ("`init`, workbook", "Older `init`")]
    compare(runs, pairs, repeats)


def under_a_search(papers, repeats):
    truth = papers.drop_in_place("label")
    papers[:2000].write_csv("papers.csv")
    papers[2000:2200].write_csv("more.csv")
    actboost("init papers.csv --classes no,yes")
    actboost("goal papers.actboost --find yes")
    label_in_rounds("papers", truth, 2)
    runs = {"`next`": on_copy("papers", "next PROJECT"), "`add`, search": on_copy("papers", ADD)}
    compare(runs, [("`add`, search", "`next`")], repeats)
    before, after = (Path(name).stat().st_size / 1e6 for name in ("papers.actboost", COPY))
    print(f"\nThe project grows from {before:.2f} to {after:.2f} MB.")


def main():
    import polars as pl

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--references", type=Path)
    parser.add_argument("--older", type=lambda path: Path(path).resolve())
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if not (args.data or args.references):
        parser.error("give --data, --references or both")
    if args.data:
        adult = pl.read_csv(args.data / "mixed/adult.csv.gz")
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            on_adult(adult, args.older, args.repeats)
    if args.references:
        tables = (pl.read_csv(p, infer_schema=False) for p in sorted(args.references.glob("*.gz")))
        papers = pl.concat(t["title", "abstract", "label"] for t in tables if "abstract" in t)
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            under_a_search(papers.drop_nulls().sample(2200, shuffle=True, seed=0), args.repeats)


if __name__ == "__main__":
    main()
