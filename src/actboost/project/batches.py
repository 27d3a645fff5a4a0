"""Handing out rows in tables: new ones, skipped ones, doubtful ones and those that match."""

from itertools import groupby

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.labels import find_class
from actboost.project.core import Core
from actboost.project.ledger import State
from actboost.project.picking import Picker
from actboost.project.reading import FilePath, Progress, notify
from actboost.project.rows import Rows
from actboost.project.storage.answers import Author
from actboost.tasks.base import Review

DEFAULT_SIZE = 10


def next_batch(
    core: Core,
    picker: Picker,
    n: int | None,
    author: Author,
    *,
    again: bool,
    search: str | None,
    output: FilePath | None,
    raw: bool,
    progress: Progress | None,
) -> pl.DataFrame:
    """Give a batch. It counts as handed out unless writing it fails."""
    if n is not None and n < 1:
        raise ActboostError(f"A batch needs at least 1 row, not {n}.")
    core.outputs.check(output)
    rows = _unanswered(core, n, author.who) if again else []
    batches: list[int] = []
    if search is not None:
        rows, batches = _hand_out_matches(core, search, n or DEFAULT_SIZE, author.name)
    elif not rows:
        rows, batches = hand_out(core, picker, n or DEFAULT_SIZE, author.name, progress)
    if again and not rows and not (author.who and core.ledger.is_team):
        # All that is left went out for an audit, and was never answered.
        rows = core.ledger.state().pending[: n or DEFAULT_SIZE]
    if progress:
        progress(len(rows), len(rows))
    try:
        frame = _written(core, core.files.frame(rows), output, raw)
    except BaseException:
        for batch in batches:
            core.reservations.withdraw(batch)
        raise
    core.model.save_fit()
    return frame


def revisit(core: Core, rows: list[int] | None, output: FilePath | None, raw: bool) -> pl.DataFrame:
    """Give skipped rows. Once they are written they count as handed out, not skipped."""
    skipped = core.ledger.state().skipped
    rows = skipped if rows is None else list(dict.fromkeys(rows))
    if strangers := set(rows).difference(skipped):
        row_id = core.rows.row_ids([min(strangers)])[0]
        raise ActboostError(f"Row {row_id!r} is not skipped. Name none to revisit all that are.")
    frame = _written(core, core.files.frame(rows), output, raw)
    with core.store.write():
        still_skipped = set(core.ledger.state().skipped)
        if rows := [row for row in rows if row in still_skipped]:
            core.ledger.clear(rows, everyones=True)
            core.reservations.hand_out(rows, core.model.reason)
    return frame


def review(core: Core, n: int, output: FilePath | None, raw: bool, tag: str | None) -> pl.DataFrame:
    """Give the labels that the model finds least believable."""
    if n < 1:
        raise ActboostError(f"A review needs at least 1 row, not {n}.")
    core.outputs.check(output)
    doubts = core.model.doubtful(n, tag)
    return _written(core, _for_review(core, [doubt.row for doubt in doubts], doubts), output, raw)


def unasked(core: Core, tag: str | None, output: FilePath | None, raw: bool) -> pl.DataFrame:
    """Give the labels from before a tag was added, those that most likely lack it first."""
    core.outputs.check(output)
    state = core.ledger.state()
    doubts = core.model.doubtful(len(state.labels), tag)
    rank = {doubt.row: i for i, doubt in enumerate(doubts)}
    rows = core.ledger.unasked(tag and find_class(tag, state.classes))
    rows.sort(key=lambda row: rank.get(row, len(rank)))
    return _written(core, _for_review(core, rows, doubts), output, raw)


def _for_review(core: Core, rows: list[int], doubts: list[Review]) -> pl.DataFrame:
    """Lay out rows with their labels and, where `doubts` has it, the model's opinion."""
    labels, suggested = core.ledger.state().labels, {d.row: d.suggested for d in doubts}
    beliefs = {doubt.row: round(doubt.belief, 4) for doubt in doubts}
    return core.files.frame(
        rows,
        pl.Series("label", map(labels.get, rows), pl.String),
        pl.Series("suggested", map(suggested.get, rows), pl.String),
        pl.Series("belief", map(beliefs.get, rows), pl.Float64),
    )


def search(core: Core, text: str, n: int) -> pl.DataFrame:
    """Give the first rows that hold every word of `text`, with any labels they have."""
    rows, labels = core.rows.search(text, n), core.ledger.state().labels
    known = pl.Series("label", [labels.get(row, "") for row in rows], pl.String)
    return core.files.frame(rows, known)


def _written(core: Core, frame: pl.DataFrame, output: FilePath | None, raw: bool) -> pl.DataFrame:
    core.outputs.write(frame, output, raw=raw, batch=True)
    return frame


def _unanswered(core: Core, n: int | None, who: str | None) -> list[int]:
    """Return the latest batch's unanswered rows or, with `n`, those of all, latest first."""
    reserved = core.ledger.state().reserved
    waiting = [held for held in reserved if held.reason != "audit" and who in (None, held.who)]
    by_batch = groupby(waiting, lambda held: held.batch)
    batches = [[held.row for held in batch] for _, batch in by_batch][::-1]
    if n is None:
        return batches[0] if batches else []
    return list(dict.fromkeys(row for batch in batches for row in batch))[:n]


def _hand_out_matches(core: Core, text: str, n: int, who: str) -> tuple[list[int], list[int]]:
    rows = _best_matches(core.rows, core.ledger.state(), text, n)
    with core.store.write():
        return rows, [core.reservations.hand_out(rows, "searched", who)] if rows else []


def hand_out(
    core: Core, picker: Picker, n: int, who: str, progress: Progress | None
) -> tuple[list[int], list[int]]:
    """Choose and reserve rows. Return them, and the batch's id if there are any."""
    while picks := picker.propose(n, who, progress=progress):
        with core.store.write():
            # Another process may have taken some of these rows while they were being chosen.
            if picker.is_free(picks, who):
                rows, reason = [pick.row for pick in picks], core.model.reason
                others = {p.row: p.reason for p in picks if p.reason and p.reason != reason}
                return rows, [core.reservations.hand_out(rows, reason, who, others)]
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
