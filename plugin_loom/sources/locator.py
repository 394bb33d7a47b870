"""What people type or paste after `add`."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from plugin_loom.base.errors import failure, raise_errors
from plugin_loom.components.names import SKILL_FILE, slug
from plugin_loom.project.layout import LOCAL_SKILLS
from plugin_loom.project.remote import check_repo, is_url

_BROWSER = re.compile(r"(https?://[^/]+/(?:[^?#]+?(?=/-/)|[^/]+/[^/]+))(?:/-)?/(?:tree|blob)/([^?#]+)([?#].*)?")
_SHORTHAND = re.compile(r"\w[\w.-]*/[\w.-]+")


@dataclass(frozen=True)
class Locator:
    repo: str
    ref: str | None = None
    ref_and_path: str | None = None
    """From a browser link, which does not say where the ref ends and the path begins."""

    def split(self, refs: Iterable[str]) -> tuple[str, str]:
        """The longest ref that matches, and the folder after it. With no match, it starts with a commit."""
        both = self.ref_and_path or ""
        ref = max((name for name in refs if f"{both}/".startswith(f"{name}/")), key=len, default=both.partition("/")[0])
        return ref, re.sub(rf"(^|/){SKILL_FILE}$", "", both[len(ref) :].strip("/"))


def parse_locator(typed: str, start: Path, root: Path) -> Locator:
    """A local path is typed from `start`, and written from the project `root`."""
    raise_errors(check_repo(typed))
    if re.match(r"(www\.)?(github|gitlab)\.com/", typed):
        typed = "https://" + typed.removeprefix("www.")
    if link := _BROWSER.fullmatch(typed):
        return Locator(f"{link[1].removesuffix('.git')}.git", None, unquote(link[2]))
    repo, _, ref = (typed, "", "") if (start / typed).exists() else typed.partition("#")
    if is_url(repo):
        return Locator(re.sub(r"^(https://github\.com/[^?]*?)/?(\?.*)?$", r"\1", repo), ref or None)
    local = start / os.path.expanduser(repo)
    if _SHORTHAND.fullmatch(repo) and not any((local / name).exists() for name in (".git", "HEAD")):
        return Locator(github(repo), ref or None)
    if not local.exists():
        hint = "give `owner/repo`, a git URL, a link to a folder on GitHub or GitLab, or the path of a repository"
        raise failure("bad-repo", f"`{typed}` is not a source", hint=hint)
    if local.is_dir() and not any((local / name).exists() for name in (".git", "HEAD")):
        hint = f"give a repository's top folder and `--skill PATH`; your own skills go in `{LOCAL_SKILLS}`"
        raise failure("bad-repo", f"`{typed}` is not a git repository", hint=hint)
    if os.path.isabs(repo) or repo.startswith("~"):
        return Locator(repo, ref or None)
    relative = Path(os.path.relpath(local.resolve(), root)).as_posix()
    return Locator(relative if relative.startswith(".") else f"./{relative}", ref or None)


def github(owner_and_repo: str) -> str:
    return f"https://github.com/{owner_and_repo.removesuffix('.git')}.git"


def _bare(repo: str) -> str:
    return re.sub(r"[/\\]*(\.git)?[/\\]*$", "", repo)


def same_repository(one: str, other: str) -> bool:
    if is_url(one):
        fold = str.lower if "github.com" in one else str
        return fold(_bare(one)) == fold(_bare(other))
    return os.path.normpath(one) == os.path.normpath(other)


def default_id(repo: str, root: Path) -> str:
    """`owner-repo` for a URL, and the folder's name for a path."""
    if not is_url(repo) or repo.startswith("file:"):
        return slug(os.path.basename(os.path.normpath(root / _bare(repo)))) or "source"
    path = re.sub(r"^\w+://[^/]*|^[^/]*:", "", _bare(repo))
    return slug("-".join([part for part in path.split("/") if part != "_git"][-2:])) or "source"
