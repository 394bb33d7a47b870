"""One form for a server's entry, that of the Agent Plugins specification, whichever client it was written for."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from plugin_loom.base.paths import join
from plugin_loom.base.regex import regex
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.content.variables import PROJECT_VARIABLE, ROOT_VARIABLE, with_texts_changed
from plugin_loom.discovery.servers import FoundServer
from plugin_loom.kinds.server_keys import HELPER, with_usual_restrictions

_TRANSPORTS = {"local": "stdio", **dict.fromkeys(("http", "streamable_http", "streamableHttp"), "streamable-http")}
_SPELLINGS = (
    (regex(r"\$\{(?:CLAUDE|CURSOR|CODEX|COPILOT)_(PLUGIN_(?:ROOT|DATA))\}"), r"${\1}"),
    (regex(r"\$\{extensionPath\}"), ROOT_VARIABLE),
    (regex(r"\$\{(/|pathSeparator)\}"), "/"),
    (regex(r"\$\{workspace(Folder|Path)\}"), PROJECT_VARIABLE),
    (regex(r"\$\{env:(\w+)\}"), r"${\1}"),
)
_OTHER_NAMES = {"httpUrl": "url", "serverUrl": "url", "http_headers": "headers"}
_PROJECT_RUNNERS = {"npm", "pnpm", "yarn", "bun", "deno", "make", "cargo", "go", "uv", "poetry", "dotnet"}
_IMPLIED_ENDINGS = ("", ".py", ".js")


def entry_of(server: FoundServer, replaced_keys: Mapping[str, Any]) -> Any:
    """Return a server's entry in the usual form, with the keys that the config replaces."""
    if not isinstance(server.entry, dict) or (server.is_portable and not replaced_keys):
        return server.entry
    entry = {**with_usual_keys(server.entry), **with_usual_keys(replaced_keys)}
    entry = {key: with_texts_changed(value, _respelled) for key, value in entry.items() if value is not None}
    transport = entry.get("type", "stdio" if "command" in entry else "http")
    if isinstance(transport, str):
        entry["type"] = _TRANSPORTS.get(transport, transport)
    if isinstance(entry.get("command"), str):
        entry["command"] = re.sub(rf"^{re.escape(ROOT_VARIABLE)}/", "./", entry["command"])
    if isinstance(entry.get("cwd"), str) and not entry["cwd"].startswith(("./", "${", "/")):
        entry["cwd"] = f"./{join(entry['cwd'])}"
    return entry


def with_usual_keys(written: Mapping[str, Any]) -> dict[str, Any]:
    """Respell the keys that clients name differently. Codex, for one, names variables in keys of their own."""
    entry = {_OTHER_NAMES.get(key, key): value for key, value in with_usual_restrictions(written).items()}
    headers = entry.pop("env_http_headers", None)
    if isinstance(headers, dict):
        _add_pairs(entry, "headers", {name: f"${{{variable}}}" for name, variable in headers.items()})
    token = entry.pop("bearer_token_env_var", None)
    if token:
        _add_pairs(entry, "headers", {"Authorization": f"Bearer ${{{token}}}"})
    passed = entry.pop("env_vars", None)
    if isinstance(passed, list):
        _add_pairs(entry, "env", {str(name): f"${{{name}}}" for name in passed})
    return entry


def _add_pairs(entry: dict[str, Any], key: str, pairs: dict[str, str]) -> None:
    if isinstance(entry.setdefault(key, {}), dict):
        entry[key] = pairs | entry[key]


def _respelled(text: str) -> str:
    for pattern, usual in _SPELLINGS:
        text = pattern.sub(usual, text)
    return text


def uses_plugin_files(snapshot: Snapshot, server: FoundServer, entry: Mapping[str, Any]) -> bool:
    if not snapshot.pin.has_files:
        return False
    if entry["type"] != "stdio":
        return ROOT_VARIABLE in str(entry.get(HELPER))
    values = [*entry.get("args", ()), *entry.get("env", {}).values(), entry.get("cwd", "")]
    if entry["command"].startswith("./") or any(ROOT_VARIABLE in value for value in values):
        return True
    if "cwd" in entry:
        return bool(entry["cwd"].startswith("./"))
    # Other formats start a server in the project. An Agent Plugin's starts in the plugin, and need not say so.
    if not server.is_portable:
        return False
    top = snapshot.children(server.plugin_folder)
    return entry["command"] in _PROJECT_RUNNERS or not _possible_paths(values).isdisjoint([".", *top])


def _possible_paths(values: list[str]) -> set[str]:
    """Return the top-level files and folders that a server's values may name.

    A wrong yes costs a copy and a wrong no breaks the server, so any word counts that begins like a path.
    """
    words = [word for value in values for word in re.findall(r"""[^\s=:;,"']+""", value)]
    heads = {posixpath.normpath(word).partition("/")[0] for word in words}
    modules = {head.partition(".")[0] + ending for head in heads for ending in _IMPLIED_ENDINGS}
    return heads | modules


def launch_line(entry: Any) -> str:
    """Return a server's command, or its URL."""
    if not isinstance(entry, Mapping) or not isinstance(entry.get("args", []), list):
        return "not valid"
    words = [entry.get("command") or entry.get("url") or "no URL yet", *entry.get("args", ())]
    helper = f", with headers from the command `{entry[HELPER]}`" if HELPER in entry else ""
    return " ".join(map(str, words)) + helper
