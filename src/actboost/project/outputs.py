"""Write a project's files, and refuse to write over one that must be kept."""

import hashlib
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from actboost.errors import ActboostError, ActboostWarning
from actboost.io.batches.answers import Answers
from actboost.io.cells import Table, fold, quote
from actboost.io.read import find_column, read_table
from actboost.io.write import check_destination, write_table
from actboost.project.batch_files import added_columns, answers_in, has, kind_of, read_returned
from actboost.project.reading import FilePath
from actboost.project.storage import written
from actboost.project.storage.store import Store
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project.project import Project


def remember_source(store: Store, source: Path) -> None:
    """Note a file that rows came from, so that it is known whether or not it moves with us."""
    paths = [str(source.resolve())]
    with suppress(ValueError):  # On Windows no relative path leads to another drive.
        paths.append(Path(os.path.relpath(paths[0], store.path.resolve().parent)).as_posix())
    store.set(sources=list(dict.fromkeys([*store.setting("sources"), *paths])))


class Outputs:
    """Writes tables. An `output` of None is no file, and "-" is standard output."""

    def __init__(self, project: "Project") -> None:
        self._project, self._store, self._ledger = project, project.store, project.ledger

    def check(self, output: FilePath | None, *inputs: Any) -> None:
        """Raise unless a table may be written to `output`.

        It may replace neither the project, its sources and any paths among `inputs`, nor a file
        that holds answers which the project lacks, or that cannot be checked for them.
        """
        if output is None or output == "-":
            return
        check_destination(output, self._protected(*inputs))
        file = Path(output)
        if not file.is_file() or not file.stat().st_size:
            return
        before = written.file_named(self._store, written.name_of(file))
        if before.digest == _digest(file):
            return
        with _unchecked(output):
            table = self._read(file)
        self._check_table(table, str(output), before)
        for sheet in [name for name in table.sheets if name != table.sheet]:
            try:
                other = self._read(file, sheet)
            except ActboostError:  # It is empty, or no table.
                continue
            self._check_table(other, f"{output}, sheet {quote(sheet)},", before, " and `sheet=`")

    def write(
        self,
        frames: pl.DataFrame | Iterable[pl.DataFrame],
        output: FilePath | None,
        *,
        raw: bool = False,
        batch: bool = False,
    ) -> None:
        """Write a table, or with `batch` one whose `label` column is to be filled in.

        Call `check` before the slow work. This checks again, as a file can be saved meanwhile.
        """
        if output is None:
            return
        self.check(output)
        offered = self._ledger.state().classes if self._ledger.task.single_class else []
        choices = {"label": offered} if batch else None
        write_table(frames, output, protect=self._protected(), raw=raw, choices=choices)
        if output != "-" and (file := Path(output)).is_file():
            written.remember_file(self._store, written.name_of(file), _digest(file))

    def _protected(self, *others: Any) -> list[Path]:
        folder = self._store.path.resolve().parent
        sources = [folder / path for path in self._store.setting("sources")]
        named = [Path(other) for other in others if isinstance(other, str | os.PathLike)]
        return [path for path in (self._store.path, *sources, *named) if os.access(path, os.F_OK)]

    def _check_table(
        self, table: Table, name: str, before: written.WrittenFile, how: str = ""
    ) -> None:
        """Raise if a table holds answers that the project lacks. `how` is how `teach` finds it."""
        kind = kind_of(self._project, table)
        if kind == "history":
            return
        with _unchecked(name):
            may_hold = has(table, "row_id") or has(table, "label")
            found = answers_in(self._project, table) if may_hold else None
        unread = before.digest and not (found and found.rows) and kind in ("batch", "cut batch")
        if unread and (added := added_columns(self._project, table)):
            raise ActboostError(
                f"{name} has a new column, {quote(added[-1])}, which may hold answers. Move them "
                "to the column label and `teach()` them, or choose another name."
            )
        if found and (lacking := self._count_lacking(found, before.after_answer)):
            raise ActboostError(
                f"{name} holds {count(lacking, 'label')} that the project lacks. Save them first "
                f"with `teach()`{how}, unless they are another project's, or choose another name."
            )

    def _read(self, file: Path, sheet: str | None = None) -> Table:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ActboostWarning)
            return read_returned(self._project, file, sheet=sheet)

    def _count_lacking(self, found: Answers, written_after: int) -> int:
        """Count the labels that a row neither had when the file was written, nor got since."""
        known: dict[int, set[str]] = defaultdict(set)
        settled: set[int] = set()
        for answer in self._ledger.history():
            if answer.row in settled:
                continue
            known[answer.row].update(fold(name) for name in (answer.label, answer.given) if name)
            if answer.id <= written_after and not answer.undone:
                settled.add(answer.row)
        state = self._ledger.state()
        # A second opinion that is awaited is new, though it may agree with the first.
        awaited = {held.row for held in state.reserved if held.reason in ("overlap", "doubted")}
        return sum(
            row in awaited
            or (state.labels.get(row) != label and fold(str(label)) not in known[row])
            for row, label in zip(found.rows, found.labels, strict=True)
        )


class PlainOutputs:
    """Writes tables as `Outputs` does, for a model that has no project to compare labels with."""

    def check(self, output: FilePath | None, *inputs: Any) -> None:
        """Raise if `output` is among `inputs`, or holds a label that is not a prediction."""
        if output is None or output == "-":
            return
        check_destination(output, [each for each in inputs if isinstance(each, str | os.PathLike)])
        if not Path(output).is_file() or not Path(output).stat().st_size:
            return
        with _unchecked(output):
            cells = read_table(output).cells
            label, source = (
                find_column(cells.columns, name, required=False) for name in ("label", "source")
            )
        given = cells.filter(cells[source] != "predicted") if source else cells
        if label and (given[label] != "").any():
            raise ActboostError(f"{output} holds labels, which would be lost. Choose another name.")

    def write(self, frame: pl.DataFrame, output: FilePath | None, *, raw: bool = False) -> None:
        """Write a table, after checking again."""
        if output is not None:
            self.check(output)
            write_table(frame, output, raw=raw)


@contextmanager
def _unchecked(name: FilePath) -> Iterator[None]:
    """Turn an error in reading a file into a refusal to replace it."""
    try:
        yield
    except ActboostError as error:
        raise ActboostError(
            f"{name} may hold answers, and cannot be checked, so it is left as it is. "
            f"Choose another name, or delete it. The check said: {error}"
        ) from error


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
