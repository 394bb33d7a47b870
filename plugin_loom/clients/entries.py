"""Our entries in a client's own config file, which people write in too."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from plugin_loom.base.regex import regex
from plugin_loom.base.trees import File, sha256
from plugin_loom.base.values import frozen
from plugin_loom.clients.account import Account
from plugin_loom.components.component import Component, Form, Kind

_LAUNCH_NAME = regex(r"\.plugin-loom/run\b.* ([\w.-]+) [0-9a-f]{10}\b")
_SCRIPT_NAME = regex(r"\.plugin-loom/plugins/\.launch/([\w.-]+)\.sh")
"""The entries that release 0.2.0 wrote name a script. We must recognise them in order to replace them."""
_SAVED_BY_CLIENT: Mapping[tuple[str, ...], tuple[str, ...]] = {("mcp_servers",): ("tools",)}
"""The keys that a client saves inside an entry, by the entry's container. Codex keeps approvals under each server."""
USER_HOME = "~"
BLOCK_TAG = "plugin-loom-rule"
INHERITED = "(inherited)"
"""The name of the block that repeats what people wrote in a file above, which our file would otherwise hide."""
DEFAULT_ITEMS: Mapping[tuple[str, ...], list[str]] = {("context", "fileName"): ["GEMINI.md"]}
"""What a client takes for a list that is absent. A list that we start has these items too."""


@frozen
class ClientEntry:
    """One entry: a member of the object, or an item of the list, that `container` leads to."""

    container: tuple[str, ...]
    name: str
    value: Any
    in_list: bool = False
    in_text: bool = False
    """Whether it is a marked block of the text that `container` leads to. Its value is then a `File`."""

    @staticmethod
    def item(container: tuple[str, ...], value: Any) -> "ClientEntry":
        return ClientEntry(container, item_name(value), value, in_list=True)

    @property
    def id(self) -> str:
        """The name of the entry in the lock."""
        return "/".join(step.replace("/", "%2F") for step in (*self.container, self.name))

    @property
    def is_plain(self) -> bool:
        """Whether the value is so plain, like the name of a tool, that a person may well have written the same."""
        return not isinstance(self.value, dict | File)

    @property
    def keys_of_client(self) -> tuple[str, ...]:
        """The keys of the value that are the client's own, and no part of the entry."""
        return () if self.in_list or self.is_plain else _SAVED_BY_CLIENT.get(self.container, ())

    @property
    def is_our_hook(self) -> bool:
        """Whether the entry shows by itself that it is ours: it is a hook that calls our launcher."""
        is_hook = self.in_list and self.container[:1] == ("hooks",)
        return is_hook and mentions_launcher(json.dumps(self.value, default=str))


Translate = Callable[[Account], Iterable[ClientEntry]]
"""A function that returns the entries of an account's component, and takes the keys that they deliver."""


StandIn = Callable[[Component, str], File | None]
"""A function that returns what a client gets in place of a component in a scope, or None for the component itself."""


def scope_or_user(path: str, scope: str) -> str:
    """Return the scope that a path is written for, or `USER_HOME` for a path of the user's own."""
    return USER_HOME if path.startswith((USER_HOME, "$")) else scope


@frozen
class ClientFile:
    """The config file in which a client wants one kind of component, within a scope."""

    path: str
    kind: Kind
    translate: Translate = lambda _account: ()
    """The function that makes a component's entries. For a file of hooks, the client's `HookFormat` makes them."""
    holds: Literal["added", "all", "every scope"] = "added"
    """Which components the file has in a scope.

    `added` is what the scope adds, for a client that reads the files above too. `all` includes what the scope inherits.
    With `every scope`, only the root has the file, and that holds the components of all scopes.
    """
    is_local: bool = False
    """Whether the client keeps the file out of git."""
    is_private: bool = False
    """Whether the client keeps its own state there, and saves the file while it runs. No copy of it may be left."""
    new_text: str = ""
    """What a new file starts with."""
    form: Form | None = None
    """The form from which the file's entries are made, if they are blocks of text."""
    stand_in: StandIn | None = None

    def in_scope(self, entry: ClientEntry, component: Component, scope: str) -> ClientEntry:
        """Return an entry as a scope gets it, which may be with a stand-in for its value."""
        stand_in = self.stand_in(component, scope_or_user(self.path, scope)) if self.stand_in else None
        return replace(entry, value=stand_in) if stand_in else entry


def mentions_launcher(text: str) -> bool:
    return bool(_LAUNCH_NAME.search(text) or _SCRIPT_NAME.search(text))


def value_digest(value: object) -> str:
    if isinstance(value, File):
        return value.digest
    return sha256(json.dumps(value, sort_keys=True, default=str).encode())


def item_name(item: object) -> str:
    """Name an item of a list so that an edit does not change the name: by its `name`, or the hook that it starts."""
    match item:
        case {"name": str(name)} | {"hooks": [{"name": str(name)}]}:
            return name
    text = json.dumps(item, default=str)
    started = _LAUNCH_NAME.search(text) or _SCRIPT_NAME.search(text)
    return started[1] if started else value_digest(item)[:12]
