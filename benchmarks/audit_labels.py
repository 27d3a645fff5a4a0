"""Labels that an audit needs for a verdict, and how often its verdict is wrong.

    python benchmarks/audit_labels.py [--trials 1000]

Everything is simulated, trial i has seed i, and every audit stops at the first label that gives a
verdict.
"""

import argparse

import numpy as np

from actboost import Audit

GAPS = [(1.0, 0.9), (0.98, 0.9), (0.96, 0.9), (0.94, 0.9), (0.93, 0.9), (0.98, 0.95), (0.9, 0.8)]
GAPS += [(0.85, 0.9), (0.8, 0.9)]
BLOCK = 128
PATIENCE = 2048  # labels after which the search for a wrong verdict gives up
REPEATS = 10


def budget_share(number: int) -> float:
    """Return the share of the risk that a project gives to its audit of this number."""
    return 1 / (number * (number + 1))


def labels_to_verdict(audit: Audit, truth: np.ndarray, limit: float = np.inf) -> int:
    """Teach until there is a verdict, and return the number of labels that first gave one.

    The verdict on a block takes in the looks after each of its labels, so bisection is exact.
    """
    used, step = 0, BLOCK
    while used < limit and audit.verdict == "open" and len(rows := audit.query(step)):
        audit.teach(rows, truth[rows])
        if audit.verdict != "open" and step > 1:
            audit.forget(rows)
            step //= 2
        else:
            used += len(rows)
    return used


def with_errors(size: int, errors: int) -> np.ndarray:
    """Return true labels for which always predicting 1 is wrong `errors` times."""
    return (np.arange(size) >= errors).astype(float)


def effort(size: int, accuracy: float, target: float, confidence: float, trials: int) -> str:
    truth = with_errors(size, round(size * (1 - accuracy)))
    used = [
        labels_to_verdict(Audit(np.ones(size), target, confidence, seed), truth)
        for seed in range(trials)
    ]
    # Order statistics give a 95% interval for the median.
    spread = min(0.98 / np.sqrt(trials), 0.5)
    low, median, high, late = np.quantile(used, [0.5 - spread, 0.5, 0.5 + spread, 0.9])
    return f"{median:.0f} ({low:.0f} to {high:.0f}) | {np.mean(used):.0f} | {late:.0f}"


def says_met(answers: np.ndarray, confidence: float, seed: int, sure: np.ndarray | None) -> bool:
    audit = Audit(np.ones(len(answers)), 0.9, confidence, seed, probabilities=sure)
    labels_to_verdict(audit, answers, PATIENCE)
    return audit.verdict == "met"


def wrong_met(size: int, skips: str, informed: bool, trials: int) -> list[bool]:
    """Tell which audits say "met" when one error too many makes that false."""
    rng = np.random.default_rng(0)
    truth = with_errors(size, size // 10 + 1)
    sure = np.clip(np.where(truth, 0.95, 0.7) + rng.normal(0, 0.1, size), 0, 1)
    chance = {"none": 0, "2% of rows": 0.02, "wrong rows": 1 - truth}[skips]
    answers = np.where(rng.random(size) < chance, np.nan, truth)
    return [says_met(answers, 0.95, seed, sure if informed else None) for seed in range(trials)]


def lucky_pass(shares: list[float], trials: int) -> list[bool]:
    """Tell which runs of audits hold a wrong "met", given each audit's share of the 5%."""
    truth = with_errors(500, 51)
    return [
        any(says_met(truth, 1 - 0.05 * s, REPEATS * run + k, None) for k, s in enumerate(shares))
        for run in range(trials)
    ]


def rate(events: list[bool]) -> str:
    """Return the share of events, and its standard error."""
    return f"{np.mean(events):.1%} ± {100 * np.std(events) / np.sqrt(len(events)):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials

    print("| Rows | Accuracy | Target | Confidence | Median (95% interval) | Mean | 9 in 10 |")
    cases = [(5000, *gap, 0.95) for gap in GAPS]
    cases += [(size, 0.96, 0.9, 0.95) for size in (200, 50_000)]
    cases += [(5000, 0.96, 0.9, 1 - 0.05 * budget_share(k)) for k in (1, 2, 3)]
    for size, accuracy, target, confidence in cases:
        found = effort(size, accuracy, target, confidence, trials)
        print(f"| {size:,} | {accuracy:.0%} | {target:.0%} | {confidence:.1%} | {found} |")

    print('\n| Rows | Skipped | Probabilities | Wrong "met" |')
    for size in (100, 20_000):
        for skips, informed in [("none", 0), ("2% of rows", 0), ("wrong rows", 0), ("none", 1)]:
            found = rate(wrong_met(size, skips, bool(informed), trials))
            print(f"| {size:,} | {skips} | {'yes' if informed else 'no'} | {found} |")

    print(f'\n| {REPEATS} audits | Some wrong "met" |')
    divided = [budget_share(k + 1) for k in range(REPEATS)]
    for name, shares in [("each at 95%", [1.0] * REPEATS), ("as a project divides it", divided)]:
        print(f"| {name} | {rate(lucky_pass(shares, trials // 4))} |")


if __name__ == "__main__":
    main()
