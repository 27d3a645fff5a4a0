"""The terminal's labelling loop: show a session's next row, and pass the reply back to it."""

from collections import Counter
from contextlib import nullcontext, suppress

from actboost.cli import terminal
from actboost.cli.goal import export_step, goal_header, steps_when_met
from actboost.cli.output import command, count, err, say, suggest
from actboost.cli.remedies import for_shell
from actboost.errors import ActboostError
from actboost.project import Pick, Project, Session


def label_rows(project: Project, who: str | None = None) -> None:
    """Ask rows until the person quits or none is left. Each answer is committed as it is given."""
    session, before = Session(project, who), project.claim()
    # An audit's own rows come first. After its verdict, the next answer would end it.
    at_stake = before and before["warning"] and before["verdict"] != "open"
    note = f"{before['warning']} q leaves it as it is." if before and at_stake else ""
    with err().status("Choosing a row") if err().is_terminal else nullcontext():
        picks = session.next()
    with terminal.screen(), suppress(KeyboardInterrupt):
        while picks:
            extra = {"f": "find"} | ({"r": "revisit"} if session.state().skipped else {})
            header = "\n".join([_tally(session), *goal_header(project.goal())])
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


def act(session: Session, pick: Pick, reply: terminal.Reply) -> str:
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


def _tally(session: Session) -> str:
    labels = session.state().labels
    commonest = (+Counter(session.project.counts()["classes"])).most_common()
    classes = ", ".join(f"{name} {n:,}" for name, n in commonest[:5])
    more = ", ..." if len(commonest) > 5 else ""
    total = f"{len(labels):,} of {count(len(session.project), 'row')} labelled"
    return f"{total}: {classes}{more}" if classes else total
