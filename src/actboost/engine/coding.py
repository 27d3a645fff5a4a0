"""The user's labels, and the codes that models see in their place."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np


def as_array(labels: Sequence[Hashable]) -> np.ndarray:
    """Return the labels as a typed array if they share a plain type, and else as objects."""
    if len({type(label) for label in labels}) == 1 and type(labels[0]) in (str, int, float, bool):
        return np.array(labels)
    return np.fromiter(labels, dtype=object, count=len(labels))


class Coding:
    """Codes the labels from 0 in order of first appearance, so later labels change no code.

    Attributes
    ----------
    y
        The code of each label.
    classes
        The declared classes, then the others, sorted if they can be.
    places
        The position in `classes` of each code.
    n_seen
        How many classes occur among the labels.
    """

    y: np.ndarray

    def __init__(self, labels: Iterable[Hashable], declared: Sequence[Hashable] = ()) -> None:
        codes: dict[Any, int] = {}
        self.y = np.array([codes.setdefault(label, len(codes)) for label in labels], dtype=np.int64)
        self.n_seen = len(codes)
        others = [label for label in codes if label not in declared]
        try:
            others = sorted(others)
        except TypeError:
            others = sorted(others, key=repr)
        place = {label: i for i, label in enumerate([*declared, *others])}
        self.classes = as_array(list(place))
        self.places = np.array([place[label] for label in codes], dtype=np.int64)

    def spread(self, by_code: np.ndarray) -> np.ndarray:
        """Turn probabilities by code into a column per class.

        A declared class that has not been seen gets its chance by Laplace's rule of succession.
        """
        unseen = 1 / max(1, len(self.y) + len(self.classes))
        out = np.full((len(by_code), len(self.classes)), unseen)
        out[:, self.places] = by_code * (1 - unseen * (len(self.classes) - self.n_seen))
        return out


class OneClass:
    """The model of labels that are all of one class, or of no labels."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a probability of 1 for each row."""
        return np.ones((len(X), 1))
