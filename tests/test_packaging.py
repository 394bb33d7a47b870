"""The tests run from the checkout, so they would not miss a package that the wheel leaves out."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_every_folder_of_modules():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    listed = set(settings["tool"]["setuptools"]["packages"])
    folders = {".".join(module.parent.relative_to(ROOT).parts) for module in (ROOT / "plugin_loom").rglob("*.py")}
    assert folders - listed == set()
