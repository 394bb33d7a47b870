"""The trip that every command makes: read the project, pin, weave, plan, then apply or only show.

A command that edits does so in the workspace, in memory. Its edits are read like any file and become part of the plan.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from plugin_loom.base.disk import discard, observe
from plugin_loom.base.errors import Problem, failure, raise_errors
from plugin_loom.base.git import Git
from plugin_loom.base.locking import locked
from plugin_loom.base.paths import lineage, real
from plugin_loom.base.trees import MIB, Hashes
from plugin_loom.lock.format import Lock
from plugin_loom.lock.freshness import differences, staleness
from plugin_loom.lock.stored import StoredLock, read_lock
from plugin_loom.model import Resolution
from plugin_loom.output import writer
from plugin_loom.output.plan import Plan, authored_steps, lock_for, make_plan, rescue_warning
from plugin_loom.output.writer import Step
from plugin_loom.pipeline import shortcut
from plugin_loom.pipeline.request import Outcome, Request, file_errors
from plugin_loom.project.config import Config, read_config
from plugin_loom.project.layout import CACHE, CONFIG, HOME, LOCK, STAMP
from plugin_loom.project.locate import locate
from plugin_loom.project.repository import survey
from plugin_loom.project.scopes import Project, authored_folders, read_project
from plugin_loom.project.workspace import Workspace
from plugin_loom.resolve.resolver import resolve
from plugin_loom.sources.cache import Cache


@dataclass(frozen=True)
class Planned:
    project: Project
    resolution: Resolution
    plan: Plan
    folder: str

    @cached_property
    def lock(self) -> Lock:
        return lock_for(self.project.config, self.resolution)


@contextmanager
def start(request: Request, writes: bool = False, default_root: Path | None = None) -> Iterator["Trip"]:
    """Hold the project for one command. With `default_root`, it need not have a config yet."""
    with file_errors():
        root, folder = locate(request.project_root, request.cwd, default_root)
    writes = writes and not request.dry_run

    def wait() -> None:
        request.observer.waiting("another plugin-loom command in this project")

    with file_errors(root), locked(root, wait, shared=not writes and (root / CONFIG).exists()):
        trip, had_cache = Trip(request, root, folder), (root / CACHE).exists()
        try:
            trip.warnings += writer.recover(root) if writes else []
            yield trip
        finally:
            trip.cache.close()
            if not had_cache and not (root / CONFIG).exists() and real(root, CACHE) == CACHE:
                # No project came of it, so nothing is left behind.
                with suppress(OSError):
                    discard(root / CACHE)
                    (root / HOME).rmdir()


class Trip:
    def __init__(self, request: Request, root: Path, folder: str) -> None:
        self.request, self.root, self.folder = request, root, folder
        self.workspace = Workspace(root)
        self.git = Git(request.observer)
        self.cache = Cache(root, self.git, request.offline)
        self.moved: dict[str, str] = {}
        """The new commit of each source whose pin the command moves."""
        self.claimed: dict[str, Sequence[Hashes]] = {}
        """Paths that the command takes over: see `Ownership`."""
        self.warnings: list[Problem] = []
        self.notices: list[str] = []
        self._parse = lru_cache(1)(read_config)
        self._survey = lru_cache(1)(survey)

    @property
    def config_text(self) -> str:
        if (text := self.workspace.text(CONFIG)) is None:
            raise failure("config-missing", f"there is no {CONFIG}", hint="start a project with `plugin-loom init`")
        return text

    @property
    def config(self) -> Config:
        return self._parse(self.config_text)

    def edit_config(self, change: Callable[[str], str]) -> None:
        self.workspace.write(CONFIG, change(self.config_text).encode())

    @cached_property
    def stored(self) -> StoredLock:
        return read_lock(self.workspace.read(LOCK, limit=250 * MIB))

    def project(self) -> Project:
        config, lock = self.config, self.stored.lock
        found = self._survey(self.root, tuple(authored_folders(config)))
        return read_project(self.workspace, config, found, lock.scopes, lock.targets)

    def resolve(self) -> tuple[Project, Resolution]:
        """Problems are left in the resolution."""
        project = self.project()
        return project, resolve(self.workspace, project, self.stored, self.cache, self.moved)

    def staleness(self, project: Project, resolution: Resolution) -> list[Problem]:
        return staleness(self.stored, lock_for(project.config, resolution), resolution.failed)

    def resolve_locked(self) -> tuple[Project, Resolution]:
        project, resolution = self.resolve()
        raise_errors([*resolution.problems, *self.staleness(project, resolution)])
        return project, resolution

    def resolve_to_report(self) -> tuple[Project, Resolution]:
        """For commands that only look: they show what `sync` would make, and warn if the lock says otherwise."""
        project, resolution = self.resolve()
        raise_errors(resolution.problems)
        self.warnings += [problem.as_warning() for problem in (*project.problems, *self.staleness(project, resolution))]
        return project, resolution

    def plan(self, folder: str | None = None, resolved: tuple[Project, Resolution] | None = None) -> Planned:
        project, resolution = resolved or self.resolve()
        raise_errors(resolution.problems)
        plan = make_plan(self.workspace, project, self.stored, resolution, folder or self.folder, self.claimed)
        raise_errors(plan.problems)
        return Planned(project, resolution, plan, folder or self.folder)

    def sync(self, folder: str | None = None) -> Outcome:
        return self.commit(self.plan(folder))

    def commit(self, planned: Planned, tidying: Sequence[Step] = ()) -> Outcome:
        resolution, plan, loadout = planned.resolution, planned.plan, planned.resolution.loadout(planned.folder)
        lasting = (*resolution.problems, *plan.problems)
        has_targets = bool(planned.project.config.targets)
        summary = shortcut.Summary(loadout.scope, len(loadout.skills), len(loadout.servers), has_targets, lasting)
        if not self.request.dry_run:
            writer.apply(self.root, [*plan.steps, *tidying])
            if not resolution.unverified:
                self._stamp(planned, summary)
        rescues = [rescue_warning(step, resolution, self.request.dry_run) for step in plan.steps if step.rescue]
        changes = tuple(differences(self.stored.lock, planned.lock))
        if self.stored.condition in ("conflicted", "version 1"):
            self.notices.append(f"{LOCK} was {self.stored.condition}, and is written anew")
        return Outcome(summary, (*self.warnings, *lasting, *rescues), changes, plan.steps, tuple(self.notices))

    def write(self, steps: Sequence[Step] | None = None) -> Outcome:
        """Write without syncing: `steps`, or else the command's edits."""
        steps = tuple(authored_steps(self.workspace) if steps is None else steps)
        if not self.request.dry_run:
            writer.apply(self.root, steps)
        return Outcome(None, tuple(self.warnings), (), steps, tuple(self.notices))

    def _stamp(self, planned: Planned, summary: shortcut.Summary) -> None:
        plan = planned.plan
        touched = {path for step in plan.steps for path in lineage(step.path)}
        seen = {
            path: observe(self.root / path) if touched and real(self.root, path) in touched else was
            for path, was in self.workspace.seen.items()
        }
        found = planned.project.survey
        found = replace(found, present=frozenset(p for p in found.present if os.path.lexists(self.root / p)))
        data = shortcut.render(self.root, seen, found, plan.outputs, plan.folders, planned.project.scopes, summary)
        writer.remember(self.root, STAMP, data)
