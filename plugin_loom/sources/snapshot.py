"""A source at one commit, read as git objects. Messages here are completed by `errors.about`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from plugin_loom.base.errors import PluginLoomError, failure, suggest
from plugin_loom.base.paths import basename, join
from plugin_loom.base.trees import MIB, File, Tree
from plugin_loom.components.validate import check_count, check_sizes
from plugin_loom.model import Pin
from plugin_loom.sources.store import Entry, Store

FOLDER, LINK, SUBMODULE, EXECUTABLE = "040000", "120000", "160000", "100755"
_MOST_LINKS = 40


@dataclass
class Listing:
    """The files below a folder once links are followed."""

    files: dict[str, Entry] = field(default_factory=dict)
    submodules: list[str] = field(default_factory=list)


class Snapshot:
    """Paths lead from the source's `path`, and the empty one is that folder itself."""

    def __init__(self, store: Store, pin: Pin, entries: Mapping[str, Entry]) -> None:
        self.pin = pin
        self._store = store
        self._sizes: dict[str, int] = {}
        self._listings: dict[str, Listing] = {}
        self.entries = entries
        if pin.subfolder:
            if pin.subfolder not in entries or entries[pin.subfolder].mode != FOLDER:
                folders = [path for path, entry in entries.items() if entry.mode == FOLDER]
                hint = suggest(pin.subfolder, folders, "folders")
                raise failure("unknown-path", f"has no folder `{pin.subfolder}` at {pin}", hint=hint)
            prefix = f"{pin.subfolder}/"
            self.entries = {p.removeprefix(prefix): entry for p, entry in entries.items() if p.startswith(prefix)}

    @cached_property
    def _children(self) -> Mapping[str, list[str]]:
        children = defaultdict(list)
        for path in self.entries:
            children[path.rpartition("/")[0]].append(path)
        return children

    def children(self, folder: str) -> list[str]:
        return [basename(path) for path in self._children.get(folder, ())]

    def fetch(self, entries: Iterable[Entry]) -> None:
        """Bring blobs in one batch, ahead of reading them one by one."""
        if blobs := {entry.id for entry in entries if entry.id not in self._sizes}:
            self._sizes |= self._store.ensure(self.pin.commit, blobs)

    def read(self, entry: Entry, limit: int = 5 * MIB) -> bytes:
        self.fetch([entry])
        if self._sizes[entry.id] > limit:
            raise failure("limit", f"is over the limit of {limit // MIB} MiB")
        return self._store.read(entry.id)

    def file(self, path: str) -> Entry | None:
        """The regular file that a path leads to."""
        try:
            entry = self.entries.get(self.follow(path))
        except PluginLoomError as failed:
            if failed.code != "bad-link":
                raise
            return None
        return entry if entry and entry.mode.startswith("100") else None

    def follow(self, path: str) -> str:
        """Resolve the links in a path as a file system would."""
        done, pending, followed = "", path.split("/")[::-1], 0
        while pending:
            step = pending.pop()
            if step == "..":
                if not done:
                    raise _bad_link(path, "leaves the source")
                done = done.rpartition("/")[0]
            elif step not in ("", "."):
                if (entry := self.entries.get(join(done, step))) is None:
                    raise _bad_link(path, "dangles")
                if entry.mode != LINK:
                    done = join(done, step)
                    continue
                if (followed := followed + 1) > _MOST_LINKS:
                    raise _bad_link(path, "loops")
                if (target := self._link_target(entry)).startswith("/"):
                    raise _bad_link(path, "leaves the source")
                pending += target.split("/")[::-1]
        return done

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = self._walk(folder)
        return self._listings[folder]

    def _walk(self, folder: str) -> Listing:
        found, visited = Listing(), 0
        pending = [("", self.follow(folder), frozenset[str]())]
        while pending:
            name, where, above = pending.pop()
            if where in above:
                raise _bad_link(join(folder, name), "loops")
            for path in self._children.get(where, ()):
                check_count(max(len(found.files), (visited := visited + 1) // 10))
                inner = f"{name}/{basename(path)}" if name else basename(path)
                real = self.follow(path) if self.entries[path].mode == LINK else path
                entry = self.entries.get(real, Entry(FOLDER, ""))
                if entry.mode == FOLDER:
                    pending.append((inner, real, above | {where}))
                elif entry.mode == SUBMODULE:
                    found.submodules.append(inner)
                else:
                    found.files[inner] = entry
        return found

    def tree(self, folder: str) -> Tree:
        files = self.listing(folder).files
        self.fetch(files.values())
        check_sizes({path: self._sizes[entry.id] for path, entry in files.items()})
        return {
            path: File.lazy(partial(self._store.read, entry.id), entry.mode == EXECUTABLE)
            for path, entry in files.items()
        }

    def origins(self, folder: str) -> tuple[str, ...]:
        """A skill's path from the root of the repository, and from the source's `path`."""
        return join(self.pin.subfolder, folder), folder

    def _link_target(self, entry: Entry) -> str:
        if entry.id not in self._sizes:
            self.fetch(other for other in self.entries.values() if other.mode == LINK)
        return self._store.read(entry.id).decode(errors="surrogateescape") if self._sizes[entry.id] < 4096 else "/"


def _bad_link(path: str, fault: str) -> PluginLoomError:
    return failure(
        "bad-link", f"has a link that {fault}: `{path}`", hint="use a `replace` override, or another version"
    )
