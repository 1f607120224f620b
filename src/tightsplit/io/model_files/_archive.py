"""Other libraries' objects as a skops archive, with each type under a name that lasts."""

import io
import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import PurePath
from typing import Any
from zipfile import ZipFile

from ._types import stored_name

SCHEMA = "schema.json"
# Called with a file's own arguments, these two could lay an array over any memory.
_ONLY_LOADERS = {"numpy.ndarray": "NdArrayNode", "numpy.dtype": "DTypeNode"}


class Archive:
    """Objects as skops describes them: a JSON schema, and a zip of the arrays that it names."""

    def __init__(self, arrays: ZipFile) -> None:
        self.arrays = arrays
        self.schema = json.loads(arrays.read(SCHEMA))

    @classmethod
    def of(cls, content: Any) -> "Archive":
        """Describe the objects, with each type under its stored name."""
        from skops.io import dumps

        archive = cls(ZipFile(io.BytesIO(dumps(content))))
        name_of = cache(stored_name)
        for node in _typed_nodes(archive.schema):
            _rename(node, name_of(node["__module__"], node["__class__"]))
        return archive

    @property
    def type_names(self) -> set[str]:
        """Every type, function and method that building the objects would touch."""
        names = set()
        for node in _typed_nodes(self.schema):
            names.add(_name(node))
            loader = node.get("__loader__")
            if loader != _ONLY_LOADERS.get(_name(node), loader):
                names.add(f"{_name(node)}.__new__")
            if loader == "MethodNode":
                names.add(f"{_name(node)}.{node['content']['func']}")
        return names

    def members(self) -> Iterator[tuple[str, str | bytes]]:
        """What a model file holds of this: names and contents."""
        return self._members(lambda name: name)

    def build(self, own_types: Mapping[str, type]) -> Any:
        """The objects, with `own_types` for our names. It trusts every type, so check `type_names` first."""
        from sklearn.exceptions import InconsistentVersionWarning
        from skops.io import load

        def current_name(name: str) -> str:
            return f"{kind.__module__}.{kind.__name__}" if (kind := own_types.get(name)) else name

        trusted = [current_name(name) for name in self.type_names]
        buffer = io.BytesIO()
        with ZipFile(buffer, "w") as target:
            for name, content in self._members(current_name):
                target.writestr(name, content)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InconsistentVersionWarning)  # the probes decide
            return load(buffer, trusted=trusted)

    def _members(self, name_of: Callable[[str], str]) -> Iterator[tuple[str, str | bytes]]:
        """The schema and the arrays, numbered in order where skops has used addresses in memory."""
        schema = json.loads(json.dumps(self.schema))
        numbers: dict[int, int] = {}
        files: dict[str, str] = {}
        for node in _typed_nodes(schema):
            _rename(node, name_of(_name(node)))
            if "__id__" in node:
                node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
            if "file" in node:
                node["file"] = files.setdefault(node["file"], f"{len(files)}{PurePath(node['file']).suffix}")
        yield SCHEMA, json.dumps(schema, separators=(",", ":"))
        for old, new in files.items():
            yield new, self.arrays.read(old)


def _typed_nodes(schema: Any) -> Iterator[dict[str, Any]]:
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            if isinstance(node.get("__module__"), str):
                yield node
            node = node.values()
        waiting += [child for child in node if isinstance(child, dict | list)]


def _name(node: dict[str, Any]) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def _rename(node: dict[str, Any], name: str) -> None:
    node["__module__"], _, node["__class__"] = name.rpartition(".")
