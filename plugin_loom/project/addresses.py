"""Whether a repository is one that a pattern of `allowSources` covers.

Host and path are compared apart, so that no spelling moves a part of one into the other. A spelling that git or a
server might read otherwise than we do is covered by nothing.
"""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from plugin_loom.base.regex import regex
from plugin_loom.base.values import frozen
from plugin_loom.project.remote import is_local

_HOST = r"(?:(?P<user>[\w.~+-]+)@)?(?P<host>[\w.*-]+|\[[0-9a-f:.]+\])"
_URL = regex(rf"(?P<scheme>[a-z+]+)://{_HOST}(?::(?P<port>\d{{1,5}}))?/(?P<path>.*)", re.ASCII | re.IGNORECASE)
_SCP = regex(rf"{_HOST}:(?![:/])(?P<path>.*)", re.ASCII | re.IGNORECASE)
_PORTS = {"https": 443, "ssh": 22, "http": 80, "git": 9418}
_SECURE = ("https", "ssh")
_IGNORE_CASE = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_UNCLEAR = regex(r"[\\?#;%\x00-\x1f]|(^|/)[. ]*(/|\Z)")


@frozen
class _Address:
    scheme: str
    account: str
    """The SSH user. It matters, because a path leads from that user's home folder."""
    host: str
    port: int | None
    """The port, or None for the scheme's default."""
    path: str


def is_address_pattern(pattern: str) -> bool:
    return is_local(pattern) or _parse(pattern) is not None


def covers(pattern: str, repo: str, root: Path) -> bool:
    """Return True if a pattern covers a repository.

    `*` stands for any text within the host, or within the path. A local path leads from `root`.
    """
    if is_local(pattern) or is_local(repo):
        return is_local(pattern) and is_local(repo) and _matches(_on_disk(pattern, root), _on_disk(repo, root))
    allowed = _parse(pattern)
    asked = _parse(repo)
    if allowed is None or asked is None:
        return False
    if asked.scheme not in (*_SECURE, allowed.scheme) or asked.account not in ("git", allowed.account):
        return False
    if asked.port != allowed.port or not _matches(allowed.host, asked.host):
        return False
    if asked.host in _IGNORE_CASE:
        return _matches(allowed.path.lower(), asked.path.lower())
    return _matches(allowed.path, asked.path)


def _parse(text: str) -> _Address | None:
    found = _URL.fullmatch(text) or _SCP.fullmatch(text)
    if found is None:
        return None
    parts = found.groupdict()
    scheme = parts.get("scheme", "ssh").lower()
    path = unquote(parts["path"]).removesuffix("/").removesuffix(".git")
    if scheme not in _PORTS or _UNCLEAR.search(path) or "%2f" in text.lower():
        return None
    port = int(parts.get("port") or _PORTS[scheme])
    account = (parts["user"] or "git") if scheme == "ssh" else "git"
    return _Address(scheme, account, parts["host"].lower(), None if port == _PORTS[scheme] else port, path)


def _on_disk(path: str, root: Path) -> str:
    if path.startswith("file://"):
        path = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(path.removeprefix("file://")))
    return os.path.normcase(os.path.normpath(root / os.path.expanduser(path)))


def _matches(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", pattern))), text))
