"""What the resolver makes of a project: the components, and which of them each scope gets."""

from collections.abc import Mapping

from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import lineage
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Component, Key, Kind
from plugin_loom.model import Pin


@frozen
class Selection:
    """What one scope switches on by itself, apart from what it inherits."""

    catalogs: tuple[str, ...] = ()
    keys: tuple[Key, ...] = ()


@frozen
class ScopeContents:
    """The components that an agent gets when it starts in one scope, sorted by name.

    `added` is the part that the scopes above do not have.
    """

    path: str
    components: tuple[Component, ...]
    added: tuple[Component, ...]
    checked_out: bool

    def of(self, *kinds: Kind) -> list[Component]:
        return [component for component in self.components if component.kind in kinds]

    @property
    def chars(self) -> int:
        """The cost of the names and descriptions that agents list."""
        return sum(component.chars for component in self.components if component.kind.is_listed)

    @property
    def rule_chars(self) -> int:
        """The cost of the text that is in every prompt without being listed."""
        return sum(component.chars for component in self.components if not component.kind.is_listed)


@frozen
class Resolution:
    """A whole project, resolved as far as its problems allow."""

    pins: Mapping[str, Pin]
    components: Mapping[Key, Component]
    selections: Mapping[str, Selection]
    scopes: Mapping[str, ScopeContents]
    problems: tuple[Problem, ...]
    failed: frozenset[Key]
    """The components that are active but could not be built."""
    unverified: tuple[str, ...]
    """Sources that are offline and not in the cache, whose components are taken from the lock."""

    def at(self, folder: str) -> ScopeContents:
        """Return the nearest scope at or above a folder."""
        return next(self.scopes[path] for path in reversed(lineage(folder)) if path in self.scopes)

    def scopes_selecting(self) -> dict[Key, list[str]]:
        """Return the scopes that switch each component on. It is active below them too."""
        scopes: dict[Key, list[str]] = {}
        for path, selection in self.selections.items():
            for key in selection.keys:
                scopes.setdefault(key, []).append(path)
        return scopes

    def of(self, *kinds: Kind) -> list[Component]:
        return [component for component in self.components.values() if component.kind in kinds]
