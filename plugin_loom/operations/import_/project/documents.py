"""Making one component of the copies that several clients have of a skill, a command, a subagent or a rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.base.paths import is_within_any, join, parent, real
from plugin_loom.base.trees import Tree
from plugin_loom.clients import hand_written
from plugin_loom.content import names
from plugin_loom.kinds.skill import SKILL
from plugin_loom.operations.import_.project.moving import Moving, cannot_move, copies_differ, left_alone
from plugin_loom.operations.import_.project.originals import Original, inner_path, read_original
from plugin_loom.output.unmanaged import Unmanaged
from plugin_loom.project.workspace import Workspace

_Read = dict[Unmanaged, Original | Problem]
"""What each copy says, or why it has to stay."""


def moving_documents(workspace: Workspace, found: Sequence[Unmanaged], left: list[Problem]) -> Iterator[Moving]:
    for copies in _by_name(workspace, found):
        try:
            yield _as_one(workspace, copies)
        except PluginLoomError as failed:
            left.append(left_alone(list(copies), failed.problems[0]))


def _by_name(workspace: Workspace, found: Sequence[Unmanaged]) -> list[_Read]:
    skills = {copy.path for copy in found if copy.kind is SKILL}
    paths = {copy.path for copy in found}
    places = list(hand_written.FOLDERS)
    groups: dict[tuple[str, str, str], _Read] = defaultdict(dict)
    for copy in sorted(found, key=lambda copy: (places.index(copy.place), copy.path)):
        assert copy.kind
        target = real(workspace.root, copy.path)
        # A skill within a skill is part of that, and a link to another copy goes where that copy goes.
        if is_within_any(parent(copy.path), skills) or (target != copy.path and target in paths):
            continue
        original = _read(workspace, copy)
        name = original.name if isinstance(original, Original) else names.slug(copy.name)
        groups[copy.scope, copy.kind.namespace, name][copy] = original
    return list(groups.values())


def _read(workspace: Workspace, copy: Unmanaged) -> Original | Problem:
    try:
        if real(workspace.root, copy.path) != copy.path:
            raise cannot_move("it is a link to a file that is kept elsewhere")
        return read_original(workspace, copy)
    except PluginLoomError as failed:
        return failed.problems[0]


def _as_one(workspace: Workspace, read: _Read) -> Moving:
    copies = list(read)
    originals = []
    for original in read.values():
        if isinstance(original, Problem):
            raise PluginLoomError(original)
        originals.append(original)
    fullest = next((one for one in originals if all(map(one.covers, originals))), None)
    kind = copies[0].kind
    if fullest is None or kind is None or any(copy.kind is not kind for copy in copies):
        raise copies_differ(copies)
    files = Tree({join(fullest.location, path): file for path, file in fullest.files.items()})
    links = [link for copy in copies for link in _links_to(workspace, copy)]
    return Moving(kind, fullest.name, copies, fullest.location, files, links=links)


def _links_to(workspace: Workspace, copy: Unmanaged) -> Iterator[Unmanaged]:
    """Yield each path in a client's folder that leads to a copy, by a link of its own or by one above it."""
    for place, kind in hand_written.FOLDERS.items():
        if kind is not copy.kind or place == copy.place:
            continue
        folder = join(copy.scope, place)
        paths = {join(folder, name) for name in (*workspace.children(folder), inner_path(copy))}
        for path in sorted(paths):
            if real(workspace.root, path) == copy.path:
                yield replace(copy, path=path, place=place)
