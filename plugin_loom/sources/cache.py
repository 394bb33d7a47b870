"""The cache: a store for each repository, and the snapshots read from them."""

import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TypeVar

from plugin_loom.base.disk import discard
from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.filenames import HOME
from plugin_loom.base.git import Git
from plugin_loom.base.once import Answers, cached_property
from plugin_loom.base.trees import GitObject
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.model import Pin
from plugin_loom.project.locate import in_main_worktree
from plugin_loom.project.policy import require_allowed
from plugin_loom.project.remote import is_url
from plugin_loom.project.source import Remote
from plugin_loom.sources.elsewhere import CommitFiles
from plugin_loom.sources.marks import ELSEWHERE, STORES, Validated, cache_folder
from plugin_loom.sources.refs import HEADS, TAGS, Refs, Revision
from plugin_loom.sources.store import Allowance, Store, store_name

_T = TypeVar("_T")
_R = TypeVar("_R")
WORKERS = 8
_ALL_REFS = ("--symref",)
_BRANCHES_AND_TAGS = ("--heads", "--tags")


def is_commit(ref: str | None) -> bool:
    return bool(ref and re.fullmatch(r"[0-9a-fA-F]{40}", ref))


class Cache:
    """Gives out refs and snapshots. It opens no repository that the policy rules out, not even one on disk."""

    def __init__(self, root: Path, git: Git, *, offline: bool) -> None:
        self.git = git
        self.offline = offline
        self.root = root
        self.validated = Validated(cache_folder(root))
        self._guard = threading.Lock()
        self._stores: dict[str, Store] = {}
        self._answers = Answers()
        self._allowance = Allowance()
        self._tips: dict[tuple[str, str], str | None] = {}
        self._snapshots: dict[tuple[Pin, str], Snapshot] = {}

    def url(self, repo: str) -> str:
        if is_url(repo):
            return repo
        return os.path.normpath(self.root / os.path.expanduser(repo))

    def refs(self, remote: Remote, *, everything: bool = False) -> Refs:
        """List a remote's branches and tags. `everything` adds HEAD, but also every pull request."""
        require_allowed(remote.policy, remote.repo, self.root)
        if self.offline:
            message = f"source `{remote.label}` cannot be asked where its refs point"
            raise failure("offline", message, hint="run it without `--offline`")
        if not is_url(remote.repo) and not os.path.exists(self.url(remote.repo)):
            hint = "a path leads from the project root"
            if re.fullmatch(r"\w[\w.-]*/[\w.-]+", remote.repo):
                hint = f"for GitHub, write https://github.com/{remote.repo}.git"
            raise failure(
                "fetch-failed", f"source `{remote.label}` is not there: `{remote.repo}` does not exist", hint=hint
            )
        options = _ALL_REFS if everything or (remote.repo, _ALL_REFS) in self._answers else _BRANCHES_AND_TAGS
        return self._answers.get((remote.repo, options), partial(self._list_refs, remote, *options))

    def default_branch(self, remote: Remote) -> str | None:
        return self.refs(remote, everything=True).default_branch

    def revision(self, remote: Remote, ref: str | None) -> Revision:
        """Find out where a ref points now."""
        if ref and is_commit(ref):
            return Revision(ref.lower(), "commit")
        name = ref or "HEAD"
        is_unusual = name.startswith("refs/") and not name.startswith((HEADS, TAGS))
        refs = self.refs(remote, everything=name == "HEAD" or is_unusual)
        revision = refs.find(ref)
        if revision:
            self._tips[remote.repo, revision.commit] = revision.tip
            return revision
        if re.fullmatch(r"[0-9a-fA-F]{4,39}", name):
            commit = self._answers.get((remote.repo, "commit", name), partial(self._store(remote).expand, name))
            if commit:
                return Revision(commit, "commit")
        hint = suggest(name, refs.names(TAGS) + refs.names(HEADS), "branches and tags")
        missing = f"tag, branch or commit `{ref}`" if ref else "default branch"
        raise failure("unknown-ref", f"source `{remote.label}` has no {missing}", hint=hint)

    def history(self, remote: Remote, commit: str, paths: Collection[str] = ()) -> list[str]:
        return self._store(remote).history(commit, paths)

    def snapshot(self, remote: Remote, pin: Pin) -> Snapshot:
        if (pin, remote.label) not in self._snapshots:
            entries = self._entries(remote, pin.commit)
            files = CommitFiles(remote, pin.commit, self._store, self.git, self.root)
            self._snapshots[pin, remote.label] = Snapshot(remote.label, pin, entries, files, elsewhere=files)
        return self._snapshots[pin, remote.label]

    def _entries(self, remote: Remote, commit: str) -> Mapping[str, GitObject]:
        """List every path in a commit."""
        fetch = partial(self._store(remote).tree, commit, self._tips.get((remote.repo, commit)))
        return self._answers.get((remote.repo, "tree", commit), fetch)

    def in_parallel(self, work: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
        with ThreadPoolExecutor(WORKERS) as pool:
            try:
                futures = [pool.submit(work, item) for item in items]
                # On Windows, Ctrl-C does not end a wait that has no timeout.
                while wait(futures, timeout=0.1).not_done:
                    pass
                return [future.result() for future in futures]
            except BaseException:
                self.git.stop()
                raise

    def close(self) -> None:
        self.validated.save()
        with self._guard:
            for store in self._stores.values():
                store.close()

    def _list_refs(self, remote: Remote, *options: str) -> Refs:
        listing = self._store(remote).transport.list_refs(*options)
        return Refs.parse(listing)

    def _store(self, remote: Remote) -> Store:
        require_allowed(remote.policy, remote.repo, self.root)
        url = self.url(remote.repo)
        with self._guard:
            if url not in self._stores:
                name = store_name(url)
                folder = self._folder() / name
                store = Store(self.git, folder, url, remote.label, offline=self.offline, allowance=self._allowance)
                if self._main_worktrees_cache:
                    store.borrow(self._main_worktrees_cache / name)
                self._stores[url] = store
            return self._stores[url]

    @cached_property
    def _main_worktrees_cache(self) -> Path | None:
        main = None if os.environ.get(ELSEWHERE) else in_main_worktree(self.root)
        return main / STORES if main else None

    def _folder(self) -> Path:
        folder = cache_folder(self.root)
        if folder is None:
            hint = "to keep the cache elsewhere, set PLUGIN_LOOM_CACHE_DIR"
            raise failure("outside-project", f"sources cannot be cached: a link in `{HOME}` leads elsewhere", hint=hint)
        folder.mkdir(parents=True, exist_ok=True)
        ignore = folder / ".gitignore"
        if ignore.is_symlink() or ignore.is_dir():
            discard(ignore)
        if not ignore.is_file() or ignore.read_bytes() != b"*\n":
            ignore.write_bytes(b"*\n")
        return folder
