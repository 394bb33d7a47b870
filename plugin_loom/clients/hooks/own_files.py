"""Hooks for the clients that have a file of their own: Codex, Gemini, Cursor and opencode."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from plugin_loom.adapter.matching import matches
from plugin_loom.adapter.values import TOOL_EVENTS
from plugin_loom.base.filenames import OPENCODE_PLUGIN
from plugin_loom.clients.entries import ClientEntry, ClientFile
from plugin_loom.clients.hooks.format import (
    VERSIONED_FILE,
    HookContext,
    HookFormat,
    PlacedEntry,
    scopes_concerned,
    seconds,
)
from plugin_loom.clients.hooks.launcher import from_any_folder, from_scope, shipped
from plugin_loom.clients.hooks.launches import PlacedHook
from plugin_loom.clients.hooks.matchers import matches_all, may_match_a_servers_tool, own_pattern
from plugin_loom.components.component import Kind
from plugin_loom.components.records import filled
from plugin_loom.kinds.hooks import HOOKS, Hook
from plugin_loom.kinds.subagent import SUBAGENT

_CANNOT_ASK = {"PreToolUse": "a hook that answers `ask` refuses the call, as the client cannot ask"}


class _WithOwnToolNames(HookFormat):
    """A client whose tools have other names than Claude Code's, so that a matcher must be translated."""

    server_tools: ClassVar[str]
    """The regular expression for the tools of all servers."""

    def matcher(self, hook: Hook) -> str | None:
        """Return the entry's matcher, or None if the client has no tool that the hook is for."""
        if self.is_own(hook):
            return hook.matcher
        return own_pattern(self.client, hook.matcher, self.server_tools) if hook.event in TOOL_EVENTS else ""

    def refusal(self, hook: Hook) -> str | None:
        reason = super().refusal(hook)
        if not reason and self.matcher(hook) is None:
            return f"the client has no tool that `{hook.matcher}` stands for"
        return reason


class CodexHooks(_WithOwnToolNames):
    """Codex adds up the files of every level. The root's has all hooks, so that they also hold above their scope."""

    client = "codex"
    files = (ClientFile(".codex/hooks.json", HOOKS),)
    events: ClassVar[Mapping[str, str]] = {
        event: event
        for event in (
            *("SessionStart", "SessionEnd", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop"),
            *("PreToolUse", "PostToolUse", "PermissionRequest", "PreCompact", "PostCompact"),
        )
    }
    restricts: ClassVar[Kind | None] = SUBAGENT
    restriction_limits = ("a subagent's tool limits are not enforced until you approve our hook with `/hooks`",)
    limits_by_event: ClassVar[Mapping[str, str]] = _CANNOT_ASK
    server_tools = "mcp__.*"

    def limits(self, hook: Hook, context: HookContext) -> Iterator[str]:
        yield from super().limits(hook, context)
        is_for_tools = hook.event in TOOL_EVENTS and not matches_all(hook.matcher)
        if is_for_tools and matches(hook.matcher, "Read") and not matches(hook.matcher, "Bash"):
            yield "a hook for `Read` does not see the files that the client reads through its shell"

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        hook = placed.hook
        handler = {"type": "command", "command": from_any_folder(placed.launch, self.client), "timeout": seconds(hook)}
        handler |= filled(statusMessage=hook.handler.get("statusMessage")) | self.own_keys(hook)
        group = {**filled(matcher=self.matcher(hook)), "hooks": [handler]}
        yield PlacedEntry(".", self.files[0], ClientEntry.item(("hooks", hook.event), group))


class GeminiHooks(_WithOwnToolNames):
    client = "gemini"
    files = (ClientFile(".gemini/settings.json", HOOKS),)
    events: ClassVar[Mapping[str, str]] = {
        "SessionStart": "SessionStart",
        "SessionEnd": "SessionEnd",
        "UserPromptSubmit": "BeforeAgent",
        "Stop": "AfterAgent",
        "PreToolUse": "BeforeTool",
        "PostToolUse": "AfterTool",
        "PostToolUseFailure": "AfterTool",
        "PreCompact": "PreCompress",
        "Notification": "Notification",
    }
    limits_by_event: ClassVar[Mapping[str, str]] = {
        "PreToolUse": "a hook that answers `ask` refuses the call, as the client would hang on it with `--prompt`"
    }
    server_tools = "mcp_.*"

    def limits(self, hook: Hook, context: HookContext) -> Iterator[str]:
        yield from super().limits(hook, context)
        if hook.claudes_event == "PreToolUse":
            yield "a session started in a subfolder that is no scope has no hooks"

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        hook = placed.hook
        for scope in scopes_concerned(placed, context):
            handler = {**self.own_keys(hook), "name": placed.launch.name, "type": "command"}
            handler |= {"command": from_scope(placed.launch, self.client, scope), "timeout": seconds(hook) * 1000}
            group = {**filled(matcher=self.matcher(hook)), "hooks": [handler]}
            yield PlacedEntry(scope, self.files[0], ClientEntry.item(("hooks", self.event(hook)), group))


class CursorHooks(_WithOwnToolNames):
    """Cursor's hooks, as its documentation has them.

    Only Cursor's events for the tools of servers name the server, so a hook for such a tool gets an entry there too.
    """

    client = "cursor"
    files = (ClientFile(".cursor/hooks.json", HOOKS, new_text=VERSIONED_FILE),)
    events: ClassVar[Mapping[str, str]] = {
        "SessionStart": "sessionStart",
        "SessionEnd": "sessionEnd",
        "UserPromptSubmit": "beforeSubmitPrompt",
        "Stop": "stop",
        "SubagentStart": "subagentStart",
        "SubagentStop": "subagentStop",
        "PreToolUse": "preToolUse",
        "PostToolUse": "postToolUse",
        "PostToolUseFailure": "postToolUseFailure",
        "PreCompact": "preCompact",
    }
    limits_by_event: ClassVar[Mapping[str, str]] = _CANNOT_ASK
    server_tools = "MCP:.*"
    _for_servers: ClassVar[Mapping[str, str]] = {"PreToolUse": "beforeMCPExecution", "PostToolUse": "afterMCPExecution"}

    def refusal(self, hook: Hook) -> str | None:
        return None if self.is_own(hook) else super().refusal(hook)

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        hook = placed.hook
        matchers = {self.event(hook): self.matcher(hook)}
        if hook.event in self._for_servers and may_match_a_servers_tool(hook.matcher):
            matchers[self._for_servers[hook.event]] = ""
        scopes = scopes_concerned(placed, context) if hook.is_command else placed.scopes
        for scope in scopes:
            handler: dict[str, object] = {"type": hook.handler["type"], **self.own_keys(hook)}
            if hook.is_command:
                handler |= {"command": from_scope(placed.launch, self.client, scope), "timeout": seconds(hook)}
            for event, matcher in matchers.items():
                entry = ClientEntry.item(("hooks", event), handler | filled(matcher=matcher))
                yield PlacedEntry(scope, self.files[0], entry)


class OpencodeHooks(_WithOwnToolNames):
    """opencode has no hooks that are commands. It gets a plugin that calls the launcher."""

    client = "opencode"
    events: ClassVar[Mapping[str, str]] = {
        event: event
        for event in (
            *("SessionStart", "SessionEnd", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop"),
            *("PreToolUse", "PostToolUse", "PostToolUseFailure", "PreCompact"),
        )
    }
    limits_by_event: ClassVar[Mapping[str, str]] = {
        **_CANNOT_ASK,
        "PostToolUseFailure": "a PostToolUseFailure hook sees only the shell commands that fail",
        "Stop": "a Stop hook cannot make `opencode run` go on",
        "SubagentStop": "a SubagentStop hook cannot make the subagent go on",
    }
    server_tools = ".+_.+"

    def entries(self, placed: PlacedHook, context: HookContext) -> Iterator[PlacedEntry]:
        return iter(())

    def whole_files(self, placed: Sequence[PlacedHook]) -> dict[str, str]:
        rows = [
            [one.hook.event, one.launch.name, one.launch.digest, one.launch.role, self.matcher(one.hook)]
            for one in placed
        ]
        lines = "".join(f"  {json.dumps(row)},\n" for row in rows)
        return {OPENCODE_PLUGIN: shipped("opencode.js").replace("  // The hooks go here.\n", lines)} if rows else {}
