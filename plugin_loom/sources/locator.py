"""What people type or paste after `add`."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from plugin_loom.base.errors import failure, raise_errors
from plugin_loom.base.paths import real
from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen
from plugin_loom.content.names import SKILL_FILE, slug
from plugin_loom.project.remote import check_repo, is_url
from plugin_loom.sources.links import github, read_link

_SHORTHAND = regex(r"(?P<repo>\w[\w.-]*/[\w.-]+)(?P<folder>/[^@]*)?(?:@(?P<word>.+))?")
_PREFIXED = regex(r"(github|gitlab|bitbucket|codeberg):([\w.-]+/[^@]+)(?:@(.+))?")
_HOSTS = {"gitlab": "gitlab.com", "bitbucket": "bitbucket.org", "codeberg": "codeberg.org"}
# No owner on GitHub has a dot in its name.
_WITHOUT_SCHEME = regex(r"[\w-]+(\.[\w-]+)+/[^/]+/[^/]")
_WWW = regex(r"^https?://(?:www\.)(?=(?:github\.com|gitlab\.com|bitbucket\.org|skills\.sh)/)")
_GITHUB_WITH_WORD = regex(r"https://github\.com/([^/@]+/[^/@]+@.+)")
_PUBLIC_HOST = regex(r"https://(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/")


@frozen
class Locator:
    repo: str
    ref: str | None = None
    ref_and_path: str | None = None
    """The tail of a browser link, which does not say where the ref ends and the path begins."""
    folder: str = ""
    """The folder that holds the skills, if that is known without asking for the refs."""
    skill: str | None = None
    skill_or_ref: str | None = None
    """What follows `@`. Only the repository can tell which it is."""
    is_plain_folder: bool = False
    """Whether `repo` is a folder of the project, and no repository."""

    def split(self, refs: Iterable[str]) -> tuple[str, str]:
        """Split `ref_and_path` into the longest of the `refs` that it starts with, and the folder after that.

        If it starts with none of them, its first step is taken for a commit.
        """
        both = self.ref_and_path or ""
        matching = [name for name in refs if f"{both}/".startswith(f"{name}/")]
        ref = max(matching, key=len, default=both.partition("/")[0])
        return ref, _folder(both.removeprefix(ref))


def parse_locator(typed: str, start: Path, root: Path) -> Locator:
    """Read what was typed after `add`. A local path is typed from `start`, and written from the project `root`."""
    typed = typed.strip()
    raise_errors(check_repo(typed))
    if os.path.exists(start / typed):
        repo, ref = typed, ""
    else:
        repo, _, ref = typed.partition("#")
    local = start / os.path.expanduser(repo)
    if _PREFIXED.fullmatch(repo):
        return _prefixed(repo, ref or None)
    if is_url(repo):
        return _url(repo, ref or None)
    if _WITHOUT_SCHEME.match(repo) and not os.path.exists(local):
        return _url(f"https://{repo}", ref or None)
    # A folder such as `anthropics/skills` does not hide the repository of that name. A longer path is what it is.
    is_local = _is_repository(local) or (os.path.exists(local) and repo.count("/") > 1)
    if _SHORTHAND.fullmatch(repo) and not is_local:
        return _shorthand(repo, ref or None)
    inside = plain_folder(root, local)
    if inside:
        return Locator(inside, ref or None, is_plain_folder=True)
    _check_local(typed, local)
    if os.path.isabs(repo) or repo.startswith("~"):
        return Locator(repo, ref or None)
    relative = Path(os.path.relpath(local.resolve(), root)).as_posix()
    return Locator(relative if relative.startswith(".") else f"./{relative}", ref or None)


def plain_folder(root: Path, local: Path) -> str | None:
    """Return the path from the root, if it is a folder below that and no repository."""
    inside = real(root, str(local.absolute()))
    # The global root reaches the whole home folder, which does not travel with its config.
    if inside and inside != "." and not inside.startswith(("~", "$")) and local.is_dir() and not _is_repository(local):
        return inside
    return None


def _prefixed(typed: str, ref: str | None) -> Locator:
    host, path, word = _PREFIXED.findall(typed)[0]
    if host == "github":
        return _shorthand(typed.removeprefix("github:"), ref)
    return _with_word(Locator(f"https://{_HOSTS[host]}/{_bare(path)}.git", ref), word)


def _shorthand(typed: str, ref: str | None) -> Locator:
    found = _SHORTHAND.fullmatch(typed)
    if not found:
        raise failure("bad-repo", f"`{typed}` is not a repository on GitHub", hint="give `owner/repo`")
    folder = found["folder"] or ""
    if folder.startswith(("/tree/", "/blob/")):
        return _url(f"https://github.com/{typed}", ref)
    return _with_word(Locator(github(found["repo"]), ref, folder=_folder(folder)), found["word"])


def _with_word(locator: Locator, word: str | None) -> Locator:
    """Add what was typed after `@`. It names a skill if the ref is already known, and may otherwise name either."""
    if not word:
        return locator
    if locator.ref:
        return replace(locator, skill=word)
    return replace(locator, skill_or_ref=word)


def _url(url: str, ref: str | None) -> Locator:
    if not url.startswith(("https://", "http://")):
        return Locator(url, ref)
    url = _WWW.sub("https://", url)
    # After `?tab=readme-ov-file`, a browser puts the heading that was clicked.
    if (ref or "").lower() == "readme" or "?tab=" in url:
        ref = None
    with_word = _GITHUB_WITH_WORD.fullmatch(url)
    if with_word:
        return _shorthand(with_word[1], ref)
    link = read_link(url)
    if link and link.ref_and_path:
        return Locator(link.repo, ref_and_path=link.ref_and_path)
    if link:
        return Locator(link.repo, link.ref or ref, folder=_folder(link.folder), skill=link.skill)
    if _PUBLIC_HOST.match(url):
        url = url.partition("?")[0].rstrip("/")
    return Locator(url, ref)


def _folder(path: str) -> str:
    return re.sub(rf"(^|/){SKILL_FILE}$", "", path.strip("/"), flags=re.IGNORECASE)


def _is_repository(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in (".git", "HEAD"))


def _check_local(typed: str, local: Path) -> None:
    if not os.path.exists(local):
        hint = "give `owner/repo`, a git URL, a link to a folder on GitHub or GitLab, or the path of a repository"
        raise failure("bad-repo", f"`{typed}` is not a source", hint=hint)
    if local.is_dir() and not _is_repository(local):
        hint = (
            "give a repository's top folder and `--skill PATH`, or a folder inside the project; "
            "to try a working copy of a source, run `plugin-loom link SOURCE DIR`"
        )
        raise failure("bad-repo", f"`{typed}` is not a git repository", hint=hint)


def _bare(repo: str) -> str:
    return re.sub(r"[/\\]*(\.git)?[/\\]*$", "", repo)


def same_repository(one: str, other: str) -> bool:
    if is_url(one):
        fold = str.lower if "github.com" in one else str
        return fold(_bare(one)) == fold(_bare(other))
    return os.path.normpath(one) == os.path.normpath(other)


def default_id(repo: str, root: Path) -> str:
    """Return the id for a new source: `owner-repo` for a URL, and the folder's name for a path."""
    if not is_url(repo) or repo.startswith("file:"):
        return slug(os.path.basename(os.path.normpath(root / _bare(repo)))) or "source"
    path = re.sub(r"^\w+://[^/]*|^[^/]*:", "", _bare(repo))
    return slug("-".join([part for part in path.split("/") if part != "_git"][-2:])) or "source"
