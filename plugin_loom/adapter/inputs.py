"""Turns a client's input for a hook into the inputs that Claude Code would have given."""

from __future__ import annotations

import json
import os
import re
import time

from .patches import calls_in_patch
from .tools import FOLDER_KEYS, PATCH, SERVER_TOOL, TOOLS
from .values import TOOL_EVENTS, InputError, Json, object_at, text_at

_FIELDS = {
    "sessionId": "session_id",
    "conversation_id": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolInput": "tool_input",
    "toolArgs": "tool_input",
    "tool_result": "tool_response",
    "result_json": "tool_response",
    "tool_output": "tool_response",
    "prompt_response": "last_assistant_message",
    "subagent_type": "agent_type",
    "error_message": "error",
}
_VALUES = {
    "source": {"new": "startup"},
    "reason": {"complete": "other", "exit": "other", "user_exit": "prompt_input_exit"},
    "notification_type": {"ToolPermission": "permission_prompt"},
}
_PATCH_KEYS = ("command", "patchText", "input", "patch")
_COPILOTS_MESSAGE = b'{"type":"assistant.message"'
_SECONDS_FOR_A_TRANSCRIPT = 2


def parse(data: bytes) -> Json:
    try:
        payload = json.loads(data)
    except ValueError as fault:
        raise InputError(f"it is not JSON: {fault}") from None
    if not isinstance(payload, dict):
        raise InputError("it is not a JSON object")
    return payload


def client_behind(payload: Json) -> str:
    """Tell apart the four clients that read Claude Code's files.

    The input decides before the environment does, as one client can be started from the shell of another.
    """
    if "cursor_version" in payload:
        return "cursor"
    if "CLAUDECODE" in os.environ and "timestamp" not in payload:
        return "claude"
    if "COPILOT_CLI" in os.environ:
        return "copilot"
    return "vscode" if "timestamp" in payload else "claude"


class Reader:
    """Reads the input of one client for one event."""

    def __init__(self, client: str, event: str, payload: Json, servers: list[str]) -> None:
        self._client = client
        self._event = event
        self._servers = sorted(servers, key=len, reverse=True)
        self.payload = {_FIELDS[key]: value for key, value in payload.items() if key in _FIELDS}
        self.payload.update((key, value) for key, value in payload.items() if key not in _FIELDS)
        self.start = self._start_folder()

    def _start_folder(self) -> str:
        if self._client == "claude":
            return os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
        if self._client == "copilot":
            # Copilot runs every hook at git's root.
            return text_at(self.payload, "cwd") or os.getcwd()
        return os.getcwd()

    def inputs(self) -> list[Json]:
        """Return one input, or several for a call that changes several files, or none if the event is not ours."""
        common = self._common_fields()
        if self._event not in TOOL_EVENTS:
            return [common]
        name = text_at(self.payload, "tool_name")
        if not name:
            raise InputError("it names no tool")
        if self._client == "cursor" and name.startswith("MCP:") and self._event != "PostToolUseFailure":
            # Cursor calls another event for the same call, and names the server only there.
            return []
        if self._client in ("gemini", "opencode") and self._event != "PreToolUse":
            # These two have one event for a call that worked and for a call that failed.
            failure = _failure(common)
            if bool(failure) != (self._event == "PostToolUseFailure"):
                return []
            if failure:
                common["error"] = failure
        return [self._call(common, tool, tool_input) for tool, tool_input in self._calls(name)]

    def own_input(self, updated: Json) -> Json | None:
        """Return a hook's `updatedInput` in the client's keys, or None if the client's tool cannot take it."""
        name, keys = self._tool(text_at(self.payload, "tool_name"))
        given = self.payload.get("tool_input")
        if name == PATCH or not isinstance(given, dict) or "replacements" in given:
            return None
        own_keys = {claudes: own for own, claudes in keys.items() if own in given or claudes not in given}
        return {own_keys.get(key, key): value for key, value in updated.items()}

    def _common_fields(self) -> Json:
        fields = {**self.payload, "hook_event_name": self._event}
        fields["cwd"] = text_at(fields, "cwd") or self.start
        for key, values in _VALUES.items():
            if text_at(fields, key) in values:
                fields[key] = values[fields[key]]
        if self._event == "SessionStart":
            fields.setdefault("source", "startup")
        if self._event in ("Stop", "SubagentStop"):
            fields.setdefault("stop_hook_active", bool(fields.get("loop_count")))
        if self._event == "Stop" and self._client == "copilot":
            fields["last_assistant_message"] = _copilots_last_message(text_at(fields, "transcript_path"))
        return fields

    def _tool(self, name: str) -> tuple[str, dict[str, str]]:
        return TOOLS[self._client].get(name) or (self._server_tool(name), {})

    def _calls(self, own_name: str) -> list[tuple[str, Json]]:
        name, keys = self._tool(own_name)
        given = self.payload.get("tool_input", {})
        folder = text_at(self.payload, "cwd") or self.start
        # Copilot calls its patch tool Edit, and gives the patch as the whole input.
        if isinstance(given, str) and name in (PATCH, "Edit"):
            return calls_in_patch(given, folder)
        if isinstance(given, str):
            given = parse(given.encode())
        if not isinstance(given, dict):
            raise InputError("the tool's input is not a JSON object")
        if name == PATCH:
            return calls_in_patch("\n".join(text_at(given, key) for key in _PATCH_KEYS), folder)
        is_several = own_name == "multi_replace_string_in_file"
        parts = given["replacements"] if is_several else [given]
        return [(name, {keys.get(key, key): value for key, value in part.items()}) for part in parts]

    def _server_tool(self, name: str) -> str:
        """Return Claude Code's name for a server's tool. Any other name stays as it is."""
        context = object_at(self.payload, "mcp_context")
        if context:
            return f"mcp__{context['server_name']}__{context['tool_name']}"
        if self._client == "cursor" and "mcp_server_name" in self.payload:
            return f"mcp__{self.payload['mcp_server_name']}__{name}"
        if self._client == "codex":
            # Codex writes `_` for each `-` in a server's name.
            known = (server for server in self._servers if name.startswith(f"mcp__{server.replace('-', '_')}__"))
            server = next(known, "")
            return f"mcp__{server}{name[len(server) + 5 :]}" if server else name
        if self._client not in SERVER_TOOL or name.startswith("mcp__"):
            return name
        prefix, separator = SERVER_TOOL[self._client]
        if not name.startswith(prefix):
            return name
        rest = name.removeprefix(prefix).replace("/", separator, 1)
        # The separator can be part of a server's name, so the servers that we know of come first.
        known = (server for server in self._servers if rest.startswith(server + separator))
        server = next(known, rest.partition(separator)[0])
        return f"mcp__{server}__{rest[len(server) + 1 :]}" if server != rest else name

    def _call(self, common: Json, tool: str, tool_input: Json) -> Json:
        call = {**common, "tool_name": tool, "tool_input": tool_input}
        if self._client == "claude":
            return call
        if tool == "Bash":
            folders = [text_at(tool_input, key) for key in FOLDER_KEYS]
            call["cwd"] = os.path.normpath(os.path.join(call["cwd"], *folders))
        if tool in ("Read", "Write", "Edit") and text_at(tool_input, "file_path"):
            tool_input["file_path"] = os.path.normpath(os.path.join(call["cwd"], tool_input["file_path"]))
        if tool == "WebFetch" and "url" not in tool_input:
            # Gemini has the addresses in the text of its prompt.
            addresses = re.findall(r"https?://[^\s\"\\]+", json.dumps(tool_input))
            tool_input["url"] = next(iter(addresses), "")
        if "tool_response" in call:
            call["tool_response"] = _response(tool, tool_input, _text_of(call["tool_response"]))
        return call


def _response(tool: str, tool_input: Json, text: str) -> object:
    """Return a tool's output in the shape that Claude Code has for that tool."""
    path = tool_input.get("file_path")
    if tool == "Bash":
        output = re.sub(r"\n?<shellId: [^\n]*>$", "", text).rstrip("\n")
        return {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
    if tool == "Read":
        return {"type": "text", "file": {"filePath": path, "content": text}}
    if tool == "Write":
        return {"filePath": path, "content": tool_input.get("content")}
    if tool == "Edit":
        return {"filePath": path, "oldString": tool_input.get("old_string"), "newString": tool_input.get("new_string")}
    return [{"type": "text", "text": text}]


def _text_of(response: object) -> str:
    if isinstance(response, list):
        return "\n".join(map(_text_of, response))
    if not isinstance(response, dict):
        return str(response or "")
    for key in ("text_result_for_llm", "returnDisplay", "llmContent", "output", "stdout", "content", "text"):
        if response.get(key) and not isinstance(response[key], dict):
            return _text_of(response[key])
    return ""


def _failure(call: Json) -> str:
    """Return why a call failed in Gemini or opencode, or an empty text if it worked."""
    response = object_at(call, "tool_response")
    if response.get("error"):
        return text_at(object_at(response, "error"), "message") or str(response["error"])
    status = object_at(response, "metadata").get("exit")
    if call["tool_name"] == "run_shell_command":
        found = re.search(r"\nExit Code: (\d+)\n(?:Process Group.*\n?)?(?:</\w+>)?$", text_at(response, "llmContent"))
        status = found and found[1]
    return f"Exit code {status}\n{_text_of(response)}" if status else ""


def _copilots_last_message(transcript: str) -> str:
    """Read Copilot's last message. Its transcript is written late, so wait until it shows this hook's start."""
    deadline = time.monotonic() + _SECONDS_FOR_A_TRANSCRIPT
    records = _copilots_records(transcript)
    while transcript and b'"agentStop"' not in b"".join(records[-1:]) and time.monotonic() < deadline:
        time.sleep(0.02)
        records = _copilots_records(transcript)
    messages = [line for line in records if line.startswith(_COPILOTS_MESSAGE)]
    return text_at(object_at(json.loads(messages[-1]), "data"), "content") if messages else ""


def _copilots_records(transcript: str) -> list[bytes]:
    """Return the lines for the model's messages and for the start of a hook, and an empty one for a hook's end."""
    if not os.path.isfile(transcript):
        return []
    records: list[bytes] = []
    with open(transcript, "rb") as file:
        for line in file:
            if line.startswith((_COPILOTS_MESSAGE, b'{"type":"hook.start"')) and line.endswith(b"\n"):
                records.append(line)
            elif line.startswith(b'{"type":"hook.end"'):
                records.append(b"")
    return records
