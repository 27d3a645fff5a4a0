"""Handing out rows in tables: new ones, skipped ones, doubtful ones and those that match."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.labels import find_class
from actboost.project.batch_files import batch_frame
from actboost.project.ledger import State
from actboost.project.reading import FilePath, Progress, notify, several
from actboost.project.rows import Rows
from actboost.project.storage.answers import Author
from actboost.tasks.base import Review

if TYPE_CHECKING:
    from actboost.project.project import Project

DEFAULT_SIZE = 10


def next_batch(
    project: "Project",
    n: int | None = None,
    *,
    again: bool = False,
    search: str | None = None,
    who: str | None = None,
    output: FilePath | None = None,
    raw: bool = False,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Hand out the `n` rows most worth labelling, 10 by default; none when none is left.

    The frame has `row_id`, the cells and an empty `label`. Rows handed out earlier are not
    repeated, unless `again`: that gives the unanswered rows of the latest batch, or with `n`
    those of all batches, latest first. With `search`, the rows are those that best match these
    words, or "phrases in quotes".

    In a team, `who` names the person that the batch is for. They get no row that they have
    answered, and some that others have.
    """
    author = Author(who and project.ledger.spelling(who))
    if n is not None and n < 1:
        raise ActboostError(f"A batch needs at least 1 row, not {n}.")
    project.outputs.check(output)
    rows = _unanswered(project, n, author.who) if again else []
    batches: list[int] = []
    if search is not None:
        rows, batches = _hand_out_matches(project, search, n or DEFAULT_SIZE, author.name)
    elif not rows:
        rows, batches = hand_out(project, n or DEFAULT_SIZE, author.name, progress)
    if again and not rows and not (author.who and project.ledger.is_team):
        # All that is left went out for an audit, and was never answered.
        rows = project.ledger.state().pending[: n or DEFAULT_SIZE]
    if progress:
        progress(len(rows), len(rows))
    try:
        frame = _written(project, batch_frame(project, rows), output, raw)
    except BaseException:
        for batch in batches:
            project.reservations.withdraw(batch)
        raise
    project.model.save_fit()
    return frame


def revisit(
    project: "Project", row_ids: Any = None, *, output: FilePath | None = None, raw: bool = False
) -> pl.DataFrame:
    """Hand out skipped rows again as a batch: those named, or all."""
    rows = None if row_ids is None else project.rows.find(several(row_ids))
    skipped = project.ledger.state().skipped
    rows = skipped if rows is None else list(dict.fromkeys(rows))
    if strangers := set(rows).difference(skipped):
        row_id = project.rows.row_ids([min(strangers)])[0]
        raise ActboostError(f"Row {row_id!r} is not skipped. Name none to revisit all that are.")
    frame = _written(project, batch_frame(project, rows), output, raw)
    with project.store.write():
        still_skipped = set(project.ledger.state().skipped)
        if rows := [row for row in rows if row in still_skipped]:
            project.ledger.clear(rows, everyones=True)
            project.reservations.hand_out(rows, project.model.reason)
    return frame


def review(
    project: "Project",
    n: int = 10,
    *,
    tag: str | None = None,
    output: FilePath | None = None,
    raw: bool = False,
) -> pl.DataFrame:
    """Return the `n` given labels that the model finds least believable.

    `belief` is the label's probability under a model fitted without it, and `suggested` is that
    model's choice. Change `label` where it is wrong, and pass the frame to `teach`: the
    labels in it then count as confirmed, and are not listed again. With `tag`, only that tag
    or class is judged.
    """
    if n < 1:
        raise ActboostError(f"A review needs at least 1 row, not {n}.")
    project.outputs.check(output)
    doubts = project.model.doubtful(n, tag)
    return _written(
        project, _for_review(project, [doubt.row for doubt in doubts], doubts), output, raw
    )


def unasked(
    project: "Project", tag: str | None = None, *, output: FilePath | None = None, raw: bool = False
) -> pl.DataFrame:
    """Return the rows that were answered before a tag was added, laid out as by `review`.

    Their labels say nothing of that tag. Add it to `label` where it applies, and pass the frame
    to `teach`. Without `tag`, these are the rows that were not asked about some tag.
    """
    project.outputs.check(output)
    state = project.ledger.state()
    doubts = project.model.doubtful(len(state.labels), tag)
    rank = {doubt.row: i for i, doubt in enumerate(doubts)}
    rows = project.ledger.unasked(tag and find_class(tag, state.classes))
    rows.sort(key=lambda row: rank.get(row, len(rank)))
    return _written(project, _for_review(project, rows, doubts), output, raw)


def _for_review(project: "Project", rows: list[int], doubts: list[Review]) -> pl.DataFrame:
    """Lay out rows with their labels and, where `doubts` has it, the model's opinion."""
    labels, suggested = project.ledger.state().labels, {d.row: d.suggested for d in doubts}
    beliefs = {doubt.row: round(doubt.belief, 4) for doubt in doubts}
    return batch_frame(
        project,
        rows,
        pl.Series("label", map(labels.get, rows), pl.String),
        pl.Series("suggested", map(suggested.get, rows), pl.String),
        pl.Series("belief", map(beliefs.get, rows), pl.Float64),
    )


def search(project: "Project", text: str, n: int = 50) -> pl.DataFrame:
    """Return the first `n` rows that hold every word of `text`, with any labels they have."""
    rows, labels = project.rows.search(text, n), project.ledger.state().labels
    known = pl.Series("label", [labels.get(row, "") for row in rows], pl.String)
    return batch_frame(project, rows, known)


def _written(
    project: "Project", frame: pl.DataFrame, output: FilePath | None, raw: bool
) -> pl.DataFrame:
    project.outputs.write(frame, output, raw=raw, batch=True)
    return frame


def _unanswered(project: "Project", n: int | None, who: str | None) -> list[int]:
    """Return the latest batch's unanswered rows or, with `n`, those of all, latest first."""
    reserved = project.ledger.state().reserved
    waiting = [held for held in reserved if held.reason != "audit" and who in (None, held.who)]
    by_batch = groupby(waiting, lambda held: held.batch)
    batches = [[held.row for held in batch] for _, batch in by_batch][::-1]
    if n is None:
        return batches[0] if batches else []
    return list(dict.fromkeys(row for batch in batches for row in batch))[:n]


def _hand_out_matches(
    project: "Project", text: str, n: int, who: str
) -> tuple[list[int], list[int]]:
    rows = _best_matches(project.rows, project.ledger.state(), text, n)
    with project.store.write():
        return rows, [project.reservations.hand_out(rows, "searched", who)] if rows else []


def hand_out(
    project: "Project", n: int, who: str, progress: Progress | None
) -> tuple[list[int], list[int]]:
    """Choose and reserve rows. Return them, and the batch's id if there are any."""
    while picks := project.picker.propose(n, who, progress=progress):
        with project.store.write():
            # Another process may have taken some of these rows while they were being chosen.
            if project.picker.is_free(picks, who):
                rows, reason = [pick.row for pick in picks], project.model.reason
                others = {p.row: p.reason for p in picks if p.reason and p.reason != reason}
                return rows, [project.reservations.hand_out(rows, reason, who, others)]
    return [], []


def _best_matches(rows: Rows, state: State, text: str, n: int) -> list[int]:
    """Return up to `n` rows, best first. Neither they nor their copies are answered or out."""
    from actboost.features.copies import originals
    from actboost.features.search import search

    cells = rows.cells()
    types = {c["name"]: c["type"] for c in rows.columns if c["type"] != "ignore"}
    first = originals(cells, types)
    free = first == np.arange(len(first))
    free[first[[*state.answers, *state.pending]]] = False
    shown = [i for i, name in enumerate(cells.columns) if name != rows.label_column]
    matches = search(cells[:, shown], text, free)
    if len(matches.rows) and not matches.complete:
        notify(["No unanswered row has all those words, so these have only some of them."])
    return matches.rows[:n].tolist()
