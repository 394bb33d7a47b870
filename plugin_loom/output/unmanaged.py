"""Finding the components in clients' files that do not come from the lock. A file that git ignores is personal."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from posixpath import basename
from typing import Any

from plugin_loom.base.errors import Place, failure
from plugin_loom.base.filenames import CONFIG, EXPORT_RECORD, HOME
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import ends_with, is_within_any, join, lineage, parent
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import conflict_sides, decode, has_conflict
from plugin_loom.base.values import frozen
from plugin_loom.clients import hand_written
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.clients.hand_written import with_hand_written
from plugin_loom.components.component import Kind
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output.client_file_text import ClientFileText
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.project.workspace import Workspace

_ENDINGS = (".agent.md", ".prompt.md", ".instructions.md", ".md", ".mdc", ".toml", ".js", ".ts", ".mjs")


@frozen
class Unmanaged:
    kind: Kind | None
    """None stands for a whole plugin that a client's settings switch on."""
    name: str
    path: str
    """The file that holds it, or a skill's folder."""
    scope: str
    """The folder in which a client finds it."""
    place: str
    """The client's folder or file, within that folder."""
    line: int = 1
    entry: ClientEntry | None = field(default=None, compare=False)
    """Its entry, if it is one among others in its file."""

    @property
    def word(self) -> str:
        return self.kind.word if self.kind else "plugin"

    @property
    def at(self) -> Place:
        return Place(join(self.path, SKILL_FILE) if self.kind is SKILL else self.path, self.line)


class UnmanagedFinder:
    def __init__(self, workspace: Workspace, desired: DesiredOutput, stored: StoredLock) -> None:
        self._workspace = workspace
        self._desired = desired
        self._locks = (desired.lock, *stored.sides)
        query = desired.project.files.query
        self._files = workspace.list_files(query._replace(generated=with_hand_written(query.generated)))

    def all(self) -> list[Unmanaged]:
        found = [*self._in_folders(), *self._servers(), *self._hooks(), *self._plugins()]
        return sorted(found, key=lambda one: (one.scope, one.word, one.name))

    def switching_hooks_off(self) -> Iterator[Place]:
        """Yield each line of a client's settings that keeps hooks from running."""
        for place in hand_written.HOOK_FILES:
            for path, _ in self._files_at(place):
                file = self._read(path)
                for keys, off in hand_written.SWITCHES_FOR_HOOKS.items():
                    if file.at(keys) if off is None else file.at(keys) is off:
                        yield Place(path, _line_of(keys[-1], file.text))

    @cached_property
    def _paths(self) -> list[str]:
        """The files of this project. A nested project and an export have their own."""
        files = self._files
        others = {parent(path) for name in (CONFIG, EXPORT_RECORD) for path in files.named(name)} - {"."}
        paths = (path for path in files.present | files.not_checked_out if f"/{HOME}/" not in f"/{path}")
        return sorted(path for path in paths if not is_within_any(path, others))

    def _is_a_place_to_start(self, scope: str) -> bool:
        """Return False for a folder within a source or a skill, whose files belong to that."""
        is_in_a_skill = any(f"/{folder}/" in f"/{scope}/" for folder in hand_written.FOLDERS)
        return not is_in_a_skill and not is_within_any(scope, self._desired.project.config.folders)

    def _files_at(self, place: str) -> Iterator[tuple[str, str]]:
        for path in self._paths:
            scope = path.removesuffix(place).rstrip("/") or "."
            # A file such as `.opencode/opencode.json` is not also an `opencode.json` of the folder `.opencode`.
            if ends_with(path, place) and self._is_a_place_to_start(scope) and basename(scope) != ".opencode":
                yield path, scope

    def _files_in(self, folder: str) -> Iterator[tuple[str, str, str]]:
        """Yield each file's path, its scope and its path within the client's folder."""
        for path in self._paths:
            above, is_inside, inner = f"/{path}".partition(f"/{folder}/")
            if is_inside and self._is_a_place_to_start(above[1:] or "."):
                yield path, above[1:] or ".", inner

    def _in_folders(self) -> Iterator[Unmanaged]:
        ours = {output.path for output in self._desired.outputs} | {*self._desired.delivery.hooks.committed_files()}
        ours |= {path for lock in self._locks for path in lock.targets}
        for folder, kind in hand_written.FOLDERS.items():
            for path, scope, inner in self._files_in(folder):
                ending = next((ending for ending in _ENDINGS if inner.endswith(ending)), None)
                if ending is None or not ours.isdisjoint(lineage(path)) or basename(inner).lower() == "readme.md":
                    continue
                if kind is not SKILL:
                    yield Unmanaged(kind, basename(inner).removesuffix(ending), path, scope, folder)
                elif basename(inner) == SKILL_FILE and "/" in inner:
                    yield Unmanaged(kind, basename(parent(path)), parent(path), scope, folder)

    def _servers(self) -> Iterator[Unmanaged]:
        for place, key in hand_written.SERVER_FILES.items():
            for path, scope in self._files_at(place):
                file = self._read(path)
                # Copilot also takes a file that has only the servers, with no key around them.
                container = () if place.endswith("mcp.json") and key not in file.data else (key,)
                for entry in self._not_ours(path, file):
                    if entry.container == container and isinstance(entry.value, dict):
                        yield Unmanaged(SERVER, entry.name, path, scope, place, _line_of(entry.name, file.text), entry)

    def _hooks(self) -> Iterator[Unmanaged]:
        files = [(path, scope, place) for place in hand_written.HOOK_FILES for path, scope in self._files_at(place)]
        folder = hand_written.HOOK_FOLDER
        files += [(path, scope, folder) for path, scope, inner in self._files_in(folder) if inner.endswith(".json")]
        for path, scope, place in files:
            file = self._read(path)
            for entry in self._not_ours(path, file):
                if entry.in_list and entry.container[:-1] == ("hooks",) and isinstance(entry.value, dict):
                    event = entry.container[-1]
                    yield Unmanaged(HOOKS, event, path, scope, place, _line_of(event, file.text), entry)

    def _plugins(self) -> Iterator[Unmanaged]:
        for place in hand_written.CLAUDE_SETTINGS:
            for path, scope in self._files_at(place):
                file = self._read(path)
                for entry in self._not_ours(path, file):
                    if entry.container == ("enabledPlugins",) and entry.value:
                        yield Unmanaged(None, entry.name, path, scope, place, _line_of(entry.name, file.text), entry)

    def _not_ours(self, path: str, file: ClientFileText) -> Iterator[ClientEntry]:
        """Yield the entries that no lock has. `check` reports an edit to one that a lock has, and `sync` undoes it."""
        ours = {entry for lock in self._locks for entry in lock.entries.get(path, ())}
        return (held.entry for held in file.entries if held.entry.id not in ours)

    def _read(self, path: str) -> ClientFileText:
        text = decode(self._workspace.read_tracked(path) or b"", path)
        file = ClientFileText(path, conflict_sides(text)[0] if has_conflict(text) else text)
        try:
            file.data  # noqa: B018
        except BadSyntax as bad:
            message = f"`{path}` does not parse, so what it declares is not known: {bad.reason}"
            raise failure("client-file-invalid", message, Place(path, bad.line), "mend it") from None
        return file


def server_entry(written: Mapping[str, Any]) -> dict[str, Any]:
    """Return a hand-written server's entry with the usual keys. opencode has the arguments in `command`."""
    entry = dict(written)
    if isinstance(entry.get("command"), list) and entry["command"]:
        entry["command"], *entry["args"] = entry["command"]
    if "environment" in entry:
        entry["env"] = entry.pop("environment")
    return entry


def _line_of(word: str, text: str) -> int:
    found = re.search(rf'["\'.]{re.escape(word)}["\'\].]|^\s*{re.escape(word)}\s*=', text, re.MULTILINE)
    return text.count("\n", 0, found.end()) + 1 if found else 1
