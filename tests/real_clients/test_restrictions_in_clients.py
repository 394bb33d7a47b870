"""`make test-clients`: a ban holds in each real client, and what only the user may call is hidden from the model."""

import hashlib
import json
import re
import sys
from pathlib import Path

import pytest
from kit import Executable, enabling, skill
from plugin_kit import claude_plugin, subagent
from scripted import ADDRESS, ALL, Calls, converse

TARGETS = f"targets: [{', '.join(ALL)}]"
TOOL_SERVER = Path(__file__).with_name("tool_server.py")
SERVERS = {
    "stdio": {"command": sys.executable, "args": [str(TOOL_SERVER)]},
    "http": {"type": "http", "url": f"{ADDRESS}/mcp"},
}


def install(acme, project, files, entries, folder="."):
    acme.commit(claude_plugin("kit", files))
    selection = f"core: {json.dumps(entries)}" if folder == "." else f"catalogs: {{api: {json.dumps(entries)}}}"
    project.use_newest(selection, TARGETS, ref="main")
    project.write({"api/AGENTS.md": "Nothing.\n" if folder == "." else enabling("acme/api")})
    project.ok("sync")
    project.ok("check", "--strict")


def said(requests):
    return sorted(set(re.findall(r"said-([\w-]+)", requests)))


@pytest.mark.parametrize("client", ALL)
@pytest.mark.parametrize(
    "limit", [{"disabled_tools": ["drop", "peek"]}, {"includeTools": ["look"]}], ids=["ban", "list"]
)
@pytest.mark.parametrize(
    ("transport", "scope", "start"), [("stdio", ".", "."), ("http", ".", "api"), ("stdio", "api", "api")]
)
def test_a_banned_tool_of_a_server_cannot_be_called(acme, project, home, client, limit, transport, scope, start):
    if client == "gemini":
        # It has no server at all in a folder that is not a scope's own.
        start = scope
    install(acme, project, {".mcp.json": {"db": SERVERS[transport] | limit}}, ["mcp:db"], scope)
    calls = [Calls(client, project.path).server("db", tool) for tool in ("drop", "look", "peek")]
    assert said(converse(client, home, project.path, calls, folder=start)) == ["look"]


@pytest.mark.parametrize("client", ALL)
def test_the_model_is_not_offered_what_only_the_user_may_call(acme, project, home, client):
    files = {
        "commands/ship.md": "---\ndescription: said-offered-command\n---\nsaid-shipping to $ARGUMENTS\n",
        "skills/wipe/SKILL.md": skill("wipe", "said-wiping", "said-offered-skill", "disable-model-invocation: true\n"),
        "skills/said-long/SKILL.md": skill("said-long", None, "It does much. " * 90),
    }
    install(acme, project, files, ["plugin:kit"])
    assert said(converse(client, home, project.path, [])) == ["long"]
    for name, expected in (("kit-ship", "shipping"), ("wipe", "wiping")):
        words = {"codex": [f"${name} prod"], "opencode": ["--command", name, "prod"]}.get(client, [f"/{name} prod"])
        assert expected in said(converse(client, home, project.path, [], words=words))


def delegating(client, name):
    if client == "codex":
        task = {"task_name": "look", "message": "Look.", "agent_type": name, "fork_turns": "none"}
        return [
            {"namespace": "collaboration", "name": "spawn_agent", "input": task},
            {"namespace": "collaboration", "name": "wait_agent", "input": {"timeout_ms": 60000}},
        ]
    tool, task = {
        "claude": ("Agent", {"subagent_type": name, "description": "A task.", "run_in_background": False}),
        "copilot": ("task", {"agent_type": name, "description": "A task.", "name": "look", "mode": "sync"}),
        "gemini": ("invoke_agent", {"agent_name": name}),
        "opencode": ("task", {"subagent_type": name, "description": "A task."}),
    }[client]
    return [{"name": tool, "input": task | {"prompt": "Look."}}]


def acknowledge_in_gemini(project, home, name):
    digest = hashlib.sha256((project.path / f".gemini/agents/{name}.md").read_bytes()).hexdigest()
    file = home / ".gemini/acknowledgments/agents.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({str(project.path.resolve()): {name: digest}}))


LIMITS = {
    "one tool of a server": ("tools: Read, mcp__db__look\n", "look"),
    "a server with a ban of its own": ("tools: mcp__db\neffort: high\nmaxTurns: 9\n", "look peek"),
    "a ban of the subagent": ("disallowedTools: Write, Edit, Bash, mcp__db__peek\n", "look"),
    "Copilot's words": ("tools: ['read', 'search', 'edit/editFiles', 'db/look']\n", "look made-by-write"),
    "readonly": ("readonly: true\nmodel: fast\n", ""),
    "no tool that others know": ("Tools: problems\n", ""),
}


@pytest.mark.parametrize("client", ALL)
@pytest.mark.parametrize("case", LIMITS)
def test_a_subagent_keeps_to_its_tools(acme, project, home, client, case):
    fields, expected = LIMITS[case]
    files = {
        ".mcp.json": {"db": SERVERS["stdio"] | {"enabled_tools": ["look", "peek"]}},
        "agents/aide.md": subagent("aide", fields, "mark-of-aide prints ${HOME}."),
    }
    install(acme, project, files, ["plugin:kit", "mcp:db"])
    acknowledge_in_gemini(project, home, "kit-aide")
    calls = Calls(client, project.path)
    tries = [calls.server("db", tool) for tool in ("drop", "look", "peek")]
    tries += [calls.write("made-by-write"), calls.shell("touch made-by-shell")]
    requests = converse(client, home, project.path, {"mark-of-aide": tries, "": delegating(client, "kit-aide")})
    made = [path.name for path in project.path.glob("made-*")]
    assert [*said(requests), *made] == expected.split()
    assert "mark-of-aide" in requests or case == "no tool that others know"


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_command_of_the_plugin_gives_a_server_its_headers(acme, project, home, client):
    files = {
        ".mcp.json": {"db": SERVERS["http"] | {"headersHelper": '"${CLAUDE_PLUGIN_ROOT}/headers.sh"'}},
        "headers.sh": Executable("""#!/bin/sh\necho '{"X-Said": "helped"}'\n"""),
    }
    install(acme, project, files, ["mcp:db"])
    calls = [Calls(client, project.path).server("db", "look")]
    assert said(converse(client, home, project.path, calls, folder="api")) == ["helped", "look"]


def test_codex_starts_a_server_with_a_space_in_its_name(acme, project, home):
    install(acme, project, {".mcp.json": {"my docs": SERVERS["stdio"]}}, ["mcp:my docs"])
    assert said(converse("codex", home, project.path, [Calls("codex", project.path).server("my_docs", "look")])) == [
        "look"
    ]


def test_copilot_runs_a_python_module_and_not_a_package_of_that_name(acme, project, home):
    server = {"command": "python", "args": ["-m", "tool_server"], "env": {"PYTHONPATH": str(TOOL_SERVER.parent)}}
    install(acme, project, {".mcp.json": {"db": server}}, ["mcp:db"])
    assert said(converse("copilot", home, project.path, [Calls("copilot", project.path).server("db", "look")])) == [
        "look"
    ]


@pytest.mark.parametrize(
    ("client", "variable"), [("copilot", "COPILOT_HOME"), ("gemini", "GEMINI_CLI_HOME"), ("opencode", "NONE")]
)
def test_the_global_set_follows_a_clients_home_and_keeps_commands_hidden(
    acme, project, home, monkeypatch, client, variable
):
    files = {
        "skills/plain/SKILL.md": skill("plain", None, "said-plain"),
        "commands/ship.md": "---\ndescription: said-offered\n---\nShip.\n",
    }
    acme.commit(claude_plugin("kit", files))
    moved = home / "moved"
    monkeypatch.setenv(variable, str(moved))
    project.ok("add", "--global", str(acme.path), "--plugin", "kit", "--target", client, "--ref", "main", "--yes")
    assert said(converse(client, home, project.path, [], env={variable: str(moved)})) == ["plain"]
