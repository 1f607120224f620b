"""The bytes of a model file: a skops archive with lasting type names, and a header beside its schema."""

import io
import json
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from ._model_types import current_name, stored_name

HEADER = "tightsplit.json"
_SCHEMA = "schema.json"


class Archive:
    """Objects as skops describes them: a JSON schema, and a zip of the arrays that it names."""

    def __init__(self, arrays: ZipFile) -> None:
        self.arrays = arrays
        self.schema = json.loads(arrays.read(_SCHEMA))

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
            if node.get("__loader__") == "MethodNode":
                names.add(f"{_name(node)}.{node['content']['func']}")
        return names

    def write(self, stream: BinaryIO, header: str) -> None:
        """Write a model file."""
        with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as target:
            target.writestr(HEADER, header)
            self._copy(self.schema, target)

    def build(self) -> Any:
        """The objects. This trusts every type in the schema, so check `type_names` first."""
        from sklearn.exceptions import InconsistentVersionWarning
        from skops.io import load

        trusted = [current_name(name) for name in self.type_names]
        schema = json.loads(json.dumps(self.schema))
        for node in _typed_nodes(schema):
            _rename(node, current_name(_name(node)))
        buffer = io.BytesIO()
        with ZipFile(buffer, "w") as target:
            self._copy(schema, target)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InconsistentVersionWarning)  # the probes decide
            return load(buffer, trusted=trusted)

    def _copy(self, schema: Any, target: ZipFile) -> None:
        target.writestr(_SCHEMA, json.dumps(schema, separators=(",", ":")))
        for name in sorted(set(self.arrays.namelist()) - {HEADER, _SCHEMA}):
            target.writestr(name, self.arrays.read(name))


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
