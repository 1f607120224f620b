"""Imports go one way, packages export only what is documented, and the light ones stay light."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import tightsplit

SOURCE = Path(tightsplit.__file__).parent
STEPS = [
    "core",
    "columns",
    "learners",
    "shapes",
    "calibration",
    "planning",
    "fitting",
    "estimators",
    "streams",
]
MAY_IMPORT = {step: set(STEPS[:place]) for place, step in enumerate(STEPS)} | {
    "_errors": set(),
    "balance": set(),
    "metrics": {"core"},
    "theory": {"core"},
    "experiments": {"core", "theory"},
    "io/tables": {"core", "columns", "learners"},
    "io/model_files": set(STEPS),
    "audit": {"core", "balance", "calibration", "fitting", "estimators"},
    "diagnostics": {"core", "metrics", "audit", "estimators"},
    "overview": {*STEPS, "diagnostics"},
    "report": {*STEPS, "balance", "metrics", "audit", "diagnostics", "overview"},
}
MAY_IMPORT["planning"] |= {"theory"}
MAY_IMPORT["fitting"] |= {"theory"}
MAY_IMPORT["estimators"] |= {"theory", "metrics"}
MAY_IMPORT["cli"] = set(MAY_IMPORT) | {"io"}
OPEN_TO_ALL = {"_errors", "io/_atomic", "__version__"}


def layer_of(parts):
    inner = parts[0] == "io" and parts[1:2] in (["tables"], ["model_files"], ["_atomic"])
    return "/".join(parts[:2]) if inner else parts[0]


def imported_layers(path):
    package = list(path.relative_to(SOURCE).parent.parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = package[: len(package) - node.level + 1] + (node.module.split(".") if node.module else [])
            yield from (layer_of([*base, name.name]) for name in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_go_one_way(layer):
    files = [*SOURCE.glob(f"{layer}.py"), *SOURCE.glob(f"{layer}/*.py")]
    assert files
    imported = {name for path in files for name in imported_layers(path)}
    assert imported - {layer} - OPEN_TO_ALL <= MAY_IMPORT[layer]


def test_every_module_is_in_a_layer():
    modules = [list(path.relative_to(SOURCE).with_suffix("").parts) for path in SOURCE.rglob("*.py")]
    assert set(map(layer_of, modules)) - set(MAY_IMPORT) == {"__init__", "__main__", "io", "io/_atomic"}


PACKAGES = [
    ".".join(path.parent.relative_to(SOURCE.parent).parts) for path in sorted(SOURCE.rglob("__init__.py"))
]


@pytest.mark.parametrize("package", PACKAGES)
def test_packages_export_just_what_the_reference_documents(package):
    reference = (Path(__file__).parent.parent / "docs" / "api.md").read_text("utf-8")
    whole = re.findall(r"^::: (\S+)$(?!\n +options:\n +members)", reference, re.MULTILINE)
    module = import_module(package)
    exported = set(getattr(module, "__all__", ())) - {"main"}
    unlisted = {name for name in exported if not re.search(rf"[.\[ ]{name}\b", reference)}
    assert package in whole or not unlisted
    assert all(hasattr(module, name) for name in exported)


def test_only_the_command_line_names_a_flag():
    for path in SOURCE.rglob("*.py"):
        assert path.parent.name == "cli" or not re.search(r"[ \"']--[a-z]", path.read_text("utf-8")), path


def test_arrays_only_packages_load_no_heavy_library():
    code = "import sys, tightsplit; tightsplit.balance, tightsplit.conformal_rank; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "pandas", "matplotlib"} & set(loaded)
