"""Skills over MCP. This is the only module that imports the SDK, which is optional and slow to load."""

import base64
import posixpath
import signal
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from mcp.extensions.skills.catalog import SkillCatalog
from mcp.extensions.skills.server import Skills
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import BlobResourceContents, EmbeddedResource, TextContent, ToolAnnotations

from plugin_loom.base.errors import Problem, suggest, warning
from plugin_loom.base.version import VERSION
from plugin_loom.cli.terminal import Terminal
from plugin_loom.operations.serve import Served, ServedSkill

_INSTRUCTIONS = (
    "Skills are instructions for particular tasks in this project. Call list_skills to see which there are, "
    "and read_skill before you start a task that one of them describes."
)


class Tools:
    """These tools serve clients that lack the skills extension.

    The docstrings of the methods are what the model reads.
    """

    def __init__(self, skills: Sequence[ServedSkill], rules: Mapping[str, str] | None = None) -> None:
        # The model calls these tools, so they must not offer what only the user may call.
        self._skills = {skill.name: skill for skill in skills if not skill.is_restricted}
        self._rules = rules or {}

    def read_rule(self, name: str) -> str:
        """Read a rule of this folder that the server's instructions point at."""
        if name not in self._rules:
            raise ToolError(f"there is no rule `{name}` in this folder; {suggest(name, self._rules, 'rules')}")
        return self._rules[name]

    def list_skills(self) -> dict[str, list[dict[str, str]]]:
        """List this folder's skills, each with its name and a description of when to use it."""
        return {"skills": [{"name": skill.name, "description": skill.description} for skill in self._skills.values()]}

    def read_skill(self, name: str, path: str = "SKILL.md") -> TextContent | EmbeddedResource:
        """Read a skill's instructions, or another of its files by its path from the skill's folder."""
        skill = self._skills.get(name)
        if skill is None:
            raise ToolError(f"there is no skill `{name}` in this folder; {suggest(name, self._skills, 'skills')}")
        inside = posixpath.normpath(path)
        if posixpath.isabs(inside) or inside.split("/")[0] == "..":
            raise ToolError(f"`{path}` is outside the skill `{name}`; give a path from the skill's own folder")
        if inside not in skill.files:
            raise ToolError(f"the skill `{name}` has no file `{path}`; {suggest(inside, skill.files, 'files')}")
        return _content(f"skill://{name}/{quote(inside)}", skill.files[inside])


def serve(terminal: Terminal, served: Served) -> None:
    """Serve the skills until the client closes stdin."""
    warnings = list(served.warnings)
    extension = Skills(extension_catalog(served.skills, warnings))
    terminal.warnings(warnings)
    terminal.settle()
    instructions = f"{_INSTRUCTIONS}\n\n{served.instructions}".strip()
    server = MCPServer(
        "plugin-loom", version=VERSION, instructions=instructions, extensions=[extension], log_level="WARNING"
    )
    tools = Tools(served.skills, served.rules)
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    server.add_tool(tools.list_skills, annotations=read_only)
    server.add_tool(tools.read_skill, annotations=read_only, structured_output=False)
    if served.rules:
        server.add_tool(tools.read_rule, annotations=read_only, structured_output=False)
    # There is nothing to undo, and an exception would wait for the thread that reads stdin.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    server.run("stdio")


def extension_catalog(skills: Sequence[ServedSkill], warnings: list[Problem]) -> SkillCatalog:
    """Return the skills that MCP's skills extension accepts, and warn of the others.

    The extension is stricter about frontmatter than clients are. A skill that it refuses does not stop the rest.
    """
    accepted = []
    for skill in skills:
        try:
            accepted.append(SkillCatalog({f"{skill.name}/{path}": data for path, data in skill.files.items()}))
        except ValueError as refused:
            message = f"the skills extension cannot take `{skill.name}`, so only the plain tools offer it"
            hint = "mend it, if need be with a `patch` override"
            warnings.append(warning("serve-tools-only", message, hint=hint, details=[str(refused)]))
    catalog = SkillCatalog(*accepted)
    # A SKILL.md deeper in a skill, such as a template, is one of its files and no skill that the project chose.
    served = {f"skill://{skill.name}/SKILL.md" for skill in skills}
    catalog.skills = {uri: entry for uri, entry in catalog.skills.items() if uri in served}
    return catalog


def _content(uri: str, data: bytes) -> TextContent | EmbeddedResource:
    try:
        return TextContent(text=data.decode())
    except UnicodeDecodeError:
        blob = base64.b64encode(data).decode()
        return EmbeddedResource(resource=BlobResourceContents(uri=uri, mime_type="application/octet-stream", blob=blob))
