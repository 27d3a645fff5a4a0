"""The class that a search is after, and how to find a first example of it."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.proved import CONFIDENCE, ProvedGoal
from actboost.goals.records import Setting
from actboost.goals.wording import exact_percent
from actboost.tasks.classes import Classes

_NAME_SEARCH_ANSWERS = 20  # this many rows of text are tried for the name of the class
_EXPLORING_ANSWERS = 200  # for this long, the learner looks in a table's odd places


class OneClassGoal(ProvedGoal):
    """What the two forms of `Find` share: their settings, and the class or tag that is wanted."""

    name, question = "find", "Find the rows of one kind"
    SETTINGS = (
        Setting(
            "wanted", "class", "What to find", "Find the rows of this class or tag.", flag="--find"
        ),
        Setting(
            "recall", "share", "Share of them to find", "The share to find; 0.95 by default.", 0.95
        ),
        Setting(
            "precision",
            "share",
            "Share of the result that must be right",
            "Include sure rows unread, so long as this share of the result is right; 1 by default.",
            1.0,
        ),
        CONFIDENCE,
    )
    wanted: Any
    recall: float

    @classmethod
    def suits(cls, task: Any) -> bool:
        """Tell whether the labels have classes or tags to find."""
        return task.has_classes

    def _check_wanted(self, wanted: Any) -> Any:
        """Return the class to find, or raise if it cannot be one."""
        wanted, known = self.learner.task.check_class(Classes().check(wanted)), self._classes()
        alike = [c for c in known if str(c).strip().casefold() == str(wanted).strip().casefold()]
        if alike and wanted not in known:
            raise ActboostError(f"There is no class {wanted!r}. Did you mean {alike[0]!r}?")
        if known and all(isinstance(c, str) != isinstance(wanted, str) for c in known):
            example = min(known, key=repr)
            raise ActboostError(f"The answers are such as {example!r}, so none can be {wanted!r}.")
        return wanted

    def _is_wanted(self, labels: Iterable[Any]) -> np.ndarray:
        classes_in = self.learner.task.classes_in
        return np.fromiter((self.wanted in classes_in(label) for label in labels), bool)

    def _needs(self, tags: Set[Any]) -> bool:
        return self.wanted in tags

    def _rename(self, names: Mapping[Any, Any]) -> None:
        old, new = self.wanted, names.get(self.wanted, self.wanted)
        is_joined = any(other != old and name == new for other, name in names.items())
        joins_another = new != old and new not in names and {new, old} <= {*self._classes()}
        # The draws so far may have suggested a merge, so they prove nothing about the wider class.
        if is_joined or joins_another:
            self.restart("another class was merged with the one to find")
        self.wanted = new

    def _title(self) -> str:
        share = "all" if self.recall == 1 else f"{exact_percent(self.recall)} of"
        return f'Find {share} the rows of "{self.wanted}"'


def guess_signals(guesses: Any, wanted: Any) -> list[np.ndarray]:
    """Return for each source of a learner's `guesses` how strongly it calls each row wanted."""
    signals = []
    for source in guesses.sources if guesses else ():
        says_wanted = source.places([wanted]) == 0
        says_other = ~says_wanted & (source.places(source.classes) >= 0)
        # Confidence, as a rank from -1 to 1, orders the rows within each kind of guess.
        signals.append((1.0 * says_wanted - says_other) * (1 + source.ranks / 2))
    return signals


def leads(
    learner: Any,
    frame: Any,
    types: Mapping[str, str],
    wanted: Any,
    n: int,
    free: np.ndarray,
    pending: np.ndarray,
) -> np.ndarray:
    """Return rows of the mask `free` to try before random ones, in a batch of `n`."""
    from actboost.features.search import search

    asked = len(learner.labels_) + len(pending)
    if "text" not in types.values() and asked < _EXPLORING_ANSWERS:
        half = (n + asked % 2) // 2
        return learner.query(half, exclude=np.flatnonzero(~free), pending=pending)
    if "text" in types.values() and asked < _NAME_SEARCH_ANSWERS and str(wanted)[:1].isalpha():
        return search(frame, str(wanted)[:80], free).rows[: _NAME_SEARCH_ANSWERS - asked]
    return np.zeros(0, np.int64)


def table_with_texts(learner: Any, texts: Any) -> tuple[Any, dict[str, str]]:
    """Return the learner's pool with any `texts`, and the type of each column in use."""
    pool = learner.fit_.context.pool
    frame, types = pool.frame, dict(pool.encoder.types)
    if texts is not None:
        embedded = {name: f"{name} (embedded)" for name in texts.columns if name in types}
        types = {embedded.get(name, name): kind for name, kind in types.items()}
        types |= dict.fromkeys(texts.columns, "text")
        frame = frame.rename(embedded).with_columns(texts.get_columns())
    return frame, types
