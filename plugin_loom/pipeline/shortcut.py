"""Knowing that a `sync` has nothing to do without parsing anything.

Pinned commits never change, so a sync's result follows from the files that it read. The stamp holds their hashes. Both
they and the output are compared by content: no modification time is trusted.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from plugin_loom.base.disk import observe
from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import basename, is_within_any, lineage, real
from plugin_loom.base.trees import sha256
from plugin_loom.base.version import fingerprint
from plugin_loom.output.runtime import Runtime
from plugin_loom.output.state import dump, load_own, read_state
from plugin_loom.project.layout import STAGING, STAMP
from plugin_loom.project.repository import FileQuery, RepositoryFiles, list_files


@dataclass(frozen=True)
class AtThePins:
    """What a sync with a link found out that the lock does not hold. With it, the next one need not open the cache."""

    problems: tuple[Problem, ...]
    skills: Mapping[str, Sequence[str]]
    """The folder of every skill that each linked source has at its pin."""


@dataclass(frozen=True)
class Summary:
    """What `sync` says of a project that is in order."""

    scope: str
    """The one that the package is for."""
    counts: Sequence[tuple[str, int]]
    """The noun of each kind, and how many there are: in the project if it has targets, and else in the package."""
    scopes: int
    targets: Sequence[str]
    held_back: Sequence[str]
    """The targets that would get servers under config version 2."""
    warnings: tuple[Problem, ...]
    notes: Sequence[str]
    """The links and personal choices that are in force."""
    at_the_pins: AtThePins | None = None
    """Only with a link. No stamp vouches for a working copy, so there is then always work to do."""


@dataclass(frozen=True)
class Stamp:
    seen: Mapping[str, str]
    """How each input looked."""
    files: RepositoryFiles
    written: Collection[str]
    folders: Collection[str]
    """Those whose real path matters, as a new link would send the output elsewhere."""
    scopes: Collection[str]
    unguarded: Collection[str]
    """Output in which new runtime data is work for a sync."""
    summary: Summary

    def render(self, root: Path, *, modes: bool) -> bytes:
        stamp = {
            "version": fingerprint(),
            "seen": self.seen,
            "query": asdict(self.files.query),
            "files": _signature(self.files, self.written, modes=modes),
            "modes": modes,
            "folders": {folder: real(root, folder) for folder in self.folders},
            "scopes": sorted(self.scopes),
            "unguarded": sorted(self.unguarded),
            "summary": asdict(self.summary),
        }
        return dump({**stamp, "checksum": _checksum(stamp)})


def unchanged(root: Path, folder: str) -> Summary | None:
    """The last sync's summary, if a sync in `folder` would come to the same result and find it in place."""
    stamp = load_own(root / STAMP)
    if not isinstance(stamp, dict) or stamp.get("checksum") != _checksum(stamp):
        return None
    try:
        summary = _summary(stamp["summary"])
        scope = next((path for path in reversed(lineage(folder)) if path in stamp["scopes"]), None)
        if scope == summary.scope and _holds(root, stamp):
            return summary
    except (AttributeError, KeyError, OSError, TypeError, ValueError):
        # No lock is held here, so another command may be moving what is being read.
        return None
    return None


def _summary(said: dict[str, Any]) -> Summary:
    warnings = _problems(said["warnings"])
    known = said["at_the_pins"]
    at_the_pins = AtThePins(_problems(known["problems"]), known["skills"]) if known else None
    return replace(Summary(**said), warnings=warnings, at_the_pins=at_the_pins)


def _problems(said: list[Any]) -> tuple[Problem, ...]:
    return tuple(Problem(**entry | {"details": tuple(entry["details"])}) for entry in said)


def _holds(root: Path, stamp: dict[str, Any]) -> bool:
    if stamp["version"] != fingerprint() or os.path.lexists(root / STAGING):
        return False
    if any(observe(root / path) != was for path, was in stamp["seen"].items()):
        return False
    if any(real(root, path) != was for path, was in stamp["folders"].items()):
        return False
    state = read_state(root)
    written = state.written
    modes = stamp["modes"]
    for path, expected in written.items():
        found = Runtime(expected, state.runtime.get(path, ())).find(root / path)
        if not found.files.matches(expected, modes=modes):
            return False
        if found.is_used and path in stamp["unguarded"]:
            return False
    files = list_files(root, FileQuery(**stamp["query"]))
    # A stamp that came with a clone vouches for nothing.
    return STAMP not in files.tracked and _signature(files, written, modes=modes) == stamp["files"]


def _checksum(stamp: Mapping[str, object]) -> str:
    return sha256(dump({**stamp, "checksum": None}))


def _signature(files: RepositoryFiles, written: Collection[str], *, modes: bool) -> str:
    paths = sorted(path for path in files.present | files.left_out if not is_within_any(path, written))
    # A sync makes these after it has listed the files. They are among what it has seen.
    paths = [path for path in paths if basename(path) not in (".gitignore", ".gitattributes")]
    executable = frozenset() if modes else files.executable
    return sha256(dump([(path, path in files.left_out, path in executable) for path in paths]))
