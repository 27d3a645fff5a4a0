"""A confidence sequence for the number of bad rows, from rows drawn in a uniformly random order.

For each count, a gambler bets against the hypothesis "at least so many rows are bad". If it is
true, the gambler's wealth is a non-negative supermartingale, so by Ville's inequality the chance
that it ever reaches 1/α is at most α. The wealth rises with the count and falls whenever a row
turns from good to bad. The first fact lets a search find the bound. The second makes it safe to
count every unknown row as bad, however it came to be unknown.

A bet gives each row a number ``a > 1``, which is fixed before the first answer. Against the
hypothesis that a share ``m`` of the undrawn rows is bad, drawing a row multiplies the bet's wealth
by ``(a - bad) / (mean a - m)``, the mean being over the undrawn rows. Any such bet is fair, so the
choice of bets decides only how soon an audit ends, never whether it is right.
"""

from dataclasses import dataclass

import numpy as np

# In the forecast of draws needed, the first guess at the accuracy weighs as much as this many.
_PRIOR_DRAWS = 20
_LEAST_PRIOR = 0.005  # The first guess stays this far from 0 and 1.
_SCENARIOS = 9  # quantiles of the error rate's posterior; the forecast is their median
_BLOCK = 2048  # draws played at once, which bounds the memory
_CACHED_COUNTS = 4  # gamblers kept up to date: the target's, and the latest bounds'

# A bet with the same `a` for all rows grows fastest when the true odds of a bad row are
# (a - 1)/a times the odds under test. The weights follow a Beta(3, 3.4) density, which favours the
# gaps that a few hundred labels can prove. Their floor keeps a long audit's interval narrowing.
ODDS_RATIOS = np.array([0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.92, 0.96, 0.985])
WEIGHTS = np.maximum(ODDS_RATIOS**2 * (1 - ODDS_RATIOS) ** 2.4, 0.001)
WEIGHTS /= WEIGHTS.sum()

# Error probabilities are rounded to these log-odds. Going no lower than 0.25% limits what one
# confident mistake can cost.
_LOG_ODDS = np.linspace(-6.0, 2.0, 33)
# The share of the stake that ignores the model. Were its probabilities useless, the audit would
# lose at most ln(1/share) of log wealth.
_BLIND_SHARE = 0.2
# The rest takes their log-odds as they are, and shifted for a model that is too modest.
_SHIFTS = (0.0, -1.0)


@dataclass(frozen=True)
class Bets:
    """A weighted set of bets on rows that are grouped into levels of risk."""

    a: np.ndarray  # (levels, bets)
    log_weights: np.ndarray  # (bets,)
    levels: np.ndarray  # (rows,) each row's level, in the order of drawing
    counts: np.ndarray  # (levels,) rows at each level


def blind_bets(size: int) -> Bets:
    """Return bets that treat all of `size` rows alike."""
    a = 1 / (1 - ODDS_RATIOS)
    return Bets(a[None], np.log(WEIGHTS), np.zeros(size, np.uint8), np.array([size]))


def risk_levels(p_wrong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round each row's chance of being wrong; return the rows' levels and each level's chance."""
    chances = 1 / (1 + np.exp(-_LOG_ODDS))
    levels = np.searchsorted((chances[1:] + chances[:-1]) / 2, p_wrong)
    return levels.astype(np.uint8), chances


def informed_bets(levels: np.ndarray, chances: np.ndarray, *, against_wrong: bool) -> Bets:
    """Return bets that lose less on a bad row where the model expected one.

    Parameters
    ----------
    levels, chances
        From `risk_levels`.
    against_wrong
        Whether a bad row is a wrong prediction (for the lower bound) or a right one.
    """
    counts = np.bincount(levels, minlength=len(chances))
    tables = [np.tile(1 / (1 - ODDS_RATIOS), (len(chances), 1))]
    for shift in _SHIFTS:
        wrong = scale_odds(chances, np.exp(shift))
        tables.append(_best_bets(wrong if against_wrong else 1 - wrong, counts / len(levels)))
    shares = [_BLIND_SHARE] + [(1 - _BLIND_SHARE) / len(_SHIFTS)] * len(_SHIFTS)
    return Bets(np.hstack(tables), np.log(np.outer(shares, WEIGHTS).ravel()), levels, counts)


def scale_odds(chance: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    """Return the chance whose odds are `factor` times those of `chance`."""
    return chance * factor / (1 - chance + chance * factor)


def _best_bets(p: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return, for each odds ratio, the bet that grows fastest if level l is bad with chance p[l].

    Of all chances θ with a given mean, those nearest to p in Kullback–Leibler divergence satisfy
    θ - p = λθ(1 - θ) for one λ. The likelihood ratio of p to θ is then λ(1/λ + θ - bad).
    """
    goal = scale_odds(shares @ p, 1 / ODDS_RATIOS)
    p = p[:, None]
    low, high = np.full(len(goal), -10.0), np.full(len(goal), 10.0)
    for _ in range(14):  # bisection on ln λ, to 0.1%
        middle = (low + high) / 2
        lam = np.exp(middle)
        theta = (lam - 1 + np.sqrt((1 - lam) ** 2 + 4 * lam * p)) / (2 * lam)
        short = shares @ theta < goal
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    # Equal to 1/λ + θ, in a form that rounding cannot take below 1.
    return 1 + p / (lam * theta)


@dataclass
class _Gambler:
    """The state of the bets against one count."""

    bad_left: int  # bad rows that the hypothesis needs among the undrawn
    a_left: np.ndarray  # each bet's sum of `a` over the undrawn rows
    log_wealth: np.ndarray  # each bet's, its weight included
    played: int = 0
    won: bool = False


class CountBound:
    """An upper bound on the number of bad rows that fails, at any time, with chance at most α.

    Rows are numbered in the order of drawing, and each is bad until it is marked good.
    """

    def __init__(self, bets: Bets, alpha: float) -> None:
        self.bets = bets
        self.size = len(bets.levels)
        self.unrefuted = self.size  # rows not marked good: the bound that needs no statistics
        self._bad = np.ones(self.size, bool)
        self._goal = -np.log(alpha)
        self._drawn = 0
        self._gamblers: dict[int, _Gambler] = {}
        self._bound = self.size

    def mark(self, draws: np.ndarray, good: np.ndarray, drawn: int) -> None:
        """Record whether these distinct draws are known to be good, and how many are in play."""
        changed = draws[self._bad[draws] == good]
        if changed.min(initial=drawn) < self._drawn:
            self._gamblers.clear()
            self._bound = self.size
        self.unrefuted += int((~good).sum() - self._bad[draws].sum())
        self._bad[draws] = ~good
        self._drawn = drawn

    def excludes(self, count: int) -> bool:
        """Tell whether "at least `count` rows are bad" has been refuted. Cheap to ask again."""
        return count > self.unrefuted or self._follow(count).won

    def most(self) -> int:
        """Return the largest count that has not been refuted."""
        high = min(self._bound, self.unrefuted)
        if self._follow(high).won:
            del self._gamblers[high]
            # One more answer moves the bound only a little, so search outward from where it was.
            step = 1 if self._bound < self.size else self.size
            while (low := max(high - step, 0)) and self._play(self._start(low)).won:
                high, step = low, 4 * step
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if self._play(self._start(middle)).won else (middle, high)
            high = low
        self._bound = high
        return high

    def draws_to_exclude(self, count: int, chances: np.ndarray) -> float:
        """Project how many more draws would refute `count`; inf if none would.

        `chances` holds each level's chance of a bad row. Wealth is taken to grow at its expected
        rate, which changes as the pool runs out.
        """
        gambler = self._follow(count)
        if gambler.won:  # and so did the other end's; only the whole pool can settle it
            return np.inf
        left = self.size - self._drawn
        if left < 1:
            return np.inf
        a, shares = self.bets.a, self.bets.counts / self.size
        gain = (shares * chances) @ np.log(a - 1) + (shares * (1 - chances)) @ np.log(a)
        ends = np.unique(np.geomspace(1, left, 200).round())
        widths = np.diff(ends, prepend=0)
        before = ends - (widths + 1) / 2
        m = (gambler.bad_left - shares @ chances * before) / (left - before)
        rates = gain - np.log(shares @ a - np.clip(m, 0, 1)[:, None])
        log_wealth = gambler.log_wealth + np.cumsum(rates * widths[:, None], axis=0)
        done = (np.logaddexp.reduce(log_wealth, axis=1) >= self._goal) | (m > 1)
        return float(ends[done.argmax()]) if done.any() else np.inf

    def _start(self, count: int) -> _Gambler:
        return _Gambler(count, self.bets.counts @ self.bets.a, self.bets.log_weights)

    def _follow(self, count: int) -> _Gambler:
        """Bring the gambler for `count` up to date, and keep the few most recently asked for."""
        gambler = self._gamblers.pop(count, None) or self._start(count)
        self._gamblers[count] = gambler
        if len(self._gamblers) > _CACHED_COUNTS:
            del self._gamblers[next(iter(self._gamblers))]
        return self._play(gambler)

    def _play(self, gambler: _Gambler) -> _Gambler:
        while gambler.played < self._drawn and not gambler.won:
            start, stop = gambler.played, min(gambler.played + _BLOCK, self._drawn)
            bad = self._bad[start:stop]
            a = self.bets.a[self.bets.levels[start:stop]]
            undrawn = self.size - np.arange(start, stop)
            bad_left = gambler.bad_left - bad.cumsum()
            a_left = gambler.a_left - a.cumsum(axis=0)
            m = np.minimum(np.maximum((bad_left + bad) / undrawn, 0), 1)
            factors = (a - bad[:, None]) / ((a_left + a) / undrawn[:, None] - m[:, None])
            log_wealth = gambler.log_wealth + np.log(factors).cumsum(axis=0)
            gambler.won = reaches(log_wealth, self._goal)
            gambler.bad_left, gambler.a_left = int(bad_left[-1]), a_left[-1]
            gambler.log_wealth, gambler.played = log_wealth[-1], stop
        return gambler


def reaches(log_wealth: np.ndarray, goal: float) -> bool:
    """Tell whether the bets (columns) together hold exp(goal) at any time (row)."""
    return bool(log_wealth.max() >= goal or np.exp(log_wealth - goal).sum(axis=1).max() >= 1)


class ShareSequence:
    """A confidence sequence for the share of rows that are right. Each end fails with chance α.

    `p_wrong` is a model's probability that each row is wrong, in the order of drawing, or None.
    """

    def __init__(self, size: int, p_wrong: np.ndarray | None, alpha: float) -> None:
        self.size, self._n_marked = size, 0
        self._chances: np.ndarray | None = None
        bets = [blind_bets(size)] * 2
        if p_wrong is not None:
            levels, self._chances = risk_levels(p_wrong)
            bets = [informed_bets(levels, self._chances, against_wrong=w) for w in (True, False)]
        self.wrong, self.right = (CountBound(each, alpha) for each in bets)

    def update(self, right: np.ndarray, wrong: np.ndarray) -> None:
        """Record what is known of the first draws. One that is neither is unknown."""
        draws, self._n_marked = np.arange(max(len(right), self._n_marked)), len(right)
        taken_back = np.zeros(len(draws) - len(right), bool)
        self.wrong.mark(draws, np.append(right, taken_back), len(right))
        self.right.mark(draws, np.append(wrong, taken_back), len(right))

    def interval(self) -> tuple[float, float]:
        """Return the bounds on the share."""
        certain = self.size - self.wrong.unrefuted, self.right.unrefuted
        low, high = reconcile(self.size - self.wrong.most(), self.right.most(), *certain)
        return low / self.size, high / self.size

    def compare(self, count: int) -> int:
        """Return 1 if the interval is at or above `count` right rows, -1 if below, and else 0."""
        if self.size - self.wrong.unrefuted >= count:
            return 1
        if self.right.unrefuted < count:
            return -1
        return self.wrong.excludes(self.size - count + 1) - self.right.excludes(count)

    def draws_needed(self, count: int, answered: int, correct: int, skipped: int) -> int:
        """Forecast the median number of further draws until `compare(count)` is not 0."""
        chances = self._chances
        if chances is None:
            chances = np.array([(1 - count / self.size) / 2])
        shares = self.wrong.bets.counts / self.size
        guess = min(max(float(shares @ chances), _LEAST_PRIOR), 1 - _LEAST_PRIOR)
        posterior = np.random.default_rng(0).beta(
            _PRIOR_DRAWS * guess + answered - correct, _PRIOR_DRAWS * (1 - guess) + correct, 2000
        )
        skips, needed = skipped / (answered + skipped + 1), []
        for error in np.quantile(posterior, (np.arange(_SCENARIOS) + 0.5) / _SCENARIOS):
            wrong = _with_mean(chances, shares, error) * (1 - skips)
            met = self.wrong.draws_to_exclude(self.size - count + 1, wrong + skips)
            missed = self.right.draws_to_exclude(count, 1 - wrong)
            needed.append(min(met, missed, self.size - answered - skipped))
        return int(np.median(needed))


def _with_mean(chances: np.ndarray, shares: np.ndarray, mean: float) -> np.ndarray:
    """Scale the odds of all the chances alike, so that their weighted mean is `mean`."""
    chances = np.clip(chances, 1e-6, 1 - 1e-6)
    factors = np.geomspace(1e-6, 1e6, 200)
    means = shares @ scale_odds(chances[:, None], factors)
    return scale_odds(chances, float(np.interp(mean, means, factors)))


def reconcile(low: float, high: float, least: float, most: float) -> tuple[float, float]:
    """Bring two bounds within what is certain, and into order.

    Bounds cross only when one of them has failed. Swapping them loosens both, so it is safe.
    """
    low, high = sorted(min(max(end, least), most) for end in (low, high))
    return low, high
