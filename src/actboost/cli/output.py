"""What the commands print. Tables go to standard output, everything else to standard error."""

import json
import shlex
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from actboost.errors import reword

# Work shorter than this shows no progress bar.
_QUIET_SECONDS = 0.5
_LOG_SECONDS = 5.0
_LINES_SHOWN = 5
# The console of each bar in use. A message must go through it to stay clear of the bar.
_under_bar: list[Console] = []
# In a remedy, any other setting becomes a flag of its own name, and any other method a command.
_FLAGS = {
    "column_types": "--type COLUMN=TYPE",
    "output": "-o",
    "path": "-p",
    "n": "-n",
    "source": "--from",
}
_COMMANDS = {
    "create": "init",
    "set_goal": "goal",
    "rename_class": "rename",
    "set_classes": "classes",
}


def out() -> Console:
    """Return a console on standard output that gives brackets and colons no meaning."""
    return Console(markup=False, emoji=False, highlight=False)


def err() -> Console:
    """Return such a console on standard error."""
    if _under_bar:
        return _under_bar[-1]
    return Console(stderr=True, markup=False, emoji=False, highlight=False)


def plain(text: object) -> str:
    """Return the text with its control codes made visible, so that no terminal acts on them."""
    string = str(text)
    if string.replace("\n", "").isprintable():
        return string
    from actboost.io.write import printable

    return "\n".join(map(printable, string.split("\n")))


def say(text: str, style: str = "") -> None:
    """Print a message, unwrapped so that paths and commands can be copied."""
    err().print(Text(plain(text), style=style), soft_wrap=True)


def say_some(lines: Sequence[str]) -> None:
    """Print the first few lines, indented, and count the rest."""
    for line in lines[:_LINES_SHOWN]:
        say(f"  {line}")
    if len(lines) > _LINES_SHOWN:
        say(f"  and {len(lines) - _LINES_SHOWN:,} more")


def for_shell(message: str) -> str:
    """Return a message from the library with flags and commands in its remedy."""
    return reword(message, _flag, lambda name: f"`actboost {_COMMANDS.get(name, name)}`")


def _flag(name: str, value: str | None) -> str:
    flag = _FLAGS.get(name) or f"--{name.replace('_', '-')}"
    return flag if value is None else f"{flag} {value}"


def warn(text: str) -> None:
    """Print something that the user should know."""
    err().print(Text.assemble(("Note: ", "yellow"), plain(for_shell(text))), soft_wrap=True)


@contextmanager
def notes_last() -> Iterator[None]:
    """Hold back warnings until the block ends, so that they are the last thing on the screen."""
    notes: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as notes:
            yield
    finally:
        for note in notes:
            warnings.showwarning(note.message, note.category, note.filename, note.lineno)


def suggest(*steps: tuple[str, str], console: Console | None = None) -> None:
    """Print commands to run next, each with what it does."""
    width = max(len(line) for line, _ in steps)
    for line, purpose in steps:
        text = Text.assemble("  ", (plain(line).ljust(width), "cyan"), (f"  # {purpose}", "dim"))
        (console or err()).print(text, soft_wrap=True)


def command(*words: object) -> str:
    """Return an actboost command as it would be typed in a shell."""
    return shlex.join(["actboost", *map(str, words)])


def ways_to_label(project: object) -> list[tuple[str, str]]:
    """Return the steps to suggest when a project needs more labels."""
    return [
        (command("label", project), "label in your browser, or add --terminal"),
        (command("next", project, "-o", "batch.xlsx"), "or fill in a spreadsheet"),
    ]


def print_json(value: Any) -> None:
    """Print JSON to standard output."""
    print(json.dumps(value, indent=2))


def destination(output: Path | None) -> Path | str:
    """Return `-o` as the library takes it: without one, standard output."""
    return "-" if output is None else str(output)


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Give a `report(done, total)` that draws a bar, or writes a line now and then to a log.

    Until the first report, the bar only shows that work goes on.
    """
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    console, on_screen = err(), sys.stderr.isatty()
    bar = Progress(
        description,
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )
    task, logged = bar.add_task(description, total=None), time.monotonic()

    delay = threading.Timer(_QUIET_SECONDS, bar.start)

    def hide() -> None:
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()

    def report(done: int, total: int) -> None:
        nonlocal logged
        bar.update(task, completed=done, total=total)
        if on_screen:
            # A finished bar makes way for a table on standard output. Later work brings it back.
            if done >= total:
                hide()
            elif delay.finished.is_set():
                bar.start()
        if not on_screen and done < total and time.monotonic() - logged >= _LOG_SECONDS:
            logged = time.monotonic()
            say(f"{description}: {done:,} of {total:,}")

    if not on_screen:
        yield report
        return
    _under_bar.append(console)
    delay.start()
    try:
        yield report
    finally:
        _under_bar.pop()
        hide()
