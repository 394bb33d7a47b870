"""A project and its sources give a resolution. Nothing here prints or writes, and a problem does not stop the rest."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from plugin_loom.base.errors import Place, PluginLoomError, Problem, about, collecting, error, failure, placed, warning
from plugin_loom.base.trees import Tree
from plugin_loom.components.validate import check_paths
from plugin_loom.lock.freshness import recipe_detail
from plugin_loom.lock.stored import StoredLock
from plugin_loom.model import SERVER_PREFIX, Pin, Resolution, Server, Skill, is_server
from plugin_loom.overlays.patch import FAILED
from plugin_loom.project.config import Config, Pick, Source
from plugin_loom.project.layout import LOCK
from plugin_loom.project.scopes import Project
from plugin_loom.project.workspace import Workspace
from plugin_loom.resolve.build import Loom, Overlay, read_overlay, recipe_for
from plugin_loom.resolve.scopes import assemble
from plugin_loom.resolve.upgrade import advice
from plugin_loom.sources.cache import Cache, is_commit
from plugin_loom.sources.discovery import Shelf
from plugin_loom.sources.servers import find_server, uses_plugin_files
from plugin_loom.sources.store import Entry


def resolve(
    workspace: Workspace, project: Project, stored: StoredLock, cache: Cache, moved: Mapping[str, str]
) -> Resolution:
    """`moved` gives the commit of each source whose pin the command moves."""
    config, problems = project.config, list(project.problems)
    selections = {path: project.selection(scope) for path, scope in project.scopes.items()}
    active = {key for selection in selections.values() for key in selection.keys}
    overlays: dict[str, Overlay] = {}
    for key, override in config.overrides.items():
        with collecting(problems):
            overlays[key] = read_overlay(workspace, project.survey, override, problems)

    def work(source: Source) -> _SourceResolver:
        return _SourceResolver(config, source, stored, cache, active, overlays).run(moved.get(source.id))

    results = cache.in_parallel(work, config.sources.values())
    problems += [problem for result in results for problem in result.problems]
    skills = {key: skill for result in results for key, skill in result.skills.items()}
    servers = {key: server for result in results for key, server in result.servers.items()}
    for name in project.local_skills:
        with collecting(problems):
            skills[name] = Loom(cache.git, config.has_target("loom"), problems).local(name, workspace, project.survey)
    loadouts = assemble(project, selections, skills, servers, problems)
    return Resolution(
        {result.source.id: result.source.pin(result.commit) for result in results},
        skills,
        servers,
        selections,
        loadouts,
        tuple(dict.fromkeys(problems)),
        frozenset(active - {*skills, *servers}),
        tuple(result.source.id for result in results if result.unverified),
    )


def pinned_commit(source: Source, stored: StoredLock, cache: Cache, problems: list[Problem]) -> str:
    """The lock's commit for a source, or else where its ref points now."""
    if not is_commit(source.ref) and (commit := stored.commit(source)):
        return commit
    try:
        revision = cache.revision(source.repo, source.ref, source.id)
    except PluginLoomError as failed:
        at = source.ref_at if failed.code == "unknown-ref" else source.at
        raise PluginLoomError(*(placed(problem, f"source `{source.id}`", at) for problem in failed.problems)) from None
    if revision.shadows_branch:
        message = f"source `{source.id}` has both a tag and a branch `{source.ref}`, and the tag is taken"
        problems.append(
            warning("ambiguous-ref", message, source.ref_at, f"for the branch, write `refs/heads/{source.ref}`")
        )
    return revision.commit


def open_shelf(cache: Cache, source: Source, pin: Pin) -> Shelf:
    with about(f"source `{source.id}`", source.at):
        return Shelf(cache.snapshot(pin, source.id))


@dataclass
class _SourceResolver:
    """One source's share of the work, done in a thread of its own."""

    config: Config
    source: Source
    stored: StoredLock
    cache: Cache
    active: Collection[str]
    overlays: Mapping[str, Overlay]
    commit: str = ""
    unverified: bool = False
    skills: dict[str, Skill] = field(default_factory=dict)
    servers: dict[str, Server] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def run(self, moved_to: str | None) -> "_SourceResolver":
        with collecting(self.problems):
            self.commit = moved_to or pinned_commit(self.source, self.stored, self.cache, self.problems)
            self.build(open_shelf(self.cache, self.source, self.source.pin(self.commit)))
        if self.commit and any(problem.code == "offline" for problem in self.problems):
            self.skills, self.servers, self.problems, self.unverified = {}, {}, [], True
            self.trust_the_lock()
        return self

    def picks(self) -> dict[str, Pick]:
        """The first mention of each name."""
        return {pick.name: pick for pick in reversed(self.config.picks(self.source.id))}

    def build(self, shelf: Shelf) -> None:
        source, subject, picks = self.source, f"source `{self.source.id}`", self.picks()
        self.problems += [placed(problem, subject, source.at) for problem in shelf.manifest.warnings]
        overridden = {o.pick.name: o.pick for o in self.config.overrides.values() if o.pick.source == source.id}
        folders = {}
        for name, pick in sorted({**overridden, **picks, **source.aliases}.items()):
            try:
                with about(subject, pick.at):
                    if not is_server(name):
                        folders[name] = shelf.find(name, source.alias_of(name))
                    else:
                        self.build_server(shelf, name, name in overridden or name in source.aliases)
            except PluginLoomError as failed:
                if failed.code.startswith("fetch-"):
                    raise
                self.problems += failed.problems
        wanted = {n: folder for n, folder in folders.items() if f"{source.id}/{n}" in self.active or n in overridden}
        with about(subject, source.at):
            self.fetch(shelf, wanted)
        loom = Loom(self.cache.git, self.config.has_target("loom"), self.problems)
        for name, folder in wanted.items():
            key, at = f"{source.id}/{name}", (picks.get(name) or overridden[name]).at
            with collecting(self.problems):
                if key not in self.active:
                    self.check_idle_override(overridden[name], wanted, name in picks)
                if name not in overridden or key in self.overlays:
                    with self.advising_rebase(name, shelf, folder):
                        skill = loom.shared(source, name, shelf.snapshot, folder, self.overlays.get(key), at)
                    self.skills |= {key: skill} if key in self.active else {}

    @contextmanager
    def advising_rebase(self, name: str, shelf: Shelf, folder: str) -> Iterator[None]:
        """If a patch fitted the old pin but not this one, say what `update --rebase` would make of it."""
        try:
            yield
        except PluginLoomError as failed:
            if failed.code != FAILED:
                raise
            overlay = self.overlays[f"{self.source.id}/{name}"]
            hint = advice(self.cache, self.stored, self.source, overlay, shelf.snapshot, folder)
            raise PluginLoomError(*(replace(p, hint=hint or p.hint) for p in failed.problems)) from None

    def fetch(self, shelf: Shelf, folders: Mapping[str, str]) -> None:
        """All the files in one request. A fault in a skill's listing is reported when that skill is woven."""
        entries: list[Entry] = []
        for name, folder in folders.items():
            override = self.config.overrides.get(f"{self.source.id}/{name}")
            if not override or override.mode != "replace":
                with suppress(PluginLoomError):
                    entries += shelf.snapshot.listing(folder).files.values()
        shelf.snapshot.fetch(entries)

    def build_server(self, shelf: Shelf, name: str, customised: bool) -> None:
        if customised:
            raise failure("config-invalid", f"cannot give `{name}` an alias or an override: only skills have them")
        config = find_server(shelf, name.removeprefix(SERVER_PREFIX))
        if (key := f"{self.source.id}/{name}") in self.active:
            files = self.plugin_files(shelf, name) if uses_plugin_files(shelf, config) else {}
            self.servers[key] = Server(key, self.commit, config, files)

    def plugin_files(self, shelf: Shelf, name: str) -> Tree:
        try:
            files = next((s.files for s in self.servers.values() if s.files), None) or shelf.snapshot.tree("")
            check_paths(files)
        except PluginLoomError as failed:
            if failed.code not in ("bad-link", "limit", "unsafe-path"):
                raise
            detail = f"MCP server `{name.removeprefix(SERVER_PREFIX)}` needs a copy of the whole plugin"
            hint = "ask its maintainers to mend it, or stop selecting the server"
            raise PluginLoomError(replace(failed.problems[0], details=(detail,), hint=hint)) from None
        return files

    def check_idle_override(self, pick: Pick, folders: Mapping[str, str], is_picked: bool) -> None:
        keys = (f"{pick.source}/{name}" for name, folder in folders.items() if folder == folders[pick.name])
        if not is_picked and (other := next((key for key in keys if key in self.active), None)):
            message = f"the override `{pick.key}` is for the skill that is selected as `{other}`"
            raise failure("override-name", message, pick.at, f"change its key to `{other}`")
        message = f"no scope activates `{pick.key}`, so its override has no effect"
        self.problems.append(warning("override-inactive", message, pick.at, "select the skill, or drop the override"))

    def trust_the_lock(self) -> None:
        """Offline and without the source, what the lock records holds for as long as its recipe does."""
        lock, source, flat = self.stored.lock, self.source, self.config.has_target("loom")
        for name, pick in sorted(self.picks().items()):
            key = pick.key
            if key not in self.active or (key in self.config.overrides and key not in self.overlays):
                continue
            skill, server = lock.skills.get(key), lock.servers.get(key)
            reason = "it has no record of it"
            if lock.pins.get(source.id) != source.pin(self.commit):
                reason = "its source's entry changed"
            elif server and server.commit == self.commit:
                self.servers[key] = server
            elif skill and (skill.flat or not flat):
                reason = recipe_detail(skill.recipe, recipe_for(source, name, self.commit, self.overlays.get(key)))
                self.skills |= {} if reason else {key: replace(skill, flat=skill.flat if flat else None)}
            if key not in self.skills and key not in self.servers:
                message = f"{LOCK} is out of date for `{key}` ({reason}), and its source is not in the cache"
                hint = "run `plugin-loom sync` without `--offline`"
                self.problems.append(error("lock-stale", message, Place(LOCK), hint))
