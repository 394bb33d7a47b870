"""What is wrong with a server's entry. An Agent Plugin's is held to the specification, and any other to what works."""

import ipaddress
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import SplitResult, urlsplit

from plugin_loom.base import schema
from plugin_loom.base.paths import join
from plugin_loom.base.regex import regex
from plugin_loom.content.snapshot import Snapshot
from plugin_loom.content.variables import ROOT_VARIABLE, VARIABLE
from plugin_loom.discovery.servers import FoundServer
from plugin_loom.kinds.server_keys import PORTABLE_KEYS, restriction_faults

_HEADER_NAME = regex(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = regex(r"[\t\x20-\x7e\x80-\xff]*")
_ONE_TOKEN = "`command` must be one token: a bare name, or a path that starts with ./"


def server_faults(snapshot: Snapshot, server: FoundServer, entry: Any) -> list[str]:
    is_strict = server.is_portable and entry is server.entry
    if not is_strict:
        entry = _as_http(entry)
    faults = _shape_faults(entry if is_strict else portable_part(entry))
    if faults:
        return faults
    faults += restriction_faults(entry)
    if is_strict:
        faults += _departures(entry)
    if entry["type"] != "stdio":
        return [*faults, *_endpoint_faults(entry)]
    if snapshot.pin.has_files:
        faults += _path_faults(snapshot, server.plugin_folder, entry)
    return faults


def _as_http(entry: Any) -> Any:
    """Return a WebSocket server as the HTTP server that its connection starts as. It has the same rules."""
    if not isinstance(entry, Mapping) or entry.get("type") != "ws" or not isinstance(entry.get("url"), str):
        return entry
    return {**entry, "type": "streamable-http", "url": re.sub("^ws", "http", entry["url"])}


def portable_part(entry: Any) -> Any:
    """Return an entry without the keys that only some clients know, such as `oauth`."""
    if not isinstance(entry, Mapping):
        return entry
    return {key: value for key, value in entry.items() if key in PORTABLE_KEYS}


def fits_specification(entry: Mapping[str, Any]) -> bool:
    """Return True if an entry that has no faults is also one that the specification allows."""
    return entry["type"] != "ws" and not any(_departures(entry))


def _shape_faults(entry: Any) -> list[str]:
    return [violation.message.replace("the file", "it") for violation in schema.violations("mcp", entry, "entry")]


def _departures(entry: Mapping[str, Any]) -> Iterator[str]:
    """Say what only the specification forbids."""
    if entry["type"] == "stdio":
        command = entry["command"]
        if not command.startswith("./") and (re.search(r"[\s/\\\0]|\$\{", command) or command in (".", "..")):
            yield _ONE_TOKEN
        for name in entry.get("env", ()):
            if name.upper() in ("PLUGIN_ROOT", "PLUGIN_DATA"):
                yield f"`env` sets `{name}`, which on Windows is reserved for the client"
        return
    url = _parsed(entry["url"])
    if url is None:
        yield "`url` must be an absolute HTTP or HTTPS URL"
    elif url.scheme == "http" and not _is_loopback(url.hostname or ""):
        yield "`url` must use HTTPS, except on loopback"


def _path_faults(snapshot: Snapshot, folder: str, entry: Mapping[str, Any]) -> Iterator[str]:
    command = entry["command"]
    if command.startswith("./"):
        if _escapes(command):
            yield "`command` leaves the plugin"
        elif not snapshot.file(join(folder, command)):
            yield f"`command` must be one token, and `{command}` is not a file of the plugin"
    base, _, inner = entry.get("cwd", "./").partition("/")
    if _escapes(inner):
        yield "`cwd` leaves its folder"
    elif base in (".", ROOT_VARIABLE) and not snapshot.is_folder(join(folder, inner)):
        yield "`cwd` is not a folder of the plugin"


def _escapes(path: str) -> bool:
    return posixpath.normpath("./" + path.replace("\\", "/")).split("/")[0] == ".."


def _endpoint_faults(entry: Mapping[str, Any]) -> Iterator[str]:
    written = entry["url"]
    url = _parsed(VARIABLE.sub("0", written))
    if url is None and not VARIABLE.match(written):
        yield "`url` must be an absolute HTTP or HTTPS URL"
    elif url and ("@" in url.netloc or "#" in written):
        yield "`url` must have no user information and no fragment"
    headers = entry.get("headers", {})
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
            yield f"`{name}` is not a valid HTTP header"
    if len({name.lower() for name in headers}) < len(headers):
        yield "`headers` has one name twice, in different letter case"


def _parsed(written: str) -> SplitResult | None:
    try:
        url = urlsplit(written)
        url.port  # noqa: B018
    except ValueError:
        return None
    if url.hostname and url.scheme in ("http", "https") and not re.search(r"[\x00-\x20\\]", written):
        return url
    return None


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
