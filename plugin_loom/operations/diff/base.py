"""`diff --base`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from plugin_loom.base.errors import Problem, collecting, errors_in, raise_errors, warning
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.paths import lineage, parent
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Flag, Key
from plugin_loom.kinds.known import in_kind_order
from plugin_loom.lock.format import Lock
from plugin_loom.lock.freshness import Action, Difference, action_between, differences
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.overlays.diff import FileDiff
from plugin_loom.pipeline.at_commit import at_commit, resolve_past
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_to_report
from plugin_loom.pipeline.session import Session, start
from plugin_loom.project.config import Config
from plugin_loom.project.history import PastCommit
from plugin_loom.project.personal import Personal
from plugin_loom.project.policy import POLICY_RULES
from plugin_loom.reports.changes import changes_between


@frozen
class FolderChange:
    """`actions` leaves out what the folder above has in the same way. The cost is of all that the folder gets."""

    path: str
    actions: Mapping[Key, Action]
    chars_before: int
    chars_after: int
    rule_chars_before: int
    rule_chars_after: int


@frozen
class Compared:
    ref: str
    commit: str
    settings: tuple[Difference, ...]
    """The changes to sources, targets, policy and what each source is allowed."""
    folders: tuple[FolderChange, ...]
    flags: tuple[Flag, ...]
    """What can run, and could not or ran differently before."""
    files: tuple[FileDiff, ...]
    warnings: tuple[Problem, ...]

    @property
    def changed(self) -> bool:
        return bool(self.settings or self.folders)


class _Choice(NamedTuple):
    what: str
    name: str


@frozen
class _Side:
    lock: Lock
    scopes: Mapping[str, frozenset[Key]]
    """All the components that each scope gets."""
    settings: Mapping[_Choice, str] | None
    """The config's choices, or None if the config cannot be read."""

    def at(self, folder: str) -> frozenset[Key]:
        nearest_first = (self.scopes[path] for path in reversed(lineage(folder)) if path in self.scopes)
        return next(nearest_first, frozenset())

    def chars(self, folder: str) -> int:
        return sum(self.lock.components[key].chars for key in self.at(folder) if key.kind.is_listed)

    def rule_chars(self, folder: str) -> int:
        return sum(self.lock.components[key].chars for key in self.at(folder) if not key.kind.is_listed)


def compare_with(request: Request, ref: str) -> Compared:
    with start(request) as session:
        commit = PastCommit(session.cache.git, session.root, ref)
        new = _desired_side(resolve_to_report(session, Personal()))
        with at_commit(session, commit) as past:
            old = _past_side(past, commit, ref, session.warnings)
            changes = changes_between(old.lock.components, new.lock.components)
            changes = [change for change in changes if change.files or change.plugin_files]
            return Compared(
                ref,
                commit.id,
                settings=tuple(_settings(old, new)),
                folders=tuple(_folders(old, new, {change.key for change in changes})),
                flags=tuple(flag for change in changes for flag in change.flags if flag.kind != "cost"),
                files=tuple(file for change in changes for file in (*change.files, *change.plugin_files)),
                warnings=tuple(session.warnings),
            )


def _desired_side(desired: DesiredOutput) -> _Side:
    resolution = desired.resolution
    scopes = {path: frozenset(found.key for found in scope.components) for path, scope in resolution.scopes.items()}
    return _Side(desired.lock, scopes, _settings_of(desired.project.config))


def _settings_of(config: Config) -> dict[_Choice, str]:
    """Collect the choices that decide where components go and what they may be. The lock does not hold these."""
    targets = sorted(str(target.name or target.path) for target in config.targets)
    settings = {_Choice("target", name): "" for name in targets}
    for name in POLICY_RULES:
        lists = sorted({_listed(rule.values) for rule in config.policy if rule.name == name})
        if lists:
            settings[_Choice("policy", name)] = " and ".join(lists)
    for source in config.sources.values():
        if source.optional_hooks:
            settings[_Choice("optionalHooks", source.id)] = "true"
        if source.allow_env:
            settings[_Choice("allowEnv", source.id)] = _listed(source.allow_env)
    return settings


def _listed(values: Iterable[str]) -> str:
    return f"[{', '.join(sorted(set(values)))}]"


def _past_side(past: Session, commit: PastCommit, ref: str, warnings: list[Problem]) -> _Side:
    """Resolve the project at an earlier commit. If it was broken there, its lock stands in for it."""
    if past.workspace.read(CONFIG) is None:
        return _Side(Lock(), {}, {})
    problems: list[Problem] = []
    settings = None
    with collecting(problems):
        settings = _settings_of(past.config_file.load())
        desired = resolve_past(past, commit)
        raise_errors(desired.problems)
        return _desired_side(desired)
    message = f"the project cannot be resolved at `{ref}`, so only the hashes in its lock there are compared"
    warnings.append(warning("past-unresolved", message, details=[problem.message for problem in errors_in(problems)]))
    lock = past.stored.lock
    scopes = {}
    for path in lock.scopes:
        selected = {key for step in lineage(path) if step in lock.scopes for key in lock.scopes[step].keys}
        scopes[path] = frozenset(selected & lock.components.keys())
    return _Side(lock, scopes, settings)


def _settings(old: _Side, new: _Side) -> Iterator[Difference]:
    for difference in differences(old.lock, new.lock):
        if difference.key is None and difference.what not in ("scope", "output"):
            yield difference
    if old.settings is None or new.settings is None:
        return
    for setting in {**new.settings, **old.settings}:
        was = old.settings.get(setting)
        now = new.settings.get(setting)
        if was != now:
            detail = " -> ".join(filter(None, (was, now)))
            yield Difference(setting.what, setting.name, action_between(was, now), detail)


def _folders(old: _Side, new: _Side, changed: set[Key]) -> Iterator[FolderChange]:
    def actions_at(folder: str) -> dict[Key, Action]:
        before = old.at(folder)
        after = new.at(folder)
        keys = sorted((before ^ after) | (before & changed), key=in_kind_order)
        return {key: action_between(key if key in before else None, key if key in after else None) for key in keys}

    for folder in sorted({*old.scopes, *new.scopes}, key=lineage):
        above = {} if folder == "." else actions_at(parent(folder))
        own = {key: action for key, action in actions_at(folder).items() if above.get(key) != action}
        if own:
            yield FolderChange(
                folder, own, old.chars(folder), new.chars(folder), old.rule_chars(folder), new.rule_chars(folder)
            )
