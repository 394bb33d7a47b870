"""Changing our entries in the text of a client's config file. Every other byte stays."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from plugin_loom.base import jsonedit, tomledit
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import conflict_sides
from plugin_loom.clients.entries import ClientEntry, item_name

Container = tuple[str, ...]


@dataclass(frozen=True)
class OurEntries:
    locked: Collection[str] = ()
    """The lock says that these are ours, whatever they hold now."""
    digests: Mapping[str, Collection[str]] = field(default_factory=dict)
    """What we may have written for each."""


class ClientFileText:
    def __init__(self, path: str, text: str) -> None:
        self._syntax = tomledit if path.endswith(".toml") else jsonedit
        self.text = text
        self.data = self._syntax.read(text)

    def values(self, entry: str) -> list[Any]:
        """A list can hold one of ours twice, after a merge."""
        *container, name = entry.split("/")
        holder = self.at(tuple(container))
        if isinstance(holder, list):
            return [item for item in holder if item_name(item) == name]
        return [holder[name]] if isinstance(holder, dict) and name in holder else []

    def at(self, container: Container) -> Any:
        node: Any = self.data
        for step in container:
            node = node.get(step) if isinstance(node, dict) else None
        return node

    def empty_on_the_way_to(self, container: Container) -> list[str]:
        paths = [container[:depth] for depth in range(1, len(container) + 1)]
        return ["/".join(path) for path in paths if self.at(path) in ({}, [])]

    def put(self, setting: ClientEntry) -> None:
        if setting.in_list:
            self.remove(setting.id)
            self._become(self._syntax.append(self.text, setting.container, setting.value))
        else:
            self._become(self._syntax.put(self.text, (*setting.container, setting.name), setting.value))

    def remove(self, entry: str) -> None:
        *steps, name = entry.split("/")
        container = tuple(steps)
        holder = self.at(container)
        if isinstance(holder, dict):
            self._become(self._syntax.remove(self.text, (*container, name)))
        elif isinstance(holder, list):
            for index, item in reversed(list(enumerate(holder))):
                if item_name(item) == name:
                    self._become(self._syntax.remove_item(self.text, container, index))

    def prune(self, entry: str, kept: Collection[str]) -> None:
        """Drop the containers of a removed entry that are now empty, unless they were there before it."""
        container = tuple(entry.split("/")[:-1])
        while container and "/".join(container) not in kept and self.at(container) in ({}, [], None):
            if self.at(container) is not None:
                pruned = self._syntax.remove(self.text, container)
                if _comment_marks(pruned) != _comment_marks(self.text):
                    return
                self._become(pruned)
            container = container[:-1]

    def is_only(self, new_text: str) -> bool:
        """Return whether nothing is left but what a new file starts with."""
        return _without_layout(self.text) in ("", "{}", _without_layout(new_text))

    def _become(self, text: str) -> None:
        self.text = text
        self.data = self._syntax.read(text)


def _comment_marks(text: str) -> int:
    return len(re.findall(r"//|/\*|#", text))


def _without_layout(text: str) -> str:
    return re.sub(r"[\s,]", "", text)


def without_conflict(path: str, text: str, ours: Collection[str]) -> str | None:
    """Return our side of a merge conflict, if the two sides differ only in our entries."""
    sides = conflict_sides(text)
    rests = set()
    for side in sides:
        try:
            shared = ClientFileText(path, side)
        except BadSyntax:
            return None
        for entry in ours:
            shared.remove(entry)
        for entry in ours:
            shared.prune(entry, ())
        rests.add(_without_layout(shared.text))
    return sides[0] if len(rests) == 1 else None
