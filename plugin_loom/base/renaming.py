"""Renaming a file or a folder in one step, also across a mount or while another program holds it."""

import errno
import os
import shutil
import time
from pathlib import Path

from plugin_loom.base.disk import discard

_HELD_ON_WINDOWS = (5, 32, 33)
"""Access denied, and a sharing or lock violation: what a virus scanner or an editor causes for a moment."""
_PAUSES = (0.01, 0.05, 0.1, 0.3, 0.5, 1.0, 2.0)


def rename(source: Path, destination: Path) -> None:
    try:
        replace(source, destination)
    except OSError as failed:
        if failed.errno != errno.EXDEV:
            raise
        # A mount lies between them. Copying and deleting take many steps, so each happens under a hidden name.
        try:
            _copy(source, beside(destination))
            replace(beside(destination), destination)
            replace(source, beside(source))
        finally:
            discard(beside(destination))
            discard(beside(source))


def replace(source: Path, destination: Path) -> None:
    for pause in _PAUSES:
        try:
            os.replace(source, destination)
            return
        except PermissionError as failed:
            if getattr(failed, "winerror", None) not in _HELD_ON_WINDOWS:
                raise
            time.sleep(pause)
    os.replace(source, destination)


def beside(path: Path) -> Path:
    """Return the hidden name that a path has while it is copied across a mount."""
    return path.with_name(f".{path.name}.plugin-loom")


def _copy(source: Path, destination: Path) -> None:
    """Unlike `shutil.copytree`, it stops at the first error and raises that."""
    if source.is_symlink() or not source.is_dir():
        shutil.copy2(source, destination, follow_symlinks=False)
        return
    destination.mkdir()
    for child in source.iterdir():
        _copy(child, destination / child.name)
