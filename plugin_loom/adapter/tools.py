"""Each client's tools, and the keys of their input, in Claude Code's words."""

from __future__ import annotations

PATCH = "apply_patch"
"""It stands for a tool that takes a patch, which becomes calls of Write and Edit."""

_COPILOT_FILE = {"path": "file_path"}
_COPILOT_WRITE = {**_COPILOT_FILE, "file_text": "content"}
_COPILOT_EDIT = {**_COPILOT_FILE, "old_str": "old_string", "new_str": "new_string"}
_CAMEL_FILE = {"filePath": "file_path"}
_CAMEL_EDIT = {**_CAMEL_FILE, "oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}

TOOLS: dict[str, dict[str, tuple[str, dict[str, str]]]] = {
    "claude": {},
    "codex": {
        "Bash": ("Bash", {}),
        "apply_patch": (PATCH, {}),
        "view_image": ("Read", {"path": "file_path"}),
        "update_plan": ("TodoWrite", {}),
        "spawn_agent": ("Agent", {"message": "prompt", "agent_type": "subagent_type"}),
        "collaborationspawn_agent": ("Agent", {"message": "prompt", "agent_type": "subagent_type"}),
        "list_mcp_resources": ("ListMcpResourcesTool", {}),
        "read_mcp_resource": ("ReadMcpResourceTool", {}),
    },
    # Copilot gives most tools Claude Code's names, but keeps its own keys. PermissionRequest has its own names too.
    "copilot": {
        "bash": ("Bash", {}),
        "Read": ("Read", _COPILOT_FILE),
        "view": ("Read", _COPILOT_FILE),
        "Write": ("Write", _COPILOT_WRITE),
        "create": ("Write", _COPILOT_WRITE),
        "Edit": ("Edit", _COPILOT_EDIT),
        "edit": ("Edit", _COPILOT_EDIT),
        "apply_patch": (PATCH, {}),
        "Grep": ("Grep", {"paths": "path"}),
        "Glob": ("Glob", {"paths": "path"}),
        "Agent": ("Agent", {"agent_type": "subagent_type"}),
        "skill": ("Skill", {}),
    },
    "gemini": {
        "run_shell_command": ("Bash", {"is_background": "run_in_background"}),
        "read_file": ("Read", {}),
        "write_file": ("Write", {}),
        "replace": ("Edit", {"allow_multiple": "replace_all"}),
        "glob": ("Glob", {"dir_path": "path"}),
        "grep_search": ("Grep", {"dir_path": "path", "include_pattern": "glob"}),
        "list_directory": ("LS", {"dir_path": "path"}),
        "web_fetch": ("WebFetch", {}),
        "google_web_search": ("WebSearch", {}),
        "write_todos": ("TodoWrite", {}),
        "activate_skill": ("Skill", {"name": "skill"}),
        "invoke_agent": ("Agent", {"agent_name": "subagent_type"}),
        "ask_user": ("AskUserQuestion", {}),
        "enter_plan_mode": ("EnterPlanMode", {}),
        "exit_plan_mode": ("ExitPlanMode", {}),
    },
    "opencode": {
        "bash": ("Bash", {}),
        "read": ("Read", _CAMEL_FILE),
        "write": ("Write", _CAMEL_FILE),
        "edit": ("Edit", _CAMEL_EDIT),
        "apply_patch": (PATCH, {}),
        "glob": ("Glob", {}),
        "grep": ("Grep", {"include": "glob"}),
        "list": ("LS", {}),
        "webfetch": ("WebFetch", {}),
        "websearch": ("WebSearch", {}),
        "todowrite": ("TodoWrite", {}),
        "skill": ("Skill", {"name": "skill"}),
        "task": ("Agent", {}),
        "question": ("AskUserQuestion", {}),
        "plan_enter": ("EnterPlanMode", {}),
        "plan_exit": ("ExitPlanMode", {}),
    },
    "cursor": {
        "Shell": ("Bash", {}),
        "Read": ("Read", {"path": "file_path"}),
        "Write": ("Write", {"path": "file_path", "contents": "content"}),
        "StrReplace": ("Edit", {"path": "file_path"}),
        "Delete": ("Write", {"path": "file_path"}),
        "Grep": ("Grep", {}),
        "WebFetch": ("WebFetch", {}),
        "WebSearch": ("WebSearch", {}),
        "Task": ("Agent", {}),
    },
    "vscode": {
        "run_in_terminal": ("Bash", {"explanation": "description"}),
        "runTerminalCommand": ("Bash", {}),
        "read_file": ("Read", _CAMEL_FILE),
        "create_file": ("Write", _CAMEL_FILE),
        "replace_string_in_file": ("Edit", _CAMEL_EDIT),
        "multi_replace_string_in_file": ("Edit", _CAMEL_EDIT),
        "insert_edit_into_file": ("Edit", {**_CAMEL_FILE, "code": "new_string"}),
        "apply_patch": (PATCH, {}),
        "file_search": ("Glob", {"query": "pattern"}),
        "grep_search": ("Grep", {"query": "pattern"}),
        "list_dir": ("LS", {}),
        "fetch_webpage": ("WebFetch", {}),
        "runSubagent": ("Agent", {"agentName": "subagent_type"}),
    },
}
"""For each client and each name of its own: Claude Code's name, and Claude Code's keys for the keys that differ."""

SERVER_TOOL = {
    "copilot": ("", "-"),
    "gemini": ("mcp_", "_"),
    "opencode": ("", "_"),
    "vscode": ("mcp_", "_"),
}
"""What a client puts before a server's name, and between that and the tool's. Claude Code has `mcp__` and `__`."""

FOLDER_KEYS = ("dir_path", "workdir", "working_directory", "cwd")
"""The keys with which a client's shell tool is given a working folder."""
