"""Prints what the tests need on Windows."""

import tomllib
from pathlib import Path

# pip reads the marker `sys_platform == "win32"` for the machine that it runs on, whatever `--platform` says.
ONLY_ON_WINDOWS = ["colorama", "pywin32"]

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["serve"], *extras["test"], *ONLY_ON_WINDOWS]:
    if not requirement.startswith(project["name"]):
        print(requirement)
