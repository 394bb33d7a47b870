"""The trip that every command makes: read the project, pin, resolve, plan, then apply or only show.

A command that edits does so in the workspace, in memory. Its edits are read like any file and become part of the plan.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from plugin_loom.base.disk import discard
from plugin_loom.base.errors import PluginLoomError, Problem, errors_in, failure, raise_errors
from plugin_loom.base.filenames import CACHE, CONFIG, HOME, LOCK, PERSONAL, STAMP
from plugin_loom.base.git import Git
from plugin_loom.base.locking import locked
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import real
from plugin_loom.base.trees import MIB, Hashes
from plugin_loom.clients.known import file_patterns, known_clients, known_folders
from plugin_loom.clients.targets import Targets
from plugin_loom.components.component import Component
from plugin_loom.components.resolution import Resolution
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.lock.freshness import differences, staleness
from plugin_loom.lock.stored import StoredLock, read_lock
from plugin_loom.output import writer
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.output.file_steps import authored_steps, rescue_warning
from plugin_loom.output.plan import Plan, Planner
from plugin_loom.output.sparse import left_behind
from plugin_loom.output.step import Step
from plugin_loom.output.windows import windows_notes
from plugin_loom.pipeline.global_config import existing, refusals
from plugin_loom.pipeline.problem_lines import as_on_disk
from plugin_loom.pipeline.request import Outcome, Request, file_errors, locate_for
from plugin_loom.pipeline.shortcut import AtThePins, Summary, render_sync, unchanged
from plugin_loom.pipeline.stamping import moment_past, stamp_as_left
from plugin_loom.project import splice
from plugin_loom.project.config import Config
from plugin_loom.project.config_reader import combined, read_layer
from plugin_loom.project.layer import Layer
from plugin_loom.project.personal import Personal, read_personal
from plugin_loom.project.reader import KnownOutput, ProjectReader, authored_paths
from plugin_loom.project.repository import FileQuery, list_files
from plugin_loom.project.scopes import Project
from plugin_loom.project.workspace import Workspace
from plugin_loom.resolve.checkout import PersonalResolver, Team, skills_at_pins, with_link_hints
from plugin_loom.resolve.policy import breaches
from plugin_loom.resolve.resolver import resolve, with_groups_expanded
from plugin_loom.sources.bases import BaseReader
from plugin_loom.sources.cache import Cache
from plugin_loom.sources.pinned import Pins

MAX_LOCK = 250 * MIB


@contextmanager
def start(
    request: Request, *, writes: bool = False, default_root: Path | None = None, cache: Cache | None = None
) -> Iterator["Session"]:
    """Hold the project for one command. With `default_root`, it need not have a config yet."""
    with file_errors():
        root, folder = locate_for(request, default_root)
    writes = writes and not request.dry_run
    wait = partial(request.observer.waiting, "another plugin-loom command in this project")
    with file_errors(root), existing(root), locked(root, wait, shared=not writes and (root / CONFIG).exists()):
        session = Session(request, root, folder, cache)
        had_cache = (root / CACHE).exists()
        try:
            if writes:
                session.warnings += writer.recover(root)
            yield session
        except PluginLoomError as failed:
            raise PluginLoomError(*(as_on_disk(session.workspace, problem) for problem in failed.problems)) from None
        finally:
            session.cache.close()
            if not had_cache:
                _leave_nothing_without_a_project(root)


def _leave_nothing_without_a_project(root: Path) -> None:
    if not (root / CONFIG).exists() and real(root, CACHE) == CACHE:
        with suppress(OSError):
            discard(root / CACHE)
            (root / HOME).rmdir()


class Session:
    def __init__(self, request: Request, root: Path, folder: str, cache: Cache | None = None) -> None:
        self.request = request
        self.root = root
        self.folder = folder
        """The working folder, from the root."""
        self.workspace = Workspace(root)
        self.cache = cache or Cache(root, Git(request.observer, root), offline=request.offline)
        self.git = self.cache.git
        self.claimed: dict[str, Sequence[Hashes]] = {}
        """Paths that the command takes over, each with the contents that it may drop without a rescue."""
        self.warnings: list[Problem] = []
        """Those of this command alone, as opposed to those that the project has for as long as it is unchanged."""
        self.notices: list[str] = []
        self.stamped: AtThePins | None = None
        """Set if the stamp shows that only working copies can have changed. The lock then stands for the pins."""
        self._began = moment_past(root)
        self._pinned_skills: dict[str, Sequence[str]] = {}
        self._read_layer = lru_cache(1)(partial(read_layer, known_targets=known_clients()))
        self._combined = lru_cache(1)(combined)
        self._list_files = lru_cache(1)(list_files)

    @property
    def config_text(self) -> str:
        text = self.workspace.text(CONFIG)
        if text is None:
            raise failure("config-missing", f"there is no {CONFIG}", hint="start a project with `plugin-loom init`")
        return text

    @property
    def own_layer(self) -> Layer:
        text = self.config_text
        layer = self._read_layer(text, is_validated=self._is_validated("config", text.encode()))
        self.cache.validated.add("config", text.encode())
        return layer

    @cached_property
    def bases(self) -> BaseReader:
        return BaseReader(self.pins, known_clients())

    @property
    def config(self) -> Config:
        """With all that its bases bring, which may have to be fetched. From here on its policy guards the cache."""
        own = self.own_layer
        inherited = self.bases.layers(own) if own.data.get("extends") else []
        config = self._combined((*inherited, own))
        self.cache.policy = config.policy
        return config

    def entry_of(self, source_id: str) -> splice.Path:
        """Where to edit a source. One that only a base has first gets an entry in the project's config."""
        if self.config.sources[source_id].index is None:
            self.edit_config(splice.extend, ("sources",), [{"id": source_id}])
        index = self.config.sources[source_id].index
        assert index is not None
        return "sources", index

    def _is_validated(self, schema: str, data: bytes) -> bool:
        return bool(self.stamped) or self.cache.validated.has(schema, data)

    def edit_config(self, change: Callable[..., str], *arguments: object) -> None:
        """`change` is one of `splice`, and gets the config's text before the arguments."""
        self.workspace.write(CONFIG, change(self.config_text, *arguments).encode())

    @cached_property
    def stored(self) -> StoredLock:
        data = self.workspace.read(LOCK, MAX_LOCK)
        if data is None:
            return read_lock(None)
        stored = read_lock(data, is_validated=self._is_validated("lock", data))
        self.cache.validated.add("lock", data)
        return stored

    @cached_property
    def pins(self) -> Pins:
        return Pins(self.cache, self.stored, self.workspace, self.warnings)

    @cached_property
    def personal(self) -> Personal:
        """A command that must give what the team has sets this to nothing."""
        return read_personal(self.workspace.text(PERSONAL))

    @property
    def targets(self) -> Targets:
        return Targets(self.config.targets, is_global=self.request.is_global)

    def project(self) -> Project:
        config = self.config
        lock = self.stored.lock
        patterns = file_patterns(self.targets.clients)
        files = self._list_files(self.root, FileQuery(authored_paths(config), patterns))
        self.workspace.not_checked_out = files.not_checked_out
        generated = KnownOutput(known_folders(), lock.scopes, lock.targets)
        return ProjectReader(self.workspace, config, files, generated).read()

    def expanded_project(self) -> Project:
        """With the members of each group. This may have to fetch."""
        return with_groups_expanded(self.project(), self.pins)

    def resolve(self) -> DesiredOutput:
        """Problems are left in the result."""
        targets = self.targets
        project = self.expanded_project()
        known = self.stamped
        resolution = resolve(self.workspace, project, self.pins, targets.forms, from_lock=known is not None)
        if known:
            problems = tuple(dict.fromkeys([*known.problems, *resolution.problems]))
            resolution = replace(resolution, problems=problems, unverified=())
        elif self.request.is_global:
            resolution = replace(resolution, problems=(*refusals(project, resolution), *resolution.problems))
        if not known:
            resolution = self._with_policy(project.config, resolution)
        team = DesiredOutput(project, resolution, targets)
        if errors_in(resolution.problems):
            return replace(team, resolution=with_link_hints(resolution, project, self.personal))
        return self._personalised(team) if self.personal else team

    def _with_policy(self, config: Config, resolution: Resolution) -> Resolution:
        problems = resolution.problems
        if config.policy and not errors_in(problems):
            problems = (*breaches(config, resolution, self.pins), *problems)
        unverified = (*(base.id for base in config.bases if base.unverified), *resolution.unverified)
        return replace(resolution, problems=problems, unverified=unverified)

    def _personalised(self, team: DesiredOutput) -> DesiredOutput:
        linked = [source for source in team.project.config.repositories if source.id in self.personal.links]
        known = self.stamped
        self._pinned_skills = dict(known.skills) if known else skills_at_pins(self.pins, linked)
        base = Team(team.project, team.resolution, self.config.sources.values(), self._pinned_skills)
        resolver = PersonalResolver(self.workspace, base, self.pins, self.personal)
        project, resolution = resolver.resolve(team.targets.forms)
        return replace(team, project=project, resolution=resolution, team=team, notes=tuple(resolver.notes))

    def staleness(self, desired: DesiredOutput) -> list[Problem]:
        return staleness(self.stored, desired.lock, desired.resolution.failed)

    def resolve_locked(self) -> DesiredOutput:
        desired = self.resolve()
        raise_errors([*desired.problems, *self.staleness(desired)])
        return desired

    def resolve_to_report(self) -> DesiredOutput:
        """For commands that only look: they show what `sync` would make, and warn if the lock says otherwise."""
        desired = self.resolve()
        raise_errors(desired.problems)
        self.warnings += desired.unaccepted(desired.project.problems)
        self.warnings += [problem.as_warning() for problem in self.staleness(desired)]
        return desired

    def planner(self, desired: DesiredOutput) -> Planner:
        return Planner(self.workspace, self.stored, desired, self.claimed)

    def plan(self, folder: str | None = None, desired: DesiredOutput | None = None) -> Plan:
        """The package is for `folder`, or else for the working folder."""
        desired = desired or self.resolve()
        if errors_in(desired.resolution.problems):
            raise_errors(desired.problems)
        # A whole resolution can be planned, so one run reports what is wrong with the config and with the disk.
        plan = self.planner(desired).plan(folder or self.folder)
        raise_errors([*desired.problems, *plan.problems])
        return plan

    def sync(self, folder: str | None = None) -> Outcome:
        return self.commit(self.plan(folder))

    def commit(self, plan: Plan, tidying: Sequence[Step] = ()) -> Outcome:
        resolution = plan.desired.resolution
        dry_run = self.request.dry_run
        summary = _summary(plan)
        if self.personal.links:
            known = AtThePins(plan.desired.for_team.resolution.problems, self._pinned_skills)
            summary = summary._replace(at_the_pins=known)
        if not dry_run:
            staged = writer.apply(self.root, [*plan.steps, *tidying])
            if self.is_fully_checked(plan) and (plan.steps or not unchanged(self.root, plan.scope.path)):
                stamp = stamp_as_left(self.workspace, plan, began=self._began, staged=staged)
                writer.remember(self.root, STAMP, render_sync(self.root, stamp, summary, plan.desired.project.scopes))
        rescues = [rescue_warning(step, resolution, dry_run=dry_run) for step in plan.steps if step.rescue]
        self.warnings += left_behind(self.stored.lock, plan.desired)
        if self.stored.condition in ("conflicted", "version 1"):
            self.notices.append(f"{LOCK} was {self.stored.condition}, and is written anew")
        if plan.steps:
            self.notices += windows_notes(resolution, plan.desired.delivery)
        return Outcome(
            summary,
            warnings=(*self.warnings, *summary.warnings, *rescues),
            differences=tuple(differences(self.stored.lock, plan.desired.lock)),
            steps=plan.steps,
            notices=(*self.notices, *summary.notes),
        )

    def is_fully_checked(self, plan: Plan) -> bool:
        """Whether being offline has left nothing open. A policy then cannot tell a branch from a tag."""
        is_policy_open = self.request.offline and bool(self.cache.policy)
        return not plan.desired.resolution.unverified and not is_policy_open

    def write(self, steps: Sequence[Step] | None = None) -> Outcome:
        """Write without syncing: `steps`, or else the command's edits."""
        steps = tuple(authored_steps(self.workspace) if steps is None else steps)
        if not self.request.dry_run:
            writer.apply(self.root, steps)
        return Outcome(None, tuple(self.warnings), steps=steps, notices=tuple(self.notices))


def _summary(plan: Plan) -> Summary:
    desired = plan.desired
    targets = [client.name for client in desired.targets.clients]
    return Summary(
        scope=plan.scope.path,
        counts=count_by_noun(desired.resolution.components.values() if targets else plan.scope.components),
        scopes=len(desired.resolution.scopes),
        targets=list(dict.fromkeys(targets)),
        warnings=(*desired.problems, *plan.problems),
        notes=desired.notes,
    )


def count_by_noun(components: Iterable[Component]) -> list[tuple[str, int]]:
    """With nothing at all, there are no skills."""
    counts = Counter(component.kind for component in components)
    return [(kind.noun, counts[kind]) for kind in KINDS if counts[kind]] or [(SKILL.noun, 0)]
