"""The licence files and notices that go with exported content."""

from collections.abc import Iterable
from dataclasses import replace

from plugin_loom.base.paths import is_safe, join, lineage, parent
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import File, Tree
from plugin_loom.components.component import Component
from plugin_loom.sources.pinned import PinnedSource

_WORDS = r"(?i:(un)?licen[cs]e|copying|(third[-_]?party[-_]?)?notice|third[-_]?party[-_]?licen[cs]e)"
_AT_THE_TOP = regex(_WORDS)
_FURTHER_DOWN = regex(rf"{_WORDS}[sS]?(-[A-Z0-9][\w.-]*)?(\.(md|txt|rst))?")
"""Among components, a name such as `license-check.md` is no licence."""


def licence_files(pinned: PinnedSource, components: Iterable[Component]) -> Tree:
    whole = replace(pinned, pin=replace(pinned.pin, subfolder=""))
    own = [component for component in components if component.key.source == pinned.source.id]
    return Tree(_at_the_top(whole) | _at_the_top(pinned) | _above(whole, own, pinned.pin.subfolder))


def _at_the_top(pinned: PinnedSource) -> Tree:
    snapshot = pinned.snapshot
    paths = []
    for name in filter(_AT_THE_TOP.match, snapshot.children("")):
        # A `LICENSES` folder holds one text for each licence.
        paths += [name, *(f"{name}/{inner}" for inner in snapshot.children(name))]
    return _read(pinned, paths)


def _above(whole: PinnedSource, components: Iterable[Component], subfolder: str) -> Tree:
    """Read the files between the top of the repository and each component, such as those of its plugin."""
    if not whole.pin.repo:
        return Tree()
    origins = {component.origin for component in components if component.origin}
    folders = {folder for origin in origins for folder in lineage(parent(origin))[1:]} - {subfolder}
    children = ((folder, name) for folder in sorted(folders) for name in whole.snapshot.children(folder))
    paths = [join(folder, name) for folder, name in children if _FURTHER_DOWN.fullmatch(name)]
    return _read(whole, [path for path in paths if path not in origins])


def _read(pinned: PinnedSource, paths: Iterable[str]) -> Tree:
    files = Tree()
    for path in filter(is_safe, paths):
        data = pinned.snapshot.read(path)
        if data is not None:
            files[path] = File.of(data)
    return files
