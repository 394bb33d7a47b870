"""A base: a config in another repository that the project extends."""

import posixpath
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from plugin_loom.base.errors import Place, PluginLoomError, failure
from plugin_loom.base.filenames import CONFIG
from plugin_loom.base.paths import join, parent
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.model import Pin
from plugin_loom.project.remote import is_local, is_url
from plugin_loom.project.source import ServerKeys, Source

BASE_PREFIX = "base:"
"""The prefix of a base's name. No source's id has a colon."""


@frozen
class BaseFiles:
    """What the lock keeps of a base, so that it can be checked without the cache."""

    path: str
    text: str
    overlays: Mapping[str, Tree]
    """The files of each overlay, by the override's key."""


@frozen
class Base:
    source: Source
    """The base's line under `extends`, which is pinned and moved as a source is."""
    pin: Pin
    files: BaseFiles
    pins: Mapping[str, Pin] = field(default_factory=dict)
    """The pins in the base's own lock."""
    unverified: bool = False
    """Whether the base is taken from the project's lock, because we are offline and it is not in the cache."""

    @property
    def id(self) -> str:
        return self.source.id

    @property
    def file(self) -> str:
        """The path of the base's config, as messages name it."""
        return f"{self.id}/{self.files.path}"

    def inner(self, path: str) -> str:
        """Return a path that the base's config gives, as a path from the top of the base's repository."""
        return join(parent(self.files.path), path)

    def repo_for(self, repo: str) -> str:
        """Return a repository that the base names. If the base is on disk, a relative path leads from its folder."""
        if is_url(repo) or is_url(self.pin.repo) or repo.startswith("~"):
            return repo
        return posixpath.normpath(posixpath.join(self.pin.repo, parent(self.files.path), repo))

    def lend(self, source: Source) -> Source:
        """Return one of the base's sources as the project gets it."""
        source = replace(source, index=None, base=self.id)
        if source.folder:
            path = self.inner(join(source.folder, source.path))
            return replace(source, repo=self.pin.repo, ref=self.pin.ref, path=path, folder="", held=self.pin.commit)
        if not source.repo:
            return source
        if is_local(source.repo) and not is_local(self.pin.repo):
            message = f"source `{source.id}` of a remote base is at `{source.repo}`, which is not a remote URL"
            raise failure("base-invalid", message, source.at, "ask the maintainers of that base to mend it")
        pin = self.pins.get(source.id)
        held = pin.commit if pin and (pin.repo, pin.ref) == (source.repo, source.ref) else None
        return replace(source, repo=self.repo_for(source.repo), held=held)


def is_inherited(at: Place) -> bool:
    """Return True if a place is in the config of a base."""
    return at.file not in (None, CONFIG)


def base_owned(what: str, at: Place, otherwise: str) -> PluginLoomError:
    return failure("base-owned", f"{what} comes from a base", at, f"change that line in the base, or {otherwise}")


def amended(earlier: Source, later: Source, written: Mapping[str, Any]) -> Source:
    """Merge two entries for one source. The later one wins for each key that is `written` in it, and lists add up."""
    source = replace(earlier, index=later.index)
    if "repo" in written or "folder" in written:
        held = later.held if later.ref == earlier.ref else None
        source = replace(source, repo=later.repo, folder=later.folder, at=later.at, held=held)
    if "ref" in written or "folder" in written:
        source = replace(source, ref=later.ref, ref_at=later.ref_at, held=later.held)
    if "path" in written or "folder" in written:
        source = replace(source, path=later.path)
    if "marketplace" in written or source.repo != earlier.repo:
        source = replace(source, listed_in=later.listed_in)
    if "allowHiddenText" in written:
        source = replace(source, allow_hidden_text=later.allow_hidden_text)
    if "optionalHooks" in written:
        source = replace(source, optional_hooks=later.optional_hooks)
    catalogs = dict(earlier.catalogs)
    for name, entries in later.catalogs.items():
        catalogs[name] = (*catalogs.get(name, ()), *entries)
    servers = dict(earlier.servers)
    for key, own in later.servers.items():
        inherited = servers[key].values if key in servers else {}
        servers[key] = ServerKeys({**inherited, **own.values}, own.at)
    return replace(
        source,
        core=(*earlier.core, *later.core),
        catalogs=catalogs,
        aliases={**earlier.aliases, **later.aliases},
        exclude=(*earlier.exclude, *later.exclude),
        keep=(*earlier.keep, *later.keep),
        servers=servers,
        plugin_settings={**earlier.plugin_settings, **later.plugin_settings},
        allow_env=(*earlier.allow_env, *later.allow_env),
        groups=(*earlier.groups, *later.groups),
    )


def sparing(source: Source, file: str) -> Source:
    """Keep a `!` in an earlier file from taking out what `file` selects."""
    return replace(source, groups=tuple(replace(group, spares=(*group.spares, file)) for group in source.groups))
