"""Several items in one cell, as programs and people write them."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import chain

from actboost.io import label_studio
from actboost.io.cells import cell_text, fold

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"""\s*(?:(?:np\.str_\(|u)?({_QUOTED})\)?|([^,'"\s][^,]*))\s*,?""")
_NUMBERS = re.compile(r"[\d\s.+-]+")
_MOST_PIECES = 8  # between commas, in the name of one tag
# What stands between tags. SharePoint writes ";#", and doccano "#".
_SEMICOLON = ";#?|；"
_PUNCTUATION = _SEMICOLON + r"|[,，、]|(?<=[\w#+)])#(?=[^\W\d])"
# These may as well be part of a name.
_JOINERS = (re.compile(r" ?(?:[/&+#]|::) ?| and "), re.compile(" "))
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
    if text.startswith("__label__"):  # fastText
        return [word.removeprefix("__label__") for word in text.split()]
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


def split_tags(
    texts: Collection[str], known: Collection[str], *, joiners: bool = True
) -> dict[str, list[str]]:
    """Return the tags in each text. A text is left out if it could be one tag or several.

    A `known` tag is never split. Semicolons and commas separate tags, but ", " does so only if some
    part occurs elsewhere too. With `joiners`, so do "/", "and", a space and the like, if all the
    parts are tags in their own right and more than one text is joined so.

    Examples
    --------
    >>> split_tags(["bug, urgent", "Photo, colour, bug"], ["bug", "Photo, colour"])
    {'bug, urgent': ['bug', 'urgent'], 'Photo, colour, bug': ['Photo, colour', 'bug']}
    >>> split_tags(["Photo, colour"], []), split_tags(["credit card"], ["credit", "card"])
    ({}, {})
    """
    names = set(map(_key, known))
    parts = {text: _parts(text, _PUNCTUATION, names) for text in texts}
    if all(len(tags) < 2 for tags in parts.values()):
        return _split_at_joiners(parts, names) if joiners else parts
    clauses = {text: _parts(text, _SEMICOLON, names) for text in texts}
    if any(len(tags) > 1 for tags in clauses.values()):
        # Beside semicolons a comma is part of a name, unless all that it parts are tags.
        names |= {_key(tag) for tags in clauses.values() for tag in tags if "," not in tag}
        return {
            t: tags if names >= set(map(_key, tags)) else clauses[t] for t, tags in parts.items()
        }
    sets = {frozenset(map(_key, tags)) for tags in parts.values()}
    uses = Counter(chain(names, *sets))
    commas = any(uses[key] > 1 for keys in sets if len(keys) > 1 for key in keys)
    return {t: tags for t, tags in parts.items() if commas or len(tags) < 2 or ", " not in t}


def _split_at_joiners(parts: dict[str, list[str]], known: set[str]) -> dict[str, list[str]]:
    names = known.union(map(_key, parts))
    for joiner in _JOINERS:
        pieces = {text: joiner.split(text) for text in parts if _key(text) not in known}
        joined = {t: p for t, p in pieces.items() if len(p) > 1 and names >= set(map(_key, p))}
        if len(joined) > 1:  # The column is joined so. A text with an unknown part is in doubt.
            return {t: tags for t, tags in parts.items() if not pieces.get(t, [])[1:]} | joined
        if joined:
            return {text: tags for text, tags in parts.items() if text not in joined}
    return parts


def _parts(text: str, marks: str, names: Collection[str]) -> list[str]:
    """Split a text at `marks`, but keep together the longest runs that are known `names`."""
    pieces = re.split(f"({marks})", text)
    parts, start = [], 0
    while start < len(pieces):
        ends = range(min(len(pieces), start + 2 * _MOST_PIECES - 1), start, -2)
        end = next((e for e in ends if _key("".join(pieces[start:e])) in names), start + 1)
        parts.append("".join(pieces[start:end]).strip())
        start = end + 1
    return list(filter(None, parts))


def _key(tag: str) -> str:
    return fold(tag).replace(", ", ",")
