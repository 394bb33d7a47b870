"""One project with every kind of component, synced on Linux and under Wine with `autocrlf` on. This runs on Linux."""

import os
import subprocess
from pathlib import Path

import pytest
from kit import Executable, Project, enabling, skill
from plugin_kit import claude_plugin, hooks_file, remote, subagent

from plugin_loom.kinds.known import KINDS

PYTHON = Path(__file__).with_name("python.sh")
AUTOCRLF = {"GIT_CONFIG_PARAMETERS": "'core.autocrlf=true'"}
SERVERS = {
    "bundled": {"command": "${CLAUDE_PLUGIN_ROOT}/bin/serve"},
    "packaged": {"command": "npx", "args": ["-y", "some-server@1.2.3"]},
    "hosted": remote(),
}
PLUGIN = {
    ".mcp.json": {"mcpServers": SERVERS},
    "agents/critic.md": subagent("critic"),
    "bin/serve": Executable("#!/bin/sh\nexit 0\n"),
    "commands/ship.md": "---\ndescription: Ship it.\n---\n\nShip $ARGUMENTS.\n",
    "hooks/hooks.json": hooks_file("SessionStart", "${CLAUDE_PLUGIN_ROOT}/bin/serve"),
    "rules/style.md": "Keep changes small.\nName things plainly.\n",
    "shared/rules.md": "Be kind.\n",
    "skills/design/SKILL.md": skill("design"),
    "skills/planning/SKILL.md": skill("planning"),
    "skills/review/SKILL.md": skill("review", "Follow [the rules](../../shared/rules.md)."),
    "skills/review/caf\u00e9.md": "Men\u00fc.\n",
    "skills/review/logo.png": b"\x89PNG\r\n\x1a\n\0\n",
    "skills/review/run.bat": "@echo off\r\n",
    "skills/review/run.sh": Executable("#!/bin/sh\n"),
    "skills/testing/SKILL.md": skill("testing"),
}
CONFIG = """\
version: 2
targets: [agents, claude, copilot, codex, gemini, opencode, loom, cursor, vscode, kiro]
commitTargets: true
sources:
  - id: acme
    repo: ../acme
    ref: v1.0.0
    core: [review, design, planning, "command:ship", "agent:critic", "rule:style",
      "hooks:kit", "mcp:bundled", "mcp:packaged"]
    catalogs: {qa: [testing, "mcp:hosted"]}
  - {id: own, folder: tools, core: [deploy]}
overrides:
  acme/design: {mode: extend, path: overlays/design}
  acme/testing: {mode: replace, path: overlays/testing, reason: Ours.}
accept: {client-limit: "*"}
"""
AUTHORED = {
    "plugin-loom.yaml": CONFIG,
    "tests/AGENTS.md": enabling("acme/qa"),
    "overlays/design/SKILL.md": "Use our colours.\n",
    "overlays/testing/SKILL.md": skill("testing", "Test our way."),
    "tools/deploy/SKILL.md": skill("deploy"),
    ".plugin-loom/local-skills/notes/SKILL.md": skill("notes"),
    ".plugin-loom/local-skills/notes/run.sh": Executable("#!/bin/sh\n"),
}
OF_THIS_CHECKOUT = (".plugin-loom/state.json", ".plugin-loom/stamp.json")


def under_wine(folder, *arguments):
    env = os.environ | AUTOCRLF
    done = subprocess.run([PYTHON, *arguments], cwd=folder, env=env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def windows_git(folder, *arguments):
    return under_wine(folder, "-c", "import subprocess, sys; subprocess.check_call(sys.argv[1:])", "git", *arguments)


def windows_loom(project, *arguments):
    return under_wine(project.path, "-m", "plugin_loom", *arguments)


def windows_clone(project):
    windows_git(project.path, "clone", "-q", ".", "../windows")
    clone = Project(project.path.with_name("windows"), init=False)
    assert "\r\n" in clone.read("plugin-loom.yaml")
    assert "\r\n" in clone.read("overlays/design/SKILL.md")
    return clone


def contents(project):
    found = {name: content for name, (content, _, _) in project.snapshot().items() if content is not False}
    return {name: content for name, content in found.items() if name not in OF_THIS_CHECKOUT}


def generated_in(project, folder):
    """Without the files of rules, which people share, and whose line ends are git's to choose."""
    found = contents(Project(project.path / folder, init=False))
    return {name: content for name, content in found.items() if not name.endswith((".gitignore", ".gitattributes"))}


@pytest.fixture
def authored(tmp_path, project):
    """Committed with a patch that was captured on Linux, and with nothing that `sync` makes."""
    Project(tmp_path / "acme").commit(claude_plugin("kit", PLUGIN), tag="v1.0.0")
    project.commit(AUTHORED)
    project.ok("sync")
    project.edit(".agents/skills/planning/SKILL.md", "# planning", "# Our planning")
    project.ok("override", "patch", "acme/planning")
    project.git("add", "plugin-loom.yaml", "*.patch")
    project.git("commit", "-qm", "Patch")
    project.git("clean", "-qdfx")
    return project


def test_both_systems_make_the_same_lock_and_the_same_bytes(authored):
    windows = windows_clone(authored)
    by_people = set(contents(authored))
    authored.ok("sync")
    windows_loom(windows, "sync")
    on_linux = {name: content for name, content in contents(authored).items() if name not in by_people}
    on_windows = {name: content for name, content in contents(windows).items() if name not in by_people}
    assert sorted(on_windows) == sorted(on_linux)
    assert [name for name in on_linux if on_windows[name] != on_linux[name]] == []
    assert all(windows.lock[kind.section] for kind in KINDS)
    assert "# Our planning\n" in windows.read(".agents/skills/planning/SKILL.md")


def test_what_linux_committed_is_in_order_on_windows(authored):
    authored.ok("sync")
    authored.commit()
    windows = windows_clone(authored)
    windows_loom(windows, "check", "--strict")
    assert "Git for Windows" in windows_loom(windows, "sync", "--locked").stderr
    assert windows_git(windows.path, "status", "--porcelain").stdout == ""
    for folder in (".agents", ".claude/skills", ".plugin-loom/effective", ".plugin-loom/plugins"):
        assert generated_in(authored, folder)
        assert generated_in(windows, folder) == generated_in(authored, folder)
