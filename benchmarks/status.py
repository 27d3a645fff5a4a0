"""What a large team, or many sources of guesses, add to the time of `actboost status`.

python benchmarks/status.py [--rows 10000] [--keep FOLDER]

Each project is timed beside a plain one with the same rows and labels, as a whole command, in CPU
seconds: first just after a new answer, when the model must be fitted, and then once more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from actboost import Project

REPEATS = 3


def table(rng, n_rows, n_classes):
    y = rng.integers(n_classes, size=n_rows)
    return 2 * rng.normal(size=(n_classes, 10))[y] + rng.normal(size=(n_rows, 10)), y


def noisy(rng, y, n_classes, right):
    said = np.where(rng.random(len(y)) < right, y, rng.integers(n_classes, size=len(y)))
    return [f"c{c}" for c in said]


def team(folder, n_rows):
    """Fifty people give three answers to each of 3,000 rows, in 100 classes."""
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(3000), 3)
    X, y = table(rng, n_rows, 100)
    who = (rng.integers(50, size=(3000, 1)) + np.array([0, 7, 19])).ravel() % 50
    answers = {"row_id": rows + 1, "who": [f"p{i}" for i in who]}
    project = Project.create(X, folder / "team.actboost", team=True)
    project.teach(pl.DataFrame(answers | {"label": noisy(rng, y[rows], 100, 0.7)}))
    return X, project


def sources(folder, n_rows):
    """Ten sources guess every row, in ten classes, and 300 rows have a label."""
    rng = np.random.default_rng(0)
    X, y = table(rng, n_rows, 10)
    project = Project.create(X, folder / "sources.actboost")
    project.teach({row + 1: f"c{y[row]}" for row in range(300)})
    for i in range(10):
        project.guess(dict(enumerate(noisy(rng, y, 10, 0.5 + 0.04 * i), 1)), source=f"s{i}")
    return X, project


def seconds(project):
    before = sum(os.times()[2:4])
    command = [sys.executable, "-m", "actboost", "status", project.path]
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def timed(project):
    """Return the least seconds after a new answer, and with nothing new."""
    runs = []
    for i in range(REPEATS):
        project.teach({len(project) - i: "c0"})
        runs.append([seconds(project), seconds(project)])
    return np.min(runs, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="an empty folder in which to leave the projects")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        for make in (sources, team):
            X, project = make(folder, arguments.rows)
            plain = Project.create(X, folder / f"{make.__name__}-plain.actboost")
            plain.teach(project.labels)
            ours, theirs = timed(project), timed(plain)
            for when, a, b in zip(("after an answer", "again"), ours, theirs, strict=True):
                print(f"{make.__name__}, {when}: {a:.2f} s, plain {b:.2f} s, ratio {a / b:.2f}")
