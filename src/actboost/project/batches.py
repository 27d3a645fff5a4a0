"""Handing out rows in tables: new ones, skipped ones, doubtful ones and those that match."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.labels import find_class
from actboost.project.batch_files import batch_frame, text_column, write_batch
from actboost.project.reading import FilePath, Progress, notify, several
from actboost.project.storage.answers import login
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
    if n is not None and n < 1:
        raise ActboostError(f"A batch needs at least 1 row, not {n}.")
    project.outputs.check(output)
    who, size, batch = who and project.ledger.spelling(who), n or DEFAULT_SIZE, 0
    if search is not None:
        rows = _best_matches(project, search, size)
        batch = project.reservations.hand_out(rows, "searched", who or login()) if rows else 0
    elif not (again and (rows := _unanswered(project, n, who or None))):
        rows, batch = project.picker.for_file(size, who or login(), progress)
    if again and not rows and not (who and project.is_team):
        # All that is left went out for an audit, and was never answered.
        rows = project.ledger.state().pending[:size]
    if progress:
        progress(len(rows), len(rows))
    try:
        frame = write_batch(project, batch_frame(project, rows), output, raw)
    except BaseException:
        if batch:  # It never reached anyone.
            project.reservations.withdraw(batch)
        raise
    project.model.save_fit()
    return frame


def revisit(
    project: "Project", row_ids: Any = None, *, output: FilePath | None = None, raw: bool = False
) -> pl.DataFrame:
    """Hand out skipped rows again as a batch: those named, or all."""
    skipped = project.ledger.state().skipped
    rows = skipped if row_ids is None else list(dict.fromkeys(project.rows.find(several(row_ids))))
    if strangers := set(rows).difference(skipped):
        row_id = project.rows.row_ids([min(strangers)])[0]
        raise ActboostError(f"Row {row_id!r} is not skipped. Name none to revisit all that are.")
    frame = write_batch(project, batch_frame(project, rows), output, raw)
    with project.store.write():  # Once they are written, they count as handed out.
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
    doubts = project.model.doubtful(tag)[:n]
    return write_batch(project, _for_review(project, [d.row for d in doubts], doubts), output, raw)


def unasked(
    project: "Project", tag: str | None = None, *, output: FilePath | None = None, raw: bool = False
) -> pl.DataFrame:
    """Return the rows that were answered before a tag was added, laid out as by `review`.

    Their labels say nothing of that tag. Add it to `label` where it applies, and pass the frame
    to `teach`. Without `tag`, these are the rows that were not asked about some tag.
    """
    project.outputs.check(output)
    doubts = project.model.doubtful(tag)
    rank = {doubt.row: i for i, doubt in enumerate(doubts)}
    rows = project.ledger.unasked(tag and find_class(tag, project.classes))
    rows.sort(key=lambda row: rank.get(row, len(rank)))
    return write_batch(project, _for_review(project, rows, doubts), output, raw)


def search(project: "Project", text: str, n: int = 50) -> pl.DataFrame:
    """Return the first `n` rows that hold every word of `text`, with any labels they have."""
    rows, labels = project.rows.search(text, n), project.ledger.state().labels
    return batch_frame(project, rows, text_column("label", (labels.get(row, "") for row in rows)))


def _for_review(project: "Project", rows: list[int], doubts: list[Review]) -> pl.DataFrame:
    """Lay out rows with their labels and, where `doubts` has it, the model's opinion."""
    labels, suggested = project.ledger.state().labels, {d.row: d.suggested for d in doubts}
    beliefs = {doubt.row: round(doubt.belief, 4) for doubt in doubts}
    return batch_frame(
        project,
        rows,
        text_column("label", map(labels.get, rows)),
        text_column("suggested", map(suggested.get, rows)),
        pl.Series("belief", map(beliefs.get, rows), pl.Float64),
    )


def _unanswered(project: "Project", n: int | None, who: str | None) -> list[int]:
    """Return the latest batch's unanswered rows or, with `n`, those of all, latest first."""
    reserved = project.ledger.state().reserved
    waiting = [held for held in reserved if held.reason != "audit" and who in (None, held.who)]
    by_batch = groupby(waiting, lambda held: held.batch)
    batches = [[held.row for held in batch] for _, batch in by_batch][::-1]
    if n is None:
        return batches[0] if batches else []
    return list(dict.fromkeys(row for batch in batches for row in batch))[:n]


def _best_matches(project: "Project", text: str, n: int) -> list[int]:
    """Return up to `n` rows, best first. Neither they nor their copies are answered or out."""
    from actboost.features.copies import originals
    from actboost.features.search import search

    rows, state, cells = project.rows, project.ledger.state(), project.rows.cells()
    types = {c["name"]: c["type"] for c in rows.columns if c["type"] != "ignore"}
    first = originals(cells, types)
    free = first == np.arange(len(first))
    free[first[[*state.answers, *state.pending]]] = False
    hidden = rows.label_column, *rows.guess_columns  # A match would give a row's guess away.
    shown = [i for i, name in enumerate(cells.columns) if name not in hidden]
    matches = search(cells[:, shown], text, free)
    if len(matches.rows) and not matches.complete:
        notify(["No unanswered row has all those words, so these have only some of them."])
    return matches.rows[:n].tolist()
