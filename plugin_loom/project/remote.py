"""What may be handed to git as a repository and as a ref."""

import re
from urllib.parse import unquote

from plugin_loom.base.errors import NOWHERE, Place, Problem, error
from plugin_loom.base.regex import regex

_TOKEN = regex(r"gh[pousr]_|github_pat_|gl[a-z]+-[\w-]{16}")
_RANDOM = regex(r"(?=.*\d)[\w=-]{20,}")
_WORD = r"(?:[A-Z]?[a-z]+\d{0,4}|\d+)"
# Words and numbers, or the name that AWS CodeCommit gives an account's user.
_LONG_NAME = regex(rf"{_WORD}(?:[-_]{_WORD})+|.+-at-\d{{12}}")
_BAD_REF = regex(r"^[-+/.]|[\s\x00-\x1f\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|[/.]\Z|\.lock\Z|\A@?\Z")


def is_url(repo: str) -> bool:
    """Tell a URL from a path as git does: a URL has a colon before any slash, and no Windows drive letter."""
    return bool(re.match(r"[^/\\]{2,}:|[^/\\]:[^/\\]", repo))


def is_local(repo: str) -> bool:
    return not is_url(repo) or repo.startswith("file:///")


def check_repo(repo: str, at: Place = NOWHERE) -> list[Problem]:
    if _holds_secret(repo):
        hint = "take it out, and let a git credential helper or `url.<base>.insteadOf` supply it"
        return [error("repo-credentials", "the repository's URL has a password or token in it", at, hint)]
    if re.match(r"-|(ext|fd)::|[\w+]+://([^/@]*@)?-|[^/:]*@-", repo) or not repo.isprintable() or not repo:
        hint = "give a git URL, or a path from the project root"
        return [
            error("bad-repo", f"`{repo}` is not a repository: git could take it for an option or a command", at, hint)
        ]
    return []


def check_ref(ref: str | None, at: Place = NOWHERE) -> list[Problem]:
    if ref is not None and _BAD_REF.search(ref):
        hint = "give a plain name such as `main` or `v1.2.0`: no options, ranges or refspecs"
        return [error("bad-ref", f"`{ref}` is not the name of a tag, branch or commit", at, hint)]
    return []


def _holds_secret(repo: str) -> bool:
    if re.search(r"[?&](\w*token|password)=", repo, re.IGNORECASE) or re.match(r"[^/:@]+:[^/:@]+@[^/]+[:/]", repo):
        return True
    found = re.search(r"\b(\w+)://([^/]*)@|https?://[^/:\[]*:(?!\d*/)[^@]*@", repo)
    if not found:
        return False
    user = unquote(found[2] or ":")
    if ":" in user:
        return True
    # A user name alone is no secret, but GitHub and others take a token in its place.
    if not found[1].lower().startswith("http") or f"/{user}/" in repo:
        return False
    is_random = _RANDOM.fullmatch(user) and not _LONG_NAME.fullmatch(user)
    return bool(_TOKEN.match(user) or is_random)
