"""The numbers behind the page's histograms and its map."""

import numpy as np
import polars as pl
import pytest

from actboost.web.cards import Spread
from actboost.web.charts import lay_out


def test_a_place_counts_the_rows_on_each_side():
    spread = Spread(np.array([1.0, 2, 2, 3]))
    assert spread.bins == [0.5, 1, 0.5]
    assert spread.places(pl.Series([2.0, None, 50.0])) == [
        {"at": 0.5, "below": 0.25, "above": 0.25},
        None,
        {"at": 1, "below": 1, "above": 0},
    ]


def test_evenly_spread_whole_numbers_give_even_bars():
    assert set(Spread(np.arange(40.0)).bins) == {1}


def test_an_outlier_does_not_flatten_the_histogram():
    assert min(Spread(np.append(np.linspace(0, 1, 999), 1e9)).bins) > 0.7


@pytest.mark.filterwarnings("error")
def test_extreme_numbers_have_places():
    values = [-1.7e308, 0.5, 1.7e308]
    places = Spread(np.array(values)).places(pl.Series(values))
    assert [place["at"] for place in places] == [0, 0.5, 1]


def test_the_map_separates_classes_that_principal_components_would_mix():
    rng = np.random.default_rng(0)
    y = np.arange(500) % 2
    X = np.column_stack([3 * rng.normal(size=(500, 4)), 2 * y + 0.2 * rng.normal(size=500)])
    across = lay_out(X, np.eye(2)[y])[:, 0] > 0.5
    assert max(np.mean(across == y), np.mean(across != y)) > 0.95


def test_rows_on_one_spot_are_drawn_apart_but_stay_together():
    xy = lay_out(np.repeat([[0.0], [1.0]], 50, axis=0), np.zeros((100, 2)))
    assert len(np.unique(xy, axis=0)) == 100
    assert max(np.ptp(xy[:50], axis=0)) < 0.2 < abs(xy[0, 0] - xy[-1, 0])


@pytest.mark.parametrize("X", [np.ones((1, 1)), np.ones((5, 3)), np.arange(4.0)[:, None]])
def test_the_map_of_a_degenerate_pool_stays_in_the_square(X):
    xy = lay_out(X, np.zeros((len(X), 2)))
    assert xy.shape == (len(X), 2)
    assert ((xy >= 0) & (xy <= 1)).all()
