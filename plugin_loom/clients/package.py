"""The Agent Plugin package of one scope."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import field
from posixpath import basename
from typing import Any

from plugin_loom.base.errors import Problem, note, some
from plugin_loom.base.filenames import PACKAGE, PLUGIN_DATA, PLUGINS
from plugin_loom.base.paths import join, parent
from plugin_loom.base.regex import regex
from plugin_loom.base.schema import dump_json
from plugin_loom.base.trees import WHOLE, Hashes, Tree, sha256
from plugin_loom.base.values import frozen
from plugin_loom.clients.account import RESTRICTIONS
from plugin_loom.clients.client import Folder, Output
from plugin_loom.clients.connection import anchored, needs_project, not_for_pipx
from plugin_loom.clients.hooks.commands import shell_command
from plugin_loom.clients.hooks.launcher import plugin_path
from plugin_loom.clients.hooks.launches import with_overlays
from plugin_loom.components.component import Component, Key, Kind
from plugin_loom.components.records import filled
from plugin_loom.components.resolution import Resolution, ScopeContents
from plugin_loom.components.shared_files import PACKAGE_READER
from plugin_loom.content.variables import ROOT_VARIABLE
from plugin_loom.discovery.layouts.agent_plugin import MANIFEST, schema_url
from plugin_loom.discovery.servers import MCP_FILE
from plugin_loom.kinds.hook_contracts import CONTRACT, PROJECT_DIR
from plugin_loom.kinds.hooks import HOOKS, hooks_in
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_faults import fits_specification, portable_part
from plugin_loom.lock.format import Lock
from plugin_loom.references.readers import for_export
from plugin_loom.references.subagent_paths import DATA_NOTE, PATH_NOTE

DEFAULT_NAME = "plugin-loom.effective"
_BUNDLES = "servers"
"""In this folder of the package, each source has a folder for the files of its servers, hooks and subagents."""


def _folder_for(kind: Kind) -> Folder:
    kinds = tuple(other for other in KINDS if other.package_folder == kind.package_folder)
    return Folder(f"{PACKAGE}/{kind.package_folder}", kinds=kinds, suffix=kind.package_suffix, reader=PACKAGE_READER)


PACKAGE_FOLDERS = {kind: _folder_for(kind) for kind in KINDS if kind.package_folder}
"""Where the package holds each kind that is made of files."""
CONTAINERS = (*dict.fromkeys(str(kind.package_folder) for kind in PACKAGE_FOLDERS), _BUNDLES, ".claude-plugin", "hooks")
"""The package's folders whose children are each written as a whole."""
IN_FOLDER = ("sh", "-c", 'cd "$0" && exec "$@"')
"""The words that start a command in a folder. The folder follows them, and then the command."""
_RESERVED = ("PLUGIN_ROOT", "PLUGIN_DATA")
_VARIABLE = regex(r"\$\{[^}]*\}|\$[A-Za-z_]\w*")


@frozen
class Package:
    scope: ScopeContents
    for_claude: bool
    """Whether the package also has the manifests that Claude Code reads."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The extra fields of the manifest. Only an export has any."""
    left_out: Container[Key] = ()
    """The servers that stay out of the package, for the reasons that `why_left_out` gives."""
    passes_variables: bool = False
    """Whether Claude Code's own file also has the servers that name a variable."""

    @property
    def _is_export(self) -> bool:
        return bool(self.fields)

    def outputs(self, folder: str) -> Iterator[Output]:
        scope = self.scope.path
        for path, data in self.manifests().items():
            yield Output(join(folder, path), Tree.single(data), scope=scope)
        for component in self.scope.of(*PACKAGE_FOLDERS):
            path = join(folder, str(component.kind.package_folder), component.name + component.kind.package_suffix)
            yield Output(path, self._files(component), component.key, scope)
        bundles: dict[str | None, Tree] = defaultdict(Tree)
        for component in self.scope.components:
            bundles[component.key.source].update(with_overlays(component, self.scope.components))
        for source, files in bundles.items():
            if files:
                yield Output(join(folder, _BUNDLES, str(source)), files, scope=scope, source=source)

    def manifests(self) -> dict[str, bytes]:
        servers = [
            server for server in self.scope.of(SERVER) if _fits_package(server) and server.key not in self.left_out
        ]
        hooks = self.scope.of(HOOKS)
        manifest = {"name": DEFAULT_NAME, "description": "Skills resolved by plugin-loom.", **self.fields}
        documents: dict[str, object] = {MANIFEST: {"$schema": schema_url("plugin"), **manifest}}
        if servers:
            entries = {server.name: _packaged(server) for server in servers}
            documents[MCP_FILE] = {"$schema": schema_url("mcp"), "mcpServers": entries}
        if hooks:
            documents["hooks/hooks.json"] = {"hooks": _packaged_hooks(hooks)}
        if self.for_claude and servers:
            suitable = [server for server in servers if self.passes_variables or _suits_claude(server)]
            entries = {server.name: _for_claude(server) for server in suitable}
            documents[".mcp.json"] = {"mcpServers": entries}
        if self.for_claude and (servers or self._is_export):
            documents[f".claude-plugin/{MANIFEST}"] = manifest | {"name": manifest["name"].replace(".", "-")}
        return {path: dump_json(document) for path, document in documents.items()}

    def _files(self, component: Component) -> Tree:
        """Return a component's files for the package.

        An export lies outside the project, so there the paths lead to the package's own copy of the plugin.
        """
        kind = component.kind
        files = PACKAGE_FOLDERS[kind].files(component)
        if not self._is_export:
            return files
        if not kind.package_suffix:
            return for_export(files)
        if not kind.plugin_files(component) and not component.data_folder:
            return files
        text = component.files[kind.main_file].read().decode().replace(PATH_NOTE, "")
        text = text.replace(DATA_NOTE, "").replace(PLUGIN_DATA, "${CLAUDE_PLUGIN_DATA}")
        return Tree.single(text.replace(PLUGINS, f"${{CLAUDE_PLUGIN_ROOT}}/{_BUNDLES}").encode())


def manifest_hashes(resolution: Resolution, left_out: Container[Key], *, for_claude: bool) -> dict[str, str]:
    """Hash the manifests for the lock.

    A scope has its own only if its servers or hooks differ from those of the scope above.
    """
    found = {}
    for path, scope in resolution.scopes.items():
        if path != "." and scope.of(SERVER, HOOKS) == resolution.at(parent(path)).of(SERVER, HOOKS):
            continue
        for name, data in Package(scope, for_claude, left_out=left_out).manifests().items():
            if path == "." or name != MANIFEST:
                found[join(path, name)] = sha256(data)
    return found


def locked_versions(lock: Lock, path: str) -> list[Hashes]:
    """Return what the lock says that a path of the package may hold, if it is not a skill or a subagent."""
    if parent(path) == _BUNDLES:
        return locked_plugin_files(lock, basename(path))
    return [Hashes({WHOLE: digest}) for digest in lock.manifests.values()]


def why_left_out(server: Component, is_allowed: Callable[[str], bool]) -> Problem | None:
    """Return why the package does not hold a server that fits the specification, if it does not."""
    if not _fits_package(server):
        return None
    variables = [found for found in _variables(server) if not is_allowed(found.strip("${}").partition(":")[0])]
    if variables:
        message = f"the package leaves out server `{server.key}`, as a client would fill in {some(variables)}"
        hint = f"if you trust it with that from your environment, add it to `allowEnv` of source `{server.key.source}`"
        return note("server-variable", message, hint=hint).about(server.key)
    restrictions = [key for key in RESTRICTIONS[SERVER] if key in SERVER.keys(server)]
    if restrictions:
        message = f"in the package, a server is left out, as an Agent Plugin cannot have {some(restrictions)}"
        return note("client-limit", message, details=[server.key.subject]).about(server.key)
    return None


def _packaged(server: Component) -> dict[str, Any]:
    """Return a server's entry, with each path into its own plugin led to that plugin's copy in the package."""
    config: dict[str, Any] = portable_part(server.config)
    if "args" in config:
        config["args"] = not_for_pipx(config["command"], config["args"])
    if not server.files or config["type"] != "stdio":
        return config
    bundle = _bundle(server)
    config = _substituted({"cwd": "./", **config}, {ROOT_VARIABLE: f"{ROOT_VARIABLE}/{bundle}"})
    for key in ("command", "cwd"):
        if config[key].startswith("./"):
            config[key] = "./" + posixpath.normpath(f"{bundle}/{config[key]}")
    return config


def _bundle(component: Component) -> str:
    return join(_BUNDLES, plugin_path(component))


def _substituted(config: Mapping[str, Any], values: Mapping[str, str]) -> dict[str, Any]:
    """Fill in placeholders, in the fields where the specification expands them."""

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


def _variables(server: Component) -> list[str]:
    """Return what looks like a variable, but is not one that the specification expands there."""
    config = server.config
    texts = [config.get("url", ""), config.get("command", ""), *config.get("headers", {}).values()]
    rest = _substituted(config, {f"${{{name}}}": "/" for name in _RESERVED})
    texts += [*rest.get("args", ()), *rest.get("env", {}).values(), rest.get("cwd", "")]
    return sorted({found for text in texts for found in _VARIABLE.findall(text)})


def _suits_claude(server: Component) -> bool:
    """Return False if Claude Code would fill in a variable of the server. It fills in `${NAME}`, but not `$NAME`."""
    return not any(found.startswith("${") for found in _variables(server))


def _for_claude(server: Component) -> dict[str, Any]:
    """Return a server's entry for the package's `.mcp.json`, with Claude Code's variables."""
    config = _packaged(server)
    if config["type"] != "stdio":
        return config
    words = [anchored(ROOT_VARIABLE, config["command"]), *config.get("args", ())]
    if config.get("cwd"):
        # Claude Code ignores `cwd`. The script is fixed, and the server's words reach it only as arguments.
        words = [*IN_FOLDER, anchored(ROOT_VARIABLE, config["cwd"]), *words]
    env = {**config.get("env", {}), **{name: f"${{{name}}}" for name in _RESERVED}}
    entry = {"type": "stdio", "command": words[0], "args": words[1:], "env": env}
    return _substituted(entry, {f"${{{name}}}": f"${{CLAUDE_{name}}}" for name in _RESERVED})


def locked_plugin_files(lock: Lock, source: str) -> list[Hashes]:
    """Return each version of a source's plugin files that the lock knows, with and without overlays."""
    components = [component for key, component in lock.components.items() if key.source == source]
    trees = [component.kind.plugin_files(component) for component in components]
    trees += [with_overlays(component, components) for component in components]
    return [tree.hashes() for tree in trees if tree]


def _fits_package(server: Component) -> bool:
    """Return True if a server fits the specification, and needs no project, which a package does not have."""
    return fits_specification(server.config) and not needs_project(server)


def _packaged_hooks(components: Iterable[Component]) -> dict[str, list[object]]:
    """Merge the hooks into one file, in which each command gets its own plugin's copy as the root."""
    events: dict[str, list[object]] = defaultdict(list)
    for hooks in components:
        root = f'"${{CLAUDE_PLUGIN_ROOT}}"/{shlex.quote(_bundle(hooks))}'
        for hook in hooks_in(hooks.config):
            if not hook.has_claudes_form:
                continue
            handler = {key: value for key, value in hook.handler.items() if key not in (CONTRACT, PROJECT_DIR)}
            if hooks.files and handler["type"] == "command":
                command = shlex.quote(shell_command(hook._replace(handler=handler)))
                handler.pop("args", None)
                handler["command"] = f"env CLAUDE_PLUGIN_ROOT={root} PLUGIN_ROOT={root} bash -c {command}"
            events[hook.event].append({**filled(matcher=hook.matcher), "hooks": [handler]})
    return events
