"""The table of hook behaviours. Each row is a plugin, the calls that the model makes, and what must come of them.

What comes of a row is a set of words: each file named `made-*` in the project, each word `said-*` that reached the
model, and each line that a hook wrote to the log, which is `$HOME/log`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from kit import Executable, skill

SERVER = """\
import json, sys

tools = [
    {"name": name, "description": "A tool.", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    for name in ("look", "drop_all")
]
for request in map(json.loads, sys.stdin):
    parameters = request.get("params", {})
    result = {}
    if request["method"] == "initialize":
        info = {"name": "db", "version": "1"}
        result = {"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    elif request["method"] == "tools/list":
        result = {"tools": tools}
    elif request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": "said-" + parameters["name"]}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
WITH_A_SERVER = {
    "server.py": SERVER,
    ".mcp.json": {"mcpServers": {"db": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}}},
}
_PRELUDE = """\
#!/usr/bin/env python3
import json, os, sys, time
given = json.load(sys.stdin)
tool_input = given.get("tool_input", {})
def log(line): print(line, file=open(os.path.expanduser("~/log"), "a"))
def refuse(reason=""): sys.stderr.write(reason); sys.exit(2)
def answer(**fields): print(json.dumps({"hookSpecificOutput": {"hookEventName": given["hook_event_name"], **fields}}))
"""


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: str
    python: str = ""
    keys: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    hooks: list[Hook]
    calls: Callable
    expected: str
    files: dict = field(default_factory=dict)
    place: str = "synced"
    """How the project is set up: see `set_up` in the test."""
    differs: dict = field(default_factory=dict)
    """What comes of it in each client that has a documented limit."""

    def plugin_files(self):
        files = dict(self.files)
        events = {}
        for number, hook in enumerate(self.hooks):
            files[f"hook{number}.py"] = Executable(_PRELUDE + hook.python + "\n")
            handler = {"type": "command", "command": f'"${{CLAUDE_PLUGIN_ROOT}}/hook{number}.py"', **hook.keys}
            events.setdefault(hook.event, []).append({"matcher": hook.matcher, "hooks": [handler]})
        return files | {"hooks/hooks.json": json.dumps({"hooks": events})}


def _touching(*names):
    return lambda calls: [calls.shell(f"touch made-{name}") for name in names]


def _guarded(place, calls=None):
    guard = Hook("PreToolUse", "Bash", "if 'bad' in tool_input['command']: refuse('said-no')")
    return Row([guard], calls or _touching("bad", "good"), "made-good said-no", place=place)


_PROTECT = Hook("PreToolUse", "Edit|Write", "if 'protected' in tool_input['file_path']: refuse('said-no')")
_WAIT_FOR_THE_NEXT_CALL = """\
if "first" in tool_input["command"]:
    for _ in range(200):
        if os.path.exists("made-second"):
            log("the-agent-went-on")
            break
        time.sleep(0.1)
"""
_UNTIL_LOGGED = "touch made-second; for n in $(seq 50); do test -s ~/log && break; sleep 0.1; done"

ROWS = {
    "if": Row(
        [Hook("PreToolUse", "Bash", "refuse('said-no')", {"if": "Bash(git push *)"})],
        lambda calls: [calls.shell("touch made-plain"), calls.shell("touch made-pushed && git push nowhere")],
        "made-plain said-no",
    ),
    "ask": Row(
        [Hook("PreToolUse", "Bash", "answer(permissionDecision='ask', permissionDecisionReason='said-sure')")],
        _touching("it"),
        "said-sure",
    ),
    "silent exit 2": Row(
        [Hook("PreToolUse", "Bash", "if 'bad' in tool_input['command']: refuse()")],
        _touching("bad", "good"),
        "made-good",
    ),
    "file_path": Row(
        [_PROTECT],
        lambda calls: [
            calls.write("made-protected"),
            calls.write("made-free"),
            *calls.edit("protected.txt", "old", "new"),
            calls.shell("touch made-still-$(cat protected.txt)"),
        ],
        "made-free made-still-old said-no",
    ),
    "crash": Row([Hook("PreToolUse", "Bash", keys={"command": "no-such-jq ."})], _touching("it"), "made-it"),
    "context": Row(
        [Hook("SessionStart", "startup", "print('said-hello')"), Hook("UserPromptSubmit", "", "print('said-mind')")],
        _touching(),
        "said-hello said-mind",
    ),
    "timeout 2.5": Row(
        [Hook("PreToolUse", "Bash", "time.sleep(8 * ('slow' in str(tool_input))); refuse()", {"timeout": 2.5})],
        _touching("quick", "slow"),
        "made-slow",
    ),
    "asyncRewake": Row(
        [Hook("PostToolUse", "Bash", _WAIT_FOR_THE_NEXT_CALL, {"asyncRewake": True})],
        lambda calls: [calls.shell("touch made-first"), calls.shell(_UNTIL_LOGGED)],
        "made-first made-second the-agent-went-on",
    ),
    "plugin's server": Row(
        [
            Hook(
                "PreToolUse",
                "mcp__plugin_kit_db__.*",
                "log(given['tool_name']); 'drop' in str(given) and refuse()",
            )
        ],
        lambda calls: [calls.server("db", "look"), calls.server("db", "drop_all")],
        "mcp__plugin_kit_db__look mcp__plugin_kit_db__drop_all said-look",
        WITH_A_SERVER,
    ),
    "comma and Stop": Row(
        [
            Hook("PreToolUse", "Bash, Write", "log(given['tool_name'])"),
            Hook("Stop", ".*", "log(given['last_assistant_message'])"),
        ],
        lambda calls: [calls.shell("true"), calls.write("made-it")],
        "Bash Write made-it that-is-all",
    ),
    "fresh clone": _guarded("clone"),
    "commitTargets": _guarded("clone with committed targets"),
    "worktree": _guarded("worktree"),
    "nested project": _guarded(
        "nested project",
        lambda calls: [
            calls.shell("cd nested"),
            *(calls.shell(f"touch '{calls.folder}/made-{name}'") for name in ("bad", "good")),
        ],
    ),
    "scope below": Row(
        [_PROTECT],
        lambda calls: [calls.write("infra/made-protected"), calls.write("infra/made-free")],
        "made-free said-no",
        place="scope",
    ),
    "nested quotes": Row(
        [Hook("SessionStart", "", keys={"command": 'echo "$(cat "${CLAUDE_PLUGIN_ROOT}/x")"'})],
        _touching(),
        "said-quoted",
        {"x": "said-quoted\n"},
        place="path with a space",
    ),
    "patched skill": Row(
        [Hook("SessionStart", "", keys={"command": 'tail -n 1 "${CLAUDE_PLUGIN_ROOT}/skills/ways/SKILL.md"'})],
        _touching(),
        "said-ours",
        {"skills/ways/SKILL.md": skill("ways", "said-theirs")},
        place="patched",
    ),
    "updatedInput": Row(
        [Hook("PreToolUse", "Bash", "answer(updatedInput={**tool_input, 'command': tool_input['command'] + '-too'})")],
        _touching("it"),
        "made-it-too",
    ),
    "feedback": Row(
        [Hook("PostToolUse", "Bash", "refuse(given['tool_response']['stdout'] + '-seen')")],
        lambda calls: [calls.shell("printf 'sai%s' d-output")],
        "said-output said-output-seen",
    ),
    "Stop goes on": Row(
        [Hook("Stop", "", "given['stop_hook_active'] or refuse('said-more')")],
        _touching(),
        "said-more",
        differs={"opencode": ""},
    ),
}
