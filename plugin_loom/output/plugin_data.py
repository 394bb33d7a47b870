"""Moving what a plugin has saved for itself, when upstream moves the plugin's folder."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from plugin_loom.base.filenames import PLUGIN_DATA
from plugin_loom.base.paths import is_safe, is_within, join, real
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.clients.hooks.launcher import plugin_path
from plugin_loom.lock.format import Lock
from plugin_loom.output.step import Step


def data_folders(lock: Lock) -> dict[str, str]:
    """Return the data folder of each server and hook set, by its key."""
    running = [component for component in lock.components.values() if not component.kind.is_document]
    return {str(component.key): join(PLUGIN_DATA, plugin_path(component)) for component in running}


def data_steps(root: Path, before: Mapping[str, str], now: Mapping[str, str]) -> Iterator[Step]:
    """Move the contents of each folder that is no longer used. Nothing in the new folder is replaced."""
    in_use = set(now.values())
    moves = {before[key]: folder for key, folder in now.items() if key in before and before[key] not in in_use}
    for old, new in sorted(moves.items()):
        if not all(is_safe(path) and is_within(path, PLUGIN_DATA) and real(root, path) == path for path in (old, new)):
            continue
        there = _children(root / new)
        # The folder of a plugin at the top of its source also holds those of the source's other plugins.
        names = [name for name in _children(root / old) if not any(is_within(used, f"{old}/{name}") for used in in_use)]
        moving = tuple(name for name in names if name not in there)
        if moving:
            yield Step(new, Hashes(), Tree(), "local", data=there, returning=moving, returning_from=old)


def _children(folder: Path) -> tuple[str, ...]:
    return tuple(sorted(os.listdir(folder))) if folder.is_dir() else ()
