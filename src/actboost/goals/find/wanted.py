"""The class that a search is after: its name, its settings, and how to find a first example."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from actboost.errors import ActboostError
from actboost.goals.proved import CONFIDENCE
from actboost.goals.records import Setting
from actboost.tasks.classes import Classes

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
MERGED = "another class was merged with the one to find"
_NAME_SEARCH_ANSWERS = 20  # this many rows of text are tried for the name of the class
_EXPLORING_ANSWERS = 200  # for this long, the learner looks in a table's odd places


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


def check_wanted(learner: Any, wanted: Any) -> Any:
    """Return the class to find, or raise if it cannot be one."""
    task = learner.task
    wanted = task.check_class(Classes().check(wanted))
    known = set(task.declared).union(*map(task.classes_in, learner.labels_.values()))
    alike = [c for c in known if str(c).strip().casefold() == str(wanted).strip().casefold()]
    if alike and wanted not in known:
        raise ActboostError(f"There is no class {wanted!r}. Did you mean {alike[0]!r}?")
    if known and all(isinstance(c, str) != isinstance(wanted, str) for c in known):
        example = min(known, key=repr)
        raise ActboostError(f"The answers are such as {example!r}, so none can be {wanted!r}.")
    return wanted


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


def is_wanted(task: Any, wanted: Any, labels: Iterable[Any]) -> np.ndarray:
    """Tell which of these labels have the wanted class or tag."""
    return np.fromiter((wanted in task.classes_in(label) for label in labels), bool)


def is_widened(wanted: Any, names: Mapping[Any, Any], classes: list[Any]) -> bool:
    """Tell whether renaming `classes` by `names` adds rows to the wanted class.

    The draws so far may have suggested that merge, so they prove nothing about the wider class.
    """
    new = names.get(wanted, wanted)
    joining = any(old != wanted and new == name for old, name in names.items())
    return joining or (new != wanted and new not in names and {new, wanted} <= {*classes})
