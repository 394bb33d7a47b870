"""The settings with which each client switches off, or hides, a component that is installed."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from posixpath import normpath
from typing import Any, NamedTuple

from plugin_loom.clients.client import SKILL_KINDS
from plugin_loom.clients.hand_written import CLAUDE_SETTINGS, COPILOT_SETTINGS, GEMINI_SETTINGS, OPENCODE_SETTINGS
from plugin_loom.components.component import Kind
from plugin_loom.content.variables import texts_in
from plugin_loom.discovery.plugin import as_list
from plugin_loom.kinds.hooks import HOOKS
from plugin_loom.kinds.known import KINDS
from plugin_loom.kinds.rule import RULE
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.skill import SKILL
from plugin_loom.kinds.subagent import SUBAGENT
from plugin_loom.kinds.tools import in_tool_name
from plugin_loom.project.workspace import Workspace


class Required(NamedTuple):
    """A component that must not be hidden."""

    name: str
    kind: Kind
    config: Mapping[str, Any]
    workspace: Workspace


Hides = Callable[[Any, Required], bool]
"""A function that says whether a setting's value hides a component."""


class Switch(NamedTuple):
    keys: str
    """The keys that lead to the setting, with spaces between them, as a key may have dots."""
    kinds: tuple[Kind, ...]
    hides: Hides
    must_list: str | None = None
    """For a list of what is allowed, this is what the list lacks. `{}` stands for the component's name."""

    def remedy(self, value: Any, name: str) -> str:
        if self.must_list:
            return f"add `{self.must_list.format(name)}` to that list, or delete the list"
        if isinstance(value, list | dict) and self.hides is not _if_set:
            return f"delete the entry there that covers `{name}`"
        return "delete that setting"


def _if_set(value: Any, _required: Required) -> bool:
    return bool(value) and value not in ("0", "false")


def _if_false(value: Any, _required: Required) -> bool:
    return value is False


def _if_our_place_is_off(value: Any, _required: Required) -> bool:
    """VS Code takes a map from each place where it looks to true or false."""
    if not isinstance(value, dict):
        return False
    return any(is_on is False and normpath(place) in _OURS_IN_VS_CODE for place, is_on in value.items())


def _if_listed(value: Any, required: Required) -> bool:
    return not {required.name.lower(), in_tool_name(required.name).lower()}.isdisjoint(map(str.lower, texts_in(value)))


def _unless_listed(value: Any, required: Required) -> bool:
    return not _if_listed(value, required)


def _if_skill_tool_listed(value: Any, _required: Required) -> bool:
    """Gemini names a tool by its name or its class, and may put arguments in brackets behind that."""
    return any(text.partition("(")[0].strip() in _GEMINIS_SKILL_TOOL for text in texts_in(value))


def _unless_skill_tool_listed(value: Any, required: Required) -> bool:
    return not _if_skill_tool_listed(value, required)


def _if_server_listed(value: Any, required: Required) -> bool:
    """Claude Code names a server by its name, by a pattern for its URL, or by its whole command."""
    config = required.config
    for item in as_list(value):
        match item:
            case {"serverName": name} if name == required.name:
                return True
            case {"serverUrl": str(pattern)} if "url" in config and fnmatchcase(config["url"], pattern):
                return True
            case {"serverCommand": words} if words == [config.get("command"), *config.get("args", ())]:
                return True
    return False


def _unless_server_listed(value: Any, required: Required) -> bool:
    return not _if_server_listed(value, required)


def _if_overridden(value: Any, required: Required) -> bool:
    return isinstance(value, dict) and value.get(required.name, "on") != "on"


def _if_disabled(value: Any, required: Required) -> bool:
    override = value.get(required.name) if isinstance(value, dict) else None
    return isinstance(override, dict) and override.get("enabled") is False


def _if_codex_disables(value: Any, required: Required) -> bool:
    """Codex names a skill by its name, or by the path of its folder or its file."""
    disabled = [item for item in as_list(value) if isinstance(item, dict) and item.get("enabled") is False]
    return any(required.name in re.split(r"[/\\]", text) for text in texts_in(disabled))


def _if_excluded(value: Any, required: Required) -> bool:
    """Claude Code matches a rule's absolute path, which differs by machine. So any folder can stand for the root."""
    path = f"/.claude/rules/{required.name}.md"
    for pattern in texts_in(value):
        # Choices and groups are read as any text, which can only make the pattern match more.
        steps = re.sub(r"[?*+@!]?[{(].*[)}]", "**", pattern.replace("\\", "/")).split("/")
        for start, step in enumerate(steps):
            is_start = fnmatchcase(".claude", step) or step.startswith("**")
            rest = "/".join(steps[start:]).replace("**/", "*")
            if is_start and fnmatchcase(path, f"*/{rest}") and not _is_below_the_root(steps[:start], required):
                return True
    return False


def _is_below_the_root(steps: list[str], required: Required) -> bool:
    """Return True if the start of a pattern names a subfolder of the project, whose rules are not the root's."""
    named = [step for step in steps if step.strip("*.")]
    if ".claude" in named:
        # The pattern was judged from that step on.
        return True
    workspace = required.workspace
    if not named or fnmatchcase(workspace.root.name, named[-1]):
        return False
    return "node_modules" in named or workspace.watch("/".join(named))


def _if_claude_denies(value: Any, required: Required) -> bool:
    if required.kind is SERVER:
        server = f"mcp__{in_tool_name(required.name)}"
        return any(fnmatchcase(whole, rule) for rule in texts_in(value) for whole in (server, f"{server}__*"))
    tools = ("Agent", "Task") if required.kind is SUBAGENT else ("Skill",)
    for rule in texts_in(value):
        tool, _, name = rule.removesuffix(")").partition("(")
        if tool in tools and fnmatchcase(required.name, re.sub(r"[ :]\*$", "*", name).removeprefix("/") or "*"):
            return True
    return False


def _if_opencode_denies(value: Any, required: Required) -> bool:
    """Return True if an opencode setting turns the required component off.

    The last rule that matches decides. `permission` says `deny`, and the older `tools` says false.
    """
    if required.kind is SERVER:
        answer = _last_answer(value, f"{in_tool_name(required.name)}_*")
    else:
        answer = _last_answer(_last_answer(value, "task" if required.kind is SUBAGENT else "skill"), required.name)
    return answer is False or answer == "deny"


def _last_answer(rules: Any, name: str) -> Any:
    if not isinstance(rules, dict):
        return rules
    return next((rules[pattern] for pattern in reversed(rules) if fnmatchcase(name, pattern)), None)


_CALLED = (*SKILL_KINDS, SUBAGENT, SERVER)
_NO_HOOKS = Switch("disableAllHooks", (HOOKS,), _if_set)
STARTING_A_HOOK = ("PLUGIN_LOOM_HOOKS", "PATH", "SHELL", "BASH_ENV", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES")
"""The variables that can keep the shell from reaching the launcher, or make a guard optional."""
_STARTING_CLAUDES_HOOK = (*STARTING_A_HOOK, "CLAUDE_CODE_SHELL", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_PROJECT_DIR")
_IN_CLAUDE = (
    _NO_HOOKS,
    *(Switch(f"env {name}", (HOOKS,), _if_set) for name in _STARTING_CLAUDES_HOOK),
    Switch("env CLAUDE_CODE_SIMPLE", KINDS, _if_set),
    Switch("env CLAUDE_CODE_SAFE_MODE", KINDS, _if_set),
    Switch("env CLAUDE_CODE_DISABLE_CLAUDE_MDS", (RULE,), _if_set),
    Switch("claudeMdExcludes", (RULE,), _if_excluded),
    Switch("skillOverrides", SKILL_KINDS, _if_overridden),
    Switch("permissions deny", _CALLED, _if_claude_denies),
    Switch("disabledMcpjsonServers", (SERVER,), _if_listed),
    Switch("deniedMcpServers", (SERVER,), _if_server_listed),
    Switch("allowedMcpServers", (SERVER,), _unless_server_listed, must_list='{{"serverName": "{}"}}'),
)
_IN_COPILOT = (
    _NO_HOOKS,
    Switch("disabledSkills", SKILL_KINDS, _if_listed),
    Switch("disabledMcpServers", (SERVER,), _if_listed),
)
_IN_CODEX = (
    Switch("features hooks", (HOOKS,), _if_false),
    Switch("features codex_hooks", (HOOKS,), _if_false),
    Switch("features multi_agent", (SUBAGENT,), _if_false),
    Switch("skills config", SKILL_KINDS, _if_codex_disables),
)
_GEMINIS_SKILL_TOOL = ("activate_skill", "ActivateSkillTool")
_IN_GEMINI = (
    Switch("hooksConfig enabled", (HOOKS,), _if_false),
    Switch("hooksConfig disabled", (HOOKS,), _if_set),
    Switch("tools enableHooks", (HOOKS,), _if_false),
    Switch("skills enabled", SKILL_KINDS, _if_false),
    Switch("skills disabled", SKILL_KINDS, _if_listed),
    Switch("tools exclude", (SKILL,), _if_skill_tool_listed),
    Switch("tools core", (SKILL,), _unless_skill_tool_listed, must_list="activate_skill"),
    Switch("experimental enableAgents", (SUBAGENT,), _if_false),
    Switch("agents overrides", (SUBAGENT,), _if_disabled),
    Switch("mcp excluded", (SERVER,), _if_listed),
    Switch("mcp allowed", (SERVER,), _unless_listed, must_list="{}"),
)
_IN_OPENCODE = (Switch("permission", _CALLED, _if_opencode_denies), Switch("tools", _CALLED, _if_opencode_denies))
_OURS_IN_VS_CODE = (
    *(".agents/skills", ".claude/agents", ".github/agents", ".claude/rules", ".github/instructions"),
    *(".claude/settings.json", ".github/hooks", ".github/hooks/plugin-loom.json"),
)
_IN_VS_CODE = (
    Switch("chat.useHooks", (HOOKS,), _if_false),
    Switch("chat.useClaudeHooks", (HOOKS,), _if_false),
    Switch("chat.hookFilesLocations", (HOOKS,), _if_our_place_is_off),
    Switch("chat.instructionsFilesLocations", (RULE,), _if_our_place_is_off),
    Switch("chat.useAgentSkills", SKILL_KINDS, _if_false),
    Switch("chat.agentSkillsLocations", SKILL_KINDS, _if_our_place_is_off),
    Switch("chat.agentFilesLocations", (SUBAGENT,), _if_our_place_is_off),
)


class Settings(NamedTuple):
    """One client's files of settings."""

    places: tuple[str, ...]
    switches: tuple[Switch, ...]


SETTINGS: Mapping[str, Settings] = {
    "claude": Settings(CLAUDE_SETTINGS, _IN_CLAUDE),
    "copilot": Settings((*COPILOT_SETTINGS, *CLAUDE_SETTINGS, ".github/hooks/plugin-loom.json"), _IN_COPILOT),
    "codex": Settings((".codex/config.toml",), _IN_CODEX),
    "gemini": Settings((GEMINI_SETTINGS,), _IN_GEMINI),
    "opencode": Settings(OPENCODE_SETTINGS, _IN_OPENCODE),
    "vscode": Settings((".vscode/settings.json",), _IN_VS_CODE),
}
"""The settings of each client, by its name as a target."""
