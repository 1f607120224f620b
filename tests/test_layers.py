"""Imports go one way, and the light packages stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import tightsplit

SOURCE = Path(tightsplit.__file__).parent
MAY_IMPORT = {
    "core": set(),
    "balance": set(),
    "metrics": {"core"},
    "theory": {"core"},
    "shapes": {"core"},
    "planning": {"core", "theory"},
    "diagnostics": {"core", "metrics", "audit"},
    "audit": {"core", "balance", "metrics"},
    "estimators": {"core", "theory", "shapes", "planning", "metrics"},
}


def imported_packages(path):
    depth = len(path.relative_to(SOURCE).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.split(".")[0]] if node.module else [name.name for name in node.names]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_go_one_way(package):
    files = [*SOURCE.glob(f"{package}.py"), *SOURCE.glob(f"{package}/*.py")]
    assert files
    assert {name for path in files for name in imported_packages(path)} <= MAY_IMPORT[package]


def test_arrays_only_packages_load_no_heavy_library():
    code = "import sys, tightsplit; tightsplit.balance, tightsplit.conformal_rank; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "pandas", "matplotlib"} & set(loaded)
