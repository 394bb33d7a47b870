"""Dropping from the project's own cache what no pin needs."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from plugin_loom.base.disk import discard, is_link
from plugin_loom.base.errors import Place, failure
from plugin_loom.base.filenames import HOME
from plugin_loom.base.git import Git
from plugin_loom.base.paths import real
from plugin_loom.base.values import frozen
from plugin_loom.model import Pin
from plugin_loom.sources.cache import Cache
from plugin_loom.sources.elsewhere import LFS_ENDING
from plugin_loom.sources.marks import STORES
from plugin_loom.sources.store import store_name
from plugin_loom.sources.strays import tidy


@frozen
class Pruned:
    repositories: int
    """The number of repositories that were removed whole."""
    objects: int
    """The number of objects that were removed from the repositories that stay."""
    freed: int
    """The bytes that were freed. A dry run counts only the repositories that would go whole."""


def prune(cache: Cache, pins: Iterable[Pin], *, dry_run: bool) -> Pruned:
    """Remove all that the pins do not need from the project's own cache.

    A cache that `PLUGIN_LOOM_CACHE_DIR` names serves other projects too, and is never touched.
    """
    if real(cache.root, STORES) != STORES:
        raise failure("unsafe-path", f"a link in `{HOME}` leads the cache elsewhere", Place(HOME))
    commits = defaultdict(set)
    for pin in pins:
        commits[store_name(cache.url(pin.repo))].add(pin.commit)
    repositories = objects = freed = 0
    for store in sorted((cache.root / STORES).glob("[!.]*")):
        if not store.is_dir() or (store.suffix == LFS_ENDING and store.stem in commits):
            continue
        size = _size(store)
        if store.name in commits:
            tidy(store)
            objects += _repack(cache.git, store, commits[store.name], dry_run=dry_run)
            freed += max(0, size - _size(store))
            continue
        repositories += 1
        freed += size
        if not dry_run:
            discard(store)
    return Pruned(repositories, objects, freed)


def _size(folder: Path) -> int:
    if is_link(folder):
        return 0
    return sum(os.lstat(Path(where, name)).st_size for where, _, names in os.walk(folder) for name in names)


def _repack(git: Git, store: Path, commits: set[str], *, dry_run: bool) -> int:
    """Keep all that the store has of those commits. The new pack is whole before the old ones go."""
    present = set(_run(git, store, ["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]).split())
    needed = commits & present
    for commit in sorted(needed):
        needed.add(_run(git, store, ["rev-parse", f"{commit}^{{tree}}"]).strip())
        rows = _run(git, store, ["ls-tree", "-r", "-t", "-z", commit]).split("\0")[:-1]
        needed.update(row.split(maxsplit=3)[2] for row in rows)
    unneeded = present - needed
    if dry_run or not unneeded:
        return len(unneeded)
    kept = "".join(f"{name}\n" for name in sorted(needed & present))
    pack = _run(git, store, ["-c", "pack.packSizeLimit=0", "pack-objects", "-q", "objects/pack/pack"], kept).strip()
    for path in [*store.glob("objects/pack/*"), *store.glob("objects/??")]:
        if path.name not in (f"pack-{pack}.pack", f"pack-{pack}.idx"):
            discard(path)
    return len(unneeded)


def _run(git: Git, store: Path, arguments: list[str], stdin: str = "") -> str:
    done = git.run(store, arguments, stdin.encode())
    if done.status:
        hint = f"delete `{STORES}/{store.name}`, which the next command fetches again"
        raise failure("cache-damaged", "the cache cannot be read", hint=hint, details=done.stderr.splitlines())
    return done.stdout.decode(errors="replace")
