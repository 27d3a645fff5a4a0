"""The error of the forecast, the calibration of `confidence`, and what the advice is worth.

    python benchmarks/forecast.py --data FOLDER [--seeds 2] [--quick]

FOLDER holds SUITE/TABLE.csv.gz files with the class in `label`. A trial takes up to 1,500 rows of a
table, starts with no labels and answers queries five at a time. Everything is measured on the rows
still unlabelled, while at least 50 are. `--quick` stops at 100 labels.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from audit_labels import labels_to_verdict
from threadpoolctl import threadpool_limits

from actboost import ActboostWarning, ActiveLearner, Audit
from actboost.project import advice as rules
from actboost.project.advice import forecast_range

POOL, BATCH, LEAST_UNLABELLED = 1500, 5, 50
COUNTS = (30, 50, 100, 200)
BINS = [0, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1.0]


def trial(job: tuple[Path, int], most: int) -> list[dict]:
    """Label one table, and return what was predicted and forecast at each of COUNTS."""
    path, seed = job
    warnings.simplefilter("ignore", ActboostWarning)
    table = pd.read_csv(path, dtype={"label": str}, keep_default_na=False, na_values=[""])
    table = table.sample(frac=1, random_state=seed).head(POOL)
    y = table.pop("label").to_numpy(str)
    earlier = {
        n: rules.earlier_count([True] * n)
        for n in COUNTS
        if n <= min(most, len(y) - LEAST_UNLABELLED)
    }
    learner, seen, held_out = ActiveLearner(table, random_state=seed), {}, {}
    with threadpool_limits(1):
        for n in range(BATCH, max(earlier) + 1, BATCH):
            learner.teach(rows := learner.query(BATCH), y[rows])
            if n in earlier or n in earlier.values():
                shares = learner.predict_proba()
                seen[n] = learner.classes_[shares.argmax(axis=1)].astype(str), shares.max(axis=1)
            if n in earlier:
                held_out[n] = learner.classes_[learner.label_beliefs().argmax(axis=1)].astype(str)

    order, records = list(learner.labels_), []
    for n, before in earlier.items():
        free = np.delete(np.arange(len(y)), order[:n])
        predicted, sure = seen[n][0][free], seen[n][1][free]
        changed = np.mean(predicted != seen[before][0][free])
        forecast = float(sure.mean())
        low, high = forecast_range(forecast, n, len(free))
        trend = rules.Trend(forecast, changed, n - before, len(set(predicted)))
        labels = y[order[:n]].tolist()
        if rules.too_early(labels, len(free)):
            continue
        gain = np.nan
        if 2 * n in earlier:
            still = np.delete(np.arange(len(y)), order[: 2 * n])
            gain = np.mean((seen[2 * n][0] == y)[still]) - np.mean((seen[n][0] == y)[still])
        right = predicted == y[free]
        records.append(
            {
                "table": f"{path.parent.name}/{path.name.removesuffix('.csv.gz')}",
                "labels": n,
                "right": right,
                "sure": sure,
                "accuracy": 100 * right.mean(),
                "forecast": 100 * forecast,
                "covered": 100 * (low <= right.mean() <= high),
                "width": 100 * (high - low),
                "held_out": 100 * np.mean(held_out[n] == labels),
                "advice": rules.advise(labels, len(free), trend, 0.9)[0],
                "gain": 100 * gain,
            }
        )
    return records


def with_error(runs: pd.DataFrame, values: pd.Series) -> str:
    """Return the mean over tables and its standard error."""
    means = values.groupby(runs.table).mean()
    return f"{means.mean():.1f} ± {means.sem():.1f}"


def calibration_error(run: pd.Series) -> float:
    """Return the gap between confidence and accuracy within BINS, weighted by their rows."""
    gaps = np.bincount(np.digitize(run.sure, BINS[1:-1]), weights=run.sure - run.right)
    return 100 * np.abs(gaps).sum() / len(run.sure)


def mistakes_found(run: pd.Series) -> float:
    """Return the percentage of mistakes that lie in the least confident tenth of the rows."""
    wrong = ~run.right[np.argsort(run.sure, kind="stable")]
    return 100 * wrong[: len(wrong) // 10].sum() / wrong.sum() if wrong.any() else np.nan


def labels_saved(run: pd.Series) -> float:
    """Return the percentage of labels that the probabilities save, 6 points above the target."""
    truth = run.right.astype(float)
    used = [
        sum(
            labels_to_verdict(
                Audit(np.ones(len(truth)), truth.mean() - 0.06, 0.975, seed, probabilities=sure),
                truth,
            )
            for seed in range(8)
        )
        for sure in (run.sure, None)
    ]
    return 100 * (1 - used[0] / used[1])


def report(runs: pd.DataFrame) -> None:
    at_100 = runs[runs.labels == 100]
    print(
        "| Labels | Tables | Mean error | Forecast minus accuracy | Lowest, highest | "
        "Calibration error | Mean error of leave-one-out | In the range, % | Its width |"
    )
    for n, part in runs.groupby("labels"):
        error = part.forecast - part.accuracy
        print(
            f"| {n} | {part.table.nunique()} | {with_error(part, error.abs())} | "
            f"{with_error(part, error)} | {error.min():+.0f}, {error.max():+.0f} | "
            f"{with_error(part, part.apply(calibration_error, axis=1))} | "
            f"{with_error(part, (part.held_out - part.accuracy).abs())} | "
            f"{with_error(part, part.covered)} | {with_error(part, part.width)} |"
        )

    error = at_100.forecast - at_100.accuracy
    half = at_100.table.rank(method="dense") % 2
    odd, even = (with_error(at_100[half == h], error[half == h].abs()) for h in (1, 0))
    print(f"\nMean error at 100 labels on the odd-numbered tables: {odd}; on the others: {even}")
    bias = error.groupby(at_100.table).mean().sort_values()
    for side, worst in [("low", bias[:3]), ("high", bias[::-1][:3])]:
        print(f"Most too {side}:", ", ".join(f"{name} {gap:+.0f}" for name, gap in worst.items()))

    print("\n| Confidence at 100 labels | Share of rows | Mean confidence | Right |")
    sure, right = np.concatenate(at_100.sure.tolist()), np.concatenate(at_100.right.tolist())
    weights = np.concatenate([np.full(len(s), 1 / len(s) / len(at_100)) for s in at_100.sure])
    bins = np.digitize(sure, BINS[1:-1])
    for b in np.unique(bins):
        w = weights * (bins == b)
        stated, found = w @ sure / w.sum(), w @ right / w.sum()
        print(f"| {BINS[b]} to {BINS[b + 1]} | {w.sum():.0%} | {stated:.1%} | {found:.1%} |")

    print("\n| Advice | Cases | Accuracy at least 90% | Gain from twice the labels | Gain over 2 |")
    for action, part in runs.dropna(subset="gain").groupby("advice"):
        print(
            f"| {action} | {len(part)} | {(part.accuracy >= 90).sum()} | "
            f"{with_error(part, part.gain)} | {(part.gain > 2).sum()} |"
        )

    found, saved = at_100.apply(mistakes_found, axis=1), at_100.apply(labels_saved, axis=1)
    print(f"\nMistakes in the least safe tenth of the rows: {with_error(at_100, found)}%")
    print(f"Audit labels saved by the probabilities: {with_error(at_100, saved)}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--quick", action="store_true")
    args = parser.parse_args()
    jobs = list(product(sorted(args.data.glob("*/*.csv.gz")), range(args.seeds)))
    if not jobs:
        parser.error(f"no SUITE/TABLE.csv.gz under {args.data}")
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as workers:  # polars cannot fork
        trials = workers.map(partial(trial, most=100 if args.quick else max(COUNTS)), jobs)
        report(pd.DataFrame([record for records in trials for record in records]))


if __name__ == "__main__":
    main()
