"""`label`: answering rows one at a time, on the page or in the terminal."""

from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from actboost.cli import terminal
from actboost.cli.create import describe
from actboost.cli.goal import export_step, goal_header, steps_when_met
from actboost.cli.options import SHARING, PublicUrl, Who, reads_table
from actboost.cli.output import command, err, for_shell, progress, say, suggest, warn
from actboost.errors import ActboostError
from actboost.words import count

if TYPE_CHECKING:
    from actboost.project import Pick, Project, Session


def _sharing(flag: str, text: str, metavar: str | None = None) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel=SHARING)


@reads_table
def label(
    target: Annotated[
        Path,
        Argument(
            metavar="DATA|PROJECT", help="A project, or a table whose project is opened or created."
        ),
    ],
    in_terminal: Annotated[
        bool, Option("--terminal", help="Label in this terminal, not in the browser.")
    ] = False,
    port: Annotated[
        int | None, Option("--port", metavar="N", min=0, max=65535, help="The page's port.")
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the page's address without opening it.")
    ] = False,
    who: Who = None,
    host: Annotated[
        str, _sharing("--host", "Listen at this address; by default on this computer only.", "HOST")
    ] = "127.0.0.1",
    public_url: PublicUrl = None,
    ssl_certfile: Annotated[
        Path | None, _sharing("--ssl-certfile", "Serve HTTPS with this certificate.", "FILE")
    ] = None,
    ssl_keyfile: Annotated[
        Path | None, _sharing("--ssl-keyfile", "The certificate's key.", "FILE")
    ] = None,
    behind_proxy: Annotated[
        bool, _sharing("--behind-proxy", "A reverse proxy serves HTTPS at the public address.")
    ] = False,
    no_tls: Annotated[
        bool, _sharing("--no-tls", "Serve other computers plain HTTP, on a trusted network.")
    ] = False,
    **reading: Any,
) -> None:
    """Label rows one at a time, in your browser or in the terminal."""
    from actboost.project import SUFFIX, Project, default_path, is_project

    if who and not in_terminal:
        raise ActboostError("--who goes with --terminal. For the page, use `invite()`.")
    if in_terminal and (host != "127.0.0.1" or public_url):
        raise ActboostError("--host and --public-url serve the page. Leave out --terminal.")
    path = target if is_project(target) or target.suffix == SUFFIX else default_path(target)
    data = None if path == target or path.exists() else target
    if data is None:
        sources = [Path(source).name for source in Project(path).setting("sources")]
        if path != target and sources and target.exists() and target.resolve().name not in sources:
            raise ActboostError(
                f"{path} was made from {sources[0]}, not {target.name}. Open it by its own "
                f"name, or make another project: {command('init', target, '-p', 'other.actboost')}"
            )
        if path != target:
            say(f"Carrying on with {path}.")
        if any(value is not None for value in reading.values()):
            warn(f"The table is already in {path}, so the options for reading it have no effect.")
    elif data.is_dir():
        raise ActboostError(f"{data} is a folder. Make its project first: {command('init', data)}")
    if not in_terminal:
        from actboost.web import Exposure, serve

        exposure = Exposure(host, public_url, ssl_certfile, ssl_keyfile, behind_proxy, no_tls)
        serve(path, data, port=port, open_browser=not no_browser, exposure=exposure, **reading)
        return

    if data is not None:
        with progress("Reading") as report:
            created = Project.create(data, path, progress=report, **reading)
        describe(created)
    label_rows(Project(path), who)


def label_rows(project: "Project", who: str | None = None) -> None:
    """Ask rows until the person quits or none is left. Each answer is committed as it is given."""
    from actboost.project import Session

    session, before = Session(project, who), project.claim()
    # An audit's own rows come first. After its verdict, the next answer would end it.
    at_stake = before and before["warning"] and before["verdict"] != "open"
    note = f"{before['warning']} Quit to leave it as it is." if before and at_stake else ""
    with err().status("Choosing a row") if err().is_terminal else nullcontext():
        picks = session.next()
    with terminal.screen(), suppress(KeyboardInterrupt):
        while picks:
            goal, skipped = project.goal(), session.state().skipped
            extra = {"f": "find"} | ({"r": "revisit"} if skipped else {})
            # Skipped rows can keep a goal from being met, which the person must know at once.
            notes = map(for_shell, goal["notes"]) if goal and skipped else ()
            header = "\n".join([_tally(session), *goal_header(goal), *notes])
            reply = terminal.ask(session, picks[0].row, header=header, note=note, extra=extra)
            if reply.action == "quit":
                break
            note = act(session, picks[0], reply)
            now = project.claim()
            settled = now and now["active"] and now["verdict"] != "open" and not at_stake
            picks = [] if settled else session.next()
    session.close()

    if (goal := project.goal(estimates=False)) and goal["verdict"] != "open":
        say(f"Saved {count(session.n_labelled, 'label')}. {_tally(session)}")
        say(goal["text"])
        suggest(*steps_when_met(project, project.name))
        return
    if not picks:
        say("Nothing left to label.")
    say(f"Saved {count(session.n_labelled, 'label')}. {_tally(session)}")
    if before and before["active"] and (claim := project.claim()) and claim != before:
        say(claim["text"])
    state, path = session.state(), project.name
    steps = [(command("status", path), "see what to do next")]
    if state.skipped:
        steps.append((command("revisit", path), f"{count(len(state.skipped), 'row')} skipped"))
    if state.labels:
        steps.append(export_step(project, path))
    suggest(*steps)


def act(session: "Session", pick: "Pick", reply: terminal.Reply) -> str:
    """Carry out the reply to a row, and return what to say of it."""
    if reply.action == "undo":
        return session.undo().message
    if reply.action == "revisit":
        return f"Going through {count(session.queue_skipped(), 'skipped row')}."
    if reply.action == "find":
        if session.queue_matches(reply.label or ""):
            return f"This row has {reply.label!r}. Label it, or skip to the next match."
        return f"No unlabelled row has {reply.label!r}."
    try:
        session.answer(pick.row, reply.label, seen=pick.version, reason=pick.reason)
    except ActboostError as error:
        return for_shell(str(error))
    row_id = session.project.rows.row_ids([pick.row])[0]
    if reply.label is not None:
        state = session.state() if pick.reason == "ruling" else session.own_state()
        return f"Saved row {row_id} as {state.labels.get(pick.row)}."
    more = count(session.n_queued, "more match", "more matches")
    searching = pick.reason == "searched" and session.n_queued
    return f"Skipped row {row_id}. {more}." if searching else f"Skipped row {row_id}."


def _tally(session: "Session") -> str:
    labels = session.state().labels
    commonest = (+Counter(session.project.counts()["classes"])).most_common()
    classes = ", ".join(f"{name} {n:,}" for name, n in commonest[:5])
    more = ", ..." if len(commonest) > 5 else ""
    total = f"{len(labels):,} of {count(len(session.project), 'row')} labelled"
    return f"{total}: {classes}{more}" if classes else total
