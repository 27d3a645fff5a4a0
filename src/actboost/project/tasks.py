"""The former way to a task's methods. It goes as soon as its last caller has moved."""

from dataclasses import dataclass
from typing import Any

from actboost.tasks.base import Task


@dataclass(frozen=True)
class ProjectTask:
    """Call `Task.read_labels` and `Task.predictions` instead."""

    task: Task

    def known_labels(self, *arguments: Any, **options: Any) -> Any:
        return self.task.read_labels(*arguments, **options)

    def blank(self, classes: list[str], n_rows: int) -> Any:
        return self.task.predictions(classes, n_rows)


for_task = ProjectTask
