"""Bringing rows into a project: the first table, and later ones."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Unpack, runtime_checkable

import numpy as np
import polars as pl

from actboost.errors import ActboostError
from actboost.features import drift
from actboost.features.embedding import model_reference
from actboost.io.cells import fold
from actboost.io.ids import check_ids, restore_ids
from actboost.io.labels import measurements_note, typed_labels
from actboost.io.read import Table, find_column, is_file_list
from actboost.io.typed import text_cells
from actboost.project import outputs, reading
from actboost.project.batch_files import earlier_labels
from actboost.project.guesses.adding import extend_guesses, guess_columns, start_guesses
from actboost.project.reading import Columns, FilePath, Progress, TableOptions, notify, several
from actboost.project.rows import Rows
from actboost.project.storage.answers import Author
from actboost.project.storage.classes import Classes
from actboost.project.storage.store import Store, default_path, refuse_existing
from actboost.strategies import NAMES, resolve
from actboost.tasks import get_task
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project

SAMPLE = 50_000
_WHOLE_FOLDER = 1_000_000
_ROWS_IN_DIGEST = 200
_FEW_COPIES = 0.05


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
    cls: type["Project"],
    data: Any,
    path: FilePath | None = None,
    *,
    id: str | None = None,
    label: str | None = None,
    check: str | None = None,
    classes: Iterable[object] | None = None,
    closed_classes: bool = False,
    ignore: Iterable[str] = (),
    column_types: Mapping[str, str] | None = None,
    strategy: str = "auto",
    seed: int = 0,
    embed: str | None = None,
    sample: int | None = None,
    task: str = "class",
    guess: str | Iterable[str] = (),
    guess_confidence: str | Iterable[str] = (),
    team: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TableOptions],
) -> "Project":
    """Copy a table into a new project. The table is never changed, nor needed again.

    Parameters
    ----------
    data
        A file, a list of files, a frame, an Arrow stream, or a `Folder` of Parquet files.
    path
        The project file. By default `pool.csv` gives `pool.actboost` beside it.
    id
        The column that names each row. Without one, rows are numbered from 1.
    label
        The column that holds the labels known so far. It is never a feature.
    check
        A column of old labels that may be wrong. They are neither features nor answers.
    classes
        Classes to offer from the start. Others may appear at any time.
    closed_classes
        Refuse any label but those `classes`, or else those of the `label` column.
    ignore
        Columns to show and export, but not to learn from.
    column_types
        "number", "category", "text", "date" or "ignore" for columns that are misread.
    strategy, seed
        As `strategy` and `random_state` of `ActiveLearner`.
    embed
        A sentence embedding for the text columns: a Hugging Face name or a folder.
    sample
        How many rows of a `Folder` to start from; 50,000 by default.
    task
        What a label is: one "class", a "number", or a list of "tags".
    guess, guess_confidence
        Columns of guesses, such as a language model's, and of their confidences in that order.
    team
        Weigh everyone's answers, as `team` describes. Otherwise a row's latest answer wins.
    """
    if path is None:
        source = data.path if isinstance(data, Partitioned) else data
        source = data[0] if is_file_list(data) else source
        if not isinstance(source, str | Path) or str(source) == "-":
            raise ActboostError("This table has no file name, so name the project, with `path=`.")
        path = default_path(source)
    refuse_existing(Path(path))
    classes, column_types = [] if classes is None else several(classes), column_types or {}
    guess, guess_confidence = several(guess or ()), several(guess_confidence or ())
    if strategy not in NAMES:
        raise ActboostError(f"There is no strategy {strategy!r}. Choose from: {', '.join(NAMES)}.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise ActboostError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    if not get_task(task, classes).single_class:
        resolve(strategy).check_task(task)
    if label is not None and check is not None:
        raise ActboostError(
            "Give either `label=`, for labels that you trust, or `check=`, for labels to check."
        )
    ignore, named = several(ignore), (id, label, check)
    if isinstance(data, Partitioned):
        drawn = data.sample(sample or SAMPLE, seed=seed, progress=progress, label=label)
        new = _from_folder(data, *drawn)
    elif sample is not None:
        raise ActboostError("`sample=` is for a folder of Parquet files. A file is taken whole.")
    else:
        expect = [name for name in (*named, *guess, *ignore, *column_types) if name]
        new = _from_table(data, expect, options)

    names = new.table.cells.columns
    id, label, check = (name and find_column(names, name) for name in named)
    if id is not None and id in (label, check):
        role = "label" if label else "check"
        raise ActboostError(f"The column {id!r} cannot be both `id=` and `{role}=`.")
    roles = [name for name in (id, label, check) if name]
    guessed = guess_columns(names, guess, guess_confidence, roles)
    hidden = [name for pair in (*guessed.items(), [check]) for name in pair if name]
    reader = reading.reader_for(
        new.table, [*roles, *hidden], ignore, column_types, embed, **options
    )
    columns, vectors = reader.columns, reader.vectors(new.table.cells, progress)

    with Store.create(path) as store:
        store.set(
            uuid=str(uuid.uuid4()),
            sources=[],
            columns=columns,
            id_column=id,
            label_column=label,
            strategy=strategy,
            task=task,
            seed=int(seed),
            embed=reader.embedding_model,
            numbered=0,
            offsets={},
        )
        if hidden:
            store.set(guess_columns=hidden)
        if check:
            store.set(check_column=check)
        project = cls(store)
        project.ledger.add_classes(classes)
        if closed_classes and classes:
            project.ledger.close_classes(True)
        _store_rows(project, new, columns, vectors, [], progress, options.get("decimal"))
        start_guesses(project, guessed, new.table)
        if closed_classes and not classes:  # The labels so far give the list.
            project.ledger.close_classes(True)
    notify(note for column in columns for note in column["notes"])
    notify(
        f"The column {column['name']!r} is learnt from like any other. If it holds the labels so "
        "far, make the project again and name it with `label=`. For labels that may be wrong, use "
        "`check=`, and for a model's, `guess=`."
        for column in columns
        if fold(column["name"]) == "label" and column["type"] != "ignore" and not (label or check)
    )
    project = cls(path)
    if team:
        project.team()
    return project


def add(
    project: "Project",
    data: Any,
    *,
    pick: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[TableOptions],
) -> int:
    """Add a table's rows, or only its `pick` most informative ones. Return how many came in."""
    if pick is not None and pick < 1:
        raise ActboostError(f"`pick=` must be at least 1, not {pick}.")
    rows, reader, id_column = project.rows, project.rows.reader, project.rows.id_column
    if isinstance(data, Partitioned):
        new = _from_folder(data, *_folder_rows(project, data, pick, progress))
    else:
        new = _from_table(data, reader.names, options)
    whole, bare = new, _without_answers(new.table, rows)
    table = reader.align(bare or new.table, required=[id_column] if id_column else [])
    notify(table.notes[len(new.table.notes) :])
    new = replace(new, table=table)
    if table.cells.is_empty():  # Every row of a folder has been added before.
        return 0
    columns, notes = reader.adapt(table, **options), []
    if pick is not None:
        new = _unseen(project, new)
    elif id_column is None and not new.partial:
        seen = new.identity in project.store.setting("offsets")
        if seen and len((rest := _unseen(project, new)).numbers):  # Others came in through `pick`.
            new = rest
        # With no ids to tell by, point out a table that seems to have been added before.
        copies = _count_copies(rows, new.table, seen)
        if 2 * copies > min(len(new.numbers), len(rows)):
            notes.append(f"{table.name}: added {count(copies, 'row')} equal to rows already there.")
    if not len(new.numbers):
        return 0

    vectors = reader.vectors(new.table.cells, progress)
    features, findings = reading.features(new.table.cells, columns, vectors), []
    if not (pick and isinstance(data, Partitioned)):  # A folder's shortlist is unusual by design.
        old = rows.sample_features(drift.OLD_ROWS)
        findings = drift.Profile(old, reader.learner_types).compare(features)
    if pick is not None:
        best = project.model.propose_among(features, pick, progress)
        new, vectors = new.subset(best), None if vectors is None else vectors[best]
    with project.store.write():
        start = _store_rows(
            project, new, columns, vectors, findings, progress, options.get("decimal")
        )
        if bare:
            answers = whole.subset(np.searchsorted(whole.numbers, new.numbers)).table
            _store_labels(project, answers, "label", start, options.get("decimal"), trusted=True)
        extend_guesses(project, start, new.table)
    if findings:
        notes.append(
            f"{table.name}: these rows are unlike the project's.{drift.listing(findings)}\n"
            "Label some of them before you trust their predictions."
        )
    notify(notes)
    project.goals.find_copies()
    return len(new.numbers)


def old_labels(project: "Project") -> dict[int, Any]:
    """Return the label in the checked column of each row that has one, by position.

    A label is as the learner takes it: a text, a number or tags. Classes have their present names.
    """
    task, labels = project.task, dict[int, Any]()
    with project.store.read() as db:
        today = Classes(db).names()
        records = db.execute("SELECT first_row, classes, labels FROM old_labels").fetchall()
    for first_row, ids, texts in records:
        names = {name: today[id_] for name, id_ in json.loads(ids).items()}
        for text, rows in json.loads(texts).items():
            label = task.renamed(task.restore(text), names)
            labels.update((first_row + row, label) for row in rows)
    return dict(sorted(labels.items()))


def _without_answers(table: Table, rows: Rows) -> Table | None:
    """If `predict` wrote this table for people, return it without our `row_id` and `label`."""
    names, own = table.cells.columns, rows.reader.names
    if "row_id" not in names or "label" not in names or rows.label_column == "label":
        return None
    left_out = "label" in rows.guess_columns and "row_id" not in own
    if "label" in own and "label_original" not in names and not left_out:
        return None  # The column is the user's own.
    ours = ["label", *["row_id"] * ("row_id" not in own or "row_id_original" in names)]
    originals = {f"{name}_original": name for name in ours if name in own}
    return replace(table, cells=table.cells.drop(ours).rename(originals, strict=False))


def _folder_rows(
    project: "Project", folder: Partitioned, pick: int | None, progress: Progress | None
) -> tuple[np.ndarray, pl.DataFrame]:
    is_new = _IsNew.of(project, _identity(folder))
    if pick is not None:
        with project.model.learner() as learner:
            seed, reader = project.store.setting("seed"), project.rows.reader
            return folder.shortlist(pick, learner, reader, is_new, seed=seed, progress=progress)
    if folder.n_rows > _WHOLE_FOLDER:
        raise ActboostError(
            f"{folder.path} has {folder.n_rows:,} rows, too many to add whole. Bring in the "
            "most informative ones with `pick=`."
        )
    numbers, frame = folder.sample(folder.n_rows, progress=progress)
    wanted = is_new(numbers, frame)
    return numbers[wanted], frame.filter(wanted)


def _unseen(project: "Project", new: _NewRows) -> _NewRows:
    """Keep the rows that the project does not hold yet."""
    if project.rows.id_column:
        check_ids(new.table, project.rows.id_column)
    is_new = _IsNew.of(project, new.identity)
    return new.subset(np.flatnonzero(is_new(new.numbers, new.table.cells)))


def _count_copies(rows: Rows, table: Table, likely: bool) -> int:
    """Count the rows that the project has already, unless a sample shows that they are few."""
    new = text_cells(table.cells).hash_rows()
    for sample in [False] if likely else [True, False]:
        held = pl.concat(cells.hash_rows() for _, cells in rows.chunks(sample=sample))
        copies = int(new.is_in(held.implode()).sum())
        if len(held) == len(rows) or copies < _FEW_COPIES * min(len(new), len(held)):
            break
    return copies


def _from_table(data: Any, expect: list[str], options: TableOptions) -> _NewRows:
    if isinstance(data, str | Path) and Path(data).is_dir():
        raise ActboostError(f"{data} is a folder. Pass actboost.integrations.folders.Folder(path).")
    table = reading.read_rows(data, expect, keep_types=True, **options)
    size = table.cells.height
    sample = text_cells(table.cells.gather_every(max(1, size // _ROWS_IN_DIGEST)))
    digest = hashlib.sha256(repr(sample.rows()).encode()).hexdigest()[:16]
    paths = data if is_file_list(data) else [data]
    files = tuple(Path(p) for p in paths if isinstance(p, str | Path) and Path(p).is_file())
    numbers = table.numbers.to_numpy()
    return _NewRows(table, numbers, int(numbers[-1]), f"{digest}:{size}", files)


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
    def of(cls, project: "Project", identity: str) -> "_IsNew":
        return cls(project.rows.row_ids(), project.rows.id_column, _offset(project.store, identity))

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
    project: "Project",
    new: _NewRows,
    columns: Columns,
    vectors: pl.DataFrame | None,
    findings: list[drift.Finding],
    progress: Progress | None,
    decimal: str | None,
) -> int:
    """Store the rows with the labels that came with them. Return the position of the first."""
    store, rows, table, id_column = project.store, project.rows, new.table, project.rows.id_column
    ids = None if id_column is None else check_ids(table, id_column)
    with store.write():
        if ids is None:
            numbered = store.setting("numbered")
            offset = _offset(store, new.identity) if new.partial else numbered
            ids = pl.Series(new.numbers + offset).cast(pl.String)
            # Remembered so that a row of this source has one id, whenever it is picked.
            offsets = store.setting("offsets") | {new.identity: offset}
            store.set(numbered=max(numbered, offset + new.size), offsets=offsets)
        if len(rows) and (id_column is not None or new.partial):
            _refuse_taken(table, ids, rows)
        start = rows.append(
            ids, table.cells, columns, vectors, source=table.name, drift=findings, progress=progress
        )
        for file in new.files:
            outputs.remember_source(store, file)
        if model := rows.reader.embedding_model:  # Its revision is known, now that it has run.
            store.set(embed=model_reference(model))
        if column := rows.label_column or rows.check_column:
            _store_labels(project, table, column, start, decimal, trusted=bool(rows.label_column))
    return start


def _refuse_taken(table: Table, ids: pl.Series, rows: Rows) -> None:
    known = restore_ids(ids, rows.row_ids()) if rows.id_column else ids
    if len(taken := known.is_in(rows.row_ids().implode()).arg_true()):
        written, id_ = ids[taken[0]], known[taken[0]]
        respelled = f", which a spreadsheet saves as {written!r}" * (written != id_)
        raise ActboostError(
            f"{table.place(taken[0])}: the project already has a row with the id "
            f"{id_!r}{respelled} ({len(taken):,} in all). Add only rows with new ids."
        )


def _store_labels(
    project: "Project", table: Table, column: str, start: int, decimal: str | None, *, trusted: bool
) -> None:
    """Record a column's labels as answers, or keep them as old labels if they are to be checked."""
    ledger, task = project.ledger, project.ledger.task
    classes, earlier = ledger.state().classes, earlier_labels(project)
    rows, labels, new_classes, notes = task.read_labels(
        table, column, classes, decimal=decimal, closed=ledger.closed, earlier=earlier
    )
    if trusted:
        author = Author(from_file=True, undoable=False)
        # How numbers were written says how to read later ones.
        texts = dict(enumerate(typed_labels(table, column), start)) if task.ordered else None
        ledger.record([start + row for row in rows], labels, author, reason="imported", texts=texts)
        notify([*notes, *filter(None, [ledger.measurements_note()])])
        return
    if not rows and not start:
        raise ActboostError(f"The column {column!r} holds no label, so there is none to check.")
    by_label: dict[str, list[int]] = {}
    for row, label in zip(rows, labels, strict=True):
        by_label.setdefault(label, []).append(row)
    named = {label: task.classes_in(task.restore(label)) for label in by_label}
    names = [name for label in labels for name in named[label]]
    with project.store.write() as db:
        ledger.add_classes([*new_classes, *dict.fromkeys(names)])
        stored = Classes(db)
        ids = {name: stored.find_or_add(name)[0] for name in dict.fromkeys(names)}
        record = start, json.dumps(ids), json.dumps(by_label)
        db.execute("INSERT INTO old_labels VALUES (?, ?, ?)", record)
    notify([*notes, *filter(None, [measurements_note(names)])])
