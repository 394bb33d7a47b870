"""Reading and changing the entries in the text of a client's config file. Every other byte stays."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from plugin_loom.base import jsonedit, tomledit
from plugin_loom.base.once import cached_property
from plugin_loom.clients.entries import ClientEntry, value_digest

Container = tuple[str, ...]
_HANDLERS = "hooks"


@dataclass(frozen=True)
class HeldEntry:
    """An entry that a file holds, whoever wrote it."""

    entry: ClientEntry
    index: int = 0
    """The entry's place in its list."""
    handler: int | None = None
    """The entry's place in its matcher group, if the group holds several hooks. Each is an entry of its own."""
    saved: Mapping[str, Any] = field(default_factory=dict)
    """What the client has saved inside the entry."""

    @cached_property
    def digest(self) -> str:
        return value_digest(self.entry.value)


class ClientFileText:
    """One version of the file. An edit changes all the entries of a container at once, and gives a new version."""

    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._syntax = tomledit if path.endswith(".toml") else jsonedit
        self.text = text

    @cached_property
    def data(self) -> dict[str, Any]:
        data: dict[str, Any] = self._syntax.read(self.text)
        return data

    @cached_property
    def entries(self) -> list[HeldEntry]:
        return list(_entries_in((), self.data))

    @property
    def comments(self) -> Counter[str]:
        return Counter(self._syntax.comments(self.text))

    def at(self, container: Container) -> Any:
        node: Any = self.data
        for step in container:
            node = node.get(step) if isinstance(node, dict) else None
        return node

    def empty_on_the_way_to(self, container: Container) -> list[str]:
        paths = [container[:depth] for depth in range(1, len(container) + 1)]
        return ["/".join(path) for path in paths if self.at(path) in ({}, [])]

    def edited(self, writing: Sequence[ClientEntry], going: Sequence[HeldEntry] = ()) -> "ClientFileText":
        """Write some entries and remove others. A new item goes last in its list, and a member stays in its place."""
        text = self.text
        for container in dict.fromkeys(entry.container for entry in writing):
            entries = [entry for entry in writing if entry.container == container]
            if entries[0].in_list:
                text = self._syntax.append(text, container, *(entry.value for entry in entries))
            else:
                text = self._syntax.put_all(text, container, {entry.name: entry.value for entry in entries})
        for container in dict.fromkeys(held.entry.container for held in going):
            leaving = [held for held in going if held.entry.container == container]
            if leaving[0].entry.in_list:
                text = self._without_items(text, container, leaving)
            else:
                text = self._syntax.remove_all(text, container, {held.entry.name for held in leaving})
        return self if text == self.text else ClientFileText(self._path, text)

    def pruned(self, containers: Iterable[Container], kept: Collection[str]) -> "ClientFileText":
        """Drop the containers that are now empty, unless they hold a comment or are among those to be `kept`."""
        version = self
        for container in dict.fromkeys(containers):
            while container and "/".join(container) not in kept and version.at(container) in ({}, [], None):
                if version.at(container) is not None:
                    shorter = ClientFileText(self._path, self._syntax.remove(version.text, container))
                    if shorter.comments != version.comments:
                        break
                    version = shorter
                container = container[:-1]
        return version

    def is_only(self, new_text: str) -> bool:
        """Return whether nothing is left but what a new file starts with."""
        return _without_layout(self.text) in ("", "{}", _without_layout(new_text))

    def _without_items(self, text: str, container: Container, leaving: Sequence[HeldEntry]) -> str:
        """A matcher group goes only with the last of its hooks."""
        handlers = defaultdict(list)
        for held in leaving:
            if held.handler is not None:
                handlers[held.index].append(held.handler)
        whole = [held.index for held in leaving if held.handler is None]
        for index, places in handlers.items():
            if len(places) == len(self.at(container)[index][_HANDLERS]):
                whole.append(index)
            else:
                text = jsonedit.remove_item(text, (*container, index, _HANDLERS), *places)
        return str(self._syntax.remove_item(text, container, *whole))


def _entries_in(container: Container, holder: object) -> Iterator[HeldEntry]:
    if isinstance(holder, dict):
        for name, value in holder.items():
            yield _member(ClientEntry(container, name, value))
            yield from _entries_in((*container, name), value)
    elif isinstance(holder, list):
        for index, item in enumerate(holder):
            yield from _items(container, index, item)


def _member(entry: ClientEntry) -> HeldEntry:
    saved = {key: entry.value[key] for key in entry.keys_of_client if key in entry.value}
    if not saved:
        return HeldEntry(entry)
    value = {key: item for key, item in entry.value.items() if key not in saved}
    return HeldEntry(replace(entry, value=value), saved=saved)


def _items(container: Container, index: int, item: object) -> Iterator[HeldEntry]:
    if isinstance(item, dict) and isinstance(item.get(_HANDLERS), list) and len(item[_HANDLERS]) > 1:
        for place, handler in enumerate(item[_HANDLERS]):
            yield HeldEntry(ClientEntry.item(container, {**item, _HANDLERS: [handler]}), index, place)
    else:
        yield HeldEntry(ClientEntry.item(container, item), index)


def _without_layout(text: str) -> str:
    return re.sub(r"[\s,]", "", text)
