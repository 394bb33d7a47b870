"""Sharing the targets' folders: with links, with the project's own files, and with hand-written skills."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from plugin_loom.base.errors import Place, PluginLoomError, Problem, error, warning
from plugin_loom.base.paths import basename, is_safe, is_within, lineage, parent, real
from plugin_loom.clients.targets import FLAT_SKILLS, Output
from plugin_loom.components import frontmatter
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.project.layout import AGENT_FILE, CONFIG, HOME, LOCK
from plugin_loom.project.scopes import CLIENT_FOLDERS, Project, authored_folders
from plugin_loom.project.workspace import Workspace


def place(
    workspace: Workspace, project: Project, outputs: Iterable[Output], problems: list[Problem]
) -> dict[str, Output]:
    """The targets' outputs by real path, so that a folder which links to another is written once."""
    leads_to = cache(partial(real, workspace.root))
    authored = [HOME, CONFIG, LOCK, *authored_folders(project.config), *(f"{s}/{AGENT_FILE}" for s in project.scopes)]
    authored = [leads_to(path) or path for path in authored]
    by_folder: dict[str, list[Output]] = defaultdict(list)
    for output in outputs:
        by_folder[parent(output.path)].append(output)
    placed: dict[str, Output] = {}
    scopes: dict[str, str] = {}
    for folder, members in by_folder.items():
        where, first = leads_to(folder), members[0]
        if where is None or not is_safe(where):
            fault = "leaves the project through a link"
        elif other := next((path for path in authored if is_within(path, where) or is_within(where, path)), None):
            fault = f"overlaps `{other}`"
        elif scopes.setdefault(where, first.scope) != first.scope:
            fault = f"is the same folder as that of scope `{scopes[where]}`, which has other skills"
        elif file := next((s for s in lineage(where) if (workspace.root / s).is_file()), None):
            fault = f"cannot be a folder, as `{file}` is a file"
        else:
            for output in members:
                path = f"{where}/{basename(output.path)}"
                placed.setdefault(path, replace(output, path=path))
            continue
        problems.append(
            error("target-unsafe", f"the target `{folder}` {fault}", first.at, "give it a folder of its own")
        )
    for folder in scopes:
        if outer := next((step for step in lineage(folder) if step in placed), None):
            problems.append(
                error("target-unsafe", f"the target `{folder}` lies inside the skill `{outer}`", placed[outer].at)
            )
    return placed


def clash(path: str, output: Output) -> Problem:
    hint = "rename or remove the hand-written one, or select the other under an alias"
    message = f"`{path}` was not written by plugin-loom, and has the name of `{output.key}`"
    return error("name-clash", message, Place(path), hint)


def clashes(
    workspace: Workspace, project: Project, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[Problem]:
    """Hand-written skills at other paths that a client would take for a generated one."""
    by_name: dict[str, list[Output]] = defaultdict(list)
    for output in wanted.values():
        by_name[basename(output.path).removesuffix(".md")].append(output)
    for path, scope, name in _hand_written(workspace, project, wanted, ours):
        rivals = by_name.get(name, [])
        if same_folder := next((output for output in rivals if parent(output.path) == parent(path)), None):
            yield clash(path, same_folder)
        elif near := next((o for o in rivals if is_within(o.scope, scope) or is_within(scope, o.scope)), None):
            message = f"the hand-written `{path}` has the name of `{near.key}` in `{parent(near.path)}`"
            yield warning("name-shadowed", message, Place(path), "clients differ in which one they load; rename one")


def _hand_written(
    workspace: Workspace, project: Project, wanted: Mapping[str, Output], ours: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    """Each one's path, the folder that it applies in, and a name that it goes by."""
    scopes = {parent(path): output.scope for path, output in wanted.items() if output.target != FLAT_SKILLS}
    candidates = {f"{folder}/{name}" for folder in scopes for name in workspace.children(folder)}
    folders = {*CLIENT_FOLDERS, *(output.target for output in wanted.values() if output.target)}
    for skill in map(parent, project.survey.named(SKILL_FILE) if wanted else ()):
        if folder := next((name for name in folders if f"/{parent(skill)}".endswith(f"/{name}")), None):
            scopes.setdefault(parent(skill), parent(skill).removesuffix(folder).rstrip("/") or ".")
            candidates.add(skill)
    for path in sorted(candidates):
        if path in wanted or path in ours or not (workspace.root / path).is_dir():
            continue
        names = set()
        with suppress(PluginLoomError):
            if (data := workspace.read(f"{path}/{SKILL_FILE}")) is not None:
                names.add(basename(path))
                names.add(frontmatter.read(data.decode(errors="replace")).field("name") or basename(path))
        yield from ((path, scopes[parent(path)], name) for name in sorted(names))
