"""What a source's groups stand for at its pinned commit."""

import re
import shlex
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase

from plugin_loom.base import yamltree
from plugin_loom.base.errors import (
    PluginLoomError,
    Problem,
    collecting,
    error,
    expecting,
    failure,
    located,
    note,
    suggest,
    warning,
)
from plugin_loom.base.once import cached_property
from plugin_loom.components.component import Candidate, Key, Kind
from plugin_loom.content import names
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.discovery.other_parts import notes_on
from plugin_loom.discovery.plugin import Plugin
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.twins import told_apart
from plugin_loom.lock.format import Lock
from plugin_loom.project.groups import Group
from plugin_loom.project.source import Alias, ConfigEntry, Source
from plugin_loom.sources.broken_members import faults_of

Members = dict[Key, str | None]
"""The components that a group selects. Each has its path in the source, or None if its name is enough to find it."""


def expanded(source: Source, members_of: Callable[[Group], Members]) -> Source:
    """Return the source with each group's members as entries of their own. A group that fails leaves a problem."""
    problems: list[Problem] = []
    members: dict[Group, Members] = {}
    for group in source.groups:
        if group.plugin is not None or not group.excludes:
            with collecting(problems), located(group.at):
                members[group] = members_of(group)
    lists: dict[str | None, list[ConfigEntry]] = {None: list(source.core)}
    lists |= {name: list(entries) for name, entries in source.catalogs.items()}
    aliases = dict(source.aliases)
    for catalog, entries in lists.items():
        groups = [group for group in source.groups if group.catalog == catalog]
        for group in groups:
            if not group.excludes:
                entries += [ConfigEntry(key, group.at, group.text) for key in members.get(group, ())]
        selected = [entry.key for entry in entries]
        for group in groups:
            if group.excludes:
                problems += _exclude(entries, group, members.get(group), selected)
        for entry in entries:
            location = _location(entry, members, groups)
            if location is not None:
                problems += _note_alias(aliases, entry, location)
    matched = {group.text: tuple(sorted(keys)) for group, keys in members.items()}
    return replace(
        source,
        core=tuple(lists.pop(None)),
        catalogs={str(name): tuple(entries) for name, entries in lists.items()},
        aliases=aliases,
        groups=(),
        matched=matched,
        problems=tuple(problems),
    )


def _location(entry: ConfigEntry, members: Mapping[Group, Members], groups: list[Group]) -> str | None:
    group = next((group for group in groups if group.text == entry.group), None)
    return members[group][entry.key] if group else None


def _exclude(
    entries: list[ConfigEntry], group: Group, members: Members | None, selected: list[Key]
) -> Iterator[Problem]:
    """Take a group's members out of the entries. `selected` is what the list held before any were taken out."""
    going = [entry for entry in entries if entry.key in (members or ()) or group.matches(entry.key)]
    going = [entry for entry in going if entry.at.file not in group.spares]
    is_idle = not going and not group.spares
    meant = _near_match(group, [entry.key for entry in entries]) if is_idle else None
    if meant and not any(map(group.matches, selected)):
        message = f"`{group.text}` leaves nothing out, so `{meant.entry}` would be installed"
        yield error("pattern-empty", message, group.at, f"did you mean `!{meant.entry}`? If not, delete the entry")
    elif is_idle:
        hint = suggest(group.text[1:], [entry.key.entry for entry in entries], "entries beside it")
        yield warning("pattern-empty", f"`{group.text}` leaves nothing out", group.at, hint)
    entries[:] = [entry for entry in entries if entry not in going]


def _near_match(group: Group, keys: list[Key]) -> Key | None:
    """Return the component that a `!` entry misses only by its spelling or its prefix."""
    if group.plugin is not None:
        return None
    typed = re.sub(r"[\s_.]+", "-", re.split("[:/]", group.text[1:].rstrip("/"))[-1].strip().lower())
    by_name = {key.name.lower(): key for key in keys}
    # What `plugin:` brings has the plugin's name in front of its own.
    matching = [name for name in by_name if fnmatchcase(name, typed)]
    matching += [name for name, key in by_name.items() if key.kind is not SKILL and name.endswith(f"-{typed}")]
    close = matching or get_close_matches(typed, by_name, n=1, cutoff=0.8)
    return by_name[close[0]] if close else None


def _note_alias(aliases: dict[Key, Alias], entry: ConfigEntry, location: str) -> Iterator[Problem]:
    """Record a member's location as its alias, so that it is found there. Report a second member with its name."""
    key = entry.key
    first = aliases.setdefault(key, Alias(location, entry.at))
    if first.target != location:
        alias = yamltree.scalar(key.kind.prefix + names.slug(f"{entry.group}-{key.name}".partition(":")[2]), flow=True)
        message = f"`{entry.group}` brings a second {key.kind.noun} named `{key.name}` into source `{key.source}`"
        hint = f"rename it with `aliases: {{{alias}: {yamltree.scalar(location, flow=True)}}}`"
        yield error(key.kind.duplicate, message, entry.at, hint, details=[first.target, location])


class MemberFinder:
    """Finds the components that a group stands for. The snapshot is opened only when it is needed."""

    def __init__(self, source: Source, open_snapshot: Callable[[], Snapshot]) -> None:
        self._source = source
        self._open_snapshot = open_snapshot
        self.notes: list[Problem] = []
        """What the selected plugins have that is not installed."""

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self._open_snapshot()

    def members_of(self, group: Group) -> Members:
        members = self._matching(group) if group.plugin is None else self._in_plugin(group, group.plugin)
        if members:
            return members
        snapshot = self._snapshot
        if group.plugin is None:
            message = f"`{group.text}` matches no {group.pattern.kind.noun} of {snapshot.subject} at {snapshot.pin}"
            raise failure("pattern-empty", message, hint=f"`plugin-loom add {self._source.id} --list` shows them")
        message = f"plugin `{group.plugin}` of {snapshot.subject} has no skill, command or subagent"
        raise failure(
            "pattern-empty", message, hint="its servers and hooks are selected as `mcp:NAME` and `hooks:NAME`"
        )

    def _in_plugin(self, group: Group, name: str) -> Members:
        plugin = self._snapshot.index(PluginIndex).named(name)
        if plugin.elsewhere:
            message = f"plugin `{name}` lives in another repository, {plugin.elsewhere.repo}"
            hint = f"`plugin-loom add {self._source.id} --plugin {shlex.quote(name)}` makes that a source of its own"
            raise failure("unknown-plugin", message, hint=hint)
        members = plugin_members(self._snapshot, plugin, self._aliased)
        usable, notes = without_broken(self._snapshot, self._source, members)
        if not group.excludes:
            selected = [other.plugin for other in self._source.groups if other.plugin and not other.excludes]
            notes += notes_on(self._snapshot, plugin, self._source.id, selected)
            self.notes += [found.located(group.at).about(f"{self._source.id}/{group.text}") for found in notes]
        return self._keyed(usable)

    def _matching(self, group: Group) -> Members:
        kind = group.pattern.kind
        if not kind.comes_with_plugin:
            message = f"`{group.text}` is a pattern, and each {kind.noun} must be selected by its name"
            raise failure("config-invalid", message)
        problems: list[Problem] = []
        offered = kind.offered(self._snapshot, problems)
        self.notes += [found.located(group.at) for found in problems if found.code == "member-left-out"]
        named = [(found.name, found) for found in offered if group.matches(Key(None, kind, found.name))]
        return self._keyed(named)

    def _keyed(self, named: Iterable[tuple[str, Candidate]]) -> Members:
        """Give each member its key, and fail if two would have the same. A member that has an alias takes that name."""
        members: Members = {}
        for name, candidate in named:
            renamed = self._aliased.get((candidate.kind, candidate.location))
            if renamed:
                members[renamed] = None
                continue
            key = Key(self._source.id, candidate.kind, name)
            location = as_path(candidate.location)
            if members.setdefault(key, location) != location:
                message = f"{self._snapshot.subject} has two {key.kind.noun}s named `{name}`"
                alias = yamltree.scalar(f"{key.kind.prefix}NEW-NAME", flow=True)
                hint = f"rename one with `aliases: {{{alias}: {location}}}`"
                raise failure(key.kind.ambiguous, message, hint=hint, details=[str(members[key]), location])
        return members

    @cached_property
    def _aliased(self) -> dict[tuple[Kind, str], Key]:
        found = {}
        for key, alias in self._source.aliases.items():
            # The resolver reports an alias that leads nowhere.
            with expecting(key.kind.unknown, key.kind.ambiguous):
                found[key.kind, key.kind.find(self._snapshot, key.name, alias.target)] = key
        return found


def without_broken(
    snapshot: Snapshot, source: Source, members: list[tuple[str, Candidate]]
) -> tuple[list[tuple[str, Candidate]], list[Problem]]:
    """Return the members that can be installed, and a note on each other one. Fail if every member is broken.

    A member that the config names is kept, so that its overlay can mend it, or its fault is an error.
    """
    keys = {member: Key(source.id, member.kind, name) for name, member in members}
    faults = faults_of(snapshot, [member for member, key in keys.items() if not _is_named(source, key, member)])
    if members and len(faults) == len(members):
        raise PluginLoomError(*faults.values())
    notes = [
        note("member-left-out", f"{keys[member].subject} is left out: {fault.message}")
        for member, fault in faults.items()
    ]
    return [(name, member) for name, member in members if member not in faults], notes


def _is_named(source: Source, key: Key, member: Candidate) -> bool:
    is_aliased = any(alias.target in (member.name, as_path(member.location)) for alias in source.aliases.values())
    is_excluded = any(group.excludes and group.matches(key) for group in source.groups)
    return is_aliased or is_excluded or key in source.selected or key in source.overridden


def plugin_members(
    snapshot: Snapshot, plugin: Plugin, aliased: Container[tuple[Kind, str]] = ()
) -> list[tuple[str, Candidate]]:
    """Return what `plugin:` selects, each with the name that it gets.

    An `aliased` member gets another name anyway, so it does not count as the namesake of any other.
    """
    found = [(kind, place) for kind in KINDS if kind.comes_with_plugin for place in kind.members(snapshot, plugin)]
    snapshot.prefetch(kind.main_path(location) for kind, location in found)
    candidates = [kind.describe(snapshot, location) for kind, location in found]
    renamed = [candidate for candidate in candidates if (candidate.kind, candidate.location) in aliased]
    candidates = [*told_apart(snapshot, [found for found in candidates if found not in renamed]), *renamed]
    skills = {candidate.name for candidate in candidates if candidate.kind is SKILL}
    members = []
    for candidate in candidates:
        kind = candidate.kind
        name = kind.member_name(plugin, candidate.name)
        # A command often has the name of the skill that it starts, and both are installed as skills.
        if kind is not SKILL and kind.namespace == SKILL.namespace and name in skills:
            name = names.slug(f"{name}-{kind.word}")
        members.append((name, candidate))
    return members


def members_in_lock(lock: Lock, source: Source, group: Group) -> Members:
    """Return the components that an entry such as `plugin:P` stood for when the lock was written.

    This stands in for reading the source, when we are offline and it is not in the cache.
    """
    keys = lock.groups.get(f"{source.id}/{group.text}")
    if keys is None:
        message = f"source `{source.id}` is not in the cache, and the lock does not say what `{group.text}` stands for"
        raise failure("offline", message, hint="run it once without `--offline`")
    locked = {key: component.inputs.alias_of for key, component in lock.components.items()}
    return {key: None if key in source.aliases else locked.get(key) for key in keys}


def as_path(location: str) -> str:
    """Spell a location so that it cannot be taken for a name."""
    if not location:
        return "."
    return location if "/" in location else f"./{location}"
