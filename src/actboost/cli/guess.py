"""`guess`, `ask` and `describe`: the commands for guesses and language models."""

from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Option

from actboost.cli.charts import text_table
from actboost.cli.goal import export_step
from actboost.cli.options import ProjectPath, reads_file
from actboost.cli.output import (
    command,
    notes_last,
    out,
    plain,
    progress,
    say,
    suggest,
    ways_to_label,
)
from actboost.errors import ActboostError

_CLASSES_SHOWN = 20


@reads_file
def guess(
    project: ProjectPath,
    file: Annotated[
        Path | None,
        Argument(
            metavar="[FILE]",
            help="Guesses (row_id, label, perhaps confidence), or rules (keyword, label).",
        ),
    ] = None,
    source: Annotated[
        str | None,
        Option(
            "--from",
            metavar="NAME",
            help="Whose guesses they are; by default the file's name. A known source is updated.",
        ),
    ] = None,
    remove: Annotated[
        str | None, Option("--remove", metavar="NAME", help="Delete this source's guesses.")
    ] = None,
    **reading: Any,
) -> None:
    """Bring in guesses from a model or from keyword rules. With no file, show how good they are."""
    from actboost.project import Project

    if remove is not None and file is not None:
        raise ActboostError("Give either a file of guesses or --remove, not both.")
    if source is not None and file is None:
        raise ActboostError("--from names the source of a file. Give the file too.")
    target = Project(project)
    if remove is not None:
        target.remove_guesses(remove)
        say(f"Removed the guesses of {remove}. Every answer is kept.")
    elif file is not None:
        with notes_last():
            say(target.guess(file, source=source, **reading)["text"])
        if claim := target.claim():
            say("Predictions that are frozen for a proof stay as they are." * claim["active"])
        suggest(*ways_to_label(project))
    else:
        with progress("Fitting"):
            sources = target.guesses()
        if not sources:
            say("This project has no guesses.")
            suggest((command("guess", project, "FILE"), "bring some in"))
        show_sources(sources, out())


def ask(
    project: ProjectPath,
    model: Annotated[
        str, Option("--model", metavar="NAME", help="The model's name on the server.")
    ],
    base_url: Annotated[
        str | None,
        Option(
            "--base-url",
            metavar="URL",
            help="An OpenAI-compatible server; by default OPENAI_BASE_URL, or else OpenAI's. "
            "The key is read from OPENAI_API_KEY.",
        ),
    ] = None,
    prompt: Annotated[
        Path | None,
        Option(
            "--prompt",
            metavar="FILE",
            help="Your own prompt, in which {row}, {classes} and any {column} are filled in.",
        ),
    ] = None,
    source: Annotated[
        str | None,
        Option(
            "--from",
            metavar="NAME",
            help="A name for the replies; by default the model's, with the prompt file's.",
        ),
    ] = None,
    n: Annotated[
        int | None,
        Option("-n", metavar="ROWS", help="Ask about only this many rows, where it helps most."),
    ] = None,
    answer: Annotated[
        bool, Option("--answer", help="Make the model the labeller, until the goal is met.")
    ] = False,
    calls_at_once: Annotated[
        int, Option("--calls-at-once", metavar="N", help="How many calls to make at once.")
    ] = 8,
    max_tokens: Annotated[
        int | None,
        Option("--max-tokens", metavar="N", help="Stop before this run uses more tokens in all."),
    ] = None,
    timeout: Annotated[
        float, Option("--timeout", metavar="SECONDS", help="How long to wait for each reply.")
    ] = 120,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Send nothing; show a prompt and the expected tokens.")
    ] = False,
) -> None:
    """Ask a language model for guesses or, with --answer, for the answers that the goal needs."""
    from actboost.project import Project

    target = Project(project)
    settings: dict[str, Any] = {"base_url": base_url, "prompt": prompt, "source": source, "n": n}
    settings |= {"answer": answer, "calls_at_once": calls_at_once}
    settings |= {"max_tokens": max_tokens, "timeout": timeout}
    plan = target.ask(model, dry_run=True, **settings)
    if dry_run:
        out().print(plain(plan["prompt"]), soft_wrap=True)
        say(f"\n{plan['text']} Nothing was sent, as this is a dry run.")
        return
    say(plan["text"])
    say("Each reply is saved as it comes. If the run stops, the same command goes on from there.")
    with progress("Asking") as report:
        say(target.ask(model, progress=report, **settings)["text"])
    if answer and (goal := target.goal()):
        say(goal["text"])
    if answer:
        suggest(export_step(target, project))
    else:
        suggest(*ways_to_label(project))


def show_sources(sources: list[dict[str, Any]], console: Console) -> None:
    """Print how good each source is, with a line for each class that it guesses."""
    for source in sources:
        console.print(f"\n{plain(source['text'])}", soft_wrap=not console.is_terminal)
        classes = list(source["classes"].items())[:_CLASSES_SHOWN]
        columns = {
            "Guess": [name for name, _ in classes],
            "Rows": [f"{c['guesses']:,}" for _, c in classes],
            "Seem right (opinion)": [
                "" if c["opinion"] is None else f"{c['opinion']:.0%}" for _, c in classes
            ],
            "Proved right": [c["proved_text"] or "" for _, c in classes],
        }
        if filled := [[heading, *cells] for heading, cells in columns.items() if any(cells)]:
            console.print(text_table(list(zip(*filled, strict=True))))
        if more := len(source["classes"]) - len(classes):
            console.print(f"... and {more:,} more.")


@reads_file
def describe(
    project: ProjectPath,
    name: Annotated[
        str | None,
        Argument(metavar="[CLASS | FILE]", help="A class, or a table of label and description."),
    ] = None,
    text: Annotated[
        str | None, Argument(metavar="[TEXT]", help='What the class means; "" removes it.')
    ] = None,
    **reading: Any,
) -> None:
    """Say what classes mean, for those who label and, with --embed, for a first guess."""
    from actboost.project import Project

    target = Project(project)
    if text is None and name in target.classes and not Path(str(name)).is_file():
        raise ActboostError(f"Give the description of {name!r} after it, in quotes.")
    given = {} if name is None else Path(name) if text is None else {name: text}
    with notes_last():
        for label, description in target.describe_classes(given, **reading).items():
            out().print(plain(f"{label}: {description or '(no description)'}"), soft_wrap=True)
