"""The kind `hooks`: all the hooks of one plugin, in Claude's form, with the plugin's files if they use them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from plugin_loom.base import schema
from plugin_loom.base.errors import PluginLoomError, Problem, error, failure
from plugin_loom.base.paths import join
from plugin_loom.base.trees import GitObject, Tree
from plugin_loom.components.component import Candidate, Component, Draft, Flag, Key, Kind, Record
from plugin_loom.components.records import entry_in, entry_record
from plugin_loom.content.snapshot import Snapshot, objects_below
from plugin_loom.content.validate import check_paths
from plugin_loom.discovery.plugin import ASK_MAINTAINERS, Plugin, read_json
from plugin_loom.discovery.plugins import PluginIndex
from plugin_loom.discovery.settings import Settings
from plugin_loom.kinds.document import script_flags
from plugin_loom.kinds.hook_contracts import CONTRACT, PROJECT_DIR, in_claudes_shape
from plugin_loom.kinds.hook_settings import with_settings

_DEFAULT_FILE = "hooks/hooks.json"
_OTHER_FILES = ("hooks.json", "com.github.copilot/hooks/hooks.json")
"""The other clients also look here."""
_APMS_FOLDER = ".apm/hooks"
_A_DAY = 24 * 60 * 60
_CLAUDES_EVENTS = {
    **dict.fromkeys(("BeforeTool", "beforeShellExecution", "beforeMCPExecution", "beforeReadFile"), "PreToolUse"),
    **dict.fromkeys(("AfterTool", "afterShellExecution", "afterMCPExecution", "afterFileEdit"), "PostToolUse"),
}


class Hook(NamedTuple):
    event: str
    matcher: str
    handler: Mapping[str, Any]
    group: tuple[str, ...] = ()
    """The other keys of the group that it is in."""

    @property
    def contract(self) -> str:
        """The client that it was written for."""
        return str(self.handler.get(CONTRACT, "claude"))

    @property
    def has_claudes_form(self) -> bool:
        """Whether it has Claude Code's events and keys, as Codex's hooks do too."""
        return self.contract in ("claude", "codex")

    @property
    def claudes_event(self) -> str:
        """Claude Code's name for its event, where the launcher and the adapter need to know what the event is."""
        return _CLAUDES_EVENTS.get(self.event, self.event[0].upper() + self.event[1:])

    @property
    def is_command(self) -> bool:
        return bool(self.handler["type"] == "command")

    @property
    def timeout(self) -> float:
        """The timeout in seconds, or 0 if it has none. A client would reject a number beyond its integers."""
        written: float = self.handler.get("timeout", 0)
        return min(written, _A_DAY)

    @property
    def is_async(self) -> bool:
        return bool(self.handler.get("async") or self.handler.get("asyncRewake"))

    @property
    def line(self) -> str:
        """A line that says when the hook runs, and what it runs."""
        when = f"{self.event} ({self.matcher})" if self.matcher else self.event
        handler = self.handler
        what = handler.get("command") or f"{handler['type']}: {handler.get('prompt') or handler.get('url')}"
        # These keys change what a command runs, or what an address is sent.
        keys = ("cwd", "env", "allowedEnvVars", PROJECT_DIR)
        others = [f"({key}: {json.dumps(handler[key])})" for key in keys if key in handler]
        return " ".join([f"{when}: {what}", *handler.get("args", ()), *others])


def hooks_in(config: Mapping[str, Any]) -> list[Hook]:
    hooks = []
    for event, groups in config.items():
        for group in groups:
            others = tuple(sorted(group.keys() - {"matcher", "hooks"}))
            hooks += [Hook(event, group.get("matcher") or "", handler, others) for handler in group["hooks"]]
    return hooks


class HooksKind(Kind):
    """The location of a hook set is its plugin's name, because several plugins can share a folder."""

    word = "hooks"
    noun = "hook set"
    prefix = "hooks:"
    section = "hooks"
    option = "--hooks"
    unknown = "unknown-hooks"
    ambiguous = "unknown-hooks"
    duplicate = "duplicate-hooks"
    package_folder = None

    def name_problem(self, key: Key) -> Problem | None:
        if "/" in key.name or not key.name:
            return error("skill-name", f"`{key.entry}` does not name a plugin", hint="write `hooks:PLUGIN`")
        return None

    def members(self, snapshot: Snapshot, plugin: Plugin) -> list[str]:
        has_hooks = any(plugin.declared("hooks") or ()) or _default_files(snapshot, plugin)
        return [plugin.name] if has_hooks else []

    def offered(self, snapshot: Snapshot, warnings: list[Problem]) -> list[Candidate]:
        plugins = [plugin for plugin in snapshot.index(PluginIndex).here if self.members(snapshot, plugin)]
        snapshot.prefetch(join(plugin.folder, _DEFAULT_FILE) for plugin in plugins)
        return [self.describe(snapshot, plugin.name) for plugin in plugins]

    def find(self, snapshot: Snapshot, name: str, alias_of: str | None) -> str:
        typed = (alias_of or name).removeprefix("./")
        plugins = snapshot.index(PluginIndex)
        known = [plugin.name for plugin in plugins.here if self.members(snapshot, plugin)]
        return self.only_match(snapshot, typed, [typed] if typed in known else [], known)

    def check(self, snapshot: Snapshot, location: str, replaced_keys: Mapping[str, Any]) -> None:
        _read(snapshot, location)

    def describe(self, snapshot: Snapshot, location: str) -> Candidate:
        try:
            config = _read(snapshot, location)
        except PluginLoomError as failed:
            if failed.code not in ("hooks-invalid", "plugin-invalid"):
                raise
            return Candidate(self, location, location, f"not valid: {failed.problems[0].message}")
        return Candidate(self, location, location, _lines(config), config=config)

    def objects(self, snapshot: Snapshot, location: str) -> Mapping[str, GitObject]:
        if not any(map(_uses_plugin_files, hooks_in(_read(snapshot, location)))):
            return {}
        return objects_below(snapshot, snapshot.index(PluginIndex).named(location).folder)

    def version(self, snapshot: Snapshot, location: str) -> object:
        return _read(snapshot, location), self.objects(snapshot, location)

    def build(self, draft: Draft) -> Component:
        snapshot = draft.source
        check_paths(draft.files, draft.key.subject)
        plugin = snapshot.index(PluginIndex).named(draft.location)
        folder = plugin.folder
        origin = snapshot.origins(folder)[0] or "."
        settings = Settings(snapshot, plugin)
        written = _read(snapshot, draft.location)
        config = {event: [with_settings(group, settings) for group in groups] for event, groups in written.items()}
        return Component(draft.key, draft.inputs, draft.files, origin, config=config, plugin_folder=folder)

    def to_lock(self, component: Component) -> Record:
        return entry_record(component)

    def from_lock(self, key: Key, record: Record) -> Component:
        return entry_in(key, record)

    def flags(self, old: Component | None, new: Component) -> Iterator[Flag]:
        key = str(new.key)
        before = hooks_in(old.config) if old else []
        after = hooks_in(new.config)
        gone = [hook for hook in before if hook not in after]
        for hook in (hook for hook in after if hook not in before):
            # A hook with the same line has changed in a key that the line leaves out.
            was = next((other for other in gone if other.line == hook.line), None)
            if was:
                gone.remove(was)
            yield Flag(key, "hook", _changed_keys(was, hook) if was else "", was and was.line, hook.line)
        yield from (Flag(key, "hook", old=hook.line) for hook in gone)
        if old:
            yield from script_flags(key, old.files, new.files, _lines(new.config))

    def plugin_files(self, component: Component) -> Tree:
        return component.files

    def shown(self, component: Component) -> Tree:
        return Tree.single(schema.dump_json(component.config))

    def summary(self, component: Component) -> str:
        return _lines(component.config)

    def keys(self, component: Component) -> Mapping[str, Any]:
        """Return no key. Each hook has keys of its own, which the client's `HookFormat` accounts for."""
        return {}

    def runs(self, component: Component) -> list[str]:
        return [hook.line for hook in hooks_in(component.config)]


HOOKS = HooksKind()


def _lines(config: Mapping[str, Any]) -> str:
    return "; ".join(hook.line for hook in hooks_in(config))


def _uses_plugin_files(hook: Hook) -> bool:
    """Copilot and Cursor run a hook in its plugin's folder, so there any command can."""
    written = json.dumps(hook.handler)
    runs_in_plugin = hook.contract in ("copilot", "cursor") and PROJECT_DIR not in hook.handler
    return runs_in_plugin or "PLUGIN_ROOT" in written or "${extensionPath}" in written


def _default_files(snapshot: Snapshot, plugin: Plugin) -> list[str]:
    """Return the files that the plugin's client reads without being told. Claude Code adds them to declared ones."""
    is_claudes = plugin.layout.client == "claude"
    if plugin.declared("hooks") is not None and not is_claudes:
        return []
    names = [_DEFAULT_FILE] if is_claudes or not plugin.is_declared else [_DEFAULT_FILE, *_OTHER_FILES]
    found = list(filter(snapshot.file, (join(plugin.folder, name) for name in names)))[:1]
    if plugin.layout.client == "apm":
        folder = join(plugin.folder, _APMS_FOLDER)
        found += [join(folder, name) for name in sorted(snapshot.children(folder)) if name.endswith(".json")]
    return found


def _read(snapshot: Snapshot, name: str) -> dict[str, Any]:
    """Read the groups of hooks by event, from each file and inline object that the plugin declares."""
    plugin = snapshot.index(PluginIndex).named(name)
    declared = plugin.declared("hooks") or ()
    paths = [*_default_files(snapshot, plugin), *(plugin.resolve(item) for item in declared if isinstance(item, str))]
    documents = [read_json(snapshot, path, "hooks-invalid") for path in dict.fromkeys(paths)]
    documents += [item for item in declared if isinstance(item, dict)]
    config: dict[str, Any] = {}
    for document in documents:
        events = in_claudes_shape(document.get("hooks", document), plugin)
        faults = [violation.message for violation in schema.violations("hooks", events)]
        if faults:
            message = f"the hooks of plugin `{name}` in {snapshot.subject} are in no client's form"
            raise failure("hooks-invalid", message, hint=ASK_MAINTAINERS, details=faults)
        for event, groups in events.items():
            config.setdefault(event, []).extend(groups)
    return config


def _changed_keys(old: Hook, new: Hook) -> str:
    keys = sorted(key for key in {*old.handler, *new.handler} if old.handler.get(key) != new.handler.get(key))
    return ", ".join(f"{key} {json.dumps(old.handler.get(key))} -> {json.dumps(new.handler.get(key))}" for key in keys)
