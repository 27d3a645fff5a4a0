"""What a label is. Each task is one subclass of `Task`, and `register` adds another."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

from actboost.errors import ActboostError
from actboost.tasks.base import Input, Task
from actboost.tasks.classes import Classes
from actboost.tasks.numbers import Numbers
from actboost.tasks.tags import Tags

__all__ = ["TASKS", "Classes", "Input", "Numbers", "Tags", "Task", "get_task", "register"]

T = TypeVar("T", bound=type[Task])

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classes, Numbers, Tags)}


def register(task: T) -> T:
    """Make a subclass of `Task` available by its `name`, to learners and projects.

    Use it as a decorator. A program must register the task before it opens a project that has it.
    """
    taken = TASKS.get(task.name)
    # A notebook's cell may be run again, which defines the same class anew.
    if taken and (taken.__module__, taken.__name__) != (task.__module__, task.__name__):
        raise ActboostError(f"There is already a task {task.name!r}. Give yours another `name`.")
    TASKS[task.name] = task
    return task


def get_task(task: str | Task, classes: Iterable[Hashable] | None = None) -> Task:
    """Return the task of this name, with the `classes` known beforehand, or `task` itself."""
    if isinstance(task, Task):
        return task
    if not isinstance(task, str) or task not in TASKS:
        raise ActboostError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[task](classes)
