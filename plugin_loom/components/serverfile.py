"""A source's mcp.json, judged by the Agent Plugins specification."""

import ipaddress
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from plugin_loom.base import schema
from plugin_loom.base.errors import failure, suggest
from plugin_loom.components.manifest import read_manifest, schema_url
from plugin_loom.components.snapshot import Snapshot

MCP_FILE = "mcp.json"
ROOT_VARIABLE = "${PLUGIN_ROOT}"
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")
_PROJECT_RUNNERS = {"npm", "pnpm", "yarn", "bun", "deno", "make", "cargo", "go", "uv", "poetry", "dotnet"}
_IMPLIED_ENDINGS = ("", ".py", ".js")
_MEND = "ask its maintainers to mend it, or stop selecting it"


def read_servers(snapshot: Snapshot) -> Mapping[str, Any]:
    """Every entry, valid or not: one that nothing selects must not get in the way."""
    if MCP_FILE not in snapshot.entries:
        return {}
    subject = f"{snapshot.subject} has an {MCP_FILE} that"
    data = snapshot.read(MCP_FILE)
    if data is None:
        raise failure("server-invalid", f"{subject} is not a file inside the source")
    try:
        document = schema.parse_json(data)
    except ValueError as bad:
        raise failure("server-invalid", f"{subject} is not JSON: {bad}") from None
    details = [violation.message for violation in schema.violations("mcp", document, "envelope")]
    if details:
        message = f"{subject} breaks the Agent Plugins specification"
        raise failure("server-invalid", message, hint=_MEND, details=details)
    version = snapshot.index(read_manifest).version
    if version and document["$schema"] != schema_url("mcp", version):
        message = f"{subject} is not for version {version} of the specification, as its plugin.json is"
        raise failure("server-invalid", message)
    servers: Mapping[str, Any] = document["mcpServers"]
    return servers


def find_server(snapshot: Snapshot, name: str) -> Mapping[str, Any]:
    servers = read_servers(snapshot)
    if name not in servers:
        message = f"{snapshot.subject} has no MCP server `{name}` at {snapshot.pin}"
        raise failure("unknown-server", message, hint=suggest(name, servers, "servers"))
    config: Mapping[str, Any] = servers[name]
    faults = [found.message.replace("the file", "it") for found in schema.violations("mcp", config, "entry")]
    if not faults:
        faults += _process_faults(snapshot, config) if config["type"] == "stdio" else _endpoint_faults(config)
    if faults:
        message = f"{snapshot.subject} has an invalid MCP server `{name}`"
        raise failure("server-invalid", message, hint=_MEND, details=faults)
    return config


def uses_plugin_files(snapshot: Snapshot, config: Mapping[str, Any]) -> bool:
    """A server starts in its plugin's root, so `node server.js` and `npm start` use files without saying so."""
    if config["type"] != "stdio":
        return False
    values = [*config.get("args", ()), *config.get("env", {}).values(), config.get("cwd", "")]
    if config["command"].startswith("./") or any(ROOT_VARIABLE in value for value in values):
        return True
    if "cwd" in config:
        return bool(config["cwd"].startswith("./"))
    # A wrong yes costs a copy and a wrong no breaks the server, so any word counts that begins like a path or module.
    words = [word for value in values for word in re.findall(r"""[^\s=:;,"']+""", value)]
    heads = {posixpath.normpath(word).partition("/")[0] for word in words}
    names = heads | {head.partition(".")[0] + ending for head in heads for ending in _IMPLIED_ENDINGS}
    return config["command"] in _PROJECT_RUNNERS or not names.isdisjoint([".", *snapshot.children("")])


def _process_faults(snapshot: Snapshot, config: Mapping[str, Any]) -> Iterator[str]:
    command = config["command"]
    if command.startswith("./"):
        if _escapes(command):
            yield "`command` leaves the plugin"
        elif not snapshot.file(command):
            yield f"`command` must be one token, and `{command}` is not a file of the plugin"
    elif re.search(r"[\s/\\\0]|\$\{", command) or command in (".", ".."):
        yield "`command` must be one token: a bare name, or a path that starts with ./"
    base, _, folder = config.get("cwd", "./").partition("/")
    if _escapes(folder):
        yield "`cwd` leaves its folder"
    elif base in (".", ROOT_VARIABLE) and not snapshot.is_folder(folder):
        yield "`cwd` is not a folder of the plugin"
    for name in config.get("env", ()):
        if name.upper() in ("PLUGIN_ROOT", "PLUGIN_DATA"):
            yield f"`env` sets `{name}`, which on Windows is reserved for the client"


def _escapes(path: str) -> bool:
    return posixpath.normpath("./" + path.replace("\\", "/")).split("/")[0] == ".."


def _endpoint_faults(config: Mapping[str, Any]) -> Iterator[str]:
    try:
        url = urlsplit(config["url"])
        host, _ = url.hostname, url.port
    except ValueError:
        host = None
    if not host or url.scheme not in ("http", "https") or re.search(r"[\x00-\x20\\]", config["url"]):
        yield "`url` must be an absolute HTTP or HTTPS URL"
    elif "@" in url.netloc or "#" in config["url"]:
        yield "`url` must have no user information and no fragment"
    elif url.scheme == "http" and not _is_loopback(host):
        yield "`url` must use HTTPS, except on loopback"
    headers = config.get("headers", {})
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
            yield f"`{name}` is not a valid HTTP header"
    if len({name.lower() for name in headers}) < len(headers):
        yield "`headers` has one name twice, in different letter case"


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
