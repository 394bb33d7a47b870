"""Asking the project's own repository which files matter. An idle `sync` imports this module."""

import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

from plugin_loom.base.errors import expecting, failure
from plugin_loom.base.filenames import AGENT_FILE, CONFIG, EXPORT_RECORD, HOME, LOCAL_SKILLS, LOCK, PERSONAL, STAMP
from plugin_loom.base.git import REPOSITORY_VARIABLES, git_missing, git_program, starting_git
from plugin_loom.base.paths import composed, is_within_any, join, parent
from plugin_loom.base.spelling import as_git_spells
from plugin_loom.project.ignored_folder import private_files

_NAMES = (AGENT_FILE, CONFIG, EXPORT_RECORD, "SKILL.md")
OTHER_AGENT_FILES = ("agents.md", "agent.md", "agents.override.md", "claude.md", "gemini.md", "copilot-instructions.md")
"""The names, in any letter case, of files that people may take for an agent file."""
_UNWANTED = {*REPOSITORY_VARIABLES, *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))}
_UNTRACKED = "?"
_NOT_CHECKED_OUT = "S"


class FileQuery(NamedTuple):
    """Which files to list, besides those that have one of our names."""

    authored: tuple[str, ...]
    """Files and folders that people write."""
    generated: tuple[str, ...]
    """Patterns for generated files that git may track."""


class RepositoryFiles(NamedTuple):
    """The answer to a query, among the files that git tracks or would track."""

    query: FileQuery
    in_git: bool
    present: frozenset[str]
    tracked: frozenset[str] = frozenset()
    not_checked_out: frozenset[str] = frozenset()
    """The files that a sparse checkout leaves out."""
    executable: frozenset[str] = frozenset()
    """The files that git's index marks as executable."""
    ignored_agent_files: frozenset[str] = frozenset()
    """The agent files that git ignores, in folders that it does not."""

    def named(self, name: str) -> list[str]:
        return sorted(path for path in self.present | self.not_checked_out if basename(path) == name)

    def subfolders_with(self, name: str) -> set[str]:
        """Return the folders below the root that have a file of this name."""
        return {parent(path) for path in self.named(name)} - {"."}


class _Row(NamedTuple):
    status: str
    mode: str


def list_files(root: Path, query: FileQuery) -> RepositoryFiles:
    rows = _ls_files(root, query)
    if rows is None or (CONFIG not in rows and _is_wholly_ignored(root)):
        return RepositoryFiles(query, in_git=False, present=frozenset(_walk(root, query.authored)))
    untracked = [path for path, row in rows.items() if row.status == _UNTRACKED and basename(path) == AGENT_FILE]
    hidden = frozenset(ignored(root, untracked) if untracked else ())
    rows = {path: row for path, row in rows.items() if path not in hidden}
    present = frozenset(path for path in rows if os.path.lexists(f"{root}/{path}"))
    return RepositoryFiles(
        query,
        in_git=True,
        present=present,
        tracked=frozenset(path for path, row in rows.items() if row.status != _UNTRACKED),
        not_checked_out=frozenset(path for path, row in rows.items() if row.status == _NOT_CHECKED_OUT) - present,
        executable=frozenset(path for path, row in rows.items() if row.mode == "100755"),
        ignored_agent_files=hidden,
    )


def working_files(folder: Path) -> dict[str, str]:
    """List the files in a folder that git tracks or would track, each with its mode in the index.

    Outside a repository, or in a folder that git ignores, the folder is walked and the modes are empty.
    """
    rows = _rows(folder, ())
    if rows or (rows is not None and not _is_wholly_ignored(folder)):
        return {path.rstrip("/"): row.mode for path, row in rows.items()}
    found: dict[str, str] = {}
    for where, children, files in os.walk(folder):
        links = [name for name in children if os.path.islink(f"{where}/{name}")]
        children[:] = [name for name in children if name not in (".git", ".venv", "node_modules")]
        found |= {Path(where, name).relative_to(folder).as_posix(): "" for name in [*files, *links]}
    private = set() if rows is None else private_files(folder, found)
    return {path: mode for path, mode in found.items() if path not in private}


def has_modes(root: Path) -> bool:
    """Return whether the file system keeps the executable bit."""
    if os.name == "nt":
        return False
    setting = _git(root, "config", "--bool", "core.fileMode") or ""
    return setting.strip() != "false"


def git_folder(root: Path) -> tuple[Path, str] | None:
    """Return where git keeps the project's commits, and the prefix of the project's paths in them."""
    answer = _git(root, "rev-parse", "--absolute-git-dir", "--show-prefix")
    if answer is None:
        return None
    folder, prefix = answer.split("\n")[:2]
    return Path(folder), prefix


def ignored(root: Path, paths: Iterable[str]) -> list[str]:
    found = _git(root, "check-ignore", "-z", "--stdin", stdin="".join(f"./{path}\0" for path in paths))
    return [path.removeprefix("./") for path in (found or "").split("\0") if path]


def indexed(root: Path, path: str) -> bytes:
    """Return a tracked file as git has it."""
    return os.fsencode(_git(root, "cat-file", "blob", f":./{path}") or "")


def paths_if_applies(root: Path, patch: Path) -> list[str]:
    """Return the files that a patch changes, or none if it does not fit the working tree."""
    with expecting("git-failed"):
        rows = _git(root, "apply", "--check", "--numstat", "-z", "--whitespace=nowarn", str(patch)) or ""
        return [row.split("\t", 2)[-1] for row in rows.split("\0") if row]
    return []


def lock_beside(root: Path, path: str) -> bytes | None:
    """Return the lock of the commit that last changed a file, on this branch or on one that is being merged."""
    tips = ("HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")
    commit = _git(root, "rev-list", "-1", "--ignore-missing", *tips, "--", f":(literal){path}")
    if not commit:
        return None
    listed = _git(root, "ls-tree", commit.strip(), "--", LOCK)
    if not listed:
        return None
    return os.fsencode(_git(root, "cat-file", "blob", listed.split()[2]) or "")


def line_end_attributes(folder: Path, paths: Collection[str]) -> dict[str, dict[str, str]]:
    """Return the `text` and `eol` attributes of each path. The user's own attributes file is left out."""
    arguments = ("-c", f"core.attributesFile={os.devnull}", "check-attr", "-z", "--stdin", "text", "eol")
    fields = (_git(folder, *arguments, stdin="".join(f"./{path}\0" for path in paths)) or "").split("\0")
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        found.setdefault(path.removeprefix("./"), {})[name] = value
    return found


def committed(root: Path, commit: str, path: str) -> bytes | None:
    """Return a file as a commit has it, or None if there is no such commit or file."""
    answer = _git(root, "cat-file", "--batch", stdin=f"{commit}:./{path}\n") or ""
    header, _, content = answer.partition("\n")
    return os.fsencode(content[:-1]) if header.split()[1:2] == ["blob"] else None


def last_commit_with(root: Path, path: str) -> str:
    """Return the last commit that had a file, or HEAD if none had it."""
    commit = (_git(root, "rev-list", "-1", "--ignore-missing", "HEAD", "--", f":(literal){path}") or "").strip()
    was_removed = commit and committed(root, commit, path) is None
    return f"{commit}^" if was_removed else "HEAD"


def commits_locking(root: Path, digests: Collection[str]) -> list[str]:
    """Return the commits, on any branch, that put one of the hashes into the lock or took it out."""
    plain = ("--format=%H", "--no-patch", "--no-ext-diff", "--no-textconv", "--text")
    commits = _git(root, "log", "--all", "--reflog", "-m", *plain, f"-G{'|'.join(digests)}", "--", LOCK) or ""
    return list(dict.fromkeys(commits.split()))


def settings_in(root: Path, file: str) -> list[tuple[str, str]]:
    """Return the keys and values of a file in the format of git's config, such as `.gitmodules`."""
    rows = (_git(root, "config", "--no-includes", "--file", file, "--list", "-z") or "").split("\0")
    return [(key, value) for key, _, value in (row.partition("\n") for row in rows if row)]


def origin_of(folder: Path) -> str | None:
    """Return the URL from which the repository around a folder was cloned."""
    return (_git(folder, "config", "--get", "remote.origin.url") or "").strip() or None


def _ls_files(root: Path, query: FileQuery) -> dict[str, _Row] | None:
    patterns = [f"*{name}" for name in _NAMES]
    patterns += [*query.generated, STAMP, PERSONAL, f"{HOME}/.gitignore", f"*/{LOCAL_SKILLS}/*"]
    patterns += [f":(literal){path}" for path in query.authored]
    patterns += [f":(icase)*{name}" for name in OTHER_AGENT_FILES]
    return _rows(root, patterns, f"--exclude=!{AGENT_FILE}")


def _rows(root: Path, patterns: Iterable[str], *options: str) -> dict[str, _Row] | None:
    which = ("--cached", "--others", "--exclude-standard", *options)
    listing = _git(root, "ls-files", "-z", "-t", "-s", *which, "--", *patterns)
    if listing is None:
        return None
    rows = {}
    for row in filter(None, listing.split("\0")):
        if row[0] == _UNTRACKED:
            rows[row[2:]] = _Row(_UNTRACKED, "")
        else:
            rows[row.partition("\t")[2]] = _Row(row[0], row[2:8])
    return rows


def _is_wholly_ignored(root: Path) -> bool:
    """Return True if the project is in a folder that the repository around it ignores."""
    return ignored(root, [AGENT_FILE, CONFIG]) == [AGENT_FILE, CONFIG]


def _git(root: Path, *arguments: str, stdin: str = "") -> str | None:
    """Return git's output, or None outside a repository.

    The variables that git sets for a hook are dropped, as they assume the top of the work tree.
    """
    env = {name: value for name, value in os.environ.items() if name not in _UNWANTED} | {"LC_ALL": "C"}
    with starting_git():
        try:
            done = subprocess.run(
                [git_program(), *arguments], cwd=root, env=env, input=os.fsencode(stdin), capture_output=True
            )
        except FileNotFoundError:
            raise git_missing() from None
    if done.returncode in (0, 1):
        return os.fsdecode(done.stdout)
    if b"not a git repository" in done.stderr:
        return None
    said = done.stderr.decode(errors="replace").strip().splitlines()
    raise failure("git-failed", "git cannot read the project's repository", details=said)


def _walk(root: Path, authored: Collection[str]) -> Iterable[str]:
    for where, children, files in os.walk(root):
        folder = Path(where).relative_to(root).as_posix()
        if folder != composed(folder):
            folder = as_git_spells(root, folder)
        children[:] = [name for name in children if name not in (".git", "node_modules")]
        if basename(folder) == HOME:
            children[:] = [name for name in children if name == basename(LOCAL_SKILLS)]
        if not is_within_any(folder, authored):
            yield from (join(folder, name) for name in files if name in _NAMES or name.lower() in OTHER_AGENT_FILES)
