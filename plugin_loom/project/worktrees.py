"""From a linked worktree to the main one."""

import os
from pathlib import Path

from plugin_loom.project.locate import nearest


def in_main_worktree(root: Path) -> Path | None:
    """The same folder there. None unless `root` is in a linked worktree, whose `.git` is a file."""
    top = nearest(root, ".git")
    if top is None or not (top / ".git").is_file():
        return None
    own = top / _path_in(top / ".git").removeprefix("gitdir: ")
    if not (own / "commondir").is_file():
        return None
    common = (own / _path_in(own / "commondir")).resolve()
    return common.parent / root.relative_to(top) if common.name == ".git" else None


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
