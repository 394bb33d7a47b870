"""Sharing the targets' folders: with links, with the project's own files, and with hand-written skills."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from plugin_loom.base.commands import our_command
from plugin_loom.base.errors import Place, PluginLoomError, Problem, collecting, error, expecting, failure, warning
from plugin_loom.base.filenames import AGENT_FILE, CONFIG, HOME, LOCK
from plugin_loom.base.paths import are_nested, ends_with, is_safe, lineage, parent, real, without_tail
from plugin_loom.base.text import text_of
from plugin_loom.clients.client import SKILL_KINDS, Output
from plugin_loom.clients.known import known_folders
from plugin_loom.components.component import Key
from plugin_loom.content import frontmatter
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.project.config import Config
from plugin_loom.project.scopes import Project
from plugin_loom.project.workspace import Workspace


class _HandWritten(NamedTuple):
    path: str
    scope: str
    """The folder in which the skill applies."""
    name: str


def place(
    workspace: Workspace, project: Project, outputs: Iterable[Output], problems: list[Problem]
) -> dict[str, Output]:
    """Return the targets' outputs by real path, so that a folder which links to another is written once."""
    by_folder = defaultdict(list)
    for output in outputs:
        by_folder[parent(output.path)].append(output)
    folders = _RealFolders(workspace.root, project)
    placed: dict[str, Output] = {}
    for folder, members in by_folder.items():
        with collecting(problems):
            where = folders.take(folder, members[0])
            for output in members:
                path = f"{where}/{basename(output.path)}"
                placed.setdefault(path, replace(output, path=path))
    for folder in folders.scopes:
        for outer in filter(placed.__contains__, lineage(folder)):
            message = f"the target `{folder}` lies inside the skill `{outer}`"
            problems.append(error("target-unsafe", message, placed[outer].at))
    return placed


class _RealFolders:
    def __init__(self, root: Path, project: Project) -> None:
        self._root = root
        authored = [HOME, CONFIG, LOCK, *project.files.query.authored, *project.local_skills.values()]
        authored += [f"{scope}/{AGENT_FILE}" for scope in project.scopes]
        self._authored = [real(root, path) or path for path in authored]
        self.scopes: dict[str, str] = {}
        """The scope that each folder is taken for."""

    def take(self, folder: str, output: Output) -> str:
        def unsafe(message: str) -> PluginLoomError:
            return failure("target-unsafe", message, output.at, "give it a folder of its own")

        subject = f"the target `{folder}`"
        where = real(self._root, folder)
        if where is None or not is_safe(where):
            raise unsafe(f"{subject} leaves the project through a link")
        for path in self._authored:
            if are_nested(path, where):
                raise unsafe(f"{subject} overlaps `{path}`")
        owner = self.scopes.setdefault(where, output.scope)
        if owner != output.scope:
            raise unsafe(f"{subject} is the same folder as that of scope `{owner}`, which has other skills")
        for step in lineage(where):
            if (self._root / step).is_file():
                raise unsafe(f"{subject} cannot be a folder, as `{step}` is a file")
        return where


def clash(path: str, output: Output, config: Config) -> Problem:
    hint = "rename it, or select the other under an alias; if the skills CLI installed it, run `plugin-loom import`"
    key = output.key
    if key and config.is_fixed(key):
        hint = f"rename it or delete it, as a base requires `{key}`"
    elif key and key.source and key.kind.takes_overlays:
        hint = f"{how_to_keep_as_a_patch(path, key)}; otherwise {hint}"
    message = f"`{path}` was not written by plugin-loom, and has the name of `{key}`"
    return error("name-clash", message, Place(path), hint).about(key)


def how_to_keep_as_a_patch(path: str, key: Key) -> str:
    aside = f"{basename(path)}.edited"
    moving = shlex.join(["mv", path, aside])
    capturing = our_command("override", "patch", str(key), "--from", aside)
    return f"to keep its edits as a patch, run `{moving}`, then this command again, then `{capturing}`"


def clashes(
    workspace: Workspace, project: Project, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[Problem]:
    """Report the hand-written skills at other paths that a client would take for a generated one."""
    by_name = defaultdict(list)
    for output in wanted.values():
        if output.key and output.key.kind in SKILL_KINDS:
            by_name[output.key.name].append(output)
    for skill in _hand_written(workspace, project, wanted, ours):
        rivals = by_name.get(skill.name, [])
        beside = [output for output in rivals if parent(output.path) == parent(skill.path)]
        near = [output for output in rivals if are_nested(output.scope, skill.scope)]
        if beside:
            yield clash(skill.path, beside[0], project.config)
        elif near:
            message = f"the hand-written `{skill.path}` has the name of `{near[0].key}` in `{parent(near[0].path)}`"
            hint = "clients differ in which one they load; rename one"
            yield warning("name-shadowed", message, Place(skill.path), hint).about(near[0].key)


def _hand_written(
    workspace: Workspace, project: Project, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[_HandWritten]:
    """Yield each hand-written skill once for every name that it goes by."""
    for path, scope in sorted(_skill_folders(workspace, project, wanted).items()):
        if path in wanted or path in ours or not (workspace.root / path).is_dir():
            continue
        if not workspace.watch(f"{path}/{SKILL_FILE}") or (workspace.root / path / SKILL_FILE).is_dir():
            continue
        goes_by = {basename(path)}
        # A file that no client can read declares no name.
        with expecting("skill-frontmatter", "limit"):
            data = workspace.read(f"{path}/{SKILL_FILE}") or b""
            goes_by.add(frontmatter.read(text_of(data)).field("name") or basename(path))
        yield from (_HandWritten(path, scope, name) for name in sorted(goes_by))


def _skill_folders(workspace: Workspace, project: Project, wanted: Mapping[str, Output]) -> dict[str, str]:
    """List what lies in the targets' folders, and git's skills in any client's folder, each with its scope."""
    if not wanted:
        return {}
    found = {}
    client_folders = {*known_folders(), *(output.target for output in wanted.values() if output.target)}
    for skill in map(parent, project.files.named(SKILL_FILE)):
        for folder in client_folders:
            if ends_with(parent(skill), folder):
                found[skill] = without_tail(parent(skill), folder)
    scopes = {parent(path): output.scope for path, output in wanted.items() if output.folder and not output.folder.form}
    for folder, scope in scopes.items():
        found |= {f"{folder}/{name}": scope for name in workspace.children(folder)}
    return found
