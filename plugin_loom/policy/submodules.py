"""The git submodules that a path of the project lies in. Their files look like the project's own, and are not."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from plugin_loom.project.locate import nearest
from plugin_loom.project.repository import origin_of, settings_in
from plugin_loom.project.workspace import Workspace
from plugin_loom.sources.elsewhere import submodule_url


class Submodule(NamedTuple):
    folder: Path
    repo: str


class Submodules:
    """Reads `.gitmodules`, which is all that a clone has to go by."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._top = nearest(workspace.root, ".git") or workspace.root
        self._declared: dict[Path, list[Submodule]] = {}

    def around(self, path: str) -> list[Submodule]:
        """Return the submodules that hold a path, from the outermost inwards. Links are followed."""
        self._workspace.watch(path)
        return list(self._around((self._workspace.root / path).resolve(), self._top, None))

    def _around(self, where: Path, top: Path, repo: str | None) -> Iterator[Submodule]:
        if top not in self._declared:
            self._declared[top] = list(self._read(top, repo))
        for submodule in self._declared[top]:
            if submodule.folder != top and where.is_relative_to(submodule.folder):
                yield submodule
                yield from self._around(where, submodule.folder, submodule.repo)

    def _read(self, top: Path, repo: str | None) -> Iterator[Submodule]:
        root = self._workspace.root
        file = Path(os.path.relpath(top / ".gitmodules", root)).as_posix()
        if not self._workspace.watch(file):
            return
        settings = settings_in(root, file)
        folders = {key.removesuffix(".path"): top / value for key, value in settings if key.endswith(".path")}
        for key, url in settings:
            folder = folders.get(key.removesuffix(".url"))
            if folder and key.endswith(".url"):
                is_relative = url.startswith(".")
                holder = repo or (origin_of(top) if is_relative else None) or top.as_posix()
                yield Submodule(folder, submodule_url(url, holder))
