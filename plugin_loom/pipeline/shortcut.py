"""Knowing that a `sync` has nothing to do without parsing anything.

Pinned commits never change, so a sync's result follows from the files that it read. The stamp holds their hashes. Both
they and the output are compared by content: no modification time is trusted.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from plugin_loom.base.disk import observe, scan
from plugin_loom.base.errors import Problem
from plugin_loom.base.paths import is_within_any, lineage, real
from plugin_loom.base.trees import digest, matches, sha256
from plugin_loom.base.version import VERSION
from plugin_loom.output.state import dump, load, read_state
from plugin_loom.project.layout import STAGING, STAMP
from plugin_loom.project.repository import Survey, has_modes, survey


@dataclass(frozen=True)
class Summary:
    """What `sync` says of a project that is in order."""

    scope: str
    skills: int
    servers: int
    has_targets: bool
    warnings: tuple[Problem, ...]


def render(
    root: Path,
    seen: Mapping[str, str],
    found: Survey,
    written: Collection[str],
    folders: Iterable[str],
    scopes: Iterable[str],
    summary: Summary,
) -> bytes:
    """`folders` are those whose real path matters, as a new link would send the output elsewhere."""
    modes = has_modes(root)
    stamp = {
        "version": VERSION,
        "seen": seen,
        "surveyed": found.folders,
        "survey": _signature(found, written, modes),
        "modes": modes,
        "folders": {folder: real(root, folder) for folder in folders},
        "scopes": sorted(scopes),
        "summary": asdict(summary),
    }
    return dump({**stamp, "checksum": _checksum(stamp)})


def unchanged(root: Path, folder: str) -> Summary | None:
    """The last sync's summary, if a sync in `folder` would come to the same result and find it in place."""
    stamp = load(root / STAMP)
    if not isinstance(stamp, dict) or stamp.get("checksum") != _checksum(stamp):
        return None
    try:
        said = stamp["summary"]
        warnings = tuple(Problem(**entry | {"details": tuple(entry["details"])}) for entry in said["warnings"])
        summary = Summary(**said | {"warnings": warnings})
        scope = next((path for path in reversed(lineage(folder)) if path in stamp["scopes"]), None)
        if stamp["version"] != VERSION or scope != summary.scope or os.path.lexists(root / STAGING):
            return None
        if any(observe(f"{root}/{path}") != was for path, was in stamp["seen"].items()):
            return None
        if any(real(root, path) != was for path, was in stamp["folders"].items()):
            return None
        written, modes = read_state(root).written, stamp["modes"]
        if not all(matches(scan(f"{root}/{path}"), expected, modes) for path, expected in written.items()):
            return None
        # A stamp that came with a clone vouches for nothing.
        found = survey(root, stamp["surveyed"])
        return summary if _signature(found, written, modes) == stamp["survey"] and STAMP not in found.tracked else None
    except (AttributeError, KeyError, OSError, TypeError, ValueError):
        # No lock is held here, so another command may be moving what is being read.
        return None


def _checksum(stamp: Mapping[str, object]) -> str:
    return sha256(dump({**stamp, "checksum": None}))


def _signature(found: Survey, written: Collection[str], modes: bool) -> str:
    paths = (path for path in found.present | found.left_out if not is_within_any(path, written))
    return digest({path: f"{path in found.left_out} {not modes and path in found.executable}" for path in paths})
