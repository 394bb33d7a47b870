"""Our entries in a client's own config file, which people write in too."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from plugin_loom.base.trees import sha256
from plugin_loom.components.component import Component, Kind

_SCRIPT_NAME = re.compile(r"\.launch/([\w.-]+)\.sh")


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
        return "/".join([*self.container, self.name])


Translate = Callable[[Component, list[str]], Iterable[ClientEntry]]
"""A function that returns a component's entries.

It adds a sentence to the list for each thing that the client cannot express.
"""


@dataclass(frozen=True)
class ClientFile:
    """The config file in which a client wants one kind of component, within a scope."""

    path: str
    kind: Kind
    translate: Translate
    holds: Literal["added", "all", "every scope"] = "added"
    """A client that reads the files above needs what a scope adds. With `every scope`, only the root has the file."""
    is_local: bool = False
    """Whether the client keeps the file out of git."""
    new_text: str = ""
    """What a new file starts with."""
    scripts: Mapping[str, str] = field(default_factory=dict)
    """The files that its entries need beside the launch scripts."""


def value_digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode())


def item_name(item: object) -> str:
    """Name an item of a list so that an edit does not change the name: by its `name`, or the script that it starts."""
    match item:
        case {"name": str(name)} | {"hooks": [{"name": str(name)}]}:
            return name
    script = _SCRIPT_NAME.search(json.dumps(item, default=str))
    return script[1] if script else value_digest(item)[:12]
