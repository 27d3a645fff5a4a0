"""The commands that look back at answers and classes, and change them."""

from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

from actboost.cli.labelling import changing, explain_batch, report_answers
from actboost.cli.options import Output, ProjectPath, Raw, Who, open_project
from actboost.cli.output import (
    command,
    destination,
    out,
    plain,
    progress,
    say,
    say_some,
    suggest,
    warn,
)
from actboost.errors import ActboostError
from actboost.words import count


def correct(
    project: ProjectPath,
    row_id: Annotated[str, Argument(metavar="ROW_ID", help="The row.")],
    label: Annotated[str, Argument(metavar="LABEL", help="Its right label.")],
    who: Who = None,
) -> None:
    """Set one row's label. The earlier one stays in the history.

    In a team it is final, but with --who a vote.
    """
    if not label.strip():
        raise ActboostError("The label is blank. To skip the row, use `actboost skip`.")
    with changing(project) as opened:
        if opened.is_team and who is None:
            recorded = opened.team().settle({row_id: label})
        else:
            recorded = opened.teach({row_id: label}, who=who)
        for name in recorded.new_classes:
            noun = opened.task.nouns[0]
            warn(f"{name!r} is a new {noun}. If that is a slip: {command('undo', project)}")
        report_answers(opened, recorded)


def undo(
    project: ProjectPath,
    who: Annotated[
        str | None, Option("--who", metavar="NAME", help="Undo this person's answers instead.")
    ] = None,
) -> None:
    """Take back your latest answer, or the latest file taught. Repeat to go further back."""
    with changing(project) as opened:
        undone = opened.undo(who)
        if undone.is_empty():
            whose = "" if who is None else f" by {who}"
            raise ActboostError(f"There is no answer to undo{whose}.")
        people = undone["who"].unique()
        by = people[0] if len(people) == 1 else count(len(people), "person", "people")
        say(f"Undid {count(len(undone), 'answer')} given by {by} at {undone['time'][0]}:")
        answers = undone.select("row_id", "label", "action").rows()
        say_some([f"row {row_id}: {label or f'({action})'}" for row_id, label, action in answers])


def skip(
    project: ProjectPath,
    row_ids: Annotated[list[str], Argument(metavar="ROW_ID...", help="The rows.")],
) -> None:
    """Skip rows. They are not asked or learnt from, but are still predicted."""
    with changing(project) as opened:
        labelled = opened.labels.keys() & map(str.strip, row_ids)
        opened.skip(row_ids)
        say(f"Skipped {count(len(set(row_ids)), 'row')}.")
        if kept := labelled & opened.labels.keys():
            warn(f"Other people's answers still give {count(len(kept), 'row')} a label.")
        if labelled := labelled - kept:
            lost = count(len(labelled), "label")
            warn(f"That took off {lost}. To undo: {command('undo', project)}")


def revisit(
    project: ProjectPath,
    row_ids: Annotated[
        list[str] | None, Argument(metavar="[ROW_ID]...", help="Skipped rows; by default all.")
    ] = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """Hand out the skipped rows again, as a batch to fill in."""
    batch = open_project(project).revisit(row_ids or None, output=destination(output), raw=raw)
    if batch.is_empty():
        say("No row is skipped.")
    elif output is not None:
        explain_batch(project, output, len(batch))


def review(
    project: ProjectPath,
    n: Annotated[int, Option("-n", metavar="N", help="How many rows.")] = 10,
    tag: Annotated[
        str | None, Option("--tag", metavar="NAME", help="Judge only this tag or class.")
    ] = None,
    unasked: Annotated[
        bool, Option("--unasked", help="List every row that was answered before a tag was added.")
    ] = False,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """List the given labels that the model finds least believable, for a second look."""
    opened = open_project(project)
    with progress("Fitting") if output else nullcontext():
        if unasked:
            doubts = opened.unasked(tag, output=destination(output), raw=raw)
        else:
            doubts = opened.review(n, tag=tag, output=destination(output), raw=raw)
    if doubts.is_empty() and unasked:
        say("No answer is older than that tag." if tag else "No answer is older than a tag.")
    elif doubts.is_empty():
        say(f"Nothing to review: that takes {opened.task.requirement}, not yet confirmed.")
    elif output is not None:
        say(f"Wrote {count(len(doubts), 'row')} to {output}. Change any wrong label, then:")
        suggest((command("teach", project, output), "save the corrections, and confirm the rest"))


def rename(
    project: ProjectPath,
    old: Annotated[str, Argument(metavar="OLD", help="A class or a tag.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    merge: Annotated[
        bool, Option("--merge", help="If NEW is a class too, make the two one. This is for good.")
    ] = False,
) -> None:
    """Rename a class or a tag, or merge it into another."""
    opened = open_project(project)
    opened.rename_class(old, new, merge=merge)
    say(f"The {opened.task.nouns[1]} are now: {', '.join(opened.classes)}.")


def history(
    project: ProjectPath,
    row_id: Annotated[
        str | None, Argument(metavar="[ROW_ID]", help="One row; by default all.")
    ] = None,
    output: Output = None,
    raw: Raw = False,
) -> None:
    """List every answer: when, by whom, why the row was shown, and whether it was undone."""
    written = len(open_project(project).history(row_id, output=destination(output), raw=raw))
    if output is not None:
        say(f"Wrote {count(written, 'answer')} to {output}.")


def classes(
    project: ProjectPath,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[CLASSES]...", help="Classes to add, as for `init --classes`."),
    ] = None,
    closed: Annotated[
        bool | None,
        Option("--close/--open", help="Refuse other labels, or take them again."),
    ] = None,
) -> None:
    """List the classes, add some, or close the list so that a slip is refused."""
    from actboost.io.class_lists import split_classes

    opened = open_project(project)
    opened.task.check_class("")  # A number has none.
    if names or closed is not None:
        opened.set_classes(split_classes(names or ()), closed=closed)
    for name in opened.classes:
        out().print(plain(name), soft_wrap=True)
    is_closed = opened.setting("closed_classes")
    other = f"any other is a new {opened.task.nouns[0]}"
    say("The list is closed." if is_closed else f"The list is open: {other}.")
