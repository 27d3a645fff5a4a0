"""Where the labelling stands, as the ledger works it out from the answers."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from actboost.project.storage.answers import RULING, SECOND_OPINIONS, Answer, value_reader
from actboost.project.storage.classes import Classes
from actboost.project.storage.reservations import Reservation
from actboost.project.team.consensus import Consensus
from actboost.tasks.base import Task


class State:
    """The labels that follow from the answers that are not undone. Callers must not change it.

    Attributes
    ----------
    classes, class_info
        The classes that were declared or that some row has, oldest first: by name, and in full.
    answers
        The label or skip in force on each row that has one, oldest first.
    labels, skipped
        The same, by kind. A label is in its standard text.
    values
        The labels as a learner takes them.
    reserved, pending
        The reservations in batch files whose answers are awaited, and their rows.
    team
        In a team project, everyone's answers and how they were resolved.
    """

    def __init__(
        self,
        task: Task,
        revision: int,
        classes: Classes,
        live: list[Answer],
        team: Consensus | None = None,
        unanswered: Sequence[Reservation] = (),
    ) -> None:
        self.revision, self.team, self._live = revision, team, live
        self.class_info = classes.shown()
        self.classes = [info.name for info in self.class_info]
        self.answers = team.in_force if team else latest(by_people(live))
        if any(answer.by_model for answer in live):
            self.answers = {a.row: a for a in sorted((by_models(live) | self.answers).values())}
        self.labels = {row: a.label for row, a in self.answers.items() if a.label is not None}
        self.skipped = [row for row in self.answers if row not in self.labels]
        value = value_reader(task, classes.first_ids())
        self.values: dict[int, Any] = {row: value(self.answers[row]) for row in self.labels}
        self.reserved = [held for held in unanswered if self._is_awaited(held, task)]
        self.pending = list(dict.fromkeys(held.row for held in self.reserved))

    @property
    def model_labelled(self) -> dict[int, str]:
        """The name of the language model for each row whose label is a model's answer."""
        return {row: a.who for row, a in self.answers.items() if a.by_model and a.label is not None}

    @property
    def confirmed(self) -> set[int]:
        """The rows whose label was kept on a second look."""
        looks = (a for a in self._live if a.reason in ("review", RULING) and a.row in self.answers)
        return {look.row for look in looks if look.id >= self.answers[look.row].id}

    def _is_awaited(self, held: Reservation, task: Task) -> bool:
        """Tell whether a row is still wanted. An undo may have brought back its earlier answer."""
        if held.reason == "audit":
            return held.after_answer >= self._last_to_end_an_audit
        if held.row not in self.answers or held.reason in SECOND_OPINIONS:
            return True
        # A goal asks again for an answer that says nothing of a tag that was added since.
        return held.row in self.values and bool(task.unknown_in(self.values[held.row]))

    @cached_property
    def _last_to_end_an_audit(self) -> int:
        given = (a for a in self.answers.values() if a.reason not in ("audit", "drawn", "late"))
        return max((answer.id for answer in given if answer.label), default=0)


def latest(answers: Iterable[Answer]) -> dict[int, Answer]:
    """Return each row's latest label or skip. One that only agrees changes nothing."""
    in_force: dict[int, Answer] = {}
    for answer in answers:
        if earlier := in_force.get(answer.row):
            if answer.action == "confirm" and answer.label == earlier.label:
                continue
            del in_force[answer.row]
        if answer.action != "clear":
            in_force[answer.row] = answer
    return in_force


def by_people(answers: Iterable[Answer]) -> list[Answer]:
    """Return the answers that no language model gave."""
    return [answer for answer in answers if not answer.by_model]


def by_models(answers: Iterable[Answer]) -> dict[int, Answer]:
    """Return each row's latest answer by a language model, unless the row was cleared since."""
    return latest(answer for answer in answers if answer.by_model or answer.action == "clear")
