"""A source as the config declares it, and the overrides of its components."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Literal

from plugin_loom.base.errors import NOWHERE, Place, Problem
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import join
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.content.variables import variables_in
from plugin_loom.model import Pin
from plugin_loom.project.groups import Group
from plugin_loom.project.policy import PolicyRule


@frozen
class ConfigEntry:
    """A line of a `core` or of a catalog, or a member of the group on that line."""

    key: Key
    at: Place
    group: str | None = None


@frozen
class Alias:
    target: str
    """A name or a path in the source."""
    at: Place


@frozen
class ServerKeys:
    """A server's entry under `servers`: all of it for the project's own, and else the keys that replace upstream's."""

    values: Mapping[str, Any]
    at: Place


@frozen
class Remote:
    """A repository to contact, with the policy that must allow it."""

    repo: str
    label: str
    """The repository's name in messages."""
    policy: Sequence[PolicyRule]


@frozen
class MarketplaceEntry:
    """The marketplace entry that gave a source its commit."""

    repo: str
    plugin: str


@frozen
class Source:
    id: str
    repo: str
    """The repository is empty for a folder of the project, and for a source that only declares servers."""
    ref: str | None
    path: str = ""
    core: tuple[ConfigEntry, ...] = ()
    """The entries of the project's own `core`, and then those of the source's."""
    catalogs: Mapping[str, tuple[ConfigEntry, ...]] = field(default_factory=dict)
    aliases: Mapping[Key, Alias] = field(default_factory=dict)
    allow_hidden_text: bool = False
    optional_hooks: bool = False
    """Whether a call goes ahead when one of its PreToolUse hooks cannot run."""
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    servers: Mapping[Key, ServerKeys] = field(default_factory=dict)
    """What the config writes under `servers`."""
    plugin_settings: Mapping[str, str] = field(default_factory=dict)
    """The config's `settings`: the values for `${user_config.KEY}`."""
    allow_env: tuple[str, ...] = ()
    groups: tuple[Group, ...] = ()
    """The entries that stand for several components. At the pin, their members join `core` and the catalogs."""
    matched: Mapping[str, tuple[Key, ...]] = field(default_factory=dict)
    """The keys that each group stood for, by the group's text."""
    problems: tuple[Problem, ...] = ()
    """The problems that expanding its groups found."""
    overridden: frozenset[Key] = frozenset()
    """The components that have an override, in this source or in any other."""
    folder: str = ""
    """The folder that stands in place of `repo`, as a path from the project root."""
    listed_in: MarketplaceEntry | None = None
    index: int | None = None
    """The index of its entry in the project's config, if it has one."""
    base: str | None = None
    """The id of the first base that declares the source, if any does."""
    held: str | None = None
    """The commit that a base's own lock gives the source, which then moves only with the base."""
    at: Place = NOWHERE
    ref_at: Place = NOWHERE
    policy: Sequence[PolicyRule] = field(default=(), compare=False)
    """The rules that its repository must pass. For a base, those of the project and of the bases before it."""

    @property
    def remote(self) -> Remote:
        return Remote(self.repo, self.id, self.policy)

    def pin(self, commit: str) -> Pin:
        pin = Pin(self.repo, self.ref, commit, join(self.folder, self.path), self.allow_hidden_text, self.exclude)
        return replace(pin, settings=tuple(sorted(self.plugin_settings.items())))

    @cached_property
    def selected(self) -> Mapping[Key, Place]:
        """Each component that a `core` or a catalog mentions, with the place of its first mention."""
        places: dict[Key, Place] = {}
        for entries in (self.core, *self.catalogs.values()):
            for entry in entries:
                places.setdefault(entry.key, entry.at)
        return places

    def allows(self, server: Key, variable: str) -> bool:
        """Return whether a server may be given a variable.

        A variable that the config itself writes into an entry or a setting needs no `allowEnv`.
        """
        entry = self.servers.get(server)
        written = [self.plugin_settings, entry.values if entry else {}]
        return variable in self.allow_env or variable in variables_in(written)


@frozen
class Override:
    key: Key
    at: Place
    mode: Literal["extend", "patch", "replace"]
    path: str
    reason: str | None
    files: Tree | None = field(default=None, compare=False)
    """The overlay's files, if a base declares the override. `path` is then not in the project."""

    @property
    def needed_file(self) -> str:
        """The file without which the overlay is not there."""
        return self.path if self.mode == "patch" else f"{self.path}/{self.key.kind.main_file}"
