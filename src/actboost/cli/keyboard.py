"""Key presses from a terminal, or lines from a pipe."""

import codecs
import os
import re
import select
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import typer

END = "\x04"
# The names of keys that write no character, and what terminals send for each.
ENTER, ESCAPE, BACKSPACE = "Enter", "Esc", "Backspace"
UP, DOWN, RIGHT, LEFT = "Up", "Down", "Right", "Left"
_SENT = {
    ENTER: ("\r", "\n"),
    ESCAPE: ("\x1b",),
    BACKSPACE: ("\x7f", "\b"),
    UP: ("\x1b[A", "\x1bOA", "\x1b[5~", "\xe0H"),
    DOWN: ("\x1b[B", "\x1bOB", "\x1b[6~", "\xe0P"),
    RIGHT: ("\x1b[C", "\x1bOC", "\xe0M"),
    LEFT: ("\x1b[D", "\x1bOD", "\xe0K"),
}
_NAMES = {sequence: name for name, sequences in _SENT.items() for sequence in sequences}

# A whole escape sequence is one key. Otherwise Delete, which sends ESC [ 3 ~, would answer "3".
_KEY = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[^\x1b]|.", re.DOTALL)
_waiting: deque[str] = deque()


def interactive() -> bool:
    """Tell whether a person is at the keys."""
    return sys.stdin is not None and sys.stdin.isatty()


@contextmanager
def single_keys() -> Iterator[None]:
    """Have the terminal deliver each key at once, without echo."""
    if sys.platform == "win32" or not interactive():
        yield
        return
    import termios
    import tty

    descriptor = sys.stdin.fileno()
    before = termios.tcgetattr(descriptor)
    tty.setcbreak(descriptor, termios.TCSANOW)
    try:
        yield
    finally:
        _waiting.clear()
        termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


def count_waiting() -> int:
    """Return how many keys have been pressed and not yet read."""
    if interactive() and sys.platform != "win32" and select.select([sys.stdin], [], [], 0)[0]:
        _receive()
    return len(_waiting)


def read_key() -> str:
    """Wait for a key, and return its character or name. Ctrl-C and Ctrl-D give `END`."""
    try:
        if sys.platform == "win32":
            _waiting.append(typer.getchar())
        while not _waiting:
            # polars has the system restart a read after Ctrl-C, but select is never restarted.
            select.select([sys.stdin], [], [])
            _receive()
    except (KeyboardInterrupt, EOFError):
        return END
    key = _waiting.popleft()
    return _NAMES.get(key, key)


def _receive() -> None:
    try:
        data = os.read(sys.stdin.fileno(), 4096)
    except OSError:  # The terminal has gone.
        data = b""
    _waiting.extend(_KEY.findall(_decoder().decode(data)) if data else END)


@cache
def _decoder() -> codecs.IncrementalDecoder:
    """Return the one decoder, since a character's bytes may arrive apart."""
    return codecs.getincrementaldecoder(sys.stdin.encoding)(errors="ignore")


def read_line() -> str:
    """Return the next line of piped input that is not blank, or `END`."""
    while sys.stdin is not None and (line := sys.stdin.readline()):
        if line.strip():
            return line.strip()
    return END
