"""The keys of a server beyond its command or URL, in one form whichever client they were written for."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from plugin_loom.base.errors import suggest

INCLUDED = "includeTools"
EXCLUDED = "excludeTools"
ENABLED = "enabled"
SCOPES = "oauth.scopes"
HELPER = "headersHelper"
PORTABLE_KEYS = ("type", "command", "args", "env", "cwd", "url", "headers")
"""The keys of the Agent Plugins specification."""
LABELS = ("$comment", "description", "icon", "note", "title")
WIDENING = ("trust", "autoApprove", "alwaysAllow", "default_tools_approval_mode", "envFile")
"""These answer a client's questions for the user, or hand a server variables that `allowEnv` does not name."""

_TYPES: dict[str, type] = {
    **dict.fromkeys((INCLUDED, EXCLUDED, SCOPES, "oauth.audiences"), list),
    **dict.fromkeys((ENABLED, "alwaysLoad", "required", "supports_parallel_tool_calls", "oauth.enabled"), bool),
    **dict.fromkeys(("timeout", "startup_timeout_ms", "oauth.callbackPort"), int),
    **dict.fromkeys((HELPER, "authProviderType", "targetAudience", "targetServiceAccount"), str),
    **dict.fromkeys(("oauth.clientId", "oauth.clientSecret", "oauth.resource", "oauth.redirectUri"), str),
    **dict.fromkeys(("oauth.authServerMetadataUrl", "oauth.authorizationUrl", "oauth.tokenUrl"), str),
}
"""Each key that some client takes, with the type of its value. A dot leads into a mapping."""
_SPELLINGS = {
    INCLUDED: ("enabled_tools", "enabledTools", "tools"),
    EXCLUDED: ("disabled_tools", "disabledTools"),
    HELPER: ("http_headers_helper",),
    SCOPES: ("scopes", "oauthScopes", "oauth.scope", "oauth.oauthScopes", "auth.scopes"),
    "oauth.clientId": ("oauthClientId", "oauth.client_id", "auth.CLIENT_ID"),
    "oauth.clientSecret": ("oauth.client_secret", "auth.CLIENT_SECRET"),
    "oauth.callbackPort": ("oauth.callback_port", "auth.redirectPort"),
    "oauth.resource": ("oauth_resource",),
}
_USUAL_KEYS = {spelling: usual for usual, spellings in _SPELLINGS.items() for spelling in spellings}
_IN_SECONDS = {"tool_timeout_sec": "timeout", "startup_timeout_sec": "startup_timeout_ms"}


def with_usual_restrictions(written: Mapping[str, Any]) -> dict[str, Any]:
    """Respell the keys that limit a server or run a command. Where two spellings limit the tools, both hold."""
    entry: dict[str, Any] = {}
    for key, value in written.items():
        usual = _USUAL_KEYS.get(key, key)
        if key == "disabled" and isinstance(value, bool):
            entry[ENABLED] = entry.get(ENABLED, True) and not value
        elif key == ENABLED and entry.get(ENABLED) is False:
            continue
        elif usual in (INCLUDED, EXCLUDED) and _names_in(value) is not None:
            _limit_tools(entry, usual, _names_in(value) or [])
        else:
            # Codex has a table `tools` too, which is no list of names.
            is_respelled = usual in (INCLUDED, EXCLUDED, HELPER) and (key != "tools" or value is None)
            entry[usual if is_respelled else key] = value
    return entry


def _names_in(value: object) -> list[str] | None:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return value if isinstance(value, list) and all(isinstance(name, str) for name in value) else None


def _limit_tools(entry: dict[str, Any], key: str, names: list[str]) -> None:
    if "*" in names:
        if key == EXCLUDED:
            entry[INCLUDED] = []
        else:
            # None takes back a list that the source's own entry has.
            entry.setdefault(INCLUDED, None)
        return
    before = entry.get(key)
    if key == EXCLUDED:
        entry[key] = list(dict.fromkeys([*(before if isinstance(before, list) else ()), *names]))
    else:
        entry[key] = [name for name in names if not isinstance(before, list) or name in before]


def keys_of(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return an entry's keys in the usual spelling. A value that no client could take makes a key of its own."""
    keys: dict[str, Any] = {}
    for written, written_value in _flattened(entry):
        key, value = _usual(written, written_value)
        if key in _TYPES and not _fits(value, _TYPES[key]):
            keys[f"{written}: {json.dumps(written_value)}"] = written_value
        elif (key, value) not in ((ENABLED, True), (EXCLUDED, []), (SCOPES, [])):
            keys[key] = value
    return keys


def restriction_faults(entry: Mapping[str, Any]) -> Iterator[str]:
    """Say which restrictions cannot be read. To go on without one would widen it."""
    for written, written_value in _flattened(entry):
        key, value = _usual(written, written_value)
        if key in (INCLUDED, EXCLUDED, SCOPES) and not _fits(value, list):
            yield f"`{written}` must be a list of names"
        elif key in (ENABLED, "disabled") and not isinstance(value, bool):
            yield f"`{written}` must be true or false"


def typos_in(replaced_keys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each key of the team's own config that no client has, with a suggestion."""
    known = {*PORTABLE_KEYS, *LABELS, *WIDENING, *_TYPES, *_USUAL_KEYS, *_IN_SECONDS, "disabled"}
    for key, value in _flattened(replaced_keys):
        if key not in known and value is not None:
            yield key, suggest(key, known, "keys")


def _flattened(entry: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in entry.items():
        if key in ("oauth", "auth") and isinstance(value, dict):
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield ("oauth.enabled" if key == "oauth" else key), value


def _usual(key: str, value: Any) -> tuple[str, Any]:
    is_number = type(value) in (int, float) and 0 < value < 1e12
    if key in _IN_SECONDS and is_number:
        return _IN_SECONDS[key], round(value * 1000)
    usual = key if key == "tools" else _USUAL_KEYS.get(key, key)
    if usual == SCOPES and isinstance(value, str):
        return usual, value.split()
    return usual, round(value) if is_number and usual in _TYPES else value


def _fits(value: object, expected: type) -> bool:
    if isinstance(value, list):
        return expected is list and all(isinstance(item, str) for item in value)
    return type(value) is expected
