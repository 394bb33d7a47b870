"""`list`."""

from collections.abc import Mapping

from plugin_loom.base.errors import Problem, notes_in
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.model import Pin
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_to_report
from plugin_loom.pipeline.session import start
from plugin_loom.project.source import Source
from plugin_loom.reports.items import Item, items_for
from plugin_loom.reports.licences import licences_for


@frozen
class ListedCatalog:
    name: str
    members: tuple[Key, ...]
    enabled_in: tuple[str, ...]


@frozen
class ListedSource:
    id: str
    pin: Pin
    core: tuple[Key, ...]
    catalogs: tuple[ListedCatalog, ...]


@frozen
class Inventory:
    scope: str
    sources: tuple[ListedSource, ...]
    items: tuple[Item, ...]
    warnings: tuple[Problem, ...]
    targets: tuple[str, ...]
    notes: tuple[str, ...]
    licences: Mapping[Key, str]
    """The licences that are known."""
    bases: Mapping[str, Pin]


def list_(request: Request, *, effective: bool, with_licences: bool = False) -> Inventory:
    """List the project's sources and components. With `with_licences`, this may have to fetch."""
    with start(request) as session:
        desired = resolve_to_report(session)
        scope = desired.resolution.at(session.folder)
        keys = [component.key for component in scope.components] if effective else desired.project.keys
        sources = [_listed(desired, source) for source in desired.project.config.sources.values()]
        items = items_for(session, desired, keys)
        targets = tuple(dict.fromkeys(client.name for client in desired.targets.clients))
        listed = set(map(str, keys))
        notes = [found for found in notes_in(desired.problems) if found.key in listed]
        return Inventory(
            scope=scope.path,
            sources=tuple(sources),
            items=tuple(items),
            warnings=(*session.warnings, *notes),
            targets=targets,
            notes=desired.notes,
            licences=licences_for(session, desired.for_team, keys) if with_licences else {},
            bases={base.id: base.pin for base in desired.project.config.bases},
        )


def _listed(desired: DesiredOutput, source: Source) -> ListedSource:
    catalogs = []
    for name, entries in source.catalogs.items():
        catalog = f"{source.id}/{name}"
        enabled_in = [scope.path for scope in desired.project.scopes.values() if catalog in scope.catalogs]
        catalogs.append(ListedCatalog(catalog, tuple(entry.key for entry in entries), tuple(enabled_in)))
    core = tuple(dict.fromkeys(entry.key for entry in source.core))
    return ListedSource(source.id, desired.resolution.pins[source.id], core, tuple(catalogs))
