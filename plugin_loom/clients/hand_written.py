"""The places where people put components by hand, for any client, whether or not it is a target."""

from collections.abc import Mapping

from plugin_loom.components.component import Kind
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT

FOLDERS: Mapping[str, Kind] = {
    **{
        f".{name}/skills": SKILL
        for name in ("claude", "agents", "codex", "cursor", "gemini", "github", "kiro", "opencode")
    },
    **{f".{name}/commands": COMMAND for name in ("claude", "cursor", "gemini", "opencode")},
    **dict.fromkeys((".github/prompts", ".opencode/command"), COMMAND),
    **{f".{name}/agents": SUBAGENT for name in ("claude", "codex", "cursor", "gemini", "github", "opencode")},
    ".opencode/agent": SUBAGENT,
    **dict.fromkeys(
        (".claude/rules", ".cursor/rules", ".github/instructions", ".kiro/steering", ".opencode/rules"), RULE
    ),
    **dict.fromkeys((".opencode/plugins", ".opencode/plugin"), HOOKS),
}
"""The folders that hold one kind of component. Claude Code's come first, as its form says the most."""
SERVER_FILES: Mapping[str, str] = {
    **dict.fromkeys((".mcp.json", ".github/mcp.json", ".cursor/mcp.json", ".kiro/settings/mcp.json"), "mcpServers"),
    ".gemini/settings.json": "mcpServers",
    ".vscode/mcp.json": "servers",
    **dict.fromkeys((".codex/config.toml", ".loom/loom.toml"), "mcp_servers"),
    **dict.fromkeys((".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc"), "mcp"),
}
"""The files that declare servers, each with the key that holds them."""
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
HOOK_FILES = (
    *CLAUDE_SETTINGS,
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
)
HOOK_FOLDER = ".github/hooks"
"""Copilot reads every JSON file here."""
SWITCHES_FOR_HOOKS: Mapping[tuple[str, ...], bool | None] = {
    ("disableAllHooks",): True,
    ("hooksConfig", "enabled"): False,
    ("hooksConfig", "disabled"): None,
    ("features", "hooks"): False,
    ("features", "codex_hooks"): False,
    ("env", "PLUGIN_LOOM_HOOKS"): None,
}
"""The settings that keep hooks from running, each with the value that does so. None stands for any value."""
PATTERNS = (
    *(f"*{folder}/*" for folder in (*FOLDERS, HOOK_FOLDER)),
    *(f"*{file}" for file in dict.fromkeys((*SERVER_FILES, *HOOK_FILES))),
)
"""The patterns by which git lists all of these."""


def with_hand_written(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*patterns, *PATTERNS}))
