"""New rows that differ from the pool are named, and rows like it seldom are."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

from actboost.features import drift

TYPES = {"size": "number", "debt": "number", "day": "date", "town": "category", "note": "text"}


def find_drift(old, new, types, errors=(None, None)):
    return drift.Profile(old, types, errors[0]).compare(new, errors[1])


def rows(n, rng):
    """Skewed numbers, zeros, gaps, and long tails of towns and words."""
    return pl.DataFrame(
        {
            "size": pl.Series(np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3, 1, n))),
            "debt": rng.lognormal(5, 1, n) * (rng.random(n) < 0.2),
            "day": [
                dt.datetime(2020, 1, 1) + dt.timedelta(int(d)) for d in rng.integers(0, 365, n)
            ],
            "town": [f"town {i}" for i in rng.zipf(1.8, n)],
            "note": [" ".join(f"w{i}" for i in rng.zipf(1.5, 8)) for _ in range(n)],
            "vector": np.abs(rng.normal(size=(n, 8))),
        }
    ).fill_nan(None)


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        (pl.col("size") * 1000, "size", "in another unit"),
        (pl.col("size") / 100, "size", "is lower"),
        (pl.col("debt") * 1000, "debt", "is higher"),
        (pl.col("day").dt.offset_by("1y"), "day", "is later (typically 2021-"),
        (pl.col("town").str.replace("town", "city"), "town", "new in 100% of them ('city "),
        (pl.lit("town 2").alias("town"), "town", "is 'town 2' in 100% of them"),
        (pl.col("note").str.replace_all("w", "v"), "note", "words that are new"),
        (pl.col("vector") * -1, "vector", "is unfamiliar"),
        (pl.lit(None, pl.Float64).alias("size"), "size", "blank in 100% of them"),
    ],
)
def test_the_changed_column_is_named(change, column, words):
    rng = np.random.default_rng(0)
    (finding,) = find_drift(rows(300, rng), rows(60, rng).with_columns(change), TYPES)
    assert finding.column == column
    assert words in finding.text


@pytest.mark.parametrize(
    ("old", "new", "n", "other_unit"),
    [
        ((60, 18), (15.5, 10), 40, True),  # air in Fahrenheit, then Celsius
        ((98.6, 1), (37, 0.55), 3, True),  # bodies, likewise
        ((98.6, 1), (37, 0.55), 1, True),
        ((75, 15), (165, 33), 20, True),  # kilograms, then pounds
        ((170, 10), (1.7, 0.1), 2, True),
        ((60, 18), (85, 8), 200, False),  # a hot summer
        ((60, 18), (35, 10), 200, False),  # a winter
        ((75, 15), (90, 18), 200, False),  # heavier people
        ((500, 290), (1050, 30), 100, False),  # a counter goes on
    ],
)
def test_another_unit_is_told_from_a_shift(old, new, n, other_unit):
    for rng in map(np.random.default_rng, range(5)):
        before, now = (pl.DataFrame({"x": rng.normal(*p, k)}) for p, k in ((old, 500), (new, n)))
        found = find_drift(before, now, {"x": "number"})
        assert any(finding.other_unit for finding in found) == other_unit


def test_one_row_in_another_unit_and_a_fall_in_confidence():
    rng = np.random.default_rng(0)
    pool = rows(300, rng)
    assert find_drift(pool, pool[:1].with_columns(size=1e6), TYPES)[0].column == "size"
    doubts = rng.uniform(0, 0.2, 300), rng.uniform(0.1, 0.5, 40)
    assert [finding.column for finding in find_drift(pool, pool[:40], TYPES, doubts)] == [None]


@pytest.mark.parametrize("files", [25, pytest.param(150, marks=pytest.mark.slow)])
def test_rows_like_the_old_ones_get_a_warning_in_at_most_1_file_of_20(files):
    rng = np.random.default_rng(0)
    warned = [
        bool(find_drift(rows(old, rng), rows(new, rng), TYPES, (rng.random(old), rng.random(new))))
        for old, new in [(20, 5), (50, 1), (200, 3), (60, 60)] * files
    ]
    assert np.mean(warned) <= 0.05


@pytest.mark.parametrize("counts", [(3, 5, 2, 60), (0, 4, 9, 10), (40, 100, 300, 2000)])
def test_the_p_value_is_fishers(counts):
    new, n_new, old, n_old = counts
    expected = fisher_exact([[new, n_new - new], [old, n_old - old]], alternative="greater").pvalue
    assert drift._p_value(drift._Check("gaps", *counts, "")) == pytest.approx(expected)
