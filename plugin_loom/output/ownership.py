"""Telling what we generated from what a person wrote or edited."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from posixpath import basename

from plugin_loom.base.disk import is_link
from plugin_loom.base.filenames import CONFIG, HOME, LAUNCH, PACKAGE, PLUGINS
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import ends_with, is_litter, is_safe, is_within, is_within_any, join, lineage, parent, real
from plugin_loom.base.trees import Hashes, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.hooks.launcher import is_launch_folder_edited
from plugin_loom.clients.known import folder_holding
from plugin_loom.clients.package import CONTAINERS, PACKAGE_FOLDERS, locked_plugin_files, locked_versions
from plugin_loom.components.component import Component, Key
from plugin_loom.components.shared_files import other_texts, own_files
from plugin_loom.content import names
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output import blocks
from plugin_loom.output.state import EditOrigin, State
from plugin_loom.project.workspace import Workspace

_NOT_SEARCHED = (".git", ".venv", "node_modules", HOME)
Claims = Mapping[str, Sequence[Hashes]]
"""Paths that a command takes over, each with the contents that it may drop without a rescue."""


@frozen
class OwnershipRecords:
    """The records that say who wrote a path, apart from the marked blocks."""

    state: State
    stored: StoredLock
    tracked: Collection[str]
    claimed: Claims


class Ownership:
    """Knows which paths we generated, and which versions of them, from the lock, the state and the marked blocks."""

    def __init__(self, workspace: Workspace, records: OwnershipRecords, target_folders: Iterable[str]) -> None:
        self._workspace = workspace
        self._real = cache(partial(real, workspace.root))
        self._state = records.state
        self._stored = records.stored
        self._tracked = {step for path in records.tracked for step in lineage(path)}
        self._claimed = records.claimed
        self._committed = set(self._committed_paths())
        remembered = {path for path in self._state.written if self._could_be_output(path)}
        former = {parent(path) for path in remembered | self._committed if not is_within(path, HOME)}
        self.folders = {*target_folders, *former} - {"."}
        """The target folders of now and before."""
        self._marked = set(self._marked_paths())
        self.paths = {*remembered, *self._marked, *self._claimed, *self._in_package(), *self._in_plugins()}
        """Every path that may be ours."""

    def owns(self, path: str, found: Hashes, *, wanted: bool) -> bool:
        """Return True if we may replace or remove what is `found` at a path. `wanted` is whether output goes there."""
        if is_within_any(path, (PACKAGE, PLUGINS)) or path in self._claimed:
            return True
        if path in self._committed:
            return wanted or path in self.paths
        if path not in self.paths:
            # A copy that `add` took over may be tracked, and a clone then has no record of it but the lock's hashes.
            return wanted and bool(self._locked_versions(path)) and not self.is_edited(path, found, Hashes())
        if path in self._tracked:
            # A checkout may have put someone's own skill where we once wrote.
            return not self.is_edited(path, found, Hashes())
        if wanted or path in self._marked:
            return True
        folder = folder_holding(path)
        return SKILL_FILE in found or bool(folder.suffix or folder.part)

    def edit_origin(self, path: str, key: Key) -> EditOrigin | None:
        """Return what the copy of a component at `path` was before anyone edited it.

        Git keeps committed copies in step with the lock, so the lock answers for those, and the state for the rest.
        """
        state = self._state
        written = self._written(path)
        if path in self._committed:
            locked = self.locked_origin(key)
            if locked and locked.commit:
                return self._as_held(locked, path, key)
        elif written and str(key) in state.commits:
            return EditOrigin(state.commits[str(key)], _by_own_names(written, key), state.patches.get(str(key), ""))
        return state.rescued.get(path)

    def _as_held(self, locked: EditOrigin, path: str, key: Key) -> EditOrigin:
        """Give a locked skill the main file that the folder at `path` got, which may be in one client's words."""
        folder = folder_holding(path)
        if folder.suffix or folder.part:
            return locked
        files = folder.files(self._stored.lock.components[key], folder.scope_of(path))
        return locked._replace(files=files.hashes())

    def locked_origin(self, key: Key) -> EditOrigin | None:
        """Return the version of a component that the lock records. A local skill has no commit."""
        component = self._stored.lock.components.get(key)
        if component is None:
            return None
        patch = self._state.patches.get(str(key), "")
        return EditOrigin(component.inputs.commit or "", own_files(component.files).hashes(), patch)

    def is_committed(self, path: str) -> bool:
        return path in self._committed

    def shipped(self, path: str) -> set[str]:
        """Return the names of the files that any known version of the output has at a path."""
        return {name for version in self._versions(path) for name in version}

    def rules(self, path: str) -> Sequence[str]:
        """Return the rules for runtime data that held when the path was last written."""
        return self._state.runtime.get(self._written_as(path), ())

    def _versions(self, path: str) -> list[Hashes]:
        versions = [*self._claimed.get(path, ()), *self._locked_versions(path)]
        written = self._written(path)
        return [*versions, written] if written else versions

    def _written(self, path: str) -> Hashes | None:
        return self._state.written.get(self._written_as(path))

    def _written_as(self, path: str) -> str:
        """Return where output was written before someone moved a folder above it."""
        if path in self._state.written or is_within(path, HOME):
            return path
        tail = path.split("/")[-2:]
        return next((old for old in self._vanished if old.split("/")[-2:] == tail), path)

    @cached_property
    def _vanished(self) -> list[str]:
        root = self._workspace.root
        return [path for path in self._state.written if not os.path.lexists(root / parent(path))]

    def is_edited(self, path: str, found: Hashes, wanted: Hashes) -> bool:
        """Return True if what is `found` at a path is not made of versions that we wrote, or are about to write.

        Each file is judged by itself, as a checkout leaves a mixture of two versions where it writes over ignored
        files.
        """
        if path == LAUNCH:
            is_edited = is_launch_folder_edited(found)
            if is_edited is not None or path in self._committed or not self._written(path):
                return bool(is_edited)
        versions = self._versions(path)
        if wanted:
            versions.append(wanted)
        if not self._workspace.has_modes:
            found = found.without_modes()
            versions = [version.without_modes() for version in versions]
        in_every_version = set.intersection(*map(set, versions)) if versions else set()
        if in_every_version - found.keys():
            return True
        for name, file_hash in found.items():
            known = [version[name] for version in versions if name in version]
            is_new_litter = not known and is_litter(name)
            if file_hash not in known and not is_new_litter:
                return True
        return False

    def _committed_paths(self) -> Iterator[str]:
        for path in filter(is_safe, self._stored.lock.targets):
            folder = self._real(parent(path))
            if folder and is_safe(folder):
                yield f"{folder}/{basename(path)}"

    def _marked_paths(self) -> Iterator[str]:
        """Yield the paths that the marked blocks list and that another record confirms.

        Someone may have typed a name into a block, so a line counts by itself only if the state is lost.
        """
        for path in filter(self._could_be_output, self._listed_in_blocks()):
            if self._state.is_lost or self._written(path) or self._locked_versions(path):
                yield path

    def _listed_in_blocks(self) -> Iterator[str]:
        for folder in self.folders:
            for file in (blocks.IGNORE, blocks.ATTRIBUTES):
                for name in blocks.listed(self._workspace.read(f"{folder}/{file}")):
                    yield f"{folder}/{name}"

    def _could_be_output(self, path: str) -> bool:
        if is_within(path, HOME) or not names.is_valid(folder_holding(path).name_in(path)):
            return False
        return self._real(parent(path)) == parent(path)

    def _in_package(self) -> Iterator[str]:
        for name in CONTAINERS:
            self._workspace.watch(f"{PACKAGE}/{name}")
        for name in self._workspace.children(PACKAGE):
            path = f"{PACKAGE}/{name}"
            where = self._workspace.root / path
            if name in CONTAINERS and where.is_dir() and not is_link(where):
                yield from (f"{path}/{child}" for child in self._workspace.children(path))
            else:
                yield path

    def _locked_versions(self, path: str) -> list[Hashes]:
        """Return what the lock, or either side of its merge conflict, says that a path may hold."""
        if parent(path) == PLUGINS:
            return [version for lock in self._stored.sides for version in locked_plugin_files(lock, basename(path))]
        if is_within(path, PACKAGE) and all(parent(path) != folder.path for folder in PACKAGE_FOLDERS.values()):
            inner = path.removeprefix(f"{PACKAGE}/")
            return [version for lock in self._stored.sides for version in locked_versions(lock, inner)]
        folder = folder_holding(path)
        components = self._locked_by_name.get(folder.name_in(path), ())
        # The line that stands in for a rule names its scope, which may have been moved since.
        scopes = {scope for lock in self._stored.sides for scope in lock.scopes} if folder.stand_in else {"."}
        trees = [folder.files(component, scope) for component in components for scope in scopes]
        if not folder.suffix and not folder.part:
            # A link can make the folders of two clients one, so any reader's text may be here.
            for component in components:
                own = own_files(component.files)
                trees += [Tree(own | {component.kind.main_file: text}) for text in other_texts(component.files)]
        return [tree.hashes() for tree in trees if tree]

    @cached_property
    def _locked_by_name(self) -> Mapping[str, list[Component]]:
        by_name = defaultdict(list)
        for lock in self._stored.sides:
            for component in lock.components.values():
                by_name[component.name].append(component)
        return by_name

    def _in_plugins(self) -> Iterator[str]:
        for name in self._workspace.children(PLUGINS):
            if name not in (blocks.IGNORE, blocks.ATTRIBUTES):
                yield f"{PLUGINS}/{name}"


def _by_own_names(written: Hashes, key: Key) -> Hashes:
    """Key the hashes of a copy by the component's own paths. A copy that is one file is the main file."""
    return Hashes({path or key.kind.main_file: found for path, found in written.items()})


def moved_folders(root: Path, written: Collection[str], targets: Collection[str]) -> Iterator[str]:
    """Yield the folders to which a target's folder may have moved.

    The project is searched only if a folder that was written to is gone.
    """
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
