"""Reading and changing the entries in the text of a client's config file. Every other byte stays."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any

from plugin_loom.base import jsonedit, tomledit
from plugin_loom.base.once import cached_property
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import newline_of
from plugin_loom.base.tomlsyntax import Lines
from plugin_loom.base.trees import File
from plugin_loom.base.values import frozen
from plugin_loom.clients.entries import DEFAULT_ITEMS, ClientEntry, value_digest
from plugin_loom.output.text_blocks import blocks_in, with_blocks

Container = tuple[str, ...]
_HANDLERS = "hooks"


@frozen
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
        self._is_markdown = path.endswith(".md")
        self.text = text

    @cached_property
    def data(self) -> dict[str, Any]:
        if self._is_markdown:
            return {"": self.text.replace("\r\n", "\n")}
        data: dict[str, Any] = self._syntax.read(self.text)
        return data

    @cached_property
    def entries(self) -> list[HeldEntry]:
        return list(_blocks((), self.data[""]) if self._is_markdown else _entries_in((), self.data))

    @property
    def comments(self) -> Counter[str]:
        return Counter(() if self._is_markdown else self._syntax.comments(self.text))

    def at(self, container: Container) -> Any:
        node: Any = self.data
        for step in container:
            node = node.get(step) if isinstance(node, dict) else None
        return node

    def empty_on_the_way_to(self, container: Container) -> list[str]:
        """Return the paths of the containers, down to this one, that are there and hold nothing."""
        paths = [container[:depth] for depth in range(1, len(container) + 1)]
        return ["/".join(path) for path in paths if _is_empty(path, self.at(path))]

    def edited(self, writing: Sequence[ClientEntry], going: Sequence[HeldEntry] = ()) -> "ClientFileText":
        """Write some entries and remove others. A new item goes last in its list, and a member stays in its place."""
        text = self._with_blocks(writing, going)
        writing = [entry for entry in writing if not entry.in_text]
        going = [held for held in going if not held.entry.in_text]
        for container in dict.fromkeys(entry.container for entry in writing):
            entries = [entry for entry in writing if entry.container == container]
            if entries[0].in_list:
                text = self._syntax.append(
                    self._with_list(text, container), container, *(entry.value for entry in entries)
                )
            else:
                text = self._with_mappings(text, container)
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
            while container and "/".join(container) not in kept and _can_go(container, version.at(container)):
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

    def _with_blocks(self, writing: Sequence[ClientEntry], going: Sequence[HeldEntry]) -> str:
        """Return the text with its marked blocks changed. A file has at most one text that holds them."""
        written = [entry for entry in writing if entry.in_text]
        removed = [held.entry for held in going if held.entry.in_text]
        if not written and not removed:
            return self.text
        container = (*written, *removed)[0].container
        old = self.data[""] if self._is_markdown else self.at(container) or ""
        if not isinstance(old, str):
            raise BadSyntax(f"`{'.'.join(container)}` is not a text", 1)
        bodies = {entry.name: entry.value.read().decode() for entry in written}
        new = with_blocks(old, bodies, {entry.name for entry in removed})
        if self._is_markdown:
            return new.replace("\n", newline_of(self.text))
        return tomledit.put(self.text, container, Lines(new, newline_of(self.text)) if "\n" in new else new)

    def _with_list(self, text: str, container: Container) -> str:
        """Start a list with what the client would have taken without it, be that its default or a single value."""
        held = self.at(container)
        if container not in DEFAULT_ITEMS or not isinstance(held, str | None):
            return text
        return str(self._syntax.put(text, container, [held] if held else DEFAULT_ITEMS[container]))

    def _with_mappings(self, text: str, container: Container) -> str:
        """Spell out opencode's one answer for all tools as a rule for `*`, so that our rules can stand beside it."""
        if container[:1] != ("permission",):
            return text
        for path in (container[:depth] for depth in range(1, len(container) + 1)):
            held = ClientFileText(self._path, text).at(path)
            if isinstance(held, str):
                text = self._syntax.put(text, path, {"*": held})
        return text

    def _without_items(self, text: str, container: Container, leaving: Sequence[HeldEntry]) -> str:
        """Remove items from a list. A matcher group is removed only with the last of its hooks."""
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
    elif isinstance(holder, str) and len(container) == 1:
        yield from _blocks(container, holder)
    elif isinstance(holder, list):
        for index, item in enumerate(holder):
            yield from _items(container, index, item)


def _blocks(container: Container, text: str) -> Iterator[HeldEntry]:
    for name, body in blocks_in(text):
        yield HeldEntry(ClientEntry(container, name, File.of(body.encode(errors="replace")), in_text=True))


def _is_empty(container: Container, value: object) -> bool:
    return value in ({}, [], "", DEFAULT_ITEMS.get(container, []))


def _can_go(container: Container, value: object) -> bool:
    return value is None or _is_empty(container, value)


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
