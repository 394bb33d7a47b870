"""The places where people put components by hand, for any client, whether or not it is a target."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from plugin_loom.base.filenames import HOME, LAUNCHER, PLUGIN_DATA, PLUGINS
from plugin_loom.clients.entries import ClientEntry
from plugin_loom.components.component import Kind
from plugin_loom.kinds.command import COMMAND
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT

FOLDERS: Mapping[str, Kind] = {
    **{
        f".{name}/skills": SKILL
        for name in ("claude", "agents", "codex", "cursor", "gemini", "github", "kiro", "opencode")
    },
    ".opencode/skill": SKILL,
    **{f".{name}/commands": COMMAND for name in ("claude", "cursor", "gemini", "opencode")},
    **dict.fromkeys((".github/prompts", ".opencode/command"), COMMAND),
    **{f".{name}/agents": SUBAGENT for name in ("claude", "codex", "cursor", "gemini", "github", "opencode")},
    **dict.fromkeys((".opencode/agent", ".opencode/modes", ".opencode/mode"), SUBAGENT),
    **dict.fromkeys(
        (".claude/rules", ".cursor/rules", ".github/instructions", ".kiro/steering", ".opencode/rules"), RULE
    ),
    **dict.fromkeys((".opencode/plugins", ".opencode/plugin", ".opencode/tools", ".opencode/tool"), HOOKS),
}
"""The folders that hold one kind of component. Claude Code's come first, as its form says the most."""
GEMINI_SETTINGS = ".gemini/settings.json"
OPENCODE_SETTINGS = (".opencode/opencode.json", ".opencode/opencode.jsonc", "opencode.json", "opencode.jsonc")
SERVER_FILES: Mapping[str, str] = {
    **dict.fromkeys((".mcp.json", ".github/mcp.json", ".cursor/mcp.json", ".kiro/settings/mcp.json"), "mcpServers"),
    GEMINI_SETTINGS: "mcpServers",
    ".vscode/mcp.json": "servers",
    **dict.fromkeys((".codex/config.toml", ".loom/loom.toml"), "mcp_servers"),
    **dict.fromkeys(OPENCODE_SETTINGS, "mcp"),
}
"""The files that declare servers, each with the key that holds them."""
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
COPILOT_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
HOOK_FILES = (
    *CLAUDE_SETTINGS,
    *COPILOT_SETTINGS,
    ".codex/hooks.json",
    ".codex/config.toml",
    GEMINI_SETTINGS,
    ".cursor/hooks.json",
)
HOOK_FOLDER = ".github/hooks"
"""Copilot reads every JSON file here."""
BUILT_IN_AGENTS = ("build", "plan", "general", "explore", "title", "summary", "compaction")
"""opencode's own agents, whose model and permissions people set under the same key as they declare new ones."""

Other = Literal["plugin", "marketplace", "setting", "submodule"]
"""What a repository can give a client, and a lock cannot have. A setting counts if it has the client run a command."""


class Inline(NamedTuple):
    """A key of a client's settings that declares something by itself, with no file of its own."""

    what: Kind | Other
    keys: str
    """The keys that lead to it, with dots between them. `*` is any member of an object, or any item of a list."""
    needs: str | None = None
    """A key without which the value declares nothing."""

    def leads_to(self, entry: ClientEntry) -> bool:
        wanted = self.keys.split(".")
        found = (*entry.container, entry.name)
        return len(wanted) == len(found) and all(key in ("*", name) for key, name in zip(wanted, found, strict=True))


_PLUGINS = (
    Inline("plugin", "enabledPlugins.*"),
    Inline("marketplace", "extraKnownMarketplaces.*"),
    Inline("marketplace", "additionalMarketplaces.*"),
)
_CLAUDES_COMMANDS = (
    *("statusLine", "subagentStatusLine", "fileSuggestion", "apiKeyHelper", "otelHeadersHelper", "proxyAuthHelper"),
    *("awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
)
_IN_CLAUDE = (*_PLUGINS, *(Inline("setting", key) for key in _CLAUDES_COMMANDS))
_IN_OPENCODE = (
    Inline(COMMAND, "command.*"),
    Inline(SUBAGENT, "agent.*"),
    Inline(SUBAGENT, "mode.*"),
    Inline(SKILL, "skills.paths.*"),
    Inline(SKILL, "skills.urls.*"),
    Inline(RULE, "instructions.*"),
    Inline("plugin", "plugin.*"),
    Inline("setting", "formatter.*", needs="command"),
    Inline("setting", "lsp.*", needs="command"),
)
INLINE: Mapping[str, tuple[Inline, ...]] = {
    **dict.fromkeys((*CLAUDE_SETTINGS, *COPILOT_SETTINGS), _IN_CLAUDE),
    **dict.fromkeys(OPENCODE_SETTINGS, _IN_OPENCODE),
    ".github/lsp.json": (Inline("setting", "lspServers.*", needs="command"),),
    ".codex/config.toml": (
        Inline(SUBAGENT, "agents.*"),
        Inline("plugin", "plugins.*", needs="enabled"),
        Inline("marketplace", "marketplaces.*"),
        Inline("setting", "notify"),
        Inline("setting", "model_providers.*.auth", needs="command"),
    ),
    GEMINI_SETTINGS: (
        Inline(SERVER, "mcp.serverCommand"),
        Inline("setting", "tools.discoveryCommand"),
        Inline("setting", "tools.callCommand"),
    ),
}
"""What each file can declare besides its servers and hooks."""
CLIENT_FOLDERS = frozenset(place.partition("/")[0] for place in (*FOLDERS, *SERVER_FILES) if "/" in place)
PATTERNS = (
    *(f"*{folder}*" for folder in CLIENT_FOLDERS),
    *("*.mcp.json", "*opencode.json*", "*.env", f"*{LAUNCHER}*", f"*/{HOME}"),
    *(f"{PLUGINS}/*", f"{PLUGIN_DATA}/*"),
)
"""The patterns by which git lists all of these, `.env` files, launchers and runtime data.

Git tries each on every file.
"""


def with_hand_written(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Return the patterns that list the hand-written places too. Those that are then needless are left out."""
    covered = tuple(f"*{folder}/" for folder in CLIENT_FOLDERS)
    return tuple(sorted({*PATTERNS, *(pattern for pattern in patterns if not pattern.startswith(covered))}))
