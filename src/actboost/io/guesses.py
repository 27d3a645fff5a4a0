"""Read guesses in the forms that language models and scripts write them."""

import ast
import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import MISSING, cell_text, quote, quote_some
from actboost.io.labels import class_key
from actboost.io.lists import listed
from actboost.words import count

# Patterns for the packaging around the class in a reply.
_FIELD = (
    r"(?:(?:the|my|final|correct|best|predicted|most likely)[ _]){0,2}"
    r"(?:labels?|class|classification|category|categories|answer|tags?|prediction|guess|result"
    r"|output|response|verdict|decision|sentiment|topic|intent)"
)
_OTHER_FIELD = re.compile("confiden|reason|expla|rationale|error|refus|message", re.I)
_MOST_LAYERS, _MOST_SPANS = 10, 200
_LONGEST_REPLY = 20_000  # characters after the thinking; a longer reply counts as no guess
_THINKING_END = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/think\]", re.I)
_THINKING_START = re.compile(r"<(?:think|thinking|thought|reasoning)>|\[think\]", re.I)
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</s>|<end_of_turn>|<br ?/?>|\x1b\[[\d;?]*\w|\x00")
_ENCLOSED = (
    re.compile(r"```(?:\w*[ \t]*\n)?(.*?)```", re.S),
    re.compile(rf"<({_FIELD})>(?P<inner>[^<]*)</\1>", re.I),
    re.compile(r"\\boxed\{(?:\\text\w*\{)?([^{}]*)\}"),
)
_NAMED_LINE = re.compile(
    rf"(?:^|(?<=[.!] ))[#>*_ -]{{0,9}}{_FIELD}[*_ ]{{0,5}}(?:[:：=]|(?<= )(?:is\b:?|[-–—] ))"
    r"(?:[*_]{1,2}(?=\s))?\s*(.+)",
    re.I | re.M,
)
_NAMED_VALUE = re.compile(rf"""["']{_FIELD}["']\s*:\s*("[^"]*"|'[^']*'|\[[^\]]*\])""", re.I)
_WRAPPED = re.compile(
    r"""(\*{1,3}|_{1,2}|`|"|')(?P<a>(?:(?!\1).)+)\1|[“‘«„「]\s?(?P<b>[^“‘«„「]+?)\s?[”’»“」]"""
    r"|<(\w+)>(?P<c>[^<]*)</\4>|(?:[-*•]|#{1,6}) (?P<d>.+)|\[{1,2}(?P<e>[^\W\d][^\[\],]*)\]{1,2}"
)
_STOP = re.compile(r"""(?<=[*_`"'”’»\])])[.!]$|[!。]$""")
_RATING = re.compile(r"[ ,;(]{1,3}confidence\b.{0,20}$| \(0?\.\d+\)$", re.I)
_EXPLANATION = re.compile(r" [(–—-]|[:.] |,? (?:because|since) |, (?=\d)")
# What sets a name off from the rest of a reply.
_DELIMITER = re.compile(
    r"""[*`"“”«»()\[\]|:;=\n\u2600-\u27bf]|\\n?|\B'|'\B|^b'|[,.](?!\d)|(?<!\d),| [-–—] |__label__"""
)
_CONCLUSION = re.compile(r"\b(?:as|is|be|under):? ([^.:,\n]{1,80})\.?$")
_HEDGE = re.compile(
    r"\b(?:not|no|neither|nor|or|either|cannot|unable|unsure|if|error)\b|n['’]t\b", re.I
)

# Patterns for text that is no class: a sentence, leftover markup, or a script's mark of failure.
_PROSE = re.compile(
    r"""\n|^(?:["'`*{]|<[a-z/]|\[["'])|^\w*(?:error|exception)(?: code)?\s*:|\s.*[a-z]{4}[.!?:]$"""
    r"|^(?:i|i'm|i’m|sorry|as an?|unable to|cannot|can't|could not|it is|this is|the answer)\s"
)
_FAILURE = re.compile(
    r"unk|unknown|unsure|unclear|uncertain|not sure|sorry|undefined|undetermined|n a|nil|err"
    r"|un(?:label+ed|classifi\w+|pars\w+|recogni[sz]ed)|refusal|abstain(?:ed)?"
    r"|exception|rate limit\w*(?: \w+)?|content filter\w*|max retries(?: \w+)?"
    r"|(?:no|missing|empty|invalid|bad|unknown) (?:valid )?"
    r"(?:label|class|category|answer|response|reply|output|prediction|guess|result|match|json)"
    r"(?: found)?|(?:api|llm|model|openai|pars\w+|json|json decode|label\w*|classification"
    r"|prediction|generation|inference|\w*timeout) (?:error|fail\w*|timeout)|error \d{3}"
    r"|failed to (?:parse|classify|label)"
)
# These words mark a failure, unless one of their usual companions shows that they are classes.
_SUCCESS = {"pass", "passed", "ok", "success", "successful", "succeeded", "completed", "correct"}
_COMPANIONS = {
    **dict.fromkeys(("fail", "failed", "failure", "skip", "skipped"), _SUCCESS),
    **dict.fromkeys(("timeout", "time out", "timed out"), _SUCCESS),
    "error": {*_SUCCESS, "warning", "warn", "info", "debug", "no error"},
    "invalid": {"valid", "duplicate"},
    "refused": {"accepted", "approved", "granted", "answered", "complied"},
}
# These mark a failure when they are not written in the style of the other guesses.
_ODD_FAILURE = re.compile(
    r"\b(?:none|errors?|fail\w*|invalid|missing|empty|blocked|filtered|exceeded|too long"
    r"|not (?:found|available|applicable|followed|classified))\b"
)
_LONGEST_CLASS = 6  # words
_MANY_GUESSES = 20  # among this many guesses, a class must occur at least twice
_RAREST_CLASS = 0.05  # as a share of the count of the class that a typical guess names

_NO_TAGS = {"(none)", "none", "no tag", "no tags", "no tag applies", "no tags apply", "[]"}
_TAG_SEPARATORS = (r"\|", r"\n", ";", ",", r"[|\n;,，、]|(?<=\w)#|\s(?:and|&)\s")

Places = tuple[int, ...]


class GuessReader(ABC):
    """Finds the classes that guesses name. Each task that takes guesses has a subclass.

    Attributes
    ----------
    several
        Whether one guess may name several classes.
    """

    several: ClassVar[bool]

    def places(self, guesses: Iterable[Any], classes: Sequence[Any]) -> list[Places | None]:
        """Return the positions in `classes` that each guess names, or None if it names no class."""
        finder = _ClassFinder(classes)
        return [self._places(guess, finder) for guess in guesses]

    def labels(self, guesses: Iterable[Any], classes: Sequence[Any]) -> list[Any]:
        """Return the label that each guess gives, spelled as in `classes`, or None."""
        found = self.places(guesses, classes)
        return [None if p is None else self.label([classes[i] for i in p]) for p in found]

    def likely_classes(self, counts: Mapping[Any, int]) -> list[Any]:
        """Return the classes that some guesses seem to be about, commonest first.

        This is for when nobody has named the classes. A class is short, is not a sentence or a mark
        of failure, and is not far rarer than the others. It takes its commonest spelling.

        Examples
        --------
        >>> counts = {"spam": 40, "**Spam**": 3, "ham": 60, "NO_LABEL": 9, "hamm": 1}
        >>> ClassReader().likely_classes(counts)
        ['ham', 'spam']
        """
        totals: Counter[str] = Counter()
        spellings: dict[str, Counter[Any]] = {}
        for guess, n in counts.items():
            for name in self._names(guess):
                if _may_be_class(str(name)):
                    totals[key := class_key(str(name))] += n
                    spellings.setdefault(key, Counter())[name] += n
        names = {key: _best_spelling(spellings[key]) for key, _ in totals.most_common()}
        for name in _failure_marks({str(name): totals[key] for key, name in names.items()}):
            del totals[class_key(name)]
        sizes = np.sort(list(totals.values()))
        typical = sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)] if totals else 0
        least = min(_RAREST_CLASS * typical, np.sqrt(typical) / 2)
        least = max(least, 2) if totals.total() >= _MANY_GUESSES else least
        return [names[key] for key, n in totals.most_common() if n >= least]

    @abstractmethod
    def label(self, names: Sequence[Any]) -> Any:
        """Return the hashable label that has these classes."""

    @abstractmethod
    def _places(self, guess: Any, finder: "_ClassFinder") -> Places | None:
        """Return the positions of the classes that one guess names."""

    @abstractmethod
    def _names(self, guess: Any) -> list[Any]:
        """Return the names in a guess, when the classes are not known."""


class ClassReader(GuessReader):
    """Reads guesses of one class.

    Examples
    --------
    >>> replies = ['{"label": "spam"}', "Label: **Ham**.", "It is not spam."]
    >>> ClassReader().labels(replies, ["spam", "ham"])
    ['spam', 'ham', None]
    """

    several = False

    def label(self, names: Sequence[Any]) -> Any:
        return names[0]

    def _places(self, guess: Any, finder: "_ClassFinder") -> Places | None:
        place = finder.find(guess)
        if place is None and isinstance(guess, str):
            place = finder.find_in_sentence(guess)
        return None if place is None else (place,)

    def _names(self, guess: Any) -> list[Any]:
        return [_unwrapped(guess)]


class TagReader(GuessReader):
    """Reads guesses of any number of tags. A name that is not a tag is left out.

    Examples
    --------
    >>> TagReader().labels(['{"tags": ["b", "a"]}', "Tags: a, c", "none", "Sorry."], ["a", "b"])
    [('a', 'b'), ('a',), (), None]
    """

    several = True

    def label(self, names: Sequence[Any]) -> Any:
        return tuple(sorted(names, key=str))

    def _places(self, guess: Any, finder: "_ClassFinder") -> Places | None:
        if isinstance(guess, str) and (place := finder.find(guess, lists=True)) is not None:
            return (place,)
        for names in _splits(guess):
            places = [finder.find(name) for name in names]
            if None not in places:
                break
        found = {place for place in places if place is not None}
        unknown = [str(name) for name, place in zip(names, places, strict=True) if place is None]
        if unknown and (not found or not all(map(_may_be_class, unknown))):
            return None
        return tuple(sorted(found))

    def _names(self, guess: Any) -> list[Any]:
        splits = list(_splits(guess))
        names = next((split for split in splits if len(split) > 1), splits[0])
        return [_unwrapped(name) for name in names]


def reader_for(task: Any) -> GuessReader:
    """Return the reader of guesses for a task, or raise ActboostError if it takes no guesses."""
    if not task.has_classes:
        raise ActboostError(
            "A guess is one class a row, or tags. For a number, leave the guess in the table as a "
            "column like any other, and the model learns from it."
        )
    return ClassReader() if task.single_class else TagReader()


class _ClassFinder:
    """Looks up the position of a class by any spelling of its name."""

    def __init__(self, classes: Sequence[Any]) -> None:
        self._exact = {name: place for place, name in enumerate(classes)}
        keys = {place: class_key(str(name)) for name, place in reversed(self._exact.items())}
        self._by_key = {key.replace("_", " "): place for place, key in keys.items()}
        self._by_key |= {key: place for place, key in keys.items()}

    def find(self, guess: Any, *, lists: bool = False) -> int | None:
        """Return the class that is left when the packaging is taken off a guess."""
        if guess in self._exact:
            return self._exact[guess]
        for key in map(class_key, _layers(str(guess), lists=lists)):
            place = self._by_key.get(key, self._by_key.get(key.replace("_", " ")))
            if place is not None:
                return place
        return None

    def find_in_sentence(self, reply: str) -> int | None:
        """Return the class that a reply begins with, sets off or ends with, if it is clear."""
        text = _unwrapped(reply)
        if not text or text.startswith("{"):
            return None
        lines = text.splitlines()
        lead, *rest = _EXPLANATION.split(lines[0], maxsplit=1)
        found = {self.find(lines[0]), self.find(lines[-1])} - {None}
        if not found and not (rest and _HEDGE.match(rest[0].strip())):
            found = {self.find(lead)} - {None}
        if not found and not _HEDGE.search(text):
            spans = {*_DELIMITER.split(text)[:_MOST_SPANS], *_CONCLUSION.findall(text)}
            found = set(map(self.find, spans)) - {None}
        return found.pop() if len(found) == 1 else None


def _unwrapped(guess: Any) -> Any:
    """Return a guess without any packaging."""
    return list(_layers(guess))[-1] if isinstance(guess, str) else guess


def _layers(text: str, *, lists: bool = False) -> Iterator[str]:
    """Yield a reply, and what is left after each layer of packaging, such as quotes, is removed.

    With `lists`, the lines of a reply are kept together, since each may hold a tag.
    """
    text = _THINKING_END.split(text)[-1].strip()
    if len(text) > _LONGEST_REPLY or _THINKING_START.match(text):
        text = ""
    for _ in range(_MOST_LAYERS):
        yield text
        if (inner := _inside(text, lists).strip()) == text:
            return
        text = inner


def _inside(text: str, lists: bool) -> str:
    """Return the text without its outermost layer of packaging."""
    if (value := _json_value(text, lists)) is not None:
        return cell_text(value[0] if isinstance(value, list) and len(value) == 1 else value)
    for pattern in (*_ENCLOSED, _NAMED_VALUE):
        if found := list(pattern.finditer(text)):
            return found[-1][pattern.groups]
    if wrapped := _WRAPPED.fullmatch(text):
        return next(filter(None, wrapped.groupdict().values()), "")
    if found := list(_NAMED_LINE.finditer(text)):
        return text[found[-1].start(1) :].split("\n\n")[0] if lists else found[-1][1]
    first, *others = text.splitlines() or [""]
    if others and not lists and not others[0].strip() and _may_be_class(first.strip("*`\"'")):
        return first
    return _RATING.sub("", _STOP.sub("", _SPECIAL_TOKEN.sub("", text)))


def _json_value(text: str, lists: bool) -> Any:
    """Return the label in an object, or a list of one item, as JSON or Python writes it."""
    data = _literal(text)
    if scores := _scores(data):
        likely = [name for name, score in scores.items() if score >= 0.5]
        return likely if lists else max(scores, key=scores.__getitem__)
    if isinstance(data, dict):
        named = [value for key, value in data.items() if re.fullmatch(_FIELD, str(key), re.I)]
        others = [v for key, v in data.items() if not _OTHER_FIELD.search(str(key))]
        return named[0] if named else others[0] if len(others) == 1 else None
    return data if isinstance(data, list) and len(data) == 1 else None


def _scores(data: Any) -> dict[Any, float] | None:
    """Return the score of each class, in the forms that classifiers' pipelines give them."""
    with suppress(TypeError, KeyError, ValueError, AttributeError, OverflowError):
        if isinstance(data, list):
            return {
                item["label"]: float(item.get("score", item.get("confidence"))) for item in data
            }
        if "scores" in data:
            return dict(zip(data["labels"], map(float, data["scores"]), strict=True))
        if len(data) > 1 and not any(re.fullmatch(_FIELD, key, re.I) for key in data):
            return {name: score + 0.0 for name, score in data.items()}
    return None


def _literal(text: str) -> Any:
    """Return the list or dict that a text spells out, or None."""
    # Python would join the items of NumPy's ['a' 'b'] into one.
    if text.startswith(("{", "[")) and not re.search(r"""\w['"]\s+['"]\w""", text):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return None


def _splits(guess: Any) -> Iterator[list[Any]]:
    """Yield the ways to divide a guess into tags, the most cautious first."""
    if not isinstance(guess, str):
        yield list(guess) if isinstance(guess, tuple) else [guess]
        return
    text = list(_layers(guess, lists=True))[-1]
    if class_key(text) in _NO_TAGS:
        yield []
    elif (items := listed(text, bare=True)) is not None:
        yield items
    else:
        for separator in _TAG_SEPARATORS:
            parts = (part.strip() for part in re.split(separator, text.strip("[]")))
            yield [re.sub(r"^\d+[.)] ", "", part) for part in parts if part] or [text]


def _may_be_class(text: str) -> bool:
    key = class_key(text[:1000])
    return not (key in MISSING or len(key.split()) > _LONGEST_CLASS or _PROSE.search(text.lower()))


def _best_spelling(spellings: Counter[Any]) -> Any:
    """Return the commonest spelling of a class, without a full stop that ends a reply."""
    name = spellings.most_common(1)[0][0]
    is_stopped = isinstance(name, str) and re.fullmatch(r"[^.]*[^\W\d]{4}\.|[^\s.]{2,}\.", name)
    return name[:-1] if is_stopped else name


def _failure_marks(counts: Mapping[str, int]) -> list[str]:
    """Return the names that mark a failed call and are no classes, given how often each occurs."""
    words = {name: _words(name) for name in counts}
    marks, suspects = [], []
    for name, text in words.items():
        if text in _COMPANIONS:
            marks += [name] if _COMPANIONS[text].isdisjoint(words.values()) else []
        elif _FAILURE.fullmatch(text):
            marks.append(name)
        elif _ODD_FAILURE.search(text) or name == "-1":
            suspects.append(name)
    plain = {name: n for name, n in counts.items() if name not in marks and name not in suspects}
    least = _RAREST_CLASS * max(plain.values(), default=0)
    styles = {_style(name) for name, n in plain.items() if n >= least}
    return marks + [name for name in suspects if styles and _style(name) not in styles]


def _words(name: str) -> str:
    """Return "rate limit" for RateLimit, RATE_LIMIT and the like."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _style(name: str) -> tuple[bool, bool, bool]:
    return name.isupper(), name[:1].isupper(), name[:1].isalpha()


def plain_guess(cell: Any) -> Any:
    """Return a guess as a hashable Python value, or None if it is missing."""
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray | pl.Series):
        return tuple(map(plain_guess, cell))
    if isinstance(cell, Mapping):
        return cell_text(dict(cell))
    cell = cell.item() if isinstance(cell, np.generic) else cell
    # NaN differs from itself, and pandas' NA answers a comparison with NA.
    missing = not cell.strip() if isinstance(cell, str) else (cell == cell) is not True
    return None if missing else cell


def guess_texts(values: Iterable[Any]) -> pl.Series:
    """Return cells as text without padding: blank if they are missing, and JSON for a list."""
    cells = (cell if isinstance(cell, str) else plain_guess(cell) for cell in values)
    texts = [cell_text(list(cell) if isinstance(cell, tuple) else cell) for cell in cells]
    return pl.Series(texts, dtype=pl.String).str.strip_chars()


def stray_note(source: str, strays: Mapping[Any, int]) -> str:
    """Say how many of a source's guesses name no class, given the count of each such text."""
    commonest = [str(text) for text, _ in Counter(strays).most_common(3)]
    return (
        f"Source {quote(source)}: took {count(sum(strays.values()), 'row')} as having no guess, "
        f"since the text is not a class: {quote_some(commonest)}"
        f"{' and others' * (len(strays) > 3)}."
    )
