"""`list`."""

from collections.abc import Mapping
from dataclasses import dataclass

from plugin_loom.base.errors import Problem
from plugin_loom.components.component import Key
from plugin_loom.editing.items import Item, items_for
from plugin_loom.editing.licensing import licences_for
from plugin_loom.model import Pin
from plugin_loom.output.resolved import Resolved
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import start
from plugin_loom.project.source import Source


@dataclass(frozen=True)
class ListedCatalog:
    name: str
    members: tuple[Key, ...]
    enabled_in: tuple[str, ...]


@dataclass(frozen=True)
class ListedSource:
    id: str
    pin: Pin
    core: tuple[Key, ...]
    catalogs: tuple[ListedCatalog, ...]


@dataclass(frozen=True)
class Inventory:
    scope: str
    sources: tuple[ListedSource, ...]
    items: tuple[Item, ...]
    warnings: tuple[Problem, ...]
    targets: tuple[str, ...]
    notes: tuple[str, ...]
    licences: Mapping[Key, str]
    """Those that are known."""
    bases: Mapping[str, Pin]


def list_(request: Request, *, effective: bool, with_licences: bool = False) -> Inventory:
    """Licences may have to be fetched."""
    with start(request) as trip:
        resolved = trip.resolve_to_report()
        scope = resolved.resolution.at(trip.folder)
        keys = [component.key for component in scope.components] if effective else resolved.project.keys
        sources = [_listed(resolved, source) for source in resolved.project.config.sources.values()]
        items = items_for(trip, resolved, keys)
        targets = tuple(dict.fromkeys(client.name for client in resolved.targets.clients))
        return Inventory(
            scope=scope.path,
            sources=tuple(sources),
            items=tuple(items),
            warnings=tuple(trip.warnings),
            targets=targets,
            notes=resolved.notes,
            licences=licences_for(trip, resolved.for_team, keys) if with_licences else {},
            bases={base.id: base.pin for base in resolved.project.config.bases},
        )


def _listed(resolved: Resolved, source: Source) -> ListedSource:
    catalogs = []
    for name, entries in source.catalogs.items():
        catalog = f"{source.id}/{name}"
        enabled_in = [scope.path for scope in resolved.project.scopes.values() if catalog in scope.catalogs]
        catalogs.append(ListedCatalog(catalog, tuple(entry.key for entry in entries), tuple(enabled_in)))
    core = tuple(dict.fromkeys(entry.key for entry in source.core))
    return ListedSource(source.id, resolved.resolution.pins[source.id], core, tuple(catalogs))
