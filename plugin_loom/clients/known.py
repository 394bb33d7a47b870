"""The clients that plugin-loom knows: each module of this folder that has a `CLIENT`."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path

from plugin_loom.base.paths import ends_with, parent
from plugin_loom.clients.client import Client, Folder
from plugin_loom.clients.entries import ClientFile
from plugin_loom.clients.package import PACKAGE_FOLDERS
from plugin_loom.clients.user_folders import UserPath
from plugin_loom.kinds.skill import SKILL

_ALSO_READ = tuple(f".{name}/skills" for name in ("codex", "cursor", "github", "opencode"))
"""Folders that some client reads, and where people keep skills of their own."""


@cache
def known_clients() -> Mapping[str, Client]:
    clients = {}
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        client = getattr(import_module(f"{__package__}.{file.stem}"), "CLIENT", None)
        if client:
            clients[client.name] = client
    return clients


@cache
def known_folders() -> Mapping[str, Folder]:
    """Return each folder in which some client looks, by its path within a scope."""
    folders = {path: Folder(path) for path in _ALSO_READ}
    folders |= {folder.path: folder for folder in PACKAGE_FOLDERS.values() if folder.suffix}
    for client in known_clients().values():
        folders |= {folder.path: folder for folder in client.folders}
    return folders


def known_user_paths() -> list[UserPath]:
    users = [user for client in known_clients().values() for user in client.user_folders]
    files = [user for client in known_clients().values() for user in client.user_files]
    return [user.path for user in users] + [user.path for user in files]


def files_of_other_profiles() -> set[str]:
    """Return the spellings of the user's files that no client reads under the present variables."""
    paths = [user.path for client in known_clients().values() for user in client.user_files]
    return {spelling for path in paths for spelling in path.spellings if spelling != path.spelled}


@cache
def _layouts() -> list[Folder]:
    users = [user for client in known_clients().values() for user in client.user_folders]
    return [*known_folders().values(), *(user.at(spelling) for user in users for spelling in user.path.spellings)]


def folder_holding(path: str) -> Folder:
    """Return the layout of the folder that a generated path is in."""
    return _layout_of(parent(path))


@cache
def _layout_of(path: str) -> Folder:
    """Return a folder's layout. A folder that no client names holds skills as they are."""
    return next((folder for folder in _layouts() if ends_with(path, folder.path)), Folder(path))


def file_patterns(clients: Iterable[Client]) -> tuple[str, ...]:
    """Return the patterns by which git lists the targets' folders and the files that hold our entries."""
    folders = [folder for folder in known_folders().values() if folder.form and SKILL in folder.kinds]
    patterns = set()
    for client in clients:
        folders += client.folders
        patterns |= {f"*{file.path}" for file in client.all_files}
    return tuple(sorted(patterns | {f"*{folder.path}/*" for folder in folders}))


def client_file_at(path: str) -> ClientFile | None:
    """Return the client's config file that a path is, in any scope or at user level, or None."""
    return next((file for file in _client_files() if ends_with(path, file.path)), None)


@cache
def _client_files() -> list[ClientFile]:
    files = [file for client in known_clients().values() for file in client.all_files]
    users = [user for client in known_clients().values() for user in client.user_files]
    return [*files, *(user.at(spelling) for user in users for spelling in user.path.spellings)]
