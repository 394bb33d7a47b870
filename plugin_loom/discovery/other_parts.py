"""The parts of a plugin that are not installed: kinds that we do not have, dependencies, and files that are absent."""

import shlex
from collections.abc import Container, Iterator

from plugin_loom.base.errors import Problem, expecting, note, some
from plugin_loom.base.paths import is_within, join
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.plugin import Plugin, as_list

LEFT_OUT = "part-left-out"
_LISTING_KEYS = ("skills", "agents", "commands")
_PARTS = {
    "language servers": (("lspServers",), (".lsp.json", "lsp.json", "com.github.copilot/lsp.json")),
    "output styles": (("outputStyles",), ("output-styles",)),
    "apps": (("apps",), (".app.json",)),
    "policies": (("excludeTools",), ("policies",)),
    "themes": (("themes",), ("themes",)),
    "monitors": (("monitors",), ("monitors/monitors.json",)),
    "channels": (("channels",), ()),
    "settings for its client": (("settings",), ("settings.json",)),
    "extensions of Copilot": ((), ("extensions", "com.github.copilot/extensions")),
}
"""Each kind of part, with the keys of a manifest and the paths that show it."""
_ONLY_IN = {"policies": ("gemini",), "themes": ("claude", "gemini"), "extensions of Copilot": ("", "copilot")}
"""The clients that have a part whose folder, in any other plugin, holds something else."""


def notes_on(snapshot: Snapshot, plugin: Plugin, source: str, selected: Container[str] = ()) -> Iterator[Problem]:
    """Name all that a plugin has beside its components. `selected` are the source's selected plugins."""
    subject = f"plugin `{plugin.name}`"
    parts = other_parts(snapshot, plugin)
    if parts:
        yield note(LEFT_OUT, f"{subject} has parts that are not installed: {', '.join(parts)}")
    for name, arguments in _dependencies(plugin, source):
        if name not in selected:
            hint = f"`plugin-loom add {shlex.join(arguments)}` installs it"
            yield note(LEFT_OUT, f"{subject} depends on `{name}`, which is not installed with it", hint=hint)
    absent = absent_parts(snapshot, plugin)
    if absent:
        yield note(LEFT_OUT, f"{subject} lists parts that are not in its folder: {some(absent)}")
    submodules = [path for path in snapshot.submodules if path.rpartition("/")[0] == join(plugin.folder, "skills")]
    if submodules:
        hint = "add the repository of each as a source"
        yield note(LEFT_OUT, f"{subject} has submodules in place of skills: {some(submodules)}", hint=hint)


def other_parts(snapshot: Snapshot, plugin: Plugin) -> list[str]:
    if not plugin.is_declared:
        return []
    documents = [plugin.entry, *plugin.manifests.values()]
    found = []
    for part, (keys, paths) in _PARTS.items():
        is_listed = any(document.get(key) for document in documents for key in keys)
        if part in _ONLY_IN and not any(layout.client in _ONLY_IN[part] for layout in plugin.layouts):
            continue
        if is_listed or any(join(plugin.folder, path) in snapshot.entries for path in paths):
            found.append(part)
    return found


def absent_parts(snapshot: Snapshot, plugin: Plugin) -> list[str]:
    """Return the paths that a plugin lists for its components, and at which the source has nothing."""
    absent = []
    for written in _listed_paths(plugin):
        # A path that leaves the source is an error of its own.
        with expecting("plugin-invalid"):
            path = plugin.resolve(written)
            is_in_submodule = any(is_within(path, submodule) for submodule in snapshot.submodules)
            if snapshot.real_path(path) is None and not is_in_submodule:
                absent.append(written)
    return list(dict.fromkeys(absent))


def _listed_paths(plugin: Plugin) -> Iterator[str]:
    extensions = plugin.manifest.get("extensions")
    namespaces = [own for own in extensions.values() if isinstance(own, dict)] if isinstance(extensions, dict) else []
    for key in _LISTING_KEYS:
        items = [*(plugin.declared(key) or ()), *(item for own in namespaces for item in as_list(own.get(key)))]
        for item in items:
            if isinstance(item, dict):
                sources = [entry.get("source") for entry in item.values() if isinstance(entry, dict)]
                yield from (source for source in sources if isinstance(source, str))
            elif isinstance(item, str):
                yield item


def _dependencies(plugin: Plugin, source: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each dependency's name, with the arguments of the `add` that installs it."""
    listed = plugin.entry.get("dependencies") or plugin.manifest.get("dependencies") or []
    if isinstance(listed, dict):
        yield from _apm_dependencies(listed)
        return
    for item in as_list(listed):
        fields = item if isinstance(item, dict) else {"name": item}
        name, _, marketplace = str(fields.get("name")).partition("@")
        marketplace = fields.get("marketplace") or marketplace
        is_here = marketplace in ("", plugin.marketplace_name) or not marketplace[:1].isalpha()
        yield name, [source if is_here else f"REPOSITORY-OF-{marketplace}", "--plugin", name]


def _apm_dependencies(listed: dict[str, object]) -> Iterator[tuple[str, list[str]]]:
    for item in as_list(listed.get("apm") or []):
        repository = str(item.get("git") if isinstance(item, dict) else item)
        yield repository, [repository]
    for item in as_list(listed.get("mcp") or []):
        name = str(item.get("name") if isinstance(item, dict) else item)
        url = item.get("url") if isinstance(item, dict) else None
        yield name, ["--mcp", name.rpartition("/")[2], "--url", str(url or "URL")]
