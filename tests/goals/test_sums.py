"""The bound on sums, against a plain reference that keeps every row's stake."""

import numpy as np
import pytest
from scipy import optimize, stats

from actboost.goals.proof.sums import Known, Sums, plan


def nothing(n_columns):
    return Known(np.zeros(0, int), np.zeros((0, n_columns)))


def exposure(sums):
    each = np.where(sums.lagging, 0, sums.now)
    each[sums.left] = sums.left_at
    return each


def centre(p, rate, side):
    """Solve for the centre by its definition: the one that loses the least stake on average."""

    def loss(c):
        values = side * (np.array([1, 0]) - c)
        return -np.array([p, 1 - p]) @ (values + rate * np.log1p(-values / rate))

    return optimize.minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-9}).x


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("added", [0, 60])
def test_a_bound_is_where_the_stakes_reach_the_limit(seed, side, added):
    rng, n = np.random.default_rng(seed), 200
    y, sums = (rng.random(n) < 0.5) * 1.0, Sums(np.ones((n - added, 1), bool))
    moments, earlier = [], 0.0  # each moment's exposure, total stake and number of rows
    for size, n_rows in ((10, n - added), (1, n), (40, n)):
        state, sums = sums.state(), Sums(np.ones((n_rows, 1), bool))
        sums.restore(state)
        sums.withdraw(rng.random(n_rows) < 0.05)
        p, rates = rng.uniform(0.1, 0.9, n_rows), rng.uniform(2, 9, n_rows)
        before, exposed = exposure(sums), sums.exposed
        drawn = sums.draw(rng, size, p[exposed, None], rates[exposed], nothing(1))
        assert len(drawn) == size or (added and size == 1)
        centres = np.array([centre(*each, side) for each in zip(p, rates, strict=True)])
        errors, after = side * (y[:n_rows] - centres), exposure(sums)
        jumps = np.log1p(-errors[drawn] / rates[drawn])
        for moment in after[drawn][after[drawn] > before.max()]:
            grown = earlier + errors @ (np.minimum(after, moment) - before)
            for counted in (after[drawn] < moment, after[drawn] <= moment):
                moments.append((moment, grown + jumps[counted].sum(), n_rows))
        earlier += errors @ (after - before) + jumps.sum()

    answered = np.flatnonzero(~sums.exposed)
    worst = np.where(sums.exposed, side > 0, y)
    # One more row that is 1, among those still exposed, adds the exposure to the stake.
    bounds = [
        y[:n_rows].sum() + side * (np.log(10) - stake) / moment + worst[n_rows:].sum()
        for moment, stake, n_rows in moments
    ]
    least = y[answered].sum()
    expected = np.clip(side * min(side * np.array(bounds)), least, least + n - len(answered))
    found = sums.bounds(Known(answered, y[answered, None]), [0.1])[int(side > 0)].item()
    assert found == pytest.approx(expected, abs=1e-3)
    assert least < found < least + n - len(answered)


def drawn_sums(seed, n=400, n_classes=3):
    rng = np.random.default_rng(seed)
    y, p = np.eye(n_classes)[rng.integers(n_classes, size=n)], rng.dirichlet([0.3] * n_classes, n)
    sums = Sums(np.ones((n, 1), bool))
    rows = sums.draw(rng, n // 3, p, rng.uniform(1.02, 8, n), nothing(n_classes))
    return sums, rows, y, p


@pytest.mark.parametrize("seed", range(10))
def test_an_unanswered_row_counts_at_its_worst(seed):
    sums, rows, y, _ = drawn_sums(seed)
    low, high = sums.intervals(Known(rows[5:], y[rows[5:]]), 0.9)
    for answer in np.eye(3):
        y[rows[:5]] = answer
        inner = sums.intervals(Known(rows, y[rows]), 0.9)
        assert (low <= inner[0] + 1e-9).all()
        assert (inner[1] <= high + 1e-9).all()


def test_with_no_draws_or_every_answer_the_bounds_are_plain_counts():
    sums, _, y, _ = drawn_sums(0)
    exact = sums.intervals(Known(np.arange(400), y), 0.95)
    np.testing.assert_array_equal(exact, [y.sum(axis=0)] * 2)
    rough = Sums(np.ones((400, 1), bool)).intervals(Known(np.arange(100), y[:100]), 0.95)
    np.testing.assert_array_equal(rough, [y[:100].sum(axis=0), y[:100].sum(axis=0) + 300])


def test_estimates_are_right_on_average_under_a_wrong_model_and_add_up():
    errors = []
    for seed in range(300):
        sums, rows, y, _ = drawn_sums(seed)
        errors.append(sums.estimates(Known(rows, y[rows])) - y.sum(axis=0))
    errors = np.array(errors)
    assert (np.abs(errors.mean(axis=0)) < 4 * errors.std(axis=0) / np.sqrt(300)).all()
    np.testing.assert_allclose(errors.sum(axis=1), 0, atol=0.01)


def test_added_rows_count_at_their_worst_until_they_catch_up():
    old, rows, y, p = drawn_sums(0)
    before = old.intervals(Known(rows, y[rows]), 0.95)
    sums, y, p = Sums(np.ones((500, 1), bool)), np.vstack([y, y[:100]]), np.vstack([p, p[:100]])
    sums.restore(old.state())
    added = sums.bounds(Known(rows, y[rows]), [0.05]) - old.bounds(Known(rows, y[rows]), [0.05])
    np.testing.assert_allclose(added[:, 0], [[0] * 3, [100] * 3])
    rng, rates = np.random.default_rng(1), np.full(sums.exposed.sum(), 4.0)
    more = sums.draw(rng, 1, p[sums.exposed], rates, nothing(3))
    assert 10 < len(more) < 60 and more[:-1].min() >= 400 and not sums.lagging.any()
    after = sums.intervals(Known(sums.drawn, y[sums.drawn]), 0.95)
    assert (np.ptp(after, axis=0) < np.ptp(before, axis=0) + 50).all()


def ever_misses(seed, confidence):
    """Pick rows, draw, add rows unlike the rest and draw again, with a model that is sure."""
    rng = np.random.default_rng(seed)
    y = np.r_[rng.random(300) < 0.3, rng.random(150) < 0.8][:, None] * 1.0
    p = np.where(rng.random((450, 1)) < 0.15, 1 - y, y).clip(0.05, 0.95)
    state, missed = Sums(np.ones((300, 1), bool)).state(), False
    for n in (300, 300, 380, 450, 450):
        (sums := Sums(np.ones((n, 1), bool))).restore(state)
        sums.withdraw((y[:n, 0] == 1) & (rng.random(n) < 0.05))  # A person picks one class.
        known, exposed = Known(sums.left, y[sums.left]), sums.exposed
        sums.draw(rng, 30, p[:n][exposed], rng.uniform(1.02, 4, exposed.sum()), known)
        (low,), (high,) = sums.intervals(Known(sums.left, y[sums.left]), confidence)
        state, missed = sums.state(), missed or not low <= y[:n].sum() <= high
    return missed


def test_intervals_hold_through_picks_and_added_rows_but_do_miss_sometimes():
    misses = sum(ever_misses(seed, 0.7) for seed in range(400))
    assert 0.05 * 400 < misses <= stats.binom.ppf(0.999, 400, 0.3)


def test_a_plan_draws_uncertain_rows_more_and_costs_less_with_a_good_model():
    def planned(variances):
        return plan(np.array(variances)[:, None], 10_000, np.array([200.0]), np.array([3.7]))

    blind, good = planned([0.25] * 100), planned([0.25] * 10 + [0.001] * 90)
    sure, unsure = good.rates(np.array([[0.001], [0.25]]))
    assert 1 < sure < unsure / 2
    # Betting on uniform draws takes about 2 ln(2/δ)σ²/m² = 4,600 rows of an endless table.
    assert 1500 < blind.cost < 1 / (1 / 4600 + 1 / 10_000)
    assert good.cost < blind.cost / 3
