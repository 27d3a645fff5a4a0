"""`team` and `invite`: labelling by several people."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from rich.table import Table
from typer import Argument, Option

from actboost.cli.labelling import changing
from actboost.cli.options import Json, ProjectPath, PublicUrl, open_project
from actboost.cli.output import command, out, plain, print_json, say, suggest
from actboost.errors import ActboostError
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Project

_CONFUSIONS_SHOWN = 5


def _people_option(flag: str, text: str) -> Any:
    return Option(flag, metavar="NAME", help=f"{text} May be repeated.")


def team(
    project: ProjectPath,
    json: Json = False,
    overlap: Annotated[
        float | None,
        Option(
            "--overlap",
            metavar="SHARE",
            help="The share of rows that go to a second person, from 0 to 1; at first 0.1.",
        ),
    ] = None,
    settle: Annotated[
        bool, Option("--settle", help="Settle the conflicts here, one key for each class.")
    ] = False,
    conflicts: Annotated[
        Path | None,
        Option("--conflicts", metavar="FILE", help="Write the conflicts here, to fill in."),
    ] = None,
    set_aside: Annotated[
        list[str] | None,
        _people_option("--set-aside", "Stop counting this person's answers, but keep them."),
    ] = None,
    restore: Annotated[
        list[str] | None, _people_option("--restore", "Count this person's answers again.")
    ] = None,
) -> None:
    """Weigh everyone's answers, and show how far people agree and how each does."""
    with changing(project) as opened:
        labels = opened.labels
        _start(opened, overlap=overlap, set_aside=set_aside or (), restore=restore or ())
        if settle:
            _settle(opened)
        now = opened.labels
        if changed := sum(labels.get(row) != now.get(row) for row in labels.keys() | now.keys()):
            say(f"That changed the label of {count(changed, 'row')}.")
    if conflicts is not None:
        written = len(opened.team().conflicts(conflicts))
        say(f"Wrote {count(written, 'conflict')} to {conflicts}. Fill in the label column, then:")
        suggest((command("teach", project, conflicts), "settle those rows for good"))
    if json:
        print_json(opened.team().report())
    elif conflicts is None:
        _show(opened.team().report(), project)


def invite(
    project: ProjectPath,
    name: Annotated[str, Argument(metavar="NAME", help="The name to save their answers under.")],
    revoke: Annotated[
        bool, Option("--revoke", help="Make their link stop working. Their answers stay.")
    ] = False,
    public_url: PublicUrl = None,
) -> None:
    """Print a personal link to the page, with which someone can label and do nothing else."""
    if revoke:
        if not (opened := open_project(project)).is_team:
            raise ActboostError("Nobody is invited to this project, so there is no link to revoke.")
        opened.team().revoke(name)
        say(f"The link of {name} no longer works. Their answers stay.")
        return
    with changing(project) as opened:
        _start(opened)
    print(opened.team().invite(name, public_url), flush=True)
    say(
        f"Send this link to {name} alone. It is not stored, replaces any earlier one of theirs, "
        f"and works while `{command('label', project)}` runs."
    )


def _start(project: "Project", **changes: Any) -> None:
    was_team = project.is_team
    project.team(**changes)
    if not was_team:
        say("This is now a team project: each person's answer is a vote, not a correction.")


def _settle(project: "Project") -> None:
    """Ask the rows in conflict, until each is settled or skipped, or the owner quits."""
    from actboost.cli import terminal
    from actboost.cli.label import act
    from actboost.project import Pick, Session

    session, passed, note = Session(project), set[int](), ""
    with terminal.screen(), suppress(KeyboardInterrupt):
        while (found := session.state().team) and (
            rows := [row for row in found.conflicts if row not in passed]
        ):
            header = f"{count(len(rows), 'conflict')} left. {found.said(rows[0])}"
            reply = terminal.ask(session, rows[0], header=header, note=note, ruling=True)
            if reply.action == "quit":
                break
            if reply.action == "skip":
                passed.add(rows[0])
                note = "That row stays in conflict."
            else:
                pick = Pick(rows[0], "ruling", session.versions(rows[:1])[rows[0]])
                note = act(session, pick, reply)


def _show(found: dict[str, Any], path: Path) -> None:
    console = out()
    console.print(
        f"{count(found['answers'], 'answer')} on {count(found['rows'], 'row')}; "
        f"{100 * found['overlap']:g}% of rows go to a second person.\n{found['text']}"
    )
    if found["people"]:
        table = Table(box=None, header_style="bold", pad_edge=False)
        table.add_column("Person", overflow="fold")
        for title in ("Answers", "Skipped", "Compared", "Agree with others", "Probably right"):
            table.add_column(title, justify="right")
        for person in found["people"]:
            shares = (person["agreement"], person["accuracy"])
            table.add_row(
                plain(person["name"])
                + " (you)" * person["you"]
                + " (not counted)" * person["set_aside"],
                *(f"{person[key]:,}" for key in ("answers", "skipped", "compared")),
                *("-" if share is None else f"{share:.0%}" for share in shares),
            )
        console.print("", table)
        console.print("The shares are of the compared answers: those to rows that others answered.")
    if found["confused"]:
        console.print("\nMost confused:")
        for pair in found["confused"][:_CONFUSIONS_SHOWN]:
            console.print(plain(f"  {' and '.join(pair['classes'])}: {count(pair['rows'], 'row')}"))
    if found["outvoted"]:
        console.print(
            f"\nFor {count(found['outvoted'], 'row')}, the model outweighs the only answer, which "
            "is more likely a slip than right. Such a row is predicted until it is answered again."
        )
    steps = [(command("invite", path, "NAME"), "give someone a link to the page")]
    if found["conflicts"]:
        purpose = f"rule on {count(found['conflicts'], 'conflict')}"
        steps.insert(0, (command("team", path, "--settle"), purpose))
    console.print("\nNext:")
    suggest(*steps, console=console)
