"""Finding the project root and the working folder."""

import os
from pathlib import Path

from plugin_loom.base.errors import failure
from plugin_loom.base.filenames import CONFIG, HOME
from plugin_loom.base.spelling import as_git_spells


def nearest(start: Path, name: str) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / name).exists()), None)


def path_in_repository(root: Path) -> str:
    """Return the project's path from the top of the git repository around it, if there is one."""
    return root.relative_to(nearest(root, ".git") or root).as_posix()


def find_root(start: Path) -> Path | None:
    """Find the project at or above a folder.

    A config under `.plugin-loom/` is part of a skill or server, and no project.
    """
    inside = next((folder for folder in reversed(start.parents) if folder.name == HOME), None)
    return nearest(inside or start, CONFIG)


def _own_repository(start: Path, root: Path) -> Path:
    """Return where a new project would go: the top of a git repository inside `root`, or else `root`.

    A repository inside a project is no part of that project.
    """
    top = nearest(start, ".git")
    return top if top and top.is_relative_to(root) else root


def locate(project_root: Path | None, cwd: Path | None, default_root: Path | None = None) -> tuple[Path, str]:
    """Return the real path of the root, and the working folder from it.

    `default_root` is where a new project would go.
    """
    if project_root and cwd and not cwd.is_dir():
        cwd = project_root / cwd
    for given in (project_root, cwd):
        if given and not given.is_dir():
            raise failure("folder-missing", f"`{given}` is not a folder")
    start = (cwd or Path.cwd()).resolve()
    root = project_root.resolve() if project_root else find_root(start)
    if root and default_root and not project_root:
        root = _own_repository(start, root)
    root = root or default_root
    if root is None or not (default_root or (root / CONFIG).exists()):
        where = f"in `{project_root}`" if project_root else "in this folder or above it"
        hint = "start a project with `plugin-loom add OWNER/REPO` or `plugin-loom init`"
        raise failure("config-missing", f"there is no {CONFIG} {where}", hint=hint)
    if start.is_relative_to(root):
        return root, as_git_spells(root, start.relative_to(root).as_posix())
    if cwd:
        raise failure("outside-project", f"`{cwd}` is outside the project")
    return root, "."


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")


def in_main_worktree(root: Path) -> Path | None:
    """Return the same folder in the main worktree, or None unless `root` is in a linked worktree."""
    top = nearest(root, ".git")
    if top is None or not (top / ".git").is_file():
        return None
    own = top / _path_in(top / ".git").removeprefix("gitdir: ")
    if not (own / "commondir").is_file():
        return None
    common = (own / _path_in(own / "commondir")).resolve()
    return common.parent / root.relative_to(top) if common.name == ".git" else None
