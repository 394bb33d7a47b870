"""Links to the web pages of git hosts, and what each says about a repository."""

import re
from urllib.parse import parse_qs, unquote

from plugin_loom.base.errors import failure
from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen

_SITE = r"https?://[^/]+"
_OWNER_AND_NAME = r"[^/]+/[^/]+"
_REPO = rf"(?P<repo>{_SITE}/{_OWNER_AND_NAME})"
_GITLAB = rf"(?P<repo>{_SITE}/.+?)/-"
_GITHUB = rf"(?P<repo>https://github\.com/{_OWNER_AND_NAME})"
_BOTH = r"(?:refs/(?:heads|tags)/)?(?P<both>.+)"
_ARCHIVE = r"archive/(?:refs/(?:heads|tags)/)?(?P<ref>.+)\.(?:zip|tar\.gz)"
_COMMIT = r"commits?/(?P<ref>[0-9a-f]{7,40})"
# The first that matches. `both` is a ref and then a path, and `github` a repository there.
_PAGES = (
    rf"https://raw\.githubusercontent\.com/(?P<github>{_OWNER_AND_NAME})/{_BOTH}",
    rf"https://skills\.sh/(?P<github>{_OWNER_AND_NAME})(?:/(?P<skill>[^/]+))?",
    rf"{_GITLAB}/(?:tree|blob|raw)/{_BOTH}",
    rf"{_GITLAB}/(?:releases|tags)(?:/(?P<ref>.+))?",
    rf"{_GITLAB}/{_COMMIT}",
    rf"{_REPO}/(?:tree|blob)/{_BOTH}",
    rf"{_REPO}/(?:src|raw)/(?:branch|tag|commit)/{_BOTH}",
    rf"(?P<repo>https://(?:[^/@]+@)?bitbucket\.org/{_OWNER_AND_NAME})/(?:src|raw)(?:/{_BOTH})?",
    rf"{_REPO}/releases/tag/(?P<ref>.+)",
    rf"{_REPO}/releases/download/(?P<ref>.+)/[^/]+",
    rf"{_REPO}/{_ARCHIVE}",
    rf"{_REPO}/{_COMMIT}",
    rf"{_GITHUB}/raw/{_BOTH}",
    rf"{_GITHUB}/(?:releases|tags|branches)",
    rf"{_GITHUB}/pull/(?P<pull>\d+)(?:/.*)?",
    rf"{_GITHUB}/(?P<folder>.+)",
)
_AZURE = regex(rf"{_SITE}/.+/_git/[^/]+")
_BITBUCKET_SERVER = regex(rf"({_SITE}(?:/[^/]+)?)/projects/([^/]+)/repos/([^/]+)(?:/browse(?:/(.+))?)?")


@frozen
class WebLink:
    repo: str
    ref: str | None = None
    ref_and_path: str | None = None
    folder: str = ""
    skill: str | None = None


def github(owner_and_repo: str) -> str:
    return f"https://github.com/{owner_and_repo.removesuffix('.git')}.git"


def read_link(url: str) -> WebLink | None:
    """Read a link to a web page. Return None for a page that we do not know, which may be the repository's own URL."""
    page, _, query = url.partition("#")[0].partition("?")
    page = page.rstrip("/")
    if page.endswith(".git"):
        return None
    _refuse_unpinnable(page)
    options = {name: values[0] for name, values in parse_qs(query).items()}
    if _AZURE.fullmatch(page) and query:
        # The version is `GB`, `GT` or `GC`, and then a branch, tag or commit.
        return WebLink(page, ref=options.get("version", "")[2:] or None, folder=options.get("path", ""))
    found = _BITBUCKET_SERVER.fullmatch(page)
    if found:
        site, project, name, folder = found.groups("")
        ref = re.sub(r"^refs/(heads|tags)/", "", options.get("at", ""))
        return WebLink(f"{site}/scm/{project.lower()}/{name}.git", ref=ref or None, folder=unquote(folder))
    for pattern in _PAGES:
        found = re.fullmatch(pattern, page)
        if found:
            return _from_parts({name: part for name, part in found.groupdict().items() if part})
    return None


def _from_parts(parts: dict[str, str]) -> WebLink:
    repo = github(parts["github"]) if "github" in parts else parts["repo"].removesuffix(".git") + ".git"
    said = {name: unquote(part) for name, part in parts.items()}
    if "pull" in said:
        return WebLink(repo, ref=f"refs/pull/{said['pull']}/head")
    folder = said.get("folder", "")
    return WebLink(repo, ref=said.get("ref"), ref_and_path=said.get("both"), folder=folder, skill=said.get("skill"))


def _refuse_unpinnable(page: str) -> None:
    if re.search(r"/releases/(permalink/)?latest(/|$)", page):
        hint = "open it, and give the link that it leads to"
        raise failure("bad-repo", f"`{page}` does not name a release: git cannot tell which is the latest", hint=hint)
    if page.startswith("https://skills.sh/site/"):
        hint = "give the git repository that the skill is kept in"
        raise failure("bad-repo", f"`{page}` is a skill from a web site, which has no commit to pin", hint=hint)
