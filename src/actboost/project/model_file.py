"""The model file: a zip archive of one JSON document and the NumPy arrays that it refers to.

Unlike a pickle, it cannot name a function to call. Reading it makes plain values, arrays, and
instances of actboost's own classes, whose attributes are filled in without running a constructor.
"""

import json
import zipfile
import zlib
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from actboost.engine.cache import fingerprint
from actboost.errors import ActboostError
from actboost.io.write import replacing

_DOCUMENT = "actboost-model.json"
_PACKAGES = ("engine", "features", "io", "models", "project", "tasks", "version_space")
_MODULES = tuple(f"actboost.{package}." for package in _PACKAGES)
_UNREADABLE = (ImportError, EOFError, RecursionError, zipfile.BadZipFile, zlib.error)
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}


def is_model_file(path: Path) -> bool:
    """Tell whether a file is a model file, of any version."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _DOCUMENT in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def write_model(model: Any, path: Path) -> None:
    """Write an object and all that it refers to. No file is replaced but another model file."""
    if path.exists() and not is_model_file(path):
        raise ActboostError(f"{path} exists and is not a model file. Choose another name.")
    try:
        with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            writer = _Writer(archive)
            document = {"version": _version(), "model": writer.encode(model)}
            archive.writestr(_DOCUMENT, json.dumps(document | {"objects": writer.objects}))
    except OSError as error:
        raise ActboostError(f"Cannot write {path}: {error.strerror}.") from None


def read_model(path: Path) -> Any:
    """Return the object that `write_model` wrote."""
    if not is_model_file(path):
        raise ActboostError(f"{path} is not a model file. Write one with `to_model()`.")
    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if (version := document["version"]) == _version():
                return _Reader(archive, document["objects"]).decode(document["model"])
    except (ValueError, LookupError, TypeError, AttributeError, *_UNREADABLE) as error:
        raise ActboostError(f"{path} is damaged. Write it again from its project.") from error
    raise ActboostError(
        f"{path} was written by actboost {version}, and this is {_version()}. Install "
        "that version, or write the file again from its project."
    )


def _version() -> str:
    """Name the release and its code: an object's attributes mean something only to that code."""
    return f"{import_module('actboost').__version__} ({fingerprint()[:8]})"


class _Writer:
    """Turns values into JSON. An array or an instance is stored once, however often it is used."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._numbers: dict[int, tuple[int, Any]] = {}  # A kept value keeps its id.
        self.objects: list[Any] = []

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if isinstance(value, np.generic):
            return ["scalar", value.dtype.str, value.item()]
        if kind is slice:
            return ["slice", *map(self.encode, (value.start, value.stop, value.step))]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, *map(self.encode, value.items() if kind is dict else value)]
        if id(value) not in self._numbers:
            self._numbers[id(value)] = (number := len(self.objects)), value
            self.objects.append(None)
            self.objects[number] = self._describe(value, number)
        return ["object", self._numbers[id(value)][0]]

    def _describe(self, value: Any, number: int) -> list[Any]:
        kind = type(value)
        if kind is np.ndarray and value.dtype == object:
            return ["labels", self.encode(value.tolist())]
        if kind is np.ndarray:
            with self._archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return ["array", None]
        if not kind.__module__.startswith(_MODULES):
            raise ActboostError(
                f"A model file cannot hold this model, which has a {kind.__name__} in it. Keep it "
                "with joblib.dump(project.to_estimator(), path)."
            )
        state = tuple(value) if isinstance(value, tuple) else value.__getstate__()
        return [f"{kind.__module__}:{kind.__name__}", self.encode(state)]


class _Reader:
    """The inverse of `_Writer`."""

    def __init__(self, archive: zipfile.ZipFile, objects: list[Any]) -> None:
        self._archive, self._objects = archive, objects
        self._made: dict[int, Any] = {}

    def decode(self, encoded: Any) -> Any:
        if not isinstance(encoded, list):
            return encoded
        kind, *parts = encoded
        if kind == "scalar":
            return np.dtype(parts[0]).type(parts[1])
        if kind == "slice":
            return slice(*map(self.decode, parts))
        if kind != "object":
            return _COLLECTIONS[kind](map(self.decode, parts))
        if (number := parts[0]) not in self._made:
            self._made[number] = self._make(number)
        return self._made[number]

    def _make(self, number: int) -> Any:
        name, state = self._objects[number][0], self.decode(self._objects[number][1])
        if name == "labels":
            return np.fromiter(state, object, len(state))
        if name == "array":
            with self._archive.open(f"{number}.npy") as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        module, _, name = name.partition(":")
        kind: Any = module.startswith(_MODULES) and getattr(import_module(module), name)
        if not isinstance(kind, type) or kind.__module__ != module:
            raise ValueError(f"{module}:{name} is not one of actboost's classes.")
        if issubclass(kind, tuple):
            return tuple.__new__(kind, state)
        instance: Any = object.__new__(kind)
        vars(instance).update(state or {})
        return instance
