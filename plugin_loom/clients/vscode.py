"""VS Code, by its documentation: it has not been seen to load these. It reads Claude Code's files."""

from plugin_loom.clients.claude import CLAUDE_SERVERS, CLAUDE_SUBAGENTS
from plugin_loom.clients.client import SHARED_SKILLS, USER_SKILLS, Client
from plugin_loom.clients.hooks.claudes_files import VsCodeHooks

CLIENT = Client(
    "vscode",
    program="code",
    folders=(SHARED_SKILLS, CLAUDE_SUBAGENTS),
    user_folders=(USER_SKILLS,),
    files=(CLAUDE_SERVERS,),
    hooks=VsCodeHooks(),
)
