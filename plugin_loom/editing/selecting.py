"""Putting a source's components into its core or a catalog, for `add` and `import`."""

from collections.abc import Sequence
from dataclasses import replace

from plugin_loom.base.errors import expecting, failure
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Candidate, Key
from plugin_loom.content.snapshot import EXECUTABLE, UNLISTABLE
from plugin_loom.content.variables import variables_in
from plugin_loom.kinds.server import SERVER
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.source import Source
from plugin_loom.sources.expansion import as_path
from plugin_loom.sources.pinned import PinnedSource


@frozen
class SelectedComponent:
    """A candidate under the name that it is to have."""

    candidate: Candidate
    key: Key
    executables: tuple[str, ...]

    def found_in(self, pinned: PinnedSource) -> PinnedSource:
        """Return the source with the alias that the config would need for it."""
        return replace(pinned, aliases={self.key: as_path(self.candidate.location)})


def selected_component(pinned: PinnedSource, candidate: Candidate, name: str | None = None) -> SelectedComponent:
    executables = []
    # One whose files cannot be listed fails when it is built, before anything is shown.
    with expecting(*UNLISTABLE):
        objects = candidate.kind.objects(pinned.snapshot, candidate.location)
        executables = [path for path, found in objects.items() if found.mode == EXECUTABLE]
    key = Key(pinned.source.id, candidate.kind, name or candidate.name)
    return SelectedComponent(candidate, key, tuple(sorted(executables)))


def select(session: Session, pinned: PinnedSource, choices: Sequence[SelectedComponent], catalog: str | None) -> None:
    """Name each in the source's core or a catalog, with an alias where its name would not find it."""
    for choice in choices:
        _stop_excluding(session, choice.key, catalog)
    pinned = session.pins.of(session.config_file.load().sources[pinned.source.id])
    source = pinned.source
    aliases = _needed_aliases(pinned, choices)
    listed = source.catalogs.get(catalog, ()) if catalog else source.core
    new = {choice.key for choice in choices} - {entry.key for entry in listed}
    if new:
        session.config_file.edit(splice.insert_sorted, list_path(session, source, catalog), [key.entry for key in new])
    for key, target in aliases.items():
        session.config_file.edit(splice.put, (*session.config_file.entry_of(source.id), "aliases", key.entry), target)


def _stop_excluding(session: Session, key: Key, catalog: str | None) -> None:
    """Take out the `!name` that `remove` wrote."""
    source = session.config_file.load().source(key.source)
    if source.index is None or not source.groups:
        return
    written = session.config_file.own_layer.data["sources"][source.index]
    listed = (written.get("catalogs") or {}).get(catalog) if catalog else written.get("core")
    if listed and f"!{key.entry}" in listed:
        session.config_file.edit(splice.remove, (*list_path(session, source, catalog), listed.index(f"!{key.entry}")))


def _needed_aliases(pinned: PinnedSource, choices: Sequence[SelectedComponent]) -> dict[Key, str]:
    taken = {*pinned.source.aliases, *pinned.source.selected}
    locations: dict[Key, str] = {}
    aliases = {}
    for choice in choices:
        key = choice.key
        location = choice.candidate.location
        is_found_by_name = pinned.look_for(key) == location
        is_chosen_twice = locations.setdefault(key, location) != location
        if is_chosen_twice or (key in taken and not is_found_by_name):
            hint = f"give it an alias: `{key.kind.option} NEW-NAME={choice.candidate.path}`"
            raise failure(key.kind.duplicate, f"`{key}` is already the name of another {key.kind.noun}", hint=hint)
        if not is_found_by_name:
            aliases[key] = as_path(location)
    return aliases


def select_group(session: Session, source_id: str, text: str, catalog: str | None) -> None:
    """Put a `plugin:` entry or a pattern in the source's core or a catalog."""
    source = session.config_file.load().sources[source_id]
    if not any(group.text == text and group.catalog == catalog for group in source.groups):
        session.config_file.edit(splice.insert_sorted, list_path(session, source, catalog), [text])


def list_path(session: Session, source: Source, catalog: str | None) -> splice.Path:
    here = session.config_file.entry_of(source.id)
    return (*here, "catalogs", catalog) if catalog else (*here, "core")


def allow_variables(session: Session, source_id: str, choices: Sequence[SelectedComponent]) -> list[str]:
    """Let the chosen servers have the variables that they name, and give those names."""
    source = session.config_file.load().sources[source_id]
    named = set()
    new: set[str] = set()
    for choice in choices:
        if choice.key.kind is SERVER and isinstance(choice.candidate.config, dict):
            settings = source.servers.get(choice.key)
            variables = variables_in(choice.candidate.config | dict(settings.values if settings else {}))
            named.update(variables)
            new.update(name for name in variables if not source.allows(choice.key, name))
    if new:
        session.config_file.edit(
            splice.insert_sorted, (*session.config_file.entry_of(source.id), "allowEnv"), sorted(new)
        )
    return sorted(named)
