"""The clients that a project has chosen, and what is generated for them in every scope."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Place
from plugin_loom.base.paths import join
from plugin_loom.clients.client import AS_WRITTEN, Client, Folder, Output
from plugin_loom.clients.entries import USER_HOME
from plugin_loom.clients.known import known_clients
from plugin_loom.components.component import Component, Form, Key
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
        files = [file for client in self.clients for file in client.files]
        return [*(folder.form for folder in self.folders if folder.form), *(file.form for file in files if file.form)]

    def outputs(self, resolution: Resolution, needed: Mapping[Folder, Container[Key]]) -> Iterator[Output]:
        """Yield what each folder holds in each scope. `needed` has the components that some client needs there."""
        for folder, at in self.folders.items():
            keys = needed.get(folder, ())
            for scope in resolution.scopes.values():
                for component in self._held(folder, scope, resolution):
                    files = folder.files(component, scope.path) if component.key in keys else None
                    if files:
                        path = join(scope.path, folder.path, component.name + folder.suffix)
                        yield Output(path, files, component.key, scope.path, folder, at)

    def _held(self, folder: Folder, scope: ScopeContents, resolution: Resolution) -> Sequence[Component]:
        """Return the components that a folder must hold in a scope, given what the client finds elsewhere."""
        if folder.only_between:
            seen = {component.key for component in (*resolution.scopes["."].components, *scope.added)}
            return [component for component in scope.of(*folder.kinds) if component.key not in seen]
        if folder.inherits:
            return scope.added
        if any(other.path == folder.also_reads for other in self.folders):
            added = {component.key for component in scope.added}
            return [component for component in scope.components if component.key not in added]
        return scope.components


def _user_level(choice: TargetChoice) -> Client:
    """Return a target with the folders and files of `--global`. A target's `path` then leads from the home folder."""
    if choice.path:
        return _client_for(replace(choice, path=join(USER_HOME, choice.path.removeprefix(f"{USER_HOME}/"))))
    client = _client_for(choice)
    folders = tuple(user.folder for user in client.user_folders)
    return replace(client, folders=folders, files=tuple(user.file for user in client.user_files), hooks=None)


def _client_for(choice: TargetChoice) -> Client:
    if choice.name is None:
        return Client(str(choice.path), folders=(Folder(str(choice.path)),), translations=AS_WRITTEN)
    return known_clients()[choice.name]
