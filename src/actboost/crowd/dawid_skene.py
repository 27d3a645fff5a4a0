"""Each person's confusion matrix, estimated from the answers alone.

This is the EM algorithm of Dawid and Skene (1979), with two additions. A prior draws each matrix
toward one that has the person's overall accuracy, and that accuracy toward a typical one, so that a
few answers give no extreme weight. And a model's held-out prediction is one more voter, as in Goh
and Mueller's ActiveLab (2023): it is the row's prior, raised to the power that fits the answers.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

# Before any evidence a person is taken to be this far from guessing (0) to always right (1) ...
_PRIOR_SKILL = 0.7
# ... and that counts as this many answers.
_PRIOR_ANSWERS = 6.0
# How many answers the person's overall accuracy counts as, in each row of their confusion matrix.
_PRIOR_PER_CLASS = 2.0
# What an answer counts in a confusion matrix, on a row with one, two, or more answers. With fewer
# than three voters, one's leaning to a class can hardly be told from another's.
_MATRIX_WEIGHTS = np.array([0.0, 0.05, 0.25, 1.0])
# With more classes the matrices would be large and nearly empty, so one accuracy stands for each.
_MOST_CLASSES = 40
_POWERS = np.array([0.0, 0.25, 0.5, 0.75, 1.0, 1.3, 1.6, 2.0])
# The log-likelihood that a power of 1 must gain, so that a model earns its vote.
_POWER_PENALTY = 2.0
_ROWS_FOR_POWER = 1_000
_LEAST_PROBABILITY = 0.05  # of a model's vote, which is never certain
_MOST_ITERATIONS, _TOLERANCE = 60, 1e-3
# A new row is one that the model is unsure of. With k classes, its prediction is taken to be right
# with the chance a + b / k.
_NEW_ROW_A, _NEW_ROW_B = 0.35, 0.4
# A smaller gain is not worth anyone's time, even when no new row is left.
LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Ballots:
    """Answers as whole numbers from 0: `people[i]` gave `labels[i]` to `rows[i]`.

    Attributes
    ----------
    shape
        The numbers of rows, people and classes.
    known
        The true class of some rows.
    model
        A model's held-out probabilities, rows by classes, and NaN for a row on which it has no
        vote. None if it has none at all.
    """

    rows: np.ndarray
    people: np.ndarray
    labels: np.ndarray
    shape: tuple[int, int, int]
    known: dict[int, int] = field(default_factory=dict)
    model: np.ndarray | None = None

    def votes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows on which the model has a vote, and its probabilities for them."""
        model = np.empty((0, self.shape[2])) if self.model is None else self.model
        voted = np.flatnonzero(~np.isnan(model[:, 0]))
        return voted, model[voted]

    def counts(self) -> np.ndarray:
        """Return how many people gave each class to each row."""
        n_rows, _, k = self.shape
        return np.bincount(self.rows * k + self.labels, minlength=n_rows * k).reshape(n_rows, k)


@dataclass(frozen=True)
class Weights:
    """How far to believe each voter.

    Attributes
    ----------
    shares
        The share of each class among the rows.
    accuracy
        Each person's chance of a right answer.
    checked
        How many of each person's answers had another voter beside them.
    confusion
        `confusion[person, answer, truth]` is the chance of that answer given that truth. None if
        every kind of error is taken to be as likely as any other.
    power
        The power of the model's probabilities. At 0 the model has no say.
    """

    shares: np.ndarray
    accuracy: np.ndarray
    checked: np.ndarray
    confusion: np.ndarray | None = None
    power: float = 0.0


def prior_accuracy(n_classes: int) -> float:
    """Return the accuracy that is assumed of someone new."""
    return _PRIOR_SKILL + (1 - _PRIOR_SKILL) / max(n_classes, 2)


def fit(ballots: Ballots) -> Weights:
    """Estimate the weights by EM, starting from the majority vote. It draws nothing at random.

    Examples
    --------
    >>> rows, people = np.repeat(np.arange(40), 3), np.tile([0, 1, 2], 40)
    >>> labels = np.where((people == 2) & (rows < 16), 1 - rows % 2, rows % 2)
    >>> fit(Ballots(rows, people, labels, (40, 3, 2))).accuracy.round(1).tolist()
    [1.0, 1.0, 0.6]
    """
    counts = ballots.counts()
    beliefs = _with_known(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), ballots)
    # An answer that stands alone says nothing about the person who gave it.
    compared = counts.sum(axis=1) > 1
    compared[list(ballots.known)] = True
    voted, model = ballots.votes()
    with_vote = compared.copy()
    with_vote[voted] = True
    # A few rows are enough to choose among so few powers.
    sample = slice(None, None, max(1, len(model) // _ROWS_FOR_POWER))
    tried, power = np.stack([_lifts(model[sample], p) for p in _POWERS]), 0.0
    lifts = lru_cache(maxsize=1)(lambda p: _lifts(model, p))
    for _ in range(_MOST_ITERATIONS):
        weights = _maximise(ballots, beliefs, with_vote if power else compared, power)
        evidence = _evidence(ballots, weights)
        power = _best_power(tried, evidence[voted[sample]], weights.shares)
        before, beliefs = beliefs, _beliefs(evidence, weights.shares, voted, lifts(power), power)
        if np.abs(beliefs - before).max(initial=0) < _TOLERANCE:
            break
    used = with_vote if power else compared
    totals = beliefs[used].sum(axis=0) + counts[~used].sum(axis=0) + 1
    return replace(_maximise(ballots, beliefs, used, power), shares=totals / totals.sum())


def posterior(ballots: Ballots, weights: Weights) -> np.ndarray:
    """Return each row's probability of each class, given its answers and the model's vote."""
    (voted, model), power = ballots.votes(), weights.power
    return _beliefs(_evidence(ballots, weights), weights.shares, voted, _lifts(model, power), power)


def gains(beliefs: np.ndarray, weights: Weights, person: int | None, accuracy: float) -> np.ndarray:
    """Return how much a person's answer would raise each row's chance of a right label.

    For each answer that they might give, the label becomes the class that is then likeliest.

    Parameters
    ----------
    beliefs
        Each row's probability of each class.
    person, accuracy
        The person's place in `weights`, or None for someone new, and their accuracy.
    """
    k, best = beliefs.shape[1], beliefs.max(axis=1)
    if person is not None and weights.confusion is not None:
        after = sum((beliefs * chances).max(axis=1) for chances in weights.confusion[person])
        return after - best
    slip = (1 - accuracy) / max(k - 1, 1)
    return np.maximum(accuracy * beliefs, slip * best[:, None]).sum(axis=1) - best


def gain_of_new_row(accuracy: float, n_classes: int) -> float:
    """Return the same gain for a row that has no answer yet."""
    return max(accuracy - _NEW_ROW_A - _NEW_ROW_B / n_classes, LEAST_GAIN)


def _maximise(ballots: Ballots, beliefs: np.ndarray, used: np.ndarray, power: float) -> Weights:
    """The M step, on the answers to the rows `used`."""
    _, n_people, k = ballots.shape
    kept = used[ballots.rows]
    rows, people, labels = ballots.rows[kept], ballots.people[kept], ballots.labels[kept]
    # Rare classes get more second opinions. Under the shares of all rows, that would look as if
    # people often gave them by mistake.
    shares = (beliefs[used].sum(axis=0) + 1) / (beliefs[used].sum() + k)
    checked = np.bincount(people, minlength=n_people)
    right = np.bincount(people, beliefs[rows, labels], n_people)
    accuracy = (right + _PRIOR_ANSWERS * prior_accuracy(k)) / (checked + _PRIOR_ANSWERS)
    if k > _MOST_CLASSES:
        return Weights(shares, accuracy, checked, None, power)
    voters = np.minimum(np.bincount(rows, minlength=len(beliefs)), len(_MATRIX_WEIGHTS) - 1)
    voters[list(ballots.known)] = -1
    counted = beliefs[rows] * _MATRIX_WEIGHTS[voters[rows], None]
    tallies = _sum_by(people * k + labels, counted, n_people * k)
    expected = _symmetric(np.repeat(accuracy, k), np.tile(np.arange(k), n_people), k)
    tallies = (tallies + _PRIOR_PER_CLASS * expected).reshape(n_people, k, k)
    return Weights(shares, accuracy, checked, tallies / tallies.sum(axis=1, keepdims=True), power)


def _symmetric(accuracy: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Return the likelihood of answers whose errors are spread evenly over the other classes."""
    chances = np.repeat((1 - accuracy[:, None]) / max(k - 1, 1), k, axis=1)
    chances[np.arange(len(labels)), labels] = accuracy
    return chances


def _evidence(ballots: Ballots, weights: Weights) -> np.ndarray:
    """Return the likelihood of each row's answers under each class, scaled to a largest of 1."""
    n_rows, _, k = ballots.shape
    if weights.confusion is not None:
        logs = np.log(weights.confusion)[ballots.people, ballots.labels]
        summed = _sum_by(ballots.rows, logs, n_rows)
    else:  # An answer then speaks for its own class, and alike against all the others.
        odds = np.log(weights.accuracy * max(k - 1, 1) / (1 - weights.accuracy))
        cells = ballots.rows * k + ballots.labels
        summed = np.bincount(cells, odds[ballots.people], n_rows * k).reshape(n_rows, k)
    return _with_known(np.exp(summed - summed.max(axis=1, keepdims=True)), ballots)


def _beliefs(
    evidence: np.ndarray, shares: np.ndarray, voted: np.ndarray, lifts: np.ndarray, power: float
) -> np.ndarray:
    """The E step. `lifts` are those of the `voted` rows."""
    joint = evidence * shares
    if power:
        joint[voted] *= lifts / (shares + _LEAST_PROBABILITY) ** power
    return joint / joint.sum(axis=1, keepdims=True)


def _lifts(model: np.ndarray, power: float) -> np.ndarray:
    """Return the part of the model's vote that does not depend on the shares of the classes."""
    return (model + _LEAST_PROBABILITY) ** power


def _best_power(lifts: np.ndarray, evidence: np.ndarray, shares: np.ndarray) -> float:
    """Return the power under which the answers are likeliest, given `_lifts` for each."""
    base = (shares / (shares + _LEAST_PROBABILITY) ** _POWERS[:, None])[:, :, None]
    fits = np.log(((lifts * evidence) @ base) / (lifts @ base)).sum(axis=(1, 2))
    return float(_POWERS[np.argmax(fits - _POWER_PENALTY * _POWERS)])


def _with_known(table: np.ndarray, ballots: Ballots) -> np.ndarray:
    rows = list(ballots.known)
    table[rows] = 0
    table[rows, list(ballots.known.values())] = 1
    return table


def _sum_by(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the sum of the rows of `values` in each group."""
    k = values.shape[1]
    cells = (groups[:, None] * k + np.arange(k)).ravel()
    return np.bincount(cells, values.ravel(), n_groups * k).reshape(n_groups, k).astype(float)
