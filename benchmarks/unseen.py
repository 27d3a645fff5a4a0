"""Each job beside its peer, on tables that the job's constants were not chosen on.

    python benchmarks/unseen.py --numbers FOLDER --classes FOLDER [classify numbers best]

The folders hold .csv.gz tables with a number, or a class, in `label`. They swap roles. A number is
cut at its median to give two classes. In a table of classes, the column with the most distinct
numbers is the one to predict. Tables that are in both folders are left out.
"""

import argparse
from pathlib import Path

import numpy as np
from labels import learning_curve
from tasks import best, compare, numbers, read_folder


def with_two_classes(X, y):
    y = y.astype(float)
    return X, np.where(y > np.median(y), "high", "low")


def with_a_number(X, y):
    column = X.select_dtypes("number").nunique().idxmax()
    X = X.assign(old_class=y).dropna(subset=column)
    return X.drop(columns=column), X[column].to_numpy()


def classify(X, y, seed):
    """Held-out accuracy, at 10, 15 … 110 labels."""
    names = "actboost", "extra-trees"
    yield {name: np.mean(learning_curve(X, y, seed, name)) / 100 for name in names}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", metavar="JOB")
    parser.add_argument("--numbers", type=Path, required=True)
    parser.add_argument("--classes", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    of_numbers, of_classes = read_folder(args.numbers), read_folder(args.classes)
    as_classes = {n: with_two_classes(*t) for n, t in of_numbers.items() if n not in of_classes}
    as_numbers = {n: with_a_number(*t) for n, t in of_classes.items() if n not in of_numbers}
    for job, tables in ((classify, as_classes), (numbers, as_numbers), (best, as_numbers)):
        if job.__name__ in args.only or not args.only:
            compare(job, tables, args)


if __name__ == "__main__":
    main()
