"""The cache: a store for each repository, and the snapshots read from them."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from plugin_loom.base.disk import discard
from plugin_loom.base.errors import failure, suggest
from plugin_loom.base.git import Git
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import real
from plugin_loom.components.snapshot import Snapshot
from plugin_loom.model import Pin
from plugin_loom.project.layout import CACHE, HOME
from plugin_loom.project.policy import Rule, require_allowed
from plugin_loom.project.remote import is_url
from plugin_loom.project.worktrees import in_main_worktree
from plugin_loom.sources.refs import HEADS, TAGS, Refs, Revision
from plugin_loom.sources.store import Store, store_name
from plugin_loom.sources.validated import Validated

_T = TypeVar("_T")
_R = TypeVar("_R")
_WORKERS = 8
_ELSEWHERE = "PLUGIN_LOOM_CACHE_DIR"
_STORES = f"{CACHE}/git"


def is_commit(ref: str | None) -> bool:
    return bool(ref and re.fullmatch(r"[0-9a-fA-F]{40}", ref))


class Cache:
    """`label` is what a repository is called in messages."""

    def __init__(self, root: Path, git: Git, *, offline: bool) -> None:
        self.git = git
        self.offline = offline
        self.root = root
        self.validated = Validated(self._place())
        self.policy: Sequence[Rule] = ()
        """No repository that it rules out is opened, by any command."""
        self.admitted: set[str] = set()
        """The labels of the bases, which answer only to the rules that come before them."""
        self._guard = threading.Lock()
        self._stores: dict[str, Store] = {}
        self._all_refs: dict[str, Refs] = {}
        self._branches_and_tags: dict[str, Refs] = {}
        self._tips: dict[tuple[str, str], str | None] = {}
        self._snapshots: dict[tuple[Pin, str], Snapshot] = {}

    def url(self, repo: str) -> str:
        if is_url(repo):
            return repo
        return os.path.normpath(self.root / os.path.expanduser(repo))

    def refs(self, repo: str, label: str, *, everything: bool = False) -> Refs:
        """Branches and tags. `everything` adds HEAD, but also every pull request of a busy repository."""
        self._require_allowed(repo, label)
        if self.offline:
            message = f"source `{label}` cannot be asked where its refs point"
            raise failure("offline", message, hint="run it without `--offline`")
        if not is_url(repo) and not os.path.exists(self.url(repo)):
            hint = "a path leads from the project root"
            if re.fullmatch(r"\w[\w.-]*/[\w.-]+", repo):
                hint = f"for GitHub, write https://github.com/{repo}.git"
            raise failure("fetch-failed", f"source `{label}` is not there: `{repo}` does not exist", hint=hint)
        if everything and repo not in self._all_refs:
            self._all_refs[repo] = self._list_refs(repo, label, "--symref")
        if repo in self._all_refs:
            return self._all_refs[repo]
        if repo not in self._branches_and_tags:
            self._branches_and_tags[repo] = self._list_refs(repo, label, "--heads", "--tags")
        return self._branches_and_tags[repo]

    def default_branch(self, repo: str, label: str) -> str | None:
        return self.refs(repo, label, everything=True).default_branch

    def revision(self, repo: str, ref: str | None, label: str) -> Revision:
        """Where a ref points now."""
        if ref and is_commit(ref):
            return Revision(ref.lower(), "commit")
        name = ref or "HEAD"
        is_unusual = name.startswith("refs/") and not name.startswith((HEADS, TAGS))
        refs = self.refs(repo, label, everything=name == "HEAD" or is_unusual)
        revision = refs.find(ref)
        if revision:
            self._tips[repo, revision.commit] = revision.tip
            return revision
        if re.fullmatch(r"[0-9a-fA-F]{4,39}", name):
            commit = self._store(repo, label).expand(name)
            if commit:
                return Revision(commit, "commit")
        hint = suggest(name, refs.names(TAGS) + refs.names(HEADS), "branches and tags")
        missing = f"tag, branch or commit `{ref}`" if ref else "default branch"
        raise failure("unknown-ref", f"source `{label}` has no {missing}", hint=hint)

    def snapshot(self, pin: Pin, label: str) -> Snapshot:
        if (pin, label) not in self._snapshots:
            store = self._store(pin.repo, label)
            tip = self._tips.get((pin.repo, pin.commit))
            entries = store.tree(pin.commit, tip)
            self._snapshots[pin, label] = Snapshot(label, pin, entries, store)
        return self._snapshots[pin, label]

    def in_parallel(self, work: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
        with ThreadPoolExecutor(_WORKERS) as pool:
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
        for store in self._stores.values():
            store.close()

    def _list_refs(self, repo: str, label: str, *options: str) -> Refs:
        listing = self._store(repo, label).transport.list_refs(*options)
        return Refs.parse(listing)

    def _require_allowed(self, repo: str, label: str) -> None:
        if label not in self.admitted:
            require_allowed(self.policy, repo, self.root)

    def _store(self, repo: str, label: str) -> Store:
        self._require_allowed(repo, label)
        url = self.url(repo)
        with self._guard:
            if url not in self._stores:
                name = store_name(url)
                store = Store(self.git, self._folder() / name, url, label, offline=self.offline)
                if self._main_worktrees_cache:
                    store.borrow(self._main_worktrees_cache / name)
                self._stores[url] = store
            return self._stores[url]

    @cached_property
    def _main_worktrees_cache(self) -> Path | None:
        main = None if os.environ.get(_ELSEWHERE) else in_main_worktree(self.root)
        return main / _STORES if main else None

    def _place(self) -> Path | None:
        """None if a link leads it out of place."""
        elsewhere = os.environ.get(_ELSEWHERE)
        if elsewhere:
            return Path(elsewhere).expanduser().absolute() / "git"
        return self.root / _STORES if real(self.root, _STORES) == _STORES else None

    def _folder(self) -> Path:
        folder = self._place()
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
