"""Saving the answers in a file, a frame or a mapping."""

import os
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io import label_studio
from actboost.io.batches.answers import Answers
from actboost.io.cells import Table, count, quote_some
from actboost.io.number_answers import EarlierNumbers
from actboost.project.batch_files import (
    answers_in,
    earlier_labels,
    has,
    is_batch,
    is_conflicts,
    is_review,
    read_returned,
    read_typed,
    shows_rows,
)
from actboost.project.ledger import Recorded, StaleAnswer
from actboost.project.reading import FileOptions, FilePath, notify, several
from actboost.project.storage import written
from actboost.project.storage.answers import RULING, Answer, Author
from actboost.project.team.consensus import Opinions
from actboost.project.team.voting import refresh_votes

if TYPE_CHECKING:
    from actboost.project.project import Project

_QUESTIONS_SHOWN = 10
_LABEL_STUDIO = "label-studio:"  # It begins the key of each step that came from there.
_LATEST_WINS = (
    "where people differ, the last answer in the file is in force. All are kept, and `team()` "
    "weighs them instead."
)


def teach(
    project: "Project",
    answers: Any,
    *,
    who: str | None = None,
    overrule: bool = False,
    **options: Unpack[FileOptions],
) -> Recorded:
    """Record labels, all or none: a table with `row_id` and `label`, or `{row_id: label}`.

    A blank label is passed over, and a row that has a label is corrected. A table may name
    the people in a column `who`; otherwise they are `who`, which defaults to
    the user's login name. The result has the counts `labelled`, `corrected` and `unchanged`,
    and the list `new_classes`.

    A batch file is refused if it would replace a label that was given directly after the batch
    was handed out, unless `overrule` is set.
    """
    recorded = _teach(project, answers, who, overrule=overrule, **options)
    refresh_votes(project)
    return recorded


def skip(project: "Project", row_ids: Any) -> None:
    """Skip rows: they are not asked or learnt from, but are still predicted."""
    rows = project.rows.find(several(row_ids))
    project.ledger.record(rows, [None] * len(rows))


def forget(project: "Project", row_ids: Any) -> None:
    """Take the label or the skip off rows, so that they may be asked again."""
    project.ledger.clear(project.rows.find(several(row_ids)), everyones=True)


def undo(project: "Project", who: str | None = None) -> pl.DataFrame:
    """Take back the latest answers given together, and return them as `history` would.

    They are those that you gave or entered, or else those of `who`. Labels that came with the
    table are not undone.
    """
    with project.store.write():
        return _history(project, project.ledger.undo_latest(who))


def history(
    project: "Project", row_id: object = None, *, output: FilePath | None = None, raw: bool = False
) -> pl.DataFrame:
    """Return every answer about one row or about all, oldest first.

    The columns are `row_id`, `action`, `label`, `given`, `reason`, `who`, `time` and `undone`.
    """
    row = None if row_id is None else project.rows.find([row_id])[0]
    frame = _history(project, project.ledger.history(row)[::-1])
    project.outputs.write(frame, output, raw=raw)
    return frame


def _history(project: "Project", answers: list[Answer]) -> pl.DataFrame:
    text = ("action", "label", "given", "reason", "who", "time")
    return pl.DataFrame(
        [
            project.rows.row_ids([answer.row for answer in answers]),
            *(pl.Series(name, [getattr(a, name) for a in answers], pl.String) for name in text),
            pl.Series("undone", [answer.undone for answer in answers], pl.Boolean),
        ]
    )


def _teach(
    project: "Project",
    answers: Any,
    who: str | None,
    *,
    overrule: bool,
    **options: Unpack[FileOptions],
) -> Recorded:
    """Record the labels in a table, or in a mapping from `row_id` to label."""
    who = who and project.ledger.spelling(who)
    if isinstance(answers, Mapping):
        return _teach_mapping(project, answers, who)
    table = read_returned(project, answers, **options)
    found = answers_in(project, table)
    if not who and (who := _holder(project, table, found)):
        found.notes.append(f"This batch was handed to {who}, so the answers are saved as theirs.")
    guarded = not overrule and isinstance(answers, str | os.PathLike)
    if not overrule:
        _check_unit(project, table, found)
    scores = project.model.expected(found.rows)
    try:
        with project.store.write():
            written_after = _written_after(project, table, answers) if guarded else None
            recorded = _record(project, table, found, who, written_after)
    except StaleAnswer as error:
        raise ActboostError(
            f"{table.name} is out of date. {error} To keep that answer, blank the row's label "
            "in the file; to replace it, add `overrule=True`."
        ) from error
    notify(
        found.notes
        + _questions(project, found.rows, found.labels, scores)
        + _not_counted(project, [who, *found.who])
    )
    return recorded


def _check_unit(project: "Project", table: Table, found: Answers) -> None:
    """Refuse a batch of numbers that is plainly in another unit than the earlier answers."""
    if not project.ledger.task.ordered:
        return
    earlier = EarlierNumbers(earlier_labels(project, without=set(found.rows)))
    if cause := earlier.other_unit(np.array(project.ledger.task.check_all(found.labels), float)):
        raise ActboostError(
            f"Nothing in {table.name} was saved: {cause}. Convert them; or, if they are right, "
            "add `overrule=True`."
        )


def _holder(project: "Project", table: Table, found: Answers) -> str | None:
    """Return the one other member of a team to whom this batch went, if it names nobody."""
    if not project.ledger.is_team or any(found.who) or is_conflicts(table):
        return None
    if not is_batch(project, table):
        return None
    people = project.reservations.holders(found.rows, table.cells.height)
    if people & {None, Author(None).name}:
        return None
    if len(people) > 1:
        raise ActboostError(
            f"These rows were handed to {quote_some(sorted(map(str, people)))}. Say whose "
            f"answers {table.name} holds, with `who=`."
        )
    return people.pop() if people else None


def _written_after(project: "Project", table: Table, path: Any) -> int | None:
    """Return the latest answer when the project wrote this file; None if it is not one of ours.

    It is 0 for a batch, as batches share names: their rows' reservations tell instead.
    """
    if is_batch(project, table):
        return 0
    known = written.file_named(project.store, written.name_of(Path(path)))
    return known.after_answer if known.digest and shows_rows(project, table) else None


def _record(
    project: "Project", table: Table, found: Answers, who: str | None, written_after: int | None
) -> Recorded:
    """Save each person's answers as steps of their own, within the caller's transaction."""
    ledger, is_team = project.ledger, project.ledger.is_team
    people, reason = _people(project, table, found, who), "review" if is_review(table) else None
    known: set[int] = set()
    if is_team and has(table, "source"):  # Labels that come back in an export are no votes.
        labels = ledger.state().labels
        known = {r for r, y in zip(found.rows, found.labels, strict=True) if labels.get(r) == y}
    elif not is_team and len(set(found.rows)) < len(found.rows):
        known = _repeated_rows(ledger.opinions(), found.rows, people, found.labels)
    # These tables show the label in force, so what the owner writes there is no blind vote.
    informed = is_review(table) or has(table, "source", "answers")
    if is_team and (is_conflicts(table) or (informed and not who and not any(found.who))):
        reason = RULING
    seen = {}
    if written_after is not None:
        seen = _seen(project, found.rows, people, written_after, rules=reason == RULING)

    passed = {i for i, row in enumerate(found.rows) if row in known}
    if exported := label_studio.is_export(table.cells.columns):
        passed |= _old_annotations(project, table, found, people, seen)
        seen = {}

    total = Recorded(unchanged=len(passed))
    for person, positions in _as_steps(found.rows, people, ordered=not is_team):
        kept = [i for i in positions if i not in passed]
        rows = [found.rows[i] for i in kept]
        key = f"{_LABEL_STUDIO}{uuid.uuid4()}" if exported else None
        recorded = ledger.record(
            rows,
            [found.labels[i] for i in kept],
            Author(person, key=key, from_file=True, part_of=total.step),
            reason=reason,
            texts={found.rows[i]: found.typed[i] for i in kept},
            # The file's own earlier steps are not news to it.
            seen={row: seen.pop(row) for row in rows if row in seen},
        )
        total.add(recorded)
    for row, person in found.skipped:
        if row not in ledger.state().labels:
            author = Author(
                ledger.spelling(person) if person else who, from_file=True, part_of=total.step
            )
            total.add(ledger.record([row], [None], author))
    if not is_team and _people_differ(found):
        notify([f"{table.name}: {_LATEST_WINS}"])
    return total


def _old_annotations(
    project: "Project", table: Table, found: Answers, people: list[str], seen: dict[int, int]
) -> set[int]:
    """Return the positions of the answers in a Label Studio export that are not news.

    Each export repeats the answers of the last, and must not undo what was corrected here since.
    Nor does a first answer replace one that was given here after the row went out, as in `seen`.
    """
    ledger = project.ledger
    history = [answer for answer in reversed(ledger.history()) if not answer.undone]
    direct = ledger.given_directly({answer.step for answer in history})
    with project.store.read() as db:
        query = "SELECT id FROM steps WHERE key LIKE ? || '%'"
        exported = {step for (step,) in db.execute(query, (_LABEL_STUDIO,))}
    # A person's latest answer from Label Studio, or else from any file.
    history.sort(key=lambda answer: answer.step in exported)
    last = {(a.row, a.who): (a.label, a.given) for a in history if a.step not in direct}
    stale = {row for row, version in ledger.versions(seen).items() if version > seen[row]}
    old = {
        i
        for i, (row, who, label) in enumerate(zip(found.rows, people, found.labels, strict=True))
        if (label in last[row, who] if (row, who) in last else row in stale)
    }
    given, labels = set(zip(found.rows, found.labels, strict=True)), ledger.state().labels
    if kept := sorted({r for i in old if (r := found.rows[i], labels.get(r)) not in given}):
        found.notes.append(
            f"{table.name}: kept the later answer given here to {count(len(kept), 'row')}: "
            f"{quote_some(project.rows.row_ids(kept))}. To change it, teach that row by itself."
        )
    return old


def _people(project: "Project", table: Table, found: Answers, who: str | None) -> list[str]:
    """Return the person of each answer. `who` stands in where the file names nobody.

    Outside a team, it also replaces a file's only name.
    """
    named = set(filter(None, found.who))
    # Label Studio may know one's only annotator by no more than a number.
    replaceable = not project.ledger.is_team or label_studio.is_export(table.cells.columns)
    if who and len(named) == 1 and replaceable:
        return [who] * len(found.rows)
    spelt = project.ledger.spellings(named)
    return [spelt[name] if name else Author(who).name for name in found.who]


def _teach_mapping(project: "Project", answers: Mapping[Any, Any], who: str | None) -> Recorded:
    given = {k: v for k, v in answers.items() if not _blank(v)}
    labels, notes = read_typed(project, given)
    rows = project.rows.find(given)
    texts = dict(zip(rows, map(str, given.values()), strict=True))
    scores = project.model.expected(rows)
    recorded = project.ledger.record(rows, labels, Author(who), texts=texts)
    notify(notes + _questions(project, rows, labels, scores) + _not_counted(project, [who]))
    return recorded


def _questions(
    project: "Project", rows: list[int], labels: Iterable[Any], scores: np.ndarray | None
) -> list[str]:
    """Return a note on each of these answers, just saved, that looks like a slip.

    `scores` are what the model expected of the rows beforehand.
    """
    task, state = project.ledger.task, project.ledger.state()
    if task.single_class:
        return [note] if (note := project.ledger.measurements_note()) else []
    if scores is not None:
        # The model must not prompt a change to an answer by which it is judged.
        drawn = project.ledger.drawn()
        scores[[row in drawn for row in rows]] = np.nan
    others = [state.values[row] for row in state.values.keys() - set(rows)]
    asked = task.questions([task.check(label) for label in labels], others, scores)
    found = {row: text for row, text in zip(rows, asked, strict=True) if text}
    notes = [
        f"Row {row_id}: {text} It is saved; if it is a slip, teach the right one."
        for row_id, text in zip(project.rows.row_ids(list(found)), found.values(), strict=True)
    ]
    if (more := len(notes) - _QUESTIONS_SHOWN) > 0:
        notes[-more:] = [
            f"There may be {count(more, 'more slip')}. `review()` lists the likeliest."
        ]
    return notes


def _not_counted(project: "Project", people: list[str | None]) -> list[str]:
    """Return a note on those of these people whose answers the owner has stopped counting."""
    names = set(project.ledger.spellings(filter(None, people)).values())
    aside = sorted(names.intersection(project.store.setting("set_aside") or ()))
    return [f"{who}'s answers are kept but do not count, until you restore them." for who in aside]


def _seen(
    project: "Project", rows: list[int], people: list[str], written_after: int, *, rules: bool
) -> dict[int, int]:
    """Return how a file's rows stood when it was written, or they were last handed out.

    Only rows that were labelled directly since are guarded. A file may correct a file: it is
    usually the same one, mended.
    """
    state = project.ledger.state()
    in_force = state.answers
    if state.team and rules:
        in_force = state.team.opinions.rulings
    elif state.team:  # Only a person's own answer can be replaced.
        said = state.team.opinions.latest
        pairs = zip(rows, people, strict=True)
        in_force = {row: said[row][who] for row, who in pairs if who in said.get(row, ())}
    labelled = [in_force[r] for r in rows if r in in_force and in_force[r].label is not None]
    direct = project.ledger.given_directly({answer.step for answer in labelled})
    guarded = [answer.row for answer in labelled if answer.step in direct]
    if written_after:
        return dict.fromkeys(guarded, written_after)
    return project.reservations.last_handed_out(guarded)


def _people_differ(found: Answers) -> bool:
    return len(set(zip(found.rows, found.labels, strict=True))) > len(set(found.rows))


def _blank(label: object) -> bool:
    if isinstance(label, Collection) and not isinstance(label, str):  # a list of tags
        return False
    # NaN differs from itself, and pandas' NA answers a comparison with NA.
    missing = label is None or str(label == label) != "True"
    return missing or not str(label).strip()


def _as_steps(
    rows: Sequence[int], people: Sequence[str], *, ordered: bool
) -> list[tuple[str, list[int]]]:
    """Return few steps, each as its person and the positions of its answers.

    With `ordered`, the answers to each row keep their order, so that the last one wins.

    Examples
    --------
    >>> _as_steps([1, 1, 2, 2], ["ann", "bob", "bob", "ann"], ordered=True)
    [('ann', [0]), ('bob', [1, 2]), ('ann', [3])]
    """
    steps: list[tuple[str, list[int]]] = []
    of_person: dict[str, list[int]] = defaultdict(list)
    of_row: dict[int, int] = {}
    for position, (row, who) in enumerate(zip(rows, people, strict=True)):
        after = of_row.get(row, -1) if ordered else -1
        step = next((step for step in of_person[who] if step > after), len(steps))
        if step == len(steps):
            steps.append((who, []))
            of_person[who].append(step)
        steps[step][1].append(position)
        of_row[row] = step
    return steps


def _repeated_rows(
    opinions: Opinions, rows: Sequence[int], people: Sequence[str], labels: Sequence[str]
) -> set[int]:
    """Return the rows with several answers, all of which are on record.

    Saved again, each would correct the other, though nothing is new.
    """
    known: dict[int, list[bool]] = defaultdict(list)
    for row, who, label in zip(rows, people, labels, strict=True):
        earlier = opinions.latest.get(row, {}).get(who)
        known[row].append(earlier is not None and earlier.label == label)
    return {row for row, each in known.items() if len(each) > 1 and all(each)}
