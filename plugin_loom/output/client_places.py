"""The files that a repository has where clients look, for any client. A file that git ignores is personal."""

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename
from typing import NamedTuple

from plugin_loom.base.errors import Place, expecting, failure
from plugin_loom.base.filenames import CONFIG, HOME, LOCK
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import ends_with, is_within_any, join, lineage, parent, real, without_tail
from plugin_loom.base.regex import regex
from plugin_loom.base.syntax import BadSyntax
from plugin_loom.base.text import conflict_sides, decode, has_conflict
from plugin_loom.clients import hand_written
from plugin_loom.lock.stored import StoredLock
from plugin_loom.output.client_file_text import ClientFileText
from plugin_loom.output.desired import DesiredOutput
from plugin_loom.project.locate import nearest
from plugin_loom.project.repository import RepositoryFiles, working_files
from plugin_loom.project.workspace import Workspace

_FOLDERS = (*hand_written.FOLDERS, hand_written.HOOK_FOLDER)
_IN_A_FOLDER = regex(rf"(?:^|/)({'|'.join(map(re.escape, _FOLDERS))})(?:/|$)")


class Located(NamedTuple):
    """A file in a client's place."""

    path: str
    scope: str
    """The folder in which a client finds it."""
    place: str
    """The client's folder or file, within that folder."""

    @property
    def inner(self) -> str:
        """Its path within the client's folder."""
        return self.path.removeprefix(f"{join(self.scope, self.place)}/")


class ClientPlaces:
    """Lists and reads these files. Output that is generated as a whole is left out, and so is a nested project."""

    def __init__(self, workspace: Workspace, desired: DesiredOutput, stored: StoredLock) -> None:
        self._workspace = workspace
        self._locks = (desired.lock, *stored.sides)
        query = desired.project.files.query
        self.files = workspace.list_files(query._replace(generated=hand_written.with_hand_written(query.generated)))
        self._generated = {output.path for output in desired.outputs}
        self._generated |= {path for lock in self._locks for path in lock.targets}
        self._parsed: dict[str, ClientFileText] = {}
        self.submodules: list[Located] = []
        """The submodules that stand for a client's folder, or lie in one. A clone need not have their files."""
        self.behind_links: set[str] = set()
        """The files that are in a client's place only by way of a link to a folder."""
        self._paths = sorted(self._list())

    def at(self, *places: str) -> Iterator[Located]:
        """Yield the files of these names, in every folder."""
        for place in places:
            for path in self._by_name.get(basename(place), ()):
                scope = without_tail(path, place)
                # A file such as `.opencode/opencode.json` is not also an `opencode.json` of the folder `.opencode`.
                if ends_with(path, place) and not _IN_A_FOLDER.search(scope) and basename(scope) != ".opencode":
                    yield Located(path, scope, place)

    def inside(self, folder: str) -> list[Located]:
        """Return the files below the folders of this name."""
        return self._by_folder.get(folder, [])

    def read(self, path: str) -> ClientFileText:
        if path not in self._parsed:
            self._parsed[path] = self._parse(path)
        return self._parsed[path]

    def locked_entries(self, path: str) -> set[str]:
        """Return the ids of our entries in a file. `check` reports an edit to one of these, and `sync` undoes it."""
        spellings = {path, real(self._workspace.root, path) or path} if path in self.behind_links else {path}
        return {entry for lock in self._locks for spelling in spellings for entry in lock.entries.get(spelling, ())}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self._paths:
            by_name[basename(path)].append(path)
        return by_name

    @cached_property
    def _by_folder(self) -> dict[str, list[Located]]:
        by_folder = defaultdict(list)
        for located in filter(None, map(_in_folder, self._paths)):
            by_folder[located.place].append(located)
        return by_folder

    def _list(self) -> Iterator[str]:
        skipped = nested_projects(self._workspace, self.files) | self._generated
        for path in self.files.present | self.files.not_checked_out:
            if f"/{HOME}/" not in f"/{path}" and not is_within_any(path, skipped):
                yield from self._files_of(path, is_tracked=path in self.files.tracked)

    def _files_of(self, path: str, *, is_tracked: bool) -> Iterator[str]:
        """Yield a listed path, or the files behind it. Git lists a link to a folder, and a submodule, as one path."""
        located = _in_folder(path)
        if located is None and basename(path) in hand_written.CLIENT_FOLDERS:
            located = Located(path, parent(path), basename(path))
        where = self._workspace.root / path
        if located is None or not where.is_dir():
            yield path
        elif where.is_symlink():
            yield from self._behind(path)
        elif is_tracked:
            self.submodules.append(located)

    def _behind(self, link: str) -> Iterator[str]:
        root = self._workspace.root
        if not self._leads_to_shared_files(link):
            return
        for inner, mode in working_files(root / link).items():
            path = join(link, inner)
            for folder in lineage(parent(inner)):
                self._workspace.watch(join(link, folder))
            if (root / path).exists() and not self._is_known_otherwise(path):
                self.behind_links.add(path)
                yield from self._files_of(path, is_tracked=bool(mode))

    def _leads_to_shared_files(self, link: str) -> bool:
        """Return False for a link out of the repository, to a folder that git ignores, or in a circle."""
        root = self._workspace.root
        self._workspace.watch(link)
        target = (root / link).resolve()
        is_circle = any((root / step).resolve() == target for step in lineage(parent(link)))
        if is_circle or not target.is_relative_to(nearest(root, ".git") or root):
            return False
        inner = real(root, link)
        # Git will not say for a path in a submodule.
        with expecting("git-failed"):
            return inner is None or not self._workspace.ignored([inner])
        return True

    def _is_known_otherwise(self, path: str) -> bool:
        """Return True for a file behind a link that is ours, or that is listed as the same kind under its own path."""
        target = real(self._workspace.root, path) or path
        if is_within_any(path, self._generated) or is_within_any(target, self._generated):
            return True
        here = _in_folder(path)
        there = _in_folder(target)
        if target == path or here is None or there is None:
            return False
        return hand_written.FOLDERS.get(here.place) is hand_written.FOLDERS.get(there.place)

    def _parse(self, path: str) -> ClientFileText:
        text = decode(self._workspace.read_tracked(path) or b"", path)
        file = ClientFileText(path, conflict_sides(text)[0] if has_conflict(text) else text)
        try:
            file.data  # noqa: B018
        except BadSyntax as bad:
            message = f"`{path}` does not parse, so what it declares is not known: {bad.reason}"
            raise failure("client-file-invalid", message, Place(path, bad.line), "mend it") from None
        return file


def nested_projects(workspace: Workspace, files: RepositoryFiles) -> set[str]:
    """Return the folders that have their own config and lock. A config alone, such as a sample, is no project."""
    folders = set()
    for path in files.named(CONFIG):
        if path == CONFIG or _IN_A_FOLDER.search(path) or f"/{HOME}/" in f"/{path}":
            continue
        if path in files.not_checked_out or workspace.watch(join(parent(path), LOCK)):
            folders.add(parent(path))
    return folders


def _in_folder(path: str) -> Located | None:
    """Find the client's folder that a path is in. The outermost counts, as all within a skill belongs to the skill."""
    found = _IN_A_FOLDER.search(path)
    return Located(path, path[: found.start()] or ".", found[1]) if found else None


def line_of(word: str, text: str) -> int:
    """Return the first line of a JSON or TOML text that has a key."""
    found = re.search(rf'["\'.\[]{re.escape(word)}["\'\].]|^\s*{re.escape(word)}\s*=', text, re.MULTILINE)
    return text.count("\n", 0, found.end()) + 1 if found else 1
