"""Saving answers from a file, a frame or a mapping, taking them back, and listing them."""

import os
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io import label_studio
from actboost.io.batches.answers import Answers
from actboost.io.cells import Table, quote_some
from actboost.io.number_answers import EarlierNumbers
from actboost.project import batch_files as files
from actboost.project.ledger import Recorded, StaleAnswer
from actboost.project.reading import FileOptions, FilePath, notify, several
from actboost.project.storage import written
from actboost.project.storage.answers import RULING, Author, login
from actboost.project.team.voting import refresh_votes
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

_QUESTIONS_SHOWN = 10
_LABEL_STUDIO = "label-studio:"  # It begins the key of each step that came from there.
_HISTORY = "action", "label", "given", "reason", "who", "time", "undone"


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
    who = who and project.ledger.spelling(who)
    if isinstance(answers, Mapping):
        recorded = _teach_by_id(project, answers, who)
    else:
        table = files.read_returned(project, answers, **options)
        path = Path(answers) if isinstance(answers, str | os.PathLike) else None
        recorded = _teach_table(project, table, path, who, overrule=overrule)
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
    return files.answers_frame(project, project.ledger.undo_latest(who), *_HISTORY)


def history(
    project: "Project", row_id: object = None, *, output: FilePath | None = None, raw: bool = False
) -> pl.DataFrame:
    """Return every answer about one row or about all, oldest first.

    The columns are `row_id`, `action`, `label`, `given`, `reason`, `who`, `time` and `undone`.
    """
    row = None if row_id is None else project.rows.find([row_id])[0]
    frame = files.answers_frame(project, project.ledger.history(row)[::-1], *_HISTORY)
    project.outputs.write(frame, output, raw=raw)
    return frame


def _teach_by_id(project: "Project", answers: Mapping[Any, Any], who: str | None) -> Recorded:
    """Record the labels in a mapping from `row_id` to label."""
    given = {row_id: label for row_id, label in answers.items() if not _blank(label)}
    (labels, notes), rows = files.read_typed(project, given), project.rows.find(given)
    texts = dict(zip(rows, map(str, given.values()), strict=True))
    scores = project.model.expected(rows)
    recorded = project.ledger.record(rows, labels, Author(who), texts=texts)
    notify(notes + _questions(project, rows, labels, scores) + _not_counted(project, [who]))
    return recorded


def _teach_table(
    project: "Project", table: Table, path: Path | None, who: str | None, *, overrule: bool
) -> Recorded:
    found = files.answers_in(project, table)
    if not who and (who := _holder(project, table, found)):
        found.notes.append(f"This batch was handed to {who}, so the answers are saved as theirs.")
    if project.task.ordered and not overrule:
        earlier = EarlierNumbers(files.earlier_labels(project, without=set(found.rows)))
        if cause := earlier.other_unit(np.array(project.task.check_all(found.labels), float)):
            raise ActboostError(
                f"Nothing in {table.name} was saved: {cause}. Convert them; or, if they are "
                "right, add `overrule=True`."
            )
    scores = project.model.expected(found.rows)
    try:
        with project.store.write():
            recorded = _record(project, table, found, who, None if overrule else path)
    except StaleAnswer as error:
        raise ActboostError(
            f"{table.name} is out of date. {error} To keep that answer, blank the row's label "
            "in the file; to replace it, add `overrule=True`."
        ) from error
    differ = len(set(zip(found.rows, found.labels, strict=True))) > len(set(found.rows))
    if differ and not project.is_team:
        found.notes.append(
            f"{table.name}: where people differ, the last answer in the file is in force. All are "
            "kept, and `team()` weighs them instead."
        )
    questions = _questions(project, found.rows, found.labels, scores)
    notify(found.notes + questions + _not_counted(project, [who, *found.who]))
    return recorded


def _record(
    project: "Project", table: Table, found: Answers, who: str | None, path: Path | None
) -> Recorded:
    """Save each person's answers as steps of their own. With a `path`, refuse a stale file."""
    ledger, is_team = project.ledger, project.is_team
    is_studio, named = label_studio.is_export(table.cells.columns), set(filter(None, found.who))
    # Outside a team, `who` replaces a file's only name. So it does in a file from Label Studio,
    # which may know its only annotator by no more than a number.
    if who and len(named) == 1 and (is_studio or not is_team):
        people = [who] * len(found.rows)
    else:
        spelt, nameless = ledger.spellings(named), who or login()
        people = [spelt[name] if name else nameless for name in found.who]
    kind = files.kind_of(project, table)
    reason = "review" if kind == "review" else None
    # These tables show the label in force, so what the owner writes there is no blind vote.
    informed = kind == "review" or files.has(table, "source", "answers")
    if is_team and (kind == "conflicts" or (informed and not who and not named)):
        reason = RULING
    answers = list(zip(found.rows, people, strict=True))
    seen = _seen(project, kind, path, answers, reason) if path else {}
    known = _already_known(project, table, found, people)
    if is_studio:
        known, seen = known | _old_annotations(project, table, found, people, seen), {}

    # Outside a team the last answer to a row wins, so a row's second one goes in a later step.
    steps, turns = defaultdict(list), Counter[int]()
    for i, (row, person) in enumerate(answers):
        if i not in known:
            steps[0 if is_team else turns[row], person].append(i)
            turns[row] += 1
    total = Recorded(unchanged=len(known))
    for (_, person), lines in sorted(steps.items(), key=lambda step: step[0][0]):
        texts = {found.rows[i]: found.typed[i] for i in lines}
        key = f"{_LABEL_STUDIO}{uuid.uuid4()}" if is_studio else None
        recorded = ledger.record(
            [found.rows[i] for i in lines],
            [found.labels[i] for i in lines],
            Author(person, key=key, from_file=True, part_of=total.step),
            reason=reason,
            texts=texts,
            # The file's own earlier steps are not news to it.
            seen={row: seen.pop(row) for row in texts if row in seen},
        )
        total.add(recorded)
    labels = ledger.state().labels if found.skipped else {}
    for row, name in found.skipped:
        if row not in labels:
            whose = ledger.spelling(name) if name else who
            author = Author(whose, from_file=True, part_of=total.step)
            total.add(ledger.record([row], [None], author))
    return total


def _holder(project: "Project", table: Table, found: Answers) -> str | None:
    """Return the one other member of a team to whom this batch went, if it names nobody."""
    if not project.is_team or any(found.who) or files.kind_of(project, table) != "batch":
        return None
    people = project.reservations.holders(found.rows, table.cells.height)
    if people & {None, login()}:
        return None
    if len(people) > 1:
        raise ActboostError(
            f"These rows were handed to {quote_some(sorted(map(str, people)))}. Say whose "
            f"answers {table.name} holds, with `who=`."
        )
    return people.pop() if people else None


def _seen(
    project: "Project", kind: str, path: Path, answers: list[tuple[int, str]], reason: str | None
) -> dict[int, int]:
    """Return the versions of a file's rows when we wrote it; none if it is not one of ours.

    Only rows that were labelled directly since are guarded. A file may correct a file: it is
    usually the same one, mended.
    """
    state, file = project.ledger.state(), written.file_named(project.store, written.name_of(path))
    is_batch = kind in ("batch", "conflicts")
    if not is_batch and (kind == "foreign" or not file.digest):
        return {}
    if state.team and reason != RULING:  # Only a person's own answer can be replaced.
        said = state.team.opinions.latest
        replaced = [said.get(row, {}).get(who) for row, who in answers]
    else:
        in_force = state.team.opinions.rulings if state.team else state.answers
        replaced = [in_force.get(row) for row, _ in answers]
    guarded = [old.row for old in replaced if old and old.direct and old.label is not None]
    if is_batch or not file.after_answer:  # Batches share names, so the reservations tell.
        return project.reservations.last_handed_out(guarded)
    return dict.fromkeys(guarded, file.after_answer)


def _already_known(project: "Project", table: Table, found: Answers, people: list[str]) -> set[int]:
    """Return the positions of the answers that are on record, and must not be saved again.

    In a team, labels that come back in an export would become votes. Outside one, several people's
    answers to one row would correct each other.
    """
    if project.is_team:
        labels = project.ledger.state().labels if files.has(table, "source") else {}
        return {i for i, row in enumerate(found.rows) if labels.get(row) == found.labels[i]}
    times = Counter(found.rows)
    if len(times) == len(found.rows):
        return set()
    said = {(a.row, a.who, a.label) for a in project.ledger.opinions().given}
    new = {
        each[0] for each in zip(found.rows, people, found.labels, strict=True) if each not in said
    }
    return {i for i, row in enumerate(found.rows) if times[row] > 1 and row not in new}


def _old_annotations(
    project: "Project", table: Table, found: Answers, people: list[str], seen: dict[int, int]
) -> set[int]:
    """Return the positions of the answers in a Label Studio export that are not news.

    Each export repeats the answers of the last, and must not undo what was corrected here since.
    Nor does a first answer replace one that was given here after the row went out, as in `seen`.
    """
    ledger = project.ledger
    history = [answer for answer in reversed(ledger.history()) if not answer.undone]
    with project.store.read() as db:
        query = "SELECT id FROM steps WHERE key LIKE ? || '%'"
        exported = {step for (step,) in db.execute(query, (_LABEL_STUDIO,))}
    # A person's latest answer from Label Studio, or else from any file.
    history.sort(key=lambda answer: answer.step in exported)
    last = {(a.row, a.who): (a.label, a.given) for a in history if not a.direct}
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


def _questions(
    project: "Project", rows: list[int], labels: Iterable[Any], scores: np.ndarray | None
) -> list[str]:
    """Return a note on each of these answers, just saved, that looks like a slip.

    `scores` are what the model expected of the rows beforehand.
    """
    task, state = project.task, project.ledger.state()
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


def _blank(label: object) -> bool:
    if isinstance(label, Collection) and not isinstance(label, str):  # a list of tags
        return False
    # NaN differs from itself, and pandas' NA answers a comparison with NA.
    missing = label is None or str(label == label) != "True"
    return missing or not str(label).strip()
