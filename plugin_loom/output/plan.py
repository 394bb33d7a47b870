"""From a resolution and what is on disk to the steps that bring the disk in line. Nothing here writes."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, PluginLoomError, Problem, failure, warning
from plugin_loom.base.paths import basename, is_within, join, parent, real
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import MIB, File, Hashes, Tree, hashes, matches, single, without_litter
from plugin_loom.clients.package import manifest_hashes, package_outputs, server_warnings
from plugin_loom.clients.targets import FLAT_FILES, FLAT_SKILLS, Output, target_of, target_outputs
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.lock.format import Lock, render
from plugin_loom.lock.stored import StoredLock
from plugin_loom.model import Resolution
from plugin_loom.output import blocks, sharing
from plugin_loom.output.ownership import Ownership, is_flat
from plugin_loom.output.state import Base, State, read_state
from plugin_loom.output.writer import Kind, Step
from plugin_loom.project.config import Config
from plugin_loom.project.layout import HOME, LOCK, PACKAGE, RESCUED, STATE, UNTRACKED
from plugin_loom.project.scopes import Project
from plugin_loom.project.workspace import Workspace


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    """In an order in which any first part of them leaves a project that `sync` can finish."""
    outputs: Mapping[str, Output]
    """All that is wanted, by real path, whether or not it is in place."""
    folders: frozenset[str]
    """The targets' folders, as the config spells them."""
    ownership: Ownership
    problems: tuple[Problem, ...]


def lock_for(config: Config, resolution: Resolution) -> Lock:
    committed = {output.path for output in target_outputs(config, resolution)} if config.commit_targets else set()
    manifests = manifest_hashes(resolution, config.has_target("claude"))
    skills, servers = resolution.skills, resolution.servers
    return Lock(resolution.pins, resolution.selections, skills, servers, manifests, tuple(sorted(committed)))


def make_plan(
    workspace: Workspace,
    project: Project,
    stored: StoredLock,
    resolution: Resolution,
    folder: str,
    claimed: Mapping[str, Sequence[Hashes]],
) -> Plan:
    """The package is for `folder`. For `claimed`, see `Ownership`."""
    root, config, loadout = workspace.root, project.config, resolution.loadout(folder)
    if real(root, PACKAGE) != PACKAGE:
        raise failure("unsafe-path", f"`{HOME}` or `{PACKAGE}` is a link", Place(HOME), "make it a real folder")
    problems = list(server_warnings(loadout, config.has_target("claude")))
    nominal = [o for o in target_outputs(config, resolution) if resolution.loadouts[o.scope].checked_out]
    in_targets = sharing.place(workspace, project, nominal, problems)
    wanted = in_targets | {o.path: o for o in package_outputs(PACKAGE, loadout, config.has_target("claude"))}
    previous = read_state(root)
    ownership = Ownership(
        workspace, project.survey.tracked, previous, stored, _target_folders(root, project, in_targets), claimed
    )
    outputs, ours = _output_steps(workspace, wanted, ownership, problems)
    problems += sharing.clashes(workspace, project, in_targets, ours)

    steps = list(authored_steps(workspace))
    if (lock := lock_for(config, resolution)) != stored.lock or stored.condition != "whole":
        steps += file_step(workspace, LOCK, render(lock), "lock")
    growing, shrinking = _block_steps(workspace, ownership, in_targets, config.commit_targets)
    state = State(
        loadout.scope,
        {path: hashes(output.files) for path, output in wanted.items()},
        {key: skill.recipe.commit for key, skill in resolution.skills.items() if skill.recipe.commit},
        _patches(workspace, config),
        _rescued_bases(root, previous, outputs, ownership),
    )
    steps += [*home_block(workspace), *growing, *outputs, *shrinking]
    workspace.watch(STATE)
    if (found := scan(root / STATE)) != hashes(after := single(state.render())):
        steps.append(Step(STATE, found, after, "local"))
    folders = frozenset({PACKAGE, *(parent(output.path) for output in nominal)})
    return Plan(tuple(steps), wanted, folders, ownership, tuple(problems))


def authored_steps(workspace: Workspace) -> Iterator[Step]:
    for path, file in workspace.edits.items():
        yield from file_step(workspace, path, file.read(), "authored", file.executable)


def home_block(workspace: Workspace) -> Iterator[Step]:
    return _block_step(workspace, HOME, blocks.IGNORE, [basename(path) for path in UNTRACKED])


def file_step(
    workspace: Workspace, path: str, data: bytes | None, kind: Kind, executable: bool = False
) -> Iterator[Step]:
    """A file that the command has read is written through any link to it, and only if it is still as it was read."""
    if (where := real(workspace.root, path)) is None:
        raise failure("unsafe-path", f"`{path}` leaves the project through a link", Place(path))
    workspace.watch(path)
    before = {"": workspace.seen[path]} if workspace.seen[path] else {}
    after = {} if data is None else {"": File.of(data, executable)}
    if (workspace.root / where).is_dir():
        raise failure("not-a-file", f"`{path}` is not a file", Place(path))
    if before.get("", "")[:64] != hashes(after).get("", "")[:64]:
        yield Step(where, before, after, kind)


def rescue_path(root: Path, name: str, taken: set[str]) -> str:
    stem, suffix = os.path.splitext(name)
    paths = (f"{RESCUED}/{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    taken.add(path := next(path for path in paths if path not in taken and not os.path.lexists(root / path)))
    return path


def _output_steps(
    workspace: Workspace, wanted: Mapping[str, Output], ownership: Ownership, problems: list[Problem]
) -> tuple[list[Step], set[str]]:
    """The steps, and the paths that are ours to remove."""
    steps, ours, taken = [], set(), set[str]()
    for path in sorted({*wanted, *ownership.paths}):
        output = wanted.get(path)
        after: Tree = output.files if output else {}
        # Below a link or a file that an earlier step removes, nothing will be found.
        found, expected = {} if parent(path) in ours else scan(workspace.root / path), hashes(after)
        if output and matches(found, expected, workspace.has_modes):
            continue
        if without_litter(found) and not ownership.owns(path, found, bool(output)):
            problems += [sharing.clash(path, output)] if output else []
            continue
        if not output and not os.path.lexists(workspace.root / path):
            continue
        ours.add(path)
        edited = without_litter(found) and ownership.is_edited(path, found, expected)
        rescue = rescue_path(workspace.root, basename(path), taken) if edited else None
        key, target = (output.key, output.target) if output else (None, None if is_within(path, HOME) else parent(path))
        steps.append(Step(path, found, after, "output", key, target, rescue))
    return steps, ours


def _patches(workspace: Workspace, config: Config) -> dict[str, str]:
    """Only the small ones, as every `sync` reads the state."""
    found = {}
    for key, override in config.overrides.items():
        with suppress(PluginLoomError):
            if override.mode == "patch" and (data := workspace.read(override.path, MIB)):
                found[key] = to_lf(data).decode("latin-1")
    return found


def _target_folders(root: Path, project: Project, outputs: Mapping[str, Output]) -> set[str]:
    """Also those beside any agent file: output travels along when its folder is moved."""
    folders = {target_of(choice).folder for choice in project.config.targets}
    folders |= {FLAT_FILES} if FLAT_SKILLS in folders else set()
    beside = (join(scope, folder) for scope in project.agent_folders for folder in folders)
    return {*map(parent, outputs), *(path for path in beside if (root / path).is_dir() and real(root, path) == path)}


def _rescued_bases(root: Path, previous: State, steps: Sequence[Step], ownership: Ownership) -> Mapping[str, Base]:
    """Without its base, an edit that `update` rescues could not be told from the undoing of upstream's changes."""
    rescues = [step for step in steps if step.rescue]
    bases = {path: base for path, base in previous.rescued.items() if not rescues or os.path.lexists(root / path)}
    return bases | {str(step.rescue): base for step in rescues if (base := ownership.base(step.path, step.key or ""))}


def rescue_warning(step: Step, resolution: Resolution, dry_run: bool) -> Problem:
    skill, hint = resolution.skills.get(step.key or ""), None
    if skill and skill.recipe.mode == "local":
        hint = f"to keep the edit, make it in `{skill.origin}`"
    elif skill and skill.recipe.mode in ("extend", "replace"):
        hint = f"to keep the edit, make it in the `{skill.recipe.mode}` overlay of `{skill.key}`"
    elif skill and SKILL_FILE in step.before and not is_flat(step.path):
        command = shlex.join(["plugin-loom", "override", "patch", skill.key, "--from", str(step.rescue)])
        hint = f"to keep the edit, run `{command}`"
    message = (
        f"`{step.path}` was edited by hand; the edited copy {'would be' if dry_run else 'is'} saved in `{step.rescue}`"
    )
    return warning("rescued", message, Place(step.path), hint)


def _block_steps(
    workspace: Workspace, ownership: Ownership, wanted: Mapping[str, Output], committed: bool
) -> tuple[list[Step], list[Step]]:
    """Those for folders that get output, and those for folders that lose all of it."""
    members: dict[str, list[Output]] = defaultdict(list)
    for path, output in wanted.items():
        members[parent(path)].append(output)
    former: dict[str, list[str]] = defaultdict(list)
    for path in ownership.paths:
        former[parent(path)].append(basename(path))
    growing: list[Step] = []
    shrinking: list[Step] = []
    for folder in sorted(ownership.folders):
        names = [basename(output.path) for output in members[folder]]
        target = members[folder][0].target if names else folder
        for file, used in ((blocks.IGNORE, not committed), (blocks.ATTRIBUTES, committed)):
            steps = _block_step(workspace, folder, file, names if used else [], [*names, *former[folder]])
            (growing if names else shrinking).extend(replace(step, target=target) for step in steps)
    return growing, shrinking


def _block_step(
    workspace: Workspace, folder: str, file: str, names: Sequence[str], former: Sequence[str] = ()
) -> Iterator[Step]:
    path = f"{folder}/{file}"
    if (data := blocks.with_block(file, old := workspace.read(path), names, former)) != old:
        if (workspace.root / path).is_symlink():
            raise failure("unsafe-path", f"`{path}` is a link, which git does not read", Place(path), "make it a file")
        yield from file_step(workspace, path, data, "block")
