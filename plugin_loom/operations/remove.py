"""`remove`."""

from collections.abc import Callable
from functools import partial

from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.yamltree import Node
from plugin_loom.editing.selecting import Confirm, confirmed
from plugin_loom.operations.enable import deactivate
from plugin_loom.operations.override import drop_override
from plugin_loom.pipeline.request import Outcome, Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project import splice
from plugin_loom.project.config import parse_yaml


def remove(request: Request, typed: str, confirm: Confirm) -> Outcome:
    with start(request, writes=True) as trip:
        project, (source_id, _, name) = trip.project(), typed.partition("/")
        config = project.config
        source = config.source(source_id)
        overrides = [override for override in config.overrides.values() if override.pick.source == source.id]
        known = {*source.aliases, *(o.pick.name for o in overrides), *(pick.name for pick in config.picks(source.id))}
        if name and name not in known:
            raise failure(
                "not-selected", f"the config does not mention `{typed}`", hint=suggest(name, known, "selected skills")
            )
        going = {name} if name else known
        emptied = {
            catalog
            for catalog, picks in source.catalogs.items()
            if not name or (picks and all(pick.name == name for pick in picks))
        }
        removals = [f"{source.id}/{other}" for other in sorted(going)]
        for scope in project.scopes.values():
            if dropped := {a.catalog for a in scope.activations} & {f"{source.id}/{catalog}" for catalog in emptied}:
                deactivate(trip, project, scope.path, dropped)
        for override in overrides:
            if override.pick.name in going:
                drop_override(trip, override)
        _drop_items(trip, ("core",), lambda item: item == typed or (not name and item.startswith(f"{source.id}/")))
        here: splice.Path = ("sources", source.index)
        if not name:
            trip.edit_config(partial(splice.remove, path=here))
            return confirmed(trip, trip.plan(), confirm, removals=[source.id, *removals])
        _drop_items(trip, (*here, "core"), lambda item: item == name)
        for catalog in source.catalogs:
            if catalog in emptied:
                trip.edit_config(partial(splice.remove, path=(*here, "catalogs", catalog)))
                trip.notices.append(f"catalog `{source.id}/{catalog}` had nothing else in it, and goes too")
            else:
                _drop_items(trip, (*here, "catalogs", catalog), lambda item: item == name)
        if name in source.aliases:
            trip.edit_config(partial(splice.remove, path=(*here, "aliases", name)))
        return confirmed(trip, trip.plan(), confirm, removals=removals)


def _drop_items(trip: Trip, path: splice.Path, goes: Callable[[str], bool]) -> None:
    node: Node | None = parse_yaml(trip.config_text.lstrip("\ufeff"))
    for step in path:
        node = node and node.child(step)
    items = node.data() if node and isinstance(node.value, list) else []
    for index in reversed([index for index, item in enumerate(items) if goes(item)]):
        trip.edit_config(partial(splice.remove, path=(*path, index)))
