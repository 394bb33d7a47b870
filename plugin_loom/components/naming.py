"""What a source's components are called in the project, for text that names one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from plugin_loom.base.paths import basename

if TYPE_CHECKING:
    from plugin_loom.components.component import Key, Kind


@dataclass(frozen=True)
class Naming:
    """The active components of one source."""

    keys: "Mapping[tuple[Kind, str], Key]" = field(default_factory=dict)
    """By kind and location."""
    scopes: "Mapping[Key, frozenset[str]]" = field(default_factory=dict)
    """Those that add each."""
    kinds: "Sequence[Kind]" = ()

    def is_always_beside(self, key: "Key", folder: str) -> bool:
        """Whether the skill in a folder lands beside `key` in every scope, under that folder's name."""
        other = self.keys.get((key.kind, folder))
        if other is None or other.name != basename(folder):
            return False
        return self.scopes.get(key, frozenset()) <= self.scopes[other]
