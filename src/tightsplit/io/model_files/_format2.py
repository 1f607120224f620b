"""Format 2: a graph of declared states in JSON, with arrays, boosters and skops' objects beside it.

`state.json` has a `root` value and a list of `objects`. A value is plain JSON, or a dict whose one key says
what it is, such as {"array": "arrays/3.npy"} or {"object": 5} for the sixth object. An object is one of
our types, a booster, or one of the `foreign` objects that skops holds.
"""

import io
import json
from fractions import Fraction
from importlib import import_module
from math import isfinite
from typing import Any
from zipfile import ZipFile

import numpy as np

from ...core._state import SCHEMAS_BY_NAME, SCHEMAS_BY_TYPE, Schema
from ...fitting._parts import copy_with, parts
from ._archive import SCHEMA, Archive
from ._boosters import SUFFIXES, booster_bytes, booster_settings, native_library, read_booster
from ._parts import Reference, rebuild_search_trees, with_stand_ins
from ._safety import require_safe
from ._types import REFERENCE

STATE = "state.json"
Members = dict[str, str | bytes]


class NewerFileError(Exception):
    """The file holds a type, or a version of one, that this release does not know."""


def is_kept_apart(value: object) -> bool:
    """Whether a value is ours or a booster, and so is not left to skops."""
    return type(value) in SCHEMAS_BY_TYPE or native_library(value) is not None


class Writer:
    """Turns a value into the members of a file.

    Attributes:
        members: Contents by name.
        packages: The other libraries whose objects those hold.
    """

    def __init__(self, root: Any) -> None:
        self.members: Members = {}
        self.packages: set[str] = set()
        self._objects: list[dict[str, Any]] = []
        self._foreign: list[Any] = []
        self._written: dict[int, tuple[int, Any]] = {}  # holding each value keeps its id from being reused
        state = {"root": self._value(root), "objects": self._objects}
        self.members[STATE] = json.dumps(state, separators=(",", ":"), allow_nan=False)
        if self._foreign:
            archive = Archive.of(self._foreign)
            self.members |= dict(archive.members())
            self.packages |= {name.partition(".")[0] for name in archive.type_names}

    def _value(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if isfinite(value) else {"float": repr(value)}
        if kind is list:
            return [self._value(item) for item in value]
        if kind is tuple:
            return {"tuple": self._value(list(value))}
        if kind is dict:
            return {"dict": [self._value(list(pair)) for pair in value.items()]}
        if kind is Fraction:
            return {"fraction": str(value)}
        if kind is np.ndarray and value.dtype == object and value.ndim == 1:
            return {"labels": self._value(value.tolist())}
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            np.save(content := io.BytesIO(), value, allow_pickle=False)
            name = self._add("arrays", "npy", content.getvalue())
            return {"array" if kind is np.ndarray else "scalar": name}
        return {"object": self._index(value)}

    def _index(self, value: Any) -> int:
        if id(value) not in self._written:
            described = self._describe(value)
            self._written[id(value)] = len(self._objects), value
            self._objects.append(described)
        return self._written[id(value)][0]

    def _describe(self, value: Any) -> dict[str, Any]:
        if schema := SCHEMAS_BY_TYPE.get(type(value)):
            state = {key: self._value(item) for key, item in schema.state_of(value).items()}
            return {"type": schema.name, "version": schema.version, "state": state}
        if library := native_library(value):
            self.packages.add(library)
            content = booster_bytes(value)
            return {
                "booster": [library, type(value).__name__],
                "settings": self._value(booster_settings(value)),
                "file": content and self._add("boosters", SUFFIXES[library], content),
            }
        copied = with_stand_ins([value], is_kept_apart, lambda part: Reference(self._index(part)))
        self._foreign += copied
        return {"foreign": len(self._foreign) - 1}

    def _add(self, folder: str, suffix: str, content: bytes) -> str:
        name = f"{folder}/{len(self.members)}.{suffix}"
        self.members[name] = content
        return name


class Reader:
    """Turns the members of a file back into its value."""

    def __init__(self, zipped: ZipFile) -> None:
        self._zipped, self._state = zipped, json.loads(zipped.read(STATE))
        self._archive = Archive(zipped) if SCHEMA in zipped.namelist() else None
        self._foreign: list[Any] = []
        self._objects: list[Any] = []

    @property
    def type_names(self) -> set[str]:
        """The other libraries' types that reading would touch, but for boosters."""
        return set() if self._archive is None else self._archive.type_names

    def read(self) -> Any:
        """The root value. This trusts every type, so check `type_names` first."""
        if self._archive is not None:
            from ._checks import check_structures

            self._foreign = self._archive.build({REFERENCE: Reference})
            check_structures(self._foreign)
            rebuild_search_trees(self._foreign)
        for described in self._state["objects"]:  # each comes after all that it holds
            self._objects.append(self._object(described))
        return self._value(self._state["root"])

    def _object(self, described: dict[str, Any]) -> Any:
        if "foreign" in described:
            value = self._foreign[described["foreign"]]
            held = {
                id(part): self._objects[part.index] for part in parts(value) if isinstance(part, Reference)
            }
            require_safe(list(map(is_kept_apart, held.values())), "a reference is out of range")
            return copy_with(value, held) if held else value
        if "booster" in described:
            content = described["file"] and self._zipped.read(described["file"])
            library, kind = described["booster"]
            return read_booster(library, kind, self._value(described["settings"]), content)
        schema = schema_named(described["type"])
        if described["version"] > schema.version:
            raise NewerFileError
        state = {key: self._value(item) for key, item in described["state"].items()}
        return schema.restore(state, described["version"])

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "object":
                return self._objects[content]
            case "array" | "scalar":
                array = np.load(io.BytesIO(self._zipped.read(content)), allow_pickle=False)
                return array if kind == "array" else array[()]
            case "labels":
                return np.fromiter(self._value(content), object, len(content))
            case "tuple":
                return tuple(self._value(content))
            case "dict":
                return dict(self._value(content))
            case "float":
                return float(content)
            case "fraction":
                return Fraction(content)
        raise NewerFileError


def schema_named(name: str) -> Schema:
    """The schema of one of our types, whose package is imported only if it is needed."""
    for package in (
        "tightsplit.estimators",
        f"{__package__}._probes",
        "tightsplit.streams",
        f"{__package__}._earlier_types",
        "tightsplit.experiments",
    ):
        if name not in SCHEMAS_BY_NAME:
            import_module(package)
    if name not in SCHEMAS_BY_NAME:
        raise NewerFileError
    return SCHEMAS_BY_NAME[name]
