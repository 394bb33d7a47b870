"""`make test-clients`: a whole plugin, as each real client uses it in its scope and not outside."""

import hashlib
import json
import re
import sys
from pathlib import Path

import pytest
from clients import CLIENTS, Client, listed, obtain, run_in
from kit import Executable, enabling, skill
from plugin_kit import claude_plugin, hooks_file
from stand_in import ADDRESS

HERE = Path(__file__).parent
CLAUDE = Client("claude", "@anthropic-ai/claude-code@2.1.358", (), read=None)
MODEL_AT = {
    "claude": {"ANTHROPIC_BASE_URL": ADDRESS, "ANTHROPIC_API_KEY": "none"},
    "codex": {"MODEL_KEY": "none"},
    "copilot": {"COPILOT_PROVIDER_BASE_URL": ADDRESS, "COPILOT_MODEL": "gpt-4.1"},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": ADDRESS, "GEMINI_MODEL": "gemini-2.5-pro"},
    "opencode": {"npm_config_offline": "true"},
}
ASK = {
    "claude": ["-p"],
    "codex": ["exec", "--dangerously-bypass-hook-trust"],
    "copilot": ["-p"],
    "gemini": ["-p"],
    "opencode": ["run", "--title", "none"],
}
CALL_THE_COMMAND = {
    "claude": ["/kit-greet"],
    "codex": ["$kit-greet"],
    "gemini": ["/kit-greet"],
    "opencode": ["--command", "kit-greet"],
}
"""Copilot calls a skill only in a conversation, so it is asked for its list."""
MARKS = ["mark-of-the-skill|/helping/SKILL.md", "mark-of-the-subagent", "mark-of-the-command"]
"""Codex may list a skill by its path alone. A name would not do, as Gemini CLI shows its model the folders."""


def users_answers(project):
    """What each client saves once its user has trusted the project and chosen a model."""
    root = str(project.path.resolve())
    subagent = project.path / "tests/.gemini/agents/kit-critic.md"
    provider = {"anthropic": {"options": {"baseURL": ADDRESS, "apiKey": "none"}}}
    documents = {
        ".claude.json": {"projects": {root: {"hasTrustDialogAccepted": True}}},
        ".copilot/config.json": {"trustedFolders": [root]},
        ".gemini/settings.json": {"security": {"auth": {"selectedType": "gemini-api-key"}}},
        ".gemini/trustedFolders.json": {root: "TRUST_FOLDER"},
        ".gemini/acknowledgments/agents.json": {
            f"{root}/tests": {"kit-critic": hashlib.sha256(subagent.read_bytes()).hexdigest()}
        },
        ".config/opencode/opencode.json": {"model": "anthropic/claude-sonnet-4-5", "provider": provider},
    }
    codex = [
        'model_provider = "stand-in"',
        f'model_providers.stand-in = {{name = "stand-in", base_url = "{ADDRESS}", env_key = "MODEL_KEY"}}',
        f'projects."{root}".trust_level = "trusted"',
    ]
    return {name: json.dumps(document) for name, document in documents.items()} | {
        ".codex/config.toml": "\n".join(codex)
    }


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def clone(acme, project, logs):
    """At another path than the checkout in which the clients' files were written."""
    log = str(logs / "servers")
    servers = {
        "bundled": {"command": sys.executable, "args": ["${CLAUDE_PLUGIN_ROOT}/server.py", log, "bundled"]},
        "plain": {"command": sys.executable, "args": [str(HERE / "stub_server.py"), log, "plain"]},
        "web": {"type": "http", "url": f"{ADDRESS}/mcp", "headers": {"Authorization": "Bearer ${WEB_TOKEN}"}},
    }
    files = {
        "skills/helping/SKILL.md": skill("helping", description="Has the mark-of-the-skill."),
        "agents/critic.md": "---\ndescription: Has the mark-of-the-subagent.\ntools: Read\ncolor: red\n---\nJudge.\n",
        "commands/greet.md": "---\ndescription: Greets.\n---\nSay mark-of-the-command.\n",
        "hooks/hooks.json": hooks_file("SessionStart", "${CLAUDE_PLUGIN_ROOT}/start.sh", ""),
        "start.sh": Executable(f"#!/bin/sh\necho started >> '{logs}/hooks'\n"),
        "server.py": (HERE / "stub_server.py").read_text(),
        ".mcp.json": json.dumps(servers),
    }
    acme.commit(claude_plugin("kit", files))
    source = 'allowEnv: [WEB_TOKEN]\ncatalogs: {qa: ["plugin:kit", "hooks:kit", "mcp:bundled", "mcp:plain", "mcp:web"]}'
    project.use_newest(source, "targets: [claude, codex, copilot, gemini, opencode]", ref="main")
    project.write({"tests/AGENTS.md": enabling("acme/qa")})
    project.ok("sync")
    cloned = project.clone()
    cloned.ok("sync", "--locked")
    return cloned


def taken(log):
    text = log.read_text() if log.exists() else ""
    log.unlink(missing_ok=True)
    return text


@pytest.mark.parametrize("client", [CLAUDE, *CLIENTS], ids=lambda client: client.name)
def test_a_client_uses_a_whole_plugin_in_its_scope_and_not_outside(clone, logs, home, client):
    program = obtain(client, home)
    for name, text in users_answers(clone).items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    env = client.env | MODEL_AT[client.name] | {"WEB_TOKEN": "from-the-variable"}

    def used(folder, prompt):
        words = [sys.executable, HERE / "stand_in.py", logs, program, *ASK[client.name], *prompt]
        _, out, err = run_in(words, clone.path / folder, home, env)
        requests = taken(logs / "requests")
        assert requests, out + err
        return {
            "marks": [mark for mark in MARKS if re.search(mark, requests)],
            "servers": sorted(set(taken(logs / "servers").splitlines())),
            "hooks": taken(logs / "hooks").splitlines(),
        }

    assert used(".", ["hello"]) == {"marks": [], "servers": [], "hooks": []}
    inside = used("tests", CALL_THE_COMMAND.get(client.name, ["hello"]))
    if client.name not in CALL_THE_COMMAND and "kit-greet" in listed(client, program, clone.path, "tests", home):
        inside["marks"].append("mark-of-the-command")
    assert inside == {
        "marks": MARKS,
        "servers": ["bundled", "plain", "web Bearer from-the-variable"],
        "hooks": ["started"],
    }
