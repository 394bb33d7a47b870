"""Finding output that travelled along when someone moved or renamed the folder above it."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from plugin_loom.base.filenames import CONFIG, HOME
from plugin_loom.base.paths import ends_with, is_within, join, parent

_NOT_SEARCHED = (".git", ".venv", "node_modules", HOME)


def moved_folders(root: Path, written: Collection[str], targets: Collection[str]) -> Iterator[str]:
    """The project is searched only if a folder that was written to is gone."""
    folders = {parent(path) for path in written if not is_within(path, HOME)}
    gone = [folder for folder in folders if not os.path.lexists(root / folder)]
    lost = {target for target in targets if any(ends_with(folder, target) for folder in gone)}
    if not lost:
        return
    for where, children, files in os.walk(root):
        folder = Path(where).relative_to(root).as_posix()
        is_foreign = folder != "." and (CONFIG in files or ".git" in [*files, *children])
        if is_foreign:
            children.clear()
        elif any(ends_with(folder, target) for target in lost):
            children.clear()
            yield join(folder)
        children[:] = [name for name in children if name not in _NOT_SEARCHED]
