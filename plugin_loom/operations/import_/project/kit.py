"""Putting moved components into the folder source and the config, and taking their originals away, all in memory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from plugin_loom.base.disk import is_link, scan
from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.paths import is_litter, join, lineage, numbered, parent, real
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import WHOLE, Hashes
from plugin_loom.components.component import Key
from plugin_loom.content import names
from plugin_loom.editing.activation import ANY_WORK, activate
from plugin_loom.editing.own_servers import declare_own_server
from plugin_loom.editing.proposal import Addition
from plugin_loom.editing.selecting import select, selected_component
from plugin_loom.editing.sources import SourceRequest, ensure_folder
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.import_.project.entries import take_entries_out
from plugin_loom.operations.import_.project.moving import Moving, cannot_move
from plugin_loom.pipeline.resolving import read_project
from plugin_loom.pipeline.session import Session
from plugin_loom.project.repository import working_files


@dataclass
class Staged:
    keys: dict[Moving, Key] = field(default_factory=dict)
    additions: list[Addition] = field(default_factory=list)
    faults: dict[Moving, Problem] = field(default_factory=dict)
    """Why each of these has to stay. With any fault, the session's edits are not whole and must be undone."""


class Kit:
    def __init__(self, session: Session, folder: str) -> None:
        self._session = session
        self._workspace = session.workspace
        self._folder = folder
        self._staged = Staged()

    def stage(self, movers: Sequence[Moving]) -> Staged:
        for (source, scope), members in self._by_source(movers).items():
            try:
                self._select(source, scope, members)
            except PluginLoomError as failed:
                self._staged.faults |= dict.fromkeys(members, failed.problems[0])
        for mover in movers:
            self._claim(mover)
        self._staged.faults |= take_entries_out(self._workspace, movers)
        return self._staged

    def _by_source(self, movers: Sequence[Moving]) -> dict[tuple[str, str], list[Moving]]:
        """Put each component into its source, and group them by the source's id and their scope."""
        grouped = defaultdict(list)
        folders = {}
        for mover in sorted(movers, key=lambda mover: lineage(mover.scope)):
            try:
                if mover.kind is SERVER:
                    source = declare_own_server(self._session, mover.name, dict(mover.entry)).source
                    grouped[source.id, mover.scope].append(mover)
                else:
                    folders[mover] = self._write(mover)
            except PluginLoomError as failed:
                self._staged.faults[mover] = failed.problems[0]
        self._refuse_ignored(folders)
        requests = {folder: SourceRequest(folder, may_number_id=True) for folder in folders.values()}
        ids = {folder: ensure_folder(self._session, request).source.id for folder, request in requests.items()}
        for mover, folder in folders.items():
            grouped[ids[folder], mover.scope].append(mover)
        return grouped

    def _write(self, mover: Moving) -> str:
        """Write a component's files, and return their source's folder.

        A source has each name once, so a subfolder's component whose name is taken goes into a source for that scope.
        """
        folders = [self._folder]
        if mover.scope != ".":
            folders.append(join(self._folder, "scopes", mover.scope))
        for folder in folders:
            if self._has_the_same(folder, mover):
                return folder
            if not self.is_taken(mover.location if mover.kind.is_document else f"hooks/{mover.name}", folder):
                for path, file in mover.files.items():
                    self._workspace.write(join(folder, path), file.read(), executable=file.executable)
                return folder
        place = join(self._folder, mover.location)
        raise cannot_move(f"`{place}` is there already, and differs", "make them equal, or rename one")

    def is_taken(self, inner: str, folder: str | None = None) -> bool:
        path = join(folder or self._folder, inner)
        return self._workspace.watch(path) or any(path in lineage(edit) for edit in self._workspace.edits)

    def _has_the_same(self, folder: str, mover: Moving) -> bool:
        for path, file in mover.files.items():
            where = join(folder, path)
            if not self.is_taken(path, folder) or to_lf(self._read(where)) != to_lf(file.read()):
                return False
        place = join(folder, mover.location)
        staged = [edit for edit in self._workspace.edits if place in lineage(edit)]
        return len(staged) + len(scan(self._session.root / place).without_litter()) <= len(mover.files)

    def _read(self, path: str) -> bytes:
        edit = self._workspace.edits.get(path)
        where = self._session.root / path
        if edit is None and not where.is_file():
            return b""
        return edit.read() if edit else where.read_bytes()

    def _refuse_ignored(self, folders: dict[Moving, str]) -> None:
        paths = {join(folder, path): mover for mover, folder in folders.items() for path in mover.files}
        if paths and read_project(self._session).files.in_git:
            for path in self._workspace.ignored(list(paths)):
                hint = f"`git check-ignore -v {path}` names the rule"
                self._staged.faults[paths[path]] = cannot_move(f"git would ignore `{path}`", hint).problems[0]

    def _select(self, source: str, scope: str, members: Sequence[Moving]) -> None:
        session = self._session
        pinned = session.pins.of(session.config_file.load().sources[source])
        choices = []
        for mover in members:
            choices.append(selected_component(pinned, mover.kind.describe(pinned.snapshot, mover.location), mover.name))
            self._staged.keys[mover] = choices[-1].key
        catalog = None if scope == "." else self._catalog_for(source, scope)
        select(session, pinned, choices, catalog)
        if catalog:
            activate(session, f"{source}/{catalog}", ANY_WORK, str(session.root / scope))
        self._staged.additions.append(Addition(source, pinned.pin, tuple(choices)))

    def _catalog_for(self, source: str, scope: str) -> str:
        """Return a catalog that is new, or that only this scope enables."""
        project = read_project(self._session)

        def is_free(name: str) -> bool:
            catalog = f"{source}/{name}"
            enabling = [path for path, other in project.scopes.items() if catalog in other.catalogs]
            return catalog not in project.config.catalogs or enabling == [scope]

        return next(filter(is_free, numbered(names.slug(scope) or "folder")))

    def _claim(self, mover: Moving) -> None:
        """Let the plan replace or remove the originals. A skill's files that git ignores stay in its folder."""
        root = self._session.root
        for copy in (copy for copy in mover.copies if not copy.entry):
            found = scan(root / copy.path)
            shared = working_files(root / copy.path) if mover.kind is SKILL else [WHOLE]
            self._session.claimed[copy.path] = [Hashes({path: found[path] for path in shared if path in found})]
            folders = {step for path in shared for step in lineage(path)}
            personal = [path for path in found if path not in shared and not is_litter(path)]
            tops = {next(step for step in lineage(path) if step not in folders) for path in personal}
            if tops:
                self._session.left_in_place[copy.path] = sorted(tops)
        for link in mover.links:
            if is_link(root / link.path) and real(root, parent(link.path)) == parent(link.path):
                self._session.claimed[link.path] = [scan(root / link.path)]
