"""Describe the interface of whichever actboost is importable, as far as its manual shows it.

To freeze a release, run this on its code and its manual, and add the printed digest to
test_releases.py:

    python tests/compatibility/interface.py CHECKOUT

The record holds the entries of the API page, the commands' flags, the columns that they write, and
those attributes and JSON keys that the manual names. The page's routes and inner modules are free.
"""

import contextlib
import dis
import hashlib
import inspect
import io
import json
import pkgutil
import re
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Protocol, Unpack, get_args, get_origin

import numpy as np
import polars as pl
import typer

import actboost
from actboost.cli import app, main

INNER = ("architecture", "contributing")  # pages for developers, which promise nothing
OPTIONAL = "(optional)"  # a flag whose help shows no default
REQUIRED = "(required)"
CLASSES = ("low", "high")


def parameters(function, of_class=None):
    """Return [name, kind, default] for each public parameter."""
    found, receiver = [], "project" if of_class is actboost.Project else "self"
    for p in inspect.signature(function).parameters.values():
        if get_origin(p.annotation) is Unpack:
            keys = get_args(p.annotation)[0].__annotations__
            found += [[key, "KEYWORD_ONLY", "None"] for key in keys]
        elif p.name not in ("self", receiver) and not p.name.startswith("_"):
            default = REQUIRED if p.default is p.empty else repr(p.default)
            default = re.sub(r" at 0x\w+", "", default)
            found.append([p.name, p.kind.name, "None" if "VAR_" in p.kind.name else default])
    return found


def members(cls):
    """Return the public methods and attributes that actboost's own classes define."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("actboost")]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    # scikit-learn adds set_fit_request and its like to each subclass.
    public = [n for n in names if (n[0] != "_" or n == "__len__") and not n.endswith("_request")]
    has_init = inspect.isfunction(cls.__init__) and Protocol not in cls.__bases__
    return sorted([*public, "__init__"] if has_init else public)


def instance_attributes(cls):
    """Return the public attributes that the class's constructors set."""
    inits = [base.__init__ for base in cls.__mro__ if base.__module__.startswith("actboost")]
    steps = [step for init in inits if inspect.isfunction(init) for step in dis.Bytecode(init)]
    return sorted({s.argval for s in steps if s.opname == "STORE_ATTR" and s.argval[0] != "_"})


def python_names(paths):
    """Return the signatures of callables and every other name, given where each path now leads."""
    signatures, names = {}, {}
    for path, home in paths.items():
        try:
            value = pkgutil.resolve_name(home)
        except (ImportError, AttributeError):
            continue  # The comparison reports what is gone.
        names[path] = None
        if inspect.isfunction(value):
            signatures[path] = parameters(value)
        elif inspect.isclass(value):
            bases = [b.__name__ for b in value.__mro__ if not b.__module__.startswith("actboost")]
            names |= {f"{path} is a {b}": None for b in bases if b in ("ValueError", "UserWarning")}
            for name in [*members(value), *instance_attributes(value)]:
                member = getattr(value, name, None)
                if inspect.isroutine(member) and not isinstance(member, cached_property):
                    signatures[f"{path}.{name}"] = parameters(member, of_class=value)
                else:
                    names[f"{path}.{name}"] = None
    return signatures, names


def command_signatures():
    """Describe arguments as positional parameters, and each spelling of a flag as a keyword."""
    group = typer.main.get_command(app)
    for name, command in {"": group, **group.commands}.items():
        found = []
        for p in command.params:
            default = REQUIRED if p.required else repr(p.default) if p.default else OPTIONAL
            if p.param_type_name == "argument":
                found.append([f"argument {len(found) + 1}", "POSITIONAL_ONLY", default])
            else:
                value = "" if p.is_flag else " VALUE"
                found += [
                    [flag + value, "KEYWORD_ONLY", default] for flag in p.opts + p.secondary_opts
                ]
        yield f"$ actboost {name}".strip(), found


def fields(path, value):
    """Return the type of everything in a JSON value, by its path. A null has no type."""
    found = {path: None if value is None else type(value).__name__.replace("int", "float")}
    if isinstance(value, dict):
        for key, item in value.items():
            found |= fields(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            found |= {k: v for k, v in fields(f"{path}[]", item).items() if v or k not in found}
    return found


def write_table():
    """Row `r7` is at position 7. Even rows are low and odd ones high; 40 have their label."""
    rng, rows = np.random.default_rng(0), range(120)
    table = {
        "id": [f"r{row}" for row in rows],
        "size": [round(10 * (row % 2) + rng.uniform(), 3) for row in rows],
        "kind": rng.choice(["oak", "ash", "elm"], len(rows)),
        "known": [CLASSES[row % 2] if row < 40 else None for row in rows],
    }
    pl.DataFrame(table).write_csv("things.csv")


def attributes():
    """Return the public attributes of fitted objects."""
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = X[:, 0] > 0
    learner = actboost.ActiveLearner(X)
    learner.teach(range(10), y[:10])
    objects = [getattr(actboost.models, name)().fit(X, y) for name in actboost.models.__all__]
    objects += [learner, actboost.simulate(X, y, trials=1, budget=11, n_jobs=1, progress=False)]
    return {
        f"fitted {type(value).__name__}.{name}": None
        for value in objects
        for name in sorted({*vars(value), *members(type(value))})
        if not name.startswith("_") and hasattr(value, name)
    }


def commands():
    """Run each command, and return its exit code, its JSON and the columns that it writes."""
    found, columns = {}, {}

    def run(line):
        words = line.replace("P", "things.actboost").split()
        out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
            try:
                main(words)
            except SystemExit as stop:
                found[f"$ {line}: exit code"] = str(stop.code or 0)
        out.seek(0)
        if "--json" in words and (text := out.read()):
            found.update(fields(f"$ {line}: ", json.loads(text)))
        if words[-2:-1] in (["-o"], ["--curves"]) and Path(words[-1]).exists():
            columns[f"$ {line}"] = pl.read_csv(words[-1]).columns

    def fill(name):
        batch = pl.read_csv(name, infer_schema=False)
        labels = [CLASSES[int(row_id[1:]) % 2] for row_id in batch["row_id"]]
        batch.with_columns(label=pl.Series(labels)).write_csv(name)
        run(f"teach P {name} --who ann")

    run("init things.csv --id id --label known")
    run("next P -n 3 -o batch.csv")
    fill("batch.csv")
    for line in [
        "correct P r0 high",
        "review P -n 3 -o review.csv",
        "undo P",
        "skip P r1",
        "revisit P -o revisit.csv",
        "history P -o history.csv",
        "export P -o export.csv",
        "export P --probabilities -o probabilities.csv",
        "export P --least-safe 3 -o least-safe.csv",
        "predict P things.csv -o predict.csv",
        "diagnose P --json",
        "audit P --target 0.6 -n 30 -o audit.csv",
    ]:
        run(line)
    fill("audit.csv")
    for line in [
        "audit P --json",
        "status P --json",
        "goal P --accuracy 0.9",
        "status --json P",
        "team P --json",
        "export P --answers -o answers.csv",
        "rename P low small",
        "simulate things.csv --label known --strategies random --trials 1 --budget 11 --jobs 1 "
        "--curves curves.csv",
        "--version",
        "status missing.actboost",
        "correct P no-such-row high",
        "status P --no-such-flag",
    ]:
        run(line)
    return found, columns


def describe(paths):
    """Return the interface. Files are written to the working folder."""
    write_table()
    signatures, names = python_names(paths)
    results, columns = commands()
    return {
        "signatures": signatures | dict(command_signatures()),
        "sequences": columns,
        "facts": names | attributes() | results,
    }


class Manual:
    """What the manual in a checkout shows.

    Attributes
    ----------
    paths, members
        The entries of the API page, and the members of classes that it lists.
    words
        Every word that the manual sets as code.
    """

    def __init__(self, checkout):
        pages = [checkout / "README.md", *sorted(checkout.glob("docs/**/*.md"))]
        texts = [page.read_text(encoding="utf-8") for page in pages if page.stem not in INNER]
        api = (checkout / "docs/reference/api.md").read_text(encoding="utf-8")
        self.paths = re.findall(r"^### `(.+)`$", api, re.M)
        self.members = set(re.findall(r"^#### `([\w.]+)", api, re.M))
        self.members |= {f"{name}.__init__" for name in re.findall(r"^```py\n(\w+)", api, re.M)}
        code = re.findall(r"```.*?```|`[^`\n]+`", "\n".join(texts), re.S)
        text = re.sub(r"[\w/-]+\.(py|json|md)\b", "", " ".join(code))  # Files name nothing.
        self.words = set(re.findall(r"\w+", text))

    def shows(self, key):
        """Tell whether the manual shows an item of `describe`."""
        path, _, name = key.rpartition(".")
        if key.startswith("$") and ": ." in key:
            return self.words.issuperset(re.findall(r"\w+", key.partition(": .")[2]))
        if key.startswith("fitted "):
            return name in self.words
        if path not in self.paths or " is a " in key:
            return True
        owners = [base.__name__ for base in getattr(pkgutil.resolve_name(path), "__mro__", ())]
        return (
            not owners or name in self.words or any(f"{c}.{name}" in self.members for c in owners)
        )


if __name__ == "__main__":
    manual = Manual(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        record = {
            name: {key: value for key, value in part.items() if manual.shows(key)}
            for name, part in describe({path: path for path in manual.paths}).items()
        }
    record = {"paths": dict.fromkeys(manual.paths)} | record
    sections = [
        f'"{name}": {{\n' + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in part.items())
        for name, part in record.items()
    ]
    content = ("{\n" + "\n},\n".join(sections) + "\n}\n}\n").encode()
    with (Path(__file__).parent / "releases" / f"{actboost.__version__}.json").open("xb") as file:
        file.write(content)
    print(hashlib.sha256(content).hexdigest())
