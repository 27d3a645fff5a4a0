"""Turn text that someone typed into a class, for every front end and every file."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from actboost.errors import ActboostError
from actboost.io import limits, tools
from actboost.io.cells import FLAGS, MISSING, Table, fold, is_missing, quote, quote_some
from actboost.io.exports import predicted_rows
from actboost.io.formulas import unguard
from actboost.io.lists import listed
from actboost.io.numerals import parse_numbers
from actboost.io.typed import all_as_text
from actboost.words import count

_NUMBER = re.compile(r"[+-]?[0-9]{1,15}(?:[.,][0-9]{1,15})?")
_FULL_STOP = re.compile(r"(?<=\w)\.$")
# Three zeros after the mark may be a thousand.
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,](?!000$)0+")
# Classes repeat and are few. More distinct numbers than this, seldom repeated, are measurements.
_MOST_FRACTIONAL_CLASSES = 9
_MOST_WHOLE_CLASSES = 20
_LABELS_PER_CLASS = 3
_NUMERIC_SHARE = 0.9


class Labels(NamedTuple):
    """A class or None for each text, the classes that are new, and notes on doubtful matches."""

    labels: list[str | None]
    new: list[str]
    notes: list[str]


def class_key(text: str) -> str:
    """Return what all spellings of a class share: it has no case, padding, "." or ".0"."""
    key = _FULL_STOP.sub("", fold(text))
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(key)) else key


def class_name(text: str) -> str:
    """Return the name that a new class gets from the text that first gives it."""
    return unicodedata.normalize("NFC", text).strip()


def find_class(text: str, classes: Iterable[str]) -> str | None:
    """Return the class that `text` names, or None if it would be a new one.

    Examples
    --------
    >>> find_class(" SPAM", ["spam", "1"]), find_class("1.0", ["spam", "1"])
    ('spam', '1')
    """
    classes = list(classes)
    for spelling in (str, fold, class_key):
        wanted = spelling(text)
        for name in classes:
            if spelling(name) == wanted:
                return name
    return None


def suggest_class(text: str, classes: Iterable[str]) -> str | None:
    """Return the class that `text` may be a slip for."""
    by_key = {fold(name): name for name in classes}
    alike = _same_value(text, by_key.values())
    close = difflib.get_close_matches(fold(text), by_key, n=1)
    return alike[0] if alike else by_key[close[0]] if close else None


def not_a_class(text: str, classes: Sequence[str], place: str = "") -> ActboostError:
    """Return the error for a label outside a closed list of classes."""
    close = suggest_class(text, classes)
    return ActboostError(
        f"{place}{': ' * bool(place)}{quote(text)} is not one of the classes, and their list is "
        + (f"closed. Is it a slip for {quote(close)}?" if close else "closed.")
        + f" The classes are {quote_some(classes)}; `set_classes()` adds to them."
    )


def read_labels(texts: Iterable[str | None], classes: Iterable[str] = ()) -> Labels:
    """Return each text's class. The texts may have been through a spreadsheet.

    Besides the spellings that `find_class` accepts, a number or a flag joins the one class in
    `classes` that a spreadsheet would have saved so: 1 for 01, 0.5 for 0.50, WAHR for true.
    """
    texts, classes = list(texts), list(classes)
    by_key = {class_key(name): name for name in reversed(classes)}
    found: dict[str | None, str | None] = {None: None}
    result = Labels([], [], [])
    keys = {text: class_key(text) for text in dict.fromkeys(texts) if text is not None}
    # A new class takes its first plain spelling: "1" and "low" rather than "1.0" and "low.".
    plain = {
        key: text for text, key in reversed(keys.items()) if class_name(text).casefold() == key
    }
    for text, key in keys.items():
        if key and key not in by_key:
            by_key[key] = _respelled_or_new(plain.get(key, text), classes, result)
        found[text] = find_class(text, classes) or by_key.get(key)
        if len(classes) + len(result.new) > limits.MAX_CLASSES:
            raise ActboostError(
                f"There are more than {limits.MAX_CLASSES:,} different labels, which is the limit: "
                f"{quote_some(result.new[:3])} and so on. Check that this column holds classes; "
                'for measurements, use `task="number"`.'
            )
    return result._replace(labels=[found[text] for text in texts])


def _respelled_or_new(text: str, classes: list[str], result: Labels) -> str:
    name, alike = class_name(text), _same_value(text, classes)
    # A spreadsheet drops the last zero of 1.10, but 1.10 beside a class 1.1 was typed on purpose.
    if len(alike) == 1 and _decimals(name) <= _decimals(alike[0]):
        result.notes.append(
            f"Took {quote(name)} for the class {quote(alike[0])}, as a spreadsheet may have "
            "respelled it. If they differ, add the class with `set_classes()` and teach it again."
        )
        return alike[0]
    result.new.append(name)
    return name


def _same_value(text: str, classes: Iterable[str]) -> list[str]:
    value = _value(text)
    return [] if value is None else [name for name in classes if _value(name) == value]


def _value(text: str) -> Decimal | str | None:
    key = fold(text)
    return Decimal(key.replace(",", ".")) if _NUMBER.fullmatch(key) else FLAGS.get(key)


def _decimals(number: str) -> int:
    return len(number.replace(",", ".").partition(".")[2])


class KnownLabels(NamedTuple):
    """The positions of the labelled rows, their labels, the classes that are new, and notes."""

    rows: list[int]
    labels: list[str]
    new_classes: list[str]
    notes: list[str]


def filled_cells(
    table: Table, column: str, classes: Sequence[str] = (), advice: str = ""
) -> tuple[list[int], pl.Series, list[str]]:
    """Return the positions and texts of a column's answers, and notes on the cells passed over.

    A spelling of a missing value, such as NA or ?, is no answer unless it is among `classes`; the
    note on those ends with `advice`. Nor is a prediction in an export, or a rejected answer.
    """
    text, notes = typed_labels(table, column, classes), []
    # A lone minus is a class where there is a plus to go with it.
    kept = set(map(fold, classes)) | ({"-"} if "+" in classes or (text == "+").any() else set())
    absent = is_missing(text, [word for word in MISSING if word not in kept])
    if len(spelled := text.filter(absent & (text != ""))):
        notes.append(
            f"{table.name}: took {count(len(spelled), 'row')} marked "
            f"{quote_some(spelled.unique(maintain_order=True))} as not labelled.{advice}"
        )
    passed_over = {
        "whose source is 'predicted'": predicted_rows(table.cells) & (fold(column) == "label"),
        "that the labelling tool marks as rejected or unseen": tools.withdrawn(table.cells, text),
    }
    for reason, rows in passed_over.items():
        if n := int((rows & ~absent).sum()):
            notes.append(f"{table.name}: took no label from {count(n, 'row')} {reason}.")
            absent |= rows
    return (~absent).arg_true().to_list(), text.filter(~absent), notes


def typed_labels(table: Table, column: str, classes: Sequence[str] = ()) -> pl.Series:
    """Return a column's cells as they were typed, without padding or a guarding apostrophe."""
    text = all_as_text(table.cells[column]).str.strip_chars()
    return text.zip_with(text.is_in(list(classes)), unguard(text))


def known_labels(
    table: Table, column: str, classes: Sequence[str] = (), *, closed: bool = False
) -> KnownLabels:
    """Return the rows of a column that have a class. With `closed`, a new class is an error."""
    table = tools.with_rejections_as_labels(table, column, classes)
    advice = " If that is a class, name it in `classes=` when you make the project."
    rows, texts, notes = filled_cells(table, column, classes, advice)
    labels, new, doubts = read_labels(single_labels(table, rows, texts, classes), classes)
    if closed and new:
        raise not_a_class(new[0], classes, table.place(rows[labels.index(new[0])]))
    pairs = [(row, label) for row, label in zip(rows, labels, strict=True) if label]
    notes += [f"{table.name}: {doubt[0].lower()}{doubt[1:]}" for doubt in doubts]
    return KnownLabels([row for row, _ in pairs], [label for _, label in pairs], new, notes)


def single_labels(
    table: Table, rows: list[int], texts: pl.Series, classes: Sequence[str] = ()
) -> pl.Series:
    """Replace each list of one item, as labelling tools write a label, by that item."""
    bracketed = texts.filter(texts.str.contains(r'^(?:\[|\{\s*"|c\(")')).unique(maintain_order=True)
    lists = {cell: listed(cell) for cell in bracketed if cell not in classes}
    # Pairs of numbers in a text file, such as [0, 10], are the names of intervals.
    if not table.typed and all(_is_interval(items) for items in lists.values()):
        lists = dict.fromkeys(lists)
    for cell, items in lists.items():
        if len(items or ()) > 1:
            problem = (
                "holds several choices, but a row takes one label. Keep one; or, to give rows "
                'several, make the project with `task="tags"`.'
            )
        elif (items[0] if items else cell).startswith("{"):
            problem = (
                "is a region or another record, and not a label. In Label Studio, label with a "
                "Choices, Number or Rating tag."
            )
        else:
            continue
        place = table.place(rows[(texts == cell).arg_true()[0]])
        raise ActboostError(f"{place}: {quote(cell)} {problem}")
    single = {cell: "".join(items).strip() for cell, items in lists.items() if items is not None}
    return texts.replace(single) if single else texts


def _is_interval(items: list[str] | None) -> bool:
    return len(items or ()) == 2 and parse_numbers(pl.Series(items)).count() == 2


def measurements_note(labels: Sequence[str]) -> str | None:
    """Return a warning if these labels look like measurements or tags, and not like classes."""
    distinct = pl.Series(list(dict.fromkeys(labels)), dtype=pl.String)
    if len(distinct) <= _MOST_FRACTIONAL_CLASSES:
        return None
    if 2 * len(lists := distinct.filter(distinct.str.contains("|", literal=True))) > len(distinct):
        return (
            f"Each list of labels, such as {quote_some(lists[:1])}, counts as a class of its own. "
            'If they are tags, make the project with `task="tags"`.'
        )
    values = parse_numbers(distinct.str.replace(r"\s*[\p{L}°/]+$", "")).drop_nulls()
    are_codes = (values == values.round()).all() and len(distinct) <= _MOST_WHOLE_CLASSES
    repeat = len(labels) >= _LABELS_PER_CLASS * len(distinct)
    if are_codes or repeat or len(values) < _NUMERIC_SHARE * len(distinct):
        return None
    return (
        f"The {len(labels):,} labels are {len(distinct):,} different numbers, such as "
        f"{quote_some(distinct[:2])}, and each counts as a class of its own. If they are "
        'measurements, make the project with `task="number"`.'
    )
