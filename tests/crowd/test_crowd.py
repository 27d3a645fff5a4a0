"""The weights and alpha, against known answers and independent implementations."""

import krippendorff
import numpy as np
import pytest

from actboost.crowd import dawid_skene
from actboost.crowd.agreement import alpha
from actboost.crowd.dawid_skene import Ballots


def crowd(accuracy, n=300, k=3, seed=0):
    """The truth, and each person's answer to each row."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    wrong = (y + rng.integers(1, k, (len(accuracy), n))) % k
    return y, np.where(rng.random(wrong.shape) < np.array(accuracy)[:, None], y, wrong)


def ballots(said, k, asked=None, **more):
    people, rows = np.nonzero(np.ones_like(said) if asked is None else asked)
    return Ballots(rows, people, said[people, rows], (said.shape[1], len(said), k), **more)


def resolved(found):
    return dawid_skene.posterior(found, dawid_skene.fit(found)).argmax(axis=1)


@pytest.mark.parametrize("k", [3, 50])
def test_the_weights_find_each_accuracy_and_beat_the_majority(k):
    accuracy = [0.95, 0.8, 0.45, 0.4]
    y, said = crowd(accuracy, n=600, k=k)
    found = ballots(said, k)
    assert dawid_skene.fit(found).accuracy == pytest.approx(accuracy, abs=0.06)
    assert (resolved(found) == y).mean() > (found.counts().argmax(axis=1) == y).mean() + 0.02


def test_five_answers_give_no_extreme_weight():
    _, said = crowd([0.9, 0.9, 1.0, 0.0])
    asked = np.ones_like(said)
    asked[2:, 5:] = 0
    perfect, hopeless = dawid_skene.fit(ballots(said, 3, asked)).accuracy[2:]
    assert 0.35 < hopeless < perfect < 0.92


def test_a_model_earns_its_vote():
    y, said = crowd([0.95, 0.6], n=400)
    asked = np.arange(400) % 2 == np.arange(2)[:, None]
    good = 0.1 + 0.7 * np.eye(3)[y]
    weights = dawid_skene.fit(ballots(said, 3, asked, model=good))
    assert weights.power >= 1
    assert weights.accuracy == pytest.approx([0.95, 0.6], abs=0.1)
    useless = np.random.default_rng(1).permutation(good)
    assert dawid_skene.fit(ballots(said, 3, asked, model=useless)).power == 0


@pytest.mark.slow
def test_the_labels_are_those_of_crowd_kit():
    peer = pytest.importorskip("crowdkit.aggregation.classification.dawid_skene")
    import pandas as pd

    _, said = crowd([0.9, 0.8, 0.7, 0.6, 0.5], n=2000)
    said[4, said[4] == 1] = 2  # one person never gives the second class
    found = ballots(said, 3)
    frame = pd.DataFrame({"task": found.rows, "worker": found.people, "label": found.labels})
    # With its own tolerance it stops after four iterations, short of the optimum.
    theirs = peer.DawidSkene(n_iter=100, tol=-np.inf).fit_predict(frame).sort_index().to_numpy()
    assert (resolved(found) == theirs).mean() > 0.99


@pytest.mark.parametrize("level", ["nominal", "interval"])
@pytest.mark.parametrize("seed", range(3))
def test_alpha_is_that_of_the_krippendorff_package(level, seed):
    _, said = crowd([0.9, 0.8, 0.6, 0.7], n=80, k=5, seed=seed)
    gappy = np.where(np.random.default_rng(seed).random(said.shape) < 0.4, np.nan, said)
    found = alpha([column[~np.isnan(column)].tolist() for column in gappy.T], level)
    assert found.alpha == pytest.approx(krippendorff.alpha(gappy, level_of_measurement=level))
    assert found.interval[0] < found.alpha < found.interval[1]


def test_sets_of_one_tag_are_classes_and_agreement_needs_two_answers():
    units = crowd([0.9, 0.7], n=30)[1].T.tolist()
    sets = [[frozenset([tag]) for tag in unit] for unit in units]
    assert alpha(sets, "sets").alpha == pytest.approx(alpha(units).alpha)
    assert alpha([["a"], ["b"]]) == (None, None, 0)


def test_the_interval_covers_the_true_alpha():
    agreeing = 0.8**2 + 0.2**2 / 2
    true = 1 - (1 - agreeing) / (2 / 3)
    spans = [alpha(crowd([0.8, 0.8], n=60, seed=s)[1].T.tolist()).interval for s in range(40)]
    assert sum(low < true < high for low, high in spans) >= 34
    assert np.mean([high - low for low, high in spans]) < 0.45


def test_a_second_opinion_is_worth_most_on_a_toss_up():
    beliefs = np.array([[0.5, 0.5], [0.7, 0.3], [0.95, 0.05]])
    assert dawid_skene.gains(beliefs, None, None, 0.9) == pytest.approx([0.4, 0.2, 0.0])


def test_second_opinions_on_a_rare_class_do_not_make_everyone_look_wrong():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 400, p=[0.55, 0.38, 0.07])
    said = np.where(rng.random((2, 400)) < 0.9, y, (y + rng.integers(1, 3, (2, 400))) % 3)
    rows, people = np.arange(400), np.arange(400) % 2
    again = np.flatnonzero((said[people, rows] == 2) | (rows < 20))
    rows, people = np.append(rows, again), np.append(people, 1 - people[again])
    weights = dawid_skene.fit(Ballots(rows, people, said[people, rows], (400, 2, 3)))
    assert weights.accuracy.min() > 0.72
    assert weights.shares == pytest.approx([0.55, 0.38, 0.07], abs=0.08)
