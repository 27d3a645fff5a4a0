"""The `actboost` command. Commands import what they need when they run, so help is instant."""

import io
import sys
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import typer
from rich.text import Text
from typer.core import TyperCommand, TyperGroup

from actboost import __version__
from actboost.cli import (
    audit,
    create,
    demo,
    diagnose,
    label,
    labelling,
    results,
    revise,
    simulate,
    team,
)
from actboost.cli.goal import goal
from actboost.cli.goal_flags import with_goal_flags
from actboost.cli.guess import ask, describe, guess
from actboost.cli.output import err, for_shell, plain, warn
from actboost.errors import ActboostError, ActboostWarning


class _BareFlags:
    """Keeps Typer from printing `<bool>` beside a flag, as if it took a value."""

    def get_params(self, ctx: Any) -> Any:
        params = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""
        return params


class _Group(_BareFlags, TyperGroup):
    pass


class _Command(_BareFlags, TyperCommand):
    pass


class _GoalCommand(_Command):
    """Makes its options only when they are needed, because that loads every goal."""

    @cached_property
    def _whole(self) -> Any:
        whole = typer.Typer(add_completion=False)
        whole.command()(with_goal_flags(self.callback.__wrapped__))  # type: ignore[union-attr]
        return typer.main.get_command(whole)

    params = property(lambda self: self._whole.params, lambda self, _: None)

    def invoke(self, ctx: Any) -> Any:
        return ctx.invoke(self._whole.callback, **ctx.params)


app = typer.Typer(
    cls=_Group,
    name="actboost",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: dict[str, dict[str, Any]] = {
    "The main job": {
        "label": label.label,
        "init": create.init,
        "goal": goal,
        "status": results.status,
        "export": results.export,
        "demo": demo.demo,
    },
    "Label in files": {
        "next": labelling.next_,
        "teach": labelling.teach,
        "search": labelling.search,
    },
    "Use and check the predictions": {
        "predict": results.predict,
        "ship": results.ship,
        "audit": audit.audit,
        "explain": diagnose.explain,
    },
    "Change your mind": {
        "correct": revise.correct,
        "undo": revise.undo,
        "skip": revise.skip,
        "revisit": revise.revisit,
        "review": revise.review,
        "history": revise.history,
    },
    "Bring in more rows, or guesses": {"add": create.add, "guess": guess, "ask": ask},
    "Change the classes": {
        "classes": revise.classes,
        "describe": describe,
        "rename": revise.rename,
    },
    "Work as a team": {"team": team.team, "invite": team.invite},
    "Study": {"simulate": simulate.simulate, "diagnose": diagnose.diagnose},
}
# These take classes, and a class such as -1 is no option.
_TAKE_CLASSES = ("describe", "classes", "correct", "rename")
for _panel, _commands in _COMMANDS.items():
    for _name, _function in _commands.items():
        _settings = {"ignore_unknown_options": _name in _TAKE_CLASSES}
        _cls = _GoalCommand if _name in ("goal", "simulate") else _Command
        app.command(_name, cls=_cls, context_settings=_settings, rich_help_panel=_panel)(_function)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"actboost {__version__}")
        raise typer.Exit


@app.callback()
def _actboost(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Label a few rows of a table, predict the rest, and prove how accurate that is.

    Start with `actboost label TABLE`, which opens a page that leads you through the whole job.
    """


def main(args: Sequence[str] | None = None) -> None:
    """Run a command and exit. This is the one place where errors and warnings become messages."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Its encoding may lack the letters of a class.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", ActboostWarning)
        show_other, shown = warnings.showwarning, set()

        def show(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
            if not issubclass(category, ActboostWarning):
                show_other(message, category, *rest, **more)
            elif str(message) not in shown:
                shown.add(str(message))
                warn(str(message))

        warnings.showwarning = show
        try:
            app(args, prog_name="actboost")
        except ActboostError as error:
            _fail(for_shell(str(error)))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        except MemoryError:
            _fail("There is not enough memory for this. Close other programs, or use fewer rows.")


def _fail(message: str) -> None:
    err().print(Text.assemble(("Error: ", "bold red"), plain(message)), soft_wrap=True)
    sys.exit(1)
