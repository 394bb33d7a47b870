"""The steps that bring our entries in the clients' config files in line."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, error, failure
from plugin_loom.base.paths import is_safe, join, parent, real
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import encode_like, has_conflict
from plugin_loom.base.trees import File
from plugin_loom.clients.delivery import DesiredFile
from plugin_loom.clients.entries import ClientEntry, value_digest
from plugin_loom.clients.known import client_file_at
from plugin_loom.components.component import Key
from plugin_loom.output import blocks
from plugin_loom.output.client_file_text import ClientFileText, OurEntries, without_conflict
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.file_steps import RescuePaths, block_step, file_step
from plugin_loom.output.ownership import OwnershipRecords
from plugin_loom.output.state import OriginalLayout
from plugin_loom.output.step import Step
from plugin_loom.project.locate import path_in_repository
from plugin_loom.project.workspace import Workspace


class ClientFilePlanner:
    def __init__(
        self, workspace: Workspace, records: OwnershipRecords, desired: DesiredOutput, rescues: RescuePaths
    ) -> None:
        self._workspace = workspace
        self._records = records
        self._desired = desired
        self._rescues = rescues
        self.problems: list[Problem] = []
        self.found = dict(records.state.found)
        """How each file was laid out before our first entry. The state keeps this."""

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        for paths in self._by_real_path():
            with collecting(self.problems):
                steps += self._file_steps(paths)
        self.found = {path: found for path, found in self.found.items() if path in self._desired.delivery.files}
        if self._is_below_git_root():
            self.problems += self._desired.delivery.limits_below_git_root()
        return steps

    def _is_below_git_root(self) -> bool:
        return self._desired.project.files.in_git and path_in_repository(self._workspace.root) != "."

    def _by_real_path(self) -> list[list[str]]:
        """A file that links to another is edited once."""
        paths = {*self._desired.delivery.files, *self._records.state.entries}
        paths.update(path for lock in self._records.stored.sides for path in lock.entries)
        groups = defaultdict(list)
        for path in sorted(paths):
            # A lock that comes with a clone must not have any other file edited.
            if is_safe(path) and client_file_at(path):
                groups[real(self._workspace.root, path) or path].append(path)
        return list(groups.values())

    def _file_steps(self, paths: list[str]) -> Iterator[Step]:
        path = paths[0]
        wanted = [self._desired.delivery.files[path] for path in paths if path in self._desired.delivery.files]
        if self._is_not_checked_out(path, wanted):
            return
        old = self._workspace.text(path)
        if old is None and not wanted:
            yield from self._ignore_block(path, exists=False)
            return
        edit = _Edit(path, self._ours(paths), self.found.get(path, OriginalLayout()))
        try:
            new = edit.apply(old, wanted)
        except BadSyntax as bad:
            message = f"`{path}` does not parse, so it is left alone: {bad.reason}"
            raise failure("client-file-invalid", message, Place(path, bad.line), "mend it, then sync") from None
        self.found[path] = edit.found
        yield from self._ignore_block(path, exists=new is not None)
        if new != old:
            rescue = self._rescues.take(path) if edit.edited else None
            file = None if new is None else File.of(encode_like(self._workspace.read(path), new))
            for step in file_step(self._workspace, path, file, "shared"):
                yield replace(step, key=edit.edited_key, rescue=rescue)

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

    def _ours(self, paths: list[str]) -> OurEntries:
        """What we wrote in the same client's file of another scope counts too, as a folder may have been moved."""
        locks = [lock.entries for lock in self._records.stored.sides]
        locked = {entry for entries in locks for path in paths for entry in entries.get(path, ())}
        remembered = {entry for path in paths for entry in self._records.state.entries.get(path, ())}
        wanted = {entry for path in paths for entry in self._desired.lock.entries.get(path, ())}
        digests: dict[str, set[str]] = {entry: set() for entry in locked | remembered | wanted}
        for entries in (*locks, self._records.state.entries):
            for path, found in entries.items():
                if basename(path) == basename(paths[0]):
                    for entry in found.keys() & digests.keys():
                        digests[entry].add(found[entry])
        return OurEntries(locked, digests)

    def _ignore_block(self, path: str, *, exists: bool) -> Iterator[Step]:
        file = client_file_at(path)
        if file and file.is_local:
            name = basename(path)
            listed = [name] if exists else []
            yield from block_step(self._workspace, join(parent(path), blocks.IGNORE), listed, [name])


class _Edit:
    """Plans the changes to our entries in one client config file."""

    def __init__(self, path: str, ours: OurEntries, found: OriginalLayout) -> None:
        self._path = path
        self._ours = ours
        self.found = found
        self.edited = False
        """Whether a hand edit to one of our entries is overwritten."""
        self.edited_key: Key | None = None

    def apply(self, old: str | None, wanted: list[DesiredFile]) -> str | None:
        """Return the new text, or None for no file."""
        file = client_file_at(self._path)
        new_text = file.new_text if file else ""
        shared = ClientFileText(self._path, new_text if old is None else self._without_conflict(old))
        if old is not None and shared.is_only(new_text):
            self.found = OriginalLayout(("",), old if not old.strip() else None)
        for wanted_file in wanted:
            for entry, setting in wanted_file.settings.items():
                self._write(shared, setting, wanted_file.keys[entry])
        staying = {entry for wanted_file in wanted for entry in wanted_file.settings}
        going = [entry for entry in self._ours.digests if entry not in staying and self._take(shared, entry)]
        for entry in going:
            shared.remove(entry)
        for entry in going:
            shared.prune(entry, self.found.empty)
        if not going or not shared.is_only(new_text):
            return shared.text
        if "" not in self.found.empty:
            return None
        return shared.text if self.found.blank is None else self.found.blank

    def _write(self, shared: ClientFileText, setting: ClientEntry, key: Key) -> None:
        values = shared.values(setting.id)
        if values == [setting.value]:
            return
        if values and not self._take(shared, setting.id):
            message = (
                f"`{self._path}` has an entry `{setting.name}` that plugin-loom did not write, and `{key}` needs it"
            )
            hint = "rename or remove that entry, or select the other under an alias"
            raise PluginLoomError(error("name-clash", message, Place(self._path), hint).about(key))
        if self.edited:
            self.edited_key = self.edited_key or key
        empty = shared.empty_on_the_way_to(setting.container)
        self.found = self.found._replace(empty=tuple(sorted({*self.found.empty, *empty})))
        shared.put(setting)

    def _take(self, shared: ClientFileText, entry: str) -> bool:
        """Return whether an entry is there and is ours to replace."""
        values = shared.values(entry)
        if all(value_digest(value) in self._ours.digests.get(entry, ()) for value in values):
            return bool(values)
        self.edited |= entry in self._ours.locked
        return entry in self._ours.locked

    def _without_conflict(self, text: str) -> str:
        if not has_conflict(text):
            return text
        ours = [entry for entry, digests in self._ours.digests.items() if digests]
        repaired = without_conflict(self._path, text, ours)
        if repaired is None:
            message = f"`{self._path}` has a merge conflict that is not only in the entries of plugin-loom"
            hint = "resolve it, taking either side for those entries, then run `plugin-loom sync`"
            line = text.count("\n", 0, text.index("<<<<<<<")) + 1
            raise failure("client-file-invalid", message, Place(self._path, line), hint)
        return repaired
