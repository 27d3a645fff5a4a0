"""Copies: rows that are surely one thing, so that one answer speaks for them all."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from urllib.parse import unquote

import numpy as np
import polars as pl

from actboost.features.schema.values import as_strings
from actboost.io.references import OTHER, columns_for

_IDENTIFYING = ("title", "abstract", "authors", "year", "doi", "pmid", "url", "notes", OTHER)
_LONG = 40  # letters and digits. Shorter texts, such as "Letter to the Editor", recur by chance.
# Below this length a sign, a decimal point or a reference's authors may be all that differs.
_SHORT, _SIGNS = 200, r"[+<>]|(?:^|\s)-\d|\d[.,]\d"
_LONGEST_PLACEHOLDER = 400  # characters
_MOST_COMPARED = 200  # different works under one key, which bounds the time
_PLACEHOLDER = (
    r"(?i)\b(?:no|not|without)\b(?: \w+){0,2} (?:abstract|summary|description)"
    r"|(?:abstract|summary|description)(?: \w+){0,2} (?:not|unavailable)\b"
)
_DOI = r"(10\.\d{4,9}(?:\.\d+)*(?:/|%2f) ?[^\s?]+)"
# Where each identifier stands, in lower case. A note may cite another work, so in notes and other
# fields only the start of a line counts.
_DOI_IN = {
    "doi": _DOI,
    OTHER: r"(?m)^(?:d[io]|id|l[1-4k]|m[13]|n1)  - (?:doi:? ?|https?://\S*doi\.org/)*" + _DOI,
    "notes": r"(?m)^doi: ?" + _DOI,
    "url": r"[/=](10\.\d{4,9}(?:/|%2f)[^\s?#&]+)",
}
# What follows a DOI: another DOI, a page of the publisher's site, or punctuation.
_AFTER_DOI = r"""[;,]10\.\d{4,9}/.*|(?:/(?:full|abstract|meta|html)|[./]e?pdf)?[.,;/)\]}>'"]*$"""
_PMID_IN = {
    "pmid": r"^\D*?0*([1-9]\d{0,8})(?:\.0|/)?\s*$",
    "url": r"(?:pubmed\.ncbi\.nlm\.nih\.gov|nih\.gov/pubmed)/([1-9]\d{0,8})\b",
    OTHER: r"(?m)^(?:pm  - |(?:an|c3|m1|n1)  - (?:pmid|pubmed|medline):? ?)([1-9]\d{0,8})\b",
    "notes": r"(?m)^pmid: ?([1-9]\d{0,8})\b",
}
# Under these tags a bare number is a PubMed id only if the reference is from such a database.
_PMID_TAGS = {"an": "pubmed$|nlm$|(?:ovid )?medline", "c2": "scopus", "c5": "embase"}
_PMID_TAGS["id"] = "ovid medline"  # A short ID is only the number of a record in a library.


def reference_columns(names: list[str]) -> list[str]:
    """Return the columns of titles and of abstracts, in that order, if both are there."""
    found = columns_for(names)
    return [found["title"][0], found["abstract"][0]] if {"title", "abstract"} <= set(found) else []


def identifying_columns(names: list[str]) -> list[str]:
    """Return the columns that `originals` reads whether or not the model uses them."""
    found = columns_for(names)
    return [name for field in _IDENTIFYING for name in found.get(field, ())]


def joined(frame: pl.DataFrame) -> pl.Series:
    """Return each row's cells as one text."""
    cells = pl.DataFrame([as_strings(column) for column in frame])
    return cells.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()


def originals(
    frame: pl.DataFrame, types: Mapping[str, str], given: pl.DataFrame | None = None
) -> np.ndarray:
    """Return for each row the first row that it is a copy of, or the row itself.

    Rows are copies if they have the same DOI or PubMed id, or the same long text and neither of
    those differs. A reference's text is its title and abstract. Any other row must agree in every
    column that the model uses. Equal numbers and categories alone never make copies.

    Parameters
    ----------
    frame, types
        The table, and the type of each column that the model uses.
    given
        The same rows with their `identifying_columns`, if `frame` lacks those.

    Examples
    --------
    >>> titles = ["Tea and sleep", "Editorial", "TEA AND SLEEP: A TRIAL", "Editorial"]
    >>> dois = ["10.1000/tea", "", "https://doi.org/10.1000/TEA", ""]
    >>> originals(pl.DataFrame({"title": titles, "doi": dois}), {"title": "text"}).tolist()
    [0, 1, 0, 3]
    """
    cells = _reference_cells(frame if given is None else given)
    texts = [name for name, kind in types.items() if kind == "text"]
    is_reference = "title" in cells and bool(cells.keys() & {"abstract", "doi", "pmid"})
    if not is_reference and not texts:  # A DOI beside numbers says only where they were published.
        return np.arange(frame.height)
    blank = pl.repeat("", frame.height, eager=True)
    authors = cells.get("authors", blank)

    def one_work(a: int, b: int) -> bool:
        """Tell that rows with one identifier are not parts of a book or of a supplement."""
        if is_reference:
            return _overlap(cells["title"], a, b) > 0.5 or _overlap(authors, a, b) > 0
        return all(_overlap(as_strings(frame[[a, b], name]), 0, 1) > 0.5 for name in texts)

    groups = _Groups(frame.height, [_dois(cells, blank), _pmids(cells, blank)])
    for ids in groups.identifiers:
        groups.join(ids, one_work)
    keys = _reference_keys(cells, blank) if is_reference else _row_keys(frame, types, texts)
    groups.join(keys, groups.agree)
    return groups.firsts()


class _Groups:
    """Rows that have been joined, directly or through others. A group is known by its first row."""

    def __init__(self, n_rows: int, identifiers: list[pl.Series]) -> None:
        self.identifiers, self._parents = identifiers, np.arange(n_rows)
        self._ids: dict[int, list[set[str]]] = {}

    def join(self, keys: pl.Series, allowed: Callable[[int, int], bool]) -> None:
        """Join each row to the first earlier one that has its key, and that is `allowed`."""
        rows = (keys.is_not_null() & keys.is_duplicated()).arg_true()
        earlier: dict[object, list[int]] = {}
        for row, key in zip(rows, keys.gather(rows), strict=True):
            others = earlier.setdefault(key, [])
            other = next((o for o in others[:_MOST_COMPARED] if allowed(o, row)), None)
            if other is None:
                others.append(row)
                continue
            first, last = sorted((self._first(other), self._first(row)))
            self._ids[first] = list(map(set.union, self._ids_of(first), self._ids_of(last)))
            self._parents[last] = first

    def agree(self, a: int, b: int) -> bool:
        """Tell that no identifier differs between the groups of two rows."""
        pairs = zip(self._ids_of(self._first(a)), self._ids_of(self._first(b)), strict=True)
        return not any(ours and theirs and ours.isdisjoint(theirs) for ours, theirs in pairs)

    def firsts(self) -> np.ndarray:
        """Return the first row of each row's group."""
        firsts = self._parents
        while (firsts != firsts[firsts]).any():
            firsts = firsts[firsts]
        return firsts

    def _first(self, row: int) -> int:
        while self._parents[row] != row:
            row = int(self._parents[row])
        return row

    def _ids_of(self, first: int) -> list[set[str]]:
        return self._ids.get(first) or [{ids[first]} - {None} for ids in self.identifiers]


def _reference_cells(table: pl.DataFrame) -> dict[str, pl.Series]:
    """Return the text of each identifying field that the table has, with "" for a blank."""
    cells = {}
    for field, names in columns_for(table.columns).items():
        if field in _IDENTIFYING:
            parts = [as_strings(table[name]).replace("", None) for name in names]
            every = pl.concat_str(parts, separator="\n", ignore_nulls=True)
            cell = every if field in ("notes", "url") else pl.coalesce(parts)
            cells[field] = pl.select(cell.fill_null("")).to_series()
    return cells


def _found(cells: Mapping[str, pl.Series], patterns: Mapping[str, str]) -> list[pl.Series]:
    return [cells[f].str.to_lowercase().str.extract(patterns[f]) for f in patterns if f in cells]


def _dois(cells: Mapping[str, pl.Series], blank: pl.Series) -> pl.Series:
    """Return each row's DOI in one spelling, or null."""
    dois = pl.select(pl.coalesce(*_found(cells, _DOI_IN), blank.replace("", None))).to_series()
    escaped = dois.str.contains("%", literal=True).arg_true()
    dois.scatter(escaped, pl.Series(map(unquote, dois.gather(escaped)), dtype=pl.String))
    return dois.str.replace_all(r"\p{Pd}", "-").str.replace_all(r"[\\ ]|" + _AFTER_DOI, "")


def _pmids(cells: Mapping[str, pl.Series], blank: pl.Series) -> pl.Series:
    """Return each row's PubMed id as digits, or null."""
    other = cells.get(OTHER, blank).str.to_lowercase()
    bare = [
        pl.when(other.str.contains(f"(?m)^d[bp]  - (?:{databases})")).then(
            other.str.extract(rf"(?m)^{tag}  - ([1-9]\d{{{6 if tag == 'id' else 0},7}})$")
        )
        for tag, databases in _PMID_TAGS.items()
    ]
    return pl.select(pl.coalesce(*_found(cells, _PMID_IN), *bare)).to_series()


def _overlap(texts: pl.Series, a: int, b: int) -> float:
    """Return the share of the shorter text's words that the other has, or 1 if one has none."""
    plain = (unicodedata.normalize("NFKD", texts[row] or "").casefold() for row in (a, b))
    x, y = (set(re.findall(r"\w\w+", re.sub("[\u0300-\u036f]", "", text))) for text in plain)
    return len(x & y) / min(len(x), len(y)) if x and y else 1


def _letters(texts: pl.Series) -> pl.Series:
    """Return each text's letters and digits, without case or accents."""
    plain = texts.fill_null("").str.normalize("NFKD").str.to_lowercase()
    return plain.str.replace_all(r"[\W_\x{300}-\x{36f}]+", "")


def _text_key(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return what equal texts have in common, and the number of letters in each."""
    letters = _letters(texts)
    lengths = letters.str.len_chars()
    signs = texts.set(lengths >= _SHORT, "").fill_null("").str.extract_all(_SIGNS).list.join("")
    return letters + signs, lengths


def _is_placeholder(texts: pl.Series) -> pl.Series:
    short = texts.fill_null("").set(texts.str.len_chars() > _LONGEST_PLACEHOLDER, "")
    return short.str.contains(_PLACEHOLDER)


def _reference_keys(cells: Mapping[str, pl.Series], blank: pl.Series) -> pl.Series:
    """Return a key for the title and abstract of each reference, or null if they are not long."""
    titles, title_lengths = _text_key(cells["title"])
    abstracts = cells.get("abstract", blank)
    both = pl.DataFrame({"title": titles, "abstract": abstracts})
    # A placeholder in any language is a short abstract that several titles have.
    shared = both.select(pl.col("title").n_unique().over("abstract") > 1).to_series()
    shared &= abstracts.str.len_chars() <= _LONGEST_PLACEHOLDER
    # Abstracts are long, so only those under a title that recurs are compared.
    abstracts = abstracts.set(shared | titles.is_unique(), "")
    abstracts, lengths = _text_key(abstracts.set(_is_placeholder(abstracts), ""))
    lengths += title_lengths
    first_author = _letters(cells.get("authors", blank).str.extract(r"(\w\w+)"))
    citation = first_author + cells.get("year", blank).str.extract(r"(\d{4})").fill_null("")
    keys = pl.concat_str(titles, abstracts, citation.set(lengths >= _SHORT, ""), separator=" ")
    return pl.select(pl.when(lengths >= _LONG).then(keys)).to_series()


def _row_keys(frame: pl.DataFrame, types: Mapping[str, str], texts: list[str]) -> pl.Series:
    """Return a key for the columns that the model uses, or null if a row's text is not long."""
    keys, total = {}, pl.zeros(frame.height, pl.UInt32, eager=True)
    for name, kind in types.items():
        column = frame[name]
        if name in texts:
            column, lengths = _text_key(text := as_strings(column))
            total += lengths * ~_is_placeholder(text)
        elif kind == "category":
            column = as_strings(column).str.strip_chars().str.to_lowercase()
        keys[name] = column.fill_nan(None) if column.dtype.is_float() else column
    return pl.DataFrame(keys).hash_rows().set(total < _LONG, None)
