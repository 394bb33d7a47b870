"""The Agent Plugin package of one scope."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from plugin_loom.errors import Problem, warning
from plugin_loom.files import Tree, join, lineage, parent, sha256, single
from plugin_loom.model import ROOT_VARIABLE, Loadout, Resolution, Server, plugin_file
from plugin_loom.output.targets import Output
from plugin_loom.schema import dump_json
from plugin_loom.sources.manifest import MANIFEST, schema_url
from plugin_loom.sources.servers import MCP_FILE

NAME = "plugin-loom.effective"
CONTAINERS = ("skills", "servers", ".claude-plugin")
"""The package's folders whose children are each written as a whole."""
_FOREIGN_VARIABLE = re.compile(r"\$\{(?!PLUGIN_(ROOT|DATA)\})[^}]*\}")


def package_outputs(folder: str, loadout: Loadout, claude: bool, **fields: str) -> Iterator[Output]:
    """`fields` go into the manifest."""
    for path, data in _manifests(loadout, claude, fields).items():
        yield Output(join(folder, path), single(data), scope=loadout.scope)
    for skill in loadout.skills:
        yield Output(join(folder, "skills", skill.name), skill.files, skill.key, loadout.scope)
    bundles: dict[str, Tree] = {_bundle(server): server.files for server in loadout.servers if server.files}
    for path, files in bundles.items():
        yield Output(join(folder, path), files, scope=loadout.scope)


def manifest_hashes(resolution: Resolution, claude: bool) -> dict[str, str]:
    """For the lock: the root's files, and those of each scope that has other servers than the one above."""
    found: dict[str, str] = {}
    for scope, loadout in resolution.loadouts.items():
        above = resolution.loadout(parent(scope))
        if scope == "." or loadout.servers != above.servers:
            for path, data in _manifests(loadout, claude, {}).items():
                if scope == "." or path != MANIFEST:
                    found[join(scope, path)] = sha256(data)
    return found


def claude_warnings(loadout: Loadout) -> Iterator[Problem]:
    for server in loadout.servers:
        if found := _foreign_variable(server):
            message = f"server `{server.key}` is left out of Claude Code's .mcp.json, as it mentions `{found}`"
            hint = "in an Agent Plugin that is plain text, but Claude Code would fill it in from your environment"
            yield warning("server-variable", message, hint=hint)


def packaged(server: Server) -> dict[str, Any]:
    """A server's entry, with each path into its own plugin led to that plugin's copy in the package."""
    if not server.files:
        return dict(server.config)
    bundle = _bundle(server)
    config = _substituted({"cwd": "./", **server.config}, {ROOT_VARIABLE: f"{ROOT_VARIABLE}/{bundle}"})
    for key in ("command", "cwd"):
        if config[key].startswith("./"):
            config[key] = "./" + posixpath.normpath(f"{bundle}/{config[key]}")
    return config


def _manifests(loadout: Loadout, claude: bool, fields: Mapping[str, str]) -> dict[str, bytes]:
    manifest = {"name": NAME, "description": "Skills resolved by plugin-loom.", **fields}
    documents: dict[str, object] = {MANIFEST: {"$schema": schema_url("plugin"), **manifest}}
    if loadout.servers:
        servers = {server.name: packaged(server) for server in loadout.servers}
        documents[MCP_FILE] = {"$schema": schema_url("mcp"), "mcpServers": servers}
        if claude:
            servers = {server.name: _for_claude(server) for server in loadout.servers if not _foreign_variable(server)}
            documents[".mcp.json"] = {"mcpServers": servers}
            documents[f".claude-plugin/{MANIFEST}"] = manifest | {"name": manifest["name"].replace(".", "-")}
    return {path: dump_json(document) for path, document in documents.items()}


def _bundle(server: Server) -> str:
    return f"servers/{server.source}"


def _substituted(config: Mapping[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    """In the fields where the specification expands placeholders."""

    def fill(text: str) -> str:
        return re.sub(r"\$\{\w+\}", lambda found: values.get(found[0], found[0]), text)

    result = dict(config)
    if "args" in config:
        result["args"] = [fill(argument) for argument in config["args"]]
    if "env" in config:
        result["env"] = {name: fill(value) for name, value in config["env"].items()}
    if "cwd" in config:
        result["cwd"] = fill(config["cwd"])
    return result


def _foreign_variable(server: Server) -> str | None:
    pattern = _FOREIGN_VARIABLE if server.config["type"] == "stdio" else re.compile(r"\$\{[^}]*\}")
    found = pattern.search(dump_json(server.config).decode())
    return found[0] if found else None


def _for_claude(server: Server) -> dict[str, Any]:
    """Claude Code starts a server in the project's folder, so relative paths to the plugin's files are spelled out."""
    config = packaged(server)
    if config["type"] != "stdio":
        return config | {"type": "sse" if config["type"] == "sse" else "http"}
    if config["command"].startswith("./"):
        config["command"] = "${CLAUDE_PLUGIN_ROOT}" + config["command"][1:]
    cwd = re.sub(r"^\$\{PLUGIN_ROOT\}", ".", server.config.get("cwd", "."))
    paths = {step for path in server.files for step in lineage(path)}

    def spelled_out(value: str) -> str:
        relative = plugin_file(value, paths, cwd) if cwd.startswith(".") else None
        if relative is None or not re.search(r"[./]", relative):
            return value
        return value.removesuffix(relative) + posixpath.normpath(f"{ROOT_VARIABLE}/{_bundle(server)}/{cwd}/{relative}")

    config.pop("cwd", None)
    config["args"] = [spelled_out(argument) for argument in config.get("args", ())]
    config["env"] = {name: spelled_out(value) for name, value in config.get("env", {}).items()}
    config["env"] |= {name: f"${{{name}}}" for name in ("PLUGIN_ROOT", "PLUGIN_DATA")}
    return _substituted(config, {f"${{{name}}}": f"${{CLAUDE_{name}}}" for name in ("PLUGIN_ROOT", "PLUGIN_DATA")})
