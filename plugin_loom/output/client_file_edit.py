"""Working out the new text of one client config file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from plugin_loom.base.errors import Place, PluginLoomError, error, failure
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import conflict_sides, has_conflict
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.clients.known import client_file_at
from plugin_loom.components.component import Key
from plugin_loom.output.client_file_text import ClientFileText, HeldEntry
from plugin_loom.output.entry_ownership import EntryOwnership, Owner
from plugin_loom.output.state import OriginalLayout

Judged = Sequence[tuple[HeldEntry, Owner]]
_NOT_SHOWN = "(edited by hand)"


class ClientFileEdit:
    """Plans the changes to our entries in one client config file."""

    def __init__(self, path: str, ownership: EntryOwnership, layout: OriginalLayout, *, is_linked: bool) -> None:
        file = client_file_at(path)
        self._path = path
        self._new_text = file.new_text if file else ""
        self._ownership = ownership
        self._is_linked = is_linked
        self.layout = layout
        """What the file was like before our first entry. `apply` brings this up to date."""
        self.loses_something = False
        """Whether the new text lacks something that a person or the client wrote, so that the old one is rescued."""
        self.edited: dict[str, object] = {}
        """The values that people gave to entries of ours, by the entry's id."""
        self.edited_key: Key | None = None
        self.before: list[ClientEntry] = []
        """Our entries as they were. An edited one has a stand-in for its value, so these may be shown."""

    def apply(self, old: str | None, wanted: Mapping[str, ClientEntry], keys: Mapping[str, Key]) -> str | None:
        """Return the new text, or None for no file."""
        sides = self._sides(self._new_text if old is None else old)
        current = sides[0]
        if old is not None and current.is_only(self._new_text):
            self.layout = OriginalLayout(("",), old if not old.strip() else None)
        judged = self._ownership.owners(current.entries, in_conflict=len(sides) > 1)
        self.before = [_to_show(held, owner) for held, owner in judged if owner != "theirs"]
        self.edited = {held.entry.id: held.entry.value for held, owner in judged if owner == "edited"}
        writing, going = self._changes(judged, wanted, keys)
        if any(entry.in_text and not entry.value.is_readable for entry in writing):
            message = f"`{self._path}` does not have the rules of the lock, whose text is not in the cache"
            raise failure("output-stale", message, Place(self._path), "run `plugin-loom sync` without `--offline`")
        empty = {path for entry in writing for path in current.empty_on_the_way_to(entry.container)}
        self.layout = self.layout._replace(empty=tuple(sorted({*self.layout.empty, *empty})))

        new = current.edited(writing, going)
        new = new.pruned((held.entry.container for held in going), self.layout.empty)
        self.loses_something |= any(side.comments - new.comments for side in sides)
        if not going or not new.is_only(self._new_text):
            return new.text
        if "" not in self.layout.empty and not self._is_linked:
            return None
        return new.text if self.layout.blank is None else self.layout.blank

    def _changes(
        self, judged: Judged, wanted: Mapping[str, ClientEntry], keys: Mapping[str, Key]
    ) -> tuple[list[ClientEntry], list[HeldEntry]]:
        """Return the entries to write and those to remove. A list can hold one of ours twice, after a merge."""
        by_id = defaultdict(list)
        for held, owner in judged:
            by_id[held.entry.id].append((held, owner))
        writing = []
        going = []
        adopted = []
        for entry in wanted.values():
            there = by_id.pop(entry.id, [])
            is_theirs = any(owner == "theirs" for _, owner in there)
            values = [held.entry.value for held, _ in there]
            if values == [entry.value] or (is_theirs and all(value == entry.value for value in values)):
                if is_theirs or entry.id in self.layout.adopted:
                    adopted.append(entry.id)
                continue
            if is_theirs:
                raise self._clash(entry, keys[entry.id])
            if any(owner == "edited" for _, owner in there):
                self.loses_something = True
                self.edited_key = self.edited_key or keys[entry.id]
            if entry.in_list:
                going += [held for held, _ in there]
            elif there and there[0][0].saved:
                entry = replace(entry, value={**entry.value, **there[0][0].saved})
            writing.append(entry)
        for held, owner in (pair for pairs in by_id.values() for pair in pairs):
            if owner != "theirs":
                going.append(held)
                self.loses_something |= owner == "edited" or bool(held.saved)
        self.layout = self.layout._replace(adopted=tuple(sorted(adopted)))
        return writing, going

    def _clash(self, entry: ClientEntry, key: Key) -> PluginLoomError:
        message = f"`{self._path}` has an entry `{entry.name}` that plugin-loom did not write, and `{key}` needs it"
        hint = "rename or remove that entry, or select the other under an alias"
        return PluginLoomError(error("name-clash", message, Place(self._path), hint).about(key))

    def _sides(self, text: str) -> list[ClientFileText]:
        """Return the text, or both sides of its merge conflict if they differ only in our entries."""
        if not has_conflict(text):
            return [ClientFileText(self._path, text)]
        ours, theirs = (ClientFileText(self._path, side) for side in conflict_sides(text))
        try:
            is_ours = self._is_only_in_our_entries(ours, theirs)
        except BadSyntax:
            is_ours = False
        if not is_ours:
            message = f"`{self._path}` has a merge conflict that is not only in the entries of plugin-loom"
            hint = "resolve it, taking either side for those entries, then run `plugin-loom sync`"
            line = text.count("\n", 0, text.index("<<<<<<<")) + 1
            raise failure("client-file-invalid", message, Place(self._path, line), hint)
        return [ours, theirs]

    def _is_only_in_our_entries(self, kept: ClientFileText, dropped: ClientFileText) -> bool:
        rests = []
        for side in (kept, dropped):
            judged = self._ownership.owners(side.entries, in_conflict=True)
            ours = [held for held, owner in judged if owner != "theirs"]
            rests.append(side.edited([], ours).pruned((held.entry.container for held in ours), ()))
            if side is dropped:
                only_here = [(held, owner) for held, owner in judged if held not in kept.entries]
                self.loses_something |= any(owner == "edited" or held.saved for held, owner in only_here)
        return rests[0].data == rests[1].data and rests[0].comments == rests[1].comments


def _to_show(held: HeldEntry, owner: Owner) -> ClientEntry:
    if owner == "ours" or held.entry.in_text:
        return held.entry
    return replace(held.entry, value={"value": _NOT_SHOWN})
