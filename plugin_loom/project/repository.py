"""Asking the project's own repository which files matter. It is on the path of a `sync` with nothing to do."""

import os
import subprocess
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from plugin_loom.base.errors import failure
from plugin_loom.base.git import REPOSITORY_VARIABLES, git_missing
from plugin_loom.base.paths import basename, is_within_any, join
from plugin_loom.components.names import SKILL_FILE
from plugin_loom.project.layout import AGENT_FILE, CONFIG, EXPORT_RECORD, HOME, LOCK, STAMP

_NAMES = (AGENT_FILE, CONFIG, EXPORT_RECORD, SKILL_FILE)
_UNWANTED = {*REPOSITORY_VARIABLES, *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))}


@dataclass(frozen=True)
class Survey:
    """Of the files that git tracks or would track: those with one of our names, and all in `folders`."""

    folders: tuple[str, ...]
    in_git: bool
    present: frozenset[str]
    tracked: frozenset[str] = frozenset()
    left_out: frozenset[str] = frozenset()
    """By a sparse checkout."""
    executable: frozenset[str] = frozenset()
    """By the index."""

    def named(self, name: str) -> list[str]:
        return sorted(path for path in self.present | self.left_out if basename(path) == name)


def survey(root: Path, folders: Sequence[str]) -> Survey:
    patterns = (
        [f"*{name}" for name in _NAMES] + ["*.loom/skills/*.md", STAMP] + [f":(literal){path}" for path in folders]
    )
    listing = _git(root, "ls-files", "-z", "-t", "-s", "--cached", "--others", "--exclude-standard", "--", *patterns)
    rows = {}
    for row in filter(None, (listing or "").split("\0")):
        path = row[2:] if row[0] == "?" else row.partition("\t")[2]
        rows[path] = row[:8]
    if listing is None or (CONFIG not in rows and ignored(root, [AGENT_FILE, CONFIG]) == [AGENT_FILE, CONFIG]):
        return Survey(tuple(folders), False, frozenset(_walk(root, folders)))
    present = frozenset(path for path in rows if os.path.lexists(f"{root}/{path}"))
    return Survey(
        tuple(folders),
        True,
        present,
        tracked=frozenset(path for path, row in rows.items() if row[0] != "?"),
        left_out=frozenset(path for path, row in rows.items() if row[0] == "S") - present,
        executable=frozenset(path for path, row in rows.items() if row[1:] == " 100755"),
    )


def has_modes(root: Path) -> bool:
    """Whether the file system keeps the executable bit."""
    return os.name != "nt" and (_git(root, "config", "--bool", "core.fileMode") or "").strip() != "false"


def ignored(root: Path, paths: Iterable[str]) -> list[str]:
    found = _git(root, "check-ignore", "-z", "--stdin", stdin="".join(f"./{path}\0" for path in paths))
    return [path.removeprefix("./") for path in (found or "").split("\0") if path]


def lock_beside(root: Path, path: str) -> bytes | None:
    """The lock of the commit that last changed a file, on this branch or on one that is being merged."""
    tips = ("HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")
    commit = (_git(root, "rev-list", "-1", "--ignore-missing", *tips, "--", f":(literal){path}") or "").strip()
    return os.fsencode(_git(root, "cat-file", "blob", f"{commit}:./{LOCK}") or "") if commit else None


def _git(root: Path, *arguments: str, stdin: str = "") -> str | None:
    """Git's output, or None outside a repository. A hook's variables go: they assume the top of the work tree."""
    env = {name: value for name, value in os.environ.items() if name not in _UNWANTED} | {"LC_ALL": "C"}
    try:
        done = subprocess.run(["git", *arguments], cwd=root, env=env, input=os.fsencode(stdin), capture_output=True)
    except FileNotFoundError:
        raise git_missing() from None
    if done.returncode in (0, 1):
        return os.fsdecode(done.stdout)
    if b"not a git repository" in done.stderr:
        return None
    said = done.stderr.decode(errors="replace").strip().splitlines()
    raise failure("git-failed", "git cannot read the project's repository", details=said)


def _walk(root: Path, folders: Collection[str]) -> Iterable[str]:
    for where, children, names in os.walk(root):
        folder = Path(where).relative_to(root).as_posix()
        children[:] = [name for name in children if name not in (".git", "node_modules", HOME)]
        yield from (join(folder, name) for name in names if name in _NAMES and not is_within_any(folder, folders))
