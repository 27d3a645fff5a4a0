"""Bringing rows into a project: the first table, and later ones."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Unpack, runtime_checkable

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.io.cells import count, fold
from actboost.io.ids import check_ids, restore_ids
from actboost.io.read import Table, find_column, is_file_list
from actboost.io.typed import text_cells
from actboost.project import drift, outputs, reading
from actboost.project.guesses.service import Guesser, guess_columns
from actboost.project.guesses.stored import StoredGuesses
from actboost.project.ledger import Ledger
from actboost.project.model import ProjectModel
from actboost.project.reading import Columns, FilePath, Progress, TableOptions, notify
from actboost.project.rows import Rows
from actboost.project.storage.answers import Author
from actboost.project.storage.reservations import Reservations
from actboost.project.storage.store import Store, refuse_existing
from actboost.project.tasks import for_task
from actboost.strategies import NAMES, resolve
from actboost.tasks import get_task

SAMPLE = 50_000
_WHOLE_FOLDER = 1_000_000
_ROWS_IN_DIGEST = 200


@runtime_checkable
class Partitioned(Protocol):
    """A table too large to collect, such as `actboost.integrations.folders.Folder`."""

    path: Path
    n_rows: int
    sample: Callable[..., tuple[np.ndarray, pl.DataFrame]]
    shortlist: Callable[..., tuple[np.ndarray, pl.DataFrame]]
    write: Callable[..., int]


@dataclass(frozen=True)
class _NewRows:
    """Rows on their way in. `numbers` count from 1 within a source of `size` rows.

    `identity` stays the same whenever that source is read. `files` are its paths, if any.
    """

    table: Table
    numbers: np.ndarray
    size: int
    identity: str
    files: tuple[Path, ...] = ()
    partial: bool = False

    def subset(self, rows: np.ndarray) -> "_NewRows":
        lines = None if self.table.lines is None else self.table.lines.gather(rows)
        table = replace(self.table, cells=self.table.cells[rows], lines=lines)
        return replace(self, table=table, numbers=self.numbers[rows], partial=True)


def create(
    data: Any,
    path: FilePath,
    *,
    id_column: str | None,
    label_column: str | None,
    classes: Iterable[object],
    closed_classes: bool,
    ignore: Iterable[str],
    column_types: Mapping[str, str],
    strategy: str,
    seed: int,
    embed: str | None,
    sample: int | None,
    task: str,
    guess: list[str],
    guess_confidence: list[str],
    progress: Progress | None,
    **options: Unpack[TableOptions],
) -> None:
    """Make the project file, or raise and leave nothing behind."""
    refuse_existing(Path(path))
    _check_choices(strategy, seed)
    classes = list(classes)
    if get_task(task, classes).name != "class":
        resolve(strategy).check_task(task)
    ignore = list(ignore)
    if isinstance(data, Partitioned):
        drawn = data.sample(sample or SAMPLE, seed=seed, progress=progress, label=label_column)
        new = _from_folder(data, *drawn)
    elif sample is not None:
        raise ActboostError("`sample=` is for a folder of Parquet files. A file is taken whole.")
    else:
        expect = [
            name for name in (id_column, label_column, *guess, *ignore, *column_types) if name
        ]
        new = _from_table(data, expect, options)

    names = new.table.cells.columns
    id_column = None if id_column is None else find_column(names, id_column)
    label_column = None if label_column is None else find_column(names, label_column)
    if id_column is not None and id_column == label_column:
        raise ActboostError(f"The column {id_column!r} cannot be both `id=` and `label=`.")
    roles = [name for name in (id_column, label_column) if name is not None]
    guessed = guess_columns(names, guess, guess_confidence, roles)
    hidden = [name for pair in guessed.items() for name in pair if name]
    reader = reading.reader_for(
        new.table, [*roles, *hidden], ignore, column_types, embed, **options
    )
    columns = reader.columns

    with Store.create(path) as store:
        store.set(
            uuid=str(uuid.uuid4()),
            sources=[],
            columns=columns,
            id_column=id_column,
            label_column=label_column,
            strategy=strategy,
            task=task,
            seed=int(seed),
            embed=reader.embedding_model,
            numbered=0,
            offsets={},
        )
        if hidden:
            store.set(guess_columns=hidden)
        rows = Rows(store)
        ledger = Ledger(store, rows, Reservations(store))
        ledger.add_classes(classes)
        if closed_classes and classes:
            ledger.close_classes(True)
        _store_rows(store, rows, ledger, new, columns, progress, options.get("decimal"))
        Guesser(store, rows, ledger, StoredGuesses(store, rows, ledger)).start(guessed, new.table)
        if closed_classes and not classes:  # The labels so far give the list.
            ledger.close_classes(True)
    notify(note for column in columns for note in column["notes"])
    if label_column is None:
        _note_labels_as_features([c for c in columns if c["type"] != "ignore"])


class Importer:
    """Adds rows to a project."""

    def __init__(
        self, store: Store, rows: Rows, ledger: Ledger, model: ProjectModel, guesser: Guesser
    ) -> None:
        self._guesser = guesser
        self._store, self._rows, self._ledger = store, rows, ledger
        self._model, self._drift = model, drift.DriftWarning(rows, ledger, model)

    def add(
        self,
        data: Any,
        pick: int | None,
        progress: Progress | None,
        **options: Unpack[TableOptions],
    ) -> int:
        """Add a table's rows, or its `pick` most informative ones, and return how many came in."""
        if pick is not None and pick < 1:
            raise ActboostError(f"`pick=` must be at least 1, not {pick}.")
        reader, id_column = self._rows.reader, self._store.setting("id_column")
        if isinstance(data, Partitioned):
            new = _from_folder(data, *self._folder_rows(data, pick, progress))
        else:
            new = _from_table(data, reader.names, options)
        aligned = reader.align(new.table, required=[id_column] if id_column else [])
        notify(aligned.notes[len(new.table.notes) :])
        new = replace(new, table=aligned)
        if aligned.cells.is_empty():
            return 0
        columns = reader.adapt(aligned, **options)
        copies, held = 0, len(self._rows)
        if pick is not None:
            new = self._most_informative(
                self._unseen(new), columns, pick, progress, isinstance(data, Partitioned)
            )
        elif id_column is None and not new.partial:
            rest = self._unseen(new)
            if len(rest.numbers) not in (0, new.size):  # The others came in through `pick`.
                new = rest
            copies = _count_copies(self._rows, new.table)
        if len(new.numbers):
            _store_rows(
                self._store,
                self._rows,
                self._ledger,
                new,
                columns,
                progress,
                options.get("decimal"),
                self._guesser,
            )
        # With no ids to tell by, point out a table that seems to have been added before.
        if 2 * copies > min(len(new.numbers), len(self._rows) - len(new.numbers)):
            notify([f"{aligned.name}: added {count(copies, 'row')} equal to rows already there."])
        if pick is None and len(new.numbers):
            features = self._rows.features()
            notify(self._drift.note(aligned.name, features[:held], features[held:], drift.ADDING))
        return len(new.numbers)

    def _folder_rows(
        self, folder: Partitioned, pick: int | None, progress: Progress | None
    ) -> tuple[np.ndarray, pl.DataFrame]:
        is_new = _IsNew.of(self._store, self._rows, _identity(folder))
        if pick is not None:
            with self._model.learner() as learner:
                seed = self._store.setting("seed")
                return folder.shortlist(
                    pick, learner, self._rows.reader, is_new, seed=seed, progress=progress
                )
        if folder.n_rows > _WHOLE_FOLDER:
            raise ActboostError(
                f"{folder.path} has {folder.n_rows:,} rows, too many to add whole. Bring in the "
                "most informative ones with `pick=`."
            )
        numbers, frame = folder.sample(folder.n_rows, progress=progress)
        wanted = is_new(numbers, frame)
        return numbers[wanted], frame.filter(wanted)

    def _unseen(self, new: _NewRows) -> _NewRows:
        """Keep the rows that the project does not hold yet."""
        if id_column := self._store.setting("id_column"):
            check_ids(new.table, id_column)
        is_new = _IsNew.of(self._store, self._rows, new.identity)
        return new.subset(np.flatnonzero(is_new(new.numbers, new.table.cells)))

    def _most_informative(
        self, new: _NewRows, columns: Columns, n: int, progress: Progress | None, shortlisted: bool
    ) -> _NewRows:
        """Keep the rows that the learner would ask first, were they all in the pool."""
        cells = new.table.cells
        if cells.is_empty():
            return new
        features = reading.features(cells, columns, self._rows.reader.vectors(cells, progress))
        if not shortlisted:  # A shortlist is unusual by design.
            notify(self._drift.note(new.table.name, self._rows.features(), features, drift.ADDING))
        return new.subset(self._model.propose_among(features, n, progress))


def _note_labels_as_features(used: Columns) -> None:
    notify(
        f"The column {column['name']!r} is learnt from like any other. If it holds the labels so "
        "far, make the project again and name it with `label=`."
        for column in used
        if fold(column["name"]) == "label"
    )


def _count_copies(pool: Rows, table: Table) -> int:
    held = pl.concat(cells.hash_rows() for _, cells in pool.chunks())
    return int(text_cells(table.cells).hash_rows().is_in(held.implode()).sum())


def _check_choices(strategy: str, seed: int) -> None:
    if strategy not in NAMES:
        raise ActboostError(f"There is no strategy {strategy!r}. Choose from: {', '.join(NAMES)}.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise ActboostError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")


def _from_table(data: Any, expect: list[str], options: TableOptions) -> _NewRows:
    if isinstance(data, str | Path) and Path(data).is_dir():
        raise ActboostError(f"{data} is a folder. Pass actboost.integrations.folders.Folder(path).")
    table = reading.read_rows(data, expect, keep_types=True, **options)
    size = table.cells.height
    sample = text_cells(table.cells.gather_every(max(1, size // _ROWS_IN_DIGEST)))
    digest = hashlib.sha256(repr(sample.rows()).encode()).hexdigest()[:16]
    paths = data if is_file_list(data) else [data]
    files = tuple(Path(p) for p in paths if isinstance(p, str | Path) and Path(p).is_file())
    return _NewRows(table, np.arange(1, size + 1), size, f"{digest}:{size}", files)


def _from_folder(folder: Partitioned, numbers: np.ndarray, frame: pl.DataFrame) -> _NewRows:
    table = replace(
        reading.read_every_row(frame, keep_types=True), name=Path(folder.path).resolve().name
    )
    return _NewRows(table, numbers, folder.n_rows, _identity(folder), partial=True)


def _identity(folder: Partitioned) -> str:
    return f"{Path(folder.path).resolve().name}:{folder.n_rows}"


@dataclass(frozen=True)
class _IsNew:
    """Tells which rows of a source the project does not hold yet. It travels to workers."""

    ids: pl.Series
    id_column: str | None
    offset: int

    @classmethod
    def of(cls, store: Store, rows: Rows, identity: str) -> "_IsNew":
        return cls(rows.row_ids(), rows.id_column, _offset(store, identity))

    def __call__(self, numbers: np.ndarray, frame: pl.DataFrame) -> np.ndarray:
        if self.id_column is None:
            ids = pl.Series(numbers + self.offset).cast(pl.String)
        else:
            ids = reading.ids_in(frame, find_column(frame.columns, self.id_column) or "")
            ids = restore_ids(ids, self.ids)
        return ~ids.is_in(self.ids.implode()).to_numpy()


def _offset(store: Store, identity: str) -> int:
    """Return what to add to the numbers of a source that comes in by parts, to make row ids."""
    return int(store.setting("offsets").get(identity, store.setting("numbered")))


def _store_rows(
    store: Store,
    pool: Rows,
    ledger: Ledger,
    new: _NewRows,
    columns: Columns,
    progress: Progress | None,
    decimal: str | None,
    guesser: Guesser | None = None,
) -> None:
    """Store the rows, and the labels and guesses that came with them, in one transaction."""
    table = new.table
    id_column, label_column = store.setting("id_column"), store.setting("label_column")
    ids = None if id_column is None else check_ids(table, id_column)
    vectors = pool.reader.vectors(table.cells, progress)
    with store.write():
        if ids is None:
            numbered = store.setting("numbered")
            offset = _offset(store, new.identity) if new.partial else numbered
            ids = pl.Series(new.numbers + offset).cast(pl.String)
            # Remembered so that a row of this source has one id, whenever it is picked.
            offsets = store.setting("offsets") | {new.identity: offset}
            store.set(numbered=max(numbered, offset + new.size), offsets=offsets)
        known = ids if id_column is None or not len(pool) else restore_ids(ids, pool.row_ids())
        taken = known.is_in(pool.row_ids().implode()).arg_true()
        if len(taken):
            written, id_ = ids[taken[0]], known[taken[0]]
            respelled = f", which a spreadsheet saves as {written!r}" * (written != id_)
            raise ActboostError(
                f"{table.place(taken[0])}: the project already has a row with the id "
                f"{id_!r}{respelled} ({len(taken):,} in all). Add only rows with new ids."
            )
        start = pool.append(
            ids, table.cells, columns, vectors, source=table.name, progress=progress
        )
        for file in new.files:
            outputs.remember_source(store, file)
        if label_column is not None:
            rows, labels, _, notes = for_task(ledger.task).known_labels(
                table, label_column, ledger.state().classes, decimal=decimal, closed=ledger.closed
            )
            author = Author(from_file=True, undoable=False)
            ledger.record([start + row for row in rows], labels, author, reason="imported")
            notify([*notes, *filter(None, [ledger.measurements_note()])])
        if guesser:
            guesser.extend(start, table)
