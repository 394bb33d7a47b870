"""What moving a pin changes, and what in that deserves a second look."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from plugin_loom.base.errors import PluginLoomError
from plugin_loom.base.paths import basename
from plugin_loom.base.trees import Tree
from plugin_loom.lock.freshness import Action
from plugin_loom.model import Pin, Server, Skill
from plugin_loom.overlays.diff import FileDiff, changed_paths, compare, unknown_change
from plugin_loom.pipeline.trip import Planned, Trip
from plugin_loom.project.config import Source
from plugin_loom.resolve.build import read_document
from plugin_loom.resolve.resolver import open_shelf
from plugin_loom.resolve.upgrade import earlier_shelf
from plugin_loom.sources.discovery import Shelf

_SCRIPT = re.compile(
    r"(^|/)(scripts|bin|hooks)/|\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|ps1|bat|cmd|exe)\Z", re.IGNORECASE
)


@dataclass(frozen=True)
class Change:
    """To one selected skill, as upstream has it."""

    key: str
    action: Action
    files: tuple[FileDiff, ...]


@dataclass(frozen=True)
class Flag:
    key: str
    kind: Literal["executable", "script", "allowed-tools", "cost", "replaced", "server", "no-history"]
    path: str = ""
    old: str | None = None
    new: str | None = None


@dataclass(frozen=True)
class Review:
    source: str
    old: Pin | None
    new: Pin
    flags: tuple[Flag, ...]
    changes: tuple[Change, ...]
    appeared: tuple[str, ...]
    """Skills that are new upstream, and `vanished` those that are gone there, among the ones not selected."""
    vanished: tuple[str, ...]


def review(trip: Trip, planned: Planned, source: Source) -> Review | None:
    was, now = trip.stored.lock, planned.lock
    old, new = was.pins.get(source.id), now.pins[source.id]
    if old == new:
        return None
    before = earlier_shelf(trip.cache, old, source.id) if old else None
    after = open_shelf(trip.cache, source, new)
    flags = [Flag(source.id, "no-history")] * bool(old and not before)
    changes = []
    keys = sorted(key for key in {*was.skills, *now.skills} if key.startswith(f"{source.id}/"))
    for shelf, lock in ((before, was), (after, now)):
        _prefetch(shelf, [lock.skills[key] for key in keys if key in lock.skills])
    for key in keys:
        skill_was, skill = was.skills.get(key), now.skills.get(key)
        tree_was, tree = _upstream(before, skill_was), _upstream(after, skill)
        if skill_was and skill and not before:
            files = tuple(_by_hash(key, skill_was.files, skill.files))
        else:
            files = tuple(compare(tree_was, tree, key))
        if files:
            changes.append(Change(key, "changed" if skill_was and skill else "added" if skill else "removed", files))
        if skill and skill.recipe.mode == "replace":
            flags += [Flag(key, "replaced")] * bool(files and skill_was)
        elif skill:
            flags += _flags(key, files, tree_was, tree)
            if skill_was and skill.cost.chars > skill_was.cost.chars:
                flags.append(Flag(key, "cost", old=str(skill_was.cost.chars), new=str(skill.cost.chars)))
    for key, server in now.servers.items():
        if server.source == source.id:
            flags += _server_flags(was.servers.get(key), server)
    names_was, names = (_names(shelf) - {basename(key) for key in keys} for shelf in (before or after, after))
    appeared, vanished = tuple(sorted(names - names_was)), tuple(sorted(names_was - names))
    return Review(source.id, old, new, tuple(flags), tuple(changes), appeared, vanished)


def _prefetch(shelf: Shelf | None, skills: list[Skill]) -> None:
    if shelf:
        with suppress(PluginLoomError):
            folders = [shelf.find(skill.name, skill.recipe.alias_of) for skill in skills]
            shelf.snapshot.fetch(entry for folder in folders for entry in shelf.snapshot.listing(folder).files.values())


def _upstream(shelf: Shelf | None, skill: Skill | None) -> Tree:
    """A skill beneath a `replace` need not be readable."""
    with suppress(PluginLoomError):
        if shelf and skill:
            return shelf.snapshot.tree(shelf.find(skill.name, skill.recipe.alias_of))
    return {}


def _names(shelf: Shelf) -> set[str]:
    with suppress(PluginLoomError):
        return {candidate.name for candidate in shelf.skills}
    return set()


def _by_hash(key: str, old: Tree, new: Tree) -> Iterator[FileDiff]:
    for path in changed_paths(old, new):
        yield from (
            [unknown_change(f"{key}/{path}", old[path], new.get(path))]
            if path in old
            else compare({}, {path: new[path]}, key)
        )


def _flags(key: str, files: tuple[FileDiff, ...], old: Tree, new: Tree) -> Iterator[Flag]:
    for file in files:
        path = file.path.removeprefix(f"{key}/")
        if file.new and (file.new.executable or _SCRIPT.search(path) or file.new.read().startswith(b"#!")):
            kind: Literal["executable", "script"] = "executable" if file.new.executable else "script"
            yield Flag(key, kind, path, file.old.digest if file.old else None, file.new.digest)
    if (tools_was := _allowed_tools(old)) != (tools := _allowed_tools(new)):
        yield Flag(key, "allowed-tools", old=tools_was, new=tools)


def _allowed_tools(tree: Tree) -> str:
    with suppress(PluginLoomError):
        return read_document(tree).allowed_tools
    return ""


def _server_flags(old: Server | None, new: Server) -> Iterator[Flag]:
    paths = changed_paths(old.files, new.files) if old else []
    if not old or old.config != new.config or paths:
        was, now = (json.dumps(s.config, sort_keys=True, ensure_ascii=False) if s else None for s in (old, new))
        yield Flag(new.key, "server", ", ".join(paths[:5]) + ", ..." * (len(paths) > 5), was, now)
