"""What every simulation does: answer queries from known labels, and run trials in parallel."""

import json
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from actboost.engine.chunks import Progress
from actboost.errors import ActboostError, ActboostWarning
from actboost.goals.checks import is_missing
from actboost.io.frames import to_polars

_FEWEST_ROWS = 10  # leaves six rows to label and four to test on
_HEADER = b'{"actboost simulation": 1}'


def play(
    asker: Any, truth: Any, batch_size: Callable[[int], int] | int, budget: float = math.inf
) -> Iterator[np.ndarray]:
    """Answer a goal's or a learner's queries from `truth`, and yield each batch's rows.

    It ends when nothing more is asked, or after `budget` answers. A `batch_size` that is a function
    is given the number of answers so far.
    """
    given = 0
    while given < budget:
        size = batch_size(given) if callable(batch_size) else batch_size
        if not len(rows := asker.query(int(min(size, budget - given)))):
            return
        asker.teach(rows, [truth[row] for row in rows])
        given += len(rows)
        yield rows


def run_trials(
    trials: Mapping[Any, Callable[[], Any]],
    n_jobs: int,
    progress: Progress | bool | None,
    checkpoint: "Checkpoint | None" = None,
) -> list[Any]:
    """Call each of the `trials` that the checkpoint lacks, and return all results in order."""
    if n_jobs == 0:
        raise ActboostError("The number of jobs cannot be 0. Use -1 for every core.")
    done = {key: y for key, y in checkpoint.finished.items() if key in trials} if checkpoint else {}
    # A trial has its table bound to it: Dask would scatter an argument, and lose it with a worker.
    jobs = [joblib.delayed(_run)(key, trial) for key, trial in trials.items() if key not in done]
    parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    with _reporter(progress) as report:
        report(len(done), len(trials))
        for key, result in parallel(jobs):
            done[key] = result
            if checkpoint:
                checkpoint.record(key, result)
            report(len(done), len(trials))
    return [done[key] for key in trials]


def _run(key: Any, trial: Callable[[], Any]) -> tuple[Any, Any]:
    # Sums change in their last digits with the number of threads, and so might a pick.
    # Left to itself, a forest on a Dask worker would send each of its trees out as a task.
    with threadpool_limits(1), joblib.parallel_config("sequential"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ActboostWarning)  # They were given once, beforehand.
        return key, trial()


class Checkpoint:
    """A JSON Lines file of scores, each under a digest of all that determines it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.finished: dict[str, Any] = {}
        header, *lines = (path.read_bytes() if path.is_file() else b"").split(b"\n")
        if not header and not lines:
            self._append(_HEADER)
        elif header != _HEADER:
            raise ActboostError(f"{path} is not a simulation checkpoint. Name another file.")
        for line in lines:
            # A run that was killed may have left half a line.
            with suppress(ValueError, TypeError):
                self.finished.update(json.loads(line))

    def record(self, key: str, scores: Any) -> None:
        self._append(b"\n" + json.dumps({key: scores}).encode())

    def _append(self, data: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise ActboostError(
                f"Cannot write the checkpoint {self.path}: {error.strerror}. Name another file."
            ) from error


def labelled_rows(X: Any, y: Any) -> tuple[pl.DataFrame, list[Any]]:
    """Return the rows that have a label, and those labels."""
    frame = to_polars(X)
    if isinstance(y, str) or not hasattr(y, "__len__") or getattr(y, "ndim", 1) != 1:
        raise ActboostError("y must be one column of labels, with a label for each row of X.")
    if len(y) != frame.height:
        raise ActboostError(f"X has {frame.height:,} rows but y has {len(y):,} labels.")
    has_label = np.array(
        [np.ndim(label) or not (is_missing(label) or label == "") for label in y], bool
    )
    n_rows = int(has_label.sum())
    if n_rows < _FEWEST_ROWS:
        raise ActboostError(
            f"A simulation replays known labels, and needs {_FEWEST_ROWS} rows that have one; "
            f"this table has {n_rows}."
        )
    if n_rows < len(y):
        message = f"Rows without a label are left out: {len(y) - n_rows:,} of {len(y):,}."
        warnings.warn(message, ActboostWarning, stacklevel=3)
    return frame.filter(has_label), list(compress(y, has_label))


@contextmanager
def _reporter(progress: Progress | bool | None) -> Iterator[Progress]:
    if callable(progress):
        yield progress
        return
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    shown = progress and (console.is_terminal or console.is_jupyter)
    if shown and console.is_jupyter:
        # Rich draws live in a notebook only with ipywidgets; a carriage return always works.
        yield lambda done, total: print(
            f"\rSimulating {'█' * (30 * done // total):░<30} {done}/{total}",
            end="\n" if done == total else "",
            flush=True,
        )
        return
    with bars.Progress(console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task("Simulating")
        yield lambda done, total: bar.update(task, completed=done, total=total)
