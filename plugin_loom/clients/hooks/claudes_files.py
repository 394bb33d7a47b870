"""Hooks in Claude Code's two settings files, which Copilot and VS Code read too."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from plugin_loom.base.errors import some
from plugin_loom.base.paths import is_within
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.format import VERSIONED_FILE, HookContext, HookFormat, PlacedEntry, seconds
from plugin_loom.clients.hooks.launcher import from_claudes_start, from_scope
from plugin_loom.clients.hooks.launches import PlacedHook
from plugin_loom.clients.hooks.matchers import as_installed, for_claudes_file
from plugin_loom.components.component import Kind
from plugin_loom.components.records import filled
from plugin_loom.kinds.hook_contracts import CONTRACT
from plugin_loom.kinds.hooks import HOOKS, Hook
from plugin_loom.kinds.server import SERVER

_COMMITTED = ClientFile(".claude/settings.json", HOOKS)
"""Every clone and worktree has this file, but Claude Code reads it only in the folder that it starts in."""
_LOCAL = ClientFile(".claude/settings.local.json", HOOKS, is_local=True)
"""Claude Code reads this file of git's root from any folder."""
_COPILOTS_OWN = ClientFile(".github/hooks/plugin-loom.json", HOOKS, new_text=VERSIONED_FILE)

_NEEDED_KEYS = {
    "command": ["command"],
    "prompt": ["prompt"],
    "agent": ["prompt"],
    "http": ["url"],
    "mcp_tool": ["server", "tool"],
}
_COMMON_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop"),
    *("PreCompact", "PreToolUse", "PostToolUse"),
)


class ClaudeHooks(HookFormat):
    client = "claude"
    files = (_COMMITTED, _LOCAL)
    restricts: ClassVar[Kind | None] = SERVER

    def is_own(self, hook: Hook) -> bool:
        return hook.has_claudes_form

    def refusal(self, hook: Hook) -> str | None:
        if not self.is_own(hook):
            return super().refusal(hook)
        # One handler that Claude Code cannot read would switch off the other hooks of its event.
        needed = _NEEDED_KEYS.get(hook.handler["type"])
        if needed is None:
            return f"plugin-loom does not know hooks of type `{hook.handler['type']}`"
        if not all(hook.handler.get(key) for key in needed):
            return f"a hook of type `{hook.handler['type']}` needs {some(needed)}"
        if not hook.is_command and "PLUGIN_ROOT" in str(hook.handler):
            return "only a command can be given the plugin's folder"
        return None

    def limits(self, hook: Hook, context: HookContext) -> Iterator[str]:
        if hook.event == "PreToolUse":
            yield "a session started in a subfolder has no hooks until the clone has been synced"
        if hook.is_command:
            yield from super().limits(hook, context)
        elif "copilot" in context.targets:
            yield (
                f"a hook of type `{hook.handler['type']}` is only in `{_LOCAL.path}`, so a clone needs `sync` for it; "
                "copilot may then ignore the hooks that a person adds to that file"
            )

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        hook = placed.hook
        if not hook.is_command:
            yield from _as_written(placed, context)
            return
        handler = {"type": "command", "command": from_claudes_start(placed.launch), "timeout": seconds(hook)}
        handler |= self.own_keys(hook)
        if "if" in handler:
            handler["if"] = as_installed(hook.handler["if"], placed)
        matcher = for_claudes_file(placed, with_copilot="copilot" in context.targets)
        entry = ClientEntry.item(("hooks", hook.event), {**filled(matcher=matcher), "hooks": [handler]})
        yield from (PlacedEntry(".", file, entry) for file in self.files)


def _as_written(placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
    """Place a hook that is no command. Nothing can test its scope, so only the files of its scope have it."""
    hook = placed.hook
    handler = {key: value for key, value in hook.handler.items() if key != CONTRACT}
    matcher = as_installed(hook.matcher, placed) if hook.matcher else ""
    entry = ClientEntry.item(("hooks", hook.event), {**filled(matcher=matcher), "hooks": [handler]})
    if "." not in placed.scopes:
        inside = [scope for scope in context.scopes if any(is_within(scope, own) for own in placed.scopes)]
        yield from (PlacedEntry(scope, _COMMITTED, entry) for scope in inside)
        return
    yield PlacedEntry(".", _LOCAL, entry)
    # Copilot ignores every hook of a file that has such a hook, so it needs the committed file to be free of them.
    if "copilot" not in context.targets:
        yield PlacedEntry(".", _COMMITTED, entry)


class CopilotHooks(HookFormat):
    client = "copilot"
    files = (_COMMITTED, _LOCAL, _COPILOTS_OWN)
    events: ClassVar[Mapping[str, str]] = {
        event: event
        for event in (*_COMMON_EVENTS, "SessionEnd", "PostToolUseFailure", "PermissionRequest", "Notification")
    }
    limits_by_event: ClassVar[Mapping[str, str]] = {
        "PostToolUseFailure": "a shell command that fails calls the PostToolUse hooks, and not PostToolUseFailure",
        "PermissionRequest": "a PermissionRequest hook also runs for a call that is already allowed",
    }

    def refusal(self, hook: Hook) -> str | None:
        return None if self.is_own(hook) and not hook.is_command else super().refusal(hook)

    def limits(self, hook: Hook, context: HookContext) -> Iterator[str]:
        if hook.is_command:
            yield from super().limits(hook, context)

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        hook = placed.hook
        if not self.is_own(hook):
            yield from ClaudeHooks().entries(placed, context)
            return
        handler = {"type": hook.handler["type"], **filled(matcher=hook.matcher), **self.own_keys(hook)}
        if hook.is_command:
            handler |= {"bash": from_scope(placed.launch, self.client, "."), "timeoutSec": seconds(hook)}
        if hook.is_command or "." in placed.scopes:
            yield PlacedEntry(".", _COPILOTS_OWN, ClientEntry.item(("hooks", hook.event), handler))


class VsCodeHooks(HookFormat):
    """VS Code's hooks, as its documentation has them. It ignores matchers, so only the adapter tests those."""

    client = "vscode"
    files = (_COMMITTED, _LOCAL)
    events: ClassVar[Mapping[str, str]] = {event: event for event in _COMMON_EVENTS}

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        return ClaudeHooks().entries(placed, context)
