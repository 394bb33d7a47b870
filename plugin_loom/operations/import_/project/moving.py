"""A component on its way from the clients' folders and files into a source of the project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from plugin_loom.base.errors import PluginLoomError, Problem, failure, some
from plugin_loom.base.trees import Tree
from plugin_loom.components.component import Kind
from plugin_loom.operations.import_.imported import not_imported
from plugin_loom.output.unmanaged import Unmanaged

_CLIENTS = {".mcp.json": "claude", ".github": "copilot", "opencode.json": "opencode", "opencode.jsonc": "opencode"}


@dataclass(frozen=True, eq=False)
class Moving:
    kind: Kind
    name: str
    copies: Sequence[Unmanaged]
    """The hand-written originals, which are all for one scope."""
    location: str
    """The place at which its kind finds it in its new source."""
    files: Tree = field(default_factory=Tree)
    """The files that the folder source gains."""
    entry: Mapping[str, Any] = field(default_factory=dict)
    """The entry that the config gains, for a server."""
    links: Sequence[Unmanaged] = ()
    """The places of other clients that reach an original through a link."""

    @property
    def scope(self) -> str:
        return self.copies[0].scope

    @property
    def clients(self) -> set[str]:
        """The targets that have it now."""
        return {client_of(copy) for copy in (*self.copies, *self.links)}


def client_of(copy: Unmanaged) -> str:
    return client_at(copy.place)


def client_at(place: str) -> str:
    """Return the target whose folder or file a path within a scope belongs to."""
    top = place.partition("/")[0]
    return _CLIENTS.get(top, top.removeprefix("."))


def cannot_move(why: str, hint: str | None = None) -> PluginLoomError:
    return failure("import-invalid", why, hint=hint)


def copies_differ(copies: Sequence[Unmanaged]) -> PluginLoomError:
    paths = some(dict.fromkeys(copy.path for copy in copies))
    return cannot_move(f"its copies differ: {paths}", "make them equal or keep only one, then run this again")


def left_alone(copies: Sequence[Unmanaged], reason: Problem) -> Problem:
    first = copies[0]
    name = f"{first.word} {first.name}" if first.entry else first.path
    return not_imported(name, first.at, reason.message, reason.hint, details=reason.details)
