"""Reading a local skill or an overlay so that it hashes alike in every clone and on every operating system."""

import os
import shlex
import stat
from functools import partial
from pathlib import Path
from posixpath import basename

from plugin_loom.base.disk import is_link
from plugin_loom.base.errors import Place, Problem, expecting, failure, some, warning
from plugin_loom.base.once import cached_property
from plugin_loom.base.paths import composed, is_backup, is_litter, is_within, join, lineage, parent, real
from plugin_loom.base.trees import File, Tree
from plugin_loom.content.names import spelling_of
from plugin_loom.content.validate import check_count, check_sizes, refuse_twins
from plugin_loom.project.conflicts import refuse_conflict
from plugin_loom.project.ignored_folder import private_files
from plugin_loom.project.line_ends import LineEnds
from plugin_loom.project.repository import RepositoryFiles
from plugin_loom.project.workspace import Workspace


class AuthoredFolder:
    def __init__(self, workspace: Workspace, files: RepositoryFiles, folder: str, main_file: str) -> None:
        self._workspace = workspace
        self._files = files
        self._folder = folder
        self._subject = f"`{folder}`"
        self._ignored_paths: list[str] = []
        self._main_file = main_file
        self._spelling = spelling_of(main_file, workspace.children(folder)) or main_file
        self._visible = self._visible_to_git(self._spelling)

    def read(self, warnings: list[Problem]) -> Tree:
        found = self._without_private(self._walk())
        line_ends = self._workspace.line_ends({*map(self._real, found), *self._workspace.edits})
        refuse_twins(found, self._subject)
        check_sizes({self._inner(path): status.st_size for path, status in found.items()}, self._subject)
        tree = Tree()
        for path, status in found.items():
            self._workspace.watch(path)
            read = partial(self._read, line_ends, path)
            refuse_conflict(path, read())
            tree[self._inner(path)] = File.lazy(read, self._is_executable(path, status))
        for path, file in self._workspace.edits.items():
            if not path.startswith(f"{self._folder}/") or is_litter(path):
                continue
            if self._is_ignored(path):
                self._ignored_paths.append(path)
            else:
                is_executable = file.executable if self._workspace.has_modes else path in self._files.executable
                tree[self._inner(path)] = File.of(line_ends.settled(path, file.read()), is_executable)
                if file.executable and not is_executable:
                    warnings.append(_mode_warning(path))
        if self._ignored_paths:
            message = f"{self._subject} is read without what git ignores: {some(sorted(self._ignored_paths), 3)}"
            problem = warning("ignored-file", message, Place(self._folder), "a clone would not have it")
            warnings.append(problem.about(self._folder))
        return tree

    def _read(self, line_ends: LineEnds, path: str) -> bytes:
        return line_ends.settled(self._real(path), (self._workspace.root / path).read_bytes())

    def _real(self, path: str) -> str:
        return real(self._workspace.root, path) or path

    def _without_private(self, found: dict[str, os.stat_result]) -> dict[str, os.stat_result]:
        """Leave out the secrets of a folder that git ignores as a whole, and each ignored file that a link leads to."""
        private = set()
        if self._visible is None and self._files.in_git:
            inner = [path.removeprefix(f"{self._folder}/") for path in found]
            private = {join(self._folder, path) for path in private_files(self._workspace.root / self._folder, inner)}
        home = self._real(self._folder) if self._visible is None else None
        linked = {path: self._real(path) for path in found if self._real(path) != path}
        hidden = self._ignored_by_git([end for end in linked.values() if not (home and is_within(end, home))])
        private |= {path for path, end in linked.items() if end in hidden}
        self._ignored_paths += private
        return {path: status for path, status in found.items() if path not in private}

    def _ignored_by_git(self, paths: list[str]) -> set[str]:
        if paths and self._files.in_git:
            # Git will not say for a path that lies in a submodule.
            with expecting("git-failed"):
                return set(self._workspace.ignored(paths))
        return set()

    def _children(self, folder: str) -> list[str]:
        """List a folder. A file with the name of a backup counts only if git tracks it, as every clone then has it."""
        backups = {basename(path) for path in self._tracked_backups if parent(path) == folder}
        return sorted({*self._workspace.children(folder), *backups})

    @cached_property
    def _tracked_backups(self) -> list[str]:
        inside = (path for path in self._files.tracked if is_within(path, self._folder))
        return [path for path in inside if is_backup(path) and os.path.lexists(self._workspace.root / path)]

    def _visible_to_git(self, main_file: str) -> set[str] | None:
        """Return the paths in the folder that git sees, or None if git ignores the whole folder."""
        if join(self._folder, main_file) not in self._files.present:
            return None
        inside = [path for path in map(composed, self._files.present) if is_within(path, composed(self._folder))]
        return {step for path in inside for step in lineage(path)}

    def _is_ignored(self, path: str) -> bool:
        return self._visible is not None and composed(path) not in self._visible

    def _walk(self) -> dict[str, os.stat_result]:
        root = self._workspace.root
        found = {}
        visited = 0
        # Git lists nothing beyond a link, so what lies there is not held against its listing.
        pending = [(self._folder, False, frozenset[str]())]
        while pending:
            path, beyond_link, above = pending.pop()
            visited += 1
            check_count(visited // 2, self._subject)
            where = root / path
            if not beyond_link and self._is_ignored(path):
                if _has_content(where):
                    self._ignored_paths.append(path)
                continue
            leads_to = real(root, path)
            dangles = is_link(where) and not where.exists()
            if dangles and leads_to and self._ignored_by_git([leads_to]):
                # This is a clone, which lacks the file that the link leads to in someone's own checkout.
                self._ignored_paths.append(path)
                continue
            if leads_to is None or leads_to in above or dangles:
                message = f"{self._subject} has a link that leaves the project, dangles or loops: `{path}`"
                raise failure("bad-link", message)
            if where.is_dir():
                beyond_link = beyond_link or is_link(where)
                for name in self._children(path):
                    pending.append((f"{path}/{name}", beyond_link, above | {leads_to}))
            elif where.is_file() and path != self._folder:
                found[path] = where.stat()
            else:
                self._workspace.watch(path)
        return found

    def _inner(self, path: str) -> str:
        inner = composed(path.removeprefix(f"{self._folder}/"))
        return self._main_file if inner == self._spelling else inner

    def _is_executable(self, path: str, status: os.stat_result) -> bool:
        if self._workspace.has_modes:
            return bool(status.st_mode & stat.S_IXUSR)
        return path in self._files.executable


def _mode_warning(path: str) -> Problem:
    message = f"`{path}` is not executable, as this file system has no such bit"
    hint = f"run `{shlex.join(['git', 'add', '--chmod=+x', path])}`, and then `plugin-loom sync`"
    return warning("mode-lost", message, Place(path), hint).about(path)


def _has_content(path: Path) -> bool:
    if path.is_file():
        return True
    return any(inner.is_file() and not is_litter(inner.as_posix()) for inner in path.rglob("*"))
