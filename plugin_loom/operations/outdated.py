"""`outdated`."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from plugin_loom.base.errors import PluginLoomError, Problem, about, collecting
from plugin_loom.model import SERVER_PREFIX, is_server
from plugin_loom.operations.update import moved_tag
from plugin_loom.pipeline.request import Request
from plugin_loom.pipeline.trip import Trip, start
from plugin_loom.project.config import Source
from plugin_loom.resolve.build import Overlay, overlaid, read_overlay
from plugin_loom.resolve.resolver import open_shelf
from plugin_loom.resolve.upgrade import earlier_shelf, rebased
from plugin_loom.sources.discovery import Shelf
from plugin_loom.sources.servers import find_server, uses_plugin_files

Fit = Literal["applies", "merges", "conflicts", "fails"]


@dataclass(frozen=True)
class Standing:
    """`changed`, `removed` and `patches` compare the pin with `candidate`: a newer tag, or else the ref."""

    id: str
    ref: str | None
    pinned: str | None
    current: str | None = None
    newest_tag: str | None = None
    candidate: str | None = None
    outdated: bool = False
    tag_moved: bool = False
    changed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    patches: Mapping[str, Fit] = field(default_factory=dict)
    reachable: bool = True


@dataclass(frozen=True)
class Outdated:
    sources: tuple[Standing, ...]
    problems: tuple[Problem, ...]


def outdated(request: Request) -> Outdated:
    with start(request) as trip:
        project, problems = trip.project(), list[Problem]()
        active = {key for scope in project.scopes.values() for key in project.selection(scope).keys}
        patches: dict[str, Overlay] = {}
        for key, override in project.config.overrides.items():
            if override.mode == "patch":
                with collecting(problems):
                    patches[key] = read_overlay(trip.workspace, project.survey, override, [])

        def look(source: Source) -> Standing:
            standing = Standing(source.id, source.ref, next(iter(trip.stored.commits(source)), None), reachable=False)
            with collecting(problems):
                trip.stored.commit(source)  # Fails if the two sides of a merge pin it differently.
                return _standing(trip, source, standing, active, patches, problems)
            return standing

        standings = trip.cache.in_parallel(look, project.config.sources.values())
        return Outdated(tuple(standings), tuple(sorted(problems, key=lambda problem: problem.line or 0)))


def _standing(
    trip: Trip,
    source: Source,
    standing: Standing,
    active: Collection[str],
    patches: Mapping[str, Overlay],
    problems: list[Problem],
) -> Standing:
    with about(f"source `{source.id}`", source.at):
        current = trip.cache.revision(source.repo, source.ref, source.id)
        newest = trip.cache.refs(source.repo, source.id).newest_tag(source.ref)
        ref = newest if newest and current.kind == "tag" else source.ref
        commit = trip.cache.revision(source.repo, ref, source.id).commit
    pinned = standing.pinned
    if tag_moved := bool(pinned and current.kind == "tag" and current.commit != pinned):
        problems.append(moved_tag(source, str(pinned), current.commit))
    is_behind = commit != pinned or ref != source.ref
    standing = Standing(source.id, source.ref, pinned, current.commit, newest, ref or "HEAD", is_behind, tag_moved)
    if not pinned or commit == pinned:
        return standing
    old = earlier_shelf(trip.cache, source.pin(pinned), source.id)
    new = open_shelf(trip.cache, source, replace(source.pin(commit), ref=ref))
    keys = sorted({pick.key for pick in trip.config.picks(source.id) if pick.key in active})
    contents = {key: _content(new, source, key) for key in keys}
    return replace(
        standing,
        changed=tuple(key for key in keys if contents[key] and contents[key] != _content(old, source, key)),
        removed=tuple(key for key in keys if not contents[key]),
        patches={
            key: _fit(trip, source, new, patch) for key, patch in patches.items() if key.startswith(f"{source.id}/")
        },
    )


def _content(shelf: Shelf | None, source: Source, key: str) -> object:
    """What tells one version from another, without fetching the files."""
    name = key.partition("/")[2]
    with suppress(PluginLoomError):
        if shelf and is_server(key):
            config = find_server(shelf, name.removeprefix(SERVER_PREFIX))
            return config, uses_plugin_files(shelf, config) and shelf.snapshot.entries
        if shelf:
            return shelf.snapshot.listing(shelf.find(name, source.alias_of(name))).files
    return None


def _fit(trip: Trip, source: Source, shelf: Shelf, overlay: Overlay) -> Fit:
    name = overlay.override.pick.name
    with suppress(PluginLoomError):
        folder = shelf.find(name, source.alias_of(name))
        with suppress(PluginLoomError):
            overlaid(trip.git, shelf.snapshot, folder, overlay)
            return "applies"
        if merged := rebased(trip.cache, trip.stored, source, overlay, shelf.snapshot, folder):
            return "conflicts" if merged.conflicts else "merges"
    return "fails"
