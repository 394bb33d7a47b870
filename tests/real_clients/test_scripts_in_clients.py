"""`make test-clients`: a client loads a skill, and the path that its model gets runs the plugin's script."""

import re
import shutil

import pytest
from kit import Executable, skill
from plugin_kit import claude_plugin
from scripted import ALL, Calls, converse

FILES = {
    "skills/greet/SKILL.md": skill("greet", "Run sh ${CLAUDE_PLUGIN_ROOT}/scripts/greet.sh now."),
    "scripts/greet.sh": Executable('cat "$(dirname "$0")/../wording/hello.txt"\n'),
    "wording/hello.txt": "text-of-hello\n",
}
LOADERS = {
    "claude": ("Skill", "skill"),
    "copilot": ("skill", "skill"),
    "gemini": ("activate_skill", "name"),
    "opencode": ("skill", "name"),
}


def loading(calls, name):
    if calls.client == "codex":
        return calls.shell(f"cat .agents/skills/{name}/SKILL.md")
    tool, key = LOADERS[calls.client]
    return {"name": tool, "input": {key: name}}


@pytest.mark.parametrize("client", ALL)
def test_a_skill_runs_its_plugins_script(acme, project, home, client):
    if client == "opencode" and not shutil.which("rg"):
        pytest.skip("opencode needs ripgrep to load a skill")
    acme.commit(claude_plugin("kit", FILES))
    project.use_newest('core: ["plugin:kit"]', f"targets: [{', '.join(ALL)}]", ref="main")
    project.ok("sync")
    calls = Calls(client, project.path)
    loaded = converse(client, home, project.path, [loading(calls, "greet")])
    command = re.findall(r"Run (sh \S+greet\.sh) now", loaded)[-1]
    # opencode also reads Claude Code's folder, and that text says what its variable stands for.
    if client == "opencode":
        command = command.replace("${CLAUDE_SKILL_DIR}", str(project.path / ".claude/skills/greet"))
    assert "text-of-hello" in converse(client, home, project.path, [calls.shell(command)])
