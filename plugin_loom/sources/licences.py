"""A component's licence: its own, else its plugin's, else that of the nearest licence file in the repository.

The first place that says anything decides. Terms that are not recognised are unknown, whatever the repository has.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from plugin_loom.base import spdx
from plugin_loom.base.errors import expecting
from plugin_loom.base.paths import is_within, join, lineage, parent
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import File, Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key, Kind
from plugin_loom.components.shared_files import TEXTS
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.layouts.claude import MARKETPLACE
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex, manifest_paths
from plugin_loom.discovery.servers import ServerIndex
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.server import SERVER
from plugin_loom.references.carrying import CARRIED, carried_from
from plugin_loom.sources.on_disk import in_memory
from plugin_loom.sources.pinned import GONE, PinnedSource

_FILE = regex(r"((un)?licen[cs]e|copying)(-(mit|apache|bsd)[\w-]*)?(\.(md|txt|rst))?", re.IGNORECASE)


@frozen
class Licence:
    expression: str | None = None
    """The licence in SPDX's spelling, or None if it is unknown."""
    file: str | None = None
    """The file that states the licence, from the top of the repository. It is None if nothing speaks of a licence."""

    def __str__(self) -> str:
        return self.expression or "unknown"


def licence_of(pinned: PinnedSource, key: Key) -> Licence:
    """Find a component's licence as upstream has it, because an overlay does not change a licence.

    This may have to fetch.
    """
    return licence_at(pinned, key.kind, pinned.find(key))


def licences_of(pinned: PinnedSource, locations: Mapping[Key, str]) -> dict[Key, Licence]:
    """Find the licences of many components with one request."""
    if not pinned.pin.repo and not pinned.on_disk:
        return dict.fromkeys(locations, Licence())
    snapshot = pinned.snapshot
    paths = list(snapshot.index(manifest_paths))
    for key, location in locations.items():
        if key.kind.is_document:
            paths.append(key.kind.main_path(location))
        for folder in _upwards(_folder_of(snapshot, key.kind, location)):
            paths += _files_in(snapshot, folder)
    snapshot.prefetch(paths)
    return {key: licence_at(pinned, key.kind, location) for key, location in locations.items()}


def licences_to_show(pinned: PinnedSource, keys: list[Key]) -> dict[Key, Licence]:
    """Find the licences of components, or none if the source is out of reach and the cache lacks the files."""
    with expecting(*GONE):
        return licences_of(pinned, {key: pinned.find(key) for key in keys})
    return {}


def licence_in(files: Tree, main_file: str) -> Licence:
    """Find the licence that a document of the project declares in its frontmatter, or in a file beside that."""
    snapshot = in_memory(files.only({path for path in files if path == main_file or _FILE.fullmatch(path)}))
    return _in_frontmatter(snapshot, main_file) or _in_files(snapshot, "") or Licence()


def licence_of_local(skill: Component) -> Licence:
    # A sparse checkout leaves some local skills to the lock.
    with expecting("offline"):
        return licence_in(skill.files, skill.kind.main_file)
    return Licence()


def licences_of_files(pinned: PinnedSource, component: Component) -> dict[str, Licence]:
    """Find the licences of the files that a component installs, each with the first file that is under it.

    The files may be another skill's, or lie in a folder that has a licence of its own.
    """
    whole = pinned.snapshot.whole
    paths = sorted(filter(whole.file, _installed_from(pinned, component)))
    folders = {folder for path in paths for folder in _upwards(parent(path))}
    stating = [path for folder in folders for path in (join(folder, SKILL_FILE), *_files_in(whole, folder))]
    whole.prefetch(stating)
    first: dict[Licence, str] = {}
    for path in paths:
        first.setdefault(next(filter(None, _statements_on_file(pinned.snapshot, path)), Licence()), path)
    return {path: licence for licence, path in first.items()}


def _installed_from(pinned: PinnedSource, component: Component) -> Iterator[str]:
    """Yield where each file but the main one comes from, as a path from the top of the repository."""
    top = pinned.pin.subfolder
    for path in component.files.keys() - {component.kind.main_file}:
        if path.startswith(TEXTS):
            continue
        if not component.kind.is_document:
            yield join(top, path)
        elif is_within(path, CARRIED):
            yield carried_from(path, top)
        else:
            yield join(str(component.origin), path)


def _statements_on_file(snapshot: Snapshot, path: str) -> Iterator[Licence | None]:
    whole = snapshot.whole
    top = snapshot.pin.subfolder
    plugin = None
    if is_within(path, top):
        plugin = snapshot.index(PluginIndex).holding(path.removeprefix(top).removeprefix("/"))
    if path.endswith(".md"):
        yield _in_frontmatter(whole, path)
    for folder in _upwards(parent(path)):
        if join(folder, SKILL_FILE) in whole.entries:
            yield _in_frontmatter(whole, join(folder, SKILL_FILE))
        if plugin and join(top, plugin.folder) == folder:
            yield _in_manifest(snapshot, plugin)
        yield _in_files(whole, folder)


def _in_frontmatter(snapshot: Snapshot, path: str) -> Licence | None:
    document = snapshot.document(path)
    return _stated(snapshot, document.field("license") if document else None, path, join(parent(path)))


def licence_at(pinned: PinnedSource, kind: Kind, location: str) -> Licence:
    if not pinned.pin.repo and not pinned.on_disk:
        return Licence()
    return next(filter(None, _statements(pinned, kind, location)), Licence())


def _statements(pinned: PinnedSource, kind: Kind, location: str) -> Iterator[Licence | None]:
    """Yield what each place says about the licence, from the nearest place to the farthest."""
    snapshot = pinned.snapshot
    own = _folder_of(snapshot, kind, location)
    if kind.is_document:
        yield _in_frontmatter(snapshot, kind.main_path(location))
    plugin = snapshot.index(PluginIndex).holding(own)
    for folder in _upwards(own):
        if plugin and plugin.folder == folder:
            yield _in_manifest(snapshot, plugin)
        yield _in_files(snapshot, folder)
    if pinned.pin.subfolder and not pinned.on_disk:
        whole = pinned.cache.snapshot(pinned.source.remote, replace(pinned.pin, subfolder=""))
        for folder in _upwards(parent(pinned.pin.subfolder)):
            yield _in_files(whole, folder)
    yield from _above_the_path(pinned)


def _above_the_path(pinned: PinnedSource) -> Iterator[Licence | None]:
    """Yield what the files between a folder source's `path` and its `folder` say. Its snapshot lacks them."""
    source = pinned.source
    if not pinned.workspace or not source.folder:
        return
    for folder in _upwards(parent(pinned.pin.subfolder)):
        if is_within(folder, source.folder) and folder != pinned.pin.subfolder:
            paths = [join(folder, name) for name in pinned.workspace.children(folder) if _FILE.fullmatch(name)]
            paths = [path for path in paths if (pinned.workspace.root / path).is_file()]
            files = Tree({path: File.of(pinned.workspace.read(path) or b"") for path in paths})
            yield _in_files(in_memory(files), folder)


def _stated(snapshot: Snapshot, text: str | None, file: str, folder: str) -> Licence | None:
    """Read a `license` field. A text that is no expression most often points at a file beside it."""
    if not text or not text.strip():
        return None
    said = Licence(spdx.normalised(text.strip()), snapshot.origins(file)[0])
    if said.expression or re.search(r"(?i:proprietary)| WITH ", text):
        return said
    return _in_files(snapshot, folder) or said


def _in_manifest(snapshot: Snapshot, plugin: Plugin) -> Licence | None:
    manifest = next(iter(plugin.manifests), MARKETPLACE)
    return _stated(snapshot, plugin.text("license"), manifest, plugin.folder)


def _in_files(snapshot: Snapshot, folder: str) -> Licence | None:
    """Read a folder's licence files. If there are several, all of them hold, as nothing says that one may choose."""
    paths = _files_in(snapshot, folder)
    if not paths:
        return None
    found = set()
    for path in paths:
        expression = None
        with expecting("limit"):
            expression = spdx.recognised(snapshot.read(path) or b"")
        if expression is None:
            return Licence(None, snapshot.origins(path)[0])
        found.add(expression)
    return Licence(" AND ".join(sorted(found)), snapshot.origins(paths[0])[0])


def _files_in(snapshot: Snapshot, folder: str) -> list[str]:
    return snapshot.index(_file_finder)(folder)


def _file_finder(snapshot: Snapshot) -> Callable[[str], list[str]]:
    """Make a function that lists a folder's licence files.

    It remembers its answers, because the root is above every component.
    """

    @cache
    def files_in(folder: str) -> list[str]:
        paths = [join(folder, name) for name in snapshot.children(folder) if _FILE.fullmatch(name)]
        return sorted(path for path in paths if not snapshot.is_folder(path))

    return files_in


def _folder_of(snapshot: Snapshot, kind: Kind, location: str) -> str:
    if kind is HOOKS:
        return snapshot.index(PluginIndex).named(location).folder
    if kind is SERVER:
        return snapshot.index(ServerIndex).at(location).plugin_folder
    return join(parent(kind.main_path(location)))


def _upwards(folder: str) -> list[str]:
    return [join(step) for step in reversed(lineage(folder or "."))]
