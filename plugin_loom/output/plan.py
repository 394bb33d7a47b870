"""From a resolution and what is on disk to the steps that bring the disk in line. Nothing here writes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from plugin_loom.base.disk import on_disk, scan, skipping
from plugin_loom.base.errors import Place, Problem, errors_in, expecting, failure, notes_in
from plugin_loom.base.filenames import HOME, LOCK, PACKAGE, PLUGINS, STAMP, STATE
from plugin_loom.base.paths import is_within, join, lineage, parent, real
from plugin_loom.base.patterns import literal
from plugin_loom.base.text import to_lf
from plugin_loom.base.trees import MIB, WHOLE, File, Hashes, Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.client import Output
from plugin_loom.clients.known import known_folders
from plugin_loom.components.resolution import ScopeContents
from plugin_loom.lock.format import render_lock
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output import ignore_personal, target_folders
from plugin_loom.output.client_files import ClientFilePlanner
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.file_steps import RescuePaths, authored_steps, file_step, home_block
from plugin_loom.output.folder_blocks import FolderBlocks, keep_rules
from plugin_loom.output.launcher_files import launcher_steps
from plugin_loom.output.ownership import Claims, Ownership, OwnershipRecords, moved_folders
from plugin_loom.output.plugin_data import data_folders, data_steps
from plugin_loom.output.returning_data import ReturningData
from plugin_loom.output.runtime_data import FoundFiles, RuntimeRules, own_rules
from plugin_loom.output.state import EditOrigin, State, read_state
from plugin_loom.output.step import Cause, Step
from plugin_loom.output.twins import twins
from plugin_loom.output.unreadable import unreadable_files
from plugin_loom.project.accepted import idle_entries
from plugin_loom.project.conflicts import has_markers
from plugin_loom.project.workspace import Workspace

_MAX_REMEMBERED_PATCH = MIB
"""Every `sync` reads the state, so a larger patch is not kept in it."""


class ScannedOutput(NamedTuple):
    """What was found at a path that is or was generated, and what counted as runtime data there."""

    runtime: RuntimeRules
    found: FoundFiles


@frozen
class Plan:
    desired: DesiredOutput
    scope: ScopeContents
    """The scope that the package is for."""
    steps: tuple[Step, ...]
    """The steps are ordered so that any first part of them leaves a project which `sync` can finish."""
    outputs: Mapping[str, Output]
    """All the desired output by its real path, whether or not it is in place."""
    ownership: Ownership
    problems: tuple[Problem, ...]
    scanned: Mapping[str, ScannedOutput]
    new_notes: tuple[Problem, ...]
    """The notes that nobody has been shown yet."""


class Planner:
    """Compares the desired output with the disk, and makes the steps between the two."""

    def __init__(
        self,
        workspace: Workspace,
        stored: StoredLock,
        desired: DesiredOutput,
        claims: Claims,
        left_in_place: Mapping[str, Sequence[str]],
    ) -> None:
        root = workspace.root
        for path in (PACKAGE, PLUGINS):
            if real(root, path) != path:
                raise failure("unsafe-path", f"`{HOME}` or `{path}` is a link", Place(HOME), "make it a real folder")
        if (root / PLUGINS).is_file():
            raise failure("unsafe-path", f"`{PLUGINS}` is a file", Place(PLUGINS), "delete it, as plugins go there")
        self._workspace = workspace
        self._stored = stored
        self._desired = desired
        self._project = desired.project
        self._problems: list[Problem] = []
        self._rescues = RescuePaths(root)
        self._previous = read_state(root)
        self._left_in_place = {**self._previous.left_in_place, **left_in_place}
        self._returning = ReturningData(root, self._previous.set_aside)
        self._in_targets = self._placed(desired, self._problems)
        self._listed = self._in_targets
        """What the marked blocks name."""
        if desired.team:
            team = self._placed(desired.team, [])
            self._listed = ignore_personal.listed_in_blocks(self._project.files, self._in_targets, team)
            self._in_targets = ignore_personal.out_of_sight(self._in_targets, self._listed)
        records = OwnershipRecords(self._previous, stored, self._project.files.tracked, claims)
        self._ownership = Ownership(workspace, records, self._target_folders())
        self._client_files = ClientFilePlanner(workspace, records, desired, self._rescues)
        self._ours: set[str] = set()
        """The paths that a step replaces or removes."""
        self._runtime: dict[str, Sequence[str]] = {}
        self._scanned: dict[str, ScannedOutput] = {}
        self._not_checked_out = {step for path in self._project.files.not_checked_out for step in lineage(path)}

    def plan(self, folder: str) -> Plan:
        """Plan all the writes. The package is for the scope of `folder`."""
        package = self._desired.package(folder)
        wanted = self._in_targets | {output.path: output for output in package.outputs(PACKAGE)}
        outputs = self._output_steps(wanted)
        self._problems += target_folders.clashes(self._workspace, self._project, self._in_targets, self._ours)
        self._problems += twins(self._workspace, self._desired, self._in_targets, self._ours)
        self._problems += unreadable_files(self._workspace, self._desired)
        growing, shrinking = self._block_steps()
        client_files = self._client_files.steps()
        self._problems += self._client_files.problems
        problems = self._unaccepted()
        notes = {_note_id(found): found for found in notes_in([*self._desired.problems, *problems])}
        authored = [step for step in authored_steps(self._workspace) if step.path not in self._client_files.rewritten]
        inputs = [*authored, *self._lock_step()]
        steps = (
            *inputs,
            *home_block(self._workspace),
            *growing,
            *outputs,
            *self._plugin_data_steps(),
            *self._launcher_steps(),
            *self._returning.tidying(outputs),
            *client_files,
            *shrinking,
            *self._state_step(package.scope.path, wanted, outputs, sorted(notes)),
        )
        return Plan(
            desired=self._desired,
            scope=package.scope,
            steps=steps,
            outputs=wanted,
            ownership=self._ownership,
            problems=problems,
            scanned=self._scanned,
            new_notes=self._new_notes(notes) if inputs else (),
        )

    def removal(self) -> tuple[list[Step], list[Problem]]:
        """Plan the removal of all output, of the package and of our records. The resolution must be empty."""
        outputs = self._output_steps({})
        _, blocks_left = self._block_steps()
        steps = [*outputs, *self._launcher_steps(), *self._client_files.steps(), *blocks_left]
        for path in (STAMP, STATE):
            found = scan(self._workspace.root / path)
            if found:
                steps.append(Step(path, found, Tree(), "local"))
        return steps, self._client_files.problems

    def _placed(self, desired: DesiredOutput, problems: list[Problem]) -> dict[str, Output]:
        """Return the output for the targets and the plugins by its real path, in the scopes that are checked out."""
        scopes = desired.resolution.scopes
        checked_out = [output for output in desired.delivery.outputs if scopes[output.scope].checked_out]
        placed = target_folders.place(self._workspace, self._project, checked_out, problems)
        return placed | {output.path: output for output in desired.delivery.plugin_outputs}

    def _unaccepted(self) -> tuple[Problem, ...]:
        """Return the plan's problems, less the accepted ones.

        An unused `accept` entry is reported too, unless an error or an offline source may have hidden its warning.
        """
        desired = self._desired
        problems = list(self._problems)
        everything = [*desired.all_problems, *problems]
        if not errors_in(everything) and not desired.resolution.unverified:
            problems += idle_entries(everything, self._project.config.accepted)
        return desired.unaccepted(problems)

    def _new_notes(self, notes: Mapping[str, Problem]) -> tuple[Problem, ...]:
        """Return the notes that the last sync did not have.

        In a checkout that was never synced, a note is new if its component differs from the lock's.
        """
        if not self._previous.is_lost:
            return tuple(found for name, found in notes.items() if name not in self._previous.notes)
        locked = self._stored.lock.components
        same = {str(key) for key, component in self._desired.lock.components.items() if locked.get(key) == component}
        return tuple(found for found in notes.values() if found.key not in same)

    def _target_folders(self) -> set[str]:
        """List the folders that may hold output.

        Those beside any agent file count, because output moves with its folder.
        """
        root = self._workspace.root
        folders = {parent(path) for path in (*self._in_targets, *self._listed)}
        for scope in self._project.agent_folders:
            for folder in self._desired.targets.folders:
                path = join(scope, folder.path)
                if self._workspace.watch(path) and (root / path).is_dir() and real(root, path) == path:
                    folders.add(path)
        if self._workspace.watch(PLUGINS):
            folders.add(PLUGINS)
        targets = {*known_folders(), *(folder.path for folder in self._desired.targets.folders)}
        return folders | set(moved_folders(root, self._previous.written, targets))

    def _launcher_steps(self) -> Iterator[Step]:
        return launcher_steps(self._workspace, self._desired.delivery.hooks.committed_files(), self._rescues)

    def _plugin_data_steps(self) -> Iterator[Step]:
        before = {**data_folders(self._stored.lock), **self._previous.plugin_data}
        yield from data_steps(self._workspace.root, before, data_folders(self._desired.lock))
        # No launcher starts a skill, so nothing else would make its data folder.
        for folder in sorted({found.data_folder for found in self._desired.resolution.components.values()} - {""}):
            path = f"{folder}/.gitignore"
            if not self._workspace.watch(path):
                yield from file_step(self._workspace, path, File.of(b"*\n"), "local")

    def _lock_step(self) -> Iterator[Step]:
        lock = self._desired.lock
        if lock != self._stored.lock or self._stored.condition != "whole":
            yield from file_step(self._workspace, LOCK, File.of(render_lock(lock)), "lock")

    def _output_steps(self, wanted: Mapping[str, Output]) -> list[Step]:
        steps = []
        for path in sorted({*wanted, *self._ownership.paths}):
            self._scanned[path] = self._scan(path, wanted.get(path))
            found = self._scanned[path].found
            step = self._writing(wanted[path], found) if path in wanted else self._removing(path, found)
            if step:
                self._ours.add(path)
                steps.append(step)
        return steps

    def _writing(self, output: Output, found: FoundFiles) -> Step | None:
        path = output.path
        is_in_place = found.files.matches(output.files.hashes(), modes=self._workspace.has_modes)
        if is_in_place and not self._returning.waits_for(path):
            return None
        is_unseen = output.target and path in self._not_checked_out and not self._ownership.is_committed(path)
        is_foreign = found.files.without_litter() and not self._ownership.owns(path, found.files, wanted=True)
        if is_unseen or is_foreign:
            self._problems.append(target_folders.clash(path, output, self._project.config))
            return None
        step = Step(path, found.files, output.files, "output", key=output.key, target=output.target, data=found.data)
        return self._rescuing(self._returning.brought_by(step))

    def _removing(self, path: str, found: FoundFiles) -> Step | None:
        if found.files.without_litter() and not self._ownership.owns(path, found.files, wanted=False):
            return None
        if not os.path.lexists(self._workspace.root / path):
            return None
        target = None if is_within(path, PACKAGE) else parent(path)
        return self._rescuing(Step(path, found.files, Tree(), "output", target=target, data=found.data))

    def _rescuing(self, step: Step) -> Step:
        """Give a step a place for whatever it would otherwise destroy."""
        cause: Cause
        if step.before.without_litter() and self._ownership.is_edited(step.path, step.before, step.after.hashes()):
            cause = "conflict" if self._is_conflicted(step) else "edit"
        elif step.data and not step.after:
            cause = "data"
        else:
            return step
        return replace(step, rescue=self._rescues.take(step.path), cause=cause)

    def _is_conflicted(self, step: Step) -> bool:
        if not self._ownership.is_committed(step.path):
            return False
        found = on_disk(self._workspace.root / step.path, skipping(step.data))
        return any(has_markers(file.read()) for name, file in found.items() if file != step.after.get(name))

    def _scan(self, path: str, output: Output | None) -> ScannedOutput:
        shipped = self._ownership.shipped(path)
        rules = self._ownership.rules(path)
        if output:
            shipped.update(output.files)
            # Without the source, the rules are those of the last sync.
            with expecting("offline"):
                rules = [*own_rules(output.files), *keep_rules(self._project.config, output)]
                rules += map(literal, self._left_in_place.get(path, ()))
            if rules:
                self._runtime[path] = rules
        runtime = RuntimeRules(shipped, rules)
        if parent(path) in self._ours:
            # Below a link or a file that an earlier step removes, nothing will be found.
            return ScannedOutput(runtime, FoundFiles(Hashes()))
        return ScannedOutput(runtime, runtime.find(self._workspace.root / path))

    def _block_steps(self) -> tuple[list[Step], list[Step]]:
        return FolderBlocks(self._workspace, self._project.config).steps(self._listed, self._ownership)

    def _state_step(
        self, scope: str, wanted: Mapping[str, Output], steps: Sequence[Step], notes: list[str]
    ) -> Iterator[Step]:
        commits = {}
        for key, component in self._desired.resolution.components.items():
            if component.inputs.commit and key.kind.takes_overlays:
                commits[str(key)] = component.inputs.commit
        state = State(
            package=scope,
            written={path: output.files.hashes() for path, output in wanted.items()},
            commits=commits,
            patches=self._patches(),
            rescued=self._rescued_origins(steps),
            runtime=self._runtime,
            entries=self._desired.lock.entries,
            found=self._client_files.layouts,
            left_in_place={path: names for path, names in self._left_in_place.items() if names},
            plugin_data={**self._previous.plugin_data, **data_folders(self._desired.lock)},
            set_aside=self._returning.after(steps),
            notes=notes,
        )
        self._workspace.watch(STATE)
        found = scan(self._workspace.root / STATE)
        after = Tree.single(state.render())
        if found != after.hashes():
            yield Step(STATE, found, after, "local")

    def _patches(self) -> dict[str, str]:
        """Return the text of each patch in use, from which an edited version can be rebuilt after the patch changes."""
        patches = {}
        for key, override in self._project.config.overrides.items():
            if override.mode != "patch" or key not in self._desired.resolution.components:
                continue
            with expecting("limit", "offline"):
                if override.files is None:
                    data = self._workspace.read(override.path, _MAX_REMEMBERED_PATCH)
                else:
                    data = override.files[WHOLE].read()
                patches[str(key)] = to_lf(data or b"").decode("latin-1")
        return patches

    def _rescued_origins(self, steps: Sequence[Step]) -> dict[str, EditOrigin]:
        """Remember the version that each rescued edit started from.

        Without it, an edit could not be told from the undoing of upstream's changes.
        """
        origins = dict(self._previous.rescued)
        rescues = [step for step in steps if step.rescue]
        if rescues:
            origins = {path: origin for path, origin in origins.items() if os.path.lexists(self._workspace.root / path)}
        for step in rescues:
            origin = self._ownership.edit_origin(step.path, step.key) if step.key else None
            if origin:
                origins[str(step.rescue)] = origin
        return origins


def _note_id(note: Problem) -> str:
    return f"{note.code} {note.key} {note.message}"
