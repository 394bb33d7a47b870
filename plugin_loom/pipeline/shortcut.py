"""Knowing that a `sync` has nothing to do, or that a `check` would pass again, without parsing anything."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from plugin_loom.base.errors import Problem
from plugin_loom.base.filenames import STAMP
from plugin_loom.base.paths import lineage
from plugin_loom.pipeline.stamp import Stamp, recall
from plugin_loom.sources.marks import cache_folder, mark


class Summary(NamedTuple):
    """What `sync` says of a project that is in order."""

    scope: str
    """The scope that the package is for."""
    counts: Sequence[tuple[str, int]]
    """The noun of each kind, and how many there are: in the project if it has targets, and else in the package."""
    scopes: int
    targets: Sequence[tuple[str, int]]
    """Each target, and how many of the components it got."""
    warnings: tuple[Problem, ...]
    notes: Sequence[str]
    """The links and personal choices that are in force."""


class Checked(NamedTuple):
    """The result of `check`."""

    ok: bool
    problems: tuple[Problem, ...]
    fails_strict: bool
    root: str
    """The project's path from the top of its repository."""
    scopes: int = 0
    skills: int = 0
    unverified: tuple[str, ...] = ()
    """Sources that were only held against the lock, as they are not in the cache."""
    notes: tuple[str, ...] = ()
    """The links and personal choices that are in force."""
    listed: tuple[str, ...] = ()
    """The noun of each component."""


def render_sync(root: Path, stamp: Stamp, summary: Summary, scopes: Collection[str]) -> bytes:
    return stamp.render(root, {"summary": summary, "scopes": sorted(scopes)})


def unchanged(root: Path, folder: str) -> Summary | None:
    """Return the last sync's summary, if a sync in `folder` would come to the same result and find it in place."""
    result = recall(root, root / STAMP)
    if result is None:
        return None
    summary = Summary(*result["summary"])
    scope = next((path for path in reversed(lineage(folder)) if path in result["scopes"]), None)
    if scope != summary.scope:
        return None
    return summary._replace(warnings=_problems(summary.warnings))


def note_pass(root: Path, folder: str, stamp: Stamp, checked: Checked) -> None:
    """Remember a pass in the cache, because `check` writes nothing to the project.

    This only saves time, so an error is ignored.
    """
    file = _pass_mark(root)
    with suppress(OSError):
        if file:
            file.write_bytes(stamp.render(root, {"folder": folder, "checked": checked}))


def passed_before(root: Path, folder: str) -> Checked | None:
    """Return what `check` said on this machine of a project that is, byte for byte, as it is now."""
    file = _pass_mark(root)
    result = recall(root, file) if file else None
    if result is None or result["folder"] != folder:
        return None
    checked = Checked(*result["checked"])
    return checked._replace(problems=_problems(checked.problems))


def _pass_mark(root: Path) -> Path | None:
    return mark(cache_folder(root), "passed", os.fsencode(root))


def _problems(stored: Sequence[Any]) -> tuple[Problem, ...]:
    return tuple(Problem(**entry | {"details": tuple(entry["details"])}) for entry in stored)
