"""`why`."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from plugin_loom.base.errors import PluginLoomError, Problem, failure, suggest
from plugin_loom.base.paths import basename
from plugin_loom.model import SERVER_PREFIX, Resolution
from plugin_loom.operations.listing import Item, every_key, items
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.scopes import Project, Scope
from plugin_loom.resolve.resolver import open_shelf


@dataclass(frozen=True)
class Reason:
    """A line that selects a skill and, if that is in a catalog, the line that enables the catalog."""

    scope: str
    file: str | None
    line: int | None
    catalog: str | None = None
    when: str | None = None
    enabled_file: str | None = None
    enabled_line: int | None = None


@dataclass(frozen=True)
class Explanation:
    item: Item
    active: bool
    repo: str | None
    ref: str | None
    overlay: str | None
    overlay_reason: str | None
    reasons: tuple[Reason, ...]
    """Those that apply in the working folder; if it is not active there, those that apply elsewhere."""
    commands: tuple[str, ...]
    """Each would switch it on in the working folder."""


@dataclass(frozen=True)
class Why:
    folder: str
    matches: tuple[Explanation, ...]
    warnings: tuple[Problem, ...]


def why(request: Request, typed: str) -> Why:
    with start(request) as trip:
        project, resolution = trip.resolve_to_report()
        known = every_key(project)
        keys = [key for key in known if typed in (key, basename(key), basename(key).removeprefix(SERVER_PREFIX))]
        if not (keys := keys or list(_unselected(trip, resolution, typed))):
            hint = suggest(typed, known if "/" in typed else map(basename, known), "selected skills")
            raise failure("unknown-skill", f"no source has a skill `{typed}`", hint=hint)
        found = [_explain(trip, project, item) for item in items(trip, resolution, keys)]
        return Why(trip.folder, tuple(sorted(found, key=lambda match: not match.active)), tuple(trip.warnings))


def _unselected(trip: Trip, resolution: Resolution, typed: str) -> Iterator[str]:
    wanted, _, name = typed.rpartition("/")
    for source in trip.config.sources.values():
        with suppress(PluginLoomError):
            if wanted in ("", source.id):
                open_shelf(trip.cache, source, resolution.pins[source.id]).find(name, source.alias_of(name))
                yield f"{source.id}/{name}"


def _explain(trip: Trip, project: Project, item: Item) -> Explanation:
    config, key = project.config, item.key
    source, override = config.sources.get(item.source or ""), config.overrides.get(key)
    here = tuple(_reasons(project, key, project.chain(trip.folder)))
    commands = []
    if source and not here:
        path = ["--path", "."] * (trip.folder != ".")
        catalogs = [name for name, picks in config.catalogs.items() if any(pick.key == key for pick in picks)]
        commands = [["enable", name, "--when", "...", *path] for name in catalogs]
        commands = commands or [["add", source.id, "--skill", item.name]]
    return Explanation(
        item,
        bool(here),
        source.repo if source else None,
        source.ref if source else None,
        override.path if override else None,
        override.reason if override else None,
        here or tuple(_reasons(project, key, list(project.scopes.values()))),
        tuple(shlex.join(["plugin-loom", *words]) for words in commands),
    )


def _reasons(project: Project, key: str, scopes: list[Scope]) -> Iterator[Reason]:
    for scope in scopes:
        for at, by in project.reasons(key, scope):
            yield Reason(scope.path, *at, by.catalog, by.when, *by.at) if by else Reason(scope.path, *at)
