"""Decides whether a hook is meant for an input: by its scope, its matcher and its `if` rule."""

from __future__ import annotations

import os

from .matching import MATCHED_FIELDS, matches, may_hold
from .shell import TooComplexError, commands_in
from .values import TOOL_EVENTS, Hook, Json, object_at, text_at

_PATH_KEYS = ("file_path", "notebook_path", "path")


def is_in_scope(hook: Hook, given: Json, root: str, start: str) -> bool:
    """Return True if the client started in a scope, or started above one and now works in it."""
    if "." in hook.scopes:
        return True
    scopes = [os.path.join(root, scope) for scope in hook.scopes]
    if any(_is_within(start, scope) for scope in scopes):
        return True
    if hook.event not in TOOL_EVENTS:
        return False
    below = [scope for scope in scopes if _is_within(scope, start)]
    return any(_is_within(place, scope) for scope in below for place in _places(given, scope))


def _is_within(path: str, folder: str) -> bool:
    """Return True if the path leads into the folder, as it is written or by way of links."""
    if not os.path.isdir(folder):
        return False
    for step in (os.path.abspath(path), os.path.realpath(path)):
        # Comparing files and not names is also right on a file system that ignores case.
        while not (os.path.exists(step) and os.path.samefile(step, folder)):
            if step == os.path.dirname(step):
                break
            step = os.path.dirname(step)
        else:
            return True
    return False


def _places(call: Json, scope: str) -> list[str]:
    """Return the file of a call, or else the folders that it works in."""
    folder = text_at(call, "cwd")
    tool_input = object_at(call, "tool_input")
    files = [os.path.join(folder, tool_input[key]) for key in _PATH_KEYS if text_at(tool_input, key)]
    if files or call["tool_name"] != "Bash":
        return files or [folder]
    line = text_at(tool_input, "command")
    try:
        commands = commands_in(line)
    except TooComplexError:
        return [folder, scope] if os.path.basename(scope) in line else [folder]
    folders = [folder]
    for command in commands:
        if len(command.words) > 1 and command.words[0] in ("cd", "pushd"):
            # An earlier `cd` may have been in a subshell, so this one can lead from either folder.
            target = os.path.expanduser(command.words[-1])
            folders += [os.path.join(folder, target), os.path.join(folders[-1], target)]
    return folders


def as_meant(hook: Hook, given: Json, start: str) -> Json | None:
    """Return the input with the names that the hook's author knows, or None if the hook is not meant for it."""
    for spelled in (_with_names_in_plugin(hook, given), given):
        field = MATCHED_FIELDS.get(hook.event)
        # Claude Code tests the matchers of the events that only it has. A client may also leave a field out.
        if field in spelled and not matches(hook.matcher, text_at(spelled, field)):
            continue
        if hook.condition and not (hook.event in TOOL_EVENTS and may_hold(hook.condition, spelled, start)):
            continue
        return spelled
    return None


def _with_names_in_plugin(hook: Hook, given: Json) -> Json:
    names = hook.names_in_plugin
    renamed = dict(given)
    tool = text_at(given, "tool_name")
    for installed, in_plugin in names.items():
        if installed.startswith("mcp__") and tool.startswith(installed):
            renamed["tool_name"] = in_plugin + tool.removeprefix(installed)
    if text_at(given, "agent_type") in names:
        renamed["agent_type"] = names[given["agent_type"]]
    tool_input = object_at(given, "tool_input")
    if text_at(tool_input, "subagent_type") in names:
        renamed["tool_input"] = {**tool_input, "subagent_type": names[tool_input["subagent_type"]]}
    return renamed
