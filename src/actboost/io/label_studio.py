"""Label Studio's formats: tasks to import there, and the exports that come back."""

from collections.abc import Iterable
from typing import Any

from actboost.errors import ActboostError
from actboost.io.cells import cell_text, fold, quote_some
from actboost.words import count

# What its CSV and JSON-MIN exports put beside a task's data and answers.
OWN_COLUMNS = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
    | {"agreement", "history", "last_action", "reviews"}
)
# The keys under which its tags keep an answer. The later ones are read only for want of the others.
_ANSWERS = ({"choices", "number"}, {"rating", "taxonomy"})
ANNOTATOR = "annotator"
_ALL_CELLS = "cells"
_TASK_KEYS = {"id", "data", "meta", "predictions"}

Record = dict[str, Any]


def make_task(row: dict[str, Any], answers: Iterable[str]) -> dict[str, Any]:
    """Return a batch's row as a task, without the empty columns `answers`.

    Each cell is a field, for tags such as Text and Image. The field `cells` holds them all again,
    because the Table tag shows one object.
    """
    data = {name: value for name, value in row.items() if name not in answers}
    field = _ALL_CELLS
    while field in data:
        field += "_"
    return {"data": {**data, field: dict(data)}}


def is_task(record: Any) -> bool:
    """Tell whether a JSON value is a task, or an annotation with its task inside."""
    if not isinstance(record, dict):
        return False
    if isinstance(record.get("task"), dict) and "result" in record:
        return True
    data = record.get("data")
    return isinstance(data, dict) and (
        isinstance(record.get("annotations"), list) or "row_id" in data or set(record) <= _TASK_KEYS
    )


def task_rows(
    records: Iterable[tuple[int, Record]], name: str, *, by_person: bool = False
) -> tuple[list[tuple[int, Record]], str | None, list[str]]:
    """Return a row for each different answer to each task, the tag that was read, and notes.

    With `by_person`, each annotator's answer has a row, which names them as a flat export does.
    """
    rows, notes = [], []
    tasks = [(line, _as_task(record)) for line, record in records]
    tag = _label_tag([a for _, task in tasks for a in _submitted(task)], name)
    rejected = unanswered = 0
    for line, task in tasks:
        submitted = _submitted(task)
        kept = [annotation for annotation in submitted if not _is_rejected(annotation)]
        rejected += len(submitted) - len(kept)
        kept = [annotation for annotation in kept if annotation.get("ground_truth")] or kept
        given = [(label, a) for a in kept if (label := _label(a, tag))]
        unanswered += len(kept) - len(given)
        row = task["data"]
        if "id" in task and not {"id", "row_id"} & set(row):
            row = {"id": task["id"], **row}
        own, chosen = cell_text(row.get("label")), [label for label, _ in given if label != "[]"]
        if not chosen and (own or not given):
            given = [(own, kept[0] if kept else {})]
        if by_person:
            rows += [(line, {**row, "label": label, **_author(a)}) for label, a in given]
        else:
            rows += [(line, {**row, "label": y}) for y in dict.fromkeys(chosen or [given[0][0]])]
    if rejected:
        notes.append(f"{name}: passed over {count(rejected, 'annotation')} that a review rejected.")
    if unanswered:
        notes.append(f"{name}: passed over {count(unanswered, 'annotation')} of other tags only.")
    return rows, tag, notes


def is_export(names: Iterable[str]) -> bool:
    """Tell whether a table with these columns came from Label Studio."""
    return {"annotation_id", ANNOTATOR} <= set(names)


def answer_column(names: Iterable[str], known: Iterable[str]) -> str | None:
    """Return a flat export's column of answers: the only one that nothing else explains."""
    names = set(names)
    if not is_export(names):
        return None
    # Where a tag has the name of one of the task's fields, the field moves aside.
    moved = {name for name in names if f"_data_{name}" in names}
    unexplained = names - OWN_COLUMNS - set(known) - {f"_data_{name}" for name in moved}
    rest = sorted(name for name in unexplained | moved if name.rstrip("_") != _ALL_CELLS)
    if len(rest) > 1:
        raise ActboostError(
            f"The labels in this Label Studio export could be in {quote_some(rest)}. "
            'Name the tag "label", or rename that column.'
        )
    return rest[0] if rest else None


def _as_task(record: Record) -> Record:
    if not is_task(record):
        return {"data": record}
    # Target storage keeps each annotation in a file of its own, with the task inside.
    return record if "data" in record else {"data": {}, **record["task"], "annotations": [record]}


def _author(annotation: Record) -> Record:
    """Return the columns of a flat export that name an annotation, and who made it."""
    person = annotation.get("completed_by")
    person = person.get("email") or person.get("id") if isinstance(person, dict) else person
    return {ANNOTATOR: cell_text(person), "annotation_id": annotation.get("id")}


def _submitted(task: Record) -> list[Record]:
    annotations = task.get("annotations") or []
    return [a for a in annotations if isinstance(a, dict) and not a.get("was_cancelled")]


def _is_rejected(annotation: Record) -> bool:
    if annotation.get("last_action"):
        return bool(annotation["last_action"] == "rejected")
    reviews = [review for review in annotation.get("reviews") or [] if isinstance(review, dict)]
    reviews.sort(key=lambda review: str(review.get("created_at")))
    return bool(reviews) and reviews[-1].get("accepted") is False


def _results(annotation: Record) -> list[tuple[str, Record]]:
    """Return the name and the value of each tag in an annotation."""
    results = (r for r in annotation.get("result") or [] if isinstance(r, dict))
    return [
        (fold(str(r.get("from_name"))), r["value"])
        for r in results
        if isinstance(r.get("value"), dict)
    ]


def _label_tag(annotations: list[Record], name: str) -> str | None:
    """Return the tag that holds the labels: the one named "label", or else the only one."""
    results = [result for annotation in annotations for result in _results(annotation)]
    if any(tag == "label" and answers_in(value) for tag, value in results):
        return "label"
    kinds = ({tag for tag, value in results if keys & set(value)} for keys in _ANSWERS)
    tags = next(filter(None, kinds), set())
    if results and not tags:
        raise ActboostError(
            f"{name}: no annotation has an answer. Label with a Choices, Number or Rating tag."
        )
    if len(tags) > 1:
        raise ActboostError(
            f"{name}: the labels could be in the tags {quote_some(sorted(tags))}. "
            'Name the right one "label".'
        )
    return next(iter(tags), None)


def _label(annotation: Record, tag: str | None) -> str:
    """Return an annotation's answer as a cell, which is blank if it answers other tags only."""
    if not (results := _results(annotation)):
        return "[]"  # This is no answer for a class, but for tags it says that none applies.
    chosen = [
        answer for name, value in results if name == tag for answer in answers_in(value) or ()
    ]
    return cell_text(chosen) if len(chosen) > 1 else "".join(chosen)


def answers_in(value: Record) -> list[str] | None:
    """Return the answers in the value of one of Label Studio's tags, or None if it is not one."""
    keys = ("choices", "number", "rating", "taxonomy", *(["text"] if len(value) == 1 else []))
    if (found := next((value[key] for key in keys if key in value), None)) is None:
        return None
    # A taxonomy gives the path to each choice.
    items = found if isinstance(found, list) else [found]
    return [cell_text(item[-1] if item and isinstance(item, list) else item) for item in items]
