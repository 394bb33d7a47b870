"""`remove`."""

from collections.abc import Callable

from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.yamltree import Node
from plugin_loom.components.component import Key
from plugin_loom.components.kinds import parse_key
from plugin_loom.editing.activation import deactivate
from plugin_loom.editing.overrides import drop_override
from plugin_loom.editing.proposal import Confirm, Proposal, confirmed
from plugin_loom.editing.typed import typed_key
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.config import Config, parse_yaml
from plugin_loom.project.scopes import Project
from plugin_loom.project.source import Source


def remove(request: Request, typed: str, confirm: Confirm) -> Outcome:
    key = typed_key(typed) if "/" in typed else None
    with start(request, writes=True) as trip:
        project = trip.project()
        if key:
            _remove_one(trip, project, key)
            return confirmed(trip, Proposal(trip.plan(), removals=[key]), confirm)
        source = project.config.source(typed)
        _remove_source(trip, project, source)
        removals = sorted(_mentioned(project.config, source))
        return confirmed(trip, Proposal(trip.plan(), removed_source=source.id, removals=removals), confirm)


def _mentioned(config: Config, source: Source) -> set[Key]:
    return {*source.selected, *source.aliases, *(override.key for override in config.overrides_of(source))}


def _remove_source(trip: Trip, project: Project, source: Source) -> None:
    _disable_everywhere(trip, project, {f"{source.id}/{name}" for name in source.catalogs})
    for override in project.config.overrides_of(source):
        drop_override(trip, override)
    _drop_items(trip, ("core",), lambda item: parse_key(item).source == source.id)
    trip.edit_config(splice.remove, ("sources", source.index))


def _remove_one(trip: Trip, project: Project, key: Key) -> None:
    config = project.config
    source = config.source(key.source)
    mentioned = _mentioned(config, source)
    if key not in mentioned:
        hint = suggest(key.entry, [other.entry for other in mentioned], "selected skills")
        raise failure("not-selected", f"the config does not mention `{key}`", hint=hint)
    emptied = [name for name, entries in source.catalogs.items() if {entry.key for entry in entries} == {key}]
    _disable_everywhere(trip, project, {f"{source.id}/{name}" for name in emptied})
    if key in config.overrides:
        drop_override(trip, config.overrides[key])
    here = ("sources", source.index)
    _drop_items(trip, ("core",), str(key).__eq__)
    _drop_items(trip, (*here, "core"), key.entry.__eq__)
    for name in source.catalogs:
        if name in emptied:
            trip.edit_config(splice.remove, (*here, "catalogs", name))
            trip.notices.append(f"catalog `{source.id}/{name}` had nothing else in it, and goes too")
        else:
            _drop_items(trip, (*here, "catalogs", name), key.entry.__eq__)
    if key in source.aliases:
        trip.edit_config(splice.remove, (*here, "aliases", key.entry))


def _disable_everywhere(trip: Trip, project: Project, catalogs: set[str]) -> None:
    for scope in project.scopes.values():
        dropped = scope.catalogs & catalogs
        if dropped:
            deactivate(trip, project, scope.path, dropped)


def _drop_items(trip: Trip, path: splice.Path, goes: Callable[[str], bool]) -> None:
    node: Node | None = parse_yaml(trip.config_text.lstrip("\ufeff"))
    for step in path:
        node = node.child(step) if node else None
    if node is None or not isinstance(node.value, list):
        return
    for index, item in reversed(list(enumerate(node.data()))):
        if goes(item):
            trip.edit_config(splice.remove, (*path, index))
