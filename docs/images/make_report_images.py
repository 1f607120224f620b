"""Remake diagnostics.png and report.png by running the code of docs/diagnostics.md. Needs Chromium."""

import os
import re
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

IMAGES = Path(__file__).resolve().parent
BROWSER = shutil.which("chromium") or shutil.which("google-chrome") or "chromium"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    "--no-first-run",
    "--disable-background-networking",
]
if hasattr(os, "geteuid") and os.geteuid() == 0:
    FLAGS.append("--no-sandbox")  # Chromium will not start as root otherwise

with TemporaryDirectory() as folder, chdir(folder):
    page = (IMAGES.parent / "diagnostics.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    shot = [
        "--window-size=1150,1080",
        f"--screenshot={folder}/report.png",
        f"--user-data-dir={folder}/profile",
    ]
    subprocess.run(
        [BROWSER, *FLAGS, *shot, Path("fit.html").resolve().as_uri()], check=True, capture_output=True
    )
    for name in ("diagnostics.png", "report.png"):
        small = (
            Image.open(name)
            .convert("RGB")
            .quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        )
        small.save(IMAGES / name, optimize=True)
