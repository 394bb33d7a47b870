"""One conversation in a real client, in which the model makes the tool calls that a test gives it."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from clients import CALLER, CLIENTS, Client, obtain, run_in
from scripted_model import PORT

ADDRESS = f"http://127.0.0.1:{PORT}"
ALL = {client.name: client for client in [Client("claude", "@anthropic-ai/claude-code@2.1.358", (), None), *CLIENTS]}
MODEL_AT = {
    "claude": {"ANTHROPIC_BASE_URL": ADDRESS, "ANTHROPIC_API_KEY": "none"},
    "codex": {"MODEL_KEY": "none"},
    "copilot": {
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": ADDRESS,
        "COPILOT_MODEL": "claude-sonnet-4.6",
    },
    "gemini": {"GOOGLE_GEMINI_BASE_URL": ADDRESS, "GEMINI_MODEL": "gemini-2.5-pro"},
    # With a plugin file, opencode would wait a minute for a registry.
    "opencode": {"npm_config_offline": "true"},
}
STREAMING = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
"""With a prompt as an argument, Claude Code would wait for a hook with `asyncRewake`, as it could not be woken."""
WITHOUT_QUESTIONS = {
    "claude": ["--allowedTools", "Bash,Read,Write,Edit,mcp__db,mcp__plugin_kit_db", *STREAMING, "-p"],
    "codex": ["exec", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"],
    "copilot": ["--allow-all-tools", "-p"],
    "gemini": ["--approval-mode", "yolo", "-p"],
    "opencode": ["run", "--title", "none"],
}


@dataclass(frozen=True)
class Calls:
    """Spells tool calls for one client, in one folder."""

    client: str
    folder: Path

    def shell(self, command):
        if self.client == "codex":
            return self._in_codex("exec_command", {"cmd": command})
        name = {"claude": "Bash", "gemini": "run_shell_command"}.get(self.client, "bash")
        return {"name": name, "input": {"command": command, "description": "A step."}}

    def write(self, name, text="text"):
        path = str(self.folder / name)
        if self.client == "codex":
            return self.patch(f"*** Add File: {name}", f"+{text}")
        tool, path_key, text_key = {
            "claude": ("Write", "file_path", "content"),
            "copilot": ("create", "path", "file_text"),
            "gemini": ("write_file", "file_path", "content"),
            "opencode": ("write", "filePath", "content"),
        }[self.client]
        return {"name": tool, "input": {path_key: path, text_key: f"{text}\n"}}

    def edit(self, name, old, new):
        """Return the calls that read a file, as some clients insist on, and then replace a line of it."""
        path = str(self.folder / name)
        if self.client == "codex":
            return [self.patch(f"*** Update File: {name}", "@@", f"-{old}", f"+{new}")]
        reader, editor, path_key, old_key, new_key = {
            "claude": ("Read", "Edit", "file_path", "old_string", "new_string"),
            "copilot": ("view", "edit", "path", "old_str", "new_str"),
            "gemini": ("read_file", "replace", "file_path", "old_string", "new_string"),
            "opencode": ("read", "edit", "filePath", "oldString", "newString"),
        }[self.client]
        change = {path_key: path, old_key: old, new_key: new}
        if self.client == "gemini":
            change["instruction"] = "Change it."
        return [{"name": reader, "input": {path_key: path}}, {"name": editor, "input": change}]

    def patch(self, *lines):
        return self._in_codex("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]))

    def server(self, server, tool):
        if self.client == "codex":
            return self._in_codex(f"mcp__{server}__{tool}", {})
        spelling = {"claude": "mcp__{}__{}", "copilot": "{}-{}", "gemini": "mcp_{}_{}", "opencode": "{}_{}"}
        return {"name": spelling[self.client].format(server, tool), "input": {}}

    def _in_codex(self, tool, argument):
        return {"name": "exec", "input": f"text(await tools.{tool}({json.dumps(argument)}))"}


def converse(name, home, root, script, *, folder=".", flags=(), env=None, reaches_the_model=True, words=("hello",)):
    """Run a client that trusts `root` through a script, and return all that its model was sent.

    `script` is a list of calls, or a mapping as `scripted_model.py` describes it. plugin-loom is on the client's PATH.
    """
    client = ALL[name]
    program = obtain(client, home)
    _save_answers(Path((env or {}).get("GEMINI_CLI_HOME", home)), str(root.resolve()))
    (home / "script.json").write_text(json.dumps(script if isinstance(script, dict) else {"": script}))
    (home / "requests").write_text("")
    message = {"type": "user", "message": {"role": "user", "content": " ".join(words)}}
    (home / "stdin").write_text(json.dumps(message) + "\n" if name == "claude" else "")
    prompt = [] if name == "claude" else words
    path = os.pathsep.join([str(Path(sys.executable).parent), CALLER["PATH"]])
    variables = client.env | MODEL_AT[name] | {"PATH": path, "PWD": str(root / folder)} | (env or {})
    model = [sys.executable, Path(__file__).with_name("scripted_model.py"), home]
    command = [program, *flags, *WITHOUT_QUESTIONS[name], *prompt]
    if name == "copilot" and words[0].startswith("/"):
        # Copilot takes a slash command only in a terminal, where it then waits for more.
        command = [
            sys.executable,
            Path(__file__).with_name("in_a_terminal.py"),
            home / "requests",
            program,
            "-i",
            *words,
        ]
    _, out, err = run_in([*model, *command], root / folder, home, variables)
    requests = (home / "requests").read_text()
    assert requests or not reaches_the_model, out + err
    return requests


def _save_answers(home, root):
    """Save what each client does once its user has trusted the project and chosen a model."""
    provider = {"anthropic": {"options": {"baseURL": ADDRESS, "apiKey": "none"}}}
    documents = {
        ".claude.json": {"projects": {root: {"hasTrustDialogAccepted": True}}},
        ".copilot/config.json": {"trustedFolders": [root]},
        ".gemini/settings.json": {"security": {"auth": {"selectedType": "gemini-api-key"}}},
        ".gemini/trustedFolders.json": {root: "TRUST_FOLDER"},
        ".config/opencode/opencode.json": {"model": "anthropic/claude-sonnet-4-5", "provider": provider},
    }
    # The global set may have entries in these files.
    shared = [name for name in documents if name != ".copilot/config.json" and (home / name).exists()]
    saved = {name: json.loads((home / name).read_text()) for name in shared}
    texts = {name: json.dumps(saved.get(name, {}) | document) for name, document in documents.items()}
    codex = home / ".codex/config.toml"
    answers = (
        'model_provider = "script"\n'
        f'model_providers.script = {{name = "script", base_url = "{ADDRESS}", env_key = "MODEL_KEY"}}\n'
        f'projects."{root}".trust_level = "trusted"\n'
    )
    # These keys go first, as they would otherwise belong to the file's last table.
    lines = codex.read_text().splitlines(keepends=True) if codex.exists() else []
    texts[".codex/config.toml"] = answers + "".join(
        line for line in lines if not line.startswith(("model_provider", "projects."))
    )
    for name, text in texts.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
