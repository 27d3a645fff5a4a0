"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from actboost.errors import ActboostError

if TYPE_CHECKING:
    from actboost.project import Project

Command = Callable[..., None]
_READING = "If the file is misread"

ProjectPath = Annotated[Path, Argument(metavar="PROJECT", help="The project file.")]
DataPath = Annotated[
    Path, Argument(metavar="DATA", help="A table: CSV, TSV, a workbook, Parquet or JSON Lines.")
]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here, as .csv, .xlsx or .parquet. Without it, CSV goes to standard output.",
    ),
]
Raw = Annotated[
    bool, Option("--raw", help="In a CSV file, put no apostrophe before cells such as =1+1.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Who = Annotated[
    str | None,
    Option("--who", metavar="NAME", help="Who gave the answers, if not the user logged in."),
]
SHARING = "To serve a team"
PublicUrl = Annotated[
    str | None,
    Option(
        "--public-url",
        metavar="URL",
        help="The page's address as people type it, such as https://label.example.org.",
        rich_help_panel=SHARING,
    ),
]
Id = Annotated[
    str | None,
    Option("--id", metavar="COL", help="The column that names each row; else rows count from 1."),
]
Ignore = Annotated[
    list[str] | None,
    Option("--ignore", metavar="COL", help="A column not to learn from. May be repeated."),
]
Types = Annotated[
    list[str] | None,
    Option(
        "--type",
        metavar="COL=TYPE",
        help="Read a column as number, category, text or date. May be repeated.",
    ),
]
TaskName = Annotated[
    str,
    Option("--task", metavar="NAME", help="What a label is: one class, a number, or tags."),
]
Tolerance = Annotated[
    str | None,
    Option(
        "--tolerance",
        metavar="SIZE",
        help="For a number, how close counts as right: a distance like 5, or a share like 10%.",
    ),
]
Guess = Annotated[
    list[str] | None,
    Option("--guess", metavar="COL", help="A column of guesses, not answers. May be repeated."),
]
GuessConfidence = Annotated[
    list[str] | None,
    Option("--guess-confidence", metavar="COL", help="How sure they are, in the same order."),
]
Seed = Annotated[int, Option("--seed", metavar="N", help="Seeds every random choice.")]
Embed = Annotated[
    str | None,
    Option(
        "--embed",
        metavar="MODEL",
        help="Embed text columns with this Hugging Face model or folder.",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work through a Parquet folder on this Dask cluster; 'local' starts one here.",
    ),
]


def open_project(path: Path) -> "Project":
    """Open a project. The library is imported only now, so that help is instant."""
    from actboost.project import Project

    return Project(path)


def _reading(flag: str, metavar: str, text: str, kind: type = str) -> Any:
    return Annotated[
        kind | None, Option(flag, metavar=metavar, help=text, rich_help_panel=_READING)
    ]


_FILE_OPTIONS = {
    "sheet": _reading("--sheet", "NAME", "The workbook's sheet."),
    "encoding": _reading("--encoding", "NAME", "The text encoding, such as cp1251."),
    "delimiter": _reading("--delimiter", "CHAR", "What separates the cells."),
    "header_row": _reading("--header-row", "N", "The line that holds the column names.", int),
    "no_header": _reading("--no-header", "", "The first row is data.", bool),
}
_CELL_OPTIONS = {
    "decimal": _reading("--decimal", "MARK", "The decimal mark: '.' or ','."),
    "dates": _reading("--dates", "ORDER", "dmy if 01/02/2024 is in February, mdy if in January."),
}


def reads_file(command: Command) -> Command:
    """Give a command the options for finding a table in a file. They arrive in its `**reading`."""
    return _with_options(command, _FILE_OPTIONS)


def reads_table(command: Command) -> Command:
    """Give a command those options, and the ones for reading numbers and dates."""
    return _with_options(command, _FILE_OPTIONS | _CELL_OPTIONS)


def _with_options(command: Any, options: dict[str, Any]) -> Command:
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in options.items()
    ]
    command.__signature__ = inspect.Signature([*own, *added])
    command.__annotations__ |= options
    return command


def column_types(types: list[str] | None) -> dict[str, str]:
    """Return the values of `--type` by column."""
    pairs = [text.rpartition("=") for text in types or ()]
    if wrong := [text for _, equals, text in pairs if not equals]:
        raise ActboostError(
            f"--type takes a column and a type, as in zip=category, not {wrong[0]!r}."
        )
    return {name: kind.strip().lower() for name, _, kind in pairs}
