"""Every `python` and `sh` block of the manual runs, each page from top to bottom in a folder of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for pattern in ("README.md", "docs/*.md", "docs/gallery/*.md")
    for page in sorted(ROOT.glob(pattern))
    if BLOCK.search(page.read_text("utf-8"))
]


def run_page(page):
    """Run a page's blocks in the working folder. docs/images/make_gallery_images.py calls this too."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    environment, namespace = {**os.environ, "PATH": path}, {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            done = subprocess.run(["sh", "-ec", code], env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            print(done.stderr, done.stdout, sep="", end="")


@pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix().removeprefix("docs/")
)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.parent.name != "gallery":  # those pages promise to need no file
        shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    run_page(page)
