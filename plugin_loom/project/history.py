"""The project's files at one of its commits, read from git's objects. The working tree and the index are not used."""

import os
import posixpath
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path

from plugin_loom.base.errors import failure
from plugin_loom.base.git import Git, gitpython, starting_git, variables_for
from plugin_loom.base.paths import is_safe, is_within, is_within_any, parent
from plugin_loom.base.trees import GitObject
from plugin_loom.content.snapshot import EXECUTABLE, LINK, SUBMODULE
from plugin_loom.project.repository import git_folder


class PastCommit:
    """One commit of the project's own repository. All paths lead from the project root."""

    def __init__(self, git: Git, root: Path, ref: str) -> None:
        found = git_folder(root)
        if found is None:
            raise failure("unknown-commit", f"the project is not in a git repository, so it has no commit `{ref}`")
        self._git = git
        self._folder, self._prefix = found
        self._history = gitpython().Git(self._folder)
        self._history.update_environment(**variables_for(self._folder))
        self._copied: set[str] = set()
        self.id = self._look_up(ref)
        self.entries = dict(self._list())

    @property
    def executables(self) -> frozenset[str]:
        return frozenset(path for path, found in self.entries.items() if found.mode == EXECUTABLE)

    def copy(self, paths: Collection[str], destination: Path) -> None:
        """Copy files and folders out of the commit, with whatever in the project their links lead to."""
        exact = set(paths)
        folders = exact - self.entries.keys()
        wanted = [path for path in self.entries if path in exact or is_within_any(path, folders)]
        contents = self._read([path for path in wanted if path not in self._copied])
        self._copied.update(contents)
        targets = []
        for path, data in contents.items():
            file = destination / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if self.entries[path].mode != LINK:
                file.write_bytes(data)
                file.chmod(0o755 if self.entries[path].mode == EXECUTABLE else 0o644)
                continue
            link = os.fsdecode(data)
            target = posixpath.normpath(posixpath.join(parent(path), link))
            if is_safe(target):
                file.symlink_to(link)
                targets.append(target)
        if targets:
            self.copy(targets, destination)

    def _look_up(self, ref: str) -> str:
        with starting_git():
            commit = self._history.rev_parse(
                "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}", with_exceptions=False
            )
        if not commit:
            hint = "a shallow clone, as CI makes, has only the commits that were fetched; fetch that one first"
            raise failure("unknown-commit", f"the project's repository has no commit `{ref}`", hint=hint)
        return str(commit)

    def _list(self) -> Iterator[tuple[str, GitObject]]:
        rows = os.fsdecode(self._output(["ls-tree", "-r", "-z", "--full-tree", self.id])).split("\0")[:-1]
        entries = {}
        for row in rows:
            about, _, path = row.partition("\t")
            mode, _, blob = about.split()
            if path.startswith(self._prefix) and mode != SUBMODULE and is_safe(path):
                entries[path.removeprefix(self._prefix)] = GitObject(mode, blob)
        # Nothing may be written through a link, even on a file system that ignores letter case.
        links = [path.casefold() for path, found in entries.items() if found.mode == LINK]
        for path, found in entries.items():
            above = parent(path).casefold()
            is_twin = found.mode != LINK and path.casefold() in links
            if not is_twin and not any(is_within(above, link) for link in links):
                yield path, found

    def _read(self, paths: list[str]) -> dict[str, bytes]:
        blobs = "\n".join(self.entries[path].id for path in paths)
        answer = BytesIO(self._output(["cat-file", "--batch", "--buffer"], blobs.encode()))
        contents = {}
        for path in paths:
            size = answer.readline().split()[-1]
            if not size.isdigit():
                raise failure("git-failed", f"the project's repository lacks `{path}` of commit {self.id[:12]}")
            contents[path] = answer.read(int(size))
            answer.read(1)
        return contents

    def _output(self, arguments: list[str], stdin: bytes = b"") -> bytes:
        done = self._git.run(self._folder, arguments, stdin)
        if done.status:
            raise failure("git-failed", "git cannot read the project's repository", details=done.stderr.splitlines())
        return done.stdout
