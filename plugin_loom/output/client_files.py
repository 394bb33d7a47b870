"""The steps that bring our entries in the clients' config files in line."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from posixpath import basename

from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, expecting, failure
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.paths import ends_with, is_safe, is_within_any, join, lineage, parent, real, without_tail
from plugin_loom.base.schema import dump_json
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import conflict_sides, encode_like, has_conflict, text_of
from plugin_loom.base.trees import MIB, File, Hashes, Tree
from plugin_loom.clients.delivery import DesiredFile
from plugin_loom.clients.entries import INHERITED, USER_HOME, ClientEntry, mentions_launcher, scope_or_user
from plugin_loom.clients.known import client_file_at, files_of_other_profiles, known_clients
from plugin_loom.output import blocks
from plugin_loom.output.client_file_edit import ClientFileEdit
from plugin_loom.output.client_file_links import LinkedFiles
from plugin_loom.output.client_file_text import ClientFileText
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.entry_ownership import EntryOwnership, EntryRecords
from plugin_loom.output.file_steps import RescuePaths, block_step, file_step
from plugin_loom.output.ownership import OwnershipRecords
from plugin_loom.output.state import OriginalLayout
from plugin_loom.output.step import EntryChange, Step
from plugin_loom.output.text_blocks import without_blocks
from plugin_loom.project.locate import path_in_repository
from plugin_loom.project.workspace import Workspace

_MAX_PRIVATE = 250 * MIB
"""A client's own state grows with its history, far beyond any config."""


class ClientFilePlanner:
    """Plans the edits to every client config file that has, or is to have, entries of ours."""

    def __init__(
        self, workspace: Workspace, records: OwnershipRecords, desired: DesiredOutput, rescues: RescuePaths
    ) -> None:
        self._workspace = workspace
        self._records = records
        self._desired = desired
        self._rescues = rescues
        self._entry_records = EntryRecords(workspace, records, in_git=desired.project.files.in_git)
        self._links = LinkedFiles(workspace.root, desired)
        self.problems: list[Problem] = []
        self.rewritten: set[str] = set()
        """The real paths of the files whose text changes. Their steps include what the command edited in them."""
        self.layouts = dict(records.state.found)
        """How each file was laid out before our first entry. The state keeps this."""

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        for paths in self._by_real_path():
            with collecting(self.problems):
                steps += self._file_steps(paths)
        self.layouts = {path: layout for path, layout in self.layouts.items() if path in self._desired.delivery.files}
        if self._is_below_git_root():
            self.problems += self._desired.delivery.limits_below_git_root()
        return steps

    def _is_below_git_root(self) -> bool:
        return self._desired.project.files.in_git and path_in_repository(self._workspace.root) != "."

    def _by_real_path(self) -> list[list[str]]:
        """Group the paths of the client files by the real file that they lead to, so that each file is edited once."""
        paths = {*self._desired.delivery.files, *self._entry_records.paths, *self._unrecorded_paths()}
        groups = defaultdict(list)
        for path in sorted(paths - files_of_other_profiles()):
            # A lock that comes with a clone must not have any other file edited.
            if is_safe(path) and client_file_at(path):
                groups[real(self._workspace.root, path) or path].append(path)
        return list(groups.values())

    def _unrecorded_paths(self) -> Iterator[str]:
        """Yield the files that may hold entries of ours although no record names them."""
        project = self._desired.project
        names = {file.path for client in known_clients().values() for file in client.files}
        moved = {name for name in names if any(ends_with(path, name) for path in self._entry_records.vanished)}
        sought = names if self._records.state.is_lost else moved
        nested = project.files.subfolders_with(CONFIG)
        paths = {join(folder, name) for folder in (*project.agent_folders, *project.scopes) for name in sought}
        paths.update(path for path in project.files.present if any(ends_with(path, name) for name in moved))
        for path in paths:
            if os.path.isfile(self._workspace.root / path) and not is_within_any(path, nested):
                yield path
        for name in names - paths:
            if os.path.isfile(self._workspace.root / name):
                with expecting("limit"):
                    if mentions_launcher(text_of(self._workspace.read(name) or b"")):
                        yield name

    def _file_steps(self, paths: list[str]) -> list[Step]:
        wanted = [self._desired.delivery.files[path] for path in paths if path in self._desired.delivery.files]
        ownership = EntryOwnership(self._entry_records, paths, {entry for file in wanted for entry in file.entries})
        if wanted or ownership.has_records:
            self._links.check(paths)
            return list(self._edit_steps(paths, wanted, ownership))
        # No record says that this file is any business of ours, so a fault in it does not stop the command.
        with expecting("client-file-invalid", "not-utf8", "limit", "unsafe-path"):
            steps = list(self._edit_steps(paths, wanted, ownership))
            return steps if any(step.role == "shared" for step in steps) else []
        return []

    def _edit_steps(self, paths: list[str], wanted: list[DesiredFile], ownership: EntryOwnership) -> Iterator[Step]:
        path = paths[0]
        if self._is_not_checked_out(path, wanted):
            return
        client_file = client_file_at(path)
        is_private = client_file is not None and client_file.is_private
        old = self._workspace.text(path, _MAX_PRIVATE) if is_private else self._workspace.text(path)
        if old is None and not wanted:
            yield from self._ignore_block(path, exists=False)
            return
        entries = {name: entry for file in wanted for name, entry in file.entries.items()}
        keys = {name: key for file in wanted for name, key in file.keys.items()}
        inherited = self._inherited(path, entries.values())
        if inherited:
            keys[inherited.id] = next(iter(keys.values()))
            entries = {inherited.id: inherited, **entries}
        is_linked = any(real(self._workspace.root, other) != other for other in paths)
        edit = ClientFileEdit(path, ownership, self.layouts.get(path, OriginalLayout()), is_linked=is_linked)
        try:
            new = edit.apply(old, entries, keys)
        except BadSyntax as bad:
            raise _unreadable(path, bad) from None
        self.layouts[path] = edit.layout
        yield from self._ignore_block(path, exists=new is not None)
        if new != old:
            self.rewritten.add(real(self._workspace.root, path) or path)
            rescue = self._rescues.take(path) if edit.loses_something else None
            file = None if new is None else File.of(encode_like(self._workspace.read(path, _MAX_PRIVATE), new))
            change = EntryChange(path, tuple(edit.before), tuple(entries.values()))
            if rescue and is_private:
                yield Step(rescue, Hashes(), Tree.single(dump_json(edit.edited)), "local", is_private=True)
            for step in file_step(self._workspace, path, file, "shared"):
                yield replace(step, key=edit.edited_key, rescue=rescue, entries=change, is_private=is_private)

    def _inherited(self, path: str, entries: Iterable[ClientEntry]) -> ClientEntry | None:
        """Repeat what people wrote under the same key in a file above, as Codex reads only the nearest."""
        container = next((entry.container for entry in entries if entry.in_text and entry.container), None)
        file = client_file_at(path)
        if container is None or file is None or scope_or_user(path, ".") == USER_HOME:
            return None
        for folder in reversed(lineage(without_tail(path, file.path))):
            other = join(folder, file.path)
            written = self._written_by_people(other, container)
            if written:
                body = File.of(written.strip("\n").encode() + b"\n")
                return None if other == path else ClientEntry(container, INHERITED, body, in_text=True)
        return None

    def _written_by_people(self, path: str, container: tuple[str, ...]) -> str:
        text = self._workspace.text(path) or ""
        if container[0] not in text:
            return ""
        try:
            held = ClientFileText(path, conflict_sides(text)[0] if has_conflict(text) else text).at(container)
        except BadSyntax as bad:
            raise _unreadable(path, bad) from None
        return without_blocks(held).strip() if isinstance(held, str) else ""

    def _is_not_checked_out(self, path: str, wanted: list[DesiredFile]) -> bool:
        """Return True if a sparse checkout leaves the file out.

        That is fine for as long as nothing has to change in it.
        """
        scopes = self._desired.resolution.scopes
        is_tracked = path in self._desired.project.files.not_checked_out
        if is_tracked and self._records.stored.lock.entries.get(path) != self._desired.lock.entries.get(path):
            hint = f"run `git sparse-checkout add {parent(path)}`"
            raise failure("sparse-checkout", f"`{path}` must be edited, but is not checked out", Place(path), hint)
        return is_tracked or any(not scopes[file.scope].checked_out for file in wanted)

    def _ignore_block(self, path: str, *, exists: bool) -> Iterator[Step]:
        file = client_file_at(path)
        if file and file.is_local:
            name = basename(path)
            listed = [name] if exists else []
            yield from block_step(self._workspace, join(parent(path), blocks.IGNORE), listed, [name])


def _unreadable(path: str, bad: BadSyntax) -> PluginLoomError:
    message = f"`{path}` does not parse, so it is left alone: {bad.reason}"
    return failure("client-file-invalid", message, Place(path, bad.line), "mend it, then sync")
