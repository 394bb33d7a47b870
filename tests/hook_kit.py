"""Projects with hooks, and calls of their entries with the input, folder and variables that each real client gives."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from kit import Executable
from plugin_kit import claude_plugin

COMMITTED = ".claude/settings.json"
LOCAL = ".claude/settings.local.json"
TARGETS = "targets: [claude, copilot, codex, gemini, opencode, cursor, vscode]"
CLIENTS = ["claude", "copilot", "codex", "gemini", "opencode", "cursor", "vscode"]
LOGGER = Executable('#!/bin/sh\ncat >> "$HOME/calls"\necho >> "$HOME/calls"\n')
LOG = '"${CLAUDE_PLUGIN_ROOT}/log.sh"'
REFUSE = "echo no-way >&2; exit 2"

_FILES = {"codex": ".codex/hooks.json", "gemini": ".gemini/settings.json", "cursor": ".cursor/hooks.json"}
_EVENTS = {
    "gemini": {"PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "Stop": "AfterAgent"},
    "cursor": {"PreToolUse": "preToolUse", "PostToolUse": "postToolUse", "SessionStart": "sessionStart"},
}
_SHELLS = {"gemini": "run_shell_command", "opencode": "bash", "cursor": "Shell", "vscode": "run_in_terminal"}
_CALLS = itertools.count()


def hook(command, event="PreToolUse", matcher="Bash", **keys):
    return event, {"matcher": matcher, "hooks": [{"type": "command", "command": command, **keys}]}


def plugin_with(*hooks, **files):
    events = {}
    for event, group in hooks:
        events.setdefault(event, []).append(group)
    return claude_plugin("kit", {"hooks/hooks.json": {"hooks": events}, "log.sh": LOGGER, **files})


def install(acme, project, *hooks, source='core: ["hooks:kit"]', rest=TARGETS):
    acme.commit(plugin_with(*hooks))
    project.use_newest(source, rest, ref="main")
    project.ok("sync")
    return project


def logged(home):
    """Return the inputs that `LOG` was given since the last look."""
    file = home / "calls"
    lines = file.read_text().splitlines() if file.exists() else []
    file.unlink(missing_ok=True)
    return [json.loads(line) for line in lines if line]


def shell(client, command):
    return {"tool_name": _SHELLS.get(client, "Bash"), "tool_input": {"command": command}}


def write(client, path):
    name, tool_input = {
        "claude": ("Write", {"file_path": str(path), "content": "text\n"}),
        "copilot": ("Write", {"path": str(path), "file_text": "text\n"}),
        "codex": ("apply_patch", {"command": f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch"}),
        "gemini": ("write_file", {"file_path": str(path), "content": "text\n"}),
        "opencode": ("write", {"filePath": str(path), "content": "text\n"}),
        "cursor": ("Write", {"file_path": str(path), "content": "text\n"}),
        "vscode": ("create_file", {"filePath": str(path), "content": "text\n"}),
    }[client]
    return {"tool_name": name, "tool_input": tool_input}


def only_programs(folder, *names):
    """Return a PATH with the shell's usual tools and the named programs, and no others."""
    folder.mkdir(exist_ok=True)
    usual = ("sh", "cat", "grep", "mkdir", "sleep", "timeout", "git")
    for name in (*usual, *names):
        found = sys.executable if name == "python3" else shutil.which(name, path=_path())
        if found and not (folder / name).exists():
            (folder / name).symlink_to(found)
    return str(folder)


def _path():
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def commands(project, client, event="PreToolUse", folder=".", file=None):
    """Return the command of each entry that a client has for an event."""
    if client == "opencode":
        rows = re.findall(rf'\["{event}", "(\S+)", "(\w+)"', project.read(".opencode/plugins/plugin-loom.js"))
        return [f"sh '{project.path}/.plugin-loom/run' . {name} {digest} opencode" for name, digest in rows]
    file = file or _FILES.get(client, COMMITTED)
    if client in ("gemini", "cursor"):
        file = f"{folder}/{file}"
    groups = (
        project.json(file)["hooks"].get(_EVENTS.get(client, {}).get(event, event), []) if project.exists(file) else []
    )
    return [handler["command"] for group in groups for handler in group.get("hooks", [group])]


class Caller:
    """A client that was started in a folder of a project. It calls every entry, as if it ignored matchers."""

    def __init__(self, project, client, folder=".", **env):
        self.project = project
        self.client = client
        self.folder = folder
        self.start = project.path / folder
        self.cwd = project.path if client == "copilot" else self.start
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CLAUDE", "COPILOT"))}
        own = {
            "claude": {"CLAUDECODE": "1", "CLAUDE_PROJECT_DIR": str(self.start)},
            "copilot": {"COPILOT_CLI": "1", "CLAUDE_PROJECT_DIR": str(project.path)},
            "gemini": {"CLAUDE_PROJECT_DIR": str(self.start)},
            "cursor": {"CLAUDE_PROJECT_DIR": str(self.start)},
        }
        self.env = inherited | {"PATH": _path()} | own.get(client, {}) | env

    def input(self, fields, event="PreToolUse"):
        own = {"timestamp": str(next(_CALLS))} if self.client in ("copilot", "gemini", "vscode") else {}
        if self.client == "cursor":
            own = {"cursor_version": "3", "generation_id": str(next(_CALLS))}
        name = _EVENTS.get(self.client, {}).get(event, event)
        return json.dumps({"session_id": "s", "cwd": str(self.start), "hook_event_name": name, **own, **fields})

    def run(self, command, given):
        options = {"cwd": self.cwd, "env": self.env, "input": given, "encoding": "utf-8", "capture_output": True}
        return subprocess.run(["sh", "-c", command], check=False, **options)

    def call(self, fields, event="PreToolUse"):
        """Return the finished process of the event's only entry."""
        (command,) = commands(self.project, self.client, event, self.folder)
        return self.run(command, self.input(fields, event))

    def effect(self, fields):
        return effect(self.client, self.call(fields))


def effect(client, done):
    """Return what a client makes of a PreToolUse entry's answer: `runs`, `asks` or `refuses`."""
    if done.returncode == 2 and (done.stderr.strip() or client in ("claude", "copilot")):
        return "refuses"
    if done.returncode:
        return (
            "refuses" if client in ("copilot", "opencode") or (client == "gemini" and done.returncode > 1) else "runs"
        )
    answer = json.loads(done.stdout or "{}")
    if client in ("gemini", "opencode"):
        return "refuses" if answer.get("decision") == "block" else "runs"
    if client == "cursor":
        return "refuses" if answer.get("permission") == "deny" else "runs"
    specific = answer.get("hookSpecificOutput", {})
    if client == "codex":
        is_refused = specific.get("permissionDecision") == "deny" and specific.get("permissionDecisionReason")
        return "refuses" if is_refused else "runs"
    return {"deny": "refuses", "ask": "asks"}.get(specific.get("permissionDecision"), "runs")
