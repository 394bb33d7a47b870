"""A project as people wrote it: the config, the scopes that its agent files make, and its local skills."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from plugin_loom.base.errors import Place, Problem
from plugin_loom.base.filenames import AGENT_FILE
from plugin_loom.base.paths import join, lineage, parent
from plugin_loom.base.values import frozen
from plugin_loom.components.component import Key
from plugin_loom.components.resolution import Selection
from plugin_loom.content.names import SKILL_FILE
from plugin_loom.project.agent_file import Activation
from plugin_loom.project.config import Config
from plugin_loom.project.repository import RepositoryFiles


@frozen
class Scope:
    path: str
    activations: tuple[Activation, ...]
    checked_out: bool = True

    @property
    def catalogs(self) -> set[str]:
        return {activation.catalog for activation in self.activations}


class Reason(NamedTuple):
    """A line that selects a component and, if that is in a catalog, what enables the catalog."""

    scope: str
    at: Place
    activation: Activation | None = None


@frozen
class Project:
    config: Config
    files: RepositoryFiles
    scopes: Mapping[str, Scope]
    """The scopes by their paths. Parents come before their children."""
    agent_folders: tuple[str, ...]
    """Each folder with an agent file of this project, whether or not that makes it a scope."""
    local_skills: Mapping[Key, str]
    """The folder of each local skill."""
    problems: tuple[Problem, ...]
    disabled: frozenset[Key] = frozenset()
    """The components that are switched off for this checkout only."""

    @property
    def keys(self) -> list[Key]:
        """The components that the config mentions, and the local skills."""
        return [*self.config.selected, *self.local_skills]

    def chain(self, folder: str) -> list[Scope]:
        """Return the scopes that hold in a folder, from the root down."""
        return [self.scopes[path] for path in lineage(folder) if path in self.scopes]

    def above(self, scope: str) -> str | None:
        """Return the path of the nearest scope above a scope, or None for the root."""
        if scope == ".":
            return None
        return self.chain(parent(scope))[-1].path

    def selection(self, scope: Scope) -> Selection:
        keys = {key for key, _ in self._switched_on(scope)}
        return Selection(tuple(sorted(scope.catalogs)), tuple(sorted(keys)))

    def reasons(self, key: Key, scopes: Iterable[Scope]) -> list[Reason]:
        """Return each line by which one of the scopes itself switches a component on."""
        return [reason for scope in scopes for other, reason in self._switched_on(scope) if other == key]

    def agent_file(self, folder: str) -> str:
        return self.config.root_agent_file if folder == "." else f"{folder}/{AGENT_FILE}"

    def _switched_on(self, scope: Scope) -> Iterator[tuple[Key, Reason]]:
        return ((key, reason) for key, reason in self._listed(scope) if key not in self.disabled)

    def _listed(self, scope: Scope) -> Iterator[tuple[Key, Reason]]:
        if scope.path == ".":
            for entry in self.config.core:
                yield entry.key, Reason(scope.path, entry.at)
        for key, folder in self.local_skills.items():
            if key.folder == join(scope.path):
                yield key, Reason(scope.path, Place(f"{folder}/{SKILL_FILE}"))
        for activation in scope.activations:
            for entry in self.config.catalogs[activation.catalog]:
                yield entry.key, Reason(scope.path, entry.at, activation)
