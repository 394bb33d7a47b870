"""A source's files at one commit, as the kinds see them: git objects that are fetched when they are first read."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from posixpath import basename, dirname
from typing import Any, Protocol, TypeVar

from plugin_loom.base.errors import PluginLoomError, expecting, failure, suggest
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import join
from plugin_loom.base.patterns import Patterns
from plugin_loom.base.text import text_of
from plugin_loom.base.trees import MIB, File, GitObject, Tree
from plugin_loom.content import frontmatter
from plugin_loom.content.elsewhere import LFS_POINTER, LONGEST_POINTER, Elsewhere, filling
from plugin_loom.content.validate import check_count, check_sizes
from plugin_loom.model import Pin

FOLDER = "040000"
LINK = "120000"
SUBMODULE = "160000"
EXECUTABLE = "100755"
_MOST_LINKS = 40
_LONGEST_LINK = 4096
_MAX_READ = 5 * MIB

_T = TypeVar("_T")

UNLISTABLE = ("bad-link", "limit", "content-missing")
"""The codes of the failures that keep a component's files from being listed or loaded."""


class Blobs(Protocol):
    """The store that a snapshot reads its bytes from."""

    def ensure(self, commit: str, blobs: Collection[str]) -> dict[str, int]:
        """Fetch those that are missing in one batch, and give the size of each."""

    def read(self, blob: str) -> bytes: ...


@dataclass
class Listing:
    """The files below a folder once links are followed."""

    files: dict[str, GitObject] = field(default_factory=dict)
    submodules: list[str] = field(default_factory=list)


class Snapshot:
    """Paths lead from the source's `path`, and the empty one is that folder itself."""

    def __init__(
        self, source: str, pin: Pin, entries: Mapping[str, GitObject], blobs: Blobs, elsewhere: Elsewhere | None = None
    ) -> None:
        """Files on disk have no `elsewhere`, so their submodules and pointers stay as they are."""
        self.subject = f"source `{source}`"
        self.pin = pin
        self.entries = self._below(pin.subfolder, entries)
        self._source = source
        self._all_entries = entries
        self._blobs = blobs
        self._elsewhere = elsewhere
        self.fetched_from: dict[str, str] = {}
        """The URL of each file that came from a submodule or from Git LFS, by the file's digest."""
        self._submodule_urls: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._listings: dict[tuple[str, Patterns], Listing] = {}
        self._files: dict[GitObject, File] = {}
        self._indexes: dict[object, Any] = {}

    @cached_property
    def whole(self) -> "Snapshot":
        """The same commit from the top of its repository, whatever the source's `path` is."""
        if not self.pin.subfolder:
            return self
        whole = Snapshot(self._source, replace(self.pin, subfolder=""), self._all_entries, self._blobs, self._elsewhere)
        whole.fetched_from = self.fetched_from
        whole._submodule_urls = self._submodule_urls
        whole._sizes = self._sizes
        whole._files = self._files
        return whole

    def index(self, make: Callable[["Snapshot"], _T]) -> _T:
        """Return what `make` finds out about this snapshot, worked out once."""
        if make not in self._indexes:
            self._indexes[make] = make(self)
        found: _T = self._indexes[make]
        return found

    def children(self, folder: str) -> list[str]:
        return [basename(path) for path in self._children.get(folder, ())]

    def folder_name(self, folder: str) -> str:
        """Return a folder's name. The top folder has the repository's name."""
        repository = re.sub(r"[/\\]*(\.git)?[/\\]*$", "", self.pin.repo)
        return basename(join(self.pin.subfolder, folder)) or re.split(r"[/\\:]", repository)[-1]

    def origins(self, path: str) -> tuple[str, ...]:
        """Return a path from the root of the repository, and from the source's `path`."""
        return join(self.pin.subfolder, path), path

    def fetch(self, objects: Iterable[GitObject]) -> None:
        """Bring blobs in one batch, ahead of reading them one by one."""
        blobs = {blob.id for blob in objects if blob.id not in self._sizes}
        if blobs:
            self._sizes |= self._blobs.ensure(self.pin.commit, blobs)

    def prefetch(self, paths: Iterable[str]) -> None:
        self.fetch(filter(None, [self.file(path) for path in paths]))

    def file(self, path: str) -> GitObject | None:
        """Return the regular file that a path leads to."""
        found = self._leads_to(path)
        if found and found.mode.startswith("100"):
            return found
        return None

    def is_folder(self, path: str) -> bool:
        found = self._leads_to(path)
        return found is not None and found.mode == FOLDER

    def read(self, path: str) -> bytes | None:
        """Read a manifest or another small file, or None if the path leads to no file."""
        blob = self.file(path)
        if blob is None:
            return None
        self.fetch([blob])
        if self._sizes[blob.id] > _MAX_READ:
            raise failure("limit", f"`{path}` of {self.subject} is over the limit of {_MAX_READ // MIB} MiB")
        return self._blobs.read(blob.id)

    def document(self, path: str) -> frontmatter.Document | None:
        """Read a Markdown file for a listing, or return None if the file is bad.

        Its fault is reported if it is selected.
        """
        with expecting("skill-frontmatter", "limit"):
            return frontmatter.read(text_of(self.read(path) or b""))
        return None

    def follow(self, path: str) -> str:
        """Resolve the links in a path as a file system would."""
        done = ""
        pending = path.split("/")[::-1]
        followed = 0
        while pending:
            step = pending.pop()
            if step in ("", "."):
                continue
            if step == "..":
                if not done:
                    raise self._bad_link(path, "leaves the source")
                done = dirname(done)
                continue
            found = self.entries.get(join(done, step))
            if found is None:
                raise self._bad_link(path, "dangles")
            if found.mode != LINK:
                done = join(done, step)
                continue
            followed += 1
            if followed > _MOST_LINKS:
                raise self._bad_link(path, "loops")
            target = self._link_target(found)
            if target.startswith("/"):
                raise self._bad_link(path, "leaves the source")
            pending += target.split("/")[::-1]
        return done

    def listing(self, folder: str, exclude: tuple[str, ...] = ()) -> Listing:
        """List the files below a folder. What is excluded is neither followed nor counted."""
        key = folder, Patterns(exclude)
        if key not in self._listings:
            self._listings[key] = self._walk(*key)
        return self._listings[key]

    @cached_property
    def submodules(self) -> list[str]:
        return sorted(path for path, found in self.entries.items() if found.mode == SUBMODULE)

    def load(self, objects: Mapping[str, GitObject], location: str) -> Tree:
        """Load the files of the component at a location."""
        self.fetch(objects.values())
        sizes = {path: self._sizes[blob.id] for path, blob in objects.items()}
        check_sizes(sizes, self._subject_of(location))
        files = Tree({path: self._file(blob) for path, blob in objects.items()})
        for path, blob in objects.items():
            if blob.id in self._submodule_urls:
                self.fetched_from[files[path].digest] = self._submodule_urls[blob.id]
            if sizes[path] <= LONGEST_POINTER:
                self._fill_pointer(files, path, blob, location)
        return files

    def in_submodule(self, path: str) -> dict[str, GitObject]:
        """List the regular files of a submodule, by their paths in it. One that `exclude` names has none."""
        if self._elsewhere is None or Patterns(self.pin.exclude).match(path, is_folder=True):
            return {}
        with filling(f"{self.subject} has the submodule `{path}`"):
            url, entries = self._elsewhere.submodule(join(self.pin.subfolder, path), self.entries[path].id)
            inner = Snapshot(self._source, replace(self.pin, subfolder=""), entries, self._blobs)
            blobs = {name: inner.file(name) for name in entries}
        files = {name: blob for name, blob in blobs.items() if blob}
        own = {found.id for found in self._all_entries.values()}
        self._submodule_urls.update({blob.id: url for blob in files.values() if blob.id not in own})
        return files

    def _fill_pointer(self, files: Tree, path: str, blob: GitObject, location: str) -> None:
        pointer = LFS_POINTER.fullmatch(files[path].read())
        if pointer is None or self._elsewhere is None:
            return
        if Patterns(self.pin.exclude).match(path):
            del files[path]
            return
        subject = self._subject_of(location)
        digest = pointer[1].decode()
        with filling(f"{subject} has `{path}` in Git LFS"):
            check_sizes({path: int(pointer[2])}, subject)
            self.fetched_from[digest], read = self._elsewhere.large_file(blob.id, digest)
        files[path] = File(digest, blob.mode == EXECUTABLE, read)

    def _file(self, blob: GitObject) -> File:
        if blob not in self._files:
            self._files[blob] = File.lazy(partial(self._blobs.read, blob.id), blob.mode == EXECUTABLE)
        return self._files[blob]

    def _below(self, subfolder: str, entries: Mapping[str, GitObject]) -> Mapping[str, GitObject]:
        if not subfolder:
            return entries
        folders = [path for path, found in entries.items() if found.mode == FOLDER]
        if subfolder not in folders:
            message = f"{self.subject} has no folder `{subfolder}` at {self.pin}"
            raise failure("unknown-path", message, hint=suggest(subfolder, folders, "folders"))
        prefix = f"{subfolder}/"
        return {path.removeprefix(prefix): found for path, found in entries.items() if path.startswith(prefix)}

    @cached_property
    def _children(self) -> Mapping[str, list[str]]:
        children = defaultdict(list)
        for path in self.entries:
            # Git allows a name with a slash in it. `dirname` would make `a//b` a child of `a`.
            children[path.rpartition("/")[0]].append(path)
        return children

    def _leads_to(self, path: str) -> GitObject | None:
        # A path that is absent, or is a link to nowhere, leads to nothing.
        with expecting("bad-link"):
            return self._object(self.follow(path))
        return None

    def _object(self, real_path: str) -> GitObject:
        return self.entries[real_path] if real_path else GitObject(FOLDER, "")

    def _walk(self, folder: str, exclude: Patterns) -> Listing:
        listing = Listing()
        subject = self._subject_of(folder)
        visited = 0
        pending = [("", self.follow(folder), frozenset[str]())]
        while pending:
            name, where, above = pending.pop()
            if where in above:
                raise self._bad_link(join(folder, name), "loops")
            prefix = f"{name}/" if name else ""
            for path in self._children.get(where, ()):
                visited += 1
                # Links can multiply folders that hold no file.
                check_count(max(len(listing.files), visited // 10), subject)
                inner = prefix + basename(path)
                if exclude.match(inner, is_folder=self.entries[path].mode in (FOLDER, SUBMODULE)):
                    continue
                real_path = self.follow(path) if self.entries[path].mode == LINK else path
                found = self._object(real_path)
                if found.mode == FOLDER:
                    pending.append((inner, real_path, above | {where}))
                elif found.mode == SUBMODULE and self._elsewhere:
                    files = {f"{inner}/{name}": blob for name, blob in self.in_submodule(real_path).items()}
                    listing.files |= {name: blob for name, blob in files.items() if not exclude.match(name)}
                elif found.mode == SUBMODULE:
                    listing.submodules.append(inner)
                else:
                    listing.files[inner] = found
        return listing

    def _link_target(self, link: GitObject) -> str:
        if link.id not in self._sizes:
            self.fetch(other for other in self.entries.values() if other.mode == LINK)
        if self._sizes[link.id] >= _LONGEST_LINK:
            return "/"
        return self._blobs.read(link.id).decode(errors="surrogateescape")

    def _subject_of(self, location: str) -> str:
        return f"`{location}` of {self.subject}" if location else self.subject

    def _bad_link(self, path: str, fault: str) -> PluginLoomError:
        hint = "use a `replace` override, or another version"
        return failure("bad-link", f"{self.subject} has a link that {fault}: `{path}`", hint=hint)

    def real_path(self, path: str) -> str | None:
        """Follow the links in a path. Return None if nothing in the source is there."""
        with expecting("bad-link"):
            return self.follow(path)
        return None


def objects_below(snapshot: Snapshot, folder: str) -> dict[str, GitObject]:
    """List every file below a folder, by its path from the top of the source."""
    return {join(folder, path): blob for path, blob in snapshot.listing(folder).files.items()}
