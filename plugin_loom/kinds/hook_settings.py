"""Giving a plugin's settings to its hooks. In a command, a value is a variable, and so never becomes shell code."""

import json
import re
import shlex
from typing import Any

from plugin_loom.content.variables import VARIABLE
from plugin_loom.discovery.settings import PLACEHOLDER, Settings, variable_name

OPTION = "CLAUDE_PLUGIN_OPTION_"
"""Claude Code gives a hook each setting in a variable that starts so."""


def with_settings(group: dict[str, Any], settings: Settings) -> dict[str, Any]:
    return {**group, "hooks": [_handler(handler, settings) for handler in group["hooks"]]}


def _handler(handler: dict[str, Any], settings: Settings) -> dict[str, Any]:
    if handler["type"] != "command":
        filled: dict[str, Any] = settings.filled(handler)
        return filled
    values = settings.known() | {key: settings.value(key) for key in PLACEHOLDER.findall(json.dumps(handler))}
    if not values or handler.get("shell") == "powershell":
        return handler
    command = shlex.join([handler["command"], *handler["args"]]) if "args" in handler else handler["command"]
    command = PLACEHOLDER.sub(lambda found: f"${{{OPTION}{variable_name(found[1])}}}", command)
    exports = [f"export {OPTION}{variable_name(key)}={_one_word(value)}; " for key, value in sorted(values.items())]
    rest = {key: value for key, value in handler.items() if key != "args"}
    return rest | {"command": "".join(exports) + command}


def _one_word(value: str) -> str:
    """Quote a value, and leave each `${NAME}` in it for the shell to fill in."""
    pieces = []
    position = 0
    for found in VARIABLE.finditer(value):
        default = re.sub(r'(["`\\])', r"\\\1", found[2] or "")
        variable = f"${{{found[1]}:-{default}}}" if default else f"${{{found[1]}}}"
        before = value[position : found.start()]
        pieces += [shlex.quote(before) if before else "", f'"{variable}"']
        position = found.end()
    rest = value[position:]
    return "".join(pieces) + (shlex.quote(rest) if rest or not pieces else "")
