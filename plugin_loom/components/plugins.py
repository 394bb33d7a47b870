"""A source's plugins: the entries of its marketplace, and the folders that have a manifest."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from plugin_loom.base import schema
from plugin_loom.base.errors import PluginLoomError, Problem, collecting, failure, suggest, warning
from plugin_loom.base.paths import basename, clean_path, ends_with, is_within, join
from plugin_loom.components import names
from plugin_loom.components.discovery import NOT_SEARCHED
from plugin_loom.components.manifest import MANIFEST, declared_version
from plugin_loom.components.snapshot import Snapshot

MARKETPLACE = ".claude-plugin/marketplace.json"
_MANIFESTS = (f".claude-plugin/{MANIFEST}", MANIFEST, f".codex-plugin/{MANIFEST}", f".cursor-plugin/{MANIFEST}")
"""Where a folder has several, the first says what it has. Subagents, commands and hooks are read in Claude's form."""


@dataclass(frozen=True)
class Elsewhere:
    """The repository that a marketplace entry lives in."""

    repo: str
    ref: str | None
    path: str


@dataclass(frozen=True)
class Plugin:
    name: str
    folder: str
    entry: Mapping[str, Any] = field(default_factory=dict)
    """In the marketplace."""
    manifests: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By path, best first."""
    elsewhere: Elsewhere | None = None
    fault: Problem | None = None
    """Why it cannot be selected. It does not stand in the way of the others."""

    @property
    def is_declared(self) -> bool:
        """Otherwise it is only the top of a source, with whatever lies in the usual folders there."""
        return bool(self.entry or self.manifests or self.fault)

    @property
    def manifest(self) -> Mapping[str, Any]:
        return next(iter(self.manifests.values()), {})

    @property
    def listing_manifests(self) -> dict[str, Mapping[str, Any]]:
        """Those that may list components. An Agent Plugin's has no such fields."""
        return {path: manifest for path, manifest in self.manifests.items() if not declared_version(manifest)}

    def text(self, key: str) -> str:
        value = self.entry.get(key) or self.manifest.get(key)
        return value if isinstance(value, str) else ""

    def declared(self, key: str) -> list[Any] | None:
        """What its entry and its manifest list under a key, or None if neither has the key."""
        manifest = next(iter(self.listing_manifests.values()), {})
        values = [document[key] for document in (self.entry, manifest) if document.get(key) is not None]
        if not values:
            return None
        return [item for value in values for item in as_list(value)]

    def paths(self, key: str, default: str) -> list[str]:
        """From the top of the source."""
        declared = self.declared(key)
        if declared is None:
            return [join(self.folder, default)]
        return list(dict.fromkeys(self.resolve(item) for item in declared if isinstance(item, str)))

    def resolve(self, declared: str) -> str:
        inner = ROOT_PREFIX.sub("", declared)
        path = None if inner.startswith("/") else clean_path(join(self.folder, inner) or ".")
        if path is None:
            message = f"plugin `{self.name}` names a path that leaves the source: `{declared}`"
            raise failure("plugin-invalid", message, hint=ASK_MAINTAINERS)
        return join(path)

    def qualified(self, name: str) -> str:
        """The name that a subagent or a command gets through `plugin:`, since plugins reuse such names."""
        own = names.slug(self.name)
        if name == own or name.startswith(f"{own}-"):
            return name
        return names.slug(f"{own}-{name}")

    @property
    def place(self) -> str:
        return self.elsewhere.repo if self.elsewhere else self.folder or "."

    @property
    def summary(self) -> str:
        return f"cannot be added: {self.fault.message}" if self.fault else self.text("description")


ASK_MAINTAINERS = "ask its maintainers to mend it, or stop selecting it"
ROOT_PREFIX = re.compile(r"^\$\{(CLAUDE_|CURSOR_)?PLUGIN_ROOT\}/?")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read_json(snapshot: Snapshot, path: str, code: str) -> dict[str, Any]:
    """A JSON object in the source. `code` is that of the failure if it is not one."""
    data = snapshot.read(path)
    subject = f"`{path}` of {snapshot.subject}"
    if data is None:
        raise failure(code, f"{subject} is not a file inside the source", hint=ASK_MAINTAINERS)
    try:
        document = schema.parse_json(data)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as bad:
        raise failure(code, f"{subject} is not JSON: {bad}", hint=ASK_MAINTAINERS) from None
    if not isinstance(document, dict):
        raise failure(code, f"{subject} is not a JSON object", hint=ASK_MAINTAINERS)
    return document


def manifest_paths(snapshot: Snapshot) -> list[str]:
    """All that `PluginIndex` reads. Knowing them needs no fetch."""
    paths = [path for path in snapshot.entries if basename(path) == MANIFEST and _folder_of(path) is not None]
    return [*paths, MARKETPLACE] if MARKETPLACE in snapshot.entries else paths


def _folder_of(manifest: str) -> str | None:
    """None for one that lies among tests and examples."""
    name = max((name for name in _MANIFESTS if ends_with(manifest, name)), key=len)
    folder = manifest.removesuffix(name).rstrip("/")
    steps = folder.split("/")
    if NOT_SEARCHED.isdisjoint(steps) and not any(step.startswith(".") for step in steps):
        return folder
    return None


class PluginIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.warnings: list[Problem] = []
        """For listings: what could not be read."""
        paths = snapshot.index(manifest_paths)
        snapshot.prefetch(paths)
        plugins = list(self._in_marketplace())
        listed = {plugin.folder for plugin in plugins if not plugin.elsewhere and not plugin.fault}
        folders = {_folder_of(path) or "" for path in paths if path != MARKETPLACE}
        for folder in sorted(folders - listed):
            plugin = self._at(folder, {})
            if plugin.is_declared:
                plugins.append(plugin)
        if not any(plugin.folder == "" and not plugin.elsewhere for plugin in plugins):
            plugins.append(self._at("", {}))
        self.all = plugins
        self.here = [plugin for plugin in plugins if not plugin.elsewhere and not plugin.fault]
        """Those whose files are in this source."""

    def named(self, name: str) -> Plugin:
        """The marketplace's comes before a folder's of the same name."""
        plugin = next((plugin for plugin in self.all if plugin.name == name), None)
        if plugin is None:
            snapshot = self._snapshot
            message = f"{snapshot.subject} has no plugin `{name}` at {snapshot.pin}"
            hint = suggest(name, [plugin.name for plugin in self.all if plugin.is_declared], "plugins")
            raise failure("unknown-plugin", message, hint=hint, details=[found.message for found in self.warnings])
        if plugin.fault:
            raise PluginLoomError(plugin.fault)
        return plugin

    def holding(self, path: str) -> Plugin | None:
        """The innermost one that a path lies in."""
        around = [plugin for plugin in self.here if is_within(path, plugin.folder)]
        return max(around, key=lambda plugin: len(plugin.folder), default=None)

    def _in_marketplace(self) -> Iterator[Plugin]:
        if MARKETPLACE not in self._snapshot.entries:
            return
        problems: list[Problem] = []
        document: dict[str, Any] = {}
        with collecting(problems):
            document = read_json(self._snapshot, MARKETPLACE, "plugin-invalid")
        self.warnings += [problem.as_warning() for problem in problems]
        metadata = document.get("metadata")
        base = metadata.get("pluginRoot") if isinstance(metadata, dict) else None
        for entry in as_list(document.get("plugins", [])):
            if isinstance(entry, dict) and isinstance(entry.get("name"), str):
                yield self._from_entry(entry, base if isinstance(base, str) else "")
            else:
                message = f"`{MARKETPLACE}` of {self._snapshot.subject} has an entry with no name"
                self.warnings.append(warning("plugin-invalid", message))

    def _from_entry(self, entry: dict[str, Any], base: str) -> Plugin:
        plugin = Plugin(entry["name"], "", entry)
        source = entry.get("source")
        try:
            if not isinstance(source, str):
                return replace(plugin, elsewhere=_elsewhere(plugin, source))
            folder = plugin.resolve(source if source.startswith((".", "/")) else join(base, source))
            if not self._snapshot.is_folder(folder):
                message = f"plugin `{plugin.name}` is listed at `{source}`, which is not a folder inside the source"
                raise failure("plugin-invalid", message, hint=ASK_MAINTAINERS)
        except PluginLoomError as failed:
            if failed.code != "plugin-invalid":
                raise
            return replace(plugin, fault=failed.problems[0])
        return self._at(self._snapshot.follow(folder), entry)

    def _at(self, folder: str, entry: Mapping[str, Any]) -> Plugin:
        manifests = {}
        problems: list[Problem] = []
        for name in _MANIFESTS:
            path = join(folder, name)
            if path in self._snapshot.entries:
                # A bare plugin.json is as often some other program's.
                with collecting([] if name == MANIFEST else problems):
                    document = read_json(self._snapshot, path, "plugin-invalid")
                    if name != MANIFEST or declared_version(document):
                        manifests[path] = document
        fault = problems[0] if problems and not manifests else None
        plugin = Plugin("", folder, entry, manifests, fault=fault)
        return replace(plugin, name=plugin.text("name") or names.slug(self._snapshot.folder_name(folder)))


def _elsewhere(plugin: Plugin, source: object) -> Elsewhere:
    fields = source if isinstance(source, dict) else {}
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    repo = texts.get("url") or texts.get("repo")
    if repo is None or texts.get("source") not in ("url", "git-subdir", "github"):
        message = f"plugin `{plugin.name}` does not come from a git repository, so it cannot be pinned"
        raise failure("plugin-invalid", message)
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo):
        repo = f"https://github.com/{repo.removesuffix('.git')}.git"
    # A marketplace must not point at the user's own disk.
    if not re.match(r"(https?|ssh|git)://|\w[\w.-]*@\w[\w.-]*:", repo):
        raise failure("plugin-invalid", f"plugin `{plugin.name}` is listed at `{repo}`, which is not a remote URL")
    return Elsewhere(repo, texts.get("sha") or texts.get("ref"), plugin.resolve(texts.get("path", ".")))
