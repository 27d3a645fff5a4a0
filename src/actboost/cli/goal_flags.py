"""The flags that choose a goal and its settings. They are made from the goals themselves."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

from typer import Context, Option

from actboost.errors import ActboostError

METAVARS = {
    "share": "SHARE",
    "class": "CLASS",
    "column": "COLUMN",
    "sources": "A,B,C",
    "tolerance": "5|10%",
}


def goals_by_flag() -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return for each flag that chooses a goal that goal's class, and its settings by flag."""
    from actboost.goals import GOALS, goal_class

    found: dict[str, tuple[Any, dict[str, Any]]] = {}
    for cls in map(goal_class, GOALS):
        settings = {s.flag or f"--{s.name.replace('_', '-')}": s for s in cls.SETTINGS}
        found.setdefault(cls.flag or f"--{cls.name}", (cls, settings))
    return found


def with_goal_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each goal and each setting, which `chosen_goal` reads."""
    goals, options = goals_by_flag(), {}
    uses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for chooser, (_, settings) in goals.items():
        options[chooser] = settings.get(chooser), getattr(settings.get(chooser), "help", None)
        for flag in settings.keys() - {chooser}:
            uses[flag][settings[flag].help].append(chooser)
    for _, settings in goals.values():
        for flag in (flag for flag in settings if flag not in options):
            helps = (f"With {', '.join(c)}: {t[0].lower()}{t[1:]}" for t, c in uses[flag].items())
            options[flag] = settings[flag], " ".join(helps)

    def run(context: Context, **given: Any) -> None:
        values = {flag: given.pop(_keyword(flag)) for flag in options}
        context.obj = {flag: v for flag, v in values.items() if v is not None and v is not False}
        command(context, **given)

    parameters = list(inspect.signature(command).parameters.values())
    for flag, (setting, text) in options.items():
        panel = "Goals" if flag in goals else "Their settings"
        kind: Any = bool if not setting else float | None if setting.kind == "share" else str | None
        metavar = setting and METAVARS[setting.kind]
        option = Option(
            flag, metavar=metavar, help=text or f"{goals[flag][0].question}.", rich_help_panel=panel
        )
        parameters.append(
            inspect.Parameter(
                _keyword(flag),
                inspect.Parameter.KEYWORD_ONLY,
                default=None if setting else False,
                annotation=Annotated[kind, option],
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def chosen_goal(context: Context) -> tuple[Any, dict[str, Any]]:
    """Return the class of the goal that the flags choose, or None, and the settings given."""
    goals, values = goals_by_flag(), context.obj
    chosen = [flag for flag in values if flag in goals]
    if len(chosen) > 1:
        raise ActboostError(
            f"There is one goal at a time. Give only one of {' and '.join(chosen)}."
        )
    cls, settings = goals[chosen[0]] if chosen else (None, {})
    for flag in sorted(values.keys() - {*chosen, *settings}):
        partners = [chooser for chooser, (_, its) in goals.items() if flag in its]
        raise ActboostError(f"{flag} goes with {' or '.join(partners)}. Give them together.")
    return cls, {s.name: values[flag] for flag, s in settings.items() if flag in values}


def _keyword(flag: str) -> str:
    return f"goal_{flag.removeprefix('--').replace('-', '_')}"
