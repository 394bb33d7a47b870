"""Copilot CLI, which reads Claude Code's files. With a file of its own as well, it would run each hook twice."""

from collections.abc import Iterator

from plugin_loom.base.errors import some
from plugin_loom.clients.claude import CLAUDE_SERVERS, CLAUDE_SUBAGENTS
from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client
from plugin_loom.clients.hooks.claudes_files import CopilotHooks
from plugin_loom.clients.user_folders import UserFolder
from plugin_loom.components.component import Component
from plugin_loom.content.variables import variables_in
from plugin_loom.kinds.server import SERVER
from plugin_loom.kinds.subagent import SUBAGENT


def _gaps(component: Component) -> Iterator[str]:
    if component.kind is SERVER and "GITHUB_TOKEN" in variables_in(component.config):
        yield "the client leaves `${GITHUB_TOKEN}` as text; name another variable under `servers`"
    if component.kind is SUBAGENT and component.config.get("disallowedTools"):
        yield f"a subagent is not known to be kept from {some(component.config['disallowedTools'])}"


CLIENT = Client(
    "copilot",
    program="copilot",
    folders=(SHARED_SKILLS, CLAUDE_SUBAGENTS),
    user_folders=(USER_SKILLS, UserFolder(CLAUDE_SUBAGENTS, ".copilot", "agents")),
    files=(CLAUDE_SERVERS,),
    gaps=_gaps,
    hooks_below_git_root="no hook runs",
    hooks=CopilotHooks(),
)
