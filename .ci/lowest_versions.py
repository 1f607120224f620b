"""Print pip constraints that pin each dependency to the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        name, _, lowest = requirement.partition(">=")
        if lowest:
            print(f"{name.partition('[')[0]}=={lowest}")
