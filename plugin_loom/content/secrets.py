"""Finding a secret's value that was typed into a server's entry, in place of the name of a variable.

A value is taken for a secret by its own form, or by the name that it is given. Nothing here ever returns the value.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from plugin_loom.base.regex import regex
from plugin_loom.content.variables import VARIABLE

_KNOWN_FORMS = (
    r"gh[pousr]_[A-Za-z0-9]{16}",
    r"github_pat_\w{20}",
    r"gl(pat|dt|rt)-[\w-]{16}",
    r"sk-(ant-|proj-)[\w-]{12}",
    r"sk-(?=[\w-]*[0-9A-Z])[\w-]{20}",
    r"[sr]k_(live|test)_\w{12}",
    r"x(ox[a-z]|app)-[\w-]{10}",
    r"(AKIA|ASIA)[0-9A-Z]{16}",
    r"AIza[\w-]{30}",
    r"ya29\.[\w-]{20}",
    r"(npm|hf|ntn|sbp|lin_api|dop_v1|shpat|figd|sntry[su])_[A-Za-z0-9]{24}",
    r"pypi-AgE[\w-]{20}",
    r"SG\.[\w-]{16,}\.[\w-]{16}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.",
    r"-----BEGIN [A-Z ]*PRIVATE KEY",
    r"hooks\.slack\.com/services/\w+/\w+/\w{16}",
)
_KNOWN_FORM = regex(rf"(?<![A-Za-z0-9])(?:{'|'.join(_KNOWN_FORMS)})")
_URL_PASSWORD = regex(r"://[^/\s:@]*:([^/\s]+)@")
_PAIR = regex(r"""(?<![\w.-])([\w.-]+)(?:=|["']?: ?(?!//))["']?(?=((?:Bearer |Basic )?[^\s&;,"']+))""")
_SCHEME = regex(r"^(bearer|basic|token) +", re.IGNORECASE)
_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LAST = r"( (prod|production|dev|test|staging|value))?$"
_PASSWORDS = regex(rf"(password|passwd|passphrase|\bpass|\bpwd){_LAST}")
_SECRETS = regex(rf"(token|secret|authorization|credentials?|cookie|(api|access|private|secret) ?key){_LAST}")
_PERHAPS_SECRETS = regex(r"(password|token|secret|apikey|\b(key|auth|pat|sig|signature|session|bearer))\b")
_FILE_NAME = regex(r"[\w./-]+\.(json|pem|key|p12|txt|ya?ml|toml|ini|env)")
_ABOUT_A_SECRET = regex(
    r"\b(path|file|dir|folder|url|uri|endpoint|host|id|name|user|username|type|mode|method|env|var|variable|header"
    r"|limit|ttl|expiry|timeout|scopes?|region|provider|store|command|helper|prefix|format|source|stdin)$"
)
_NO_SECRET = regex(r"(true|false|yes|no|on|off|none|null|[01])\Z|[~.]{0,2}/|[A-Z]:[\\/]|\w+://|-", re.IGNORECASE)
_ANY_VARIABLE = regex(r"\$\{|\$[A-Z_]|%[A-Z_]{3,}%")
_NAMES_VARIABLES = ("env_http_headers", "env_vars")
_SHORTEST_SECRET = 8
_SHORTEST_RANDOM = 16


class Secret(NamedTuple):
    place: str
    """The key of the entry that holds the value."""
    instead: str
    """What to write there."""


def literal_secrets(entry: Mapping[str, Any]) -> list[Secret]:
    found: list[Secret] = []
    for key, value in entry.items():
        if isinstance(value, Mapping) and key not in _NAMES_VARIABLES:
            found += literal_secrets(value)
        elif isinstance(value, list):
            found += _in_words(key, [str(word) for word in value])
            found += [secret for word in value for secret in _in_command_line(key, str(word))]
        elif isinstance(value, str | int):
            found += list(_in_value(key, str(value))) or _in_command_line(key, str(value))
    return list(dict.fromkeys(found))


def _in_value(name: str, value: str) -> Iterator[Secret]:
    inner = next(_in_pairs(value), None)
    if name == "url" and inner:
        yield Secret(name, inner)
    elif inner or _has_secret_form(value) or _is_named_as_secret(name, value):
        scheme = _SCHEME.match(value)
        yield Secret(name, f"{name}={scheme[0] + '${TOKEN}' if scheme else _variable(name)}")


def _in_words(key: str, words: Sequence[str]) -> Iterator[Secret]:
    for before, word in zip(["", *words], words, strict=False):
        is_value_of_option = re.fullmatch(r"--?[\w-]+", before)
        inner = next(_in_pairs(word), None)
        if is_value_of_option and _is_named_as_secret(before, word):
            yield Secret(key, f"{before} {_variable(before)}")
        elif inner:
            yield Secret(key, inner)
        elif _has_secret_form(word):
            yield Secret(key, _variable("secret"))


def _in_command_line(key: str, text: str) -> list[Secret]:
    """Look at the options within one text, such as the script of `sh -c`."""
    options = re.findall(r"""(?<=\s)(--[\w-]+)\s+["']?(?=([^\s"']+))""", f" {text}")
    return [secret for option in options for secret in _in_words(key, option)]


def _in_pairs(text: str) -> Iterator[str]:
    """Look in a query, a connection string, a header or an `--option=value`. Yield what to write instead."""
    for name, value in _PAIR.findall(_URL_PASSWORD.sub("://", _with_defaults(text))):
        if _is_named_as_secret(name, value) and not _KNOWN_FORM.search(name):
            yield f"{name}={_variable(name)}"


def _has_secret_form(value: str) -> bool:
    value = _with_defaults(value)
    passwords = [password for password in _URL_PASSWORD.findall(value) if not _ANY_VARIABLE.search(password)]
    return bool(passwords or _KNOWN_FORM.search(value))


def _is_named_as_secret(name: str, value: str) -> bool:
    words = " ".join(_WORD.findall(name)).lower()
    has_scheme = bool(_SCHEME.match(value))
    value = _SCHEME.sub("", _with_defaults(value)).strip()
    if not value or _ANY_VARIABLE.search(value) or _NO_SECRET.match(value) or _ABOUT_A_SECRET.search(words):
        return False
    if _FILE_NAME.fullmatch(value):
        return False
    if _PASSWORDS.search(words):
        return True
    if _SECRETS.search(words) or has_scheme:
        return len(value) >= _SHORTEST_SECRET
    is_random = len(value) >= _SHORTEST_RANDOM and re.search("[0-9]", value) and re.fullmatch(r"[\w+/=%.-]+", value)
    return bool(is_random and _PERHAPS_SECRETS.search(words))


def _with_defaults(text: str) -> str:
    """Replace each variable that has a default by that default.

    The default in `${NAME:-default}` is committed like any other text.
    """
    return VARIABLE.sub(lambda found: found[2] or f"${{{found[1]}}}", text)


def _variable(name: str) -> str:
    return f"${{{'_'.join(re.findall(r'[A-Za-z0-9]+', name)).upper()}}}"
