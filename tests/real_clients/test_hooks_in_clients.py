"""`make test-clients`: each hook behaviour in each real client, against what Claude Code does by itself."""

import re
import shutil
import sys

import pytest
from clients import CALLER
from hook_behaviours import ROWS, WITH_A_SERVER, Hook, Row
from kit import Executable, Project, enabling
from plugin_kit import claude_plugin, hooks_file, subagent
from scripted import ALL, Calls, converse

TARGETS = f"targets: [{', '.join(ALL)}]"


def outcome(requests, home, root):
    log = home / "log"
    words = log.read_text().split() if log.exists() else []
    words += [path.name for path in root.rglob("made-*")]
    return sorted([*words, *set(re.findall(r"said-[\w-]+", requests))])


def install(acme, project, row):
    acme.commit(claude_plugin("kit", row.plugin_files()))
    entries = '["plugin:kit", "hooks:kit"]' if row.place == "patched" else '["hooks:kit"]'
    if "server.py" in row.files:
        entries = '["hooks:kit", "mcp:db"]'
    source = f"catalogs: {{infra: {entries}}}" if row.place == "scope" else f"core: {entries}"
    committed = "commitTargets: true" if row.place == "clone with committed targets" else ""
    project.use_newest(source, f"{TARGETS}\n{committed}", ref="main")
    project.edit("plugin-loom.yaml", "../acme", str(acme.path))
    project.write({"protected.txt": "old\n"})
    if row.place == "scope":
        project.write({"infra/AGENTS.md": enabling("acme/infra")})
    project.ok("sync")
    project.commit()


def set_up(project, place, client):
    """Return the folder that the client starts in, and the further arguments of `converse`."""
    if place == "clone":
        return project.clone().path, {}
    if place == "clone with committed targets":
        without_us = [folder for folder in CALLER["PATH"].split(":") if not shutil.which("plugin-loom", path=folder)]
        return project.clone().path, {"env": {"PATH": ":".join(without_us)}}
    if place == "worktree" and client == "claude":
        return project.path, {"flags": ["--worktree", "side"]}
    if place == "worktree":
        project.git("worktree", "add", "../side")
        return project.path.parent / "side", {}
    if place == "nested project":
        nested = Project(project.path / "nested")
        nested.write(claude_plugin("own", {"hooks/hooks.json": hooks_file("PreToolUse", "true")}, "kit/"))
        nested.configure(f'sources: [{{id: own, folder: kit, core: ["hooks:own"]}}]\n{TARGETS}')
        nested.ok("sync")
    if place == "path with a space":
        clone = project.clone("a space")
        clone.ok("sync")
        return clone.path, {}
    if place == "patched":
        project.edit(".agents/skills/ways/SKILL.md", "said-theirs", "said-ours")
        project.ok("override", "patch", "acme/ways")
    return project.path, {}


@pytest.mark.parametrize("name", ROWS)
def test_claude_code_by_itself_gives_what_the_table_expects(project, home, tmp_path, name):
    row = ROWS[name]
    plugin = Project(tmp_path / "a plugin", init=False)
    plugin.write(claude_plugin("kit", row.plugin_files(), ""))
    if row.place == "patched":
        plugin.edit("skills/ways/SKILL.md", "said-theirs", "said-ours")
    project.commit({"protected.txt": "old\n", "nested/file": "", "infra/file": ""})
    calls = row.calls(Calls("claude", project.path))
    for call in calls:
        call["name"] = call["name"].replace("mcp__db__", "mcp__plugin_kit_db__")
    requests = converse("claude", home, project.path, calls, flags=["--plugin-dir", plugin.path])
    assert outcome(requests, home, project.path) == sorted(row.expected.split())


@pytest.mark.parametrize("client", ALL)
@pytest.mark.parametrize("name", ROWS)
def test_a_hook_does_the_same_in_every_client(acme, project, home, name, client):
    row = ROWS[name]
    install(acme, project, row)
    root, options = set_up(project, row.place, client)
    requests = converse(client, home, root, row.calls(Calls(client, root)), **options)
    assert outcome(requests, home, root) == sorted(row.differs.get(client, row.expected).split())


@pytest.mark.parametrize("client", ALL)
def test_a_guard_that_cannot_run_stops_the_call_unless_the_person_opts_out(acme, project, home, client):
    install(acme, project, ROWS["fresh clone"])
    clone = project.clone().path
    acme.path.rename(acme.path.with_name("gone"))
    calls = [Calls(client, clone).shell("touch made-it")]
    assert "PLUGIN_LOOM_HOOKS=optional" in converse(client, home, clone, calls)
    assert not (clone / "made-it").exists()
    converse(client, home, clone, calls, env={"PLUGIN_LOOM_HOOKS": "optional"})
    assert (clone / "made-it").exists()


def test_one_refused_file_refuses_a_whole_patch_in_codex(acme, project, home):
    install(acme, project, ROWS["file_path"])
    patch = Calls("codex", project.path).patch("*** Add File: made-free", "+a", "*** Add File: made-protected", "+b")
    assert outcome(converse("codex", home, project.path, [patch]), home, project.path) == ["said-no"]


def test_one_refused_file_refuses_a_whole_patch_in_copilot(acme, project, home):
    install(acme, project, ROWS["file_path"])
    patch = "*** Begin Patch\n*** Add File: made-free\n+a\n*** Add File: made-protected\n+b\n*** End Patch\n"
    calls = [{"name": "apply_patch", "input": {"input": patch}}]
    requests = converse("copilot", home, project.path, calls, env={"COPILOT_MODEL": "gpt-5.4"})
    assert outcome(requests, home, project.path) == ["said-no"]


@pytest.mark.parametrize("client", ALL)
def test_a_refused_prompt_does_not_reach_the_model(acme, project, home, client):
    install(acme, project, Row([Hook("UserPromptSubmit", "", "log(given['prompt']); refuse('No.')")], None, ""))
    assert converse(client, home, project.path, [], reaches_the_model=False) == ""
    assert (home / "log").read_text() == "hello\n"


def test_a_permission_request_is_refused_in_copilot(acme, project, home):
    refusal = "answer(decision={'behavior': 'deny', 'message': 'said-' + given['tool_name']})"
    install(acme, project, Row([Hook("PermissionRequest", "Bash", refusal)], None, ""))
    calls = [Calls("copilot", project.path).shell("touch made-it")]
    assert outcome(converse("copilot", home, project.path, calls), home, project.path) == ["said-Bash"]


def test_a_reader_in_codex_reads_and_cannot_write_while_the_main_agent_can(acme, project, home):
    acme.commit(claude_plugin("kit", {"agents/reader.md": subagent("reader", "tools: Read, Grep\n", "mark-of-reader")}))
    project.use_newest('core: ["plugin:kit"]', TARGETS, ref="main")
    project.write({"notes.txt": "said-read\n"})
    project.ok("sync")
    calls = Calls("codex", project.path)
    task = {"task_name": "look", "message": "Look.", "agent_type": "kit-reader", "fork_turns": "none"}
    script = {
        "mark-of-reader": [
            calls.shell("grep said notes.txt | head -n 1"),
            calls.write("made-by-patch"),
            calls.shell("touch made-by-shell"),
            calls.shell("cat notes.txt > made-by-redirection"),
        ],
        "": [
            {"namespace": "collaboration", "name": "spawn_agent", "input": task},
            {"namespace": "collaboration", "name": "wait_agent", "input": {"timeout_ms": 60000}},
            calls.write("made-by-main"),
        ],
    }
    assert outcome(converse("codex", home, project.path, script), home, project.path) == ["made-by-main", "said-read"]


@pytest.mark.parametrize("folder", [".", "below"])
def test_claude_code_calls_only_the_allowed_tools_of_a_server(acme, project, home, folder):
    acme.commit(claude_plugin("kit", WITH_A_SERVER))
    project.use_newest('core: ["mcp:db"]\nservers: {db: {includeTools: [look]}}', "targets: [claude]", ref="main")
    project.write({"below/file": ""})
    project.ok("sync")
    calls = [Calls("claude", project.path).server("db", tool) for tool in ("look", "drop_all")]
    assert outcome(converse("claude", home, project.path, calls, folder=folder), home, project.path) == ["said-look"]


FOR_ONE_CLIENT = {
    "copilot": (
        {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "./guard.py", "timeoutSec": 9}]}},
        "given['toolArgs']",
        {"permissionDecision": "deny", "permissionDecisionReason": "said-no"},
    ),
    "gemini": (
        hooks_file("BeforeTool", "${extensionPath}${/}guard.py", "run_shell_command"),
        "given['tool_input']",
        {"decision": "deny", "reason": "said-no"},
    ),
    "codex": (
        hooks_file("PreToolUse", "${PLUGIN_ROOT}/guard.py", "Bash"),
        "given['tool_input']",
        {"decision": "block", "reason": "said-no"},
    ),
}


@pytest.mark.parametrize("client", FOR_ONE_CLIENT)
def test_a_hook_that_was_written_for_another_client_works_in_that_client(acme, project, home, client):
    hooks, call, refusal = FOR_ONE_CLIENT[client]
    answer = f"{refusal} if 'bad' in str({call}) else {{}}"
    guard = f"import json, sys\ngiven = json.load(sys.stdin)\nprint(json.dumps({answer}))"
    files = claude_plugin("kit", {"hooks/hooks.json": hooks, "guard.py": Executable(f"#!{sys.executable}\n{guard}\n")})
    if client == "codex":
        moves = {".claude-plugin": ".codex-plugin", "hooks/hooks.json": "hooks.json"}
        files = {re.sub("|".join(moves), lambda found: moves[found[0]], path): text for path, text in files.items()}
    acme.commit(files)
    project.use_newest('core: ["hooks:kit"]', TARGETS, ref="main")
    project.ok("sync")
    calls = [Calls(client, project.path).shell(f"touch made-{name}") for name in ("bad", "good")]
    assert outcome(converse(client, home, project.path, calls), home, project.path) == ["made-good", "said-no"]
