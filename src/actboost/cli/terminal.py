"""Labelling in the terminal, one row at a time.

As on the page, a letter never acts by itself: letters make a line, which Enter sends. Only digits
and arrows act at once. From a pipe, each line is sent as it is.
"""

import re
import statistics
import time
import unicodedata
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.console import Console
from rich.control import Control
from rich.screen import Screen
from rich.text import Text

from actboost.cli import keyboard, row_view
from actboost.cli.output import err, for_shell, notes_last, plain
from actboost.errors import ActboostError

if TYPE_CHECKING:
    from actboost.project import Session

# In seconds: nobody takes in a row faster than the first, and the two halves of a double press can
# be as far apart as the second.
_GLANCE, _DOUBLE_PRESS = 0.15, 0.6
_PACE_ANSWERS = 5
_ARROWS = {keyboard.RIGHT: "skip", keyboard.LEFT: "undo"}


@dataclass(frozen=True)
class Reply:
    """`action` is "label", "skip", "undo", "quit", "find" or "revisit"; `label` is any text."""

    action: str
    label: str | None = None


@contextmanager
def screen() -> Iterator[None]:
    """Take over the screen and the keys. Notes wait until the screen is given back."""
    console = err()
    whole = console.screen() if _full_screen(console) else nullcontext()
    with notes_last(), keyboard.single_keys(), whole:
        yield


class _Pace:
    """Judges whether a person has had time to see a row, by the rules of the page's `seen.js`."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_PACE_ANSWERS)
        self._answered_by = ""
        self.mark_shown()

    def mark_shown(self) -> None:
        self._shown_at, self.presses = time.monotonic(), set[str]()

    def was_seen(self, *, careful: bool) -> bool:
        needed = _GLANCE
        if self.presses in ({keyboard.ENTER}, {self._answered_by}):
            needed = _DOUBLE_PRESS
            if len(self._times) == _PACE_ANSWERS and not (
                careful or keyboard.ENTER in self.presses
            ):
                needed = max(_GLANCE, min(needed, statistics.median(self._times) / 2))
        return time.monotonic() - self._shown_at >= needed

    def mark_answered(self, key: str) -> None:
        self._times.append(time.monotonic() - self._shown_at)
        self._answered_by = key


_pace = _Pace()


def ask(
    session: "Session",
    row: int,
    *,
    header: str = "",
    note: str = "",
    extra: Mapping[str, str] | None = None,
    ruling: bool = False,
) -> Reply:
    """Show a row and wait for the answer. `extra` offers more actions, by their letters."""
    commands = {"s": "skip", "u": "undo", **(extra or {}), "q": "quit"}
    form, project = _Form(session, row, commands, note), session.project
    cells = row_view.fields(project, row)
    infos = session.state().class_info
    cells += [(f"{c.name} means", c.description) for c in infos if c.description]
    question = "Your ruling, which is final" if ruling else project.task.input.question
    title = f"Row {project.rows.row_ids([row])[0]}: {question}"
    view = _View(title, header, cells, *form.keys())
    view.draw(form.status())
    _pace.mark_shown()
    early = keyboard.count_waiting()  # These were pressed before the row was on the screen.
    while True:
        key = keyboard.read_key() if keyboard.interactive() else keyboard.read_line()
        if key == keyboard.END:
            return Reply("quit")
        if early:
            early -= 1
            _pace.mark_shown()
        if not keyboard.interactive():
            reply = form.send(key)
        elif key in (keyboard.UP, keyboard.DOWN) or (key == " " and not form.line):
            view.scroll(-1 if key == keyboard.UP else 1)
            reply = None
        else:
            _pace.presses.add(key)
            reply = form.press(key)
            if reply and reply.action in ("label", "skip"):
                if _pace.was_seen(careful=ruling):
                    _pace.mark_answered(key)
                else:
                    reply, form.note = None, "That came too soon after the row, and was not saved."
        if reply:
            return reply
        view.draw(form.status())


class _Form:
    """What has been entered for one row, in the way that the project's task asks for.

    Attributes
    ----------
    line, note
        The text that is being typed, and what to say about the last thing that was sent.
    """

    def __init__(self, session: "Session", row: int, commands: dict[str, str], note: str) -> None:
        self._session, self._row, self._commands = session, row, commands
        self._input, self._noun = session.project.task.input, session.project.task.nouns[0]
        infos = session.state().class_info
        self._names = [info.name for info in infos]
        self._by_key = {info.key: info.name for info in infos if info.key and self._acts(info.key)}
        self._guesses = session.guesses(row)
        self._chosen: set[str] = set()
        self._awaited: str | None = None  # "name" or "words", if the next line is that
        self._queried: str | None = None  # what is kept if it is sent again
        self.line, self.note = "", note

    def _acts(self, key: str) -> bool:
        """Tell whether a class's key can be used: at a keyboard it must begin no name."""
        begins_name = any(name != key and name.startswith(key) for name in self._names)
        return not keyboard.interactive() or (key.isdigit() and not begins_name)

    def keys(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the keys of the classes and those of the actions, each with its meaning."""
        answers, then = dict(self._by_key), " Enter" * keyboard.interactive()
        if others := [name for name in self._names if name not in answers.values()]:
            answers["by name"] = ", ".join(others[:20]) + ", ..." * (len(others) > 20)
        actions = {}
        if self._guesses:
            source, guess, sure = self._guesses[0]
            credit = source if sure is None else f"{source}, {sure:.0%} sure"
            actions["="] = f"accept the guess {guess} ({credit})"
        if self._input.choose:
            actions["/"] = f"new {self._noun}"
        if self._input.choose != "one":
            actions["Enter"] = "confirm" if self._input.choose else "save what you typed"
        arrows = {action: key for key, action in _ARROWS.items() if keyboard.interactive()}
        for letter, action in self._commands.items():
            actions[arrows.get(action, letter + then)] = action
        return answers, actions

    def status(self) -> Text:
        """Return the note, the tags that are on, and the line with what Enter would make of it."""
        lines = [Text(plain(self.note), style="yellow")] if self.note else []
        if self._chosen:
            lines.append(Text(plain(f"On: {', '.join(sorted(self._chosen))}")))
        prompt = {"name": f"New {self._noun}:", "words": "Find rows with:"}.get(self._awaited or "")
        if keyboard.interactive():
            line = self.line.strip()
            meaning = line and not prompt and (self._command(line) or self._completed(line))
            hint = (plain(f"  Enter: {meaning}") if meaning else "", "dim")
            lines.append(
                Text.assemble(prompt or ">", " ", plain(self.line), (" ", "reverse"), hint)
            )
        elif prompt:
            lines.append(Text(prompt))
        return Text("\n").join(lines)

    def press(self, key: str) -> Reply | None:
        """Take a key from a keyboard."""
        if key == keyboard.ENTER:
            return self.send(self.line.strip())
        if not self.line and not self._awaited:
            if key in _ARROWS:
                return Reply(_ARROWS[key])
            if key in self._by_key:
                return self._choose(self._by_key[key])
            if key in ("=", "/") and self._input.choose:
                return self.send(key)
        if key == keyboard.ESCAPE:
            self.line, self._awaited = "", None
        elif key == keyboard.BACKSPACE:
            self.line = self.line[:-1]
        elif key == "\t":
            self.line = self._completed(self.line) or self.line
        elif len(key) == 1 and key.isprintable():
            self.line += key
        return None

    def send(self, line: str) -> Reply | None:
        """Take a whole line."""
        self.note = ""
        if self._awaited and not line:
            self._awaited = None
        elif self._awaited == "words":
            return Reply("find", line)
        elif self._awaited == "name":
            return self._choose(line)
        elif not line:
            return self._confirm() if self._input.choose == "many" else None
        elif line == "=" and self._guesses:
            return Reply("label", self._guesses[0].label)
        elif (command := self._command(line)) in ("find", f"new {self._noun}"):
            self.line, self._awaited = "", "words" if command == "find" else "name"
        elif command in _ARROWS.values() and (name := self._begun(line)):
            self.note = f"That could mean {command} or {name}. Type more, or use the arrow key."
        elif command:
            return Reply(command)
        else:
            return self._pick(line) if self._input.choose else self._read(line)
        return None

    def _command(self, line: str) -> str | None:
        """Return the action that a line stands for. At a keyboard, a class's name comes first."""
        word = line.lower()
        if word in map(str.lower, self._names) and (keyboard.interactive() or word == "n"):
            return None
        if word in ("n", "/") and self._input.choose:
            return f"new {self._noun}"
        spelled_out = keyboard.interactive() and word in self._commands.values()
        return word if spelled_out else self._commands.get(word)

    def _completed(self, line: str) -> str | None:
        """Return the class that a line names, in full, by its key or by its first letters."""
        from actboost.io.labels import find_class

        return find_class(line, self._names) or self._by_key.get(line.lower()) or self._begun(line)

    def _begun(self, line: str) -> str | None:
        """Return the shortest name that begins with a line, if that was typed at a keyboard."""
        starts = (name for name in self._names if _unaccented(name).startswith(_unaccented(line)))
        return min(starts, key=len, default=None) if keyboard.interactive() else None

    def _pick(self, line: str) -> Reply | None:
        many = self._input.choose == "many"
        if many and not keyboard.interactive():
            parts = [part.strip() for part in line.split(self._input.separator)]
            self._chosen.update(self._completed(part) or part for part in parts)
            return self._confirm()
        if name := self._completed(line):
            return self._choose(name)
        if not keyboard.interactive():
            self.note = f"{line!r} is not one of the keys."
        elif many or not self._names or line == self._queried:
            return self._choose(line)
        else:
            self.note, self._queried = f"That is no {self._noun} yet. Enter adds it.", line
            _pace.mark_shown()
        return None

    def _choose(self, name: str) -> Reply | None:
        if self._input.choose == "one":
            return Reply("label", name)
        self._chosen ^= {name}
        self.line, self._awaited = "", None
        return None

    def _confirm(self) -> Reply:
        return Reply("label", self._input.separator.join(sorted(self._chosen)) or self._input.empty)

    def _read(self, line: str) -> Reply | None:
        queried, self._queried = self._queried, None
        try:
            label, question = self._session.read(self._row, line)
        except ActboostError as error:
            self.note = for_shell(str(error))
            return None
        if question is None or label == queried:
            return Reply("label", label)
        self.line, self._queried = "", label
        self.note = f"{question} Correct it, or type it again to keep it."
        return None


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold()))


def _full_screen(console: Console) -> bool:
    return keyboard.interactive() and console.is_terminal and not console.is_dumb_terminal


class _View:
    """The screen for one row."""

    def __init__(
        self,
        title: str,
        header: str,
        cells: list[tuple[str, str]],
        answers: dict[str, str],
        actions: dict[str, str],
    ) -> None:
        self._title, self._header, self._cells = title, header, cells
        self._answers, self._actions = answers, actions
        self._top, self._page, self._drawn = 0, 1, False

    def scroll(self, pages: int) -> None:
        self._top = max(self._top + pages * self._page, 0)

    def draw(self, note: Text) -> None:
        console = err()  # A new one each time, as the window may have been resized.
        note_lines = [Text(" ") + line for line in note.wrap(console, max(console.width - 2, 8))]
        rule = Text(("-" if console.options.ascii_only else "─") * console.width, style="dim")
        head = [Text(f" {plain(self._title)}", style="bold")]
        if self._header:
            header = Text(plain(self._header)).wrap(console, max(console.width - 2, 8))
            head = [*(Text(" ") + line for line in header), rule, *head]
        foot = [
            rule,
            *row_view.key_lines(self._answers, console.width, "bold cyan"),
            *row_view.key_lines(self._actions, console.width, "bold"),
            *note_lines,
        ]
        room = max(console.height - len(head) - len(foot) - 1, 3)
        body = row_view.cell_lines(self._cells, console, room)
        if not _full_screen(console):
            lines = note_lines if self._drawn else [Text(), *head, *body, *foot]
            self._drawn = True
            console.print(Text("\n").join(lines), soft_wrap=True)
            return
        if len(body) > room:
            self._page = room - 1
            self._top = min(self._top, len(body) - self._page)
            end = self._top + self._page
            more = Text(
                f" Lines {self._top + 1}-{end} of {len(body)}. Up and Down scroll.", "italic"
            )
            body = [*body[self._top : end], more]
        lines = [*head, *body, *foot][-console.height :]
        with console:  # One write, in place, so that nothing flickers.
            console.control(Control.home())
            console.print(Screen(Text("\n", no_wrap=True, overflow="ellipsis").join(lines)), end="")
