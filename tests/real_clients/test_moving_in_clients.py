"""`make test-clients`: a repository before and after it moves in, a user's server, and an exported marketplace."""

import json
import sys
from pathlib import Path

import pytest
from clients import obtain, run_in
from kit import Executable, skill
from scripted import ALL, Calls, converse

SERVER = [sys.executable, str(Path(__file__).with_name("tool_server.py"))]
GUARD = {"matcher": "Bash", "hooks": [{"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/log.sh'}]}
REVIEW = skill("review", description="mark-of-skill")
BROWNFIELD = {
    ".claude/skills/review/SKILL.md": REVIEW,
    ".agents/skills/review/SKILL.md": REVIEW,
    ".claude/commands/deploy.md": "---\ndescription: mark-of-command\n---\nDeploy.\n",
    ".claude/agents/critic.md": "---\nname: critic\ndescription: mark-of-subagent\n---\nBe harsh.\n",
    ".claude/rules/style.md": "mark-of-rule\n",
    ".claude/hooks/log.sh": Executable('#!/bin/sh\necho ran >> "$HOME/hook-log"\n'),
    ".claude/settings.json": json.dumps({"enableAllProjectMcpServers": True, "hooks": {"PreToolUse": [GUARD]}}),
    ".mcp.json": json.dumps({"mcpServers": {"db": {"command": SERVER[0], "args": SERVER[1:]}}}),
    ".codex/config.toml": f'[mcp_servers.db]\ncommand = "{SERVER[0]}"\nargs = ["{SERVER[1]}"]\n',
    ".github/instructions/tone.instructions.md": '---\napplyTo: "**"\n---\nmark-of-instructions\n',
}
MARKS = ("skill", "command", "subagent", "rule", "instructions")
INSTALL = {
    "claude": ["plugin", "install", "team@team"],
    "codex": ["plugin", "add", "team@team"],
    "copilot": ["plugin", "install", "team@team"],
}


def times_listed(client, requests, mark):
    """Codex lists a skill by its path alone."""
    paths = {"skill": "/review/SKILL.md", "command": "/deploy/SKILL.md"} if client == "codex" else {}
    return requests.splitlines()[0].count(paths.get(mark, f"mark-of-{mark}"))


def loaded(client, home, project):
    """Count each component in the first prompt, the answers of the server, and the runs of the hook."""
    calls = Calls(client, project.path)
    log = home / "hook-log"
    log.write_text("")
    requests = converse(client, home, project.path, [calls.shell("touch done"), calls.server("db", "look")])
    counts = {mark: times_listed(client, requests, mark) for mark in MARKS}
    return counts | {"server": int("said-look" in requests), "hook": log.read_text().count("ran")}


@pytest.mark.parametrize("client", INSTALL)
def test_a_client_keeps_all_that_it_had_and_gains_the_rest(project, home, client):
    project.commit(BROWNFIELD)
    before = loaded(client, home, project)
    project.ok("import", "--from", "project", "--yes")
    after = loaded(client, home, project)
    assert before["skill"] == before["server"] == 1
    assert after == {name: number or 1 for name, number in before.items()}


@pytest.mark.parametrize("client", ALL)
def test_a_users_server_answers_in_an_unrelated_folder(project, home, client, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    project.ok("add", "-g", "--mcp", "db", "--target", client, "--yes", "--", *SERVER)
    assert "said-look" in converse(client, home, project.path, [Calls(client, project.path).server("db", "look")])


@pytest.mark.parametrize("client", INSTALL)
def test_a_client_installs_from_the_exported_marketplace(acme, project, home, tmp_path, client):
    acme.commit({"skills/review/SKILL.md": REVIEW})
    project.use_newest("core: [review]", "targets: [agents]", ref="main")
    project.ok("sync")
    project.ok("export", tmp_path / "team", "--marketplace")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    run_in(["git", "init"], elsewhere, home, {})
    program = obtain(ALL[client], home)
    for words in (["plugin", "marketplace", "add", tmp_path / "team"], INSTALL[client]):
        code, out, err = run_in([program, *words], elsewhere, home, ALL[client].env)
        assert code == 0, out + err
    assert times_listed(client, converse(client, home, elsewhere, []), "skill") == 1
