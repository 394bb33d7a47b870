"""The one spelling of a path, on a file system that takes several: that of macOS ignores case and composition."""

import os
from pathlib import Path

from plugin_loom.base.paths import composed, join


def as_git_spells(root: Path, path: str) -> str:
    """Spell a path in the case that it has on disk, and with composed letters where that leads to the same place.

    What is not there stays.
    """
    spelled = "."
    for name in join(path).split("/"):
        spelled = join(spelled, _name_in(root / spelled, name))
    return spelled or "."


def _name_in(folder: Path, typed: str) -> str:
    if not typed or not os.path.lexists(folder / typed):
        return typed
    try:
        names = os.listdir(folder)
    except PermissionError:
        # A folder may be entered by someone who may not list it.
        return typed
    name = typed
    if typed not in names:
        name = next((name for name in names if _folded(name) == _folded(typed)), typed)
    is_another_entry = composed(name) in names
    if not is_another_entry and os.path.lexists(folder / composed(name)):
        return composed(name)
    return name


def _folded(name: str) -> str:
    return composed(name).casefold()
