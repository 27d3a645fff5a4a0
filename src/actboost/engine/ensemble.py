"""The ensemble that serves every task: fitted members, whose votes are mixed in turn."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from actboost.engine.cache import FitCache
from actboost.features.arrays import Features

Votes = Mapping[str, np.ndarray]  # each member's, by its name


@dataclass(frozen=True)
class Training:
    """What a member learns from. A fitted member keeps no reference to it.

    Attributes
    ----------
    X, y
        The labelled rows in the order taught, and their targets. Classes are coded from 0 in
        order of first appearance.
    seed
        The only source of randomness.
    cache
        Keeps costly steps between fits, under a key from `digest`.
    """

    X: Features
    y: np.ndarray
    seed: int
    cache: FitCache = field(default_factory=FitCache)

    def digest(self, n_labels: int) -> str:
        """Return a cache key for a result that depends on the first `n_labels` labels."""
        X, digest = self.X[:n_labels], hashlib.sha256(str(self.seed).encode())
        for part in (X.scores, X.ranks, X.vectors, X.layout.weights, X.layout.levels):
            digest.update(np.ascontiguousarray(part).data)
        digest.update(self.y[:n_labels].tobytes())
        return digest.hexdigest()


class Member(ABC):
    """One fitted model of an ensemble.

    Attributes
    ----------
    share
        The part of the vote that it takes from the members before it, from 0 to 1.
    held_out
        Its vote on each labelled row without that row's label, or None if it has none.
    """

    share: float = 1.0
    held_out: np.ndarray | None = None

    @abstractmethod
    def predict(self, X: Features) -> np.ndarray:
        """Return its vote on each row, with a column for each class, tag or number."""

    def accuracy_correction(self, support: float) -> float:
        """Return what this member adds to the log-odds of a classifier's estimated accuracy.

        `support` is the log-odds that it gives the ensemble's predictions, less the log-odds that
        the members with held-out votes give them.
        """
        return 0.0


@dataclass(frozen=True)
class Ensemble:
    """Fitted `members` by name, in the order in which their votes are mixed."""

    members: Mapping[str, Member]

    def votes(self, X: Features, known: Votes | None = None) -> Votes:
        """Return each member's vote on `X`, without asking those whose votes are `known`."""
        known = known or {}
        return {
            name: known[name] if name in known else member.predict(X)
            for name, member in self.members.items()
        }

    def mix(self, votes: Votes) -> np.ndarray:
        """Return the joint vote, in which each member takes its share from those before it."""
        first, *others = self.members
        mixed = votes[first]
        for name in others:
            share = self.members[name].share
            mixed = (1 - share) * mixed + share * votes[name]
        return mixed

    def predict(self, X: Features, known: Votes | None = None) -> np.ndarray:
        """Return the joint vote on `X`. It is not calibrated."""
        return self.mix(self.votes(X, known))
