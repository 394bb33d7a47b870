"""Telling what we generated from what a person wrote or edited."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from plugin_loom.base.paths import basename, is_litter, is_safe, is_within, parent, real
from plugin_loom.base.trees import Hashes, hashes
from plugin_loom.clients.package import CONTAINERS
from plugin_loom.clients.targets import FLAT_FILES, FLAT_SKILLS, other_files
from plugin_loom.components import names
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output import blocks
from plugin_loom.output.state import Base, State
from plugin_loom.project.layout import HOME, PACKAGE
from plugin_loom.project.workspace import Workspace


class Ownership:
    """`claimed` are paths that the command takes over, each with the contents that it may drop without a rescue."""

    def __init__(
        self,
        workspace: Workspace,
        tracked: Collection[str],
        state: State,
        stored: StoredLock,
        target_folders: Iterable[str],
        claimed: Mapping[str, Sequence[Hashes]],
    ) -> None:
        self._workspace, self._tracked, self._state, self._claimed = workspace, tracked, state, claimed
        self._stored, self._locked = stored, _locked_contents(stored)
        self._committed = {
            f"{folder}/{basename(path)}"
            for path in stored.lock.targets
            if is_safe(path) and (folder := real(workspace.root, parent(path))) and is_safe(folder)
        }
        remembered = {path for path in state.written if self._could_be_output(path)}
        former = {parent(path) for path in remembered | self._committed if not is_within(path, HOME)}
        self.folders = {*target_folders, *former} - {"."}
        """The target folders of now and before."""
        listed = {
            f"{folder}/{name}"
            for folder in self.folders
            for file in (blocks.IGNORE, blocks.ATTRIBUTES)
            for name in blocks.listed(workspace.read(f"{folder}/{file}"))
        }
        # Someone may have typed a name into a block. Only if the state is lost is every line there taken for ours.
        self._marked = {
            path
            for path in filter(self._could_be_output, listed)
            if state.package is None or path in state.written or self._locked[_locked_name(path)]
        }
        self.paths = remembered | self._marked | {*claimed, *self._in_package()}
        """All that may be ours."""

    def owns(self, path: str, found: Hashes, wanted: bool) -> bool:
        if is_within(path, PACKAGE) or path in self._claimed:
            return True
        if path in self._committed:
            return wanted or path in self.paths
        if path in self._tracked or f"{path}/{SKILL_FILE}" in self._tracked:
            # A checkout may have put someone's own skill where we once wrote.
            return path in self.paths and (wanted or not self.is_edited(path, found, None))
        return path in self._marked or (path in self.paths and (wanted or SKILL_FILE in found or is_flat(path)))

    def base(self, path: str, key: str) -> Base | None:
        """What the copy of a skill at `path` was before anyone edited it. Git keeps committed copies with the lock."""
        if path not in self._committed and path in self._state.written and key in self._state.commits:
            return Base(self._state.commits[key], self._state.written[path], self._state.patches.get(key, ""))
        if path in self._committed and (base := self.locked_base(key)) and base.commit:
            return base
        return self._state.rescued.get(path)

    def locked_base(self, key: str) -> Base | None:
        """The version of a skill that the lock records. A local skill has no commit."""
        if not (skill := self._stored.lock.skills.get(key)):
            return None
        return Base(skill.recipe.commit or "", hashes(skill.files), self._state.patches.get(key, ""))

    def is_edited(self, path: str, found: Hashes, wanted: Hashes | None) -> bool:
        """Judged file by file: a checkout leaves a mixture of two versions where it writes over ignored files."""
        width = None if self._workspace.has_modes else 64
        versions = [*self._claimed.get(path, ()), *self._locked[_locked_name(path)]]
        versions += [version for version in (self._state.written.get(path), wanted) if version]
        if any(name not in found and all(name in other for other in versions) for name in next(iter(versions), ())):
            return True
        return not all(
            any(version.get(name, "")[:width] == value[:width] for version in versions)
            or (is_litter(name) and not any(name in version for version in versions))
            for name, value in found.items()
        )

    def _could_be_output(self, path: str) -> bool:
        name = basename(path).removesuffix(".md") if is_flat(path) else basename(path)
        folder = parent(path)
        return names.is_valid(name) and not is_within(path, HOME) and real(self._workspace.root, folder) == folder

    def _in_package(self) -> Iterable[str]:
        for name in CONTAINERS:
            self._workspace.watch(f"{PACKAGE}/{name}")
        for name in self._workspace.children(PACKAGE):
            path = f"{PACKAGE}/{name}"
            if name in CONTAINERS and not (where := self._workspace.root / path).is_symlink() and where.is_dir():
                yield from (f"{path}/{child}" for child in self._workspace.children(path))
            else:
                yield path


def is_flat(path: str) -> bool:
    return f"/{parent(path)}".endswith((f"/{FLAT_SKILLS}", f"/{FLAT_FILES}"))


def _locked_name(path: str) -> str:
    if is_within(path, PACKAGE) and parent(path) != f"{PACKAGE}/skills":
        return path.removeprefix(PACKAGE) if parent(path) == f"{PACKAGE}/servers" else "/manifest"
    return f"/files/{basename(path)}" if f"/{parent(path)}".endswith(f"/{FLAT_FILES}") else basename(path)


def _locked_contents(stored: StoredLock) -> Mapping[str, list[Hashes]]:
    contents: dict[str, list[Hashes]] = defaultdict(list)
    for lock in stored.sides:
        for skill in lock.skills.values():
            contents[skill.name].append(hashes(skill.files))
            if skill.flat:
                contents[f"{skill.name}.md"].append({"": skill.flat.digest})
                contents[f"/files/{skill.name}"].append(hashes(other_files(skill)))
        for server in lock.servers.values():
            contents[f"/servers/{server.source}"] += [hashes(server.files)] * bool(server.files)
        contents["/manifest"] += [{"": digest} for digest in lock.manifests.values()]
    return contents
