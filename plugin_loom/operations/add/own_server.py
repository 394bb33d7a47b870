"""A server that the project declares itself, as `add --mcp` gives it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from plugin_loom.base.errors import failure, some
from plugin_loom.components.component import Key
from plugin_loom.components.records import filled
from plugin_loom.content.variables import literal_secrets
from plugin_loom.kinds.server import SERVER
from plugin_loom.pipeline.request import USAGE
from plugin_loom.pipeline.session import Session
from plugin_loom.project import splice
from plugin_loom.project.source import Source
from plugin_loom.sources.pinned import PinnedSource

OWN_SOURCE = "project"


@dataclass(frozen=True)
class ServerOptions:
    url: str | None = None
    headers: Sequence[str] = ()
    env: Sequence[str] = ()
    command: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.url is not None or self.headers or self.env or self.command)

    def entry(self) -> dict[str, Any]:
        if (self.url is not None or self.headers) and (self.command or self.env):
            raise failure(USAGE, "`--url` and `--header` do not go with a command and `--env`")
        entry = filled(url=self.url, headers=_pairs("--header", self.headers))
        if self.command:
            entry |= filled(command=self.command[0], args=list(self.command[1:]))
        entry |= filled(env=_pairs("--env", self.env))
        secrets = literal_secrets(entry)
        if secrets:
            message = f"{some(secrets)} seems to hold a secret's value, which would be committed"
            hint = (
                "name a variable, in single quotes so that your shell leaves it alone: 'Authorization=Bearer ${TOKEN}'"
            )
            raise failure(USAGE, message, hint=hint)
        return entry


def _pairs(option: str, typed: Sequence[str]) -> dict[str, str]:
    """`Name: value` is how people know a header."""
    pairs = {}
    for text in typed:
        found = re.fullmatch(r"([^\s=:]+)(?:=|: *)(.*)", text, re.DOTALL)
        if not found:
            raise failure(USAGE, f"`{option}` takes NAME=VALUE")
        pairs[found[1]] = found[2]
    return pairs


def declare_server(session: Session, name: str, options: ServerOptions) -> PinnedSource:
    """In the source `project`, which is made if need be."""
    entry = options.entry()
    if "url" not in entry and "command" not in entry:
        raise failure(USAGE, "a server needs `--url URL`, or a command after `--`")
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
    present = source.settings.get(Key(source.id, SERVER, name))
    if present is None:
        session.config_file.edit(splice.put, (*session.config_file.entry_of(source.id), "servers", name), entry)
    elif present.values != entry:
        hint = f"edit it there, or first run `plugin-loom remove {source.id}/{SERVER.prefix}{name}`"
        raise failure("duplicate-server", f"source `{source.id}` declares a server `{name}` already", present.at, hint)
