"""Keyword rules: a table of `keyword` and `label`, applied to rows of text."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import Table, quote, quote_some
from actboost.io.guesses import guess_texts
from actboost.io.read import find_column

MAX_KEYWORDS, MAX_KEYWORD_LENGTH, MAX_WILDCARDS = 2000, 200, 3
KEYWORD_COLUMNS = ("keyword", "keywords")
# Thai to Khmer, and Chinese and Japanese, are written without spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff]")

Rules = list[tuple[str, str]]  # a keyword and its class


def first_column(table: Table, names: Sequence[str]) -> str | None:
    """Return the first of these columns that the table has, however it is spelled there."""
    found = (find_column(table.cells.columns, name, required=False) for name in names)
    return next(filter(None, found), None)


def read_pairs(table: Table, names: Sequence[str]) -> list[tuple[int, str, str]]:
    """Return the place, the cell and the class of each row that has a cell in such a column."""
    column, label = first_column(table, names), first_column(table, ("label", "class"))
    if not column or not label:
        raise ActboostError(
            f"{table.name} needs the columns label and {names[0]}. "
            f"It has {quote_some(table.cells.columns, 30)}."
        )
    pairs = table.cells.select(pl.col(column, label).cast(pl.String).str.strip_chars()).rows()
    for row, (cell, name) in enumerate(pairs):
        if cell and not name:
            raise ActboostError(f"{table.place(row)}: {quote(cell)} has no label. Fill it in.")
    return [(row, cell, name) for row, (cell, name) in enumerate(pairs) if cell]


def read_rules(table: Table) -> Rules:
    """Return a table's rules. A cell may hold several keywords, separated by `|`."""
    rules: dict[tuple[str, str], None] = {}
    for row, cell, label in read_pairs(table, KEYWORD_COLUMNS):
        for keyword in (re.sub(r"\*+", "*", part.strip()) for part in cell.split("|")):
            if len(keyword) > MAX_KEYWORD_LENGTH or keyword.count("*") > MAX_WILDCARDS:
                raise ActboostError(
                    f"{table.place(row)}: {quote(keyword)} is past the limit for a keyword, which "
                    f"is {MAX_KEYWORD_LENGTH} characters and {MAX_WILDCARDS} stars. Shorten it."
                )
            if keyword.replace("*", "").strip():
                rules[keyword, label] = None
        if len(rules) > MAX_KEYWORDS:
            raise ActboostError(
                f"{table.name} has more than {MAX_KEYWORDS:,} keywords, which is the limit. Keep "
                "the most telling ones."
            )
    if not rules:
        raise ActboostError(f"{table.name} has no keyword. Write one on each line, with its label.")
    return list(rules)


def apply_rules(rules: Rules, texts: pl.Series, *, several: bool = False) -> pl.DataFrame:
    """Return for each text the class with the most keywords in it, and a `confidence`.

    The `text` of the result is blank where no keyword occurs, or two classes tie. A keyword is a
    whole word or phrase, in any case, and `*` in it stands for any letters. With `several`, the
    result lists every class that has a keyword in the text.

    Examples
    --------
    >>> texts = pl.Series(["Refunded twice", "the card is lost", "cardigan"])
    >>> apply_rules([("refund*", "money"), ("card", "cards")], texts)["text"].to_list()
    ['money', 'cards', '']
    """
    classes, texts = list(dict.fromkeys(label for _, label in rules)), texts.str.normalize("NFKC")
    votes = np.zeros((len(texts), len(classes) + 1), np.int32)  # the last is for "no guess"
    for keyword, label in rules:
        votes[:, classes.index(label)] += texts.str.contains(_pattern(keyword)).to_numpy()
    if several:
        found, which = np.unique(votes[:, :-1] > 0, axis=0, return_inverse=True)
        lists = guess_texts(list(compress(classes, row)) or None for row in found)
        text = lists.gather(which.ravel())
        return pl.DataFrame({"text": text}).with_columns(confidence=pl.lit(None, pl.Float64))
    second, most = np.sort(votes, axis=1)[:, -2:].T
    best = np.where(most > second, votes.argmax(axis=1), len(classes))
    # Laplace's rule of succession, on the keywords found.
    confidence = (most + 1) / (votes.sum(axis=1) + 2)
    return pl.DataFrame({"text": pl.Series([*classes, ""]).gather(best), "confidence": confidence})


def _pattern(keyword: str) -> str:
    keyword = pl.Series([keyword]).str.normalize("NFKC")[0]
    words = [r"\w*".join(map(pl.escape_regex, word.split("*"))) for word in keyword.split()]
    start, end = (
        r"\b" if letter.isalnum() and not _UNSPACED.match(letter) else ""
        for letter in (keyword[0], keyword[-1])
    )
    return "(?i)" + start + r"\s+".join(words) + end
