"""What the launcher starts for a resolution: each hook, each restriction that needs the adapter, and some servers."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename, splitext

from plugin_loom.adapter.values import SUBAGENT_EVENTS, TOOL_EVENTS
from plugin_loom.base.paths import is_within
from plugin_loom.base.regex import regex
from plugin_loom.base.trees import Tree
from plugin_loom.base.values import frozen
from plugin_loom.clients.hooks.commands import shell_command
from plugin_loom.clients.hooks.launcher import Launch, Role, plugin_path, short_name
from plugin_loom.components.component import Component, Key
from plugin_loom.components.records import filled
from plugin_loom.components.resolution import Resolution
from plugin_loom.components.shared_files import own_files
from plugin_loom.content import names
from plugin_loom.kinds.hooks import Hook, hooks_in
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.server_keys import INCLUDED
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.subagent_keys import ALLOWED, BANNED
from plugin_loom.kinds.tools import in_tool_name, in_tool_pattern
from plugin_loom.project.config import Config

_IN_NAMES = {
    "PreToolUse": "pre",
    "PostToolUse": "post",
    "PostToolUseFailure": "failure",
    "UserPromptSubmit": "prompt",
    "SessionStart": "start",
    "SessionEnd": "end",
}
_SERVER_OF_A_PLUGIN = regex(r"mcp__plugin_[A-Za-z0-9-]+_([\w-]+?)__")
_SUBAGENT_OF_A_PLUGIN = regex(r"([A-Za-z0-9-]+):([A-Za-z0-9-]+)")


@frozen
class PlacedHook:
    """A hook, or a restriction in the form of one, with all that an entry for it needs."""

    key: Key
    hook: Hook
    scopes: tuple[str, ...]
    """The scopes that add the hook."""
    launch: Launch
    names_in_plugin: Mapping[str, str]
    """What Claude Code would call a server or a subagent in its plugin, by the name that it is installed under."""


def placed_hooks(hooks: Component, resolution: Resolution, config: Config) -> Iterator[PlacedHook]:
    scopes = _scopes_adding(hooks.key, resolution)
    files = with_overlays(hooks, list(resolution.components.values()))
    distinction = _distinction(hooks, resolution)
    is_optional = config.source(hooks.key.source).optional_hooks
    numbers: Counter[str] = Counter()
    for hook in hooks_in(hooks.config):
        event = _IN_NAMES.get(hook.claudes_event, hook.claudes_event.lower()[:12])
        numbers[event] += 1
        name = short_name(hooks.name, f"{event}-{numbers[event]}", distinction)
        renamed = _names_in_plugin(hooks, hook, resolution)
        settings = _settings(hook, scopes, renamed) if hook.is_command else {}
        is_guard = hook.claudes_event == "PreToolUse" and not hook.is_async and not is_optional
        role: Role = "guard" if is_guard else "hook"
        launch = Launch(name, role, plugin_path(hooks), files, settings, _script(settings, scopes, renamed))
        yield PlacedHook(hooks.key, hook, scopes, launch, renamed)


def restriction_of(component: Component, resolution: Resolution) -> PlacedHook | None:
    """Return the hook that keeps a subagent or a server to its tools, or None if it has no such list."""
    config = component.config
    restriction: dict[str, object]
    if component.kind is SUBAGENT and (ALLOWED in config or config.get(BANNED)):
        restriction = {key: config[key] for key in (ALLOWED, BANNED) if key in config}
        restriction["subagent"] = component.name
        ending = "tools"
        matcher = ""
        marks = ('"agent_type"', f'"{component.name}"')
    elif component.kind is SERVER and INCLUDED in config:
        server = in_tool_name(component.name)
        tools = [in_tool_pattern(tool) for tool in config[INCLUDED]]
        allowed = "|".join(tools).replace("*", ".*")
        restriction = {"server": server, "tools": tools}
        ending = "allow"
        matcher = f"^mcp__{server}__(?!(?:{allowed})$).*"
        marks = ('"tool_name"', server)
    else:
        return None
    scopes = _scopes_adding(component.key, resolution)
    settings = {"event": "PreToolUse", "scopes": scopes, "restriction": restriction}
    name = short_name(component.name, ending, _distinction(component, resolution))
    launch = Launch(name, "guard", settings=settings, script=_script({}, scopes, {}), marks=marks)
    return PlacedHook(component.key, Hook("PreToolUse", matcher, {"type": "command"}), scopes, launch, {})


def with_overlays(runner: Component, components: Sequence[Component]) -> Tree:
    """Return the files that a component needs of its plugin, with the team's version of each document among them."""
    files = Tree(runner.kind.plugin_files(runner))
    if not files or runner.kind is SUBAGENT:
        return files
    for document in components:
        is_changed = document.kind.is_document and document.inputs.mode in ("extend", "patch", "replace")
        if not is_changed or document.key.source != runner.key.source:
            continue
        origin = str(document.origin)
        if origin in files:
            files[origin] = document.files[document.kind.main_file]
        elif document.kind.main_path(origin) in files:
            # A skill at the top of its source has the plugin's other files beside its own.
            folder = "" if origin == "." else f"{origin}/"
            kept = {path: file for path, file in files.items() if not folder or not path.startswith(folder)}
            files = Tree(kept | {folder + path: file for path, file in own_files(document.files).items()})
    return files


def _distinction(component: Component, resolution: Resolution) -> str:
    """Return the component's key if another component of its kind has the same name, and otherwise an empty text."""
    has_namesake = sum(other.name == component.name for other in resolution.of(component.kind)) > 1
    return str(component.key) if has_namesake else ""


def _scopes_adding(key: Key, resolution: Resolution) -> tuple[str, ...]:
    return tuple(sorted(path for path, scope in resolution.scopes.items() if key in (new.key for new in scope.added)))


def _settings(hook: Hook, scopes: Sequence[str], renamed: Mapping[str, str]) -> dict[str, object]:
    """Return what the adapter reads as a `Hook`."""
    handler = hook.handler
    settings: dict[str, object] = {"event": hook.claudes_event, "scopes": scopes, "command": shell_command(hook)}
    settings |= filled(matcher=hook.matcher, timeout=hook.timeout, namesInPlugin=renamed)
    settings |= filled(**{"if": handler.get("if"), "async": hook.is_async, "contract": hook.contract})
    if handler.get("asyncRewake"):
        settings["rewakeMessage"] = handler.get("rewakeMessage", "")
    return settings


def _script(settings: Mapping[str, object], scopes: Sequence[str], renamed: Mapping[str, str]) -> tuple[str, ...]:
    """Return the lines of shell that tell `hook.sh` about a hook."""
    patterns = ["*" if scope == "." else f"{shlex.quote(scope)}/*" for scope in scopes]
    return (
        f"command={shlex.quote(str(settings.get('command', '')))}",
        f"timeout={settings.get('timeout', '')}",
        f"renamed={shlex.quote(' '.join(sorted(renamed)))}",
        f"has_scope() {{ case $1/ in {'|'.join(patterns)}) ;; *) return 1 ;; esac; }}",
    )


def _names_in_plugin(hooks: Component, hook: Hook, resolution: Resolution) -> dict[str, str]:
    """Return the names that the hook's author knows for servers and subagents, by their installed names.

    This covers those of the hook's own plugin, and those of other plugins that its matcher names.
    """
    if hook.contract != "claude" or hook.event not in (*TOOL_EVENTS, *SUBAGENT_EVENTS):
        return {}
    written = f"{hook.matcher} {hook.handler.get('if', '')}"
    renamed = {f"mcp__{found[1]}__": found[0] for found in _SERVER_OF_A_PLUGIN.finditer(written)}
    if hook.event in SUBAGENT_EVENTS:
        renamed |= {f"{found[1]}-{found[2]}": found[0] for found in _SUBAGENT_OF_A_PLUGIN.finditer(hook.matcher)}
    plugin = hooks.inputs.alias_of or hooks.name
    for member in resolution.of(SERVER, SUBAGENT):
        if member.key.source != hooks.key.source:
            continue
        if member.kind is SERVER and member.origin and member.plugin_folder == hooks.plugin_folder:
            own = in_tool_name(f"{plugin}_{basename(member.inputs.alias_of or member.name)}")
            renamed[f"mcp__{in_tool_name(member.name)}__"] = f"mcp__plugin_{own}__"
        elif member.kind is SUBAGENT and is_within(str(member.origin), str(hooks.origin)):
            renamed[member.name] = f"{plugin}:{_name_in_plugin(member, plugin)}"
    return renamed


def _name_in_plugin(subagent: Component, plugin: str) -> str:
    stem = splitext(basename(str(subagent.origin)))[0]
    prefix = f"{names.slug(plugin)}-"
    has_our_prefix = subagent.name != stem and subagent.name.startswith(prefix)
    return subagent.name.removeprefix(prefix) if has_our_prefix else stem
