"""`list --format cyclonedx`."""

from collections.abc import Mapping

from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import is_within
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key
from plugin_loom.model import Pin
from plugin_loom.output.unmanaged import Unmanaged, UnmanagedFinder
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.resolving import resolve_to_report
from plugin_loom.pipeline.session import start
from plugin_loom.project.source import Override
from plugin_loom.reports.licences import licences_for


@frozen
class BillOfMaterials:
    """What the team gets, whatever this checkout has linked or left out."""

    components: tuple[Component, ...]
    pins: Mapping[str, Pin]
    bases: tuple[str, ...]
    licences: Mapping[Key, str]
    overrides: Mapping[Key, Override]
    scopes: Mapping[Key, list[str]]
    """The scopes that switch each component on."""
    hashes: Mapping[Key, Mapping[str, str]]
    """The SHA-256 of each file."""
    unmanaged: tuple[Unmanaged, ...]
    warnings: tuple[Problem, ...]


def bill_of_materials(request: Request, *, effective: bool) -> BillOfMaterials:
    with start(request) as session:
        team = resolve_to_report(session).for_team
        resolution = team.resolution
        listed = resolution.at(session.folder).components if effective else resolution.components.values()
        components = {component.key: component for component in listed}
        hashes = {key: {path: file.digest for path, file in found.files.items()} for key, found in components.items()}
        unmanaged = UnmanagedFinder(session.workspace, team, session.stored).all()
        return BillOfMaterials(
            components=tuple(components[key] for key in sorted(components)),
            pins=team.lock.pins,
            bases=tuple(base.id for base in team.project.config.bases),
            licences=licences_for(session, team, components, must_know=True),
            overrides=team.project.config.overrides,
            scopes=resolution.scopes_selecting(),
            hashes=hashes,
            unmanaged=tuple(found for found in unmanaged if not effective or is_within(session.folder, found.scope)),
            warnings=tuple(session.warnings),
        )
