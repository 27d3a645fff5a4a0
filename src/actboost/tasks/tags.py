"""Any number of tags for each row, or none."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from actboost.errors import ActboostError
from actboost.tasks.base import Task, plain_values
from actboost.tasks.classes import Classes

if TYPE_CHECKING:
    from actboost.engine.fit import FitContext
    from actboost.engine.tags import TagFit

SEPARATOR = "|"
NO_TAGS = "(none)"
_CHOICES = re.compile(r'\{ ?"choices": ?(.*?) ?\}')
_NO_TAGS = {NO_TAGS, "none", "no tag", "no tags", "no tag applies"}


class TagList(list[Any]):
    """The tags that apply to a row, sorted.

    Attributes
    ----------
    unknown
        The tags that the answer says nothing of, because they were added later.
    """

    def __init__(self, tags: Iterable[Hashable] = (), unknown: Iterable[Hashable] = ()) -> None:
        super().__init__(sorted(set(tags), key=str))
        self.unknown = frozenset(unknown).difference(self)


class Tags(Task):
    """A label is a list of tags. Scores are a probability for each tag, then the cut for them all.

    In Python a label may also be a set, a text such as "a|b", or a dict from tags to True, False
    and None, for unknown.
    """

    name = "tags"
    nouns = ("tag", "tags")
    requirement = "two different answers"

    def __init__(self, classes: Iterable[Hashable] | None = None) -> None:
        super().__init__(Classes(classes).declared)

    @property
    def right(self) -> str:
        return "right in every tag"

    def renamed(self, label: Any, names: Mapping[Any, Any]) -> TagList:
        return TagList(names.get(tag, tag) for tag in label)

    def check(self, label: Any) -> TagList:
        if isinstance(label, str):
            return self.parse(label)
        if isinstance(label, TagList):
            return TagList(label, label.unknown)
        if isinstance(label, Mapping):
            unknown = [tag for tag, applies in label.items() if applies is None]
            return TagList(self.check([tag for tag, applies in label.items() if applies]), unknown)
        if not isinstance(label, Iterable):
            raise ActboostError(f"{label!r} is not a list of tags. Give [] if no tag applies.")
        tags = Classes().check_all(label)
        if len(set(tags)) < len(tags) and set(tags) <= {0, 1}:
            raise ActboostError(f"{tags} has a flag for each tag. List the tags' names instead.")
        return TagList({_tidy(tag) if isinstance(tag, str) else tag for tag in tags} - {""})

    def check_all(self, labels: Any) -> list[Any]:
        return [self.check(label) for label in plain_values(labels)]

    def parse(self, text: str) -> TagList:
        text = _tidy(text)
        if text.lower() in _NO_TAGS and text not in self.declared:
            return TagList()
        parts = _listed(text)
        tags = TagList(filter(None, map(_tidy, text.split(SEPARATOR) if parts is None else parts)))
        if not tags and parts is None:
            raise ActboostError(f"The answer is blank. Write {NO_TAGS} if no tag applies.")
        if len(tags) > 1 and NO_TAGS in tags:
            raise ActboostError(f"{text!r} gives both tags and {NO_TAGS}. Keep one or the other.")
        return tags

    def format(self, label: Any) -> str:
        return SEPARATOR.join(map(str, label)) or NO_TAGS

    def classes_in(self, label: Any) -> Collection[Any]:
        return label

    def check_class(self, name: Any) -> Any:
        if SEPARATOR in str(name) or str(name).strip().lower() == NO_TAGS:
            raise ActboostError(
                f"{name!r} cannot be a tag: {SEPARATOR} and {NO_TAGS} are reserved."
            )
        return _tidy(name) if isinstance(name, str) else name

    def is_ready(self, labels: Collection[Any]) -> bool:
        first = next(iter(labels), None)
        return any(label != first for label in labels)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, :-1]

    def decode(self, scores: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
        patterns, which = np.unique(scores[:, :-1] > scores[:, -1:], axis=0, return_inverse=True)
        labels = (tuple(TagList(compress(classes, pattern))) for pattern in patterns)
        return np.fromiter(labels, object)[which.ravel()]

    def doubt(self, scores: np.ndarray) -> np.ndarray:
        p = self.probabilities(scores)
        return 1 - np.where(p > scores[:, -1:], p, 1 - p).prod(axis=1)

    def loss(self, predicted: Collection[Any], answers: Collection[Any]) -> np.ndarray:
        pairs = zip(predicted, answers, strict=True)
        return np.array([set(a) != set(b) for a, b in pairs], dtype=float)

    def describe(self, labels: Collection[Any]) -> dict[str, str]:
        counts = Counter(tag for tags in labels for tag in tags)
        tags = dict.fromkeys([*self.declared, *sorted(counts, key=str)])
        return {f"Tag {tag}": f"{counts[tag]:,}" for tag in tags}

    def check_estimator(self, estimator: Any) -> None:
        raise ActboostError("Only the engine predicts tags. Leave out `model=`.")

    def fit(self, context: "FitContext", labels: Mapping[int, Any]) -> "TagFit":
        from actboost.engine.tags import TagFit

        return TagFit(context, labels, self.is_ready(labels.values()), self.declared)

    def to_estimator(self, fit: "TagFit") -> Any:
        from actboost.models.version_space import VersionSpaceTagger

        context = fit.context
        return VersionSpaceTagger(context.seed).set_fitted(context.pool.encoder, fit.model)


def _listed(text: str) -> list[str] | None:
    """Return the items of a list as JSON, Python or Label Studio writes it, or else None."""
    from actboost.io.labels import listed

    items = listed(choices[1] if (choices := _CHOICES.fullmatch(text)) else text)
    return None if items is None else [part for item in items for part in item.split(SEPARATOR)]


def _tidy(text: str) -> str:
    return " ".join(text.split())
