"""Our entries in a client's own config file, which people write in too."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from plugin_loom.base.trees import sha256
from plugin_loom.clients.account import Account
from plugin_loom.components.component import Kind

_LAUNCH_NAME = re.compile(r"\.plugin-loom/run\b.* ([\w.-]+) [0-9a-f]{10}\b")
_SCRIPT_NAME = re.compile(r"\.plugin-loom/plugins/\.launch/([\w.-]+)\.sh")
"""The entries of release 0.2.0 name a script, and must be found in order to be replaced."""
_SAVED_BY_CLIENT: Mapping[tuple[str, ...], tuple[str, ...]] = {("mcp_servers",): ("tools",)}
"""The keys that a client saves inside an entry, by the entry's container. Codex keeps approvals under each server."""


@dataclass(frozen=True)
class ClientEntry:
    """One entry: a member of the object, or an item of the list, that `container` leads to."""

    container: tuple[str, ...]
    name: str
    value: Any
    in_list: bool = False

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
        return not isinstance(self.value, dict)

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


@dataclass(frozen=True)
class ClientFile:
    """The config file in which a client wants one kind of component, within a scope."""

    path: str
    kind: Kind
    translate: Translate = lambda _account: ()
    """A file of hooks has none, as the client's `HookFormat` makes its entries."""
    holds: Literal["added", "all", "every scope"] = "added"
    """A client that reads the files above needs what a scope adds. With `every scope`, only the root has the file."""
    is_local: bool = False
    """Whether the client keeps the file out of git."""
    new_text: str = ""
    """What a new file starts with."""


def mentions_launcher(text: str) -> bool:
    return bool(_LAUNCH_NAME.search(text) or _SCRIPT_NAME.search(text))


def value_digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode())


def item_name(item: object) -> str:
    """Name an item of a list so that an edit does not change the name: by its `name`, or the hook that it starts."""
    match item:
        case {"name": str(name)} | {"hooks": [{"name": str(name)}]}:
            return name
    text = json.dumps(item, default=str)
    started = _LAUNCH_NAME.search(text) or _SCRIPT_NAME.search(text)
    return started[1] if started else value_digest(item)[:12]
