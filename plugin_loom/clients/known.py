"""The clients that plugin-loom knows: each module of this folder that has a `CLIENT`."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path

from plugin_loom.base.paths import ends_with, parent
from plugin_loom.clients.client import Client, Folder

_ALSO_READ = tuple(f".{name}/skills" for name in ("codex", "cursor", "github", "kiro", "opencode"))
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
    folders = {path: Folder(path) for path in _ALSO_READ}
    for client in known_clients().values():
        folders |= {folder.path: folder for folder in client.folders}
    return folders


def folder_holding(path: str) -> Folder:
    """The layout of the folder that a generated path is in. One that no client names holds skills as they are."""
    above = parent(path)
    for folder in known_folders().values():
        if ends_with(above, folder.path):
            return folder
    return Folder(above)


def file_patterns(folders: Iterable[Folder]) -> tuple[str, ...]:
    """For git: whatever lies where output goes."""
    forms = [folder for folder in known_folders().values() if folder.form]
    return tuple(sorted({f"*{folder.path}/*" for folder in (*folders, *forms)}))
