"""Writing an export into a folder that may hold an earlier one, with edits and files of someone's own."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from plugin_loom.base.disk import on_disk, scan
from plugin_loom.base.errors import PluginLoomError, failure, warning
from plugin_loom.base.filenames import CONFIG, EXPORT_RECORD
from plugin_loom.base.locking import locked
from plugin_loom.base.own_files import load_own
from plugin_loom.base.paths import is_litter, real
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.clients.known import known_folders
from plugin_loom.clients.package import CONTAINERS
from plugin_loom.discovery.layouts.agent_plugin import MANIFEST
from plugin_loom.output import writer
from plugin_loom.output.file_steps import RescuePaths, home_block
from plugin_loom.output.step import Step
from plugin_loom.pipeline.applying import write_only
from plugin_loom.pipeline.session import Session
from plugin_loom.project.reader import is_generated_place

LICENSES = "licenses"
_CONTAINERS = (*CONTAINERS, LICENSES)
_SHARED = set(CONTAINERS) - {"skills", "servers"}
"""The folders that may also hold files of someone's own, such as a marketplace."""
_MANIFESTS = (MANIFEST, "mcp.json", ".mcp.json")


def content_digest(found: Hashes) -> str:
    """Hash files without their modes, which a copy to another file system may lose."""
    return found.without_litter().without_modes().digest()


class ExportFolder:
    def __init__(self, session: Session, typed: Path) -> None:
        self._session = session
        self._typed = typed
        self._path = typed.resolve()
        if self._path.is_relative_to(session.root):
            inner = self._path.relative_to(session.root).as_posix()
            if is_generated_place(inner, known_folders()):
                message = f"`{typed}` is among the folders that `sync` writes"
                raise failure("export-refused", message, hint="choose another")

    def write(self, wanted: Mapping[str, Tree]) -> bool:
        """Write the export, and return whether anything differed."""
        session = self._session
        folder = self._path
        if folder.exists() and (not folder.is_dir() or (folder / CONFIG).exists()):
            raise self._refusal()
        if session.request.dry_run:
            steps, _ = self._steps(wanted)
            return bool(steps)
        created = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        try:
            observer = session.request.observer
            with locked(folder, observer, partial(observer.waiting, f"another export to `{self._typed}`")):
                writer.recover(folder)
                steps, rescues = self._steps(wanted)
                if rescues:
                    write_only(session, [*home_block(session.workspace), *rescues])
                writer.apply(folder, steps)
                return bool(steps)
        finally:
            with suppress(OSError):
                for path in created:
                    path.rmdir()

    def _steps(self, wanted: Mapping[str, Tree]) -> tuple[list[Step], list[Step]]:
        """Return the steps in the export, and the steps that first save its hand edits in the project."""
        written = self._written_before()
        self._refuse_links()
        steps = []
        rescues = []
        rescue_paths = RescuePaths(self._session.root)
        for path in dict.fromkeys([*wanted, *self._ours(written)]):
            found = scan(self._path / path)
            after = wanted.get(path, Tree())
            if found.matches(after.hashes(), modes=self._session.workspace.has_modes):
                continue
            steps.append(Step(path, found, after, "output"))
            is_known = content_digest(found) in (written.get(path), content_digest(after.hashes()))
            if path != EXPORT_RECORD and found.without_litter() and not is_known:
                rescue = rescue_paths.take(path)
                rescues.append(Step(rescue, Hashes(), on_disk(self._path / path), "local"))
                message = f"`{path}` was edited in `{self._typed}`; that copy goes to `{rescue}`"
                self._session.warnings.append(warning("rescued", message))
        return steps, rescues

    def _written_before(self) -> Mapping[str, object]:
        match load_own(self._path / EXPORT_RECORD):
            case {"version": 1, "written": dict(written)}:
                return written
        if self._children(""):
            raise self._refusal()
        return {}

    def _refuse_links(self) -> None:
        """Fail if a folder that the export writes into is a link.

        The writer would refuse them too, but only once the rescues are in the project.
        """
        for name in _CONTAINERS:
            if real(self._path, name) != name:
                message = f"`{name}` in `{self._typed}` is a link"
                raise failure("export-refused", message, hint="remove it, or choose a new folder")

    def _ours(self, written: Collection[str]) -> Iterator[str]:
        """Yield the paths that belong to the export. Anything else, such as `.git` or a README, is left alone."""
        yield from _MANIFESTS
        for container in _CONTAINERS:
            for name in self._children(container):
                if container not in _SHARED or f"{container}/{name}" in written:
                    yield f"{container}/{name}"

    def _children(self, inner: str) -> list[str]:
        folder = self._path / inner
        if not folder.is_dir():
            return []
        return sorted(name for name in os.listdir(folder) if not is_litter(name))

    def _refusal(self) -> PluginLoomError:
        message = f"`{self._typed}` is not empty, and is not an earlier export"
        return failure("export-refused", message, hint="choose a new folder")
