"""The audit's promises: by exact enumeration, by an independent formula and by simulation."""

from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from actboost import Audit
from actboost.goals.proof import class_metrics as ratios
from actboost.goals.proof.uniform import (
    ODDS_RATIOS,
    WEIGHTS,
    CountBound,
    ShareSequence,
    blind_bets,
    informed_bets,
    risk_levels,
)


def pool(size, errors):
    """Return true labels for which a prediction of 1 is wrong `errors` times."""
    return (np.arange(size) >= errors).astype(int)


def look_after_every_label(audit, truth, limit, skipped=None):
    for used in range(limit):
        rows = audit.query(1)
        if audit.verdict != "open" or not len(rows):
            return used
        if skipped is not None and skipped[rows[0]]:
            audit.skip(rows)
        else:
            audit.teach(rows, truth[rows])
    return limit


def ever_met(audit, truth, limit, skipped=None):
    """Stop at the first look that says "met", looking after each of `limit` labels.

    The verdict on a batch is that of the best look within it, unless a look
    also said "missed". So this asks the low end alone, which is the stricter check.
    """
    rows = audit.query(limit)
    audit.teach(rows, truth[rows] if skipped is None else np.where(skipped, np.nan, truth)[rows])
    return audit._sequence().wrong.excludes(len(truth) - audit._enough + 1)


def share_wrongly_met(size, limit, skips, trials):
    """Audit a pool that has one mistake too many for its target of 90%."""
    truth = pool(size, size // 10 + 1)
    skipped = {
        "none": None,
        "random": np.random.default_rng(0).random(size) < 0.02,
        "the wrong rows": truth == 0,
    }[skips]
    audits = (Audit(np.ones(size, int), 0.9, random_state=seed) for seed in range(trials))
    return np.mean([ever_met(audit, truth, limit, skipped) for audit in audits])


@pytest.mark.parametrize("skips", ["none", "random", "the wrong rows"])
@pytest.mark.parametrize(("size", "limit"), [(60, 50), (300, 250), (20_000, 1500)])
def test_at_most_one_wrong_met_in_twenty(size, limit, skips):
    assert share_wrongly_met(size, limit, skips, trials=400) <= 0.05


def test_the_simulation_sees_all_that_a_look_after_every_label_does():
    truth, skipped, verdicts = pool(80, 9), np.arange(80) == 40, []
    for seed in range(60):
        stepwise, at_once = (Audit(np.ones(80, int), 0.9, 0.4, seed) for _ in range(2))
        used = look_after_every_label(stepwise, truth, 50, skipped)
        verdicts.append(stepwise.verdict)
        assert ever_met(at_once, truth, used, skipped) == (stepwise.verdict == "met")
        assert ever_met(at_once, truth, 10, skipped) or stepwise.verdict != "met"
    assert {"met", "missed", "open"} == set(verdicts)


@pytest.mark.parametrize("doubts", ["honest", "backwards", "certain"])
def test_no_probabilities_can_make_a_wrong_met_likely(doubts):
    truth, trials = pool(1000, 101), 300
    honest = np.clip(
        np.where(truth, 0.95, 0.7) + np.random.default_rng(0).normal(0, 0.1, 1000), 0, 1
    )
    sure = {"honest": honest, "backwards": 1 - honest, "certain": np.ones(1000)}[doubts]
    audits = (Audit(np.ones(1000, int), 0.9, 0.8, s, probabilities=sure) for s in range(trials))
    wrong = sum(ever_met(audit, truth, 900) for audit in audits)
    assert wrong <= stats.binom.ppf(0.9999, trials, 0.2)


def test_the_simulation_catches_an_audit_with_a_fixed_sample_interval(monkeypatch):
    # The exact binomial test is right only if one looks once.
    allowed = stats.binom.ppf(0.05, np.arange(1, 1501), 0.1) - 1

    def excludes(bound, count):
        return (bound._bad[:1500].cumsum() <= allowed).any()

    monkeypatch.setattr(CountBound, "excludes", excludes)
    assert share_wrongly_met(20_000, 1500, "none", trials=200) > 0.15


def test_the_simulation_catches_an_audit_that_trusts_skipped_rows(monkeypatch):
    def update(sequence, right, wrong):
        sequence.wrong.mark(np.arange(len(wrong)), ~wrong, len(wrong))

    monkeypatch.setattr(ShareSequence, "update", update)
    assert share_wrongly_met(300, 250, "none", trials=100) <= 0.1
    assert share_wrongly_met(300, 250, "the wrong rows", trials=20) == 1


@pytest.mark.parametrize("alpha", [0.5, 0.2])
@pytest.mark.parametrize("n_bad", [2, 5, 8])
def test_the_exact_chance_of_failure_is_below_alpha(n_bad, alpha):
    failures = []
    for places in combinations(range(12), n_bad):
        bound = CountBound(blind_bets(12), alpha)
        bound.mark(np.arange(12), ~np.isin(np.arange(12), places), 12)
        failures.append(bound.most() < n_bad)
    assert 0 < np.mean(failures) <= alpha


@pytest.mark.parametrize("against_wrong", [True, False])
def test_informed_bets_are_exactly_fair(against_wrong):
    levels, chances = risk_levels(np.array([0.0, 0.01, 0.1, 0.3, 0.6]))
    bad = np.array([True, False, False, True, False])
    wealth = []
    for order in map(list, permutations(range(5))):
        bets = informed_bets(levels[order], chances, against_wrong=against_wrong)
        bound = CountBound(bets, 1e-12)
        bound.mark(np.arange(5), ~bad[order], 4)
        wealth.append(np.exp(bound._follow(2).log_wealth))
    assert np.mean(wealth, axis=0) == pytest.approx(np.exp(bets.log_weights))


def test_the_low_end_matches_a_plain_calculation():
    size, right = 80, [1] * 22 + [0] + [1] * 9 + [0, 0, 1]

    def refuted(errors):
        wealth = list(WEIGHTS)
        for t, ok in enumerate(right):
            m = Fraction(max(errors - right[:t].count(0), 0), size - t)
            for j, psi in enumerate(ODDS_RATIOS):
                wealth[j] *= (1 if ok else psi) / (1 - m + psi * m)
            if sum(wealth) >= 20:
                return True
        return False

    audit = Audit([1] * size)
    audit.teach(audit.query(len(right)), right)
    first = next(errors for errors in range(size) if refuted(errors))
    assert audit.interval[0] == (size - first + 1) / size


def test_the_exact_chance_that_a_ratio_fails_is_below_alpha():
    draws, failures = np.arange(10), []
    for hits in combinations(draws, 4):
        for misses in combinations(np.setdiff1d(draws, hits), 4):
            marks = np.isin(draws, hits), np.isin(draws, misses)
            failures.append(ratios.exceeds(0.5, *marks, 10, 0.3))
    assert 0.05 < np.mean(failures) <= 0.3


def test_intervals_for_accuracy_and_each_class_cover_with_skips():
    rng, size, trials = np.random.default_rng(0), 600, 120
    truth = rng.choice(3, size, p=[0.7, 0.2, 0.1])
    predicted = np.where(rng.random(size) < 0.75, truth, rng.integers(3, size=size))
    answers = np.where((truth != predicted) & (rng.random(size) < 0.1), np.nan, truth)
    facts = [np.mean(truth == predicted)]
    facts += [np.mean(truth[predicted == c] == c) for c in range(3)]
    facts += [np.mean(predicted[truth == c] == c) for c in range(3)]
    found = []
    for seed in range(trials):
        audit = Audit(predicted, confidence=0.9, random_state=seed)
        audit.teach(rows := audit.query(300), answers[rows])
        tables = audit.precision, audit.recall
        found.append([audit.interval, *(table[c] for table in tables for c in range(3))])
    low, high = np.moveaxis(found, 2, 0)
    allowed = stats.binom.ppf(1 - 1e-5, trials, 0.1)
    assert (low > facts).sum(axis=0).max() <= allowed
    assert (high < facts).sum(axis=0).max() <= allowed
    assert (np.median(high - low, axis=0) < [0.11, 0.1, 0.26, 0.36, 0.14, 0.26, 0.4]).all()


def test_96_percent_is_usually_proved_above_90_within_120_labels():
    truth = pool(5000, 200)
    audits = (Audit(np.ones(5000, int), 0.9, random_state=seed) for seed in range(1000))
    assert sum(ever_met(audit, truth, 120) for audit in audits) > 500


def test_the_forecast_of_labels_needed_is_near_the_median():
    truth, ratio = pool(5000, 200), []
    for seed in range(100):
        audit = Audit(np.ones(5000, int), 0.9, random_state=seed)
        look_after_every_label(audit, truth, 40)
        forecast = audit.labels_needed
        rest = look_after_every_label(audit, truth, 2000)
        ratio += [rest / forecast] if forecast else []
    assert 0.7 < np.median(ratio) < 1.4


def test_informative_probabilities_save_labels():
    rng = np.random.default_rng(0)
    doubts = 0.5 * rng.beta(0.25, 1.3, 4000)
    truth = (rng.random(4000) >= doubts).astype(int)

    def labels(probabilities):
        audits = (
            Audit(np.ones(4000, int), truth.mean() - 0.07, 0.95, s, probabilities=probabilities)
            for s in range(60)
        )
        return np.mean([look_after_every_label(audit, truth, 2000) for audit in audits])

    assert labels(1 - doubts) < 0.95 * labels(None)
