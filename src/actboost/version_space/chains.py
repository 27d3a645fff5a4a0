"""The samplers' inner loops. They call each other, so they share a file for numba's cache.

Uniform weights on the simplex are q = e/Σe for independent unit exponentials e. The constraints
Ae ≥ 0 do not depend on the scale, so the Gibbs and swap chains work on e, and keep s = Ae.
`columns` is the transpose of A, and `inverse` its elementwise reciprocal.
"""

import numpy as np

from actboost.compiling import compiled, inlined

_PLUS_INFINITY = np.float64(np.inf).view(np.uint64)
_MINUS_INFINITY = np.float64(-np.inf).view(np.int64)


@inlined
def _room(slack: np.ndarray, inverse: np.ndarray, j: int) -> tuple[float, float]:
    """How far coordinate j can fall and rise before a slack turns negative.

    These are the ratios s_i/A_ij nearest to zero on either side. Read as an unsigned integer the
    least positive float is the least of all; read as a signed one, the negative float nearest to
    zero is. Integer minima compile to vector code, where float minima would need fastmath.
    """
    fall, rise = _PLUS_INFINITY, _MINUS_INFINITY
    for i in range(len(slack)):
        ratio = np.float64(slack[i] * inverse[j, i])
        fall = min(fall, ratio.view(np.uint64))
        rise = min(rise, ratio.view(np.int64))
    return np.uint64(fall).view(np.float64), -np.int64(rise).view(np.float64)


@inlined
def _shift(slack: np.ndarray, columns: np.ndarray, j: int, change: float) -> None:
    for i in range(len(slack)):
        # Rounding must not leave a slack at or below zero.
        slack[i] = max(slack[i] + change * columns[j, i], 1e-300)


@inlined
def _wrap(x: float, width: float) -> float:
    """x modulo `width`. Having no memory, an exponential wraps into a truncated exponential."""
    if x < width:
        return x
    if width < 1e-200:
        return 0.0
    return min(max(x - width * np.floor(x / width), 0.0), width)


@inlined
def _cut_laplace(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw from the density exp(−|w|) on [low, high]."""
    if low >= 0:
        return low + _wrap(rng.standard_exponential(), high - low)
    if high <= 0:
        return high - _wrap(rng.standard_exponential(), high - low)
    while True:  # accepts at least half the time
        w = np.copysign(_wrap(rng.standard_exponential(), max(high, -low)), rng.random() - 0.5)
        if low <= w <= high:
            return w


@compiled
def gibbs(
    rng: np.random.Generator,
    columns: np.ndarray,
    inverse: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    w: np.ndarray,
    slack: np.ndarray,
    burn_in: int,
    thin: int,
    out: np.ndarray,
) -> None:
    """Fill `out` with draws, `thin` steps apart.

    A step is one Gibbs sweep and two over-relaxed ones, which reflect each coordinate within a
    slice of its conditional distribution. Reflections cost less and wander less.

    Coordinate w[j] is weight first[j]. For j < len(second), column second[j] is its negative and
    the two move as one: only their difference meets the constraints, it has a Laplace distribution,
    and the smaller of the two is an independent exponential of rate 2.
    """
    n_pairs = len(second)
    for draw in range(len(out)):
        for sweep in range(3 * (thin + (burn_in if draw == 0 else 0))):
            reflect = sweep % 3 > 0
            for j in range(len(w)):
                fall, rise = _room(slack, inverse, j)
                low = w[j] - fall if j < n_pairs else max(w[j] - fall, 0.0)
                if reflect:
                    reach = abs(w[j]) + rng.standard_exponential()
                    new = max(low, -reach) + (min(w[j] + rise, reach) - w[j])
                else:
                    new = _cut_laplace(rng, low, w[j] + rise)
                _shift(slack, columns, j, new - w[j])
                w[j] = new
        e = out[draw]
        for j in range(n_pairs):
            smaller = rng.standard_exponential() / 2
            e[first[j]] = smaller + max(w[j], 0.0)
            e[second[j]] = smaller + max(-w[j], 0.0)
        for j in range(n_pairs, len(w)):
            e[first[j]] = w[j]
        scale = 1 / e.sum()
        for j in range(len(e)):
            e[j] *= scale


@compiled
def chord(slack: np.ndarray, rate: np.ndarray) -> tuple[float, float]:
    """The interval of t on which slack + t·rate ≥ 0."""
    # A slack that rounding has left just below zero still counts as inside.
    fall, rise = _room(np.abs(slack), (1 / rate).reshape(1, -1), 0)
    return -fall, rise


@compiled
def hit_and_run(
    rng: np.random.Generator,
    A: np.ndarray,
    start: np.ndarray,
    burn_in: int,
    thin: int,
    out: np.ndarray,
) -> None:
    """Fill `out` with draws of Algorithm 2, `thin` steps apart."""
    q = start.copy()
    for draw in range(len(out)):
        slack = A @ q
        for _ in range(thin + (burn_in if draw == 0 else 0)):
            # The chord is the same whatever the direction's length, so it is not normalised.
            u = rng.standard_normal(len(q))
            u -= u.mean()
            rate = A @ u
            low, high = chord(q, u)
            label_low, label_high = chord(slack, rate)
            low, high = max(low, label_low), min(high, label_high)
            t = low + (high - low) * rng.random()
            q += t * u
            slack += t * rate
        total = q.sum()
        for j in range(len(q)):
            q[j] = out[draw, j] = q[j] / total


@compiled
def _refill(
    rng: np.random.Generator,
    columns: np.ndarray,
    inverse: np.ndarray,
    rest: np.ndarray,
    taken: np.ndarray,
) -> tuple[int, float]:
    """Draw a column that is not taken, and its weight, such that rest + weight·column ≥ 0.

    Each column's chance is the exponential's mass on its interval. Returns −1 if there is none.
    """
    short, spare, n_short = np.empty(len(rest), np.intp), np.empty(len(rest)), 0
    for i in range(len(rest)):
        short[n_short], spare[i] = i, np.inf if rest[i] < 0 else rest[i]
        n_short += rest[i] < 0
    chosen, chosen_low, chosen_width, total = -1, 0.0, 0.0, 0.0
    for j in range(len(columns)):
        if taken[j]:
            continue
        low = 0.0
        for i in short[:n_short]:
            if columns[j, i] <= 0:
                low = np.inf
                break
            low = max(low, -rest[i] * inverse[j, i])
        if low == np.inf:
            continue
        high = _room(spare, inverse, j)[1]
        if high > low:
            mass = -np.exp(-low) * np.expm1(low - high)
            total += mass
            if rng.random() * total < mass:
                chosen, chosen_low, chosen_width = j, low, high - low
    return chosen, chosen_low + _wrap(rng.standard_exponential(), chosen_width)


@compiled
def _slacks(columns: np.ndarray, support: np.ndarray, e: np.ndarray) -> np.ndarray:
    slack = np.zeros(columns.shape[1])
    for k in range(len(e)):
        for i in range(len(slack)):
            slack[i] += e[k] * columns[support[k], i]
    return slack


@compiled
def swap_sweep(
    rng: np.random.Generator,
    columns: np.ndarray,
    inverse: np.ndarray,
    support: np.ndarray,
    e: np.ndarray,
) -> None:
    """Redraw each member of the support and its weight in turn, given the others."""
    taken = np.zeros(len(columns), dtype=np.bool_)
    # The sum of the weights is a gamma variable, independent of everything else.
    old, new = 0.0, 0.0
    for k in range(len(e)):
        taken[support[k]] = True
        old += e[k]
        new += rng.standard_exponential()
    for k in range(len(e)):
        e[k] *= new / old
    for k in range(len(e)):
        before, e[k], taken[support[k]] = e[k], 0.0, False
        j, weight = _refill(rng, columns, inverse, _slacks(columns, support, e), taken)
        support[k], e[k] = (j, weight) if j >= 0 else (support[k], before)
        taken[support[k]] = True


@compiled
def swap(
    rng: np.random.Generator,
    columns: np.ndarray,
    inverse: np.ndarray,
    support: np.ndarray,
    e: np.ndarray,
    burn_in: int,
    thin: int,
    out: np.ndarray,
) -> None:
    """Fill `out`, which is zero, with draws from the sparse version space, `thin` sweeps apart."""
    N, p = len(columns), len(support)
    order, fresh = np.arange(N), np.empty(p)
    for draw in range(len(out)):
        for _ in range(thin + (burn_in if draw == 0 else 0)):
            swap_sweep(rng, columns, inverse, support, e)
            # Swaps alone cannot cross between islands of faces. A draw from the prior can, and
            # Metropolis accepts it exactly when it is consistent.
            for k in range(p):
                other = k + int(rng.random() * (N - k))
                order[k], order[other] = order[other], order[k]
                fresh[k] = rng.standard_exponential()
            if _slacks(columns, order, fresh).min() > 0:
                for k in range(p):
                    support[k], e[k] = order[k], fresh[k]
        total = e.sum()
        for k in range(p):
            out[draw, support[k]] = e[k] / total
