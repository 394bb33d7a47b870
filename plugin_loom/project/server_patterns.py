"""`allowServers`: whether a pattern covers a server's URL or its command line."""

import re
import shlex
from collections.abc import Iterable, Sequence
from itertools import takewhile
from urllib.parse import unquote, urlsplit

from plugin_loom.base.regex import regex

_URL = regex(r"([A-Za-z][\w+.-]*)://([^/?#]*)(.*)", re.DOTALL)
_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_DEFAULT_PORTS = {"https": ":443", "wss": ":443", "http": ":80", "ws": ":80"}
_LEADS_ELSEWHERE = regex(r"[\s$`;&|<>]|(^|[/\\])\.\.([/\\]|$)|.@(?!sha256:)[^@]*[:/]")
"""A `*` never covers a word that has a shell's syntax, a `..`, or an alias such as `name@npm:other`."""


def is_server_pattern(pattern: str) -> bool:
    try:
        return bool(_split(pattern)[1])
    except ValueError:
        return False


def covers_url(pattern: str, url: str) -> bool:
    """Compare the scheme, the host and the path one by one. A `*` never reaches from one into the next."""
    if pattern == url:
        return True
    wanted, found = _URL.fullmatch(pattern), _URL.fullmatch(url)
    if wanted is None or found is None or wanted[1].lower() != found[1].lower():
        return False
    # This refuses user information and variables, either of which could name another host.
    if not re.fullmatch(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(:[0-9]+)?", found[2]):
        return False
    if re.search(r"[\\\s]|(^|/)\.\.(/|$)", unquote(urlsplit(url).path)):
        return False
    default_port = _DEFAULT_PORTS.get(found[1].lower(), "")
    wanted_host, host = (parts[2].lower().removesuffix(default_port) for parts in (wanted, found))
    return _matches(wanted_host, host, star="[^:]*") and _matches(wanted[3] or "/", found[3] or "/", star=".*")


def covers_command(pattern: str, words: Sequence[str], variables: Iterable[str] = ()) -> bool:
    """Compare word by word. A `*` stays within its word, unless it is the last word by itself.

    Each of the `variables`, written as NAME=VALUE, must be covered by a word of that form at the pattern's start.
    """
    if _URL.fullmatch(pattern):
        return False
    assignments, wanted = _split(pattern)
    if not all(any(_covers_word(allowed, variable) for allowed in assignments) for variable in variables):
        return False
    if wanted[-1] == "*":
        wanted.pop()
        words = words[: len(wanted)]
    return len(wanted) == len(words) and all(map(_covers_word, wanted, words))


def _split(pattern: str) -> tuple[list[str], list[str]]:
    """Return the variables that a pattern starts with, and the words of its command."""
    words = shlex.split(pattern)
    assignments = list(takewhile(_ASSIGNMENT.match, words))
    return assignments, words[len(assignments) :]


def _covers_word(pattern: str, word: str) -> bool:
    return pattern == word or (not _LEADS_ELSEWHERE.search(word) and _matches(pattern, word, star=".*"))


def _matches(pattern: str, text: str, star: str) -> bool:
    return re.fullmatch(star.join(map(re.escape, pattern.split("*"))), text) is not None
