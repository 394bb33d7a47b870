"""From a resolution and what is on disk to the steps that bring the disk in line. Nothing here writes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from plugin_loom.base.disk import scan
from plugin_loom.base.errors import Place, Problem, expecting, failure
from plugin_loom.base.paths import basename, is_within, join, parent, real
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import MIB, File, Hashes, Tree
from plugin_loom.clients.client import Output
from plugin_loom.components.resolution import ScopeContents
from plugin_loom.lock.format import render_lock
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output import blocks, sharing
from plugin_loom.output.ownership import Claims, Ownership, Records
from plugin_loom.output.resolved import Resolved
from plugin_loom.output.state import Base, State, read_state
from plugin_loom.output.steps import RescuePaths, authored_steps, block_step, file_step, home_block
from plugin_loom.output.writer import Step
from plugin_loom.project.layout import HOME, LOCK, PACKAGE, STATE
from plugin_loom.project.workspace import Workspace

_MAX_REMEMBERED_PATCH = MIB
"""Every `sync` reads the state, so a larger patch is not kept in it."""


@dataclass(frozen=True)
class Plan:
    resolved: Resolved
    scope: ScopeContents
    """The one that the package is for."""
    steps: tuple[Step, ...]
    """In an order in which any first part of them leaves a project that `sync` can finish."""
    outputs: Mapping[str, Output]
    """All that is wanted, by real path, whether or not it is in place."""
    ownership: Ownership
    problems: tuple[Problem, ...]


class Planner:
    def __init__(self, workspace: Workspace, stored: StoredLock, resolved: Resolved, claims: Claims) -> None:
        root = workspace.root
        if real(root, PACKAGE) != PACKAGE:
            raise failure("unsafe-path", f"`{HOME}` or `{PACKAGE}` is a link", Place(HOME), "make it a real folder")
        self._workspace = workspace
        self._stored = stored
        self._resolved = resolved
        self._project = resolved.project
        self._problems: list[Problem] = []
        self._rescues = RescuePaths(root)
        self._previous = read_state(root)
        scopes = resolved.resolution.scopes
        checked_out = [output for output in resolved.outputs if scopes[output.scope].checked_out]
        self._in_targets = sharing.place(workspace, self._project, checked_out, self._problems)
        records = Records(self._previous, stored, self._project.files.tracked, claims)
        self._ownership = Ownership(workspace, records, self._target_folders())
        self._ours: set[str] = set()
        """The paths that a step replaces or removes."""

    def plan(self, folder: str) -> Plan:
        """The package is for `folder`."""
        package = self._resolved.package(folder)
        wanted = self._in_targets | {output.path: output for output in package.outputs(PACKAGE)}
        outputs = self._output_steps(wanted)
        self._problems += sharing.clashes(self._workspace, self._project, self._in_targets, self._ours)
        growing, shrinking = self._block_steps()
        steps = (
            *authored_steps(self._workspace),
            *self._lock_step(),
            *home_block(self._workspace),
            *growing,
            *outputs,
            *shrinking,
            *self._state_step(package.scope.path, wanted, outputs),
        )
        return Plan(self._resolved, package.scope, steps, wanted, self._ownership, tuple(self._problems))

    def _target_folders(self) -> set[str]:
        """Also those beside any agent file: output travels along when its folder is moved."""
        root = self._workspace.root
        folders = {parent(path) for path in self._in_targets}
        for scope in self._project.agent_folders:
            for folder in self._resolved.targets.folders:
                path = join(scope, folder.path)
                if (root / path).is_dir() and real(root, path) == path:
                    folders.add(path)
        return folders

    def _lock_step(self) -> Iterator[Step]:
        lock = self._resolved.lock
        if lock != self._stored.lock or self._stored.condition != "whole":
            yield from file_step(self._workspace, LOCK, File.of(render_lock(lock)), "lock")

    def _output_steps(self, wanted: Mapping[str, Output]) -> list[Step]:
        steps = []
        for path in sorted({*wanted, *self._ownership.paths}):
            # Below a link or a file that an earlier step removes, nothing will be found.
            found = Hashes() if parent(path) in self._ours else scan(self._workspace.root / path)
            step = self._writing(wanted[path], found) if path in wanted else self._removing(path, found)
            if step:
                self._ours.add(path)
                steps.append(step)
        return steps

    def _writing(self, output: Output, found: Hashes) -> Step | None:
        path = output.path
        expected = output.files.hashes()
        if found.matches(expected, modes=self._workspace.has_modes):
            return None
        if found.without_litter() and not self._ownership.owns(path, found, wanted=True):
            self._problems.append(sharing.clash(path, output))
            return None
        rescue = self._rescue(path, found, expected)
        return Step(path, found, output.files, "output", key=output.key, target=output.target, rescue=rescue)

    def _removing(self, path: str, found: Hashes) -> Step | None:
        if found.without_litter() and not self._ownership.owns(path, found, wanted=False):
            return None
        if not os.path.lexists(self._workspace.root / path):
            return None
        target = None if is_within(path, HOME) else parent(path)
        return Step(path, found, Tree(), "output", target=target, rescue=self._rescue(path, found, Hashes()))

    def _rescue(self, path: str, found: Hashes, expected: Hashes) -> str | None:
        if found.without_litter() and self._ownership.is_edited(path, found, expected):
            return self._rescues.take(path)
        return None

    def _block_steps(self) -> tuple[list[Step], list[Step]]:
        """Those for folders that get output, and those for folders that lose all of it."""
        members = defaultdict(list)
        for path, output in self._in_targets.items():
            members[parent(path)].append(output)
        former = defaultdict(list)
        for path in self._ownership.paths:
            former[parent(path)].append(basename(path))
        growing: list[Step] = []
        shrinking: list[Step] = []
        for folder in sorted(self._ownership.folders):
            names = [basename(output.path) for output in members[folder]]
            steps = self._folder_blocks(folder, names, former[folder])
            if names:
                growing += [replace(step, target=members[folder][0].target) for step in steps]
            else:
                shrinking += [replace(step, target=folder) for step in steps]
        return growing, shrinking

    def _folder_blocks(self, folder: str, names: list[str], former: list[str]) -> Iterator[Step]:
        """Output is listed in `.gitattributes` if it is committed, and otherwise in `.gitignore`."""
        in_use = blocks.ATTRIBUTES if self._project.config.commit_targets else blocks.IGNORE
        for file in (blocks.IGNORE, blocks.ATTRIBUTES):
            listed = names if file == in_use else []
            yield from block_step(self._workspace, f"{folder}/{file}", listed, [*names, *former])

    def _state_step(self, scope: str, wanted: Mapping[str, Output], steps: Sequence[Step]) -> Iterator[Step]:
        commits = {}
        for key, component in self._resolved.resolution.components.items():
            if component.inputs.commit and key.kind.main_file:
                commits[str(key)] = component.inputs.commit
        state = State(
            package=scope,
            written={path: output.files.hashes() for path, output in wanted.items()},
            commits=commits,
            patches=self._patches(),
            rescued=self._rescued_bases(steps),
        )
        self._workspace.watch(STATE)
        found = scan(self._workspace.root / STATE)
        after = Tree.single(state.render())
        if found != after.hashes():
            yield Step(STATE, found, after, "local")

    def _patches(self) -> dict[str, str]:
        patches = {}
        for key, override in self._project.config.overrides.items():
            if override.mode != "patch" or key not in self._resolved.resolution.components:
                continue
            with expecting("limit"):
                data = self._workspace.read(override.path, _MAX_REMEMBERED_PATCH)
                patches[str(key)] = to_lf(data or b"").decode("latin-1")
        return patches

    def _rescued_bases(self, steps: Sequence[Step]) -> dict[str, Base]:
        """Without its base, an edit that `update` rescues could not be told from the undoing of upstream's changes."""
        bases = dict(self._previous.rescued)
        rescues = [step for step in steps if step.rescue]
        if rescues:
            bases = {path: base for path, base in bases.items() if os.path.lexists(self._workspace.root / path)}
        for step in rescues:
            base = self._ownership.base(step.path, step.key) if step.key else None
            if base:
                bases[str(step.rescue)] = base
        return bases
