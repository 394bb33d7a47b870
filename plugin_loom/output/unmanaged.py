"""Finding the components in clients' files that do not come from the lock."""

from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from posixpath import basename
from typing import Any

from plugin_loom.base.errors import Place
from plugin_loom.base.filenames import CONFIG, EXPORT_RECORD, OPENCODE_PLUGIN
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import is_within, is_within_any, join, lineage, parent
from plugin_loom.base.text import to_lf, without_bom
from plugin_loom.base.trees import File
from plugin_loom.base.values import frozen
from plugin_loom.clients import hand_written
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.clients.hand_written import Inline, Other
from plugin_loom.components.component import Kind
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.discovery.layouts.known import LAYOUTS
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output.client_places import ClientPlaces, Located, line_of
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.launcher_files import is_sealed
from plugin_loom.project.workspace import Workspace

_ENDINGS = (".agent.md", ".prompt.md", ".instructions.md", ".md", ".mdc", ".toml", ".js", ".ts", ".mjs")
_MANIFEST = ".claude-plugin/plugin.json"
_SAMPLES = {"fixtures", "__fixtures__", "testdata", "template", "templates", "node_modules"}


@frozen
class Unmanaged:
    kind: Kind | None
    """None stands for something that no lock can have, which `other` names."""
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
    other: Other = "plugin"
    is_movable: bool = True
    """Whether `import` takes things from a place such as this."""

    @property
    def word(self) -> str:
        return self.kind.word if self.kind else self.other

    @property
    def is_opaque(self) -> bool:
        """Whether it can bring components of any kind, which the repository does not show."""
        return self.word in ("plugin", "submodule")

    @property
    def at(self) -> Place:
        is_folder = self.kind is SKILL and self.entry is None
        return Place(join(self.path, SKILL_FILE) if is_folder else self.path, self.line)


class UnmanagedFinder:
    def __init__(self, workspace: Workspace, desired: DesiredOutput, stored: StoredLock) -> None:
        self._workspace = workspace
        self._desired = desired
        self.places = ClientPlaces(workspace, desired, stored)
        self._folder_sources = desired.project.config.folders
        self._exports = self.places.files.subfolders_with(EXPORT_RECORD)
        with_config = self.places.files.subfolders_with(CONFIG)
        self._packages = {*self._folder_sources, *self._exports, *with_config}
        """The folder sources, the exports and the folders with a config. A client can be started there too."""

    def all(self) -> list[Unmanaged]:
        found = [*self._in_folders(), *self._servers(), *self._hooks(), *self._inline(), *self._submodules()]
        found = [self._with_movability(one) for one in found if not self._is_packaged(one)]
        return sorted(found, key=lambda one: (one.scope, one.word, one.name))

    def is_in_export(self, found: Unmanaged) -> bool:
        return is_within_any(found.scope, self._exports) and not is_within_any(found.scope, self._folder_sources)

    def _not_ours(self, path: str) -> Iterator[ClientEntry]:
        """Yield the entries of a client's file that no lock has."""
        ours = self.places.locked_entries(path)
        return (held.entry for held in self.places.read(path).entries if held.entry.id not in ours)

    def _is_packaged(self, found: Unmanaged) -> bool:
        """Return True for the original of a component in its folder source, and for its copy in an export."""
        if not is_within_any(found.scope, self._packages):
            return False
        if self._is_exported_copy(found):
            return True
        components = self._desired.resolution.components.values()
        if found.kind is SERVER and found.entry:
            from plugin_loom.output.packaged_servers import is_packaged_server

            return is_packaged_server(server_entry(found.entry.value), self._desired.resolution.of(SERVER))
        own = (one for one in components if one.kind is found.kind and one.key.source not in self._pinned)
        return any(is_within(str(one.origin).partition("#")[0], found.path) for one in own)

    def _is_exported_copy(self, found: Unmanaged) -> bool:
        if not self.is_in_export(found) or found.word == "submodule":
            return False
        return File.of(to_lf(self._bytes(str(found.at.file)))).digest in self._locked_files

    @cached_property
    def _pinned(self) -> set[str]:
        return {source.id for source in self._desired.project.config.repositories}

    @cached_property
    def _locked_files(self) -> set[str]:
        """The hashes of the files of all components. An export has whole plugins among them."""
        return {file.digest for one in self._desired.resolution.components.values() for file in one.files.values()}

    def _with_movability(self, found: Unmanaged) -> Unmanaged:
        """Mark it as not movable if it is behind a link, or in a folder source, an export or a nested project."""
        stays = found.at.file in self.places.behind_links or is_within_any(found.scope, self._packages)
        return replace(found, is_movable=False) if stays else found

    def _in_folders(self) -> Iterator[Unmanaged]:
        for folder, kind in hand_written.FOLDERS.items():
            for file in self.places.inside(folder):
                yield from self._in_skills(file) if kind is SKILL else self._as_one_file(file, kind)

    def _in_skills(self, file: Located) -> Iterator[Unmanaged]:
        if basename(file.inner) == SKILL_FILE and "/" in file.inner:
            yield Unmanaged(SKILL, basename(parent(file.path)), parent(file.path), file.scope, file.place)
        name, _, inner = file.inner.partition("/")
        # Claude Code loads a skill's folder that has a manifest as a whole plugin.
        if inner == _MANIFEST and file.place == ".claude/skills":
            yield Unmanaged(None, name, *file, is_movable=False)

    def _as_one_file(self, file: Located, kind: Kind) -> Iterator[Unmanaged]:
        name = basename(file.path)
        ending = next((ending for ending in _ENDINGS if name.endswith(ending)), None)
        if ending is None or (file.path == OPENCODE_PLUGIN and self._is_our_plugin()):
            return
        if name.lower() != "readme.md" or without_bom(self._bytes(file.path)).startswith(b"---"):
            yield Unmanaged(kind, name.removesuffix(ending), *file)

    def _is_our_plugin(self) -> bool:
        """Return True if `sync` is about to write opencode's plugin, or to remove it."""
        is_wanted = OPENCODE_PLUGIN in self._desired.delivery.hooks.committed_files()
        return is_wanted or is_sealed(self._bytes(OPENCODE_PLUGIN))

    def _bytes(self, path: str) -> bytes:
        return self._workspace.read_tracked(path) or b""

    def _servers(self) -> Iterator[Unmanaged]:
        for file in self.places.at(*hand_written.SERVER_FILES):
            key = hand_written.SERVER_FILES[file.place]
            # Copilot also takes a file that has only the servers, with no key around them.
            is_bare = file.place.endswith("mcp.json") and key not in self.places.read(file.path).data
            container = () if is_bare else (key,)
            for entry in self._not_ours(file.path):
                if entry.container == container and isinstance(entry.value, dict):
                    yield self._entry(SERVER, entry.name, file, entry)

    def _hooks(self) -> Iterator[Unmanaged]:
        in_folder = [file for file in self.places.inside(hand_written.HOOK_FOLDER) if file.path.endswith(".json")]
        for file in (*self.places.at(*hand_written.HOOK_FILES), *in_folder):
            for entry in self._not_ours(file.path):
                if entry.in_list and entry.container[:-1] == ("hooks",) and isinstance(entry.value, dict):
                    yield self._entry(HOOKS, entry.container[-1], file, entry)

    def _inline(self) -> Iterator[Unmanaged]:
        for place, declarations in hand_written.INLINE.items():
            for file in self.places.at(place):
                for entry in self._not_ours(file.path):
                    yield from (self._declared(one, file, entry) for one in declarations if _declares(one, entry))

    def _declared(self, inline: Inline, file: Located, entry: ClientEntry) -> Unmanaged:
        # An item of a list has no name, and its text is a person's own, which is never printed.
        name = ".".join(entry.container) if entry.in_list else entry.name
        if isinstance(inline.what, Kind):
            return replace(self._entry(inline.what, name, file, entry), is_movable=False)
        is_claudes_plugin = inline.what == "plugin" and file.place in hand_written.CLAUDE_SETTINGS
        return replace(self._entry(None, name, file, entry), other=inline.what, is_movable=is_claudes_plugin)

    def _entry(self, kind: Kind | None, name: str, file: Located, entry: ClientEntry) -> Unmanaged:
        key = entry.container[-1] if entry.in_list else name
        return Unmanaged(kind, name, *file, line_of(key, self.places.read(file.path).text), entry)

    def _submodules(self) -> Iterator[Unmanaged]:
        for located in self.places.submodules:
            yield Unmanaged(None, basename(located.path), *located, other="submodule", is_movable=False)


def is_content(workspace: Workspace, scope: str) -> bool:
    """Return True within a plugin, a template or a fixture. Its files are made for elsewhere, and must stay in it."""
    folders = lineage(scope)[1:]
    manifests = [join(folder, layout.manifest) for folder in folders for layout in LAYOUTS]
    return not _SAMPLES.isdisjoint(map(basename, folders)) or any(map(workspace.watch, manifests))


def _declares(inline: Inline, entry: ClientEntry) -> bool:
    if not entry.value or not inline.leads_to(entry):
        return False
    if inline.needs is not None and not (isinstance(entry.value, dict) and entry.value.get(inline.needs)):
        return False
    if inline.what is RULE:
        # A file of the project that is named here is like its agent file, which is no component either.
        return "://" in str(entry.value)
    return inline.what is not SUBAGENT or _is_a_subagent(entry)


def _is_a_subagent(entry: ClientEntry) -> bool:
    """Return False for a limit that stands among the subagents, and for the settings of a client's own agent."""
    if not isinstance(entry.value, dict):
        return False
    return entry.name not in hand_written.BUILT_IN_AGENTS or not entry.value.keys().isdisjoint(
        ["prompt", "config_file"]
    )


def server_entry(written: Mapping[str, Any] | str) -> dict[str, Any]:
    """Return a hand-written server's entry with the usual keys.

    opencode has the arguments in `command`, and Gemini's `serverCommand` is one line.
    """
    entry: dict[str, Any] = dict(written) if isinstance(written, Mapping) else {"command": str(written).split()}
    if isinstance(entry.get("command"), list) and entry["command"]:
        entry["command"], *entry["args"] = entry["command"]
    if "environment" in entry:
        entry["env"] = entry.pop("environment")
    return entry
