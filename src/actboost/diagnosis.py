"""What the labels so far say about a table: conflicts, margins, forced rows, boosting or SVM.

A vote of stumps is a sum of one step function for each feature, and any such sum is a vote. So the
linear programs here cover every stump without listing them, and are sparse.
"""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.preprocessing import OneHotEncoder

from actboost import theory
from actboost.errors import ActboostError
from actboost.features.encoder import Encoder
from actboost.models import AdaBoost, KernelSVM
from actboost.models._calibration import folds, labels_are_classes
from actboost.models._stumps import hardest_weights, sort_columns
from actboost.theory.realisability import Cone
from actboost.version_space.polytope import slack_prices, solve_lp

# Sample sizes, which keep a diagnosis to seconds. The report says when it has sampled.
_FEWEST_LABELS, _MOST_LABELS = 100, 1000  # labels in the linear programs
_MOST_CELLS = 60_000  # labels × features, for the margin's linear program
_MOST_ROWS = 2000  # unlabelled rows tested for a forced label
_FEWEST_COMPARED, _MOST_COMPARED = 10, 2000  # labels on which boosting and the SVM are compared
# The time allowed for each part. What is left undone is reported as such.
_SECONDS = {"conflicts": 8.0, "margin": 12.0, "forced": 8.0}
_VERDICTS = {
    "boosting": "This table favours boosting (the L1 geometry), which suits a few columns that "
    "matter among many that do not. Of the two, use the model adaboost.",
    "svm": "This table favours the SVM (the L2 geometry), which suits many columns that each "
    "matter a little, or that act together. Of the two, use the model svm.",
    "neither": "These labels do not clearly favour boosting or the SVM.",
}


def diagnose(
    frame: pl.DataFrame,
    labels: Mapping[int, str],
    row_ids: pl.Series,
    *,
    column_types: Mapping[str, str] | None = None,
    drawn_at_random: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Return the report of `Project.diagnose`, given typed features and labels by position."""
    classes, codes = np.unique(list(labels.values()), return_inverse=True)
    if len(classes) < 2:
        raise ActboostError(
            f"A diagnosis needs labels of two classes, and there are {len(labels):,} labels of "
            f"{len(classes)}. Label more rows first."
        )
    rng = np.random.default_rng(seed)
    encoder = Encoder(frame, column_types, seed)
    if not encoder.columns:
        raise ActboostError("No column tells the rows apart, so there is nothing to diagnose.")
    labelled = np.array(list(labels))
    order = rng.permutation(len(labelled))[:_MOST_COMPARED]
    encoded = encoder.transform(frame[labelled[order]]).values
    size = int(np.clip(_MOST_CELLS // encoded.shape[1], _FEWEST_LABELS, _MOST_LABELS))
    sample = np.argsort(order[:size])  # back in the order given, so that later labels win ties
    X, y, rows = encoded[sample], codes[order[sample]], labelled[order[sample]]
    unlabelled = np.setdiff1d(np.arange(len(frame)), labelled)
    asked = rng.choice(unlabelled, min(len(unlabelled), _MOST_ROWS), replace=False)

    Z = indicators(np.vstack([X, encoder.transform(frame[asked]).values]))
    known, others = Z[: len(X)], Z[len(X) :]
    # Each class against the rest; for two classes those are one question.
    binary = len(classes) == 2
    names = classes if binary else classes[np.unique(y)]
    problems = [np.where(classes[y] == name, 1, -1) for name in names[binary:]]
    kept = _without_conflicts(known, problems)
    margin, verdicts = None, np.zeros(0, int)
    if kept is not None and kept.any():
        problems = [signs[kept] for signs in problems]
        margin = _least_margin(X[kept], problems)
        verdicts = _forced(known[kept], problems, others, binary)

    def listed(positions: np.ndarray, given: np.ndarray) -> list[dict[str, str]]:
        pairs = sorted(zip(positions.tolist(), given, strict=True))
        return [{"row_id": row_ids[row], "label": str(name)} for row, name in pairs]

    aside = np.zeros(len(y), dtype=bool) if kept is None else ~kept
    copies = _conflicting_duplicates(frame[labelled].select(encoder.columns), codes)
    forced = np.flatnonzero(verdicts >= 0)
    fits = None if kept is None else not aside.any()
    return {
        "rows": len(frame),
        "labels": len(labelled),
        "labels_checked": len(y),
        "fits": False if copies else fits,
        "margin": margin,
        "conflicts": listed(rows[aside], classes[y[aside]]),
        "copies": [listed(labelled[group], classes[codes[group]]) for group in copies],
        "unlabelled": len(unlabelled),
        "unlabelled_checked": len(verdicts),
        "forced": listed(asked[forced], names[verdicts[forced]]),
        "geometry": geometry(encoded, codes[order], drawn_at_random, seed),
    }


def indicators(X: np.ndarray) -> sparse.csr_array:
    """Return a 0/1 column for each value of each feature. They span the same space as stumps."""
    return sparse.csr_array(OneHotEncoder().fit_transform(X))


def satisfiable(Z: sparse.csr_array, y: np.ndarray, seconds: float) -> np.ndarray:
    """Which labels ±1 the vote of least total slack gets right; Z holds their rows' indicators."""
    m, k = Z.shape
    signed = sparse.diags_array(y.astype(float)) @ Z
    result = solve_lp(
        np.append(np.zeros(k), slack_prices(m)),
        seconds,
        A_ub=-sparse.hstack([signed, sparse.eye_array(m)]),
        b_ub=-np.ones(m),
        bounds=np.repeat([[-np.inf, np.inf], [0, np.inf]], [k, m], axis=0),
    )
    return signed @ result.x[:k] > 1e-6


def best_margin(X: np.ndarray, y: np.ndarray, seconds: float) -> float:
    """Return the greatest least margin of any vote of stumps on labels ±1, which one must fit."""
    columns = sort_columns(X.astype(float))
    is_cut, labels = ~np.isnan(columns.cuts), y[columns.order]
    # A threshold inside a run of one label is never better than the run's ends.
    in_run = (labels == np.roll(labels, 1, 1)) & np.roll(is_cut, 1, 1) & np.roll(is_cut, -1, 1)
    in_run[0, 0] = False
    u, _, _ = hardest_weights(columns, y, np.nonzero(is_cut & ~in_run), np.inf, seconds)
    return float(1 / u.sum())


def _without_conflicts(Z: sparse.csr_array, problems: list[np.ndarray]) -> np.ndarray | None:
    """Which labels are left once each problem has set its conflicts aside; None if out of time."""
    deadline = time.monotonic() + _SECONDS["conflicts"]
    # A row with a value of its own can always be fitted, and constrains no other.
    hard = Z @ (Z.sum(axis=0) == 1) == 0
    kept = np.ones(len(hard), dtype=bool)
    try:
        for signs in problems:
            if len(rows := np.flatnonzero(hard & kept)):
                kept[rows] = satisfiable(Z[rows], signs[rows], deadline - time.monotonic())
    except TimeoutError:
        return None
    return kept


def _least_margin(X: np.ndarray, problems: list[np.ndarray]) -> float | None:
    deadline = time.monotonic() + _SECONDS["margin"]
    with suppress(TimeoutError):
        return min(best_margin(X, y, deadline - time.monotonic()) for y in problems)
    return None


def _forced(
    known: sparse.csr_array, problems: list[np.ndarray], others: sparse.csr_array, binary: bool
) -> np.ndarray:
    """The class forced on each of `others`, or −1, for as many of them as time allows."""
    deadline = time.monotonic() + _SECONDS["forced"]
    verdicts = np.full(others.shape[0], -1)
    # Write all rows in an orthonormal basis of the labelled rows' span. Only rows in it are forced.
    values, vectors = np.linalg.eigh((known @ known.T).toarray())
    kept = values > 1e-10 * values[-1]
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    basis, points = vectors * roots, others @ (known.T @ (vectors / roots))
    in_span = others.sum(axis=1) - np.vecdot(points, points) < 1e-7
    cones: dict[int, Cone] = {}
    for row in np.flatnonzero(in_span):
        for k, signs in enumerate(problems):
            if time.monotonic() > deadline:
                return verdicts[:row]
            if k not in cones:
                cones[k] = Cone(signs[:, None] * basis)
            if cones[k].holds(points[row]):
                verdicts[row] = 1 if binary else k
                break
        else:
            if binary and cones[0].holds(-points[row]):
                verdicts[row] = 0
    return verdicts


def _conflicting_duplicates(rows: pl.DataFrame, codes: np.ndarray) -> list[list[int]]:
    """Groups of equal rows that do not all have one label."""
    table = pl.DataFrame({"cells": rows.hash_rows(), "code": codes}).with_row_index()
    conflicting = table.filter(pl.col("code").n_unique().over("cells") > 1)
    return conflicting.group_by("cells", maintain_order=True).agg("index")["index"].to_list()


@labels_are_classes()
def geometry(
    X: np.ndarray, y: np.ndarray, drawn_at_random: bool = False, seed: int = 0
) -> dict[str, Any]:
    """Compare AdaBoost with an RBF SVM on encoded rows, or on a sample of many.

    The margins are reported, but the verdict comes from held-out rows. The L1 bound pays a factor
    2·ln N that the L2 bound does not, and so it loses even where boosting predicts better.
    """
    classes, y = np.unique(y, return_inverse=True)
    if len(X) < _FEWEST_COMPARED or len(classes) < 2:
        too_few = (
            f"Comparing boosting with the SVM needs {_FEWEST_COMPARED} labelled rows and two "
            f"classes; got {len(X)} and {len(classes)}. Label more rows."
        )
        return {"favours": None, "summary": [too_few]}
    # Boosting's time grows as rows × columns × classes, and the SVM's as rows² × classes.
    most = np.clip(min(20_000, 10**7 // X.shape[1]) // len(classes), 200, _MOST_COMPARED)
    sample = np.random.default_rng(seed).permutation(len(X))[:most]
    X, y, booster, svm = X[sample], y[sample], AdaBoost(), KernelSVM(C=3.0)
    right, n_training = _held_out([booster, svm], X, y, seed)
    wins = (right & ~right[::-1]).sum(axis=1).tolist()
    p = float(binomtest(wins[0], sum(wins)).pvalue) if sum(wins) else 1.0
    favours = "neither" if p > 0.1 else "boosting" if wins[0] > wins[1] else "svm"

    l1 = theory.l1_margins(booster.fit(X, y), X, y).reshape(len(X), -1)
    l2 = theory.l2_margins(svm.fit(X, y), X, y).reshape(len(X), -1)
    bounds = theory.l1_margin_bound(l1, 2 * X.shape[1] * (len(X) + 1)), theory.l2_margin_bound(l2)
    sides: list[dict[str, Any]] = [
        {
            "median_margin": float(np.median(margins.min(axis=1))),
            "least_margin": float(margins.min()),
            "held_out_wins": won,
            "error_bound": min(1.0, bound.bound) if drawn_at_random else None,
        }
        for margins, won, bound in zip((l1, l2), wins, bounds, strict=True)
    ]
    spread = "has median {median_margin:.3f} and least value {least_margin:.3f}".format_map
    summary = [
        _VERDICTS[favours],
        f"Of {len(X):,} labelled rows, each predicted from {n_training:,} others, only boosting "
        f"was right on {wins[0]:,} and only the SVM on {wins[1]:,} "
        f"(sign test, {'p < 0.001' if p < 0.001 else f'p = {p:.2g}'}).",
        f"Boosting's L1 margin {spread(sides[0])}. The SVM's L2 margin {spread(sides[1])}. "
        "Larger is safer, but the two are on different scales.",
        _about_bounds(*(side["error_bound"] for side in sides)),
    ]
    figures = {"n_rows": len(X), "n_training_rows": n_training, "p_value": p}
    return {
        "favours": favours,
        "boosting": sides[0],
        "svm": sides[1],
        **figures,
        "summary": summary,
    }


def _held_out(models: list[Any], X: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, int]:
    """Return which rows each model gets right in five folds, and its number of training rows.

    While both are nearly perfect, the training rows are halved, to see which needs fewer.
    """
    fold, rng = folds(y, 5, seed), np.random.default_rng(seed)
    size = len(X) - int(np.bincount(fold).max())
    right = np.zeros((len(models), len(X)), dtype=bool)
    while True:
        for k in range(5):
            train, test = rng.permutation(np.flatnonzero(fold != k))[:size], fold == k
            for model, record in zip(models, right, strict=True):
                record[test] = clone(model).fit(X[train], y[train]).predict(X[test]) == y[test]
        if right.mean(axis=1).min() < 0.99 or size < 4 * _FEWEST_COMPARED:
            return right, size
        size //= 2


def _about_bounds(boosting: float | None, svm: float | None) -> str:
    if boosting is None or svm is None:
        return (
            "Margin bounds on the error need randomly drawn rows, so none is given: rows that an "
            "active learner asked about are not random. If yours are a random sample, add "
            "--drawn-at-random. An audit measures accuracy either way."
        )
    if min(boosting, svm) >= 1:
        return "Both margin bounds on the error exceed 100%, and so say nothing. Run an audit."
    return (
        "If the rows were drawn at random, and the columns' scales are taken as fixed, then with "
        f"95% confidence each, boosting's error is at most {math.ceil(100 * boosting)}% and the "
        f"SVM's at most {math.ceil(100 * svm)}%. Such bounds are loose; an audit gives a tight one."
    )
