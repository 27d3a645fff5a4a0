"""Uniform draws from the version space, and from its votes of only p classifiers."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike

from actboost.errors import ActboostError, ActboostWarning
from actboost.version_space import chains
from actboost.version_space.checks import check_counts, same_columns
from actboost.version_space.polytope import (
    TOLERANCE,
    analytic_centre,
    constraints,
    maximin,
    phase_one,
)

N_CHAINS = 4
RandomState = int | np.random.Generator | None
_LIMIT = 1.1  # of split R-hat, above which the chains have not mixed
# With halves this long, independent draws pass the limit less than once in a million tries.
_SHORTEST_HALF = 25
_PATIENCE = 100  # sweeps in which a sparse support fails to shrink, before p is doubled
_SPARSE_BURN_IN = 50


def sample_version_space(
    M: ArrayLike,
    n_draws: int,
    method: str = "gibbs",
    random_state: RandomState = 0,
    *,
    margin: float = 0.0,
    cap: float | None = None,
    constants: ArrayLike | None = None,
    start: ArrayLike | None = None,
    n_chains: int = N_CHAINS,
    burn_in: int | None = None,
    thin: int | None = None,
) -> np.ndarray:
    """Draw weight vectors uniformly from {q in the simplex : Mq ≥ margin}.

    Parameters
    ----------
    M
        Shape (labels, N). Row i is y_i·h(x_i), the N classifiers' votes times the label ±1.
    n_draws
        How many draws to return, over all chains.
    method
        "gibbs", or "hit-and-run", which is the paper's Algorithm 2 and mixes slowly for large N.
    random_state
        A seed or generator. The result does not depend on the number of cores.
    margin
        The least margin of every label.
    cap, constants
        Hold the total weight of the columns `constants` (positions or a mask) to at most `cap`.
    start
        Earlier draws, as from before the newest label. Chains start at those that are still
        inside, with no linear program and a shorter burn-in. If none is, they start afresh.
    n_chains
        Independent chains, run in parallel threads.
    burn_in, thin
        Steps before the first draw, and between draws. A Gibbs step sweeps over the weights three
        times; a hit-and-run step follows one direction.

    Returns
    -------
    numpy.ndarray
        Shape (n_draws, N). The chains come one after another, the earlier ones longer by one if
        they cannot be equal.

    Raises
    ------
    ActboostError
        If the labels leave no interior.

    Warns
    -----
    ActboostWarning
        If the chains disagree (split R-hat above 1.1). The check needs 50 draws a chain.

    Examples
    --------
    >>> q = sample_version_space([[1, -1, -1]], 4000)
    >>> q.mean(axis=0).round(1)
    array([0.7, 0.2, 0.2])
    """
    check_method(method)
    check_counts(1, n_draws=n_draws, n_chains=n_chains)
    check_counts(1, optional=True, thin=thin)
    check_counts(0, optional=True, burn_in=burn_in)
    A = constraints(M, margin, cap, constants)
    A /= np.abs(A).max(axis=1, keepdims=True)
    inside = (
        A[:0] if start is None else survivors(A, same_columns(np.atleast_2d(start), A, "start"))
    )
    first = inside if len(inside) else phase_one(A).point
    rng = np.random.default_rng(random_state)
    draws = draw(A, first, n_draws, rng, method, n_chains, burn_in, thin)
    warn_if_unmixed(np.array_split(draws, n_chains), A)
    return draws


def check_method(method: str) -> None:
    if method not in ("gibbs", "hit-and-run"):
        raise ActboostError(f"Unknown method {method!r}; use 'gibbs' or 'hit-and-run'.")


def survivors(A: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The draws that lie strictly inside the polytope."""
    return draws[(draws > 0).all(axis=1) & (draws @ A.T > 0).all(axis=1)]


def draw(
    A: np.ndarray,
    start: np.ndarray,
    n_draws: int,
    rng: np.random.Generator,
    method: str = "gibbs",
    n_chains: int = N_CHAINS,
    burn_in: int | None = None,
    thin: int | None = None,
) -> np.ndarray:
    """Run chains from `start`: one interior point (cold), or a matrix of earlier draws (warm)."""
    m, N = A.shape
    if m == 0 or N == 1:
        return rng.dirichlet(np.ones(N), n_draws)
    cold = start.ndim == 1
    if cold and method == "hit-and-run":
        start = analytic_centre(A, start)
    start = np.atleast_2d(start)
    starts = start[np.linspace(0, len(start) - 1, n_chains).astype(int)]
    starts = starts / starts.sum(axis=1, keepdims=True)

    if method == "gibbs":
        # A few draws are spread further apart, so that they too cover the space.
        steps = thin or max(1, 20 * n_chains // n_draws)
        warm_up = (60 if cold else 3) if burn_in is None else burn_in
        first, second = pair_up(A, rng)
        columns, inverse = transposed(A[:, first])
        w = np.ascontiguousarray(N * starts[:, first])
        w[:, : len(second)] -= N * starts[:, second]
        slack = np.maximum(w @ columns, 1e-300)

        def chain(k: int, stream: np.random.Generator, out: np.ndarray) -> None:
            chains.gibbs(
                stream, columns, inverse, first, second, w[k], slack[k], warm_up, steps, out
            )
    else:
        steps = thin or min(N * N, 200)
        warm_up = (20 if cold else 1) * steps if burn_in is None else burn_in

        def chain(k: int, stream: np.random.Generator, out: np.ndarray) -> None:
            chains.hit_and_run(stream, np.ascontiguousarray(A), starts[k], warm_up, steps, out)

    return run_chains(chain, (n_draws, N), n_chains, rng)


def sample_sparse_version_space(
    M: ArrayLike, n_draws: int, p: int, random_state: RandomState = 0, *, thin: int = 5
) -> np.ndarray:
    """Draw uniformly from the weight vectors with `p` non-zero weights and Mq ≥ 0.

    Every face of the simplex with p corners counts by the volume that the labels leave of it.
    The chain takes one classifier out of the support and redraws it and its weight from their
    exact conditional distribution over all N; it also tries jumps to a fresh face. On a large
    problem jumps seldom land, so the draws cover the faces that swaps can reach from the start.

    If the search finds no surviving face, p doubles until it does. The search prunes the vote of
    greatest margin. It can miss a face, as finding the sparsest consistent vote is NP-hard.

    Parameters
    ----------
    M, n_draws, random_state
        As for `sample_version_space`.
    p
        The size of the support. `numpy.count_nonzero(draws[0])` is the size that was used.
    thin
        Sweeps over the support between draws.

    Raises
    ------
    ActboostError
        If the labels leave no interior even with all N classifiers.
    """
    check_counts(1, n_draws=n_draws, p=p, thin=thin)
    A = constraints(M)
    if len(A):
        phase_one(A)
    return draw_sparse(A, n_draws, p, np.random.default_rng(random_state), thin)


def draw_sparse(
    A: np.ndarray, n_draws: int, p: int, rng: np.random.Generator, thin: int = 5
) -> np.ndarray:
    """Run the swap chains on a polytope that is known to have an interior."""
    N = A.shape[1]
    if len(A) == 0:
        A = np.ones((1, N))
    columns, inverse = transposed(A)
    vertex = maximin(A).weights
    support = np.flatnonzero(vertex)
    e, idle = vertex[support], 0
    # Swap, and drop any column that the others no longer need, until that stops happening.
    while len(support) > p and idle < _PATIENCE:
        shares = e[:, None] * columns[support]
        without = (shares.sum(axis=0) - shares).min(axis=1)
        if without.max() > TOLERANCE:
            needed = np.arange(len(e)) != without.argmax()
            support, e, idle = support[needed], e[needed], 0
        else:
            chains.swap_sweep(rng, columns, inverse, support, e)
            idle += 1
    while p < len(support):
        p *= 2
    # Fill the support with weights too small to overturn any label.
    extra = rng.permutation(np.setdiff1d(np.arange(N), support))[: p - len(support)]
    least = (A[:, support] @ e).min() / np.abs(A).max()
    support = np.append(support, extra)
    e = np.append(e, np.full(len(extra), least / (2 * p)))

    def chain(_: int, stream: np.random.Generator, out: np.ndarray) -> None:
        chains.swap(stream, columns, inverse, support.copy(), e.copy(), _SPARSE_BURN_IN, thin, out)

    return run_chains(chain, (n_draws, N), N_CHAINS, rng)


def run_chains(
    chain: Callable[[int, np.random.Generator, np.ndarray], None],
    shape: tuple[int, int],
    n_chains: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Let each chain fill its own block of the result, from its own stream."""
    draws = np.zeros(shape)
    streams = [np.random.Generator(np.random.SFC64(s)) for s in rng.integers(2**63, size=n_chains)]
    with ThreadPoolExecutor(min(n_chains, os.cpu_count() or 1)) as pool:
        list(pool.map(chain, range(n_chains), streams, np.array_split(draws, n_chains)))
    return draws


def transposed(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of A and their reciprocals, with rows repeated to fill whole vector registers."""
    columns = np.ascontiguousarray(A[np.arange(-(-len(A) // 16) * 16) % len(A)].T)
    with np.errstate(divide="ignore"):
        return columns, 1 / columns


def pair_up(A: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Match columns with their negatives: second[j] opposes first[j], and the rest have none.

    The order is random. Neighbouring stumps vote almost alike, and updating them in a row would
    repeat one move: shuffling triples the effective draws.
    """
    waiting: dict[bytes, list[int]] = defaultdict(list)
    first, second = [], []
    # Adding to zero and subtracting from it give every zero the same bytes.
    columns, negatives = 0.0 + A.T, 0.0 - A.T
    for j in rng.permutation(len(columns)).tolist():
        if partners := waiting.get(negatives[j].tobytes()):
            first.append(partners.pop())
            second.append(j)
        else:
            waiting[columns[j].tobytes()].append(j)
    alone = rng.permutation([j for left in waiting.values() for j in left]).tolist()
    return np.array(first + alone, dtype=np.intp), np.array(second, dtype=np.intp)


def warn_if_unmixed(chains: list[np.ndarray], A: np.ndarray) -> None:
    """Compare the chains on some slacks, some weights, and the spread Σq² of the weights."""
    n = min(len(chain) for chain in chains)
    if n < 2 * _SHORTEST_HALF:
        return
    rows = A[:: len(A) // 16 + 1]
    rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    step = A.shape[1] // 8 + 1
    traces = np.stack(
        [np.column_stack([q @ rows.T, q[:, ::step], np.vecdot(q, q)])[:n] for q in chains]
    )
    halves = np.concatenate([traces[:, : n // 2], traces[:, -(n // 2) :]])
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    # Gelman and Rubin's statistic. The floor lets a quantity that is constant count as mixed.
    worst = np.sqrt(1 - 1 / (n // 2) + between / (within + 1e-24)).max()
    if worst > _LIMIT:
        # The variance of a half chain's mean is about that of one draw over its effective size.
        effective = 2 * len(chains) * max(1.0, 1 / (worst**2 - 1))
        warnings.warn(
            f"The chains have not mixed: split R-hat is {worst:.2f} (above {_LIMIT}), so "
            f"{sum(map(len, chains))} draws are worth about {effective:.0f} independent ones. "
            "Raise `thin` and `burn_in`; the Gibbs sampler mixes much faster than hit-and-run.",
            ActboostWarning,
            stacklevel=3,
        )
