"""Write api.md from the docstrings. Run it after changing a public name or its docstring."""

import inspect
import pkgutil
import re
import textwrap
from functools import cached_property
from pathlib import Path

HEAD = """\
<!-- Written by api.py from the docstrings. Edit those, and run: python docs/reference/api.py -->

# Python API

What this page lists is public, and everything else in the package may change.
`help(actboost.Project)` shows the same text.
"""
# The public names, after `actboost.`. A module stands for all of its own.
SECTIONS = {
    "Projects": (
        "Project Model label web.Page project.ProjectTeam project.ProjectAudit project.Session"
    ),
    "Learning": "ActiveLearner Explanation Change",
    "Goals": "Finish Find Count Compare Check Maximize Minimize goals.Summary",
    "Audits of any predictions": "Audit audit.Baseline",
    "Goals and tasks of your own": (
        "goals.Goal goals.ProvedGoal goals.Setting goals.register "
        "tasks.Task tasks.Input tasks.register"
    ),
    "Simulation": (
        "simulate simulation.Simulation simulation.simulate_goal simulation.GoalSimulation "
        "simulation.simulate_finish simulation.Finishing "
        "simulation.simulate_find simulation.Screening"
    ),
    "Strategies": (
        "strategies.Strategy strategies.QueryState "
        "strategies.ActBoost strategies.SparseActBoost strategies.QueryByBoosting"
    ),
    "Other tools": "integrations.folders.Folder integrations.skactiveml.ActboostSampling",
    "Models": "models",
    "The version space and its theory": "sample_version_space theory",
    "Errors": "ActboostError ActboostWarning",
}
WITHOUT_MEMBERS = ("QueryState", "Folder")  # Their docstrings name all that is public.
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ITEM = re.compile(r"^(\S.*)\n((?: +.*\n?|\n(?= ))*)", re.MULTILINE)


def prose(text):
    """Return part of a docstring as Markdown, with its examples fenced."""
    return re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text.strip(), flags=re.MULTILINE)


def markdown(docstring):
    """Return a docstring in NumPy's format as Markdown."""
    lead, *rest = HEADING.split(inspect.cleandoc(docstring))
    parts = [prose(lead)]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title in ("Parameters", "Attributes", "Returns", "Raises"):
            items = ITEM.findall(body.strip() + "\n")
            body = "\n".join(
                f"- `{name}`: {' '.join(text.split())}".rstrip(": ") for name, text in items
            )
        parts += [f"**{title}**", prose(body)]
    return "\n\n".join(parts)


def call(name, function, is_method=False):
    """Return how a function is called, without its types."""
    found = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls") and not (p.name == "project" and is_method)
    ]
    text = re.sub(r"<function [^,)]*>", "...", f"{name}{inspect.Signature(found)}")
    return "\n    ".join(textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False))


def members(cls, listed):
    """Yield the text on each member of a class, but not on those of a base that has an entry."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("actboost")]
    if others := [base for base in bases[1:] if base in listed]:
        links = " and ".join(f"[`{base.__name__}`](#{listed[base]})" for base in others)
        yield f"It also has the members of {links}."
    own = [base for base in bases if not any(issubclass(other, base) for other in others)]
    found = {name: member for base in reversed(own) for name, member in vars(base).items()}
    for name, member in found.items():
        if any(hasattr(base, name) for base in others):
            continue
        is_value = isinstance(member, property | cached_property)
        if name[0] == "_" or not (is_value or inspect.isroutine(member)):
            continue
        if not (doc := inspect.getdoc(member if is_value else getattr(cls, name))):
            continue
        if is_value:
            yield f"#### `{cls.__name__}.{name}`\n\n{markdown(doc)}"
        elif getattr(cls, name).__module__.startswith("actboost"):
            usage = f"```py\n{call(name, getattr(cls, name), is_method=True)}\n```"
            yield f"#### `{cls.__name__}.{name}()`\n\n{usage}\n\n{markdown(doc)}"


def entry(path, listed):
    value = pkgutil.resolve_name(path)
    name, parts = path.rpartition(".")[2], [f'<a id="{path}"></a>', f"### `{path}`"]
    is_class = inspect.isclass(value)
    # Users only receive a class whose docstring neither lists parameters nor calls it.
    is_called = "Parameters\n" in value.__doc__ or f"{name}(" in value.__doc__
    if inspect.isfunction(value) or (is_class and is_called):
        parts.append(f"```py\n{call(name, value)}\n```")
    parts.append(markdown(value.__doc__))
    if is_class and name not in WITHOUT_MEMBERS:
        parts += members(value, listed)
    return "\n\n".join(parts) + "\n"


def paths(names):
    for path in (f"actboost.{name}" for name in names.split()):
        yield path
        if inspect.ismodule(module := pkgutil.resolve_name(path)):
            yield from (f"{path}.{name}" for name in module.__all__)


def page():
    sections = {title: list(paths(names)) for title, names in SECTIONS.items()}
    listed = {pkgutil.resolve_name(path): path for found in sections.values() for path in found}
    parts = [HEAD]
    for title, found in sections.items():
        parts += [f"## {title}\n", *(entry(path, listed) for path in found)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8", newline="\n")
