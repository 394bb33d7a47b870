"""The lock as it is found in a project: perhaps missing, old, or in the middle of a merge."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from plugin_loom.base import schema
from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.text import decode, to_lf
from plugin_loom.lock.format import VERSION, Lock, damaged, parse, parse_pin
from plugin_loom.model import Pin
from plugin_loom.project.config import Source
from plugin_loom.project.layout import LOCK

_PIN = re.compile(r'"([^"\\]+)": (\{[^{}]*\})')


@dataclass(frozen=True)
class StoredLock:
    sides: tuple[Lock, ...]
    """One lock, or both sides of a merge conflict."""
    condition: Literal["whole", "missing", "conflicted", "version 1"]

    @property
    def lock(self) -> Lock:
        """What is known of the previous state. In a conflict, our side wins."""
        if len(self.sides) == 1:
            return self.sides[0]
        ours, theirs = self.sides
        return Lock(
            {**theirs.pins, **ours.pins},
            {**theirs.scopes, **ours.scopes},
            {**theirs.skills, **ours.skills},
            {**theirs.servers, **ours.servers},
            {**theirs.manifests, **ours.manifests},
            tuple(sorted({*ours.targets, *theirs.targets})),
        )

    def commits(self, source: Source) -> list[str]:
        """The commits pinned for a source's repo and ref. A new id does not move a pin."""
        fitting = [
            (name, pin.commit)
            for side in self.sides
            for name, pin in side.pins.items()
            if pin.repo == source.repo and (pin.ref or "HEAD") == (source.ref or "HEAD")
        ]
        return sorted({commit for name, commit in fitting if name == source.id}) or [c for _, c in fitting[:1]]

    def commit(self, source: Source) -> str | None:
        commits = self.commits(source)
        if len(commits) > 1:
            pins = " and ".join(commit[:12] for commit in commits)
            message = f"the two sides of the merge pin `{source.id}` at {source.ref or 'HEAD'} to {pins}"
            hint = f"run `plugin-loom update {source.id}` to pin it where the ref points now"
            raise failure("lock-conflict", message, Place(LOCK), hint)
        return commits[0] if commits else None


def read_lock(data: bytes | None) -> StoredLock:
    if data is None:
        return StoredLock((Lock(),), "missing")
    text = decode(to_lf(data), LOCK).lstrip("\ufeff")
    if re.search(r"^<{7}", text, re.MULTILINE):
        return StoredLock(tuple(_read_side(side) for side in _sides(text)), "conflicted")
    lock, version = parse(text)
    return StoredLock((lock,), "whole" if version == VERSION else "version 1")


def _sides(text: str) -> tuple[str, str]:
    ours: list[str] = []
    theirs: list[str] = []
    receivers = {"<<<<<<<": [ours], "|||||||": [], "=======": [theirs], ">>>>>>>": [ours, theirs]}
    current = [ours, theirs]
    for line in text.split("\n"):
        if line[:7] in receivers:
            current = receivers[line[:7]]
        else:
            for side in current:
                side.append(line)
    return "\n".join(ours), "\n".join(theirs)


def _read_side(text: str) -> Lock:
    try:
        return parse(text)[0]
    except PluginLoomError as failed:
        if failed.code == "lock-version":
            raise
    # Git merges lines, so a side can be a comma short of JSON. The pins are all that cannot be rebuilt.
    pins: dict[str, Pin] = {}
    # The keys are sorted, so a file or a scope named `repo` stands above this.
    sources = text[max(0, text.find('\n  "sources": ')) :]
    for name, written in _PIN.findall(sources):
        with suppress(ValueError):
            if not schema.violations("lock", entry := schema.parse_json(written), "pin"):
                pins[name] = parse_pin(entry)
    if len(pins) < sources.count('"repo": "'):
        raise damaged("a side of its merge conflict has a pin that cannot be read")
    return Lock(pins)
