"""The parts of a commit that are stored elsewhere: its submodules, and its files in Git LFS.

The commit pins both, by a commit's id and by a file's SHA-256. They come from the source's own host, or from one that
`allowSources` names.
"""

import os
import posixpath
import re
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.errors import failure
from plugin_loom.base.git import Git
from plugin_loom.base.once import cached_property
from plugin_loom.base.trees import GitObject, sha256
from plugin_loom.content.snapshot import SUBMODULE
from plugin_loom.project.remote import check_repo, is_local, is_url
from plugin_loom.project.source import Remote
from plugin_loom.sources.store import Store

LFS_ENDING = ".lfs"
"""A store's LFS files are in a folder beside it, whose name ends so."""


class CommitFiles:
    """Reads the files of one commit, each from the store or the server that has it."""

    def __init__(
        self, remote: Remote, commit: str, open_store: Callable[[Remote], Store], git: Git, root: Path
    ) -> None:
        self._remote = remote
        self._commit = commit
        self._open_store = open_store
        self._store = open_store(remote)
        self._git = git
        self._root = root
        self._owners: dict[str, CommitFiles] = {}
        """The submodule that has each of these blobs."""

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        own = [blob for blob in blobs if blob not in self._owners]
        sizes = self._store.ensure(commit, own) if own else {}
        for owner in {self._owners[blob] for blob in blobs if blob in self._owners}:
            sizes |= owner.ensure(owner._commit, [blob for blob in blobs if self._owners.get(blob) is owner])
        return sizes

    def read(self, blob: str) -> bytes:
        return self._owners[blob].read(blob) if blob in self._owners else self._store.read(blob)

    def submodule(self, path: str, commit: str) -> tuple[str, Mapping[str, GitObject]]:
        """Return a submodule's URL, and each path in it. `path` leads from the top of the repository."""
        settings = self._config(".gitmodules")
        names = [
            key.removesuffix(".path") for key, value in settings.items() if key.endswith(".path") and value == path
        ]
        written = settings.get(f"{names[0]}.url") if names else None
        if not written:
            raise failure("fetch-failed", "`.gitmodules` has no URL for it")
        remote = replace(self._remote, repo=self._allowed(submodule_url(written, self._remote.repo)))
        inner = CommitFiles(remote, commit, self._open_store, self._git, self._root)
        entries = dict(inner._entries)
        for inner_path, found in list(entries.items()):
            if found.mode == SUBMODULE:
                del entries[inner_path]
                _, nested = inner.submodule(inner_path, found.id)
                entries |= {f"{inner_path}/{name}": blob for name, blob in nested.items()}
        own = {found.id for found in self._entries.values()}
        self._owners |= {found.id: inner for found in entries.values() if found.id not in own}
        return remote.repo, entries

    def large_file(self, blob: str, digest: str) -> tuple[str, Callable[[], bytes]]:
        """Return where the content behind an LFS pointer comes from, and a function that reads it."""
        if blob in self._owners:
            return self._owners[blob].large_file(blob, digest)
        server = self._config(".lfsconfig").get("lfs.url")
        server = self._allowed(server) if server else None
        path = self._store.folder.with_name(self._store.folder.name + LFS_ENDING) / digest
        if path.is_symlink() or not path.is_file() or sha256(path.read_bytes()) != digest:
            data = self._store.transport.large_file(self._store.read(blob), server)
            if sha256(data) != digest:
                raise failure("fetch-failed", "the server gave other content than the commit names")
            _save(path, data)
        return server or self._remote.repo, path.read_bytes

    @cached_property
    def _entries(self) -> Mapping[str, GitObject]:
        return self._store.tree(self._commit)

    def _config(self, name: str) -> dict[str, str]:
        """Read a file in the format of git's config from the top of the commit."""
        found = self._entries.get(name)
        if found is None or not found.mode.startswith("100"):
            return {}
        self._store.ensure(self._commit, [found.id])
        done = self._git.run(self._store.folder, ["config", "--no-includes", "--blob", found.id, "--list", "-z"])
        rows = [row.partition("\n") for row in done.stdout.decode(errors="replace").split("\0")]
        return {key: value for key, _, value in rows}

    def _allowed(self, url: str) -> str:
        """Return the URL if the source may take files from there, and otherwise fail."""
        own = self._remote.repo
        if check_repo(url) or (is_local(url) and not is_local(own)):
            raise failure("fetch-failed", f"a remote source cannot take it from `{url}`")
        rules = [rule for rule in self._remote.policy if rule.name == "allowSources"]
        is_named = bool(rules) and all(rule.allows_source(url, self._root) for rule in rules)
        if not is_named and _host(url) != _host(own):
            raise failure("fetch-failed", f"`{url}` is not on the source's host, and `allowSources` does not name it")
        return url


def submodule_url(url: str, parent: str) -> str:
    """Return a submodule's whole URL. A relative one leads from the URL of the `parent` repository."""
    if not url.startswith(("./", "../")):
        return url
    found = re.fullmatch(r"(\w+://[^/]*/|[^/:]{2,}:)(.*)", parent) if is_url(parent) else None
    if found is None:
        return posixpath.normpath(f"{parent}/{url}")
    return found[1] + posixpath.normpath(f"/{found[2]}/{url}").lstrip("/")


def _host(url: str) -> str:
    """Return a URL's host, which is empty for a local path. An address that is not clear is its own host."""
    if is_local(url):
        return ""
    found = re.match(
        r"(?:(?:https?|ssh|git)://)?(?:[\w.~+-]+@)?([\w.-]+|\[[0-9a-f:.]+\])(?::(?!:|//)|/)", url, re.ASCII
    )
    return found[1].lower() if found and "@" not in url[found.end() :].partition("/")[0] else url


def _save(path: Path, data: bytes) -> None:
    """Write aside and rename, as another process may be reading the file."""
    if path.parent.is_symlink():
        path.parent.unlink()
    path.parent.mkdir(exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with open(descriptor, "wb") as file:
        file.write(data)
    os.replace(draft, path)
