"""Choosing a project's goal: what is on offer, what it would cost, and setting it."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from actboost.errors import ActboostError
from actboost.goals import GOALS, Goal, goal_class
from actboost.goals.accuracy import Accuracy
from actboost.goals.check import Check
from actboost.goals.finish import Finish
from actboost.goals.wording import exact_percent
from actboost.io.cells import quote_some
from actboost.io.labels import find_class, not_a_class, suggest_class
from actboost.io.read import find_column
from actboost.project.goals.audit import begin_audit
from actboost.project.goals.evidence import ADDED, GoalLearner
from actboost.project.goals.service import Unusable
from actboost.project.reading import notify
from actboost.project.team.consensus import save_votes
from actboost.tasks.base import Task

if TYPE_CHECKING:
    from actboost.project.project import Project

_OPPOSITES = {
    "yes": "no",
    "include": "exclude",
    "relevant": "irrelevant",
    "true": "false",
    "1": "0",
}


def offers(task: Task, *, checking: bool = False, n_sources: int = 0) -> list[dict[str, Any]]:
    """Return the goals that suit a project, each with its settings, ready for JSON.

    A project that is `checking` old labels is offered their check in place of new labels.
    """
    classes = [cls for cls in map(goal_class, GOALS) if cls.suits(task) and cls is not Check]
    found = []
    for cls in (Check if checking and cls is Finish else cls for cls in classes):
        settings = [s for s in cls.SETTINGS if s.kind != "tolerance" or task.ordered]
        if n_sources > 1 or all(setting.kind != "sources" for setting in settings):
            listed = [setting._asdict() for setting in settings]
            found.append({"kind": cls.name, "question": cls.question, "settings": listed})
    return found


def offered_goals(project: "Project") -> list[dict[str, Any]]:
    """Return the `kind`, `question` and `settings` of each goal that suits the project."""
    checking, sources = project.rows.check_column is not None, project.sources.in_use()
    return offers(project.task, checking=checking, n_sources=len(sources))


def set_goal(
    project: "Project", kind: str = "finish", wanted: object = None, **settings: Any
) -> None:
    """Say what the labelling is for. `next`, `status` and `export` then follow the goal.

    No answer is lost when a goal changes, and a goal that is set again takes up its proof.

    Parameters
    ----------
    kind
        "finish", "find", "count", "audit", "compare", "maximize" or "minimize". In a project
        that checks old labels, "finish" checks those.
    wanted
        For "find", the class or tag.
    settings
        As for the goal's class, such as `accuracy`, `recall`, `margin`, `by` or `sources`.

    Examples
    --------
    >>> import tempfile
    >>> from actboost import Project
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     project = Project.create([[0.1], [0.5], [0.9]], f"{folder}/p.actboost")
    ...     project.set_goal("finish", accuracy=0.9)
    ...     project.goal()["verdict"]
    'open'
    """
    cls = goal_class(Check.name if kind == Finish.name and project.rows.check_column else kind)
    with project.store.write() as db:
        given = _checked(project, cls, settings | {"wanted": wanted})
        if cls is Accuracy:
            begin_audit(project, given, freeze=False, keep=True)
            return
        goal, earlier = cls(GoalLearner(project), **given), None
        for record in project.goals.records(cls.name):
            with suppress(Unusable):
                if (old := project.goals.load(record)).subject == goal.subject:
                    goal, earlier = _taking_up(old, goal, given), record.id
        project.goals.follow(goal, earlier)
        save_votes(db, None)  # A model must not vouch for the answers by which it is judged.


def clear_goal(project: "Project") -> None:
    """Follow no goal. The answers are kept, and so is any proof."""
    project.goals.end()


def costs(project: "Project") -> list[dict[str, Any]] | None:
    """Return the answers still `needed`, as a range, for each of a few values of `accuracy`.

    They are the model's opinion. It is None until the model has enough labels to have one.
    """
    cls = Check if project.rows.check_column else Finish
    if (claim := project.goals.claim()) and claim.record.kind == cls.name:
        return (project.goal() or claim.described)["details"].get("costs")
    if project.task.ordered:  # A number's cost depends on its tolerance.
        return None
    with project.model.learner() as model:
        goal: Goal = cls(GoalLearner(project, model))
        for record in project.goals.records(cls.name):
            goal = _taking_up(project.goals.load(record), goal, {})
        goal.skipped = {*project.ledger.state().skipped}
        return goal.summary().details["costs"]


def _taking_up(old: Goal, new: Goal, given: dict[str, Any]) -> Goal:
    """Return `new` with the proof of `old`, and with the confidence at which that began."""
    settings, confidence = new.settings, old.settings.get("confidence")
    if confidence is not None and (old.proving or "confidence" not in given):
        if given.get("confidence", confidence) != confidence:
            raise ActboostError(
                f"This proof began at {exact_percent(confidence)} confidence, which cannot change "
                "once rows are drawn. Leave out `confidence=`."
            )
        settings = settings | {"confidence": confidence}
    goal = type(new)(new.learner, **settings)
    goal.load(old.dump())
    return goal


def _checked(project: "Project", cls: type[Goal], settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that were given, with names spelled as the project has them."""
    kinds = {setting.name: setting.kind for setting in cls.SETTINGS}
    given = {name: value for name, value in settings.items() if value is not None}
    if unknown := sorted(given.keys() - kinds.keys() - {"random_state"}):
        takes = f"Its settings are {quote_some(kinds)}." if kinds else "It has none."
        raise ActboostError(f"The goal {cls.name!r} has no setting {unknown[0]!r}. {takes}")
    for name, kind in kinds.items():
        value = given.get(name)
        if kind == "class":
            if value is None:
                raise ActboostError(f"The goal {cls.name!r} needs a class. Name it as {name!r}.")
            given[name] = _class_named(project, value)
        elif kind == "column" and value is not None:
            if not isinstance(value, str):
                raise ActboostError(f"In a project, `{name}=` must be the name of a column.")
            given[name] = value if value == ADDED else find_column(project.rows.reader.names, value)
        elif kind == "sources" and value is not None:
            listed = value if isinstance(value, list | tuple) else str(value).split(",")
            names = [str(each).strip() for each in listed]
            given[name] = [getattr(project.sources.named(each), "name", each) for each in names]
    return given


def _class_named(project: "Project", wanted: object) -> str:
    """Return the class that a goal is about. Declare it if it is new and no likely slip."""
    ledger, text = project.ledger, str(wanted)
    known, noun = ledger.state().classes, ledger.task.nouns[0]
    if known and not find_class(text, known):
        if ledger.closed:
            raise not_a_class(text, known)
        if close := suggest_class(text, known):
            raise ActboostError(
                f"There is no {noun} {text!r}. Did you mean {close!r}? If it is a new {noun}, add "
                "it first with `set_classes()`."
            )
    (name,) = ledger.add_classes([wanted])
    if known and name not in known:
        notify([f"{name!r} is a new {noun}. The others are {quote_some(known)}."])
    if ledger.task.single_class and not ledger.closed and set(known) <= {name}:
        # Most answers will be the other one, so it needs a key from the start.
        ledger.add_classes([_OPPOSITES.get(name.casefold(), f"not {name}")])
    return name
