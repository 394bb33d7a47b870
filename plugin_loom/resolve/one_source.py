"""One source's share of a resolution, which is made in a thread of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from plugin_loom.base.errors import (
    Place,
    PluginLoomError,
    Problem,
    collecting,
    concerning,
    error,
    expecting,
    failure,
    located,
    warning,
)
from plugin_loom.base.filenames import LOCK
from plugin_loom.base.mounts import MountedRoot
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Form, Key, Readers
from plugin_loom.content.secrets import literal_secrets
from plugin_loom.content.snapshot import UNLISTABLE
from plugin_loom.discovery.layouts.agent_plugin import read_manifest
from plugin_loom.discovery.plugins import manifest_paths
from plugin_loom.discovery.settings import check_settings
from plugin_loom.kinds.document import document_kind
from plugin_loom.lock.freshness import inputs_detail
from plugin_loom.model import Pin
from plugin_loom.overlays.patch import PATCH_FAILED
from plugin_loom.project.config import Config
from plugin_loom.project.source import Override, Source
from plugin_loom.project.workspace import Workspace
from plugin_loom.references.carrying import prefetch_levels
from plugin_loom.resolve.build import Builder, inputs_of
from plugin_loom.resolve.overlay import Overlay
from plugin_loom.resolve.scopes import naming_of
from plugin_loom.resolve.upgrade import rebase_advice
from plugin_loom.sources.pinned import PinnedSource, Pins

_UNREACHABLE = ("offline", "fetch-failed", "fetch-refused", "fetch-credentials")
"""After an error with one of these codes, every other entry of the source would fail in the same way."""


@frozen
class ResolveContext:
    """What all the sources are resolved against."""

    config: Config
    pins: Pins
    forms: Sequence[Form]
    active: Mapping[Key, frozenset[str]]
    """Each active component, with the scopes that add it."""
    overlays: Mapping[Key, Overlay]
    readers: Readers
    only_named: Mapping[Key, str] = field(default_factory=dict)
    """The locations of components that are not built, but that a text may name: a linked source's servers and hooks."""

    def has_unreadable_overlay(self, key: Key) -> bool:
        return key in self.config.overrides and key not in self.overlays


@dataclass
class SourceResult:
    source: str
    pin: Pin
    components: dict[Key, Component] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    unverified: bool = False


def readers_of(workspace: Workspace, config: Config) -> Readers:
    has_other_clients = any(target.name != "claude" for target in config.targets)
    return Readers(has_other_clients, is_global=isinstance(workspace.root, MountedRoot))


def resolve_source(context: ResolveContext, source: Source) -> SourceResult:
    """Build a source's active components. Offline and without the cache, take them from the lock."""
    secrets = list(_secrets_in(source))
    try:
        pinned = context.pins.of(source)
    except PluginLoomError as failed:
        return SourceResult(source.id, source.pin(""), problems=[*secrets, *failed.problems])
    result = SourceResult(source.id, pinned.pin, problems=list(pinned.source.problems))
    with collecting(result.problems):
        _FromFiles(context, pinned, result).build_all()
    if any(problem.code == "offline" for problem in result.problems):
        result = _from_lock(context, pinned)
    known = {problem.code for problem in result.problems}
    result.problems += [secret for secret in secrets if secret.code != "setting-secret" or secret.code not in known]
    return result


def _secrets_in(source: Source) -> Iterator[Problem]:
    """Report the secrets in a source's config. A server that nothing selects counts too, as the config is committed."""
    for secret in literal_secrets(source.plugin_settings):
        message = f"source `{source.id}` seems to have a secret's value in its `settings`, and the config is committed"
        yield error("setting-secret", message, source.at, f"name a variable, as in `--set '{secret.instead}'`")
    for key, entry in source.servers.items():
        for secret in literal_secrets(entry.values):
            message = f"{key.subject} seems to have a secret's value in `{secret.place}`, and the config is committed"
            hint = f"name a variable, as in `{secret.instead}`, and set it where agents run"
            yield error("server-secret", message, entry.at, hint).about(key)


class _FromFiles:
    """Builds a source's components from its files, and adds them and their problems to a `SourceResult`."""

    def __init__(self, context: ResolveContext, pinned: PinnedSource, result: SourceResult) -> None:
        self._context = context
        self._pinned = pinned
        self._source = pinned.source
        self._result = result
        self._builder = Builder(
            context.forms, result.problems, is_committed=context.config.commit_targets, readers=context.readers
        )
        self._overrides = {override.key: override for override in context.config.overrides_of(pinned.source)}

    def build_all(self) -> None:
        with located(self._source.at):
            manifest = self._pinned.snapshot.index(read_manifest)
            check_settings(self._pinned.snapshot)
        self._result.problems += [found.located(self._source.at).about(self._source.id) for found in manifest.warnings]
        locations = self._find_all()
        self._check_server_keys(locations)
        wanted = {
            key: where for key, where in locations.items() if key in self._context.active or key in self._overrides
        }
        naming = naming_of({**self._context.only_named, **locations}, self._context.active)
        self._builder = replace(self._builder, naming=naming)
        self._prefetch({key: where for key, where in wanted.items() if not self._is_replaced(key)})
        for key in wanted:
            with collecting(self._result.problems), concerning(key):
                if key not in self._context.active:
                    self._check_idle_override(self._overrides[key], wanted)
                if not self._context.has_unreadable_overlay(key):
                    self._build(key)

    def _find_all(self) -> dict[Key, str]:
        """Locate every component that the config mentions. Inactive ones count too, so that a typo shows early."""
        mentions = {key: override.at for key, override in self._overrides.items()}
        mentions |= self._source.selected
        mentions |= {key: alias.at for key, alias in self._source.aliases.items()}
        locations = {}
        for key, at in sorted(mentions.items()):
            try:
                with located(at):
                    location = self._pinned.find(key)
                    key.kind.check(self._pinned.snapshot, location, self._pinned.server_keys_of(key))
                    locations[key] = location
            except PluginLoomError as failed:
                if failed.code in _UNREACHABLE:
                    raise
                self._result.problems += [problem.about(key) for problem in self._explained(key, failed).problems]
        return locations

    def _explained(self, key: Key, failed: PluginLoomError) -> PluginLoomError:
        """Give an unknown name a better hint if the lock has it. Then it is no typo: upstream took it away."""
        lock = self._context.pins.stored.lock
        locked = lock.components.get(key)
        if failed.code != key.kind.unknown or locked is None or locked.inputs.commit == self._pinned.pin.commit:
            return failed
        warnings: list[Problem] = []
        offered = {candidate.name for candidate in key.kind.offered(self._pinned.snapshot, warnings)}
        close = get_close_matches(key.name, offered - {other.name for other in self._source.selected}, n=1)
        alias = f"{key.entry}: {close[0] if close else 'NEW-NAME'}"
        return failed.with_hint(
            f"upstream has removed or renamed it since {(locked.inputs.commit or '')[:12]}; "
            f"run `plugin-loom remove {key}` first, or follow a rename with `aliases: {{{alias}}}`"
        )

    def _is_replaced(self, key: Key) -> bool:
        return key in self._overrides and self._overrides[key].mode == "replace"

    def _build(self, key: Key) -> None:
        overlay = self._context.overlays.get(key)
        at = self._source.selected.get(key) or self._overrides[key].at
        try:
            component = self._builder.from_source(self._pinned, key, overlay, at)
        except PluginLoomError as failed:
            if overlay is None:
                raise self._with_exclusion(key, failed) from None
            if failed.code != PATCH_FAILED:
                raise
            advice = rebase_advice(self._pinned, self._context.pins, overlay)
            if advice is None:
                raise
            raise failed.with_hint(advice) from None
        if key in self._context.active:
            self._result.components[key] = component

    def _with_exclusion(self, key: Key, failed: PluginLoomError) -> PluginLoomError:
        """Add a hint on how to leave out a component that a group brought, as it has no line that one could delete."""
        entries = [entry for listed in (self._source.core, *self._source.catalogs.values()) for entry in listed]
        groups = [entry.group for entry in entries if entry.key == key and entry.group]
        if not groups or failed.code in _UNREACHABLE:
            return failed
        way_out = f'to leave it out, add `"!{key.entry}"` beside `{groups[0]}`'
        hints = [f"{way_out}; or {problem.hint}" if problem.hint else way_out for problem in failed.problems]
        return PluginLoomError(*(replace(found, hint=hint) for found, hint in zip(failed.problems, hints, strict=True)))

    def _check_idle_override(self, override: Override, locations: Mapping[Key, str]) -> None:
        """Warn of an override whose component is not active, or fail if that is active under another name."""
        key = override.key
        same = [other for other, where in locations.items() if other.kind is key.kind and where == locations[key]]
        active = [other for other in same if other in self._context.active]
        if active and key not in self._source.selected:
            message = f"the override `{key}` is for the {key.kind.noun} that is selected as `{active[0]}`"
            raise failure("override-name", message, override.at, f"change its key to `{active[0]}`")
        message = f"no scope activates `{key}`, so its override has no effect"
        hint = f"select the {key.kind.noun}, or drop the override"
        self._result.problems.append(warning("override-inactive", message, override.at, hint).about(key))

    def _prefetch(self, locations: Mapping[Key, str]) -> None:
        """Fetch the files in one request, with the manifests that their text may need, then what they refer to."""
        pinned = self._pinned
        snapshot = pinned.snapshot
        manifests = snapshot.index(manifest_paths) if locations and not pinned.cache.offline else []
        pinned.prefetch(locations, manifests)
        carriers = []
        for key in locations:
            # A component whose files cannot be read says so when it is built.
            with expecting(*UNLISTABLE):
                if key.kind.is_document:
                    carriers.append(document_kind(key).carrier(self._builder.draft(pinned, key, pinned.upstream(key))))
        with located(self._source.at):
            prefetch_levels(snapshot, list(filter(None, carriers)))

    def _check_server_keys(self, locations: Mapping[Key, str]) -> None:
        """Check the entries under `servers` that nothing selects, so that a mistyped name is reported."""
        for key, entry in self._source.servers.items():
            if key not in locations and key not in self._source.selected:
                with collecting(self._result.problems), located(entry.at):
                    key.kind.check(self._pinned.snapshot, self._pinned.find(key), entry.values)


def _from_lock(context: ResolveContext, pinned: PinnedSource) -> SourceResult:
    """Take a source that is offline and not in the cache from the lock. A record holds for as long as its inputs do."""
    result = SourceResult(pinned.source.id, pinned.pin, problems=list(pinned.source.problems), unverified=True)
    lock = context.pins.stored.lock
    for key in sorted(pinned.source.selected):
        if key not in context.active or context.has_unreadable_overlay(key):
            continue
        reason = _why_stale(context, pinned, key)
        if reason:
            message = f"{LOCK} is out of date for `{key}` ({reason}), and its source is not in the cache"
            hint = "run `plugin-loom sync` without `--offline`"
            result.problems.append(error("lock-stale", message, Place(LOCK), hint))
        else:
            locked = lock.components[key]
            forms = locked.forms.keys() & {form.name for form in context.forms}
            result.components[key] = replace(locked, forms=locked.forms.only(forms))
    return result


def _why_stale(context: ResolveContext, pinned: PinnedSource, key: Key) -> str:
    """Return why the lock's record of a component no longer holds, or an empty text if it does."""
    lock = context.pins.stored.lock
    if lock.pins.get(pinned.source.id) != pinned.pin:
        return "its source's entry changed"
    locked = lock.components.get(key)
    if locked is None or any(form.is_for(locked) and form.name not in locked.forms for form in context.forms):
        return "it has no record of it"
    others = (other for other in lock.components if other.source == key.source)
    if key.kind.is_document and not all(other in context.active for other in others):
        return "its text may name a component that is no longer selected"
    return inputs_detail(locked.inputs, inputs_of(pinned, key, context.overlays.get(key)))
