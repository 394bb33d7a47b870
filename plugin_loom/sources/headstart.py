"""Fetching the sources' trees into a new cache while the rest of the program loads.

The config and the lock are only glanced at, to guess what the cache will be asked. Nothing is decided here: the
resolver asks for itself, and gets the answer or the failure that is waiting. A wrong guess is never asked for.
"""

import os
from collections.abc import Iterator, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from plugin_loom.base import schema, yamltree
from plugin_loom.base.filenames import CONFIG, LOCK
from plugin_loom.base.git import Git
from plugin_loom.base.observer import Observer
from plugin_loom.base.own_files import load_own
from plugin_loom.base.trees import MIB
from plugin_loom.project.remote import check_ref, check_repo
from plugin_loom.sources.cache import WORKERS, Cache, is_commit
from plugin_loom.sources.marks import cache_folder

_LARGEST_CONFIG = MIB
_MAY_FORBID_A_SOURCE = {"extends", "policy"}


class Guess(NamedTuple):
    source: str
    repo: str
    ref: str | None
    """The pinned commit, if there is a lock."""


@contextmanager
def head_start(root: Path, observer: Observer, *, offline: bool) -> Iterator[Cache]:
    cache = Cache(root, Git(observer, root), offline=offline)
    folder = cache_folder(root)
    is_new = folder is not None and not os.path.lexists(folder)
    with ThreadPoolExecutor(WORKERS) as pool:
        try:
            if is_new and not offline:
                for guess in guesses(root):
                    pool.submit(_fetch, cache, guess)
            yield cache
        finally:
            cache.git.stop()


def _fetch(cache: Cache, guess: Guess) -> None:
    revision = cache.revision(guess.repo, guess.ref, guess.source)
    cache.entries(guess.repo, revision.commit, guess.source)


def guesses(root: Path) -> list[Guess]:
    wanted = _as_configured(_glance(root / CONFIG))
    if not os.path.lexists(root / LOCK):
        return wanted
    match load_own(root / LOCK):
        case {"sources": dict(pins)}:
            return list(filter(None, (_as_pinned(guess, pins.get(guess.source)) for guess in wanted)))
    return []


def _glance(config: Path) -> Any:
    """None for a file that the config's reader will have something to say about."""
    with suppress(OSError, UnicodeError, yamltree.YamlError):
        if config.is_file() and config.stat().st_size <= _LARGEST_CONFIG:
            return yamltree.parse(config.read_text("utf-8-sig")).data()
    return None


def _as_configured(config: Any) -> list[Guess]:
    """None at all if anything in the config looks amiss, or could rule a source out."""
    rules = schema.load("config")
    if not _has_only(config, rules["properties"].keys() - _MAY_FORBID_A_SOURCE):
        return []
    sources = config.get("sources")
    source_keys = rules["$defs"]["source"]["properties"].keys()
    if not isinstance(sources, list) or not all(_has_only(source, source_keys) for source in sources):
        return []
    found = [Guess(source.get("id"), source["repo"], source.get("ref")) for source in sources if "repo" in source]
    return found if all(map(_is_safe, found)) else []


def _has_only(mapping: object, keys: Set[str]) -> bool:
    return isinstance(mapping, dict) and mapping.keys() <= keys


def _is_safe(guess: Guess) -> bool:
    match guess:
        case (str(source), str(repo), str() | None as ref):
            return source.isprintable() and not check_repo(repo) and not check_ref(ref)
    return False


def _as_pinned(guess: Guess, pin: object) -> Guess | None:
    match pin:
        case {"repo": guess.repo, "ref": guess.ref, "commit": str(commit)} if is_commit(commit):
            return guess._replace(ref=commit)
    return None
