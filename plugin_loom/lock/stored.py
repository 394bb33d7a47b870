"""The lock as it is found in a project: perhaps missing, old, or in the middle of a merge."""

from contextlib import suppress
from typing import Literal

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, expecting, failure
from plugin_loom.base.filenames import LOCK
from plugin_loom.base.once import cached_property
from plugin_loom.base.regex import regex
from plugin_loom.base.text import conflict_sides, decode, has_conflict, to_lf
from plugin_loom.base.trees import MIB
from plugin_loom.base.values import frozen
from plugin_loom.lock.format import LOCK_VERSION, Lock, damaged, parse_lock, parse_pin
from plugin_loom.project.source import Source

MAX_LOCK = 250 * MIB
_PIN = regex(r'"([^"\\]+)": (\{[^{}]*\})')


@frozen
class StoredLock:
    sides: tuple[Lock, ...]
    """One lock, or both sides of a merge conflict."""
    condition: Literal["whole", "missing", "conflicted", "version 1"]
    is_from_older_release: bool = False

    @cached_property
    def lock(self) -> Lock:
        """What is known of the previous state. In a conflict, our side wins."""
        if len(self.sides) == 1:
            return self.sides[0]
        ours, theirs = self.sides
        return ours.merged_over(theirs)

    def commits(self, source: Source) -> list[str]:
        """Return the commits pinned for a source's repo and ref. A new id does not move a pin."""
        own = set()
        others = []
        for side in self.sides:
            for name, pin in side.pins.items():
                if pin.repo != source.repo or (pin.ref or "HEAD") != (source.ref or "HEAD"):
                    continue
                if name == source.id:
                    own.add(pin.commit)
                else:
                    others.append(pin.commit)
        return sorted(own) or others[:1]

    def commit(self, source: Source) -> str | None:
        commits = self.commits(source)
        if len(commits) > 1:
            pins = " and ".join(commit[:12] for commit in commits)
            message = f"the two sides of the merge pin `{source.id}` at {source.ref or 'HEAD'} to {pins}"
            hint = f"run `plugin-loom update {source.id}` to pin it where the ref points now"
            raise failure("lock-conflict", message, Place(LOCK), hint)
        return commits[0] if commits else None


def read_lock(data: bytes | None, *, is_validated: bool = False) -> StoredLock:
    if data is None:
        return StoredLock((Lock(),), "missing")
    text = decode(to_lf(data), LOCK)
    if has_conflict(text):
        return StoredLock(tuple(_read_side(side) for side in conflict_sides(text)), "conflicted")
    lock, version = parse_lock(text, is_validated=is_validated)
    return StoredLock((lock,), "version 1" if version == 1 else "whole", is_from_older_release=version < LOCK_VERSION)


def _read_side(text: str) -> Lock:
    # Git merges lines, so a side can be a comma short of JSON. The pins are all that cannot be rebuilt.
    with expecting("lock-invalid"):
        return parse_lock(text)[0]
    # The keys are sorted, so a file or a scope named `repo` stands above this.
    sources = text[max(0, text.find('\n  "sources": ')) :]
    pins = {}
    for name, written in _PIN.findall(sources):
        with suppress(ValueError):
            record = schema.parse_json(written)
            if not schema.violations("lock", record, "pin"):
                pins[name] = parse_pin(record)
    if len(pins) < sources.count('"repo": "'):
        raise damaged("a side of its merge conflict has a pin that cannot be read")
    return Lock(pins)
