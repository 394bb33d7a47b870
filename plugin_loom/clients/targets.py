"""The clients that a project has chosen, and what is generated for them in every scope."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Place
from plugin_loom.base.paths import join
from plugin_loom.clients.client import Client, Folder, Output
from plugin_loom.clients.known import known_clients
from plugin_loom.clients.user_folders import USER_HOME
from plugin_loom.components.component import Component, Form
from plugin_loom.components.resolution import Resolution, ScopeContents
from plugin_loom.project.config import TargetChoice


class Targets:
    def __init__(self, choices: Iterable[TargetChoice], *, is_global: bool = False) -> None:
        self.clients: list[Client] = []
        self.folders: dict[Folder, Place] = {}
        """Each folder that a target reads, with the config line of the first such target."""
        for choice in choices:
            client = _user_level(choice) if is_global else _client_for(choice)
            self.clients.append(client)
            for folder in client.folders:
                self.folders.setdefault(folder, choice.at)

    @property
    def forms(self) -> list[Form]:
        return [folder.form for folder in self.folders if folder.form]

    def outputs(self, resolution: Resolution) -> Iterator[Output]:
        for folder, at in self.folders.items():
            for scope in resolution.scopes.values():
                for component in self._held(folder, scope):
                    files = folder.files(component)
                    if files:
                        path = join(scope.path, folder.path, component.name + folder.suffix)
                        yield Output(path, files, component.key, scope.path, folder, at)

    def _held(self, folder: Folder, scope: ScopeContents) -> Sequence[Component]:
        if folder.inherits:
            return scope.added
        if any(other.path == folder.also_reads for other in self.folders):
            added = {component.key for component in scope.added}
            return [component for component in scope.components if component.key not in added]
        return scope.components


def _user_level(choice: TargetChoice) -> Client:
    """A folder leads from the home folder."""
    if choice.path:
        return _client_for(replace(choice, path=join(USER_HOME, choice.path.removeprefix(f"{USER_HOME}/"))))
    client = _client_for(choice)
    return replace(client, folders=tuple(user.folder for user in client.user_folders), files=(), hooks=None)


def _client_for(choice: TargetChoice) -> Client:
    if choice.name is None:
        return Client(str(choice.path), folders=(Folder(str(choice.path)),))
    return known_clients()[choice.name]
