"""A source as the config declares it, and the overrides of its components."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from plugin_loom.base.errors import NOWHERE, Place
from plugin_loom.components.component import Key
from plugin_loom.model import Pin


@dataclass(frozen=True)
class Entry:
    """A line of a `core` or of a catalog."""

    key: Key
    at: Place


@dataclass(frozen=True)
class Alias:
    target: str
    """A name or a path in the source."""
    at: Place


@dataclass(frozen=True)
class Source:
    id: str
    repo: str
    ref: str | None
    path: str = ""
    core: tuple[Entry, ...] = ()
    """Those in the project's own `core`, then those in the source's."""
    catalogs: Mapping[str, tuple[Entry, ...]] = field(default_factory=dict)
    aliases: Mapping[Key, Alias] = field(default_factory=dict)
    allow_hidden_text: bool = False
    exclude: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    index: int = 0
    at: Place = NOWHERE
    ref_at: Place = NOWHERE

    def pin(self, commit: str) -> Pin:
        return Pin(self.repo, self.ref, commit, self.path, self.allow_hidden_text, self.exclude)

    @cached_property
    def selected(self) -> Mapping[Key, Place]:
        """All that a `core` or a catalog mentions, with its first mention."""
        places: dict[Key, Place] = {}
        for entries in (self.core, *self.catalogs.values()):
            for entry in entries:
                places.setdefault(entry.key, entry.at)
        return places


@dataclass(frozen=True)
class Override:
    key: Key
    at: Place
    mode: Literal["extend", "patch", "replace"]
    path: str
    reason: str | None

    @property
    def needed_file(self) -> str:
        """The file without which the overlay is not there."""
        return self.path if self.mode == "patch" else f"{self.path}/{self.key.kind.main_file}"
