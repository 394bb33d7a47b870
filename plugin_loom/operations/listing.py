"""`list`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from plugin_loom.base.errors import PluginLoomError, Problem
from plugin_loom.model import SERVER_PREFIX, Resolution, is_server, launch_line
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.config import Source
from plugin_loom.project.scopes import Project
from plugin_loom.resolve.resolver import open_shelf
from plugin_loom.sources.discovery import Candidate


@dataclass(frozen=True)
class Item:
    """A skill or a server. What is not known (it is inactive, or offline and not in the cache) is None."""

    key: str
    name: str
    source: str | None
    commit: str | None
    mode: str
    origin: str | None
    description: str | None
    chars: int | None
    tokens: int | None
    files: tuple[str, ...]
    active_in: tuple[str, ...]
    """The scopes that switch it on. It is active below them too."""


@dataclass(frozen=True)
class Catalog:
    name: str
    members: tuple[str, ...]
    enabled_in: tuple[str, ...]


@dataclass(frozen=True)
class ListedSource:
    id: str
    repo: str
    ref: str | None
    commit: str
    core: tuple[str, ...]
    catalogs: tuple[Catalog, ...]


@dataclass(frozen=True)
class Listing:
    scope: str
    sources: tuple[ListedSource, ...]
    skills: tuple[Item, ...]
    servers: tuple[Item, ...]
    warnings: tuple[Problem, ...]


def listing(request: Request, effective: bool) -> Listing:
    with start(request) as trip:
        project, resolution = trip.resolve_to_report()
        loadout = resolution.loadout(trip.folder)
        if effective:
            keys = [*(skill.key for skill in loadout.skills), *(server.key for server in loadout.servers)]
        else:
            keys = every_key(project)
        found = list(items(trip, resolution, keys))
        return Listing(
            loadout.scope,
            tuple(_source(project, resolution, source) for source in project.config.sources.values()),
            tuple(item for item in found if not is_server(item.key)),
            tuple(item for item in found if is_server(item.key)),
            tuple(trip.warnings),
        )


def every_key(project: Project) -> list[str]:
    """All that the config mentions, and the local skills."""
    config = project.config
    return [*sorted({pick.key for source in config.sources for pick in config.picks(source)}), *project.local_skills]


def items(trip: Trip, resolution: Resolution, keys: list[str]) -> Iterator[Item]:
    active_in: dict[str, list[str]] = {key: [] for key in keys}
    for scope, selection in resolution.selections.items():
        for key in selection.keys:
            active_in.get(key, []).append(scope)
    dormant = _dormant(trip, resolution, [key for key in keys if not active_in[key] and not is_server(key)])
    for key in keys:
        source, _, name = key.rpartition("/")
        commit = resolution.pins[source].commit if source else None
        mode = trip.config.overrides[key].mode if key in trip.config.overrides else "shared" if source else "local"
        known = key, name.removeprefix(SERVER_PREFIX), source or None, commit, mode
        scopes = tuple(active_in[key])
        if skill := resolution.skills.get(key):
            cost, files = skill.cost, tuple(sorted(skill.files))
            yield Item(*known, skill.origin, skill.description or None, cost.chars, cost.tokens, files, scopes)
        elif server := resolution.servers.get(key):
            yield Item(*known, None, launch_line(server.config), None, None, tuple(sorted(server.files)), scopes)
        elif found := dormant.get(key):
            chars = len(name) + len(found.description)
            yield Item(*known, found.path or ".", found.description, chars, found.cost.tokens, (), scopes)
        else:
            yield Item(*known, None, None, None, None, (), scopes)


def _dormant(trip: Trip, resolution: Resolution, keys: list[str]) -> dict[str, Candidate]:
    """Skills that no scope activates are not woven, so these are upstream's own figures."""
    found: dict[str, Candidate] = {}
    for source in trip.config.sources.values():
        names = [key.partition("/")[2] for key in keys if key.startswith(f"{source.id}/")]
        with suppress(PluginLoomError):
            if names:
                shelf = open_shelf(trip.cache, source, resolution.pins[source.id])
                folders = {name: shelf.find(name, source.alias_of(name)) for name in names}
                shelf.prefetch(folders.values())
                found |= {f"{source.id}/{name}": shelf.describe(folder) for name, folder in folders.items()}
    return found


def _source(project: Project, resolution: Resolution, source: Source) -> ListedSource:
    catalogs = [
        Catalog(
            name,
            tuple(pick.key for pick in picks),
            tuple(scope for scope, selection in resolution.selections.items() if name in selection.catalogs),
        )
        for name, picks in project.config.catalogs.items()
        if name.startswith(f"{source.id}/")
    ]
    core = tuple(dict.fromkeys(pick.key for pick in project.config.core if pick.source == source.id))
    return ListedSource(source.id, source.repo, source.ref, resolution.pins[source.id].commit, core, tuple(catalogs))
