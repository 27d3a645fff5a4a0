"""Several items in one cell, as programs and people write them."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from actboost.io import label_studio
from actboost.io.cells import cell_text, fold

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"""\s*(?:(?:np\.str_\(|u)?({_QUOTED})\)?|([^,'"\s][^,]*))\s*,?""")
_NUMBERS = re.compile(r"[\d\s.+-]+")
_MOST_PIECES = 8  # between commas, in the name of one tag
# What NumPy, Python, R and Spark put around a list.
_CALL = re.compile(
    r"(?:c|list|set|frozenset|(?:np\.)?array|WrappedArray|ArraySeq|List)\((.*?)(?:, dtype=.*)?\)",
    re.DOTALL,
)


def listed(text: str, *, bare: bool = False) -> list[str] | None:
    """Return the items of a cell that holds a list, or else None.

    The list may be as JSON, Python, NumPy, R or Label Studio writes it. With `bare`, words need no
    quotes, as in the arrays of Postgres and Spark.

    Examples
    --------
    >>> listed("['a' 'b']"), listed('c("a", "b")'), listed("[draft]"), listed("{a,b}", bare=True)
    (['a', 'b'], ['a', 'b'], None, ['a', 'b'])
    """
    if text == "character(0)":
        return []
    if call := _CALL.fullmatch(text):
        return listed(call[1] if call[1].startswith(("[", "{")) else f"[{call[1]}]", bare=bare)
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return None
    with suppress(ValueError, RecursionError):
        return _json_items(json.loads(text))
    inner = text[1:-1].strip()
    if text[0] == "[" and _NUMBERS.fullmatch(inner):
        return inner.split()
    items, end = [], 0
    while item := _ITEM.match(inner, end):
        end, word = item.end(), (item[2] or "").strip()
        if item[1]:
            items.append(_unquoted(item[1]))
        elif word not in ("None", "NULL", "NA", "nan"):
            if not (bare and text[0] != "(" and not word.startswith(("{", "[", ":"))):
                return None
            items.append(word)
    return items if end == len(inner) and (items or not inner or bare) else None


def _json_items(value: object) -> list[str] | None:
    if isinstance(value, dict):
        if all(isinstance(flag, bool) or flag in (0, 1) for flag in value.values()):
            return label_studio.answers_in(value) or [key for key, flag in value.items() if flag]
        return label_studio.answers_in(value)
    items: list[str] = []
    for item in value if isinstance(value, list) else ():
        answers = label_studio.answers_in(item) if isinstance(item, dict) else None
        items += answers or ([] if item is None else [cell_text(item)])
    return items


def _unquoted(text: str) -> str:
    try:
        return str(ast.literal_eval(text)) if "\\" in text else text[1:-1]
    except (ValueError, SyntaxError):
        return text[1:-1]


def split_at_punctuation(texts: Collection[str], known: Collection[str]) -> dict[str, list[str]]:
    """Return the tags in each text, where a comma or a semicolon may stand between them.

    A `known` tag is never split. A text is left out of the result if nothing shows whether it is
    one tag or several: it has only ", ", and none of its parts occurs elsewhere.

    Examples
    --------
    >>> split_at_punctuation(["bug, urgent", "Photo, colour, bug"], ["bug", "Photo, colour"])
    {'bug, urgent': ['bug', 'urgent'], 'Photo, colour, bug': ['Photo, colour', 'bug']}
    >>> split_at_punctuation(["Photo, colour"], [])
    {}
    """
    names = set(map(_key, known))
    parts = {text: _parts(text, ",;", names) for text in texts}
    uses = Counter(
        key for tags in {frozenset(map(_key, p)) for p in parts.values()} for key in tags
    )
    shown = {
        text
        for text, tags in parts.items()
        if any(uses[key] > 1 or key in names for key in map(_key, tags))
    }
    if any(len(_parts(text, ";", names)) > 1 for text in texts):
        # Beside semicolons a comma is part of a name, unless all that it parts are tags.
        names |= {_key(tag) for text in texts for tag in _parts(text, ";", names) if "," not in tag}
        return {
            text: tags if names.issuperset(map(_key, tags)) else _parts(text, ";", names)
            for text, tags in parts.items()
        }
    commas = any(len(parts[text]) > 1 for text in shown)
    return {
        text: tags for text, tags in parts.items() if commas or len(tags) < 2 or ", " not in text
    }


def _parts(text: str, marks: str, names: Collection[str]) -> list[str]:
    """Split a text at `marks`, but keep together the longest runs that are known `names`."""
    pieces: Sequence[str] = re.split(f"([{marks}])", text)
    parts, start = [], 0
    while start < len(pieces):
        ends = range(min(len(pieces), start + 2 * _MOST_PIECES - 1), start, -2)
        end = next((e for e in ends if _key("".join(pieces[start:e])) in names), start + 1)
        parts.append("".join(pieces[start:end]).strip())
        start = end + 1
    return list(filter(None, parts))


def _key(tag: str) -> str:
    return fold(tag).replace(", ", ",")
