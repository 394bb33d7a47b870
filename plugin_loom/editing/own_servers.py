"""Declaring a server in the config, for `add` and `import`."""

from typing import Any

from plugin_loom.base.errors import failure
from plugin_loom.components.component import Key
from plugin_loom.kinds.server import SERVER
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.source import Source
from plugin_loom.sources.pinned import PinnedSource

OWN_SOURCE = "project"
"""The source that holds the project's own servers."""


def declare_own_server(session: Session, name: str, entry: dict[str, Any]) -> PinnedSource:
    """Put a server into the source `project`, which is made if need be."""
    source = session.config_file.load().sources.get(OWN_SOURCE)
    if source is None:
        session.config_file.edit(splice.extend, ("sources",), [{"id": OWN_SOURCE, "servers": {name: entry}}])
    elif source.repo:
        message = f"source `{OWN_SOURCE}` is {source.repo}, and that id is for the project's own servers"
        raise failure("source-exists", message, source.at, "rename that source, or declare the server by hand")
    else:
        set_server_keys(session, source, name, entry)
    return session.pins.of(session.config_file.load().sources[OWN_SOURCE])


def set_server_keys(session: Session, source: Source, name: str, entry: dict[str, Any]) -> None:
    present = source.servers.get(Key(source.id, SERVER, name))
    if present is None:
        session.config_file.edit(splice.put, (*session.config_file.entry_of(source.id), "servers", name), entry)
    elif present.values != entry:
        hint = f"edit it there, or first run `plugin-loom remove {source.id}/{SERVER.prefix}{name}`"
        raise failure("duplicate-server", f"source `{source.id}` declares a server `{name}` already", present.at, hint)
