"""Where the labelling stands, as the ledger works it out from the answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from actboost.project.storage.answers import RULING, Answer, value_reader
from actboost.project.storage.classes import Classes, ClassInfo
from actboost.project.storage.reservations import Reservation
from actboost.project.team.consensus import Consensus
from actboost.tasks.base import Task

_BESIDE_AUDIT = ("audit", "drawn", "late")  # answers that leave an audit standing


@dataclass(frozen=True)
class State:
    """Where the labelling stands. Callers must not change it.

    Attributes
    ----------
    answers
        The label or skip in force on each row that has one, oldest first.
    labels, skipped
        The same, by kind.
    values
        The labels as a learner takes them. `labels` has their standard text.
    confirmed
        The rows whose label was kept on a second look.
    reserved
        The rows of batch files whose answers are awaited.
    team
        In a team project, everyone's answers and how they were resolved.
    """

    revision: int
    class_info: list[ClassInfo]
    answers: dict[int, Answer]
    labels: dict[int, str]
    skipped: list[int]
    confirmed: set[int]
    reserved: list[Reservation]
    values: dict[int, Any]
    team: Consensus | None = None

    @property
    def classes(self) -> list[str]:
        """The names of the classes that were declared or that some row has, oldest first."""
        return [info.name for info in self.class_info]

    @property
    def model_labelled(self) -> dict[int, str]:
        """The name of the language model for each row whose label is a model's answer."""
        return {row: a.who for row, a in self.answers.items() if a.by_model and a.label is not None}

    @property
    def pending(self) -> list[int]:
        """The rows of `reserved`, each once."""
        return list(dict.fromkeys(reservation.row for reservation in self.reserved))


def state_from(
    live: list[Answer],
    task: Task,
    classes: Classes,
    class_info: list[ClassInfo],
    revision: int,
    team: Consensus | None = None,
    out: Sequence[Reservation] = (),
) -> State:
    """Return the state that follows from the answers that are not undone, oldest first.

    `out` has the rows of batch files that have had no answer since.
    """
    in_force = team.in_force if team else latest(by_people(live))
    if any(answer.by_model for answer in live):
        oldest_first = sorted((by_models(live) | in_force).values(), key=lambda a: a.id)
        in_force = {answer.row: answer for answer in oldest_first}
    value = value_reader(task, classes.first_ids())
    return State(
        revision,
        class_info,
        answers=in_force,
        labels={row: a.label for row, a in in_force.items() if a.label is not None},
        skipped=[row for row, a in in_force.items() if a.label is None],
        confirmed=_confirmed(live, in_force),
        reserved=_awaited(out, in_force, max(classes.first_ids().values(), default=0)),
        values={row: value(a) for row, a in in_force.items() if a.label is not None},
        team=team,
    )


def latest(answers: Sequence[Answer]) -> dict[int, Answer]:
    """Return each row's latest label or skip. One that only agrees changes nothing."""
    in_force: dict[int, Answer] = {}
    for answer in answers:
        earlier = in_force.get(answer.row)
        if earlier is not None:
            if answer.action == "confirm" and answer.label == earlier.label:
                continue
            del in_force[answer.row]
        if answer.action != "clear":
            in_force[answer.row] = answer
    return in_force


def by_people(answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers that no language model gave."""
    return [answer for answer in answers if not answer.by_model]


def by_models(answers: Sequence[Answer]) -> dict[int, Answer]:
    """Return each row's latest answer by a language model, unless the row was cleared since."""
    return latest([answer for answer in answers if answer.by_model or answer.action == "clear"])


def _confirmed(live: Sequence[Answer], in_force: Mapping[int, Answer]) -> set[int]:
    looks = (a for a in live if a.reason in ("review", RULING) and a.row in in_force)
    return {look.row for look in looks if look.id >= in_force[look.row].id}


def _awaited(
    unanswered: Sequence[Reservation], in_force: Mapping[int, Answer], newest_class: int
) -> list[Reservation]:
    """Drop the rows whose earlier answer an undo brought back, and those of an ended audit."""
    if not unanswered:
        return []
    labelled = [answer for answer in in_force.values() if answer.label]
    last_other = max((a.id for a in labelled if a.reason not in _BESIDE_AUDIT), default=0)

    def is_awaited(held: Reservation) -> bool:
        if held.reason == "audit":
            return held.after_answer >= last_other
        if (answer := in_force.get(held.row)) is None or held.reason in ("overlap", "doubted"):
            return True
        # A goal asks again for an answer that says nothing of a tag that was added since.
        return answer.offered is not None and answer.offered < newest_class

    return list(filter(is_awaited, unanswered))
