"""The keys of a subagent's frontmatter, in one form whichever client it was written for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from plugin_loom.base import yamltree
from plugin_loom.base.values import frozen
from plugin_loom.content import frontmatter
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds import models
from plugin_loom.kinds.tools import READING, server_and_tool, split_tools, tool_and_pattern, tools_meant
from plugin_loom.kinds.user_only import USER_ONLY, is_true

ALLOWED = "tools"
BANNED = "disallowedTools"
_USUAL_KEYS = {
    **dict.fromkeys(("tools", "allowedtools"), ALLOWED),
    **dict.fromkeys(("disallowedtools", "excludetools"), BANNED),
    **dict.fromkeys(("maxturns", "steps", "maxsteps"), "maxTurns"),
    **dict.fromkeys(("background", "isbackground"), "background"),
    **{key: key for key in ("model", "readonly", "permission", "hooks")},
    "permissionmode": "permissionMode",
    "mcpservers": "mcpServers",
    "disablemodelinvocation": USER_ONLY,
}
"""The usual spelling of a key, by its letters alone."""
_RUN_CODE = ("hooks", "mcpServers")
"""Claude Code obeys these in a project's subagent, but not in a plugin's. They would run what nobody selected."""
_NARROWING_MODES = ("plan", "dontAsk")


@frozen
class SubagentKeys:
    fields: dict[str, Any]
    """What the author set, under the usual keys. A list of tools has the author's own words."""
    limits: dict[str, Any]
    """The restrictions that every client must keep, with Claude Code's names for tools."""
    left_out: list[str]
    """The keys, as written, that run code or widen rights."""
    for_claude: dict[str, str | None]
    """The keys that Claude Code's file needs with another value, as YAML. None takes a key out."""


def read_keys(document: frontmatter.Document) -> SubagentKeys:
    written = {key: value for key, value in (document.fields.data() or {}).items() if value not in (None, "")}
    left_out = [key for key, value in written.items() if _widens(usual_key(key), value)]
    fields: dict[str, Any] = {}
    for key, value in written.items():
        if key not in (*left_out, "name", "description"):
            for usual, usual_value in _usual_fields(usual_key(key), value):
                _add(fields, usual, usual_value)
    in_claude = _limits(fields, is_read_only="readonly" in fields)
    # Only Claude Code has a plan mode, so elsewhere the list of tools has to keep the subagent from writing.
    limits = _limits(fields, is_read_only="readonly" in fields or fields.get("permissionMode") == "plan")
    if USER_ONLY in fields:
        limits[USER_ONLY] = True
    changes = dict.fromkeys(left_out) | _changes_for_claude(written, fields, in_claude)
    return SubagentKeys(fields, limits, left_out, changes)


def usual_key(key: str) -> str:
    return _USUAL_KEYS.get(re.sub("[-_ ]", "", key.lower()), key)


def _widens(key: str, value: object) -> bool:
    return key in _RUN_CODE or (key == "permissionMode" and value not in _NARROWING_MODES)


def _usual_fields(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield what one key says. A key that says nothing, such as `readonly: false`, yields nothing."""
    if key in ("readonly", USER_ONLY):
        if is_true(value):
            yield key, True
    elif key == "permission":
        yield from _opencodes_permissions(value if isinstance(value, dict) else {"*": value})
    elif key == ALLOWED and isinstance(value, dict):
        yield from _opencodes_permissions({tool: "allow" if is_true(on) else "deny" for tool, on in value.items()})
        if all(map(is_true, value.values())):
            yield ALLOWED, list(value)
    elif key in (ALLOWED, BANNED):
        words = split_tools(as_list(value) if not isinstance(value, dict) else value)
        if "*" not in words:
            yield key, words
        elif key == BANNED:
            yield ALLOWED, []
    elif key == "model":
        # Copilot takes a list, and uses the first model that it has.
        named = [str(model) for model in as_list(value)[:1] if model != models.INHERIT]
        yield from ((key, model) for model in named)
    else:
        yield key, value


def _opencodes_permissions(rules: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Read opencode's `permission`. A tool that is denied in part counts as denied."""
    if rules.get("*") == "deny":
        yield ALLOWED, [_opencodes_word(tool) for tool, rule in rules.items() if rule in ("allow", "ask")]
    for tool, rule in rules.items():
        answers = list(rule.values()) if isinstance(rule, dict) else [rule]
        if "deny" in answers and tool != "*":
            yield BANNED, [_opencodes_word(tool)]
        elif "ask" in answers:
            yield f"permission.{tool}", "ask"


def _opencodes_word(tool: str) -> str:
    """Write opencode's `server_tool` as Copilot does, as that cannot be taken for another tool."""
    is_of_server = "_" in tool and not tools_meant(tool) and tool not in ("external_directory", "doom_loop")
    return tool.replace("_", "/", 1) if is_of_server else tool


def _add(fields: dict[str, Any], key: str, value: Any) -> None:
    """Set a key. Where two spellings limit the tools, both limits hold."""
    if key == BANNED:
        value = [*fields.get(key, ()), *value]
    elif key == ALLOWED and key in fields:
        value = [word for word in value if set(tools_meant(word)) <= set(_meant(fields[key]))]
    fields[key] = value


def _limits(fields: Mapping[str, Any], *, is_read_only: bool) -> dict[str, Any]:
    limits = {key: _meant(fields[key]) for key in (ALLOWED, BANNED) if key in fields}
    if is_read_only:
        limits[ALLOWED] = [tool for tool in limits.get(ALLOWED, READING) if _only_reads(tool)]
    return limits


def _only_reads(tool: str) -> bool:
    """Return whether a read-only subagent keeps a tool. Its author chose any server's tool that it lists."""
    return tool_and_pattern(tool)[0] in READING or server_and_tool(tool) is not None


def _meant(words: list[str]) -> list[str]:
    return list(dict.fromkeys(tool for word in words for tool in tools_meant(word)))


def _changes_for_claude(
    written: Mapping[str, Any], fields: Mapping[str, Any], limits: Mapping[str, list[str]]
) -> dict[str, str | None]:
    changes: dict[str, str | None] = {}
    for key in (ALLOWED, BANNED):
        value = written.get(key, "*")
        read_by_claude = [] if isinstance(value, dict) else list(dict.fromkeys(split_tools(as_list(value))))
        if isinstance(value, dict) or read_by_claude != limits.get(key, ["*"]):
            changes[key] = _list_of(limits[key]) if key in limits else None
    if "model" in fields:
        model = models.for_claude(fields["model"])
        if model != written.get("model"):
            changes["model"] = model and yamltree.scalar(model)
    for key in ("permissionMode", "maxTurns", "background"):
        if isinstance(fields.get(key), str) and key not in written:
            changes[key] = fields[key] if fields[key].isalnum() else yamltree.quoted(fields[key])
    misspelled = [key for key in written if usual_key(key) != key and usual_key(key) in changes]
    return dict.fromkeys(misspelled) | changes


def _list_of(tools: list[str]) -> str:
    return yamltree.scalar(", ".join(tools)) if tools else "[]"
