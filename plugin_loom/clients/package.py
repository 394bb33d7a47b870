"""The Agent Plugin package of one scope."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any

from plugin_loom.base.errors import Problem, some, warning
from plugin_loom.base.paths import join, parent
from plugin_loom.base.schema import dump_json
from plugin_loom.base.trees import Tree, sha256, single
from plugin_loom.clients.targets import Output
from plugin_loom.model import ROOT_VARIABLE, Loadout, Resolution, Server
from plugin_loom.sources.manifest import MANIFEST, schema_url
from plugin_loom.sources.servers import MCP_FILE

NAME = "plugin-loom.effective"
CONTAINERS = ("skills", "servers", ".claude-plugin")
"""The package's folders whose children are each written as a whole."""
_RESERVED = ("PLUGIN_ROOT", "PLUGIN_DATA")
_VARIABLE = re.compile(r"\$\{[^}]*\}|\$[A-Za-z_]\w*")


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


def server_warnings(loadout: Loadout, claude: bool) -> Iterator[Problem]:
    """Where a client departs from the specification so as to hand out secrets, or to run what is not pinned."""
    for server in loadout.servers:
        if found := _variables(server):
            message = f"server `{server.key}` mentions {some(found)}, which an Agent Plugin means as plain text"
            hint = "Copilot CLI fills it in from your environment, so look at where the server sends it"
            if claude and not _suits_claude(server):
                hint += "; Claude Code would too, so the server is left out of .mcp.json"
            yield warning("server-variable", message, hint=hint)
        if server.files and server.config["command"] == "python" and "-m" in server.config.get("args", ()):
            message = f"server `{server.key}` starts with `python -m`, which Copilot CLI turns into `pipx run`"
            hint = "there it would run a published package of that name; ask its maintainers for `python3 -m` or a path"
            yield warning("server-rewritten", message, hint=hint)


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
            servers = {server.name: _for_claude(server) for server in loadout.servers if _suits_claude(server)}
            documents[".mcp.json"] = {"mcpServers": servers}
    if claude and (loadout.servers or fields):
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


def _variables(server: Server) -> list[str]:
    """What looks like a variable, but is not one that the specification expands there."""
    config = server.config
    texts = [config.get("url", ""), config.get("command", ""), *config.get("headers", {}).values()]
    rest = _substituted(config, {f"${{{name}}}": "/" for name in _RESERVED})
    texts += [*rest.get("args", ()), *rest.get("env", {}).values(), rest.get("cwd", "")]
    return sorted({found for text in texts for found in _VARIABLE.findall(text)})


def _suits_claude(server: Server) -> bool:
    """Claude Code fills in `${NAME}` and leaves `$NAME` alone."""
    return not any(found.startswith("${") for found in _variables(server))


def _for_claude(server: Server) -> dict[str, Any]:
    config = packaged(server)
    if config["type"] != "stdio":
        return config
    words = [config["command"], *config.get("args", ())]
    words[0] = _anchored(words[0])
    if cwd := config.get("cwd"):
        # Claude Code ignores `cwd`. The script is fixed, and the server's words reach it only as arguments.
        words = ["sh", "-c", 'cd "$0" && exec "$@"', _anchored(cwd), *words]
    env = {**config.get("env", {}), **{name: f"${{{name}}}" for name in _RESERVED}}
    entry = {"type": "stdio", "command": words[0], "args": words[1:], "env": env}
    return _substituted(entry, {f"${{{name}}}": f"${{CLAUDE_{name}}}" for name in _RESERVED})


def _anchored(path: str) -> str:
    return ROOT_VARIABLE + path[1:] if path.startswith("./") else path
