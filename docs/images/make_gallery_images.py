"""Remake the pictures in gallery/ by running the tutorial and the gallery's pages, and print what they print.

Name pages to run only those, as in `make_gallery_images.py tutorial pricing`. A report needs Chromium.
"""

import os
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS = Path(__file__).resolve().parent.parent
PAGES = {page.stem: page for page in (DOCS / "tutorial.md", *sorted(DOCS.glob("gallery/*.md")))}
del PAGES["index"]
SCREENSHOTS = {"spreadsheet": "cars.html"}


def screenshot(html, picture):
    browser = shutil.which("chromium") or shutil.which("google-chrome") or "chromium"
    flags = ["--headless", "--disable-gpu", "--hide-scrollbars", "--disable-background-networking"]
    flags += ["--window-size=1150,710", f"--screenshot={picture}", f"--user-data-dir={html.parent}/profile"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium will not start as root otherwise
    subprocess.run([browser, *flags, html.as_uri()], check=True, capture_output=True)


def keep(picture):
    small = (
        Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    )
    small.save(DOCS / "images" / "gallery" / picture.name, optimize=True)


if __name__ == "__main__":
    run_page = runpy.run_path(str(DOCS.parent / "tests" / "test_docs.py"))["run_page"]
    for name in sys.argv[1:] or PAGES:
        with TemporaryDirectory() as folder, chdir(folder):
            start = time.perf_counter()
            run_page(PAGES[name])
            print(f"--- {name} ran in {time.perf_counter() - start:.1f} s\n")
            if name in SCREENSHOTS:
                screenshot(Path(folder, SCREENSHOTS[name]), Path(folder, f"{name}.png"))
            for picture in Path(folder).glob("*.png"):
                keep(picture)
