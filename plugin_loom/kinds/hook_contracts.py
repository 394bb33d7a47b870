"""Reads hooks that were written for Copilot, Cursor, Codex or Gemini into the shape that Claude Code's have.

Only the shape changes. Events and matchers keep their client's names, and each handler says whose contract it follows.
"""

import json
from collections.abc import Mapping
from typing import Any

from plugin_loom.discovery.plugin import Plugin

CONTRACT = "contract"
"""The key of a handler that names the client which the hook was written for, unless that is Claude Code."""
PROJECT_DIR = "projectDir"
"""The key of a handler that names the folder which its command takes for the project, as a path from the root."""

_ONLY_GEMINIS = {
    *("BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"),
    *("BeforeModel", "AfterModel", "BeforeToolSelection", "PreCompress"),
}
_ONLY_COPILOTS = {"userPromptSubmitted", "agentStop", "errorOccurred", "permissionRequest", "notification"}
_COPILOTS_KEYS = {"bash", "powershell", "timeoutSec", "cwd", "env"}


def in_claudes_shape(events: Any, plugin: Plugin) -> Any:
    """Return the groups of hooks by event. Whatever has no known shape is returned as it is, for the schema to name."""
    if not isinstance(events, dict) or not all(map(_is_list_of_objects, events.values())):
        return events
    contract = _contract(events, plugin)
    return {event: [_group(item, contract) for item in items] for event, items in events.items()}


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _contract(events: Mapping[str, list[dict[str, Any]]], plugin: Plugin) -> str:
    # Copilot and Cursor list handlers directly under an event, with no group around them.
    ungrouped = [item for items in events.values() for item in items if "hooks" not in item]
    if events.keys() & _ONLY_COPILOTS or any(item.keys() & _COPILOTS_KEYS for item in ungrouped):
        return "copilot"
    if ungrouped and any(event[:1].islower() for event in events):
        return "cursor"
    if events.keys() & _ONLY_GEMINIS or "${extensionPath}" in json.dumps(events) or plugin.layout.client == "gemini":
        return "gemini"
    if ungrouped and plugin.layout.client != "claude":
        return "copilot"
    return "codex" if plugin.layout.client == "codex" else "claude"


def _group(item: dict[str, Any], contract: str) -> dict[str, Any]:
    if "hooks" not in item and contract in ("copilot", "cursor"):
        handler = {key: value for key, value in item.items() if key != "matcher"}
        matcher = {"matcher": item["matcher"]} if "matcher" in item else {}
        return {**matcher, "hooks": [_handler({"type": "command", **handler}, contract)]}
    if not _is_list_of_objects(item.get("hooks")):
        return item
    return {**item, "hooks": [_handler(handler, contract) for handler in item["hooks"]]}


def _handler(written: Mapping[str, Any], contract: str) -> dict[str, Any]:
    """Return the handler with its command under `command`, and its timeout in seconds."""
    handler = {key: value for key, value in written.items() if key != CONTRACT}
    if contract == "claude":
        return handler
    if "bash" in handler:
        handler["command"] = handler.pop("bash")
    elif "powershell" in handler and "command" not in handler:
        handler |= {"command": handler.pop("powershell"), "shell": "powershell"}
    if "timeoutSec" in handler:
        handler["timeout"] = handler.pop("timeoutSec")
    if contract == "gemini" and type(handler.get("timeout")) in (int, float):
        handler["timeout"] /= 1000
    return {**handler, CONTRACT: contract}
